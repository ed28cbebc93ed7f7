//! One document's score, broken into its parts, and the work that a query takes.

use super::retrieve::by_segment;
use super::{Hit, Searcher};
use crate::error::Result;
use crate::index::DocId;
use crate::matching::{Evaluator, Wanted, postings_scored};
use crate::model::Statistics;
use crate::query::{Entry, Query};

/// What one entry of the query did.
#[derive(Clone, Debug)]
pub struct EntryScore {
    /// The entry.
    pub entry: Entry,
    /// What its model was told, or `None` if it is not in the index.
    pub statistics: Option<Statistics>,
    /// Its frequency in the document.
    pub tf: u32,
    /// Its frequency in each field, under a field model.
    pub field_tfs: Vec<u32>,
    /// The length of the document, or of the field that the entry is limited to.
    pub length: u32,
    /// What it adds to the score.
    pub score: f64,
}

/// Why a document has its score. The parts sum to the total, up to rounding.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// Each entry of the query as it was finally run.
    pub entries: Vec<EntryScore>,
    /// What the prior adds, if there is one.
    pub prior: Option<f64>,
    /// What score modifiers add, if there are any.
    pub proximity: Option<f64>,
    /// The score.
    pub total: f64,
    /// The document's rank, if it is retrieved.
    pub rank: Option<usize>,
}

impl Searcher {
    /// Runs `query`, and says how many postings had to be scored exactly. Pruning spared the others.
    pub fn postings_scored(&self, query: &Query) -> Result<u64> {
        let before = postings_scored();
        self.search(query)?;
        Ok(postings_scored() - before)
    }

    /// Explains the score that `query` gives `doc`, or would give it if it were retrieved.
    pub fn explain(&self, query: &Query, doc: DocId) -> Result<Explanation> {
        let lengths = self.index.lengths(doc)?;
        let mut request = self.request(query)?;
        let hits = request.run(usize::MAX)?;
        let mut bound = request.bind(&request.entries, None)?;
        let prior = request.settings.prior.as_ref();
        let mut scored = [Hit { doc, score: bound.score(&[doc], prior)?[0] }];
        let unmodified = scored[0].score;
        for modifier in &request.settings.modifiers {
            modifier.apply(&bound, &mut scored)?;
        }
        let rank = hits.iter().position(|hit| hit.doc == doc);
        let total = rank.map_or(scored[0].score, |rank| hits[rank].score);

        let mut parts = std::mem::take(&mut bound.parts).into_iter().peekable();
        let mut entries = Vec::new();
        for entry in &request.entries {
            let row = entries.push_mut(EntryScore {
                entry: entry.clone(),
                statistics: None,
                tf: 0,
                field_tfs: Vec::new(),
                length: lengths[0],
                score: 0.0,
            });
            let Some(part) = parts.next_if(|part| std::ptr::eq(part.entry, entry)) else { continue };
            for group in by_segment(&self.index, &[doc]) {
                let wanted = if part.field_scorer.is_some() { Wanted::Fields } else { Wanted::Frequencies };
                let found = Evaluator::new(group.segment, group.number).occurrences(&part.node, &group.docs, wanted)?;
                row.tf = found.tfs[0];
                row.field_tfs = found.field_tfs.concat();
            }
            row.statistics = Some(part.statistics);
            row.length = lengths[part.node.field().map_or(0, |field| 1 + field)];
            bound.parts = vec![part];
            row.score = bound.score(&[doc], None)?[0];
        }
        let proximity = (!request.settings.modifiers.is_empty()).then_some(total - unmodified);
        Ok(Explanation { entries, prior: prior.map(|prior| prior.of(doc)), proximity, total, rank })
    }
}
