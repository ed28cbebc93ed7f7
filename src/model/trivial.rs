//! Counts, for use as features and as baselines.

use super::{Formula, Model, Real};
use crate::config::Properties;
use crate::error::Result;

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

pub(super) fn tf(_: &Properties) -> Result<Model> {
    Ok(Model::new(|term| Linear { per_occurrence: term.weight, ..Linear::default() }))
}

/// For learned sparse vectors, whose weights are stored as frequencies.
pub(super) fn dot_product(_: &Properties) -> Result<Model> {
    Ok(Model::new(|term| Linear { per_occurrence: term.raw_weight / term.unit, ..Linear::default() }))
}

pub(super) fn coordinate_match(_: &Properties) -> Result<Model> {
    Ok(Model::new(|term| Linear { constant: term.weight, ..Linear::default() }))
}

pub(super) fn dl(_: &Properties) -> Result<Model> {
    Ok(Model::new(|_| Linear { per_token: 1.0, ..Linear::default() }))
}

pub(super) fn null(_: &Properties) -> Result<Model> {
    Ok(Model::new(|_| Linear::default()))
}
