//! From a query to scored documents.
//!
//! A query is analysed (`prepare`), looked up in the lexicon (`bind`), and matched in each segment (`retrieve`).

mod bind;
mod dense;
mod document_scores;
mod fault;
mod listed;
mod lucene_order;
mod prepare;
mod prior;
mod retrieve;
mod snippet;

pub(crate) use bind::{BoundQuery, ModelChoice};
pub(crate) use dense::{DenseMatching, DenseQuery, dense_scores, nearest};
pub(crate) use lucene_order::order_as_lucene;
pub(crate) use prepare::plain_terms;
pub(crate) use prior::Prior;
pub(crate) use retrieve::by_segment;
pub(crate) use snippet::{SnippetPiece, best_snippet, highlighted, snippet};

use crate::error::Result;
use crate::index::{DocId, Index};
use crate::matching::rank_key;
use crate::model::Model;
use crate::query::Query;

/// A retrieved document.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// The document.
    pub doc: DocId,
    /// Its score, which is always finite.
    pub score: f64,
}

/// Puts the best first. Of equal scores, the one indexed first comes first.
pub(crate) fn sort_hits(index: &Index, hits: &mut [Hit]) -> Result<()> {
    sort_by_score(hits);
    order_ties(index, hits)
}

/// Keeps the best `depth`, in the same order.
fn keep_best_hits(index: &Index, hits: &mut Vec<Hit>, depth: usize) -> Result<()> {
    sort_by_score(hits);
    if let Some(first_left_out) = hits.get(depth) {
        let end_of_ties = hits.partition_point(|hit| hit.score >= first_left_out.score);
        hits.truncate(end_of_ties);
    }
    order_ties(index, hits)?;
    hits.truncate(depth);
    Ok(())
}

/// Of equal scores, the lower docid comes first.
fn sort_by_score(hits: &mut [Hit]) {
    // Single words sort far quicker than hits do: the start of a hit's rank key, and then its place.
    let place_mask = hits.len().next_power_of_two() as u64 - 1;
    let start_of_key = |hit: &Hit| rank_key(hit.score) & !place_mask;
    let mut words: Vec<u64> = (0..).zip(&*hits).map(|(place, hit)| start_of_key(hit) | place).collect();
    words.sort_unstable();
    let mut sorted: Vec<Hit> = words.iter().map(|word| hits[(word & place_mask) as usize]).collect();
    let whole_key = |hit: &Hit| u128::from(rank_key(hit.score)) << u64::BITS | u128::from(hit.doc.0);
    if !sorted.is_sorted_by_key(whole_key) {
        for alike in sorted.chunk_by_mut(|a, b| start_of_key(a) == start_of_key(b)) {
            alike.sort_unstable_by_key(whole_key);
        }
    }
    hits.copy_from_slice(&sorted);
}

fn order_ties(index: &Index, hits: &mut [Hit]) -> Result<()> {
    if index.is_in_arrival_order() {
        return Ok(());
    }
    for pair in hits.windows(2).filter(|pair| pair[0].score == pair[1].score) {
        let (segment, doc) = index.locate(pair[1].doc)?;
        segment.arrivals.prefetch(doc);
    }
    let mut timed = Vec::new();
    for ties in hits.chunk_by_mut(|a, b| a.score == b.score).filter(|ties| ties.len() > 1) {
        timed.clear();
        for hit in ties.iter() {
            timed.push((index.arrival(hit.doc)?, *hit));
        }
        timed.sort_unstable_by_key(|&(arrival, hit)| (rank_key(hit.score), arrival));
        for (place, &(_, hit)) in ties.iter_mut().zip(&timed) {
            *place = hit;
        }
    }
    Ok(())
}

/// An index, and how its documents are scored.
#[derive(Clone)]
pub(crate) struct Ranker {
    pub(crate) index: Index,
    pub(crate) model: Model,
    pub(crate) prior: Option<Prior>,
    /// Whether to score every posting, which gives the same result more slowly.
    pub(crate) is_exhaustive: bool,
    /// Whether scores have single precision, and ties go by docno.
    pub(crate) orders_as_lucene: bool,
}

impl Ranker {
    pub(crate) fn new(index: &Index, model: Model) -> Self {
        Self { index: index.clone(), model, prior: None, is_exhaustive: false, orders_as_lucene: false }
    }

    pub(crate) fn bind<'a>(&'a self, query: &'a Query) -> Result<BoundQuery<'a>> {
        let mut bound = BoundQuery::new(&self.index, query, ModelChoice::Default(&self.model))?;
        bound.prior = self.prior.as_ref();
        bound.is_exhaustive = self.is_exhaustive;
        Ok(bound)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn hits_that_differ_in_the_last_bit_are_in_order(drawn in prop::collection::vec((0..500u64, -2..3i32, 0..40u64), 0..300)) {
            let hit = |(doc, whole, ulps)| Hit { doc: DocId(doc), score: f64::from_bits(f64::from(whole).to_bits() + ulps) };
            let mut hits: Vec<Hit> = drawn.into_iter().map(hit).collect();
            let mut expected = hits.clone();
            expected.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.doc.cmp(&b.doc)));
            sort_by_score(&mut hits);
            prop_assert_eq!(hits, expected);
        }
    }
}
