//! Mutations of rows, and the rows that piped mutations have made so far.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use crate::document::{Document, escaped_docno};
use crate::error::{Error, Result, excerpt};
use crate::index::{DocId, Index, Location};
use crate::indexer::Indexing;
use crate::morphline::{Cell, Cells};
use crate::writer::{Change, IndexWriter};

const MAX_KEY_BYTES: usize = 10_000;

/// Bytes as a docno. Those that cannot be in one, and `%`, are written as in a URL.
pub(super) fn docno_of(key: &[u8]) -> String {
    escaped_docno(key, &['%', '\u{feff}'])
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Mutation {
    pub(super) row: Cell,
    pub(super) table: Option<String>,
    /// One that is not past the last committed position is a replay.
    pub(super) position: Option<u64>,
    /// Whether the row has nothing but what is put. With no `put`, that deletes it.
    #[serde(default)]
    pub(super) replace: bool,
    /// Columns, and whole families. They go before anything is put.
    #[serde(default)]
    delete: Vec<String>,
    /// A null deletes its column.
    #[serde(default)]
    put: BTreeMap<String, Option<Cell>>,
}

impl Mutation {
    pub(super) fn parse(line: &str) -> Result<Self, String> {
        let mutation: Self =
            serde_json::from_str(line).map_err(|cause| cause.to_string().replace(" at line 1 column", " at column"))?;
        if let Some(column) = mutation.put.keys().find(|column| !column.contains(':')) {
            return Err(format!("write the column {} as family:qualifier", excerpt(column)));
        }
        if !(1..=MAX_KEY_BYTES).contains(&mutation.row.bytes().len()) {
            return Err(format!("a row's key has from 1 to {MAX_KEY_BYTES} bytes"));
        }
        Ok(mutation)
    }

    pub(super) fn apply(self, mut cells: Cells) -> Cells {
        let covers = |named: &str, column: &str| match named.strip_suffix('*') {
            Some(start) => column.starts_with(start),
            None => named == column || column.split(':').next() == Some(named.trim_end_matches(':')),
        };
        let is_deleted = |column: &str| self.delete.iter().any(|named| covers(named, column));
        cells.retain(|column, _| !self.replace && !is_deleted(column) && !self.put.contains_key(column));
        for (column, cell) in self.put {
            if let Some(cell) = cell {
                cells.insert(column, cell);
            }
        }
        cells
    }
}

/// An index of its own, beside the other, with a document for each row that only stores its cells.
pub(super) struct RowStore(IndexWriter);

fn cells_of(index: &Index, doc: DocId) -> Result<Cells> {
    let (_, fields) = index.stored_with_fields(doc)?;
    let object: serde_json::Value = serde_json::from_str(&fields.unwrap_or_default()).unwrap_or_default();
    serde_json::from_str(object["_cells_"].as_str().unwrap_or_default())
        .map_err(|cause| Error::corrupt(&index.location().manifest(), cause))
}

impl RowStore {
    pub(super) fn open(index: &Location, scope: &str) -> Result<Self> {
        let location = Location::new(index.file(&format!("rows-{scope}")), "data")?;
        IndexWriter::create_at(&location, Indexing::default())?;
        IndexWriter::open_at(&location).map(Self)
    }

    pub(super) fn get(&self, key: &str) -> Result<Cells> {
        let index = self.0.latest().get();
        index.find(key)?.map_or(Ok(Cells::new()), |doc| cells_of(&index, doc))
    }

    pub(super) fn put<'a>(&self, rows: impl Iterator<Item = (&'a String, &'a Cells)>) -> Result<()> {
        let change = |(key, cells): (&String, &Cells)| {
            if cells.is_empty() {
                return Change::Delete(key.clone());
            }
            Change::Add(Document::default().with("id", key.clone()).with("_cells_", json!(cells).to_string()))
        };
        self.0.submit(rows.map(change).collect())?;
        self.0.commit().map(drop)
    }

    pub(super) fn for_each(&self, mut visit: impl FnMut(String, Cells) -> Result<()>) -> Result<()> {
        let index = self.0.latest().get();
        for doc in (0..index.documents()).map(DocId) {
            visit(index.docno(doc)?, cells_of(&index, doc)?)?;
        }
        Ok(())
    }
}
