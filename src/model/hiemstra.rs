//! Hiemstra's language model (thesis, Twente, 2001).

use super::{Formula, Model, Real, Statistics};
use crate::config::{Properties, keys};
use crate::error::Result;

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

pub(super) fn hiemstra_lm(properties: &Properties) -> Result<Model> {
    let lambda = properties.get_or_c(&keys::HIEMSTRA_LAMBDA)?;
    Ok(Model::new(move |&term| Hiemstra { lambda, term }))
}
