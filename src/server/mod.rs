//! The search page, and as much of Solr's protocol as its clients need.
//!
//! `http` turns each connection into a plain [`Request`] once the `guard` has admitted it, and [`Server::answer`]
//! routes that. Handlers block, know nothing of sockets, and give values that `wire` writes in the form asked for.

mod admin;
mod client;
mod commits;
mod documents;
mod facets;
mod guard;
mod http;
mod page;
mod queries;
mod request;
mod schema;
mod select;
mod served;
mod targets;
pub(crate) mod term_vectors;
mod update;
mod wire;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub(crate) use client::{collections_at, is_ours};
use guard::AccessControl;
pub(crate) use page::TestCollection;
use request::{Failure, Outcome, Reply, Request};
use served::ServedIndex;
#[cfg(any(test, feature = "internals"))]
pub(crate) use update::read_javabin;
use wire::{Datum, Members, WireFormat, members};

use crate::collections::Collections;
use crate::config::Home;
use crate::error::{Result, excerpt};
use crate::index::Location;
use crate::parallel::lock;
use crate::store::remote::is_url;
use crate::terrier;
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

struct Server {
    home: Home,
    collections: Collections,
    writable: bool,
    /// The topics and judgments of the search page.
    test_collection: TestCollection,
    /// By name. Each is opened when it is first asked for.
    served: Mutex<BTreeMap<String, Arc<ServedIndex>>>,
    /// It is held while one is opened, made or deleted.
    changing: Mutex<()>,
}

/// Serves an index and the collections that go with it until the process is told to stop, and then commits.
/// `ready` is given the address, and the names.
pub(crate) fn serve(
    home: &Home,
    location: &Location,
    options: &Options,
    test_collection: TestCollection,
    ready: impl FnOnce(SocketAddr, &[String]) -> Result<()>,
) -> Result<()> {
    let guard = AccessControl::new(options)?;
    let listener = http::bind(options.address)?;
    let server = Arc::new(Server::open(home, location, options.writable, test_collection)?);
    let names = server.collections.names()?;
    let served = http::run(listener, guard, Arc::clone(&server), |address| ready(address, &names));
    let open = std::mem::take(&mut *lock(&server.served));
    open.values().filter_map(|own| own.updates.as_ref()).map(|updates| updates.stop()).fold(served, Result::and)
}

impl Server {
    fn open(home: &Home, location: &Location, writable: bool, test_collection: TestCollection) -> Result<Self> {
        if writable && !location.has_index()? {
            IndexWriter::create_at(location, terrier::for_records(home)?)?;
        }
        let collections = terrier::collections(&home.clone(), location);
        let names = collections.names()?;
        let server = Self {
            home: home.clone(),
            collections,
            writable,
            test_collection,
            served: Mutex::default(),
            changing: Mutex::default(),
        };
        if names.is_empty() || names.contains(&location.prefix) {
            server.open_index(&location.prefix, location)?;
        }
        // One that cannot be opened must not keep the others from being served.
        for name in &names {
            if let Err(failure) = server.served(name) {
                log::warn!("the collection {name} is not served until this is mended: {}", failure.message);
            }
        }
        Ok(server)
    }

    fn open_index(&self, name: &str, location: &Location) -> Result<Arc<ServedIndex>> {
        let open = if *location == self.collections.main { ServedIndex::main } else { ServedIndex::collection };
        let served = Arc::new(open(&self.home, location, self.writable)?);
        lock(&self.served).insert(name.into(), Arc::clone(&served));
        Ok(served)
    }

    /// One that is open, unless another process has since deleted it, or deleted it and made it again.
    fn still_served(&self, name: &str) -> Option<Arc<ServedIndex>> {
        let served = lock(&self.served).get(name).cloned()?;
        if name == self.collections.main.prefix {
            return Some(served);
        }
        let location = self.collections.location(name).ok()?;
        let is_there = is_url(&location.folder) || location.manifest().exists();
        (is_there && served.latest.get().lineage() == served.lineage).then_some(served)
    }

    fn served(&self, name: &str) -> Outcome<Arc<ServedIndex>> {
        if let Some(served) = self.still_served(name) {
            return Ok(served);
        }
        let _turn = lock(&self.changing);
        if let Some(served) = self.still_served(name) {
            return Ok(served);
        }
        let stale = lock(&self.served).remove(name);
        drop(stale);
        let location = self.collections.find(name).map_err(|error| Failure { status: 404, ..error.into() })?;
        Ok(self.open_index(name, &location)?)
    }

    /// The page is of the server's own index, or if there is none, of its first collection.
    fn page(&self, request: &Request, path: &str) -> Outcome<Reply> {
        let main = &self.collections.main.prefix;
        let first = || Ok::<_, Failure>(self.collections.names()?.into_iter().next().unwrap_or_else(|| main.clone()));
        let served = self.served(main).or_else(|_| self.served(&first()?))?;
        page::answer(&served, &self.test_collection, request, path)
    }

    fn answer(&self, request: &Request) -> Reply {
        let started = Instant::now();
        let path = request.path.trim_end_matches('/');
        let parameters = &request.parameters;
        let Some(rest) = path.strip_prefix("/solr/") else {
            return self.page(request, path).unwrap_or_else(|failure| failure.reply(WireFormat::PLAIN));
        };
        let format = match parameters.wire_format() {
            Ok(format) => format,
            Err(error) => return Failure::from(error).reply(WireFormat::PLAIN),
        };
        let reply = || {
            let has_header = parameters.flag("omitHeader")? != Some(true);
            let mut reply = self.solr(request, rest)?;
            if has_header {
                let time = Datum::count(started.elapsed().as_millis() as u64);
                let header = Datum::map([("status", Datum::Int(0)), ("QTime", time), ("params", parameters.echoed())]);
                reply.insert(0, ("responseHeader".into(), header));
            }
            Ok(Reply::of(200, format, reply))
        };
        reply().unwrap_or_else(|failure: Failure| failure.reply(format))
    }

    /// The members of the reply that follow its header.
    fn solr(&self, request: &Request, path: &str) -> Outcome<Members> {
        let (name, handler) = path.split_once('/').unwrap_or((path, ""));
        if name == "admin" {
            return admin::answer(self, handler, request);
        }
        let served = &*self.served(name)?;
        let index = served.latest.get();
        match handler {
            "select" | "query" | "tvrh" => select::answer(served, &index, request, handler == "tvrh"),
            "get" => documents::real_time_get(served, &index, request),
            "admin/ping" => Ok(members([("status", "OK".into())])),
            "update" | "update/json" | "update/json/docs" | "update/csv" => {
                update::answer(served, &index, request, handler)
            }
            "queries" => queries::list_or_change(served, &index, request),
            "match" => queries::matches(served, &index, &update::documents(&index, request)?),
            _ if let Some(part) = handler.strip_prefix("schema") => schema::answer(&index, request, part),
            _ => Err(Failure::new(
                404,
                format!(
                    "there is no handler '{}'; use select, get, tvrh, update, schema, queries, match or admin/ping",
                    excerpt(handler)
                ),
            )),
        }
    }
}
