//! `pool`.

use std::collections::HashSet;
use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::evaluation::{find_run, short_names};
use super::listing::{ListingFormat, cells};
use super::options::{output_help, output_path};
use super::{Common, Context, set_flag};
use crate::config::keys;
use crate::error::{Error, Result};
use crate::eval::{JudgingPool, PoolCounts, PoolSummary, Qrels};
use crate::experiment::read_run;
use crate::output::Output;
use crate::report::{Table, csv};

/// Each count's heading, and its name in CSV and JSON.
const COLUMNS: [(&str, &str); 5] = [
    ("Documents", "documents"),
    ("Unique", "unique"),
    ("Unjudged", "unjudged"),
    ("Unique unjudged", "unique_unjudged"),
    ("Unique relevant", "unique_relevant"),
];
/// So many of those mean something without judgments.
const PLAIN_COLUMNS: usize = 2;

#[derive(Args)]
pub(super) struct MakePool {
    /// Pool each run's best N documents for each topic, or 0 for all
    #[arg(long, value_name = "N")]
    depth: usize,
    /// The judgments so far (trec.qrels)
    #[arg(short, long, value_name = "FILE")]
    qrels: Option<String>,
    /// Leave out the documents that are already judged
    #[arg(long)]
    unjudged: bool,
    /// Also show each topic's sizes. CSV and JSON always have them
    #[arg(short, long)]
    perquery: bool,
    /// How to write the summary
    #[arg(long, default_value = "text")]
    format: ListingFormat,
    #[arg(short, long, value_name = "NAME", help = output_help!("the pool's lines of `topic docno`", "standard output, with the summary in the log"))]
    output: Option<String>,
    /// The runs
    #[arg(required = true)]
    runs: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
}

impl MakePool {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (mut home, _) = context.home(&self.common)?;
        set_flag(&mut home, &keys::QRELS, self.qrels.as_deref())?;
        let qrels = match home.properties.get(&keys::QRELS).as_str() {
            "" if self.unjudged => return Err(Error::invalid("--unjudged needs the judgments so far; add -q FILE")),
            "" => None,
            path => Some(Qrels::read(path)?),
        };
        let file = output_path(&home, self.output.as_deref());
        if file.is_none() && self.format != ListingFormat::Text {
            return Err(Error::invalid(
                "--format is for the summary, which needs standard output; add -o FILE for the pool",
            ));
        }
        let paths: Vec<PathBuf> = self.runs.iter().map(|run| find_run(&home, run)).collect();
        check_distinct(&paths)?;
        let mut pool = JudgingPool::new(if self.depth == 0 { usize::MAX } else { self.depth }, qrels.as_ref());
        for path in &paths {
            pool.add(&read_run(path, &home.properties)?)?;
        }
        pool.warn_of_mismatches();

        let mut output = Output::create(file.as_deref())?;
        for (topic, docno) in pool.pairs(self.unjudged) {
            output.write(format!("{topic}\t{docno}\n").as_bytes())?;
        }
        output.commit()?;

        let columns = if qrels.is_some() { COLUMNS.len() } else { PLAIN_COLUMNS };
        let report = PoolReport { command: &self, summary: pool.summary(), names: short_names(&self.runs), columns };
        let text = match self.format {
            ListingFormat::Text => report.text(),
            ListingFormat::Csv => report.csv()?,
            ListingFormat::Json => report.json(),
        };
        if file.is_none() {
            log::info!("{}", text.trim_end());
            return Ok(());
        }
        context.out.text(text)
    }
}

/// A run that came twice would seem to have nothing unique.
fn check_distinct(runs: &[PathBuf]) -> Result<()> {
    let mut seen = HashSet::new();
    match runs.iter().find(|&run| !seen.insert(run.canonicalize().unwrap_or_else(|_| run.clone()))) {
        Some(run) => Err(Error::in_file(run, "this run is given twice; keep one")),
        None => Ok(()),
    }
}

struct PoolReport<'a> {
    command: &'a MakePool,
    summary: PoolSummary<'a>,
    names: Vec<String>,
    /// How many of [`COLUMNS`] it has.
    columns: usize,
}

impl PoolReport<'_> {
    fn counts(&self, counts: &PoolCounts) -> Vec<usize> {
        let PoolCounts { documents, unique, unjudged, unique_unjudged, unique_relevant } = *counts;
        [documents, unique, unjudged, unique_unjudged, unique_relevant][..self.columns].into()
    }

    fn row(&self, mut labels: Vec<String>, counts: &PoolCounts) -> Vec<String> {
        labels.extend(self.counts(counts).iter().map(usize::to_string));
        labels
    }

    fn runs(&self) -> impl Iterator<Item = (&str, PoolCounts)> {
        self.names.iter().map(String::as_str).zip(self.summary.runs.iter().copied())
    }

    fn topics(&self) -> impl Iterator<Item = (&str, PoolCounts)> {
        self.summary.topics.iter().copied()
    }

    /// How many of some documents are in the pool's file.
    fn written(&self, counts: &PoolCounts) -> usize {
        if self.command.unjudged { counts.unjudged } else { counts.documents }
    }

    fn caption(&self) -> String {
        let sizes = || self.topics().map(|(_, counts)| self.written(&counts));
        let written = self.written(&self.summary.all);
        let topics = self.summary.topics.len();
        format!(
            "The {} pool of {} run(s) has {written} {}document(s) for {topics} topic(s): from {} to {} for a topic, \
             and {:.1} on average. A unique document is pooled from only one run.",
            if self.command.depth == 0 { "whole".into() } else { format!("depth-{}", self.command.depth) },
            self.names.len(),
            if self.command.unjudged { "unjudged " } else { "" },
            sizes().min().unwrap_or(0),
            sizes().max().unwrap_or(0),
            written as f64 / topics as f64,
        )
    }

    fn table<'a>(&self, label: &str, caption: &str, parts: impl Iterator<Item = (&'a str, PoolCounts)>) -> String {
        let mut header = cells([label]);
        header.extend(COLUMNS[..self.columns].iter().map(|&(heading, _)| heading.into()));
        let rows = parts.map(|(name, counts)| self.row(cells([name]), &counts));
        Table::new(caption, 1, [header].into_iter().chain(rows)).text()
    }

    fn text(&self) -> String {
        let runs = self.table("Run", &self.caption(), self.runs().chain([("All runs", self.summary.all)]));
        if !self.command.perquery {
            return runs;
        }
        format!("{}\n{runs}", self.table("Topic", "Each topic's part of the pool.", self.topics()))
    }

    fn csv(&self) -> Result<String> {
        let mut header = cells(["kind", "name"]);
        header.extend(COLUMNS[..self.columns].iter().map(|&(_, name)| name.into()));
        let mut rows = vec![header];
        rows.extend(self.topics().map(|(id, counts)| self.row(cells(["topic", id]), &counts)));
        rows.extend(self.runs().map(|(name, counts)| self.row(cells(["run", name]), &counts)));
        rows.push(self.row(cells(["all", ""]), &self.summary.all));
        csv(rows)
    }

    fn json(&self) -> String {
        let object =
            |counts: &PoolCounts| Value::from_iter(COLUMNS.iter().map(|&(_, name)| name).zip(self.counts(counts)));
        let named = |(name, counts): (&str, PoolCounts)| {
            let mut object = object(&counts);
            object["name"] = name.into();
            object
        };
        let all = json!({
            "depth": self.command.depth,
            "written": self.written(&self.summary.all),
            "all": object(&self.summary.all),
            "runs": Vec::from_iter(self.runs().map(named)),
            "topics": Vec::from_iter(self.topics().map(named)),
        });
        format!("{all}\n")
    }
}
