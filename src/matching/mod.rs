//! The best k documents of one segment.
//!
//! [`SegmentQuery::exhaustive`] scores every posting, and is the definition. [`SegmentQuery::pruned`] gives the same documents and
//! the same bits: it only uses bounds to choose candidates, and then scores those as the other does.

mod bounds;
mod candidates;
mod clause;
mod cursor;
mod exhaustive;
mod maxscore;
mod operators;
pub(crate) mod spans;
mod window;

use std::cell::Cell;

use clause::{ScoredBlock, ScoringList};
pub(crate) use operators::{Evaluator, Node, Wanted};

use crate::error::Result;
use crate::segment::DocSet;
use crate::simd::Simd;

thread_local! {
    static POSTINGS_SCORED: Cell<u64> = const { Cell::new(0) };
}

/// How many postings this thread has scored exactly. Pruning changes no result, so this is the only sign of it.
pub(crate) fn postings_scored() -> u64 {
    POSTINGS_SCORED.get()
}

fn count_scored(postings: usize) {
    POSTINGS_SCORED.set(postings_scored() + postings as u64);
}

/// A part of the score that depends on the document alone.
pub(crate) trait DocumentScore {
    /// Adds it to the total of each of `docs`.
    fn add(&self, docs: &[u32], totals: &mut [f64]) -> Result<()>;

    /// Limits on it for every document.
    fn limits(&self) -> (f64, f64);
}

/// One query in one segment. A document's score is the sum of the clauses that it matches, in their
/// order, and then of the document scores.
pub(crate) struct SegmentQuery<'a> {
    pub(crate) clauses: Vec<ScoringList<'a>>,
    pub(crate) document_scores: Vec<Box<dyn DocumentScore + 'a>>,
    /// Documents that must not be returned, rising.
    pub(crate) excluded: Vec<u32>,
    /// More such documents, if there are any.
    pub(crate) hidden: Option<&'a DocSet>,
    pub(crate) documents: u32,
}

/// A document of a segment, with its score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Match {
    pub(crate) doc: u32,
    pub(crate) score: f64,
}

/// A number that is lower for a higher score.
#[inline]
pub(crate) fn rank_key(score: f64) -> u64 {
    let bits = score.to_bits();
    bits ^ !((bits as i64 >> 63) as u64) >> 1
}

/// Keeps the best `k`, in any order. Of equal scores, the earlier document is the better.
fn keep_best(matches: &mut Vec<Match>, k: usize) {
    if matches.len() > k {
        matches.select_nth_unstable_by_key(k, |found| (rank_key(found.score), found.doc));
        matches.truncate(k);
    }
}

/// Keeps the best `k`, best first.
fn rank(mut matches: Vec<Match>, k: usize) -> Vec<Match> {
    if matches.len() / 2 > k {
        keep_best(&mut matches, k);
    }
    matches.sort_unstable_by_key(|found| u128::from(rank_key(found.score)) << 32 | u128::from(found.doc));
    matches.truncate(k);
    matches
}

impl SegmentQuery<'_> {
    fn excludes_any(&self) -> bool {
        self.hidden.is_some() || !self.excluded.is_empty()
    }

    #[inline]
    fn is_excluded(&self, doc: u32) -> bool {
        self.hidden.is_some_and(|hidden| hidden.contains(doc)) || self.excluded.binary_search(&doc).is_ok()
    }

    /// The score of each of `docs`, which must rise, and whether it matches any clause.
    pub(crate) fn score(&self, docs: &[u32]) -> Result<(Vec<f64>, Vec<bool>)> {
        let mut totals = vec![0.0; docs.len()];
        let mut matched = vec![false; docs.len()];
        let mut scored = ScoredBlock::default();
        for clause in &self.clauses {
            clause.score_documents(Simd::best(), docs, &mut scored)?;
            count_scored(scored.indices.len());
            for (&index, score) in scored.indices.iter().zip(&scored.scores) {
                totals[index as usize] += score;
                matched[index as usize] = true;
            }
        }
        for part in &self.document_scores {
            part.add(docs, &mut totals)?;
        }
        Ok((totals, matched))
    }

    /// The best `k` of `docs` that match any clause, best first. `docs` must rise.
    pub(crate) fn best_among(&self, docs: Vec<u32>, k: usize) -> Result<Vec<Match>> {
        let (scores, matched) = self.score(&docs)?;
        let found =
            docs.into_iter().zip(scores).zip(matched).filter(|&((doc, _), matched)| matched && !self.is_excluded(doc));
        Ok(rank(found.map(|((doc, score), _)| Match { doc, score }).collect(), k))
    }

    /// The best `k` documents that match any clause, best first.
    pub(crate) fn pruned(&self, k: usize) -> Result<Vec<Match>> {
        let postings: usize = self.clauses.iter().map(|clause| clause.list.df as usize).sum();
        // Bounds cannot pay when most matches are wanted, and some formulas have none.
        match (postings / 2 > k).then(|| maxscore::candidates(self, k)).transpose()?.flatten() {
            Some(docs) => self.best_among(docs, k),
            None => self.exhaustive(k),
        }
    }
}
