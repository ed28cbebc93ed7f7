//! Tables of bounds, as small integers, for each clause of one query.
//!
//! Integer sums do not depend on their order, so the matcher may add clauses in any order it likes.

use super::Clause;
use crate::model::{BoundRow, Interval, LENGTH_CLASSES};
use crate::segment::frontier::{CELLS, TF_CLASSES, lowest_tf};
use crate::simd::Simd;

/// The most clauses whose rounded bounds are sure to fit 16 bits.
const MAX_CLAUSES: usize = 1000;
/// The integer that the widest possible range of scores is scaled to.
const RANGE: f64 = (u16::MAX as usize - 5 * MAX_CLAUSES) as f64;

/// An upper bound in the high 16 bits, and its distance from a lower bound in the low 16. One
/// addition sums both. The upper bound of a match is at least 1.
pub(super) type Packed = u32;

#[inline(always)]
pub(super) fn upper(bounds: Packed) -> u32 {
    bounds >> 16
}

/// The lower bound, or 0 if that is higher.
#[inline(always)]
pub(super) fn lower(bounds: Packed) -> u32 {
    upper(bounds).saturating_sub(bounds & 0xffff)
}

/// One clause's bounds.
#[repr(C, align(64))]
pub(super) struct Table {
    /// For each cell that the list has.
    pub(super) cells: [Packed; CELLS],
    /// For each block, the highest upper bound of any of its postings.
    pub(super) blocks: Vec<u16>,
}

/// The tables of one query. Their memory is kept for the next.
#[derive(Default)]
pub(super) struct Tables {
    pub(super) tables: Vec<Table>,
    rows: Vec<BoundRow>,
    /// What a score is multiplied by.
    pub(super) scale: f64,
}

/// The classes of frequency that a clause has, each with the classes of length that it has them with.
fn occupied<'a>(clause: &'a Clause) -> impl DoubleEndedIterator<Item = (usize, std::ops::Range<usize>)> + 'a {
    let rows = clause
        .list
        .shortest()
        .iter()
        .enumerate()
        .map(|(row, &shortest)| (row, shortest.into()..clause.list.lengths.class_count));
    rows.filter(|(_, classes)| !classes.is_empty())
}

impl Tables {
    /// Works the tables out. Returns false if some score has no finite bound.
    pub(super) fn fill(&mut self, simd: Simd, clauses: &[Clause]) -> bool {
        if clauses.len() > MAX_CLAUSES {
            return false;
        }
        self.rows.clear();
        let range: f64 = clauses.iter().map(|clause| self.add_rows(simd, clause)).sum();
        self.scale = RANGE / range;
        if !(self.scale.is_normal() && range.is_normal()) {
            return false;
        }
        self.tables
            .resize_with(self.tables.len().max(clauses.len()), || Table { cells: [0; CELLS], blocks: Vec::new() });
        let mut rows = self.rows.iter();
        for (table, clause) in self.tables.iter_mut().zip(clauses) {
            simd.run(
                #[inline(always)]
                || table.fill(clause, &mut rows, self.scale),
            );
        }
        true
    }

    /// Adds a row for each class of frequency that a clause has. Returns the width of the range that
    /// holds 0 and all of its scores.
    fn add_rows(&mut self, simd: Simd, clause: &Clause) -> f64 {
        // Interval arithmetic overstates in proportion to the interval. Long lists repay narrower ones.
        let pieces_per_octave = if clause.list.df > 4096 { 16 } else { 4 };
        let (mut lows, mut highs) = ([0f64; LENGTH_CLASSES], [0f64; LENGTH_CLASSES]);
        for (row, classes) in occupied(clause) {
            let last_tf =
                if row + 1 < TF_CLASSES { clause.list.max_tf.min(lowest_tf(row + 1) - 1) } else { clause.list.max_tf };
            let (mut bounds, mut tf) = (BoundRow::EMPTY, Some(lowest_tf(row)));
            while let Some(first) = tf.filter(|&first| first <= last_tf) {
                let last = if row < 15 {
                    first
                } else {
                    last_tf.min(first.saturating_add((first / pieces_per_octave).max(1) - 1))
                };
                clause.scorer.widen(
                    simd,
                    Interval::new(first.into(), last.into()),
                    &clause.list.lengths.class_limits,
                    classes.start,
                    &mut bounds,
                );
                tf = last.checked_add(1);
            }
            simd.run(
                #[inline(always)]
                || {
                    for class in 0..LENGTH_CLASSES {
                        let (low, high) =
                            if classes.contains(&class) { (bounds.low[class], bounds.high[class]) } else { (0.0, 0.0) };
                        (bounds.low[class], bounds.high[class]) = (low, high);
                        lows[class] = if low < lows[class] { low } else { lows[class] };
                        highs[class] = if high > highs[class] { high } else { highs[class] };
                    }
                },
            );
            self.rows.push(bounds);
        }
        highs.into_iter().fold(0.0, f64::max) - lows.into_iter().fold(0.0, f64::min)
    }
}

/// The integer nearest to `value`, which must be well within the range of `i32`. Unlike `as`, this vectorises.
#[inline(always)]
fn nearest(value: f64) -> i32 {
    (value + (3u64 << 51) as f64).to_bits() as i32
}

impl Table {
    #[inline(always)]
    fn fill<'a>(&mut self, clause: &Clause, rows: &mut impl Iterator<Item = &'a BoundRow>, scale: f64) {
        // A frontier promises only that no posting has a higher frequency or a shorter length, and
        // many models are not monotone. So frontiers are read in a table of running maxima.
        let (mut envelope, mut highest) = ([0u16; CELLS], [0u16; LENGTH_CLASSES]);
        for ((row, _), bounds) in occupied(clause).zip(rows) {
            let (cells, mut uppers) =
                (&mut self.cells.as_chunks_mut::<LENGTH_CLASSES>().0[row], [0u16; 2 * LENGTH_CLASSES]);
            for class in 0..LENGTH_CLASSES {
                // One more on each side covers this rounding and that of the final sum.
                let (high, low) =
                    (nearest(bounds.high[class] * scale).max(0) + 1, nearest(bounds.low[class] * scale) - 1);
                cells[class] = (high as u32) << 16 | high.wrapping_sub(low) as u32 & 0xffff;
                uppers[class] = high as u16;
            }
            for step in [1, 2, 4, 8, 16, 32] {
                let longer: [u16; LENGTH_CLASSES] =
                    std::array::from_fn(|class| uppers[class].max(uppers[class + step]));
                uppers[..LENGTH_CLASSES].copy_from_slice(&longer);
            }
            highest = std::array::from_fn(|class| highest[class].max(uppers[class]));
            envelope.as_chunks_mut().0[row] = highest;
        }
        let bound = |frontier: [u16; 4]| {
            frontier.into_iter().fold(0, |most, cell| envelope[usize::from(cell) % CELLS].max(most))
        };
        self.blocks.clear();
        self.blocks.extend(clause.list.skips().iter().map(|skip| bound(skip.frontier)));
    }
}
