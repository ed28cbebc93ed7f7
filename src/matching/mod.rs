//! The best k documents of one segment.
//!
//! [`exhaustive`] scores every posting, and is the definition. [`pruned`] gives the same documents and
//! the same bits: it only uses bounds to choose candidates, and then scores those as the other does.

mod bounds;
mod candidates;
mod exhaustive;
mod maxscore;
mod rescore;
mod window;

pub(crate) use exhaustive::exhaustive;
pub(crate) use rescore::score_documents;

use crate::error::Result;
use crate::model::Scorer;
use crate::segment::list::List;

/// One summand of a document's score.
pub(crate) struct Clause<'a> {
    pub(crate) list: List<'a>,
    pub(crate) scorer: &'a dyn Scorer,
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
pub(crate) fn rank(mut matches: Vec<Match>, k: usize) -> Vec<Match> {
    if matches.len() / 2 > k {
        keep_best(&mut matches, k);
    }
    matches.sort_unstable_by_key(|found| u128::from(rank_key(found.score)) << 32 | u128::from(found.doc));
    matches.truncate(k);
    matches
}

/// The best `k` of the `documents` that match any clause, best first.
pub(crate) fn pruned(clauses: &[Clause], documents: u32, k: usize) -> Result<Vec<Match>> {
    let postings: usize = clauses.iter().map(|clause| clause.list.df as usize).sum();
    // Bounds cannot pay when most matches are wanted, and some formulas have none.
    let candidates = if postings / 2 > k { maxscore::candidates(clauses, documents, k)? } else { None };
    let Some(docs) = candidates else { return exhaustive(clauses, k) };
    let scores = score_documents(clauses, &docs)?;
    Ok(rank(docs.into_iter().zip(scores).map(|(doc, score)| Match { doc, score }).collect(), k))
}
