//! What each stored field holds, over all documents, so that a table can give it a type that loses nothing.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use serde_json::Value;

use crate::index::{DocId, Index, document_fields};
use crate::parallel::{Workers, cores};
use crate::{Error, Result};

const DOCUMENTS_PER_TASK: u64 = 1 << 16;
/// A double holds every whole number up to this.
const EXACT_IN_DOUBLE: u64 = 1 << 53;

/// Which kinds of value a field has. The items of a list count as values.
#[derive(Clone, Copy, Default, IntoPyObject)]
pub(super) struct Kinds {
    list: bool,
    boolean: bool,
    whole: bool,
    /// A whole number that a double would round.
    large: bool,
    fraction: bool,
    text: bool,
    /// Whether it is named `docno`, and is not always the docno.
    other_docno: bool,
}

impl Kinds {
    fn add_json(&mut self, json: &str) -> Result<()> {
        match json.as_bytes().first() {
            None | Some(b'n') => {}
            Some(b'"' | b'{') => self.text = true,
            Some(b't' | b'f') => self.boolean = true,
            Some(b'[') => {
                self.list = true;
                let items: Vec<&serde_json::value::RawValue> = serde_json::from_str(json).map_err(Error::invalid)?;
                for item in &items {
                    self.add_json(item.get())?;
                }
            }
            _ if json.contains(['.', 'e', 'E']) => self.fraction = true,
            _ => match json.parse::<i64>() {
                Ok(number) => {
                    self.whole = true;
                    self.large |= number.unsigned_abs() > EXACT_IN_DOUBLE;
                }
                Err(_) => self.text = true,
            },
        }
        Ok(())
    }

    fn add(&mut self, other: Self) {
        self.list |= other.list;
        self.boolean |= other.boolean;
        self.whole |= other.whole;
        self.large |= other.large;
        self.fraction |= other.fraction;
        self.text |= other.text;
        self.other_docno |= other.other_docno;
    }
}

fn spells(json: &str, docno: &str) -> bool {
    json == docno || serde_json::from_str::<Value>(json).is_ok_and(|value| value == docno)
}

/// Reads every document's stored fields.
pub(super) fn kinds_by_field(index: &Index) -> Result<BTreeMap<String, Kinds>> {
    let scan = |task: usize| {
        let start = task as u64 * DOCUMENTS_PER_TASK;
        let end = index.documents().min(start + DOCUMENTS_PER_TASK);
        let mut found = BTreeMap::<String, Kinds>::new();
        for doc in (start..end).map(DocId) {
            for (name, json) in document_fields(index, doc)? {
                let other_docno = name == "docno" && !spells(&json, &index.docno(doc)?);
                let kinds = found.entry(name).or_default();
                kinds.other_docno |= other_docno;
                kinds.add_json(&json)?;
            }
        }
        Ok(found)
    };
    let tasks = index.documents().div_ceil(DOCUMENTS_PER_TASK) as usize;
    let mut all = BTreeMap::<String, Kinds>::new();
    for (name, kinds) in Workers::new(cores())?.map(tasks, scan)?.into_iter().flatten() {
        all.entry(name).or_default().add(kinds);
    }
    Ok(all)
}
