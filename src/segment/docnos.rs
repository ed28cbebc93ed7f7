//! Docnos, in blocks with quick random access, and their sorted order for finding one by name.
//!
//! Most collections number their documents. A block that just counts up is stored as its first docno.

use std::cmp::Ordering;

use byteorder::{ByteOrder, LE};

use crate::codec::varint::{put, put_bytes, take, take_bytes};
use crate::error::Result;
use crate::store::{Container, ContainerWriter, Section};

pub(crate) const SECTIONS: [&str; 3] = ["docnos", "docnos.offsets", "docnos.order"];
const BLOCK_DOCS: usize = 64;
const COUNTING: u8 = 0;
/// More digits than this might not fit a `u64`.
const MAX_DIGITS: usize = 18;

/// Shorter docnos come first, so that numbers in their usual order are already sorted.
pub(crate) fn compare(a: &[u8], b: &[u8]) -> Ordering {
    (a.len(), a).cmp(&(b.len(), b))
}

#[inline]
fn push_number(out: &mut Vec<u8>, number: u64, digits: usize) {
    let mut buffer = itoa::Buffer::new();
    let text = buffer.format(number);
    out.resize(out.len() + digits.saturating_sub(text.len()), b'0');
    out.extend_from_slice(text.as_bytes());
}

/// The prefix, digits and first number of docnos that count up.
fn as_counter<'a>(docnos: &[&'a [u8]]) -> Option<(&'a [u8], usize, u64)> {
    let digits = docnos[0].iter().rev().take(MAX_DIGITS).take_while(|byte| byte.is_ascii_digit()).count();
    let (prefix, number) = docnos[0].split_at(docnos[0].len() - digits);
    let first = str::from_utf8(number).ok()?.parse().ok()?;
    let mut expected = prefix.to_vec();
    let counts_up = docnos.iter().zip(first..).all(|(docno, number)| {
        expected.truncate(prefix.len());
        push_number(&mut expected, number, digits);
        expected == *docno
    });
    counts_up.then_some((prefix, digits, first))
}

fn encode_block(docnos: &[&[u8]], out: &mut Vec<u8>) {
    if let Some((prefix, digits, first)) = as_counter(docnos) {
        out.push(COUNTING);
        put_bytes(out, prefix);
        out.push(digits as u8);
        return put(out, first);
    }
    let shared_with_first = |docno: &&[u8]| docno.iter().zip(docnos[0]).take_while(|(a, b)| a == b).count();
    let shared = docnos.iter().map(shared_with_first).min().unwrap_or(0);
    let total: usize = docnos.iter().map(|docno| docno.len() - shared).sum();
    let width = (total | 1).ilog2() as usize / 8 + 1;
    out.push(width as u8);
    put_bytes(out, &docnos[0][..shared]);
    let mut end = 0;
    for docno in docnos {
        end += (docno.len() - shared) as u64;
        out.extend_from_slice(&end.to_le_bytes()[..width]);
    }
    for docno in docnos {
        out.extend_from_slice(&docno[shared..]);
    }
}

/// Writes the docnos and their offsets. The caller writes the order.
pub(crate) fn write<'a>(mut docnos: impl Iterator<Item = &'a [u8]>, out: &mut ContainerWriter) -> Result<()> {
    let mut block = Vec::new();
    let mut bytes = Vec::new();
    let mut offsets = vec![0u64];
    out.begin(SECTIONS[0]);
    loop {
        block.clear();
        block.extend(docnos.by_ref().take(BLOCK_DOCS));
        if block.is_empty() {
            return out.section(SECTIONS[1], bytemuck::cast_slice(&offsets));
        }
        bytes.clear();
        encode_block(&block, &mut bytes);
        offsets.push(offsets[offsets.len() - 1] + bytes.len() as u64);
        out.append(&bytes)?;
    }
}

pub(crate) struct Docnos {
    count: usize,
    blocks: Section,
    offsets: Section,
    /// The documents in the order of their docnos. Empty if that is their own order.
    order: Section,
}

impl Docnos {
    pub(super) fn open(container: &Container, count: u32) -> Result<Self> {
        let [blocks, offsets, order] = SECTIONS.map(|name| container.section(name));
        Ok(Self { count: count as usize, blocks: blocks?, offsets: offsets?, order: order? })
    }

    /// Whether two segments have the same docnos in the same order.
    pub(crate) fn is_same_as(&self, other: &Self) -> Result<bool> {
        Ok(self.count == other.count && self.blocks.all()? == other.blocks.all()?)
    }

    /// Asks for the memory that a docno is in, without waiting for it.
    #[inline]
    pub(crate) fn prefetch(&self, doc: u32) {
        let offset = self.offsets.unchecked().as_chunks().0.get(doc as usize / BLOCK_DOCS);
        offset
            .and_then(|&offset| self.blocks.unchecked().get(u64::from_le_bytes(offset) as usize))
            .into_iter()
            .for_each(crate::simd::prefetch);
    }

    /// Appends a document's docno.
    #[inline]
    pub(crate) fn append(&self, doc: u32, out: &mut Vec<u8>) -> Result<()> {
        let block = doc as usize / BLOCK_DOCS;
        let index = doc as usize % BLOCK_DOCS;
        let offsets: &[u64] = self.offsets.items(block..block + 2)?;
        let mut bytes = self.blocks.get(offsets[0] as usize..offsets[1] as usize)?;
        let mut decode = || {
            let kind = *bytes.split_off_first()?;
            out.extend_from_slice(take_bytes(&mut bytes)?);
            if kind == COUNTING {
                let digits = *bytes.split_off_first()?;
                push_number(out, take(&mut bytes)?.checked_add(index as u64)?, digits.into());
                return Some(());
            }
            let width = usize::from(kind).min(8);
            let count = BLOCK_DOCS.min(self.count.checked_sub(block * BLOCK_DOCS)?);
            let (ends, suffixes) = bytes.split_at_checked(width * count)?;
            let end = |index: usize| Some(LE::read_uint(ends.get(width * index..width * (index + 1))?, width) as usize);
            out.extend_from_slice(suffixes.get(index.checked_sub(1).map_or(Some(0), end)?..end(index)?)?);
            Some(())
        };
        decode().ok_or_else(|| self.blocks.malformed())
    }

    /// The document that has this docno.
    pub(crate) fn find(&self, docno: &str) -> Result<Option<u32>> {
        let mut ranks = 0..self.count;
        let mut found = Vec::new();
        while !ranks.is_empty() {
            let rank = ranks.start.midpoint(ranks.end);
            let doc = if self.order.len() == 0 { rank as u32 } else { self.order.items(rank..rank + 1)?[0] };
            found.clear();
            self.append(doc, &mut found)?;
            match compare(&found, docno.as_bytes()) {
                Ordering::Less => ranks.start = rank + 1,
                Ordering::Equal => return Ok(Some(doc)),
                Ordering::Greater => ranks.end = rank,
            }
        }
        Ok(None)
    }
}
