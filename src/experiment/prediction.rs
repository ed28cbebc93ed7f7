//! Predicts how well each topic of a batch does, and checks the predictions against a measure.

use std::collections::HashMap;

use serde::Serialize;

use super::batch::{configured_topics, show_query};
use super::predictors::{Predictor, PredictorScores, RankedQuery, require_plain_words};
use super::tune::objective;
use crate::config::{Home, keys};
use crate::error::Result;
use crate::eval::{Measure, Qrels, Run, correlation, judge};
use crate::index::Index;
use crate::parallel::Workers;
use crate::pipeline::{DocnoList, RANKINGS_AHEAD, Ranking, group_size, rank_group};
use crate::rank::Hit;
use crate::terrier;

/// Each topic's predictions.
pub(crate) struct Predictions {
    /// The topics' ids, in the order of their file.
    pub(crate) topics: Vec<String>,
    /// For each topic, each predictor's value.
    pub(crate) values: Vec<Vec<Option<f64>>>,
    /// What they should predict, if there are judgments.
    pub(crate) actual: Option<ActualPerformance>,
}

/// How well the rankings did.
pub(crate) struct ActualPerformance {
    pub(crate) measure: Measure,
    /// Its value for each topic that is judged.
    pub(crate) values: Vec<Option<f64>>,
}

/// How well one predictor follows the measure.
#[derive(Serialize)]
pub(crate) struct Correlations {
    /// How many topics have both a prediction and judgments.
    pub(crate) topics: usize,
    pub(crate) pearson: Option<f64>,
    pub(crate) spearman: Option<f64>,
    pub(crate) kendall: Option<f64>,
}

struct TopicPrediction {
    values: Vec<Option<f64>>,
    docnos: DocnoList,
    hits: Vec<Hit>,
}

impl Predictions {
    /// Ranks the topics as the home's properties ask. If those name judgments, the first measure is what is predicted.
    pub(crate) fn new(
        index: &Index,
        home: &Home,
        predictors: &[Predictor],
        scores: PredictorScores,
        threads: usize,
    ) -> Result<Self> {
        let properties = &home.properties;
        if predictors.iter().any(|predictor| matches!(predictor, Predictor::Clarity(_))) {
            index.require_direct("the clarity predictor")?;
        }
        let topics = configured_topics(properties)?;
        let ids: Vec<&str> = topics.iter().map(|topic| topic.id.as_str()).collect();
        let objective = if properties.get(&keys::QRELS).is_empty() { None } else { Some(objective(properties)?) };
        let searcher = terrier::searcher(index, home)?;
        for topic in &topics {
            searcher
                .query_of(topic)
                .and_then(|query| require_plain_words(&query))
                .map_err(|error| topic.fault(error))?;
        }
        searcher.check_topics(&ids)?;
        let shows_queries = properties.get(&keys::SHOW_QUERIES);
        properties.check_applied()?;

        let predict = |mut ranking: Ranking| {
            if shows_queries {
                let query = ranking.shared_query(index)?;
                show_query(&ranking.topic.id, &query);
            }
            let query = searcher.query_of(&ranking.topic)?;
            let ranked = RankedQuery::new(index, &query, ranking.hits(index)?)?;
            let values =
                predictors.iter().map(|&predictor| ranked.predict(predictor, scores)).collect::<Result<_>>()?;
            Ok(TopicPrediction { values, docnos: ranking.docnos()?, hits: ranking.hits })
        };
        let workers = Workers::new(threads.min(topics.len()))?;
        let groups = Vec::from_iter(topics.chunks(group_size(&searcher, topics.len(), workers.count())));
        let predict_group = |(): &mut (), group: usize| {
            rank_group(&searcher, groups[group], usize::MAX)?.into_iter().map(predict).collect::<Result<Vec<_>>>()
        };
        let mut values = Vec::new();
        let mut run = Run::named("the run");
        workers.ordered(groups.len(), RANKINGS_AHEAD, predict_group, |group| {
            for topic in group {
                if objective.is_some() {
                    for (docno, hit) in topic.docnos.iter().zip(&topic.hits) {
                        run.push(ids[values.len()], docno, hit.score)?;
                    }
                }
                values.push(topic.values);
            }
            Ok(())
        })?;

        let topics: Vec<String> = ids.into_iter().map(String::from).collect();
        if properties.get(&keys::DROP_SELF_MATCHES) {
            run.drop_self_matches();
        }
        let actual = objective.map(|(qrels, measure)| ActualPerformance::new(&run.sorted()?, &topics, &qrels, measure));
        Ok(Self { actual: actual.transpose()?, topics, values })
    }

    /// The correlations of the predictor with this number, if there are judgments.
    pub(crate) fn correlations(&self, predictor: usize) -> Option<Correlations> {
        let topics = self.values.iter().zip(&self.actual.as_ref()?.values);
        let pairs: Vec<(f64, f64)> = topics.filter_map(|(values, &actual)| values[predictor].zip(actual)).collect();
        Some(Correlations {
            topics: pairs.len(),
            pearson: correlation::pearson(&pairs),
            spearman: correlation::spearman(&pairs),
            kendall: correlation::kendall(&pairs),
        })
    }
}

impl ActualPerformance {
    fn new(run: &Run, topics: &[String], qrels: &Qrels, measure: Measure) -> Result<Self> {
        let evaluation = judge(run, qrels, Some(topics))?;
        let judged_ids = evaluation.topics.keys().map(String::as_str);
        let by_topic: HashMap<&str, f64> = judged_ids.zip(evaluation.per_topic(&measure)).collect();
        let values = topics.iter().map(|id| by_topic.get(qrels.judged_id(id)?).copied()).collect();
        Ok(Self { measure, values })
    }
}
