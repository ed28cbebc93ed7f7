//! Docnos, in their sorted order, where they compress best and can be found by name, and each document's place there.

use std::cmp::Ordering;

use super::docno_block;
use super::permutation::Permutation;
use crate::error::Result;
use crate::store::{Container, ContainerWriter, Section};

const BLOCKS: &str = "docnos";
const OFFSETS: &str = "docnos.offsets";
pub(crate) const RANKS: &str = "docnos.ranks";
pub(crate) const SECTIONS: [&str; 3] = [BLOCKS, OFFSETS, RANKS];
/// What format 1 has in the place of ranks.
const ORDER: &str = "docnos.order";

const BLOCK_DOCS: usize = 64;

/// Shorter docnos come first, so that numbers in their usual order are already sorted.
pub(crate) fn compare(a: &[u8], b: &[u8]) -> Ordering {
    (a.len(), a).cmp(&(b.len(), b))
}

/// Writes sorted docnos. The caller writes the ranks.
pub(crate) fn write<'a>(mut docnos: impl Iterator<Item = Result<&'a [u8]>>, out: &mut ContainerWriter) -> Result<()> {
    let mut block = Vec::new();
    let mut bytes = Vec::new();
    let mut offsets = vec![0u64];
    out.begin(BLOCKS);
    loop {
        block.clear();
        for docno in docnos.by_ref().take(BLOCK_DOCS) {
            block.push(docno?);
        }
        if block.is_empty() {
            return out.section(OFFSETS, bytemuck::cast_slice(&offsets));
        }
        bytes.clear();
        docno_block::encode(&block, &mut bytes);
        offsets.push(offsets[offsets.len() - 1] + bytes.len() as u64);
        out.append(&bytes)?;
    }
}

/// How the order of the documents differs from that of their docnos.
enum DocnoLayout {
    Alike,
    /// The blocks are sorted, and this takes a document to its place in them.
    Ranked(Permutation),
    /// The blocks are in the documents' order, and this lists the documents by docno.
    Listed(Section),
}

pub(crate) struct Docnos {
    count: usize,
    blocks: Section,
    offsets: Section,
    layout: DocnoLayout,
}

/// A docno that is about to be read. Each step of finding one waits on memory, so many take each step together.
pub(crate) struct PendingDocno<'a> {
    docnos: &'a Docnos,
    /// The document, until it is its place in the blocks.
    number: u32,
}

impl<'a> PendingDocno<'a> {
    /// Takes documents, each with the docnos of its segment.
    pub(crate) fn locate_all(docs: impl Iterator<Item = Result<(&'a Docnos, u32)>>) -> Result<Vec<Self>> {
        let mut pending = Vec::with_capacity(docs.size_hint().0);
        for found in docs {
            let (docnos, doc) = found?;
            if let DocnoLayout::Ranked(ranks) = &docnos.layout {
                ranks.prefetch(doc);
            }
            pending.push(Self { docnos, number: doc });
        }
        for own in &mut pending {
            own.number = own.docnos.place(own.number)? as u32;
            own.docnos.offsets.prefetch(own.number as usize / BLOCK_DOCS * size_of::<u64>());
        }
        for own in &pending {
            own.prefetch_block();
        }
        Ok(pending)
    }

    #[inline]
    fn prefetch_block(&self) {
        let place = self.number as usize;
        let offsets = self.docnos.offsets.unchecked().as_chunks().0;
        let Some(&[start, end]) = offsets.get(place / BLOCK_DOCS..).and_then(<[_]>::first_chunk) else { return };
        let start = u64::from_le_bytes(start) as usize;
        let size = (u64::from_le_bytes(end) as usize).wrapping_sub(start);
        self.docnos.blocks.prefetch(start);
        // The docnos of a block are about equally long.
        self.docnos.blocks.prefetch(start.wrapping_add(size.wrapping_mul(place % BLOCK_DOCS) / BLOCK_DOCS));
    }

    #[inline]
    pub(crate) fn append(&self, out: &mut Vec<u8>) -> Result<()> {
        self.docnos.append_at(self.number as usize, out)
    }
}

impl Docnos {
    pub(super) fn open(container: &Container, count: u32, format: u32) -> Result<Self> {
        let section = container.section(if format == 1 { ORDER } else { RANKS })?;
        let layout = match format {
            _ if section.len() == 0 => DocnoLayout::Alike,
            1 => DocnoLayout::Listed(section),
            _ => DocnoLayout::Ranked(Permutation::open(section, count)),
        };
        Ok(Self {
            count: count as usize,
            blocks: container.section(BLOCKS)?,
            offsets: container.section(OFFSETS)?,
            layout,
        })
    }

    /// Whether two segments are known to have the same docnos.
    pub(crate) fn is_same_as(&self, other: &Self) -> Result<bool> {
        Ok(self.count == other.count && self.blocks.all()? == other.blocks.all()?)
    }

    /// Where a document's docno is in the blocks.
    #[inline]
    fn place(&self, doc: u32) -> Result<usize> {
        match &self.layout {
            DocnoLayout::Ranked(ranks) => Ok(ranks.image(doc)? as usize),
            DocnoLayout::Alike | DocnoLayout::Listed(_) => Ok(doc as usize),
        }
    }

    #[inline]
    fn append_at(&self, place: usize, out: &mut Vec<u8>) -> Result<()> {
        let block = place / BLOCK_DOCS;
        let offsets: &[u64] = self.offsets.items(block..block + 2)?;
        let bytes = self.blocks.get(offsets[0] as usize..offsets[1] as usize)?;
        let count = BLOCK_DOCS.min(self.count.saturating_sub(block * BLOCK_DOCS));
        docno_block::decode(bytes, count, place % BLOCK_DOCS, out).ok_or_else(|| self.blocks.malformed())
    }

    /// Appends a document's docno.
    #[inline]
    pub(crate) fn append(&self, doc: u32, out: &mut Vec<u8>) -> Result<()> {
        self.append_at(self.place(doc)?, out)
    }

    /// The document that has this docno.
    pub(crate) fn find(&self, docno: &str) -> Result<Option<u32>> {
        let mut ranks = 0..self.count;
        let mut found = Vec::new();
        while !ranks.is_empty() {
            let rank = ranks.start.midpoint(ranks.end);
            let place = match &self.layout {
                DocnoLayout::Listed(order) => order.items(rank..rank + 1)?[0],
                DocnoLayout::Alike | DocnoLayout::Ranked(_) => rank as u32,
            };
            found.clear();
            self.append_at(place as usize, &mut found)?;
            match (compare(&found, docno.as_bytes()), &self.layout) {
                (Ordering::Less, _) => ranks.start = rank + 1,
                (Ordering::Greater, _) => ranks.end = rank,
                (Ordering::Equal, DocnoLayout::Ranked(ranks)) => return ranks.preimage(place).map(Some),
                (Ordering::Equal, _) => return Ok(Some(place)),
            }
        }
        Ok(None)
    }
}
