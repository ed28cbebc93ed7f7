//! Weighting models: pure functions of a posting and its statistics.
//!
//! A model is one small file with a [`Formula`], and one line in [`MODELS`]. Formulas keep Terrier's
//! order of operations, since regrouping changes the last bit and so the order of near ties.
//!
//! ```
//! use patterdale::config::Properties;
//! use patterdale::model::{Model, Statistics};
//!
//! let bm25 = Model::named("BM25", &Properties::default())?;
//! let term = Statistics { documents: 1000.0, tokens: 50_000.0, df: 10.0, cf: 25.0, weight: 1.0 };
//! assert!(bm25.scorer(&term).score(3, 40) > bm25.scorer(&term).score(1, 40));
//! # Ok::<(), patterdale::Error>(())
//! ```

mod bm25;
mod dfi;
mod dfr;
mod dfree;
mod dirichlet;
mod hiemstra;
mod hypergeometric;
mod lgd;
mod real;
mod scorer;
mod tf_idf;
mod trivial;

use std::sync::Arc;

pub use real::{Interval, Real};
pub use scorer::{BoundRow, Formula, LENGTH_CLASSES, Scorer};

use crate::config::{Properties, short_name};
use crate::error::{Error, Result, choose};

/// What a model may know about one query term.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Statistics {
    /// N, the documents in the collection.
    pub documents: f64,
    /// T, the tokens in the collection.
    pub tokens: f64,
    /// n, the documents that hold the term.
    pub df: f64,
    /// F, the term's occurrences.
    pub cf: f64,
    /// q, the term's weight in the query.
    pub weight: f64,
}

impl Statistics {
    /// A, the mean length of a document.
    pub fn mean_length(&self) -> f64 {
        self.tokens / self.documents
    }

    /// Robertson and Spärck Jones's weight. It is negative for a term in over half of the documents.
    fn rsj(&self) -> f64 {
        ((self.documents - self.df + 0.5).positive_or(0.5) / (self.df + 0.5)).lg()
    }
}

/// A weighting model with its parameters set.
#[derive(Clone)]
pub struct Model(Arc<MakeScorer>);

type MakeScorer = dyn Fn(&Statistics) -> Box<dyn Scorer> + Send + Sync;
type Constructor = fn(&Properties) -> Result<Model>;

/// The models that take no arguments.
pub const MODELS: &[(&str, Constructor)] = &[
    ("BB2", dfr::bb2),
    ("BM25", bm25::bm25),
    ("CoordinateMatch", trivial::coordinate_match),
    ("DFIC", dfi::dfic),
    ("DFIZ", dfi::dfiz),
    ("DFR_BM25", dfr::dfr_bm25),
    ("DFRee", dfree::dfree),
    ("DFReeKLIM", dfree::klim),
    ("DLH", hypergeometric::dlh),
    ("DLH13", hypergeometric::dlh13),
    ("DPH", hypergeometric::dph),
    ("DirichletLM", dirichlet::dirichlet_lm),
    ("Dl", trivial::dl),
    ("Hiemstra_LM", hiemstra::hiemstra_lm),
    ("IFB2", dfr::ifb2),
    ("InB2", dfr::inb2),
    ("InL2", dfr::inl2),
    ("In_expB2", dfr::in_exp_b2),
    ("In_expC2", dfr::in_exp_c2),
    ("Js_KLs", dfree::js_kls),
    ("LGD", lgd::lgd),
    ("LemurTF_IDF", tf_idf::lemur),
    ("Null", trivial::null),
    ("PL2", dfr::pl2),
    ("TF_IDF", tf_idf::tf_idf),
    ("Tf", trivial::tf),
    ("XSqrA_M", dfree::x_sqr_a_m),
];

/// Splits `Name(a,b)` into its name and arguments.
fn call(text: &str) -> (&str, Vec<&str>) {
    match text.trim().strip_suffix(')').and_then(|text| text.split_once('(')) {
        Some((name, arguments)) => (short_name(name), arguments.split(',').map(short_name).collect()),
        None => (short_name(text), Vec::new()),
    }
}

impl Model {
    /// The model that Terrier calls `name`, with its parameters from `properties`.
    pub fn named(name: &str, properties: &Properties) -> Result<Self> {
        match call(name) {
            ("DFRWeightingModel", parts) => dfr::composed(&parts, properties),
            (name, arguments) => {
                let construct = choose("model", name, MODELS).map_err(Error::invalid)?;
                if !arguments.is_empty() {
                    return Err(Error::invalid(format!(
                        "{name} takes no arguments; set its parameters with -c name:value"
                    )));
                }
                construct(properties)
            }
        }
    }

    /// A model that works out each term's constants with `formula`.
    pub fn new<F: Formula>(formula: impl Fn(&Statistics) -> F + Send + Sync + 'static) -> Self {
        Self(Arc::new(move |term| Box::new(formula(term))))
    }

    /// The scorer of one query term.
    pub fn scorer(&self, term: &Statistics) -> Box<dyn Scorer> {
        self.0(term)
    }
}
