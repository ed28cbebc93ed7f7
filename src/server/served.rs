//! One index as the server holds it.

use std::sync::Arc;

use super::commits::Updates;
use super::request::{Failure, Outcome, Parameters};
use super::select;
use crate::config::{self, Home, Origin, keys};
use crate::error::{Error, Result};
use crate::index::{Index, Latest, Location};
use crate::monitor::MonitorCache;
use crate::schema::Schema;
use crate::store::remote::is_url;
use crate::terrier::{self, SearchFiles, SearchJob, Searcher};
use crate::writer::IndexWriter;

pub(super) struct ServedIndex {
    /// Nothing is read from it, so that a copy can tell which of a request's parameters had no effect.
    home: Home,
    pub(super) latest: Arc<Latest>,
    /// That of the index when it was opened.
    pub(super) lineage: String,
    /// For what an index of format 1 did not record.
    pub(super) assumed: Schema,
    files: SearchFiles,
    /// Whether the search page's pipeline uses the model that a request names.
    pub(super) takes_model: bool,
    pub(super) updates: Option<Arc<Updates>>,
    pub(super) monitor: MonitorCache,
}

impl ServedIndex {
    /// The server's own index. The home's settings must suit it.
    pub(super) fn main(home: &Home, location: &Location, writable: bool) -> Result<Self> {
        let index = Index::open_at(location)?;
        let settings = terrier::updating(home, &index)?;
        let mut served = Self::open(home, index, settings, writable)?;
        let checked = home.clone();
        if !served.searcher(&served.latest.get(), &checked)?.is_plain() {
            log::warn!(
                "only the model and its parameters apply to Solr's select; the other settings are for the search page"
            );
        }
        checked.properties.check_applied()?;
        served.takes_model = checked.properties.used().contains_key(keys::MODEL.name)
            || checked.properties.get(&keys::PIPELINE).is_empty();
        Ok(served)
    }

    /// One of its collections, which goes by its own settings. A remote one is only read.
    pub(super) fn collection(home: &Home, location: &Location, writable: bool) -> Result<Self> {
        let index = Index::open_at(location)?;
        let settings = crate::indexer::Indexing::like(&index);
        Self::open(home, index, settings, writable && !is_url(&location.folder))
    }

    fn open(home: &Home, index: Index, settings: crate::indexer::Indexing, writable: bool) -> Result<Self> {
        let lineage = index.lineage().into();
        if !writable && index.location().has_backlog() {
            log::warn!(
                "this index has updates that are not committed; they show at the next change, or once it is served with --writable"
            );
        }
        let (latest, updates) = if writable {
            let resources = terrier::resources_of_server(&home.clone().properties);
            let writer = IndexWriter::with_settings(index, &settings, resources)?.with_journal()?;
            (Arc::clone(writer.latest()), Some(Updates::start(writer)))
        } else {
            (Arc::new(Latest::new(index)), None)
        };
        // The server's own controls are checked when it starts. From here on, a control is what a request sets.
        let mut own = home.clone();
        for (name, value) in home.properties.controls() {
            own.properties.unset(name);
            own.properties.set(name, value, Origin::Argument)?;
        }
        Ok(Self {
            home: own,
            latest,
            lineage,
            assumed: settings.schema,
            files: SearchFiles::default(),
            takes_model: true,
            updates,
            monitor: MonitorCache::default(),
        })
    }

    pub(super) fn searcher(&self, index: &Index, home: &Home) -> Result<Searcher> {
        self.files.unchecked_searcher(index, home, SearchJob::Retrieve)
    }

    /// The settings, with the model and the parameters that a request names.
    pub(super) fn home_for(&self, index: &Index, parameters: &Parameters) -> Result<Home> {
        let mut home = self.home.clone();
        terrier::default_solr_model_for(index, &mut home.properties)?;
        let mut others = Vec::new();
        for (name, value) in parameters.iter() {
            match config::declared(name) {
                _ if select::is_solrs(name) => {}
                Some(row) if row.name == keys::MODEL.name || config::is_model_parameter(name) => {
                    terrier::refuse_formula_file(value)?;
                    home.properties.set(name, parameters.one(name)?.unwrap_or(value), Origin::Control)?;
                }
                Some(_) => {
                    return Err(Error::invalid(format!(
                        "a request can set only wmodel and its parameters, not {name}"
                    )));
                }
                None => others.push((name, value)),
            }
        }
        // Clients send names of their own, so only those that the formula has are its parameters.
        let formula = terrier::formula_of(&home.properties)?.unwrap_or_default();
        for (name, value) in others {
            if config::could_be_parameter(name) && config::mentions(&formula, name) {
                home.properties.set(name, parameters.one(name)?.unwrap_or(value), Origin::Control)?;
            } else {
                config::check_for_slip(name)?;
            }
        }
        Ok(home)
    }

    pub(super) fn updates(&self) -> Outcome<&Updates> {
        self.updates.as_deref().ok_or_else(read_only)
    }
}

impl Drop for ServedIndex {
    fn drop(&mut self) {
        if let Some(updates) = &self.updates {
            updates.end_schedule();
        }
    }
}

pub(super) fn read_only() -> Failure {
    Failure::new(403, "this server is read-only; start it with --writable, and keep the index on a disk")
}
