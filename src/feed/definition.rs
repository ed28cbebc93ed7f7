//! The indexers of an index, as they are kept beside it.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::hbase;
use super::mapper::Mapper;
use super::settings::{self, morphline_of};
use crate::config::Home;
use crate::error::{Cure, Error, IoContext, Result, Setting, excerpt, problem, unknown};
use crate::index::Location;
use crate::input::read_text;
use crate::morphline::Morphline;
use crate::store::{Version, files, lock_file};
use crate::terrier;
use crate::writer::IndexWriter;

/// One indexer. Its files are copied in, so that later edits to them take effect only through an update.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Definition {
    /// It also names the replication peer.
    pub(super) id: String,
    pub(super) xml: String,
    pub(super) morphline: Option<Morphline>,
    /// It changes whenever the whole table is to be loaded.
    pub(super) load: String,
    /// How to reach the database.
    pub(crate) parameters: BTreeMap<String, String>,
    /// While this is set, changes wait at their source.
    pub(crate) is_paused: bool,
}

const UNIQUE_DIGITS: usize = 12;
const MAX_NAME_BYTES: usize = 100;

/// How long a change to the indexers waits for another.
const PATIENCE: Duration = Duration::from_secs(60);

fn unique() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..UNIQUE_DIGITS].into()
}

impl Definition {
    /// Takes Lily's XML from a file, with any morphline that it names, and has the table loaded again.
    pub(crate) fn configure(&mut self, path: &Path) -> Result<()> {
        let xml = read_text(path, encoding_rs::UTF_8)?;
        let fault = |problem: String| Error::in_file(path, problem);
        let root = settings::parse_xml(&xml).map_err(fault)?;
        settings::check_xml(&root).map_err(fault)?;
        let variables = settings::morphline_variables(&root);
        let load =
            |(file, id)| Morphline::load_with(&path.parent().unwrap_or(Path::new("")).join(file), id, &variables);
        let morphline = morphline_of(&root).map(load).transpose()?;
        if morphline.as_ref().is_some_and(|morphline| !morphline.reads_cells()) {
            return Err(fault("its morphline must start with extractHBaseCells".into()));
        }
        let table = Mapper::parse(&xml, morphline.clone()).map_err(fault)?.table;
        if self.table().is_ok_and(|old| old != table) {
            return Err(fault("an indexer cannot move to another table; delete it, and add a new one".into()));
        }
        self.xml = xml;
        self.morphline = morphline;
        self.request_load();
        Ok(())
    }

    /// Has the whole table loaded again.
    pub(crate) fn request_load(&mut self) {
        self.load = unique();
    }

    /// The name of the table.
    pub(crate) fn table(&self) -> Result<String> {
        Mapper::new(self).map(|mapper| mapper.table)
    }

    /// Has mutations come from the HBase that this machine's own client is set up for.
    pub(crate) fn use_local_hbase(&mut self) {
        self.parameters.entry("hbase.replication".into()).or_insert_with(|| "true".into());
    }

    /// Whether mutations come from HBase. Otherwise they come on standard input.
    pub(crate) fn is_hbase(&self) -> bool {
        self.parameters.keys().any(|name| name.starts_with("hbase."))
    }

    /// Sets a connection parameter, or for an empty value removes it.
    pub(crate) fn set_parameter(&mut self, name: &str, value: &str) -> Result<()> {
        if value.is_empty() && self.parameters.remove(name).is_some() {
            return Ok(());
        }
        settings::check_parameter(name, value)?;
        if !value.is_empty() {
            self.parameters.insert(name.into(), value.into());
        }
        Ok(())
    }

    fn check_source(&self) -> Result<()> {
        match self.parameters.keys().find(|name| settings::is_for_hbase(name)) {
            Some(name) if !self.is_hbase() => {
                let cure = problem!["add ", Setting::ConnectionParameter, " hbase.zookeeper.quorum=HOST"];
                Err(Error::invalid(problem![name, " is for HBase; ", cure]))
            }
            _ => Ok(()),
        }
    }
}

/// Indexers by name.
#[derive(Debug, Default)]
pub(crate) struct Indexers(pub(crate) BTreeMap<String, Definition>);

impl Indexers {
    /// The indexers of an index.
    pub(crate) fn read(location: &Location) -> Result<Self> {
        let path = location.file("indexers.json");
        let bytes = files::if_present(files::read(&path)).failed_to("read", &path)?.unwrap_or(b"{}".into());
        serde_json::from_slice(&bytes)
            .map(Self)
            .map_err(|cause| Error::in_file(&path, format!("{cause}; restore it from a copy")))
    }

    /// The indexer of this name.
    pub(crate) fn get(&self, name: &str) -> Result<&Definition> {
        if self.0.is_empty() {
            return Err(Error::invalid(problem!["this index has no indexer; ", Cure::AddIndexer]));
        }
        self.0.get(name).ok_or_else(|| Error::invalid(unknown("indexer", name, self.0.keys().map(String::as_str))))
    }

    fn edit(location: &Location, edit: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let path = location.file("indexers.json");
        let busy = || Error::in_file(&path, "another process is changing the indexers; try again");
        let guard = lock_file(&location.file("indexers.lock"), PATIENCE)?.ok_or_else(busy)?;
        let version = Version::of(&path)?;
        let mut all = Self::read(location)?;
        edit(&mut all)?;
        guard.replace(&path, &version, &serde_json::to_vec_pretty(&all.0).map_err(Error::invalid)?)
    }

    /// Adds an indexer, and makes the index if there is none. From now on HBase keeps its table's changes for it.
    pub(crate) fn add(home: &Home, location: &Location, name: &str, mut definition: Definition) -> Result<()> {
        if !(1..=MAX_NAME_BYTES).contains(&name.len())
            || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        {
            return Err(Error::invalid(format!("the name '{}' must be of letters, digits, _ and -", excerpt(name))));
        }
        for (name, value) in &definition.parameters {
            settings::check_parameter(name, value)?;
        }
        definition.check_source()?;
        if !location.has_index()? {
            IndexWriter::create_at(location, terrier::for_records(home)?)?;
        }
        terrier::open_writer(home, location)?;
        Self::edit(location, |all| {
            if all.0.contains_key(name) {
                let fact = format!("there is an indexer {name} already; ");
                return Err(Error::invalid(problem![fact, Cure::UpdateIndexer]));
            }
            definition.id = unique();
            if definition.is_hbase() {
                hbase::subscribe(&mut definition)?;
            }
            all.0.insert(name.into(), definition);
            Ok(())
        })
    }

    /// Changes an indexer. One that is running takes the change up.
    pub(crate) fn update(
        location: &Location,
        name: &str,
        change: impl FnOnce(&mut Definition) -> Result<()>,
    ) -> Result<()> {
        Self::edit(location, |all| {
            let old = all.get(name)?;
            let mut new = all.get(name)?.clone();
            change(&mut new)?;
            new.check_source()?;
            if old.is_hbase() != new.is_hbase() {
                return Err(Error::invalid("an indexer cannot move to another source; delete it, and add a new one"));
            }
            if new.is_hbase() && new.parameters != old.parameters {
                hbase::subscribe(&mut new)?;
            }
            all.0.insert(name.into(), new);
            Ok(())
        })
    }

    /// Removes an indexer, and its subscription, which would hold on to HBase's logs. Its documents and rows stay.
    pub(crate) fn delete(location: &Location, name: &str) -> Result<()> {
        Self::edit(location, |all| {
            let definition = all.get(name)?;
            if definition.is_hbase() {
                hbase::unsubscribe(definition)?;
            }
            all.0.remove(name);
            Ok(())
        })
    }
}

/// Fails if an index has an indexer for which HBase keeps its logs, as it would for ever once the index was gone.
pub(crate) fn check_unfed(location: &Location) -> Result<()> {
    match Indexers::read(location)?.0.into_iter().find(|(_, definition)| definition.is_hbase()) {
        Some((name, _)) => Err(Error::invalid(format!("the indexer {name} feeds it from HBase; delete that first"))),
        None => Ok(()),
    }
}
