//! Robertson's term frequency times an inverse document frequency.

use super::bm25::pivoted;
use super::{Formula, Model, Real, Statistics};
use crate::config::{Properties, keys};
use crate::error::Result;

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

pub(super) fn tf_idf(properties: &Properties) -> Result<Model> {
    let (k1, b) = (properties.get(&keys::TF_IDF_K1), properties.get_or_c(&keys::TF_IDF_B)?);
    Ok(Model::new(move |&term| TfIdf { k1, b, idf: (term.documents / term.df + 1.0).lg(), term }))
}

pub(super) fn lemur(properties: &Properties) -> Result<Model> {
    let (k1, b) = (properties.get(&keys::LEMUR_K1), properties.get_or_c(&keys::LEMUR_B)?);
    Ok(Model::new(move |&term| TfIdf { k1, b, idf: (term.documents / term.df).lg().squared(), term }))
}
