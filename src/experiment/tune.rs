//! A sweep over a grid of settings. The index, the topics and the judgments are read once, rankings
//! stay in memory, and they go no deeper than the measure looks.

use std::path::Path;

use foldhash::HashMap;
use indicatif::ProgressBar;

use super::batch::{check_queries, configured_topics, settled};
use super::folds::Folds;
use super::{BatchRetrieval, BatchSummary, Grid, Tuning};
use crate::config::{Home, Properties, keys, main_name};
use crate::error::{Error, Result};
use crate::eval::{Judged, Measure, Qrels, TieOrder};
use crate::index::{DocId, Index};
use crate::parallel::Workers;
use crate::pipeline::{Ranking, Stage};
use crate::rank::Hit;
use crate::terrier::{SearchFiles, SearchJob, Searcher};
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
        Ok(Judged { ranking, grades: self.grades.clone() })
    }
}

/// The first `length` documents, or enough of them to settle `measure` whatever order ties take.
fn ranking(index: &Index, searcher: &Searcher, topic: &Topic, length: usize, measure: &Measure) -> Result<Vec<Hit>> {
    let first = |count: usize| -> Result<Vec<Hit>> {
        let mut ranking = searcher.apply_first(Ranking::new(topic.clone()), count)?;
        ranking.hits.truncate(count);
        ranking.hits(index)?;
        Ok(ranking.hits)
    };
    let order = measure.order();
    if let Some(depth) = measure.depth().filter(|&depth| depth < length / 4) {
        let hits = first(2 * depth + 2)?;
        if hits.get(2 * depth + 1).is_none_or(|last| order.key(last.score) < order.key(hits[depth].score)) {
            return Ok(hits);
        }
    }
    first(length)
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
    let mut scores = Vec::new();
    let bar = if batch.show_progress { ProgressBar::new(grid.points() as u64) } else { ProgressBar::hidden() };
    for point in 0..grid.points() {
        let home = grid.home_at(point, &home)?;
        let own = scores.push_mut(Vec::new());
        let searcher = files.searcher(index, &home, SearchJob::Retrieve)?;
        let score = |(): &mut (), topic: usize| {
            let Some(judgments) = &judgments[topic] else { return Ok(0.0) };
            let hits = ranking(index, &searcher, &topics[topic], length, &measure)?;
            Ok(measure.of(&judgments.judge(index, hits, measure.order())?))
        };
        workers.ordered(topics.len(), usize::MAX, score, |score| {
            own.push(score);
            Ok(())
        })?;
        bar.inc(1);
    }
    bar.finish_and_clear();
    let tuning = folds.cross_validate(grid, &measure, &scores);
    let summary = batch.run_topics(index, &home, length, topics.clone(), Some(&tuning))?;
    Ok((tuning, summary))
}
