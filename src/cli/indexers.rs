//! The Lily HBase Indexer's commands.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

use super::console::printable;
use super::{Common, Context, definition};
use crate::collections::Collections;
use crate::config::Home;
use crate::error::{Error, Result, excerpt, unknown};
use crate::feed::{self, Definition, Indexers};
use crate::index::Location;
use crate::input::read_text;
use crate::input::xml_tree::Element;
use crate::{server, terrier};

const QUORUM: &str = "hbase.zookeeper.quorum";

#[derive(Subcommand)]
pub(super) enum IndexerCommand {
    /// Add an indexer, which says how a database's rows become documents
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
        site: IndexerSite,
    },
    /// Print the indexers
    #[command(name = "list-indexers")]
    List(IndexerSite),
    /// Run an indexer, on its database or on mutations from standard input
    Feed(Running),
    /// Run all the indexers that follow HBase, as Lily's server does. For the search server, see `serve`
    Server(Running),
}

/// Where the indexers are.
#[derive(Args)]
pub(super) struct IndexerSite {
    /// Where the index is, as a Patterdale server's HOST:PORT or as a folder. Any other address is taken as HBase's ZooKeeper
    #[arg(short, long, value_name = "ADDRESS")]
    zookeeper: Option<String>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub(super) struct Running {
    /// Only this indexer
    #[arg(short, long)]
    name: Option<String>,
    #[command(flatten)]
    site: IndexerSite,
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
    /// The indexer's definition, in the XML of the Lily HBase Indexer
    #[arg(short = 'c', long, value_name = "FILE")]
    indexer_conf: Option<PathBuf>,
    /// A connection setting, such as solr.collection=NAME or hbase.zookeeper.quorum=HOST. An empty value removes it. Also written -cp
    #[arg(long, value_name = "NAME=VALUE", value_parser = definition)]
    connection_param: Vec<(String, String)>,
    /// Index the table's changes as they come, or pause and let them queue
    #[arg(long, value_name = "STATE")]
    incremental: Option<Incremental>,
    /// Load the whole table again
    #[arg(long, value_name = "STATE", value_parser = ["BUILD_REQUESTED"])]
    batch: Option<String>,
    #[command(flatten)]
    site: IndexerSite,
}

/// An indexer, and the collection that it is kept with.
struct PlacedIndexer {
    name: String,
    collection: String,
    location: Location,
    definition: Definition,
}

fn all_indexers(collections: &Collections) -> Result<Vec<PlacedIndexer>> {
    let mut all = Vec::new();
    for collection in collections.names()? {
        let location = collections.location(&collection)?;
        for (name, definition) in Indexers::read(&location)?.0 {
            all.push(PlacedIndexer { name, collection: collection.clone(), location: location.clone(), definition });
        }
    }
    Ok(all)
}

fn find_indexer(collections: &Collections, name: &str) -> Result<PlacedIndexer> {
    let mut all = all_indexers(collections)?;
    match all.iter().position(|own| own.name == name) {
        Some(place) => Ok(all.swap_remove(place)),
        None if all.is_empty() => {
            Err(Error::invalid("this index has no indexer; add one with `patterdale add-indexer`"))
        }
        None => Err(Error::invalid(unknown("indexer", name, all.iter().map(|own| own.name.as_str())))),
    }
}

/// A property of Lily's `conf/hbase-indexer-site.xml`, if there is that file and it has one.
fn site_property(name: &str) -> Result<Option<String>> {
    let folder = std::env::var_os("HBASE_INDEXER_CONF_DIR").map_or("conf".into(), PathBuf::from);
    let path = folder.join("hbase-indexer-site.xml");
    if !path.exists() {
        return Ok(None);
    }
    let root =
        Element::parse(&read_text(&path, encoding_rs::UTF_8)?).map_err(|problem| Error::in_file(&path, problem))?;
    let part = |property: &Element, tag: &str| {
        Some(property.children.iter().find(|own| own.name == tag)?.text.trim().to_owned())
    };
    Ok(root
        .children
        .iter()
        .find(|property| part(property, "name").as_deref() == Some(name))
        .and_then(|own| part(own, "value")))
}

/// What the addresses of a command come to.
struct FeedTarget {
    home: Home,
    collections: Collections,
    /// One that is not ours, and so should be HBase's.
    quorum: Option<String>,
}

impl IndexerSite {
    fn reach(&self, context: &Context, solr: Option<&str>) -> Result<FeedTarget> {
        let address = self
            .zookeeper
            .clone()
            .map_or_else(|| site_property("hbaseindexer.zookeeper.connectstring"), |own| Ok(Some(own)))?;
        let (ours, quorum) = match address {
            Some(address) if server::is_ours(&address) => (Some(address), None),
            other => (None, other),
        };
        let (home, collections) = context.collections(&self.common, solr.or(ours.as_deref()))?;
        Ok(FeedTarget { home, collections, quorum })
    }
}

impl Settings {
    /// The last value of one of Solr's connection parameters.
    fn solr(&self, wanted: &str) -> Option<&str> {
        self.connection_param
            .iter()
            .rfind(|(name, _)| name.eq_ignore_ascii_case(wanted))
            .map(|(_, value)| value.as_str())
    }

    fn apply(&self, definition: &mut Definition) -> Result<()> {
        if let Some(path) = &self.indexer_conf {
            definition.configure(path)?;
        }
        for (name, value) in &self.connection_param {
            match (&*name.to_lowercase(), value.as_str()) {
                ("solr.zk" | "solr.collection", _) | ("solr.mode", "cloud") => {}
                _ => definition.set_parameter(name, value)?,
            }
        }
        if let Some(state) = self.incremental {
            definition.is_paused = state == Incremental::SubscribeDoNotConsume;
        }
        if self.batch.is_some() {
            definition.request_load();
        }
        Ok(())
    }

    /// Lily's indexers always follow HBase. Here they do if anything says where it is.
    fn find_hbase(&self, quorum: Option<String>, definition: &mut Definition) -> Result<()> {
        if !definition.parameters.contains_key(QUORUM)
            && let Some(quorum) = site_property(QUORUM)?.or(quorum)
        {
            definition.set_parameter(QUORUM, quorum.split('/').next().unwrap_or_default())?;
        }
        let path = std::env::var_os("PATH").unwrap_or_default();
        let has_client = std::env::split_paths(&path).any(|folder| folder.join("hbase").is_file());
        if self.site.zookeeper.is_some() && has_client && !definition.is_hbase() {
            definition.use_local_hbase();
        }
        Ok(())
    }

    fn add(&self, context: &Context) -> Result<()> {
        let FeedTarget { home, collections, quorum } = self.site.reach(context, self.solr("solr.zk"))?;
        let mut definition = Definition::default();
        self.apply(&mut definition)?;
        self.find_hbase(quorum, &mut definition)?;
        let collection = self.solr("solr.collection").unwrap_or(&collections.main.prefix);
        if let Some(other) =
            all_indexers(&collections)?.iter().find(|own| own.name == self.name && own.collection != collection)
        {
            return Err(Error::invalid(format!(
                "there is an indexer {} already, for {}; choose another name",
                other.name, other.collection
            )));
        }
        let location = collections.location(collection)?;
        let is_new = location != collections.main && !location.has_index()?;
        if is_new {
            collections.create(collection, terrier::for_collection(&home)?)?;
        }
        let source = if definition.is_hbase() { "HBase" } else { "standard input" };
        Indexers::add(&home, &location, &self.name, definition).inspect_err(|_| {
            if is_new {
                let _ = collections.delete(collection);
            }
        })?;
        log::info!("added {}, from {source} to {collection}; run it with `patterdale feed`", self.name);
        Ok(())
    }

    fn update(&self, context: &Context) -> Result<()> {
        let found = find_indexer(&self.site.reach(context, self.solr("solr.zk"))?.collections, &self.name)?;
        if let Some(other) = self.solr("solr.collection").filter(|&wanted| wanted != found.collection) {
            let fact = format!("{} fills {}, and cannot move to '{}'", found.name, found.collection, excerpt(other));
            return Err(Error::invalid(format!("{fact}; delete it, and add a new one")));
        }
        Indexers::update(&found.location, &self.name, |definition| self.apply(definition))
    }
}

impl Running {
    /// With `waits`, there need be no indexer yet.
    fn run(self, context: &Context, waits: bool) -> Result<()> {
        let FeedTarget { home, collections, .. } = self.site.reach(context, None)?;
        let all = all_indexers(&collections)?;
        let name = match (self.name, &all[..]) {
            (Some(name), _) => name,
            (None, []) if !waits => String::new(),
            (None, [only]) if !(waits && only.definition.is_hbase()) => only.name.clone(),
            (None, _) if all.iter().all(|own| own.definition.is_hbase()) => return feed::run_all(&home, &collections),
            (None, _) => {
                let names = Vec::from_iter(all.iter().map(|own| own.name.as_str()));
                return Err(Error::invalid(format!("choose an indexer with -n: {}", names.join(", "))));
            }
        };
        feed::run(&home, &find_indexer(&collections, &name)?.location, &name)
    }
}

impl IndexerCommand {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        match self {
            Self::Add(Settings { indexer_conf: None, .. }) => {
                Err(Error::invalid("give the indexer's XML with -c FILE"))
            }
            Self::Add(settings) => settings.add(context),
            Self::Update(settings) => settings.update(context),
            Self::Delete { name, site } => {
                Indexers::delete(&find_indexer(&site.reach(context, None)?.collections, &name)?.location, &name)
            }
            Self::List(site) => {
                let collections = site.reach(context, None)?.collections;
                for PlacedIndexer { name, collection, location, definition } in all_indexers(&collections)? {
                    let source = if definition.is_hbase() { "HBase" } else { "standard input" };
                    let state = if definition.is_paused { "SUBSCRIBE_DO_NOT_CONSUME" } else { "SUBSCRIBE_AND_CONSUME" };
                    let table = printable(&definition.table()?);
                    let collection =
                        if location == collections.main { String::new() } else { format!("\t{collection}") };
                    context.out.line(format_args!("{name}\t{table}\t{source}\t{state}{collection}"))?;
                }
                Ok(())
            }
            Self::Feed(running) => running.run(context, false),
            Self::Server(running) => running.run(context, true),
        }
    }
}
