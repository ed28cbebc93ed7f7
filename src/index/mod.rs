//! An index: segments under a manifest, seen as one collection.

mod check;
pub(crate) mod ciff;
mod commit;
mod manifest;
mod postings;

use std::fmt;

pub(crate) use commit::WriteLock;
use manifest::Manifest;
pub use manifest::{Location, Positions, Schema};
pub use postings::Posting;

use crate::analysis::Analyzer;
use crate::error::{Error, Result, excerpt};
use crate::segment::{Segment, TermInfo};

/// A document's number: its place in the order of indexing, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DocId(pub u64);

impl fmt::Display for DocId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A term's entry in each segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term(pub Vec<Option<TermInfo>>);

impl Term {
    fn entries(&self) -> impl Iterator<Item = &TermInfo> {
        self.0.iter().flatten()
    }

    /// The documents that hold it.
    pub fn df(&self) -> u64 {
        self.entries().map(|info| u64::from(info.df)).sum()
    }

    /// Its occurrences.
    pub fn cf(&self) -> u64 {
        self.entries().map(|info| info.cf).sum()
    }

    /// Its occurrences in one field.
    pub fn field_cf(&self, field: usize) -> u64 {
        self.entries().map(|info| info.field_cfs[field]).sum()
    }

    /// Its highest frequency in one document.
    pub fn max_tf(&self) -> u32 {
        self.entries().map(|info| info.max_tf).max().unwrap_or(0)
    }
}

/// The terms of several segments from `start` on, in byte order.
fn merged_terms<'a>(segments: &'a [Segment], start: &'a str) -> impl Iterator<Item = Result<(String, Term)>> + 'a {
    let mut sources: Vec<_> = segments.iter().map(|segment| segment.lexicon.terms_from(start).peekable()).collect();
    std::iter::from_fn(move || {
        if let Some(Err(error)) = sources.iter_mut().find_map(|source| source.next_if(Result::is_err)) {
            return Some(Err(error));
        }
        let first =
            sources.iter_mut().filter_map(|source| source.peek()?.as_ref().ok()).map(|(term, _)| term).min()?.clone();
        let entries = sources.iter_mut().map(|source| {
            source
                .next_if(|next| next.as_ref().is_ok_and(|(term, _)| *term == first))
                .and_then(Result::ok)
                .map(|(_, info)| info)
        });
        let term = Term(entries.collect());
        Some(Ok((first, term)))
    })
}

/// An index as it was when opened. Later commits do not affect it.
pub struct Index {
    location: Location,
    manifest: Manifest,
    analyzer: Analyzer,
    segments: Vec<Segment>,
    /// The first document of each segment, and then the number of documents.
    starts: Vec<u64>,
}

impl Index {
    /// Opens an index, reading only its manifest and its segments' footers.
    pub fn open(location: &Location) -> Result<Self> {
        let mut manifest = Manifest::read(location)?;
        loop {
            // A commit may remove a segment between our reading the manifest and opening it.
            match Self::open_segments(location, &manifest) {
                Ok(segments) => {
                    let mut starts = vec![0];
                    segments
                        .iter()
                        .for_each(|segment| starts.push(starts[starts.len() - 1] + u64::from(segment.documents())));
                    let analyzer = Analyzer::new(manifest.schema.analysis.clone())?;
                    return Ok(Self { location: location.clone(), manifest, analyzer, segments, starts });
                }
                Err(error) => {
                    let newer = Manifest::read(location)?;
                    if std::mem::replace(&mut manifest, newer) == manifest {
                        return Err(error);
                    }
                }
            }
        }
    }

    fn open_segments(location: &Location, manifest: &Manifest) -> Result<Vec<Segment>> {
        let open = |entry: &manifest::SegmentEntry| {
            let path = location.segment(entry.number);
            let segment = Segment::open(&path)?;
            if segment.checksum() == entry.checksum {
                Ok(segment)
            } else {
                Err(Error::corrupt(&path, "it belongs to another index"))
            }
        };
        manifest.segments.iter().map(open).collect()
    }

    /// Where the index is.
    pub fn location(&self) -> &Location {
        &self.location
    }

    /// The settings that it was built with.
    pub fn schema(&self) -> &Schema {
        &self.manifest.schema
    }

    /// The analysis that its documents had, and that queries get.
    pub fn analyzer(&self) -> &Analyzer {
        &self.analyzer
    }

    /// The segments, each with the number of its first document.
    pub fn segments(&self) -> impl Iterator<Item = (DocId, &Segment)> {
        self.starts.iter().map(|&start| DocId(start)).zip(&self.segments)
    }

    /// How many documents there are.
    pub fn documents(&self) -> u64 {
        self.starts[self.segments.len()]
    }

    /// How many distinct terms there are.
    pub fn vocabulary(&self) -> u64 {
        self.manifest.terms
    }

    /// The total length of the documents.
    pub fn tokens(&self) -> u64 {
        self.segments.iter().map(|segment| segment.lengths[0].tokens).sum()
    }

    /// The total length of one field.
    pub fn field_tokens(&self, field: usize) -> u64 {
        self.segments.iter().map(|segment| segment.lengths[1 + field].tokens).sum()
    }

    /// How many pairs of term and document there are.
    pub fn postings(&self) -> u64 {
        self.segments.iter().map(Segment::posting_count).sum()
    }

    /// Whether documents' terms can be listed.
    pub fn has_direct(&self) -> bool {
        self.segments.iter().all(|segment| segment.direct.is_some())
    }

    /// Looks up a term as it is stored, with no analysis.
    pub fn term(&self, term: &str) -> Result<Option<Term>> {
        let entries = self.segments.iter().map(|segment| segment.lexicon.get(term)).collect::<Result<Vec<_>>>()?;
        Ok(entries.iter().any(Option::is_some).then_some(Term(entries)))
    }

    /// The terms from `start` on, in byte order.
    pub fn terms_from<'a>(&'a self, start: &'a str) -> impl Iterator<Item = Result<(String, Term)>> + 'a {
        merged_terms(&self.segments, start)
    }

    /// The terms that start with `prefix` and that `accept` allows, in byte order.
    pub fn find_terms(&self, prefix: &str, accept: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        let mut found = Vec::new();
        self.segments.iter().try_for_each(|segment| segment.lexicon.find_terms(prefix, &accept, &mut found))?;
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }

    /// The number of the field with this name, in any letter case. One of the tags in `A|B` names it too.
    pub fn field(&self, name: &str) -> Result<usize> {
        let (fields, name) = (&self.schema().fields, name.to_uppercase());
        fields.iter().position(|field| *field == name || field.split('|').any(|tag| tag == name)).ok_or_else(|| {
            let (name, held) = (excerpt(&name), if fields.is_empty() { "none".into() } else { fields.join(", ") });
            let wanted = fields.iter().chain([&name]).map(String::as_str).collect::<Vec<_>>().join(",");
            Error::invalid(format!("the index has no field {name} (it has {held}); add it with `patterdale batchindexing --overwrite -F {wanted}`"))
        })
    }

    /// Fails, naming the cure, unless positions are stored.
    pub fn require_positions(&self, purpose: &str) -> Result<()> {
        let problem = || {
            format!(
                "{purpose} needs positions, which the index lacks; add them with `patterdale batchindexing --overwrite -b`"
            )
        };
        self.schema().positions.map(drop).ok_or_else(|| Error::invalid(problem()))
    }

    /// A document's stored values, in the order of [`Schema::stored`].
    pub fn stored(&self, doc: DocId) -> Result<Vec<String>> {
        let (segment, doc) = self.locate(doc)?;
        segment.stored.values(doc, self.schema().stored.len())
    }

    /// A document's segment, and its number there.
    #[inline]
    pub(crate) fn locate(&self, doc: DocId) -> Result<(&Segment, u32)> {
        let number = self.starts[1..].partition_point(|&end| end <= doc.0);
        match self.segments.get(number) {
            Some(segment) => Ok((segment, (doc.0 - self.starts[number]) as u32)),
            None => Err(Error::invalid(format!(
                "there is no docid {doc}; the index has {} documents, numbered from 0",
                self.documents()
            ))),
        }
    }

    /// Makes it quicker to read the docnos of many documents next.
    pub fn prefetch_docnos(&self, docs: impl Iterator<Item = DocId>) {
        docs.filter_map(|doc| self.locate(doc).ok()).for_each(|(segment, doc)| segment.docnos.prefetch(doc));
    }

    /// Appends a document's docno, in UTF-8.
    #[inline]
    pub fn append_docno(&self, doc: DocId, out: &mut Vec<u8>) -> Result<()> {
        let (segment, doc) = self.locate(doc)?;
        segment.docnos.append(doc, out)
    }

    /// A document's docno.
    pub fn docno(&self, doc: DocId) -> Result<String> {
        let mut docno = Vec::new();
        self.append_docno(doc, &mut docno)?;
        Ok(String::from_utf8_lossy(&docno).into_owned())
    }

    /// The document that has this docno.
    pub fn find(&self, docno: &str) -> Result<Option<DocId>> {
        for (start, segment) in self.segments() {
            if let Some(doc) = segment.docnos.find(docno)? {
                return Ok(Some(DocId(start.0 + u64::from(doc))));
            }
        }
        Ok(None)
    }

    /// A document's length, and then the length of each of its fields.
    pub fn lengths(&self, doc: DocId) -> Result<Vec<u32>> {
        let (segment, doc) = self.locate(doc)?;
        segment.lengths.iter().map(|column| column.get(doc)).collect()
    }
}
