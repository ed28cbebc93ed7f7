//! Terrier's score modifiers, which re-rank the retrieved documents by how near pairs of words lie.

use super::Hit;
use super::bind::BoundQuery;
use super::retrieve::by_segment;
use crate::error::Result;
use crate::index::DocId;
use crate::matching::{Evaluator, Wanted, spans};
use crate::model::proximity::{Binomial, markov};
use crate::model::{Scorer, Statistics};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dependence {
    /// With a `c`, counts are normalised by length.
    Dfr { c: Option<f64> },
    /// `factor` is the weight of ordered pairs, which Terrier applies here as well.
    Mrf { mu: f64, factor: f64 },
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

#[derive(Clone)]
pub(crate) struct Modifier {
    pub(crate) dependence: Dependence,
    /// Neighbours in the query only, rather than all pairs.
    pub(crate) sequential: bool,
    pub(crate) window: u32,
    /// The weight of the score that a document has already.
    pub(crate) first_weight: f64,
    pub(crate) weight: f64,
    pub(crate) pair_weight: PairWeight,
}

impl Modifier {
    /// Changes the scores, but not the order.
    pub(crate) fn apply(&self, query: &BoundQuery, hits: &mut [Hit]) -> Result<()> {
        let parts: Vec<_> = query.scoring_parts().filter(|part| !part.entry.operator.is_window()).collect();
        if parts.len() < 2 {
            return Ok(());
        }
        let mut first_weights = std::collections::HashMap::new();
        let weights: Vec<f64> = parts
            .iter()
            .map(|part| *first_weights.entry(&part.entry.operator).or_insert(part.statistics.weight))
            .collect();
        let collection @ Statistics { documents, tokens, .. } = parts[0].statistics;
        let window = f64::from(self.window);
        let (scorer, factor): (Box<dyn Scorer>, _) = match self.dependence {
            Dependence::Dfr { c } => (
                Box::new(Binomial {
                    window,
                    normalisation: c.map(|c| (c, (tokens - documents * (window - 1.0)) / documents)),
                    weight: 1.0,
                }),
                1.0,
            ),
            Dependence::Mrf { mu, factor } => (Box::new(markov(mu, &collection, 1.0)), factor),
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
                            * factor
                            * scorer.score(matches, length);
                    }
                }
            }
        }
        Ok(())
    }
}
