//! An index's lexicon and postings, as arrays.

use std::sync::Arc;

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::calls::call;
use super::read::{Column, Snapshot};
use crate::index::{Index, Term};
use crate::{Error, Result};

/// Every term of one commit, in byte order.
#[pyclass(frozen)]
pub(super) struct TermList {
    index: Arc<Index>,
    texts: Vec<String>,
    terms: Vec<Term>,
}

#[derive(IntoPyObject)]
struct LexiconColumns<'py> {
    term: Column<'py, Py<PyAny>>,
    df: Column<'py, i64>,
    cf: Column<'py, i64>,
}

/// Those of some terms, one after another.
#[derive(IntoPyObject)]
struct JoinedPostings<'py> {
    docid: Column<'py, i32>,
    tf: Column<'py, i32>,
    positions: Column<'py, i32>,
}

/// Counts go to Python with a sign, so that their differences do not wrap round.
fn signed(py: Python<'_>, counts: Vec<u32>) -> Column<'_, i32> {
    bytemuck::cast_vec::<u32, i32>(counts).into_pyarray(py)
}

#[pymethods]
impl TermList {
    #[new]
    fn new(py: Python, snapshot: &Snapshot) -> PyResult<Self> {
        let index = Arc::clone(&snapshot.index);
        let (texts, terms) = call(py, || index.terms().collect::<Result<(Vec<_>, Vec<_>)>>())?;
        Ok(Self { index, texts, terms })
    }

    fn columns<'py>(&self, py: Python<'py>) -> LexiconColumns<'py> {
        let counts =
            |of: fn(&Term) -> u64| Vec::from_iter(self.terms.iter().map(|term| of(term) as i64)).into_pyarray(py);
        let texts = Vec::from_iter(self.texts.iter().map(|text| PyString::new(py, text).into_any().unbind()));
        LexiconColumns { term: texts.into_pyarray(py), df: counts(Term::df), cf: counts(Term::cf) }
    }

    fn postings<'py>(
        &self,
        py: Python<'py>,
        start: usize,
        end: usize,
        with_positions: bool,
    ) -> PyResult<JoinedPostings<'py>> {
        let terms = self.terms.get(start..end).unwrap_or_default();
        let count = terms.iter().map(Term::df).sum::<u64>() as usize;
        let mut docs = Vec::with_capacity(count);
        let mut tfs = Vec::with_capacity(count);
        let mut positions = Vec::new();
        call(py, || {
            if with_positions {
                self.index.require_positions("positions=True")?;
            }
            if self.index.documents() > i32::MAX as u64 {
                return Err(Error::invalid(
                    "these arrays number at most 2147483647 documents; open one shard at a time",
                ));
            }
            let mut append =
                |term| self.index.append_postings(term, &mut docs, &mut tfs, with_positions.then_some(&mut positions));
            terms.iter().try_for_each(&mut append)
        })?;
        Ok(JoinedPostings { docid: docs.into_pyarray(py), tf: signed(py, tfs), positions: signed(py, positions) })
    }
}

/// The length of each document, or of one field in each.
#[pyfunction]
pub(super) fn lengths<'py>(py: Python<'py>, snapshot: &Snapshot, field: Option<String>) -> PyResult<Column<'py, i32>> {
    let index = &snapshot.index;
    let lengths = call(py, || {
        let column = field.map_or(Ok(0), |name| index.field(&name).map(|field| 1 + field))?;
        let mut lengths = Vec::new();
        for member in index.members() {
            let docs = Vec::from_iter((0..member.segment.documents()).filter(|&doc| !member.deleted.set.contains(doc)));
            lengths.extend(member.segment.lengths[column].of(&docs)?);
        }
        Ok(lengths)
    })?;
    Ok(signed(py, lengths))
}

/// The dense vectors of some documents, or of all, one after another, and how many numbers each has.
#[pyfunction]
pub(super) fn vectors<'py>(
    py: Python<'py>,
    snapshot: &Snapshot,
    docnos: Option<Vec<String>>,
) -> PyResult<(Column<'py, f32>, usize)> {
    let index = &*snapshot.index;
    let (values, dimensions) = call(py, || {
        let docs = match docnos {
            Some(docnos) => docnos.iter().map(|docno| super::read::find(index, docno)).collect::<Result<_>>()?,
            None => Vec::from_iter((0..index.documents()).map(crate::index::DocId)),
        };
        let vectors = docs.into_iter().map(|doc| index.vector(doc)).collect::<Result<Vec<_>>>()?;
        Ok((vectors.concat(), index.require_dense()?.dimensions))
    })?;
    Ok((values.into_pyarray(py), dimensions))
}
