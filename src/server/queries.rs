//! Stored queries: `queries` lists and changes them, and `match` holds documents against them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::json;

use super::Server;
use super::request::{Outcome, Request};
use super::select::check_size;
use crate::document::Document;
use crate::error::{Error, Result};
use crate::index::{Index, Stamp, stamp};
use crate::monitor::{Monitor, StoredQueries};
use crate::parallel::lock;
use crate::writer::parse_document;

/// The monitor, until the file of queries or the index's settings change.
#[derive(Default)]
pub(super) struct Cache(Mutex<Option<(Option<Stamp>, Arc<Monitor>)>>);

impl Cache {
    fn get(&self, index: &Index) -> Result<Arc<Monitor>> {
        let mut held = lock(&self.0);
        let now = stamp(&StoredQueries::file(index.location()));
        if let Some((_, monitor)) =
            held.as_ref().filter(|(then, monitor)| *then == now && monitor.index().schema() == index.schema())
        {
            return Ok(Arc::clone(monitor));
        }
        let monitor = Arc::new(Monitor::new(index, StoredQueries::read(index.location())?)?);
        Ok(Arc::clone(&held.insert((now, monitor)).1))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Changes {
    #[serde(default)]
    add: BTreeMap<String, String>,
    #[serde(default)]
    delete: Vec<String>,
}

pub(super) fn list_or_change(server: &Server, index: &Index, request: &Request) -> Outcome<String> {
    if !request.is_post {
        return Ok(format!(r#","queries":{}"#, json!(StoredQueries::read(index.location())?.0)));
    }
    server.updates()?;
    let malformed = |cause| Error::invalid(format!(r#"{cause}; send {{"add": {{"ID": "QUERY"}}, "delete": ["ID"]}}"#));
    let Changes { add, delete } = serde_json::from_str(&request.body).map_err(malformed)?;
    let added = add.len();
    let deleted = StoredQueries::change(index, add, &delete)?;
    lock(&server.monitor.0).take();
    Ok(format!(r#","added":{added},"deleted":{deleted}"#))
}

pub(super) fn matches(server: &Server, index: &Index, documents: &[Document]) -> Outcome<String> {
    let monitor = server.monitor.get(index)?;
    let reading = server.reading(index)?;
    let mut rows = Vec::new();
    let mut size = 0;
    for (document, number) in documents.iter().zip(1..) {
        let document = parse_document(&reading, document, number)?;
        size += rows.push_mut(json!({"id": document.docno, "queries": monitor.matches(&document)?}).to_string()).len();
        check_size(size)?;
    }
    Ok(format!(r#","matches":[{}]"#, rows.join(",")))
}
