//! The language model with Dirichlet smoothing (Zhai and Lafferty, TOIS 2004), as Terrier has it:
//! only the terms that a document holds pay its length penalty.

use super::{Formula, Model, Real};
use crate::config::{Properties, keys};
use crate::error::Result;

struct Dirichlet {
    mu: f64,
    /// The term's share of the collection.
    background: f64,
}

impl Formula for Dirichlet {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        (tf / (self.mu * self.background) + 1.0).lg() + (length + self.mu).under(self.mu).lg()
    }
}

pub(super) fn dirichlet_lm(properties: &Properties) -> Result<Model> {
    let mu = properties.get_or_c(&keys::DIRICHLET_MU)?;
    Ok(Model::new(move |term| Dirichlet { mu, background: term.cf / term.tokens }))
}
