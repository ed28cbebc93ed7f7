//! The stages that score with a weighting model.

use std::sync::Arc;

use super::{Ranking, Stage};
use crate::error::Result;
use crate::index::Index;
use crate::matching::postings_scored;
use crate::model::Model;
use crate::query::Condition;
use crate::rank::{Ranker, order_as_lucene, sort_hits};
use crate::solr::{self, Defaults, Purpose};

/// The depth of a TREC run.
pub(crate) const USUAL_DEPTH: usize = 1000;

/// Finds the best documents of an index for the query. Of equal scores, the one indexed first comes first.
#[derive(Clone)]
pub struct Retrieve {
    ranker: Arc<Ranker>,
    depth: usize,
    filters: Vec<Condition>,
}

impl Retrieve {
    /// The best 1,000 by `model`.
    pub fn new(index: &Index, model: impl Into<Model>) -> Self {
        Self::with(Arc::new(Ranker::new(index, model.into())))
    }

    pub(crate) fn with(ranker: Arc<Ranker>) -> Self {
        Self { ranker, depth: USUAL_DEPTH, filters: Vec::new() }
    }

    /// Sets how many documents to find.
    pub fn depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// Finds only documents that also match a query in Solr's syntax, such as `year_i:[2000 TO *]`. It does not score.
    pub fn filter(mut self, query: &str) -> Result<Self> {
        self.filters.push(solr::condition(&self.ranker.index, query, &Defaults::default(), Purpose::Filtering)?);
        Ok(self)
    }

    /// Scores every posting, with no pruning. The result is the same, so this only serves to check that.
    pub fn exhaustive(mut self) -> Self {
        Arc::make_mut(&mut self.ranker).is_exhaustive = true;
        self
    }
}

impl Stage for Retrieve {
    fn apply(&self, ranking: Ranking) -> Result<Ranking> {
        self.apply_first(ranking, usize::MAX)
    }

    fn apply_first(&self, mut ranking: Ranking, count: usize) -> Result<Ranking> {
        let index = &self.ranker.index;
        let mut query = ranking.shared_query(index)?;
        for filter in &self.filters {
            Arc::make_mut(&mut query).restrict(filter.clone());
        }
        let scored_before = postings_scored();
        let bound = self.ranker.bind(&query)?;
        let depth = self.depth.min(count);
        let hits =
            if self.ranker.orders_as_lucene { bound.retrieve_as_lucene(depth)? } else { bound.retrieve(depth)? };
        ranking.postings_scored += postings_scored() - scored_before;
        ranking.start_with(index, hits);
        ranking.cut = (ranking.hits.len() == depth).then_some(depth);
        ranking.credit(&self.ranker)?;
        ranking.retrieved_by = Some((Arc::clone(&self.ranker), Arc::clone(&query)));
        Ok(ranking)
    }

    fn needs(&self, _: usize) -> usize {
        0
    }
}

/// Gives the ranked documents the scores of a model, and ranks them again. It keeps those that match no term.
#[derive(Clone)]
pub struct Rescore(pub(crate) Arc<Ranker>);

impl Rescore {
    /// Scores by `model`, with the statistics of `index`.
    pub fn new(index: &Index, model: impl Into<Model>) -> Self {
        Self(Arc::new(Ranker::new(index, model.into())))
    }
}

impl Stage for Rescore {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        let index = &self.0.index;
        let query = ranking.shared_query(index)?;
        ranking.hits(index)?;
        let scores = self.0.bind(&query)?.score(&ranking.docs())?;
        for (hit, score) in ranking.hits.iter_mut().zip(scores) {
            hit.score = score;
        }
        sort_hits(index, &mut ranking.hits)?;
        if self.0.orders_as_lucene {
            order_as_lucene(index, &mut ranking.hits)?;
        }
        ranking.credit(&self.0)?;
        Ok(ranking)
    }
}
