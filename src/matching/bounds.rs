//! Tables of bounds, as small integers, for each clause of one query.
//!
//! Integer sums do not depend on their order, so the matcher may add clauses in any order it likes.

use std::sync::Arc;

use super::clause::{ScoredBlock, Scoring, ScoringList};
use super::{Bounded, SegmentQuery};
use crate::error::Result;
use crate::model::{BoundRow, Interval, LENGTH_CLASSES, ScoreForm, Scorer};
use crate::segment::frontier::{CELLS, EXACT_TF_CLASSES, POINTS, TF_CLASSES, highest_tf, lowest_tf, tf_class};
use crate::segment::list::{Decoded, Skip};
use crate::segment::shape::Shape;
use crate::simd::Simd;

/// The most clauses whose rounded bounds are sure to fit 16 bits.
const MAX_CLAUSES: usize = 1000;
/// The integer that the widest possible range of scores is scaled to.
const RANGE: f64 = (u16::MAX as usize - 5 * MAX_CLAUSES) as f64;

/// How many cells a vector holds.
const LANES: usize = 8;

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
pub(super) struct BoundTable {
    /// For each cell that the list has.
    pub(super) cells: [Packed; CELLS],
    /// For each block, the highest upper bound of any of its postings.
    pub(super) blocks: Vec<u16>,
    /// The highest of those.
    pub(super) highest: u16,
    /// What each occurrence adds, scaled, if that is all there is to the score. The cells are then not used.
    pub(super) per_occurrence: Option<f32>,
}

/// Where a clause's bounds come from.
enum BoundSource {
    /// The next of the query's rows.
    Rows,
    Shape {
        shape: Arc<Shape>,
        factor: f64,
    },
    PerOccurrence(f64),
    /// A field model, whose cursor bounds each block as it comes.
    Postings,
}

/// A clause's bounds before they are scaled. The limits hold 0 and all of its scores.
struct Unscaled {
    source: BoundSource,
    low: f64,
    high: f64,
}

/// The tables of one query. Their memory is kept for the next.
#[derive(Default)]
pub(super) struct Tables {
    pub(super) tables: Vec<BoundTable>,
    rows: Vec<BoundRow>,
    /// What a score is multiplied by.
    pub(super) scale: f64,
    /// The least that document scores can add. It is taken off them, since negative sums do not prune.
    pub(super) document_floor: f64,
    /// The upper bound of what is then left of them.
    pub(super) document_bound: u32,
    /// The most that clauses with negative scores can take off a sum.
    pub(super) most_taken_off: u32,
}

/// The classes of frequency that a clause has, each with the classes of length that it has them with.
fn occupied<'a>(clause: &'a ScoringList) -> impl DoubleEndedIterator<Item = (usize, std::ops::Range<usize>)> + 'a {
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
    pub(super) fn fill(&mut self, simd: Simd, task: &SegmentQuery) -> Result<bool> {
        if task.clauses.len() >= MAX_CLAUSES {
            return Ok(false);
        }
        self.rows.clear();
        let mut limits = Vec::with_capacity(task.clauses.len());
        for clause in &task.clauses {
            limits.push(match &clause.scoring {
                Scoring::Plain(scorer) => match by_form(clause, scorer.form()) {
                    Some(unscaled) => unscaled,
                    None => self.add_rows(simd, clause, *scorer)?,
                },
                Scoring::ByField { scorer, lengths, .. } => {
                    let totals = scorer.needs_totals().then_some(clause.list.lengths);
                    let longest: Vec<f64> = lengths.iter().chain(totals).map(|column| column.longest()).collect();
                    let Some((low, high)) = scorer.limits(clause.list.max_tf, &longest) else { return Ok(false) };
                    Unscaled { source: BoundSource::Postings, low, high }
                }
            });
        }
        let mut floor = 0.0;
        let mut ceiling = 0.0;
        for part in &task.document_scores {
            let (low, high) = part.limits();
            floor += low;
            ceiling += high;
        }
        // A huge constant would round away differences that the integers still saw.
        let range = limits.iter().map(|own| own.high - own.low).sum::<f64>() + (ceiling - floor) + 1e-9 * floor.abs();
        self.scale = RANGE / range;
        self.document_floor = floor;
        if !(self.scale.is_normal() && range.is_normal()) {
            return Ok(false);
        }
        self.most_taken_off = 2 + limits.iter().map(|own| (-own.low * self.scale) as u32 + 2).sum::<u32>();
        self.document_bound =
            if task.document_scores.is_empty() { 0 } else { 1 + upper(pack(0.0, ceiling - floor, self.scale)) };
        let empty = || BoundTable { cells: [0; CELLS], blocks: Vec::new(), highest: 0, per_occurrence: None };
        self.tables.resize_with(self.tables.len().max(limits.len()), empty);
        let mut rows = self.rows.iter();
        for ((table, clause), unscaled) in self.tables.iter_mut().zip(&task.clauses).zip(&limits) {
            simd.run(
                #[inline(always)]
                || table.fill(clause, unscaled, &mut rows, self.scale),
            );
        }
        Ok(true)
    }

    /// A threshold that the upper bound of any document with this score reaches.
    pub(super) fn threshold_for(&self, score: f64) -> u32 {
        (((score - self.document_floor) * self.scale) as u32).saturating_sub(1)
    }

    /// What the summed bounds of a document say of its score.
    #[inline]
    pub(super) fn unpack(&self, doc: u32, bounds: Packed) -> Bounded {
        let score = |bound: u32| f64::from(bound) / self.scale + self.document_floor;
        // A lower bound of 0 may stand for a negative one.
        let least = if lower(bounds) == 0 { f64::NEG_INFINITY } else { score(lower(bounds) - 1) };
        Bounded { doc, least, most: score(upper(bounds) + 1) }
    }

    /// Adds a row for each class of frequency that a clause has.
    fn add_rows(&mut self, simd: Simd, clause: &ScoringList, scorer: &dyn Scorer) -> Result<Unscaled> {
        // Interval arithmetic overstates in proportion to the interval. Long lists repay narrower ones.
        const LONG_LIST: u32 = 4096;
        let pieces_per_octave = if clause.list.df > LONG_LIST { 16 } else { 4 };
        let first_row = self.rows.len();
        for (row, classes) in occupied(clause) {
            let last_tf = highest_tf(row).min(clause.list.max_tf);
            let bounds = self.rows.push_mut(BoundRow::EMPTY);
            let mut tf = Some(lowest_tf(row));
            while let Some(first) = tf.filter(|&first| first <= last_tf) {
                let piece = if row < EXACT_TF_CLASSES { 1 } else { (first / pieces_per_octave).max(1) };
                let last = last_tf.min(first.saturating_add(piece - 1));
                let tfs = Interval::new(first.into(), last.into());
                scorer.widen(simd, tfs, &clause.list.lengths.class_limits, classes.start, bounds);
                tf = last.checked_add(1);
            }
        }
        let rows = &mut self.rows[first_row..];
        let mut limits = simd.run(
            #[inline(always)]
            || trim(clause, rows),
        );
        if !(limits.1 - limits.0).is_finite() {
            measure(simd, clause, rows)?;
            limits = trim(clause, rows);
        }
        Ok(Unscaled { source: BoundSource::Rows, low: limits.0, high: limits.1 })
    }
}

/// The fast twin of [`Tables::add_rows`], for scores of a known form.
fn by_form(clause: &ScoringList, form: ScoreForm) -> Option<Unscaled> {
    let list = &clause.list;
    match form {
        ScoreForm::PerOccurrence(each) if each > 0.0 => {
            Some(Unscaled { source: BoundSource::PerOccurrence(each), low: 0.0, high: each * f64::from(list.max_tf) })
        }
        ScoreForm::Scaled { shape, key, factor } if factor.is_finite() => {
            let shape = list.lengths.shape(key, shape)?;
            let highest = occupied(clause).map(|(row, classes)| shape.envelope[row][classes.start]).fold(0.0, f32::max);
            let furthest = factor * f64::from(highest);
            Some(Unscaled {
                source: BoundSource::Shape { shape, factor },
                low: furthest.min(0.0),
                high: furthest.max(0.0),
            })
        }
        _ => None,
    }
}

/// Zeroes the cells that no posting is in, and returns limits on all cells.
#[inline(always)]
fn trim(clause: &ScoringList, rows: &mut [BoundRow]) -> (f64, f64) {
    let mut lows = [0f64; LENGTH_CLASSES];
    let mut highs = [0f64; LENGTH_CLASSES];
    for ((_, classes), bounds) in occupied(clause).zip(rows) {
        for class in 0..LENGTH_CLASSES {
            let is_used = (classes.start <= class) & (class < classes.end) & (bounds.low[class] <= bounds.high[class]);
            let (low, high) = if is_used { (bounds.low[class], bounds.high[class]) } else { (0.0, 0.0) };
            bounds.low[class] = low;
            bounds.high[class] = high;
            lows[class] = if low < lows[class] { low } else { lows[class] };
            highs[class] = if high > highs[class] { high } else { highs[class] };
        }
    }
    (lows.into_iter().fold(0.0, f64::min), highs.into_iter().fold(0.0, f64::max))
}

/// Fills the rows from the scores of the postings themselves, for a formula that intervals cannot bound.
fn measure(simd: Simd, clause: &ScoringList, rows: &mut [BoundRow]) -> Result<()> {
    let mut row_of = [0; TF_CLASSES];
    let mut block = Decoded::default();
    let mut scored = ScoredBlock::default();
    for (index, (row, _)) in occupied(clause).enumerate() {
        row_of[row] = index;
        rows[index] = BoundRow::EMPTY;
    }
    for number in 0..clause.list.blocks() {
        clause.list.decode(simd, number, &mut block)?;
        scored.docs.extend(block.docs());
        scored.tfs.extend(block.tfs());
    }
    let mut classes = vec![0; scored.docs.len()];
    clause.list.lengths.gather_classes(&scored.docs, &mut classes)?;
    clause.score_gathered(simd, &mut scored)?;
    for ((&tf, class), &score) in scored.tfs.iter().zip(classes).zip(&scored.scores) {
        let Some(bounds) = rows.get_mut(row_of[tf_class(tf) as usize]) else {
            return Err(clause.list.lengths.malformed());
        };
        let class = usize::from(class) % LENGTH_CLASSES;
        bounds.low[class] = bounds.low[class].min(score);
        bounds.high[class] = bounds.high[class].max(score);
    }
    Ok(())
}

/// Scales limits to integers. One more on each side covers this rounding and that of the final sum.
#[inline(always)]
pub(super) fn pack(low: f64, high: f64, scale: f64) -> Packed {
    let low = nearest(low * scale).wrapping_sub(1);
    let high = nearest(high * scale).max(0).wrapping_add(1);
    (high as u32) << 16 | high.wrapping_sub(low) as u32 & 0xffff
}

/// Like [`pack`], for limits that are scaled already. The higher must not be negative.
#[inline(always)]
pub(super) fn pack_scaled(low: f32, high: f32) -> Packed {
    const ROUNDER: f32 = (3u32 << 22) as f32;
    let nearest = |value: f32| (value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits());
    let low = nearest(low).wrapping_sub(1);
    let high = nearest(high).wrapping_add(1);
    high << 16 | high.wrapping_sub(low) & 0xffff
}

/// The integer nearest to `value`, which must be well within the range of `i32`. Unlike `as`, this vectorises.
#[inline(always)]
fn nearest(value: f64) -> i32 {
    (value + (3u64 << 51) as f64).to_bits() as i32
}

impl BoundTable {
    #[inline(always)]
    fn fill<'a>(
        &mut self,
        clause: &ScoringList,
        unscaled: &Unscaled,
        rows: &mut impl Iterator<Item = &'a BoundRow>,
        scale: f64,
    ) {
        let list = &clause.list;
        let ceiling = 1 + upper(pack(0.0, unscaled.high, scale)) as u16;
        let block_bound = |high: f32| upper(pack_scaled(0.0, high.min(ceiling.into()))) as u16;
        self.blocks.clear();
        self.per_occurrence = None;
        match &unscaled.source {
            BoundSource::Rows => self.fill_from_rows(clause, rows, scale),
            BoundSource::Postings => self.blocks.resize(list.blocks(), ceiling),
            BoundSource::PerOccurrence(each) => {
                let each = *self.per_occurrence.insert((each * scale) as f32);
                let by_row: [u16; TF_CLASSES] =
                    std::array::from_fn(|row| block_bound(each * highest_tf(row).min(list.max_tf) as f32));
                let row_of = |skip: &Skip| usize::from(skip.frontier[0]) % CELLS / LENGTH_CLASSES;
                self.blocks.extend(list.skips().iter().map(|skip| by_row[row_of(skip)]));
            }
            BoundSource::Shape { shape, factor } => {
                let factor = (factor * scale) as f32;
                let (lows, highs) = if factor < 0.0 { (&shape.high, &shape.low) } else { (&shape.low, &shape.high) };
                let positive = factor.max(0.0);
                for (row, classes) in occupied(clause) {
                    let cells = &mut self.cells.as_chunks_mut::<LENGTH_CLASSES>().0[row];
                    let limits = lows[row].as_chunks::<LANES>().0.iter().zip(highs[row].as_chunks::<LANES>().0);
                    for (cells, (lows, highs)) in
                        cells.as_chunks_mut::<LANES>().0.iter_mut().zip(limits).skip(classes.start / LANES)
                    {
                        *cells = std::array::from_fn(|lane| pack_scaled(factor * lows[lane], positive * highs[lane]));
                    }
                }
                let envelope = shape.envelope.as_flattened();
                // Numbers that are not negative are in the order of their bits.
                let bits_at = |cell: u16| envelope[usize::from(cell) % CELLS].to_bits();
                let highest_in = |frontier: [u16; POINTS]| frontier.into_iter().map(bits_at).fold(0, u32::max);
                let bound = |frontier| block_bound(positive * f32::from_bits(highest_in(frontier)));
                self.blocks.extend(list.frontiers().map(bound));
            }
        }
        self.highest = self.blocks.iter().fold(0, |most, &bound| bound.max(most));
    }

    #[inline(always)]
    fn fill_from_rows<'a>(&mut self, clause: &ScoringList, rows: &mut impl Iterator<Item = &'a BoundRow>, scale: f64) {
        // A frontier promises only that no posting has a higher frequency or a shorter length, and
        // many models are not monotone. So frontiers are read in a table of running maxima.
        let mut envelope = [0u16; CELLS];
        let mut highest = [0u16; LENGTH_CLASSES];
        for ((row, _), bounds) in occupied(clause).zip(rows) {
            let cells = &mut self.cells.as_chunks_mut::<LENGTH_CLASSES>().0[row];
            let mut uppers = [0u16; 2 * LENGTH_CLASSES];
            for class in 0..LENGTH_CLASSES {
                cells[class] = pack(bounds.low[class], bounds.high[class], scale);
                uppers[class] = upper(cells[class]) as u16;
            }
            for step in [1, 2, 4, 8, 16, 32] {
                let longer: [u16; LENGTH_CLASSES] =
                    std::array::from_fn(|class| uppers[class].max(uppers[class + step]));
                uppers[..LENGTH_CLASSES].copy_from_slice(&longer);
            }
            highest = std::array::from_fn(|class| highest[class].max(uppers[class]));
            envelope.as_chunks_mut().0[row] = highest;
        }
        let bound = |frontier: [u16; POINTS]| {
            frontier.into_iter().fold(0, |most, cell| envelope[usize::from(cell) % CELLS].max(most))
        };
        self.blocks.extend(clause.list.frontiers().map(bound));
    }
}
