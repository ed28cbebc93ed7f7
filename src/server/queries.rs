//! Stored queries: `queries` lists and changes them, and `match` checks documents against them.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::ServedIndex;
use super::request::{Outcome, Request};
use super::select::check_size;
use super::wire::{Datum, Members, members};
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

pub(super) fn list_or_change(served: &ServedIndex, index: &Index, request: &Request) -> Outcome<Members> {
    if !request.is_post {
        let StoredQueries(queries) = StoredQueries::read(index.location())?;
        return Ok(members([(
            "queries",
            Datum::Map(queries.into_iter().map(|(id, query)| (id, query.into())).collect()),
        )]));
    }
    served.updates()?;
    let malformed = |cause| Error::invalid(format!(r#"{cause}; send {{"add": {{"ID": "QUERY"}}, "delete": ["ID"]}}"#));
    let Changes { add, delete } = serde_json::from_str(request.text()?).map_err(malformed)?;
    let added = add.len();
    let deleted = StoredQueries::change(index, add, &delete)?;
    served.monitor.clear();
    Ok(members([("added", Datum::count(added as u64)), ("deleted", Datum::count(deleted as u64))]))
}

pub(super) fn matches(served: &ServedIndex, index: &Index, documents: &[Document]) -> Outcome<Members> {
    let monitor = served.monitor.get(index)?;
    let reading = crate::writer::reading_of_updates(index, &served.assumed)?.for_matching();
    let mut matches = Vec::new();
    let mut size = 0;
    for (document, number) in documents.iter().zip(1..) {
        let document = parse_document(&reading, document, number)?;
        let id = index.schema().catalog().id_of(&document.docno).into_owned();
        let row = Datum::map([("id", id.into()), ("queries", Datum::texts(monitor.matches(&document)?))]);
        size += row.size();
        check_size(size)?;
        matches.push(row);
    }
    Ok(members([("matches", Datum::List(matches))]))
}
