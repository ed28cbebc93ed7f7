//! Looks a query's words up, and gives each entry its statistics and its scorer.

use std::cell::RefCell;

use super::Prior;
use crate::error::{Error, Result, excerpt};
use crate::index::{Index, Term};
use crate::matching::{FilterMatcher, LookUp, Node, resolve_with};
use crate::model::{FieldScorer, Likelihood, Model, Scorer, Statistics};
use crate::query::{Entry, Operator, Query, Requirement};

/// An entry that occurs in the index.
pub(crate) struct BoundEntry<'a> {
    pub(crate) entry: &'a Entry,
    pub(crate) node: Node,
    pub(crate) statistics: Statistics,
    /// Whether it adds to the score.
    pub(crate) scores: bool,
    pub(crate) scorer: Box<dyn Scorer>,
    pub(crate) field_scorer: Option<Box<dyn FieldScorer>>,
    pub(crate) likelihood: Option<Likelihood>,
}

/// A query, ready to match.
pub(crate) struct BoundQuery<'a> {
    pub(crate) index: &'a Index,
    pub(crate) query: &'a Query,
    pub(crate) parts: Vec<BoundEntry<'a>>,
    pub(crate) prior: Option<&'a Prior>,
    pub(crate) is_exhaustive: bool,
    pub(super) filter_matcher: RefCell<FilterMatcher<'a>>,
}

/// Which entries score, and by which model.
#[derive(Clone, Copy)]
pub(crate) enum ModelChoice<'a> {
    /// Those that retrieve, by this model unless they name their own.
    Default(&'a Model),
    /// Those that pass a test, all by this model.
    Only(&'a Model, &'a dyn Fn(&Entry) -> bool),
}

fn own_model<'a>(query: &'a Query, entry: &Entry, default: &'a Model) -> Result<&'a Model> {
    let Some(name) = &entry.model else { return Ok(default) };
    query.models.get(name).ok_or_else(|| {
        Error::invalid(format!("the query names the model {}, and only a Searcher knows models by name", excerpt(name)))
    })
}

impl<'a> BoundQuery<'a> {
    pub(crate) fn new(index: &'a Index, query: &'a Query, choice: ModelChoice) -> Result<Self> {
        Self::with_terms(index, query, choice, &|term| index.term(term))
    }

    pub(crate) fn with_terms(index: &'a Index, query: &'a Query, choice: ModelChoice, look_up: LookUp) -> Result<Self> {
        let retrieves = query.retrieves();
        let documents = index.documents() as f64;
        let tokens = index.tokens() as f64;
        let mean_length = index.mean_length();
        let largest_weight = query.largest(|entry| entry.weight);
        let largest_emphasis = query.largest(|entry| entry.emphasis);
        let mut parts = Vec::with_capacity(query.entries.len());
        for entry in &query.entries {
            let (model, is_chosen) = match choice {
                ModelChoice::Default(model) => (own_model(query, entry, model)?, retrieves(entry)),
                ModelChoice::Only(model, is_wanted) => (model, is_wanted(entry)),
            };
            let Some(node) = resolve_with(index, &entry.operator, look_up)? else { continue };
            let df = frequency(&node, documents, WINDOW_DF_PERCENT, Term::df);
            let cf = frequency(&node, documents, WINDOW_CF_PERCENT, Term::cf);
            let mut statistics = Statistics {
                mean_length,
                weight: entry.weight / largest_weight,
                raw_weight: entry.weight,
                unit: index.schema().vector_scale.map_or(1.0, f64::from),
                emphasis: entry.emphasis / largest_emphasis,
                window: if let Operator::Unordered(width, _) = entry.operator { width.into() } else { 1.0 },
                ..Statistics::new(documents, tokens, df, cf)
            };
            let mut scorer = model.scorer(&statistics);
            // Below 100 documents a window's statistics are 0. Models that cannot take that get those of 100.
            if df == 0.0 && !scorer.raw_score(1, 2).is_finite() {
                statistics.df = WINDOW_DF_PERCENT;
                statistics.cf = WINDOW_CF_PERCENT;
                scorer = model.scorer(&statistics);
            }
            let in_field = |field| {
                let cf = node.sum(&|term| term.field_cf(field));
                statistics.in_fields(index.field_tokens(field) as f64, cf as f64)
            };
            let in_each_field = || (0..index.schema().fields.len()).map(in_field).collect();
            let field_scorer = if node.has_fields() { model.field_scorer(&statistics, in_each_field) } else { None };
            let is_ignored = query.ignores_common_terms && cf > documents && entry.requirement != Requirement::Required;
            let scores = is_chosen && !is_ignored;
            parts.push(BoundEntry {
                entry,
                node,
                statistics,
                scores,
                scorer,
                field_scorer,
                likelihood: model.likelihood,
            });
        }
        let filter_matcher = RefCell::new(FilterMatcher::new(index));
        Ok(Self { index, query, parts, prior: None, is_exhaustive: false, filter_matcher })
    }

    pub(crate) fn scoring_parts(&self) -> impl Iterator<Item = &BoundEntry<'a>> {
        self.parts.iter().filter(|part| part.scores)
    }
}

/// Terrier does not count a window's matches. It assumes so many for each hundred documents.
const WINDOW_DF_PERCENT: f64 = 1.0;
const WINDOW_CF_PERCENT: f64 = 2.0;

/// Terrier's df or cf of an operator: sums for sets, and for a window so many `per_hundred` documents.
fn frequency(node: &Node, documents: f64, per_hundred: f64, of: fn(&Term) -> u64) -> f64 {
    match node {
        // A stand-in counts as occurring once.
        Node::Term { term, .. } => of(term).max(1) as f64,
        Node::Window { .. } => per_hundred * (documents / 100.0).floor(),
        _ => node.members().iter().map(|member| frequency(member, documents, per_hundred, of)).sum(),
    }
}
