//! Terrier's score modifiers, which re-rank the retrieved documents by how near pairs of words lie.

use super::Hit;
use super::bind::Bound;
use super::retrieve::by_segment;
use crate::config::{Properties, keys, short_name};
use crate::error::{Error, Result, choose};
use crate::index::{DocId, Index};
use crate::matching::{Evaluator, Wanted, spans};
use crate::model::proximity::{Binomial, markov};
use crate::model::{Scorer, Statistics};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// `c`, if counts are normalised by length.
    Dfr(Option<f64>),
    /// `mu`, and `proximity.w_o`, which Terrier applies here as well.
    Mrf(f64, f64),
}

/// Combines the query weights of a pair.
type PairWeight = fn(f64, f64) -> f64;

#[derive(Clone)]
pub(crate) struct Modifier {
    kind: Kind,
    /// Neighbours in the query only, rather than all pairs.
    sequential: bool,
    window: u32,
    first_weight: f64,
    weight: f64,
    pair_weight: PairWeight,
}

impl Modifier {
    pub(crate) fn all_configured(index: &Index, properties: &Properties) -> Result<Vec<Self>> {
        let mut modifiers = Vec::new();
        for name in properties.get(&keys::MODIFIERS) {
            // Priors are added while matching, whether or not Terrier's class for them is named.
            if short_name(&name) != "SimpleStaticScoreModifier" {
                modifiers.push(Self::named(&name, index, properties)?);
            } else if properties.get(&keys::PRIOR_FILE).is_empty() {
                return Err(Error::invalid("SimpleStaticScoreModifier needs a file of priors; set prior.file"));
            }
        }
        Ok(modifiers)
    }

    pub(super) fn named(name: &str, index: &Index, properties: &Properties) -> Result<Self> {
        let names = [("DFRDependenceScoreModifier", true), ("MRFDependenceScoreModifier", false)];
        let kind = if choose("score modifier", short_name(name), &names).map_err(Error::invalid)? {
            Kind::Dfr(properties.get(&keys::PROXIMITY_NORMALISED).then(|| properties.get(&keys::PROXIMITY_C)))
        } else {
            Kind::Mrf(properties.get(&keys::MRF_MU), properties.get(&keys::ORDERED_WEIGHT))
        };
        index.require_positions(short_name(name))?;
        let sequential = match properties.get(&keys::DEPENDENCY).as_str() {
            "SD" => true,
            "FD" => false,
            _ => return Err(Error::invalid(format!("{name} needs proximity.dependency.type set to SD or FD"))),
        };
        let combinations: [PairWeight; 4] = [|a, b| 0.5 * a + 0.5 * b, |a, b| a * b, f64::min, f64::max];
        Ok(Self {
            kind,
            sequential,
            window: properties.get(&keys::PROXIMITY_WINDOW) as u32,
            first_weight: properties.get(&keys::TERM_WEIGHT),
            weight: properties.get(if sequential { &keys::ORDERED_WEIGHT } else { &keys::UNORDERED_WEIGHT }),
            pair_weight: *combinations
                .get(properties.get(&keys::PAIR_WEIGHT) - 1)
                .ok_or_else(|| Error::invalid("proximity.qtw.fnid must be 1, 2, 3 or 4"))?,
        })
    }

    /// Changes the scores, but not the order.
    pub(super) fn apply(&self, query: &Bound, hits: &mut [Hit]) -> Result<()> {
        let parts: Vec<_> = query.scoring_parts().filter(|part| !part.entry.operator.is_window()).collect();
        if parts.len() < 2 {
            return Ok(());
        }
        let mut first_weights = std::collections::HashMap::new();
        let weights: Vec<f64> = parts
            .iter()
            .map(|part| *first_weights.entry(&part.entry.operator).or_insert(part.statistics.weight))
            .collect();
        let (collection @ Statistics { documents, tokens, .. }, window) = (parts[0].statistics, f64::from(self.window));
        let (scorer, factor): (Box<dyn Scorer>, _) = match self.kind {
            Kind::Dfr(c) => (
                Box::new(Binomial {
                    window,
                    normalisation: c.map(|c| (c, (tokens - documents * (window - 1.0)) / documents)),
                    weight: 1.0,
                }),
                1.0,
            ),
            Kind::Mrf(mu, factor) => (Box::new(markov(mu, &collection, 1.0)), factor),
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
                let (length, present): (_, Vec<usize>) = (
                    group.segment.lengths[0].get(doc)?,
                    (0..parts.len()).filter(|&part| found[part].tfs[index] > 0).collect(),
                );
                for (at, &first) in present.iter().enumerate() {
                    for &second in
                        present[at + 1..].iter().take_while(|&&second| !self.sequential || second == first + 1)
                    {
                        let matches =
                            count(found[first].positions(index), found[second].positions(index), self.window, length);
                        *score += self.weight
                            * (self.pair_weight)(weights[first], weights[second])
                            * factor
                            * scorer.score(matches, length);
                    }
                }
            }
        }
        Ok(())
    }
}
