//! Models of how often words come together: pBiL (Peng and others, SIGIR 2007) and the Markov random
//! field's (Metzler and Croft, SIGIR 2005).

use std::f64::consts::LOG2_E;

use super::dirichlet::Dirichlet;
use super::gamma::ln_factorial;
use super::scorer::finite_or_zero;
use super::{BoundRow, Interval, Model, Real, Scorer, Statistics};
use crate::simd::Simd;

/// Terrier takes a pair of words to occur once in so many documents.
const DOCUMENTS_PER_PAIR: f64 = 50.0;
const REMEMBERED_SCORES: usize = 256;

#[derive(Clone, Copy, Default)]
struct RememberedScore {
    tf: u32,
    length: u32,
    score: f64,
}

/// The binomial model of matches among a document's windows.
pub(crate) struct Binomial {
    pub(crate) window: f64,
    /// `c`, and the mean number of windows, if counts are normalised by length.
    pub(crate) normalisation: Option<(f64, f64)>,
    pub(crate) weight: f64,
}

impl Scorer for Binomial {
    fn raw_score(&self, matches: u32, length: u32) -> f64 {
        if matches == 0 {
            return 0.0;
        }
        let windows = (f64::from(length) - self.window + 1.0).max(1.0);
        let matches = if f64::from(matches) >= windows { windows - 0.1 } else { matches.into() };
        let (x, trials) = match self.normalisation {
            Some((c, mean_windows)) => (matches * (1.0 + c * mean_windows / windows).lg(), mean_windows),
            None => (matches, windows),
        };
        let trials = if trials == 1.0 { 2.0 } else { trials };
        let information = |x: f64| {
            let arrangements = ln_factorial(x) + ln_factorial(trials - x) - ln_factorial(trials);
            LOG2_E * (arrangements - x * (1.0 / trials).ln() - (trials - x) * (1.0 - 1.0 / trials).ln()) / (1.0 + x)
        };
        // Normalising can give more matches than trials. Where that has no value, every trial matched.
        let score = information(x);
        self.weight * if score.is_finite() { score } else { information(trials) }
    }

    fn score_each(&self, tfs: &[u32], lengths: &[u32], scores: &mut [f64]) {
        // The formula is slow, and the same few pairs come again and again.
        let mut known = [RememberedScore::default(); REMEMBERED_SCORES];
        for ((score, &tf), &length) in scores.iter_mut().zip(tfs).zip(lengths) {
            let hash = tf.wrapping_mul(97).wrapping_add(length);
            let slot = &mut known[hash as usize % REMEMBERED_SCORES];
            if slot.tf != tf || slot.length != length {
                *slot = RememberedScore { tf, length, score: finite_or_zero(self.raw_score(tf, length)) };
            }
            *score = slot.score;
        }
    }

    /// Its large terms nearly cancel, so intervals would say nothing.
    fn widen(&self, _: Simd, _: Interval, _: &BoundRow, _: usize, bounds: &mut BoundRow) {
        *bounds = BoundRow::UNKNOWN;
    }
}

pub(crate) fn pbil() -> Model {
    Model::of_scorer(|term| Binomial { window: term.window, normalisation: None, weight: term.weight })
}

pub(crate) fn pbil2(c: f64) -> Model {
    Model::of_scorer(move |term| Binomial {
        window: term.window,
        normalisation: Some((c, term.mean_length)),
        weight: term.weight,
    })
}

/// Dirichlet smoothing for a pair of words, whose true frequency is not looked up.
pub(crate) fn markov(mu: f64, collection: &Statistics, weight: f64) -> impl Scorer + use<> {
    Dirichlet { mu, background: collection.documents / DOCUMENTS_PER_PAIR / collection.tokens, weight }
}

pub(crate) fn mrf(mu: f64) -> Model {
    Model::of_scorer(move |term| markov(mu, term, term.weight))
}

/// MRF as Terrier has it, which gives every entry a weight of 1.
pub(crate) fn unweighted_mrf(mu: f64) -> Model {
    Model::of_scorer(move |term| markov(mu, term, 1.0))
}
