//! The distribution of the studentized range: the highest of some normal means less the lowest, over their
//! estimated standard error.
//!
//! Its integrands are smooth and die away fast, so sums over evenly spaced points give ten digits or more.

use std::f64::consts::{PI, SQRT_2};

/// The normal density is negligible further than this from its centre.
const NORMAL_REACH: f64 = 9.0;
const NORMAL_STEP: f64 = 0.125;
/// The chance of a wider range is too small for a float.
const WIDEST_RANGE: f64 = 56.0;
/// A term that is this much smaller than a sum does not change it.
const NEGLIGIBLE: f64 = 1e-17;

#[derive(Clone, Copy)]
pub(crate) struct StudentizedRange {
    /// How many means there are. At least 2.
    pub(crate) means: usize,
    /// The degrees of freedom of the standard error. At least 1.
    pub(crate) freedom: f64,
}

fn normal_cdf(z: f64) -> f64 {
    libm::erfc(-z / SQRT_2) / 2.0
}

impl StudentizedRange {
    /// The chance of a value above `q`.
    pub(crate) fn tail(self, q: f64) -> f64 {
        if q <= 0.0 {
            return 1.0;
        }
        // This averages over the logarithm of the estimated standard error, as a multiple of the true one.
        // It walks out from 0, where the density is highest, in steps of a quarter of the standard deviation.
        let step = 0.25 / (2.0 * self.freedom).sqrt();
        let mut sum = self.tail_with_known_error(q);
        let mut weights = 1.0;
        for direction in [-1.0, 1.0] {
            for steps in 1.. {
                let logarithm = direction * f64::from(steps) * step;
                let weight = (self.freedom * (logarithm - (2.0 * logarithm).exp_m1() / 2.0)).exp();
                if weight <= NEGLIGIBLE * sum {
                    break;
                }
                sum += weight * self.tail_with_known_error(q * logarithm.exp());
                weights += weight;
            }
        }
        (sum / weights).min(1.0)
    }

    /// The chance that the range of standard normal values is above `range`.
    fn tail_with_known_error(self, range: f64) -> f64 {
        if range > WIDEST_RANGE {
            return 0.0;
        }
        let others = self.means as f64 - 1.0;
        let points = ((range / 2.0 + 2.0 * NORMAL_REACH) / NORMAL_STEP) as u32;
        let mut sum = 0.0;
        for point in 0..=points {
            let highest = f64::from(point) * NORMAL_STEP - NORMAL_REACH;
            let below = normal_cdf(highest);
            let far_below = (normal_cdf(highest - range) / below).min(1.0);
            // This is 1 - (1 - far_below)^others, in a form that keeps its digits when it is small.
            let any_far_below = -(others * (-far_below).ln_1p()).exp_m1();
            sum += (-highest * highest / 2.0).exp() * below.powf(others) * any_far_below;
        }
        self.means as f64 * sum * NORMAL_STEP / (2.0 * PI).sqrt()
    }

    /// The value whose tail is `alpha`.
    pub(crate) fn critical_value(self, alpha: f64) -> f64 {
        const HALVINGS: usize = 42;
        let mut low = 0.0;
        let mut high = 4.0;
        while self.tail(high) > alpha {
            low = high;
            high *= 2.0;
        }
        for _ in 0..HALVINGS {
            let middle = (low + high) / 2.0;
            if self.tail(middle) > alpha {
                low = middle;
            } else {
                high = middle;
            }
        }
        (low + high) / 2.0
    }
}
