//! The documents that meet a condition, and the best k of those in one segment.
//!
//! [`SegmentQuery::exhaustive`] scores every posting, and is the definition. Pruning gives the same
//! documents and the same bits: [`SegmentQuery::contenders`] only uses bounds to choose some, and
//! [`SegmentQuery::settle`] then scores those as the other does.

mod bounds;
mod candidates;
mod clause;
mod cursor;
mod exhaustive;
mod filter;
mod floor;
mod lookup;
mod maxscore;
mod operators;
mod shortlist;
pub(crate) mod spans;
mod window;

use std::cell::Cell;

use clause::ScoredBlock;
pub(crate) use clause::{Scoring, ScoringList};
pub(crate) use filter::{DocumentSet, FilterMatcher, is_met, matching_documents};
pub(crate) use floor::ScoreFloor;
pub(crate) use lookup::{LookUp, resolve_with};
pub(crate) use operators::{Evaluator, Node, Wanted};

use crate::error::Result;
use crate::segment::DocSet;
use crate::segment::arrivals::Arrivals;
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
    pub(crate) eligible: Eligible<'a>,
    pub(crate) documents: u32,
    pub(crate) arrivals: &'a Arrivals,
}

/// The documents of a segment that may be returned.
#[derive(Clone, Copy)]
pub(crate) enum Eligible<'a> {
    All,
    AllBut(&'a DocSet),
    Only(&'a DocSet),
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

/// A document of a segment, with limits on its score.
#[derive(Clone, Copy)]
pub(crate) struct Bounded {
    doc: u32,
    least: f64,
    most: f64,
}

/// Some documents of a segment. No other there can be among the best of the index.
pub(crate) enum Contenders {
    Scored(Vec<Match>),
    /// They rise.
    Bounded(Vec<Bounded>),
}

impl Contenders {
    pub(crate) fn raise(&self, floor: &mut ScoreFloor) {
        match self {
            Self::Scored(matches) => floor.raise(matches.iter().map(|found| found.score)),
            Self::Bounded(docs) => floor.raise(docs.iter().map(|found| found.least)),
        }
    }
}

impl SegmentQuery<'_> {
    fn excludes_any(&self) -> bool {
        !matches!(self.eligible, Eligible::All)
    }

    #[inline]
    fn is_excluded(&self, doc: u32) -> bool {
        match self.eligible {
            Eligible::All => false,
            Eligible::AllBut(hidden) => hidden.contains(doc),
            Eligible::Only(allowed) => !allowed.contains(doc),
        }
    }

    /// Keeps the best `k`, in any order. Of equal scores, the document that came first is the better.
    fn keep_best(&self, matches: &mut Vec<Match>, k: usize) -> Result<()> {
        if matches.len() <= k {
            return Ok(());
        }
        let first_left_out = *matches.select_nth_unstable_by_key(k, |found| (rank_key(found.score), found.doc)).1;
        if self.arrivals.is_reordered {
            let is_tied = |found: &mut Match| rank_key(found.score) == rank_key(first_left_out.score);
            let mut ties = Vec::new();
            for found in matches.extract_if(.., is_tied) {
                ties.push((self.arrivals.get(found.doc)?, found));
            }
            let better = matches.iter().filter(|found| rank_key(found.score) < rank_key(first_left_out.score)).count();
            ties.select_nth_unstable_by_key(k - better, |&(arrival, _)| arrival);
            matches.truncate(better);
            matches.extend(ties.into_iter().map(|(_, found)| found));
        }
        matches.truncate(k);
        Ok(())
    }

    /// Keeps the best `k`, and perhaps as many again, in any order.
    fn thin(&self, mut matches: Vec<Match>, k: usize) -> Result<Vec<Match>> {
        if matches.len() / 2 > k {
            self.keep_best(&mut matches, k)?;
        }
        Ok(matches)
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

    /// The best `k` of `docs` that match any clause, and perhaps others. `docs` must rise.
    pub(crate) fn best_among(&self, docs: Vec<u32>, k: usize) -> Result<Vec<Match>> {
        let (scores, matched) = self.score(&docs)?;
        let found =
            docs.into_iter().zip(scores).zip(matched).filter(|&((doc, _), matched)| matched && !self.is_excluded(doc));
        self.thin(found.map(|((doc, score), _)| Match { doc, score }).collect(), k)
    }

    /// The best `k` of `docs`, whether or not they match a clause, and perhaps others. `docs` must rise.
    pub(crate) fn best_of_all(&self, docs: Vec<u32>, k: usize) -> Result<Vec<Match>> {
        let (scores, _) = self.score(&docs)?;
        self.thin(docs.into_iter().zip(scores).map(|(doc, score)| Match { doc, score }).collect(), k)
    }

    /// The documents that match any clause, may reach `floor`, and may be among the best `k` here.
    pub(crate) fn contenders(&self, k: usize, floor: f64) -> Result<Contenders> {
        /// Above a floor, bounds pay for so many postings at any depth.
        const WORTH_BOUNDING: usize = 512;
        let postings: usize = self.clauses.iter().map(|clause| clause.list.df as usize).sum();
        // Bounds cannot pay when most matches are wanted, and some formulas have none.
        let can_prune = postings / 2 > k || floor.is_finite() && postings > WORTH_BOUNDING;
        let candidates = if can_prune { maxscore::candidates(self, k, floor)? } else { None };
        match candidates {
            Some(docs) => Ok(Contenders::Bounded(docs)),
            None => self.exhaustive(k, floor).map(Contenders::Scored),
        }
    }

    /// The best `k` of the contenders that reach `floor`, and perhaps others.
    pub(crate) fn settle(&self, contenders: Contenders, k: usize, floor: f64) -> Result<Vec<Match>> {
        let mut matches = match contenders {
            Contenders::Scored(matches) => matches,
            Contenders::Bounded(docs) => {
                let docs: Vec<u32> = docs.iter().filter(|found| found.most >= floor).map(|found| found.doc).collect();
                if docs.is_empty() { Vec::new() } else { self.best_among(docs, k)? }
            }
        };
        matches.retain(|found| found.score >= floor);
        Ok(matches)
    }
}
