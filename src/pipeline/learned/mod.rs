//! Ranks documents by a model of their features: a weighted sum, or trees that LightGBM or XGBoost grew.

mod forest;

use std::sync::Arc;

pub(crate) use forest::Forest;

use super::{Features, Ranking, Stage};
use crate::error::{Error, Result};

pub(crate) enum LearnedModel {
    Linear(Vec<f64>),
    Trees(Arc<Forest>),
    /// It is still to be trained, so the ranking only gets its features.
    Untrained,
}

pub(crate) struct Learned {
    /// They are used unless an earlier stage has worked some out.
    pub(crate) features: Features,
    pub(crate) model: LearnedModel,
    /// Whether each column is scaled to the range from 0 to 1 within each topic.
    pub(crate) normalises: bool,
}

/// Maps values to the range from 0 to 1. They are halved first, which keeps the range finite and changes no quotient.
fn normalise(values: &mut [f64]) {
    let low = values.iter().copied().fold(f64::INFINITY, f64::min) / 2.0;
    let high = values.iter().copied().fold(f64::NEG_INFINITY, f64::max) / 2.0;
    for value in values {
        *value = if high > low { (*value / 2.0 - low) / (high - low) } else { 0.0 };
    }
}

/// The columns of a LETOR file: the scores, and then each feature.
pub(crate) fn feature_table(ranking: &Ranking, normalises: bool) -> Result<Vec<Vec<f64>>> {
    let mut columns = vec![Vec::from_iter(ranking.hits.iter().map(|hit| hit.score))];
    columns.extend(ranking.feature_columns()?);
    if normalises {
        columns.iter_mut().for_each(|column| normalise(column));
    }
    Ok(columns)
}

pub(crate) fn linear_scores(columns: &[Vec<f64>], weights: &[f64]) -> Vec<f64> {
    let mut scores = vec![0.0; columns[0].len()];
    for (column, weight) in columns.iter().zip(weights) {
        scores.iter_mut().zip(column).for_each(|(score, value)| *score += weight * value);
    }
    scores
}

impl Stage for Learned {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        if ranking.features.names.is_empty() {
            ranking = self.features.apply(ranking)?;
        }
        let columns = feature_table(&ranking, self.normalises)?;
        let scores = match &self.model {
            LearnedModel::Untrained => return Ok(ranking),
            LearnedModel::Trees(forest) => forest.scores(&columns)?,
            LearnedModel::Linear(weights) if weights.len() == columns.len() => linear_scores(&columns, weights),
            LearnedModel::Linear(weights) => {
                let counts =
                    format!("there are {} weights for the score and {} feature(s)", weights.len(), columns.len() - 1);
                return Err(Error::invalid(format!("{counts}; give one for each")));
            }
        };
        ranking.rank_by(&self.features.index, scores).map(|()| ranking)
    }
}
