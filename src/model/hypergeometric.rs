//! Amati's hypergeometric models, which have no parameters (ECIR 2006; TREC 2007).

use std::f64::consts::TAU;

use super::{Formula, Model, Real, Statistics};

/// How surprising `tf` is, given the term's `share` of the document.
#[inline(always)]
fn information<R: Real>(term: &Statistics, tf: R, length: R, share: R) -> R {
    let divergence = (tf * term.mean_length / length * (term.documents / term.cf)).lg();
    tf * divergence + (tf * TAU * share.taken_from(1.0)).lg() * 0.5
}

struct Dph(Statistics);

impl Formula for Dph {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        let share = tf.share_of(length);
        share.taken_from(1.0).squared() / (tf + 1.0) * self.0.weight * information(&self.0, tf, length, share)
    }
}

struct Dlh13(Statistics);

impl Formula for Dlh13 {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        information(&self.0, tf, length, tf.share_of(length)) * self.0.weight / (tf + 0.5)
    }
}

struct Dlh(Statistics);

impl Formula for Dlh {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        let share = tf.share_of(length);
        (information(&self.0, tf, length, share) + (length - tf) * share.taken_from(1.0).lg()) * self.0.weight
            / (tf + 0.5)
    }
}

pub(crate) fn dph() -> Model {
    Model::new(|&term| Dph(term))
}

pub(crate) fn dlh13() -> Model {
    Model::new(|&term| Dlh13(term))
}

pub(crate) fn dlh() -> Model {
    Model::new(|&term| Dlh(term))
}
