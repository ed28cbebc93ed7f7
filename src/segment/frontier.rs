//! Cells and frontiers: what a block records so that any model can bound its scores.
//!
//! A cell is a class of frequency and a class of length. A block's frontier is a few cells such that
//! every posting has no higher frequency and no shorter length than one of them.

use crate::model::LENGTH_CLASSES;

/// How many classes frequencies are sorted into.
pub(crate) const TF_CLASSES: usize = 32;
/// So many of them hold one frequency each.
pub(crate) const EXACT_TF_CLASSES: usize = 15;
pub(crate) const CELLS: usize = TF_CLASSES * LENGTH_CLASSES;
/// The cells in a frontier.
pub(crate) const POINTS: usize = 4;
/// Stands for a class of frequency that does not occur.
pub(crate) const ABSENT: u8 = u8::MAX;

/// For each class of frequency, the shortest class of length that it occurs with.
pub(crate) type Shortest = [u8; TF_CLASSES];

/// Exact below 16, then four classes to an octave, and one for 256 and up.
#[inline(always)]
pub(crate) fn tf_class(tf: u32) -> u32 {
    let quarter_octaves = ((tf.clamp(16, 256) as i32 as f32).to_bits() >> 21) - (16f32.to_bits() >> 21);
    tf.wrapping_sub(1).min(EXACT_TF_CLASSES as u32 + quarter_octaves)
}

/// The lowest frequency in a class.
pub(crate) fn lowest_tf(class: usize) -> u32 {
    match class.checked_sub(EXACT_TF_CLASSES) {
        None => class as u32 + 1,
        Some(step) => (4 + step as u32 % 4) << (2 + step / 4),
    }
}

/// The highest frequency in a class.
#[inline]
pub(crate) fn highest_tf(class: usize) -> u32 {
    if class + 1 < TF_CLASSES { lowest_tf(class + 1) - 1 } else { u32::MAX }
}

/// The frontier of a block, as cell numbers, from the highest frequency down. The last is repeated if there are too few.
pub(crate) fn frontier(shortest: &Shortest, highest_tf_class: usize) -> [u16; POINTS] {
    let mut points = [(0, 0); TF_CLASSES];
    let mut count = 0;
    let mut shortest_so_far = ABSENT;
    for tf_class in (0..=highest_tf_class).rev() {
        points[count] = (tf_class as u16, u16::from(shortest[tf_class]));
        count += usize::from(shortest[tf_class] < shortest_so_far);
        shortest_so_far = shortest_so_far.min(shortest[tf_class]);
    }
    // Two neighbours give way to the corner that covers both, wherever that overstates least.
    while count > POINTS {
        let overstatement = |&first: &usize| {
            let [(high_tf, long), (low_tf, short)] = [points[first], points[first + 1]];
            1024 * u32::from((high_tf - low_tf) * (long - short)) / u32::from((high_tf + 1) * (low_tf + 1))
        };
        let first = (0..count - 1).min_by_key(overstatement).unwrap_or(0);
        points[first].1 = points[first + 1].1;
        points.copy_within(first + 2..count, first + 1);
        count -= 1;
    }
    std::array::from_fn(|index| {
        let (tf_class, length_class) = points[index.min(count.saturating_sub(1))];
        tf_class * LENGTH_CLASSES as u16 + length_class
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_frequency_lies_in_its_class() {
        for tf in (1..2000).chain([u32::MAX]) {
            let class = tf_class(tf) as usize;
            assert!(lowest_tf(class) <= tf && (class == TF_CLASSES - 1 || tf < lowest_tf(class + 1)), "{tf}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn a_frontier_covers_every_cell(cells in prop::collection::vec((0..TF_CLASSES, 0..20u8), 1..40)) {
            let mut shortest = [ABSENT; TF_CLASSES];
            for &(tf_class, extra) in &cells {
                shortest[tf_class] = shortest[tf_class].min(tf_class as u8 + extra);
            }
            let points = frontier(&shortest, TF_CLASSES - 1).map(usize::from);
            for (tf_class, _) in cells {
                let covers = |point: &usize| point / LENGTH_CLASSES >= tf_class && point % LENGTH_CLASSES <= shortest[tf_class].into();
                prop_assert!(points.iter().any(covers));
            }
        }
    }
}
