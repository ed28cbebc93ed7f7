//! Files that hold something for each topic: judgments for feedback, and a run to re-score.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::{Ranking, Stage};
use crate::error::{Error, Result, excerpt};
use crate::eval::{Qrels, Run, without_leading_zeros};
use crate::index::{DocId, Index};
use crate::rank::Hit;

/// Something for each topic of a file.
pub(crate) struct ByTopic<T> {
    /// What its docids are of.
    index: Index,
    path: String,
    topics: HashMap<String, Vec<T>>,
}

impl<T> ByTopic<T> {
    /// As in evaluation, leading zeros do not tell topics apart.
    fn new(index: &Index, path: &Path, topics: impl Iterator<Item = Result<(String, Vec<T>)>>) -> Result<Self> {
        let mut topics: HashMap<_, _> = topics.collect::<Result<_>>()?;
        let padded: Vec<String> =
            topics.keys().filter(|id| !topics.contains_key(without_leading_zeros(id))).cloned().collect();
        for id in padded {
            let items = topics.remove(&id).unwrap_or_default();
            topics.insert(without_leading_zeros(&id).into(), items);
        }
        Ok(Self { index: index.clone(), path: path.display().to_string(), topics })
    }

    pub(crate) fn get(&self, id: &str) -> Result<&[T]> {
        if id.is_empty() {
            return Err(Error::invalid(format!("{} is by topic, and this query has no topic id", self.path)));
        }
        Ok(self.topics.get(id).or(self.topics.get(without_leading_zeros(id))).map_or(&[], Vec::as_slice))
    }

    /// How many of `ids` have something. None at all is an error.
    fn count(&self, ids: &[&str], has: impl Fn(&[T]) -> bool, what: &str) -> Result<usize> {
        match ids.iter().filter(|id| self.get(id).is_ok_and(&has)).count() {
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
                    docs.push((index.arrival(doc)?, doc, grade));
                }
            }
            // Feedback adds them up in this order, which shards and reordering leave as it is.
            docs.sort_unstable();
            Ok((id.into(), docs.into_iter().map(|(_, doc, grade)| (doc, grade)).collect()))
        });
        Self::new(index, path, topics)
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
                    return Err(run.fault(row, problem));
                };
                hits.push(Hit { doc, score: row.score });
            }
            Ok((id.into(), hits))
        });
        Self::new(index, path, topics)
    }

    pub(crate) fn check_topics(&self, ids: &[&str]) -> Result<()> {
        let unasked = self.topics.len().saturating_sub(self.count(ids, |hits| !hits.is_empty(), "rows")?);
        if unasked > 0 {
            log::warn!("{}: {unasked} of its topics are not among those asked, and are left out", self.path);
        }
        Ok(())
    }
}

impl Stage for GivenRun {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        let excluded =
            ranking.topic.excluded.iter().map(|docno| self.index.find(docno)).collect::<Result<HashSet<_>>>()?;
        let hits = self.get(&ranking.topic.id)?.iter().filter(|hit| !excluded.contains(&Some(hit.doc)));
        ranking.start_with(&self.index, hits.copied().collect());
        Ok(ranking)
    }

    fn needs(&self, _: usize) -> usize {
        0
    }
}
