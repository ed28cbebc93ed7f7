//! The stages that use dense vectors.

use std::sync::Arc;

use super::prose::prose;
use super::{Ranking, Stage, apply_alone};
use crate::error::{Error, Result, Setting, problem};
use crate::index::{DocId, Index};
use crate::input::dense;
use crate::matching::FilterMatcher;
use crate::neural::{Encoder, EncoderSettings};
use crate::rank::{DenseMatching, DenseQuery, dense_scores, nearest};

/// So many queries make a scan wait for the processor, and not for memory.
const QUERIES_IN_A_SCAN: usize = 64;

/// An index that has dense vectors, and how queries get theirs.
#[derive(Clone)]
pub(crate) struct DenseModel {
    pub(crate) index: Index,
    pub(crate) encoder: Option<EncoderSettings>,
}

impl DenseModel {
    fn topic_vector(&self, ranking: &Ranking) -> Result<Vec<f32>> {
        let topic = &ranking.topic;
        let under = |key: &str| topic.listed_vectors.iter().find(|(own, _)| own == key).map(|(_, vector)| vector);
        let listed = under(&self.index.require_dense()?.key).or_else(|| dense::KEYS.into_iter().find_map(under));
        match (&topic.vector, &self.encoder, listed) {
            (Some(vector), ..) | (None, None, Some(vector)) => Ok(vector.clone()),
            (None, Some(settings), _) => Encoder::load(settings)?.query(&prose(topic, &self.index)?),
            (None, None, None) => Err(Error::invalid(problem![
                "the index has no encoder to make a query's vector; give the queries' vectors with ",
                Setting::QueryVectors
            ])),
        }
    }

    fn set_vector(&self, ranking: &mut Ranking, mut vector: Vec<f32>) -> Result<Arc<[f32]>> {
        let own = self.index.require_dense()?;
        dense::check(&vector, own.dimensions).map_err(Error::invalid)?;
        own.prepare(&mut vector);
        Ok(Arc::clone(ranking.vector.insert(vector.into())))
    }

    fn vector(&self, ranking: &mut Ranking) -> Result<Arc<[f32]>> {
        match &ranking.vector {
            Some(known) => Ok(Arc::clone(known)),
            None => self.set_vector(ranking, self.topic_vector(ranking)?),
        }
    }

    pub(super) fn scores(&self, ranking: &mut Ranking, docs: &[DocId]) -> Result<Vec<f64>> {
        dense_scores(&self.index, &self.vector(ranking)?, docs)
    }

    /// The same, for a stage that may not change the ranking.
    pub(super) fn feature(&self, ranking: &Ranking) -> Result<Vec<f64>> {
        self.scores(&mut ranking.clone(), &ranking.docs())
    }
}

/// Finds the documents whose vectors are nearest to the query's, of those that meet its filter.
#[derive(Clone)]
pub(crate) struct DenseSearch {
    pub(crate) model: DenseModel,
    pub(crate) depth: usize,
    pub(crate) matching: DenseMatching,
}

impl Stage for DenseSearch {
    fn apply(&self, ranking: Ranking) -> Result<Ranking> {
        self.apply_first(ranking, usize::MAX)
    }

    fn apply_first(&self, ranking: Ranking, count: usize) -> Result<Ranking> {
        apply_alone(self, ranking, count)
    }

    fn apply_together(&self, mut rankings: Vec<Ranking>, count: usize) -> Result<Vec<Ranking>> {
        let index = &self.model.index;
        let vectors = rankings.iter_mut().map(|ranking| self.model.vector(ranking)).collect::<Result<Vec<_>>>()?;
        let mut queries = Vec::new();
        for (ranking, vector) in rankings.iter_mut().zip(&vectors) {
            let query = ranking.shared_query(index)?;
            let allowed = query.filter.as_ref().map(|filter| FilterMatcher::new(index).meeting(filter, None));
            queries.push(DenseQuery { vector, allowed: allowed.transpose()? });
        }
        // A walk that is asked for fewer documents looks less far, and would find others.
        let depth = if let DenseMatching::Approximate(_) = self.matching { self.depth } else { self.depth.min(count) };
        let mut found = Vec::new();
        for queries in queries.chunks(QUERIES_IN_A_SCAN) {
            found.extend(nearest(index, queries, depth, self.matching)?);
        }
        for (ranking, hits) in rankings.iter_mut().zip(found) {
            ranking.start_with(index, hits);
        }
        Ok(rankings)
    }

    fn topics_at_once(&self) -> usize {
        QUERIES_IN_A_SCAN
    }

    fn needs(&self, _: usize) -> usize {
        0
    }
}

/// Ranks the documents that it is given by their vectors.
pub(crate) struct DenseScores(pub(crate) DenseModel);

impl Stage for DenseScores {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        ranking.hits(&self.0.index)?;
        let docs = ranking.docs();
        let scores = self.0.scores(&mut ranking, &docs)?;
        ranking.rank_by(&self.0.index, scores).map(|()| ranking)
    }
}

/// Moves the query's vector towards the mean of the best documents'.
pub(crate) struct DenseRocchio {
    pub(crate) model: DenseModel,
    pub(crate) documents: usize,
    pub(crate) alpha: f64,
    pub(crate) beta: f64,
}

impl Stage for DenseRocchio {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        let index = &self.model.index;
        let query = self.model.vector(&mut ranking)?;
        let mut sums = Vec::from_iter(query.iter().map(|&value| self.alpha * f64::from(value)));
        let hits = ranking.hits(index)?;
        let best = &hits[..hits.len().min(self.documents)];
        for hit in best {
            for (sum, &value) in sums.iter_mut().zip(index.vector(hit.doc)?) {
                *sum += self.beta / best.len() as f64 * f64::from(value);
            }
        }
        if !best.is_empty() {
            self.model.set_vector(&mut ranking, sums.into_iter().map(|sum| sum as f32).collect())?;
        }
        Ok(ranking)
    }

    fn needs(&self, count: usize) -> usize {
        self.documents.max(count)
    }
}
