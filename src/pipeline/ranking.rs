//! What passes from stage to stage.

use std::fmt;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{DocnoList, Proximity};
use crate::error::{Error, Result, excerpt};
use crate::index::{DocId, Index};
use crate::model::MAX_MAGNITUDE;
use crate::query::{Condition, Query};
use crate::rank::{Hit, Ranker, sort_hits};
use crate::topics::Topic;

/// One topic on its way through a pipeline: its query, and its documents, best first.
///
/// Docids and terms belong to an index, so the methods that give them ask which. A ranking that came from another index, or
/// from a run's file, is carried over by its docnos.
#[derive(Clone)]
pub struct Ranking {
    pub(crate) topic: Topic,
    /// No document comes twice, and every score is finite.
    pub(crate) hits: Vec<Hit>,
    /// Whether any stage has looked for documents, even in vain.
    pub(super) is_searched: bool,
    /// The depth at which a search or a cut-off stopped, if there may have been more documents.
    pub(crate) cut: Option<usize>,
    numbering: Numbering,
    query: Option<IndexQuery>,
    /// The query's dense vector, once a stage has needed it.
    pub(super) vector: Option<Arc<[f32]>>,
    pub(super) scored_by: Option<ScoredBy>,
    /// The retrieval that chose its documents, if one did.
    pub(super) retrieved_by: Option<(Arc<Ranker>, Arc<Query>)>,
    pub(crate) features: FeatureTable,
    pub(super) postings_scored: u64,
}

/// What the docids of the hits are.
#[derive(Clone)]
enum Numbering {
    Index(Index),
    /// Places in a list of docnos.
    Listed(Arc<DocnoList>),
}

/// A query, and the index whose terms it has.
#[derive(Clone)]
struct IndexQuery {
    query: Arc<Query>,
    index: Index,
    /// Whether it is more than the topic's text says.
    is_rewritten: bool,
}

/// Where the scores came from. Explanations and RM3 need to know.
#[derive(Clone)]
pub(super) struct ScoredBy {
    pub(super) ranker: Arc<Ranker>,
    pub(super) query: Arc<Query>,
    pub(super) modifiers: Vec<Proximity>,
}

/// Features are kept by document, so that they follow it through any later re-ranking.
#[derive(Clone, Default)]
pub(crate) struct FeatureTable {
    pub(crate) names: Vec<String>,
    pub(crate) rows: HashMap<DocId, Vec<f64>>,
}

fn check_score(docno: impl FnOnce() -> Result<String>, score: f64) -> Result<()> {
    if score.abs() <= MAX_MAGNITUDE {
        return Ok(());
    }
    let docno = excerpt(&docno()?);
    Err(Error::invalid(format!("{docno} has the score {score:e}; give it a finite one, within {MAX_MAGNITUDE:e}")))
}

impl Ranking {
    pub(crate) fn new(topic: Topic) -> Self {
        Self {
            topic,
            hits: Vec::new(),
            is_searched: false,
            cut: None,
            numbering: Numbering::Listed(Arc::default()),
            query: None,
            vector: None,
            scored_by: None,
            retrieved_by: None,
            features: FeatureTable::default(),
            postings_scored: 0,
        }
    }

    /// The topic.
    pub fn topic(&self) -> &Topic {
        &self.topic
    }

    /// The docno and score of each document, best first.
    pub fn rows(&self) -> Result<Vec<(String, f64)>> {
        Ok(self.docnos()?.iter().zip(&self.hits).map(|(docno, hit)| (docno.into(), hit.score)).collect())
    }

    /// The documents, best first, with their docids in `index`. It is an error if the index lacks one.
    pub fn hits(&mut self, index: &Index) -> Result<&[Hit]> {
        if !self.is_of(index) {
            self.renumber(index)?;
        }
        Ok(&self.hits)
    }

    /// Ranks these documents of `index` by their scores, in place of those that it had.
    pub fn set_hits(&mut self, index: &Index, mut hits: Vec<Hit>) -> Result<()> {
        check_hits(index, &hits)?;
        sort_hits(index, &mut hits)?;
        if self.is_of(index) {
            self.hits = hits;
            self.is_searched = true;
        } else {
            self.start_with(index, hits);
        }
        Ok(())
    }

    /// The query, with the terms of `index`. Later stages see any change to it.
    pub fn query(&mut self, index: &Index) -> Result<&mut Query> {
        let own = self.fitted_query(index)?;
        own.is_rewritten = true;
        Ok(Arc::make_mut(&mut own.query))
    }

    /// The values that earlier [`Features`](super::Features) stages gave one of its documents, in their order.
    pub fn features(&self, doc: DocId) -> Option<&[f64]> {
        self.features.rows.get(&doc).map(Vec::as_slice)
    }

    /// How many postings retrieval has had to score exactly. Pruning spared the others.
    pub fn postings_scored(&self) -> u64 {
        self.postings_scored
    }

    /// For each feature, its value for each hit. It is an error if a hit lacks one.
    pub(crate) fn feature_columns(&self) -> Result<Vec<Vec<f64>>> {
        let mut columns = vec![Vec::new(); self.features.names.len()];
        for hit in &self.hits {
            let row = self.features(hit.doc).unwrap_or_default();
            if row.len() != columns.len() {
                return Err(Error::invalid(
                    "a stage has added documents that lack the earlier features; put those after it",
                ));
            }
            for (column, &value) in columns.iter_mut().zip(row) {
                column.push(value);
            }
        }
        Ok(columns)
    }

    /// Like [`query`](Self::query), for a stage that does not change it.
    pub(crate) fn shared_query(&mut self, index: &Index) -> Result<Arc<Query>> {
        Ok(Arc::clone(&self.fitted_query(index)?.query))
    }

    /// Gives it what the topic's text says.
    pub(crate) fn set_query(&mut self, index: &Index, mut query: Query) {
        if !self.topic.excluded.is_empty() {
            let excluded = Condition::Or(self.topic.excluded.iter().cloned().map(Condition::Docno).collect());
            query.restrict(Condition::Without(Box::new(Condition::All), Box::new(excluded)));
        }
        self.query = Some(IndexQuery { query: Arc::new(query), index: index.clone(), is_rewritten: false });
    }

    /// Whether it has a query that the topic's text would not give again for `index`.
    pub(crate) fn keeps_query_for(&self, index: &Index) -> bool {
        self.query.as_ref().is_some_and(|own| own.is_rewritten || own.index.is_same_version(index))
    }

    fn fitted_query(&mut self, index: &Index) -> Result<&mut IndexQuery> {
        if !self.keeps_query_for(index) {
            self.set_query(index, Query::parse(index, &self.topic.text, self.topic.syntax)?);
        }
        let own = self.query.as_mut().expect("it has just been set");
        if !own.index.is_same_version(index) {
            let fields_matter = own.query.filter.as_deref().is_some_and(Condition::depends_on_schema);
            let theirs = own.index.schema();
            if theirs.analysis != index.schema().analysis || fields_matter && theirs != index.schema() {
                return Err(Error::invalid(format!(
                    "the query was rewritten with the terms of {}, and {} has other terms; build both with the same analysis",
                    own.index.location().folder.display(),
                    index.location().folder.display()
                )));
            }
            own.query.check_fits(index)?;
            own.index = index.clone();
        }
        Ok(own)
    }

    pub(super) fn index(&self) -> Option<&Index> {
        match &self.numbering {
            Numbering::Index(index) => Some(index),
            Numbering::Listed(_) => None,
        }
    }

    fn is_of(&self, index: &Index) -> bool {
        self.index().is_some_and(|own| own.is_same_version(index))
    }

    pub(crate) fn docs(&self) -> Vec<DocId> {
        self.hits.iter().map(|hit| hit.doc).collect()
    }

    /// The docnos alone, best first. This is quicker than [`rows`](Self::rows).
    pub fn docnos(&self) -> Result<DocnoList> {
        let docs = self.hits.iter().map(|hit| hit.doc);
        match &self.numbering {
            Numbering::Index(index) => DocnoList::of(index, docs),
            Numbering::Listed(all) => Ok(docs.map(|doc| all.get(doc.0 as usize).unwrap_or_default()).collect()),
        }
    }

    fn renumber(&mut self, index: &Index) -> Result<()> {
        let mut hits = Vec::with_capacity(self.hits.len());
        let mut rows = HashMap::default();
        for (docno, hit) in self.docnos()?.iter().zip(&self.hits) {
            let doc = index.find(docno)?.ok_or_else(|| {
                let folder = index.location().folder.display();
                Error::invalid(format!("{} is not in {folder}; is it the same collection?", excerpt(docno)))
            })?;
            hits.push(Hit { doc, ..*hit });
            if let Some(row) = self.features.rows.get(&hit.doc) {
                rows.insert(doc, row.clone());
            }
        }
        self.hits = hits;
        self.features.rows = rows;
        self.numbering = Numbering::Index(index.clone());
        Ok(())
    }

    /// Takes hits that are known to be in order, and forgets all about the earlier ones.
    pub(crate) fn start_with(&mut self, index: &Index, hits: Vec<Hit>) {
        self.replace(Numbering::Index(index.clone()), hits);
    }

    /// Ranks its documents by new scores, which are in their present order and are not a weighting model's.
    pub(super) fn rank_by(&mut self, index: &Index, scores: Vec<f64>) -> Result<()> {
        let hits = self.hits(index)?.iter().zip(scores).map(|(hit, score)| Hit { score, ..*hit }).collect();
        self.scored_by = None;
        self.set_hits(index, hits)
    }

    /// The same, for docnos and their scores.
    pub(crate) fn start_with_rows(&mut self, mut rows: Vec<(&str, f64)>) -> Result<()> {
        let excluded: HashSet<&str> = self.topic.excluded.iter().map(String::as_str).collect();
        rows.retain(|(docno, _)| !excluded.contains(docno));
        let mut hits = Vec::with_capacity(rows.len());
        for (place, &(docno, score)) in (0..).zip(&rows) {
            check_score(|| Ok(docno.into()), score)?;
            hits.push(Hit { doc: DocId(place), score });
        }
        let docnos = rows.into_iter().map(|(docno, _)| docno).collect();
        self.replace(Numbering::Listed(Arc::new(docnos)), hits);
        Ok(())
    }

    fn replace(&mut self, numbering: Numbering, hits: Vec<Hit>) {
        self.hits = hits;
        self.is_searched = true;
        self.cut = None;
        self.numbering = numbering;
        self.scored_by = None;
        self.retrieved_by = None;
        self.features = FeatureTable::default();
    }

    /// Says that the scores are those of `ranker`, for the query as it is now.
    pub(crate) fn credit(&mut self, ranker: &Arc<Ranker>) -> Result<()> {
        let query = self.shared_query(&ranker.index)?;
        self.scored_by = Some(ScoredBy { ranker: Arc::clone(ranker), query, modifiers: Vec::new() });
        Ok(())
    }
}

/// Fails if a document is not in `index`, comes twice, or has a score that could not be added to others.
pub(crate) fn check_hits(index: &Index, hits: &[Hit]) -> Result<()> {
    let mut seen = HashSet::default();
    for hit in hits {
        index.locate(hit.doc)?;
        check_score(|| index.docno(hit.doc), hit.score)?;
        if !seen.insert(hit.doc) {
            return Err(Error::invalid(format!("the ranking has {} twice; keep one", excerpt(&index.docno(hit.doc)?))));
        }
    }
    Ok(())
}

impl fmt::Debug for Ranking {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Ranking").field("topic", &self.topic.id).field("rows", &self.rows()).finish_non_exhaustive()
    }
}
