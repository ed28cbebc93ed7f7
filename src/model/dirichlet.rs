//! Language models with Dirichlet smoothing (Zhai and Lafferty, TOIS 2004).
//!
//! In Terrier's `DirichletLM`, only the terms that a document holds pay its length penalty. `QL` is the
//! logarithm of the query's probability, so every term pays.

use super::{Formula, Model, Real, Statistics};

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

pub(crate) fn dirichlet_lm(mu: f64) -> Model {
    let model = Model::new(move |term| Dirichlet { mu, background: term.cf / term.tokens, weight: term.emphasis });
    Model { log_base: Some(2.0), ..model }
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

pub(crate) fn query_likelihood(mu: f64) -> Model {
    let likelihood = Likelihood { mu };
    let model = Model::new(move |term| Gain { pseudo_count: likelihood.pseudo_count(term), weight: term.raw_weight });
    Model { likelihood: Some(likelihood), log_base: Some(std::f64::consts::E), ..model }
}
