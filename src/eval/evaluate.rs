//! A run's scores under some measures, in one call.

use std::collections::BTreeMap;

use super::{Evaluation, Measure, Qrels, Run};
use crate::error::Result;

/// What one measure says of a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    /// The measure's name.
    pub name: String,
    /// Its mean over the topics, or its sum if it is a count.
    pub overall: f64,
    /// Its value for each topic that counts.
    pub by_topic: BTreeMap<String, f64>,
}

/// Evaluates a run by measures with the names that ir_measures or trec_eval gives them, such as `AP` and `nDCG@10`.
///
/// A judged topic with no rows counts as zero, unless the run was made by a stage that was never asked it.
pub fn evaluate(run: &Run, qrels: &Qrels, measures: &[impl AsRef<str>]) -> Result<Vec<Measurement>> {
    let measures = Measure::list(measures)?;
    let evaluation = judge(run, qrels, run.asked.as_deref())?;
    let mut measurements = Vec::new();
    for measure in &measures {
        measure.check(qrels)?;
        measurements.push(Measurement {
            name: measure.name().into(),
            overall: evaluation.overall(measure),
            by_topic: evaluation.topics.keys().cloned().zip(evaluation.per_topic(measure)).collect(),
        });
    }
    Ok(measurements)
}

/// Judges a run on the topics that were `asked`, or on all, and says which of them it lacks.
pub(crate) fn judge(run: &Run, qrels: &Qrels, asked: Option<&[String]>) -> Result<Evaluation> {
    let evaluation = Evaluation::new(run, qrels, asked)?;
    evaluation.check_docnos(run, qrels)?;
    let name = run.path().display();
    let Evaluation { missing, unasked, .. } = &evaluation;
    match (*missing, asked) {
        (0, _) => {}
        (_, Some(_)) => log::warn!("{name}: {missing} judged topic(s) retrieved nothing, and count as zero"),
        (_, None) => log::warn!("{name}: {missing} judged topic(s) are missing from the run, and count as zero"),
    }
    if *unasked > 0 {
        log::info!("{name}: {unasked} judged topic(s) were never asked, and are left out");
    }
    Ok(evaluation)
}
