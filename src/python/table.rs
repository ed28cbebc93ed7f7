//! An index as a table: its columns, the rows that may pass some filters, and their cells.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::calls::call;
use super::declare::{FieldFacts, is_indexed, type_named};
use super::read::{Column, Snapshot};
use crate::document::catalog::{Catalog, VERSION, ValueKind, starred};
use crate::document::{FieldValue, field_terms, fields};
use crate::index::{DocId, Index, document_fields, field_names};
use crate::matching::FilterMatcher;
use crate::query::Condition;
use crate::{Error, Result};

fn is_returned(catalog: &Catalog, name: &str) -> bool {
    match catalog.field(name) {
        Some(declared) => declared.field.is_stored && !matches!(declared.kind, ValueKind::Refused(_)),
        None => !name.starts_with("ignored_"),
    }
}

/// The stored fields that are declared, or that documents can be found by. No document is read.
/// Also whether documents may store others, which only reading them would show.
#[pyfunction]
pub(super) fn stored_fields(py: Python, snapshot: &Snapshot) -> PyResult<(BTreeMap<String, FieldFacts>, bool)> {
    let index = &*snapshot.index;
    let catalog = index.schema().catalog();
    call(py, || {
        let mut names = field_names(index)?;
        names.extend(catalog.fields.keys().chain(catalog.column_types.keys()).cloned());
        let lengths = field_terms::length_term("");
        names.extend(index.find_terms(&lengths)?.iter().filter_map(|term| term.strip_prefix(&lengths)).map(Into::into));
        // Updates replace whole rows, so a version would only go stale in them.
        names.retain(|name| is_returned(catalog, name) && name != VERSION);
        // Vectors are kept apart from the fields.
        if let Some(dense) = &index.schema().dense {
            names.remove(&dense.key);
        }
        let may_have_others = if catalog.is_collection() {
            catalog.dynamic_fields.iter().any(|(pattern, field)| !field.is_indexed && is_returned(catalog, pattern))
        } else {
            catalog.column_types.is_empty()
        };
        let facts = names.into_iter().map(|name| (name.clone(), FieldFacts::of(catalog, &name)));
        Ok((facts.collect(), may_have_others))
    })
}

/// What a filter asks of one value.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(super) struct ValueTest {
    /// With `None`, it is of the docno, and its ranges are single values.
    field: Option<String>,
    /// The type of the field's keys.
    kind: String,
    /// The value is in any of these, with their ends. With `None`, any value will do.
    ranges: Option<Vec<(Option<String>, Option<String>)>>,
    prefix: Option<String>,
    is_negated: bool,
}

impl ValueTest {
    fn of_docnos(&self, docno_of: impl Fn(&str) -> String) -> Option<Condition> {
        let ids = self.ranges.as_ref().filter(|_| !self.is_negated)?;
        let docnos =
            ids.iter().map(|(low, high)| Some(Condition::Docno(docno_of(low.as_ref().filter(|_| low == high)?))));
        Some(Condition::Or(docnos.collect::<Option<_>>()?))
    }

    /// A condition that every document which passes meets, if there are keys to tell by.
    fn condition(&self, index: &Index) -> Option<Condition> {
        let catalog = index.schema().catalog();
        let Some(name) = &self.field else { return self.of_docnos(str::to_owned) };
        if catalog.is_collection() && name == catalog.unique_key() {
            return self.of_docnos(|id| catalog.docno_of(id).into());
        }
        // A copy may be cut short or dropped, and a stored key has no keys.
        let is_copy = catalog.copies.iter().any(|copy| starred(&copy.destination, name).is_some());
        if !is_indexed(catalog, name) || is_copy || index.schema().stored_place(name).is_some() {
            return None;
        }
        let (kind, _) = type_named(&self.kind).ok()?;
        let all = fields::all_keys(name);
        let wanted = match (&self.prefix, &self.ranges) {
            (Some(prefix), _) => Condition::Keys(fields::prefix_keys(name, prefix)),
            (None, Some(ranges)) => {
                let keys = |(low, high): &(Option<String>, Option<String>)| {
                    let low = low.as_deref().map_or(Unbounded, Included);
                    let high = high.as_deref().map_or(Unbounded, Included);
                    kind.keys(name, low, high).ok().map(Condition::Keys)
                };
                Condition::Or(ranges.iter().map(keys).collect::<Option<_>>()?)
            }
            (None, None) => Condition::Keys(all.clone()),
        };
        if self.is_negated {
            return Some(Condition::All.without(wanted));
        }
        // In a field with no type, a value may have a key of another kind, as text has, which says nothing of it.
        let own = kind.keys(name, Unbounded, Unbounded).ok()?;
        Some(Condition::Or(vec![wanted, Condition::Keys(all.start..own.start), Condition::Keys(own.end..all.end)]))
    }
}

/// The docids of one shard, less some that cannot pass all of the tests.
#[pyfunction]
pub(super) fn candidates<'py>(
    py: Python<'py>,
    snapshot: &Snapshot,
    shard: usize,
    tests: Vec<ValueTest>,
) -> PyResult<Column<'py, u64>> {
    let index = &*snapshot.index;
    let docs = call(py, || {
        let conditions = tests.iter().filter_map(|test| test.condition(index)).chain([Condition::All]);
        let found = FilterMatcher::new(index).meeting(&Condition::And(conditions.collect()), None)?;
        let mut docs = Vec::new();
        for (set, member) in found.0.iter().zip(index.members()).filter(|(_, member)| member.shard() == shard) {
            docs.extend(set.iter().map(|doc| member.id(doc).0));
        }
        Ok(docs)
    })?;
    Ok(docs.into_pyarray(py))
}

/// Values are text, so that a number keeps every digit.
#[derive(IntoPyObject)]
pub(super) enum FrameValue {
    One(String),
    Several(Vec<Option<String>>),
}

fn text_of(value: &FieldValue) -> Option<String> {
    match value {
        FieldValue::Null => None,
        FieldValue::Text(text) => Some(text.to_string()),
        other => Some(other.to_json()),
    }
}

/// For each field, what each of some documents stores in it.
#[pyfunction]
pub(super) fn cells(
    py: Python,
    snapshot: &Snapshot,
    docs: Vec<u64>,
    names: Vec<String>,
) -> PyResult<Vec<Vec<Option<FrameValue>>>> {
    let cell = |json: &str| -> Result<Option<FrameValue>> {
        Ok(match FieldValue::parse(json, true, 0).map_err(Error::invalid)? {
            FieldValue::List(items) => Some(FrameValue::Several(items.iter().map(text_of).collect())),
            one => text_of(&one).map(FrameValue::One),
        })
    };
    call(py, || {
        let mut columns = Vec::from_iter(names.iter().map(|_| Vec::with_capacity(docs.len())));
        for &doc in docs.iter().filter(|_| !names.is_empty()) {
            let stored = document_fields(&snapshot.index, DocId(doc))?;
            for (name, column) in names.iter().zip(&mut columns) {
                let json = stored.iter().find(|(own, _)| own == name).map(|(_, json)| json);
                column.push(json.map_or(Ok(None), |json| cell(json))?);
            }
        }
        Ok(columns)
    })
}
