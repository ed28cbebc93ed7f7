//! Why a ranking lacks a document.

use super::Ranking;
use crate::error::{Result, excerpt};
use crate::index::{DocId, Index};
use crate::matching::{DocumentSet, FilterMatcher};
use crate::query::{Condition, Query, Requirement};
use crate::rank::{BoundQuery, Ranker};

/// A search for one document's rank starts at this depth, and goes so many times deeper at each try.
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
    /// No one weighting model made the ranking, which has so many documents.
    Unscored { retrieved: usize },
}

/// Why `ranking` lacks `doc`, or `None` if it has it.
pub(crate) fn absence(index: &Index, ranking: &mut Ranking, doc: DocId) -> Result<Option<Absence>> {
    if ranking.hits(index)?.iter().any(|hit| hit.doc == doc) {
        return Ok(None);
    }
    if ranking.topic.excluded.contains(&index.docno(doc)?) {
        return Ok(Some(Absence::Excluded));
    }
    if let Some(failure) = failed_filter(index, &*ranking.shared_query(index)?, doc)? {
        return Ok(Some(failure));
    }
    let Some(scored_by) = ranking.scored_by.as_ref().filter(|own| own.ranker.index.is_same_version(index)) else {
        return Ok(Some(Absence::Unscored { retrieved: ranking.hits.len() }));
    };
    let Some((rank, score)) = rank_and_score(&scored_by.ranker, &scored_by.query, doc)? else {
        return Ok(Some(Absence::LacksTerms));
    };
    Ok(Some(match ranking.cut {
        Some(cut) if rank >= cut => Absence::BelowCut { score, rank, cut },
        _ => Absence::LeftOut { score, rank },
    }))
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

/// Where a search with no limit on its depth would put a document, if it would find it.
fn rank_and_score(ranker: &Ranker, query: &Query, doc: DocId) -> Result<Option<(usize, f64)>> {
    let bound = ranker.bind(query)?;
    if !query.retrieves_unscored && !has_an_entry(&bound, doc)? {
        return Ok(None);
    }
    let mut depth = FIRST_DEPTH;
    loop {
        let hits = if ranker.orders_as_lucene { bound.retrieve_as_lucene(depth)? } else { bound.retrieve(depth)? };
        if let Some(rank) = hits.iter().position(|hit| hit.doc == doc) {
            return Ok(Some((rank, hits[rank].score)));
        }
        if hits.len() < depth {
            return Ok(None);
        }
        depth = depth.saturating_mul(DEPTH_FACTOR);
    }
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
            Self::Unscored { retrieved } => format!(
                "it is not among the {retrieved} that were kept, and no one weighting model ranked those, so it has no score"
            ),
        }
    }
}
