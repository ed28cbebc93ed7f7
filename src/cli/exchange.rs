//! `fuse`, and the commands that exchange data with other programs.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;

use super::evaluation::find_run;
use super::options::{DepthOption, output_help, output_path};
use super::retrieval::{Topics, Validation, print_tuning};
use super::{Common, Context, set_flag};
use crate::config::{Home, Origin, keys};
use crate::error::{Error, Result};
use crate::experiment::{Passages, configured_topics, export_pairs, fuse, import_scores};
use crate::index::Index;
use crate::output::Output;
use crate::query::{MAX_WORDS, Operator, ParsedQuery, Requirement, Syntax};
use crate::rank::plain_terms;
use crate::topics::Topic;

/// Where a new run goes.
#[derive(Args)]
struct NewRun {
    #[arg(short, long, value_name = "NAME", help = output_help!("the run", "-"))]
    output: Option<String>,
    /// The run's tag, which is its last column (trec.runtag)
    #[arg(long)]
    tag: Option<String>,
}

impl NewRun {
    fn path(&self, home: &mut Home) -> Result<Option<PathBuf>> {
        set_flag(home, &keys::RUN_TAG, self.tag.as_deref())?;
        Ok(output_path(home, self.output.as_deref()))
    }
}

fn log_written(path: Option<&PathBuf>) {
    if let Some(path) = path {
        log::info!("results written to {}", path.display());
    }
}

#[derive(Args)]
pub(super) struct FuseRuns {
    /// rrf (reciprocal rank fusion), combsum, combmnz, or wsum (a weighted sum) [default: rrf]
    #[arg(long)]
    method: Option<String>,
    /// How scores are scaled: minmax, zscore, sum or none [default: minmax]
    #[arg(long, alias = "normalize", value_name = "HOW")]
    normalise: Option<String>,
    /// A weight for each run, separated by commas, or `tune` to choose them by cross-validation
    #[arg(long, value_name = "LIST")]
    weights: Option<String>,
    /// The k in RRF's 1 / (k + rank) [default: 60]
    #[arg(short)]
    k: Option<String>,
    #[command(flatten)]
    depth: DepthOption,
    #[command(flatten)]
    new_run: NewRun,
    #[command(flatten)]
    validation: Validation,
    /// The runs
    #[arg(required = true, num_args = 2..)]
    runs: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
}

impl FuseRuns {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (mut home, _) = context.home(&self.common)?;
        self.validation.apply(&mut home)?;
        self.depth.apply(&mut home)?;
        let names = [keys::FUSION.name, keys::FUSION_NORMALISATION.name, keys::FUSION_WEIGHTS.name, keys::RRF_K.name];
        for (name, value) in names.into_iter().zip([self.method, self.normalise, self.weights, self.k]) {
            if let Some(value) = value {
                home.properties.set(name, &value, Origin::Control)?;
            }
        }
        let path = self.new_run.path(&mut home)?;
        let runs = Vec::from_iter(self.runs.iter().map(|run| find_run(&home, run)));
        let tuning = fuse(&runs, &home.properties, path.as_deref())?;
        log_written(path.as_ref());
        tuning.map_or(Ok(()), |tuning| print_tuning(&tuning, path.map(|_| &mut context.out)))
    }
}

/// Re-rankers are slow, so they get fewer documents than a run has.
const PAIRS_DEPTH: usize = 100;

#[derive(Args)]
#[command(mut_arg("depth", |depth| depth.help("How many documents to write for each query, or 0 for all [default: 100]")))]
pub(super) struct ExportPairs {
    #[command(flatten)]
    topics: Topics,
    #[command(flatten)]
    depth: DepthOption,
    /// Which stored values make a document's text, such as title,body
    #[arg(long, default_value = "text", value_delimiter = ',', value_name = "LIST")]
    keys: Vec<String>,
    /// Cut documents into passages of N words. A document then scores as its best passage
    #[arg(long, value_name = "N")]
    passage_words: Option<NonZeroUsize>,
    /// The words between the starts of passages [default: half a passage]
    #[arg(long, value_name = "N", requires = "passage_words")]
    stride: Option<NonZeroUsize>,
    #[arg(short, long, value_name = "NAME", help = output_help!("the pairs, as JSONL", "-"))]
    output: Option<String>,
    /// The run
    run: PathBuf,
    #[command(flatten)]
    common: Common,
}

impl ExportPairs {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (mut home, index) = context.open(&self.common)?;
        self.topics.apply(&mut home)?;
        let [words, stride] = [self.passage_words, self.stride].map(|count| count.map(usize::from));
        let depth = self.depth.of_run(&mut home, PAIRS_DEPTH)?;
        let passages = Passages { depth, keys: self.keys, words, stride };
        let path = output_path(&home, self.output.as_deref());
        let mut out = Output::create(path.as_deref())?;
        let count = export_pairs(&index, &home.properties, &find_run(&home, &self.run), &passages, &mut out)?;
        out.commit()?;
        log::info!("wrote {count} pair(s) to {}", path.as_deref().unwrap_or(Path::new("standard output")).display());
        Ok(())
    }
}

fn output(path: Option<&PathBuf>) -> Result<Output> {
    Output::create(path.map(PathBuf::as_path).filter(|path| path.as_os_str() != "-"))
}

#[derive(Args)]
#[command(mut_arg("depth", |depth| depth.help("How many documents to keep for each query, or 0 for all [default: all]")))]
pub(super) struct ImportScores {
    /// The run that the pairs came from
    run: PathBuf,
    /// The pairs with a `score` added, or lines of `topic docno score`
    scores: PathBuf,
    #[command(flatten)]
    depth: DepthOption,
    #[command(flatten)]
    new_run: NewRun,
    #[command(flatten)]
    common: Common,
}

impl ImportScores {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (mut home, _) = context.home(&self.common)?;
        let path = self.new_run.path(&mut home)?;
        let depth = self.depth.of_run(&mut home, usize::MAX)?;
        let run = find_run(&home, &self.run);
        let scores = find_run(&home, &self.scores);
        import_scores(&run, &scores, depth, &home.properties, path.as_deref()).map(|()| log_written(path.as_ref()))
    }
}

#[derive(Args)]
pub(super) struct ExportCiff {
    /// The CIFF file, or - for standard output. A name that ends in .gz compresses it
    file: PathBuf,
    /// Also write the topics of -t to this file, stemmed and stopped, as `id<TAB>terms` lines
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    #[command(flatten)]
    topics: Topics,
    #[command(flatten)]
    common: Common,
}

/// A topic as a list of terms, in which a repeat adds to a term's weight.
fn topic_terms(index: &Index, topic: &Topic) -> Result<Vec<String>> {
    let fault = |problem: &str| topic.fault(Error::invalid(problem));
    let tokeniser = &index.schema().analysis.tokeniser;
    let parsed = ParsedQuery::parse(&topic.text, topic.syntax, tokeniser, &[]);
    let parsed = parsed.map_err(|error| topic.fault(error))?;
    if !parsed.is_analysed {
        if parsed != ParsedQuery::parse(&topic.text, Syntax::Plain, tokeniser, &[])? {
            return Err(fault("a list of terms cannot hold its operators; write it as plain text"));
        }
        return plain_terms(index, &topic.text);
    }
    let mut terms = Vec::new();
    for entry in &parsed.entries {
        let is_count = entry.weight.fract() == 0.0 && terms.len() as f64 + entry.weight <= MAX_WORDS as f64;
        let is_plain = entry.requirement == Requirement::Optional && entry.model.is_none() && entry.tags.is_empty();
        match &entry.operator {
            Operator::Word { text, field: None } if is_count && is_plain && !text.contains(char::is_whitespace) => {
                terms.extend(std::iter::repeat_n(text.clone(), entry.weight as usize));
            }
            _ => return Err(fault("a list of terms cannot hold it; it needs no analysis, so use its file as it is")),
        }
    }
    Ok(terms)
}

impl ExportCiff {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (mut home, index) = context.open(&self.common)?;
        self.topics.apply(&mut home)?;
        if self.queries.is_some() {
            let mut out = output(self.queries.as_ref())?;
            for topic in configured_topics(&home.properties)? {
                let terms = topic_terms(&index, &topic)?;
                out.write(format!("{}\t{}\n", topic.id, terms.join(" ")).as_bytes())?;
            }
            out.commit()?;
        }
        let mut out = output(Some(&self.file))?;
        index.export_ciff(&mut out)?;
        out.commit()
    }
}
