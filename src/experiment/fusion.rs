//! Joins runs into one: RRF (Cormack and others, SIGIR 2009), and CombSUM and CombMNZ (Fox and Shaw, TREC-2).

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::folds::Folds;
use super::grid::MAX_POINTS;
use super::naming::tag_or;
use super::record::{RunSettings, commit_run};
use super::rows::{sort_ranking, write_ranking};
use super::tune::objective;
use super::{Grid, Tuning, read_run};
use crate::config::{Properties, keys};
use crate::error::{Error, Result, choose, excerpt};
use crate::eval::{Run, RunRow, without_leading_zeros};
use crate::model::MAX_MAGNITUDE;
use crate::output::Output;

#[derive(Clone, Copy)]
enum Scale {
    /// One over the rank plus this.
    ReciprocalRank(f64),
    MinMax,
    ZScore,
    Sum,
    None,
}

impl Scale {
    /// What each row adds to its document. Rows that all tie count as the best.
    fn apply(self, rows: &[RunRow]) -> Vec<f64> {
        let scores = rows.iter().map(|row| row.score);
        let count = rows.len() as f64;
        let high = rows.first().map_or(0.0, |row| row.score);
        let low = rows.last().map_or(0.0, |row| row.score);
        let mean = scores.clone().sum::<f64>() / count;
        let (origin, unit) = match self {
            Self::ReciprocalRank(k) => return (1..=rows.len()).map(|rank| 1.0 / (k + rank as f64)).collect(),
            Self::None => (0.0, 1.0),
            Self::MinMax if high == low => return vec![1.0; rows.len()],
            Self::Sum if high == low => return vec![1.0 / count; rows.len()],
            Self::ZScore if high == low => return vec![0.0; rows.len()],
            Self::MinMax => (low, high - low),
            Self::Sum => (low, scores.clone().map(|score| score - low).sum()),
            Self::ZScore => (mean, (scores.clone().map(|score| (score - mean).powi(2)).sum::<f64>() / count).sqrt()),
        };
        scores.map(|score| (score - origin) / unit).collect()
    }
}

/// One topic's documents from all the runs.
struct Pool<'a> {
    id: &'a str,
    docnos: Vec<&'a str>,
    /// For each document, what each run gives it.
    values: Vec<f64>,
    /// What each document's sum is multiplied by.
    factors: Vec<f64>,
}

impl<'a> Pool<'a> {
    fn new(id: &'a str, runs: &'a [Run], rankings: &[&'a [RunRow]], scale: Scale, counts_runs: bool) -> Self {
        let scaled: Vec<Vec<f64>> = rankings.iter().map(|rows| scale.apply(rows)).collect();
        // A document that a run lacks must not outrank those that it has, even if their scores are negative.
        let absent: Vec<f64> = scaled.iter().map(|values| values.last().map_or(0.0, |last| last.min(0.0))).collect();
        let mut pool = Self { id, docnos: Vec::new(), values: Vec::new(), factors: Vec::new() };
        let mut places = HashMap::default();
        for (number, (rows, values)) in rankings.iter().zip(scaled).enumerate() {
            for (docno, value) in rows.iter().map(|row| runs[number].docno(row)).zip(values) {
                let place = *places.entry(docno).or_insert_with(|| {
                    pool.docnos.push(docno);
                    pool.values.extend(&absent);
                    pool.factors.push(f64::from(!counts_runs));
                    pool.docnos.len() - 1
                });
                pool.values[place * runs.len() + number] = value;
                pool.factors[place] += f64::from(counts_runs);
            }
        }
        pool
    }

    fn ranking(&self, weights: &[f64], depth: usize) -> Vec<(&'a str, f64)> {
        let sums = self
            .values
            .chunks(weights.len())
            .map(|values| values.iter().zip(weights).fold(0.0, |sum, (value, weight)| sum + value * weight));
        let mut ranking: Vec<_> =
            self.docnos.iter().copied().zip(sums.zip(&self.factors).map(|(sum, factor)| sum * factor)).collect();
        sort_ranking(&mut ranking);
        ranking.truncate(depth);
        ranking
    }
}

/// A topic's id, and its rows in each run.
type Aligned<'a> = (&'a str, Vec<&'a [RunRow]>);

/// The topics, in the order that they first come.
fn aligned<'a>(runs: &'a [Run], asked: &'a [String]) -> Result<Vec<Aligned<'a>>> {
    let mut topics = Vec::new();
    let mut places = HashMap::default();
    let mut place_of = |id: &'a str, topics: &mut Vec<_>| {
        *places.entry(without_leading_zeros(id)).or_insert_with(|| {
            topics.push((id, vec![&[][..]; runs.len()]));
            topics.len() - 1
        })
    };
    for (number, run) in runs.iter().enumerate() {
        for (id, rows) in run.topics() {
            if let Some(row) = rows.iter().find(|row| row.score.abs() > MAX_MAGNITUDE) {
                return Err(Error::at(
                    run.path(),
                    run.line(row),
                    "this score is too large to add to others; mend what wrote it",
                ));
            }
            let place = place_of(id, &mut topics);
            if !std::mem::replace(&mut topics[place].1[number], rows).is_empty() {
                return Err(Error::in_file(
                    run.path(),
                    format!("topic {} is written both with and without leading zeros", excerpt(id)),
                ));
            }
        }
    }
    for (number, run) in runs.iter().enumerate() {
        let is_shared = |(_, rows): &(_, Vec<&[RunRow]>)| {
            !rows[number].is_empty() && rows.iter().filter(|rows| !rows.is_empty()).count() > 1
        };
        if !topics.iter().any(is_shared) {
            return Err(Error::in_file(run.path(), "it shares no topic with the other runs; is it the right file?"));
        }
        match topics.iter().filter(|(_, rows)| rows[number].is_empty()).count() {
            0 => {}
            lacking => log::warn!("{}: {lacking} topic(s) of the other runs have no rows here", run.path().display()),
        }
    }
    for id in asked {
        _ = place_of(id, &mut topics);
    }
    Ok(topics)
}

/// Every way to share out a weight of 1 in tenths.
fn weight_grid(runs: usize) -> Result<Vec<Vec<f64>>> {
    let mut shares = vec![Vec::<u32>::new()];
    for run in 1..=runs {
        let extend = |earlier: Vec<u32>| {
            let left = 10 - earlier.iter().sum::<u32>();
            (if run == runs { left } else { 0 }..=left).map(move |share| [&earlier[..], &[share]].concat())
        };
        shares = shares.into_iter().flat_map(extend).collect();
        if shares.len() > MAX_POINTS {
            return Err(Error::invalid("there are too many runs to tune a weight for each; give the weights"));
        }
    }
    Ok(shares.into_iter().map(|shares| shares.into_iter().map(|share| f64::from(share) / 10.0).collect()).collect())
}

fn tune_weights(pools: &[Pool], points: &[Vec<f64>], depth: usize, properties: &Properties) -> Result<Tuning> {
    let ((qrels, measure), ids) = (objective(properties)?, Vec::from_iter(pools.iter().map(|pool| pool.id)));
    let folds = Folds::configured(properties, &ids, &qrels)?;
    let score = |pool: &Pool, weights| {
        let judge = |id| measure.of(&qrels.judge_scores(id, pool.ranking(weights, depth), measure.order()));
        qrels.judged_id(pool.id).map_or(0.0, judge)
    };
    let scores: Vec<Vec<f64>> =
        points.iter().map(|weights| pools.iter().map(|pool| score(pool, weights)).collect()).collect();
    let values = points.iter().map(|weights| weights.iter().map(f64::to_string).collect::<Vec<_>>().join(","));
    Ok(folds.cross_validate(
        Grid { axes: vec![(keys::FUSION_WEIGHTS.name.into(), values.collect())] },
        &measure,
        &scores,
    ))
}

/// Fuses runs as `properties` ask, into `output` or standard output. Returns the tuning, if weights were tuned.
pub fn fuse(paths: &[PathBuf], properties: &Properties, output: Option<&Path>) -> Result<Option<Tuning>> {
    let method = properties.get(&keys::FUSION).to_lowercase();
    let weights = properties.get(&keys::FUSION_WEIGHTS);
    let counts_runs =
        choose("fusion method", &method, &[("rrf", false), ("combsum", false), ("combmnz", true), ("wsum", false)]);
    let counts_runs = counts_runs.map_err(Error::invalid)?;
    let scales = [("minmax", Scale::MinMax), ("zscore", Scale::ZScore), ("sum", Scale::Sum), ("none", Scale::None)];
    let scale = match &*method {
        "rrf" => Scale::ReciprocalRank(properties.get(&keys::RRF_K)),
        _ => choose("normalisation", &properties.get(&keys::FUSION_NORMALISATION), &scales).map_err(Error::invalid)?,
    };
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
    let depth = Some(properties.get(&keys::DEPTH)).filter(|&depth| depth > 0).unwrap_or(usize::MAX);
    let tag = tag_or(properties, &method)?;
    let (runs, asked): (Vec<Run>, Vec<_>) =
        paths.iter().map(|path| read_run(path, properties)).collect::<Result<_>>()?;
    let is_recorded = asked.iter().any(Option::is_some);
    let asked = Vec::from_iter(asked.into_iter().flatten().flatten());
    let topics = aligned(&runs, &asked)?;
    let pools = || topics.iter().map(|(id, rankings)| Pool::new(id, &runs, rankings, scale, counts_runs));
    let tuning =
        (points.len() > 1).then(|| tune_weights(&Vec::from_iter(pools()), &points, depth, properties)).transpose()?;
    if let Some((name, _)) = properties.controls().find(|(name, _)| !properties.used().contains_key(*name)) {
        return Err(Error::invalid(format!("{name} has no effect with {method} and the other settings; remove it")));
    }

    let choices = tuning.iter().flat_map(|tuning| &tuning.choices);
    let point_of: HashMap<&str, usize> =
        choices.flat_map(|choice| choice.topics.iter().map(|id| (id.as_str(), choice.point))).collect();
    let mut out = Output::create(output)?;
    let mut written = Vec::new();
    for pool in pools() {
        let Some(&point) = point_of.get(pool.id).or(tuning.is_none().then_some(&0)) else { continue };
        write_ranking(pool.id, pool.ranking(&points[point], depth).into_iter(), &tag, &mut out)?;
        written.push(pool.id.to_owned());
    }
    let inputs = paths.iter().map(|path| format!("fused run: {}", path.display()));
    let notes = inputs.chain(tuning.iter().flat_map(Tuning::notes)).collect();
    let file = out.file().map(PathBuf::from);
    let topics = (is_recorded || tuning.is_some()).then_some(written);
    commit_run(out, Some(RunSettings { properties: properties.used(), notes, topics }))?;
    tuning.as_ref().zip(file).map(|(tuning, run)| tuning.write_beside(&run)).transpose()?;
    Ok(tuning)
}
