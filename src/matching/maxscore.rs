//! Chooses candidates: MaxScore (Turtle and Flood, 1995) over windows of documents, on bounds alone.
//!
//! In each window, clauses whose bounds together fall short of the threshold cannot bring in a
//! document by themselves. The others are added up in full. The former are then only probed, for the
//! documents that are still in the running.

use std::cell::RefCell;
use std::ops::Range;

use super::bounds::{Packed, Tables, pack};
use super::candidates::Candidates;
use super::cursor::PostingCursor;
use super::window::{Shortlist, Sums};
use super::{Bounded, SegmentQuery};
use crate::codec::BLOCK;
use crate::error::Result;
use crate::segment::lengths::WINDOW;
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

/// Every document that could reach `floor` and be among the best `k`, rising, or `None` if the scores have no bounds.
pub(super) fn candidates(task: &SegmentQuery, k: usize, floor: f64) -> Result<Option<Vec<Bounded>>> {
    // After an error the sums may not be clear, so the scratch is only put back on success.
    let mut scratch = SCRATCH.take().unwrap_or_else(|| Scratch {
        tables: Tables::default(),
        candidates: Candidates::new(),
        sums: bytemuck::zeroed_box(),
        shortlist: bytemuck::zeroed_box(),
    });
    let simd = Simd::best();
    let found = if scratch.tables.fill(simd, task)? {
        simd.run(
            #[inline(always)]
            || scratch.search(simd, task, k, floor),
        )?;
        Some(scratch.candidates.survivors().iter().map(|&(doc, bounds)| scratch.tables.unpack(doc, bounds)).collect())
    } else {
        None
    };
    SCRATCH.set(Some(scratch));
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

fn window_at(number: usize, documents: u32) -> Range<u32> {
    (number * WINDOW) as u32..documents.min(((number + 1) * WINDOW) as u32)
}

/// The windows in the order to search them. Collections tend to keep a topic's documents together,
/// so those where strong clauses are dense come first, and raise the threshold early. The others keep
/// their own order, so that lists are read forwards.
#[inline(always)]
fn window_order(cursors: &[PostingCursor], documents: u32) -> Vec<usize> {
    const WINDOWS_PER_EARLY_ONE: usize = 16;
    let mut promise = vec![0f32; (documents as usize).div_ceil(WINDOW)];
    let mut blocks = vec![0u32; promise.len()];
    for cursor in cursors {
        blocks.fill(1);
        for skip in cursor.skips {
            if let Some(count) = blocks.get_mut(skip.last_doc as usize / WINDOW) {
                *count += 1;
            }
        }
        let bound = f32::from(cursor.table.blocks.iter().fold(0, |most, &bound| bound.max(most)));
        // The bits of a float are nearly its logarithm.
        for (promise, &count) in promise.iter_mut().zip(&blocks) {
            *promise += bound * ((count as f32).to_bits() - 1f32.to_bits()) as f32;
        }
    }
    let mut order: Vec<usize> = (0..promise.len()).collect();
    let early = order.len() / WINDOWS_PER_EARLY_ONE;
    if early > 0 {
        order.select_nth_unstable_by_key(early, |&window| std::cmp::Reverse(promise[window].to_bits()));
        order[..early].sort_unstable_by_key(|&window| std::cmp::Reverse(promise[window].to_bits()));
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
    let strength = |cursor: &&mut PostingCursor| cursor.table.blocks.iter().copied().max();
    let Some(cursor) = cursors.iter_mut().filter(|cursor| cursor.clause.list.df as usize >= k).max_by_key(strength)
    else {
        return Ok(());
    };
    let mut blocks: Vec<usize> = (0..cursor.skips.len()).collect();
    if blocks.len() > BLOCKS {
        blocks.select_nth_unstable_by_key(BLOCKS, |&block| std::cmp::Reverse(cursor.table.blocks[block]));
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

impl Scratch {
    #[inline(always)]
    fn search(&mut self, simd: Simd, task: &SegmentQuery, k: usize, floor: f64) -> Result<()> {
        let Self { tables, candidates, sums, shortlist } = self;
        let mut cursors: Vec<PostingCursor> = task
            .clauses
            .iter()
            .zip(&tables.tables)
            .map(|(clause, table)| PostingCursor::new(clause, table, tables.scale))
            .collect();
        cursors.sort_by_key(|cursor| std::cmp::Reverse(cursor.clause.list.df));
        candidates.reset(k, tables.threshold_for(floor));
        if k <= BLOCK && candidates.threshold() == 0 {
            prime(simd, task, &mut cursors, k, candidates)?;
            candidates.reset(k, candidates.threshold().saturating_sub(tables.most_taken_off));
        }
        let probed_share = probed_share(k);
        let mut last = 0;
        for number in window_order(&cursors, task.documents) {
            if std::mem::replace(&mut last, number) > number {
                for cursor in &mut cursors {
                    cursor.rewind();
                }
            }
            let window = window_at(number, task.documents);
            let threshold = candidates.threshold();
            let mut total = tables.document_bound;
            for cursor in &mut cursors {
                cursor.enter(&window);
                total += cursor.bound;
            }
            if total < threshold || total == tables.document_bound {
                continue;
            }
            let mut rest = tables.document_bound;
            let mut scanned = 0;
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
            if task.excludes_any() {
                shortlist.retain(|doc, _| !task.is_excluded(doc));
            }
            for cursor in cursors.iter_mut().rev().filter(|cursor| cursor.is_probed && cursor.bound > 0) {
                if shortlist.count == 0 {
                    break;
                }
                cursor.probe(simd, &window, shortlist)?;
                rest -= cursor.bound;
                shortlist.retain(|_, bounds| bounds >= needed(threshold, rest));
            }

            if tables.document_bound > 0 {
                add_document_scores(task, tables, shortlist)?;
                shortlist.retain(|_, bounds| bounds >= needed(threshold, 0));
            }
            candidates.add(&shortlist.docs[..shortlist.count], &shortlist.bounds[..shortlist.count]);
        }
        Ok(())
    }
}
