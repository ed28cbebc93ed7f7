//! Writes posting lists: blocks, and then the skip entries that describe them.

use super::frontier::{ABSENT, Shortest, TF_CLASSES, frontier, tf_class};
use super::lengths::Lengths;
use super::list::Skip;
use super::{Detail, TermInfo};
use crate::codec::{self, BLOCK, Effort, Restore, sequence};
use crate::error::{Error, Result};
use crate::simd::Simd;

/// Consecutive postings of one term, decoded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Postings {
    /// The documents, rising.
    pub(crate) docs: Vec<u32>,
    /// The term's frequency in each.
    pub(crate) tfs: Vec<u32>,
    /// For each field, its frequency there in each.
    pub(crate) field_tfs: Vec<Vec<u32>>,
    /// For each document in turn, its first position and then the steps to the others.
    pub(crate) position_gaps: Vec<u32>,
}

impl Postings {
    /// No postings yet.
    pub(crate) fn new(detail: Detail) -> Self {
        Self { field_tfs: vec![Vec::new(); detail.fields], ..Self::default() }
    }

    /// Removes all postings.
    pub(crate) fn clear(&mut self) {
        self.docs.clear();
        self.tfs.clear();
        self.position_gaps.clear();
        for column in &mut self.field_tfs {
            column.clear();
        }
    }

    /// Appends the postings of `other` for which `renumber` gives a new document.
    pub(crate) fn extend_renumbered(&mut self, other: &Self, renumber: impl Fn(u32) -> Option<u32>) {
        let mut gaps = &other.position_gaps[..];
        for (slot, (&doc, &tf)) in other.docs.iter().zip(&other.tfs).enumerate() {
            let own_gaps = gaps.split_off(..tf as usize).unwrap_or_default();
            let Some(doc) = renumber(doc) else { continue };
            self.docs.push(doc);
            self.tfs.push(tf);
            for (ours, theirs) in self.field_tfs.iter_mut().zip(&other.field_tfs) {
                ours.push(theirs[slot]);
            }
            self.position_gaps.extend_from_slice(own_gaps);
        }
    }

    /// Appends the postings of `other` in the order of their `new_docs`, which is indexed by their old ones.
    pub(crate) fn extend_reordered(&mut self, other: &Self, new_docs: &[u32]) {
        let keyed = (0u64..).zip(&other.docs).map(|(slot, &doc)| u64::from(new_docs[doc as usize]) << u32::BITS | slot);
        let mut order: Vec<u64> = keyed.collect();
        order.sort_unstable();
        let slots = || order.iter().map(|&key| key as u32 as usize);
        self.docs.extend(order.iter().map(|&key| (key >> u32::BITS) as u32));
        self.tfs.extend(slots().map(|slot| other.tfs[slot]));
        for (ours, theirs) in self.field_tfs.iter_mut().zip(&other.field_tfs) {
            ours.extend(slots().map(|slot| theirs[slot]));
        }
        if other.position_gaps.is_empty() {
            return;
        }
        let mut starts = vec![0];
        for &tf in &other.tfs {
            starts.push(starts[starts.len() - 1] + tf as usize);
        }
        for slot in slots() {
            self.position_gaps.extend_from_slice(&other.position_gaps[starts[slot]..starts[slot + 1]]);
        }
    }
}

/// Encodes one list after another. The bytes of a list do not depend on where it will lie.
pub(crate) struct ListWriter<'a> {
    simd: Simd,
    effort: Effort,
    detail: Detail,
    lengths: &'a Lengths,
    /// Postings that have not been encoded. Callers append to it.
    pub(crate) pending: Postings,
    /// The bytes of each of the streams. Callers may take them away at any time.
    pub(crate) streams: [Vec<u8>; 3],
    /// The current list so far. Its extents start at 0.
    info: TermInfo,
    next_doc: u32,
    skips: Vec<Skip>,
    side_offsets: [Vec<u64>; 2],
    shortest: Shortest,
}

impl<'a> ListWriter<'a> {
    pub(crate) fn new(effort: Effort, detail: Detail, lengths: &'a Lengths) -> Self {
        let pending = Postings::new(detail);
        let info = TermInfo::empty(detail);
        Self {
            simd: Simd::best(),
            effort,
            detail,
            lengths,
            pending,
            streams: Default::default(),
            info,
            next_doc: 0,
            skips: Vec::new(),
            side_offsets: Default::default(),
            shortest: [ABSENT; _],
        }
    }

    /// Encodes pending postings once there are several blocks of them. It keeps the last block's, since a short list is written differently.
    #[inline]
    pub(crate) fn encode_full_blocks(&mut self) -> Result<()> {
        match self.pending.docs.len().saturating_sub(1) / BLOCK {
            ..8 => Ok(()),
            blocks => self.encode(blocks * BLOCK, true),
        }
    }

    /// Ends the list, and passes its description to `finished`. A list in a segment has skip entries
    /// only if it has several blocks; `always_skips` gives them to any.
    pub(crate) fn finish(&mut self, always_skips: bool, finished: impl FnOnce(&TermInfo)) -> Result<()> {
        let df = self.info.df as usize + self.pending.docs.len();
        let with_skips = always_skips || df > BLOCK;
        self.info.only_doc = if df == 1 { self.pending.docs[0] } else { 0 };
        self.encode(self.pending.docs.len(), with_skips)?;
        let before = self.streams.each_ref().map(Vec::len);
        if with_skips {
            self.streams[0].extend_from_slice(bytemuck::cast_slice(&self.skips));
            self.streams[0].extend_from_slice(&self.shortest[..=tf_class(self.info.max_tf) as usize]);
            for (stream, offsets) in self.streams[1..].iter_mut().zip(&self.side_offsets) {
                stream.extend_from_slice(bytemuck::cast_slice(offsets));
            }
            self.count_bytes_since(before);
        }
        finished(&self.info);
        self.info.reset();
        self.skips.clear();
        for offsets in &mut self.side_offsets {
            offsets.clear();
        }
        self.next_doc = 0;
        self.shortest = [ABSENT; _];
        Ok(())
    }

    fn count_bytes_since(&mut self, before: [usize; 3]) {
        for ((extent, stream), before) in self.info.extents.iter_mut().zip(&self.streams).zip(before) {
            extent.end += stream.len() - before;
        }
    }

    /// Encodes the first `count` pending postings and removes them.
    fn encode(&mut self, count: usize, with_skips: bool) -> Result<()> {
        let simd = self.simd;
        let effort = self.effort;
        let mut positions_done = 0;
        for start in (0..count).step_by(BLOCK) {
            let range = start..count.min(start + BLOCK);
            let before = self.streams.each_ref().map(Vec::len);
            let docs = &self.pending.docs[range.clone()];
            let tfs = &self.pending.tfs[range.clone()];
            let (occurrences, max_tf) = simd.run(
                #[inline(always)]
                || (sum(tfs), tfs.iter().fold(0, |most, &tf| tf.max(most))),
            );
            let last_doc = docs[docs.len() - 1];
            if with_skips {
                let shortest = shortest_lengths(self.lengths, docs, tfs)?;
                self.shortest = std::array::from_fn(|class| self.shortest[class].min(shortest[class]));
                let offset = u32::try_from(self.info.extents[0].end)
                    .map_err(|_| Error::invalid("one posting list is over 4 GiB; index the collection in parts"))?;
                self.skips.push(Skip { last_doc, offset, frontier: frontier(&shortest, tf_class(max_tf) as usize) });
            }
            // A term in one document is held in the lexicon.
            if with_skips || docs.len() > 1 {
                codec::encode(simd, docs, Restore::Rising(self.next_doc), effort, &mut self.streams[0]);
                codec::encode(simd, tfs, Restore::Plus(1), effort, &mut self.streams[0]);
            }
            if self.detail.fields > 0 {
                self.side_offsets[0].push(self.info.extents[1].end as u64);
                for (column, total) in self.pending.field_tfs.iter().zip(&mut self.info.field_cfs) {
                    sequence::encode(simd, &column[range.clone()], Restore::Plus(0), effort, &mut self.streams[1]);
                    *total += sum(&column[range.clone()]);
                }
            }
            if self.detail.positions {
                self.side_offsets[1].push(self.info.extents[2].end as u64);
                let gaps = &self.pending.position_gaps[positions_done..][..occurrences as usize];
                sequence::encode(simd, gaps, Restore::Plus(0), effort, &mut self.streams[2]);
                positions_done += gaps.len();
            }
            self.info.df += docs.len() as u32;
            self.info.cf += occurrences;
            self.info.max_tf = self.info.max_tf.max(max_tf);
            self.next_doc = last_doc + 1;
            self.count_bytes_since(before);
        }
        let Postings { docs, tfs, field_tfs, position_gaps } = &mut self.pending;
        docs.drain(..count);
        tfs.drain(..count);
        for column in field_tfs {
            column.drain(..count);
        }
        position_gaps.drain(..positions_done);
        Ok(())
    }
}

#[inline(always)]
fn sum(values: &[u32]) -> u64 {
    values.iter().map(|&value| u64::from(value)).sum()
}

fn shortest_lengths(lengths: &Lengths, docs: &[u32], tfs: &[u32]) -> Result<Shortest> {
    let mut classes = [0; BLOCK];
    lengths.gather_classes(docs, &mut classes)?;
    // Four copies, so that neighbours with one frequency do not wait for each other.
    let mut copies = [[ABSENT; TF_CLASSES]; 4];
    for (index, (&tf, class)) in tfs.iter().zip(classes).enumerate() {
        let row = if tf < 16 { tf.wrapping_sub(1) } else { tf_class(tf) };
        let shortest = &mut copies[index % 4][row as usize % TF_CLASSES];
        *shortest = class.min(*shortest);
    }
    Ok(std::array::from_fn(|row| copies.iter().fold(ABSENT, |shortest, copy| shortest.min(copy[row]))))
}
