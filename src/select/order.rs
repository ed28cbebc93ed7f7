//! Solr's `sort`. A document's place is a string of bytes, which also serves as a cursor.

use super::kept::{FIRST_INEXACT, StoredRecord, whole_number_key};
use super::sets::has_keys;
use crate::document::fields;
use crate::error::{Error, Result, excerpt};
use crate::index::{Index, SegmentReader};
use crate::matching::rank_key;

#[derive(Clone, Debug, PartialEq)]
enum SortKey {
    Score,
    Docno,
    Arrival,
    Field(String),
}

/// Keys, each with whether the highest comes first. Ties are in the order of indexing.
#[derive(Clone, Debug, PartialEq)]
pub struct Order(Vec<(SortKey, bool)>);

impl Default for Order {
    fn default() -> Self {
        Self(vec![(SortKey::Score, true)])
    }
}

/// The value that some documents have for one key, as a range of `bytes`.
struct SortValues {
    bytes: Vec<u8>,
    values: Vec<Option<(usize, usize)>>,
}

impl SortValues {
    /// Whole numbers that are too large for keys of their own are told apart by their stored digits.
    fn add_digits(
        &mut self,
        index: &Index,
        member: &SegmentReader,
        docs: &[u32],
        name: &str,
        is_falling: bool,
    ) -> Result<()> {
        let mut stored = member.segment.stored.reader();
        for (value, &doc) in self.values.iter_mut().zip(docs) {
            let Some((from, to)) = *value else { continue };
            let key = [name.as_bytes(), &self.bytes[from..to]].concat();
            if fields::number_of(name, &key).is_none_or(|number| number.abs() < FIRST_INEXACT) {
                continue;
            }
            let own = StoredRecord::new(index.schema(), stored.record(doc)?).values(name);
            let digits = own.iter().filter_map(|number| whole_number_key(number.text()?));
            let start = self.bytes.len();
            self.bytes.extend_from_within(from..to);
            self.bytes.extend(if is_falling { digits.max() } else { digits.min() }.unwrap_or_default());
            *value = Some((start, self.bytes.len()));
        }
        Ok(())
    }
}

impl Order {
    /// Parses `price_d asc, score desc`.
    pub fn parse(index: &Index, text: &str) -> Result<Self> {
        const MOST_KEYS: usize = 16;
        let key = |item: &str| {
            let words: Vec<&str> = item.split_whitespace().collect();
            let (name, is_falling) = match words[..] {
                [name, way] if way.eq_ignore_ascii_case("asc") => (name, false),
                [name, way] if way.eq_ignore_ascii_case("desc") => (name, true),
                _ => {
                    return Err(Error::invalid(format!(
                        "sort takes a field and then asc or desc, not '{}'",
                        excerpt(item)
                    )));
                }
            };
            let has_values = || {
                Ok::<_, Error>(has_keys(index, &fields::all_keys(name))? && !has_keys(index, &fields::text_keys(name))?)
            };
            let key = match name {
                "score" => SortKey::Score,
                "id" => SortKey::Docno,
                "_version_" => SortKey::Arrival,
                _ if !name.contains('(') && (fields::kind_of(name).is_some() || has_values()?) => {
                    SortKey::Field(name.into())
                }
                _ => {
                    return Err(Error::invalid(format!(
                        "cannot sort by {}; use score, id, or a field with a suffix such as _s",
                        excerpt(name)
                    )));
                }
            };
            Ok((key, is_falling))
        };
        match text.split(',').count() {
            _ if text.trim().is_empty() => Ok(Self::default()),
            ..=MOST_KEYS => text.split(',').map(key).collect::<Result<_>>().map(Self),
            _ => Err(Error::invalid(format!("sort takes at most {MOST_KEYS} keys"))),
        }
    }

    pub(crate) fn is_total(&self) -> bool {
        self.0.iter().any(|key| key.0 == SortKey::Docno)
    }

    /// What starts every place, so that a cursor of another order can be told.
    pub(crate) fn seal(&self) -> [u8; 4] {
        crc32fast::hash(format!("{:?}", self.0).as_bytes()).to_le_bytes()
    }

    /// Of several values, the one that would come first counts.
    fn column(index: &Index, member: &SegmentReader, docs: &[u32], name: &str, is_falling: bool) -> Result<SortValues> {
        let mut bytes = Vec::new();
        let mut values = vec![None; docs.len()];
        member.segment.attributes.scan(&fields::all_keys(name), |key, doc| {
            if let Some(value) =
                docs.binary_search(&doc).ok().map(|at| &mut values[at]).filter(|value| is_falling || value.is_none())
            {
                bytes.extend_from_slice(&key[name.len()..]);
                *value = Some((bytes.len() + name.len() - key.len(), bytes.len()));
            }
            true
        })?;
        let mut column = SortValues { bytes, values };
        if fields::kind_of(name).is_none() {
            column.add_digits(index, member, docs, name, is_falling)?;
        }
        Ok(column)
    }

    /// Calls `visit` with the index among `docs`, which rise, and the place of each.
    pub(crate) fn for_each_place(
        &self,
        index: &Index,
        member: &SegmentReader,
        docs: &[u32],
        scores: &[f64],
        mut visit: impl FnMut(usize, &[u8]),
    ) -> Result<()> {
        let column = |(key, is_falling): &(SortKey, bool)| match key {
            SortKey::Field(name) => Self::column(index, member, docs, name, *is_falling).map(Some),
            _ => Ok(None),
        };
        let columns = self.0.iter().map(column).collect::<Result<Vec<_>>>()?;
        let mut place = self.seal().to_vec();
        for (at, &doc) in docs.iter().enumerate() {
            place.truncate(4);
            for ((key, is_falling), column) in self.0.iter().zip(&columns) {
                // A missing value comes last either way.
                place.push(column.as_ref().is_some_and(|column| column.values[at].is_none()).into());
                let start = place.len();
                match (key, column) {
                    (SortKey::Score, _) => place.extend((!rank_key(scores[at])).to_be_bytes()),
                    (SortKey::Docno, _) => member.segment.docnos.append(doc, &mut place)?,
                    (_, Some(SortValues { bytes, values })) => {
                        place.extend(values[at].map_or(&[][..], |(from, to)| &bytes[from..to]))
                    }
                    _ => place.extend(member.arrival(doc)?.to_be_bytes()),
                }
                place.push(0);
                place[start..].iter_mut().filter(|_| *is_falling).for_each(|byte| *byte = !*byte);
            }
            if !self.is_total() {
                place.extend(member.arrival(doc)?.to_be_bytes());
            }
            visit(at, &place);
        }
        Ok(())
    }
}
