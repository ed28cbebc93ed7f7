//! Features of ranked documents, for learning to rank.

use std::collections::HashMap;

use super::dependence::Modifier;
use super::prepare::retrieves;
use super::{Answer, Hit, SearchRequest, Searcher};
use crate::error::Result;
use crate::index::{DocId, Index};
use crate::model::{Model, Statistics};
use crate::query::{Entry, Operator, Query, Requirement};
use crate::simd::Simd;

/// Which entries a model is summed over.
pub(crate) enum EntryKind {
    Retrieving,
    Tagged(String),
    Words,
    Ordered,
    Unordered,
}

pub(crate) enum Feature {
    FirstScore,
    Model(EntryKind, Model),
    OfDocument(Model),
    Modifier(Modifier),
    Prior,
    GivenScore,
}

impl Feature {
    fn values(&self, request: &SearchRequest, hits: &[Hit], docs: &[DocId]) -> Result<Vec<f64>> {
        let entries = &request.entries;
        match self {
            Self::FirstScore => Ok(hits.iter().map(|hit| hit.score).collect()),
            Self::Model(which, model) => {
                let retrieves = retrieves(entries);
                let wanted = |entry: &Entry| {
                    entry.requirement != Requirement::Forbidden
                        && match which {
                            EntryKind::Retrieving => retrieves(entry),
                            EntryKind::Tagged(tag) => entry.tags.iter().any(|own| **own == **tag),
                            EntryKind::Words => matches!(entry.operator, Operator::Word { .. }),
                            EntryKind::Ordered => matches!(entry.operator, Operator::Ordered(..)),
                            EntryKind::Unordered => matches!(entry.operator, Operator::Unordered(..)),
                        }
                };
                request.bind(entries, Some((model, &wanted)))?.score(docs, None)
            }
            Self::OfDocument(model) => docs.iter().map(|&doc| once(request.index, model, doc)).collect(),
            Self::Modifier(modifier) => {
                let mut blank: Vec<Hit> = docs.iter().map(|&doc| Hit { doc, score: 0.0 }).collect();
                modifier.apply(&request.bind(entries, None)?, &mut blank)?;
                Ok(blank.iter().map(|hit| hit.score).collect())
            }
            Self::Prior => {
                Ok(docs.iter().map(|doc| request.settings.prior.as_ref().map_or(0.0, |prior| prior.of(*doc))).collect())
            }
            Self::GivenScore => {
                let given: HashMap<DocId, f64> =
                    request.given_run()?.unwrap_or_default().iter().map(|hit| (hit.doc, hit.score)).collect();
                Ok(docs.iter().map(|doc| given[doc].clamp(f64::MIN, f64::MAX)).collect())
            }
        }
    }
}

/// A model's score for a term that the collection has once, in this document and in each of its fields.
fn once(index: &Index, model: &Model, doc: DocId) -> Result<f64> {
    let lengths = index.lengths(doc)?;
    let term = |tokens: u64| Statistics::new(index.documents() as f64, tokens as f64, 1.0, 1.0);
    let Some(scorer) = model.field_scorer(&term(index.tokens()), || {
        (1..lengths.len()).map(|column| term(index.field_tokens(column - 1))).collect()
    }) else {
        let whole = Statistics { mean_length: index.mean_length(), ..term(index.tokens()) };
        return Ok(model.scorer(&whole).score(1, lengths[0]));
    };
    let columns: Vec<_> = lengths[1..].iter().map(|&length| vec![length]).collect();
    let mut score = [0.0];
    scorer.score_each(Simd::best(), &vec![vec![1]; columns.len()], &columns, &mut score);
    Ok(score[0])
}

/// A list of features, each with its name.
pub struct Features(Vec<(String, Feature)>);

impl Features {
    pub(crate) fn new(named: Vec<(String, Feature)>) -> Self {
        Self(named)
    }

    /// The names, in the order of their columns.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// For each feature, its value for each hit of the `answer` that `searcher` gave to `query`.
    pub fn columns(&self, searcher: &Searcher, query: &Query, answer: &Answer) -> Result<Vec<Vec<f64>>> {
        let request = SearchRequest { entries: answer.entries.clone(), ..searcher.request(query)? };
        let docs: Vec<DocId> = answer.hits.iter().map(|hit| hit.doc).collect();
        self.0.iter().map(|(_, feature)| feature.values(&request, &answer.hits, &docs)).collect()
    }
}
