//! A segment: one immutable file that holds everything about a range of documents.
//!
//! Each submodule has the writer and the reader of one structure. `docs/index-format.md` specifies them.

pub(crate) mod arrivals;
pub(crate) mod attributes;
pub(crate) mod column;
pub(crate) mod dense;
pub(crate) mod direct;
mod doc_set;
mod docno_block;
pub(crate) mod docnos;
mod field_lengths;
pub(crate) mod frontier;
mod key_sets;
pub(crate) mod lengths;
pub(crate) mod lexicon;
pub(crate) mod list;
pub(crate) mod list_writer;
pub(crate) mod permutation;
pub(crate) mod presence;
pub(crate) mod shape;
pub(crate) mod stated;
pub(crate) mod stored;

use std::ops::Range;
use std::path::Path;

pub(crate) use doc_set::DocSet;
pub(crate) use lexicon::TermInfo;
pub(crate) use list_writer::Postings;
use serde::{Deserialize, Serialize};

use self::arrivals::Arrivals;
use self::attributes::Attributes;
use self::column::Columns;
use self::dense::DenseVectors;
use self::direct::Direct;
use self::docnos::Docnos;
use self::field_lengths::FieldLengths;
use self::key_sets::KeySets;
use self::lengths::{LengthSummary, Lengths};
use self::lexicon::Lexicon;
use self::list::{List, SideStream};
use self::presence::Presences;
use self::stated::Stated;
use self::stored::Stored;
use crate::codec::BLOCK;
use crate::error::Result;
use crate::simd::Simd;
use crate::store::{Container, Section};

#[cfg(target_endian = "big")]
compile_error!("arrays in index files are read in place, and are little-endian");

/// The version of the format that this program writes. It reads earlier ones too.
pub(crate) const FORMAT: u32 = 2;

/// The most documents in one segment.
pub(crate) const MAX_DOCUMENTS: u64 = (1 << 31) - 1;

/// The sections that hold a term's postings, its frequencies in each field, and its positions.
pub(crate) const STREAMS: [&str; 3] = ["postings", "fields", "positions"];

/// What is kept for each posting, besides its document and frequency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Detail {
    /// The number of fields.
    pub(crate) fields: usize,
    /// Whether there are positions.
    pub(crate) positions: bool,
}

/// The description in a segment's footer.
#[derive(Serialize, Deserialize)]
pub(crate) struct SegmentMeta {
    pub(crate) format: u32,
    pub(crate) documents: u32,
    pub(crate) terms: u32,
    pub(crate) postings: u64,
    pub(crate) detail: Detail,
    /// For whole documents, then for each field.
    pub(crate) lengths: Vec<LengthSummary>,
    /// The first term of each part of the lexicon.
    pub(crate) first_terms: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) stated: Vec<Stated>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_reordered: bool,
}

/// An open segment. Its documents are numbered from 0, and so are its terms, in byte order.
pub(crate) struct Segment {
    container: Container,
    documents: u32,
    postings: u64,
    pub(crate) detail: Detail,
    streams: [Section; 3],
    pub(crate) lexicon: Lexicon,
    /// For whole documents, then for each field.
    pub(crate) lengths: Vec<Lengths>,
    /// The imported documents that stand for more or fewer tokens than their lengths say.
    pub(crate) stated: Vec<Stated>,
    pub(crate) docnos: Docnos,
    pub(crate) stored: Stored,
    pub(crate) direct: Option<Direct>,
    pub(crate) dense: Option<DenseVectors>,
    pub(crate) arrivals: Arrivals,
    pub(crate) attributes: Attributes,
    columns: Columns,
    key_sets: KeySets,
    field_lengths: FieldLengths,
    presences: Presences,
}

impl Segment {
    /// Opens a segment, reading only its footer.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let (container, meta): (_, SegmentMeta) = Container::open(path)?;
        let [postings, fields, positions] = STREAMS.map(|name| container.section(name));
        let streams = [postings?, fields?, positions?];
        let lengths = Lengths::open_all(&container, meta.lengths)?;
        if !(1..=FORMAT).contains(&meta.format)
            || lengths.len() != meta.detail.fields.saturating_add(1)
            || !lengths.iter().all(|column| column.covers(meta.documents))
            || !meta.stated.iter().all(|stated| stated.fits(meta.documents, lengths[0].tokens))
        {
            return Err(streams[0].malformed());
        }
        Ok(Self {
            documents: meta.documents,
            postings: meta.postings,
            detail: meta.detail,
            streams,
            lexicon: Lexicon::open(&container, meta.first_terms, meta.terms, meta.detail)?,
            lengths,
            stated: meta.stated,
            docnos: Docnos::open(&container, meta.documents, meta.format)?,
            stored: Stored::open(&container, meta.format)?,
            direct: Direct::open(&container),
            dense: DenseVectors::open(&container)?,
            arrivals: Arrivals::open(&container, meta.documents, meta.is_reordered),
            attributes: Attributes::open(&container),
            columns: Columns::default(),
            key_sets: KeySets::default(),
            field_lengths: FieldLengths::default(),
            presences: Presences::default(),
            container,
        })
    }

    /// How many documents there are.
    pub(crate) fn documents(&self) -> u32 {
        self.documents
    }

    /// How many pairs of term and document there are.
    pub(crate) fn posting_count(&self) -> u64 {
        self.postings
    }

    /// Its dense vectors, which its index says that it has, with so many dimensions.
    pub(crate) fn dense_vectors(&self, dimensions: usize) -> Result<&DenseVectors> {
        self.dense.as_ref().filter(|own| own.dimensions == dimensions).ok_or_else(|| self.streams[0].malformed())
    }

    /// Its file.
    pub(crate) fn path(&self) -> &Path {
        self.container.path()
    }

    pub(crate) fn checksum(&self) -> u32 {
        self.container.checksum()
    }

    /// Checks every page against its checksum.
    pub(crate) fn verify(&self) -> Result<()> {
        self.container.verify()
    }

    /// A term's documents and frequencies, still compressed.
    pub(crate) fn list(&self, term: &TermInfo) -> Result<List<'_>> {
        List::open(&self.streams[0], term, &self.lengths[0], &self.presences)
    }

    /// Calls `visit` with each block of a term's documents and frequencies.
    #[inline]
    pub(crate) fn for_each_decoded(&self, term: &TermInfo, mut visit: impl FnMut(&list::Decoded)) -> Result<()> {
        let mut block = list::Decoded::default();
        if term.df as usize <= BLOCK {
            list::decode_short(&self.streams[0], term, &mut block)?;
            visit(&block);
            return Ok(());
        }
        let list = self.list(term)?;
        for number in 0..list.blocks() {
            list.decode(Simd::best(), number, &mut block)?;
            visit(&block);
        }
        Ok(())
    }

    /// Adds the documents that hold a term to a set.
    pub(crate) fn add_holders(&self, term: &TermInfo, set: &mut DocSet) -> Result<()> {
        if term.df as usize <= BLOCK {
            self.for_each_decoded(term, |block| set.extend(block.docs().iter().copied()))
        } else {
            self.list(term)?.for_each_docs(|docs| set.extend(docs.iter().copied()))
        }
    }

    /// A term's frequencies in each field, still compressed.
    pub(crate) fn field_stream(&self, term: &TermInfo) -> Result<SideStream<'_>> {
        SideStream::open(&self.streams[1], term.extents[1].clone(), term.df)
    }

    /// A term's positions, still compressed.
    pub(crate) fn position_stream(&self, term: &TermInfo) -> Result<SideStream<'_>> {
        SideStream::open(&self.streams[2], term.extents[2].clone(), term.df)
    }

    /// Calls `visit` with each block of a term's postings that reaches into `docs`, with all the detail that is stored.
    pub(crate) fn for_each_block(
        &self,
        term: &TermInfo,
        docs: Range<u32>,
        mut visit: impl FnMut(&Postings) -> Result<()>,
    ) -> Result<()> {
        let list = self.list(term)?;
        let simd = Simd::best();
        let fields = if self.detail.fields > 0 { Some(self.field_stream(term)?) } else { None };
        let positions = if self.detail.positions { Some(self.position_stream(term)?) } else { None };
        let mut block = list::Decoded::default();
        let mut postings = Postings::new(self.detail);
        let block_of = |doc: u32| list.skips().partition_point(|skip| skip.last_doc < doc);
        for index in block_of(docs.start)..list.blocks().min(block_of(docs.end.saturating_sub(1)) + 1) {
            list.decode(simd, index, &mut block)?;
            postings.clear();
            postings.docs.extend(block.docs());
            postings.tfs.extend(block.tfs());
            if let Some(stream) = &fields {
                stream.decode_fields(simd, index, block.count, &mut postings.field_tfs)?;
            }
            if let Some(stream) = &positions {
                stream.decode_positions(simd, index, block.tfs(), &mut postings.position_gaps)?;
            }
            visit(&postings)?;
        }
        Ok(())
    }
}
