//! Run files, read back.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use crate::error::{Error, Result, excerpt};
use crate::input;

/// One retrieved document. [`Run::docno`] gives its docno.
#[derive(Clone, Copy, Debug)]
pub struct RunRow {
    /// Its score.
    pub score: f64,
    docno: (usize, usize),
}

/// A run. As in trec_eval, ranks are ignored: rows go by falling score, and then by falling docno.
pub struct Run {
    path: PathBuf,
    text: String,
    tag: String,
    topics: Vec<(String, Vec<RunRow>)>,
}

impl Run {
    /// Reads lines of `topic Q0 docno rank score tag`.
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(input::read_text(path, encoding_rs::UTF_8)?, path)
    }

    /// Like [`read`](Self::read), for text that messages call `path`.
    pub fn parse(text: String, path: &Path) -> Result<Self> {
        let mut topics = Vec::<(String, Vec<RunRow>)>::new();
        let mut places = HashMap::default();
        let mut current = 0;
        let mut last_tag = "";
        for (number, line) in input::lines(&text).filter(|(_, line)| !line.starts_with('#')) {
            let mut columns = line.split_ascii_whitespace();
            let [Some(topic), _, Some(docno), Some(rank), Some(score), Some(tag), extra] =
                std::array::from_fn(|_| columns.next())
            else {
                return Err(Error::at(
                    path,
                    number,
                    format!("expected `topic Q0 docno rank score tag`, not '{}'; is this a whole run?", excerpt(line)),
                ));
            };
            // As in trec_eval, remarks may follow the tag. But columns that have shifted would give a wrong score.
            if extra.is_some() && (rank.parse::<f64>().is_err() || tag.parse::<f64>().is_ok()) {
                let problem = format!("'{}' has too many columns; is there a space in its docno?", excerpt(line));
                return Err(Error::at(path, number, problem));
            }
            let Some(score) = score.parse::<f64>().ok().filter(|score| !score.is_nan()) else {
                return Err(Error::at(
                    path,
                    number,
                    format!("the score '{}' is not a number, and so has no rank; mend what wrote it", excerpt(score)),
                ));
            };
            if topics.get(current).is_none_or(|held| held.0 != topic) {
                current = *places.entry(topic).or_insert_with(|| {
                    topics.push((topic.into(), Vec::new()));
                    topics.len() - 1
                });
            }
            let start = docno.as_ptr().addr() - text.as_ptr().addr();
            // Adding zero makes -0 tie with 0.
            topics[current].1.push(RunRow { score: score + 0.0, docno: (start, start + docno.len()) });
            last_tag = tag;
        }
        let docno = |row: &RunRow| &text[row.docno.0..row.docno.1];
        let mut seen = HashSet::default();
        for (topic, rows) in &mut topics {
            seen.clear();
            if let Some(again) = rows.iter().find(|row| !seen.insert(docno(row))) {
                let problem =
                    format!("topic {} retrieves {} twice; keep one row", excerpt(topic), excerpt(docno(again)));
                return Err(Error::at(path, 1 + input::count_lines(&text.as_bytes()[..again.docno.0]), problem));
            }
            rows.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| docno(b).cmp(docno(a))));
        }
        Ok(Self { path: path.into(), tag: last_tag.into(), topics, text })
    }

    /// Leaves out each row whose docno is its topic's id, as BEIR does where queries are also documents.
    pub fn drop_self_matches(&mut self) {
        for (topic, rows) in &mut self.topics {
            rows.retain(|row| self.text[row.docno.0..row.docno.1] != **topic);
        }
    }

    /// The file that it came from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The tag of its last row.
    pub fn tag(&self) -> &str {
        &self.tag
    }

    /// Each topic's id and rows, in the order of the file.
    pub fn topics(&self) -> impl Iterator<Item = (&str, &[RunRow])> {
        self.topics.iter().map(|(id, rows)| (id.as_str(), rows.as_slice()))
    }

    /// The docnos and scores of some of its rows, as the file lists them.
    pub(super) fn as_listed(&self, rows: &[RunRow]) -> Vec<(&str, f64)> {
        let mut rows = rows.to_vec();
        rows.sort_by_key(|row| row.docno);
        rows.iter().map(|row| (self.docno(row), row.score)).collect()
    }

    /// The line that one of its rows is on.
    pub fn line(&self, row: &RunRow) -> u64 {
        1 + input::count_lines(&self.text.as_bytes()[..row.docno.0])
    }

    /// The docno of one of its rows.
    pub fn docno(&self, row: &RunRow) -> &str {
        &self.text[row.docno.0..row.docno.1]
    }
}
