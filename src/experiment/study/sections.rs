//! The sections of the report that are about one data set.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use super::Study;
use crate::config::keys;
use crate::error::Result;
use crate::eval::{Comparison, Evaluation, Measure};
use crate::experiment::Tuning;
use crate::experiment::diagnosis::Inquiry;
use crate::parallel::Workers;
use crate::report::plots::{self, TopicPairs};
use crate::report::{DiagnosisPanel, Figure, ReportPage, Svg, Table, TableStyle};
use crate::store::write_atomically;

/// Only this many inputs are listed. The record has them all.
const LISTED_INPUTS: usize = 12;
/// With more, the plots of all but one are folded away.
const MOST_OPEN_SYSTEMS: usize = 4;
const LONGEST_QUERY: usize = 300;

/// These keep a report to some tens of megabytes: its missed documents, and the reasons given for them.
const MOST_MISSED: usize = 20_000;
const MOST_REASONS: usize = 100_000;
const LEAST_MISSED_IN_TOPIC: usize = 10;
/// Seeking a rank further down would take longer than the runs did.
const SOUGHT_DEPTH: usize = 4000;

pub(super) struct StudyReport<'a> {
    page: &'a mut ReportPage,
    study: &'a Study,
    /// The folder that gets a copy of each plot.
    plots: PathBuf,
}

fn as_word(text: &str) -> String {
    shlex::try_quote(&text.replace(char::is_control, " ")).map(String::from).unwrap_or_default()
}

fn shortened(query: &str) -> String {
    let query = query.trim();
    query.char_indices().nth(LONGEST_QUERY).map_or(query.into(), |(end, _)| format!("{}…", &query[..end]))
}

/// The topics from the most telling: those on which the systems differ most, and of those, the hardest.
fn by_interest(comparison: &Comparison) -> Vec<usize> {
    let key = |topic: usize| {
        let values =
            comparison.cells[0].iter().map(|score| comparison.measures[0].direction() * score.per_topic[topic]);
        let best = values.clone().fold(f64::MIN, f64::max);
        (values.fold(f64::MAX, f64::min) - best, best)
    };
    let mut keyed = Vec::from_iter((0..comparison.topics.len()).map(|topic| (key(topic), topic)));
    keyed.sort_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    keyed.into_iter().map(|(_, topic)| topic).collect()
}

fn training_plot(tuning: &Tuning, label: &str) -> (Svg, String) {
    let grid = &tuning.grid;
    let title = format!("Training {}", tuning.measure);
    let varied: Vec<usize> = (0..grid.axes.len()).filter(|&axis| grid.axes[axis].1.len() > 1).collect();
    let mut caption =
        format!("{label}: {} on all topics for each setting. These are training scores, not results.", tuning.measure);
    if let [across, up, ref others @ ..] = varied[..] {
        let [x, y] = [across, up].map(|axis| (grid.axes[axis].0.as_str(), grid.axes[axis].1.as_slice()));
        let cell = |point| (grid.coordinates(point)[across], grid.coordinates(point)[up]);
        let mut values = vec![vec![f64::MIN; x.1.len()]; y.1.len()];
        for ((column, row), &score) in (0..).map(cell).zip(&tuning.training) {
            values[row][column] = values[row][column].max(score);
        }
        caption += if others.is_empty() { "" } else { " Each cell has the best over the other parameters." };
        caption += " A frame marks a fold's choice.";
        let chosen = Vec::from_iter(tuning.choices.iter().map(|choice| cell(choice.point)));
        return (plots::heat_map(x, y, &values, &chosen), caption);
    }
    let (parameter, values) = &grid.axes[varied.first().copied().unwrap_or(0)];
    let numbers = values.iter().map(|value| value.parse().ok().filter(|number: &f64| number.is_finite()));
    let Some(numbers) = numbers.collect::<Option<Vec<f64>>>() else {
        let names = Vec::from_iter(values.iter().map(|value| format!("{parameter}={value}")));
        return (plots::dots(&title, &names, &tuning.training), caption);
    };
    let mut points: Vec<(f64, f64)> = numbers.into_iter().zip(tuning.training.iter().copied()).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    (plots::lines(parameter, &title, &[(label.into(), points)]), caption)
}

impl<'a> StudyReport<'a> {
    pub(super) fn new(page: &'a mut ReportPage, study: &'a Study) -> Self {
        let plots = study.design.folder().join("plots");
        // A plot of a system that has since been taken out must not pass for a current one.
        for entry in fs::read_dir(&plots).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let starts = ["differences-", "topics-", "tuning-", "query-times."];
            if name.ends_with(".svg") && starts.iter().any(|start| name.starts_with(start)) {
                let _ = fs::remove_file(entry.path());
            }
        }
        let design = &study.design;
        if !design.name.is_empty() {
            page.part(&if design.is_reported {
                design.label.clone()
            } else {
                format!("{} (for tuning)", design.label)
            });
        }
        for note in &study.notes {
            page.paragraph(&format!("Note: {note}."));
        }
        Self { page, study, plots }
    }

    fn figure(&self, name: &str, plot: Svg, caption: String) -> Result<Figure> {
        write_atomically(&self.plots.join(format!("{name}.svg")), plot.text().as_bytes())?;
        Ok(Figure { plot, caption, system: None })
    }

    fn precision_and_recall(&self) -> Result<Figure> {
        let level = self.study.measures.iter().map(Measure::level).max().filter(|&level| level > 1);
        let level = level.map(|level| format!("(rel={level})")).unwrap_or_default();
        let recalls = (0..=10).map(|tenths| f64::from(tenths) / 10.0);
        let measures =
            recalls.clone().map(|recall| format!("IPrec{level}@{recall}").parse()).collect::<Result<Vec<Measure>>>()?;
        let curve = |(name, evaluation): &(String, Evaluation)| {
            (name.clone(), recalls.clone().zip(measures.iter().map(|measure| evaluation.overall(measure))).collect())
        };
        let plot = plots::lines("Recall", "Precision", &Vec::from_iter(self.study.evaluations.iter().map(curve)));
        self.figure("precision-recall", plot, format!("Mean interpolated precision{level} at eleven levels of recall."))
    }

    pub(super) fn results(&mut self, comparison: &Comparison, style: &TableStyle) -> Result<()> {
        self.page.section("Results");
        self.page.comparison(comparison, style);
        self.page.section("Plots");
        let figure = self.precision_and_recall()?;
        self.page.figures(&[figure]);
        let of =
            |system: usize| (comparison.systems[system].as_str(), comparison.cells[0][system].per_topic.as_slice());
        for (number, system) in self.study.design.systems.iter().enumerate().skip(1) {
            let measure = comparison.measures[0].name();
            let pairs = TopicPairs { measure, ids: &comparison.topics, baseline: of(0), system: of(number) };
            let baseline = &comparison.systems[0];
            let plots = [
                ("topics", pairs.scatter(), format!("{} against {baseline}. Each point is a topic.", system.label)),
                (
                    "differences",
                    pairs.differences(),
                    format!("{measure} of {} minus that of {baseline}.", system.label),
                ),
            ];
            let mut figures = Vec::new();
            for (kind, plot, caption) in plots {
                let figure = self.figure(&format!("{kind}-{}", system.name), plot, caption)?;
                figures.push(Figure { system: Some(number), ..figure });
            }
            self.page.figures(&figures);
            self.page.fold_last(&system.label, number == 1 || comparison.systems.len() <= MOST_OPEN_SYSTEMS);
        }
        Ok(())
    }

    fn topic_tables(&mut self, comparison: &Comparison, queries: &[String]) {
        let table = |caption: &str, first_system: usize, cell: &dyn Fn(usize, usize) -> String| {
            let header =
                ["Topic".into(), "Query".into()].into_iter().chain(comparison.systems[first_system..].iter().cloned());
            let row = |topic: usize| {
                let cells = (first_system..comparison.systems.len()).map(|system| cell(topic, system));
                [comparison.topics[topic].clone(), queries[topic].clone()].into_iter().chain(cells).collect()
            };
            Table::new(caption, 2, [header.collect()].into_iter().chain((0..queries.len()).map(row)))
        };
        let advice = "Click a heading to sort, or a value to see why.";
        for (number, (measure, scores)) in comparison.measures.iter().zip(&comparison.cells).enumerate() {
            let value = |topic: usize, system: usize| format!("{:.4}", scores[system].per_topic[topic]);
            self.page.topic_table(&table(advice, 0, &value));
            self.page.fold_last(measure.name(), number == 0);
            if number == 0 && scores.len() > 1 {
                let difference =
                    |topic: usize, system: usize| match scores[system].per_topic[topic] - scores[0].per_topic[topic] {
                        0.0 => "0".into(),
                        difference => format!("{difference:+.4}"),
                    };
                let name = format!("{}, minus that of {}", measure.name(), comparison.systems[0]);
                self.page.topic_table(&table(advice, 1, &difference));
                self.page.fold_last(&name, false);
            }
        }
    }

    /// `datasets` share the report's room. `why` is the command that diagnoses one of the experiment's topics.
    pub(super) fn topics(
        &mut self,
        comparison: &Comparison,
        datasets: usize,
        why: &[String],
        workers: &Workers,
    ) -> Result<()> {
        let study = self.study;
        let queries = Vec::from_iter(study.queries(comparison).into_iter().map(shortened));
        self.page.section("Topic by topic");
        self.topic_tables(comparison, &queries);

        let mut chosen = by_interest(comparison);
        let first = chosen.first().copied().unwrap_or(0);
        chosen.truncate(study.design.home.properties.clone().get(&keys::REPORT_TOPICS).div_ceil(datasets));
        let room = MOST_MISSED.min(MOST_REASONS / study.subjects.len()) / (datasets * chosen.len()).max(1);
        let inquiry =
            Inquiry { most_missed: room.max(LEAST_MISSED_IN_TOPIC), depth: SOUGHT_DEPTH, ..study.inquiry(None) };
        let subjects = Vec::from_iter(&study.subjects);
        let diagnoses =
            workers.map(chosen.len(), |place| inquiry.diagnose(&comparison.topics[chosen[place]], &subjects))?;

        let mut command = Vec::from_iter(why.iter().map(|word| as_word(word)));
        if !study.design.name.is_empty() {
            command.push(as_word(&format!("--dataset={}", study.design.name)));
        }
        let topics =
            comparison.topics.iter().zip(&queries).map(|(id, query)| (id.as_str(), as_word(id), query.as_str()));
        self.page.section("Why did this topic fail?");
        self.page.diagnoses(&DiagnosisPanel {
            systems: study.design.systems.iter().map(|system| (system.label.as_str(), as_word(&system.name))).collect(),
            topics: topics.collect(),
            diagnoses: BTreeMap::from_iter(chosen.into_iter().zip(diagnoses)),
            command: command.join(" "),
            first,
        })
    }

    pub(super) fn tuning(&mut self) -> Result<()> {
        let study = self.study;
        if study.transfers.is_empty() && study.outcomes.iter().all(|outcome| outcome.made.tuning.is_none()) {
            return Ok(());
        }
        self.page.section("Tuning");
        for (system, outcome) in study.design.systems.iter().zip(&study.outcomes) {
            let label = &system.label;
            if let Some(transfer) = study.transfers.get(&system.name) {
                self.page.paragraph(&format!(
                    "{label} has {}, which was best on all the topics of {} (training {} {:.4}).",
                    transfer.settings, transfer.dataset, transfer.measure, transfer.training
                ));
            }
            let Some(tuning) = &outcome.made.tuning else { continue };
            // Learned weights were not chosen among the points, so those make no curve.
            if tuning.grid.axes[0].0 != keys::LEARNED_WEIGHTS.name {
                let (plot, caption) = training_plot(tuning, label);
                let figure = self.figure(&format!("tuning-{}", system.name), plot, caption)?;
                self.page.figures(&[figure]);
            }
            let caption = format!(
                "{label}: each fold's choice, made on the other folds. The held-out {} is {:.4}.",
                tuning.measure, tuning.held_out
            );
            self.page.table(&Table::new(&caption, 0, tuning.fold_rows()));
        }
        Ok(())
    }

    pub(super) fn times(&mut self) -> Result<()> {
        let systems = self.study.design.systems.iter().zip(&self.study.outcomes);
        let timed = systems.filter(|(_, outcome)| !outcome.made.milliseconds.is_empty());
        let (labels, times): (Vec<String>, Vec<&[f64]>) =
            timed.map(|(system, outcome)| (system.label.clone(), &outcome.made.milliseconds[..])).unzip();
        if labels.is_empty() || !self.study.design.is_reported {
            return Ok(());
        }
        let caption = "The median, quartiles, and 5th and 95th percentiles of the time to rank a topic, when each run was made. \
                       Topics ran side by side with no warming up, so this is no benchmark.";
        let figure = self.figure("query-times", plots::spreads("Milliseconds", &labels, &times), caption.into())?;
        self.page.section("Query times");
        self.page.figures(&[figure]);
        Ok(())
    }

    pub(super) fn record(&mut self) {
        let Study { design, digests, .. } = self.study;
        let listed = |settings: &BTreeMap<&str, &str>| {
            Vec::from_iter(settings.iter().map(|(name, value)| format!("{name}={value}")))
        };
        let shared = design.home.properties.given();
        let mut rows = vec![vec!["System".into(), "Settings".into()], vec!["All".into(), listed(&shared).join(", ")]];
        for (number, system) in design.systems.iter().enumerate() {
            let mut own = system.home.properties.given();
            own.extend(self.study.ranking_parameters(number));
            own.retain(|name, value| shared.get(name) != Some(value));
            let parts = Vec::from_iter(system.source.describe(&design.systems).into_iter().chain(listed(&own)));
            rows.push(vec![system.label.clone(), parts.join(", ")]);
        }
        self.page.section("Record");
        let caption = format!("Made by Patterdale {}. Other settings had their defaults.", env!("CARGO_PKG_VERSION"));
        self.page.table(&Table::new(&caption, 2, rows));

        let mut rows = vec![vec!["Input".into(), "Start of its SHA-256".into()]];
        rows.extend(
            digests.own.iter().take(LISTED_INPUTS).map(|(name, digest)| vec![name.clone(), digest[..16].into()]),
        );
        let caption = format!("record.json has the whole digests of all {} inputs.", digests.own.len());
        self.page.table(&Table::new(&caption, 2, rows));
    }
}
