//! Documents as they are returned: Solr's `fl`, and its real-time `get`.

use std::sync::Arc;

use glob::Pattern;

use super::ServedIndex;
use super::request::{Outcome, Parameters, Request};
use super::select::check_size;
use super::wire::{Datum, DocumentList, Members, members};
use crate::document::catalog::{Catalog, VERSION};
use crate::error::{Error, Result, excerpt};
use crate::index::{DocId, Index, document_fields, returned_fields};
use crate::writer::NewestDocument;

/// `fl`.
pub(super) struct FieldList<'a> {
    catalog: &'a Catalog,
    patterns: Vec<Pattern>,
    aliases: Vec<Alias>,
    /// Whether `score` is asked for by that name.
    has_score: bool,
    needs_stored: bool,
}

/// `key:id` returns the field `id` under the name `key`.
struct Alias {
    name: String,
    field: String,
}

impl<'a> FieldList<'a> {
    pub(super) fn parse(catalog: &'a Catalog, parameters: &Parameters) -> Result<Self> {
        let mut items: Vec<&str> = parameters.names("fl").collect();
        if items.is_empty() {
            items.push("*");
        }
        let mut list =
            Self { catalog, patterns: Vec::new(), aliases: Vec::new(), has_score: false, needs_stored: false };
        for item in items {
            let wrong = || {
                let item = excerpt(item);
                Error::invalid(format!(
                    "fl takes names, patterns such as *_s, aliases such as key:id, and score, not '{item}'"
                ))
            };
            if item.contains(['(', '[', '{', '"', '\'']) || item.len() > 256 || item.matches('*').count() > 2 {
                return Err(wrong());
            }
            let field = match item.split_once(':') {
                Some((name, field))
                    if name.is_empty() || field.is_empty() || item.contains(['*', '?']) || field.contains(':') =>
                {
                    return Err(wrong());
                }
                Some((name, field)) => {
                    list.aliases.push(Alias { name: name.into(), field: field.into() });
                    field
                }
                None => {
                    list.patterns.push(Pattern::new(item).map_err(|_| wrong())?);
                    list.has_score |= item == "score";
                    item
                }
            };
            let is_docno =
                field == catalog.unique_key() && catalog.kind_of(field).is_none_or(|(kind, _)| kind.is_string());
            list.needs_stored |= !(is_docno || field == "score" || field == VERSION && !catalog.is_collection());
        }
        Ok(list)
    }

    pub(super) fn shows_scores(&self) -> bool {
        self.has_score || self.aliases.iter().any(|alias| alias.field == "score")
    }

    /// A document of an index.
    pub(super) fn document(&self, index: &Index, doc: DocId, score: Option<f64>) -> Result<Datum> {
        let stored = if self.needs_stored { document_fields(index, doc)? } else { Vec::new() };
        Ok(self.chosen(&index.docno(doc)?, stored, Some(index.implied_version(doc)?), score))
    }

    /// `stored` has each field's value as JSON. `version` is for a document that has none among those.
    fn chosen(&self, docno: &str, stored: Vec<(String, String)>, version: Option<u64>, score: Option<f64>) -> Datum {
        let catalog = self.catalog;
        let key = catalog.unique_key();
        let score = score.filter(|_| self.shows_scores());
        let has_own_key = catalog.is_collection() && stored.iter().any(|(name, _)| name == key);
        let version = version.filter(|_| stored.iter().all(|(name, _)| name != VERSION));
        let mut fields = Members::with_capacity(stored.len() + 3);
        if !has_own_key {
            fields.push((key.into(), catalog.id_of(docno).into_owned().into()));
        }
        for (name, json) in stored {
            if name == key && !has_own_key || name == "score" && score.is_some() {
                continue;
            }
            let json = if !json.starts_with('[') && catalog.is_multivalued(&name) { format!("[{json}]") } else { json };
            let value = Datum::Kept(json, catalog.kind_of(&name).map(|(kind, _)| kind));
            fields.push((name, value));
        }
        fields.extend(version.map(|version| (VERSION.into(), Datum::Long(version as i64))));
        fields.extend(score.map(|score| ("score".into(), Datum::Score(score))));

        let mut shown = Members::with_capacity(fields.len());
        for (name, value) in fields {
            let is_wanted = || self.patterns.iter().any(|pattern| pattern.as_str() == "*" || pattern.matches(&name));
            let is_shown = if name == "score" && score.is_some() { self.has_score } else { is_wanted() };
            let aliases = self.aliases.iter().filter(|alias| alias.field == name);
            shown.extend(aliases.map(|alias| (alias.name.clone(), value.clone())));
            if is_shown && self.aliases.iter().all(|alias| alias.name != name) {
                shown.push((name, value));
            }
        }
        Datum::Document(shown)
    }
}

/// The items of `ids`, in which a backslash escapes a comma.
fn listed_ids(list: &str) -> Vec<String> {
    let mut ids = vec![String::new()];
    let mut characters = list.chars();
    while let Some(c) = characters.next() {
        let last = ids.len() - 1;
        match c {
            ',' => ids.push(String::new()),
            '\\' => ids[last].extend(characters.next()),
            _ => ids[last].push(c),
        }
    }
    ids
}

/// Documents by their ids, as they were last acknowledged.
pub(super) fn real_time_get(served: &ServedIndex, index: &Arc<Index>, request: &Request) -> Outcome<Members> {
    let parameters = &request.parameters;
    if parameters.all("fq").next().is_some() {
        return Err(Error::invalid("get takes no fq here; use select").into());
    }
    let mut ids = Vec::from_iter(parameters.all("id").map(String::from));
    let is_single = ids.len() == 1 && parameters.all("ids").next().is_none();
    ids.extend(parameters.all("ids").flat_map(listed_ids));
    let catalog = index.schema().catalog();
    let fields = FieldList::parse(catalog, parameters)?;
    let mut documents = Vec::new();
    let mut size = 0;
    for id in ids {
        let docno = catalog.docno_of(&id);
        let newest = match &served.updates {
            Some(updates) => updates.writer.newest(&docno)?,
            None => NewestDocument::in_index(Arc::clone(index), &docno)?,
        };
        let document = match newest {
            NewestDocument::Absent => continue,
            NewestDocument::Committed(index, doc) => fields.document(&index, doc, None)?,
            NewestDocument::Waiting(parsed) => {
                let kept = parsed.kept_values().into_iter().map(|(name, json)| (name.into(), json.into()));
                fields.chosen(&docno, returned_fields(catalog, kept.collect()), None, None)
            }
        };
        size += documents.push_mut(document).size();
        check_size(size)?;
    }
    if is_single {
        return Ok(members([("doc", documents.pop().unwrap_or(Datum::Null))]));
    }
    let list = DocumentList { found: documents.len() as u64, start: 0, max_score: None, documents };
    Ok(members([("response", Datum::Documents(list.into()))]))
}
