//! Paired tests on per-topic differences, and corrections for making several.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// Up to so many topics, Wilcoxon's test is always exact.
const ALWAYS_EXACT: usize = 13;
/// Up to so many, it is exact if there are no ties or zeros.
const EXACT_WITHOUT_TIES: usize = 50;

/// A test of the centre of differences. All but `Tost` are two-sided, and ask whether it is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Test {
    /// Student's paired t-test.
    T,
    /// Wilcoxon's signed-rank test.
    Wilcoxon,
    /// Fisher's randomisation test of the mean.
    Randomisation,
    /// Two one-sided t-tests of whether the mean is within a margin of zero (Schuirmann, 1987).
    Tost,
    /// Tukey's honestly significant difference, between all pairs of systems.
    Tukey,
}

/// How the confidence interval of a mean difference is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum IntervalMethod {
    /// From Student's t.
    T,
    /// From the percentiles of the mean over topics that are drawn with replacement.
    Bootstrap,
    /// From the studentized range. It goes only with Tukey's test.
    Tukey,
}

/// A correction for a family of tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Correction {
    /// Holm's step-down method.
    Holm,
    /// Bonferroni's.
    Bonferroni,
    /// Benjamini and Hochberg's control of the false discovery rate.
    Bh,
    /// No correction.
    None,
}

/// One system's value minus another's, for each topic.
pub(crate) struct Differences(Vec<f64>);

/// How widely differences vary.
struct Spread {
    /// Their standard deviation.
    deviation: f64,
    /// That of their t statistic.
    distribution: StudentsT,
}

impl Differences {
    /// Differences are rounded to 12 places, so that 0.3 - 0.2 ties with 0.2 - 0.1.
    pub(crate) fn between(system: &[f64], baseline: &[f64]) -> Self {
        Self(system.iter().zip(baseline).map(|(ours, theirs)| ((ours - theirs) * 1e12).round() / 1e12).collect())
    }

    /// The differences.
    pub(crate) fn values(&self) -> &[f64] {
        &self.0
    }

    /// Their mean.
    pub(crate) fn mean(&self) -> f64 {
        self.0.iter().fold(0.0, |sum, value| sum + value) / self.0.len() as f64
    }

    /// One topic has none.
    fn spread(&self) -> Option<Spread> {
        let mean = self.mean();
        let freedom = self.0.len() as f64 - 1.0;
        let squares: f64 = self.0.iter().map(|value| (value - mean).powi(2)).sum();
        let is_constant = self.0.iter().all(|&value| value == self.0[0]);
        let deviation = if is_constant { 0.0 } else { (squares / freedom).sqrt() };
        let distribution = StudentsT::new(0.0, 1.0, freedom).ok()?;
        Some(Spread { deviation, distribution })
    }

    /// Cohen's d for paired samples: the mean over the standard deviation.
    pub(crate) fn effect_size(&self) -> Option<f64> {
        let deviation = self.spread()?.deviation;
        (deviation > 0.0).then(|| self.mean() / deviation)
    }

    /// The t interval of the mean, at a confidence of `1 - alpha`.
    pub(crate) fn interval(&self, alpha: f64) -> Option<[f64; 2]> {
        let Spread { deviation, distribution } = self.spread()?;
        let margin = distribution.inverse_cdf(1.0 - alpha / 2.0) * deviation / (self.0.len() as f64).sqrt();
        Some([self.mean() - margin, self.mean() + margin])
    }

    fn changed(&self) -> Vec<f64> {
        self.0.iter().copied().filter(|&value| value != 0.0).collect()
    }

    /// The p-value of Wilcoxon's signed-rank test.
    pub(crate) fn wilcoxon_test(&self) -> f64 {
        let changed = self.changed();
        if changed.is_empty() { 1.0 } else { wilcoxon(changed, self.0.len()) }
    }

    /// The p-value of the randomisation test.
    pub(crate) fn randomisation_test(&self, trials: usize, seed: u64) -> f64 {
        let changed = self.changed();
        if changed.is_empty() { 1.0 } else { randomisation(&changed, trials, seed) }
    }

    /// The larger p-value of two one-sided t-tests: that the mean is above `-margin`, and that it is below `margin`.
    /// One topic has none.
    pub(crate) fn equivalence_test(&self, margin: f64) -> Option<f64> {
        let Spread { deviation, distribution } = self.spread()?;
        if deviation == 0.0 {
            return Some(if self.0[0].abs() < margin { 0.0 } else { 1.0 });
        }
        // The nearer margin gives the larger p-value.
        let t = (margin - self.mean().abs()) * (self.0.len() as f64).sqrt() / deviation;
        Some(distribution.sf(t))
    }

    /// The p-value of the t-test. One topic has none, unless its difference is 0.
    pub(crate) fn t_test(&self) -> Option<f64> {
        if self.changed().is_empty() {
            return Some(1.0);
        }
        let Spread { deviation, distribution } = self.spread()?;
        if deviation == 0.0 {
            return Some(0.0);
        }
        let t = self.mean().abs() * (self.0.len() as f64).sqrt() / deviation;
        Some(2.0 * distribution.sf(t))
    }
}

/// Zeros are dropped, and ties share their mean rank. Like SciPy, it is exact for up to 13 topics, or
/// up to 50 with no ties or zeros, and otherwise normal with no continuity correction.
fn wilcoxon(mut changed: Vec<f64>, topics: usize) -> f64 {
    changed.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
    // Twice a mean rank is a whole number.
    let mut ranks = Vec::new();
    let mut positive = 0;
    let mut tie_term = 0.0;
    for tied in changed.chunk_by(|a, b| a.abs() == b.abs()) {
        let rank = 2 * ranks.len() + tied.len() + 1;
        positive += rank * tied.iter().filter(|&&value| value > 0.0).count();
        tie_term += (tied.len() as f64).powi(3) - tied.len() as f64;
        ranks.extend(std::iter::repeat_n(rank, tied.len()));
    }
    let count = ranks.len() as f64;
    let all = ranks.iter().sum::<usize>();
    let smaller = positive.min(all - positive);
    let has_ties_or_zeros = tie_term > 0.0 || ranks.len() < topics;
    let is_exact = topics <= ALWAYS_EXACT || topics <= EXACT_WITHOUT_TIES && !has_ties_or_zeros;
    if !is_exact {
        let variance = (count * (count + 1.0) * (2.0 * count + 1.0) - tie_term / 2.0) / 24.0;
        return libm::erfc((all as f64 / 4.0 - smaller as f64 / 2.0) / (2.0 * variance).sqrt());
    }
    let mut ways = vec![0.0; smaller + 1];
    ways[0] = 1.0;
    for rank in ranks {
        for sum in (rank..=smaller).rev() {
            ways[sum] += ways[sum - rank];
        }
    }
    (2.0 * ways.iter().sum::<f64>() / count.exp2()).min(1.0)
}

/// Tries every choice of signs if there are no more than `trials`, and otherwise that many at random.
fn randomisation(changed: &[f64], trials: usize, seed: u64) -> f64 {
    // Each bit of `signs` is moved to the sign bit of its value.
    let signed_sum = |values: &[f64], signs: u64| {
        values.iter().zip(0..).map(|(value, bit)| f64::from_bits(value.to_bits() ^ (signs >> bit << 63))).sum::<f64>()
    };
    let rounding = 1e-11 * changed.iter().map(|value| value.abs()).sum::<f64>();
    let observed = changed.iter().sum::<f64>().abs();
    let is_as_extreme = |sum: &f64| sum.abs() >= observed - rounding;
    if changed.len() <= trials.ilog2() as usize {
        let sums = (0..1 << changed.len()).map(|signs| signed_sum(changed, signs));
        return sums.filter(is_as_extreme).count() as f64 / (changed.len() as f64).exp2();
    }
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let sums = (0..trials).map(|_| changed.chunks(64).map(|values| signed_sum(values, random.next_u64())).sum());
    // The observed signs count as one more trial, so the p-value is never too small.
    (1 + sums.filter(is_as_extreme).count()) as f64 / (1 + trials) as f64
}

impl Correction {
    /// The adjusted form of each p-value of a family.
    pub(crate) fn apply(self, p_values: &[f64]) -> Vec<f64> {
        let mut adjusted = p_values.to_vec();
        let size = p_values.len() as f64;
        let mut order: Vec<usize> = (0..p_values.len()).collect();
        order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
        match self {
            Self::None => {}
            Self::Bonferroni => {
                for p in &mut adjusted {
                    *p *= size;
                }
            }
            Self::Holm => {
                let mut highest = 0f64;
                for (rank, &test) in order.iter().enumerate() {
                    highest = highest.max(p_values[test] * (size - rank as f64));
                    adjusted[test] = highest;
                }
            }
            Self::Bh => {
                let mut lowest = 1f64;
                for (rank, &test) in order.iter().enumerate().rev() {
                    lowest = lowest.min(p_values[test] * size / (rank + 1) as f64);
                    adjusted[test] = lowest;
                }
            }
        }
        adjusted.into_iter().map(|p| p.min(1.0)).collect()
    }
}
