//! Makes the direct index of one run, by turning its posting lists on their side.
//!
//! Lists come in term order, so each document's terms arrive sorted.

use super::reduce::Reduced;
use super::run::Run;
use crate::error::Result;
use crate::segment::{Detail, Postings, direct};
use crate::simd::Simd;
use crate::store::BigArray;

/// The direct index's records for the documents of `runs[index]`.
pub(super) fn transpose(
    run: &Run,
    index: usize,
    detail: Detail,
    ranges: &[Reduced],
    scratch: &mut BigArray<[u32; 2]>,
) -> Result<Vec<u8>> {
    // A document has no more terms than tokens.
    let mut total = 0;
    let starts: Vec<u32> = run
        .lengths(0)?
        .iter()
        .map(|&length| {
            total += length;
            total - length
        })
        .collect();
    let (mut ends, pairs) = (starts.clone(), scratch.scratch(total as usize));

    let (simd, mut reader, mut postings) = (Simd::best(), run.lists(0, run.term_count())?, Postings::new(detail));
    for range in ranges {
        for term in range.term_numbers(index)? {
            postings.clear();
            reader.next_term();
            reader.read_postings(simd, 0, &mut postings)?;
            for (&doc, &tf) in postings.docs.iter().zip(&postings.tfs) {
                let end = &mut ends[doc as usize];
                pairs[*end as usize] = [term, tf];
                *end += 1;
            }
        }
    }
    run.release_lists();

    let (mut records, mut record, mut terms, mut tfs) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (start, end) in starts.into_iter().zip(ends) {
        for (part, column) in [&mut terms, &mut tfs].into_iter().enumerate() {
            column.clear();
            column.extend(pairs[start as usize..end as usize].iter().map(|pair| pair[part]));
        }
        direct::encode_record(simd, &terms, &tfs, &mut record, &mut records);
    }
    Ok(records)
}
