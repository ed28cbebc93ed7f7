//! Judging pools: the documents that any of several runs ranks highly, and what each run adds.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Qrels, Run, mismatch, without_leading_zeros};
use crate::error::{Error, Result};

/// trec_eval's grade for a document that was pooled and not judged. Lower ones are judgments, such as of spam.
const NOT_YET_JUDGED: i32 = -1;

struct PooledDocument {
    /// The numbers of the runs that have it.
    runs: Vec<usize>,
    /// Its grade, if it has been judged.
    grade: Option<i32>,
}

struct PooledTopic {
    /// Its id, as the first run that has it writes it.
    id: String,
    documents: BTreeMap<String, PooledDocument>,
}

/// The size of a pool, or of the part of it that belongs to one run or topic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PoolCounts {
    /// The pairs of topic and document.
    pub(crate) documents: usize,
    /// Those that only one run has.
    pub(crate) unique: usize,
    /// Those that have not been judged.
    pub(crate) unjudged: usize,
    /// Those that only one run has, and that have not been judged.
    pub(crate) unique_unjudged: usize,
    /// Those that only one run has, and that have a grade above 0.
    pub(crate) unique_relevant: usize,
}

impl PoolCounts {
    fn add(&mut self, document: &PooledDocument) {
        let is_unique = document.runs.len() == 1;
        self.documents += 1;
        self.unique += usize::from(is_unique);
        self.unjudged += usize::from(document.grade.is_none());
        self.unique_unjudged += usize::from(is_unique && document.grade.is_none());
        self.unique_relevant += usize::from(is_unique && document.grade > Some(0));
    }
}

/// The sizes of a pool.
pub(crate) struct PoolSummary<'a> {
    /// The whole.
    pub(crate) all: PoolCounts,
    /// Each run's part, in the order in which they were added.
    pub(crate) runs: Vec<PoolCounts>,
    /// Each topic's id and part.
    pub(crate) topics: Vec<(&'a str, PoolCounts)>,
}

/// A depth-k pool. Runs are added one at a time, so that only one need be in memory.
pub(crate) struct JudgingPool<'a> {
    depth: usize,
    qrels: Option<&'a Qrels>,
    /// In the order in which the runs first have them.
    topics: Vec<PooledTopic>,
    /// The place of each topic, under its id without leading zeros.
    places: HashMap<String, usize>,
    /// Each run's name, and how many topics it has.
    runs: Vec<(String, usize)>,
}

impl<'a> JudgingPool<'a> {
    /// `qrels` say what has been judged already.
    pub(crate) fn new(depth: usize, qrels: Option<&'a Qrels>) -> Self {
        Self { depth, qrels, topics: Vec::new(), places: HashMap::default(), runs: Vec::new() }
    }

    /// Adds each topic's best documents, with ties in trec_eval's order.
    pub(crate) fn add(&mut self, run: &Run) -> Result<()> {
        if run.topics().next().is_none() {
            return Err(Error::in_file(run.path(), "it has no rows; is it the right file?"));
        }
        run.check_topic_forms()?;
        if let Some(qrels) = self.qrels {
            mismatch::check_points(run, qrels)?;
            mismatch::check_prefixes(run, qrels)?;
        }
        for (id, _) in run.topics() {
            let place = *self.places.entry(without_leading_zeros(id).into()).or_insert(self.topics.len());
            if place == self.topics.len() {
                self.topics.push(PooledTopic { id: id.into(), documents: BTreeMap::new() });
            }
            for (docno, _) in run.top(id, self.depth) {
                let new = || {
                    let grade = self.qrels.and_then(|qrels| qrels.grade(id, docno));
                    PooledDocument { runs: Vec::new(), grade: grade.filter(|&grade| grade != NOT_YET_JUDGED) }
                };
                self.topics[place].documents.entry(docno.into()).or_insert_with(new).runs.push(self.runs.len());
            }
        }
        self.runs.push((run.path().display().to_string(), run.topics().count()));
        Ok(())
    }

    /// Logs the signs that its files do not belong together.
    pub(crate) fn warn_of_mismatches(&self) {
        for (name, topics) in self.runs.iter().filter(|&&(_, topics)| topics < self.topics.len()) {
            log::warn!("{name} has only {topics} of the pool's {} topics", self.topics.len());
        }
        let mut documents = self.topics.iter().flat_map(|topic| topic.documents.values());
        if let Some(qrels) = self.qrels
            && documents.all(|document| document.grade.is_none())
        {
            log::warn!("nothing in the pool is judged in {}; are those the right judgments?", qrels.path().display());
        }
    }

    /// Each topic's id with each of its docnos. Those are in byte order, which tells an assessor nothing of their ranks.
    pub(crate) fn pairs(&self, unjudged_only: bool) -> impl Iterator<Item = (&str, &str)> {
        self.topics.iter().flat_map(move |topic| {
            let wanted = topic.documents.iter().filter(move |(_, document)| !unjudged_only || document.grade.is_none());
            wanted.map(|(docno, _)| (topic.id.as_str(), docno.as_str()))
        })
    }

    pub(crate) fn summary(&self) -> PoolSummary<'_> {
        let mut all = PoolCounts::default();
        let mut runs = vec![PoolCounts::default(); self.runs.len()];
        let mut topics = Vec::new();
        for topic in &self.topics {
            let mut own = PoolCounts::default();
            for document in topic.documents.values() {
                all.add(document);
                own.add(document);
                for &run in &document.runs {
                    runs[run].add(document);
                }
            }
            topics.push((topic.id.as_str(), own));
        }
        PoolSummary { all, runs, topics }
    }
}
