//! BM25 and query likelihood as Anserini has them from Lucene: with lengths of one byte, and in single precision.

use super::{BoundRow, Interval, LENGTH_CLASSES, Model, Real, ScoreForm, Scorer};
use crate::simd::Simd;

/// How far single precision can move a score, as a share of the numbers that it is made of.
const ROUNDING: f64 = 1e-6;

/// What Lucene keeps of a length: all of a short one, and otherwise the four highest bits of the excess.
#[inline]
fn one_byte(length: u32) -> u32 {
    const EXACT: u32 = 24;
    let Some(excess) = length.checked_sub(EXACT) else { return length };
    let dropped_bits = (u32::BITS - excess.leading_zeros()).saturating_sub(4);
    EXACT + (excess >> dropped_bits << dropped_bits)
}

/// `range` gives limits from those of a frequency and a length, apart from rounding.
#[inline(always)]
fn widen_by(
    simd: Simd,
    lengths: &BoundRow,
    first_class: usize,
    bounds: &mut BoundRow,
    range: impl Fn(Interval) -> Interval,
) {
    simd.run(
        #[inline(always)]
        || {
            let kept = |length: f64| f64::from(one_byte(length as u32));
            for class in first_class..LENGTH_CLASSES {
                bounds.widen(class, range(Interval::new(kept(lengths.low[class]), kept(lengths.high[class]))));
            }
        },
    );
}

/// BM25 for a term whose weight is 1.
struct SingleSaturation {
    k1: f32,
    b: f32,
    mean_length: f32,
}

impl SingleSaturation {
    fn weighted(&self, weight: f32, tf: u32, length: u32) -> f64 {
        let Self { k1, b, mean_length } = *self;
        let inverse_knee = 1.0 / (k1 * ((1.0 - b) + b * one_byte(length) as f32 / mean_length));
        (weight - weight / (1.0 + tf as f32 * inverse_knee)).into()
    }

    fn constants(&self) -> [f64; 3] {
        [self.k1, self.b, self.mean_length].map(f64::from)
    }

    #[inline(always)]
    fn range(&self, weight: f64, tf: Interval, length: Interval) -> Interval {
        let [k1, b, mean_length] = self.constants();
        let error = weight * ROUNDING + f64::from(f32::MIN_POSITIVE);
        (super::bm25::pivoted(length, mean_length, b) * k1 / tf + 1.0).under(weight) + Interval::new(-error, error)
    }
}

impl Scorer for SingleSaturation {
    fn raw_score(&self, tf: u32, length: u32) -> f64 {
        self.weighted(1.0, tf, length)
    }

    fn widen(&self, simd: Simd, tf: Interval, lengths: &BoundRow, first_class: usize, bounds: &mut BoundRow) {
        widen_by(simd, lengths, first_class, bounds, |length| self.range(1.0, tf, length));
    }
}

struct SingleBm25 {
    saturation: SingleSaturation,
    weight: f32,
}

impl Scorer for SingleBm25 {
    fn raw_score(&self, tf: u32, length: u32) -> f64 {
        self.saturation.weighted(self.weight, tf, length)
    }

    fn widen(&self, simd: Simd, tf: Interval, lengths: &BoundRow, first_class: usize, bounds: &mut BoundRow) {
        widen_by(simd, lengths, first_class, bounds, |length| self.saturation.range(self.weight.into(), tf, length));
    }

    fn form(&self) -> ScoreForm<'_> {
        // Below this, rounding is no longer in proportion to the weight.
        const LEAST_SCALED: f32 = 1e-20;
        if self.weight < LEAST_SCALED {
            return ScoreForm::General;
        }
        let key = ("BM25 in single precision", self.saturation.constants());
        ScoreForm::Scaled { shape: &self.saturation, key, factor: self.weight.into() }
    }
}

pub(crate) fn bm25(k1: f64, b: f64) -> Model {
    Model::of_scorer(move |term| SingleBm25 {
        saturation: SingleSaturation { k1: k1 as f32, b: b as f32, mean_length: term.mean_length as f32 },
        weight: term.raw_weight as f32 * term.lucene_idf() as f32,
    })
}

/// Only the terms that a document holds count, and none counts below 0.
struct ClippedDirichlet {
    mu: f64,
    pseudo_count: f64,
    weight: f64,
}

impl ClippedDirichlet {
    #[inline(always)]
    fn unrounded<R: Real>(&self, tf: R, length: R) -> R {
        (((tf / self.pseudo_count + 1.0).ln() + (length + self.mu).under(self.mu).ln()) * self.weight).at_least(0.0)
    }
}

impl Scorer for ClippedDirichlet {
    fn raw_score(&self, tf: u32, length: u32) -> f64 {
        (self.unrounded(f64::from(tf), one_byte(length).into()) as f32).into()
    }

    fn widen(&self, simd: Simd, tf: Interval, lengths: &BoundRow, first_class: usize, bounds: &mut BoundRow) {
        let least = f64::from(f32::MIN_POSITIVE);
        widen_by(simd, lengths, first_class, bounds, |length| {
            self.unrounded(tf, length) * Interval::new(1.0 - ROUNDING, 1.0 + ROUNDING) + Interval::new(-least, least)
        });
    }
}

pub(crate) fn query_likelihood(mu: f64) -> Model {
    let mu = f64::from(mu as f32);
    Model::of_scorer(move |term| ClippedDirichlet {
        mu,
        pseudo_count: mu * ((term.cf + 1.0) / (term.tokens + 1.0)),
        weight: (term.raw_weight as f32).into(),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_byte_holds_short_lengths_exactly_and_rounds_the_others_down() {
        let kept = [0, 23, 39, 40, 41, 57, 100, 1000].map(super::one_byte);
        assert_eq!(kept, [0, 23, 39, 40, 40, 56, 96, 984]);
    }
}
