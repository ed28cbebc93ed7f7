//! Topic files.

mod fields;
mod json;
mod lines;
mod records;
mod trec;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub(crate) use fields::TopicFields;
use json::json_records;
use lines::{parse_lines, plain_lines, query_lines};
use records::{TopicHeader, from_records, smart_records};
use trec::TopicTags;

use crate::error::{Error, Problem, Result, Setting, excerpt, problem};
use crate::input;
use crate::input::dataset::DatasetPart;
use crate::input::tagged::Tagging;
use crate::query::Syntax;

/// One information need.
#[derive(Clone, Debug, PartialEq)]
pub struct Topic {
    /// The first column of its rows in a run.
    pub id: String,
    /// The text of its query.
    pub text: String,
    /// How that text is to be read.
    pub syntax: Syntax,
    /// Its dense vector, which takes the place of what an index's encoder would make of the text.
    pub vector: Option<Vec<f32>>,
    /// The lists of numbers that its file has for it, by key. They serve an index that has no encoder.
    pub listed_vectors: Vec<(String, Vec<f32>)>,
    /// The docnos of documents that must not be retrieved for it.
    pub excluded: Vec<String>,
    /// The file that it came from.
    pub file: PathBuf,
    /// The line there on which it starts.
    pub line: u64,
}

impl Topic {
    /// A topic whose text is plain: nothing in it is an operator, unless `syntax` is then set.
    pub fn new(id: &str, text: &str) -> Self {
        Self {
            id: id.into(),
            text: text.into(),
            syntax: Syntax::Plain,
            vector: None,
            listed_vectors: Vec::new(),
            excluded: Vec::new(),
            file: PathBuf::new(),
            line: 0,
        }
    }

    /// The topics of a file or a data set, in any usual format. Their titles make the queries.
    pub fn read(file: impl AsRef<Path>) -> Result<Vec<Self>> {
        read(&[file.as_ref().into()], &TopicFormat::default())
    }

    /// A query that stands for no topic.
    pub(crate) fn unnamed(text: &str, syntax: Syntax) -> Self {
        Self { syntax, ..Self::new("", text) }
    }

    /// An error that arose in this topic, with its place.
    pub(crate) fn fault(&self, error: Error) -> Error {
        let error = error.within(format!("topic {}", self.id));
        if self.line == 0 { error } else { error.within(format!("{}:{}", self.file.display(), self.line)) }
    }
}

/// How topic files are read. Most of their format is told from their content.
#[derive(Clone, Debug)]
pub(crate) struct TopicFormat {
    /// The encoding of a file that has no byte order mark.
    pub(crate) encoding: &'static encoding_rs::Encoding,
    /// What makes the query.
    pub(crate) fields: TopicFields,
    /// How the query is to be read.
    pub(crate) syntax: Syntax,
    /// Whether each line is a topic, even if no tab follows its id.
    pub(crate) is_single_line: bool,
    /// Whether such lines start with ids. If not, topics are numbered from 1.
    pub(crate) has_ids: bool,
    /// Whether to drop a field's leading label, such as `Description:`.
    pub(crate) drops_labels: bool,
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

/// A topic as its file has it.
struct ParsedTopic {
    line: u64,
    id: String,
    text: String,
    vectors: Vec<(String, Vec<f32>)>,
    excluded: Vec<String>,
}

impl ParsedTopic {
    fn new(line: u64, id: &str, text: &str) -> Self {
        Self { line, id: id.into(), text: text.into(), vectors: Vec::new(), excluded: Vec::new() }
    }
}

/// A file's topics, and how they were read.
#[derive(Default)]
struct TopicFile {
    format: &'static str,
    /// The key or tag of the ids, those that make the queries, and the others.
    id: String,
    used: Vec<String>,
    left_out: Vec<String>,
    /// Set if the file decides it.
    syntax: Option<Syntax>,
    topics: Vec<ParsedTopic>,
}

impl TopicFile {
    fn of_lines(id: &str, topics: Vec<ParsedTopic>) -> Self {
        Self { format: "a topic on each line", id: id.into(), used: vec!["the rest".into()], topics, ..Self::default() }
    }

    /// Says what was understood, so that a misreading shows.
    fn describe(&self, file: &Path) {
        let Self { format, id, topics, .. } = self;
        let [used, left_out] = [&self.used, &self.left_out].map(|keys| excerpt(&keys.join(", ")));
        let left_out = if left_out.is_empty() { left_out } else { format!("; left out: {left_out}") };
        log::info!(
            "{}: {} topic(s), as {format}; id: {}; query: {used}{left_out}",
            file.display(),
            topics.len(),
            excerpt(id)
        );
        log::info!("first topic: {}: {}", excerpt(&topics[0].id), excerpt(&topics[0].text));
        let mut damaged = topics.iter().filter(|topic| topic.text.contains(char::REPLACEMENT_CHARACTER));
        if let Some(first) = damaged.next() {
            let fact = format!(
                "{}:{}: this topic and {} more have stray bytes, which part words; ",
                file.display(),
                first.line,
                damaged.count()
            );
            log::warn!("{}", problem![fact, "save the file as UTF-8, or set ", Setting::Encoding].reported());
        }
    }
}

/// What is wrong at one line of a file.
struct TopicFault {
    line: u64,
    problem: Problem,
}

impl TopicFault {
    fn at(line: u64, problem: impl Into<Problem>) -> Self {
        Self { line, problem: problem.into() }
    }
}

type ParsedTopics = Result<Vec<ParsedTopic>, TopicFault>;

/// Gives each topic its row of a `.npy` file.
pub(crate) fn add_vectors(topics: &mut [Topic], file: &Path) -> Result<()> {
    let matrix = input::npy::Matrix::open(file)?;
    matrix.check_rows(topics.len(), "topic")?;
    topics.iter_mut().enumerate().try_for_each(|(row, topic)| matrix.append_row(row, topic.vector.insert(Vec::new())))
}

/// Reads the topics of `files`, in order. No id may come twice.
pub(crate) fn read(files: &[PathBuf], format: &TopicFormat) -> Result<Vec<Topic>> {
    let mut topics = Vec::new();
    for file in files {
        read_file(&input::spec::find(file, DatasetPart::Topics)?, format, &mut topics)?;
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
    let text = input::read_text(file, format.encoding)?;
    let parsed = parse(&text, format, topics.len()).map_err(|fault| match fault.line {
        0 => Error::in_file(file, fault.problem),
        line => Error::at(file, line, fault.problem),
    })?;
    if parsed.topics.is_empty() {
        return Err(Error::in_file(file, "no topics were found; is it the right file?"));
    }
    parsed.describe(file);
    for ParsedTopic { line, id, text, vectors, excluded } in parsed.topics {
        let syntax = parsed.syntax.unwrap_or(format.syntax).unless_rewritten(&text);
        topics.push(Topic {
            id,
            syntax,
            text,
            vector: None,
            listed_vectors: vectors,
            excluded,
            file: file.into(),
            line,
        });
    }
    Ok(())
}

/// `earlier` is how many topics other files have given.
fn parse(text: &str, format: &TopicFormat, earlier: usize) -> Result<TopicFile, TopicFault> {
    let wanted = &format.fields;
    let first_line = query_lines(text).next().unwrap_or((0, text));
    if format.is_single_line && !format.has_ids {
        let numbered = query_lines(text).zip(earlier + 1..);
        let topics = numbered.map(|((line, text), id)| ParsedTopic::new(line, &id.to_string(), text));
        return Ok(TopicFile::of_lines("their order", topics.collect()));
    }
    if let Some(tags) = TopicTags::found_in(text, format) {
        if format.is_single_line {
            let fact = "these are TREC topics, not one topic on each line";
            return Err(TopicFault::at(0, problem![fact, "; leave out ", Setting::SingleLineTopics]));
        }
        return tags.parse(text, wanted);
    }
    if input::json::starts(text) {
        return from_records("JSON or a binary table", json_records(text)?, wanted);
    }
    if Tagging::of(text) == Some(Tagging::Smart) {
        return from_records("SMART's records", smart_records(text), wanted);
    }
    if first_line.0 > 0
        && let Some(header) = TopicHeader::of_questions(text).or_else(|| TopicHeader::find(text, first_line, wanted))
    {
        return from_records("a table", header.records(text)?, wanted);
    }
    let topics = match format.is_single_line {
        true => parse_lines(text, &[' ', '\t', ':'], &"both an id and a query".into())?,
        false => plain_lines(text, first_line.1, wanted)?,
    };
    Ok(TopicFile::of_lines("its start", topics))
}
