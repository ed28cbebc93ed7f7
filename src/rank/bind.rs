//! Looks a query's words up, and gives each entry its statistics and its scorer.

use std::cell::RefCell;
use std::sync::Arc;

use super::Prior;
use super::listed::{ListedPostings, list_postings};
use crate::document::field_terms;
use crate::error::{Error, Result, excerpt};
use crate::index::{Index, Term};
use crate::matching::{DocumentSet, FilterMatcher, LookUp, Node, resolve_with};
use crate::model::expression::TermExpression;
use crate::model::tabulated::{PostingsFunction, ScoreTable};
use crate::model::{FieldScorer, Likelihood, Model, Scorer, Statistics};
use crate::query::{Bonus, Entry, Operator, Query, Requirement};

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
    pub(crate) expression: Option<TermExpression>,
    pub(crate) function: Option<Arc<PostingsFunction>>,
    /// What that function gave.
    pub(super) table: Option<Arc<ScoreTable>>,
    /// Its postings, if they have been worked out for its statistics.
    pub(crate) listed: Option<ListedPostings>,
}

impl BoundEntry<'_> {
    /// For a message.
    pub(crate) fn place(&self) -> String {
        format!("term {}", excerpt(&self.entry.operator.to_string()))
    }
}

/// A query, ready to match.
pub(crate) struct BoundQuery<'a> {
    pub(crate) index: &'a Index,
    pub(crate) query: &'a Query,
    pub(crate) parts: Vec<BoundEntry<'a>>,
    /// A formula that has a part for each document.
    pub(crate) document_part: Option<TermExpression>,
    /// The documents that each of the query's bonuses is for, and what it adds.
    pub(super) bonuses: Vec<(DocumentSet, f64)>,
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
    let model = query.models.get(name).ok_or_else(|| {
        Error::invalid(format!("the query names the model {}, and only a Searcher knows models by name", excerpt(name)))
    })?;
    if model.expression.as_ref().is_some_and(|own| own.has_document_part()) {
        let name = excerpt(name);
        return Err(Error::invalid(format!("{name} has a part for each document, so it can only score a whole query")));
    }
    Ok(model)
}

/// An entry that occurs in the index, before it has a scorer.
struct FoundEntry<'a, 'm> {
    entry: &'a Entry,
    model: &'m Model,
    node: Node,
    df: f64,
    cf: f64,
    scores: bool,
    listed: Option<ListedPostings>,
}

fn find_entries<'a: 'm, 'm>(
    index: &Index,
    query: &'a Query,
    choice: ModelChoice<'m>,
    look_up: LookUp,
) -> Result<Vec<FoundEntry<'a, 'm>>> {
    let retrieves = query.retrieves();
    let documents = index.documents() as f64;
    let mut found = Vec::with_capacity(query.entries.len());
    for entry in &query.entries {
        let (model, scores) = match choice {
            ModelChoice::Default(model) => (own_model(query, entry, model)?, retrieves(entry)),
            ModelChoice::Only(model, is_wanted) => (model, is_wanted(entry)),
        };
        let Some(node) = resolve_with(index, &entry.operator, look_up)? else { continue };
        if let (Some(_), Node::Window { members, .. }) = (node.own_field(), &node) {
            // Lucene weighs a phrase by the sum of its words' idfs, which is to score it once as each of them.
            for member in members {
                let (df, cf) = (member.sum(&Term::df) as f64, member.sum(&Term::cf) as f64);
                found.push(FoundEntry { entry, model, node: node.clone(), df, cf, scores, listed: None });
            }
            continue;
        }
        let df = frequency(&node, documents, WINDOW_DF_PERCENT, Term::df);
        let cf = frequency(&node, documents, WINDOW_CF_PERCENT, Term::cf);
        found.push(FoundEntry { entry, model, node, df, cf, scores, listed: None });
    }
    let counted: Vec<&Node> = found.iter().filter(|own| own.entry.is_counted).map(|own| &own.node).collect();
    let lists = list_postings(index, &counted)?;
    for (own, listed) in found.iter_mut().filter(|own| own.entry.is_counted).zip(lists) {
        own.df = listed.df() as f64;
        own.cf = listed.cf() as f64;
        own.listed = Some(listed);
    }
    found.retain(|own| !own.entry.is_counted || own.df > 0.0);
    for own in found.iter_mut().filter(|own| query.ignores_common_terms && own.cf > documents) {
        own.scores &= own.entry.requirement == Requirement::Required;
    }
    Ok(found)
}

impl<'a> BoundQuery<'a> {
    pub(crate) fn new(index: &'a Index, query: &'a Query, choice: ModelChoice) -> Result<Self> {
        let mut bound = Self::with_terms(index, query, choice, &|term| index.term(term))?;
        bound.call_functions()?;
        Ok(bound)
    }

    /// [`call_functions`](Self::call_functions) must follow.
    pub(crate) fn with_terms(index: &'a Index, query: &'a Query, choice: ModelChoice, look_up: LookUp) -> Result<Self> {
        let found = find_entries(index, query, choice, look_up)?;
        let largest_emphasis = query.largest(|entry| entry.emphasis);
        let shared = Statistics {
            mean_length: index.mean_length(),
            query_length: found.iter().filter(|own| own.scores).map(|own| own.entry.weight).sum(),
            largest_weight: query.largest(|entry| entry.weight),
            unit: index.schema().vector_scale.map_or(1.0, f64::from),
            ..Statistics::new(index.documents() as f64, index.tokens() as f64, 1.0, 1.0)
        };
        let fields = 0..index.schema().fields.len();
        let mut parts = Vec::with_capacity(found.len());
        for FoundEntry { entry, model, node, df, cf, scores, listed } in found {
            let mut statistics = Statistics {
                df,
                cf,
                weight: entry.weight / shared.largest_weight,
                raw_weight: entry.weight,
                emphasis: entry.emphasis / largest_emphasis,
                window: if let Operator::Unordered(width, _) = entry.operator { width.into() } else { 1.0 },
                ..shared
            };
            if let Some(lengths) =
                node.own_field().map(|name| look_up(&field_terms::length_term(name))).transpose()?.flatten()
            {
                statistics.documents = lengths.df() as f64;
                statistics.tokens = lengths.cf() as f64;
                statistics.mean_length = statistics.tokens / statistics.documents;
            }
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
            let in_each_field = || fields.clone().map(in_field).collect();
            let field_scorer = if node.has_fields() { model.field_scorer(&statistics, in_each_field) } else { None };
            let expression = model.expression.as_ref().map(|own| own.for_term(&statistics, in_each_field));
            parts.push(BoundEntry {
                entry,
                node,
                statistics,
                scores,
                scorer,
                field_scorer,
                likelihood: model.likelihood,
                expression,
                function: model.function.clone(),
                table: None,
                listed,
            });
        }
        let (ModelChoice::Default(model) | ModelChoice::Only(model, _)) = choice;
        let in_each_field = || fields.map(|field| shared.in_fields(index.field_tokens(field) as f64, 1.0)).collect();
        let expression = model.expression.as_ref().filter(|own| own.has_document_part());
        let document_part = expression.map(|own| own.for_term(&shared, in_each_field));
        let mut matcher = FilterMatcher::new(index);
        let bonuses = query.bonuses.iter().map(|bonus| worked_out(bonus, &mut matcher)).collect::<Result<_>>()?;
        let filter_matcher = RefCell::new(matcher);
        Ok(Self { index, query, parts, document_part, bonuses, prior: None, is_exhaustive: false, filter_matcher })
    }

    /// Gives scorers to the entries whose models are functions over all of their postings.
    pub(crate) fn call_functions(&mut self) -> Result<()> {
        for part in self.parts.iter_mut().filter(|part| part.scores) {
            let Some(function) = &part.function else { continue };
            let listed = match part.listed.take() {
                Some(listed) => listed,
                None => list_postings(self.index, &[&part.node])?.remove(0),
            };
            let (tfs, lengths) = listed.tfs_and_lengths(self.index, &part.node)?;
            let table = ScoreTable::new(&**function, &part.statistics, &tfs, &lengths);
            let table = Arc::new(table.map_err(|error| error.within(part.place()))?);
            part.scorer = Box::new(Arc::clone(&table));
            part.table = Some(table);
            part.listed = Some(listed);
        }
        Ok(())
    }

    pub(crate) fn scoring_parts(&self) -> impl Iterator<Item = &BoundEntry<'a>> {
        self.parts.iter().filter(|part| part.scores)
    }
}

/// The documents that a bonus is for, and what it adds.
fn worked_out(bonus: &Bonus, matcher: &mut FilterMatcher) -> Result<(DocumentSet, f64)> {
    /// What Lucene's BM25 gives one occurrence in a field of the mean length.
    const ONE_OCCURRENCE: f64 = 1.0 / 2.2;
    let mut docs = matcher.meeting(&bonus.condition, None)?;
    let mut score = bonus.weight;
    if let Some(population) = &bonus.rare_among {
        let documents = matcher.meeting(population, None)?.len() as f64;
        score *= Statistics::new(documents, documents, docs.len() as f64, 1.0).lucene_idf() * ONE_OCCURRENCE;
    }
    if let Some(among) = &bonus.among {
        docs = matcher.meeting(&among.0, Some(&docs))?;
    }
    Ok((docs, score))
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
        // Lucene gives synonyms the frequency of the commonest.
        Node::Any(members) if node.own_field().is_some() => {
            members.iter().map(|own| own.sum(&of)).max().unwrap_or(1) as f64
        }
        _ => node.members().iter().map(|member| frequency(member, documents, per_hundred, of)).sum(),
    }
}
