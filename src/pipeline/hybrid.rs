//! A weighted sum of a lexical score and a dense one, which every candidate gets exactly, whichever side found it.

use std::sync::Arc;

use super::{DenseModel, Ranking, Scaling, Stage, apply_alone};
use crate::error::Result;
use crate::index::DocId;
use crate::rank::{Hit, Ranker};

pub(crate) struct HybridSum {
    pub(crate) lexical: Arc<Ranker>,
    pub(crate) dense: DenseModel,
    /// The stages that find the candidates. With none, they are the documents that it is given.
    pub(crate) finders: Vec<Arc<dyn Stage>>,
    /// It is applied to each side, over all the candidates.
    pub(crate) scaling: Scaling,
    pub(crate) dense_share: f64,
    pub(crate) depth: usize,
}

impl HybridSum {
    fn rank(&self, mut ranking: Ranking, mut docs: Vec<DocId>) -> Result<Ranking> {
        let index = &self.dense.index;
        docs.sort_unstable();
        docs.dedup();
        if self.scaling != Scaling::MinMax {
            // Sums over the candidates must not depend on how shards number them.
            docs.sort_by_cached_key(|&doc| index.arrival(doc).ok());
        }
        let query = ranking.shared_query(index)?;
        let lexical = self.scaling.apply(&self.lexical.bind(&query)?.score(&docs)?);
        let dense = self.scaling.apply(&self.dense.scores(&mut ranking, &docs)?);
        let sums = lexical
            .into_iter()
            .zip(dense)
            .map(|(lexical, dense)| (1.0 - self.dense_share) * lexical + self.dense_share * dense);
        ranking.set_hits(index, docs.into_iter().zip(sums).map(|(doc, score)| Hit { doc, score }).collect())?;
        ranking.scored_by = None;
        ranking.retrieved_by = None;
        ranking.hits.truncate(self.depth);
        Ok(ranking)
    }
}

impl Stage for HybridSum {
    fn apply(&self, ranking: Ranking) -> Result<Ranking> {
        apply_alone(self, ranking, usize::MAX)
    }

    fn apply_together(&self, mut rankings: Vec<Ranking>, _: usize) -> Result<Vec<Ranking>> {
        let mut candidates = vec![Vec::new(); rankings.len()];
        let mut take = |rankings: &mut [Ranking]| {
            candidates.iter_mut().zip(rankings).try_for_each(|(docs, ranking)| {
                ranking.hits(&self.dense.index).map(|hits| docs.extend(hits.iter().map(|hit| hit.doc)))
            })
        };
        if self.finders.is_empty() {
            take(&mut rankings)?;
        }
        for finder in &self.finders {
            rankings = finder.apply_together(rankings, usize::MAX)?;
            take(&mut rankings)?;
        }
        rankings.into_iter().zip(candidates).map(|(ranking, docs)| self.rank(ranking, docs)).collect()
    }

    fn topics_at_once(&self) -> usize {
        self.finders.iter().map(Stage::topics_at_once).max().unwrap_or(1)
    }

    fn needs(&self, _: usize) -> usize {
        if self.finders.is_empty() { usize::MAX } else { 0 }
    }
}
