//! Several systems on the same topics, each compared with the first.

use serde::Serialize;

use super::significance::{Correction, Differences, Test};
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
    /// The correction.
    pub(crate) correction: Correction,
    /// What is corrected together.
    pub(crate) family: Family,
    /// The level of significance.
    pub(crate) alpha: f64,
    /// The randomisation test's number of trials.
    pub(crate) trials: usize,
    /// Its seed.
    pub(crate) seed: u64,
}

/// One system against the baseline, on one measure.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Contrast {
    /// The mean difference.
    pub(crate) difference: f64,
    /// Its confidence interval, which is not corrected.
    pub(crate) interval: Option<[f64; 2]>,
    /// Cohen's d for paired samples.
    pub(crate) effect_size: Option<f64>,
    /// The p-value.
    pub(crate) p: Option<f64>,
    /// The p-value after correction.
    pub(crate) adjusted_p: Option<f64>,
    /// Whether that is below alpha.
    pub(crate) significant: bool,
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
        for family in cells.chunks_mut(measures_in_family) {
            correct(family, &protocol);
        }
        let topics = baseline.topics.keys().cloned().collect();
        let systems = systems.iter().map(|(name, _)| name.clone());
        Ok(Self { systems: systems.collect(), measures, topics, protocol, cells })
    }

    /// The test, the correction and the family, in words.
    pub(crate) fn method(&self) -> String {
        let Protocol { test, correction, family, alpha, trials, seed } = self.protocol;
        let test = match test {
            Test::T => "paired t-test".into(),
            Test::Wilcoxon => "Wilcoxon signed-rank test".into(),
            Test::Randomisation => format!("paired randomisation test with {trials} trials and seed {seed}"),
        };
        let correction = match correction {
            Correction::Holm => "Holm",
            Correction::Bonferroni => "Bonferroni",
            Correction::Bh => "Benjamini-Hochberg",
            Correction::None => "no",
        };
        let (size, scope) = match family {
            Family::Measure => (self.systems.len() - 1, "for each measure"),
            Family::All => ((self.systems.len() - 1) * self.measures.len(), "across all measures"),
        };
        let noun = if size == 1 { "comparison" } else { "comparisons" };
        format!(
            "two-sided {test}, p < {alpha}, {correction} correction over the {size} {noun} with the baseline {scope}"
        )
    }
}

/// Corrects the p-values of one family of tests, and says which are significant.
fn correct(family: &mut [Vec<SystemScore>], protocol: &Protocol) {
    let contrasts: Vec<&mut Contrast> = family.iter_mut().flatten().filter_map(|cell| cell.contrast.as_mut()).collect();
    let p_values: Vec<f64> = contrasts.iter().map(|contrast| contrast.p.unwrap_or(1.0)).collect();
    for (contrast, adjusted) in contrasts.into_iter().zip(protocol.correction.apply(&p_values)) {
        if contrast.p.is_some() {
            contrast.adjusted_p = Some(adjusted);
            contrast.significant = adjusted < protocol.alpha;
        }
    }
}

fn column(systems: &[(String, Evaluation)], measure: &Measure, protocol: &Protocol) -> Vec<SystemScore> {
    let values: Vec<Vec<f64>> = systems.iter().map(|(_, evaluation)| evaluation.per_topic(measure).collect()).collect();
    let mean = |values: &Vec<f64>| measure.combine(values.iter().copied());
    let best = measure.direction() * values.iter().map(|own| measure.direction() * mean(own)).fold(f64::MIN, f64::max);
    let contrast = |own: &[f64]| {
        let differences = Differences::between(own, &values[0]);
        let gains = || differences.values().iter().map(|value| value * measure.direction());
        let wins = gains().filter(|&gain| gain > 0.0).count();
        let losses = gains().filter(|&gain| gain < 0.0).count();
        Contrast {
            difference: differences.mean(),
            interval: differences.interval(protocol.alpha),
            effect_size: differences.effect_size(),
            p: differences.p_value(protocol.test, protocol.trials, protocol.seed),
            adjusted_p: None,
            significant: false,
            wins,
            ties: own.len() - wins - losses,
            losses,
        }
    };
    let cell = |(system, own): (usize, &Vec<f64>)| SystemScore {
        mean: mean(own),
        best: measure.format(mean(own)) == measure.format(best),
        contrast: (system > 0).then(|| contrast(own)),
        per_topic: own.clone(),
    };
    values.iter().enumerate().map(cell).collect()
}
