//! One clause, as the windows move along it.

use std::ops::Range;

use super::SegmentQuery;
use super::bounds::{BoundTable, Packed, pack};
use super::candidates::Candidates;
use super::clause::{ScoredBlock, Scoring, ScoringList};
use super::window::{Lookup, Shortlist};
use crate::codec::BLOCK;
use crate::error::Result;
use crate::model::LENGTH_CLASSES;
use crate::segment::frontier::{CELLS, tf_class};
use crate::segment::lengths::WINDOW;
use crate::segment::list::{Decoded, Skip, gallop};
use crate::simd::Simd;

/// A field model's score depends on more than a cell, so each block gets a table of its own, with
/// one cell for each posting.
struct OwnCells {
    cells: [Packed; CELLS],
    scored: ScoredBlock,
    scale: f64,
}

pub(super) struct PostingCursor<'a> {
    pub(super) clause: &'a ScoringList<'a>,
    pub(super) skips: &'a [Skip],
    pub(super) table: &'a BoundTable,
    /// The highest bound in the window, or 0 if the clause has nothing there.
    pub(super) bound: u32,
    pub(super) is_probed: bool,
    /// The blocks that overlap the window.
    blocks: Range<usize>,
    /// No posting from the window's start on comes before this document.
    next_doc: u32,
    /// The block numbered `held`, with rows of the table in place of frequencies.
    block: Decoded,
    held: usize,
    own: Option<Box<OwnCells>>,
}

impl<'a> PostingCursor<'a> {
    pub(super) fn new(clause: &'a ScoringList<'a>, table: &'a BoundTable, scale: f64) -> Self {
        let own = matches!(clause.scoring, Scoring::ByField { .. })
            .then(|| Box::new(OwnCells { cells: [0; _], scored: ScoredBlock::for_bounds(), scale }));
        let skips = clause.list.skips();
        let block = Decoded::default();
        Self {
            clause,
            skips,
            table,
            bound: 0,
            is_probed: false,
            blocks: 0..0,
            next_doc: 0,
            block,
            held: usize::MAX,
            own,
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

    #[inline(always)]
    fn load(&mut self, simd: Simd, block: usize) -> Result<()> {
        if std::mem::replace(&mut self.held, block) == block {
            return Ok(());
        }
        self.clause.list.decode(simd, block, &mut self.block)?;
        if let Some(own) = self.own.as_deref_mut() {
            self.clause.score_block(simd, block, &self.block, &mut own.scored)?;
            for (cell, (low, high)) in own.cells.iter_mut().zip(own.scored.limits()) {
                *cell = pack(low, high, own.scale);
            }
            self.block.tfs = std::array::from_fn(|slot| slot as u32);
        } else {
            self.block.tfs = self.block.tfs.map(|tf| tf_class(tf) * LENGTH_CLASSES as u32);
        }
        Ok(())
    }

    #[inline(always)]
    fn classes(&self, window: &Range<u32>) -> Result<&'a [u8; WINDOW]> {
        if self.own.is_some() { Ok(&[0; WINDOW]) } else { self.clause.list.lengths.window_classes(window.start) }
    }

    /// Passes on the window's postings, except in blocks whose bounds are below `least`.
    #[inline(always)]
    pub(super) fn scan(
        &mut self,
        simd: Simd,
        window: &Range<u32>,
        least: u32,
        mut take: impl FnMut(Lookup, &[u32], &[u32]),
    ) -> Result<()> {
        let classes = self.classes(window)?;
        for block in self.blocks.clone() {
            if u32::from(self.table.blocks[block]) < least {
                continue;
            }
            self.load(simd, block)?;
            let before = |doc: u32| self.block.docs.iter().map(|&other| u32::from(other < doc)).sum::<u32>() as usize;
            let from = if block == self.blocks.start { before(window.start) } else { 0 };
            let mut to = self.block.count;
            if self.skips[block].last_doc >= window.end {
                to = before(window.end);
                self.next_doc = self.block.docs.get(to).copied().unwrap_or(0);
            }
            let cells = self.own.as_ref().map_or(&self.table.cells, |own| &own.cells);
            take(Lookup { cells, classes }, &self.block.docs[from.min(to)..to], &self.block.tfs[from.min(to)..to]);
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
        self.load(simd, block)?;
        let mut classes = [0; BLOCK];
        if self.own.is_none() {
            self.clause.list.lengths.gather_classes(self.block.docs(), &mut classes)?;
        }
        let cells = self.own.as_ref().map_or(&self.table.cells, |own| &own.cells);
        let mut bounds: [Packed; BLOCK] =
            std::array::from_fn(|slot| cells[(self.block.tfs[slot] as usize + usize::from(classes[slot])) % CELLS]);
        if task.excludes_any() {
            for (bounds, &doc) in bounds.iter_mut().zip(self.block.docs()) {
                *bounds = if task.is_excluded(doc) { 0 } else { *bounds };
            }
        }
        candidates.add(self.block.docs(), &bounds[..self.block.count]);
        Ok(())
    }

    /// Adds this clause's bounds to those of the listed documents that it matches.
    #[inline(always)]
    pub(super) fn probe(&mut self, simd: Simd, window: &Range<u32>, shortlist: &mut Shortlist) -> Result<()> {
        let docs = &shortlist.docs[..shortlist.count];
        if let Some(OwnCells { scored, scale, .. }) = self.own.as_deref_mut() {
            self.clause.score_documents(simd, docs, scored)?;
            for (&index, (low, high)) in scored.indices.iter().zip(scored.limits()) {
                shortlist.bounds[index as usize] =
                    shortlist.bounds[index as usize].wrapping_add(pack(low, high, *scale));
            }
            return Ok(());
        }
        let lookup = Lookup { cells: &self.table.cells, classes: self.classes(window)? };
        let mut block = self.blocks.start;
        let mut done = 0;
        while let Some(&doc) = docs.get(done) {
            block += gallop(&self.skips[block..], |skip| skip.last_doc < doc);
            let Some(&Skip { last_doc, .. }) = self.skips.get(block).filter(|skip| skip.last_doc >= doc) else { break };
            self.load(simd, block)?;
            for (&doc, sum) in
                docs[done..].iter().zip(&mut shortlist.bounds[done..]).take_while(|(doc, _)| **doc <= last_doc)
            {
                let slot = self.block.seek(doc);
                let bounds = lookup.bounds(doc, self.block.tfs[slot]);
                *sum = sum.wrapping_add(std::hint::select_unpredictable(self.block.docs[slot] == doc, bounds, 0));
                done += 1;
            }
        }
        Ok(())
    }
}
