//! Makes the direct index of some documents, by turning their posting lists on their side.
//!
//! Lists come in term order, so each document's terms arrive sorted.

use super::Reduced;
use crate::document::field_terms::is_field_term;
use crate::error::Result;
use crate::indexer::run::PostingRun;
use crate::schema::Schema;
use crate::segment::{Postings, direct};
use crate::simd::Simd;
use crate::store::BigArray;

/// A term's number and its frequency.
pub(crate) type Pairs = BigArray<[u32; 2]>;

pub(crate) struct Transposer<'a> {
    starts: Vec<u32>,
    ends: Vec<u32>,
    pairs: &'a mut [[u32; 2]],
}

impl<'a> Transposer<'a> {
    /// For documents that have at most these numbers of terms.
    pub(crate) fn new(lengths: &[u32], scratch: &'a mut Pairs) -> Self {
        let mut total = 0;
        let starts: Vec<u32> = lengths
            .iter()
            .map(|&length| {
                let start = total;
                total += length;
                start
            })
            .collect();
        Self { ends: starts.clone(), starts, pairs: scratch.scratch(total as usize) }
    }

    /// Terms must come in order.
    #[inline]
    pub(crate) fn add(&mut self, term: u32, docs: &[u32], tfs: &[u32]) {
        for (&doc, &tf) in docs.iter().zip(tfs) {
            let end = &mut self.ends[doc as usize];
            self.pairs[*end as usize] = [term, tf];
            *end += 1;
        }
    }

    /// The documents' records.
    pub(crate) fn finish(self) -> Vec<u8> {
        let simd = Simd::best();
        let mut records = Vec::new();
        let mut record = Vec::new();
        let mut terms = Vec::new();
        let mut tfs = Vec::new();
        for (start, end) in self.starts.into_iter().zip(self.ends) {
            let pairs = &self.pairs[start as usize..end as usize];
            terms.clear();
            terms.extend(pairs.iter().map(|&[term, _]| term));
            tfs.clear();
            tfs.extend(pairs.iter().map(|&[_, tf]| tf));
            direct::encode_record(simd, &terms, &tfs, &mut record, &mut records);
        }
        records
    }
}

/// The records for the documents of the run numbered `index`.
pub(crate) fn transpose(
    run: &PostingRun,
    index: usize,
    schema: &Schema,
    ranges: &[Reduced],
    scratch: &mut Pairs,
) -> Result<Vec<u8>> {
    let simd = Simd::best();
    let mut postings = Postings::new(schema.detail());
    let mut sizes = run.lengths(0)?.to_vec();
    // A vector's length is the sum of its weights, which is far more than its number of terms.
    if schema.vector_scale.is_some() {
        sizes.fill(0);
        let mut reader = run.lists(0, run.term_count())?;
        while reader.next_term().is_some() {
            postings.clear();
            reader.read_postings(simd, 0, &mut postings)?;
            for &doc in &postings.docs {
                sizes[doc as usize] += 1;
            }
        }
    }
    let mut transposer = Transposer::new(&sizes, scratch);
    let mut reader = run.lists(0, run.term_count())?;
    'ranges: for range in ranges {
        for term in range.term_numbers(index)? {
            postings.clear();
            if reader.next_term().is_some_and(is_field_term) {
                break 'ranges;
            }
            reader.read_postings(simd, 0, &mut postings)?;
            transposer.add(term, &postings.docs, &postings.tfs);
        }
    }
    run.release_lists();
    Ok(transposer.finish())
}
