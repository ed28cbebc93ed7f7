//! Topic files.

mod fields;
mod records;
mod trec;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub(crate) use fields::TopicFields;
use fields::{ID_NAMES, is_field};
use records::{from_records, json_records, keys_with_text, table_records, vector_key};
use trec::TopicTags;

use crate::error::{Error, Problem, Result, Setting, excerpt, problem};
use crate::input;
use crate::input::table::{find_column, unquoted};
use crate::input::{json, table};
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
    /// The file that it came from.
    pub file: PathBuf,
    /// The line there on which it starts.
    pub line: u64,
}

impl Topic {
    /// A topic whose text is plain: nothing in it is an operator, unless `syntax` is then set.
    pub fn new(id: &str, text: &str) -> Self {
        Self { id: id.into(), text: text.into(), syntax: Syntax::Plain, vector: None, file: PathBuf::new(), line: 0 }
    }

    /// The topics of a file in TREC's format, XML, JSON or a table. Their titles make the queries.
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
    let wanted = &format.fields;
    let is_single_line = format.is_single_line;
    let mut syntax = format.syntax;
    let mut vectors = Vec::new();
    let (first_line_number, first_line) = query_lines(&text).next().unwrap_or_default();
    let is_header = |cells: &[String]| {
        let is_text = |cell: &String| is_field(cell) || fields::listed(&wanted.process, cell);
        find_column(cells, &ID_NAMES).is_some() && cells.iter().any(is_text)
    };
    let parsed = if is_single_line && !format.has_ids {
        let numbered = query_lines(&text).zip(topics.len() + 1..);
        Ok(numbered.map(|((line, text), id)| ParsedTopic { line, id: id.to_string(), text: text.into() }).collect())
    } else if let Some(tags) = TopicTags::found_in(&text, format) {
        if is_single_line {
            let fact = "these are TREC topics, not one topic on each line";
            return Err(Error::in_file(file, problem![fact, "; leave out ", Setting::SingleLineTopics]));
        }
        tags.parse(&text, wanted)
    } else if json::starts(&text) {
        json_records(&text).and_then(|records| {
            vectors = records.iter().map(|record| record.dense.clone()).collect();
            let Some(key) = vector_key(&records, wanted) else {
                return from_records(&records, wanted.among(&keys_with_text(&records)));
            };
            syntax = Syntax::Weighted;
            from_records(&records, Ok(vec![key.into()]))
        })
    } else if let Some((separator, columns)) = table::header(first_line, is_header) {
        table_records(&text, first_line_number, separator, &columns)
            .and_then(|records| from_records(&records, wanted.among(&keys_with_text(&records))))
    } else if is_single_line {
        parse_lines(&text, &[' ', '\t', ':'], &"both an id and a query".into())
    } else {
        plain_lines(&text, first_line, wanted)
    };
    let parsed = parsed.map_err(|fault| Error::at(file, fault.line, fault.problem))?;
    if parsed.is_empty() {
        return Err(Error::in_file(file, "no topics were found; is it the right file?"));
    }
    let mut vectors = vectors.into_iter();
    for ParsedTopic { line, id, text } in parsed {
        let vector = vectors.next().flatten();
        topics.push(Topic { id, syntax: syntax.unless_rewritten(&text), text, vector, file: file.into(), line });
    }
    Ok(())
}

fn query_lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    input::lines(text).filter(|(_, line)| !table::is_remark(line))
}

/// `id<TAB>query` or `id:query`.
fn plain_lines(text: &str, first_line: &str, wanted: &TopicFields) -> ParsedTopics {
    wanted.among(&["title".into()]).map_err(|problem| TopicFault::at(1, problem))?;
    let has_colon = first_line.split_once(':').is_some_and(|(id, _)| !id.trim_end().contains(char::is_whitespace));
    if !has_colon || first_line.contains('\t') {
        let needs = problem![
            "a tab between its id and its text; add one, or use ",
            Setting::SingleLineTopics,
            " for `id text` lines"
        ];
        return parse_lines(text, &['\t'], &needs);
    }
    let mut topics = parse_lines(text, &[':'], &"a colon between its id and its text, as the first line has".into())?;
    // The Million Query track's lines are `id:priority:query`.
    let has_priority = |topic: &ParsedTopic| matches!(topic.text.as_bytes(), [b'1'..=b'4', b':', ..]);
    if topics.len() > 1 && topics.iter().all(has_priority) {
        for topic in &mut topics {
            topic.text.drain(.."1:".len());
        }
    }
    Ok(topics)
}

/// Whether a tab follows `line`, which is a trimmed part of `text`.
fn untrimmed_ends_in_tab(text: &str, line: &str) -> bool {
    text[line.as_ptr().addr() - text.as_ptr().addr() + line.len()..].starts_with('\t')
}

fn parse_lines(text: &str, separators: &[char], needs: &Problem) -> ParsedTopics {
    let mut topics = Vec::new();
    for (number, line) in query_lines(text) {
        let (id, query) = match line.split_once(separators) {
            // Quotation marks around the id show that a spreadsheet put them around the query too.
            Some((id, query)) if id.starts_with('"') => (unquoted(id).into(), unquoted(query.trim()).into()),
            Some((id, query)) => (id.trim().into(), query.trim().into()),
            // A query may be empty, as one of stop words is once it has been analysed.
            None if untrimmed_ends_in_tab(text, line) => (line.into(), String::new()),
            None => {
                let problem = problem![format!("the topic '{}' needs ", excerpt(line)), needs.clone()];
                return Err(TopicFault::at(number, problem));
            }
        };
        topics.push(ParsedTopic { line: number, id, text: query });
    }
    Ok(topics)
}
