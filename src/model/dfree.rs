//! Amati's models that compare a document with itself after one more occurrence of the term.

use super::{Formula, Model, Real, Statistics};

/// How much of some texts a term makes up.
#[derive(Clone, Copy)]
struct Shares<R> {
    /// Of the document.
    prior: R,
    /// Of the document, after one more occurrence.
    posterior: R,
    /// Of the collection.
    background: f64,
}

#[inline(always)]
fn shares<R: Real>(term: &Statistics, tf: R, length: R) -> Shares<R> {
    Shares { prior: tf / length, posterior: (tf + 1.0) / (length + 1.0), background: term.cf / term.tokens }
}

/// The information that one more occurrence would add.
#[inline(always)]
fn gain<R: Real>(tf: R, Shares { prior, posterior, background }: Shares<R>) -> R {
    (tf + 1.0) * (posterior / background).lg() - tf * (prior / background).lg() + (posterior / prior).lg() * 0.5
}

struct DfRee(Statistics);

impl Formula for DfRee {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        let shares = shares(&self.0, tf, length);
        tf * self.0.weight * (shares.posterior / shares.prior).lg() * gain(tf, shares)
    }
}

struct Klim(Statistics);

impl Formula for Klim {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        let Shares { prior, posterior, background } = shares(&self.0, tf, length);
        tf * self.0.weight * (posterior / prior).lg() * (prior / background).lg()
    }
}

struct XSqrAM(Statistics);

impl Formula for XSqrAM {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        let shares = shares(&self.0, tf, length);
        tf * self.0.weight * shares.prior.taken_from(1.0).squared() / (tf + 1.0) * gain(tf, shares)
    }
}

struct JsKls(Statistics);

impl Formula for JsKls {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        let Shares { prior, posterior, background } = shares(&self.0, tf, length);
        let jeffreys = length / (length + 1.0) * prior.taken_from(1.0) * ((tf + 1.0) / tf).lg();
        tf * self.0.weight * jeffreys * ((posterior / background).lg() + tf * (tf.under(1.0) + 1.0).lg())
    }
}

pub(crate) fn dfree() -> Model {
    Model::new(|&term| DfRee(term))
}

pub(crate) fn klim() -> Model {
    Model::new(|&term| Klim(term))
}

pub(crate) fn x_sqr_a_m() -> Model {
    Model::new(|&term| XSqrAM(term))
}

pub(crate) fn js_kls() -> Model {
    Model::new(|&term| JsKls(term))
}
