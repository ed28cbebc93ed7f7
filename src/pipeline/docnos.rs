//! A list of docnos.

use crate::error::Result;
use crate::index::{DocId, Index};

/// A list of docnos. They lie end to end, since a deep ranking would otherwise spend its time allocating.
#[derive(Default)]
pub struct DocnoList {
    text: String,
    ends: Vec<usize>,
}

impl DocnoList {
    pub(crate) fn of(index: &Index, docs: impl Iterator<Item = DocId>) -> Result<Self> {
        let mut bytes = Vec::new();
        let mut ends = Vec::new();
        for docno in index.pending_docnos(docs)? {
            docno.append(&mut bytes)?;
            ends.push(bytes.len());
        }
        Ok(Self { text: String::from_utf8_lossy(&bytes).into_owned(), ends })
    }

    pub(crate) fn get(&self, place: usize) -> Option<&str> {
        let end = *self.ends.get(place)?;
        let start = if place == 0 { 0 } else { self.ends[place - 1] };
        self.text.get(start..end)
    }

    /// Each in turn.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.ends.len()).map(|place| self.get(place).unwrap_or_default())
    }
}

impl<'a> FromIterator<&'a str> for DocnoList {
    fn from_iter<T: IntoIterator<Item = &'a str>>(docnos: T) -> Self {
        let mut list = Self::default();
        for docno in docnos {
            list.text += docno;
            list.ends.push(list.text.len());
        }
        list
    }
}
