//! The search page, and as much of Solr's protocol as its clients need.
//!
//! `http` turns each connection into a plain [`Request`] once the `guard` has admitted it, and [`Server::answer`]
//! routes that. Handlers block, and know nothing of sockets.

mod guard;
mod http;
mod page;
mod queries;
mod request;
mod select;
mod targets;
mod term_vectors;
mod update;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use guard::AccessControl;
use request::{Failure, JsonMembers, Outcome, Parameters, Reply, Request};
use serde::Serialize;

use crate::config::{self, Home, Origin, keys};
use crate::error::{Error, Result, excerpt};
use crate::index::{Index, Latest, Location};
use crate::monitor::MonitorCache;
use crate::schema::Schema;
use crate::terrier::{self, SearchFiles, SearchJob, Searcher};
use crate::writer::IndexWriter;

/// Where to listen, and what to allow.
#[derive(Clone)]
pub(crate) struct Options {
    /// With port 0, a free one is chosen.
    pub(crate) address: SocketAddr,
    /// Whether to take updates. If there is no index, an empty one is made.
    pub(crate) writable: bool,
    /// What every request must carry. It is required unless the address is loopback.
    pub(crate) token: Option<String>,
}

#[derive(Serialize)]
struct ResponseHeader {
    status: u8,
    #[serde(rename = "QTime")]
    time: u128,
    params: serde_json::Value,
}

struct Server {
    /// Nothing is read from it, so that a copy can tell which of a request's parameters had no effect.
    home: Home,
    latest: Arc<Latest>,
    /// For what an index of format 1 did not record.
    assumed: Schema,
    files: SearchFiles,
    /// Whether the search page's pipeline uses the model that a request names.
    takes_model: bool,
    updates: Option<update::Updates>,
    monitor: MonitorCache,
}

/// Serves an index until the process is told to stop, and then commits. `ready` is given the address.
pub(crate) fn serve(
    home: &Home,
    location: &Location,
    options: &Options,
    ready: impl FnOnce(SocketAddr) -> Result<()>,
) -> Result<()> {
    let guard = AccessControl::new(options)?;
    let listener = http::bind(options.address)?;
    let server = Arc::new(Server::open(home, location, options.writable)?);
    std::thread::scope(|scope| {
        if let Some(updates) = &server.updates {
            scope.spawn(|| updates.commit_when_due());
        }
        let served = http::run(listener, guard, Arc::clone(&server), ready);
        served.and(server.updates.iter().try_for_each(update::Updates::stop))
    })
}

impl Server {
    fn open(home: &Home, location: &Location, writable: bool) -> Result<Self> {
        if writable && !location.has_index()? {
            IndexWriter::create_at(location, terrier::for_records(home)?)?;
        }
        let index = Index::open_at(location)?;
        let settings = terrier::updating(home, &index)?;
        let mut writer = None;
        if writable {
            let resources = terrier::resources(&home.properties, 1);
            writer = Some(IndexWriter::with_settings(index.clone(), &settings, resources)?.with_journal()?);
        }
        let latest = match &writer {
            Some(writer) => Arc::clone(writer.latest()),
            None => Arc::new(Latest::new(index)),
        };
        if !writable && location.has_backlog() {
            log::warn!(
                "this index has updates that are not committed; they show at the next change, or once it is served with --writable"
            );
        }
        let index = latest.get();
        let files = SearchFiles::default();
        let checked = home.clone();
        if !files.unchecked_searcher(&index, &checked, SearchJob::Retrieve)?.is_plain() {
            log::warn!(
                "only the model and its parameters apply to Solr's select; the other settings are for the search page"
            );
        }
        checked.properties.check_applied()?;
        Ok(Self {
            home: home.clone(),
            latest,
            assumed: settings.schema,
            files,
            takes_model: checked.properties.used().contains_key(keys::MODEL.name)
                || checked.properties.get(&keys::PIPELINE).is_empty(),
            updates: writer.map(update::Updates::start),
            monitor: MonitorCache::default(),
        })
    }

    fn searcher(&self, index: &Index, home: &Home) -> Result<Searcher> {
        self.files.unchecked_searcher(index, home, SearchJob::Retrieve)
    }

    /// The settings, with the model and the parameters that a request names.
    fn home_for(&self, index: &Index, parameters: &Parameters) -> Result<Home> {
        let mut home = self.home.clone();
        terrier::default_model_for(index, &mut home.properties)?;
        let mut others = Vec::new();
        for (name, value) in parameters.iter() {
            match config::declared(name) {
                _ if select::PARAMETERS.contains(&name) => {}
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

    fn answer(&self, request: &Request) -> Reply {
        let started = Instant::now();
        let path = request.path.trim_end_matches('/');
        let Some(rest) = path.strip_prefix("/solr/") else { return page::answer(self, request, path) };
        let reply = |members| {
            let time = started.elapsed().as_millis();
            let header = ResponseHeader { status: 0, time, params: request.parameters.to_json() };
            let whole = JsonMembers::of("responseHeader", &header)?.followed_by(members);
            Ok(Reply::json(200, serde_json::to_string(&whole).map_err(Error::invalid)?))
        };
        self.solr(request, rest).and_then(reply).unwrap_or_else(Reply::from)
    }

    /// The members of the reply that follow its header.
    fn solr(&self, request: &Request, path: &str) -> Outcome<JsonMembers> {
        let index = self.latest.get();
        let (collection, handler) = path.split_once('/').unwrap_or((path, ""));
        if collection != index.location().prefix
            && !crate::feed::Indexers::read(index.location())?.name_collection(collection)
        {
            return Err(Failure::new(
                404,
                format!("there is no collection '{}'; use /solr/{}", excerpt(collection), index.location().prefix),
            ));
        } else if let Some(format) = request.parameters.one("wt")?.filter(|&format| format != "json") {
            return Err(Failure::new(400, format!("replies are JSON, not '{}'; use wt=json", excerpt(format))));
        }
        match handler {
            "select" | "query" | "tvrh" => select::answer(self, &index, request, handler == "tvrh"),
            "admin/ping" => Ok(JsonMembers::of("status", &"OK")?),
            "update" | "update/json" => update::answer(self, &index, request),
            "queries" => queries::list_or_change(self, &index, request),
            "match" => queries::matches(self, &index, &update::documents(&index, request)?),
            _ => Err(Failure::new(
                404,
                format!(
                    "there is no handler '{}'; use select, tvrh, update, queries, match or admin/ping",
                    excerpt(handler)
                ),
            )),
        }
    }

    fn updates(&self) -> Outcome<&update::Updates> {
        self.updates.as_ref().ok_or_else(|| Failure::new(403, "this server is read-only; start it with --writable"))
    }
}
