//! Limits on a shape in each cell of frequency and length.
//!
//! Under some models, all terms have one shape, times a factor of their own. Its limits are then worked out once for a
//! column of lengths, and the last few are kept.

use std::ops::RangeInclusive;
use std::sync::{Arc, PoisonError, RwLock};

use super::frontier::{TF_CLASSES, highest_tf, lowest_tf};
use super::lengths::Lengths;
use crate::model::{BoundRow, Interval, LENGTH_CLASSES, Scorer, ShapeKey};
use crate::simd::Simd;

/// Threads that tune may each be at another point.
const MOST_KEPT: usize = 16;
/// Within this range, single precision is far closer than the integers that bounds become.
const SAFE_RANGE: RangeInclusive<f64> = 1e-12..=1e12;

pub(crate) type ShapeRow = [f32; LENGTH_CLASSES];

pub(crate) struct Shape {
    pub(crate) low: [ShapeRow; TF_CLASSES],
    pub(crate) high: [ShapeRow; TF_CLASSES],
    /// The highest limit of the cells that have no higher frequency and no shorter length.
    pub(crate) envelope: [ShapeRow; TF_CLASSES],
}

/// A shape that leaves the safe range is kept as `None`.
#[derive(Default)]
pub(super) struct Shapes(RwLock<Vec<KeptShape>>);

struct KeptShape {
    name: String,
    constants: [f64; 3],
    shape: Option<Arc<Shape>>,
}

impl Lengths {
    /// The limits on a shape, unless some are too large, too small or negative.
    pub(crate) fn shape(&self, key: ShapeKey, scorer: &dyn Scorer) -> Option<Arc<Shape>> {
        let kept = &self.shapes.0;
        let is_wanted = |own: &&KeptShape| (own.name.as_str(), own.constants) == key;
        if let Some(known) = kept.read().unwrap_or_else(PoisonError::into_inner).iter().find(is_wanted) {
            return known.shape.clone();
        }
        let shape = self.work_out_shape(scorer).map(Arc::new);
        let mut kept = kept.write().unwrap_or_else(PoisonError::into_inner);
        kept.truncate(MOST_KEPT - 1);
        kept.insert(0, KeptShape { name: key.0.into(), constants: key.1, shape: shape.clone() });
        shape
    }

    fn work_out_shape(&self, scorer: &dyn Scorer) -> Option<Shape> {
        let zeros = [[0.0; LENGTH_CLASSES]; TF_CLASSES];
        let mut shape = Shape { low: zeros, high: zeros, envelope: zeros };
        let mut envelope = [0f32; LENGTH_CLASSES];
        for row in 0..TF_CLASSES {
            let mut bounds = BoundRow::EMPTY;
            let tfs = Interval::new(lowest_tf(row).into(), highest_tf(row).into());
            scorer.widen(Simd::best(), tfs, &self.class_limits, 0, &mut bounds);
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
