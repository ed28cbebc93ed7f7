//! Docnos for a batch of rows, such that no row's document replaces that of another row.
//!
//! Rows of two tables can share a key, two indexers can map one row, and a mapping can give two rows the same id.

use foldhash::{HashMap, HashSet};

use super::Indexers;
use crate::document::catalog::{LOAD_FIELD, ROW_FIELD};
use crate::error::Result;
use crate::index::{DocId, Index};
use crate::store::digest;

/// What marks an indexer's documents and rows, and those of an earlier indexer of the same name, source and table.
pub(super) fn scope_of(name: &str, is_hbase: bool, table: &str) -> String {
    const DIGITS: usize = 8;
    let source = digest(format!("{is_hbase} {table}").as_bytes());
    format!("{name}-{}", &source[..DIGITS])
}

/// Where a document in the index came from.
struct RowOrigin {
    scope: String,
    row: String,
    load: String,
}

impl RowOrigin {
    /// There is none for a document that no indexer made.
    fn of(index: &Index, doc: DocId) -> Result<Option<Self>> {
        let (_, fields) = index.stored_with_fields(doc)?;
        let fields: serde_json::Value = serde_json::from_str(&fields.unwrap_or_default()).unwrap_or_default();
        let Some((scope, row)) = fields[ROW_FIELD].as_str().and_then(|owner| owner.split_once('/')) else {
            return Ok(None);
        };
        let load = fields[LOAD_FIELD].as_str().unwrap_or_default();
        Ok(Some(Self { scope: scope.into(), row: row.into(), load: load.into() }))
    }
}

/// The docnos that one indexer can use in one commit. No other indexer may commit meanwhile.
pub(super) struct DocnoClaims<'a> {
    pub(super) index: &'a Index,
    pub(super) indexers: &'a Indexers,
    pub(super) name: &'a str,
    pub(super) scope: &'a str,
    pub(super) table: &'a str,
    pub(super) load: &'a str,
    /// The rows whose documents this commit replaces, each with the ids of its new documents.
    pub(super) rows: HashMap<String, HashSet<String>>,
    /// The docnos that this commit has given out.
    pub(super) taken: HashSet<String>,
}

impl DocnoClaims<'_> {
    /// The docno for a document of a row: its id, or if another row has that, the id and the indexer's name.
    pub(super) fn claim(&mut self, row: &str, id: &str) -> Result<String> {
        let mut docno = id.to_owned();
        if !self.is_free(&docno, row, id)? {
            docno = format!("{id}@{}", self.name);
        }
        // Any number of rows can have one id, and a row's key sets it apart at once.
        let mut attempt = 0;
        while docno != id && !self.is_free(&docno, row, id)? {
            attempt += 1;
            docno = format!("{id}@{}@{row}@{attempt}", self.name);
        }
        self.taken.insert(docno.clone());
        Ok(docno)
    }

    fn is_free(&self, docno: &str, row: &str, id: &str) -> Result<bool> {
        if self.taken.contains(docno) {
            return Ok(false);
        }
        let Some(doc) = self.index.find(docno)? else { return Ok(true) };
        let Some(origin) = RowOrigin::of(self.index, doc)? else {
            // A table is often indexed in a batch first, and then followed.
            return Ok(docno == id);
        };
        if origin.scope == self.scope {
            return Ok(match self.rows.get(&origin.row) {
                Some(its_ids) => origin.row == row || !its_ids.contains(id),
                // A document of an earlier load is about to be made again, or swept away.
                None => origin.load != self.load,
            });
        }
        Ok(origin.row == row && self.succeeds(&origin.scope))
    }

    /// Whether a scope is that of an indexer of our table that has been deleted.
    fn succeeds(&self, scope: &str) -> bool {
        let (name, _) = scope.rsplit_once('-').unwrap_or_default();
        let is_of_our_table = [true, false].into_iter().any(|is_hbase| scope == scope_of(name, is_hbase, self.table));
        is_of_our_table && (name == self.name || !self.indexers.0.contains_key(name))
    }
}
