//! Reads posting lists, a block at a time.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::sync::Arc;

use byteorder::{ByteOrder, LE};

use super::frontier::{POINTS, TF_CLASSES, tf_class};
use super::lengths::Lengths;
use super::list_writer::ListWriter;
use super::presence::{Presence, Presences};
use super::{Detail, TermInfo};
use crate::codec::{self, BLOCK, Block, Effort, Restore, sequence};
use crate::error::Result;
use crate::model::LENGTH_CLASSES;
use crate::simd::{Simd, prefetch};
use crate::store::Section;

/// What is known of a block without decoding it.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, packed)]
pub(crate) struct Skip {
    pub(crate) last_doc: u32,
    /// Where the block starts in its list.
    pub(super) offset: u32,
    pub(crate) frontier: [u16; POINTS],
}

/// One block of postings.
#[derive(Clone)]
#[repr(C, align(64))]
pub(crate) struct Decoded {
    /// Slots past `count` hold `u32::MAX`.
    pub(crate) docs: Block,
    pub(crate) tfs: Block,
    pub(crate) count: usize,
    /// Where in its list the frequencies start.
    tfs_at: usize,
}

impl Default for Decoded {
    fn default() -> Self {
        Self { docs: [u32::MAX; BLOCK], tfs: [0; BLOCK], count: 0, tfs_at: 0 }
    }
}

impl Decoded {
    pub(crate) fn docs(&self) -> &[u32] {
        &self.docs[..self.count]
    }

    pub(crate) fn tfs(&self) -> &[u32] {
        &self.tfs[..self.count]
    }

    /// The slot of the first document from `doc` on, which must not be past the block's last.
    /// There are no branches, so that searches for many documents overlap.
    #[inline(always)]
    pub(crate) fn seek(&self, doc: u32) -> usize {
        [64, 32, 16, 8, 4, 2, 1].into_iter().fold(0, |slot, step| {
            std::hint::select_unpredictable(self.docs[(slot + step - 1) % BLOCK] < doc, slot + step, slot)
        }) % BLOCK
    }
}

/// Decodes a list of one block at most. Slots past its count may hold anything.
#[inline]
pub(super) fn decode_short(stream: &Section, term: &TermInfo, block: &mut Decoded) -> Result<()> {
    block.count = term.df as usize;
    if block.count == 1 {
        block.docs[0] = term.only_doc;
        block.tfs[0] = term.max_tf;
        return Ok(());
    }
    let simd = Simd::best();
    let bytes = stream.get(term.extents[0].clone())?;
    codec::decode(simd, bytes, block.count, Restore::Rising(0), &mut block.docs)
        .and_then(|size| codec::decode(simd, &bytes[size..], block.count, Restore::Plus(1), &mut block.tfs))
        .map(drop)
        .ok_or_else(|| stream.malformed())
}

/// A list of documents and frequencies. Every block has a skip entry.
pub(crate) struct List<'a> {
    bytes: Cow<'a, [u8]>,
    skips: Range<usize>,
    pub(crate) df: u32,
    pub(crate) max_tf: u32,
    /// The column whose classes the frontiers refer to.
    pub(crate) lengths: &'a Lengths,
    /// Whether they refer to another column, and so say nothing of lengths.
    ignores_lengths: bool,
    /// A list that is short, or only in memory, has none.
    bitmap: Option<BitmapSlot<'a>>,
}

/// Where a list's bitmap is kept.
struct BitmapSlot<'a> {
    kept: &'a Presences,
    start: usize,
    found: OnceCell<Arc<Presence>>,
    look_ups: Cell<usize>,
}

impl<'a> List<'a> {
    pub(super) fn open(
        stream: &'a Section,
        term: &TermInfo,
        lengths: &'a Lengths,
        kept: &'a Presences,
    ) -> Result<Self> {
        if term.df as usize > BLOCK {
            let bytes = stream.get(term.extents[0].clone())?;
            let list = Self::with_skips(bytes.into(), term, lengths).ok_or_else(|| stream.malformed())?;
            let slot =
                BitmapSlot { kept, start: term.extents[0].start, found: OnceCell::new(), look_ups: Cell::new(0) };
            return Ok(Self { bitmap: Some(slot), ..list });
        }
        // Short lists are stored without skip entries, which are quick to work out.
        let mut block = Decoded::default();
        decode_short(stream, term, &mut block)?;
        Self::from_postings(block.docs().into(), block.tfs().into(), lengths)
    }

    /// A list in memory. `docs` must rise, and no frequency may be 0.
    pub(crate) fn from_postings(docs: Vec<u32>, tfs: Vec<u32>, lengths: &'a Lengths) -> Result<Self> {
        let mut writer = ListWriter::new(Effort::Quick, Detail::default(), lengths);
        let mut term = TermInfo::default();
        writer.pending.docs = docs;
        writer.pending.tfs = tfs;
        writer.finish(true, |info| term.clone_from(info))?;
        let [bytes, ..] = writer.streams;
        Self::with_skips(bytes.into(), &term, lengths).ok_or_else(|| lengths.malformed())
    }

    fn with_skips(bytes: Cow<'a, [u8]>, term: &TermInfo, lengths: &'a Lengths) -> Option<Self> {
        let end = bytes.len().checked_sub(tf_class(term.max_tf) as usize + 1)?;
        let start = end.checked_sub((term.df as usize).div_ceil(BLOCK) * size_of::<Skip>())?;
        Some(Self {
            bytes,
            skips: start..end,
            df: term.df,
            max_tf: term.max_tf,
            lengths,
            ignores_lengths: false,
            bitmap: None,
        })
    }

    /// This list, to be scored by other lengths than it was written with.
    pub(crate) fn scored_by(self, lengths: &'a Lengths) -> Self {
        Self { ignores_lengths: !std::ptr::eq(self.lengths, lengths), lengths, ..self }
    }

    /// The frontier of each block.
    #[inline(always)]
    pub(crate) fn frontiers(&self) -> impl Iterator<Item = [u16; POINTS]> {
        let mask = if self.ignores_lengths { !(LENGTH_CLASSES as u16 - 1) } else { u16::MAX };
        self.skips().iter().map(move |skip| { skip.frontier }.map(|cell| cell & mask))
    }

    pub(crate) fn blocks(&self) -> usize {
        self.skips.len() / size_of::<Skip>()
    }

    #[inline]
    pub(crate) fn skips(&self) -> &[Skip] {
        bytemuck::cast_slice(&self.bytes[self.skips.clone()])
    }

    /// For each class of frequency up to the highest, the shortest class of length that it occurs with.
    pub(crate) fn shortest(&self) -> &[u8] {
        let stored = &self.bytes[self.skips.end..];
        if self.ignores_lengths { &[0; TF_CLASSES][..stored.len()] } else { stored }
    }

    #[inline]
    pub(crate) fn decode(&self, simd: Simd, block: usize, out: &mut Decoded) -> Result<()> {
        self.decode_docs(simd, block, out)?;
        self.decode_tfs(simd, out)
    }

    #[inline]
    pub(crate) fn decode_docs(&self, simd: Simd, block: usize, out: &mut Decoded) -> Result<()> {
        let skips = self.skips();
        let first_doc = block.checked_sub(1).map_or(0, |before| skips[before].last_doc.wrapping_add(1));
        out.count = BLOCK.min(self.df as usize - block * BLOCK);
        let offset = skips[block].offset as usize;
        let bytes = self.bytes.get(offset..).unwrap_or_default();
        // Many lists are read in turn, which is more than the processor's own prefetching follows.
        prefetch_lines(bytes, 3..7);
        match codec::decode(simd, bytes, out.count, Restore::Rising(first_doc), &mut out.docs) {
            Some(size) if out.docs[out.count - 1] == skips[block].last_doc => out.tfs_at = offset + size,
            _ => return Err(self.lengths.malformed()),
        }
        if out.count < BLOCK {
            out.docs[out.count..].fill(u32::MAX);
        }
        Ok(())
    }

    /// Completes a block whose documents have been decoded.
    #[inline]
    pub(crate) fn decode_tfs(&self, simd: Simd, out: &mut Decoded) -> Result<()> {
        let size = codec::decode(simd, &self.bytes[out.tfs_at..], out.count, Restore::Plus(1), &mut out.tfs);
        size.map(drop).ok_or_else(|| self.lengths.malformed())
    }

    /// Its bitmap, if it has one or so many more look-ups make one worth while.
    #[inline]
    pub(crate) fn presence(&self, look_ups: usize) -> Result<Option<&Presence>> {
        /// Making a bitmap reads every block. A list that is looked into so often is likely to be again.
        const BLOCKS_PER_LOOK_UP: usize = 16;
        let Some(slot) = &self.bitmap else { return Ok(None) };
        if let Some(found) = slot.found.get() {
            return Ok(Some(found));
        }
        let before = slot.look_ups.replace(slot.look_ups.get() + look_ups);
        let mut found = if before == 0 { slot.kept.get(slot.start) } else { None };
        if found.is_none() && slot.look_ups.get() * BLOCKS_PER_LOOK_UP >= self.blocks() {
            found = slot.kept.add(slot.start, || self.make_presence())?;
        }
        Ok(found.map(|found| &**slot.found.get_or_init(|| found)))
    }

    #[cold]
    fn make_presence(&self) -> Result<Presence> {
        let mut presence = Presence::new(self.df, self.skips().last().map_or(0, |skip| skip.last_doc));
        self.for_each_docs(|docs| presence.extend(docs))?;
        Ok(presence)
    }

    /// Calls `visit` with each block of its documents, without decoding their frequencies.
    #[inline]
    pub(crate) fn for_each_docs(&self, mut visit: impl FnMut(&[u32])) -> Result<()> {
        let mut out = Decoded::default();
        for block in 0..self.blocks() {
            self.decode_docs(Simd::best(), block, &mut out)?;
            visit(out.docs());
        }
        Ok(())
    }

    /// Finds `docs`, which must rise. Calls `visit` for each block that holds some, with its number, its
    /// postings, and for each one found its index in `docs` and its slot in the block.
    pub(crate) fn intersect(
        &self,
        simd: Simd,
        docs: &[u32],
        mut visit: impl FnMut(usize, &Decoded, &[u32], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut places: Vec<u32> = (0..docs.len() as u32).collect();
        let mut docs = Cow::Borrowed(docs);
        if let Some(presence) = self.presence(docs.len())? {
            let mut kept = 0;
            for (place, &doc) in (0..).zip(docs.iter()) {
                places[kept] = place;
                kept += usize::from(presence.may_hold(doc));
            }
            docs = places[..kept].iter().map(|&place| docs[place as usize]).collect();
        }
        let skips = self.skips();
        let mut decoded = Decoded::default();
        let mut block = 0;
        let mut done = 0;
        let mut indices = [0; 2 * BLOCK];
        let mut slots = [0; 2 * BLOCK];
        while let Some(&doc) = docs.get(done) {
            block += gallop(&skips[block..], |skip| skip.last_doc < doc);
            let Some(&Skip { last_doc, .. }) = skips.get(block) else { break };
            let wanted = &docs[done..][..gallop(&docs[done..], |&doc| doc <= last_doc).max(1)];
            self.decode_docs(simd, block, &mut decoded)?;
            let mut count = 0u8;
            let mut offer = |index: usize, slot: usize| {
                indices[usize::from(count)] = places[done + index.min(wanted.len() - 1)];
                slots[usize::from(count)] = slot as u8;
                count = count.wrapping_add(u8::from(wanted.get(index) == Some(&decoded.docs[slot % BLOCK])));
            };
            // Whichever side is shorter is looked up in the other.
            if wanted.len() <= 2 * decoded.count {
                for (index, &doc) in wanted.iter().enumerate() {
                    offer(index, decoded.seek(doc));
                }
            } else {
                for (slot, doc) in decoded.docs().iter().enumerate() {
                    offer(wanted.partition_point(|other| other < doc), slot);
                }
            }
            if count > 0 {
                self.decode_tfs(simd, &mut decoded)?;
                visit(block, &decoded, &indices[..count.into()], &slots[..count.into()])?;
            }
            done += wanted.len();
        }
        Ok(())
    }

    /// Like [`intersect`](Self::intersect), giving slots only, for documents that are at hand as a set too.
    pub(crate) fn intersect_set(
        &self,
        simd: Simd,
        docs: &[u32],
        set: &super::DocSet,
        mut visit: impl FnMut(usize, &Decoded, &[u8]) -> Result<()>,
    ) -> Result<()> {
        if docs.len() < 8 * self.blocks() {
            return self.intersect(simd, docs, |number, block, _, slots| visit(number, block, slots));
        }
        let mut block = Decoded::default();
        let mut slots = [0; 2 * BLOCK];
        for number in 0..self.blocks() {
            self.decode_docs(simd, number, &mut block)?;
            let mut count = 0u8;
            for (slot, &doc) in (0..).zip(block.docs()) {
                slots[usize::from(count)] = slot;
                count += u8::from(set.contains(doc));
            }
            if count > 0 {
                self.decode_tfs(simd, &mut block)?;
                visit(number, &block, &slots[..count.into()])?;
            }
        }
        Ok(())
    }
}

/// Asks for some of the cache lines that lie ahead, counted from the start of `bytes`.
#[inline(always)]
fn prefetch_lines(bytes: &[u8], lines: Range<usize>) {
    const LINE: usize = 64;
    for line in lines {
        if let Some(byte) = bytes.get(line * LINE) {
            prefetch(byte);
        }
    }
}

/// `partition_point` for an answer that is probably near the start.
#[inline(always)]
pub(crate) fn gallop<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    if let Some(near) = items.first_chunk::<8>()
        && !is_before(&near[7])
    {
        return near.iter().map(|item| usize::from(is_before(item))).sum();
    }
    let mut end = 32;
    while items.get(end).is_some_and(&is_before) {
        end *= 4;
    }
    items[..end.min(items.len())].partition_point(is_before)
}

/// One term's field frequencies or positions, in blocks that match those of its list.
pub(crate) struct SideStream<'a> {
    section: &'a Section,
    bytes: &'a [u8],
    offsets: &'a [u8],
}

impl<'a> SideStream<'a> {
    pub(super) fn open(section: &'a Section, extent: Range<usize>, df: u32) -> Result<Self> {
        let bytes = section.get(extent)?;
        let blocks = (df as usize).div_ceil(BLOCK);
        let table = bytes.len().checked_sub(8 * blocks).and_then(|start| bytes.get(start..));
        let offsets = if blocks > 1 { table.ok_or_else(|| section.malformed())? } else { &[0; 8] };
        Ok(Self { section, bytes, offsets })
    }

    /// The bytes from the start of a block on.
    fn block(&self, block: usize) -> Result<&'a [u8]> {
        self.bytes.get(LE::read_u64(&self.offsets[8 * block..]) as usize..).ok_or_else(|| self.section.malformed())
    }

    /// Replaces each of `columns` with one field's frequencies in a block of `count` postings.
    #[inline]
    pub(crate) fn decode_fields(&self, simd: Simd, block: usize, count: usize, columns: &mut [Vec<u32>]) -> Result<()> {
        let mut bytes = self.block(block)?;
        prefetch_lines(bytes, 2..4);
        columns.iter_mut().try_for_each(|column| {
            column.clear();
            sequence::decode(simd, &mut bytes, count, Restore::Plus(0), column).ok_or_else(|| self.section.malformed())
        })
    }

    /// Replaces `gaps` with the position gaps of a block whose frequencies are `tfs`.
    pub(crate) fn decode_positions(&self, simd: Simd, block: usize, tfs: &[u32], gaps: &mut Vec<u32>) -> Result<()> {
        gaps.clear();
        let count = tfs.iter().map(|&tf| tf as usize).sum();
        sequence::decode(simd, &mut self.block(block)?, count, Restore::Plus(0), gaps)
            .ok_or_else(|| self.section.malformed())
    }
}
