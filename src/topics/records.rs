//! Topics as JSON objects, or as the rows of a table.

use std::collections::BTreeSet;

use super::fields::{ID_NAMES, TopicFields, listed};
use super::{ParsedTopic, ParsedTopics, TopicFault};
use crate::error::Problem;
use crate::input::json::Framing;
use crate::input::table::find_column;
use crate::input::{Object, count_lines, dense, json, table};

/// The plain names of a key that holds a query as terms with weights.
const VECTOR_NAMES: [&str; 3] = ["vector", "querytoks", "weights"];

/// One topic's keys and values, in order.
pub(super) struct TopicRecord {
    line: u64,
    values: Vec<TopicValue>,
    pub(super) dense: Option<Vec<f32>>,
}

struct TopicValue {
    key: String,
    text: String,
}

impl TopicRecord {
    fn push(&mut self, key: impl Into<String>, text: impl Into<String>) {
        self.values.push(TopicValue { key: key.into(), text: text.into() });
    }

    /// The value whose key has one of some plain names.
    fn find(&self, names: &[&str]) -> Option<&TopicValue> {
        let keys: Vec<&String> = self.values.iter().map(|value| &value.key).collect();
        find_column(&keys, names).map(|place| &self.values[place])
    }

    fn text_of(&self, key: &str) -> Option<&str> {
        self.values.iter().find(|value| value.key == key).map(|value| value.text.as_str())
    }
}

/// The key that holds the queries as terms with weights, unless other fields were chosen.
pub(super) fn vector_key<'a>(records: &'a [TopicRecord], wanted: &TopicFields) -> Option<&'a str> {
    let key = &records.iter().find_map(|record| record.find(&VECTOR_NAMES))?.key;
    (!wanted.is_explicit || listed(&wanted.process, key)).then_some(key)
}

pub(super) fn keys_with_text(records: &[TopicRecord]) -> Vec<String> {
    let values = records.iter().flat_map(|record| &record.values);
    let filled = values.filter(|value| !value.text.trim().is_empty());
    let keys: BTreeSet<&String> = filled.map(|value| &value.key).collect();
    keys.into_iter().cloned().collect()
}

/// The topics whose queries are made of the `chosen` keys.
pub(super) fn from_records(records: &[TopicRecord], chosen: Result<Vec<String>, Problem>) -> ParsedTopics {
    let chosen = chosen.map_err(|problem| TopicFault::at(1, problem))?;
    let mut topics = Vec::new();
    for record in records {
        let line = record.line;
        let Some(id) = record.find(&ID_NAMES) else {
            return Err(TopicFault::at(line, "this topic has no qid, query_id, _id or id; add one"));
        };
        let parts: Vec<&str> = chosen.iter().filter_map(|key| record.text_of(key)).collect();
        if parts.is_empty() {
            let problem = format!("this topic has no {}, as the others have; add it", chosen.join(" or "));
            return Err(TopicFault::at(line, problem));
        }
        topics.push(ParsedTopic { line, id: id.text.trim().into(), text: parts.join(" ").trim().into() });
    }
    Ok(topics)
}

/// The members of an inner object are named `outer.inner`, unless it is a vector.
fn json_record(line: u64, object: Object) -> TopicRecord {
    let mut record = TopicRecord { line, values: Vec::new(), dense: None };
    for (key, value) in object.0 {
        if let Some(text) = json::scalar(value) {
            record.push(key, text);
            continue;
        }
        if dense::KEYS.contains(&&*key) && value.starts_with('[') {
            record.dense = dense::parse(value);
        }
        let Ok(Object(members)) = Object::parse(value) else { continue };
        if find_column(&[&key], &VECTOR_NAMES).is_some() {
            record.push(key, value);
            continue;
        }
        for (inner, value) in members {
            if let Some(text) = json::scalar(value) {
                record.push(format!("{key}.{inner}"), text);
            }
        }
    }
    record
}

pub(super) fn json_records(text: &str) -> Result<Vec<TopicRecord>, TopicFault> {
    let mut records = Vec::new();
    let mut line = 1;
    let mut counted = 0;
    Framing::of(text).for_each_object(text, true, |offset, object| {
        line += count_lines(&text.as_bytes()[counted..offset]);
        counted = offset;
        let object = object.map_err(|problem| TopicFault::at(line, problem))?;
        records.push(json_record(line, object));
        Ok(())
    })?;
    Ok(records)
}

pub(super) fn table_records(
    text: &str,
    header_line: u64,
    separator: u8,
    columns: &[String],
) -> Result<Vec<TopicRecord>, TopicFault> {
    let mut records = Vec::new();
    for (line, cells) in table::rows(text, separator).filter(|(line, _)| *line > header_line) {
        let cells = cells.and_then(|cells| table::fitted(cells, columns.len()));
        let cells = cells.map_err(|problem| TopicFault::at(line, problem))?;
        let mut record = TopicRecord { line, values: Vec::new(), dense: None };
        for (column, cell) in columns.iter().zip(cells) {
            record.push(column, cell);
        }
        records.push(record);
    }
    Ok(records)
}
