//! What every reader does with a record: decode it, check its docno, and say where it was.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};

use super::reading::Reading;
use super::source::Charset;
use super::stored;
use super::stored::{StoredSource, VALUE_BREAK};
use crate::document::{ParsedDocument, docno_fault};
use crate::error::{FileLine, Problem, Result, Setting, problem};
use crate::input::count_lines;

/// Where a record starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Place {
    /// The file's number in the collection.
    pub(crate) file: usize,
    /// The line, from 1.
    pub(crate) line: u64,
}

impl Place {
    /// The same place, with the file's path from among those of the collection.
    pub(crate) fn among(self, paths: &[PathBuf]) -> Box<FileLine> {
        Box::new(FileLine { path: paths[self.file].clone(), line: self.line })
    }
}

/// What a reader found.
#[derive(Debug)]
pub(crate) enum Finding<'a> {
    /// A document.
    Document(&'a ParsedDocument),
    /// What is wrong with a record that should have been one.
    Bad(Problem),
    /// Why the file cannot be read from here on.
    Unreadable(Problem),
    /// The type of a crawled resource that has no text, such as an image.
    NotText(String),
    /// A record of which a morphline made no document.
    Dropped,
}

/// What reading showed, apart from the records.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Notes {
    /// Byte sequences that made no character.
    pub(crate) stray_bytes: u64,
    /// The keys and columns that records had, and whether each was ever indexed.
    pub(crate) keys: BTreeMap<String, bool>,
    pub(crate) switches_seen: u64,
    pub(crate) documents: u64,
    pub(crate) formats: BTreeSet<String>,
    /// The keys, tags or other places that docnos came from.
    pub(crate) ids: BTreeSet<String>,
    /// The first document, with its docno and the start of its text.
    pub(crate) first: Option<(Place, String, String)>,
    /// How many of the letters in a sample of the text are Latin, and how many are not.
    pub(crate) letters: [u64; 2],
}

/// Keys are noted up to this many, and those that are indexed up to the next.
const MOST_KEYS: usize = 100;
const MOST_INDEXED_KEYS: usize = 1000;

impl Notes {
    pub(crate) fn has_every_key(&self) -> bool {
        self.keys.len() < MOST_KEYS
    }

    pub(crate) fn add_id(&mut self, key: &str) {
        if !self.ids.contains(key) && self.ids.len() < MOST_KEYS {
            self.ids.insert(key.into());
        }
    }

    #[inline]
    fn add_document(&mut self, place: Place, document: &ParsedDocument) {
        const SAMPLED_CHARACTERS: usize = 200;
        self.documents += 1;
        if !self.documents.is_power_of_two() {
            return;
        }
        let start = || document.sections().flat_map(|(text, _)| text.trim_start().chars()).take(SAMPLED_CHARACTERS);
        self.first.get_or_insert_with(|| (place, document.docno.clone(), start().collect()));
        for letter in start().filter(|c| c.is_alphabetic()) {
            let is_latin = letter < '\u{370}' || ('\u{1e00}'..'\u{1f00}').contains(&letter);
            self.letters[usize::from(!is_latin)] += 1;
        }
    }

    pub(crate) fn add_key(&mut self, key: &str, is_indexed: bool) {
        if self.has_every_key() || self.keys.contains_key(key) || is_indexed && self.keys.len() < MOST_INDEXED_KEYS {
            *self.keys.entry(key.into()).or_default() |= is_indexed;
        }
    }
}

impl AddAssign<&Self> for Notes {
    fn add_assign(&mut self, other: &Self) {
        self.stray_bytes += other.stray_bytes;
        self.switches_seen |= other.switches_seen;
        self.documents += other.documents;
        self.formats.extend(other.formats.iter().cloned());
        self.ids.extend(other.ids.iter().cloned());
        self.first = self.first.iter().chain(&other.first).min().cloned();
        self.letters = [0, 1].map(|kind| self.letters[kind] + other.letters[kind]);
        for (key, &is_indexed) in &other.keys {
            self.add_key(key, is_indexed);
        }
    }
}

/// Takes the records that a reader finds in one chunk of one file.
pub(crate) struct Records<'a> {
    pub(crate) reading: &'a Reading,
    pub(crate) path: &'a Path,
    pub(crate) charset: Charset,
    /// Whether nothing follows this chunk.
    pub(crate) ends_file: bool,
    /// The document being read. It is emptied after each record.
    pub(crate) document: &'a mut ParsedDocument,
    /// The place of the record being read, which is `counted` bytes into the chunk.
    pub(crate) place: Place,
    pub(crate) counted: usize,
    pub(crate) notes: &'a mut Notes,
    pub(crate) emit: &'a mut dyn FnMut(Place, Finding) -> Result<()>,
}

impl Records<'_> {
    /// Starts the record at `offset` in the chunk. Offsets must not go backwards.
    #[inline]
    pub(crate) fn begin(&mut self, chunk: &[u8], offset: usize) {
        self.place.line += count_lines(&chunk[self.counted..offset]);
        self.counted = offset;
    }

    /// Decodes text, counting the bytes that make no character.
    pub(crate) fn decode<'b>(&mut self, bytes: &'b [u8]) -> Cow<'b, str> {
        self.decode_page(bytes, None)
    }

    /// Decodes a page, which may have declared its encoding.
    pub(crate) fn decode_page<'b>(&mut self, bytes: &'b [u8], declared: Option<&'static Encoding>) -> Cow<'b, str> {
        let encoding = match self.charset {
            Charset::Presumed(encoding) => declared.unwrap_or(encoding),
            Charset::Marked | Charset::Decoded => UTF_8,
        };
        let (text, had_strays) = encoding.decode_without_bom_handling(bytes);
        if had_strays {
            self.notes.stray_bytes += text.matches(char::REPLACEMENT_CHARACTER).count() as u64;
        }
        text
    }

    /// Passes on what was found in place of a document.
    pub(crate) fn send(&mut self, record: Finding) -> Result<()> {
        self.document.clear();
        (self.emit)(self.place, record)
    }

    /// Reports the record as bad.
    pub(crate) fn reject(&mut self, problem: impl Into<Problem>) -> Result<()> {
        self.send(Finding::Bad(problem.into()))
    }

    /// Passes on the document.
    pub(crate) fn accept(&mut self, docno: &str) -> Result<()> {
        let docno = docno.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        self.document.docno.push_str(docno);
        let mut values = std::mem::take(&mut self.document.stored);
        for (key, value) in self.reading.tags.stored.iter().zip(&mut values) {
            match key.source {
                StoredSource::Text => {
                    for (text, _) in self.document.values() {
                        stored::end_value(value);
                        stored::append(value, text);
                    }
                }
                StoredSource::Filename => value.push_str(&self.path.to_string_lossy()),
                StoredSource::Named(_) | StoredSource::Else => {}
            }
            value.truncate(value.trim_end_matches(VALUE_BREAK).len());
            if key.limit > 0
                && let Some((end, _)) = value.char_indices().nth(key.limit)
            {
                value.truncate(end);
            }
        }
        self.document.stored = values;
        if let Some(problem) = docno_fault(docno) {
            return self.reject(problem);
        }
        if let Some(dense) = &self.reading.dense
            && self.document.vector.is_empty()
        {
            let fact = format!("this record has no {}, and the index has dense vectors; add it, or give ", dense.key);
            return self.reject(problem![fact, Setting::DocumentVectors]);
        }
        self.notes.add_document(self.place, self.document);
        let outcome = (self.emit)(self.place, Finding::Document(self.document));
        self.document.clear();
        outcome
    }
}
