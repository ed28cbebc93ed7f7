//! Fuses run files, with weights that are given or tuned.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::folds::Folds;
use super::grid::MAX_POINTS;
use super::naming::tag_or;
use super::record::{RunSettings, commit_run};
use super::rows::write_ranking;
use super::tune::objective;
use super::{Grid, Tuning, read_run};
use crate::config::{Properties, keys};
use crate::error::{Error, Result, excerpt};
use crate::eval::{Run, without_leading_zeros};
use crate::model::MAX_MAGNITUDE;
use crate::output::Output;
use crate::pipeline::{Fuse, Pool, Ranking};
use crate::terrier;
use crate::topics::Topic;

/// Tuned weights are multiples of one over this.
const WEIGHT_STEPS: u32 = 10;

fn check_run(run: &Run) -> Result<()> {
    let mut seen = HashSet::default();
    for (id, rows) in run.topics() {
        if let Some(row) = rows.iter().find(|row| row.score.abs() > MAX_MAGNITUDE) {
            return Err(run.fault(row, "this score is too large to add to others; mend what wrote it"));
        }
        if !seen.insert(without_leading_zeros(id)) {
            let problem = format!("topic {} is written both with and without leading zeros", excerpt(id));
            return Err(Error::in_file(run.path(), problem));
        }
    }
    Ok(())
}

/// The topics of the runs in the order that they first come, and then those that they were asked in vain.
fn topic_ids(runs: &[Arc<Run>]) -> Result<Vec<&str>> {
    let mut seen = HashSet::default();
    let mut ids: Vec<&str> = runs.iter().flat_map(|run| run.topics()).map(|(id, _)| id).collect();
    ids.retain(|id| seen.insert(without_leading_zeros(id)));
    let is_shared = |id: &str| runs.iter().filter(|run| !run.rows(id).is_empty()).count() > 1;
    for run in runs {
        check_run(run)?;
        if !run.topics().any(|(id, rows)| !rows.is_empty() && is_shared(id)) {
            return Err(Error::in_file(run.path(), "it shares no topic with the other runs; is it the right file?"));
        }
        let lacking = ids.iter().filter(|id| run.rows(id).is_empty()).count();
        if lacking > 0 {
            log::warn!("{}: {lacking} topic(s) of the other runs have no rows here", run.path().display());
        }
    }
    let asked = runs.iter().filter_map(|run| run.asked.as_ref()).flatten();
    ids.extend(asked.map(String::as_str).filter(|id| seen.insert(without_leading_zeros(id))));
    Ok(ids)
}

/// Every way to share out a weight of 1 in tenths.
fn weight_grid(runs: usize) -> Result<Vec<Vec<f64>>> {
    let mut shares = vec![Vec::<u32>::new()];
    for run in 1..=runs {
        let extend = |earlier: Vec<u32>| {
            let left = WEIGHT_STEPS - earlier.iter().sum::<u32>();
            (if run == runs { left } else { 0 }..=left).map(move |share| [&earlier[..], &[share]].concat())
        };
        shares = shares.into_iter().flat_map(extend).collect();
        if shares.len() > MAX_POINTS {
            return Err(Error::invalid("there are too many runs to tune a weight for each; give the weights"));
        }
    }
    Ok(shares
        .into_iter()
        .map(|shares| shares.into_iter().map(|share| f64::from(share) / f64::from(WEIGHT_STEPS)).collect())
        .collect())
}

fn tune_weights(
    ids: &[&str],
    pools: &[Pool],
    points: &[Vec<f64>],
    depth: usize,
    properties: &Properties,
) -> Result<Tuning> {
    let (qrels, measure) = objective(properties)?;
    let folds = Folds::configured(properties, ids, &qrels)?;
    let score = |id: &str, pool: &Pool, weights| {
        let judge = |id| measure.of(&qrels.judge_scores(id, pool.rows(weights, depth), measure.order()));
        qrels.judged_id(id).map_or(0.0, judge)
    };
    let scores: Vec<Vec<f64>> = points
        .iter()
        .map(|weights| ids.iter().zip(pools).map(|(id, pool)| score(id, pool, weights)).collect())
        .collect();
    let values = points.iter().map(|weights| weights.iter().map(f64::to_string).collect::<Vec<_>>().join(","));
    Ok(folds.cross_validate(
        Grid { axes: vec![(keys::FUSION_WEIGHTS.name.into(), values.collect())] },
        &measure,
        &scores,
    ))
}

/// Fuses runs as `properties` ask, into `output` or standard output. Returns the tuning, if weights were tuned.
pub(crate) fn fuse(paths: &[PathBuf], properties: &Properties, output: Option<&Path>) -> Result<Option<Tuning>> {
    let method = properties.get(&keys::FUSION).to_lowercase();
    let weights = properties.get(&keys::FUSION_WEIGHTS);
    let fusion = terrier::fusion(&method, properties)?;
    let parse = |text: &String| text.parse().ok().filter(|weight| (0.0..=1e12).contains(weight));
    let points = match weights.iter().map(parse).collect::<Option<Vec<f64>>>() {
        _ if paths.len() < 2 => return Err(Error::invalid("fusion needs at least two runs")),
        _ if weights == ["tune"] => weight_grid(paths.len())?,
        _ if weights.is_empty() && method != "wsum" => vec![vec![1.0; paths.len()]],
        Some(weights) if weights.len() == paths.len() => vec![weights],
        _ => {
            return Err(Error::invalid(format!(
                "give a weight of 0 or more for each of the {} runs, or `tune`",
                paths.len()
            )));
        }
    };
    let depth = terrier::depth(properties);
    let tag = tag_or(properties, &method)?;
    let runs = paths.iter().map(|path| read_run(path, properties).map(Arc::new)).collect::<Result<Vec<_>>>()?;
    let is_recorded = runs.iter().any(|run| run.asked.is_some());
    let ids = topic_ids(&runs)?;
    let stage = runs.iter().fold(Fuse::new(fusion), |stage, run| stage.with(Arc::clone(run), 1.0));
    let pool_of = |id: &&str| stage.pool(&Ranking::new(Topic::new(id, "")));
    let mut tuning = None;
    if points.len() > 1 {
        let pools = ids.iter().map(pool_of).collect::<Result<Vec<_>>>()?;
        tuning = Some(tune_weights(&ids, &pools, &points, depth, properties)?);
    }
    if let Some((name, _)) = properties.controls().find(|(name, _)| !properties.used().contains_key(*name)) {
        return Err(Error::invalid(format!("{name} has no effect with {method} and the other settings; remove it")));
    }

    let choices = tuning.iter().flat_map(|tuning| &tuning.choices);
    let point_of: HashMap<&str, usize> =
        choices.flat_map(|choice| choice.topics.iter().map(|id| (id.as_str(), choice.point))).collect();
    let mut out = Output::create(output)?;
    let mut written = Vec::new();
    for id in &ids {
        let point = match point_of.get(id) {
            Some(&point) => point,
            None if tuning.is_none() => 0,
            None => continue,
        };
        write_ranking(id, pool_of(id)?.rows(&points[point], depth).into_iter(), &tag, &mut out)?;
        written.push(id.to_string());
    }
    let inputs = paths.iter().map(|path| format!("fused run: {}", path.display()));
    let notes = inputs.chain(tuning.iter().flat_map(Tuning::notes)).collect();
    let file = out.file().map(PathBuf::from);
    let topics = (is_recorded || tuning.is_some()).then_some(written);
    commit_run(out, Some(RunSettings { properties: properties.used(), notes, topics }))?;
    if let (Some(tuning), Some(run)) = (&tuning, file) {
        tuning.write_beside(&run)?;
    }
    Ok(tuning)
}
