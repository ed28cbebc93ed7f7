//! Hiemstra's language model (thesis, Twente, 2001).

use super::{Formula, Model, Real, Statistics};

struct Hiemstra {
    lambda: f64,
    term: Statistics,
}

impl Formula for Hiemstra {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        let Self { lambda, term } = *self;
        (tf * lambda * term.tokens / (length * ((1.0 - lambda) * term.cf)) + 1.0).lg() * term.weight
    }
}

pub(crate) fn hiemstra_lm(lambda: f64) -> Model {
    Model::new(move |&term| Hiemstra { lambda, term })
}
