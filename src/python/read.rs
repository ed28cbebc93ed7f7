//! An open index, and what can be read from it.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyString};

use super::calls::{NamedValues, call, home};
use super::columns::{Kinds, kinds_by_field};
use super::declare::{TableColumn, declare_columns};
use super::documents::document_of;
use crate::config::Home;
use crate::document::catalog::Undeclared;
use crate::index::{DocId, Index, document_fields, shard_of};
use crate::indexer::Plan;
use crate::monitor::{CurrentQueries, MonitorCache, StoredQueries};
use crate::pipeline::DocnoList;
use crate::select::Selection;
use crate::terrier::{self, SearchFiles, SearchJob, Searcher};
use crate::writer::parse_document;
use crate::{Error, Result, index, input};

pub(super) type Column<'py, T> = Bound<'py, PyArray1<T>>;

pub(super) fn find(index: &Index, docno: &str) -> Result<DocId> {
    index.find(docno)?.ok_or_else(|| {
        Error::invalid(format!("the docno {docno:.100} is not in {}", index.location().folder.display()))
    })
}

pub(super) fn strings(py: Python, docnos: &DocnoList) -> impl Iterator<Item = Py<PyAny>> {
    docnos.iter().map(move |docno| PyString::new(py, docno).into_any().unbind())
}

pub(super) fn column<'py>(py: Python<'py>, docnos: &DocnoList) -> Column<'py, Py<PyAny>> {
    Vec::from_iter(strings(py, docnos)).into_pyarray(py)
}

/// The contents of a file, which may be remote.
#[pyfunction]
pub(super) fn read_file(py: Python, path: PathBuf) -> PyResult<Vec<u8>> {
    call(py, || {
        let mut bytes = Vec::new();
        input::open(&path)?.read_to_end(&mut bytes).map_err(Error::invalid)?;
        Ok(bytes)
    })
}

/// An index that follows commits.
#[pyclass(frozen, name = "Latest")]
pub(super) struct PyLatest {
    latest: index::Latest,
    monitors: Arc<MonitorCache>,
    files: SearchFiles,
}

#[pymethods]
impl PyLatest {
    #[new]
    fn new(py: Python, path: PathBuf) -> PyResult<Self> {
        call(py, || {
            let index = Index::open(&path)?;
            Ok(Self { latest: index::Latest::new(index), monitors: Arc::default(), files: SearchFiles::default() })
        })
    }

    /// Unless `fresh`, a remote index is asked only every few seconds.
    fn get(&self, py: Python, fresh: bool) -> PyResult<Snapshot> {
        let index = call(py, || if fresh { self.latest.refresh() } else { Ok(self.latest.get()) })?;
        Ok(Snapshot { index, files: self.files.clone(), monitors: Arc::clone(&self.monitors) })
    }
}

/// An index as of one commit.
#[pyclass(frozen)]
pub(super) struct Snapshot {
    pub(super) index: Arc<Index>,
    files: SearchFiles,
    monitors: Arc<MonitorCache>,
}

impl Snapshot {
    /// Priors and judgments are read once for all of an index's searches.
    pub(super) fn searcher(&self, home: &Home, job: SearchJob) -> Result<Searcher> {
        self.files.searcher(&self.index, home, job)
    }
}

#[derive(IntoPyObject)]
struct IndexLayout {
    documents: u64,
    tokens: u64,
    shards: usize,
    fields: Vec<String>,
    stored: Vec<String>,
    positions: bool,
    direct: bool,
}

/// How records become documents.
#[derive(IntoPyObject)]
struct RecordReading {
    id: String,
    text: Vec<String>,
    has_vectors: bool,
    is_imported: bool,
    /// That of a collection.
    unique_key: Option<String>,
    is_schemaless: bool,
}

#[derive(IntoPyObject)]
struct PostingColumns<'py> {
    docid: Column<'py, i64>,
    docno: Column<'py, Py<PyAny>>,
    tf: Column<'py, u32>,
    positions: Option<Vec<Vec<u32>>>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct WantedMatches {
    query: String,
    filters: Vec<String>,
    controls: NamedValues,
    /// The best so many of the whole index.
    rows: Option<usize>,
    shard: usize,
}

#[pymethods]
impl Snapshot {
    fn layout(&self) -> IndexLayout {
        let index = &self.index;
        let schema = self.index.schema();
        IndexLayout {
            documents: index.documents(),
            tokens: index.tokens(),
            shards: index.shards().max(1),
            fields: schema.fields.clone(),
            stored: schema.stored.clone(),
            positions: schema.positions.is_some(),
            direct: index.has_direct(),
        }
    }

    fn reading(&self) -> RecordReading {
        let schema = self.index.schema();
        let catalog = schema.catalog();
        RecordReading {
            id: schema.records.id.clone(),
            text: schema.records.text.clone(),
            has_vectors: schema.vector_scale.is_some(),
            is_imported: schema.is_imported,
            unique_key: catalog.is_collection().then(|| catalog.unique_key().into()),
            is_schemaless: catalog.undeclared == Undeclared::Guessed,
        }
    }

    fn fingerprint(&self, py: Python) -> PyResult<String> {
        call(py, || self.index.fingerprint())
    }

    /// The docid of each docno, or -1 if the index lacks it.
    fn docids<'py>(&self, py: Python<'py>, docnos: Vec<String>) -> PyResult<Column<'py, i64>> {
        let docid = |docno: &String| Ok(self.index.find(docno)?.map_or(-1, |doc| doc.0 as i64));
        Ok(call(py, || docnos.iter().map(docid).collect::<Result<Vec<_>>>())?.into_pyarray(py))
    }

    /// How many terms and postings there are.
    fn sizes(&self, py: Python) -> PyResult<(u64, u64)> {
        call(py, || Ok((self.index.vocabulary()?, self.index.postings()?)))
    }

    fn analyse(&self, py: Python, text: &str) -> PyResult<Vec<String>> {
        call(py, || Ok(self.index.analyzer().terms(text)))
    }

    fn contains(&self, py: Python, docno: &str) -> PyResult<bool> {
        call(py, || self.index.find(docno).map(|doc| doc.is_some()))
    }

    /// A term's df and cf.
    fn term(&self, py: Python, term: &str) -> PyResult<(u64, u64)> {
        call(py, || Ok(self.index.term(term)?.map_or((0, 0), |term| (term.df(), term.cf()))))
    }

    fn postings<'py>(&self, py: Python<'py>, term: &str, with_positions: bool) -> PyResult<PostingColumns<'py>> {
        let mut docs = Vec::new();
        let mut tfs = Vec::new();
        let mut positions = with_positions.then(Vec::new);
        let docnos = call(py, || {
            if with_positions {
                self.index.require_positions("positions=True")?;
            }
            if let Some(term) = self.index.term(term)? {
                self.index.for_each_posting(&term, |posting| {
                    docs.push(posting.doc);
                    tfs.push(posting.tf);
                    if let Some(all) = &mut positions {
                        all.push(posting.positions);
                    }
                    Ok(())
                })?;
            }
            DocnoList::of(&self.index, docs.iter().copied())
        })?;
        let docid = Vec::from_iter(docs.iter().map(|doc| doc.0 as i64)).into_pyarray(py);
        Ok(PostingColumns { docid, docno: column(py, &docnos), tf: tfs.into_pyarray(py), positions })
    }

    fn term_vector(&self, py: Python, docno: &str) -> PyResult<BTreeMap<String, u32>> {
        call(py, || {
            self.index.require_direct("a term vector")?;
            Ok(BTreeMap::from_iter(self.index.document_terms(find(&self.index, docno)?)?))
        })
    }

    /// Whether the schema has the field, by its name or by a pattern.
    fn declares(&self, name: &str) -> bool {
        self.index.schema().catalog().field(name).is_some()
    }

    fn field_kinds(&self, py: Python) -> PyResult<BTreeMap<String, Kinds>> {
        call(py, || kinds_by_field(&self.index))
    }

    /// What each document stores, as a JSON array of objects.
    fn fields(&self, py: Python, docnos: Vec<String>) -> PyResult<String> {
        let object = |docno: &String| {
            let fields = document_fields(&self.index, find(&self.index, docno)?)?.into_iter();
            let members = Vec::from_iter(fields.map(|(name, value)| format!("{}:{value}", serde_json::json!(name))));
            Ok(format!("{{{}}}", members.join(",")))
        };
        call(py, || Ok(format!("[{}]", docnos.iter().map(object).collect::<Result<Vec<_>>>()?.join(","))))
    }

    fn docnos<'py>(&self, py: Python<'py>, docs: Vec<u64>) -> PyResult<Column<'py, Py<PyAny>>> {
        Ok(column(py, &call(py, || DocnoList::of(&self.index, docs.iter().copied().map(DocId)))?))
    }

    /// The docids and scores of one shard's matches for a query in Solr's syntax.
    fn select<'py>(&self, py: Python<'py>, wanted: WantedMatches) -> PyResult<(Column<'py, u64>, Column<'py, f64>)> {
        let index = &*self.index;
        let WantedMatches { query, filters, controls, rows, shard } = wanted;
        let (docs, scores): (Vec<_>, Vec<_>) = call(py, || {
            let mut home = home(&NamedValues::new(), &controls)?;
            terrier::default_solr_model_for(index, &mut home.properties)?;
            if !self.searcher(&home, SearchJob::Retrieve)?.is_plain() {
                return Err(Error::invalid(
                    "only the model and its parameters apply to a query in Solr's syntax; remove the other controls",
                ));
            }
            let selection = Selection {
                query,
                filters,
                rows: rows.unwrap_or(usize::MAX),
                shard: rows.is_none().then_some(shard),
                ..Selection::default()
            };
            let hits = selection.page(&terrier::plain_ranker(index, &home.properties)?)?.hits;
            let mut own = (Vec::new(), Vec::new());
            home.properties.check_applied()?;
            for hit in hits {
                if rows.is_none() || shard_of(&index.docno(hit.doc)?, index.shards()) == shard {
                    own.extend([(hit.doc.0, hit.score)]);
                }
            }
            Ok(own)
        })?;
        Ok((docs.into_pyarray(py), scores.into_pyarray(py)))
    }

    fn stored_queries(&self, py: Python) -> PyResult<NamedValues> {
        call(py, || Ok(StoredQueries::read(self.index.location())?.0))
    }

    fn change_queries(&self, py: Python, added: NamedValues, removed: Vec<String>) -> PyResult<usize> {
        let count = call(py, || StoredQueries::change(&self.index, added, &removed))?;
        self.monitors.clear();
        Ok(count)
    }

    /// Documents are read as they would be if the index had `columns`.
    #[pyo3(signature = (columns = Vec::new()))]
    fn matcher(&self, py: Python, columns: Vec<TableColumn>) -> PyResult<Matcher> {
        call(py, || {
            let mut catalog = self.index.schema().catalog().clone();
            declare_columns(&mut catalog, Some(&self.index), &columns)?;
            let plan = Plan::of_updates(&self.index.with_catalog(catalog), None)?;
            Ok(Matcher { reading: plan.reading().clone().for_matching(), monitor: self.monitors.get(&self.index)? })
        })
    }
}

/// The stored queries, ready to be matched.
#[pyclass(frozen)]
pub(super) struct Matcher {
    reading: crate::formats::Reading,
    monitor: Arc<CurrentQueries>,
}

#[pymethods]
impl Matcher {
    fn matches(&self, py: Python, documents: Bound<PyIterator>) -> PyResult<Vec<Vec<&str>>> {
        let matches = |(document, number): (PyResult<Bound<PyAny>>, usize)| {
            py.check_signals()?;
            let document = document_of(&document?, number)?;
            call(py, || self.monitor.matches(&parse_document(&self.reading, &document, number)?))
        };
        documents.zip(1..).map(matches).collect()
    }
}
