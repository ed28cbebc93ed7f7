//! From a document's named values to the text that is indexed and the values that are stored.

use super::keyed::{KeyedValue, Roles};
use super::reading::Reading;
use super::records::{Notes, Records};
use crate::codec::varint::put_bytes;
use crate::document::{Document, FieldValue, fields, vectors};
use crate::error::Result;
use crate::input::Object;
use crate::input::json::Framing;
use crate::schema::Dense;

/// What Twitter's stream sends between tweets.
const NOTICES: [&str; 5] = ["delete", "limit", "scrub_geo", "status_withheld", "user_withheld"];

/// CORD-19's records have their titles only there.
const METADATA: &str = "metadata";

/// Parses one document after another, and remembers what their keys mean.
pub(super) struct DocumentParser<'a> {
    reading: &'a Reading,
    roles: Roles,
}

impl<'a> DocumentParser<'a> {
    pub(super) fn new(reading: &'a Reading) -> Self {
        Self { reading, roles: Roles::default() }
    }

    /// Takes a JSON object of a file, or what is wrong with it.
    #[inline]
    fn accept_object(&mut self, object: Result<Object, String>, records: &mut Records) -> Result<()> {
        let is_titled = object.as_ref().is_ok_and(|object| object.0.iter().any(|(name, _)| name == "title"));
        let looks_inside = |name: &str| {
            if name == METADATA && !is_titled {
                return true;
            }
            let role = self.roles.number(self.reading, name);
            self.roles.all[role].has_useful_members || (name == vectors::KEY && self.reading.vector_scale.is_some())
        };
        match object.and_then(|object| Document::from_object(object, looks_inside)) {
            Ok(document) if is_notice(&document) => Ok(()),
            Ok(document) => self.accept(&document, records),
            Err(problem) => records.reject(problem),
        }
    }

    #[inline]
    pub(super) fn accept(&mut self, document: &Document, records: &mut Records) -> Result<()> {
        if self.reading.has_declared_fields() {
            return accept_declared(document, records);
        }
        let has_vector = self.reading.vector_scale.is_some();
        let dense = self.reading.dense.as_ref();
        let is_vector = |name: &str| has_vector && name == vectors::KEY || dense.is_some_and(|dense| dense.key == name);
        let fields = || document.fields.iter().filter(|(name, _)| !is_vector(name));
        if let Some(dense) = dense
            && let Some(value) = document.get(&dense.key)
            && let Err(problem) = read_dense(value, dense, &mut records.document.vector)
        {
            return records.reject(problem);
        }
        if let Some(scale) = self.reading.vector_scale
            && let Err(problem) = vectors::add(document.get(vectors::KEY), scale, records.document)
        {
            return records.reject(problem);
        }
        if self.reading.keeps_fields
            && let Err(problem) = fields::keep(&self.reading.catalog, fields(), &mut records.document.kept)
        {
            return records.reject(problem);
        }
        let mut values = Vec::with_capacity(document.fields.len());
        for (name, value) in fields() {
            if !self.reading.keeps_fields || fields::is_searchable(name) {
                self.gather(name, value, true, &mut values);
            }
        }
        if let Some(FieldValue::Object(members)) = document.get(METADATA).filter(|_| !self.reading.keeps_fields) {
            let is_only_there = |name: &str| {
                ["title", "abstract"].contains(&name) && document.get("title").or(document.get(name)).is_none()
            };
            for (name, value) in
                members.iter().filter(|(name, _)| is_only_there(name) && self.reading.keys.text.is_empty())
            {
                self.gather(name, value, true, &mut values);
            }
        }
        self.roles.accept_named(document.docno.as_deref(), &values, records)
    }

    fn gather<'b>(&mut self, path: &str, value: &'b FieldValue, is_outermost: bool, values: &mut Vec<KeyedValue<'b>>) {
        let role = self.roles.number(self.reading, path);
        match value {
            FieldValue::Text(text) => {
                let is_prose = is_outermost || !self.reading.keeps_fields && self.roles.all[role].takes_nested(text);
                values.push(KeyedValue { role, text: text.as_ref().into(), is_prose })
            }
            FieldValue::Number(_) => {
                values.push(KeyedValue { role, text: value.text().unwrap_or_default().into(), is_prose: false })
            }
            FieldValue::List(items) => {
                for item in items {
                    self.gather(path, item, is_outermost, values);
                }
            }
            FieldValue::Object(members) if self.roles.all[role].has_useful_members => {
                let wants_numbers = !self.roles.all[role].has_only_prose;
                for (name, member) in
                    members.iter().filter(|(_, member)| wants_numbers || !matches!(member, FieldValue::Number(_)))
                {
                    self.gather(&format!("{path}.{name}"), member, false, values);
                }
            }
            // It has no text, but can be named if the record has no id.
            FieldValue::Object(_) => values.push(KeyedValue { role, text: "".into(), is_prose: false }),
            FieldValue::Null | FieldValue::Flag(_) => {}
        }
    }

    /// Notes which keys were indexed.
    pub(super) fn report(self, notes: &mut Notes) {
        self.roles.report(notes);
    }
}

/// Takes a document of a collection.
pub(super) fn accept_declared(document: &Document, records: &mut Records) -> Result<()> {
    let Reading { catalog, drops_undeclared, .. } = records.reading;
    if records.reading.is_survey {
        put_bytes(&mut records.document.kept, document.to_json().as_bytes());
        return records.accept("unnamed");
    }
    let known_part = drops_undeclared.then(|| {
        let fields = document.fields.iter().filter(|(name, _)| catalog.field(name).is_some());
        Document { docno: document.docno.clone(), fields: fields.cloned().collect() }
    });
    match catalog.parse(known_part.as_ref().unwrap_or(document), records.document) {
        Ok(docno) => records.accept(&docno),
        Err(problem) => records.reject(problem),
    }
}

fn read_dense(value: &FieldValue, dense: &Dense, vector: &mut Vec<f32>) -> Result<(), String> {
    let FieldValue::List(items) = value else { return Err(format!("{} must be a list of numbers", dense.key)) };
    let number = |item: &FieldValue| match item {
        FieldValue::Number(digits) => digits.parse::<f64>().map_or(f32::NAN, |number| number as f32),
        _ => f32::NAN,
    };
    vector.extend(items.iter().map(number));
    crate::input::dense::check(vector, dense.dimensions)?;
    dense.prepare(vector);
    Ok(())
}

fn is_notice(document: &Document) -> bool {
    matches!(&document.fields[..], [(name, FieldValue::Object(_))] if NOTICES.contains(&&**name))
}

/// Finds the records in some whole JSON objects of a file.
pub(super) fn read_json(framing: Framing, text: &str, records: &mut Records) -> Result<()> {
    let mut parser = DocumentParser::new(records.reading);
    framing.for_each_object(text, records.ends_file, |offset, object| {
        records.begin(text.as_bytes(), offset);
        parser.accept_object(object, records)
    })?;
    parser.report(records.notes);
    Ok(())
}
