//! Topics as named values, whether of JSON, a table or SMART's tags.

use std::collections::BTreeSet;

use super::fields::{TopicFields, is_field, listed};
use super::{ParsedTopic, TopicFault, TopicFile};
use crate::error::excerpt;
use crate::input::table::{self, find_column};
use crate::input::tagged::Tagging;
use crate::input::{line_counter, names};
use crate::query::Syntax;

/// One topic's keys and values, in order.
#[derive(Clone, Default)]
pub(super) struct TopicRecord {
    pub(super) line: u64,
    pub(super) values: Vec<(String, String)>,
    pub(super) vectors: Vec<(String, Vec<f32>)>,
    pub(super) excluded: Vec<String>,
}

impl TopicRecord {
    pub(super) fn push(&mut self, key: impl Into<String>, text: impl Into<String>) {
        self.values.push((key.into(), text.into()));
    }

    /// The key that has one of some plain names, and its value.
    pub(super) fn find(&self, names: &[&str]) -> Option<&(String, String)> {
        let keys = Vec::from_iter(self.values.iter().map(|(key, _)| key));
        find_column(&keys, names).map(|place| &self.values[place])
    }

    fn text_of(&self, wanted: &str) -> Option<&str> {
        self.values.iter().find(|(key, _)| key == wanted).map(|(_, text)| text.as_str())
    }
}

/// Questions with their answers and no ids, as DPR's, are numbered from 0 by all who use them.
fn number_questions(records: &mut [TopicRecord]) -> bool {
    let is_question =
        |record: &TopicRecord| record.find(&["question"]).is_some() && record.find(&["answer", "answers"]).is_some();
    let needs_numbers = records.iter().all(|record| record.find(names::TOPIC_ID).is_none() && is_question(record));
    for (number, record) in records.iter_mut().enumerate().filter(|_| needs_numbers) {
        record.push("id", number.to_string());
    }
    needs_numbers
}

/// Mends records whose usual keys mean something else.
fn name_plainly(record: &mut TopicRecord) {
    let turn = record.find(&names::TURN_ID[..names::CLEAR_TURN_IDS]).filter(|_| record.find(names::TOPIC_ID).is_none());
    if let (Some((_, conversation)), Some((_, turn))) = (record.find(names::CONVERSATION_ID), turn) {
        record.push("qid", format!("{conversation}_{turn}"));
    }
    // In SQuAD, the title is that of the article with the answer.
    if record.text_of("context").and(record.text_of("question")).is_some()
        && let Some((key, _)) = record.values.iter_mut().find(|(key, _)| key == "title")
    {
        *key = "article".into();
    }
}

pub(super) fn from_records(
    format: &'static str,
    mut records: Vec<TopicRecord>,
    wanted: &TopicFields,
) -> Result<TopicFile, TopicFault> {
    records.iter_mut().for_each(name_plainly);
    let is_numbered = number_questions(&mut records);
    let filled = records.iter().flat_map(|record| &record.values).filter(|(_, text)| !text.trim().is_empty());
    let present = Vec::from_iter(filled.map(|(key, _)| key).collect::<BTreeSet<_>>().into_iter().cloned());
    let weights =
        records.iter().find_map(|record| record.find(names::TOPIC_WEIGHTS)).filter(|(_, text)| text.starts_with('{'));
    let weights = weights.map(|(key, _)| key.clone()).filter(|key| !wanted.is_explicit || listed(&wanted.process, key));
    let syntax = weights.is_some().then_some(Syntax::Weighted);
    let used = weights
        .map_or_else(|| wanted.among(&present), |key| Ok(vec![key]))
        .map_err(|problem| TopicFault::at(1, problem))?;
    let id_key =
        records.first().and_then(|record| record.find(names::TOPIC_ID)).map(|(key, _)| key.clone()).unwrap_or_default();
    let mut topics = Vec::new();
    for record in records {
        let line = record.line;
        let Some((_, id)) = record.find(names::TOPIC_ID) else {
            return Err(TopicFault::at(line, "this topic has no qid, query_id, _id or id; add one"));
        };
        let parts: Vec<&str> = used.iter().filter_map(|key| record.text_of(key)).collect();
        if parts.is_empty() {
            let problem = format!("this topic has no {}, as the others have; add it", used.join(" or "));
            return Err(TopicFault::at(line, problem));
        }
        let topic = ParsedTopic::new(line, id.trim(), parts.join(" ").trim());
        topics.push(ParsedTopic { vectors: record.vectors, excluded: record.excluded, ..topic });
    }
    let left_out = present.into_iter().filter(|key| *key != id_key && !used.contains(key)).collect();
    let id = if is_numbered { "their order, from 0".into() } else { id_key };
    Ok(TopicFile { format, id, used, left_out, syntax, topics })
}

/// A table's line of names.
pub(super) struct TopicHeader {
    line: u64,
    separator: u8,
    columns: Vec<String>,
}

impl TopicHeader {
    /// `first` is the first line of `text` that has anything on it.
    pub(super) fn find(text: &str, (line, first): (u64, &str), wanted: &TopicFields) -> Option<Self> {
        let first = table::with_leading_tabs(text, first);
        let is_text = |cell: &String| is_field(cell) || listed(&wanted.process, cell);
        let is_usual = |cells: &[String]| find_column(cells, names::TOPIC_ID).is_some() && cells.iter().any(is_text);
        if let Some((separator, columns)) = table::header(first, is_usual) {
            return Some(Self { line, separator, columns });
        }
        let is_name =
            |cell: &String| cell.split_whitespace().count() <= 3 && !cell.contains(|c: char| c.is_ascii_digit());
        let (separator, mut columns) = table::header(first, |cells| cells.iter().all(is_name))?;
        let id = find_column(&columns, names::TOPIC_ID);
        let id_place = id.unwrap_or(usize::from(columns[0].is_empty() && columns.len() > 2));
        let is_id = |cell: &String| match id {
            Some(_) => cell.contains(|c: char| c.is_ascii_digit()) && !cell.contains(' '),
            None => cell.parse::<f64>().is_ok(),
        };
        let has_number = |cells: Vec<String>| cells.get(id_place).is_some_and(is_id);
        let mut rows = table::rows(text, separator).filter(|(number, _)| *number > line).peekable();
        rows.peek()?;
        if !rows.all(|(_, cells)| cells.is_ok_and(has_number)) {
            return None;
        }
        log::info!("the line '{}' is taken for a header", excerpt(first.trim()));
        if id.is_none() {
            columns[id_place] = "id".into();
        }
        let mut others = columns.iter_mut().enumerate().filter(|(place, name)| *place != id_place && !name.is_empty());
        if let (Some((_, only)), None) = (others.next(), others.next())
            && !is_text(only)
        {
            *only = "query".into();
        }
        Some(Self { line, separator, columns })
    }

    /// DPR's files have no header: each line is a question, a tab, and a list of answers.
    pub(super) fn of_questions(text: &str) -> Option<Self> {
        let rows = || table::rows(text, b'\t').take(10).map(|(_, cells)| cells.unwrap_or_default());
        let has_answers = |cells: Vec<String>| matches!(&cells[..], [_, answers] if answers.starts_with('[') && answers.ends_with(']'));
        let is_one = rows().all(has_answers) && rows().any(|cells| cells[0].contains(' '));
        is_one.then(|| Self { line: 0, separator: b'\t', columns: vec!["question".into(), "answers".into()] })
    }

    pub(super) fn records(&self, text: &str) -> Result<Vec<TopicRecord>, TopicFault> {
        let mut records = Vec::new();
        for (line, cells) in table::rows(text, self.separator).filter(|(line, _)| *line > self.line) {
            let cells = cells.and_then(|cells| table::fitted(cells, self.columns.len()));
            let cells = cells.map_err(|problem| TopicFault::at(line, problem))?;
            // Files that were joined repeat their header.
            if cells != self.columns {
                let values = self.columns.iter().cloned().zip(cells).filter(|(name, _)| !name.is_empty()).collect();
                records.push(TopicRecord { line, values, ..TopicRecord::default() });
            }
        }
        Ok(records)
    }
}

/// The query is `.W`. A title is that of a paper which the query is the abstract of.
pub(super) fn smart_records(text: &str) -> Vec<TopicRecord> {
    const CRANFIELD_TOPICS: usize = 225;
    const CRANFIELD_LAST_ID: &str = "365";
    let mut line_at = line_counter(text);
    let mut records = Vec::new();
    for (offset, fields) in Tagging::Smart.records(text) {
        let mut record = TopicRecord { line: line_at(offset), ..TopicRecord::default() };
        for field in fields {
            let key = if field.key == "title" { "heading" } else { field.key };
            record.push(key, Vec::from_iter(field.text.split_whitespace()).join(" "));
        }
        records.push(record);
    }
    // CACM's file ends with an empty record.
    records.retain(|record| record.values.len() > 1);
    if records.len() == CRANFIELD_TOPICS && records[CRANFIELD_TOPICS - 1].text_of("id") == Some(CRANFIELD_LAST_ID) {
        log::info!("these are Cranfield's topics, which its judgments number in order, and so do we");
        for (number, record) in (1u32..).zip(&mut records) {
            record.values[0].1 = number.to_string();
        }
    }
    records
}
