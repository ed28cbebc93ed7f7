//! The error for a document to which a user's model gives no proper score.

use super::bind::BoundEntry;
use super::{BoundQuery, by_segment};
use crate::error::{Error, Result, excerpt};
use crate::index::DocId;
use crate::matching::{Evaluator, Wanted};
use crate::model::expression::{DocumentCounts, NO_SCORE};

impl BoundQuery<'_> {
    /// What one entry has in one document.
    pub(crate) fn counts(&self, part: &BoundEntry, doc: DocId) -> Result<DocumentCounts> {
        let lengths = self.index.lengths(doc)?;
        let length = lengths[part.node.field().map_or(0, |field| 1 + field)];
        let mut counts = DocumentCounts { length, field_lengths: lengths[1..].into(), ..DocumentCounts::default() };
        for group in by_segment(self.index, &[doc]) {
            let wanted = if part.field_scorer.is_some() { Wanted::Fields } else { Wanted::Frequencies };
            let found = Evaluator::new(group.segment, group.number).occurrences(&part.node, &group.docs, wanted)?;
            counts.tf = found.tfs[0];
            counts.field_tfs = found.field_tfs.concat();
        }
        Ok(counts)
    }

    /// Fails if a document's score shows that the model had no value for it.
    pub(super) fn check_score(&self, doc: DocId, score: f64) -> Result<()> {
        if score != NO_SCORE {
            return Ok(());
        }
        let counts = self.scoring_parts().map(|part| self.counts(part, doc)).collect::<Result<Vec<_>>>()?;
        let lengths = self.index.lengths(doc)?;
        let whole =
            DocumentCounts { length: lengths[0], field_lengths: lengths[1..].into(), ..DocumentCounts::default() };
        Err(self.fault(&counts, &whole).within(format!("document {}", excerpt(&self.index.docno(doc)?))))
    }

    /// Why there is no score, given the counts of each scoring entry, and the lengths of the whole.
    pub(crate) fn fault(&self, counts: &[DocumentCounts], whole: &DocumentCounts) -> Error {
        for (part, counts) in self.scoring_parts().zip(counts) {
            let of_formula = part.expression.as_ref().and_then(|own| own.term_fault(counts));
            let of_function = || part.table.as_ref()?.fault(counts.tf, counts.length, &part.statistics);
            if let Some(problem) = of_formula.or_else(of_function) {
                return Error::invalid(problem).within(part.place());
            }
        }
        let problem = self.document_part.as_ref().and_then(|own| own.document_fault(whole));
        Error::invalid(problem.unwrap_or("the model gives no finite score; guard against that in its formula".into()))
    }
}
