//! Why a ranking lacks a document.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Ranking;
use crate::error::{Result, excerpt};
use crate::index::{DocId, Index};
use crate::matching::{DocumentSet, FilterMatcher};
use crate::query::{Condition, Query, Requirement};
use crate::rank::{BoundQuery, Ranker};

/// A search for documents' ranks starts at this depth, and goes so many times deeper at each try.
const FIRST_DEPTH: usize = 4096;
const DEPTH_FACTOR: usize = 16;

/// The first obstacle that kept a document out. Ranks count from 0.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Absence {
    /// The topic lists it among the documents to leave out.
    Excluded,
    /// It lacks these entries, which the query requires.
    LacksRequired(Vec<String>),
    /// It has these entries, which the query forbids.
    HasForbidden(Vec<String>),
    /// It fails some other part of the query's filter.
    Filtered,
    /// It has none of the entries that score.
    LacksTerms,
    /// The model ranks it deeper than the ranking goes.
    BelowCut { score: f64, rank: usize, cut: usize },
    /// The model ranks it high enough, and some other stage left it out.
    LeftOut { score: f64, rank: usize },
    /// The model that retrieved ranks it so, and a later stage gave the ranking other scores.
    InFirstStage { score: f64, rank: usize },
    /// The model that retrieved ranks it deeper than was searched.
    Deep { score: f64, searched: usize },
    /// No one weighting model made the ranking, which has so many documents.
    Unscored { retrieved: usize },
}

impl Ranking {
    /// The query that retrieved its documents, if one did.
    pub(crate) fn retrieving_query(&self) -> Option<&Arc<Query>> {
        self.retrieved_by.as_ref().map(|(_, query)| query)
    }

    /// Says that a stage which it has not been through will score its documents again.
    pub(crate) fn expect_new_scores(&mut self) {
        self.scored_by = None;
    }

    fn has_retrieval_scores(&self) -> bool {
        let (Some((retriever, _)), Some(scored_by)) = (&self.retrieved_by, &self.scored_by) else { return false };
        Arc::ptr_eq(retriever, &scored_by.ranker) && scored_by.modifiers.is_empty()
    }
}

/// Why `ranking` lacks `doc`, or `None` if it has it.
pub(crate) fn absence(index: &Index, ranking: &mut Ranking, doc: DocId) -> Result<Option<Absence>> {
    Ok(absences(index, ranking, &[doc], usize::MAX)?.remove(&doc))
}

/// Why `ranking` lacks each of those `docs` that it does. No rank is sought beyond `most_depth`.
pub(crate) fn absences(
    index: &Index,
    ranking: &mut Ranking,
    docs: &[DocId],
    most_depth: usize,
) -> Result<HashMap<DocId, Absence>> {
    let ranked: HashSet<DocId> = ranking.hits(index)?.iter().map(|hit| hit.doc).collect();
    let retrieval = ranking.retrieved_by.clone().filter(|(ranker, _)| ranker.index.is_same_version(index));
    let query = match &retrieval {
        Some((_, query)) => Arc::clone(query),
        None => ranking.shared_query(index)?,
    };
    let mut found = HashMap::default();
    let mut allowed = Vec::new();
    for &doc in docs.iter().filter(|doc| !ranked.contains(doc)) {
        if ranking.topic.excluded.contains(&index.docno(doc)?) {
            found.insert(doc, Absence::Excluded);
        } else if let Some(failure) = failed_filter(index, &query, doc)? {
            found.insert(doc, failure);
        } else {
            allowed.push(doc);
        }
    }
    let Some((ranker, _)) = retrieval else {
        found.extend(allowed.into_iter().map(|doc| (doc, Absence::Unscored { retrieved: ranked.len() })));
        return Ok(found);
    };
    let at_rank = |score, rank| match ranking.cut {
        _ if !ranking.has_retrieval_scores() => Absence::InFirstStage { score, rank },
        Some(cut) if rank >= cut => Absence::BelowCut { score, rank, cut },
        _ => Absence::LeftOut { score, rank },
    };
    found.extend(seek(&ranker, &query, allowed, most_depth, at_rank)?);
    Ok(found)
}

fn failed_filter(index: &Index, query: &Query, doc: DocId) -> Result<Option<Absence>> {
    let Some(filter) = &query.filter else { return Ok(None) };
    let alone = DocumentSet::of(index, [doc].into_iter());
    let meets = |condition: &Condition| -> Result<bool> {
        Ok(FilterMatcher::new(index).meeting(condition, Some(&alone))?.len() > 0)
    };
    if meets(filter)? {
        return Ok(None);
    }
    let mut lacking = Vec::new();
    let mut forbidden = Vec::new();
    for entry in query.entries.iter().filter(|entry| entry.requirement != Requirement::Optional) {
        match (entry.requirement, meets(&Condition::Matches(entry.operator.clone()))?) {
            (Requirement::Required, false) => lacking.push(entry.operator.to_string()),
            (Requirement::Forbidden, true) => forbidden.push(entry.operator.to_string()),
            _ => {}
        }
    }
    Ok(Some(if !lacking.is_empty() {
        Absence::LacksRequired(lacking)
    } else if !forbidden.is_empty() {
        Absence::HasForbidden(forbidden)
    } else {
        Absence::Filtered
    }))
}

fn has_an_entry(bound: &BoundQuery, doc: DocId) -> Result<bool> {
    for part in bound.scoring_parts() {
        if bound.counts(part, doc)?.tf > 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Searches deeper and deeper for some documents. `at_rank` says what to make of one's score and rank.
fn seek(
    ranker: &Ranker,
    query: &Query,
    docs: Vec<DocId>,
    most_depth: usize,
    at_rank: impl Fn(f64, usize) -> Absence,
) -> Result<HashMap<DocId, Absence>> {
    let bound = ranker.bind(query)?;
    let mut found = HashMap::default();
    let mut sought = HashSet::default();
    for doc in docs {
        found.insert(doc, Absence::LacksTerms);
        if query.retrieves_unscored || has_an_entry(&bound, doc)? {
            sought.insert(doc);
        }
    }
    let mut depth = FIRST_DEPTH.min(most_depth);
    while !sought.is_empty() {
        let hits = if ranker.orders_as_lucene { bound.retrieve_as_lucene(depth)? } else { bound.retrieve(depth)? };
        for (rank, hit) in hits.iter().enumerate().filter(|(_, hit)| sought.remove(&hit.doc)) {
            found.insert(hit.doc, at_rank(hit.score, rank));
        }
        if hits.len() < depth {
            break;
        } else if depth == most_depth {
            let deep = Vec::from_iter(sought.drain());
            let scores = bound.score(&deep)?.into_iter().map(|score| Absence::Deep { score, searched: depth });
            found.extend(deep.into_iter().zip(scores));
        }
        depth = depth.saturating_mul(DEPTH_FACTOR).min(most_depth);
    }
    Ok(found)
}

impl Absence {
    /// The reason in words. `first_rank` is what the reader calls the best rank: 0 in a run, and 1 on a page.
    pub(crate) fn reason(&self, first_rank: usize) -> String {
        let listed = |entries: &[String]| excerpt(&entries.join(", "));
        match self {
            Self::Excluded => "it is filtered out, since the topic excludes it".into(),
            Self::LacksRequired(entries) => {
                format!("it is filtered out, since it lacks what the query requires: {}", listed(entries))
            }
            Self::HasForbidden(entries) => {
                format!("it is filtered out, since it has what the query forbids: {}", listed(entries))
            }
            Self::Filtered => "it is filtered out by the query".into(),
            Self::LacksTerms => "it has none of the query's terms".into(),
            Self::BelowCut { score, rank, cut } => {
                format!("it scores {score:.4}, at rank {}, and only the best {cut} are kept", rank + first_rank)
            }
            Self::LeftOut { score, rank } => format!(
                "it scores {score:.4}, which would be rank {}, but a filter or another stage left it out",
                rank + first_rank
            ),
            Self::InFirstStage { score, rank } => {
                format!("the first stage scores it {score:.4}, at rank {}", rank + first_rank)
            }
            Self::Deep { score, searched } => {
                format!("retrieval scores it {score:.4}, which is not among the best {searched}")
            }
            Self::Unscored { retrieved } => format!(
                "it is not among the {retrieved} that were kept, and no one weighting model ranked those, so it has no score"
            ),
        }
    }
}
