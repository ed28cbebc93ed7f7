//! The size that an imported file's header gives its collection, where its documents' lengths do not add up to that.
//!
//! Anserini writes lengths that Lucene has rounded, but exact totals. Each document stands for a share of those totals in
//! proportion to its length, so they are exact while all survive, and no merge changes them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// What one file said of all its documents.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct StatedTotals {
    documents: u32,
    /// The sum of their lengths.
    lengths: u64,
    tokens: u64,
    /// The bits of the mean length, which JSON might not keep. Absent if it is the tokens over the documents.
    mean_bits: Option<u64>,
}

/// The consecutive documents of a segment that came from one file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Stated {
    pub(crate) docs: Range<u32>,
    /// The sum of their lengths.
    pub(crate) lengths: u64,
    pub(crate) totals: StatedTotals,
}

impl Stated {
    /// For a whole file. A figure of 0 is one that its header leaves out. `None` if the lengths say it all.
    pub(crate) fn of_file(documents: u32, lengths: u64, mut tokens: u64, mean_length: f64) -> Option<Self> {
        if tokens == 0 {
            tokens = if mean_length > 0.0 { (mean_length * f64::from(documents)).round() as u64 } else { lengths };
        }
        let has_own_mean = mean_length > 0.0 && mean_length != tokens as f64 / f64::from(documents);
        let mean_bits = has_own_mean.then(|| mean_length.to_bits());
        let totals = StatedTotals { documents, lengths, tokens, mean_bits };
        (lengths > 0 && (tokens != lengths || has_own_mean)).then_some(Self { docs: 0..documents, lengths, totals })
    }

    /// Whether it could belong to a segment with so many documents, of this total length.
    pub(super) fn fits(&self, documents: u32, lengths: u64) -> bool {
        self.docs.end <= documents && self.lengths <= lengths.min(self.totals.lengths) && self.totals.lengths > 0
    }

    /// The tokens that some of its documents stand for, given the sum of their lengths.
    pub(crate) fn tokens(&self, lengths: u64) -> u64 {
        let whole = u128::from(self.totals.lengths);
        ((u128::from(lengths) * u128::from(self.totals.tokens) + whole / 2) / whole) as u64
    }

    /// What those documents add to the sum behind the mean length, beyond their [`tokens`](Self::tokens).
    pub(crate) fn excess_of_mean(&self, lengths: u64) -> f64 {
        let Some(bits) = self.totals.mean_bits else { return 0.0 };
        let share = lengths as f64 / self.totals.lengths as f64;
        share * f64::from_bits(bits) * f64::from(self.totals.documents) - self.tokens(lengths) as f64
    }
}
