//! Several systems on the same topics, each compared with the first, or with every other.

use serde::Serialize;

use super::bootstrap::percentile_interval;
use super::significance::{Correction, Differences, IntervalMethod, Test};
use super::tukey::Anova;
use super::{Evaluation, Measure};
use crate::error::{Error, Result};

/// Which tests are corrected together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Family {
    /// Those of one measure.
    Measure,
    /// All of them.
    All,
}

/// How systems are compared.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Protocol {
    /// The test.
    pub(crate) test: Test,
    /// The correction. Tukey's test has none but its own.
    pub(crate) correction: Correction,
    /// What is corrected together.
    pub(crate) family: Family,
    /// The level of significance.
    pub(crate) alpha: f64,
    /// The randomisation test's number of trials, and the bootstrap's number of samples.
    pub(crate) trials: usize,
    /// Their seed.
    pub(crate) seed: u64,
    /// For the equivalence test, the smallest difference that would matter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) margin: Option<f64>,
    /// How confidence intervals are found.
    pub(crate) interval: IntervalMethod,
}

impl Protocol {
    /// One minus the confidence of intervals. Each of the equivalence test's two sides takes the whole of alpha.
    pub(super) fn interval_alpha(&self) -> f64 {
        if self.test == Test::Tost { 2.0 * self.alpha } else { self.alpha }
    }
}

/// One system against another, on one measure.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Contrast {
    /// The mean difference.
    pub(crate) difference: f64,
    /// Its confidence interval, which is not corrected unless it is Tukey's.
    pub(crate) interval: Option<[f64; 2]>,
    /// Cohen's d for paired samples.
    pub(crate) effect_size: Option<f64>,
    /// The p-value.
    pub(crate) p: Option<f64>,
    /// The p-value after correction.
    pub(crate) adjusted_p: Option<f64>,
    /// Whether that shows a difference. In an equivalence test, it never does.
    pub(crate) significant: bool,
    /// In an equivalence test, whether that shows the difference to be within the margin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) equivalent: Option<bool>,
    /// The topics on which the system is better.
    pub(crate) wins: usize,
    /// Those on which it is the same.
    pub(crate) ties: usize,
    /// Those on which it is worse.
    pub(crate) losses: usize,
}

/// One system on one measure.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct SystemScore {
    /// The mean over topics.
    pub(crate) mean: f64,
    /// Whether no system is better, to four places.
    pub(crate) best: bool,
    /// How it differs from the baseline, unless it is the baseline.
    #[serde(flatten)]
    pub(crate) contrast: Option<Contrast>,
    /// If all pairs are compared, how it differs from each system after the baseline and before itself.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) against_others: Vec<Contrast>,
    /// The value for each topic.
    pub(crate) per_topic: Vec<f64>,
}

/// A table of results.
pub(crate) struct Comparison {
    /// The systems' names. The first is the baseline.
    pub(crate) systems: Vec<String>,
    /// The measures.
    pub(crate) measures: Vec<Measure>,
    /// The topics' ids.
    pub(crate) topics: Vec<String>,
    /// How it was tested.
    pub(crate) protocol: Protocol,
    /// For each measure, a cell for each system.
    pub(crate) cells: Vec<Vec<SystemScore>>,
}

impl Comparison {
    /// Compares evaluations that are all of the same topics.
    pub(crate) fn new(systems: &[(String, Evaluation)], measures: Vec<Measure>, protocol: Protocol) -> Result<Self> {
        for measure in &measures {
            measure.require_mean()?;
        }
        if systems.is_empty() || measures.is_empty() {
            return Err(Error::invalid("a comparison needs a system and a measure"));
        }
        let (baseline_name, baseline) = &systems[0];
        if let Some((name, _)) = systems.iter().find(|(_, other)| !other.topics.keys().eq(baseline.topics.keys())) {
            return Err(Error::invalid(format!(
                "{name} was asked other topics than {baseline_name}; run both on the same"
            )));
        }
        let mut cells: Vec<Vec<SystemScore>> =
            measures.iter().map(|measure| column(systems, measure, &protocol)).collect();
        let measures_in_family = if protocol.family == Family::All { measures.len() } else { 1 };
        if protocol.test != Test::Tukey {
            for family in cells.chunks_mut(measures_in_family) {
                correct(family, &protocol);
            }
        }
        let topics = baseline.topics.keys().cloned().collect();
        let systems = systems.iter().map(|(name, _)| name.clone());
        Ok(Self { systems: systems.collect(), measures, topics, protocol, cells })
    }

    /// Whether each system is tested against every other, and not only against the baseline.
    pub(crate) fn compares_all_pairs(&self) -> bool {
        self.protocol.test == Test::Tukey
    }

    /// Whether a small p-value shows equivalence, and not a difference.
    pub(crate) fn tests_equivalence(&self) -> bool {
        self.protocol.test == Test::Tost
    }

    /// Every test of the measure with this number: the system's number, that of the other system, and the result.
    /// Those against the baseline come first.
    pub(crate) fn contrasts(&self, measure: usize) -> Vec<(usize, usize, &Contrast)> {
        let mut contrasts = Vec::new();
        for (system, cell) in self.cells[measure].iter().enumerate() {
            for (other, contrast) in cell.contrast.iter().chain(&cell.against_others).enumerate() {
                contrasts.push((system, other, contrast));
            }
        }
        contrasts.sort_by_key(|&(system, other, _)| (other, system));
        contrasts
    }
}

/// Corrects the p-values of one family of tests, and says which show what was tested for.
fn correct(family: &mut [Vec<SystemScore>], protocol: &Protocol) {
    let contrasts: Vec<&mut Contrast> = family.iter_mut().flatten().filter_map(|cell| cell.contrast.as_mut()).collect();
    let p_values: Vec<f64> = contrasts.iter().map(|contrast| contrast.p.unwrap_or(1.0)).collect();
    for (contrast, adjusted) in contrasts.into_iter().zip(protocol.correction.apply(&p_values)) {
        if contrast.p.is_none() {
            continue;
        }
        contrast.adjusted_p = Some(adjusted);
        match &mut contrast.equivalent {
            Some(equivalent) => *equivalent = adjusted < protocol.alpha,
            None => contrast.significant = adjusted < protocol.alpha,
        }
    }
}

fn column(systems: &[(String, Evaluation)], measure: &Measure, protocol: &Protocol) -> Vec<SystemScore> {
    let values: Vec<Vec<f64>> = systems.iter().map(|(_, evaluation)| evaluation.per_topic(measure).collect()).collect();
    let mean = |values: &Vec<f64>| measure.combine(values.iter().copied());
    let best = measure.direction() * values.iter().map(|own| measure.direction() * mean(own)).fold(f64::MIN, f64::max);
    let is_tukey = protocol.test == Test::Tukey;
    let anova = if is_tukey { Anova::fit(&values, protocol.alpha) } else { None };

    let mut cells = Vec::new();
    for (system, own) in values.iter().enumerate() {
        let earlier = if is_tukey { system } else { system.min(1) };
        let differences = values[..earlier].iter().map(|other| Differences::between(own, other));
        let mut contrasts = differences.map(|differences| contrast(&differences, measure, protocol, anova.as_ref()));
        cells.push(SystemScore {
            mean: mean(own),
            best: measure.format(mean(own)) == measure.format(best),
            contrast: contrasts.next(),
            against_others: contrasts.collect(),
            per_topic: own.clone(),
        });
    }
    cells
}

/// Tukey's test needs `anova`, and corrects its own p-value. [`correct`] must follow any other.
fn contrast(differences: &Differences, measure: &Measure, protocol: &Protocol, anova: Option<&Anova>) -> Contrast {
    let Protocol { test, alpha, trials, seed, margin, .. } = *protocol;
    let difference = differences.mean();
    let interval = match protocol.interval {
        IntervalMethod::T => differences.interval(protocol.interval_alpha()),
        IntervalMethod::Bootstrap => percentile_interval(differences.values(), protocol.interval_alpha(), trials, seed),
        IntervalMethod::Tukey => anova.map(|anova| anova.interval(difference)),
    };
    let p = match test {
        Test::T => differences.t_test(),
        Test::Wilcoxon => Some(differences.wilcoxon_test()),
        Test::Randomisation => Some(differences.randomisation_test(trials, seed)),
        Test::Tost => margin.and_then(|margin| differences.equivalence_test(margin)),
        Test::Tukey => anova.map(|anova| anova.plain_p(difference)),
    };
    let adjusted_p = anova.map(|anova| anova.tukey_p(difference));
    let gains = || differences.values().iter().map(|value| value * measure.direction());
    Contrast {
        difference,
        interval,
        effect_size: differences.effect_size(),
        p,
        adjusted_p,
        significant: adjusted_p.is_some_and(|p| p < alpha),
        equivalent: (test == Test::Tost).then_some(false),
        wins: gains().filter(|&gain| gain > 0.0).count(),
        ties: gains().filter(|&gain| gain == 0.0).count(),
        losses: gains().filter(|&gain| gain < 0.0).count(),
    }
}
