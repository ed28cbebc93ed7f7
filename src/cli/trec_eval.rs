//! `trec_eval`: version 10's options and output.

use std::path::PathBuf;

use clap::Args;

use super::Context;
use crate::error::{Error, Result, excerpt};
use crate::eval::{Evaluation, Qrels, Run, Style, columns};

/// What trec_eval exits with when a judged topic has no results.
const MISSING_TOPIC: u8 = 4;

#[derive(Args)]
pub(super) struct TrecEval {
    /// A measure, with any parameters, as in P.5,10; or official, all_trec or set [default: official]
    #[arg(short = 'm', long = "measure", value_name = "MEASURE")]
    measures: Vec<String>,
    /// Also print each topic's values
    #[arg(short = 'q', long = "query_eval_wanted", overrides_with = "per_topic")]
    per_topic: bool,
    /// Count a judged topic that the run lacks as zero. Without this, it is an error
    #[arg(short = 'c', long = "complete_rel_info_wanted", overrides_with = "complete")]
    complete: bool,
    /// The lowest grade that is relevant
    #[arg(short = 'l', long = "level_for_rel", default_value_t = 1, value_parser = clap::value_parser!(i32).range(0..))]
    level: i32,
    /// Leave out the summary
    #[arg(short = 'n', long = "nosummary")]
    no_summary: bool,
    /// Take unjudged documents out of each ranking
    #[arg(short = 'J', long = "Judged_docs_only")]
    judged_only: bool,
    /// The number of documents in the collection, for the measure utility
    #[arg(short = 'N', long = "Number_docs_in_coll", default_value_t = 0, value_name = "N")]
    collection_size: u64,
    /// Use only the best N documents of each topic
    #[arg(short = 'M', long = "Max_retrieved_per_topic", value_name = "N")]
    most_retrieved: Option<usize>,
    /// The same as -M, except that 0 means all
    #[arg(long, value_name = "N", conflicts_with = "most_retrieved")]
    depth: Option<usize>,
    /// The format of the judgments. Only qrels is read
    #[arg(short = 'R', long = "Rel_info_format", default_value = "qrels", value_name = "FORMAT")]
    judgment_format: String,
    /// The format of the run
    #[arg(short = 'T', long = "Results_format", value_parser = ["trec_results"], value_name = "FORMAT")]
    run_format: Option<String>,
    #[arg(short = 'Z', long = "Zscore", hide = true)]
    z_scores: Option<String>,
    /// Print the version
    #[arg(short = 'v', long, exclusive = true)]
    version: bool,
    /// The relevance judgments
    #[arg(required = true)]
    qrels: Option<PathBuf>,
    /// The run, or - for standard input
    #[arg(required = true)]
    run: Option<PathBuf>,
}

impl TrecEval {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (Some(qrels), Some(run)) = (&self.qrels, &self.run) else {
            return context.out.line(format_args!("trec_eval 10, by Patterdale {}", env!("CARGO_PKG_VERSION")));
        };
        if self.judgment_format != "qrels" {
            let format = excerpt(&self.judgment_format);
            return Err(Error::invalid(format!(
                "-R {format}: preference and group judgments are not evaluated; use NIST's trec_eval"
            )));
        } else if self.z_scores.is_some() {
            return Err(Error::invalid("-Z: z-scores are not evaluated; use NIST's trec_eval"));
        }
        let measures = if self.measures.is_empty() { vec!["official".into()] } else { self.measures };
        let mut columns = columns(&measures).map_err(Error::invalid)?;
        for column in &mut columns {
            column.configure(self.level, self.collection_size);
        }
        let qrels = Qrels::read(qrels)?;
        let run = Run::read(run)?;
        let mut evaluation = Evaluation::new(&run, &qrels, None)?;
        evaluation.check_docnos(&run, &qrels)?;
        if let Some((id, _)) = evaluation.topics.iter().find(|(_, topic)| topic.ranking.is_empty() && !self.complete) {
            context.failure_code = MISSING_TOPIC;
            let problem =
                format!("the judged topic {} has no results; add -c to count such topics as zero", excerpt(id));
            return Err(Error::in_file(run.path(), problem));
        }
        let depth = self.most_retrieved.or(self.depth.filter(|&depth| depth > 0));
        for topic in evaluation.topics.values_mut() {
            topic.ranking.truncate(depth.unwrap_or(usize::MAX));
            topic.ranking.retain(|&grade| grade >= Some(0) || !self.judged_only);
        }
        context.out.text(
            evaluation.report(&columns, Style { per_topic: self.per_topic, summary: !self.no_summary, name_width: 22 }),
        )
    }
}
