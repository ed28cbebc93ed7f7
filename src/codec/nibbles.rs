//! Vectors of four bits to a dimension, in groups of documents, and the bounds on scores that they give.
#![allow(unsafe_code)]

use super::dot::{STRIDE, UNDERFLOW};
use crate::simd::Simd;

/// The documents whose nibbles are interleaved.
pub(crate) const GROUP: usize = 16;
/// The documents that are screened in one call.
pub(crate) const WINDOW: usize = 256;

/// What a group has before its nibbles: each document's part along the axis, step, error and length.
pub(crate) type GroupScales = [[f32; GROUP]; 4];

/// The size of a group.
pub(crate) fn group_bytes(dimensions: usize) -> usize {
    size_of::<GroupScales>() + dimensions.next_multiple_of(STRIDE) * GROUP / 2
}

/// Where a group's nibbles have one dimension of one of its documents: a byte, and a shift within it.
/// Each 64 bytes hold 8 dimensions, with 4 bytes for each document.
#[inline]
pub(crate) fn place(doc: usize, dimension: usize) -> (usize, usize) {
    (dimension / 8 * 64 + doc * 4 + dimension % 4, dimension & 4)
}

/// A query, and what each of a document's scales is multiplied by.
pub(crate) struct NibbleQuery {
    pub(crate) codes: Vec<i8>,
    /// Twice what a document's sum gains from its nibbles counting from 0, and not from their middle.
    pub(crate) offset: i32,
    pub(crate) along: f32,
    pub(crate) half_step: f32,
    pub(crate) per_error: f32,
    pub(crate) per_length: f32,
}

/// What a window's nibbles say for one query.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Screened {
    /// The highest score that each document could have.
    pub(crate) ceilings: [[f32; GROUP]; WINDOW / GROUP],
    /// A bit for each document whose ceiling reaches the floor.
    pub(crate) possible: [u16; WINDOW / GROUP],
    /// A bit for each whose estimate does.
    pub(crate) likely: [u16; WINDOW / GROUP],
}

fn sums(nibbles: &[u8], query: &[i8]) -> [i32; GROUP] {
    let mut sums = [0; GROUP];
    for (bytes, weights) in nibbles.as_chunks::<64>().0.iter().zip(query.as_chunks::<8>().0) {
        let products: [i16; 64] = std::array::from_fn(|at| {
            let [low, high] = [bytes[at] & 15, bytes[at] >> 4].map(i16::from);
            low * i16::from(weights[at % 4]) + high * i16::from(weights[4 + at % 4])
        });
        for (sum, own) in sums.iter_mut().zip(products.as_chunks::<4>().0) {
            *sum += i32::from(own.iter().sum::<i16>());
        }
    }
    sums
}

fn screen_plainly(groups: &[u8], query: &NibbleQuery, floor: f32, out: &mut Screened) {
    for (number, group) in groups.chunks_exact(group_bytes(query.codes.len())).enumerate() {
        let (head, nibbles) = group.split_at(size_of::<GroupScales>());
        let [along, step, error, length]: GroupScales = bytemuck::pod_read_unaligned(head);
        out.possible[number] = 0;
        out.likely[number] = 0;
        for (doc, sum) in sums(nibbles, &query.codes).into_iter().enumerate() {
            let estimate = along[doc] * query.along + step[doc] * query.half_step * (2 * sum - query.offset) as f32;
            let ceiling = estimate + (error[doc] * query.per_error + length[doc] * query.per_length + UNDERFLOW);
            out.ceilings[number][doc] = ceiling;
            out.possible[number] |= u16::from(ceiling >= floor) << doc;
            out.likely[number] |= u16::from(estimate >= floor) << doc;
        }
    }
}

/// Sets up to a window of groups against some queries, each of which has its floor.
pub(crate) fn screen<const COUNT: usize>(
    simd: Simd,
    groups: &[u8],
    queries: [(&NibbleQuery, f32); COUNT],
    out: &mut [Screened; COUNT],
) {
    match simd.level() {
        // SAFETY: a `Simd` is only made for a level that was detected.
        #[cfg(target_arch = "x86_64")]
        crate::simd::Level::Avx2 => unsafe { x86::screen_avx2(groups, queries, out) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        crate::simd::Level::Avx512 => unsafe { x86::screen_avx512(groups, queries, out) },
        _ => queries.into_iter().zip(out).for_each(|((query, floor), out)| screen_plainly(groups, query, floor, out)),
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::{bytes_of_mut, cast, cast_slice, pod_read_unaligned};

    use super::{GroupScales, NibbleQuery, STRIDE, Screened, UNDERFLOW, group_bytes};

    /// The processor's own prefetching stops at the end of each page.
    const BYTES_AHEAD: usize = 4096;

    /// The nibbles of a stride of dimensions: four cache lines, each of two halves.
    type Stride = [[[u8; 32]; 2]; 4];
    type Weights<'a, const COUNT: usize> = [&'a [[i8; STRIDE]]; COUNT];

    crate::simd::avx2! {
        /// The sums of one half of a group's documents.
        #[inline]
        fn sums_avx2<const COUNT: usize>(strides: &[Stride], half: usize, queries: &Weights<COUNT>) -> [__m256i; COUNT] {
            let mut sums = [_mm256_setzero_si256(); COUNT];
            for (number, stride) in strides.iter().enumerate() {
                for line in &stride[2 * half..][..2] {
                    _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().cast::<i8>().wrapping_add(BYTES_AHEAD));
                }
                // Sixteen products of at most 15 and 127 fit in 16 bits.
                let mut short_sums = [_mm256_setzero_si256(); COUNT];
                for (part, line) in stride.iter().enumerate() {
                    let bytes: __m256i = cast(line[half]);
                    let low = _mm256_and_si256(bytes, _mm256_set1_epi8(15));
                    let high = _mm256_and_si256(_mm256_srli_epi16::<4>(bytes), _mm256_set1_epi8(15));
                    for query in 0..COUNT {
                        let weights = queries[query][number].as_chunks::<4>().0;
                        let of_low = _mm256_maddubs_epi16(low, _mm256_set1_epi32(cast(weights[2 * part])));
                        let of_high = _mm256_maddubs_epi16(high, _mm256_set1_epi32(cast(weights[2 * part + 1])));
                        short_sums[query] = _mm256_add_epi16(short_sums[query], _mm256_add_epi16(of_low, of_high));
                    }
                }
                for query in 0..COUNT {
                    sums[query] = _mm256_add_epi32(sums[query], _mm256_madd_epi16(short_sums[query], _mm256_set1_epi16(1)));
                }
            }
            sums
        }

        /// Turns the sums of one half of a group into its part of `out`.
        #[inline]
        fn bound(head: &[u8], sums: __m256i, (query, floor): (&NibbleQuery, f32), half: usize, group: usize, out: &mut Screened) {
            let scales: [[__m256; 2]; 4] = pod_read_unaligned(head);
            let [along, step, error, length] = [scales[0][half], scales[1][half], scales[2][half], scales[3][half]];
            let sum = _mm256_sub_epi32(_mm256_add_epi32(sums, sums), _mm256_set1_epi32(query.offset));
            let rest = _mm256_mul_ps(_mm256_mul_ps(step, _mm256_set1_ps(query.half_step)), _mm256_cvtepi32_ps(sum));
            let estimate = _mm256_add_ps(_mm256_mul_ps(along, _mm256_set1_ps(query.along)), rest);
            let of_error = _mm256_mul_ps(error, _mm256_set1_ps(query.per_error));
            let of_length = _mm256_mul_ps(length, _mm256_set1_ps(query.per_length));
            let margin = _mm256_add_ps(_mm256_add_ps(of_error, of_length), _mm256_set1_ps(UNDERFLOW));
            let ceiling = _mm256_add_ps(estimate, margin);
            let reaching = |scores| _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_GE_OQ>(scores, _mm256_set1_ps(floor))) as u8;
            out.ceilings[group].as_chunks_mut::<8>().0[half] = cast(ceiling);
            bytes_of_mut(&mut out.possible[group])[half] = reaching(ceiling);
            bytes_of_mut(&mut out.likely[group])[half] = reaching(estimate);
        }

        pub(super) fn screen_avx2<const COUNT: usize>(groups: &[u8], queries: [(&NibbleQuery, f32); COUNT], out: &mut [Screened; COUNT]) {
            let dimensions = queries[0].0.codes.len();
            let weights = queries.map(|(query, _)| query.codes[..dimensions].as_chunks::<STRIDE>().0);
            for (number, group) in groups.chunks_exact(group_bytes(dimensions)).enumerate() {
                let (head, nibbles) = group.split_at(size_of::<GroupScales>());
                for half in 0..2 {
                    let sums = sums_avx2(cast_slice(nibbles), half, &weights);
                    for own in 0..COUNT {
                        bound(head, sums[own], queries[own], half, number, &mut out[own]);
                    }
                }
            }
        }
    }

    crate::simd::avx512! {
        #[inline]
        fn sums_avx512<const COUNT: usize>(strides: &[Stride], queries: &Weights<COUNT>) -> [[__m256i; 2]; COUNT] {
            let mut of_low = [_mm512_setzero_si512(); COUNT];
            // High nibbles are left where they are, so this is 16 times their sum.
            let mut of_high = [_mm512_setzero_si512(); COUNT];
            for (number, stride) in strides.iter().enumerate() {
                for (part, line) in stride.iter().enumerate() {
                    _mm_prefetch::<_MM_HINT_T0>(line.as_ptr().cast::<i8>().wrapping_add(BYTES_AHEAD));
                    let low = _mm512_and_si512(cast(*line), _mm512_set1_epi8(15));
                    let high = _mm512_andnot_si512(_mm512_set1_epi8(15), cast(*line));
                    for query in 0..COUNT {
                        let weights = queries[query][number].as_chunks::<4>().0;
                        of_low[query] = _mm512_dpbusd_epi32(of_low[query], low, _mm512_set1_epi32(cast(weights[2 * part])));
                        of_high[query] = _mm512_dpbusd_epi32(of_high[query], high, _mm512_set1_epi32(cast(weights[2 * part + 1])));
                    }
                }
            }
            let mut sums = [[_mm256_setzero_si256(); 2]; COUNT];
            for query in 0..COUNT {
                sums[query] = cast(_mm512_add_epi32(of_low[query], _mm512_srai_epi32::<4>(of_high[query])));
            }
            sums
        }

        pub(super) fn screen_avx512<const COUNT: usize>(groups: &[u8], queries: [(&NibbleQuery, f32); COUNT], out: &mut [Screened; COUNT]) {
            let dimensions = queries[0].0.codes.len();
            let weights = queries.map(|(query, _)| query.codes[..dimensions].as_chunks::<STRIDE>().0);
            for (number, group) in groups.chunks_exact(group_bytes(dimensions)).enumerate() {
                let (head, nibbles) = group.split_at(size_of::<GroupScales>());
                let sums = sums_avx512(cast_slice(nibbles), &weights);
                for own in 0..COUNT {
                    bound(head, sums[own][0], queries[own], 0, number, &mut out[own]);
                    bound(head, sums[own][1], queries[own], 1, number, &mut out[own]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn every_kernel_screens_alike(
            nibbles in prop_oneof![Just(vec![255; 768]), prop::collection::vec(any::<u8>(), 768)],
            codes in prop_oneof![Just(vec![-127; 96]), prop::collection::vec(-127..=127i8, 96)],
            scales in prop::collection::vec(0.0..1f32, 64),
        ) {
            let at = |dimension| {
                let (byte, shift) = place(5, dimension);
                i32::from(nibbles[byte] >> shift & 15) * i32::from(codes[dimension])
            };
            prop_assert_eq!(sums(&nibbles, &codes)[5], (0..96).map(at).sum::<i32>());
            let groups = [bytemuck::cast_slice(&scales), &nibbles[..]].concat().repeat(2);
            let query = NibbleQuery { codes, offset: 77, along: 0.3, half_step: 1e-4, per_error: 0.2, per_length: 0.01 };
            let mut expected = <[Screened; 2]>::default();
            screen_plainly(&groups, &query, 0.0, &mut expected[0]);
            screen_plainly(&groups, &query, 0.5, &mut expected[1]);
            for simd in Simd::available() {
                let mut found = <[Screened; 2]>::default();
                screen(simd, &groups, [(&query, 0.0), (&query, 0.5)], &mut found);
                prop_assert_eq!(&found, &expected);
            }
        }
    }
}
