//! Chooses candidates: MaxScore (Turtle and Flood, 1995) over windows of documents, on bounds alone.
//!
//! In each window, clauses whose bounds together fall short of the threshold cannot bring in a
//! document by themselves. The others are added up in full. The former are then only probed, for the
//! documents that are still in the running.

use std::cell::RefCell;
use std::ops::Range;

use super::Clause;
use super::bounds::{Packed, Table, Tables};
use super::candidates::Candidates;
use super::window::{Lookup, Shortlist, Sums, WINDOW};
use crate::error::Result;
use crate::segment::frontier::tf_class;
use crate::segment::list::{Decoded, List, Skip, gallop};
use crate::simd::Simd;

/// Memory that a thread keeps between queries.
struct Scratch {
    tables: Tables,
    candidates: Candidates,
    sums: Box<Sums>,
    shortlist: Box<Shortlist>,
}

thread_local! {
    static SCRATCH: RefCell<Option<Scratch>> = const { RefCell::new(None) };
}

/// Every document that could be among the best `k`, rising, or `None` if the scores have no bounds.
pub(super) fn candidates(clauses: &[Clause], documents: u32, k: usize) -> Result<Option<Vec<u32>>> {
    // After an error the sums may not be clear, so the scratch is only put back on success.
    let mut scratch = SCRATCH.take().unwrap_or_else(|| Scratch {
        tables: Tables::default(),
        candidates: Candidates::new(),
        sums: bytemuck::zeroed_box(),
        shortlist: bytemuck::zeroed_box(),
    });
    let simd = Simd::best();
    let found = if scratch.tables.fill(simd, clauses) {
        simd.run(
            #[inline(always)]
            || scratch.search(simd, clauses, documents, k),
        )?;
        Some(scratch.candidates.survivors())
    } else {
        None
    };
    SCRATCH.set(Some(scratch));
    Ok(found)
}

/// One clause, as the windows move along it.
struct Cursor<'a> {
    list: &'a List<'a>,
    skips: &'a [Skip],
    table: &'a Table,
    /// The blocks that overlap the window.
    blocks: Range<usize>,
    /// The highest bound in the window, or 0 if the clause has nothing there.
    bound: u32,
    /// No posting from the window's start on comes before this document.
    next_doc: u32,
    is_probed: bool,
    /// The block numbered `held`, with classes of frequency in place of frequencies.
    block: Decoded,
    held: usize,
    /// The classes of the last window, padded to a whole one.
    last_classes: Vec<u8>,
}

impl<'a> Cursor<'a> {
    fn new((clause, table): (&'a Clause<'a>, &'a Table)) -> Self {
        let (list, block) = (&clause.list, Decoded::default());
        Self {
            list,
            skips: list.skips(),
            table,
            blocks: 0..0,
            bound: 0,
            next_doc: 0,
            is_probed: false,
            block,
            held: usize::MAX,
            last_classes: Vec::new(),
        }
    }

    fn rewind(&mut self) {
        (self.blocks, self.next_doc) = (0..0, 0);
    }

    #[inline(always)]
    fn enter(&mut self, window: &Range<u32>) {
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
        if self.held != block {
            self.list.decode(simd, block, &mut self.block)?;
            self.block.tfs = self.block.tfs.map(tf_class);
            self.held = block;
        }
        Ok(())
    }

    /// The classes of length in a window.
    #[inline(always)]
    fn classes<'b>(list: &'b List, window: &Range<u32>, padded: &'b mut Vec<u8>) -> Result<&'b [u8; WINDOW]> {
        let classes = list.lengths.classes(window.start as usize..window.end as usize)?;
        Ok(classes.first_chunk().unwrap_or_else(|| {
            classes.clone_into(padded);
            padded.resize(WINDOW, 0);
            padded.first_chunk().expect("just resized")
        }))
    }

    /// Passes on the window's postings, except in blocks whose bounds are below `least`.
    #[inline(always)]
    fn scan(
        &mut self,
        simd: Simd,
        window: &Range<u32>,
        least: u32,
        mut take: impl FnMut(Lookup, &[u32], &[u32]),
    ) -> Result<()> {
        let mut padded = std::mem::take(&mut self.last_classes);
        let lookup = Lookup { cells: &self.table.cells, classes: Self::classes(self.list, window, &mut padded)? };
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
            take(lookup, &self.block.docs[from.min(to)..to], &self.block.tfs[from.min(to)..to]);
        }
        Ok(())
    }

    /// Adds this clause's bounds to those of the listed documents that it matches.
    #[inline(always)]
    fn probe(&mut self, simd: Simd, window: &Range<u32>, shortlist: &mut Shortlist) -> Result<()> {
        let mut padded = std::mem::take(&mut self.last_classes);
        let lookup = Lookup { cells: &self.table.cells, classes: Self::classes(self.list, window, &mut padded)? };
        let (docs, mut block, mut done) = (&shortlist.docs[..shortlist.count], self.blocks.start, 0);
        while let Some(&doc) = docs.get(done) {
            block += gallop(&self.skips[block..], |skip| skip.last_doc < doc);
            let Some(&Skip { last_doc, .. }) = self.skips.get(block) else { break };
            self.load(simd, block)?;
            for (&doc, sum) in
                docs[done..].iter().zip(&mut shortlist.bounds[done..]).take_while(|(doc, _)| **doc <= last_doc)
            {
                let slot = self.block.seek(doc);
                *sum = sum.wrapping_add(std::hint::select_unpredictable(
                    self.block.docs[slot] == doc,
                    lookup.bounds(doc, self.block.tfs[slot]),
                    0,
                ));
                done += 1;
            }
        }
        Ok(())
    }
}

/// The least packed sum that can reach `threshold` with `rest` still to come.
#[inline(always)]
fn needed(threshold: u32, rest: u32) -> Packed {
    threshold.saturating_sub(rest).max(1) << 16
}

fn window_at(number: usize, documents: u32) -> Range<u32> {
    (number * WINDOW) as u32..documents.min(((number + 1) * WINDOW) as u32)
}

/// The windows in the order to search them. Collections tend to keep a topic's documents together,
/// so those where strong clauses are dense come first, and raise the threshold early. The others keep
/// their own order, so that lists are read forwards.
#[inline(always)]
fn window_order(cursors: &[Cursor], documents: u32) -> Vec<usize> {
    let mut promise = vec![0f32; (documents as usize).div_ceil(WINDOW)];
    let mut blocks = vec![0u32; promise.len()];
    for cursor in cursors {
        blocks.fill(1);
        for skip in cursor.skips {
            blocks.get_mut(skip.last_doc as usize / WINDOW).into_iter().for_each(|count| *count += 1);
        }
        let bound = f32::from(cursor.table.blocks.iter().fold(0, |most, &bound| bound.max(most)));
        // The bits of a float are nearly its logarithm.
        promise
            .iter_mut()
            .zip(&blocks)
            .for_each(|(promise, &count)| *promise += bound * ((count as f32).to_bits() - 1f32.to_bits()) as f32);
    }
    let mut order: Vec<usize> = (0..promise.len()).collect();
    let early = order.len() / 16;
    if early > 0 {
        order.select_nth_unstable_by_key(early, |&window| std::cmp::Reverse(promise[window].to_bits()));
        order[..early].sort_unstable_by_key(|&window| std::cmp::Reverse(promise[window].to_bits()));
        order[early..].sort_unstable();
    }
    order
}

impl Scratch {
    #[inline(always)]
    fn search(&mut self, simd: Simd, clauses: &[Clause], documents: u32, k: usize) -> Result<()> {
        let Self { tables, candidates, sums, shortlist } = self;
        let mut cursors: Vec<Cursor> = clauses.iter().zip(&tables.tables).map(Cursor::new).collect();
        cursors.sort_by_key(|cursor| std::cmp::Reverse(cursor.list.df));
        candidates.reset(k, 0);
        // A probe costs as much as several scanned postings, and the nearer the probed clauses come to
        // the threshold, the more documents need one. Deep rankings have more such documents to start with.
        let (probed_share, mut last) = (256 - 8 * k.clamp(2, 4096).ilog2(), 0);
        for number in window_order(&cursors, documents) {
            if std::mem::replace(&mut last, number) > number {
                cursors.iter_mut().for_each(Cursor::rewind);
            }
            let (window, threshold) = (window_at(number, documents), candidates.threshold());
            let mut total = 0;
            for cursor in &mut cursors {
                cursor.enter(&window);
                total += cursor.bound;
            }
            if total < threshold.max(1) {
                continue;
            }
            let (mut rest, mut scanned) = (0, 0);
            for cursor in &mut cursors {
                cursor.is_probed = rest + cursor.bound < threshold * probed_share / 256;
                rest += if cursor.is_probed { cursor.bound } else { 0 };
                scanned += usize::from(!cursor.is_probed && cursor.bound > 0);
            }

            shortlist.count = 0;
            for cursor in cursors.iter_mut().filter(|cursor| !cursor.is_probed && cursor.bound > 0) {
                let least = threshold.saturating_sub(total - cursor.bound);
                if scanned == 1 {
                    cursor.scan(
                        simd,
                        &window,
                        least,
                        #[inline(always)]
                        |lookup, docs, tfs| shortlist.add_passing(lookup, docs, tfs, needed(threshold, rest)),
                    )?;
                } else {
                    cursor.scan(
                        simd,
                        &window,
                        least,
                        #[inline(always)]
                        |lookup, docs, tfs| sums.add(lookup, docs, tfs),
                    )?;
                }
            }
            if scanned > 1 {
                sums.drain(simd, window.start, needed(threshold, rest), shortlist);
            }
            for cursor in cursors.iter_mut().rev().filter(|cursor| cursor.is_probed && cursor.bound > 0) {
                if shortlist.count == 0 {
                    break;
                }
                cursor.probe(simd, &window, shortlist)?;
                rest -= cursor.bound;
                shortlist.retain(needed(threshold, rest));
            }
            candidates.add(&shortlist.docs[..shortlist.count], &shortlist.bounds[..shortlist.count]);
        }
        Ok(())
    }
}
