//! What an experiment leaves besides its runs: tables, plots, the record and the report.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Study, SystemOutcome};
use crate::error::{Error, Result};
use crate::eval::{Comparison, Evaluation, Measure};
use crate::experiment::Tuning;
use crate::report::plots::{self, Axis, Svg};
use crate::report::{ReportPage, Table, TableFormat, per_topic_csv, render};
use crate::store::write_atomically;

/// How many of a system's best and worst topics are named.
const EXTREMES: usize = 3;
/// Only this many inputs are listed in the report. The record has them all.
const LISTED_INPUTS: usize = 12;

/// The page, and the folder that gets a copy of each plot.
struct Report {
    page: ReportPage,
    plots: PathBuf,
}

impl Report {
    fn plot(&mut self, name: &str, plot: &Svg, caption: &str) -> Result<()> {
        self.page.figure(plot, caption);
        write_atomically(&self.plots.join(format!("{name}.svg")), plot.text().as_bytes())
    }

    fn precision_and_recall(&mut self, evaluations: &[(String, Evaluation)], level: &str) -> Result<()> {
        let recalls = (0..=10).map(|tenths| f64::from(tenths) / 10.0);
        let measures =
            recalls.clone().map(|recall| format!("IPrec{level}@{recall}").parse()).collect::<Result<Vec<Measure>>>()?;
        let curve = |evaluation: &Evaluation| {
            recalls.clone().zip(measures.iter().map(|measure| evaluation.overall(measure))).collect()
        };
        let series: Vec<(String, Vec<_>)> =
            evaluations.iter().map(|(name, evaluation)| (name.clone(), curve(evaluation))).collect();
        let heights = series.iter().map(|(_, points)| points[0].1).chain([0.0]);
        let plot =
            plots::lines(&Axis::covering("Recall", recalls.clone()), &Axis::covering("Precision", heights), &series)?;
        self.page.heading("Precision and recall");
        self.plot("precision-recall", &plot, &format!("Mean interpolated precision{level} at eleven levels of recall."))
    }

    fn differences(&mut self, comparison: &Comparison, system: usize, name: &str, queries: &[&str]) -> Result<()> {
        let measure = comparison.measures[0].name();
        let cells = &comparison.cells[0];
        let labels = &comparison.systems;
        let differences: Vec<f64> =
            cells[system].per_topic.iter().zip(&cells[0].per_topic).map(|(own, base)| own - base).collect();
        let caption = format!("{measure} of {} minus that of {}, for each topic.", labels[system], labels[0]);
        self.plot(
            &format!("differences-{name}"),
            &plots::differences(&format!("Difference in {measure}"), differences.clone())?,
            &caption,
        )?;
        let mut order: Vec<usize> = (0..differences.len()).filter(|&topic| differences[topic] != 0.0).collect();
        order.sort_by(|&a, &b| differences[b].total_cmp(&differences[a]));
        order.drain(EXTREMES.min(order.len())..order.len().saturating_sub(EXTREMES).max(EXTREMES.min(order.len())));
        let row = |&topic: &usize| {
            let [base, own] = [0, system].map(|system| format!("{:.4}", cells[system].per_topic[topic]));
            vec![comparison.topics[topic].clone(), queries[topic].chars().take(200).collect(), base, own]
        };
        let header = vec!["Topic".into(), "Query".into(), labels[0].clone(), labels[system].clone()];
        if !order.is_empty() {
            self.page.table(&Table::new(
                "The topics at either end.",
                2,
                [header].into_iter().chain(order.iter().map(row)),
            ));
        }
        Ok(())
    }

    fn tuning(&mut self, tuning: &Tuning, name: &str, label: &str) -> Result<()> {
        // Learned weights were not chosen among the points, so those make no curve.
        if tuning.grid.axes[0].0 != crate::config::keys::LEARNED_WEIGHTS.name {
            self.training_plot(tuning, name, label)?;
        }
        let caption = format!(
            "Each fold's choice, made on the other folds. The held-out {} is {:.4}.",
            tuning.measure, tuning.held_out
        );
        self.page.table(&Table::new(&caption, 1, tuning.fold_rows()));
        Ok(())
    }

    fn training_plot(&mut self, tuning: &Tuning, name: &str, label: &str) -> Result<()> {
        let grid = &tuning.grid;
        let title = format!("Training {}", tuning.measure);
        let varied: Vec<usize> = (0..grid.axes.len()).filter(|&axis| grid.axes[axis].1.len() > 1).collect();
        let mut caption = format!(
            "{label}: {} on all topics for each setting. These are training scores, not results.",
            tuning.measure
        );
        let plot = if let [across, up, ref others @ ..] = varied[..] {
            let [x, y] = [across, up].map(|axis| Axis::named(&grid.axes[axis].0, &grid.axes[axis].1));
            let cell = |point| (grid.coordinates(point)[across], grid.coordinates(point)[up]);
            let mut values = vec![vec![f64::MIN; grid.axes[across].1.len()]; grid.axes[up].1.len()];
            for ((column, row), &score) in (0..).map(cell).zip(&tuning.training) {
                values[row][column] = values[row][column].max(score);
            }
            caption += if others.is_empty() { "" } else { " Each cell has the best over the other parameters." };
            caption += " A frame marks a fold's choice.";
            plots::heat_map(&x, &y, &values, &Vec::from_iter(tuning.choices.iter().map(|choice| cell(choice.point))))?
        } else {
            let (parameter, values) = &grid.axes[varied.first().copied().unwrap_or(0)];
            let numbers: Option<Vec<f64>> = values.iter().map(|value| value.parse().ok()).collect();
            let x = numbers
                .clone()
                .map_or_else(|| Axis::named(parameter, values), |numbers| Axis::covering(parameter, numbers));
            let places = numbers.unwrap_or_else(|| (0..values.len()).map(|place| place as f64).collect());
            let mut points: Vec<(f64, f64)> = places.into_iter().zip(tuning.training.iter().copied()).collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            plots::lines(&x, &Axis::covering(&title, tuning.training.iter().copied()), &[(label.into(), points)])?
        };
        self.plot(&format!("tuning-{name}"), &plot, &caption)
    }
}

fn write_record(study: &Study, comparison: &Comparison, outcomes: &[SystemOutcome]) -> Result<()> {
    let systems = study.design.systems.iter().zip(outcomes).map(|(system, SystemOutcome { run, made, is_reused })| {
        let settings = system.home.properties.given();
        json!({"name": system.name, "label": system.label, "settings": settings, "run": run.to_string_lossy(), "sha256": made.files[0], "reused": is_reused, "tuning": made.tuning})
    });
    let record = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "program": study.program,
        "inputs": study.digests,
        "settings": study.design.home.properties.given(),
        "protocol": comparison.protocol,
        "systems": systems.collect::<Vec<_>>(),
        "notes": study.notes,
    });
    write_atomically(
        &study.design.output.join("record.json"),
        &serde_json::to_vec_pretty(&record).map_err(Error::invalid)?,
    )
}

/// Returns the report's path.
pub(super) fn write(
    study: &Study,
    file: &Path,
    comparison: &Comparison,
    evaluations: &[(String, Evaluation)],
    outcomes: &[SystemOutcome],
) -> Result<PathBuf> {
    let output = &study.design.output;
    let systems = &study.design.systems;
    let texts: std::collections::HashMap<_, _> =
        study.topics.iter().map(|topic| (study.qrels.judged_id(&topic.id), &*topic.text)).collect();
    let queries: Vec<&str> = comparison.topics.iter().map(|id| texts[&Some(id.as_str())]).collect();
    for (ending, format) in [
        ("txt", TableFormat::Text),
        ("md", TableFormat::Markdown),
        ("tex", TableFormat::Latex),
        ("csv", TableFormat::Csv),
        ("json", TableFormat::Json),
    ] {
        write_atomically(&output.join(format!("results.{ending}")), render(comparison, format, true)?.as_bytes())?;
    }
    write_atomically(&output.join("table.tex"), render(comparison, TableFormat::Latex, false)?.as_bytes())?;
    write_atomically(&output.join("per-topic.csv"), per_topic_csv(comparison, &queries)?.as_bytes())?;
    write_record(study, comparison, outcomes)?;

    let mut report = Report {
        page: ReportPage::new(&file.file_stem().unwrap_or_default().to_string_lossy()),
        plots: output.join("plots"),
    };
    // A plot of a system that has since been taken out must not pass for a current one.
    for entry in fs::read_dir(&report.plots).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.ends_with(".svg")
            && ["differences-", "tuning-", "query-times."].iter().any(|start| name.starts_with(start))
        {
            let _ = fs::remove_file(entry.path());
        }
    }
    for note in &study.notes {
        report.page.paragraph(&format!("Note: {note}."));
    }
    report.page.heading("Results");
    report.page.comparison(comparison);
    let levels = comparison.measures.iter().map(Measure::level);
    report.precision_and_recall(
        evaluations,
        &levels.max().filter(|&level| level > 1).map(|level| format!("(rel={level})")).unwrap_or_default(),
    )?;
    for (number, system) in systems.iter().enumerate().skip(1) {
        (number == 1).then(|| report.page.heading("Topic by topic"));
        report.differences(comparison, number, &system.name, &queries)?;
    }
    let tuned =
        systems.iter().zip(outcomes).filter_map(|(system, outcome)| Some((system, outcome.made.tuning.as_ref()?)));
    for (number, (system, tuning)) in tuned.enumerate() {
        (number == 0).then(|| report.page.heading("Tuning"));
        report.tuning(tuning, &system.name, &system.label)?;
    }
    let timed = systems.iter().zip(outcomes).filter(|(_, outcome)| !outcome.made.milliseconds.is_empty());
    let (labels, times): (Vec<String>, Vec<&[f64]>) =
        timed.map(|(system, outcome)| (system.label.clone(), &outcome.made.milliseconds[..])).unzip();
    if !labels.is_empty() {
        report.page.heading("Query times");
        let caption = "The median, quartiles, and 5th and 95th percentiles of the time to rank a topic, when each run was made. \
                       Topics ran side by side with no warming up, so this is no benchmark.";
        report.plot("query-times", &plots::spreads("Milliseconds", &labels, &times)?, caption)?;
    }

    report.page.heading("Record");
    let settings = systems.iter().map(|system| {
        let shared = study.design.home.properties.given();
        let mut own = system.home.properties.given();
        own.retain(|name, value| shared.get(name) != Some(value));
        vec![
            system.label.clone(),
            system
                .source
                .describe(systems)
                .into_iter()
                .chain(own.iter().map(|(name, value)| format!("{name}={value}")))
                .collect::<Vec<_>>()
                .join(", "),
        ]
    });
    let shared = study
        .design
        .home
        .properties
        .given()
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect::<Vec<_>>()
        .join(", ");
    let rows = [vec!["System".into(), "Settings".into()], vec!["All".into(), shared]].into_iter().chain(settings);
    report.page.table(&Table::new(
        &format!("Made by Patterdale {}. Other settings had their defaults.", env!("CARGO_PKG_VERSION")),
        2,
        rows,
    ));
    let inputs =
        study.digests.0.iter().take(LISTED_INPUTS).map(|(name, digest)| vec![name.clone(), digest[..16].into()]);
    let caption = format!("record.json has the whole digests of all {} inputs.", study.digests.0.len());
    report.page.table(&Table::new(
        &caption,
        2,
        [vec!["Input".into(), "Start of its SHA-256".into()]].into_iter().chain(inputs),
    ));

    let path = output.join("report.html");
    write_atomically(&path, report.page.finish().as_bytes()).map(|()| path)
}
