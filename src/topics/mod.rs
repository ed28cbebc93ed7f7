//! Topic files.

mod fields;
mod trec;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub use fields::TopicFields;
use fields::{ID_NAMES, is_field};
use trec::TopicTags;

use crate::error::{Error, Result, excerpt};
use crate::input;
use crate::input::json::Framing;
use crate::input::table::{find_column, unquoted};
use crate::input::{Object, count_lines, json, table};
use crate::query::Syntax;

/// The plain names of a key that holds a query as terms with weights.
const VECTOR_NAMES: [&str; 3] = ["vector", "querytoks", "weights"];

/// One information need.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topic {
    /// The first column of its rows in a run.
    pub id: String,
    /// The text of its query.
    pub text: String,
    /// How that text is to be read.
    pub syntax: Syntax,
    /// The file that it came from.
    pub file: PathBuf,
    /// The line there on which it starts.
    pub line: u64,
}

/// How topic files are read. Most of their format is told from their content.
#[derive(Clone, Debug)]
pub struct TopicFormat {
    /// The encoding of a file that has no byte order mark.
    pub encoding: &'static encoding_rs::Encoding,
    /// What makes the query.
    pub fields: TopicFields,
    /// How the query is to be read.
    pub syntax: Syntax,
    /// Whether each line is a topic, even if no tab follows its id.
    pub is_single_line: bool,
    /// Whether such lines start with ids. If not, topics are numbered from 1.
    pub has_ids: bool,
    /// Whether to drop a field's leading label, such as `Description:`.
    pub drops_labels: bool,
}

impl Default for TopicFormat {
    fn default() -> Self {
        let fields = TopicFields::default();
        Self {
            encoding: encoding_rs::UTF_8,
            fields,
            syntax: Syntax::Plain,
            is_single_line: false,
            has_ids: true,
            drops_labels: true,
        }
    }
}

/// The line, id and text of a topic, or the line and nature of a fault.
pub(crate) type ParsedTopics = Result<Vec<(u64, String, String)>, (u64, String)>;

/// Reads the topics of `files`, in order. No id may come twice.
pub fn read(files: &[PathBuf], format: &TopicFormat) -> Result<Vec<Topic>> {
    let mut topics = Vec::new();
    for file in files {
        read_file(file, format, &mut topics)?;
    }
    let mut seen = HashMap::new();
    for topic in &topics {
        if topic.id.is_empty() || topic.id.contains(|c: char| c.is_whitespace() || c.is_control()) {
            return Err(Error::at(
                &topic.file,
                topic.line,
                format!("the topic id '{}' must be one word", excerpt(&topic.id)),
            ));
        }
        if let Some(first) = seen.insert(&topic.id, topic) {
            let problem = format!(
                "topic {} is already at {}:{}; give each topic its own id",
                excerpt(&topic.id),
                first.file.display(),
                first.line
            );
            return Err(Error::at(&topic.file, topic.line, problem));
        }
    }
    Ok(topics)
}

fn read_file(file: &Path, format: &TopicFormat, topics: &mut Vec<Topic>) -> Result<()> {
    let mut text = input::read_text(file, format.encoding)?;
    if input::has_old_line_ends(text.as_bytes()) {
        text = text.replace('\r', "\n");
    }
    let &TopicFormat { fields: ref wanted, mut syntax, is_single_line, .. } = format;
    let first_line = query_lines(&text).next().unwrap_or_default();
    let is_header = |cells: &[String]| {
        let is_text = |cell: &String| is_field(cell) || fields::listed(&wanted.process, cell);
        find_column(cells, &ID_NAMES).is_some() && cells.iter().any(is_text)
    };
    let parsed = if is_single_line && !format.has_ids {
        let numbered = query_lines(&text).zip(topics.len() + 1..);
        Ok(numbered.map(|((line, text), id)| (line, id.to_string(), text.into())).collect())
    } else if let Some(tags) = TopicTags::found_in(&text, format) {
        if is_single_line {
            return Err(Error::in_file(file, "these are TREC topics, not one topic on each line; leave out -s"));
        }
        tags.parse(&text, wanted)
    } else if json::starts(&text) {
        json_records(&text).and_then(|records| {
            let Some(key) = vector_key(&records, wanted) else {
                return from_records(&records, wanted.among(&keys_with_text(&records)));
            };
            syntax = Syntax::Weighted;
            from_records(&records, Ok(vec![key.into()]))
        })
    } else if let Some((separator, columns)) = table::header(first_line.1, is_header) {
        table_records(&text, first_line.0, separator, &columns)
            .and_then(|records| from_records(&records, wanted.among(&keys_with_text(&records))))
    } else if is_single_line {
        parse_lines(&text, &[' ', '\t', ':'], "both an id and a query")
    } else {
        plain_lines(&text, first_line.1, wanted)
    };
    let parsed = parsed.map_err(|(line, problem)| Error::at(file, line, problem))?;
    if parsed.is_empty() {
        return Err(Error::in_file(file, "no topics were found; is it the right file?"));
    }
    for (line, id, text) in parsed {
        topics.push(Topic { id, syntax: syntax.unless_rewritten(&text), text, file: file.into(), line });
    }
    Ok(())
}

fn query_lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    input::lines(text).filter(|(_, line)| !table::is_remark(line))
}

/// `id<TAB>query` or `id:query`.
fn plain_lines(text: &str, first_line: &str, wanted: &TopicFields) -> ParsedTopics {
    wanted.among(&["title".into()]).map_err(|problem| (1, problem))?;
    let has_colon = first_line.split_once(':').is_some_and(|(id, _)| !id.trim_end().contains(char::is_whitespace));
    if !has_colon || first_line.contains('\t') {
        return parse_lines(text, &['\t'], "a tab between its id and its text; add one, or use -s for `id text` lines");
    }
    let mut topics = parse_lines(text, &[':'], "a colon between its id and its text, as the first line has")?;
    // The Million Query track's lines are `id:priority:query`.
    if topics.len() > 1 && topics.iter().all(|(_, _, text)| matches!(text.as_bytes(), [b'1'..=b'4', b':', ..])) {
        for (_, _, text) in &mut topics {
            text.drain(..2);
        }
    }
    Ok(topics)
}

/// Whether a tab follows `line`, which is a trimmed part of `text`.
fn untrimmed_ends_in_tab(text: &str, line: &str) -> bool {
    text[line.as_ptr().addr() - text.as_ptr().addr() + line.len()..].starts_with('\t')
}

fn parse_lines(text: &str, separators: &[char], needs: &str) -> ParsedTopics {
    let parse = |(number, line): (u64, &str)| match line.split_once(separators) {
        // Quotation marks around the id show that a spreadsheet put them around the query too.
        Some((id, query)) if id.starts_with('"') => Ok((number, unquoted(id).into(), unquoted(query.trim()).into())),
        Some((id, query)) => Ok((number, id.trim().into(), query.trim().into())),
        // A query may be empty, as one of stop words is once it has been analysed.
        None if untrimmed_ends_in_tab(text, line) => Ok((number, line.into(), String::new())),
        None => Err((number, format!("the topic '{}' needs {needs}", excerpt(line)))),
    };
    query_lines(text).map(parse).collect()
}

/// A topic's line, and its keys with their values.
type TopicRecord = (u64, Vec<(String, String)>);

fn key_in(values: &[(String, String)], names: &[&str]) -> Option<usize> {
    find_column(&values.iter().map(|(key, _)| key).collect::<Vec<_>>(), names)
}

/// The key that holds the queries as terms with weights, unless other fields were chosen.
fn vector_key<'a>(records: &'a [TopicRecord], wanted: &TopicFields) -> Option<&'a str> {
    let key = records.iter().find_map(|(_, values)| Some(&values[key_in(values, &VECTOR_NAMES)?].0))?;
    (!wanted.is_explicit || fields::listed(&wanted.process, key)).then_some(key)
}

fn keys_with_text(records: &[TopicRecord]) -> Vec<String> {
    let filled = records.iter().flat_map(|record| &record.1).filter(|(_, value)| !value.trim().is_empty());
    let keys: std::collections::BTreeSet<&String> = filled.map(|(key, _)| key).collect();
    keys.into_iter().cloned().collect()
}

fn from_records(records: &[TopicRecord], chosen: Result<Vec<String>, String>) -> ParsedTopics {
    let chosen = chosen.map_err(|problem| (1, problem))?;
    let topic = |(line, values): &TopicRecord| {
        let id = key_in(values, &ID_NAMES)
            .ok_or((*line, "this topic has no qid, query_id, _id or id; add one".to_owned()))?;
        let parts: Vec<&str> =
            chosen.iter().filter_map(|key| Some(&*values.iter().find(|value| value.0 == *key)?.1)).collect();
        if parts.is_empty() {
            return Err((*line, format!("this topic has no {}, as the others have; add it", chosen.join(" or "))));
        }
        Ok((*line, values[id].1.trim().into(), parts.join(" ").trim().into()))
    };
    records.iter().map(topic).collect()
}

fn json_records(text: &str) -> Result<Vec<TopicRecord>, (u64, String)> {
    let mut records = Vec::new();
    let mut line = 1;
    let mut counted = 0;
    Framing::of(text).for_each_object(text, true, |offset, object| {
        line += count_lines(&text.as_bytes()[std::mem::replace(&mut counted, offset)..offset]);
        let mut values = Vec::new();
        for (key, value) in object.map_err(|problem| (line, problem))?.0 {
            match (json::scalar(value), Object::parse(value)) {
                (Some(text), _) => values.push((key.into(), text.into())),
                (_, Ok(_)) if find_column(&[&key], &VECTOR_NAMES).is_some() => values.push((key.into(), value.into())),
                (_, Ok(Object(members))) => values.extend(
                    members
                        .into_iter()
                        .filter_map(|(inner, value)| Some((format!("{key}.{inner}"), json::scalar(value)?.into()))),
                ),
                _ => {}
            }
        }
        records.push((line, values));
        Ok(())
    })?;
    Ok(records)
}

fn table_records(
    text: &str,
    header_line: u64,
    separator: u8,
    columns: &[String],
) -> Result<Vec<TopicRecord>, (u64, String)> {
    let record = |(line, cells): (u64, Result<Vec<String>, String>)| {
        let cells = cells.and_then(|cells| table::fitted(cells, columns.len())).map_err(|problem| (line, problem))?;
        Ok((line, columns.iter().cloned().zip(cells).collect()))
    };
    table::rows(text, separator).filter(|row| row.0 > header_line).map(record).collect()
}
