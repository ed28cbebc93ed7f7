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
//! let term = Statistics::new(1000.0, 50_000.0, 10.0, 25.0);
//! assert!(bm25.scorer(&term).score(3, 40) > bm25.scorer(&term).score(1, 40));
//! # Ok::<(), patterdale::Error>(())
//! ```

mod bm25;
mod dfi;
mod dfr;
mod dfree;
mod dirichlet;
mod fields;
mod gamma;
mod hiemstra;
mod hypergeometric;
mod lgd;
mod multinomial;
pub(crate) mod proximity;
mod real;
mod scorer;
mod tf_idf;
mod trivial;

use std::sync::Arc;

pub(crate) use dirichlet::Likelihood;
pub use fields::FieldScorer;
pub use real::{Interval, Real};
pub use scorer::{BoundRow, Formula, LENGTH_CLASSES, Scorer};

use crate::config::{Properties, short_name};
use crate::error::{Error, Result, unknown};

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
    /// W, the width of an unordered window, and otherwise 1.
    pub window: f64,
    /// The frequency that stands for a weight of 1 in an index of vectors, and otherwise 1.
    pub unit: f64,
}

impl Statistics {
    /// The statistics of a term whose weight is 1.
    pub fn new(documents: f64, tokens: f64, df: f64, cf: f64) -> Self {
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
            window: 1.0,
            unit: 1.0,
        }
    }

    /// These statistics in some fields, which have so many tokens and occurrences.
    pub(crate) fn in_fields(&self, tokens: f64, cf: f64) -> Self {
        Self { tokens, mean_length: tokens / self.documents, cf, ..*self }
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
}

type MakeScorer = dyn Fn(&Statistics) -> Box<dyn Scorer> + Send + Sync;
type MakeFieldScorer = dyn Fn(&Statistics, &[Statistics]) -> Box<dyn FieldScorer> + Send + Sync;
type Constructor = fn(&Properties) -> Result<Model>;

/// The models that take no arguments.
pub const MODELS: &[(&str, Constructor)] = &[
    ("BB2", dfr::bb2),
    ("BM25", bm25::bm25),
    ("BM25+", bm25::plus),
    ("BM25Plus", bm25::plus),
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
    ("DotProduct", trivial::dot_product),
    ("Hiemstra_LM", hiemstra::hiemstra_lm),
    ("IFB2", dfr::ifb2),
    ("InB2", dfr::inb2),
    ("InL2", dfr::inl2),
    ("In_expB2", dfr::in_exp_b2),
    ("In_expC2", dfr::in_exp_c2),
    ("Js_KLs", dfree::js_kls),
    ("LGD", lgd::lgd),
    ("LemurTF_IDF", tf_idf::lemur),
    ("LuceneBM25", bm25::lucene),
    ("MRF", proximity::mrf),
    ("Null", trivial::null),
    ("PL2", dfr::pl2),
    ("QL", dirichlet::query_likelihood),
    ("TF_IDF", tf_idf::tf_idf),
    ("Tf", trivial::tf),
    (proximity::UNWEIGHTED_MRF, proximity::unweighted_mrf),
    ("XSqrA_M", dfree::x_sqr_a_m),
    ("pBiL", proximity::pbil),
    ("pBiL2", proximity::pbil2),
];

/// The models that need fields.
const FIELD_MODELS: [&str; 6] = ["BM25F", "PL2F", "ML2", "MDL2", "PerFieldNormWeightingModel", "SingleFieldModel"];

/// Splits `Name(a,b(c,d))` into its name and arguments.
fn call(text: &str) -> (&str, Vec<&str>) {
    let Some((name, arguments)) = text.trim().strip_suffix(')').and_then(|text| text.split_once('(')) else {
        return (short_name(text), Vec::new());
    };
    let mut depth = 0;
    let arguments = arguments.split(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    });
    (
        short_name(name),
        arguments.map(|argument| if argument.contains('(') { argument } else { short_name(argument) }).collect(),
    )
}

/// Whether a model's name is that of one which needs fields.
pub(crate) fn needs_fields(name: &str) -> bool {
    FIELD_MODELS.contains(&call(name).0)
}

impl Model {
    /// The model that Terrier calls `name`, with its parameters from `properties`, for an index without fields.
    pub fn named(name: &str, properties: &Properties) -> Result<Self> {
        Self::with_fields(name, properties, 0)
    }

    /// Like [`named`](Self::named), for an index with so many `fields`.
    pub fn with_fields(name: &str, properties: &Properties, fields: usize) -> Result<Self> {
        let (name, arguments) = call(name);
        let plain = MODELS.iter().find(|model| model.0 == name);
        match (name, &arguments[..], plain) {
            _ if fields == 0 && FIELD_MODELS.contains(&name) => Err(Error::invalid(format!(
                "{name} needs fields, which the index lacks; name its tags in FieldTags.process (-F)"
            ))),
            ("DFRWeightingModel", ..) => dfr::composed(&arguments, properties),
            ("PerFieldNormWeightingModel", ..) => dfr::per_field::composed(&arguments, properties, fields),
            ("SingleFieldModel", ..) => fields::single_field(&arguments, properties, fields),
            ("BM25F", [], _) => dfr::per_field::composed(&["BM", "B"], properties, fields),
            ("PL2F", [], _) => dfr::per_field::composed(&["PL", "2"], properties, fields),
            ("ML2" | "MDL2", [], _) => multinomial::model(name == "MDL2", properties, fields),
            (_, [], Some((_, construct))) => construct(properties),
            _ if plain.is_some() || FIELD_MODELS.contains(&name) => {
                Err(Error::invalid(format!("{name} takes no arguments; set its parameters with -c name:value")))
            }
            _ => Err(Error::invalid(unknown(
                "model",
                name,
                MODELS.iter().map(|model| model.0).chain(FIELD_MODELS).chain(["DFRWeightingModel"]),
            ))),
        }
    }

    /// A model that works out each term's constants with `scorer`.
    pub fn new<S: Scorer + 'static>(scorer: impl Fn(&Statistics) -> S + Send + Sync + 'static) -> Self {
        Self { plain: Arc::new(move |term| Box::new(scorer(term))), by_field: None, likelihood: None, log_base: None }
    }

    /// Makes this a field model. It stays as it was for operators that have no frequencies by field.
    fn by_field<S: FieldScorer + 'static>(
        self,
        scorer: impl Fn(&Statistics, &[Statistics]) -> S + Send + Sync + 'static,
    ) -> Self {
        Self { by_field: Some(Arc::new(move |term, fields| Box::new(scorer(term, fields)))), ..self }
    }

    /// The scorer of one query term.
    pub fn scorer(&self, term: &Statistics) -> Box<dyn Scorer> {
        (self.plain)(term)
    }

    /// For a field model, the scorer of one query term. `fields` gives each field's tokens and occurrences.
    pub fn field_scorer(
        &self,
        term: &Statistics,
        fields: impl FnOnce() -> Vec<Statistics>,
    ) -> Option<Box<dyn FieldScorer>> {
        self.by_field.as_ref().map(|make| make(term, &fields()))
    }
}
