//! Models that are a function over all of a term's postings at once, as one in Python is.

use std::sync::Arc;

use foldhash::HashMap;

use super::expression::{NO_SCORE, proper_or_none};
use super::{BoundRow, Interval, Model, Scorer, Statistics};
use crate::error::{Error, Result};
use crate::simd::Simd;

/// Gives a score for each posting, from its frequency and its document's length.
pub(crate) type PostingsFunction = dyn Fn(&Statistics, &[u32], &[u32]) -> Result<Vec<f64>> + Send + Sync;

/// The score of each pair of frequency and length that a term has. Any other pair has none.
#[derive(Default)]
pub(crate) struct ScoreTable(HashMap<(u32, u32), f64>);

impl ScoreTable {
    pub(crate) fn new(function: &PostingsFunction, term: &Statistics, tfs: &[u32], lengths: &[u32]) -> Result<Self> {
        let scores = function(term, tfs, lengths)?;
        if scores.len() != tfs.len() {
            let problem =
                format!("the function gave {} scores for {} postings; give one for each", scores.len(), tfs.len());
            return Err(Error::invalid(problem));
        }
        let mut table = HashMap::default();
        for ((&tf, &length), score) in tfs.iter().zip(lengths).zip(scores) {
            let kept = *table.entry((tf, length)).or_insert(score);
            // A library may round the end of an array otherwise than the rest.
            if (kept - score).abs() > 1e-6 * kept.abs().max(1.0) {
                return Err(Error::invalid(format!(
                    "the function gave both {kept} and {score} for tf={tf} and dl={length}; a score must depend only on its arguments"
                )));
            }
        }
        Ok(Self(table))
    }

    /// What is wrong with the score of a pair, if anything is.
    pub(crate) fn fault(&self, tf: u32, length: u32, term: &Statistics) -> Option<String> {
        let score = self.0.get(&(tf, length)).filter(|&&score| proper_or_none(score) == NO_SCORE)?;
        Some(format!(
            "the function gives {score:e} (tf={tf} dl={length} df={} cf={}); give a finite score",
            term.df, term.cf
        ))
    }
}

impl Scorer for Arc<ScoreTable> {
    fn raw_score(&self, tf: u32, length: u32) -> f64 {
        self.0.get(&(tf, length)).copied().unwrap_or(NO_SCORE)
    }

    fn score(&self, tf: u32, length: u32) -> f64 {
        proper_or_none(self.raw_score(tf, length))
    }

    fn widen(&self, _: Simd, _: Interval, _: &BoundRow, _: usize, bounds: &mut BoundRow) {
        *bounds = BoundRow::UNKNOWN;
    }
}

pub(crate) fn model(function: Arc<PostingsFunction>) -> Model {
    Model { function: Some(function), ..Model::of_scorer(|_| Arc::new(ScoreTable::default())) }
}
