//! Okapi BM25 (Robertson and others, TREC-3).

use super::{Formula, Model, Real};
use crate::config::{Properties, keys};
use crate::error::Result;

/// Rises from 0 towards `k + 1`, and is 1 at 1.
#[inline(always)]
pub(super) fn saturate<R: Real>(x: R, k: f64) -> R {
    x * (k + 1.0) / (x + k)
}

/// A document's length relative to the mean, trusted to the degree `b`.
#[inline(always)]
pub(super) fn pivoted<R: Real>(length: R, mean_length: f64, b: f64) -> R {
    length * b / mean_length + (1.0 - b)
}

struct Bm25 {
    k1: f64,
    b: f64,
    mean_length: f64,
    idf: f64,
    query_factor: f64,
}

impl Formula for Bm25 {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        let knee = pivoted(length, self.mean_length, self.b) * self.k1;
        tf * (self.k1 + 1.0) / (knee + tf) * self.idf * self.query_factor
    }
}

pub(super) fn bm25(properties: &Properties) -> Result<Model> {
    let (k1, k3, b) =
        (properties.get(&keys::BM25_K1), properties.get(&keys::BM25_K3), properties.get_or_c(&keys::BM25_B)?);
    Ok(Model::new(move |term| Bm25 {
        k1,
        b,
        mean_length: term.mean_length(),
        idf: term.rsj(),
        query_factor: saturate(term.weight, k3),
    }))
}
