//! Finds the collections that an address stands for, where Solr's tools would be given ZooKeeper's.
//!
//! The address is a folder, or a server of ours. A server only says where its folder is: changes are committed there.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::collections::Collections;
use crate::error::{Error, Result, excerpt};
use crate::index::{Index, Location};
use crate::store::path_from;
use crate::store::remote::is_url;

const PATIENCE: Duration = Duration::from_secs(10);
const USUAL_PORT: u16 = 8080;

/// One server's answer to a request for `path`, or why there is none.
fn ask(server: &str, path: &str) -> Result<Value, String> {
    let settings = ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
    let agent = settings.timeout_global(Some(PATIENCE)).build().new_agent();
    let url = format!("http://{server}/solr/{path}");
    let mut reply = agent.get(&url).call().map_err(|cause| cause.to_string())?;
    // The token goes only to a server that has asked for it by our name.
    if reply
        .headers()
        .get("www-authenticate")
        .is_some_and(|challenge| challenge.as_bytes().ends_with(b"\"Patterdale\""))
    {
        let token = std::env::var("PATTERDALE_TOKEN").map_err(|_| "it wants a token; set PATTERDALE_TOKEN")?;
        let request = agent.get(&url).header("authorization", format!("Bearer {}", token.trim()));
        reply = request.call().map_err(|cause| cause.to_string())?;
    }
    if reply.status() != 200 {
        return Err(format!("it answers {}", reply.status()));
    }
    serde_json::from_reader(reply.body_mut().as_reader()).map_err(|cause| cause.to_string())
}

/// The first server of `a:8080,b:8080/solr` that is ours, with its collections.
fn first_server(address: &str) -> Result<(String, Collections), String> {
    let hosts = address.trim_start_matches("http://").split('/').next().unwrap_or_default();
    let mut reasons = Vec::new();
    for host in hosts.split(',').map(str::trim) {
        let has_port = host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let server = if has_port { host.to_owned() } else { format!("{host}:{USUAL_PORT}") };
        let ours =
            |reply: Value| Collections::deserialize(&reply["patterdale"]).map_err(|_| "it is another program".into());
        match ask(&server, "admin/info/system").and_then(ours) {
            Ok(collections) => return Ok((server, collections)),
            Err(reason) => reasons.push(format!("{}: {reason}", excerpt(&server))),
        }
    }
    Err(reasons.join("; "))
}

/// The folder that an address names, with or without ZooKeeper's `/solr` after it.
fn as_folder(address: &str) -> Option<std::path::PathBuf> {
    let whole = path_from(Path::new(address));
    let candidates = [Some(&*whole), whole.parent().filter(|_| whole.ends_with("solr"))];
    candidates.into_iter().flatten().find(|path| is_url(path) || path.is_dir()).map(Path::to_owned)
}

/// Whether an address is a folder or a server of ours.
pub(crate) fn is_ours(address: &str) -> bool {
    as_folder(address).is_some() || first_server(address).is_ok()
}

/// The collections of a server, of an index's folder, or of a folder of collections.
pub(crate) fn collections_at(address: &str) -> Result<Collections> {
    if let Some(folder) = as_folder(address) {
        let main = Location::new(folder.clone(), "data")?;
        let beside = Collections::beside(&main);
        return Ok(if main.has_index()? || beside.folder.is_dir() {
            beside
        } else {
            Collections::in_folder(folder, &main)
        });
    }
    let (server, collections) = first_server(address).map_err(|reasons| {
        Error::invalid(format!(
            "'{}' is neither a folder nor a Patterdale server ({reasons}). There is no ZooKeeper here: give the \
             server's HOST:PORT, or the folder of an index",
            excerpt(address)
        ))
    })?;
    // Another machine may have a folder of the same name, which is not the same folder.
    let status = ask(&server, "admin/cores").map_err(|reason| Error::invalid(format!("{server}: {reason}")))?;
    for (name, own) in status["status"].as_object().into_iter().flatten() {
        let location = collections.location(name)?;
        if !Index::open_in_place(&location, None).is_ok_and(|index| own["lineage"] == index.lineage()) {
            return Err(Error::invalid(format!(
                "the server at {server} keeps {name} in {}, which cannot be opened from here; run this on its machine, \
                 or share that folder",
                location.folder.display()
            )));
        }
    }
    Ok(collections)
}
