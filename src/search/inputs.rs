//! The files that a search draws on besides the index: priors, judgments for feedback, and a run to re-score.

use std::collections::HashMap;
use std::path::Path;

use super::Hit;
use super::settings::Settings;
use crate::config::{Properties, keys};
use crate::error::{Error, Result, excerpt};
use crate::eval::{Qrels, Run, without_leading_zeros};
use crate::index::{DocId, Index};
use crate::model::MAX_MAGNITUDE;
use crate::store::input;

/// What is added to each document's score.
pub(super) struct Prior {
    pub(super) values: Vec<f64>,
    pub(super) limits: (f64, f64),
}

impl Prior {
    fn read(index: &Index, path: &Path, weight: f64) -> Result<Self> {
        let (text, mut values) =
            (input::read_text(path, encoding_rs::UTF_8)?, vec![f64::NAN; index.documents() as usize]);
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
                Some(doc) if values[doc.0 as usize].is_nan() => values[doc.0 as usize] = weight * value,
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
        let limits = values
            .iter()
            .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &value| (low.min(value), high.max(value)));
        Ok(Self { values, limits })
    }
}

/// Something for each topic of a file.
struct ByTopic<T> {
    path: String,
    topics: HashMap<String, Vec<T>>,
}

impl<T> ByTopic<T> {
    /// As in evaluation, leading zeros do not tell topics apart.
    fn new(path: String, topics: impl Iterator<Item = Result<(String, Vec<T>)>>) -> Result<Self> {
        let mut topics: HashMap<_, _> = topics.collect::<Result<_>>()?;
        let padded: Vec<String> =
            topics.keys().filter(|id| !topics.contains_key(without_leading_zeros(id))).cloned().collect();
        for id in padded {
            let items = topics.remove(&id).unwrap_or_default();
            topics.insert(without_leading_zeros(&id).into(), items);
        }
        Ok(Self { path, topics })
    }

    fn get(&self, topic: Option<&str>) -> Result<&[T]> {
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

pub(super) struct Inputs {
    pub(super) prior: Option<Prior>,
    /// The judged documents that are in the index, with their grades.
    judged: Option<ByTopic<(DocId, i32)>>,
    given: Option<ByTopic<Hit>>,
}

impl Inputs {
    pub(super) fn load(index: &Index, properties: &Properties, settings: &Settings) -> Result<Self> {
        let named = |key| Some(properties.get(key)).filter(|path: &String| !path.is_empty());
        let prior = named(&keys::PRIOR_FILE)
            .map(|path| Prior::read(index, Path::new(&path), properties.get(&keys::PRIOR_WEIGHT)));
        let judged = settings.feedback.as_ref().and_then(|_| named(&keys::FEEDBACK_QRELS)).map(|path| {
            let qrels = Qrels::read(Path::new(&path))?;
            let topics = qrels.topics().map(|id| {
                let found = qrels
                    .grades(id)
                    .filter_map(|(docno, grade)| index.find(docno).map(|doc| doc.map(|doc| (doc, grade))).transpose());
                let mut docs = found.collect::<Result<Vec<_>>>()?;
                docs.sort_unstable();
                Ok((id.into(), docs))
            });
            ByTopic::new(path, topics)
        });
        let given = named(&keys::RERANK).map(|path| {
            let run = Run::read(Path::new(&path))?;
            let topics = run.topics().map(|(id, rows)| {
                let hits = rows.iter().map(|row| match index.find(run.docno(row))? {
                    Some(doc) => Ok(Hit { doc, score: row.score }),
                    None => Err(Error::at(
                        run.path(),
                        run.line(row),
                        format!(
                            "{} is not in the index; is this a run on the same collection?",
                            excerpt(run.docno(row))
                        ),
                    )),
                });
                Ok((id.into(), hits.collect::<Result<_>>()?))
            });
            ByTopic::new(path, topics)
        });
        Ok(Self { prior: prior.transpose()?, judged: judged.transpose()?, given: given.transpose()? })
    }

    /// A topic's ranking in the run to re-score, if there is such a run.
    pub(super) fn given(&self, topic: Option<&str>) -> Result<Option<&[Hit]>> {
        self.given.as_ref().map(|run| run.get(topic)).transpose()
    }

    /// A topic's judged documents, if feedback is from judgments.
    pub(super) fn judged(&self, topic: Option<&str>) -> Result<Option<&[(DocId, i32)]>> {
        self.judged.as_ref().map(|qrels| qrels.get(topic)).transpose()
    }

    pub(super) fn check_topics(&self, ids: &[&str]) -> Result<()> {
        if let Some(qrels) = &self.judged {
            let lacking = ids.len()
                - qrels.count(
                    ids,
                    |docs| docs.iter().any(|&(_, grade)| grade > 0),
                    "relevant document of this index",
                )?;
            if lacking > 0 {
                log::warn!(
                    "{}: {lacking} topic(s) have no relevant document to learn from, and are not expanded",
                    qrels.path
                );
            }
        }
        if let Some(run) = &self.given {
            let unasked = run.topics.len().saturating_sub(run.count(ids, |hits| !hits.is_empty(), "rows")?);
            if unasked > 0 {
                log::warn!("{}: {unasked} of its topics are not among those asked, and are left out", run.path);
            }
        }
        Ok(())
    }
}
