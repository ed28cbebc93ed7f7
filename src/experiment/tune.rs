//! A sweep over a grid of settings. The index, the topics and the judgments are read once, rankings
//! stay in memory, and they go no deeper than the measure looks.

use std::path::Path;

use foldhash::HashMap;
use indicatif::ProgressBar;

use super::batch::{check_queries, configured_topics, settled};
use super::folds::Folds;
use super::{BatchRetrieval, BatchSummary, Grid, Tuning, ascent};
use crate::config::{Home, Properties, keys, main_name};
use crate::error::{Error, Result};
use crate::eval::{Judged, Measure, Qrels, TieOrder};
use crate::index::{DocId, Index};
use crate::parallel::Workers;
use crate::pipeline::{Ranking, Stage, feature_table, group_size, linear_scores, rank_group};
use crate::rank::{Hit, sort_hits};
use crate::terrier::{SearchFiles, SearchJob, Searcher, added_stages};
use crate::topics::Topic;

/// The judgments that `properties` name, and the first measure.
pub(super) fn objective(properties: &Properties) -> Result<(Qrels, Measure)> {
    let qrels = match properties.get(&keys::QRELS).as_str() {
        "" => return Err(Error::invalid("tuning needs judgments; add --qrels FILE, or set trec.qrels")),
        path => Qrels::read(Path::new(path))?,
    };
    let measure = Measure::list(&[properties.get(&keys::MEASURES)])?.into_iter().next();
    let measure = measure.ok_or_else(|| Error::invalid("tuning needs a measure; add --measure AP"))?;
    measure.require_mean()?;
    measure.check(&qrels)?;
    Ok((qrels, measure))
}

/// One topic's judgments, by docid.
struct TopicJudgments {
    by_doc: HashMap<DocId, i32>,
    grades: Vec<i32>,
    /// The document to ignore, because it is the query.
    own_doc: Option<DocId>,
}

impl TopicJudgments {
    fn new(index: &Index, qrels: &Qrels, id: &str, drops_self: bool) -> Result<Option<Self>> {
        let Some(judged_id) = qrels.judged_id(id) else { return Ok(None) };
        let mut by_doc = HashMap::default();
        for (docno, grade) in qrels.grades(judged_id) {
            if let Some(doc) = index.find(docno)? {
                by_doc.insert(doc, grade);
            }
        }
        let own_doc = if drops_self { index.find(id)? } else { None };
        Ok(Some(Self { by_doc, grades: qrels.judge(judged_id, std::iter::empty()).grades, own_doc }))
    }

    /// Ties are put in the order that evaluating a run file would give them, where that can matter.
    fn judge(&self, index: &Index, mut hits: Vec<Hit>, order: TieOrder) -> Result<Judged> {
        hits.retain(|hit| Some(hit.doc) != self.own_doc);
        let mut ranking = Vec::with_capacity(hits.len());
        for tied in hits.chunk_by(|a, b| order.key(a.score) == order.key(b.score)) {
            let start = ranking.len();
            ranking.extend(tied.iter().map(|hit| self.by_doc.get(&hit.doc).copied()));
            if ranking[start..].iter().any(|grade| *grade != ranking[start]) {
                let named =
                    tied.iter().zip(ranking.drain(start..)).map(|(hit, grade)| Ok((index.docno(hit.doc)?, grade)));
                let mut named = named.collect::<Result<Vec<_>>>()?;
                named.sort_by(|a, b| order.break_tie(&a.0, &b.0));
                ranking.extend(named.into_iter().map(|(_, grade)| grade));
            }
        }
        Ok(Judged { ranking, grades: self.grades.clone(), by_subtopic: None })
    }
}

/// Topics, and how their rankings are judged.
struct GridRun<'a> {
    index: &'a Index,
    topics: &'a [Topic],
    qrels: &'a Qrels,
    judgments: Vec<Option<TopicJudgments>>,
    measure: Measure,
    /// The most documents of a ranking that count.
    length: usize,
    workers: Workers,
}

impl GridRun<'_> {
    /// What `work` makes of each topic's number, and of the first `count` documents of its ranking.
    fn for_each<T: Send>(
        &self,
        searcher: &Searcher,
        count: usize,
        work: impl Fn(usize, Ranking) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let size = group_size(searcher, self.topics.len(), self.workers.count());
        let groups = Vec::from_iter(self.topics.chunks(size));
        let results = self.workers.map(groups.len(), |group| {
            let rankings = rank_group(searcher, groups[group], count)?;
            rankings
                .into_iter()
                .zip(group * size..)
                .map(|(ranking, topic)| work(topic, ranking))
                .collect::<Result<Vec<_>>>()
        })?;
        Ok(results.into_iter().flatten().collect())
    }

    fn score(&self, topic: usize, mut hits: Vec<Hit>) -> Result<f64> {
        let Some(judgments) = &self.judgments[topic] else { return Ok(0.0) };
        hits.truncate(self.length);
        let judged = if self.measure.needs_subtopics() {
            hits.retain(|hit| Some(hit.doc) != judgments.own_doc);
            self.judge_by_docno(topic, &hits)?
        } else {
            judgments.judge(self.index, hits, self.measure.order())?
        };
        Ok(self.measure.of(&judged))
    }

    /// This is slower than judging by docid, but keeps the subtopics.
    fn judge_by_docno(&self, topic: usize, hits: &[Hit]) -> Result<Judged> {
        let id = &self.topics[topic].id;
        let docnos = hits.iter().map(|hit| self.index.docno(hit.doc)).collect::<Result<Vec<_>>>()?;
        let rows = docnos.iter().zip(hits).map(|(docno, hit)| (docno.as_str(), hit.score)).collect();
        Ok(self.qrels.judge_scores(self.qrels.judged_id(id).unwrap_or(id), rows, self.measure.order()))
    }

    /// Each topic's score. Rankings go only deep enough to settle it, whatever order ties take.
    fn scores(&self, searcher: &Searcher) -> Result<Vec<f64>> {
        let order = self.measure.order();
        let depth = self.measure.depth().filter(|&depth| depth < self.length / 4);
        let count = depth.map_or(self.length, |depth| 2 * depth + 2);
        self.for_each(searcher, count, |topic, mut ranking| {
            ranking.hits.truncate(count);
            let hits = &ranking.hits;
            if depth.is_some_and(|depth| {
                hits.get(count - 1).is_some_and(|last| order.key(last.score) >= order.key(hits[depth].score))
            }) {
                ranking = searcher.apply_first(Ranking::new(self.topics[topic].clone()), self.length)?;
            }
            ranking.hits(self.index)?;
            self.score(topic, ranking.hits)
        })
    }

    /// Learns each fold's weights on the others. They are the points of the grid that it returns.
    fn learn(&self, untrained: &Searcher, folds: &Folds, normalises: bool) -> Result<Tuning> {
        let tables = self
            .for_each(untrained, usize::MAX, |_, ranking| Ok((ranking.docs(), feature_table(&ranking, normalises)?)))?;
        let score = |topic: usize, weights: &[f64]| {
            let (docs, columns) = &tables[topic];
            let mut hits = Vec::from_iter(
                docs.iter().zip(linear_scores(columns, weights)).map(|(&doc, score)| Hit { doc, score }),
            );
            sort_hits(self.index, &mut hits)?;
            self.score(topic, hits)
        };
        let mut learned = Vec::new();
        let mut scores = Vec::new();
        for training in folds.training_sets() {
            let merit = |weights: &[f64]| {
                let scores = training.iter().map(|&topic| score(topic, weights)).collect::<Result<Vec<_>>>()?;
                Ok(self.measure.direction() * self.measure.combine(scores.into_iter()))
            };
            let weights = ascent::learn(tables[0].1.len(), &self.workers, merit)?;
            scores.push(self.workers.map(self.topics.len(), |topic| score(topic, &weights))?);
            learned.push(Vec::from_iter(weights.iter().map(f64::to_string)).join(" "));
        }
        let grid = Grid { axes: vec![(keys::LEARNED_WEIGHTS.name.into(), learned)] };
        Ok(folds.with_choices(grid, &self.measure, &scores, (0..scores.len()).collect()))
    }
}

/// Tries each point of `grid`, and writes the run in which each topic has the point that was best on the other folds.
pub(crate) fn tune(index: &Index, home: &Home, grid: Grid, batch: &BatchRetrieval) -> Result<(Tuning, BatchSummary)> {
    let (home, length) = settled(index, home)?;
    let topics = configured_topics(&home.properties)?;
    let (qrels, measure) = objective(&home.properties)?;
    let ids: Vec<&str> = topics.iter().map(|topic| topic.id.as_str()).collect();
    let folds = Folds::configured(&home.properties, &ids, &qrels)?;
    let drops_self = home.properties.get(&keys::DROP_SELF_MATCHES);
    let judgments =
        ids.iter().map(|id| TopicJudgments::new(index, &qrels, id, drops_self)).collect::<Result<Vec<_>>>()?;
    if judgments.iter().flatten().all(|topic| topic.by_doc.is_empty()) {
        return Err(Error::in_file(
            qrels.path(),
            "none of its documents is in the index; are those the right judgments?",
        ));
    }
    if let Some((name, _)) = grid.axes.iter().find(|(name, _)| home.properties.used().contains_key(&*main_name(name))) {
        return Err(Error::invalid(format!("{name} is not a parameter of ranking, and cannot be tuned")));
    }
    let files = SearchFiles::default();
    for point in 0..grid.points() {
        let home = grid.home_at(point, &home)?;
        let searcher = files.searcher(index, &home, SearchJob::Retrieve)?;
        if point == 0 || home.properties.check_applied().is_err() {
            check_queries(&topics, &searcher)?;
            home.properties.check_applied()?;
        }
    }

    let workers = Workers::new(batch.threads)?;
    let sweep = GridRun { index, topics: &topics, qrels: &qrels, judgments, measure, length, workers };
    let searcher_at = |point| files.searcher(index, &grid.home_at(point, &home)?, SearchJob::Retrieve);
    let tuning = if grid.learns() {
        if grid.points() > 1 || added_stages(&grid.home_at(0, &home)?.properties) != ["learned"] {
            return Err(Error::invalid(
                "weights are learned for the last stage, and with nothing else tuned; tune the rest first",
            ));
        }
        let normalises = home.properties.clone().get(&keys::LEARNED_NORMALISES.defaulting_to("true"));
        sweep.learn(&searcher_at(0)?, &folds, normalises)?
    } else {
        let bar = if batch.show_progress { ProgressBar::new(grid.points() as u64) } else { ProgressBar::hidden() };
        let at = |point| sweep.scores(&searcher_at(point)?).inspect(|_| bar.inc(1));
        let scores = (0..grid.points()).map(at).collect::<Result<Vec<_>>>()?;
        bar.finish_and_clear();
        folds.cross_validate(grid.clone(), &sweep.measure, &scores)
    };
    let summary = batch.run_topics(index, &home, length, topics.clone(), Some(&tuning))?;
    Ok((tuning, summary))
}
