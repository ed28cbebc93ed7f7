//! What every reader does with a record: decode it, check its docno, and say where it was.

use std::borrow::Cow;
use std::path::Path;

use encoding_rs::Encoding;

use super::Document;
use super::stored::{self, Source, StoredKey};
use crate::error::{Result, excerpt};
use crate::store::input::count_lines;

/// The most bytes in a docno.
const MAX_DOCNO_BYTES: usize = 65_536;

/// Where a record starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The file's number in the collection.
    pub file: usize,
    /// The line, from 1.
    pub line: u64,
}

/// A document, or what is wrong with a record that should have been one.
pub type Record<'a> = Result<&'a Document, String>;

/// Takes the records that a reader finds in one stretch of one file.
pub(super) struct Records<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) path: &'a Path,
    pub(super) stored: &'a [StoredKey],
    /// The document being read. It is emptied after each record.
    pub(super) document: &'a mut Document,
    /// The place of the byte at `counted`.
    pub(super) place: Place,
    pub(super) counted: usize,
    pub(super) stray_bytes: u64,
    pub(super) emit: &'a mut dyn FnMut(Place, Record) -> Result<()>,
}

impl Records<'_> {
    /// Decodes text, counting the bytes that make no character.
    pub(super) fn decode<'b>(&mut self, bytes: &'b [u8], encoding: &'static Encoding) -> Cow<'b, str> {
        let (text, had_strays) = encoding.decode_without_bom_handling(bytes);
        if had_strays {
            self.stray_bytes += text.matches(char::REPLACEMENT_CHARACTER).count() as u64;
        }
        text
    }

    fn send(&mut self, offset: usize, problem: Option<String>) -> Result<()> {
        self.place.line += count_lines(&self.bytes[self.counted..offset]);
        self.counted = offset;
        let outcome = (self.emit)(self.place, problem.map_or(Ok(self.document), Err));
        self.document.clear();
        outcome
    }

    /// Passes on the document, whose record started at `offset`. Offsets must not go backwards.
    pub(super) fn accept(&mut self, offset: usize, docno: &str) -> Result<()> {
        let docno = docno.trim();
        self.document.docno.push_str(docno);
        for (key, value) in self.stored.iter().zip(&mut self.document.stored) {
            match key.source {
                Source::Text => stored::append(value, &self.document.text),
                Source::Filename => value.push_str(&self.path.to_string_lossy()),
                Source::Named(_) | Source::Else => {}
            }
            if let Some((end, _)) = value.char_indices().nth(key.limit).filter(|_| key.limit > 0) {
                value.truncate(end);
            }
        }
        let problem = if docno.is_empty() {
            Some("the docno is empty; give every document one".into())
        } else if docno.len() > MAX_DOCNO_BYTES {
            Some(format!("the docno '{}' is longer than {MAX_DOCNO_BYTES} bytes", excerpt(docno)))
        } else if docno.contains(|c: char| c.is_whitespace() || c.is_control()) {
            Some(format!(
                "the docno '{}' has white space in it, which would add a column to runs; use _ instead",
                excerpt(docno)
            ))
        } else if docno.contains(char::REPLACEMENT_CHARACTER) {
            Some(format!(
                "the docno '{}' has bytes that are not text; set trec.encoding to the file's encoding",
                excerpt(docno)
            ))
        } else {
            None
        };
        self.send(offset, problem)
    }

    /// Reports the record that started at `offset` as bad.
    pub(super) fn reject(&mut self, offset: usize, problem: String) -> Result<()> {
        self.send(offset, Some(problem))
    }
}
