//! Language models with Dirichlet smoothing (Zhai and Lafferty, TOIS 2004).
//!
//! In Terrier's `DirichletLM`, only the terms that a document holds pay its length penalty. `QL` is the
//! logarithm of the query's probability, so every term pays.

use super::{Formula, Model, Real, Statistics};
use crate::config::{Properties, keys};
use crate::error::Result;

pub(super) struct Dirichlet {
    pub(super) mu: f64,
    /// The term's share of the collection.
    pub(super) background: f64,
    pub(super) weight: f64,
}

impl Formula for Dirichlet {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        ((tf / (self.mu * self.background) + 1.0).lg() + (length + self.mu).under(self.mu).lg()) * self.weight
    }
}

pub(super) fn dirichlet_lm(properties: &Properties) -> Result<Model> {
    let mu = properties.get_or_c(&keys::DIRICHLET_MU)?;
    let model = Model::new(move |term| Dirichlet { mu, background: term.cf / term.tokens, weight: term.emphasis });
    Ok(Model { log_base: Some(2.0), ..model })
}

/// The part of `QL` that does not depend on which terms a document holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Likelihood {
    pub(crate) mu: f64,
}

impl Likelihood {
    /// What smoothing adds to a term's frequency. A window in a tiny collection is taken to occur once.
    pub(crate) fn pseudo_count(self, term: &Statistics) -> f64 {
        self.mu * term.cf.max(1.0) / term.tokens
    }
}

/// What holding a term adds to the score of a document that lacks it.
struct Gain {
    pseudo_count: f64,
    weight: f64,
}

impl Formula for Gain {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, _length: R) -> R {
        (tf / self.pseudo_count + 1.0).ln() * self.weight
    }
}

pub(super) fn query_likelihood(properties: &Properties) -> Result<Model> {
    let likelihood = Likelihood { mu: properties.get_or_c(&keys::DIRICHLET_MU)? };
    let model = Model::new(move |term| Gain { pseudo_count: likelihood.pseudo_count(term), weight: term.raw_weight });
    Ok(Model { likelihood: Some(likelihood), log_base: Some(std::f64::consts::E), ..model })
}
