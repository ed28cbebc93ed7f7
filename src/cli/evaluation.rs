//! `batchevaluate` and `compare`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::experiments::TableFlags;
use super::options::{DepthOption, output_help, write_output};
use super::{Common, Context, set_flag};
use crate::config::{Home, Origin, keys};
use crate::error::{Error, Result};
use crate::eval::{Comparison, Measure, Qrels, judge};
use crate::experiment::{judge_together, read_run, run_files, write_eval};
use crate::input::compression::without_compression;
use crate::report::{TableFormat, render};
use crate::terrier;

/// A run that is not in the working directory is looked for in the folder of runs.
pub(super) fn find_run(home: &Home, run: &Path) -> PathBuf {
    Some(home.results().join(run))
        .filter(|in_results| !run.exists() && in_results.exists())
        .unwrap_or_else(|| run.into())
}

/// What runs are checked against.
#[derive(Args, Default)]
pub(super) struct Judging {
    /// The relevance judgments (trec.qrels)
    #[arg(short, long, value_name = "FILE")]
    qrels: Option<String>,
    /// Measures, such as nDCG@10 or 'AP,R(rel=2)@1000' (see `patterdale list measures`)
    #[arg(short, long = "measure", alias = "measures", value_name = "LIST")]
    measures: Vec<String>,
    /// Ignore a document whose docno is its topic's id
    #[arg(long)]
    drop_self_matches: bool,
}

impl Judging {
    pub(super) fn read(&self, home: &mut Home) -> Result<(Qrels, Vec<Measure>)> {
        set_flag(home, &keys::QRELS, self.qrels.as_deref())?;
        set_flag(home, &keys::MEASURES, Some(&*self.measures.join(",")).filter(|list| !list.is_empty()))?;
        set_flag(home, &keys::DROP_SELF_MATCHES, self.drop_self_matches.then_some("true"))?;
        let measures = Measure::list(&[home.properties.get(&keys::MEASURES)])?;
        let qrels = match home.properties.get(&keys::QRELS).as_str() {
            "" => return Err(Error::invalid("no judgments were given; add -q FILE, or set trec.qrels")),
            path => Qrels::read(Path::new(path))?,
        };
        for measure in &measures {
            measure.check(&qrels)?;
        }
        Ok((qrels, measures))
    }
}

#[derive(Args, Default)]
pub(super) struct Evaluate {
    #[command(flatten)]
    pub(super) judging: Judging,
    /// Evaluate only each topic's best N documents, or 0 for all [default: all]
    #[arg(long, value_name = "N")]
    pub(super) depth: Option<u32>,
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
        let (qrels, mut extra) = self.judging.read(&mut home)?;
        let depth = DepthOption { depth: self.depth }.of_run(&mut home, usize::MAX)?;
        extra.retain(|_| home.properties.origin(&keys::MEASURES).is_some());
        let mut printed: Vec<(&str, Measure)> = vec![("Average Precision", "map".parse()?)];
        if self.reciprocal_rank {
            printed.push(("Average Reciprocal Rank", "recip_rank".parse()?));
        }
        printed.extend(extra.iter().map(|measure| (measure.name(), measure.clone())));
        let runs = if self.runs.is_empty() {
            run_files(&home)?
        } else {
            self.runs.iter().map(|run| find_run(&home, run)).collect()
        };
        // One bad run does not keep the others from being evaluated.
        let mut failure = None;
        for path in runs {
            let judged = read_run(&path, &home.properties).and_then(|run| {
                let run = run.cut_to(depth);
                judge(&run, &qrels, run.asked.as_deref())
            });
            match judged.and_then(|evaluation| {
                write_eval(&path, &evaluation, &extra, self.perquery, self.force).map(|()| evaluation)
            }) {
                Ok(evaluation) => {
                    context.out.line(path.display())?;
                    for (label, measure) in &printed {
                        context.out.line(format_args!("{label}: {}", measure.format(evaluation.overall(measure))))?;
                    }
                    context.out.flush()?;
                }
                Err(error) => {
                    if let Some(earlier) = failure.replace(error) {
                        log::error!("{}", earlier.reported());
                    }
                }
            }
        }
        failure.map_or(Ok(()), Err)
    }
}

#[derive(Args)]
pub(super) struct Compare {
    #[command(flatten)]
    judging: Judging,
    /// t, wilcoxon, randomisation, tukey (all pairs) or tost (equivalence) [default: t]
    #[arg(long)]
    test: Option<String>,
    /// For tost, the smallest difference in a measure that would matter
    #[arg(long, value_name = "X")]
    margin: Option<String>,
    /// The confidence intervals: t, bootstrap or tukey [default: t, or tukey for that test]
    #[arg(long, value_name = "METHOD")]
    interval: Option<String>,
    /// holm, bonferroni, bh or none [default: holm]
    #[arg(long)]
    correction: Option<String>,
    /// Which tests are corrected as one family: those of each `measure`, or `all` [default: measure]
    #[arg(long)]
    family: Option<String>,
    /// The level of significance [default: 0.05]
    #[arg(long)]
    alpha: Option<String>,
    /// The trials of the randomisation test, and the samples of the bootstrap [default: 100000]
    #[arg(long, value_name = "N")]
    trials: Option<String>,
    /// Their seed [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<String>,
    /// Evaluate only each topic's best N documents, or 0 for all [default: all]
    #[arg(long, value_name = "N")]
    depth: Option<u32>,
    #[arg(short, long, value_name = "NAME", help = output_help!("the tables", "standard output"))]
    output: Option<String>,
    /// How to write the tables
    #[arg(long, default_value = "text")]
    format: TableFormat,
    #[command(flatten)]
    style: TableFlags,
    /// Only the table of means, without that of tests
    #[arg(long)]
    brief: bool,
    /// A run's name in the tables. Give it once for each run, in order [default: the files' names]
    #[arg(long = "name", value_name = "NAME", allow_hyphen_values = true)]
    names: Vec<String>,
    /// The baseline, then the other runs
    #[arg(required = true)]
    runs: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
}

/// The files' names without their endings, unless that would make two alike.
pub(super) fn short_names(runs: &[PathBuf]) -> Vec<String> {
    let short = |run: &PathBuf| {
        let name = without_compression(run).file_name().unwrap_or_default().to_string_lossy().into_owned();
        [".res", ".run", ".txt", ".trec"]
            .iter()
            .find_map(|ending| name.strip_suffix(ending))
            .unwrap_or(&name)
            .to_owned()
    };
    let is_shared = |run: &PathBuf| runs.iter().any(|other| other != run && short(other) == short(run));
    runs.iter().map(|run| if is_shared(run) { run.display().to_string() } else { short(run) }).collect()
}

impl Compare {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (mut home, _) = context.home(&self.common)?;
        let (qrels, measures) = self.judging.read(&mut home)?;
        set_flag(&mut home, &keys::TEST, self.test.as_deref())?;
        set_flag(&mut home, &keys::MARGIN, self.margin.as_deref())?;
        set_flag(&mut home, &keys::INTERVAL, self.interval.as_deref())?;
        set_flag(&mut home, &keys::CORRECTION, self.correction.as_deref())?;
        set_flag(&mut home, &keys::FAMILY, self.family.as_deref())?;
        set_flag(&mut home, &keys::ALPHA, self.alpha.as_deref())?;
        set_flag(&mut home, &keys::TRIALS, self.trials.as_deref())?;
        set_flag(&mut home, &keys::SEED, self.seed.as_deref())?;
        let depth = DepthOption { depth: self.depth }.of_run(&mut home, usize::MAX)?;
        let protocol = terrier::protocol(&home.properties)?;
        for (name, value) in self.style.definitions() {
            home.properties.set(&name, &value, Origin::Argument)?;
        }
        let style = terrier::table_style(&home.properties)?;
        let names = if self.names.is_empty() { short_names(&self.runs) } else { self.names };
        if names.len() != self.runs.len() {
            return Err(Error::invalid(format!(
                "give --name once for each of the {} runs, or not at all",
                self.runs.len()
            )));
        }
        let runs: Vec<PathBuf> = self.runs.iter().map(|run| find_run(&home, run)).collect();
        let systems: Vec<_> = names.into_iter().zip(judge_together(&runs, &qrels, &home.properties, depth)?).collect();
        let tables = render(&Comparison::new(&systems, measures, protocol)?, self.format, &style, !self.brief)?;
        write_output(&home, self.output.as_deref(), &tables)
    }
}
