//! ML2 and MDL2, in which a term's occurrences fall among fields by a multinomial distribution
//! (Plachouras and Ounis, ECIR 2007). MDL2 is ML2 with Stirling's formula for the factorials.

use std::f64::consts::{LOG2_E, TAU};

use super::dfr::normalisation::Normalisation;
use super::gamma::ln_factorial;
use super::scorer::finite_or_zero;
use super::{FieldScorer, Model, Real, Statistics};
use crate::simd::Simd;

struct MultinomialField {
    c: f64,
    /// The chance that an occurrence falls in this field of a given document.
    prior: f64,
    statistics: Statistics,
}

/// Some of a term's occurrences, and the chance that one falls where they did.
#[derive(Clone, Copy)]
struct FieldShare {
    count: f64,
    prior: f64,
}

struct Multinomial {
    approximate: bool,
    term: Statistics,
    fields: Vec<MultinomialField>,
}

impl Multinomial {
    /// `shares` has the normalised frequency and prior of each field that holds the term.
    fn information(&self, shares: &[FieldShare]) -> f64 {
        let cf = self.term.cf;
        let mut here = 0.0;
        let mut chance = 0.0;
        for share in shares {
            here += share.count;
            chance += share.prior;
        }
        let elsewhere = cf - here;
        let chance_elsewhere = 1.0 - chance;
        let information = if self.approximate {
            let outcome = |FieldShare { count, prior }| count * (count / (cf * prior)).lg() + 0.5 * (count / cf).lg();
            let rest = FieldShare { count: elsewhere.positive_or(0.5), prior: chance_elsewhere };
            let outcomes: f64 = shares.iter().copied().chain([rest]).map(outcome).sum();
            outcomes + 0.5 * shares.len() as f64 * (TAU * cf).lg()
        } else {
            let outcome = |FieldShare { count, prior }| ln_factorial(count) - count * prior.ln();
            // Normalising can use up more than all the occurrences. Where that has no value, none is left.
            let rest = finite_or_zero(outcome(FieldShare { count: elsewhere, prior: chance_elsewhere }));
            LOG2_E * (shares.iter().copied().map(outcome).sum::<f64>() - ln_factorial(cf) + rest)
        };
        self.term.weight * information / (here + 1.0)
    }
}

impl FieldScorer for Multinomial {
    fn score_each(&self, _: Simd, tfs: &[Vec<u32>], lengths: &[Vec<u32>], scores: &mut [f64]) {
        let mut shares = Vec::new();
        for (row, score) in scores.iter_mut().enumerate() {
            shares.clear();
            for ((field, tfs), lengths) in self.fields.iter().zip(tfs).zip(lengths) {
                if tfs[row] == 0 {
                    continue;
                }
                let count =
                    Normalisation::Two.apply(f64::from(tfs[row]), f64::from(lengths[row]), field.c, &field.statistics);
                shares.push(FieldShare { count, prior: field.prior });
            }
            *score = if shares.is_empty() { 0.0 } else { finite_or_zero(self.information(&shares)) };
        }
    }
}

/// What is chosen for one field.
pub(crate) struct MultinomialParameters {
    pub(crate) c: f64,
    pub(crate) prior_divisor: f64,
}

pub(crate) fn model(approximate: bool, parameters: Vec<MultinomialParameters>) -> Model {
    super::dfr::pl2(1.0).by_field(move |&term, fields| {
        let field = |(own, &statistics): (&MultinomialParameters, _)| MultinomialField {
            c: own.c,
            prior: 1.0 / (parameters.len() as f64 * term.documents * own.prior_divisor),
            statistics,
        };
        Multinomial { approximate, term, fields: parameters.iter().zip(fields).map(field).collect() }
    })
}
