//! Features of ranked documents, for learning to rank.

use std::collections::HashMap;
use std::sync::Arc;

use super::{GivenRun, Proximity, Ranking, Stage};
use crate::error::{Error, Result, excerpt};
use crate::index::{DocId, Index};
use crate::model::tabulated::ScoreTable;
use crate::model::{Model, Scorer, Statistics};
use crate::query::{Entry, Operator, Query, Requirement};
use crate::rank::{BoundQuery, Hit, ModelChoice, Prior};
use crate::simd::Simd;

/// Which entries a model is summed over.
#[derive(Clone)]
pub(crate) enum EntryKind {
    Retrieving,
    Tagged(String),
    Words,
    Ordered,
    Unordered,
}

#[derive(Clone)]
pub(crate) enum Feature {
    FirstScore,
    Model(EntryKind, Model),
    Dense(super::DenseModel),
    OfDocument(Model),
    Modifier(Proximity),
    Prior(Prior),
    GivenScore(Arc<GivenRun>),
}

impl Feature {
    fn values(&self, index: &Index, query: &Query, ranking: &Ranking) -> Result<Vec<f64>> {
        let docs = ranking.docs();
        match self {
            Self::FirstScore => Ok(ranking.hits.iter().map(|hit| hit.score).collect()),
            Self::Model(which, model) => {
                let retrieves = query.retrieves();
                let wanted = |entry: &Entry| {
                    entry.requirement != Requirement::Forbidden
                        && match which {
                            EntryKind::Retrieving => retrieves(entry),
                            EntryKind::Tagged(tag) => entry.tags.iter().any(|own| **own == **tag),
                            EntryKind::Words => matches!(entry.operator, Operator::Word { .. }),
                            EntryKind::Ordered => matches!(entry.operator, Operator::Ordered(..)),
                            EntryKind::Unordered => matches!(entry.operator, Operator::Unordered(..)),
                        }
                };
                BoundQuery::new(index, query, ModelChoice::Only(model, &wanted))?.score(&docs)
            }
            Self::Dense(model) => model.feature(ranking),
            Self::OfDocument(model) => docs.iter().map(|&doc| once(index, model, doc)).collect(),
            Self::Modifier(modifier) => {
                let mut blank: Vec<Hit> = docs.iter().map(|&doc| Hit { doc, score: 0.0 }).collect();
                modifier.modify_for(query, &mut blank)?;
                Ok(blank.iter().map(|hit| hit.score).collect())
            }
            Self::Prior(prior) => Ok(docs.iter().map(|&doc| prior.of(doc)).collect()),
            Self::GivenScore(run) => {
                let given: HashMap<DocId, f64> =
                    run.get(&ranking.topic.id)?.iter().map(|hit| (hit.doc, hit.score)).collect();
                let score = |doc: &DocId| match given.get(doc) {
                    Some(score) => Ok(score.clamp(f64::MIN, f64::MAX)),
                    None => {
                        Err(Error::invalid(format!("the given run has no score for {}", excerpt(&index.docno(*doc)?))))
                    }
                };
                docs.iter().map(score).collect()
            }
        }
    }
}

/// A model's score for a term that the collection has once, in this document and in each of its fields.
fn once(index: &Index, model: &Model, doc: DocId) -> Result<f64> {
    let lengths = index.lengths(doc)?;
    let term = |tokens: u64| Statistics::new(index.documents() as f64, tokens as f64, 1.0, 1.0);
    let in_each_field = || (1..lengths.len()).map(|column| term(index.field_tokens(column - 1))).collect();
    let whole = Statistics { mean_length: index.mean_length(), ..term(index.tokens()) };
    let mut score = [0.0];
    match (model.field_scorer(&whole, in_each_field), &model.function) {
        (Some(scorer), _) => {
            let total = scorer.needs_totals().then_some(&lengths[0]);
            let columns: Vec<_> = lengths[1..].iter().chain(total).map(|&length| vec![length]).collect();
            scorer.score_each(Simd::best(), &vec![vec![1]; columns.len()], &columns, &mut score);
        }
        (None, Some(function)) => {
            score[0] = Arc::new(ScoreTable::new(&**function, &whole, &[1], &lengths[..1])?).score(1, lengths[0])
        }
        (None, None) => score[0] = model.scorer(&whole).score(1, lengths[0]),
    }
    if !score[0].is_finite() {
        let docno = excerpt(&index.docno(doc)?);
        return Err(Error::invalid(format!(
            "a model has no finite score for {docno} with tf, df and cf of 1; guard against that"
        )));
    }
    Ok(score[0])
}

/// Gives each ranked document more [features](Ranking::features), for a later stage or for learning to rank.
#[derive(Clone)]
pub struct Features {
    pub(crate) index: Index,
    pub(crate) named: Vec<(String, Feature)>,
}

impl Features {
    /// The score of each of some models.
    pub fn new(index: &Index, models: impl IntoIterator<Item = Model>) -> Self {
        let feature = |(number, model)| (format!("model {number}"), Feature::Model(EntryKind::Retrieving, model));
        Self { index: index.clone(), named: (1..).zip(models).map(feature).collect() }
    }
}

impl Stage for Features {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        let query = ranking.shared_query(&self.index)?;
        ranking.hits(&self.index)?;
        // New values must line up with the earlier ones.
        ranking.feature_columns()?;
        for (name, feature) in &self.named {
            let values = feature.values(&self.index, &query, &ranking)?;
            for (hit, value) in ranking.hits.iter().zip(values) {
                ranking.features.rows.entry(hit.doc).or_default().push(value);
            }
            ranking.features.names.push(name.clone());
        }
        Ok(ranking)
    }

    fn needs(&self, count: usize) -> usize {
        count
    }
}
