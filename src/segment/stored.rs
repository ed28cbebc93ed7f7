//! Stored values, compressed in blocks of whole documents.
//!
//! A document's record is a list of values: one for each stored key, and then, if it keeps its fields, those as JSON
//! and its keys in the secondary index.

use std::cell::RefCell;
use std::io::Read;
use std::ops::Range;

use flate2::bufread::DeflateDecoder;
use zstd::zstd_safe::{DCtx, ResetDirective};

use crate::codec::varint::take_bytes;
use crate::error::{Error, Result};
use crate::store::{Container, Section};

pub(crate) const SECTIONS: [&str; 2] = ["stored", "stored.blocks"];
/// A block ends with the document that brings it to this size.
pub(crate) const BLOCK_BYTES: usize = 16 << 10;

/// A block's first document and its offset. One more follows the last block.
pub(crate) type BlockStart = [u64; 2];

pub(crate) struct BlockCompressor(zstd::bulk::Compressor<'static>);

impl BlockCompressor {
    pub(crate) fn new() -> Result<Self> {
        const LEVEL: i32 = 1;
        zstd::bulk::Compressor::new(LEVEL).map(Self).map_err(Error::invalid)
    }

    /// Appends a block: for each document, its record with its length before it.
    pub(crate) fn compress(&mut self, records: &[u8], out: &mut Vec<u8>) -> Result<()> {
        out.extend(self.0.compress(records).map_err(Error::invalid)?);
        Ok(())
    }
}

/// The items of a block or a record, each of which has its length before it.
pub(crate) fn items(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || take_bytes(&mut bytes))
}

thread_local! {
    /// Making one takes as long as reading a block.
    static CONTEXT: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

pub(crate) struct Stored {
    blocks: Section,
    starts: Section,
    /// Format 1 has deflate streams, and later ones Zstandard frames.
    is_deflated: bool,
}

impl Stored {
    pub(super) fn open(container: &Container, format: u32) -> Result<Self> {
        Ok(Self {
            blocks: container.section(SECTIONS[0])?,
            starts: container.section(SECTIONS[1])?,
            is_deflated: format == 1,
        })
    }

    fn blocks(&self) -> usize {
        (self.starts.len() / size_of::<BlockStart>()).saturating_sub(1)
    }

    /// A block's first document, and its records.
    fn block(&self, number: usize) -> Result<(u64, Vec<u8>)> {
        let &[[first_doc, start], [_, end]] = self.starts.items::<BlockStart>(number..number + 2)? else {
            return Err(self.starts.malformed());
        };
        let compressed = self.blocks.get(start as usize..end as usize)?;
        let mut records = Vec::with_capacity(2 * BLOCK_BYTES);
        let read = if self.is_deflated {
            DeflateDecoder::new(compressed).read_to_end(&mut records)
        } else {
            CONTEXT.with_borrow_mut(|context| {
                let _ = context.reset(ResetDirective::SessionOnly);
                zstd::Decoder::with_context(compressed, context).read_to_end(&mut records)
            })
        };
        read.map_err(|_| self.blocks.malformed())?;
        Ok((first_doc, records))
    }

    /// The error for a record that lacks a value.
    pub(crate) fn malformed(&self) -> Error {
        self.blocks.malformed()
    }

    pub(crate) fn reader(&self) -> StoredReader<'_> {
        StoredReader { stored: self, first_doc: 0, bytes: Vec::new(), records: Vec::new() }
    }
}

/// Keeps the last block, so that neighbours cost little.
pub(crate) struct StoredReader<'a> {
    stored: &'a Stored,
    first_doc: u64,
    bytes: Vec<u8>,
    records: Vec<Range<usize>>,
}

impl StoredReader<'_> {
    fn load_block_of(&mut self, doc: u64) -> Result<()> {
        let mut range = 0..self.stored.blocks();
        while range.len() > 1 {
            let middle = range.start.midpoint(range.end);
            let is_before = self.stored.starts.items::<BlockStart>(middle..middle + 1)?[0][0] <= doc;
            range = if is_before { middle..range.end } else { range.start..middle };
        }
        let (first_doc, bytes) = self.stored.block(range.start)?;
        self.first_doc = first_doc;
        self.bytes = bytes;
        let mut rest = &self.bytes[..];
        self.records.clear();
        while let Some(record) = take_bytes(&mut rest) {
            let end = self.bytes.len() - rest.len();
            self.records.push(end - record.len()..end);
        }
        Ok(())
    }

    /// A document's record, which is empty if the segment stores nothing.
    pub(crate) fn record(&mut self, doc: u32) -> Result<&[u8]> {
        let place = |reader: &Self| reader.records.get(u64::from(doc).wrapping_sub(reader.first_doc) as usize).cloned();
        if self.stored.blocks() == 0 {
            return Ok(&[]);
        } else if place(self).is_none() {
            self.load_block_of(doc.into())?;
        }
        Ok(&self.bytes[place(self).ok_or_else(|| self.stored.malformed())?])
    }
}
