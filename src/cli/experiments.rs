//! `experiment` and `why`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::evaluation::{Judging, find_run, short_names};
use super::indexing::Threads;
use super::options::{DepthOption, output_path};
use super::retrieval::Topics;
use super::{Common, Context, definition};
use crate::config::{Home, keys};
use crate::error::{Error, IoContext, Result};
use crate::experiment::Naming;
use crate::experiment::diagnosis::{Inquiry, diagnose_runs, usual_top};
use crate::experiment::study::WholeExperiment;
use crate::report::Diagnosis;

#[derive(Args)]
#[command(next_help_heading = "Tables")]
pub(super) struct TableFlags {
    /// The decimal places of measures [default: 4]
    #[arg(long, value_name = "N")]
    digits: Option<String>,
    /// The start of the caption; what the marks mean follows it
    #[arg(long, value_name = "TEXT")]
    caption: Option<String>,
    /// LaTeX: the table's label, such as tab:main
    #[arg(long, value_name = "KEY")]
    label: Option<String>,
    /// LaTeX: use the rules of the booktabs package
    #[arg(long)]
    booktabs: bool,
    /// LaTeX: span both columns of the page, with table*
    #[arg(long)]
    wide: bool,
    /// LaTeX: keep $...$ in names and in the caption as maths
    #[arg(long, alias = "math")]
    maths: bool,
}

impl TableFlags {
    /// The properties that they stand for.
    pub(super) fn definitions(&self) -> Vec<(String, String)> {
        let flag = |is_set: bool| is_set.then_some("true");
        let values = [
            (keys::TABLE_DIGITS.name, self.digits.as_deref()),
            (keys::TABLE_CAPTION.name, self.caption.as_deref()),
            (keys::TABLE_LABEL.name, self.label.as_deref()),
            (keys::TABLE_BOOKTABS.name, flag(self.booktabs)),
            (keys::TABLE_WIDE.name, flag(self.wide)),
            (keys::TABLE_MATHS.name, flag(self.maths)),
        ];
        values.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect()
    }
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).failed_to("find", path)
}

/// Moves to the folder of an experiment's file, and opens it.
fn open(file: &Path, output: Option<&str>, mut definitions: Vec<(String, String)>) -> Result<WholeExperiment> {
    if output.is_some() {
        let folder = output_path(&Home::locate(&[])?.load()?, output);
        let folder = folder.ok_or_else(|| Error::invalid("an experiment writes a folder; give -o a name"))?;
        definitions.push(("output".into(), absolute(&folder)?.to_string_lossy().into()));
    }
    absolute(file)?.parent().map_or(Ok(()), std::env::set_current_dir).failed_to("open", file)?;
    WholeExperiment::open(Path::new(file.file_name().unwrap_or_default()), &definitions)
}

#[derive(Args)]
pub(super) struct Experiment {
    /// The experiment's properties file. Its paths start from its own folder
    file: PathBuf,
    /// The folder for the indices, runs and report: NAME is under var/results, and ./NAME and /NAME are paths
    /// [default: beside the file, with the ending .results]
    #[arg(short, long, value_name = "NAME")]
    output: Option<String>,
    #[command(flatten)]
    depth: DepthOption,
    /// Set a property for all systems, overriding the file
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = definition)]
    definitions: Vec<(String, String)>,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    style: TableFlags,
}

impl Experiment {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let mut definitions = [&self.definitions[..], &context.definitions].concat();
        definitions.extend(self.depth.depth.map(|depth| (keys::DEPTH.name.into(), depth.to_string())));
        let mut why = vec!["patterdale".into(), "why".into(), "-e".into(), self.file.display().to_string()];
        why.extend(self.output.iter().flat_map(|output| ["--results".into(), output.clone()]));
        let shown = definitions.iter().filter(|(name, _)| !name.starts_with("spark."));
        why.extend(shown.map(|(name, value)| format!("-D{name}={value}")));

        let experiment = open(&self.file, self.output.as_deref(), [definitions, self.style.definitions()].concat())?;
        let (table, report) = experiment.report(&self.threads.batch(Naming::Terrier5), &why)?;
        context.out.line(table)?;
        context.out.line(format_args!("The report is {}", absolute(&report)?.display()))
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum DiagnosisFormat {
    Text,
    Json,
}

#[derive(Args)]
pub(super) struct Why {
    /// The topic's id
    topic: String,
    /// One or two run files, or with -e, the names of systems [default with -e: the first two]
    #[arg(num_args = 1..=2, required_unless_present = "experiment")]
    systems: Vec<String>,
    /// The experiment that has the systems, the topics and the judgments
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["qrels", "measures", "drop_self_matches", "topics", "topic_fields", "singleline", "index"])]
    experiment: Option<PathBuf>,
    /// Which of its data sets
    #[arg(long, value_name = "NAME", requires = "experiment")]
    dataset: Option<String>,
    /// What its -o was, if it was run with one
    #[arg(long, value_name = "NAME", requires = "experiment")]
    results: Option<String>,
    /// How many documents of each ranking to show; relevant ones below them are missed [default: 10]
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    /// How to write it
    #[arg(long, default_value = "text")]
    format: DiagnosisFormat,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    topics: Topics,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    common: Common,
}

impl Why {
    fn of_runs(&self, context: &Context) -> Result<(Diagnosis, Vec<String>)> {
        let (mut home, location) = context.home(&self.common)?;
        self.topics.apply(&mut home)?;
        let (qrels, measures) = self.judging.read(&mut home)?;
        let first = measures.first().ok_or_else(|| Error::invalid("no measure was given; add -m AP"))?;
        let top = self.top.map_or_else(|| usual_top(first), usize::from);
        let inquiry = Inquiry { qrels: &qrels, measures: &measures, top, most_missed: usize::MAX, depth: usize::MAX };
        let runs = Vec::from_iter(self.systems.iter().map(|run| find_run(&home, Path::new(run))));
        let diagnosis = diagnose_runs(&self.topic, &runs, &home, &location, self.common.index.is_some(), &inquiry)?;
        Ok((diagnosis, short_names(&runs)))
    }

    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        if self.systems.len() > 2 {
            return Err(Error::invalid("name one or two systems; the report of an experiment shows any two"));
        }
        let (diagnosis, labels) = match &self.experiment {
            Some(file) => {
                let definitions = [&self.common.definitions[..], &context.definitions].concat();
                let batch = self.threads.batch(Naming::Terrier5);
                let experiment = open(file, self.results.as_deref(), definitions)?;
                experiment.diagnose(
                    self.dataset.as_deref(),
                    &self.topic,
                    &self.systems,
                    self.top.map(usize::from),
                    &batch,
                )?
            }
            None => self.of_runs(context)?,
        };
        match self.format {
            DiagnosisFormat::Text => {
                context.out.line(diagnosis.text(&Vec::from_iter(labels.iter().map(String::as_str))))
            }
            DiagnosisFormat::Json => context.out.line(serde_json::json!({"labels": labels, "diagnosis": diagnosis})),
        }
    }
}
