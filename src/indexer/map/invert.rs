//! Documents to runs, one for each shard.
//!
//! While documents arrive, their term ids are only appended to one array. A counting sort then groups
//! the occurrences by term. That costs less than appending to a list for each term, which would touch
//! a different part of memory for every token.

use super::fields::{FieldInverter, FieldRun};
use crate::analysis::{Analyzer, TermCache};
use crate::document::ParsedDocument;
use crate::formats::Place;
use crate::index::shard_of;
use crate::indexer::plan::Plan;
use crate::indexer::run::RunData;
use crate::segment::Postings;
use crate::simd::Simd;
use crate::store::BigArray;

/// The first eight bytes of a term, as a number that sorts as they do.
#[inline]
pub(crate) fn sort_key(term: &[u8]) -> u64 {
    match term.first_chunk() {
        Some(&head) => u64::from_be_bytes(head),
        None => term.iter().zip((0..64).step_by(8).rev()).fold(0, |key, (&byte, shift)| key | u64::from(byte) << shift),
    }
}

/// The documents that one shard has been given since the last flush.
pub(crate) struct ShardRun {
    pub(crate) run: RunData,
    /// What the encoder is to read of each document, if there is one.
    pub(crate) texts: Vec<String>,
    /// The term of each token.
    tokens: Vec<u32>,
    /// The fields of each token if there are fields, or its weight if documents are vectors.
    token_fields: Vec<u32>,
    /// How many tokens each document has.
    token_counts: Vec<u32>,
    fields: FieldRun,
}

impl ShardRun {
    /// Its size, counting other data as the tokens that would take as much memory.
    fn load(&self) -> usize {
        self.tokens.len() + 2 * self.fields.tokens + (self.token_fields.len() + self.run.document_bytes() / 4) / 2
    }
}

/// A term of one run, with its [`sort_key`] and its number of occurrences.
struct SortedTerm {
    key: u64,
    term: u32,
    count: u32,
}

/// A single-pass indexer for one run after another.
pub(crate) struct Inverter<'a> {
    plan: &'a Plan,
    pub(crate) cache: TermCache<'a>,
    pub(crate) parts: Vec<ShardRun>,
    /// How many documents the parts hold, their total load, and the greatest.
    pub(crate) documents: usize,
    pub(crate) load: usize,
    pub(crate) greatest_load: usize,
    /// For each term, its count and then its next slot. All zero between runs.
    slots: Vec<u32>,
    /// The document, fields and position of each token, grouped by term.
    sorted: BigArray<u32>,
    fields: FieldInverter<'a>,
}

impl<'a> Inverter<'a> {
    pub(crate) fn new(plan: &'a Plan, analyzer: &'a Analyzer) -> Self {
        let part = |_| ShardRun {
            run: RunData::new(plan.schema.detail()),
            texts: Vec::new(),
            tokens: Vec::new(),
            token_fields: Vec::new(),
            token_counts: Vec::new(),
            fields: FieldRun::default(),
        };
        Self {
            plan,
            cache: TermCache::new(analyzer, Simd::best()),
            parts: (0..plan.shards.max(1)).map(part).collect(),
            documents: 0,
            load: 0,
            greatest_load: 0,
            slots: Vec::new(),
            sorted: BigArray::default(),
            fields: FieldInverter::new(plan.schema.catalog()),
        }
    }

    /// Forgets the runs, once they are written.
    pub(crate) fn clear(&mut self) {
        for part in &mut self.parts {
            part.run.clear();
        }
        self.documents = 0;
        self.load = 0;
        self.greatest_load = 0;
    }

    /// Adds a document, unless it is empty and the plan leaves those out. Returns its length, and
    /// how many of its tokens were over the tokeniser's limits.
    pub(crate) fn add(&mut self, document: &ParsedDocument, place: Place) -> (usize, u64) {
        let part = &mut self.parts[shard_of(&document.docno, self.plan.shards)];
        let load_before = part.load();
        let start = part.tokens.len();
        let has_fields = part.run.lengths.len() > 1;
        let mut dropped = 0;
        let is_vector = self.plan.schema.vector_scale.is_some();
        for (term, weight) in document.weights() {
            dropped += u64::from(weight == 0);
            if weight > 0 {
                part.tokens.push(self.cache.intern(term));
            }
            part.token_fields.resize(part.tokens.len(), weight);
        }
        for (text, fields) in document.sections().take_while(|_| !is_vector) {
            dropped += self.cache.add_terms(text, &mut part.tokens);
            if self.plan.max_tokens > 0 {
                part.tokens.truncate(start + self.plan.max_tokens);
            }
            if has_fields {
                part.token_fields.resize(part.tokens.len(), fields);
            }
        }
        let length = part.tokens.len() - start;
        if length > 0 || !self.plan.ignore_empty {
            part.run.add_document(document, place);
            if let Some(encoder) = self.plan.encoder() {
                part.texts.push(encoder.document_text(document.sections().map(|(text, _)| text)));
            }
            if self.plan.shards > 1 {
                part.run.arrivals.push(self.documents as u64);
            }
            self.documents += 1;
            self.fields.add(document, part.token_counts.len() as u32, &mut part.fields);
            part.token_counts.push(length as u32);
            part.run.lengths[0].push(if is_vector { part.token_fields[start..].iter().sum() } else { length as u32 });
            for (field, column) in part.run.lengths[1..].iter_mut().enumerate() {
                column.push(count_in_field(&part.token_fields[start..], field));
            }
        }
        self.load = self.load + part.load() - load_before;
        self.greatest_load = self.greatest_load.max(part.load());
        (length, dropped)
    }

    /// A part's terms in byte order, each with its number of occurrences. Leaves each term's first slot in `slots`.
    fn sorted_terms(&mut self, shard: usize) -> Vec<SortedTerm> {
        let terms = self.cache.terms();
        self.slots.resize(terms.len(), 0);
        for &term in &self.parts[shard].tokens {
            self.slots[term as usize] += 1;
        }
        let present = (0..).zip(&self.slots).filter(|&(_, &count)| count > 0);
        let mut order: Vec<_> =
            present.map(|(term, &count)| SortedTerm { key: sort_key(terms.get(term)), term, count }).collect();
        order.sort_unstable_by_key(|entry| entry.key);
        for ties in order.chunk_by_mut(|a, b| a.key == b.key).filter(|ties| ties.len() > 1) {
            ties.sort_unstable_by_key(|entry| terms.get(entry.term));
        }
        let mut slot = 0;
        for entry in &order {
            self.slots[entry.term as usize] = slot;
            slot += entry.count;
        }
        order
    }

    /// Turns the tokens of each part into its run's posting lists.
    pub(crate) fn invert(&mut self) {
        let detail = self.plan.schema.detail();
        for shard in 0..self.parts.len() {
            match (detail.fields > 0 || self.plan.schema.vector_scale.is_some(), detail.positions) {
                _ if self.parts[shard].tokens.is_empty() => {}
                (false, false) => self.invert_with::<1>(shard, false),
                (true, true) => self.invert_with::<3>(shard, true),
                (has_fields, _) => self.invert_with::<2>(shard, has_fields),
            }
            let part = &mut self.parts[shard];
            part.tokens.clear();
            part.token_fields.clear();
            part.token_counts.clear();
            self.fields.invert(&mut part.fields, detail, &mut part.run);
        }
        self.fields.trim_caches();
    }

    /// A token's record is its document, then its fields if there are any, then its position if those are stored.
    fn invert_with<const WIDTH: usize>(&mut self, shard: usize, has_fields: bool) {
        let order = self.sorted_terms(shard);
        let part = &mut self.parts[shard];
        let sorted = self.sorted.scratch(WIDTH * part.tokens.len()).as_chunks_mut::<WIDTH>().0;
        let slots = &mut self.slots[..];
        let mut start = 0;
        for (doc, &length) in (0..).zip(&part.token_counts) {
            for (position, &term) in part.tokens[start..][..length as usize].iter().enumerate() {
                let slot = &mut slots[term as usize];
                sorted[*slot as usize] = std::array::from_fn(|item| match item {
                    0 => doc,
                    1 if has_fields => part.token_fields[start + position],
                    _ => position as u32,
                });
                *slot += 1;
            }
            start += length as usize;
        }

        let simd = Simd::best();
        let mut postings = Postings::new(self.plan.schema.detail());
        let mut rest = &*sorted;
        for SortedTerm { term, count, .. } in order {
            let (occurrences, later) = rest.split_at(count as usize);
            rest = later;
            postings.clear();
            group_by_document(occurrences, &mut postings);
            if WIDTH == 2 && self.plan.schema.vector_scale.is_some() {
                let mut weights = occurrences.iter().map(fields_in);
                for tf in &mut postings.tfs {
                    *tf = weights.by_ref().take(*tf as usize).sum();
                }
            }
            for (field, column) in postings.field_tfs.iter_mut().enumerate() {
                let mut records = occurrences.iter();
                column.extend(postings.tfs.iter().map(|&tf| {
                    records.by_ref().take(tf as usize).map(|record| fields_in(record) >> field & 1).sum::<u32>()
                }));
            }
            if let Some(numbering) = self.plan.schema.positions {
                postings.position_gaps.extend(position_gaps(occurrences, |place| {
                    let position = if numbering.size == 1 { place } else { place / numbering.size };
                    position.min(numbering.max)
                }));
            }
            part.run.add_list(simd, self.cache.terms().get(term), &postings);
            slots[term as usize] = 0;
        }
    }
}

/// The distance of each of one term's occurrences from the one before it in its document.
#[inline]
pub(super) fn position_gaps<const WIDTH: usize>(
    occurrences: &[[u32; WIDTH]],
    position_of: impl Fn(u32) -> u32,
) -> impl Iterator<Item = u32> {
    let mut last_doc = u32::MAX;
    let mut last_position = 0;
    occurrences.iter().map(move |record| {
        let doc = record[0];
        let position = position_of(record[WIDTH - 1]);
        let gap = position - std::hint::select_unpredictable(doc == last_doc, last_position, 0);
        last_doc = doc;
        last_position = position;
        gap
    })
}

/// A record's fields, or its weight. The remainder lets this compile for records that have neither.
#[inline]
fn fields_in<const WIDTH: usize>(record: &[u32; WIDTH]) -> u32 {
    record[1 % WIDTH]
}

fn count_in_field(token_fields: &[u32], field: usize) -> u32 {
    token_fields.iter().map(|fields| fields >> field & 1).sum()
}

/// Turns one term's occurrences into documents and frequencies, without a branch on either.
#[inline]
pub(super) fn group_by_document<const WIDTH: usize>(occurrences: &[[u32; WIDTH]], postings: &mut Postings) {
    let Postings { docs, tfs, .. } = postings;
    docs.resize(occurrences.len(), 0);
    tfs.resize(occurrences.len(), 0);
    let mut count = 0;
    let mut tf = 0;
    let mut before = u32::MAX;
    for &doc in occurrences.iter().map(|record| &record[0]) {
        count += usize::from(doc != before);
        tf = std::hint::select_unpredictable(doc == before, tf + 1, 1);
        docs[count - 1] = doc;
        tfs[count - 1] = tf;
        before = doc;
    }
    docs.truncate(count);
    tfs.truncate(count);
}
