//! A typed formula as what matchers call.

use super::factors::TermFactors;
use super::graph::Variable;
use super::program::{TermProgram, proper_or_none};
use crate::model::{BoundRow, FieldScorer, Interval, Real, ScoreForm, Scorer};
use crate::simd::Simd;

impl Scorer for TermProgram {
    fn raw_score(&self, tf: u32, length: u32) -> f64 {
        let mut score = [0.0];
        Scorer::score_each(self, &[tf], &[length], &mut score);
        score[0]
    }

    fn score(&self, tf: u32, length: u32) -> f64 {
        proper_or_none(self.raw_score(tf, length))
    }

    fn score_each(&self, tfs: &[u32], lengths: &[u32], scores: &mut [f64]) {
        let column = |variable| match variable {
            Variable::Tf(None) => Some(tfs),
            Variable::Length(None) => Some(lengths),
            _ => None,
        };
        self.values(&column, scores);
    }

    fn widen(&self, simd: Simd, tf: Interval, lengths: &BoundRow, first_class: usize, bounds: &mut BoundRow) {
        let range = |variable| if variable == Variable::Tf(None) { tf } else { Interval::of(f64::NAN) };
        Self::widen(self, simd, lengths, first_class, &range, bounds);
    }
}

/// A formula that is a factor times a shape.
pub(super) struct Factored(pub(super) TermProgram, pub(super) Option<TermFactors>);

impl Scorer for Factored {
    fn raw_score(&self, tf: u32, length: u32) -> f64 {
        self.0.raw_score(tf, length)
    }

    fn score(&self, tf: u32, length: u32) -> f64 {
        self.0.score(tf, length)
    }

    fn score_each(&self, tfs: &[u32], lengths: &[u32], scores: &mut [f64]) {
        Scorer::score_each(&self.0, tfs, lengths, scores);
    }

    fn widen(&self, simd: Simd, tf: Interval, lengths: &BoundRow, first_class: usize, bounds: &mut BoundRow) {
        Scorer::widen(&self.0, simd, tf, lengths, first_class, bounds);
    }

    fn form(&self) -> ScoreForm<'_> {
        self.1.as_ref().map_or(ScoreForm::General, TermFactors::form)
    }
}

impl TermProgram {
    /// Limits over the first so many classes of `lengths`, where each field's length is anything up to its `longest`.
    pub(crate) fn limits_over(&self, lengths: &BoundRow, classes: usize, max_tf: u32, longest: &[f64]) -> (f64, f64) {
        let range = |variable| match variable {
            Variable::Length(Some(field)) => Interval::new(0.0, longest[field]),
            Variable::Tf(None) => Interval::new(1.0, max_tf.into()),
            _ => Interval::new(0.0, max_tf.into()),
        };
        let mut bounds = BoundRow::EMPTY;
        Self::widen(self, Simd::best(), lengths, 0, &range, &mut bounds);
        let low = bounds.low[..classes].iter().copied().fold(f64::INFINITY, f64::min);
        (low, bounds.high[..classes].iter().copied().fold(f64::NEG_INFINITY, f64::max))
    }

    pub(crate) fn needs_fields(&self) -> bool {
        self.list.needs.fields
    }

    /// Writes each document's value, for a part that needs no frequency. `by_field` may be empty if it needs no field.
    pub(crate) fn of_lengths(&self, lengths: &[u32], by_field: &[Vec<u32>], values: &mut [f64]) {
        let column = |variable| match variable {
            Variable::Length(None) => Some(lengths),
            Variable::Length(Some(field)) => by_field.get(field).map(Vec::as_slice),
            _ => None,
        };
        self.values(&column, values);
    }
}

impl FieldScorer for TermProgram {
    fn needs_totals(&self) -> bool {
        true
    }

    fn score_each(&self, _: Simd, tfs: &[Vec<u32>], lengths: &[Vec<u32>], scores: &mut [f64]) {
        let column = |variable: Variable| {
            let columns = if matches!(variable, Variable::Tf(_)) { tfs } else { lengths };
            Some(&columns[variable.field().unwrap_or(columns.len() - 1)][..])
        };
        self.values(&column, scores);
    }

    fn limits(&self, max_tf: u32, longest: &[f64]) -> Option<(f64, f64)> {
        let any_length = BoundRow { low: [1.0; _], high: [*longest.last()?; _] };
        let (low, high) = self.limits_over(&any_length, 1, max_tf, longest);
        Some((low.min(0.0), high.max(0.0))).filter(|_| (high - low).is_finite())
    }
}
