//! From a formula to what matchers call: exact scores and bounds, a batch at a time.

use super::real::{larger, smaller};
use super::{Interval, Real};
use crate::simd::Simd;

/// How many classes document lengths are sorted into.
pub(crate) const LENGTH_CLASSES: usize = 64;

/// How many classes the widest vector holds.
const LANES: usize = 8;

/// A lower and an upper limit for each class of length.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BoundRow {
    /// The lower limits.
    pub(crate) low: [f64; LENGTH_CLASSES],
    /// The upper limits.
    pub(crate) high: [f64; LENGTH_CLASSES],
}

impl BoundRow {
    /// Limits that hold nothing, ready to be widened.
    pub(crate) const EMPTY: Self = Self { low: [f64::INFINITY; _], high: [f64::NEG_INFINITY; _] };

    /// Limits that say nothing, so that the postings themselves are measured.
    pub(crate) const UNKNOWN: Self = Self { low: Self::EMPTY.high, high: Self::EMPTY.low };

    /// Widens one class's limits to hold `scores`.
    #[inline(always)]
    pub(super) fn widen(&mut self, class: usize, scores: Interval) {
        let (low, high) = scores.limits();
        self.low[class] = smaller(self.low[class], low);
        self.high[class] = larger(self.high[class], high);
    }
}

/// The score of one query term in one document.
pub trait Formula: Send + Sync + 'static {
    /// Mark this `#[inline(always)]`, so that bounds are worked out in vectors.
    fn score<R: Real>(&self, tf: R, length: R) -> R;
}

#[inline(always)]
pub(super) fn finite_or_zero(score: f64) -> f64 {
    if score.is_finite() { score } else { 0.0 }
}

/// What a term's scores are known to look like, if that makes their bounds cheaper or closer.
#[derive(Clone, Copy)]
pub(crate) enum ScoreForm<'a> {
    General,
    /// This much for each occurrence, whatever the length.
    PerOccurrence(f64),
    /// `factor` times the score of a shape that other terms have too. It is asked for limits over whole classes of
    /// frequency.
    Scaled {
        shape: &'a dyn Scorer,
        key: ShapeKey<'a>,
        factor: f64,
    },
}

/// Tells one shape from another: a model's name, and its constants.
pub(crate) type ShapeKey<'a> = (&'a str, [f64; 3]);

/// A [`Formula`] behind one indirect call per batch.
pub(crate) trait Scorer: Send + Sync {
    /// The formula's value, finite or not.
    fn raw_score(&self, tf: u32, length: u32) -> f64;

    /// The score. Where there is no finite one, a built-in model gives 0, and a user's gives `NO_SCORE`.
    #[inline(always)]
    fn score(&self, tf: u32, length: u32) -> f64 {
        finite_or_zero(self.raw_score(tf, length))
    }

    /// Writes the score of each pair of frequency and length.
    fn score_each(&self, tfs: &[u32], lengths: &[u32], scores: &mut [f64]) {
        for ((score, &tf), &length) in scores.iter_mut().zip(tfs).zip(lengths) {
            *score = self.score(tf, length);
        }
    }

    /// Widens `bounds` to hold every score with a frequency in `tf`, for the classes of `lengths`
    /// from `first_class` on. Limits become infinite where the formula may leave its domain.
    fn widen(&self, simd: Simd, tf: Interval, lengths: &BoundRow, first_class: usize, bounds: &mut BoundRow);

    /// It must agree with the scores, apart from rounding.
    fn form(&self) -> ScoreForm<'_> {
        ScoreForm::General
    }
}

/// A formula whose form is known.
pub(super) struct Formed<F> {
    pub(super) formula: F,
    pub(super) form: fn(&F) -> ScoreForm<'_>,
}

impl<F: Formula> Scorer for Formed<F> {
    #[inline(always)]
    fn raw_score(&self, tf: u32, length: u32) -> f64 {
        self.formula.raw_score(tf, length)
    }

    fn widen(&self, simd: Simd, tf: Interval, lengths: &BoundRow, first_class: usize, bounds: &mut BoundRow) {
        self.formula.widen(simd, tf, lengths, first_class, bounds);
    }

    fn form(&self) -> ScoreForm<'_> {
        (self.form)(&self.formula)
    }
}

impl<F: Formula> Scorer for F {
    #[inline(always)]
    fn raw_score(&self, tf: u32, length: u32) -> f64 {
        Formula::score(self, f64::from(tf), f64::from(length))
    }

    fn widen(&self, simd: Simd, tf: Interval, lengths: &BoundRow, first_class: usize, bounds: &mut BoundRow) {
        simd.run(
            #[inline(always)]
            || {
                for class in first_class / LANES * LANES..LENGTH_CLASSES {
                    let length = Interval::new(lengths.low[class], lengths.high[class]);
                    bounds.widen(class, Formula::score(self, tf, length));
                }
            },
        );
    }
}
