//! Relevance judgments.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::{Judged, TieOrder, without_leading_zeros};
use crate::error::{Error, Result, excerpt};
use crate::input;
use crate::input::json;
use crate::input::table::WordTable;

/// The plain names of the columns of topics, docnos and grades.
pub(crate) const COLUMN_NAMES: [&[&str]; 3] = [
    &["queryid", "qid", "topicid", "topic", "query"],
    &["corpusid", "docno", "docid", "pid", "documentid", "document"],
    &["score", "relevance", "label", "grade", "rel"],
];

/// The grade of each judged document, for each topic.
pub struct Qrels {
    path: PathBuf,
    topics: Grades,
    /// Each id, under its form without leading zeros.
    by_number: HashMap<String, String>,
}

/// By topic, and then by docno.
type Grades = BTreeMap<String, HashMap<String, i32>>;

fn not_whole(grade: &str) -> String {
    format!("the grade '{}' is not a whole number", excerpt(grade))
}

/// Spreadsheets and data frames write 1 as 1.0.
fn add_grade(topics: &mut Grades, topic: &str, docno: &str, value: f64) -> Result<(), String> {
    let grade = value as i32;
    if f64::from(grade) != value {
        return Err(not_whole(&value.to_string()));
    }
    match topics.entry(topic.into()).or_default().insert(docno.into(), grade) {
        Some(earlier) if earlier != grade => Err(format!(
            "{} is graded both {earlier} and {grade} for topic {}; keep one",
            excerpt(docno),
            excerpt(topic)
        )),
        _ => Ok(()),
    }
}

impl Qrels {
    /// Reads lines of `topic iteration docno grade` or `topic docno grade`, or a table whose header names those.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = input::read_text(path, encoding_rs::UTF_8)?;
        let mut topics = Grades::new();
        let layouts = &[("topic 0 docno grade", [0, 2, 3]), ("topic docno grade", [0, 1, 2])];
        let mut add = |number, [topic, docno, grade]: [&str; 3]| {
            let value = grade.parse().map_err(|_| Error::at(path, number, not_whole(grade)))?;
            add_grade(&mut topics, topic, docno, value).map_err(|problem| Error::at(path, number, problem))
        };
        if json::starts(&text) {
            json::for_each_row(path, &text, COLUMN_NAMES, |line, values| match values {
                [Some(topic), Some(docno), Some(grade)] => add(line, [topic, docno, grade]),
                _ => Err(Error::at(path, line, "each judgment needs a query_id, a doc_id and a relevance")),
            })?;
        } else {
            WordTable { names: COLUMN_NAMES, layouts }.for_each_row(path, &text, add)?;
        }
        Self::of_grades(topics, path)
    }

    /// Judgments of a program's own: each is a topic, a docno and a grade, which must be a whole number.
    pub fn new<'a>(judgments: impl IntoIterator<Item = (&'a str, &'a str, f64)>) -> Result<Self> {
        let name = Path::new("the qrels");
        let mut topics = Grades::new();
        for (topic, docno, grade) in judgments {
            add_grade(&mut topics, topic, docno, grade).map_err(|problem| Error::in_file(name, problem))?;
        }
        Self::of_grades(topics, name)
    }

    fn of_grades(topics: Grades, path: &Path) -> Result<Self> {
        if !topics.values().flat_map(HashMap::values).any(|&grade| grade > 0) {
            return Err(Error::in_file(
                path,
                "no relevant document was found; is it the right file, with grades in its last column?",
            ));
        }
        let mut by_number = HashMap::default();
        for id in topics.keys() {
            if let Some(other) = by_number.insert(without_leading_zeros(id).into(), id.clone()) {
                return Err(Error::in_file(
                    path,
                    format!("topic {} is also written {}; keep one form", excerpt(id), excerpt(&other)),
                ));
            }
        }
        Ok(Self { path: path.into(), topics, by_number })
    }

    /// The file that they came from.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The judged topics, in the byte order of their ids.
    pub(crate) fn topics(&self) -> impl Iterator<Item = &str> {
        self.topics.keys().map(String::as_str)
    }

    /// The judged topic that an id means: itself, or else the same number with other leading zeros.
    pub(crate) fn judged_id(&self, id: &str) -> Option<&str> {
        if let Some((own, _)) = self.topics.get_key_value(id) {
            return Some(own);
        }
        self.by_number.get(without_leading_zeros(id)).map(String::as_str)
    }

    /// One topic's docnos and grades, in no order.
    pub(crate) fn grades(&self, topic: &str) -> impl Iterator<Item = (&str, i32)> {
        self.topics.get(topic).into_iter().flatten().map(|(docno, &grade)| (docno.as_str(), grade))
    }

    /// The highest grade of all.
    pub(crate) fn highest_grade(&self) -> i32 {
        self.topics.values().flat_map(HashMap::values).copied().max().unwrap_or(0)
    }

    /// A document's grade for a topic.
    pub(crate) fn grade(&self, topic: &str, docno: &str) -> Option<i32> {
        self.topics.get(self.judged_id(topic)?)?.get(docno).copied()
    }

    /// Ranks docnos by their scores, and judges them. They are given as a run lists them.
    pub(crate) fn judge_scores(&self, topic: &str, mut rows: Vec<(&str, f64)>, order: TieOrder) -> Judged {
        order.sort(&mut rows);
        self.judge(topic, rows.into_iter().map(|(docno, _)| docno))
    }

    /// Grades a ranking by one topic's judgments.
    pub(crate) fn judge<'a>(&self, topic: &str, docnos: impl Iterator<Item = &'a str>) -> Judged {
        let Some(judgments) = self.topics.get(topic) else {
            return Judged { ranking: docnos.map(|_| None).collect(), grades: Vec::new() };
        };
        let mut grades: Vec<i32> = judgments.values().copied().collect();
        grades.sort_unstable_by(|a, b| b.cmp(a));
        Judged { ranking: docnos.map(|docno| judgments.get(docno).copied()).collect(), grades }
    }
}
