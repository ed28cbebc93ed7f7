//! `delete`, `serve` and `queries`.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::console::printable;
use super::indexing::Threads;
use super::options::DepthOption;
use super::test_collection::PageTopics;
use super::{Common, Context, set_flag};
use crate::config::keys;
use crate::error::{Error, Result, excerpt};
use crate::indexer::{Plan, for_each_document};
use crate::input::spec::Missing;
use crate::input::{read_text, spec};
use crate::monitor::{Monitor, StoredQueries};
use crate::parallel::Workers;
use crate::server::{Options, serve};
use crate::writer::Change;
use crate::{terrier, topics};

#[derive(Args)]
pub(super) struct Delete {
    /// The documents to delete
    #[arg(required_unless_present = "query", value_name = "DOCNO")]
    docnos: Vec<String>,
    /// Delete the documents that match this query, in Solr's syntax
    #[arg(long, allow_hyphen_values = true)]
    query: Option<String>,
    /// Go on if a docno is not in the index
    #[arg(long)]
    ignore_missing: bool,
    #[command(flatten)]
    common: Common,
}

impl Delete {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (home, location) = context.home(&self.common)?;
        let writer = terrier::open_writer(&home, &location)?;
        // What a server has acknowledged comes first, and may have brought these docnos.
        let before = writer.commit()?;
        for docno in self.docnos.iter().filter(|_| !self.ignore_missing) {
            let missing = || {
                format!(
                    "there is no document '{}', so nothing was deleted; mend it, or add --ignore-missing",
                    excerpt(docno)
                )
            };
            before.find(docno.trim())?.ok_or_else(|| Error::invalid(missing()))?;
        }
        writer.submit(
            self.docnos.into_iter().map(Change::Delete).chain(self.query.map(Change::DeleteMatching)).collect(),
        )?;
        let left = writer.commit()?.documents();
        log::info!("deleted {} document(s), which leaves {left}", before.documents().saturating_sub(left));
        Ok(())
    }
}

#[derive(Args)]
pub(super) struct Serve {
    /// The port, or 0 for a free one
    #[arg(long, value_name = "N", default_value_t = 8080)]
    port: u16,
    #[arg(hide = true, conflicts_with = "port")]
    terrier_port: Option<u16>,
    /// The address to listen on. One that other machines can reach needs a token
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    host: IpAddr,
    /// A file with the token that requests must carry [default: the variable PATTERDALE_TOKEN]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Accept updates. If there is no index, an empty one is made
    #[arg(long)]
    writable: bool,
    /// A folder with Solr's conf/schema.xml, for the index and the collections that the server makes
    #[arg(long, value_name = "FOLDER")]
    solr_home_dir: Option<String>,
    /// The folder of the collections [default: collections, in the index's folder]
    #[arg(long, value_name = "FOLDER")]
    collections: Option<String>,
    /// The default model (see `patterdale list models`) [default: SolrBM25 if the server made the index, or else DPH]
    #[arg(short, long, value_name = "MODEL")]
    wmodel: Option<String>,
    /// The default model as a formula. Set its parameters with -D
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    formula: Option<String>,
    #[command(flatten)]
    topics: PageTopics,
    #[command(flatten)]
    depth: DepthOption,
    #[command(flatten)]
    neural: super::querying::NeuralOptions,
    #[command(flatten)]
    common: Common,
}

impl Serve {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (mut home, location) = context.home(&self.common)?;
        set_flag(&mut home, &keys::MODEL, self.wmodel.as_deref())?;
        set_flag(&mut home, &keys::FORMULA, self.formula.as_deref())?;
        set_flag(&mut home, &keys::SOLR_HOME, self.solr_home_dir.as_deref())?;
        set_flag(&mut home, &keys::COLLECTIONS_PATH, self.collections.as_deref())?;
        self.neural.apply(&mut home)?;
        self.depth.apply(&mut home)?;
        let topics = self.topics.read(&home)?;
        let token = self.token_file.map(|path| read_text(&path, encoding_rs::UTF_8)).transpose()?;
        let token = token.or_else(|| std::env::var("PATTERDALE_TOKEN").ok()).map(|token| token.trim().into());
        let address = SocketAddr::new(self.host, self.terrier_port.unwrap_or(self.port));
        serve(&home, &location, &Options { address, writable: self.writable, token }, topics, |address, names| {
            let mode = if self.writable { "writable" } else { "read-only" };
            for name in names {
                log::info!("Solr's protocol is at http://{address}/solr/{name} ({mode})");
            }
            log::info!("Ctrl-C stops the server. The search page is at:");
            context.out.line(format_args!("http://{address}/")).and_then(|()| context.out.flush())
        })
    }
}

#[derive(Subcommand)]
pub(super) enum Queries {
    /// Store a query in Solr's syntax, or a file of them, replacing any with the same id
    Add {
        #[arg(required_unless_present = "file", requires = "query")]
        id: Option<String>,
        #[arg(allow_hyphen_values = true)]
        query: Option<String>,
        /// Queries in any format of topics, such as lines of ID, a tab and QUERY
        #[arg(short = 't', long, conflicts_with = "id")]
        file: Vec<PathBuf>,
        #[command(flatten)]
        common: Common,
    },
    /// Remove stored queries
    Remove {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        #[command(flatten)]
        common: Common,
    },
    /// Print the stored queries
    List(Common),
    /// Print a docno and a query's id for each match. The documents are not indexed
    Match {
        /// Files, folders or patterns, or - for standard input
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        threads: Threads,
        #[command(flatten)]
        common: Common,
    },
}

impl Queries {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        match self {
            Self::Add { id, query, file, common } => {
                let (home, index) = context.open(&common)?;
                terrier::check_against(&home, &index)?;
                let mut added = BTreeMap::from_iter(id.zip(query));
                if !file.is_empty() {
                    added.extend(
                        topics::read(&file, &terrier::topic_format(&home.properties)?)?
                            .into_iter()
                            .map(|topic| (topic.id, topic.text)),
                    );
                }
                let count = added.len();
                StoredQueries::change(&index, added, &[]).map(|_| log::info!("stored {count} query(s)"))
            }
            Self::Remove { ids, common } => {
                let (_, index) = context.open(&common)?;
                let StoredQueries(stored) = StoredQueries::read(index.location())?;
                if let Some(id) = ids.iter().find(|id| !stored.contains_key(*id)) {
                    return Err(Error::invalid(format!(
                        "there is no query '{}', so nothing was removed; see `queries list`",
                        excerpt(id)
                    )));
                }
                StoredQueries::change(&index, BTreeMap::new(), &ids).map(|count| log::info!("removed {count} query(s)"))
            }
            Self::List(common) => {
                let StoredQueries(stored) = StoredQueries::read(context.open(&common)?.1.location())?;
                stored.iter().try_for_each(|(id, query)| context.out.line(format_args!("{id}\t{}", printable(query))))
            }
            Self::Match { files, threads, common } => {
                let (home, index) = context.open(&common)?;
                let stored = StoredQueries::read(index.location())?;
                if stored.0.is_empty() {
                    return Err(Error::invalid(
                        "this index has no stored query; add some with `patterdale queries add`",
                    ));
                }
                let files =
                    files.iter().map(|entry| spec::expand(entry, Missing::Refuse)).collect::<Result<Vec<_>>>()?;
                let monitor = Monitor::new(&index, stored)?;
                let mut settings = terrier::updating(&home, &index)?;
                settings.schema.records.keeps_fields |= monitor.needs_fields();
                let plan = Plan::of_files(settings, files.concat())?.for_matching();
                for_each_document(
                    &plan,
                    &Workers::new(threads.count())?,
                    |document| {
                        Ok(monitor.matches(document)?.iter().flat_map(|id| [&document.docno, "\t", id, "\n"]).collect())
                    },
                    |lines: String| context.out.text(lines),
                )
            }
        }
    }
}
