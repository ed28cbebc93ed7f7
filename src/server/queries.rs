//! Stored queries: `queries` lists and changes them, and `match` checks documents against them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::to_raw_value;

use super::Server;
use super::request::{JsonMembers, Outcome, Request};
use super::select::check_size;
use crate::document::Document;
use crate::error::Error;
use crate::index::Index;
use crate::monitor::StoredQueries;
use crate::writer::parse_document;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Changes {
    #[serde(default)]
    add: BTreeMap<String, String>,
    #[serde(default)]
    delete: Vec<String>,
}

#[derive(Serialize)]
struct DocumentMatches<'a> {
    id: &'a str,
    queries: Vec<&'a str>,
}

pub(super) fn list_or_change(server: &Server, index: &Index, request: &Request) -> Outcome<JsonMembers> {
    if !request.is_post {
        let StoredQueries(queries) = StoredQueries::read(index.location())?;
        return Ok(JsonMembers::of("queries", &queries)?);
    }
    server.updates()?;
    let malformed = |cause| Error::invalid(format!(r#"{cause}; send {{"add": {{"ID": "QUERY"}}, "delete": ["ID"]}}"#));
    let Changes { add, delete } = serde_json::from_str(&request.body).map_err(malformed)?;
    let added = add.len();
    let deleted = StoredQueries::change(index, add, &delete)?;
    server.monitor.clear();
    Ok(JsonMembers::of("added", &added)?.with("deleted", &deleted)?)
}

pub(super) fn matches(server: &Server, index: &Index, documents: &[Document]) -> Outcome<JsonMembers> {
    let monitor = server.monitor.get(index)?;
    let reading = crate::writer::reading_of_updates(index, &server.assumed)?.without_dense();
    let mut matches = Vec::new();
    let mut size = 0;
    for (document, number) in documents.iter().zip(1..) {
        let document = parse_document(&reading, document, number)?;
        let row = DocumentMatches { id: &document.docno, queries: monitor.matches(&document)? };
        let row = to_raw_value(&row).map_err(|cause| Error::invalid(cause.to_string()))?;
        size += row.get().len();
        check_size(size)?;
        matches.push(row);
    }
    Ok(JsonMembers::of("matches", &matches)?)
}
