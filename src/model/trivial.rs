//! Counts, for use as features and as baselines.

use super::scorer::Formed;
use super::{Formula, Model, Real, ScoreForm};

#[derive(Default)]
struct Linear {
    constant: f64,
    per_occurrence: f64,
    per_token: f64,
}

impl Formula for Linear {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        tf * self.per_occurrence + length * self.per_token + self.constant
    }
}

fn per_occurrence(per_occurrence: f64) -> Formed<Linear> {
    let formula = Linear { per_occurrence, ..Linear::default() };
    Formed { formula, form: |formula| ScoreForm::PerOccurrence(formula.per_occurrence) }
}

pub(crate) fn tf() -> Model {
    Model::of_scorer(|term| per_occurrence(term.weight))
}

/// For learned sparse vectors, whose weights are stored as frequencies.
pub(crate) fn dot_product() -> Model {
    Model::of_scorer(|term| per_occurrence(term.raw_weight / term.unit))
}

pub(crate) fn coordinate_match() -> Model {
    Model::new(|term| Linear { constant: term.weight, ..Linear::default() })
}

pub(crate) fn dl() -> Model {
    Model::new(|_| Linear { per_token: 1.0, ..Linear::default() })
}

pub(crate) fn null() -> Model {
    Model::new(|_| Linear::default())
}
