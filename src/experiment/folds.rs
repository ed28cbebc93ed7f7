//! Cross-validation: each fold's topics get the settings that did best on the other folds.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Grid;
use super::evaluate::eval_path;
use crate::config::{Properties, keys};
use crate::error::{Error, Result, excerpt};
use crate::eval::{Measure, Qrels, without_leading_zeros};
use crate::input;
use crate::input::json;
use crate::input::rows::WordTable;
use crate::input::table::inert_cell;
use crate::store::{digest, write_atomically};

/// The fold that is only learned from, as a development set is.
const TRAINING_ONLY: &str = "train";

/// Means that differ by less are equal.
const ROUNDING: f64 = 1e-12;

/// The settings for one fold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Choice {
    /// The fold's name.
    pub(crate) fold: String,
    /// Its topics.
    pub(crate) topics: Vec<String>,
    /// The point of the grid that was best on the other folds. Of equals, the first.
    pub(crate) point: usize,
    /// Its mean on those, which is not a result.
    pub(crate) training: f64,
    /// Its mean on this fold, if any of its topics are judged.
    pub(crate) held_out: Option<f64>,
}

/// The outcome of a sweep.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tuning {
    /// What was tried.
    pub(crate) grid: Grid,
    /// The name of the measure.
    pub(crate) measure: String,
    /// Each point's mean over all topics. These are training scores.
    pub(crate) training: Vec<f64>,
    /// What each fold got.
    pub(crate) choices: Vec<Choice>,
    /// The mean over topics, each with settings that were chosen without it. This is the result.
    pub(crate) held_out: f64,
}

/// The topics of each fold, by their places among all topics.
pub(super) struct Folds<'a> {
    ids: &'a [&'a str],
    is_judged: Vec<bool>,
    members: Vec<(String, Vec<usize>)>,
}

/// Lines of `topic fold`, or a JSON list of lists of topics.
fn read_assignments(path: &Path) -> Result<HashMap<String, String>> {
    let text = input::read_text(path, encoding_rs::UTF_8)?;
    let mut rows = Vec::new();
    if text.trim_start().starts_with('[') {
        let lists: Vec<Vec<&serde_json::value::RawValue>> = serde_json::from_str(&text).map_err(|cause| {
            Error::at(path, cause.line() as u64, "expected a list of folds, each a list of topic ids")
        })?;
        for (fold, list) in (1..).zip(lists) {
            rows.extend(
                list.into_iter()
                    .map(|id| (1, json::scalar(id.get()).unwrap_or_default().into_owned(), u32::to_string(&fold))),
            );
        }
    } else {
        let table = WordTable { names: [input::names::TOPIC, &["fold"]], required: 2 };
        table.for_each_row(path, &text, &["topic fold"], |number, [id, fold]| {
            rows.push((number, id.into(), fold.into()));
            Ok(())
        })?;
    }
    let mut folds = HashMap::new();
    for (line, id, fold) in rows {
        if folds.insert(without_leading_zeros(&id).to_owned(), fold).is_some() {
            return Err(Error::at(path, line, format!("topic {} comes twice; give it one fold", excerpt(&id))));
        }
    }
    Ok(folds)
}

fn first_best(points: usize, merit: impl Fn(usize) -> f64) -> usize {
    let mut point = 0;
    let mut best = merit(0);
    for other in 1..points {
        let own = merit(other);
        if own > best + ROUNDING {
            point = other;
            best = own;
        }
    }
    point
}

impl<'a> Folds<'a> {
    pub(super) fn configured(properties: &Properties, ids: &'a [&'a str], qrels: &Qrels) -> Result<Self> {
        let is_judged: Vec<bool> = ids.iter().map(|id| qrels.judged_id(id).is_some()).collect();
        let judged = is_judged.iter().filter(|&&is_judged| is_judged).count();
        if judged == 0 {
            return Err(Error::in_file(qrels.path(), "it judges none of these topics; are those the right judgments?"));
        }
        let setting = properties.get(&keys::FOLDS);
        let mut members = BTreeMap::<(usize, String), Vec<usize>>::new();
        let mut assign = |topic, fold: String| members.entry((fold.len(), fold)).or_default().push(topic);
        if let Ok(count) = setting.parse::<usize>() {
            if !(2..=judged).contains(&count) {
                return Err(Error::invalid(format!(
                    "there must be from 2 folds up to one for each of the {judged} judged topic(s)"
                )));
            }
            // Dealing by a hash of the id makes the folds independent of the topics' order.
            let seed = properties.get(&keys::SEED);
            let mut order = Vec::from_iter(0..ids.len());
            order.sort_by_cached_key(|&topic| {
                (!is_judged[topic], digest(format!("{seed} {}", without_leading_zeros(ids[topic])).as_bytes()))
            });
            for (topic, fold) in order.into_iter().zip((1..=count).cycle()) {
                assign(topic, fold.to_string());
            }
        } else {
            let path = Path::new(&setting);
            let folds = read_assignments(Path::new(&setting))?;
            for (topic, id) in ids.iter().enumerate() {
                match folds.get(without_leading_zeros(id)) {
                    Some(fold) => assign(topic, fold.clone()),
                    None if is_judged[topic] => {
                        return Err(Error::in_file(path, format!("topic {} has no fold; give it one", excerpt(id))));
                    }
                    None => assign(topic, "unjudged".into()),
                }
            }
            if members.values().filter(|topics| topics.iter().any(|&topic| is_judged[topic])).count() < 2 {
                return Err(Error::in_file(path, "at least two folds must have judged topics"));
            }
        }
        for topics in members.values_mut() {
            topics.sort_unstable();
        }
        Ok(Self { ids, is_judged, members: members.into_iter().map(|((_, name), topics)| (name, topics)).collect() })
    }

    fn tested(&self) -> impl Iterator<Item = &(String, Vec<usize>)> {
        self.members.iter().filter(|(fold, _)| fold != TRAINING_ONLY)
    }

    /// For each fold that is tested, the judged topics of the others.
    pub(super) fn training_sets(&self) -> Vec<Vec<usize>> {
        let outside = |members: &[usize]| {
            Vec::from_iter(
                (0..self.ids.len()).filter(|&topic| self.is_judged[topic] && members.binary_search(&topic).is_err()),
            )
        };
        self.tested().map(|(_, members)| outside(members)).collect()
    }

    /// `scores` has, for each point of the grid, a value for each topic. Those of unjudged topics are ignored.
    pub(super) fn cross_validate(&self, grid: Grid, measure: &Measure, scores: &[Vec<f64>]) -> Tuning {
        let best_on = |topics: &Vec<usize>| {
            let merit =
                |point: usize| measure.direction() * measure.combine(topics.iter().map(|&topic| scores[point][topic]));
            first_best(scores.len(), merit)
        };
        self.with_choices(grid, measure, scores, self.training_sets().iter().map(best_on).collect())
    }

    /// The same, where each fold that is tested has been given its point.
    pub(super) fn with_choices(
        &self,
        grid: Grid,
        measure: &Measure,
        scores: &[Vec<f64>],
        points: Vec<usize>,
    ) -> Tuning {
        let judged =
            |topics: &mut dyn Iterator<Item = usize>| Vec::from_iter(topics.filter(|&topic| self.is_judged[topic]));
        let mean = |point: usize, topics: &[usize]| measure.combine(topics.iter().map(|&topic| scores[point][topic]));
        let mut choices = Vec::new();
        let mut held_out = Vec::new();
        for (((fold, members), others), point) in self.tested().zip(self.training_sets()).zip(points) {
            let tested = judged(&mut members.iter().copied());
            held_out.extend(tested.iter().map(|&topic| scores[point][topic]));
            choices.push(Choice {
                fold: fold.clone(),
                topics: members.iter().map(|&topic| self.ids[topic].into()).collect(),
                point,
                training: mean(point, &others),
                held_out: (!tested.is_empty()).then(|| mean(point, &tested)),
            });
        }
        let all = judged(&mut (0..self.ids.len()));
        let training = (0..scores.len()).map(|point| mean(point, &all)).collect();
        Tuning {
            grid,
            measure: measure.name().into(),
            training,
            choices,
            held_out: measure.combine(held_out.into_iter()),
        }
    }
}

impl Tuning {
    /// The files of each fold's choice and of each point's training score.
    pub(super) fn paths_for(run: &Path) -> [PathBuf; 2] {
        ["folds.tsv", "grid.tsv"].map(|ending| eval_path(run).with_extension(ending))
    }

    /// The point that is best on all the topics, for use on others. Of equals, the first.
    pub(crate) fn best_point(&self) -> Result<usize> {
        let direction = self.measure.parse::<Measure>()?.direction();
        Ok(first_best(self.training.len(), |point| direction * self.training[point]))
    }

    pub(crate) fn chosen_points(&self) -> Vec<usize> {
        self.choices.iter().map(|choice| choice.point).collect()
    }

    /// A remark on each parameter for which most of `points` have the grid's least or greatest value, since the best may lie beyond.
    pub(crate) fn edge_notes(&self, points: &[usize]) -> Vec<String> {
        let mut notes = Vec::new();
        for (axis, (name, values)) in self.grid.axes.iter().enumerate().filter(|(_, (_, values))| values.len() > 2) {
            let Ok(numbers) = values.iter().map(|value| value.parse()).collect::<Result<Vec<f64>, _>>() else {
                continue;
            };
            let edges =
                [numbers.iter().copied().fold(f64::MAX, f64::min), numbers.iter().copied().fold(f64::MIN, f64::max)];
            // These are mostly the limits of a parameter itself.
            for edge in edges.into_iter().filter(|edge| ![0.0, 1.0].contains(edge)) {
                let there = points.iter().filter(|&&point| numbers[self.grid.coordinates(point)[axis]] == edge);
                if 2 * there.count() > points.len() {
                    notes.push(format!(
                        "tuning chose {name}={edge}, at the edge of its grid; a wider grid may do better"
                    ));
                }
            }
        }
        notes
    }

    /// A header, and a row for each fold.
    pub(crate) fn fold_rows(&self) -> Vec<Vec<String>> {
        let names = self.grid.axes.iter().map(|(name, _)| name.clone());
        let scores = [format!("training {}", self.measure), format!("held-out {}", self.measure)];
        let row = |choice: &Choice| {
            let values = self.grid.settings(choice.point).map(|(_, value)| value.into());
            let scores = [Some(choice.training), choice.held_out]
                .map(|score| score.map_or(String::new(), |score| format!("{score:.4}")));
            [choice.fold.clone(), choice.topics.len().to_string()].into_iter().chain(values).chain(scores).collect()
        };
        let header = ["fold".into(), "topics".into()].into_iter().chain(names).chain(scores).collect();
        [header].into_iter().chain(self.choices.iter().map(row)).collect()
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let note = |choice: &Choice| {
            format!("fold {}, tuned for {}: {}", choice.fold, self.measure, self.grid.describe(choice.point))
        };
        self.choices.iter().map(note)
    }

    pub(super) fn write_beside(&self, run: &Path) -> Result<()> {
        let mut folds = self.fold_rows();
        folds[0].push("topic ids".into());
        for (row, choice) in folds[1..].iter_mut().zip(&self.choices) {
            row.push(choice.topics.join(" "));
        }
        let header = self
            .grid
            .axes
            .iter()
            .map(|(name, _)| name.clone())
            .chain([format!("training {} on all topics", self.measure)]);
        let point = |(point, score)| {
            self.grid.settings(point).map(|(_, value)| value.into()).chain([format!("{score:.6}")]).collect()
        };
        let grid: Vec<Vec<String>> =
            [header.collect()].into_iter().chain(self.training.iter().enumerate().map(point)).collect();
        for (path, rows) in Self::paths_for(run).iter().zip([folds, grid]) {
            let line =
                |row: &Vec<String>| row.iter().map(|cell| inert_cell(cell)).collect::<Vec<_>>().join("\t") + "\n";
            write_atomically(path, rows.iter().map(line).collect::<String>().as_bytes())?;
        }
        Ok(())
    }
}
