//! The log-logistic model (Clinchant and Gaussier, SIGIR 2010).

use super::{Formula, Model, Real};
use crate::config::{Properties, keys};
use crate::error::Result;

struct Lgd {
    /// `c` times the mean document length.
    pivot: f64,
    /// The share of documents that hold the term.
    rate: f64,
    weight: f64,
}

impl Formula for Lgd {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        let tfn = tf * (length.under(self.pivot) + 1.0).lg();
        ((tfn + self.rate) / self.rate).lg() * self.weight
    }
}

pub(super) fn lgd(properties: &Properties) -> Result<Model> {
    let c = properties.get_or_c(&keys::DFR_C)?;
    Ok(Model::new(move |term| Lgd { pivot: c * term.mean_length, rate: term.df / term.documents, weight: term.weight }))
}
