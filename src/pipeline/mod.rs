//! Stages, which are joined into pipelines. Each takes a topic's [`Ranking`] and returns it changed.
//!
//! | Stage | Changes |
//! |---|---|
//! | [`Retrieve`], [`Fuse`], a [`Run`] | which documents are ranked |
//! | [`Rescore`], [`Proximity`] | their scores |
//! | [`Expand`], [`SequentialDependence`] | the query |
//! | [`Features`] | what is known of each document |
//!
//! Any stage can follow any other. `examples/own_stage.rs` has one of your own.

mod absence;
mod by_topic;
mod coverage;
mod dense;
mod docnos;
mod expand;
mod explain;
mod features;
mod fuse;
mod hybrid;
mod learned;
mod markov;
mod passages;
mod prose;
mod proximity;
mod ranking;
mod rerank;
mod retrieve;
mod rounding;
mod sequential;
mod texts;
mod thin;

use std::sync::Arc;

pub(crate) use absence::{Absence, absence, absences};
pub(crate) use by_topic::{GivenRun, Judgments};
pub(crate) use coverage::TermCoverage;
pub(crate) use dense::{DenseModel, DenseRocchio, DenseScores, DenseSearch};
pub use docnos::DocnoList;
pub use expand::{Expand, Expansion};
pub(crate) use explain::{EntryScore, Explanation, explain};
pub use features::Features;
pub(crate) use features::{EntryKind, Feature};
pub(crate) use fuse::Pool;
pub use fuse::{Fuse, Fusion, Scaling};
pub(crate) use hybrid::HybridSum;
pub(crate) use learned::{Forest, Learned, LearnedModel, feature_table, linear_scores};
pub(crate) use markov::MarkovField;
pub(crate) use passages::{PassageChoice, PassageScores};
pub(crate) use proximity::PairWeight;
pub use proximity::{Dependence, Proximity};
pub use ranking::Ranking;
#[cfg(feature = "python")]
pub(crate) use ranking::check_hits;
pub(crate) use rerank::{PairScorer, PairTexts, Rerank, for_each_score, scores_below};
pub(crate) use retrieve::USUAL_DEPTH;
pub use retrieve::{Rescore, Retrieve};
pub(crate) use rounding::AnseriniScores;
pub use sequential::SequentialDependence;
pub(crate) use texts::score_texts;
pub(crate) use thin::{Cutoff, SiteFilter, WithoutTopic};

use crate::error::{Error, Result, excerpt};
use crate::eval::Run;
use crate::parallel::{Workers, cores};
use crate::query::Syntax;
use crate::topics::Topic;

/// How many rankings each thread may finish before their turn to be taken comes.
pub(crate) const RANKINGS_AHEAD: usize = 32;

/// One step of a retrieval system. Only [`apply`](Self::apply) has to be written.
pub trait Stage: Send + Sync {
    /// Takes one topic's ranking as the stages before left it. For the first stage it is empty.
    fn apply(&self, ranking: Ranking) -> Result<Ranking>;

    /// Like [`apply`](Self::apply), when only the first `count` documents will be read. The others may be left out.
    fn apply_first(&self, ranking: Ranking, count: usize) -> Result<Ranking> {
        let _ = count;
        self.apply(ranking)
    }

    /// How many of the documents that it is given decide the first `count` that it returns. By default, all of them.
    ///
    /// An earlier [`Retrieve`] goes no deeper, which saves time.
    fn needs(&self, count: usize) -> usize {
        let _ = count;
        usize::MAX
    }

    /// Like [`apply_first`](Self::apply_first), for several topics. Write it if they are quicker together.
    fn apply_together(&self, rankings: Vec<Ranking>, count: usize) -> Result<Vec<Ranking>> {
        rankings.into_iter().map(|ranking| self.apply_first(ranking, count)).collect()
    }

    /// How many topics a batch should give [`apply_together`](Self::apply_together). By default, one.
    fn topics_at_once(&self) -> usize {
        1
    }

    /// This stage, and then another.
    fn then(self, next: impl Stage + 'static) -> Pipeline
    where
        Self: Sized + 'static,
    {
        Pipeline(vec![Arc::new(self), Arc::new(next)])
    }

    /// The ranking for a plain text, in which nothing is an operator.
    fn search(&self, text: &str) -> Result<Ranking> {
        self.rank(&Topic::unnamed(text, Syntax::Plain))
    }

    /// The ranking for one topic.
    fn rank(&self, topic: &Topic) -> Result<Ranking> {
        self.apply(Ranking::new(topic.clone()))
    }

    /// Ranks topics on all cores.
    fn run(&self, topics: &[Topic]) -> Result<Run> {
        let mut ids = foldhash::HashSet::default();
        if let Some(again) = topics.iter().find(|topic| !ids.insert(&topic.id)) {
            return Err(Error::invalid(format!("topic {} comes twice; give each its own id", excerpt(&again.id))));
        }
        let mut run = Run::named("the run");
        let workers = Workers::new(cores().min(topics.len()))?;
        let groups = Vec::from_iter(topics.chunks(group_size(self, topics.len(), workers.count())));
        let rank = |(): &mut (), number: usize| {
            let rankings = rank_group(self, groups[number], usize::MAX)?;
            rankings.into_iter().map(|ranking| Ok((ranking.docnos()?, ranking))).collect::<Result<Vec<_>>>()
        };
        workers.ordered(groups.len(), RANKINGS_AHEAD, rank, |rankings| {
            for (docnos, ranking) in rankings {
                for (docno, hit) in docnos.iter().zip(&ranking.hits) {
                    run.push(&ranking.topic.id, docno, hit.score)?;
                }
            }
            Ok(())
        })?;
        run.asked = Some(topics.iter().map(|topic| topic.id.clone()).collect());
        run.sorted()
    }
}

/// How many of some topics to rank together, so that each thread has some, unless the stage wants them all.
pub(crate) fn group_size(stage: &(impl Stage + ?Sized), topics: usize, threads: usize) -> usize {
    match stage.topics_at_once() {
        usize::MAX => topics.max(1),
        wanted => wanted.min(topics.div_ceil(threads)).max(1),
    }
}

/// The rankings of some topics. An error names the topic that it arose in.
pub(crate) fn rank_group(stage: &(impl Stage + ?Sized), topics: &[Topic], count: usize) -> Result<Vec<Ranking>> {
    let start = |topic: &Topic| Ranking::new(topic.clone());
    let alone = |topic: &Topic| {
        stage
            .apply_first(start(topic), count)
            .map_err(|error| if error.is_bad_request() { topic.fault(error) } else { error })
    };
    if let [topic] = topics {
        return Ok(vec![alone(topic)?]);
    }
    stage.apply_together(topics.iter().map(start).collect(), count).map_err(|error| {
        let is_of_a_topic = error.is_bad_request();
        topics.iter().take_while(|_| is_of_a_topic).find_map(|topic| alone(topic).err()).unwrap_or(error)
    })
}

/// What a stage that is written for several topics gives for one.
fn apply_alone(stage: &impl Stage, ranking: Ranking, count: usize) -> Result<Ranking> {
    Ok(stage.apply_together(vec![ranking], count)?.swap_remove(0))
}

/// Stages, one after another. It is a stage itself, and its clones share their stages.
#[derive(Clone, Default)]
pub struct Pipeline(Vec<Arc<dyn Stage>>);

impl Pipeline {
    pub(crate) fn push(&mut self, stage: impl Stage + 'static) {
        self.0.push(Arc::new(stage));
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}

impl Stage for Pipeline {
    fn apply(&self, ranking: Ranking) -> Result<Ranking> {
        self.apply_first(ranking, usize::MAX)
    }

    fn apply_first(&self, mut ranking: Ranking, count: usize) -> Result<Ranking> {
        for (number, stage) in self.0.iter().enumerate() {
            ranking = stage.apply_first(ranking, needed_by(&self.0[number + 1..], count))?;
        }
        Ok(ranking)
    }

    fn needs(&self, count: usize) -> usize {
        needed_by(&self.0, count)
    }

    fn apply_together(&self, mut rankings: Vec<Ranking>, count: usize) -> Result<Vec<Ranking>> {
        for (number, stage) in self.0.iter().enumerate() {
            rankings = stage.apply_together(rankings, needed_by(&self.0[number + 1..], count))?;
        }
        Ok(rankings)
    }

    fn topics_at_once(&self) -> usize {
        self.0.iter().map(Stage::topics_at_once).max().unwrap_or(1)
    }
}

fn needed_by(stages: &[Arc<dyn Stage>], count: usize) -> usize {
    stages.iter().rev().fold(count, |count, stage| stage.needs(count))
}

/// So that one stage can stand in several places.
impl<S: Stage + ?Sized> Stage for Arc<S> {
    fn apply(&self, ranking: Ranking) -> Result<Ranking> {
        (**self).apply(ranking)
    }

    fn apply_first(&self, ranking: Ranking, count: usize) -> Result<Ranking> {
        (**self).apply_first(ranking, count)
    }

    fn needs(&self, count: usize) -> usize {
        (**self).needs(count)
    }

    fn apply_together(&self, rankings: Vec<Ranking>, count: usize) -> Result<Vec<Ranking>> {
        (**self).apply_together(rankings, count)
    }

    fn topics_at_once(&self) -> usize {
        (**self).topics_at_once()
    }
}

impl Stage for Run {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        if ranking.topic.id.is_empty() {
            return Err(Error::in_file(self.path(), "a run is by topic, and this query has no topic id"));
        }
        ranking.start_with_rows(self.ranking(&ranking.topic.id))?;
        Ok(ranking)
    }

    fn needs(&self, _: usize) -> usize {
        0
    }
}
