//! Okapi BM25 (Robertson and others, TREC-3), Lucene's form of it, and BM25+ (Lv and Zhai, CIKM 2011).

use super::scorer::Formed;
use super::{Formula, Model, Real, ScoreForm};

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

/// The part of the score that is the same for every term.
struct Saturation {
    k1: f64,
    b: f64,
    mean_length: f64,
}

impl Saturation {
    #[inline(always)]
    fn knee<R: Real>(&self, length: R) -> R {
        pivoted(length, self.mean_length, self.b) * self.k1
    }
}

impl Formula for Saturation {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        (self.knee(length) / tf + 1.0).under(self.k1 + 1.0)
    }
}

struct Okapi {
    saturation: Saturation,
    idf: f64,
    query_factor: f64,
}

impl Formula for Okapi {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        tf * (self.saturation.k1 + 1.0) / (self.saturation.knee(length) + tf) * self.idf * self.query_factor
    }
}

impl Okapi {
    fn form(&self) -> ScoreForm<'_> {
        let Saturation { k1, b, mean_length } = self.saturation;
        let key = ("BM25", [k1, b, mean_length]);
        ScoreForm::Scaled { shape: &self.saturation, key, factor: self.idf * self.query_factor }
    }
}

/// Okapi BM25, as Terrier has it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bm25 {
    /// The saturation of term frequency.
    pub k1: f64,
    /// The saturation of query weights.
    pub k3: f64,
    /// How far length is normalised, from 0 to 1.
    pub b: f64,
}

impl Default for Bm25 {
    fn default() -> Self {
        Self { k1: 1.2, k3: 8.0, b: 0.75 }
    }
}

impl From<Bm25> for Model {
    fn from(Bm25 { k1, k3, b }: Bm25) -> Self {
        Model::of_scorer(move |term| {
            let saturation = Saturation { k1, b, mean_length: term.mean_length };
            let formula = Okapi { saturation, idf: term.rsj(), query_factor: saturate(term.weight, k3) };
            Formed { formula, form: Okapi::form }
        })
    }
}

/// Lucene leaves out the factor `k1 + 1`, and its idf is never negative. The defaults are Anserini's.
pub(crate) fn lucene(k1: f64, b: f64) -> Model {
    Model::of_scorer(move |term| {
        let idf = term.lucene_idf();
        let saturation = Saturation { k1, b, mean_length: term.mean_length };
        Formed { formula: Okapi { saturation, idf, query_factor: term.raw_weight / (k1 + 1.0) }, form: Okapi::form }
    })
}

struct Plus {
    plain: Okapi,
    /// What any match is worth, however long its document.
    floor: f64,
}

impl Formula for Plus {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        self.plain.score(tf, length) + self.floor
    }
}

pub(crate) fn plus(k1: f64, b: f64, delta: f64) -> Model {
    Model::new(move |term| {
        let idf = ((term.documents + 1.0) / term.df).ln();
        let query_factor = term.raw_weight;
        Plus {
            plain: Okapi { saturation: Saturation { k1, b, mean_length: term.mean_length }, idf, query_factor },
            floor: delta * idf * query_factor,
        }
    })
}
