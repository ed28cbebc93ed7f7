//! The terms of a query that documents lack.

use crate::error::Result;
use crate::index::{DocId, Index};
use crate::model::trivial;
use crate::query::{Operator, Query};
use crate::rank::Ranker;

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
