//! Okapi BM25 (Robertson and others, TREC-3), Lucene's form of it, and BM25+ (Lv and Zhai, CIKM 2011).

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
        mean_length: term.mean_length,
        idf: term.rsj(),
        query_factor: saturate(term.weight, k3),
    }))
}

/// Lucene leaves out the factor `k1 + 1`, and its idf is never negative. The defaults are Anserini's.
pub(super) fn lucene(properties: &Properties) -> Result<Model> {
    let (k1, b) =
        (properties.get(&keys::BM25_K1.defaulting_to("0.9")), properties.get_or_c(&keys::BM25_B.defaulting_to("0.4"))?);
    Ok(Model::new(move |term| {
        let idf = (1.0 + (term.documents - term.df + 0.5).max(0.5) / (term.df + 0.5)).ln();
        Bm25 { k1, b, mean_length: term.mean_length, idf, query_factor: term.raw_weight / (k1 + 1.0) }
    }))
}

struct Plus {
    plain: Bm25,
    /// What any match is worth, however long its document.
    floor: f64,
}

impl Formula for Plus {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        self.plain.score(tf, length) + self.floor
    }
}

pub(super) fn plus(properties: &Properties) -> Result<Model> {
    let (k1, b, delta) =
        (properties.get(&keys::BM25_K1), properties.get_or_c(&keys::BM25_B)?, properties.get(&keys::BM25_DELTA));
    Ok(Model::new(move |term| {
        let (idf, query_factor) = (((term.documents + 1.0) / term.df).ln(), term.raw_weight);
        Plus {
            plain: Bm25 { k1, b, mean_length: term.mean_length, idf, query_factor },
            floor: delta * idf * query_factor,
        }
    }))
}
