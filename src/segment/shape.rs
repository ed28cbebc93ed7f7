//! Limits on a formula in each cell of frequency and length.
//!
//! Under some models, all terms have one shape, times a factor of their own. The limits on a shape are then worked out
//! once for a column of lengths, and the last few are kept.

use std::ops::RangeInclusive;
use std::sync::{Arc, PoisonError, RwLock};

use super::frontier::{EXACT_TF_CLASSES, TF_CLASSES, highest_tf, lowest_tf};
use super::lengths::Lengths;
use crate::model::{BoundRow, Interval, LENGTH_CLASSES, Scorer, ShapeKey};
use crate::simd::Simd;

/// The last class of frequency has no end, so no shape covers it.
pub(crate) const SHAPE_ROWS: usize = TF_CLASSES - 1;
/// Interval arithmetic overstates in proportion to the interval, so a class of frequency is taken in pieces.
pub(crate) const FINE_PIECES_PER_OCTAVE: u32 = 16;
/// Threads that tune may each be at another point.
const MOST_KEPT: usize = 16;
/// Within this range, single precision is far closer than the integers that bounds become.
const SAFE_RANGE: RangeInclusive<f64> = 1e-12..=1e12;

pub(crate) type ShapeRow = [f32; LENGTH_CLASSES];

pub(crate) struct Shape {
    pub(crate) low: [ShapeRow; SHAPE_ROWS],
    pub(crate) high: [ShapeRow; SHAPE_ROWS],
    /// The highest limit of the cells that have no higher frequency and no shorter length.
    pub(crate) envelope: [ShapeRow; SHAPE_ROWS],
}

/// A shape that leaves the safe range is kept as `None`.
#[derive(Default)]
pub(super) struct Shapes(RwLock<Vec<(ShapeKey, Option<Arc<Shape>>)>>);

impl Lengths {
    /// Widens `bounds` to hold the scores of these frequencies, for the classes of length from `first_class` on.
    pub(crate) fn widen(
        &self,
        scorer: &dyn Scorer,
        tfs: RangeInclusive<u32>,
        pieces_per_octave: u32,
        first_class: usize,
        bounds: &mut BoundRow,
    ) {
        let mut next = Some(*tfs.start());
        while let Some(first) = next.filter(|first| tfs.contains(first)) {
            let piece = if first as usize <= EXACT_TF_CLASSES { 1 } else { (first / pieces_per_octave).max(1) };
            let last = first.saturating_add(piece - 1).min(*tfs.end());
            scorer.widen(
                Simd::best(),
                Interval::new(first.into(), last.into()),
                &self.class_limits,
                first_class,
                bounds,
            );
            next = last.checked_add(1);
        }
    }

    /// The limits on a shape, unless some are too large, too small or negative.
    pub(crate) fn shape(&self, key: ShapeKey, scorer: &dyn Scorer) -> Option<Arc<Shape>> {
        let kept = &self.shapes.0;
        if let Some((_, shape)) = kept.read().unwrap_or_else(PoisonError::into_inner).iter().find(|own| own.0 == key) {
            return shape.clone();
        }
        let shape = self.work_out_shape(scorer).map(Arc::new);
        let mut kept = kept.write().unwrap_or_else(PoisonError::into_inner);
        kept.truncate(MOST_KEPT - 1);
        kept.insert(0, (key, shape.clone()));
        shape
    }

    fn work_out_shape(&self, scorer: &dyn Scorer) -> Option<Shape> {
        let zeros = [[0.0; LENGTH_CLASSES]; SHAPE_ROWS];
        let mut shape = Shape { low: zeros, high: zeros, envelope: zeros };
        let mut envelope = [0f32; LENGTH_CLASSES];
        for row in 0..SHAPE_ROWS {
            let mut bounds = BoundRow::EMPTY;
            self.widen(scorer, lowest_tf(row)..=highest_tf(row), FINE_PIECES_PER_OCTAVE, 0, &mut bounds);
            let mut highest = 0f32;
            for class in (0..self.class_count).rev() {
                if !(SAFE_RANGE.contains(&bounds.low[class]) && SAFE_RANGE.contains(&bounds.high[class])) {
                    return None;
                }
                shape.low[row][class] = bounds.low[class] as f32;
                shape.high[row][class] = bounds.high[class] as f32;
                highest = highest.max(shape.high[row][class]);
                envelope[class] = envelope[class].max(highest);
            }
            shape.envelope[row] = envelope;
        }
        Some(shape)
    }
}
