//! Terrier's score modifiers, which re-rank the retrieved documents by how near pairs of words lie.

use std::collections::HashMap;

use super::{Ranking, Stage};
use crate::error::{Error, Result};
use crate::index::{DocId, Index};
use crate::matching::{Evaluator, Wanted, spans};
use crate::model::proximity::{Binomial, markov};
use crate::model::{Scorer, Statistics, trivial};
use crate::query::Query;
use crate::rank::{BoundQuery, Hit, ModelChoice, by_segment, sort_hits};

/// How a pair's matches are scored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dependence {
    /// By divergence from randomness (Peng and others, SIGIR 2007).
    Dfr {
        /// The normalisation by length, if there is to be one.
        c: Option<f64>,
    },
    /// As in a Markov random field (Metzler and Croft, SIGIR 2005).
    Mrf {
        /// The smoothing.
        mu: f64,
    },
}

/// How the query weights of a pair combine.
#[derive(Clone, Copy)]
pub(crate) enum PairWeight {
    Mean,
    Product,
    Minimum,
    Maximum,
}

impl PairWeight {
    fn of(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Mean => 0.5 * a + 0.5 * b,
            Self::Product => a * b,
            Self::Minimum => a.min(b),
            Self::Maximum => a.max(b),
        }
    }
}

/// Adds to the ranked documents' scores for pairs of the query's words that lie near each other.
#[derive(Clone)]
pub struct Proximity {
    pub(crate) index: Index,
    pub(crate) dependence: Dependence,
    /// Neighbours in the query only, rather than all pairs.
    pub(crate) sequential: bool,
    pub(crate) window: u32,
    /// The weight of the score that a document has already.
    pub(crate) first_weight: f64,
    pub(crate) weight: f64,
    /// Under MRF, Terrier applies the weight of ordered pairs once more.
    pub(crate) factor: f64,
    pub(crate) pair_weight: PairWeight,
}

impl Stage for Proximity {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        let query = ranking.shared_query(&self.index)?;
        ranking.hits(&self.index)?;
        self.modify_for(&query, &mut ranking.hits)?;
        sort_hits(&self.index, &mut ranking.hits)?;
        if let Some(scored_by) = &mut ranking.scored_by {
            scored_by.modifiers.push(self.clone());
        }
        Ok(ranking)
    }
}

impl Proximity {
    /// Scores neighbours in the query that are within `window` words in a document, and adds that times `weight`.
    /// Terrier's defaults are 2 and 1. The index must have positions.
    pub fn new(index: &Index, dependence: Dependence, window: u32, weight: f64) -> Self {
        let index = index.clone();
        Self {
            index,
            dependence,
            sequential: true,
            window,
            first_weight: 1.0,
            weight,
            factor: 1.0,
            pair_weight: PairWeight::Mean,
        }
    }

    pub(super) fn modify_for(&self, query: &Query, hits: &mut [Hit]) -> Result<()> {
        self.index.require_positions("proximity")?;
        let parameter = match self.dependence {
            Dependence::Dfr { c } => c.unwrap_or(1.0),
            Dependence::Mrf { mu } => mu,
        };
        if self.window == 0 || !self.weight.is_finite() || !parameter.is_finite() || parameter <= 0.0 {
            return Err(Error::invalid("proximity needs a finite weight, and a window and a parameter above 0"));
        }
        self.modify(&BoundQuery::new(&self.index, query, ModelChoice::Default(&trivial::null()))?, hits)
    }

    /// Changes the scores, but not the order.
    pub(super) fn modify(&self, query: &BoundQuery, hits: &mut [Hit]) -> Result<()> {
        let parts: Vec<_> = query.scoring_parts().filter(|part| !part.entry.operator.is_window()).collect();
        if parts.len() < 2 {
            return Ok(());
        }
        let mut first_weights = HashMap::new();
        let weights: Vec<f64> = parts
            .iter()
            .map(|part| *first_weights.entry(&part.entry.operator).or_insert(part.statistics.weight))
            .collect();
        let collection @ Statistics { documents, tokens, .. } = parts[0].statistics;
        let window = f64::from(self.window);
        let scorer: Box<dyn Scorer> = match self.dependence {
            Dependence::Dfr { c } => {
                let mean_windows = (tokens - documents * (window - 1.0)) / documents;
                Box::new(Binomial { window, normalisation: c.map(|c| (c, mean_windows)), weight: 1.0 })
            }
            Dependence::Mrf { mu } => Box::new(markov(mu, &collection, 1.0)),
        };
        let count = if self.sequential { spans::following_pairs } else { spans::shared_windows };

        let all_zero = hits.iter().all(|hit| hit.score == 0.0);
        let docs: Vec<DocId> = hits.iter().map(|hit| hit.doc).collect();
        for group in by_segment(query.index, &docs) {
            let evaluator = Evaluator::new(group.segment, group.number);
            let found = parts
                .iter()
                .map(|part| evaluator.occurrences(&part.node, &group.docs, Wanted::Positions))
                .collect::<Result<Vec<_>>>()?;
            for (index, (&doc, &place)) in group.docs.iter().zip(&group.places).enumerate() {
                let score = &mut hits[place].score;
                *score = *score * self.first_weight + 0.0;
                if *score <= 0.0 && !all_zero {
                    continue;
                }
                let length = group.segment.lengths[0].get(doc)?;
                let present: Vec<usize> = (0..parts.len()).filter(|&part| found[part].tfs[index] > 0).collect();
                for (at, &first) in present.iter().enumerate() {
                    for &second in
                        present[at + 1..].iter().take_while(|&&second| !self.sequential || second == first + 1)
                    {
                        let matches =
                            count(found[first].positions(index), found[second].positions(index), self.window, length);
                        *score += self.weight
                            * self.pair_weight.of(weights[first], weights[second])
                            * self.factor
                            * scorer.score(matches, length);
                    }
                }
            }
        }
        Ok(())
    }
}
