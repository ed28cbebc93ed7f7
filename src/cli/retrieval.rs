//! `batchretrieval` and `tune`.

use std::path::Path;
use std::time::Instant;

use clap::Args;

use super::console::Console;
use super::indexing::Threads;
use super::options::{output_help, warn_of_namesake};
use super::querying::RankingOptions;
use super::{Context, set_flag};
use crate::config::{Home, keys};
use crate::error::{Result, excerpt};
use crate::experiment::{BatchSummary, Grid, Naming, Tuning, tune};
use crate::index::Index;
use crate::report::Table;

/// Which topics, and which parts of them.
#[derive(Args)]
pub(super) struct Topics {
    /// The topic files, separated by commas (trec.topics)
    #[arg(short, long, value_name = "FILES")]
    topics: Option<String>,
    /// The parts of a topic that make its query: title, desc, narr or any other, separated by commas [default: title]
    #[arg(long, value_name = "LIST", conflicts_with = "singleline")]
    topic_fields: Option<String>,
    /// Each line of the topic files is an id and a query, which may have operators such as +word and "a phrase"
    #[arg(short, long)]
    singleline: bool,
}

impl Topics {
    pub(super) fn apply(&self, home: &mut Home) -> Result<()> {
        set_flag(home, &keys::TOPICS, self.topics.as_deref())?;
        set_flag(home, &keys::TOPIC_PROCESS, self.topic_fields.as_deref())?;
        set_flag(home, &keys::TOPIC_PARSER, self.singleline.then_some("SingleLineTRECQuery"))
    }
}

#[derive(Args)]
pub(super) struct Retrieval {
    #[command(flatten)]
    topics: Topics,
    /// A .npy file with each topic's dense vector, in order
    #[arg(long, value_name = "FILE")]
    query_vectors: Option<String>,
    #[arg(short, long, value_name = "NAME", help = output_help!("the run", "the model's name and a number"))]
    output: Option<String>,
    /// Write the index's own document numbers in place of docnos
    #[arg(short, long, conflicts_with = "format")]
    docids: bool,
    /// Terrier's name for the output format, such as LETOROutputFormat (trec.querying.outputformat)
    #[arg(short = 'F', long, value_name = "CLASS")]
    format: Option<String>,
    #[command(flatten)]
    ranking: RankingOptions,
    /// Expand queries from the relevant documents in these judgments
    #[arg(long, value_name = "QRELS")]
    feedback: Option<String>,
    /// Re-rank this run: score only its documents
    #[arg(long, value_name = "RUN")]
    rerank: Option<String>,
    /// Write a learning-to-rank (LETOR) file with these features, such as 'WMODEL:PL2;QI:Dl'
    #[arg(long, value_name = "LIST", conflicts_with = "docids")]
    features: Option<String>,
    /// Write a LETOR file whose labels come from these judgments
    #[arg(long, value_name = "QRELS", conflicts_with = "docids")]
    labels: Option<String>,
    #[command(flatten)]
    threads: Threads,
}

impl Retrieval {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (home, index) = self.open(context, false)?;
        run_batch(&index, &home, self.threads, Naming::Terrier5)
    }

    /// If it `learns`, the features are for that.
    fn open(&self, context: &Context, learns: bool) -> Result<(Home, Index)> {
        let (mut home, index) = self.ranking.open(context)?;
        self.topics.apply(&mut home)?;
        set_flag(&mut home, &keys::QUERY_VECTORS, self.query_vectors.as_deref())?;
        warn_of_namesake(&home, self.output.as_deref());
        set_flag(&mut home, &keys::RUN_FILE, self.output.as_deref())?;
        set_flag(&mut home, &keys::FEEDBACK_QRELS, self.feedback.as_deref())?;
        set_flag(&mut home, &keys::EXPAND, self.feedback.as_ref().map(|_| "true"))?;
        set_flag(&mut home, &keys::RERANK, self.rerank.as_deref())?;
        set_flag(&mut home, &keys::FEATURES, self.features.as_deref())?;
        set_flag(&mut home, &keys::LABEL_FILE, self.labels.as_deref())?;
        set_flag(&mut home, &keys::LABELS, self.labels.as_ref().map(|_| "true"))?;
        let is_set = |name| home.properties.origin_of(name).is_some();
        let ranks_by_features = learns || is_set(keys::LEARNED_WEIGHTS.name) || is_set(keys::LEARNED_MODEL.name);
        let needs_letor = (self.features.is_some() && !ranks_by_features || self.labels.is_some())
            && !home.properties.get(&keys::OUTPUT_FORMAT).contains("LETOR");
        let implied =
            if self.docids { Some("TRECDocidOutputFormat") } else { needs_letor.then_some("LETOROutputFormat") };
        set_flag(&mut home, &keys::OUTPUT_FORMAT, self.format.as_deref().or(implied))?;
        Ok((home, index))
    }
}

pub(super) fn run_batch(index: &Index, home: &Home, threads: Threads, naming: Naming) -> Result<()> {
    let started = Instant::now();
    threads.batch(naming).run(index, home).map(|summary| log_batch(&summary, started))
}

fn log_batch(summary: &BatchSummary, started: Instant) {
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
}

#[derive(Args)]
pub(super) struct Tune {
    /// A parameter and its values, such as bm25.b=0.1:0.9:0.1 or qemodel=Bo1,KL
    #[arg(short, long, required = true, value_name = "NAME=VALUES", value_parser = super::definition)]
    grid: Vec<(String, String)>,
    #[command(flatten)]
    validation: Validation,
    #[command(flatten)]
    retrieval: Retrieval,
}

/// How settings are chosen.
#[derive(Args)]
pub(super) struct Validation {
    /// The relevance judgments (trec.qrels)
    #[arg(long, value_name = "FILE")]
    qrels: Option<String>,
    /// The measure to tune for (see `patterdale list measures`) [default: AP]
    #[arg(long)]
    measure: Option<String>,
    /// A number of folds, or a file of `topic fold` lines [default: 5]
    #[arg(long, value_name = "N|FILE")]
    folds: Option<String>,
    /// The random seed for dividing topics into folds [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<String>,
}

impl Validation {
    pub(super) fn apply(&self, home: &mut Home) -> Result<()> {
        set_flag(home, &keys::QRELS, self.qrels.as_deref())?;
        set_flag(home, &keys::MEASURES, self.measure.as_deref())?;
        set_flag(home, &keys::FOLDS, self.folds.as_deref())?;
        set_flag(home, &keys::SEED, self.seed.as_deref())
    }
}

/// Prints each fold's choice. It goes to the log if the run has standard output.
pub(super) fn print_tuning(tuning: &Tuning, out: Option<&mut Console>) -> Result<()> {
    let text =
        Table::new(&format!("Held-out {}: {:.4}", tuning.measure, tuning.held_out), 1, tuning.fold_rows()).text();
    let Some(out) = out else {
        log::info!("{}", text.trim_end());
        return Ok(());
    };
    out.text(text)
}

impl Tune {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let learns = self.grid.iter().any(|(name, _)| name.starts_with("ltr."));
        let (mut home, index) = self.retrieval.open(context, learns)?;
        let started = Instant::now();
        let mut grid = Grid::default();
        self.validation.apply(&mut home)?;
        for (name, values) in &self.grid {
            grid.add(name, values)?;
        }
        let (tuning, summary) = tune(&index, &home, grid, &self.retrieval.threads.batch(Naming::Terrier5))?;
        log::info!("tried {} point(s)", tuning.grid.points());
        for note in tuning.edge_notes(&tuning.chosen_points()) {
            log::warn!("{note}");
        }
        log_batch(&summary, started);
        print_tuning(&tuning, summary.path.map(|_| &mut context.out))
    }
}
