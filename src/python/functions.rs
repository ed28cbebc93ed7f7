//! Users' Python functions as models, stages, term filters and tokenisers. `_functions.py` adapts their arguments.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::prelude::*;

use super::calls::{call, call_back};
use super::read::{Column, column};
use crate::Result;
use crate::analysis::{Splitting, TERM_FILTERS, TOKENISERS};
use crate::config::keys;
use crate::index::{DocId, Index, Location};
use crate::model::{Statistics, tabulated};
use crate::parallel::lock;
use crate::pipeline::{Ranking, Stage};
use crate::rank::Hit;
use crate::terrier::{REGISTERED_MODELS, REGISTERED_STAGES};

type Function = Arc<Py<PyAny>>;

#[derive(IntoPyObject)]
struct TermArguments<'py> {
    tf: Column<'py, f64>,
    dl: Column<'py, f64>,
    avgdl: f64,
    df: f64,
    cf: f64,
    #[pyo3(item("N"))]
    documents: f64,
    tokens: f64,
    qtf: f64,
    qlen: f64,
    qmax: f64,
}

fn scores(function: &Function, term: &Statistics, tfs: &[u32], lengths: &[u32]) -> Vec<f64> {
    call_back(|py| {
        // Whole numbers with no sign would wrap round in tf - dl.
        let floats = |counts: &[u32]| Vec::from_iter(counts.iter().copied().map(f64::from)).into_pyarray(py);
        let arguments = TermArguments {
            tf: floats(tfs),
            dl: floats(lengths),
            avgdl: term.mean_length,
            df: term.df,
            cf: term.cf,
            documents: term.documents,
            tokens: term.tokens,
            qtf: term.raw_weight,
            qlen: term.query_length,
            qmax: term.largest_weight,
        };
        Ok(function.bind(py).call1((arguments,))?.extract::<PyReadonlyArray1<f64>>()?.as_array().to_vec())
    })
}

#[derive(IntoPyObject)]
struct RankingArguments<'py> {
    qid: String,
    query: String,
    terms: BTreeMap<String, f64>,
    docid: Column<'py, i64>,
    docno: Column<'py, Py<PyAny>>,
    score: Column<'py, f64>,
    vectors: Vec<BTreeMap<String, u32>>,
}

/// Docids or docnos, with their scores.
#[derive(FromPyObject)]
enum NewHits {
    ByDocid(Vec<u64>, Vec<f64>),
    ByDocno(Vec<String>, Vec<f64>),
}

struct FunctionStage {
    function: Function,
    index: Index,
    /// How many documents it learns from, if it expands the query. Otherwise it ranks.
    feedback_documents: Option<usize>,
}

impl FunctionStage {
    fn call<T: for<'a, 'py> FromPyObject<'a, 'py, Error: Into<PyErr>>>(&self, ranking: &mut Ranking) -> Result<T> {
        let index = &self.index;
        let mut terms = BTreeMap::<String, f64>::new();
        for (term, weight) in ranking.shared_query(index)?.terms() {
            *terms.entry(term.into()).or_default() += weight;
        }
        let mut hits = ranking.hits(index)?.to_vec();
        let mut vectors = Vec::new();
        if let Some(count) = self.feedback_documents {
            hits.truncate(count);
            for hit in &hits {
                vectors.push(BTreeMap::from_iter(index.document_terms(hit.doc)?));
            }
        }
        let docnos = crate::pipeline::DocnoList::of(index, hits.iter().map(|hit| hit.doc))?;
        Ok(call_back(|py| {
            let arguments = RankingArguments {
                qid: ranking.topic.id.clone(),
                query: ranking.topic.text.clone(),
                terms,
                docid: Vec::from_iter(hits.iter().map(|hit| hit.doc.0 as i64)).into_pyarray(py),
                docno: column(py, &docnos),
                score: Vec::from_iter(hits.iter().map(|hit| hit.score)).into_pyarray(py),
                vectors,
            };
            self.function.bind(py).call1((arguments,))?.extract().map_err(Into::into)
        }))
    }

    fn rank(&self, ranking: &mut Ranking) -> Result<()> {
        let (docs, scores) = match self.call(ranking)? {
            NewHits::ByDocid(docids, scores) => (docids.into_iter().map(DocId).collect(), scores),
            NewHits::ByDocno(docnos, scores) => {
                (docnos.iter().map(|docno| super::read::find(&self.index, docno)).collect::<Result<Vec<_>>>()?, scores)
            }
        };
        ranking.set_hits(&self.index, docs.into_iter().zip(scores).map(|(doc, score)| Hit { doc, score }).collect())
    }

    fn expand(&self, ranking: &mut Ranking) -> Result<()> {
        let weights: Vec<(String, f64)> = self.call(ranking)?;
        let query = ranking.query(&self.index)?;
        for old in Vec::from_iter(query.terms().into_iter().map(|(term, _)| term.to_owned())) {
            query.remove_term(&old);
        }
        weights.iter().filter(|(_, weight)| *weight != 0.0).try_for_each(|(term, weight)| query.add_term(term, *weight))
    }
}

impl Stage for FunctionStage {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        match self.feedback_documents {
            // As with a built-in expansion, a query that finds nothing stays as it is.
            Some(_) if ranking.hits.is_empty() => {}
            Some(_) => self.expand(&mut ranking)?,
            None => self.rank(&mut ranking)?,
        }
        Ok(ranking)
    }

    fn needs(&self, count: usize) -> usize {
        self.feedback_documents.map_or(usize::MAX, |documents| documents.max(count))
    }
}

/// The names that functions have at the moment.
static IN_USE: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// A function that settings can name, for as long as this lasts.
#[pyclass(frozen)]
pub(super) struct Supplied {
    #[pyo3(get)]
    name: String,
}

impl Supplied {
    fn named_after(label: &str) -> Self {
        let mut in_use = lock(&IN_USE);
        let mut names = (1..).map(|number| format!("{label}_function{number}"));
        Self { name: names.find(|name| in_use.insert(name.clone())).unwrap_or_default() }
    }
}

#[pymethods]
impl Supplied {
    #[staticmethod]
    fn model(label: &str, function: Py<PyAny>) -> Self {
        let supplied = Self::named_after(label);
        let function = Arc::new(function);
        let model = tabulated::model(Arc::new(move |term, tfs, lengths| Ok(scores(&function, term, tfs, lengths))));
        REGISTERED_MODELS.put(&supplied.name, Some(Arc::new(move |_| model.clone())));
        supplied
    }

    #[staticmethod]
    fn stage(label: &str, function: Py<PyAny>, expands: bool) -> Self {
        let supplied = Self::named_after(label);
        let function = Arc::new(function);
        let make: crate::terrier::MakeStage = Arc::new(move |index, properties| {
            let feedback_documents = expands.then(|| properties.get(&keys::FEEDBACK_DOCUMENTS));
            Ok(Arc::new(FunctionStage { function: Arc::clone(&function), index: index.clone(), feedback_documents }))
        });
        REGISTERED_STAGES.put(&supplied.name, Some(make));
        supplied
    }
}

impl Drop for Supplied {
    fn drop(&mut self) {
        REGISTERED_MODELS.put(&self.name, None);
        REGISTERED_STAGES.put(&self.name, None);
        lock(&IN_USE).remove(&self.name);
    }
}

#[pyfunction]
pub(super) fn supply_stemmer(name: &str, function: Py<PyAny>) {
    let filter = move |term: &mut String| {
        let stem: Option<String> = call_back(|py| function.bind(py).call1((term.as_str(),))?.extract());
        stem.map(|stem| *term = stem).is_some()
    };
    TERM_FILTERS.put(name, Some(Arc::new(filter)));
}

#[pyfunction]
pub(super) fn supply_tokeniser(name: &str, function: Py<PyAny>) {
    let split = move |text: &str, emit: &mut dyn FnMut(&str)| {
        let tokens: Vec<String> = call_back(|py| function.bind(py).call1((text,))?.extract());
        for token in &tokens {
            emit(token);
        }
    };
    TOKENISERS.put(name, Some(Arc::new(split)));
}

/// The names of an index's tokeniser, if that is not built in, and of its term filters.
#[pyfunction]
pub(super) fn analysis_names(py: Python, path: PathBuf) -> PyResult<(Vec<String>, Vec<String>)> {
    let analysis = call(py, || Index::analysis_at(&Location::from_reference(&path)?))?;
    let tokeniser =
        if let Splitting::Registered(name) = analysis.tokeniser.splitting { vec![name.into()] } else { Vec::new() };
    Ok((tokeniser, analysis.term_filters))
}
