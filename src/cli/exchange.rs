//! `fuse`, and the commands that exchange data with other programs.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use super::evaluation::find_run;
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
    /// The run's file: under var/results unless it starts with / or ./ [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<String>,
    /// Its last column (trec.runtag)
    #[arg(long)]
    tag: Option<String>,
}

impl NewRun {
    fn path(&self, home: &mut Home) -> Result<Option<PathBuf>> {
        set_flag(home, &keys::RUN_TAG, self.tag.as_deref())?;
        Ok(self.output.as_deref().filter(|name| *name != "-").map(|name| home.in_results(name)))
    }
}

fn log_written(path: Option<&PathBuf>) {
    if let Some(path) = path {
        log::info!("results written to {}", path.display());
    }
}

#[derive(Args)]
pub(super) struct FuseRuns {
    /// rrf, combsum, combmnz or wsum [default: rrf]
    #[arg(long)]
    method: Option<String>,
    /// How scores are scaled: minmax, zscore, sum or none [default: minmax]
    #[arg(long, alias = "normalize", value_name = "HOW")]
    normalise: Option<String>,
    /// A weight for each run, separated by commas, or `tune`
    #[arg(long, value_name = "LIST")]
    weights: Option<String>,
    /// What RRF adds to each rank [default: 60]
    #[arg(short)]
    k: Option<String>,
    /// How many documents to keep for each topic, or 0 for all [default: 1000]
    #[arg(long, value_name = "N")]
    depth: Option<String>,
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
        let names = [
            keys::FUSION.name,
            keys::FUSION_NORMALISATION.name,
            keys::FUSION_WEIGHTS.name,
            keys::RRF_K.name,
            keys::DEPTH.name,
        ];
        for (name, value) in names.into_iter().zip([self.method, self.normalise, self.weights, self.k, self.depth]) {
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

#[derive(Args)]
pub(super) struct ExportPairs {
    #[command(flatten)]
    topics: Topics,
    /// How many of each topic's best documents
    #[arg(long, default_value = "100", value_name = "N")]
    depth: NonZeroUsize,
    /// The stored keys that make the text
    #[arg(long, default_value = "text", value_delimiter = ',', value_name = "LIST")]
    keys: Vec<String>,
    /// Cut documents into passages of N words. A document then scores as its best passage
    #[arg(long, value_name = "N")]
    passage_words: Option<NonZeroUsize>,
    /// The words between the starts of passages [default: half a passage]
    #[arg(long, value_name = "N", requires = "passage_words")]
    stride: Option<NonZeroUsize>,
    /// The JSONL file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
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
        let passages = Passages { depth: self.depth.get(), keys: self.keys, words, stride };
        let mut out = output(self.output.as_ref())?;
        let count = export_pairs(&index, &home.properties, &find_run(&home, &self.run), &passages, &mut out)?;
        out.commit().map(|()| log::info!("wrote {count} pair(s)"))
    }
}

fn output(path: Option<&PathBuf>) -> Result<Output> {
    Output::create(path.map(PathBuf::as_path).filter(|path| path.as_os_str() != "-"))
}

#[derive(Args)]
pub(super) struct ImportScores {
    /// The run that the pairs came from
    run: PathBuf,
    /// The pairs with a `score` added, or lines of `topic docno score`
    scores: PathBuf,
    #[command(flatten)]
    new_run: NewRun,
    #[command(flatten)]
    common: Common,
}

impl ImportScores {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (mut home, _) = context.home(&self.common)?;
        let path = self.new_run.path(&mut home)?;
        import_scores(&find_run(&home, &self.run), &self.scores, &home.properties, path.as_deref())
            .map(|()| log_written(path.as_ref()))
    }
}

#[derive(Args)]
pub(super) struct ExportCiff {
    /// The CIFF file, or - for standard output. A name that ends in .gz compresses it
    file: PathBuf,
    /// Also write the topics of -t here, as `id<TAB>terms` lines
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
