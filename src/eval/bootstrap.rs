//! Bootstrap confidence intervals of a mean over topics.

use std::ops::RangeInclusive;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

/// How many samples may be asked for. Fewer say nothing of the tails, and the mean of each is kept in memory.
pub(crate) const BOOTSTRAP_SAMPLES: RangeInclusive<usize> = 100..=10_000_000;

/// The percentile interval, at a confidence of `1 - alpha`. One value has none.
///
/// The same seed draws the same topics, so an interval does not depend on what else is compared.
pub(super) fn percentile_interval(values: &[f64], alpha: f64, samples: usize, seed: u64) -> Option<[f64; 2]> {
    if values.len() < 2 {
        return None;
    }
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut means = Vec::with_capacity(samples);
    for _ in 0..samples {
        let mut sum = 0.0;
        for _ in values {
            // This scales 64 random bits to a place, without a division.
            let place = (u128::from(random.next_u64()) * values.len() as u128) >> 64;
            sum += values[place as usize];
        }
        means.push(sum / values.len() as f64);
    }
    means.sort_unstable_by(f64::total_cmp);
    Some([quantile(&means, alpha / 2.0), quantile(&means, 1.0 - alpha / 2.0)])
}

/// It interpolates between neighbours, as NumPy does.
fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = share * (sorted.len() - 1) as f64;
    let below = sorted[place.floor() as usize];
    let above = sorted[place.ceil() as usize];
    below + place.fract() * (above - below)
}
