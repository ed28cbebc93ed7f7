//! Weighting models: pure functions of a posting and its statistics.
//!
//! A model is one small file with a [`Formula`], and one line in the table of Terrier's names. Formulas keep Terrier's
//! order of operations, since regrouping changes the last bit and so the order of near ties.

pub(crate) mod anserini;
pub(crate) mod bm25;
pub(crate) mod dfi;
pub(crate) mod dfr;
pub(crate) mod dfree;
pub(crate) mod dirichlet;
pub(crate) mod expression;
pub(crate) mod fields;
mod gamma;
pub(crate) mod hiemstra;
pub(crate) mod hypergeometric;
pub(crate) mod lgd;
pub(crate) mod multinomial;
pub(crate) mod proximity;
mod real;
mod scorer;
pub(crate) mod tabulated;
pub(crate) mod tf_idf;
pub(crate) mod trivial;

use std::sync::Arc;

pub use bm25::Bm25;
pub(crate) use dirichlet::Likelihood;
pub(crate) use fields::FieldScorer;
pub(crate) use real::Interval;
pub use real::Real;
pub use scorer::Formula;
pub(crate) use scorer::{BoundRow, LENGTH_CLASSES, ScoreForm, Scorer, ShapeKey};

/// The largest weight or score that a user may give, so that sums and products stay finite.
pub(crate) const MAX_MAGNITUDE: f64 = 1e100;

/// What a model may know about one query term.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Statistics {
    /// N, the documents in the collection.
    pub documents: f64,
    /// T, the tokens in the collection.
    pub tokens: f64,
    /// A, the mean length of a document. It is T / N, unless an imported file said otherwise.
    pub mean_length: f64,
    /// n, the documents that hold the term.
    pub df: f64,
    /// F, the term's occurrences.
    pub cf: f64,
    /// q, the term's weight over the largest in the query.
    pub weight: f64,
    /// Its weight before that division. For a plain word, how often the query has it.
    pub raw_weight: f64,
    /// Like `weight`, but not counting repeats.
    pub emphasis: f64,
    /// The sum of the raw weights of the query's terms that are in the index.
    pub query_length: f64,
    /// The largest raw weight in the query.
    pub largest_weight: f64,
    /// W, the width of an unordered window, and otherwise 1.
    pub window: f64,
    /// The frequency that stands for a weight of 1 in an index of vectors, and otherwise 1.
    pub unit: f64,
}

impl Statistics {
    /// The statistics of a term whose weight is 1.
    pub(crate) fn new(documents: f64, tokens: f64, df: f64, cf: f64) -> Self {
        let mean_length = tokens / documents;
        Self {
            documents,
            tokens,
            mean_length,
            df,
            cf,
            weight: 1.0,
            raw_weight: 1.0,
            emphasis: 1.0,
            query_length: 1.0,
            largest_weight: 1.0,
            window: 1.0,
            unit: 1.0,
        }
    }

    /// These statistics in some fields, which have so many tokens and occurrences.
    pub(crate) fn in_fields(&self, tokens: f64, cf: f64) -> Self {
        Self { tokens, mean_length: tokens / self.documents, cf, ..*self }
    }

    /// Lucene's idf, which is never negative.
    pub(crate) fn lucene_idf(&self) -> f64 {
        (1.0 + (self.documents - self.df + 0.5).max(0.5) / (self.df + 0.5)).ln()
    }

    /// Robertson and Spärck Jones's weight. It is negative for a term in over half of the documents.
    fn rsj(&self) -> f64 {
        ((self.documents - self.df + 0.5).positive_or(0.5) / (self.df + 0.5)).lg()
    }
}

/// A weighting model with its parameters set.
#[derive(Clone)]
pub struct Model {
    plain: Arc<MakeScorer>,
    by_field: Option<Arc<MakeFieldScorer>>,
    /// The smoothing of a model that also scores the query terms which a document lacks.
    pub(crate) likelihood: Option<Likelihood>,
    /// The base of the logarithm, if scores are logarithms of probabilities.
    pub(crate) log_base: Option<f64>,
    /// The formula, if it was typed.
    pub(crate) expression: Option<Arc<expression::Expression>>,
    /// What scores in place of `plain`, if the model needs all of a term's postings at once.
    pub(crate) function: Option<Arc<tabulated::PostingsFunction>>,
}

type MakeScorer = dyn Fn(&Statistics) -> Box<dyn Scorer> + Send + Sync;
type MakeFieldScorer = dyn Fn(&Statistics, &[Statistics]) -> Box<dyn FieldScorer> + Send + Sync;

impl Model {
    /// A model that works out each term's constants once, with `formula`.
    pub fn new<F: Formula>(formula: impl Fn(&Statistics) -> F + Send + Sync + 'static) -> Self {
        Self::of_scorer(formula)
    }

    fn of_scorer<S: Scorer + 'static>(scorer: impl Fn(&Statistics) -> S + Send + Sync + 'static) -> Self {
        Self {
            plain: Arc::new(move |term| Box::new(scorer(term))),
            by_field: None,
            likelihood: None,
            log_base: None,
            expression: None,
            function: None,
        }
    }

    /// Makes this a field model. It stays as it was for operators that have no frequencies by field.
    fn by_field<S: FieldScorer + 'static>(
        self,
        scorer: impl Fn(&Statistics, &[Statistics]) -> S + Send + Sync + 'static,
    ) -> Self {
        Self { by_field: Some(Arc::new(move |term, fields| Box::new(scorer(term, fields)))), ..self }
    }

    /// Whether a document that holds none of the query's terms may have a score.
    pub(crate) fn scores_every_document(&self) -> bool {
        self.likelihood.is_some() || self.expression.as_ref().is_some_and(|own| own.scores_every_document())
    }

    /// The scorer of one query term.
    pub(crate) fn scorer(&self, term: &Statistics) -> Box<dyn Scorer> {
        (self.plain)(term)
    }

    /// For a field model, the scorer of one query term. `fields` gives each field's tokens and occurrences.
    pub(crate) fn field_scorer(
        &self,
        term: &Statistics,
        fields: impl FnOnce() -> Vec<Statistics>,
    ) -> Option<Box<dyn FieldScorer>> {
        self.by_field.as_ref().map(|make| make(term, &fields()))
    }
}
