//! A basic model of the weighted sum of each field's normalised frequency: BM25F (Zaragoza and others,
//! TREC 2004) and PL2F (Macdonald and others, CLEF 2005).

use super::basic::{self, Basic, BasicModel};
use super::normalisation::{self, Normalisation};
use super::{AfterEffect, part};
use crate::error::{Error, Result};
use crate::model::scorer::finite_or_zero;
use crate::model::{FieldScorer, Interval, Model, Real, Statistics};
use crate::simd::Simd;

struct NormalisedField {
    weight: f64,
    c: f64,
    statistics: Statistics,
}

struct PerField {
    basic: Basic,
    normalisation: Normalisation,
    fields: Vec<NormalisedField>,
}

impl PerField {
    #[inline(always)]
    fn score_as(
        &self,
        basic: BasicModel,
        normalisation: Normalisation,
        tfs: &[Vec<u32>],
        lengths: &[Vec<u32>],
        scores: &mut [f64],
    ) {
        scores.fill(0.0);
        for ((field, tfs), lengths) in self.fields.iter().zip(tfs).zip(lengths) {
            let NormalisedField { weight, c, statistics } = *field;
            for ((sum, &tf), &length) in scores.iter_mut().zip(tfs).zip(lengths) {
                let share = weight * normalisation.apply(f64::from(tf), f64::from(length), c, &statistics);
                *sum += if tf > 0 { share } else { 0.0 };
            }
        }
        for (row, score) in scores.iter_mut().enumerate() {
            let length = if basic == BasicModel::PoissonByLength {
                lengths.iter().map(|column| f64::from(column[row])).sum()
            } else {
                0.0
            };
            let information = finite_or_zero(self.basic.information_as(basic, *score, length));
            *score = if *score == 0.0 { 0.0 } else { information };
        }
    }

    /// PL2F's scores on intervals, whose logarithms vectorise. Returns false if they leave some score in doubt.
    #[inline(always)]
    fn bound_pl2f(&self, tfs: &[Vec<u32>], lengths: &[Vec<u32>], lows: &mut [f64], highs: &mut [f64]) -> bool {
        const WIDEST: f64 = 1e-6;
        lows.fill(0.0);
        highs.fill(0.0);
        for ((field, tfs), lengths) in self.fields.iter().zip(tfs).zip(lengths) {
            let NormalisedField { weight, c, statistics } = *field;
            for (((low, high), &tf), &length) in lows.iter_mut().zip(&mut *highs).zip(tfs).zip(lengths) {
                let frequency =
                    Normalisation::Two.apply(Interval::of(tf.into()), Interval::of(length.into()), c, &statistics);
                let (least, most) = (frequency * weight).limits();
                *low += if tf > 0 { least } else { 0.0 };
                *high += if tf > 0 { most } else { 0.0 };
            }
        }
        let mut are_close = true;
        for (low, high) in lows.iter_mut().zip(highs) {
            are_close &= *low > 0.0;
            let frequency = Interval::new(*low, *high);
            (*low, *high) =
                self.basic.information_as(BasicModel::PoissonLaplace, frequency, Interval::of(0.0)).limits();
            are_close &= *high - *low < WIDEST * high.abs();
        }
        are_close
    }
}

impl FieldScorer for PerField {
    fn score_each(&self, simd: Simd, tfs: &[Vec<u32>], lengths: &[Vec<u32>], scores: &mut [f64]) {
        match (self.basic.model, self.normalisation) {
            (BasicModel::Bm, Normalisation::Bm25) => simd.run(
                #[inline(always)]
                || self.score_as(BasicModel::Bm, Normalisation::Bm25, tfs, lengths, scores),
            ),
            (basic, normalisation) => self.score_as(basic, normalisation, tfs, lengths, scores),
        }
    }

    fn bound_each(&self, simd: Simd, tfs: &[Vec<u32>], lengths: &[Vec<u32>], lows: &mut [f64], highs: &mut [f64]) {
        let is_pl2f = self.basic.model == BasicModel::PoissonLaplace && self.normalisation == Normalisation::Two;
        let is_bounded = is_pl2f
            && simd.run(
                #[inline(always)]
                || self.bound_pl2f(tfs, lengths, lows, highs),
            );
        if !is_bounded {
            self.score_each(simd, tfs, lengths, lows);
            highs.copy_from_slice(lows);
        }
    }

    fn limits(&self, max_tf: u32, longest: &[f64]) -> Option<(f64, f64)> {
        let mut least = f64::INFINITY;
        let mut most = 0.0;
        for (field, &longest) in self.fields.iter().zip(longest) {
            let can_score = field.weight > 0.0 && field.statistics.cf > 0.0;
            if !can_score {
                continue;
            }
            let tf = Interval::new(1.0, max_tf.into());
            let length = Interval::new(1.0, longest);
            let (low, high) =
                (self.normalisation.apply(tf, length, field.c, &field.statistics) * field.weight).limits();
            least = least.min(low);
            most += high;
        }
        if !(least.is_normal() && least > 0.0 && most.is_finite()) {
            return None;
        }
        if self.basic.model == BasicModel::Bm {
            let top = self.basic.information_as(BasicModel::Bm, most, 0.0);
            return Some((top.min(0.0), top.max(0.0)));
        }
        // Narrow intervals keep the overstatement small.
        const STEP: f64 = 1.1;
        let mut lowest = 0f64;
        let mut highest = 0f64;
        let length = Interval::new(1.0, longest.iter().sum());
        while least <= most {
            let (low, high) =
                self.basic.information_as(self.basic.model, Interval::new(least, STEP * least), length).limits();
            lowest = lowest.min(low);
            highest = highest.max(high);
            least *= STEP;
        }
        Some((lowest, highest))
    }
}

/// `PerFieldNormWeightingModel(basic,normalisation)`.
#[derive(Clone, Copy)]
pub(crate) struct PerFieldParts {
    basic: BasicModel,
    normalisation: Normalisation,
}

/// What is chosen for one field.
pub(crate) struct FieldParameters {
    pub(crate) weight: f64,
    pub(crate) c: f64,
}

impl PerFieldParts {
    pub(crate) fn named(parts: &[&str]) -> Result<Self> {
        let &[basic, normalisation] = parts else {
            return Err(Error::invalid(
                "PerFieldNormWeightingModel takes a basic model and a normalisation, as in PerFieldNormWeightingModel(PL,2)",
            ));
        };
        let basic = part("basic model", "", basic, basic::NAMES)?;
        let normalisation = part("normalisation", "Normalisation", normalisation, normalisation::NAMES)?;
        Ok(Self { basic, normalisation })
    }

    pub(crate) fn takes_c_as_b(self) -> bool {
        self.normalisation == Normalisation::Bm25
    }

    pub(crate) fn model(self, parameters: Vec<FieldParameters>) -> Model {
        let Self { basic, normalisation } = self;
        let whole = super::Parts { basic, after: AfterEffect::None, normalisation }.model(1.0);
        let field = |(own, &statistics): (&FieldParameters, &Statistics)| NormalisedField {
            weight: own.weight,
            c: own.c,
            statistics,
        };
        whole.by_field(move |term, fields| PerField {
            basic: Basic::new(basic, term),
            normalisation,
            fields: parameters.iter().zip(fields).map(field).collect(),
        })
    }
}
