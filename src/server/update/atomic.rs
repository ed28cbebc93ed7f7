//! Updates that depend on a document's last version: atomic ones, and those that name the version which they expect.

use foldhash::HashMap;

use crate::document::catalog::{Catalog, VERSION};
use crate::document::fields::{FieldType, whole_number};
use crate::document::{Document, FieldValue};
use crate::error::{Error, excerpt};
use crate::index::Index;
use crate::server::request::{Failure, Outcome};
use crate::writer::{Change, IndexWriter, NewestDocument};

pub(super) fn is_atomic(document: &Document) -> bool {
    document.fields.iter().any(|(_, value)| matches!(value, FieldValue::Object(_)))
}

/// A document as it was before an update.
#[derive(Clone)]
struct Previous {
    /// `None` if it did not keep them.
    fields: Option<Document<'static>>,
    /// `None` if it comes earlier in the same request.
    version: Option<i64>,
}

fn previous(writer: &IndexWriter, docno: &str) -> Outcome<Option<Previous>> {
    let (json, implied) = match writer.newest(docno)? {
        NewestDocument::Absent => return Ok(None),
        NewestDocument::Committed(index, doc) => (index.kept_fields(doc)?, index.implied_version(doc)?),
        NewestDocument::Waiting(parsed) => (parsed.kept_json().map(String::from), 0),
    };
    let fields =
        json.map(|json| Document::from_json(&json).map(Document::into_owned)).transpose().map_err(Error::invalid)?;
    let own = fields.as_ref().and_then(|fields| whole_number(fields.get(VERSION)?.text()?));
    Ok(Some(Previous { fields, version: Some(own.unwrap_or(implied as i64)) }))
}

/// 0 expects nothing, 1 that the document is there, a negative number that it is not, and any other that version.
fn check_version(expected: &FieldValue, old: Option<&Previous>, docno: &str) -> Outcome<()> {
    let expected =
        expected.text().and_then(whole_number).ok_or_else(|| Error::invalid("_version_ must be a whole number"))?;
    let is_met = match expected {
        0 => true,
        1 => old.is_some(),
        ..0 => old.is_none(),
        _ => old.is_some_and(|old| old.version == Some(expected)),
    };
    if is_met {
        return Ok(());
    }
    let actual = old.and_then(|old| old.version).unwrap_or(-1);
    Err(Failure::new(
        409,
        format!("version conflict for {} expected={expected} actual={actual}; get it again", excerpt(docno)),
    ))
}

fn increased(kind: Option<FieldType>, values: &[FieldValue], step: &FieldValue) -> Option<FieldValue<'static>> {
    let old = match values {
        [] => "0",
        [FieldValue::Number(digits)] => digits,
        _ => return None,
    };
    let step = step.text()?;
    match (kind, whole_number(old).zip(whole_number(step))) {
        (Some(FieldType::Int | FieldType::Long) | None, Some((old, step))) => Some(old.checked_add(step)?.into()),
        (Some(FieldType::Float), _) => Some(f64::from(old.parse::<f32>().ok()? + step.parse::<f32>().ok()?).into()),
        (Some(FieldType::Double) | None, _) => Some((old.parse::<f64>().ok()? + step.parse::<f64>().ok()?).into()),
        _ => None,
    }
    .filter(|sum| *sum != FieldValue::Null)
}

/// Applies one operation to the values of a field.
fn operate(
    catalog: &Catalog,
    name: &str,
    values: &mut Vec<FieldValue<'static>>,
    operation: &str,
    operand: &FieldValue<'static>,
) -> Result<(), String> {
    let kind = catalog.kind_of(name).map(|(kind, _)| kind);
    let identity = |value: &FieldValue| {
        let text = value.text().unwrap_or_default();
        kind.and_then(|kind| kind.canonical(text)).unwrap_or_else(|| text.into())
    };
    let operands = operand.items().iter().filter(|item| **item != FieldValue::Null);
    match operation {
        "set" => *values = operands.cloned().collect(),
        "add" => values.extend(operands.cloned()),
        "add-distinct" => {
            let mut held: foldhash::HashSet<String> = values.iter().map(identity).collect();
            values.extend(operands.filter(|item| held.insert(identity(item))).cloned());
        }
        "remove" => {
            let unwanted: foldhash::HashSet<String> = operands.map(identity).collect();
            values.retain(|value| !unwanted.contains(&identity(value)));
        }
        "inc" => {
            let wrong = || {
                format!(
                    "the field {} must have one number or none, and inc a step whose sum its type can hold",
                    excerpt(name)
                )
            };
            *values = vec![increased(kind, values, operand).ok_or_else(wrong)?];
        }
        other => {
            return Err(format!(
                "the field {} nests, and '{}' is no atomic operation; use set, add, add-distinct, remove or inc",
                excerpt(name),
                excerpt(other)
            ));
        }
    }
    Ok(())
}

/// The whole document that an atomic update stands for. A plain value in it is set.
fn updated(
    catalog: &Catalog,
    mut document: Document<'static>,
    update: &Document<'static>,
) -> Result<Document<'static>, String> {
    if update.fields.len() > crate::document::MAX_DOCUMENT_FIELDS {
        return Err("it has too many fields; send it in parts".into());
    }
    for (name, change) in &update.fields {
        let name = &*catalog.field_name(name);
        let old = document.fields.iter().position(|(own, _)| catalog.field_name(own) == name);
        let place = old.unwrap_or_else(|| {
            document.fields.push((name.to_owned().into(), FieldValue::List(Vec::new())));
            document.fields.len() - 1
        });
        let value = &mut document.fields[place].1;
        let FieldValue::Object(operations) = change else {
            value.clone_from(change);
            continue;
        };
        let mut is_list = old.is_some() && matches!(value, FieldValue::List(_));
        let mut values = value.items().to_vec();
        for (operation, operand) in operations {
            operate(catalog, name, &mut values, operation, operand)?;
            is_list = matches!(operand, FieldValue::List(_)) || is_list && operation != "set";
        }
        *value = if values.len() == 1 && !is_list { values.swap_remove(0) } else { FieldValue::List(values) };
    }
    Ok(Document { docno: update.docno.clone(), ..document })
}

/// Makes whole documents of the atomic updates among some changes, and checks and removes their versions.
pub(super) fn complete(changes: &mut [Change], index: &Index, writer: &IndexWriter) -> Outcome<()> {
    let schema = index.schema();
    let catalog = schema.catalog();
    let key = if schema.records.id.is_empty() { catalog.unique_key() } else { &schema.records.id };
    let mut earlier = HashMap::<String, Option<Previous>>::default();
    let mut has_swept = false;
    let mut number = 0;
    for change in changes {
        let document = match change {
            Change::Add(document) => document,
            Change::Delete(docno) => {
                earlier.insert(docno.clone(), None);
                continue;
            }
            Change::DeleteMatching(_) => {
                has_swept = true;
                continue;
            }
        };
        number += 1;
        let refuse = |problem: String| Failure::new(400, format!("document {number}: {problem}"));
        let id = document.docno.as_deref().or_else(|| document.get(key)?.text());
        let docno =
            catalog.docno_of(id.ok_or_else(|| refuse(format!("its {key} must be one plain value")))?).into_owned();
        let expected = document.get(VERSION).filter(|_| catalog.is_collection());
        if is_atomic(document) || expected.is_some() {
            if has_swept {
                return Err(refuse(
                    "it depends on a document that a delete before it may take; send that apart".into(),
                ));
            }
            let old = match earlier.get(&docno) {
                Some(known) => known.clone(),
                None => previous(writer, &docno)?,
            };
            expected.map_or(Ok(()), |expected| check_version(expected, old.as_ref(), &docno))?;
            if is_atomic(document) {
                let lacking = || {
                    refuse(format!("{} did not keep its fields, so they would be lost; send it whole", excerpt(&docno)))
                };
                let old = old.map_or(Ok(Document::default()), |old| old.fields.ok_or_else(lacking))?;
                *document = updated(catalog, old, document).map_err(refuse)?;
            }
            document.fields.retain(|(name, _)| name != VERSION || !catalog.is_collection());
        }
        earlier.insert(docno, Some(Previous { fields: Some(document.clone()), version: None }));
    }
    Ok(())
}
