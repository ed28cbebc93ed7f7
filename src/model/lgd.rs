//! The log-logistic model (Clinchant and Gaussier, SIGIR 2010).

use super::{Formula, Model, Real};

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

pub(crate) fn lgd(c: f64) -> Model {
    Model::new(move |term| Lgd { pivot: c * term.mean_length, rate: term.df / term.documents, weight: term.weight })
}
