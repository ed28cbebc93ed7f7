//! How a run's scores become a ranking. Evaluators differ on ties, and a measure follows the one that its name is from.

use std::cmp::Ordering;

/// A way to put scored documents in order, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TieOrder {
    /// Ties go by falling docno, as in trec_eval 10 and gdeval.
    FallingDocno,
    /// The same, but scores tie if they are equal in single precision, as in trec_eval 9 and pytrec_eval.
    SinglePrecision,
    /// Ties go by rising docno, as in ir_measures' `RR@k` and `Judged`.
    RisingDocno,
    /// Ties stay as the run lists them, as in cwl_eval.
    AsListed,
}

impl TieOrder {
    /// What is compared of a score. Scores tie if their keys are equal.
    pub(crate) fn key(self, score: f64) -> f64 {
        let key = if self == Self::SinglePrecision { f64::from(score as f32) } else { score };
        // Adding zero makes -0 tie with 0.
        key + 0.0
    }

    /// Which of two docnos comes first if their scores tie. `Equal` leaves them as they are listed.
    pub(crate) fn break_tie(self, a: &str, b: &str) -> Ordering {
        match self {
            Self::FallingDocno | Self::SinglePrecision => b.cmp(a),
            Self::RisingDocno => a.cmp(b),
            Self::AsListed => Ordering::Equal,
        }
    }

    /// Sorts docnos with their scores, given in the order in which a run lists them.
    pub(crate) fn sort(self, rows: &mut [(&str, f64)]) {
        rows.sort_by(|&(a_docno, a_score), &(b_docno, b_score)| {
            let by_score = self.key(b_score).total_cmp(&self.key(a_score));
            by_score.then_with(|| self.break_tie(a_docno, b_docno))
        });
    }
}
