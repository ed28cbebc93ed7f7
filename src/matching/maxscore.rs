//! Chooses candidates: MaxScore (Turtle and Flood, 1995) over windows of documents, on bounds alone.
//!
//! In each window, clauses whose bounds together fall short of the threshold cannot bring in a
//! document by themselves. The others are added up in full. The former are then only probed, for the
//! documents that are still in the running: first in their bitmaps, and then in their postings.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::ops::Range;

use super::bounds::{Packed, Tables, pack};
use super::candidates::Candidates;
use super::cursor::{ClauseRole, PostingCursor};
use super::shortlist::Shortlist;
use super::window::Sums;
use super::{Bounded, SegmentQuery};
use crate::codec::BLOCK;
use crate::error::Result;
use crate::segment::lengths::WINDOW;
use crate::simd::Simd;

/// Memory that a thread keeps between queries.
struct Scratch {
    candidates: Candidates,
    sums: Box<Sums>,
    shortlist: Box<Shortlist>,
    /// The documents that have sums, in a window with few of them.
    summed: Vec<u32>,
    sorting: Vec<u64>,
}

thread_local! {
    static SCRATCH: RefCell<Option<(Tables, Scratch)>> = const { RefCell::new(None) };
}

/// Every document that could reach `floor` and be among the best `k`, rising, or `None` if the scores have no bounds.
pub(super) fn candidates(task: &SegmentQuery, k: usize, floor: f64) -> Result<Option<Vec<Bounded>>> {
    // After an error the sums may not be clear, so the scratch is only put back on success.
    let new_scratch = || Scratch {
        candidates: Candidates::new(),
        sums: bytemuck::zeroed_box(),
        shortlist: bytemuck::zeroed_box(),
        summed: Vec::new(),
        sorting: Vec::new(),
    };
    let (mut tables, mut scratch) = SCRATCH.take().unwrap_or_else(|| (Tables::default(), new_scratch()));
    let simd = Simd::best();
    let found = if tables.fill(simd, task)? {
        simd.run(
            #[inline(always)]
            || scratch.search(simd, task, &tables, k, floor),
        )?;
        Some(scratch.candidates.survivors().iter().map(|&(doc, bounds)| tables.unpack(doc, bounds)).collect())
    } else {
        None
    };
    SCRATCH.set(Some((tables, scratch)));
    Ok(found)
}

/// The least packed sum that can reach `threshold` with `rest` still to come.
#[inline(always)]
fn needed(threshold: u32, rest: u32) -> Packed {
    threshold.saturating_sub(rest).max(1) << 16
}

/// How near the probed clauses may come to the threshold, in 256ths of it: from 97% at depth 2 to 62% at depth 4,096.
///
/// A probe costs as much as several scanned postings, and the nearer those clauses come, the more documents need one.
/// Deep rankings have more such documents to start with.
#[inline(always)]
fn probed_share(k: usize) -> u32 {
    const LESS_FOR_EACH_DOUBLING: u32 = 8;
    256 - LESS_FOR_EACH_DOUBLING * k.clamp(2, 4096).ilog2()
}

/// How a segment's documents are cut into windows.
#[derive(Clone, Copy)]
struct Windows {
    documents: u32,
    /// A power of two, up to [`WINDOW`].
    size: u32,
}

impl Windows {
    /// The threshold rises only between windows, so a small segment with many postings gets small ones.
    fn of(task: &SegmentQuery) -> Self {
        const ENOUGH_WINDOWS: u64 = 32;
        const LEAST_POSTINGS: u64 = 2000;
        const SMALLEST: u32 = 256;
        let postings: u64 = task.clauses.iter().map(|clause| u64::from(clause.list.df)).sum();
        let count = (postings / LEAST_POSTINGS).clamp(1, ENOUGH_WINDOWS) as u32;
        let size = (task.documents / count).clamp(SMALLEST, WINDOW as u32).next_power_of_two();
        Self { documents: task.documents, size }
    }

    fn count(self) -> usize {
        self.documents.div_ceil(self.size) as usize
    }

    fn at(self, number: usize) -> Range<u32> {
        let start = number as u32 * self.size;
        start..self.documents.min(start.saturating_add(self.size))
    }

    #[inline(always)]
    fn number_of(self, doc: u32) -> usize {
        (doc >> self.size.trailing_zeros()) as usize
    }
}

/// The windows in the order to search them. Collections tend to keep a topic's documents together,
/// so those where strong clauses are dense come first, and raise the threshold early. The others keep
/// their own order, so that lists are read forwards.
#[inline(always)]
fn window_order(cursors: &[PostingCursor], windows: Windows) -> Vec<usize> {
    const WINDOWS_PER_EARLY_ONE: usize = 16;
    let mut promise = vec![0f32; windows.count()];
    let mut blocks = vec![0u32; promise.len()];
    for cursor in cursors {
        blocks.fill(1);
        for skip in cursor.skips {
            if let Some(count) = blocks.get_mut(windows.number_of(skip.last_doc)) {
                *count += 1;
            }
        }
        let bound = f32::from(cursor.table.highest);
        // The bits of a float are nearly its logarithm.
        for (promise, &count) in promise.iter_mut().zip(&blocks) {
            *promise += bound * ((count as f32).to_bits() - 1f32.to_bits()) as f32;
        }
    }
    let mut order: Vec<usize> = (0..promise.len()).collect();
    let early = (order.len() + WINDOWS_PER_EARLY_ONE / 2) / WINDOWS_PER_EARLY_ONE;
    if early > 0 {
        order.select_nth_unstable_by_key(early, |&window| Reverse(promise[window].to_bits()));
        order[..early].sort_unstable_by_key(|&window| Reverse(promise[window].to_bits()));
        order[early..].sort_unstable();
    }
    order
}

/// Finds a first threshold in the best blocks of the strongest clause. Deep rankings gain nothing by it.
#[inline(always)]
fn prime(
    simd: Simd,
    task: &SegmentQuery,
    cursors: &mut [PostingCursor],
    k: usize,
    candidates: &mut Candidates,
) -> Result<()> {
    const BLOCKS: usize = 6;
    let strength = |cursor: &&mut PostingCursor| cursor.table.highest;
    let Some(cursor) = cursors.iter_mut().filter(|cursor| cursor.clause.list.df as usize >= k).max_by_key(strength)
    else {
        return Ok(());
    };
    let mut blocks: Vec<usize> = (0..cursor.skips.len()).collect();
    if blocks.len() > BLOCKS {
        blocks.select_nth_unstable_by_key(BLOCKS, |&block| Reverse(cursor.table.blocks[block]));
    }
    blocks.into_iter().take(BLOCKS).try_for_each(|block| cursor.offer_block(simd, task, block, candidates))
}

fn add_document_scores(task: &SegmentQuery, tables: &Tables, shortlist: &mut Shortlist) -> Result<()> {
    let mut scores = vec![-tables.document_floor; shortlist.count];
    for part in &task.document_scores {
        part.add(&shortlist.docs[..shortlist.count], &mut scores)?;
    }
    for (sum, score) in shortlist.bounds.iter_mut().zip(scores) {
        *sum = sum.wrapping_add(pack(score, score, tables.scale));
    }
    Ok(())
}

/// How one window is searched.
struct WindowPlan {
    docs: Range<u32>,
    threshold: u32,
    /// How far the bounds of all clauses together exceed the threshold.
    slack: u32,
    /// The most that is still to be added to what the scanned clauses give.
    rest: u32,
    /// The place of the scanned clause that has the most postings here, and about how many the others have.
    longest: usize,
    other_postings: usize,
}

/// Gives each cursor its role in a window, unless no document there can reach the threshold.
#[inline(always)]
fn plan_window(
    cursors: &mut [PostingCursor],
    windows: Windows,
    number: usize,
    document_bound: u32,
    threshold: u32,
    k: usize,
) -> Option<WindowPlan> {
    let docs = windows.at(number);
    let mut total = document_bound;
    for cursor in cursors.iter_mut() {
        cursor.enter(&docs);
        total += cursor.bound;
    }
    let slack = total.checked_sub(threshold)?;
    let probed_limit = threshold * probed_share(k) / 256;
    let mut rest = document_bound;
    let mut postings = 0;
    let mut longest = None;
    for (place, cursor) in cursors.iter_mut().enumerate() {
        cursor.role = if cursor.bound == 0 {
            ClauseRole::Absent
        } else if rest + cursor.bound < probed_limit {
            rest += cursor.bound;
            ClauseRole::Probed
        } else {
            let own = 1 + cursor.postings_here(docs.len(), windows.documents);
            postings += own;
            longest = longest.max(Some((own, place)));
            ClauseRole::Scanned
        };
    }
    let (most_postings, longest) = longest?;
    Some(WindowPlan { docs, threshold, slack, rest, longest, other_postings: postings - most_postings })
}

impl Scratch {
    #[inline(always)]
    fn search(&mut self, simd: Simd, task: &SegmentQuery, tables: &Tables, k: usize, floor: f64) -> Result<()> {
        let mut clauses: Vec<_> = task.clauses.iter().zip(&tables.tables).collect();
        // Those that spare the most postings for their bounds are the first to be only probed.
        clauses
            .sort_by_key(|(clause, table)| Reverse((u64::from(clause.list.df) << 16) / (1 + u64::from(table.highest))));
        let mut cursors: Vec<PostingCursor> =
            clauses.into_iter().map(|(clause, table)| PostingCursor::new(clause, table, tables.scale)).collect();
        self.candidates.reset(k, tables.threshold_for(floor));
        if k <= BLOCK && self.candidates.threshold() == 0 {
            prime(simd, task, &mut cursors, k, &mut self.candidates)?;
            self.candidates.reset(k, self.candidates.threshold().saturating_sub(tables.most_taken_off));
        }
        let mut last = 0;
        let windows = Windows::of(task);
        for number in window_order(&cursors, windows) {
            if std::mem::replace(&mut last, number) > number {
                for cursor in &mut cursors {
                    cursor.rewind();
                }
            }
            let threshold = self.candidates.threshold();
            let Some(plan) = plan_window(&mut cursors, windows, number, tables.document_bound, threshold, k) else {
                continue;
            };
            let is_in_order = self.scan(simd, &mut cursors, &plan)?;
            if task.excludes_any() {
                let Shortlist { docs, bounds, count, .. } = &mut *self.shortlist;
                for (bounds, &doc) in bounds.iter_mut().zip(&docs[..*count]) {
                    *bounds = if task.is_excluded(doc) { 0 } else { *bounds };
                }
                self.shortlist.keep_reaching(simd, 1);
            }
            if plan.rest > 0 {
                self.probe(simd, &mut cursors, &plan, is_in_order)?;
            }
            let shortlist = &mut *self.shortlist;
            if tables.document_bound > 0 {
                add_document_scores(task, tables, shortlist)?;
                shortlist.keep_reaching(simd, needed(threshold, 0));
            }
            self.candidates.add(&shortlist.docs[..shortlist.count], &shortlist.bounds[..shortlist.count]);
        }
        Ok(())
    }

    /// Lists the documents that the scanned clauses keep in the running. Returns whether they rise.
    #[inline(always)]
    fn scan(&mut self, simd: Simd, cursors: &mut [PostingCursor], plan: &WindowPlan) -> Result<bool> {
        /// Where postings are sparser than this, it is quicker to go over them again than to look at every sum.
        const DOCUMENTS_PER_POSTING: usize = 16;
        let Self { sums, shortlist, summed, .. } = self;
        let least = needed(plan.threshold, plan.rest);
        let is_dense = plan.other_postings * DOCUMENTS_PER_POSTING >= plan.docs.len();
        shortlist.count = 0;
        summed.clear();
        for (place, cursor) in cursors.iter_mut().enumerate() {
            if cursor.role == ClauseRole::Scanned && (is_dense || place != plan.longest) {
                cursor.scan(
                    simd,
                    &plan.docs,
                    plan.slack,
                    #[inline(always)]
                    |lookup, docs, codes| {
                        sums.add(lookup, docs, codes);
                        if !is_dense {
                            summed.extend_from_slice(docs);
                        }
                    },
                )?;
            }
        }
        if is_dense {
            sums.drain(simd, &plan.docs, least, shortlist);
            return Ok(true);
        }
        cursors[plan.longest].scan(
            simd,
            &plan.docs,
            plan.slack,
            #[inline(always)]
            |lookup, docs, codes| {
                if summed.is_empty() {
                    lookup.list(docs, codes, shortlist)
                } else {
                    sums.complete(lookup, docs, codes, shortlist)
                }
            },
        )?;
        shortlist.keep_reaching(simd, least);
        let in_order = shortlist.count;
        sums.take(simd, summed, least, shortlist);
        Ok(shortlist.count == in_order)
    }

    /// Adds the bounds of the probed clauses, and leaves the documents that are still in the running in rising order.
    #[inline(always)]
    fn probe(&mut self, simd: Simd, cursors: &mut [PostingCursor], plan: &WindowPlan, is_in_order: bool) -> Result<()> {
        let shortlist = &mut *self.shortlist;
        let mut rest = plan.rest;
        for cursor in cursors.iter_mut().rev().filter(|cursor| cursor.role == ClauseRole::Probed) {
            if shortlist.count == 0 {
                return Ok(());
            }
            rest -= cursor.bound;
            cursor.presume(simd, shortlist, needed(plan.threshold, rest))?;
        }
        if !is_in_order {
            shortlist.sort(&mut self.sorting);
        }
        for cursor in cursors.iter_mut().rev().filter(|cursor| cursor.role == ClauseRole::Probed) {
            if shortlist.count == 0 {
                return Ok(());
            }
            cursor.probe(simd, &plan.docs, shortlist)?;
            shortlist.keep_reaching(simd, needed(plan.threshold, rest));
        }
        Ok(())
    }
}
