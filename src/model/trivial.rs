//! Counts, for use as features and as baselines.

use super::{Formula, Model, Real};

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

pub(crate) fn tf() -> Model {
    Model::new(|term| Linear { per_occurrence: term.weight, ..Linear::default() })
}

/// For learned sparse vectors, whose weights are stored as frequencies.
pub(crate) fn dot_product() -> Model {
    Model::new(|term| Linear { per_occurrence: term.raw_weight / term.unit, ..Linear::default() })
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
