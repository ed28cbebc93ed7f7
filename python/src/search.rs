//! Batches of queries. Hits go to Python as columns.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use numpy::IntoPyArray;
use patterdale::config::{Home, is_model_parameter, keys};
use patterdale::index::Index;
use patterdale::parallel::{Workers, cores};
use patterdale::query::{Query, Syntax, rewritten};
use patterdale::rank::{Answer, Hit};
use patterdale::terrier::default_model_for;
use patterdale::{Error, Result, terrier};
use pyo3::prelude::*;

use crate::calls::{Settings, call, home, raise};
use crate::read::{Column, Docnos, Snapshot, find};

/// Queries run in rounds of about this long, between which Ctrl-C is heard.
const ROUND: Duration = Duration::from_millis(50);

#[derive(FromPyObject)]
pub struct Topic(String, String, String);

impl Topic {
    fn fault(&self, error: Error) -> Error {
        let Self(id, text, syntax) = self;
        let is_guessed = syntax == "auto" && Syntax::guess(text) != Syntax::Plain;
        let cure = if is_guessed { " (if it is plain text, give syntax='plain')" } else { "" };
        Error::invalid(format!("query {id}: {error}{cure}"))
    }

    fn query(&self) -> Result<Query> {
        let Self(id, text, syntax) = self;
        let syntax = match &**syntax {
            "plain" => Syntax::Plain,
            "classic" => Syntax::Classic,
            "matchop" => Syntax::Matchop,
            "weighted" => Syntax::Weighted,
            "auto" => Syntax::guess(text),
            _ => return Err(Error::invalid("syntax must be plain, classic, matchop or auto")),
        };
        Ok(Query { topic: Some(id.clone()), ..Query::new(text, syntax.unless_rewritten(text)) })
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Ranking {
    controls: Settings,
    threads: Option<usize>,
}

impl Ranking {
    fn home(&self, index: &Index, properties: &Settings) -> Result<Home> {
        let mut home = home(properties, &self.controls)?;
        default_model_for(index, &mut home.properties).map(|()| home)
    }

    /// Runs `work` on each topic without the GIL, and gives each result in turn to `sink`, with it.
    fn run<T: Send>(
        &self,
        py: Python,
        topics: &[Topic],
        work: impl Fn(usize, &Query) -> Result<T> + Sync,
        mut sink: impl FnMut(T),
    ) -> PyResult<()> {
        let workers = Workers::new(self.threads.unwrap_or_else(cores).min(topics.len())).map_err(raise)?;
        let mut first = 0;
        let mut size = workers.count();
        while first < topics.len() {
            let started = Instant::now();
            let count = size.min(topics.len() - first);
            let one = |place| {
                let topic: &Topic = &topics[first + place];
                topic.query().and_then(|query| work(first + place, &query)).map_err(|error| topic.fault(error))
            };
            call(py, || workers.map(count, one))?.into_iter().for_each(&mut sink);
            py.check_signals()?;
            first += count;
            size = if started.elapsed() < ROUND { 2 * size } else { size };
        }
        Ok(())
    }
}

#[derive(IntoPyObject)]
pub struct Hits<'py> {
    /// How many hits each query has.
    counts: Column<'py, i64>,
    docid: Column<'py, i64>,
    docno: Column<'py, Py<PyAny>>,
    score: Column<'py, f64>,
}

#[pyfunction]
pub fn rank<'py>(
    py: Python<'py>,
    snapshot: &Snapshot,
    topics: Vec<Topic>,
    ranking: Ranking,
    depth: usize,
) -> PyResult<Hits<'py>> {
    let index = &*snapshot.0;
    let depth = if depth == 0 { usize::MAX } else { depth };
    if let Some(name) = [keys::DEPTH.name, keys::END.name].iter().find(|name| ranking.controls.contains_key(**name)) {
        return Err(raise(Error::invalid(format!("give the depth as k or num_results, and not as {name}"))));
    }
    // Feedback and proximity see the usual 1000 documents, so a shallow ranking is the top of a deep one.
    let deeper =
        (depth > 1000).then(|| (keys::DEPTH.name.into(), if depth == usize::MAX { 0 } else { depth }.to_string()));
    let home = call(py, || ranking.home(index, &deeper.into_iter().collect()))?;
    let searcher = call(py, || snapshot.searcher(&home))?;
    call(py, || home.properties.check_applied())?;
    let mut counts = Vec::new();
    let mut docids = Vec::new();
    let mut docnos = Vec::new();
    let mut scores = Vec::new();
    let work = |_, query: &Query| {
        let hits = searcher.first(query, depth)?;
        Ok((Docnos::of(index, hits.iter().map(|hit| hit.doc))?, hits))
    };
    ranking.run(py, &topics, work, |(own, hits)| {
        own.add_to(py, &mut docnos);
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
pub struct Given(Vec<String>, Vec<f64>);

impl Given {
    fn hits(&self, index: &Index) -> Result<Vec<Hit>> {
        let mut seen = HashSet::new();
        let hit = |(docno, &score): (&String, &f64)| match find(index, docno)? {
            _ if !score.is_finite() => {
                Err(Error::invalid(format!("{docno} has the score {score}; give it a finite one")))
            }
            doc if seen.insert(doc) => Ok(Hit { doc, score }),
            _ => Err(Error::invalid(format!("it has {docno} twice; keep one"))),
        };
        self.0.iter().zip(&self.1).map(hit).collect()
    }
}

/// For each topic, the scores of some documents of `texts`, by the statistics of `snapshot`.
#[pyfunction]
pub fn score_texts(
    py: Python,
    snapshot: &Snapshot,
    topics: Vec<Topic>,
    texts: &Snapshot,
    docnos: Vec<Vec<String>>,
    ranking: Ranking,
) -> PyResult<Vec<Vec<f64>>> {
    let home = call(py, || ranking.home(&snapshot.0, &Settings::new()))?;
    let searcher = call(py, || snapshot.searcher(&home))?;
    call(py, || home.properties.check_applied())?;
    let work = |place: usize, query: &Query| {
        let docs = docnos[place].iter().map(|docno| find(&texts.0, docno)).collect::<Result<Vec<_>>>()?;
        searcher.score_texts(query, &texts.0, &docs)
    };
    let mut all = Vec::new();
    ranking.run(py, &topics, work, |scores| all.push(scores))?;
    Ok(all)
}

#[derive(IntoPyObject)]
pub enum Reranked {
    Columns(Vec<Vec<f64>>),
    Query(String),
}

/// For each topic and its given hits: their `"scores"`, the `"query"` that they expand it to, or these features.
#[pyfunction]
pub fn rerank(
    py: Python,
    snapshot: &Snapshot,
    topics: Vec<Topic>,
    given: Vec<Given>,
    ranking: Ranking,
    wanted: Vec<String>,
) -> PyResult<Vec<Reranked>> {
    let index = &*snapshot.0;
    let is = |name: &str| wanted == [name];
    let listed = (!is("scores") && !is("query")).then(|| (keys::FEATURES.name.into(), wanted.join(";")));
    let home = call(py, || ranking.home(index, &listed.clone().into_iter().collect()))?;
    let (searcher, features) = call(py, || {
        let made = (snapshot.searcher(&home)?, listed.map(|_| terrier::features(index, &home)).transpose()?);
        if made.1.is_some()
            && let Some(name) = ranking.controls.keys().find(|name| is_model_parameter(name))
        {
            return Err(Error::invalid(format!(
                "features have their models' default parameters; for {name}, join a scorer to them with **"
            )));
        }
        home.properties.check_applied().map(|()| made)
    })?;
    let work = |place: usize, query: &Query| {
        let hits = given[place].hits(index)?;
        let Some(features) = &features else {
            return match is("scores") {
                true => Ok(Reranked::Columns(vec![searcher.rescore(query, &hits)?])),
                false => {
                    rewritten(&searcher.expand(query, &hits)?, &index.schema().analysis.tokeniser).map(Reranked::Query)
                }
            };
        };
        let columns = features.columns(&searcher, query, &Answer { entries: searcher.expand(query, &hits)?, hits })?;
        // The library has them in Terrier's order of kinds.
        let column =
            |name: &String| features.names().position(|own| own == name.trim()).map(|place| columns[place].clone());
        wanted
            .iter()
            .map(column)
            .collect::<Option<_>>()
            .map(Reranked::Columns)
            .ok_or_else(|| Error::invalid("give each feature as an item of its own"))
    };
    let mut all = Vec::new();
    ranking.run(py, &topics, work, |one| all.push(one)).map(|()| all)
}
