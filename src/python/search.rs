//! Batches of queries. Hits go to Python as columns.

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::calls::{NamedValues, call, home, raise};
use super::read::{Column, Snapshot, find, strings};
use crate::config::{Home, could_be_parameter, is_model_parameter, keys};
use crate::index::{DocId, Index};
use crate::matching::DocumentSet;
use crate::parallel::{Workers, cores};
use crate::pipeline::{DocnoList, Ranking, Stage, USUAL_DEPTH, check_hits, group_size, rank_group};
use crate::query::{Condition, Syntax, rewritten};
use crate::rank::Hit;
use crate::terrier::{SearchJob, default_model_for};
use crate::topics::Topic;
use crate::{Error, Result};

/// Queries run in rounds of about this long, between which Ctrl-C is heard.
const ROUND: Duration = Duration::from_millis(50);

/// Its id, its text, the name of its syntax, and its dense vector as bytes.
#[derive(FromPyObject)]
pub(super) struct PyTopic(String, String, String, Option<Vec<u8>>);

impl PyTopic {
    fn fault(&self, error: Error) -> Error {
        let Self(id, text, syntax, _) = self;
        let is_guessed = syntax == "auto" && Syntax::guess(text) != Syntax::Plain;
        let cure = if is_guessed { " (if it is plain text, give syntax='plain')" } else { "" };
        Error::invalid(error.within(format!("query {id}")).problem().followed_by(cure))
    }

    fn topic(&self) -> Result<Topic> {
        let Self(id, text, syntax, vector) = self;
        let syntax = match &**syntax {
            "plain" => Syntax::Plain,
            "classic" => Syntax::Classic,
            "matchop" => Syntax::Matchop,
            "weighted" => Syntax::Weighted,
            "auto" => Syntax::guess(text),
            _ => return Err(Error::invalid("syntax must be plain, classic, matchop or auto")),
        };
        let vector = vector.as_deref().map(bytemuck::pod_collect_to_vec);
        Ok(Topic { syntax: syntax.unless_rewritten(text), vector, ..Topic::new(id, text) })
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(super) struct SearchOptions {
    controls: NamedValues,
    threads: Option<usize>,
    /// Whether it is an error if no stage reads the queries' dense vectors.
    insists_on_vectors: bool,
}

impl SearchOptions {
    fn home(&self, index: &Index, properties: &NamedValues) -> Result<Home> {
        let mut home = home(properties, &self.controls)?;
        default_model_for(index, &mut home.properties).map(|()| home)
    }

    /// Runs `work` on each topic without the GIL, and gives each result in turn to `sink`, with it.
    fn run<T: Send>(
        &self,
        py: Python,
        topics: &[PyTopic],
        work: impl Fn(usize, Topic) -> Result<T> + Sync,
        sink: impl FnMut(T),
    ) -> PyResult<()> {
        let one = |places: Range<usize>| {
            let topic = &topics[places.start];
            Ok(vec![topic.topic().and_then(|own| work(places.start, own)).map_err(|error| topic.fault(error))?])
        };
        self.run_groups(py, topics.len(), 1, one, sink)
    }

    fn threads(&self) -> usize {
        self.threads.unwrap_or_else(cores).max(1)
    }

    /// The same, for the places of `size` topics at a time.
    fn run_groups<T: Send>(
        &self,
        py: Python,
        topics: usize,
        size: usize,
        work: impl Fn(Range<usize>) -> Result<Vec<T>> + Sync,
        mut sink: impl FnMut(T),
    ) -> PyResult<()> {
        let groups = topics.div_ceil(size);
        let workers = Workers::new(self.threads().min(groups)).map_err(raise)?;
        let mut first = 0;
        let mut round = workers.count();
        while first < groups {
            let started = Instant::now();
            let count = round.min(groups - first);
            let one = |place: usize| work((first + place) * size..topics.min((first + place + 1) * size));
            call(py, || workers.map(count, one))?.into_iter().flatten().for_each(&mut sink);
            py.check_signals()?;
            first += count;
            round = if started.elapsed() < ROUND { 2 * round } else { round };
        }
        Ok(())
    }
}

#[derive(IntoPyObject)]
pub(super) struct Hits<'py> {
    /// How many hits each query has.
    counts: Column<'py, i64>,
    docid: Column<'py, i64>,
    docno: Column<'py, Py<PyAny>>,
    score: Column<'py, f64>,
}

/// The only docnos to search, for all topics or for each.
#[derive(FromPyObject)]
pub(super) enum SearchedDocnos {
    Shared(Vec<String>),
    Each(Vec<Vec<String>>),
}

fn listed(index: &Index, docnos: &[String]) -> Result<Condition> {
    let docs = docnos.iter().map(|docno| find(index, docno)).collect::<Result<Vec<_>>>()?;
    Ok(Condition::Listed(DocumentSet::of(index, docs.into_iter()).0.into()))
}

#[pyfunction]
pub(super) fn rank<'py>(
    py: Python<'py>,
    snapshot: &Snapshot,
    topics: Vec<PyTopic>,
    options: SearchOptions,
    depth: usize,
    within: Option<SearchedDocnos>,
) -> PyResult<Hits<'py>> {
    let index = &*snapshot.index;
    let depth = if depth == 0 { usize::MAX } else { depth };
    if let Some(name) = [keys::DEPTH.name, keys::END.name].iter().find(|name| options.controls.contains_key(**name)) {
        return Err(raise(Error::invalid(format!("give the depth as k or num_results, and not as {name}"))));
    }
    // Feedback and proximity see the usual 1000 documents, so a shallow ranking is the top of a deep one.
    // A walk of a graph would then keep 1000 in hand.
    let is_approximate = options.controls.contains_key(keys::APPROXIMATE.name);
    let deeper = (depth > USUAL_DEPTH || is_approximate)
        .then(|| (keys::DEPTH.name.into(), if depth == usize::MAX { 0 } else { depth }.to_string()));
    let home = call(py, || options.home(index, &deeper.into_iter().collect()))?;
    let searcher = call(py, || snapshot.searcher(&home, SearchJob::Retrieve))?;
    call(py, || home.properties.check_applied())?;
    if options.insists_on_vectors && !searcher.uses_vectors {
        return Err(raise(Error::invalid("vectors= has no effect; give the model Dense or Hybrid, or leave it out")));
    }
    let mut counts = Vec::new();
    let mut docids = Vec::new();
    let mut docnos = Vec::new();
    let mut scores = Vec::new();
    let shared = match &within {
        Some(SearchedDocnos::Shared(docnos)) => Some(call(py, || listed(index, docnos))?),
        _ => None,
    };
    let finish = |mut ranking: Ranking| {
        ranking.hits.truncate(depth);
        ranking.hits(index)?;
        Ok((ranking.docnos()?, ranking.hits))
    };
    let alone = |place: usize| {
        let within = match &within {
            Some(SearchedDocnos::Each(docnos)) => Some(listed(index, &docnos[place])?),
            _ => shared.clone(),
        };
        searcher.apply_within(Ranking::new(topics[place].topic()?), depth, within)
    };
    let work = |places: Range<usize>| {
        let rankings = if places.len() == 1 {
            vec![alone(places.start).map_err(|error| topics[places.start].fault(error))?]
        } else {
            rank_group(&searcher, &topics[places].iter().map(PyTopic::topic).collect::<Result<Vec<_>>>()?, depth)?
        };
        rankings.into_iter().map(finish).collect()
    };
    let size = if within.is_some() { 1 } else { group_size(&searcher, topics.len(), options.threads()) };
    options.run_groups(py, topics.len(), size, work, |(own, hits): (DocnoList, Vec<Hit>)| {
        docnos.extend(strings(py, &own));
        counts.push(hits.len() as i64);
        docids.extend(hits.iter().map(|hit| hit.doc.0 as i64));
        scores.extend(hits.iter().map(|hit| hit.score));
    })?;
    Ok(Hits {
        counts: counts.into_pyarray(py),
        docid: docids.into_pyarray(py),
        docno: docnos.into_pyarray(py),
        score: scores.into_pyarray(py),
    })
}

/// Docnos and their scores, best first.
#[derive(FromPyObject)]
pub(super) struct Given(Vec<String>, Vec<f64>);

impl Given {
    /// They stay in the order given.
    fn ranking(&self, index: &Index, topic: Topic) -> Result<Ranking> {
        let Self(docnos, scores) = self;
        let hit = |(docno, &score): (&String, &f64)| Ok(Hit { doc: find(index, docno)?, score });
        let hits = docnos.iter().zip(scores).map(hit).collect::<Result<Vec<_>>>()?;
        check_hits(index, &hits)?;
        let mut ranking = Ranking::new(topic);
        ranking.start_with(index, hits);
        Ok(ranking)
    }
}

/// For each topic, the scores of some documents of `texts`, by the statistics of `snapshot`.
#[pyfunction]
pub(super) fn score_texts(
    py: Python,
    snapshot: &Snapshot,
    topics: Vec<PyTopic>,
    texts: &Snapshot,
    docnos: Vec<Vec<String>>,
    options: SearchOptions,
) -> PyResult<Vec<Vec<f64>>> {
    let home = call(py, || options.home(&snapshot.index, &NamedValues::new()))?;
    let searcher = call(py, || snapshot.searcher(&home, SearchJob::Rescore))?;
    call(py, || home.properties.check_applied())?;
    let work = |place: usize, topic: Topic| {
        let docs = docnos[place].iter().map(|docno| find(&texts.index, docno)).collect::<Result<Vec<_>>>()?;
        searcher.score_texts(&topic, &texts.index, &docs)
    };
    let mut all = Vec::new();
    options.run(py, &topics, work, |scores| all.push(scores))?;
    Ok(all)
}

/// Those of some controls that belong to the model.
#[pyfunction]
pub(super) fn model_controls(mut controls: NamedValues) -> NamedValues {
    controls.retain(|name, _| is_model_parameter(name) || could_be_parameter(name) || name == keys::PRESET.name);
    controls
}

#[derive(IntoPyObject)]
pub(super) enum Reranked {
    Columns(Vec<Vec<f64>>),
    Query(String),
}

/// For each topic and its given hits: their `"scores"`, the `"query"` that they expand it to, or these features.
#[pyfunction]
pub(super) fn rerank(
    py: Python,
    snapshot: &Snapshot,
    topics: Vec<PyTopic>,
    given: Vec<Given>,
    options: SearchOptions,
    wanted: Vec<String>,
) -> PyResult<Vec<Reranked>> {
    let index = &*snapshot.index;
    let is = |name: &str| wanted == [name];
    let listed = (!is("scores") && !is("query")).then(|| (keys::FEATURES.name.into(), wanted.join(";")));
    let home = call(py, || options.home(index, &listed.clone().into_iter().collect()))?;
    let (searcher, features) = call(py, || {
        let searcher = snapshot.searcher(&home, if is("scores") { SearchJob::Rescore } else { SearchJob::Rewrite })?;
        let features = listed.map(|_| searcher.features()).transpose()?;
        if features.is_some()
            && let Some(name) =
                options.controls.keys().find(|name| is_model_parameter(name) && !name.starts_with(keys::FORMULA.name))
        {
            return Err(Error::invalid(format!(
                "each feature has its own parameters; give {name} in brackets, as in WMODEL:BM25(bm25.b=0.4)"
            )));
        }
        home.properties.check_applied()?;
        Ok((searcher, features))
    })?;
    let work = |place: usize, topic: Topic| {
        let before = given[place].ranking(index, topic)?;
        let docs = before.docs();
        let mut ranking = searcher.apply(before)?;
        if is("scores") {
            let scores: HashMap<DocId, f64> = ranking.hits.iter().map(|hit| (hit.doc, hit.score)).collect();
            return Ok(Reranked::Columns(vec![docs.iter().map(|doc| scores[doc]).collect()]));
        }
        let Some(features) = &features else {
            let query = ranking.shared_query(index)?;
            return rewritten(&query.entries, &index.schema().analysis.tokeniser).map(Reranked::Query);
        };
        let ranking = features.apply(ranking)?;
        let columns = ranking.feature_columns()?;
        // The library has them in Terrier's order of kinds.
        let names = &ranking.features.names;
        let column =
            |name: &String| names.iter().position(|own| own == name.trim()).map(|place| columns[place].clone());
        wanted
            .iter()
            .map(column)
            .collect::<Option<_>>()
            .map(Reranked::Columns)
            .ok_or_else(|| Error::invalid("give each feature as an item of its own"))
    };
    let mut all = Vec::new();
    options.run(py, &topics, work, |one| all.push(one)).map(|()| all)
}
