//! Several systems on the same topics, each held against the first.

use serde::Serialize;

use super::significance::{Correction, Differences, Test};
use super::{Evaluation, Measure};
use crate::error::{Error, Result};

/// Which tests are corrected together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// Those of one measure.
    Measure,
    /// All of them.
    All,
}

/// How systems are compared.
#[derive(Clone, Debug, Serialize)]
pub struct Protocol {
    /// The test.
    pub test: Test,
    /// The correction.
    pub correction: Correction,
    /// What is corrected together.
    pub family: Family,
    /// The level of significance.
    pub alpha: f64,
    /// The randomisation test's number of trials.
    pub trials: usize,
    /// Its seed.
    pub seed: u64,
}

/// One system against the baseline, on one measure.
#[derive(Clone, Debug, Serialize)]
pub struct Contrast {
    /// The mean difference.
    pub difference: f64,
    /// Its confidence interval, which is not corrected.
    pub interval: Option<[f64; 2]>,
    /// Cohen's d for paired samples.
    pub effect_size: Option<f64>,
    /// The p-value.
    pub p: Option<f64>,
    /// The p-value after correction.
    pub adjusted_p: Option<f64>,
    /// Whether that is below alpha.
    pub significant: bool,
    /// The topics on which the system is better.
    pub wins: usize,
    /// Those on which it is the same.
    pub ties: usize,
    /// Those on which it is worse.
    pub losses: usize,
}

/// One system on one measure.
#[derive(Clone, Debug, Serialize)]
pub struct SystemScore {
    /// The mean over topics.
    pub mean: f64,
    /// Whether no system is better, to four places.
    pub best: bool,
    /// How it differs from the baseline, unless it is the baseline.
    #[serde(flatten)]
    pub contrast: Option<Contrast>,
    /// The value for each topic.
    pub per_topic: Vec<f64>,
}

/// A table of results.
pub struct Comparison {
    /// The systems' names. The first is the baseline.
    pub systems: Vec<String>,
    /// The measures.
    pub measures: Vec<Measure>,
    /// The topics' ids.
    pub topics: Vec<String>,
    /// How it was tested.
    pub protocol: Protocol,
    /// For each measure, a cell for each system.
    pub cells: Vec<Vec<SystemScore>>,
}

impl Comparison {
    /// Compares evaluations that are all of the same topics.
    pub fn new(systems: &[(String, Evaluation)], measures: Vec<Measure>, protocol: Protocol) -> Result<Self> {
        measures.iter().try_for_each(Measure::require_mean)?;
        let ([(_, baseline), ..], false) = (systems, measures.is_empty()) else {
            return Err(Error::invalid("a comparison needs a system and a measure"));
        };
        if let Some((name, _)) = systems.iter().find(|(_, other)| !other.topics.keys().eq(baseline.topics.keys())) {
            return Err(Error::invalid(format!(
                "{name} was asked other topics than {}; run both on the same",
                systems[0].0
            )));
        }
        let mut cells: Vec<Vec<SystemScore>> =
            measures.iter().map(|measure| column(systems, measure, &protocol)).collect();
        for family in cells.chunks_mut(if protocol.family == Family::All { measures.len() } else { 1 }) {
            let contrasts = family.iter_mut().flatten().filter_map(|cell| cell.contrast.as_mut());
            let mut tested: Vec<&mut Contrast> = contrasts.collect();
            let adjusted =
                protocol.correction.apply(&Vec::from_iter(tested.iter().map(|contrast| contrast.p.unwrap_or(1.0))));
            for (contrast, p) in tested.iter_mut().zip(adjusted).filter(|(contrast, _)| contrast.p.is_some()) {
                contrast.adjusted_p = Some(p);
                contrast.significant = p < protocol.alpha;
            }
        }
        let topics = baseline.topics.keys().cloned().collect();
        let systems = systems.iter().map(|system| system.0.clone());
        Ok(Self { systems: systems.collect(), measures, topics, protocol, cells })
    }

    /// The test, the correction and the family, in words.
    pub fn method(&self) -> String {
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

fn column(systems: &[(String, Evaluation)], measure: &Measure, protocol: &Protocol) -> Vec<SystemScore> {
    let values: Vec<Vec<f64>> = systems.iter().map(|(_, evaluation)| evaluation.per_topic(measure).collect()).collect();
    let mean = |values: &Vec<f64>| measure.combine(values.iter().copied());
    let best = measure.direction() * values.iter().map(|own| measure.direction() * mean(own)).fold(f64::MIN, f64::max);
    let contrast = |own: &[f64]| {
        let differences = Differences::between(own, &values[0]);
        let count =
            |sign| differences.values().iter().filter(|&&value| value * measure.direction() * sign > 0.0).count();
        Contrast {
            difference: differences.mean(),
            interval: differences.interval(protocol.alpha),
            effect_size: differences.effect_size(),
            p: differences.p_value(protocol.test, protocol.trials, protocol.seed),
            adjusted_p: None,
            significant: false,
            wins: count(1.0),
            ties: own.len() - count(1.0) - count(-1.0),
            losses: count(-1.0),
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
