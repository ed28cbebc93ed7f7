//! Relevance judgments.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::{Judged, without_leading_zeros};
use crate::error::{Error, Result, excerpt};
use crate::store::input;
use crate::store::table::{find_column, unquoted};

/// The plain names of the columns of topics, docnos and grades.
pub(crate) const COLUMN_NAMES: [&[&str]; 3] = [
    &["queryid", "qid", "topicid", "topic", "query"],
    &["corpusid", "docno", "docid", "pid", "documentid", "document"],
    &["score", "relevance", "label", "grade", "rel"],
];

/// The grade of each judged document, for each topic.
pub struct Qrels {
    path: PathBuf,
    topics: BTreeMap<String, HashMap<String, i32>>,
    /// Each id, under its form without leading zeros.
    by_number: HashMap<String, String>,
}

impl Qrels {
    /// Reads lines of `topic iteration docno grade` or `topic docno grade`, or a table whose header names those.
    pub fn read(path: &Path) -> Result<Self> {
        let text = input::read_text(path, encoding_rs::UTF_8)?;
        let mut topics = BTreeMap::<String, HashMap<String, i32>>::new();
        let mut lines = input::lines(&text).filter(|(_, line)| !line.starts_with('#')).peekable();
        let first_line = lines.peek().map_or("", |line| line.1);
        let separator =
            [',', ';'].into_iter().find(|&mark| first_line.split_whitespace().count() < 3 && first_line.contains(mark));
        let split = |line| -> Vec<Cow<str>> {
            match separator {
                Some(mark) => str::split(line, mark).map(|cell| unquoted(cell.trim())).collect(),
                None => str::split_whitespace(line).map(unquoted).collect(),
            }
        };
        let header = split(first_line);
        let named = COLUMN_NAMES.map(|names| find_column(&header, names));
        let (width, columns) = match (named, header.len()) {
            ([Some(topic), Some(docno), Some(grade)], width) => (width, [topic, docno, grade]),
            (_, 3) => (3, [0, 1, 2]),
            _ => (4, [0, 2, 3]),
        };
        for (number, line) in lines.filter(|&(_, line)| !(line == first_line && named.iter().all(Option::is_some))) {
            let (fault, mut cells) = (|problem: String| Error::at(path, number, problem), split(line));
            // Data frames write their row numbers in a column with no name.
            if cells.len() == width + 1
                && named[0].is_some()
                && separator.is_none()
                && cells[0].parse::<u64>().is_ok()
                && text.starts_with('\t')
            {
                cells.remove(0);
            }
            if cells.iter().all(|cell| cell.is_empty()) {
                continue;
            } else if cells.len() != width {
                let form = if width == 3 { "topic docno grade" } else { "topic 0 docno grade" };
                return Err(fault(format!("expected `{form}`, not '{}'; are these the judgments?", excerpt(line))));
            }
            let [topic, docno, grade] = columns.map(|column| &*cells[column]);
            // Spreadsheets and data frames write 1 as 1.0.
            let whole = grade.parse::<f64>().ok().filter(|&value| f64::from(value as i32) == value);
            let grade =
                whole.ok_or_else(|| fault(format!("the grade '{}' is not a whole number", excerpt(grade))))? as i32;
            if let Some(earlier) =
                topics.entry(topic.into()).or_default().insert(docno.into(), grade).filter(|&earlier| earlier != grade)
            {
                return Err(fault(format!(
                    "{} is graded both {earlier} and {grade} for topic {}; keep one",
                    excerpt(docno),
                    excerpt(topic)
                )));
            }
        }
        if topics.is_empty() {
            return Err(Error::in_file(path, "no judgments were found; is it the right file?"));
        }
        let by_number = topics.keys().map(|id| (without_leading_zeros(id).into(), id.clone())).collect();
        Ok(Self { path: path.into(), topics, by_number })
    }

    /// The file that they came from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The judged topics, in the byte order of their ids.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        self.topics.keys().map(String::as_str)
    }

    /// The judged topic that an id means: itself, or else the same number with other leading zeros.
    pub fn judged_id(&self, id: &str) -> Option<&str> {
        self.topics
            .get_key_value(id)
            .map(|(id, _)| id)
            .or_else(|| self.by_number.get(without_leading_zeros(id)))
            .map(String::as_str)
    }

    /// One topic's docnos and grades, in no order.
    pub fn grades(&self, topic: &str) -> impl Iterator<Item = (&str, i32)> {
        self.topics.get(topic).into_iter().flatten().map(|(docno, &grade)| (docno.as_str(), grade))
    }

    /// The highest grade of all.
    pub fn highest_grade(&self) -> i32 {
        self.topics.values().flat_map(HashMap::values).copied().max().unwrap_or(0)
    }

    /// A document's grade for a topic.
    pub fn grade(&self, topic: &str, docno: &str) -> Option<i32> {
        self.topics.get(self.judged_id(topic)?)?.get(docno).copied()
    }

    /// Holds a ranking against one topic's judgments.
    pub fn judge<'a>(&self, topic: &str, docnos: impl Iterator<Item = &'a str>) -> Judged {
        let Some(judgments) = self.topics.get(topic) else {
            return Judged { ranking: docnos.map(|_| None).collect(), grades: Vec::new() };
        };
        let mut grades: Vec<i32> = judgments.values().copied().collect();
        grades.sort_unstable_by(|a, b| b.cmp(a));
        Judged { ranking: docnos.map(|docno| judgments.get(docno).copied()).collect(), grades }
    }
}
