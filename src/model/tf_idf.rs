//! Robertson's term frequency times an inverse document frequency.

use super::bm25::pivoted;
use super::{Formula, Model, Real, Statistics};

struct TfIdf {
    k1: f64,
    b: f64,
    idf: f64,
    term: Statistics,
}

impl Formula for TfIdf {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        let robertson_tf = tf * self.k1 / (tf + pivoted(length, self.term.mean_length, self.b) * self.k1);
        robertson_tf * self.term.weight * self.idf
    }
}

pub(crate) fn tf_idf(k1: f64, b: f64) -> Model {
    Model::new(move |&term| TfIdf { k1, b, idf: (term.documents / term.df + 1.0).lg(), term })
}

pub(crate) fn lemur(k1: f64, b: f64) -> Model {
    Model::new(move |&term| TfIdf { k1, b, idf: (term.documents / term.df).lg().squared(), term })
}
