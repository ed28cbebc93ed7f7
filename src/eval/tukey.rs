//! Tukey's HSD test for systems that share their topics.
//!
//! The model is a two-way ANOVA without interaction: a value is the sum of a system's effect, a topic's effect and an error.

use std::f64::consts::SQRT_2;

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::significance::Differences;
use super::studentized_range::StudentizedRange;

/// What the ANOVA of one measure says of the difference between any two systems.
pub(super) struct Anova {
    /// That of one system's mean: the root of the residual mean square over the number of topics.
    standard_error: f64,
    t: StudentsT,
    range: StudentizedRange,
    critical_range: f64,
}

impl Anova {
    /// `values` has each system's value for each topic. One system, or one topic, leaves no error to estimate.
    pub(super) fn fit(values: &[Vec<f64>], alpha: f64) -> Option<Self> {
        let systems = values.len() as f64;
        let topics = values[0].len() as f64;
        let freedom = (systems - 1.0) * (topics - 1.0);
        let t = StudentsT::new(0.0, 1.0, freedom).ok()?;

        // Taking off the first system's values changes no residual, and makes those of identical runs exactly 0.
        let mut centred = Vec::new();
        for own in values {
            let differences = Differences::between(own, &values[0]);
            let mean = differences.mean();
            centred.push(Vec::from_iter(differences.values().iter().map(|value| value - mean)));
        }
        let mut squares = 0.0;
        for topic in 0..values[0].len() {
            let effect = centred.iter().map(|own| own[topic]).sum::<f64>() / systems;
            squares += centred.iter().map(|own| (own[topic] - effect).powi(2)).sum::<f64>();
        }
        let standard_error = (squares / freedom / topics).sqrt();
        let range = StudentizedRange { means: values.len(), freedom };
        Some(Self { standard_error, t, range, critical_range: range.critical_value(alpha) })
    }

    /// The p-value of a difference in means, if it were the only one tested.
    pub(super) fn plain_p(&self, difference: f64) -> f64 {
        self.p_by(difference, |q| 2.0 * self.t.sf(q / SQRT_2))
    }

    /// Tukey's p-value, which allows for testing every pair.
    pub(super) fn tukey_p(&self, difference: f64) -> f64 {
        self.p_by(difference, |q| self.range.tail(q))
    }

    fn p_by(&self, difference: f64, tail: impl Fn(f64) -> f64) -> f64 {
        if difference == 0.0 {
            return 1.0;
        }
        if self.standard_error == 0.0 {
            return 0.0;
        }
        tail(difference.abs() / self.standard_error)
    }

    /// The intervals of all pairs hold together, with a confidence of `1 - alpha`.
    pub(super) fn interval(&self, difference: f64) -> [f64; 2] {
        let margin = self.critical_range * self.standard_error;
        [difference - margin, difference + margin]
    }
}
