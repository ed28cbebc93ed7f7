//! Runs: the rankings of a set of topics, by docno.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::{run_file, without_leading_zeros};
use crate::error::{Error, Problem, Result, excerpt};
use crate::input;

/// One retrieved document. [`Run::docno`] gives its docno.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RunRow {
    /// Its score.
    pub(crate) score: f64,
    /// Where its docno is in the run's text.
    start: usize,
    end: usize,
}

struct TopicRows {
    id: String,
    rows: Vec<RunRow>,
}

/// The rankings of a set of topics, read from a file or made by a [`Stage`](crate::Stage).
///
/// As in trec_eval, ranks are ignored: rows go by falling score, and then by falling docno.
/// A run is itself a stage, which gives each topic its rows.
#[derive(Default)]
pub struct Run {
    /// Its file, or what messages call it.
    path: PathBuf,
    /// The whole file, or else the docnos end to end.
    text: String,
    is_from_file: bool,
    tag: String,
    topics: Vec<TopicRows>,
    places: HashMap<String, usize>,
    /// The place of each topic, under its id without leading zeros.
    by_number: HashMap<String, usize>,
    /// The topics that it was asked, if that is known.
    pub(crate) asked: Option<Vec<String>>,
}

impl Run {
    /// Reads lines of `topic Q0 docno rank score tag`, or a run in another usual layout.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::read_logging(path.as_ref(), log::Level::Info)
    }

    /// The same, with how it was understood logged at `level`.
    pub(crate) fn read_logging(path: &Path, level: log::Level) -> Result<Self> {
        let text = input::read_text(path, encoding_rs::UTF_8)?;
        let mut run = Self { path: path.into(), ..Self::default() };
        let mut tag = String::new();
        let mut take_tag = |own: &str| {
            if tag != own {
                own.clone_into(&mut tag);
            }
        };
        let form = if run_file::is_trec(&text) {
            run_file::for_each_trec_row(path, &text, |row| {
                let start = input::offset_in(&text, row.docno);
                run.add_row(row.topic, RunRow { score: row.score, start, end: start + row.docno.len() });
                take_tag(row.tag);
            })?;
            run.text = text;
            run.is_from_file = true;
            format!("`{}`", run_file::TREC)
        } else {
            run_file::for_each_other_row(path, &text, |row| {
                take_tag(if row.tag.is_empty() { "run" } else { row.tag });
                run.push(row.topic, row.docno, row.score)
            })?
        };
        run.tag = tag;
        if let Some(TopicRows { id, rows }) = run.topics.first() {
            let count: usize = run.topics.iter().map(|topic| topic.rows.len()).sum();
            let first =
                format!("topic {}, docno {}, score {}", excerpt(id), excerpt(run.docno(&rows[0])), rows[0].score);
            log::log!(
                level,
                "{}: {count} row(s) for {} topic(s), as {form}; the first is {first}",
                path.display(),
                run.topics.len()
            );
        }
        run.sorted()
    }

    /// An empty run that messages call `name`. Once it has its rows, it must be [`sorted`](Self::sorted).
    pub(crate) fn named(name: &str) -> Self {
        Self { path: name.into(), tag: "run".into(), ..Self::default() }
    }

    pub(crate) fn push(&mut self, topic: &str, docno: &str, score: f64) -> Result<()> {
        if score.is_nan() {
            let problem = format!(
                "the score of {} for topic {} is not a number, and so has no rank",
                excerpt(docno),
                excerpt(topic)
            );
            return Err(Error::in_file(&self.path, problem));
        }
        let start = self.text.len();
        self.text += docno;
        self.add_row(topic, RunRow { score, start, end: self.text.len() });
        Ok(())
    }

    fn add_row(&mut self, id: &str, mut row: RunRow) {
        // Adding zero makes -0 tie with 0.
        row.score += 0.0;
        let place = match self.topics.last() {
            Some(last) if last.id == id => Some(self.topics.len() - 1),
            _ => self.places.get(id).copied(),
        };
        match place {
            Some(place) => self.topics[place].rows.push(row),
            None => {
                self.places.insert(id.into(), self.topics.len());
                self.by_number.entry(without_leading_zeros(id).into()).or_insert(self.topics.len());
                self.topics.push(TopicRows { id: id.into(), rows: vec![row] });
            }
        }
    }

    /// Fails if a topic has a document twice.
    pub(crate) fn sorted(mut self) -> Result<Self> {
        let mut seen = HashSet::default();
        for TopicRows { id, rows } in &self.topics {
            seen.clear();
            if let Some(again) = rows.iter().find(|row| !seen.insert(self.docno(row))) {
                let problem =
                    format!("topic {} retrieves {} twice; keep one row", excerpt(id), excerpt(self.docno(again)));
                return Err(self.fault(again, problem));
            }
        }
        drop(seen);
        let docno = |row: &RunRow| &self.text[row.start..row.end];
        for topic in &mut self.topics {
            topic.rows.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| docno(b).cmp(docno(a))));
        }
        Ok(self)
    }

    /// A topic's docnos and scores, best first.
    pub fn ranking(&self, topic: &str) -> Vec<(&str, f64)> {
        self.top(topic, usize::MAX)
    }

    /// The first `depth` of those.
    pub(super) fn top(&self, topic: &str, depth: usize) -> Vec<(&str, f64)> {
        self.rows(topic).iter().take(depth).map(|row| (self.docno(row), row.score)).collect()
    }

    /// Fails if it writes one topic in two ways, such as `51` and `051`.
    pub(super) fn check_topic_forms(&self) -> Result<()> {
        for (place, TopicRows { id, .. }) in self.topics.iter().enumerate() {
            let first = self.by_number[without_leading_zeros(id)];
            if first != place {
                let [id, other] = [id, &self.topics[first].id].map(|id| excerpt(id));
                return Err(Error::in_file(&self.path, format!("topic {id} is also written {other}; keep one form")));
            }
        }
        Ok(())
    }

    /// Leading zeros do not tell topics apart, unless the run has both forms.
    pub(crate) fn rows(&self, topic: &str) -> &[RunRow] {
        let place = self.places.get(topic).or_else(|| self.by_number.get(without_leading_zeros(topic)));
        place.map_or(&[], |&place| &self.topics[place].rows)
    }

    /// Leaves out each row whose docno is its topic's id, as BEIR does where queries are also documents.
    pub(crate) fn drop_self_matches(&mut self) {
        for TopicRows { id, rows } in &mut self.topics {
            rows.retain(|row| self.text[row.start..row.end] != **id);
        }
    }

    /// Keeps each topic's best `depth` rows, as trec_eval's `-M` does.
    pub(crate) fn cut_to(mut self, depth: usize) -> Self {
        for topic in &mut self.topics {
            topic.rows.truncate(depth);
        }
        self
    }

    /// The file that it came from.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The tag of its last row.
    pub(crate) fn tag(&self) -> &str {
        &self.tag
    }

    /// Each topic's id and rows, in the order of the file.
    pub(crate) fn topics(&self) -> impl Iterator<Item = (&str, &[RunRow])> {
        self.topics.iter().map(|topic| (topic.id.as_str(), topic.rows.as_slice()))
    }

    /// The docnos and scores of some of its rows, as the file lists them.
    pub(crate) fn as_listed(&self, rows: &[RunRow]) -> Vec<(&str, f64)> {
        let mut rows = rows.to_vec();
        rows.sort_by_key(|row| row.start);
        rows.iter().map(|row| (self.docno(row), row.score)).collect()
    }

    /// An error at one of its rows.
    pub(crate) fn fault(&self, row: &RunRow, problem: impl Into<Problem>) -> Error {
        if !self.is_from_file {
            return Error::in_file(&self.path, problem);
        }
        Error::at(&self.path, 1 + input::count_lines(&self.text.as_bytes()[..row.start]), problem)
    }

    /// The docno of one of its rows.
    pub(crate) fn docno(&self, row: &RunRow) -> &str {
        &self.text[row.start..row.end]
    }
}
