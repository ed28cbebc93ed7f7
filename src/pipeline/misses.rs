//! Why a retrieval left some documents out.

use std::sync::Arc;

use foldhash::HashMap;

use super::Ranking;
use crate::error::Result;
use crate::index::{DocId, Index};
use crate::matching::DocumentSet;
use crate::model::trivial;
use crate::query::{Operator, Query};
use crate::rank::{BoundQuery, Ranker};

/// What a retrieval made of a document.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Miss {
    /// It has no term of the query.
    Unmatched,
    /// It has some, but breaks a requirement or a filter.
    Filtered,
    /// Its rank, from 1, is known if it is within the depth that was searched.
    Scored { score: f64, rank: Option<usize> },
}

fn is_matched(bound: &BoundQuery, doc: DocId) -> Result<bool> {
    for part in bound.scoring_parts() {
        if bound.counts(part, doc)?.tf > 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_allowed(bound: &BoundQuery, allowed: Option<&DocumentSet>, doc: DocId) -> bool {
    let members = bound.index.members();
    let number = members.partition_point(|member| member.end() <= doc);
    allowed.is_none_or(|allowed| allowed.0[number].contains(members[number].local(doc)))
}

impl Ranking {
    /// The query that retrieved its documents, if one did.
    pub(crate) fn retrieving_query(&self) -> Option<&Arc<Query>> {
        self.retrieved_by.as_ref().map(|(_, query)| query)
    }

    /// Whether no stage has scored its documents again since they were retrieved.
    pub(crate) fn has_retrieval_scores(&self) -> bool {
        let (Some((retriever, _)), Some(scored_by)) = (&self.retrieved_by, &self.scored_by) else { return false };
        Arc::ptr_eq(retriever, &scored_by.ranker) && scored_by.modifiers.is_empty()
    }

    /// Repeats its retrieval down to `depth`, to see what became of some distinct documents.
    /// `None` if no weighting model retrieved it, as after fusion or dense search.
    pub(crate) fn misses(&self, docs: &[DocId], depth: usize) -> Result<Option<Vec<Miss>>> {
        let Some((ranker, query)) = &self.retrieved_by else { return Ok(None) };
        if docs.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let bound = ranker.bind(query)?;
        let hits = if ranker.orders_as_lucene { bound.retrieve_as_lucene(depth)? } else { bound.retrieve(depth)? };
        let mut found: HashMap<DocId, Option<Miss>> = docs.iter().map(|&doc| (doc, None)).collect();
        for (hit, rank) in hits.iter().zip(1..) {
            if let Some(miss) = found.get_mut(&hit.doc) {
                *miss = Some(Miss::Scored { score: hit.score, rank: Some(rank) });
            }
        }
        let allowed = bound.filtered()?;
        let miss_of = |&doc: &DocId| {
            Ok(match found[&doc] {
                Some(miss) => miss,
                None if !is_matched(&bound, doc)? => Miss::Unmatched,
                // A search that ended short of its depth found all that it could.
                None if hits.len() < depth || !is_allowed(&bound, allowed.as_ref(), doc) => Miss::Filtered,
                None => Miss::Scored { score: bound.score(&[doc])?[0], rank: None },
            })
        };
        docs.iter().map(miss_of).collect::<Result<_>>().map(Some)
    }
}

/// Which of a query's terms and operators some documents have.
pub(crate) struct TermCoverage {
    /// Each that retrieves, with its document frequency if it is a term or is not in the index.
    pub(crate) terms: Vec<(String, Option<u64>)>,
    /// For each document, the places in `terms` of those that it lacks.
    pub(crate) lacking: Vec<Vec<usize>>,
}

impl TermCoverage {
    pub(crate) fn of(index: &Index, query: &Query, docs: &[DocId]) -> Result<Self> {
        let ranker = Ranker::new(index, trivial::null());
        let bound = ranker.bind(query)?;
        let retrieves = query.retrieves();
        let mut parts = bound.parts.iter().peekable();
        let mut coverage = Self { terms: Vec::new(), lacking: vec![Vec::new(); docs.len()] };
        for entry in &query.entries {
            let part = parts.next_if(|part| std::ptr::eq(part.entry, entry));
            if !retrieves(entry) {
                continue;
            }
            for (lacking, &doc) in coverage.lacking.iter_mut().zip(docs) {
                let tf = part.map_or(Ok(0), |part| bound.counts(part, doc).map(|counts| counts.tf))?;
                if tf == 0 {
                    lacking.push(coverage.terms.len());
                }
            }
            let is_term = matches!(entry.operator, Operator::Word { field: None, .. });
            let df = part.map_or(Some(0), |part| is_term.then_some(part.statistics.df as u64));
            coverage.terms.push((entry.operator.to_string(), df));
        }
        Ok(coverage)
    }
}
