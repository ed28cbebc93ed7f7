//! Term vectors, in the slots that Spark's HashingTF gives their terms.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::Arc;

use foldhash::HashMap;
use pyo3::prelude::*;

use super::calls::call;
use super::read::{Snapshot, find};
use crate::Error;
use crate::document::catalog::ALL_TEXT;
use crate::document::field_terms;
use crate::error::excerpt;
use crate::index::Index;
use crate::server::term_vectors::field_named;

/// HashingTF's own.
const SEED: u32 = 42;

/// It makes the vectors of one field, as of one commit.
#[pyclass]
pub(super) struct TermHasher {
    index: Arc<Index>,
    field: String,
    slots: NonZeroU32,
    /// A term's df in one of the index's numbered fields takes a pass over its postings.
    known_dfs: HashMap<String, u64>,
}

#[pymethods]
impl TermHasher {
    #[new]
    fn new(py: Python, snapshot: &Snapshot, field: Option<String>, slots: NonZeroU32) -> PyResult<Self> {
        let index = Arc::clone(&snapshot.index);
        let field = field.unwrap_or_else(|| ALL_TEXT.into());
        call(py, || {
            index.require_direct("a term vector")?;
            let is_all = field == ALL_TEXT || field == "text" && !index.schema().catalog().is_collection();
            if !is_all && index.field(&field).is_err() && index.term(&field_terms::length_term(&field))?.is_none() {
                let name = excerpt(&field);
                return Err(Error::invalid(format!(
                    "no document has terms of a field {name}; mend it, or leave it out"
                )));
            }
            Ok(())
        })?;
        Ok(Self { index, field, slots, known_dfs: HashMap::default() })
    }

    /// Each term's tf over its df, summed into its slot.
    fn vector(&mut self, py: Python, docno: &str) -> PyResult<BTreeMap<i64, f64>> {
        let Self { index, field, slots, known_dfs } = self;
        call(py, || {
            let doc = find(index, docno)?;
            let scope = field_named(index, field)?;
            let terms: Vec<(String, u32)> = if field == ALL_TEXT {
                index.document_terms(doc)?.into_iter().collect()
            } else {
                scope.terms(index, doc)?.into_iter().map(|(term, (tf, _))| (term, tf)).collect()
            };
            let mut vector = BTreeMap::new();
            for (term, tf) in terms {
                let hash = murmur3::murmur3_32(&mut term.as_bytes(), SEED).map_err(Error::invalid)? as i32;
                let slot = i64::from(hash).rem_euclid(slots.get().into());
                let df = match known_dfs.get(&term) {
                    Some(&df) => df,
                    None => scope.document_frequency(index, &term)?.max(1),
                };
                known_dfs.insert(term, df);
                *vector.entry(slot).or_default() += f64::from(tf) / df as f64;
            }
            Ok(vector)
        })
    }
}
