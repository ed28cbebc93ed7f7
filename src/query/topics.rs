//! Topic files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::trec_topics::TopicTags;
use crate::config::{Properties, keys, short_name};
use crate::error::{Error, Result, choose, excerpt};
use crate::store::input;

/// One information need.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topic {
    /// The first column of its rows in a run.
    pub id: String,
    /// The text of its query.
    pub text: String,
    /// The file that it came from.
    pub file: PathBuf,
    /// The line there on which it starts.
    pub line: u64,
}

/// The line, id and text of a topic, or the line and nature of a fault.
pub(super) type Parsed = Result<Vec<(u64, String, String)>, (u64, String)>;

/// Reads the topics of `files`, in order. No id may come twice.
pub fn read(files: &[PathBuf], properties: &Properties) -> Result<Vec<Topic>> {
    let mut topics = Vec::new();
    for file in files {
        read_file(file, properties, &mut topics)?;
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

/// Whether `properties` ask for one topic on each line.
pub fn is_single_line(properties: &Properties) -> Result<bool> {
    let parsers = [("TRECQuery", false), ("SingleLineTRECQuery", true)];
    choose("topic parser", short_name(&properties.get(&keys::TOPIC_PARSER)), &parsers).map_err(Error::invalid)
}

fn read_file(file: &Path, properties: &Properties, topics: &mut Vec<Topic>) -> Result<()> {
    let text = input::read_text(file, properties.get(&keys::TEXT_ENCODING))?;
    let tags = TopicTags::configured(properties)?;
    let parsed = match (is_single_line(properties)?, tags.occur_in(&text)) {
        (false, true) => tags.parse(&text),
        (true, true) => {
            return Err(Error::in_file(file, "these are TREC topics, not one topic on each line; leave out -s"));
        }
        (false, false) => {
            parse_lines(&text, &['\t'], "a tab between its id and its text; add one, or use -s for `id text` lines")
        }
        (true, false) if properties.get(&keys::LINE_HAS_ID) => {
            parse_lines(&text, &[' ', '\t', ':'], "both an id and a query")
        }
        (true, false) => Ok(query_lines(&text)
            .zip(topics.len() + 1..)
            .map(|((line, text), id)| (line, id.to_string(), text.into()))
            .collect()),
    };
    let parsed = parsed.map_err(|(line, problem)| Error::at(file, line, problem))?;
    if parsed.is_empty() {
        return Err(Error::in_file(file, "no topics were found; is it the right file?"));
    }
    topics.extend(parsed.into_iter().map(|(line, id, text)| Topic { id, text, file: file.into(), line }));
    Ok(())
}

fn query_lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    input::lines(text).filter(|(_, line)| !line.starts_with('#'))
}

fn parse_lines(text: &str, separators: &[char], needs: &str) -> Parsed {
    let parse = |(number, line): (u64, &str)| match line.split_once(separators) {
        Some((id, query)) => Ok((number, id.trim().into(), query.trim().into())),
        None => Err((number, format!("the topic '{}' needs {needs}", excerpt(line)))),
    };
    query_lines(text).map(parse).collect()
}
