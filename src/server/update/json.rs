//! Updates in JSON: Solr's commands, and documents as they are.

use serde_json::value::RawValue;

use super::{Message, unsupported};
use crate::document::{Document, FieldValue, Fields};
use crate::error::{Error, Result, excerpt};
use crate::input::{Object, scalar};
use crate::server::request::Parameters;
use crate::writer::Change;

fn members(json: &str) -> Result<Vec<(std::borrow::Cow<'_, str>, &str)>> {
    Object::parse(json).map(|object| object.0).map_err(Error::invalid)
}

fn items(json: &str) -> Result<Vec<&str>> {
    let items: Vec<&RawValue> =
        serde_json::from_str(json).map_err(|cause| Error::invalid(format!("this is not JSON: {cause}")))?;
    Ok(items.into_iter().map(RawValue::get).collect())
}

fn text_of(json: &str) -> Result<String> {
    scalar(json)
        .map(String::from)
        .ok_or_else(|| Error::invalid(format!("an id or a query must be a string, not {}", excerpt(json))))
}

/// Adds a value under its path, as `a.b`. A path that comes again has several values.
fn flatten(path: String, value: FieldValue<'static>, fields: &mut Fields<'static>) {
    match value {
        FieldValue::Object(members) => {
            for (name, member) in members {
                flatten(format!("{path}.{name}"), member, fields);
            }
        }
        FieldValue::List(items) if items.iter().any(|item| item.text().is_none()) => {
            for item in items {
                flatten(path.clone(), item, fields);
            }
        }
        plain => super::add_value(fields, &path, plain),
    }
}

impl Message {
    fn parse_document(&self, object: &str) -> Result<Document<'static>> {
        let document = Document::from_json(object);
        Ok(document
            .map_err(|problem| Error::invalid(format!("document {}: {problem}", self.next_number())))?
            .into_owned())
    }

    fn add_json(&mut self, object: &str) -> Result<()> {
        self.changes.push(Change::Add(self.parse_document(object)?));
        Ok(())
    }

    /// `update/json/docs`: objects, or arrays of them, one after another.
    pub(super) fn read_json_documents(&mut self, text: &str, parameters: &Parameters) -> Result<()> {
        let usual =
            [("split", "/"), ("f", "$FQN:/**"), ("srcField", ""), ("mapUniqueKeyOnly", "false"), ("echo", "false")];
        for (name, value) in parameters.iter() {
            if usual.iter().any(|&(known, default)| name == known && value != default) {
                return Err(unsupported(&format!("{name}={value}")));
            }
        }
        for value in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
            let json = value.map_err(|cause| Error::invalid(format!("this is not JSON: {cause}")))?.get();
            for object in if json.starts_with('[') { items(json)? } else { vec![json] } {
                let mut document = Document::default();
                for (name, value) in self.parse_document(object)?.fields {
                    flatten(name.into(), value, &mut document.fields);
                }
                self.changes.push(Change::Add(document));
            }
        }
        Ok(())
    }

    fn json_command(&mut self, command: &str, json: &str) -> Result<()> {
        if command == "delete" && !json.starts_with('{') {
            self.changes.push(Change::Delete(text_of(json)?));
            return Ok(());
        }
        let before = self.changes.len();
        for (name, value) in members(json)? {
            match (command, &*name) {
                ("add", "doc") => self.add_json(value)?,
                ("delete", "id") => self.changes.push(Change::Delete(text_of(value)?)),
                ("delete", "query") => self.changes.push(Change::DeleteMatching(text_of(value)?)),
                _ => self.known_option(&name, value.trim_matches('"'))?,
            }
        }
        if command == "commit" || command == "optimize" {
            self.commits = true;
        } else if self.changes.len() == before {
            return Err(Error::invalid("add needs a doc, and delete an id or a query"));
        }
        Ok(())
    }

    pub(super) fn read_json(&mut self, json: &str) -> Result<()> {
        if json.starts_with('[') {
            for object in items(json)? {
                self.add_json(object)?;
            }
            return Ok(());
        }
        let is_in_lines = || json.split_once('\n').is_some_and(|(first, _)| members(first.trim()).is_ok());
        let advised = |error| match is_in_lines() {
            true => Error::invalid("there are several objects; put documents in [ ], or send them to update/json/docs"),
            false => error,
        };
        for (command, value) in members(json).map_err(advised)? {
            let is_list = value.starts_with('[');
            match &*command {
                "add" if is_list => self.read_json(value)?,
                "delete" if is_list => {
                    for item in items(value)? {
                        self.json_command("delete", item)?;
                    }
                }
                "add" | "delete" | "commit" | "optimize" => self.json_command(&command, value)?,
                _ => {
                    return Err(Error::invalid(format!(
                        "'{}' is no command; use add, delete or commit, or put documents in [ ]",
                        excerpt(&command)
                    )));
                }
            }
        }
        Ok(())
    }
}
