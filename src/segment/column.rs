//! Each document's value in one field, as its place among the field's sorted values, for sorts, counts and wide ranges.
//!
//! A column is made in memory when it is first needed, and the last few are kept.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::list::gallop;
use super::{DocSet, Segment};
use crate::error::Result;
use crate::parallel::lock;
use crate::simd::Simd;

/// The ordinal of a document that has no value.
pub(crate) const MISSING: u32 = u32::MAX;
/// How many columns a segment keeps.
const MOST_KEPT: usize = 32;

/// Byte strings, end to end.
#[derive(Default)]
struct ValueList {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl ValueList {
    fn get(&self, number: u32) -> &[u8] {
        let number = number as usize;
        let start = if number == 0 { 0 } else { self.ends[number - 1] };
        &self.bytes[start..self.ends[number]]
    }

    /// Adds a value, unless it is the last one. Returns its number.
    fn add(&mut self, value: &[u8]) -> u32 {
        let count = self.ends.len() as u32;
        if count > 0 && self.get(count - 1) == value {
            return count - 1;
        }
        self.bytes.extend_from_slice(value);
        self.ends.push(self.bytes.len());
        count
    }
}

pub(crate) struct ValueColumn {
    values: ValueList,
    /// The ordinal of each document's lowest value.
    lowest: Vec<u32>,
    /// That of its highest, if any document has several.
    highest: Option<Vec<u32>>,
    /// A document and an ordinal, for each value that is not its document's lowest. The documents rise.
    others: Vec<[u32; 2]>,
}

impl ValueColumn {
    fn empty(documents: u32) -> Self {
        Self {
            values: ValueList::default(),
            lowest: vec![MISSING; documents as usize],
            highest: None,
            others: Vec::new(),
        }
    }

    /// A document's values must come in rising order.
    fn add(&mut self, value: &[u8], doc: u32) {
        let number = self.values.add(value);
        let doc = doc as usize;
        match self.lowest.get(doc) {
            None => return,
            Some(&MISSING) => self.lowest[doc] = number,
            Some(_) if self.highest.is_none() => self.highest = Some(self.lowest.clone()),
            Some(_) => {}
        }
        if self.lowest[doc] != number {
            self.others.push([doc as u32, number]);
        }
        if let Some(highest) = &mut self.highest {
            highest[doc] = number;
        }
    }

    /// Sorts the values, and turns their numbers into ordinals.
    fn sorted(mut self) -> Self {
        let mut order: Vec<u32> = (0..self.len()).collect();
        // The stable sort merges the runs that they came in.
        order.sort_by_key(|&number| self.values.get(number));
        let mut values = ValueList::default();
        let mut ordinals = vec![0; order.len()];
        for number in order {
            ordinals[number as usize] = values.add(self.values.get(number));
        }
        self.others.sort_unstable();
        let others = self.others.iter_mut().map(|[_, number]| number);
        for number in self.lowest.iter_mut().chain(self.highest.iter_mut().flatten()).chain(others) {
            *number = ordinals.get(*number as usize).copied().unwrap_or(MISSING);
        }
        Self { values, ..self }
    }

    /// How many distinct values there are.
    pub(crate) fn len(&self) -> u32 {
        self.values.ends.len() as u32
    }

    /// A docno, or a key less its field's name.
    pub(crate) fn value(&self, ordinal: u32) -> &[u8] {
        self.values.get(ordinal)
    }

    /// For each document, the ordinal of its value that would come first.
    pub(crate) fn ordinals(&self, is_falling: bool) -> &[u32] {
        self.highest.as_ref().filter(|_| is_falling).unwrap_or(&self.lowest)
    }

    /// How many of some documents have each value, and last, how many have none.
    pub(crate) fn counts(&self, docs: &DocSet) -> Vec<u32> {
        let mut counts = vec![0; self.len() as usize + 1];
        let none = self.len();
        docs.for_each(|doc| counts[self.lowest[doc as usize].min(none) as usize] += 1);
        const OTHERS_PER_SEARCH: u64 = 16;
        if docs.len() * OTHERS_PER_SEARCH < self.others.len() as u64 {
            let mut rest = &self.others[..];
            docs.for_each(|doc| {
                rest = &rest[gallop(rest, |&[own, _]| own < doc)..];
                for &[_, ordinal] in rest.iter().take_while(|&&[own, _]| own == doc) {
                    counts[ordinal as usize] += 1;
                }
            });
        } else {
            for &[doc, ordinal] in &self.others {
                counts[ordinal as usize] += u32::from(docs.contains(doc));
            }
        }
        counts
    }

    /// The documents that have a value in a range.
    fn within(&self, start: &[u8], end: &[u8]) -> DocSet {
        let below = |limit: &[u8]| first_failing(0..self.len(), |ordinal| self.value(ordinal) < limit);
        let first = below(start);
        let count = below(end).saturating_sub(first);
        let mut words = vec![0; self.lowest.len().div_ceil(u64::BITS as usize)];
        Simd::best().run(
            #[inline(always)]
            || {
                for (word, ordinals) in words.iter_mut().zip(self.lowest.chunks(u64::BITS as usize)) {
                    for (bit, ordinal) in ordinals.iter().enumerate() {
                        *word |= u64::from(ordinal.wrapping_sub(first) < count) << bit;
                    }
                }
            },
        );
        let mut found = DocSet::from_words(words);
        found
            .extend(self.others.iter().filter(|[_, ordinal]| ordinal.wrapping_sub(first) < count).map(|&[doc, _]| doc));
        found
    }
}

/// The first number that fails a test, which all before it pass and all after it fail.
pub(crate) fn first_failing(mut numbers: Range<u32>, passes: impl Fn(u32) -> bool) -> u32 {
    while !numbers.is_empty() {
        let middle = numbers.start.midpoint(numbers.end);
        numbers = if passes(middle) { middle + 1..numbers.end } else { numbers.start..middle };
    }
    numbers.start
}

/// What a column holds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ColumnSource {
    Docno,
    Field(String),
}

/// The columns that have been made, with the one used last at the end.
#[derive(Default)]
pub(super) struct Columns(Mutex<Vec<(ColumnSource, Arc<ValueColumn>)>>);

impl Segment {
    pub(crate) fn column(&self, source: &ColumnSource) -> Result<Arc<ValueColumn>> {
        // The lock is held throughout, so that many requests at once make one column.
        let mut kept = lock(&self.columns.0);
        let column = match kept.iter().position(|(known, _)| known == source) {
            Some(place) => kept.remove(place).1,
            None => Arc::new(self.make_column(source)?),
        };
        if kept.len() == MOST_KEPT {
            kept.remove(0);
        }
        kept.push((source.clone(), column.clone()));
        Ok(column)
    }

    fn make_column(&self, source: &ColumnSource) -> Result<ValueColumn> {
        let mut column = ValueColumn::empty(self.documents);
        match source {
            ColumnSource::Docno => {
                let mut docno = Vec::new();
                for doc in 0..self.documents {
                    docno.clear();
                    self.docnos.append(doc, &mut docno)?;
                    column.add(&docno, doc);
                }
            }
            ColumnSource::Field(name) => {
                let keys = [name.as_bytes(), &[0]].concat()..[name.as_bytes(), &[1]].concat();
                self.attributes.scan(&keys, |key, doc| {
                    column.add(&key[name.len()..], doc);
                    true
                })?;
            }
        }
        Ok(column.sorted())
    }

    /// Adds the documents that have one of `keys`, which must be values of the field `name`.
    pub(super) fn add_range(&self, name: &str, keys: &Range<Vec<u8>>, set: &mut DocSet) -> Result<()> {
        // Reading one key costs as much as reading so many ordinals, and making them costs as much as all keys.
        const ORDINALS_PER_KEY: u32 = 1024;
        const SHARE_WORTH_A_COLUMN: u32 = 16;
        let source = ColumnSource::Field(name.into());
        let is_made = lock(&self.columns.0).iter().any(|(known, _)| *known == source);
        let allowance = 1 + self.documents / if is_made { ORDINALS_PER_KEY } else { SHARE_WORTH_A_COLUMN };
        if !self.attributes.add_few_holders(keys, allowance, set)? {
            set.add_all(&self.column(&source)?.within(&keys.start[name.len()..], &keys.end[name.len()..]));
        }
        Ok(())
    }
}
