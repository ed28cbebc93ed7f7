//! Re-ranks the best documents by their stored text, with a cross-encoder or a program of the user's.

mod pairs;
mod program;

use std::sync::Arc;

pub(crate) use pairs::{PairTexts, for_each_score};

use super::prose::prose;
use super::{Ranking, Stage, apply_alone};
use crate::error::Result;
use crate::neural::CrossEncoder;

pub(crate) enum PairScorer {
    Model(Arc<CrossEncoder>),
    /// A shell's command. It is started once for all the topics, since it may take long to load.
    Program(String),
}

pub(crate) struct Rerank {
    pub(crate) texts: PairTexts,
    pub(crate) depth: usize,
    pub(crate) scorer: PairScorer,
}

/// Falling scores for the documents after the re-ranked ones, of which the worst has `lowest`.
pub(crate) fn scores_below(lowest: f64) -> impl Iterator<Item = f64> {
    // The steps must survive tools that read scores in single precision.
    let step = (lowest.floor().abs() * 1e-5).ceil().max(1.0);
    (1u32..).map(move |place| lowest.floor() - step * f64::from(place))
}

impl Rerank {
    /// A document scores as its best passage.
    fn by_model(&self, model: &CrossEncoder, ranking: &Ranking) -> Result<Vec<f64>> {
        let query = prose(&ranking.topic, &self.texts.index)?;
        let mut scores = Vec::new();
        for hit in ranking.hits.iter().take(self.depth) {
            let best = scores.push_mut(f64::NEG_INFINITY);
            for passage in self.texts.passages(hit.doc)? {
                *best = best.max(model.score(&query, &passage)?);
            }
        }
        Ok(scores)
    }
}

impl Stage for Rerank {
    fn apply(&self, ranking: Ranking) -> Result<Ranking> {
        apply_alone(self, ranking, usize::MAX)
    }

    fn apply_together(&self, mut rankings: Vec<Ranking>, _: usize) -> Result<Vec<Ranking>> {
        let index = &self.texts.index;
        for ranking in &mut rankings {
            ranking.hits(index)?;
        }
        let scores = match &self.scorer {
            PairScorer::Model(model) => {
                rankings.iter().map(|ranking| self.by_model(model, ranking)).collect::<Result<_>>()?
            }
            PairScorer::Program(command) => program::scores(command, &self.texts, &rankings, self.depth)?,
        };
        for (ranking, mut scores) in rankings.iter_mut().zip(scores) {
            let lowest = scores.iter().copied().fold(f64::INFINITY, f64::min);
            scores.extend(scores_below(lowest).take(ranking.hits.len() - scores.len()));
            ranking.rank_by(index, scores)?;
        }
        Ok(rankings)
    }

    fn topics_at_once(&self) -> usize {
        if let PairScorer::Program(_) = self.scorer { usize::MAX } else { 1 }
    }

    fn needs(&self, count: usize) -> usize {
        count.max(self.depth)
    }
}
