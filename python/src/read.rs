//! An open index, and what can be read from it.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1};
use patterdale::config::Home;
use patterdale::index::{DocId, Index, Location, shard_of};
use patterdale::indexer::Plan;
use patterdale::monitor::{Monitor, StoredQueries};
use patterdale::rank::Searcher;
use patterdale::select::{Selection, document_fields};
use patterdale::terrier::{Rankings, default_model_for};
use patterdale::writer::parse_document;
use patterdale::{Error, Result, index, input};
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyString};

use crate::calls::{Settings, call, home};
use crate::columns::{Kinds, kinds_by_field};
use crate::documents::document_of;

pub type Column<'py, T> = Bound<'py, PyArray1<T>>;

pub fn find(index: &Index, docno: &str) -> Result<DocId> {
    index.find(docno)?.ok_or_else(|| {
        Error::invalid(format!("the docno {docno:.100} is not in {}", index.location().folder.display()))
    })
}

/// Docnos end to end, as they can be gathered without the GIL.
#[derive(Default)]
pub struct Docnos(Vec<u8>, Vec<usize>);

impl Docnos {
    pub fn of(index: &Index, docs: impl Iterator<Item = DocId> + Clone) -> Result<Self> {
        let mut docnos = Self::default();
        index.prefetch_docnos(docs.clone());
        for doc in docs {
            index.append_docno(doc, &mut docnos.0)?;
            docnos.1.push(docnos.0.len());
        }
        Ok(docnos)
    }

    pub fn add_to(&self, py: Python, objects: &mut Vec<Py<PyAny>>) {
        let text = String::from_utf8_lossy(&self.0);
        let mut start = 0;
        let docnos = self.1.iter().map(|&end| text.get(std::mem::replace(&mut start, end)..end).unwrap_or_default());
        objects.extend(docnos.map(|docno| PyString::new(py, docno).into_any().unbind()));
    }

    fn column<'py>(&self, py: Python<'py>) -> Column<'py, Py<PyAny>> {
        let mut objects = Vec::new();
        self.add_to(py, &mut objects);
        objects.into_pyarray(py)
    }
}

/// The contents of a file, which may be remote.
#[pyfunction]
pub fn read_file(py: Python, path: PathBuf) -> PyResult<Vec<u8>> {
    call(py, || {
        let mut bytes = Vec::new();
        input::open(&path)?.read_to_end(&mut bytes).map_err(Error::invalid)?;
        Ok(bytes)
    })
}

/// An index that follows commits.
#[pyclass(frozen)]
pub struct Latest(index::Latest, Rankings);

#[pymethods]
impl Latest {
    #[new]
    fn new(py: Python, path: PathBuf) -> PyResult<Self> {
        call(py, || Ok(Self(index::Latest::new(Index::open(&Location::from_reference(&path)?)?), Rankings::default())))
    }

    /// Unless `fresh`, a remote index is asked only every few seconds.
    fn get(&self, py: Python, fresh: bool) -> PyResult<Snapshot> {
        call(py, || if fresh { self.0.refresh() } else { Ok(self.0.get()) })
            .map(|index| Snapshot(index, self.1.clone()))
    }
}

/// An index as of one commit.
#[pyclass(frozen)]
pub struct Snapshot(pub Arc<Index>, Rankings);

impl Snapshot {
    /// Priors and judgments are read once for all of an index's searches.
    pub fn searcher(&self, home: &Home) -> Result<Searcher> {
        self.1.searcher(&self.0, home)
    }
}

#[derive(IntoPyObject)]
struct Layout {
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
struct Reading {
    id: String,
    text: Vec<String>,
    has_vectors: bool,
    is_imported: bool,
}

#[derive(IntoPyObject)]
struct Postings<'py> {
    docno: Column<'py, Py<PyAny>>,
    tf: Column<'py, u32>,
    positions: Option<Vec<Vec<u32>>>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Wanted {
    query: String,
    filters: Vec<String>,
    controls: Settings,
    /// The best so many of the whole index.
    rows: Option<usize>,
    shard: usize,
}

#[pymethods]
impl Snapshot {
    fn layout(&self) -> Layout {
        let index = &self.0;
        let schema = self.0.schema();
        Layout {
            documents: index.documents(),
            tokens: index.tokens(),
            shards: index.shards().max(1),
            fields: schema.fields.clone(),
            stored: schema.stored.clone(),
            positions: schema.positions.is_some(),
            direct: index.has_direct(),
        }
    }

    fn reading(&self) -> Reading {
        let schema = self.0.schema();
        Reading {
            id: schema.records.id.clone(),
            text: schema.records.text.clone(),
            has_vectors: schema.vector_scale.is_some(),
            is_imported: schema.is_imported,
        }
    }

    fn fingerprint(&self, py: Python) -> PyResult<String> {
        call(py, || self.0.fingerprint())
    }

    /// The docid of each docno, or -1 if the index lacks it.
    fn docids<'py>(&self, py: Python<'py>, docnos: Vec<String>) -> PyResult<Column<'py, i64>> {
        let docid = |docno: &String| Ok(self.0.find(docno)?.map_or(-1, |doc| doc.0 as i64));
        Ok(call(py, || docnos.iter().map(docid).collect::<Result<Vec<_>>>())?.into_pyarray(py))
    }

    /// How many terms and postings there are.
    fn sizes(&self, py: Python) -> PyResult<(u64, u64)> {
        call(py, || Ok((self.0.vocabulary()?, self.0.postings()?)))
    }

    fn analyse(&self, text: &str) -> Vec<String> {
        self.0.analyzer().terms(text)
    }

    fn contains(&self, py: Python, docno: &str) -> PyResult<bool> {
        call(py, || self.0.find(docno).map(|doc| doc.is_some()))
    }

    /// A term's df and cf.
    fn term(&self, py: Python, term: &str) -> PyResult<(u64, u64)> {
        call(py, || Ok(self.0.term(term)?.map_or((0, 0), |term| (term.df(), term.cf()))))
    }

    fn postings<'py>(&self, py: Python<'py>, term: &str, with_positions: bool) -> PyResult<Postings<'py>> {
        let mut docs = Vec::new();
        let mut tfs = Vec::new();
        let mut positions = with_positions.then(Vec::new);
        let docnos = call(py, || {
            with_positions.then(|| self.0.require_positions("positions=True")).transpose()?;
            if let Some(term) = self.0.term(term)? {
                self.0.for_each_posting(&term, |posting| {
                    docs.push(posting.doc);
                    tfs.push(posting.tf);
                    positions.as_mut().into_iter().zip([posting.positions]).for_each(|(all, own)| all.push(own));
                    Ok(())
                })?;
            }
            Docnos::of(&self.0, docs.iter().copied())
        })?;
        Ok(Postings { docno: docnos.column(py), tf: tfs.into_pyarray(py), positions })
    }

    fn term_vector(&self, py: Python, docno: &str) -> PyResult<BTreeMap<String, u32>> {
        call(py, || {
            self.0
                .require_direct("a term vector")
                .and_then(|()| self.0.document_terms(find(&self.0, docno)?))
                .map(BTreeMap::from_iter)
        })
    }

    /// Each term's tf over its df, summed into the slot that Spark's HashingTF gives it.
    fn hashed_vector(&self, py: Python, docno: &str, slots: std::num::NonZeroU32) -> PyResult<BTreeMap<i64, f64>> {
        let terms = self.term_vector(py, docno)?;
        call(py, || {
            let mut vector = BTreeMap::new();
            for (term, tf) in terms {
                let hash = murmur3::murmur3_32(&mut term.as_bytes(), 42).map_err(Error::invalid)? as i32;
                let df = self.0.term(&term)?.map_or(1, |term| term.df());
                *vector.entry(i64::from(hash).rem_euclid(slots.get().into())).or_default() += f64::from(tf) / df as f64;
            }
            Ok(vector)
        })
    }

    fn field_names(&self, py: Python) -> PyResult<Vec<String>> {
        call(py, || patterdale::select::field_names(&self.0).map(Vec::from_iter))
    }

    fn field_kinds(&self, py: Python) -> PyResult<BTreeMap<String, Kinds>> {
        call(py, || kinds_by_field(&self.0))
    }

    /// What each document stores, as a JSON array of objects.
    fn fields(&self, py: Python, docnos: Vec<String>) -> PyResult<String> {
        let object = |docno: &String| {
            let fields = document_fields(&self.0, find(&self.0, docno)?)?.into_iter();
            let members = Vec::from_iter(fields.map(|(name, value)| format!("{}:{value}", serde_json::json!(name))));
            Ok(format!("{{{}}}", members.join(",")))
        };
        call(py, || Ok(format!("[{}]", docnos.iter().map(object).collect::<Result<Vec<_>>>()?.join(","))))
    }

    fn docnos<'py>(&self, py: Python<'py>, docs: Vec<u64>) -> PyResult<Column<'py, Py<PyAny>>> {
        Ok(call(py, || Docnos::of(&self.0, docs.iter().copied().map(DocId)))?.column(py))
    }

    /// The docids and scores of one shard's matches for a query in Solr's syntax.
    fn select<'py>(&self, py: Python<'py>, wanted: Wanted) -> PyResult<(Column<'py, u64>, Column<'py, f64>)> {
        let index = &*self.0;
        let Wanted { query, filters, controls, rows, shard } = wanted;
        let (docs, scores): (Vec<_>, Vec<_>) = call(py, || {
            let mut home = home(&Settings::new(), &controls)?;
            default_model_for(index, &mut home.properties)?;
            let searcher = self.searcher(&home)?;
            if !searcher.is_plain() {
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
            let hits = searcher.select(&selection)?.hits;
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

    fn stored_queries(&self, py: Python) -> PyResult<Settings> {
        call(py, || Ok(StoredQueries::read(self.0.location())?.0))
    }

    fn change_queries(&self, py: Python, added: Settings, removed: Vec<String>) -> PyResult<usize> {
        call(py, || StoredQueries::change(&self.0, added, &removed))
    }

    fn matcher(&self, py: Python) -> PyResult<Matcher> {
        call(py, || {
            let plan = Plan::of_updates(&self.0, None)?;
            Ok(Matcher(plan, Monitor::new(&self.0, StoredQueries::read(self.0.location())?)?))
        })
    }
}

/// The stored queries, ready to be matched.
#[pyclass(frozen)]
pub struct Matcher(Plan, Monitor);

#[pymethods]
impl Matcher {
    fn matches(&self, py: Python, documents: Bound<PyIterator>) -> PyResult<Vec<Vec<&str>>> {
        let matches = |(document, number): (PyResult<Bound<PyAny>>, usize)| {
            py.check_signals()?;
            let document = document_of(&document?, number)?;
            call(py, || self.1.matches(&parse_document(self.0.reading(), &document, number)?))
        };
        documents.zip(1..).map(matches).collect()
    }
}
