//! Solr's collections API, and the state of the server.

use super::Server;
use super::request::{Failure, Outcome, Parameters, Request};
use super::served::read_only;
use super::wire::{Datum, Members, members};
use crate::config::{Origin, keys};
use crate::error::{Error, Result, excerpt};
use crate::index::MAX_SHARDS;
use crate::parallel::lock;
use crate::store::files;
use crate::{feed, terrier};

/// They place replicas on nodes, or are for the reply.
const IDLE: [&str; 10] = [
    "action",
    "name",
    "maxShardsPerNode",
    "waitForFinalState",
    "createNodeSet.shuffle",
    "wt",
    "version",
    "indent",
    "omitHeader",
    "_",
];

fn name_in(parameters: &Parameters) -> Result<&str> {
    parameters.one("name")?.ok_or_else(|| Error::invalid("name is missing; give the collection's"))
}

fn create(server: &Server, parameters: &Parameters) -> Result<()> {
    let mut home = server.home.clone();
    for (name, value) in parameters.iter() {
        match (name, value) {
            _ if IDLE.contains(&name) => {}
            ("numShards", _) | ("replicationFactor" | "nrtReplicas", "1") | ("tlogReplicas" | "pullReplicas", "0") => {}
            ("router.name", "compositeId") => {}
            ("collection.configName", "_default") => home.properties.unset(keys::SOLR_HOME.name),
            ("collection.configName", _) => {
                let folder = server.collections.config_set(value)?;
                home.properties.set(keys::SOLR_HOME.name, &folder.to_string_lossy(), Origin::Argument)?;
            }
            _ => {
                return Err(Error::invalid(format!(
                    "{}={} is not supported; leave it out",
                    excerpt(name),
                    excerpt(value)
                )));
            }
        }
    }
    // What the server was started with describes its own index.
    for name in [keys::FIELDS.name, keys::STORED_KEYS.name, keys::RECORD_ID.name, keys::RECORD_TEXT.name] {
        home.properties.unset(name);
    }
    let mut settings = terrier::for_collection(&home)?;
    settings.shards = parameters.number("numShards", 1, MAX_SHARDS)?;
    if settings.shards == 0 {
        return Err(Error::invalid("numShards must be at least 1"));
    }
    server.collections.create(name_in(parameters)?, settings).map(drop)
}

fn delete(server: &Server, name: &str) -> Result<()> {
    feed::check_unfed(&server.collections.find(name)?)?;
    if name != server.collections.main.prefix {
        let served = lock(&server.served).remove(name);
        drop(served);
    }
    server.collections.delete(name)
}

fn collections(server: &Server, parameters: &Parameters) -> Outcome<Members> {
    let action = parameters.one("action")?.unwrap_or("").to_uppercase();
    match &*action {
        "LIST" => return Ok(members([("collections", Datum::texts(server.collections.names()?))])),
        // Each request sees the last commit, so there is nothing to load again.
        "RELOAD" => drop(server.collections.find(name_in(parameters)?)?),
        "CREATE" | "DELETE" if !server.writable => return Err(read_only()),
        "CREATE" | "DELETE" => {
            let _turn = lock(&server.changing);
            if action == "CREATE" { create(server, parameters) } else { delete(server, name_in(parameters)?) }?;
        }
        _ => {
            return Err(Failure::new(
                400,
                format!("the action '{}' is not supported; use CREATE, LIST or DELETE", excerpt(&action)),
            ));
        }
    }
    Ok(members([(
        "success",
        Datum::map([("patterdale", Datum::map([("responseHeader", Datum::map([("status", Datum::Int(0))]))]))]),
    )]))
}

fn status_of(server: &Server, name: &str) -> Outcome<Datum> {
    let index = server.served(name)?.latest.get();
    let location = index.location();
    let size = |path: &std::path::Path| files::size_and_time(path).map_or(0, |(size, _)| size as i64);
    let deleted: usize = index.members().iter().map(|member| member.deleted.docs.len()).sum();
    let figures = Datum::map([
        ("numDocs", Datum::count(index.documents())),
        ("maxDoc", Datum::count(index.documents() + deleted as u64)),
        ("deletedDocs", Datum::count(deleted as u64)),
        ("segmentCount", Datum::count(index.members().len() as u64)),
        ("sizeInBytes", Datum::Long(index.segment_files().map(|path| size(&path)).sum())),
        ("journalBytes", Datum::Long(size(&location.file("journal")))),
        ("lastModified", files::size_and_time(&location.manifest()).map_or(Datum::Null, |(_, time)| Datum::Time(time))),
    ]);
    Ok(Datum::map([
        ("name", name.into()),
        ("instanceDir", files::absolute(&location.folder)?.to_string_lossy().into_owned().into()),
        ("lineage", index.lineage().into()),
        ("shards", Datum::count(index.shards().max(1) as u64)),
        ("index", figures),
    ]))
}

fn cores(server: &Server, parameters: &Parameters) -> Outcome<Members> {
    if parameters.one("action")?.is_some_and(|action| !action.eq_ignore_ascii_case("STATUS")) {
        return Err(Failure::new(400, "admin/cores takes only action=STATUS; use admin/collections"));
    }
    let wanted = parameters.one("core")?;
    let mut status = Members::new();
    let mut failures = Members::new();
    for name in server.collections.names()?.into_iter().filter(|name| wanted.is_none_or(|wanted| wanted == name)) {
        match status_of(server, &name) {
            Ok(own) => status.push((name, own)),
            Err(failure) => failures.push((name, failure.message.into())),
        }
    }
    Ok(members([("initFailures", Datum::Map(failures)), ("status", Datum::Map(status))]))
}

/// Where the collections are, for a command that was given the server's address.
fn system(server: &Server) -> Outcome<Members> {
    let text = |path| Ok::<_, Error>(Datum::from(files::absolute(path)?.to_string_lossy().into_owned()));
    let main = &server.collections.main;
    let own = Datum::map([
        ("folder", text(&server.collections.folder)?),
        ("main", Datum::map([("folder", text(&main.folder)?), ("prefix", main.prefix.as_str().into())])),
        ("version", env!("CARGO_PKG_VERSION").into()),
    ]);
    Ok(members([("mode", "std".into()), ("solr_home", text(&server.collections.folder)?), ("patterdale", own)]))
}

pub(super) fn answer(server: &Server, handler: &str, request: &Request) -> Outcome<Members> {
    match handler {
        "collections" => collections(server, &request.parameters),
        "cores" => cores(server, &request.parameters),
        "info/system" => system(server),
        "info/health" => Ok(members([("status", "OK".into())])),
        _ => Err(Failure::new(404, "use admin/collections, admin/cores, admin/info/system or admin/info/health")),
    }
}
