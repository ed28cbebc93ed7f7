//! Scores as Anserini writes them, so that an evaluator, which sorts a run again, keeps its order of ties.

use super::{Ranking, Stage};
use crate::error::Result;

/// Rounds scores to four decimals, and lowers each that is then too near the one before by a millionth more.
pub(crate) struct AnseriniScores;

impl Stage for AnseriniScores {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        let mut before = f32::INFINITY;
        let mut ties = 0.0;
        for hit in &mut ranking.hits {
            let rounded = ((hit.score * 1e4).round() / 1e4) as f32;
            ties = if before - rounded > 1e-4 { 0.0 } else { ties + 1.0 };
            before = rounded - 1e-6 * ties;
            hit.score = (f64::from(before) * 1e6).round() / 1e6;
        }
        Ok(ranking)
    }

    fn needs(&self, count: usize) -> usize {
        count
    }
}
