//! What field models have in common, and `SingleFieldModel`.

use super::{Model, Scorer, Statistics};
use crate::error::{Error, Result};
use crate::simd::Simd;

/// The score of one query term, from its frequency in each field and the fields' lengths.
pub(crate) trait FieldScorer: Send + Sync {
    /// Whether it is given one more column after those of the fields, for the whole document.
    fn needs_totals(&self) -> bool {
        false
    }

    /// Writes a score for each document. `tfs` and `lengths` have a column for each field.
    fn score_each(&self, simd: Simd, tfs: &[Vec<u32>], lengths: &[Vec<u32>], scores: &mut [f64]);

    /// Writes close limits on each of those scores, if that is quicker.
    fn bound_each(&self, simd: Simd, tfs: &[Vec<u32>], lengths: &[Vec<u32>], lows: &mut [f64], highs: &mut [f64]) {
        self.score_each(simd, tfs, lengths, lows);
        highs.copy_from_slice(lows);
    }

    /// Limits on every score, given the highest frequency and the greatest length in each column, if any are known.
    fn limits(&self, _max_tf: u32, _longest: &[f64]) -> Option<(f64, f64)> {
        None
    }
}

/// A plain model that sees only some fields.
struct Restricted {
    fields: Vec<usize>,
    inner: Box<dyn Scorer>,
}

impl FieldScorer for Restricted {
    fn score_each(&self, _: Simd, tfs: &[Vec<u32>], lengths: &[Vec<u32>], scores: &mut [f64]) {
        for (row, score) in scores.iter_mut().enumerate() {
            let sum = |columns: &[Vec<u32>]| {
                self.fields.iter().fold(0u32, |sum, &field| sum.saturating_add(columns[field][row]))
            };
            let tf = sum(tfs);
            *score = if tf == 0 { 0.0 } else { self.inner.score(tf, sum(lengths)) };
        }
    }
}

/// A plain model that sees only some fields.
pub(crate) fn within_fields(inner: Model, fields: Vec<usize>) -> Result<Model> {
    if inner.scores_every_document() || inner.function.is_some() {
        return Err(Error::invalid(
            "SingleFieldModel cannot hold a model that scores whole documents, as QL does; use DirichletLM",
        ));
    }
    Ok(inner.clone().by_field(move |term, by_field| {
        let sum = |part: fn(&Statistics) -> f64| fields.iter().map(|&field| part(&by_field[field])).sum();
        Restricted {
            inner: inner.scorer(&term.in_fields(sum(|field| field.tokens), sum(|field| field.cf))),
            fields: fields.clone(),
        }
    }))
}
