//! Looks a query's words up, and gives each entry its statistics and its scorer.

use std::collections::HashMap;
use std::sync::Arc;

use super::SearchRequest;
use super::prepare::retrieves;
use crate::error::Result;
use crate::index::{Index, Term};
use crate::matching::Node;
use crate::model::{FieldScorer, Likelihood, Model, Scorer, Statistics};
use crate::query::{Entry, Fuzziness, Operator, Requirement};
use crate::segment::DocSet;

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
    /// The only documents that it scores, if its postings have others.
    pub(crate) among: Option<Arc<Vec<DocSet>>>,
}

/// A query, ready to match.
pub(crate) struct BoundQuery<'a> {
    pub(crate) index: &'a Index,
    pub(crate) parts: Vec<BoundEntry<'a>>,
    /// Whether it requires something that the index does not have.
    pub(crate) is_hopeless: bool,
}

/// A model for all entries in place of their own, and the entries that it is to score.
pub(crate) type Override<'a> = (&'a Model, &'a dyn Fn(&Entry) -> bool);

/// Finds a term, or gives a stand-in for one that the index lacks.
pub(crate) type LookUp<'a> = &'a dyn Fn(&str) -> Result<Option<Term>>;

/// What weights are divided by: the largest, even of an entry that the index lacks.
pub(crate) fn largest(entries: &[Entry], of: fn(&Entry) -> f64) -> f64 {
    Some(entries.iter().map(of).fold(0.0, f64::max)).filter(|&largest| largest > 0.0).unwrap_or(1.0)
}

impl SearchRequest<'_> {
    /// The models that entries name for themselves.
    pub(crate) fn models<'b>(&self, entries: &'b [Entry]) -> Result<HashMap<&'b str, Model>> {
        let mut models = HashMap::new();
        for name in entries.iter().filter_map(|entry| entry.model.as_deref()) {
            if !models.contains_key(name) {
                models.insert(name, self.settings.model_named(self.index, name)?);
            }
        }
        Ok(models)
    }

    pub(crate) fn bind<'b>(&'b self, entries: &'b [Entry], instead: Option<Override>) -> Result<BoundQuery<'b>> {
        self.bind_with(entries, instead, &|term| self.index.term(term))
    }

    pub(crate) fn bind_with<'b>(
        &'b self,
        entries: &'b [Entry],
        instead: Option<Override>,
        look_up: LookUp,
    ) -> Result<BoundQuery<'b>> {
        let index = self.index;
        let models = self.models(entries)?;
        let retrieves = retrieves(entries);
        let documents = index.documents() as f64;
        let tokens = index.tokens() as f64;
        let mean_length = index.mean_length();
        let largest_weight = largest(entries, |entry| entry.weight);
        let largest_emphasis = largest(entries, |entry| entry.emphasis);
        let mut bound = BoundQuery { index, parts: Vec::with_capacity(entries.len()), is_hopeless: false };
        for entry in entries {
            let Some(node) = resolve_with(index, &entry.operator, look_up)? else {
                bound.is_hopeless |= entry.requirement == Requirement::Required;
                continue;
            };
            let mut statistics = Statistics {
                mean_length,
                weight: entry.weight / largest_weight,
                raw_weight: entry.weight,
                unit: index.schema().vector_scale.map_or(1.0, f64::from),
                emphasis: entry.emphasis / largest_emphasis,
                window: if let Operator::Unordered(width, _) = entry.operator { width.into() } else { 1.0 },
                ..Statistics::new(
                    documents,
                    tokens,
                    frequency(&node, documents, 1.0, Term::df),
                    frequency(&node, documents, 2.0, Term::cf),
                )
            };
            let is_too_common = self.settings.ignore_low_idf && statistics.cf > documents;
            let own_model = || entry.model.as_deref().map_or(&self.settings.model, |name| &models[name]);
            let (model, scores) =
                instead.map_or_else(|| (own_model(), retrieves(entry)), |(model, wanted)| (model, wanted(entry)));
            let mut scorer = model.scorer(&statistics);
            // Below 100 documents a window's statistics are 0. Models that cannot take that get those of 100.
            if statistics.df == 0.0 && !scorer.raw_score(1, 2).is_finite() {
                statistics.df = 1.0;
                statistics.cf = 2.0;
                scorer = model.scorer(&statistics);
            }
            let in_field = |field| {
                let cf = node.sum(&|term| term.field_cf(field));
                statistics.in_fields(index.field_tokens(field) as f64, cf as f64)
            };
            let field_scorer = node
                .has_fields()
                .then(|| model.field_scorer(&statistics, || (0..index.schema().fields.len()).map(in_field).collect()))
                .flatten();
            // A common term that is required or forbidden still decides which documents match.
            let scores = scores && (!is_too_common || entry.requirement == Requirement::Required);
            bound.parts.push(BoundEntry {
                entry,
                node,
                statistics,
                scores,
                scorer,
                field_scorer,
                likelihood: model.likelihood,
                among: None,
            });
        }
        Ok(bound)
    }
}

/// Terrier's df or cf of an operator: sums for sets, and for a window so many `per_hundred` documents.
fn frequency(node: &Node, documents: f64, per_hundred: f64, of: fn(&Term) -> u64) -> f64 {
    match node {
        // A stand-in counts as occurring once.
        Node::Term { term, .. } => of(term).max(1) as f64,
        Node::Window { .. } => per_hundred * (documents / 100.0).floor(),
        _ => node.members().iter().map(|member| frequency(member, documents, per_hundred, of)).sum(),
    }
}

/// The terms near `word`. If only so many are wanted, the nearest are kept, and of those the first in byte order.
fn near_terms(index: &Index, word: &str, fuzziness: Fuzziness) -> Result<Vec<String>> {
    let prefix: String = word.chars().take(fuzziness.prefix_length).collect();
    let length = word.chars().count();
    let mut terms = index.find_terms(&prefix, |term| {
        let its_length = term.chars().count();
        let edits = fuzziness.edits.unwrap_or((its_length / 3).min(2));
        its_length.abs_diff(length) <= edits && strsim::levenshtein(word, term) <= edits
    })?;
    // The word itself was indexed as its stem, which may be any number of edits away.
    let mut stem = word.to_owned();
    if index.analyzer().apply_stages(&mut stem) && !terms.contains(&stem) && index.term(&stem)?.is_some() {
        terms.push(stem.clone());
    }
    if let Some(most) = fuzziness.max_terms {
        terms.sort_by_cached_key(|term| (term != word, *term != stem, strsim::levenshtein(word, term)));
        terms.truncate(most);
    }
    Ok(terms)
}

/// `None` if the operator can match nothing, for want of a term.
pub(crate) fn resolve(index: &Index, operator: &Operator) -> Result<Option<Node>> {
    resolve_with(index, operator, &|term| index.term(term))
}

fn resolve_with(index: &Index, operator: &Operator, look_up: LookUp) -> Result<Option<Node>> {
    let each = |members: &[Operator]| {
        members.iter().map(|member| resolve_with(index, member, look_up)).collect::<Result<Vec<_>>>()
    };
    let any = |members: &[Operator]| {
        Ok(Some(each(members)?.into_iter().flatten().collect::<Vec<_>>())
            .filter(|found| !found.is_empty())
            .map(Node::Any))
    };
    let any_term = |terms: Vec<String>| any(&terms.into_iter().map(Operator::word).collect::<Vec<_>>());
    let all = |members: &[Operator]| each(members).map(|found| found.into_iter().collect::<Option<Vec<_>>>());
    match operator {
        Operator::Word { text, field } => {
            let field = field.as_deref().map(|name| index.field(name)).transpose()?;
            Ok(look_up(text)?.map(|term| Node::Term { text: text.clone(), term, field }))
        }
        Operator::Synonyms(members) => any(members),
        Operator::Prefix(prefix) => any_term(index.find_terms(prefix, |_| true)?),
        Operator::Fuzzy(word, fuzziness) => any_term(near_terms(index, word, *fuzziness)?),
        Operator::All(members) => Ok(all(members)?.map(Node::All)),
        Operator::Ordered(width, members) => {
            Ok(all(members)?.map(|members| Node::Window { ordered: true, width: *width, members }))
        }
        Operator::Unordered(width, members) => {
            Ok(all(members)?.map(|members| Node::Window { ordered: false, width: *width, members }))
        }
    }
}
