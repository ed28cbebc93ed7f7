//! Exact scores for chosen documents.

use super::Clause;
use crate::error::Result;
use crate::simd::Simd;

/// The score of each of `docs`, which must rise: the sum over the clauses that it matches, in their order.
pub(crate) fn score_documents(clauses: &[Clause], docs: &[u32]) -> Result<Vec<f64>> {
    let (simd, room) = (Simd::best(), docs.len() + 1);
    let (mut totals, mut scores) = (vec![0.0; docs.len()], vec![0.0; room]);
    let [mut indices, mut found, mut tfs, mut lengths] = [(); 4].map(|()| vec![0u32; room]);
    for Clause { list, scorer } in clauses {
        let mut count = 0;
        list.visit_blocks(simd, docs, |_, block, range| {
            for (index, &doc) in range.clone().zip(&docs[range]) {
                let slot = block.seek(doc);
                (indices[count], found[count], tfs[count]) = (index as u32, doc, block.tfs[slot]);
                count += usize::from(block.docs[slot] == doc);
            }
            Ok(())
        })?;
        list.lengths.gather(&found[..count], &mut lengths)?;
        scorer.score_each(&tfs[..count], &lengths, &mut scores);
        for (&index, score) in indices[..count].iter().zip(&scores) {
            totals[index as usize] += score;
        }
    }
    Ok(totals)
}
