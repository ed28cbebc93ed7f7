//! The files that a search draws on besides the index: priors, judgments for feedback, and a run to re-score.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::Hit;
use crate::error::{Error, Result, excerpt};
use crate::eval::{Qrels, Run, without_leading_zeros};
use crate::index::{DocId, Index};
use crate::input;
use crate::model::MAX_MAGNITUDE;

/// What is added to each document's score.
#[derive(Clone)]
pub(crate) struct Prior {
    values: Arc<[f64]>,
    /// The lowest and the highest of those.
    range: (f64, f64),
    weight: f64,
}

impl Prior {
    pub(crate) fn weighted(&self, weight: f64) -> Self {
        Self { weight, ..self.clone() }
    }

    #[inline]
    pub(crate) fn of(&self, doc: DocId) -> f64 {
        // Adding zero turns the -0 of a negative weight into 0.
        self.values.get(doc.0 as usize).map_or(0.0, |value| self.weight * value + 0.0)
    }

    pub(crate) fn limits(&self) -> (f64, f64) {
        let a = self.weight * self.range.0;
        let b = self.weight * self.range.1;
        (a.min(b), a.max(b))
    }

    pub(crate) fn read(index: &Index, path: &Path) -> Result<Self> {
        let text = input::read_text(path, encoding_rs::UTF_8)?;
        let mut values = vec![f64::NAN; index.documents() as usize];
        let mut strangers = 0;
        for (number, line) in input::lines(&text).filter(|(_, line)| !line.starts_with('#')) {
            let pair = line.rsplit_once(char::is_whitespace).or(line.rsplit_once(','));
            let pair = pair.and_then(|(docno, value)| {
                Some((docno.trim_end(), value.parse::<f64>().ok().filter(|value| value.abs() <= MAX_MAGNITUDE)?))
            });
            let (docno, value) = pair.ok_or_else(|| {
                Error::at(path, number, format!("expected a docno and a finite number, not '{}'", excerpt(line)))
            })?;
            match index.find(docno)? {
                Some(doc) if values[doc.0 as usize].is_nan() => values[doc.0 as usize] = value,
                Some(_) => {
                    return Err(Error::at(path, number, format!("{} already has a prior; keep one", excerpt(docno))));
                }
                None => strangers += 1,
            }
        }
        let missing = values.iter_mut().filter(|value| value.is_nan()).map(|value| *value = 0.0).count();
        if missing == values.len() {
            return Err(Error::in_file(path, "none of its docnos is in the index; is it the right file?"));
        }
        if missing + strangers > 0 {
            log::warn!(
                "{}: {missing} document(s) have no prior and get 0; {strangers} docno(s) are not in the index",
                path.display()
            );
        }
        let range = values
            .iter()
            .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &value| (low.min(value), high.max(value)));
        Ok(Self { values: values.into(), range, weight: 1.0 })
    }
}

/// Something for each topic of a file.
pub(crate) struct ByTopic<T> {
    path: String,
    topics: HashMap<String, Vec<T>>,
}

impl<T> ByTopic<T> {
    /// As in evaluation, leading zeros do not tell topics apart.
    fn new(path: &Path, topics: impl Iterator<Item = Result<(String, Vec<T>)>>) -> Result<Self> {
        let mut topics: HashMap<_, _> = topics.collect::<Result<_>>()?;
        let padded: Vec<String> =
            topics.keys().filter(|id| !topics.contains_key(without_leading_zeros(id))).cloned().collect();
        for id in padded {
            let items = topics.remove(&id).unwrap_or_default();
            topics.insert(without_leading_zeros(&id).into(), items);
        }
        Ok(Self { path: path.display().to_string(), topics })
    }

    pub(crate) fn get(&self, topic: Option<&str>) -> Result<&[T]> {
        let id = topic
            .ok_or_else(|| Error::invalid(format!("{} is by topic, and this query has no topic id", self.path)))?;
        Ok(self.topics.get(id).or(self.topics.get(without_leading_zeros(id))).map_or(&[], Vec::as_slice))
    }

    /// How many of `ids` have something. None at all is an error.
    fn count(&self, ids: &[&str], has: impl Fn(&[T]) -> bool, what: &str) -> Result<usize> {
        match ids.iter().filter(|id| self.get(Some(id)).is_ok_and(&has)).count() {
            0 => Err(Error::in_file(
                Path::new(&self.path),
                format!("it has no {what} for any of these topics; is it the right file?"),
            )),
            count => Ok(count),
        }
    }
}

/// The judged documents that are in the index, with their grades.
pub(crate) type Judgments = ByTopic<(DocId, i32)>;

impl Judgments {
    pub(crate) fn read(index: &Index, path: &Path) -> Result<Self> {
        let qrels = Qrels::read(path)?;
        let topics = qrels.topics().map(|id| {
            let mut docs = Vec::new();
            for (docno, grade) in qrels.grades(id) {
                if let Some(doc) = index.find(docno)? {
                    docs.push((doc, grade));
                }
            }
            docs.sort_unstable();
            Ok((id.into(), docs))
        });
        Self::new(path, topics)
    }

    pub(crate) fn check_topics(&self, ids: &[&str]) -> Result<()> {
        let has_relevant = |docs: &[(DocId, i32)]| docs.iter().any(|&(_, grade)| grade > 0);
        let lacking = ids.len() - self.count(ids, has_relevant, "relevant document of this index")?;
        if lacking > 0 {
            log::warn!(
                "{}: {lacking} topic(s) have no relevant document to learn from, and are not expanded",
                self.path
            );
        }
        Ok(())
    }
}

/// A run to re-score.
pub(crate) type GivenRun = ByTopic<Hit>;

impl GivenRun {
    pub(crate) fn read(index: &Index, path: &Path) -> Result<Self> {
        let run = Run::read(path)?;
        let topics = run.topics().map(|(id, rows)| {
            let mut hits = Vec::with_capacity(rows.len());
            for row in rows {
                let Some(doc) = index.find(run.docno(row))? else {
                    let docno = excerpt(run.docno(row));
                    let problem = format!("{docno} is not in the index; is this a run on the same collection?");
                    return Err(Error::at(run.path(), run.line(row), problem));
                };
                hits.push(Hit { doc, score: row.score });
            }
            Ok((id.into(), hits))
        });
        Self::new(path, topics)
    }

    pub(crate) fn check_topics(&self, ids: &[&str]) -> Result<()> {
        let unasked = self.topics.len().saturating_sub(self.count(ids, |hits| !hits.is_empty(), "rows")?);
        if unasked > 0 {
            log::warn!("{}: {unasked} of its topics are not among those asked, and are left out", self.path);
        }
        Ok(())
    }
}
