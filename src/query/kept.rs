//! The values that a document's stored record holds, for conditions that postings cannot settle.

use std::cmp::Ordering;

use crate::document::{Document, FieldValue, fields};
use crate::formats::VALUE_BREAK;
use crate::schema::Schema;
use crate::segment::stored::items;

/// Which of a document's text a condition is about.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Scope {
    /// All that is indexed.
    All,
    /// One of the index's fields.
    Field(usize),
    /// What is indexed under one key, or else stored under it.
    Key(String),
}

/// A document's stored record.
pub(crate) struct StoredRecord<'a> {
    schema: &'a Schema,
    bytes: &'a [u8],
}

impl<'a> StoredRecord<'a> {
    pub(crate) fn new(schema: &'a Schema, bytes: &'a [u8]) -> Self {
        Self { schema, bytes }
    }

    /// Its fields, if it has kept them.
    fn document(&self) -> Option<Document<'a>> {
        Document::from_json(str::from_utf8(items(self.bytes).nth(self.schema.stored.len())?).ok()?).ok()
    }

    /// The values of one kept field.
    pub(crate) fn values(&self, name: &str) -> Vec<FieldValue<'a>> {
        self.document().and_then(|document| Some(document.get(name)?.items().to_vec())).unwrap_or_default()
    }

    fn stored_value(&self, key: &str) -> Option<Vec<String>> {
        let value = items(self.bytes).nth(self.schema.stored_place(key)?)?;
        Some(String::from_utf8_lossy(value).split_terminator(VALUE_BREAK).map(String::from).collect())
    }

    /// Whether it may have only the start of the text in `scope`, as an abstract does.
    pub(crate) fn is_cut_short(&self, scope: &Scope) -> bool {
        let Scope::Key(key) = scope else { return false };
        let limit = self.schema.abstract_of(key).map_or(0, |own| own.length);
        let value = self.schema.stored_place(key).and_then(|place| items(self.bytes).nth(place)).unwrap_or_default();
        limit > 0 && String::from_utf8_lossy(value).chars().count() >= limit && self.document().is_none()
    }

    /// Each text in `scope`, or `None` if the record cannot tell.
    pub(crate) fn texts(&self, scope: &Scope) -> Option<Vec<String>> {
        let schema = self.schema;
        let Some(document) = self.document() else {
            return match scope {
                Scope::All if schema.abstract_of("text").is_none() => self.stored_value("text"),
                Scope::Field(field) => {
                    let name = &schema.fields[*field];
                    let is_its_own = !name.eq_ignore_ascii_case("text") && schema.abstract_of(name).is_none();
                    self.stored_value(name).filter(|_| is_its_own)
                }
                Scope::Key(key) => Some(self.stored_value(key).unwrap_or_default()),
                Scope::All => None,
            };
        };
        let keys: Vec<&[u8]> = items(self.bytes).skip(schema.stored.len() + 1).collect();
        let mut texts = Vec::new();
        for (name, value) in &document.fields {
            let is_in_scope = match scope {
                Scope::All => true,
                Scope::Field(field) => schema.fields_of(name) >> field & 1 == 1,
                Scope::Key(key) => name == key || schema.stored_place(key).is_some() && name.eq_ignore_ascii_case(key),
            };
            if !is_in_scope {
                continue;
            }
            let is_always_text = schema.is_always_text(name);
            let is_stored_key = matches!(scope, Scope::Key(key) if schema.stored_place(key).is_some());
            let has_text = is_always_text || is_stored_key || keys.contains(&&*fields::text_key(name));
            for item in value.items() {
                match item {
                    FieldValue::Text(text) if has_text => texts.push(text.to_string()),
                    FieldValue::Number(_) if is_always_text => texts.extend(item.text().map(String::from)),
                    _ => {}
                }
            }
        }
        Some(texts)
    }
}

/// From this size on, not every whole number is a real one of its own.
pub(crate) const FIRST_INEXACT: f64 = (1u64 << 53) as f64;

/// A whole number of any length, as bytes that sort as such numbers do.
pub(crate) fn whole_number_key(text: &str) -> Option<Vec<u8>> {
    let text = text.trim();
    let magnitude = text.strip_prefix(['-', '+']).unwrap_or(text);
    let digits = magnitude.strip_suffix(".0").unwrap_or(magnitude).trim_start_matches('0');
    if !digits.bytes().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let mut key = vec![1];
    key.extend((digits.len() as u32).to_be_bytes());
    key.extend(digits.bytes());
    if text.starts_with('-') && !digits.is_empty() {
        for byte in &mut key[1..] {
            *byte = !*byte;
        }
        key[0] = 0;
    }
    Some(key)
}

/// Compares two numbers as they are written. Whole ones keep every digit.
pub(crate) fn compare_numbers(a: &str, b: &str) -> Option<Ordering> {
    match (whole_number_key(a), whole_number_key(b)) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => a.trim().parse::<f64>().ok()?.partial_cmp(&b.trim().parse().ok()?),
    }
}
