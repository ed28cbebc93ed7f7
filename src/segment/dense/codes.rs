//! Quantised vectors, whose errors are known, so that they bound every score.
//!
//! Embeddings share much of their direction. So a vector is split into its part along the segment's mean, which is kept
//! as a number, and the rest, which is rounded: coarsely to nibbles, and finely to bytes. By the Cauchy-Schwarz
//! inequality, rounding moves a score by at most the length of its error times that of the other vector.

use crate::codec::dot::{self, STRIDE, UNDERFLOW, WIDEST};
use crate::codec::nibbles::{self, GroupScales, NibbleQuery};
use crate::simd::Simd;

/// The most that single precision can move a bound, as a share of the product of the two lengths.
const ROUNDING: f32 = 1e-5;

/// What goes with a document's codes.
type Scales = [f32; 4];

/// The places in [`Scales`] of the part along the axis, the size of a code's step, the length of the error, and the vector's length.
const ALONG: usize = 0;
const STEP: usize = 1;
const ERROR: usize = 2;
const LENGTH: usize = 3;

const FINE_HEAD: usize = size_of::<Scales>();

fn padded(dimensions: usize) -> usize {
    dimensions.next_multiple_of(STRIDE)
}

/// The size of one document's fine codes.
pub(crate) fn fine_bytes(dimensions: usize) -> usize {
    FINE_HEAD + padded(dimensions)
}

#[inline(always)]
fn length_of(values: impl Iterator<Item = f64>) -> f64 {
    values.map(|value| value * value).sum::<f64>().sqrt()
}

/// A number in single precision that is no less.
fn rounded_up(value: f64) -> f32 {
    (value * (1.0 + f64::from(ROUNDING))) as f32 + f32::MIN_POSITIVE
}

/// A vector, as its part along the axis and the rest.
struct SplitVector {
    along: f32,
    rest: Vec<f64>,
    length: f32,
}

/// The rest of a vector, as multiples of a step.
struct Rounded {
    codes: Vec<f64>,
    step: f32,
    error: f32,
}

impl SplitVector {
    #[inline(always)]
    fn new(vector: &[f32], axis: &[f32]) -> Self {
        let mut rest = Vec::from_iter(vector.iter().copied().map(f64::from));
        let length = rounded_up(dot::exact(vector, &rest).sqrt());
        let along = dot::exact(axis, &rest) as f32;
        for (value, &unit) in rest.iter_mut().zip(axis) {
            *value -= f64::from(along) * f64::from(unit);
        }
        Self { along, rest, length }
    }

    #[inline(always)]
    fn largest(&self) -> f64 {
        self.rest.iter().fold(0.0, |most, value| if value.abs() > most { value.abs() } else { most })
    }

    /// The codes lie a whole number apart, from `-most` to `most`.
    #[inline(always)]
    fn rounded(&self, step: f64, most: f64) -> Rounded {
        let step = (step as f32).max(f32::MIN_POSITIVE);
        let inverse = f64::from(step).recip();
        let code = |value: &f64| (value * inverse + most).round_ties_even().clamp(0.0, 2.0 * most) - most;
        let codes = Vec::from_iter(self.rest.iter().map(code));
        let error = length_of(self.rest.iter().zip(&codes).map(|(value, code)| value - code * f64::from(step)));
        Rounded { codes, step, error: rounded_up(error) }
    }

    /// Nothing is clipped.
    #[inline(always)]
    fn rounded_within(&self, most: f64) -> Rounded {
        self.rounded(self.largest() / most, most)
    }

    fn scales(&self, rounded: &Rounded) -> Scales {
        [self.along, rounded.step, rounded.error, self.length]
    }
}

#[inline(always)]
pub(crate) fn append_fine(vector: &[f32], axis: &[f32], out: &mut Vec<u8>) {
    let split = SplitVector::new(vector, axis);
    let rounded = split.rounded_within(i8::MAX.into());
    let end = out.len() + fine_bytes(axis.len());
    out.extend(bytemuck::bytes_of(&split.scales(&rounded)));
    out.extend(rounded.codes.iter().map(|&code| code as i8 as u8));
    out.resize(end, 0);
}

/// Takes the vectors of up to a group of documents.
#[inline(always)]
pub(crate) fn append_coarse(vectors: &[f32], axis: &[f32], out: &mut Vec<u8>) {
    const MIDDLE: f64 = 7.5;
    /// The best step for 16 levels of a normal distribution, in standard deviations (Max, 1960).
    const NORMAL_STEP: f64 = 0.335;
    let mut scales = GroupScales::default();
    let start = out.len();
    out.resize(start + nibbles::group_bytes(axis.len()), 0);
    let (head, packed) = out[start..].split_at_mut(size_of::<GroupScales>());
    for (doc, vector) in vectors.chunks(axis.len()).enumerate() {
        let split = SplitVector::new(vector, axis);
        let deviation = length_of(split.rest.iter().copied()) / (axis.len() as f64).sqrt();
        let [clipped, whole] = [split.rounded(NORMAL_STEP * deviation, MIDDLE), split.rounded_within(MIDDLE)];
        let best = if clipped.error < whole.error { clipped } else { whole };
        for (column, value) in scales.iter_mut().zip(split.scales(&best)) {
            column[doc] = value;
        }
        for (dimension, code) in best.codes.iter().enumerate() {
            let (byte, shift) = nibbles::place(doc, dimension);
            packed[byte] |= ((code + MIDDLE) as u8) << shift;
        }
    }
    head.copy_from_slice(bytemuck::bytes_of(&scales));
}

/// A query, rounded for one kind of codes.
struct QueryCodes<Code> {
    codes: Vec<Code>,
    step: f32,
    /// What a document's error, and its length, are multiplied by to bound the error of a score.
    per_error: f32,
    per_length: f32,
}

impl<Code: Copy + Default> QueryCodes<Code> {
    #[inline(always)]
    fn new(split: &SplitVector, most: f64, narrow: impl Fn(f64) -> Code) -> Self {
        let Rounded { codes, step, error } = split.rounded_within(most);
        let mut codes = Vec::from_iter(codes.into_iter().map(narrow));
        codes.resize(padded(codes.len()), Code::default());
        let per_error = rounded_up(length_of(split.rest.iter().copied())) + error;
        Self { codes, step, per_error, per_length: error + ROUNDING * split.length }
    }

    #[inline(always)]
    fn margin(&self, error: f32, length: f32) -> f32 {
        error * self.per_error + length * self.per_length + UNDERFLOW
    }
}

/// A score lies within `margin` of `score`.
#[derive(Clone, Copy)]
pub(crate) struct Estimate {
    pub(crate) score: f32,
    pub(crate) margin: f32,
}

/// A vector that is ready to be set against one segment's fine codes.
pub(crate) struct FineProbe {
    along: f32,
    rounded: QueryCodes<i16>,
}

#[inline(always)]
fn fine_parts(fine: &[u8]) -> (Scales, &[i8]) {
    let (head, codes) = fine.split_at(FINE_HEAD);
    (bytemuck::pod_read_unaligned(head), bytemuck::cast_slice(codes))
}

/// The length of the vector that has these fine codes.
#[inline(always)]
pub(crate) fn fine_length(fine: &[u8]) -> f32 {
    fine_parts(fine).0[LENGTH]
}

impl FineProbe {
    #[inline(always)]
    pub(crate) fn new(query: &[f32], axis: &[f32]) -> Self {
        let split = SplitVector::new(query, axis);
        Self { along: split.along, rounded: QueryCodes::new(&split, WIDEST.into(), |code| code as i16) }
    }

    /// One of the segment's own documents. Its estimates have no margins.
    #[inline(always)]
    pub(crate) fn of_codes(fine: &[u8]) -> Self {
        let (scales, codes) = fine_parts(fine);
        let codes = codes.iter().copied().map(i16::from).collect();
        Self {
            along: scales[ALONG],
            rounded: QueryCodes { codes, step: scales[STEP], per_error: 0.0, per_length: 0.0 },
        }
    }

    #[inline(always)]
    pub(crate) fn estimate(&self, simd: Simd, fine: &[u8]) -> Estimate {
        let (scales, codes) = fine_parts(fine);
        let sum = dot::byte_sum(simd, codes, &self.rounded.codes) as f32;
        Estimate {
            score: scales[ALONG] * self.along + scales[STEP] * self.rounded.step * sum,
            margin: self.rounded.margin(scales[ERROR], scales[LENGTH]),
        }
    }
}

/// A vector that is ready to be set against one segment's coarse codes.
#[inline(always)]
pub(crate) fn coarse_probe(query: &[f32], axis: &[f32]) -> NibbleQuery {
    let split = SplitVector::new(query, axis);
    let QueryCodes { codes, step, per_error, per_length } = QueryCodes::new(&split, i8::MAX.into(), |code| code as i8);
    let offset = 15 * codes.iter().copied().map(i32::from).sum::<i32>();
    NibbleQuery { codes, offset, along: split.along, half_step: step / 2.0, per_error, per_length }
}
