//! The Lily HBase Indexer's commands.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

use super::console::printable;
use super::{Common, Context, definition};
use crate::error::{Error, Result};
use crate::feed::{self, Definition, Indexers};

#[derive(Subcommand)]
pub(super) enum IndexerCommand {
    /// Define how a database's rows become documents
    #[command(name = "add-indexer")]
    Add(Settings),
    /// Change an indexer, pause it, or load its table again
    #[command(name = "update-indexer")]
    Update(Settings),
    /// Remove an indexer and its subscription. Its documents stay
    #[command(name = "delete-indexer")]
    Delete {
        /// The indexer
        #[arg(short, long)]
        name: String,
        #[command(flatten)]
        common: Common,
    },
    /// Print the indexers
    #[command(name = "list-indexers")]
    List(Common),
    /// Run an indexer, on its database or on mutations from standard input
    #[command(visible_alias = "server")]
    Feed {
        /// The indexer, if there are several
        #[arg(short, long)]
        name: Option<String>,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
#[value(rename_all = "SCREAMING_SNAKE_CASE")]
enum Incremental {
    SubscribeAndConsume,
    SubscribeDoNotConsume,
}

#[derive(Args)]
pub(super) struct Settings {
    /// The indexer
    #[arg(short, long)]
    name: String,
    /// Lily's indexer XML
    #[arg(short = 'c', long, value_name = "FILE")]
    indexer_conf: Option<PathBuf>,
    /// How to reach the database, such as hbase.zookeeper.quorum=HOST. An empty value removes it. Also written -cp
    #[arg(long, value_name = "NAME=VALUE", value_parser = definition)]
    connection_param: Vec<(String, String)>,
    /// Whether changes are indexed, or wait
    #[arg(long, value_name = "STATE")]
    incremental: Option<Incremental>,
    /// Load the whole table again
    #[arg(long, value_name = "STATE", value_parser = ["BUILD_REQUESTED"])]
    batch: Option<String>,
    #[command(flatten)]
    common: Common,
}

impl Settings {
    fn apply(&self, definition: &mut Definition) -> Result<()> {
        if let Some(path) = &self.indexer_conf {
            definition.configure(path)?;
        }
        for (name, value) in &self.connection_param {
            definition.set_parameter(name, value)?;
        }
        if let Some(state) = self.incremental {
            definition.is_paused = state == Incremental::SubscribeDoNotConsume;
        }
        if self.batch.is_some() {
            definition.request_load();
        }
        Ok(())
    }
}

impl IndexerCommand {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        match self {
            Self::Add(Settings { indexer_conf: None, .. }) => {
                Err(Error::invalid("give the indexer's XML with -c FILE"))
            }
            Self::Add(settings) => {
                let (home, location) = context.home(&settings.common)?;
                let mut definition = Definition::default();
                settings.apply(&mut definition)?;
                Indexers::add(&home, &location, &settings.name, definition)
                    .map(|()| log::info!("added {}; run it with `patterdale feed`", settings.name))
            }
            Self::Update(settings) => {
                Indexers::update(&context.home(&settings.common)?.1, &settings.name, |definition| {
                    settings.apply(definition)
                })
            }
            Self::Delete { name, common } => Indexers::delete(&context.home(&common)?.1, &name),
            Self::List(common) => {
                Indexers::read(&context.home(&common)?.1)?.0.iter().try_for_each(|(name, definition)| {
                    let source = if definition.is_hbase() { "HBase" } else { "standard input" };
                    let state = if definition.is_paused { "SUBSCRIBE_DO_NOT_CONSUME" } else { "SUBSCRIBE_AND_CONSUME" };
                    context.out.line(format_args!("{name}\t{}\t{source}\t{state}", printable(&definition.table()?)))
                })
            }
            Self::Feed { name, common } => {
                let (home, location) = context.home(&common)?;
                let names: Vec<String> = Indexers::read(&location)?.0.into_keys().collect();
                if name.is_none() && names.len() > 1 {
                    return Err(Error::invalid(format!("choose an indexer with -n: {}", names.join(", "))));
                }
                feed::run(&home, &location, name.as_ref().or(names.first()).map_or("", String::as_str))
            }
        }
    }
}
