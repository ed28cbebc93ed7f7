//! `trec_terrier`: Terrier 4's one command, with its default model and its run names.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::evaluation::Evaluate;
use super::indexing::{BatchIndexing, Threads};
use super::inspect::{Printer, Structure, print_statistics};
use super::options::DepthOption;
use super::restructure::AddDirect;
use super::retrieval::run_batch;
use super::{Common, Context, definition, set_flag};
use crate::config::keys;
use crate::error::Result;
use crate::experiment::Naming;

/// Spells out `-id` and `-cp`, which would otherwise be read as two flags, and drops Hadoop's `jar FILE`.
pub(super) fn respell(arguments: impl IntoIterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    let mut arguments = Vec::from_iter(arguments);
    if arguments.len() > 3 && arguments[1] == "jar" {
        arguments.drain(1..3);
    }
    arguments.into_iter().scan(None, |spelling, argument| {
        match argument.to_str() {
            Some("trec_terrier") => *spelling = Some(("-id", "--inverted2direct")),
            Some("add-indexer" | "update-indexer") => *spelling = Some(("-cp", "--connection-param")),
            _ => {}
        }
        Some(
            spelling
                .filter(|(short, _)| argument.eq_ignore_ascii_case(short))
                .map_or(argument, |(_, long)| long.into()),
        )
    })
}

#[derive(Args)]
#[command(group(ArgGroup::new("action").required(true).multiple(true)))]
pub(super) struct Legacy {
    /// Index the files in etc/collection.spec
    #[arg(short, long, group = "action", conflicts_with = "retrieve")]
    index: bool,
    /// With -i: leave out the direct index
    #[arg(short = 'j', long, requires = "index")]
    ifile: bool,
    /// With -i: leave out the direct index, and index on Spark if spark.master is set
    #[arg(short = 'H', long, requires = "index")]
    hadoop: bool,
    /// With -i: has no effect, since indexing always uses all cores
    #[arg(short = 'P', long, requires = "index")]
    parallel: bool,
    /// With -i: replace an existing index
    #[arg(long, requires = "index")]
    overwrite: bool,
    /// Run the topics in trec.topics with trec.model [default: InL2]
    #[arg(short, long, group = "action")]
    retrieve: bool,
    /// With -r: expand the queries
    #[arg(short, long, requires = "retrieve", conflicts_with = "index")]
    queryexpand: bool,
    /// Add the direct index; also written -id
    #[arg(long, group = "action")]
    inverted2direct: bool,
    /// With -r: the model's main parameter, such as BM25's b or PL2's c
    #[arg(short, value_name = "X", requires = "retrieve", conflicts_with = "index")]
    c: Option<String>,
    /// With -r: how many documents to keep for each query, or 0 for all [default: 1000]
    #[arg(long, value_name = "N", requires = "retrieve")]
    depth: Option<u32>,
    /// With -r: write docids in place of docnos
    #[arg(long, requires = "retrieve")]
    docids: bool,
    /// Evaluate one run, or all, against trec.qrels
    #[arg(short, long, group = "action", value_name = "RUN")]
    evaluate: Option<Option<PathBuf>>,
    /// With -e: also write each topic's values
    #[arg(short, long, requires = "evaluate")]
    perquery: bool,
    /// With -e: named-page finding, which also prints the mean reciprocal rank
    #[arg(short, long, requires = "evaluate")]
    named: bool,
    /// With -e: the run
    #[arg(requires = "evaluate", hide = true)]
    run: Option<PathBuf>,
    /// Print the index's statistics
    #[arg(long, group = "action")]
    printstats: bool,
    /// Print the lexicon
    #[arg(long, group = "action")]
    printlexicon: bool,
    /// Print the document index
    #[arg(long, group = "action")]
    printdocid: bool,
    /// Print the inverted index
    #[arg(long, group = "action")]
    printinverted: bool,
    /// Print the direct index
    #[arg(long, group = "action")]
    printdirect: bool,
    /// Print the metadata
    #[arg(long, group = "action")]
    printmeta: bool,
    /// Set a property, overriding the properties file
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = definition)]
    definitions: Vec<(String, String)>,
}

impl Legacy {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let common = Common { definitions: self.definitions, index: None };
        if self.index {
            let singlepass = self.ifile;
            let hadoop = self.hadoop;
            BatchIndexing {
                singlepass,
                hadoop,
                overwrite: self.overwrite,
                common: common.clone(),
                ..BatchIndexing::default()
            }
            .run(context)?;
        }
        if self.inverted2direct {
            AddDirect { common: common.clone(), ..AddDirect::default() }.run(context)?;
        }
        if self.retrieve {
            let (mut home, index) = context.open(&common)?;
            // A Terrier 5 home names DPH among its default controls, which Terrier 4 did not read.
            let has_model = home.properties.origin(&keys::MODEL) > Some(crate::config::Origin::DefaultControl);
            set_flag(&mut home, &keys::MODEL, (!has_model).then_some("InL2"))?;
            set_flag(&mut home, &keys::EXPAND, self.queryexpand.then_some("true"))?;
            set_flag(&mut home, &keys::C, self.c.as_deref())?;
            set_flag(&mut home, &keys::OUTPUT_FORMAT, self.docids.then_some("TRECDocidOutputFormat"))?;
            DepthOption { depth: self.depth }.apply(&mut home)?;
            run_batch(&index, &home, Threads::default(), Naming::Terrier4)?;
        }
        if self.printstats {
            print_statistics(&context.open(&common)?.1, &mut context.out)?;
        }
        let structures = [
            (self.printlexicon, Structure::Lexicon),
            (self.printdocid, Structure::Document),
            (self.printinverted, Structure::Inverted),
            (self.printdirect, Structure::Direct),
            (self.printmeta, Structure::Meta),
        ];
        for (_, structure) in structures.into_iter().filter(|&(wanted, _)| wanted) {
            Printer { index: &context.open(&common)?.1, out: &mut context.out, json: false }
                .structure(structure, None)?;
        }
        if let Some(run) = self.evaluate {
            let runs = run.into_iter().chain(self.run).collect();
            Evaluate {
                perquery: self.perquery,
                force: true,
                reciprocal_rank: self.named,
                runs,
                common,
                ..Evaluate::default()
            }
            .run(context)?;
        }
        Ok(())
    }
}
