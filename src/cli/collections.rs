//! `collection`, which takes the flags of Cloudera's `solrctl collection`.

use std::num::NonZeroUsize;

use clap::{ArgGroup, Args};

use super::{Common, Context, set_flag};
use crate::collections::Collections;
use crate::config::{Home, keys};
use crate::error::Result;
use crate::writer::{Change, IndexWriter};
use crate::{feed, server, terrier};

#[derive(Args)]
#[command(group(ArgGroup::new("action").required(true)))]
pub(super) struct ManageCollection {
    /// Make an empty collection
    #[arg(long, value_name = "NAME", group = "action")]
    create: Option<String>,
    /// Print the collections
    #[arg(long, group = "action")]
    list: bool,
    /// Delete all of a collection's documents
    #[arg(long, value_name = "NAME", group = "action")]
    deletedocs: Option<String>,
    /// Remove a collection and its files
    #[arg(long, value_name = "NAME", group = "action")]
    delete: Option<String>,
    /// With --create: how many shards it has
    #[arg(short, long, value_name = "N", default_value = "1", requires = "create")]
    shards: NonZeroUsize,
    /// With --create: a folder with Solr's conf/schema.xml or conf/managed-schema [default: no schema]
    #[arg(long, value_name = "FOLDER", requires = "create")]
    solr_home_dir: Option<String>,
    /// With --create: take the schema from configsets/NAME, in the folder of the collections
    #[arg(short, long, value_name = "NAME", requires = "create", conflicts_with = "solr_home_dir")]
    config: Option<String>,
    /// The server's HOST:PORT, or the folder of its index [default: the home's index]
    #[arg(long, visible_alias = "zk-host", alias = "solr", value_name = "ADDRESS")]
    zk: Option<String>,
    #[command(flatten)]
    common: Common,
}

impl Context {
    /// The home, and the collections at an address, or with none, those that go with its index.
    pub(super) fn collections(&self, common: &Common, address: Option<&str>) -> Result<(Home, Collections)> {
        let (home, location) = self.home(common)?;
        let collections = address.map_or_else(|| Ok(terrier::collections(&home, &location)), server::collections_at)?;
        Ok((home, collections))
    }
}

impl ManageCollection {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (mut home, collections) = context.collections(&self.common, self.zk.as_deref())?;
        if let Some(name) = &self.create {
            let named =
                self.config.as_deref().filter(|&name| name != "_default").map(|name| collections.config_set(name));
            let named = named.transpose()?.map(|folder| folder.to_string_lossy().into_owned());
            set_flag(&mut home, &keys::SOLR_HOME, self.solr_home_dir.or(named).as_deref())?;
            let mut settings = terrier::for_collection(&home)?;
            settings.shards = self.shards.get();
            return collections.create(name, settings).map(drop);
        } else if let Some(name) = &self.deletedocs {
            let writer = IndexWriter::open_at(&collections.find(name)?)?;
            let count = writer.commit()?.documents();
            writer.submit(vec![Change::DeleteMatching("*:*".into())])?;
            return writer.commit().map(|_| log::info!("deleted {count} document(s) from {name}"));
        } else if let Some(name) = &self.delete {
            feed::check_unfed(&collections.find(name)?)?;
            return collections.delete(name).map(|()| log::info!("deleted the collection {name}"));
        }
        collections.names()?.iter().try_for_each(|name| context.out.line(name))
    }
}
