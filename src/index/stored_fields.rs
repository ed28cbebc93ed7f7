//! A document's stored values and fields, as other programs are given them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde_json::json;

use super::{DocId, Index};
use crate::document::catalog::Catalog;
use crate::document::{FieldValue, fields};
use crate::error::{Error, Result};
use crate::input::Object;

/// Whether any surviving document has a key in this range.
pub(crate) fn has_keys(index: &Index, keys: &Range<Vec<u8>>) -> Result<bool> {
    for member in index.members() {
        let mut is_found = false;
        member.segment.attributes.scan(keys, |_, doc| {
            is_found = !member.deleted.set.contains(doc);
            !is_found
        })?;
        if is_found {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The fields that documents can be found by.
pub(crate) fn field_names(index: &Index) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for member in index.members() {
        member.segment.attributes.add_names(&mut names)?;
    }
    let mut surviving = BTreeSet::new();
    for name in names {
        if has_keys(index, &fields::all_keys(&name))? {
            surviving.insert(name);
        }
    }
    Ok(surviving)
}

/// Of the fields that a document keeps, each with its value as JSON, those that are stored, and its stored copies.
pub(crate) fn returned_fields(catalog: &Catalog, mut kept: Vec<(String, String)>) -> Vec<(String, String)> {
    let is_stored = |name: &str| catalog.field(name).is_none_or(|declared| declared.field.is_stored);
    let mut copies = BTreeMap::<String, Vec<FieldValue>>::new();
    for copy in &catalog.copies {
        for (name, json) in &kept {
            let Some(destination) = copy.destination_of(name).filter(|name| is_stored(name)) else { continue };
            let is_text = catalog.kind_of(&destination).is_none_or(|(kind, _)| kind.is_string());
            let copied = |item: &FieldValue| match item.text() {
                Some(text) if is_text => copy.copied(text).to_owned().into(),
                _ => item.clone().into_owned(),
            };
            let value = FieldValue::parse(json, false, 0).unwrap_or(FieldValue::Null);
            copies.entry(destination).or_default().extend(value.items().iter().map(copied));
        }
    }
    kept.retain(|(name, _)| is_stored(name));
    for (name, mut values) in copies {
        if let Some(place) = kept.iter().position(|(own, _)| *own == name) {
            let (_, json) = kept.remove(place);
            let own = FieldValue::parse(&json, false, 0).unwrap_or(FieldValue::Null).into_owned();
            values.splice(..0, own.items().to_vec());
        }
        let value = if catalog.is_multivalued(&name) { FieldValue::List(values) } else { values.swap_remove(0) };
        kept.push((name, value.to_json()));
    }
    kept
}

/// Each field with its value as JSON. They are those that it kept, or else its stored keys.
pub(crate) fn document_fields(index: &Index, doc: DocId) -> Result<Vec<(String, String)>> {
    let (values, kept) = index.stored_with_fields(doc)?;
    Ok(match kept {
        Some(kept) => {
            let Object(members) =
                Object::parse(&kept).map_err(|problem| Error::corrupt(&index.location().manifest(), problem))?;
            returned_fields(
                index.schema().catalog(),
                members.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
            )
        }
        None => {
            let stored = index.schema().stored.iter().zip(values).filter(|(_, value)| !value.is_empty());
            stored.map(|(name, value)| (name.clone(), json!(value).to_string())).collect()
        }
    })
}

/// Like [`document_fields`], as plain text. The items of a list are separated by commas.
pub(crate) fn document_texts(index: &Index, doc: DocId) -> Result<Vec<(String, String)>> {
    fn plain(value: &serde_json::Value) -> String {
        match value {
            serde_json::Value::String(text) => text.clone(),
            serde_json::Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
            other => other.to_string(),
        }
    }
    let as_text = |(name, json): (String, String)| {
        if json.starts_with(['"', '['])
            && let Ok(value) = serde_json::from_str(&json)
        {
            return (name, plain(&value));
        }
        (name, json)
    };
    Ok(document_fields(index, doc)?.into_iter().map(as_text).collect())
}
