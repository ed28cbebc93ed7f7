//! Rankings in Anserini's order: by scores in single precision, and then by docno.

use super::{BoundQuery, Hit};
use crate::error::Result;
use crate::index::Index;

fn single(score: f64) -> f64 {
    (score as f32).clamp(f32::MIN, f32::MAX).into()
}

/// Puts hits that are in the order of their scores into that order.
pub(crate) fn order_as_lucene(index: &Index, hits: &mut [Hit]) -> Result<()> {
    for hit in hits.iter_mut() {
        hit.score = single(hit.score);
    }
    for ties in hits.chunk_by_mut(|a, b| a.score == b.score).filter(|ties| ties.len() > 1) {
        let mut named = ties.iter().map(|hit| Ok((index.docno(hit.doc)?, *hit))).collect::<Result<Vec<_>>>()?;
        named.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (place, (_, hit)) in ties.iter_mut().zip(named) {
            *place = hit;
        }
    }
    Ok(())
}

impl BoundQuery<'_> {
    /// Like [`retrieve`](Self::retrieve), in that order. It goes deeper until it has all that tie with the last.
    pub(crate) fn retrieve_as_lucene(&self, depth: usize) -> Result<Vec<Hit>> {
        let allowed = self.filtered()?;
        let mut asked = depth.saturating_add(depth / 4 + 16);
        loop {
            let mut hits = self.retrieve_among(allowed.as_ref(), asked)?;
            if let Some(first_left_out) = hits.get(depth).map(|hit| single(hit.score)) {
                hits.truncate(hits.partition_point(|hit| single(hit.score) >= first_left_out));
            }
            if hits.len() < asked {
                order_as_lucene(self.index, &mut hits)?;
                hits.truncate(depth);
                return Ok(hits);
            }
            asked = asked.saturating_mul(4);
        }
    }
}
