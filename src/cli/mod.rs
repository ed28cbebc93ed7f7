//! The command line. It parses arguments, calls the library, and prints.

mod collections;
mod console;
mod evaluation;
mod exchange;
mod experiments;
mod imports;
mod indexers;
mod indexing;
mod inspect;
mod legacy;
mod list;
mod listing;
mod live;
mod map_reduce;
mod options;
mod paths;
mod pool;
mod properties;
mod qpp;
mod querying;
mod quickstart;
mod restructure;
mod retrieval;
mod setup;
mod similarity;
mod test_collection;
mod trec_eval;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand};
use console::Console;

use crate::config::{Home, Key, Origin};
use crate::error::Result;
use crate::index::{Index, Location};
use crate::terrier;

const WHERE_NEXT: &str = "\
New here? Run `patterdale quickstart`.

To see what there is to choose from, with each one's parameters and defaults:
  patterdale list models
  patterdale list stages
  patterdale list measures
  patterdale list languages";

/// An information retrieval research engine with Terrier's commands, models and scores.
#[derive(Parser)]
#[command(name = "patterdale", version, after_help = WHERE_NEXT)]
struct Cli {
    /// Set a property, overriding the properties file and any -D after the command
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = definition)]
    definitions: Vec<(String, String)>,
    #[command(subcommand)]
    command: CliCommand,
}

#[derive(Subcommand)]
#[command(rename_all = "lower")]
enum CliCommand {
    /// Index, search and evaluate a small sample collection, and then serve its search page
    Quickstart(quickstart::Quickstart),
    /// List a collection's files in etc/collection.spec
    #[command(name = "trec_setup")]
    TrecSetup(setup::Setup),
    /// Build an index
    #[command(visible_alias = "bi")]
    BatchIndexing(indexing::BatchIndexing),
    /// Run one task of a build that `batchindexing --plan` wrote out for a job scheduler
    Task(indexing::RunTask),
    /// Add a newly built index's documents to an index that is being served
    #[command(name = "go-live")]
    GoLive(restructure::GoLive),
    /// Index files through a morphline, with the flags of Solr's MapReduceIndexerTool
    #[command(aliases = ["MapReduceIndexerTool", "org.apache.solr.hadoop.MapReduceIndexerTool"])]
    MapReduceIndexerTool(map_reduce::MapReduceIndexer),
    /// Create, list, empty and delete the server's collections
    Collection(collections::ManageCollection),
    /// Delete documents
    Delete(live::Delete),
    /// Run topics and write a TREC run
    #[command(visible_aliases = ["br", "pbatchretrieval"], aliases = ["batchretrieve", "pbatchretrieve", "pbr"])]
    BatchRetrieval(retrieval::Retrieval),
    /// Evaluate runs against relevance judgments
    #[command(visible_alias = "be")]
    BatchEvaluate(evaluation::Evaluate),
    /// Evaluate a run with the options and output of NIST's trec_eval
    #[command(name = "trec_eval")]
    TrecEval(trec_eval::TrecEval),
    /// Tabulate runs, with tests of significance against the first
    Compare(evaluation::Compare),
    /// Measure how alike runs' rankings are: overlap, RBO and Kendall's tau
    Similarity(similarity::CompareRankings),
    /// Pool runs' best documents for judging
    Pool(pool::MakePool),
    /// Predict each topic's performance: average IDF, clarity, WIG and NQC
    Qpp(qpp::Predict),
    /// Choose parameters by cross-validation, and write the held-out run
    Tune(retrieval::Tune),
    /// Fuse several runs into one, by reciprocal rank or by their scores
    Fuse(exchange::FuseRuns),
    /// Run a whole experiment from one file, and write its report
    Experiment(experiments::Experiment),
    /// Show why a topic failed: two rankings side by side, and the reason for each missed document
    Why(experiments::Why),
    /// Write a run's queries and passages for a re-ranker
    #[command(name = "export-pairs")]
    ExportPairs(exchange::ExportPairs),
    /// Re-rank a run by a re-ranker's scores
    #[command(name = "import-scores")]
    ImportScores(exchange::ImportScores),
    /// Write the index in the Common Index File Format
    #[command(name = "export-ciff")]
    ExportCiff(exchange::ExportCiff),
    /// Import an index in the Common Index File Format
    #[command(name = "import-ciff")]
    ImportCiff(imports::ImportCiff),
    /// Import an index that Terrier 5 wrote
    #[command(name = "import-terrier")]
    ImportTerrier(imports::ImportTerrier),
    /// Type queries and see the results
    Interactive(querying::Interactive),
    /// Serve a search page and Solr's protocol
    #[command(visible_alias = "http")]
    Serve(live::Serve),
    /// Store standing queries, and find which of them a document matches
    #[command(subcommand)]
    Queries(live::Queries),
    #[command(flatten)]
    Indexers(indexers::IndexerCommand),
    /// Show how one document's score for a query is made up, or why it is not retrieved
    Explain(querying::Explain),
    /// Print documents' terms and stored text
    #[command(visible_alias = "sd")]
    ShowDocument(inspect::Show),
    /// Add the direct index, which query expansion needs
    #[command(visible_alias = "i2d")]
    Inverted2Direct(restructure::AddDirect),
    /// Join two indices into a new one
    StructureMerger(restructure::Merge),
    /// Print an index's statistics
    IndexStats(Common),
    /// Verify every byte and structure of an index
    IndexCheck(Common),
    /// Print an index's structures
    IndexUtil(inspect::Util),
    /// Terrier 4's flags for indexing, retrieval and evaluation
    #[command(name = "trec_terrier")]
    TrecTerrier(legacy::Legacy),
    /// List the models, stages, measures or languages, with their parameters and defaults
    List(list::ListParts),
    /// List the properties, with their defaults and current values
    Properties(properties::ListProperties),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// List the other names of the commands
    #[command(name = "help-aliases")]
    HelpAliases,
}

fn definition(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write it as -Dname=value")
}

/// The options that nearly every command has.
#[derive(Args, Clone, Default)]
struct Common {
    /// Set a property, overriding the properties file
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = definition)]
    definitions: Vec<(String, String)>,
    /// The index: its folder, or FOLDER/PREFIX.properties as in Terrier
    #[arg(short = 'I', long = "indexref", value_name = "INDEX")]
    index: Option<PathBuf>,
}

/// What a command runs in.
struct Context {
    /// The definitions that came before the command's name.
    definitions: Vec<(String, String)>,
    out: Console,
    /// What to exit with after an error.
    failure_code: u8,
}

impl Context {
    /// The home, before its properties file is read.
    fn bare_home(&self, definitions: &[(String, String)]) -> Result<Home> {
        Home::locate(&[definitions, &self.definitions].concat())
    }

    fn home(&self, common: &Common) -> Result<(Home, Location)> {
        let home = self.bare_home(&common.definitions)?.load()?;
        let location = common.index.as_deref().map_or_else(|| terrier::location(&home), Location::from_reference)?;
        Ok((home, location))
    }

    fn open(&self, common: &Common) -> Result<(Home, Index)> {
        let (home, location) = self.home(common)?;
        Ok((home, Index::open_at(&location)?))
    }
}

/// Sets the property behind a flag, if the flag was given.
fn set_flag<T>(home: &mut Home, key: &Key<T>, value: Option<&str>) -> Result<()> {
    value.map_or(Ok(()), |value| home.properties.set(key.name, value, Origin::Argument))
}

impl CliCommand {
    fn run(self, context: &mut Context) -> Result<()> {
        match self {
            Self::Quickstart(command) => command.run(context),
            Self::TrecSetup(command) => command.run(context),
            Self::BatchIndexing(command) => command.run(context),
            Self::Task(command) => command.run(),
            Self::GoLive(command) => command.run(context),
            Self::MapReduceIndexerTool(command) => command.run(context),
            Self::Collection(command) => command.run(context),
            Self::Delete(command) => command.run(context),
            Self::Serve(command) => command.run(context),
            Self::Queries(command) => command.run(context),
            Self::Indexers(command) => command.run(context),
            Self::BatchRetrieval(command) => command.run(context),
            Self::BatchEvaluate(command) => command.run(context),
            Self::TrecEval(command) => command.run(context),
            Self::Compare(command) => command.run(context),
            Self::Similarity(command) => command.run(context),
            Self::Pool(command) => command.run(context),
            Self::Qpp(command) => command.run(context),
            Self::Tune(command) => command.run(context),
            Self::Fuse(command) => command.run(context),
            Self::Experiment(command) => command.run(context),
            Self::Why(command) => command.run(context),
            Self::ExportPairs(command) => command.run(context),
            Self::ImportScores(command) => command.run(context),
            Self::ExportCiff(command) => command.run(context),
            Self::ImportCiff(command) => command.run(context),
            Self::ImportTerrier(command) => command.run(context),
            Self::Interactive(command) => command.run(context),
            Self::Explain(command) => command.run(context),
            Self::ShowDocument(command) => command.run(context),
            Self::Inverted2Direct(command) => command.run(context),
            Self::StructureMerger(command) => command.run(),
            Self::IndexStats(common) => inspect::print_statistics(&context.open(&common)?.1, &mut context.out),
            Self::IndexCheck(common) => {
                let (_, index) = context.open(&common)?;
                index.check()?;
                context.out.line(format_args!("{} is sound", index.location().manifest().display()))
            }
            Self::IndexUtil(command) => command.run(context),
            Self::TrecTerrier(command) => command.run(context),
            Self::List(command) => command.run(context),
            Self::Properties(command) => command.run(context),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "patterdale", &mut script);
                context.out.line(String::from_utf8_lossy(&script).trim_end())
            }
            Self::HelpAliases => Cli::command().get_subcommands().try_for_each(|command| {
                command
                    .get_all_aliases()
                    .try_for_each(|alias| context.out.line(format_args!("{alias}\t{}", command.get_name())))
            }),
        }
    }
}

/// Runs the command line `arguments`, of which the first is the program's name. Returns the status to exit with.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    const STACK_BYTES: usize = 8 << 20;
    let arguments = Vec::from_iter(arguments);
    if !cfg!(windows) {
        return run(arguments);
    }
    // Windows gives the first thread 1 MiB of stack, and deeply nested input is tested with what Linux gives.
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| run(arguments));
    thread
        .expect("a process can start its second thread")
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn run(arguments: Vec<OsString>) -> u8 {
    let cli = paths::parse::<Cli>(legacy::respell(arguments));
    console::log_to_stderr();
    crate::error::word_reports_with(&terrier::CommandLine);
    let mut context = Context { definitions: cli.definitions, out: Console::new(), failure_code: 1 };
    let outcome = cli.command.run(&mut context);
    match outcome.and(context.out.flush()) {
        Err(error) if !error.is_broken_pipe() => {
            log::error!("{}", error.worded(&terrier::CommandLine));
            context.failure_code
        }
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_arguments_are_consistent() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}
