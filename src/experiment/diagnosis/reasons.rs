//! What can be learned of one system and one topic, and the same in words.

use std::collections::HashMap;
use std::sync::Arc;

use super::{RankedTopic, Subject};
use crate::error::Result;
use crate::index::{DocId, Index};
use crate::pipeline::{Absence, Ranking, Stage, TermCoverage, absences};
use crate::query::Query;
use crate::report::Reason;
use crate::topics::Topic;

/// A longer list of terms is cut short.
const MOST_TERMS: usize = 100;
const MOST_LACKING: usize = 12;

pub(super) struct Evidence<'a> {
    ranked: &'a RankedTopic,
    has_index: bool,
    /// The query after analysis.
    pub(super) query: Option<Arc<Query>>,
    /// The query that retrieved, if a stage changed it.
    expanded: Option<Arc<Query>>,
    /// The missed documents that the index has, each with its place in `coverage`.
    indexed: HashMap<&'a str, usize>,
    coverage: Option<TermCoverage>,
    /// What the retrieval made of those that the run lacks.
    absences: HashMap<&'a str, Absence>,
    depth: usize,
    /// Whether running the query again gave another ranking.
    is_stale: bool,
}

/// Whether a ranking has the best documents of a run, and unless it `is_partial`, gives them the same scores.
fn reproduces(ranking: &Ranking, ranked: &RankedTopic, is_partial: bool) -> Result<bool> {
    let scores: HashMap<String, f64> = ranking.rows()?.into_iter().collect();
    let agrees = |(docno, score): &(String, f64)| {
        scores.get(docno).is_some_and(|own| is_partial || (own - score).abs() <= 1e-9 * score.abs().max(1.0))
    };
    Ok(ranked.top.iter().all(agrees) && scores.len() >= ranked.length && scores.is_empty() == ranked.top.is_empty())
}

fn listed(items: Vec<String>, most: usize) -> String {
    let rest = if items.len() > most { format!(" and {} more", items.len() - most) } else { String::new() };
    items[..items.len().min(most)].join(", ") + &rest
}

impl<'a> Evidence<'a> {
    pub(super) fn gather(
        subject: &Subject,
        id: &str,
        ranked: &'a RankedTopic,
        missed: &[&'a str],
        depth: usize,
    ) -> Result<Self> {
        let mut evidence = Self {
            ranked,
            has_index: subject.index.is_some(),
            query: None,
            expanded: None,
            indexed: HashMap::new(),
            coverage: None,
            absences: HashMap::new(),
            depth,
            is_stale: false,
        };
        let Some(index) = &subject.index else { return Ok(evidence) };
        let mut found = Vec::new();
        for &docno in missed {
            if let Some(doc) = index.find(docno)? {
                evidence.indexed.insert(docno, found.len());
                found.push((docno, doc));
            }
        }
        if let Some(topic) = subject.topics.get(id) {
            evidence.search(subject, index, topic, found).map_err(|error| topic.fault(error))?;
        }
        Ok(evidence)
    }

    fn search(
        &mut self,
        subject: &Subject,
        index: &Index,
        topic: &Topic,
        mut found: Vec<(&'a str, DocId)>,
    ) -> Result<()> {
        let searcher = subject.searcher(topic);
        let query = match searcher {
            Some(searcher) => searcher.query_of(topic)?,
            None => crate::Searcher::new(index, &[])?.query_of(topic)?,
        };
        let docs = |found: &[(&str, DocId)]| Vec::from_iter(found.iter().map(|&(_, doc)| doc));
        self.coverage = Some(TermCoverage::of(index, &query, &docs(&found))?);
        self.query = Some(Arc::clone(&query));
        let (Some(searcher), Some(search)) = (searcher, &subject.search) else { return Ok(()) };
        let mut ranking = searcher.rank(topic)?;
        self.is_stale = !reproduces(&ranking, self.ranked, search.is_partial)?;
        if self.is_stale {
            return Ok(());
        }
        if search.is_partial {
            ranking.expect_new_scores();
        }
        self.expanded = ranking.retrieving_query().filter(|own| own.entries != query.entries).cloned();
        found.retain(|(docno, _)| !self.ranked.relevant.contains_key(*docno));
        let mut absences = absences(index, &mut ranking, &docs(&found), self.depth)?;
        self.absences = found.iter().filter_map(|(docno, doc)| Some((*docno, absences.remove(doc)?))).collect();
        Ok(())
    }

    /// The query, and any caveat, each under a heading.
    pub(super) fn facts(&self) -> Vec<(&'static str, String)> {
        let mut facts = Vec::new();
        if let Some(coverage) = &self.coverage {
            let term = |(term, df): &(String, Option<u64>)| match df {
                Some(0) => format!("{term} (in no document)"),
                Some(df) => format!("{term} (df {df})"),
                None => term.clone(),
            };
            let terms = listed(coverage.terms.iter().map(term).collect(), MOST_TERMS);
            facts.push(("Terms", if terms.is_empty() { "none; analysis removed every word".into() } else { terms }));
        }
        if let Some(query) = &self.expanded {
            let mut entries = Vec::from_iter(&query.entries);
            entries.sort_by(|a, b| b.weight.total_cmp(&a.weight));
            let weighted = entries.iter().map(|entry| format!("{} {:.3}", entry.operator, entry.weight));
            facts.push(("Expanded", listed(weighted.collect(), MOST_TERMS)));
        }
        if self.is_stale {
            let caveat = "running the query again does not give this run, so nothing is said of scores outside it";
            facts.push(("Note", caveat.into()));
        }
        facts
    }

    /// The terms of the query that a document lacks, if it lacks any.
    fn lacking(&self, docno: &str) -> Option<String> {
        let coverage = self.coverage.as_ref()?;
        match &coverage.lacking[*self.indexed.get(docno)?][..] {
            [] => None,
            all if all.len() == coverage.terms.len() && all.len() > 1 => Some("lacks every term of the topic".into()),
            some => {
                let terms = some.iter().map(|&term| coverage.terms[term].0.clone());
                Some(format!("lacks {}", listed(terms.collect(), MOST_LACKING)))
            }
        }
    }

    fn outcome(&self, docno: &str) -> String {
        if let Some((rank, score)) = self.ranked.relevant.get(docno) {
            return format!("rank {rank}, score {score:.4}");
        }
        let length = self.ranked.length;
        match self.absences.get(docno) {
            _ if self.has_index && !self.indexed.contains_key(docno) => "not in the collection".into(),
            None | Some(Absence::Unscored { .. }) if length == 0 => "not retrieved, nor was any other".into(),
            None | Some(Absence::Unscored { .. }) => format!("not among the {length} retrieved"),
            Some(Absence::LacksTerms) if self.expanded.is_some() => "not retrieved, even by the expanded query".into(),
            Some(Absence::LacksTerms) => "not retrieved".into(),
            Some(absence) => format!("not retrieved: {}", absence.reason(1)),
        }
    }

    pub(super) fn reason(&self, docno: &str) -> Reason {
        let parts = Vec::from_iter([self.outcome(docno)].into_iter().chain(self.lacking(docno)));
        Reason { rank: self.ranked.relevant.get(docno).map(|&(rank, _)| rank), text: parts.join("; ") }
    }
}
