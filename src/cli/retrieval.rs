//! `batchretrieval` and `batchevaluate`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;

use super::indexing::Threads;
use super::querying::Ranking;
use super::{Common, Context, set_flag};
use crate::config::{Home, keys};
use crate::error::{Error, Result, excerpt};
use crate::eval::{Measure, Qrels};
use crate::experiment::{Batch, Naming, evaluate_run, run_files};
use crate::index::Index;

#[derive(Args)]
pub(super) struct Retrieval {
    /// The topic files, parted by commas (trec.topics)
    #[arg(short, long, value_name = "FILES")]
    topics: Option<String>,
    /// Each line of the topic files is an id and a query in the classic language
    #[arg(short, long)]
    singleline: bool,
    /// The run's file: under var/results unless it starts with / or ./, and - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<String>,
    /// Write docids in place of docnos
    #[arg(short, long, conflicts_with = "format")]
    docids: bool,
    /// The output format (trec.querying.outputformat)
    #[arg(short = 'F', long, value_name = "CLASS")]
    format: Option<String>,
    #[command(flatten)]
    ranking: Ranking,
    /// Expand queries from the relevant documents in these judgments
    #[arg(long, value_name = "QRELS")]
    feedback: Option<String>,
    /// Score only the documents in this run
    #[arg(long, value_name = "RUN")]
    rerank: Option<String>,
    /// Write LETOR rows with these features, such as 'WMODEL:PL2;QI:Dl'
    #[arg(long, value_name = "LIST", conflicts_with = "docids")]
    features: Option<String>,
    /// Write LETOR rows, labelled from these judgments
    #[arg(long, value_name = "QRELS", conflicts_with = "docids")]
    labels: Option<String>,
    #[command(flatten)]
    threads: Threads,
}

impl Retrieval {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (mut home, index) = self.ranking.open(context)?;
        set_flag(&mut home, &keys::TOPICS, self.topics.as_deref())?;

        set_flag(&mut home, &keys::TOPIC_PARSER, self.singleline.then_some("SingleLineTRECQuery"))?;
        set_flag(&mut home, &keys::RUN_FILE, self.output.as_deref())?;
        set_flag(&mut home, &keys::FEEDBACK_QRELS, self.feedback.as_deref())?;
        set_flag(&mut home, &keys::EXPAND, self.feedback.as_ref().map(|_| "true"))?;
        set_flag(&mut home, &keys::RERANK, self.rerank.as_deref())?;
        set_flag(&mut home, &keys::FEATURES, self.features.as_deref())?;
        set_flag(&mut home, &keys::LABEL_FILE, self.labels.as_deref())?;
        set_flag(&mut home, &keys::LABELS, self.labels.as_ref().map(|_| "true"))?;
        let needs_letor = (self.features.is_some() || self.labels.is_some())
            && !home.properties.get(&keys::OUTPUT_FORMAT).contains("LETOR");
        let implied =
            if self.docids { Some("TRECDocidOutputFormat") } else { needs_letor.then_some("LETOROutputFormat") };
        set_flag(&mut home, &keys::OUTPUT_FORMAT, self.format.as_deref().or(implied))?;
        run_batch(&index, &home, self.threads, Naming::Terrier5)
    }
}

pub(super) fn run_batch(index: &Index, home: &Home, threads: Threads, naming: Naming) -> Result<()> {
    let started = Instant::now();
    let summary = Batch { threads: threads.count(), naming, show_progress: true }.run(index, home)?;
    if !summary.empty_topics.is_empty() {
        log::warn!(
            "{} topic(s) retrieved nothing: {}",
            summary.empty_topics.len(),
            excerpt(&summary.empty_topics.join(" "))
        );
    }
    let place = summary.path.as_deref().unwrap_or(Path::new("standard output")).display();
    log::info!(
        "ran {} topic(s) in {:.2} s; results written to {place}",
        summary.topics,
        started.elapsed().as_secs_f64()
    );
    Ok(())
}

#[derive(Args, Default)]
pub(super) struct Evaluate {
    /// The relevance judgments (trec.qrels)
    #[arg(short, long, value_name = "FILE")]
    pub(super) qrels: Option<String>,
    /// Also write each topic's values
    #[arg(short, long)]
    pub(super) perquery: bool,
    /// Replace .eval files that are already there
    #[arg(short, long)]
    pub(super) force: bool,
    /// Accepted for Terrier's sake: the evaluator is always built in
    #[arg(short = 'j', hide = true)]
    pub(super) built_in: bool,
    #[arg(skip)]
    pub(super) reciprocal_rank: bool,
    /// The runs [default: all in var/results]
    pub(super) runs: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) common: Common,
}

impl Evaluate {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (mut home, _) = context.home(&self.common)?;
        set_flag(&mut home, &keys::QRELS, self.qrels.as_deref())?;
        let qrels = match home.properties.get(&keys::QRELS).as_str() {
            "" => return Err(Error::invalid("no judgments were given; add -q FILE, or set trec.qrels")),
            path => Qrels::read(Path::new(path))?,
        };
        let find = |run: PathBuf| {
            if run.exists() || !home.results().join(&run).exists() { run } else { home.results().join(run) }
        };
        let runs = if self.runs.is_empty() { run_files(&home)? } else { self.runs.into_iter().map(find).collect() };
        // One bad run does not keep the others from being evaluated.
        let mut failure = None;
        for run in runs {
            match evaluate_run(&run, &qrels, self.perquery, self.force) {
                Ok(evaluation) => {
                    context.out.line(run.display())?;
                    context.out.line(format_args!(
                        "Average Precision: {:.4}",
                        evaluation.overall(Measure::AveragePrecision)
                    ))?;
                    if self.reciprocal_rank {
                        context.out.line(format_args!(
                            "Average Reciprocal Rank: {:.4}",
                            evaluation.overall(Measure::ReciprocalRank)
                        ))?;
                    }
                    context.out.flush()?;
                }
                Err(error) => failure.replace(error).into_iter().for_each(|earlier| log::error!("{earlier}")),
            }
        }
        failure.map_or(Ok(()), Err)
    }
}
