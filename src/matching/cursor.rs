//! One clause, as the windows move along it.

use std::ops::Range;

use super::SegmentQuery;
use super::bounds::{BoundTable, Packed, pack, pack_scaled};
use super::candidates::Candidates;
use super::clause::{ScoredBlock, Scoring, ScoringList};
use super::shortlist::Shortlist;
use super::window::Lookup;
use crate::codec::BLOCK;
use crate::error::Result;
use crate::model::LENGTH_CLASSES;
use crate::segment::frontier::{EXACT_TF_CLASSES, tf_class};
use crate::segment::lengths::WINDOW;
use crate::segment::list::{Decoded, Skip, gallop};
use crate::segment::presence::Presence;
use crate::simd::Simd;

/// A field model's score depends on more than a cell, so its postings are bounded one by one.
struct FieldBounds {
    scored: ScoredBlock,
    scale: f64,
}

/// What is done with a clause in one window.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ClauseRole {
    Absent,
    /// Its postings are all read.
    Scanned,
    /// It is only asked about the documents that others bring in.
    Probed,
}

pub(super) struct PostingCursor<'a> {
    pub(super) clause: &'a ScoringList<'a>,
    pub(super) skips: &'a [Skip],
    pub(super) table: &'a BoundTable,
    /// The highest bound in the window, or 0 if the clause has nothing there.
    pub(super) bound: u32,
    pub(super) role: ClauseRole,
    /// The blocks that overlap the window.
    blocks: Range<usize>,
    /// No posting from the window's start on comes before this document.
    next_doc: u32,
    /// The block numbered `held`. Once it `has_codes`, those of a [`Lookup`] stand in place of its frequencies.
    block: Decoded,
    held: usize,
    has_codes: bool,
    by_field: Option<Box<FieldBounds>>,
    /// The bitmap that the last [`presume`](Self::presume) went by.
    presence: Option<&'a Presence>,
}

#[inline(always)]
fn recode(block: &mut Decoded, code_of: impl Fn(u32) -> u32) {
    for tf in &mut block.tfs {
        *tf = code_of(*tf);
    }
}

impl<'a> PostingCursor<'a> {
    pub(super) fn new(clause: &'a ScoringList<'a>, table: &'a BoundTable, scale: f64) -> Self {
        let by_field = matches!(clause.scoring, Scoring::ByField { .. })
            .then(|| Box::new(FieldBounds { scored: ScoredBlock::for_bounds(), scale }));
        let skips = clause.list.skips();
        let block = Decoded::default();
        Self {
            clause,
            skips,
            table,
            bound: 0,
            role: ClauseRole::Absent,
            blocks: 0..0,
            next_doc: 0,
            block,
            held: usize::MAX,
            has_codes: false,
            by_field,
            presence: None,
        }
    }

    /// Prepares for a window that comes before the last one.
    pub(super) fn rewind(&mut self) {
        self.blocks = 0..0;
        self.next_doc = 0;
    }

    #[inline(always)]
    pub(super) fn enter(&mut self, window: &Range<u32>) {
        self.bound = 0;
        if self.next_doc >= window.end {
            return;
        }
        let from = self.blocks.end.saturating_sub(1);
        let first = from + gallop(&self.skips[from..], |skip| skip.last_doc < window.start);
        let last = first + gallop(&self.skips[first..], |skip| skip.last_doc < window.end - 1);
        self.blocks = first..self.skips.len().min(last + 1);
        self.bound = self.table.blocks[self.blocks.clone()].iter().fold(0, |most, &bound| bound.max(most)).into();
        if self.blocks.is_empty() {
            self.next_doc = u32::MAX;
        }
    }

    /// About how many postings it has in the window, which has `size` of all the `documents`.
    #[inline(always)]
    pub(super) fn postings_here(&self, size: usize, documents: u32) -> usize {
        match self.blocks.len() {
            ..=2 => ((self.clause.list.df as f32 / documents as f32 * size as f32) as usize).min(BLOCK),
            blocks => (blocks - 1) * BLOCK,
        }
    }

    #[inline(always)]
    fn load_docs(&mut self, simd: Simd, block: usize) -> Result<()> {
        if std::mem::replace(&mut self.held, block) == block {
            return Ok(());
        }
        self.has_codes = false;
        self.clause.list.decode_docs(simd, block, &mut self.block)
    }

    #[inline(always)]
    fn load_codes(&mut self, simd: Simd) -> Result<()> {
        if std::mem::replace(&mut self.has_codes, true) {
            return Ok(());
        }
        self.clause.list.decode_tfs(simd, &mut self.block)?;
        let row = LENGTH_CLASSES as u32;
        let highest_class = usize::from(self.skips[self.held].frontier[0]) / LENGTH_CLASSES;
        if let Some(FieldBounds { scored, scale }) = self.by_field.as_deref_mut() {
            self.clause.score_block(simd, self.held, &self.block, scored)?;
            for (code, (low, high)) in self.block.tfs.iter_mut().zip(scored.limits()) {
                *code = pack(low, high, *scale);
            }
        } else if let Some(each) = self.table.per_occurrence {
            recode(&mut self.block, |tf| pack_scaled(each * tf as f32, each * tf as f32));
        } else if highest_class < EXACT_TF_CLASSES {
            recode(&mut self.block, |tf| tf.wrapping_sub(1).wrapping_mul(row));
        } else {
            recode(&mut self.block, |tf| tf_class(tf) * row);
        }
        Ok(())
    }

    /// It holds for the window that has `doc`.
    #[inline(always)]
    fn lookup(&self, doc: u32) -> Result<Lookup<'a>> {
        if self.by_field.is_some() || self.table.per_occurrence.is_some() {
            return Ok(Lookup::Ready);
        }
        Ok(Lookup::Cells { cells: &self.table.cells, classes: self.clause.list.lengths.window_classes(doc)? })
    }

    /// Passes on the window's postings, except in blocks whose bounds are more than `slack` below the window's.
    #[inline(always)]
    pub(super) fn scan(
        &mut self,
        simd: Simd,
        window: &Range<u32>,
        slack: u32,
        mut take: impl FnMut(Lookup, &[u32], &[u32]),
    ) -> Result<()> {
        let lookup = self.lookup(window.start)?;
        for block in self.blocks.clone() {
            if u32::from(self.table.blocks[block]) + slack < self.bound {
                continue;
            }
            self.load_docs(simd, block)?;
            self.load_codes(simd)?;
            let before = |doc: u32| self.block.docs.iter().map(|&other| u32::from(other < doc)).sum::<u32>() as usize;
            let from = if block == self.blocks.start { before(window.start) } else { 0 };
            let mut to = self.block.count;
            if self.skips[block].last_doc >= window.end {
                to = before(window.end);
                self.next_doc = self.block.docs.get(to).copied().unwrap_or(0);
            }
            take(lookup, &self.block.docs[from.min(to)..to], &self.block.tfs[from.min(to)..to]);
        }
        Ok(())
    }

    /// Makes candidates of one block's eligible documents, with this clause's bounds alone.
    #[inline(always)]
    pub(super) fn offer_block(
        &mut self,
        simd: Simd,
        task: &SegmentQuery,
        block: usize,
        candidates: &mut Candidates,
    ) -> Result<()> {
        self.load_docs(simd, block)?;
        self.load_codes(simd)?;
        let mut bounds: [Packed; BLOCK] = self.block.tfs;
        for (code, &doc) in bounds.iter_mut().zip(self.block.docs()) {
            *code = self.lookup(doc)?.bounds(doc, *code);
        }
        if task.excludes_any() {
            for (bounds, &doc) in bounds.iter_mut().zip(self.block.docs()) {
                *bounds = if task.is_excluded(doc) { 0 } else { *bounds };
            }
        }
        candidates.add(self.block.docs(), &bounds[..self.block.count]);
        Ok(())
    }

    /// Adds its bound in the window to each listed document that it may match, and keeps those that reach `least`.
    #[inline(always)]
    pub(super) fn presume(&mut self, simd: Simd, shortlist: &mut Shortlist, least: Packed) -> Result<()> {
        self.presence = self.clause.list.presence(shortlist.count)?;
        shortlist.presume(simd, self.presence, self.bound << 16, least);
        Ok(())
    }

    /// Puts each listed document's own bounds in the place of what was presumed. The documents must rise.
    #[inline(always)]
    pub(super) fn probe(&mut self, simd: Simd, window: &Range<u32>, shortlist: &mut Shortlist) -> Result<()> {
        let Shortlist { docs, bounds, places, count } = shortlist;
        let docs = &docs[..*count];
        let presumed = self.bound << 16;
        let mut possible = 0;
        for (place, (&doc, sum)) in (0..).zip(docs.iter().zip(bounds.iter_mut())) {
            let is_possible = self.presence.is_none_or(|presence| presence.may_hold(doc));
            *sum = sum.wrapping_sub(presumed * u32::from(is_possible));
            places[possible % WINDOW] = place;
            possible += usize::from(is_possible);
        }
        if possible == 0 {
            return Ok(());
        }
        if let Some(FieldBounds { scored, scale }) = self.by_field.as_deref_mut() {
            self.clause.score_documents(simd, docs, scored)?;
            for (&index, (low, high)) in scored.indices.iter().zip(scored.limits()) {
                bounds[index as usize] = bounds[index as usize].wrapping_add(pack(low, high, *scale));
            }
            return Ok(());
        }
        let lookup = self.lookup(window.start)?;
        let mut block = self.blocks.start;
        let mut block_end = 0;
        for &place in &places[..possible] {
            let doc = docs[usize::from(place)];
            if doc >= block_end {
                block += gallop(&self.skips[block..], |skip| skip.last_doc < doc);
                let Some(skip) = self.skips.get(block) else { break };
                block_end = skip.last_doc.saturating_add(1);
                self.load_docs(simd, block)?;
            }
            let slot = self.block.seek(doc);
            if self.block.docs[slot] == doc {
                self.load_codes(simd)?;
                let sum = &mut bounds[usize::from(place)];
                *sum = sum.wrapping_add(lookup.bounds(doc, self.block.tfs[slot]));
            }
        }
        Ok(())
    }
}
