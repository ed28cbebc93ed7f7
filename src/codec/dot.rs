//! Dot products of quantised vectors, and of exact ones. Every set of instructions gives the same bits.
#![allow(unsafe_code)]

use crate::simd::Simd;

/// The most that underflow can move a bound on a score.
pub(crate) const UNDERFLOW: f32 = 1e-30;
/// Codes are padded to a multiple of so many dimensions.
pub(crate) const STRIDE: usize = 32;
/// The most that a query's wide code may be, so that no sum overflows.
pub(crate) const WIDEST: i16 = 2047;

#[inline(always)]
pub(crate) fn byte_sum(simd: Simd, codes: &[i8], query: &[i16]) -> i32 {
    match simd.level() {
        // SAFETY: a `Simd` is only made for a level that was detected, and both have AVX2.
        #[cfg(target_arch = "x86_64")]
        crate::simd::Level::Avx2 | crate::simd::Level::Avx512 => unsafe { x86::byte_sum(codes, query) },
        _ => codes.iter().zip(query).map(|(&code, &weight)| i32::from(code) * i32::from(weight)).sum(),
    }
}

/// The score of a document. Each product is exact, and they are added in a fixed order.
#[inline(always)]
pub(crate) fn exact(vector: &[f32], query: &[f64]) -> f64 {
    const LANES: usize = 16;
    let mut sums = [0.0; LANES];
    let (whole, rest) = vector.as_chunks::<LANES>();
    let (query_whole, query_rest) = query.as_chunks::<LANES>();
    for (values, weights) in whole.iter().zip(query_whole) {
        for lane in 0..LANES {
            sums[lane] += f64::from(values[lane]) * weights[lane];
        }
    }
    let tail = rest.iter().zip(query_rest).map(|(&value, weight)| f64::from(value) * weight);
    sums.into_iter().chain(tail).fold(0.0, |sum, part| sum + part)
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::STRIDE;

    crate::simd::avx2! {
        #[inline]
        pub(super) fn byte_sum(codes: &[i8], query: &[i16]) -> i32 {
            let mut sums = _mm256_setzero_si256();
            for (codes, weights) in codes.as_chunks::<STRIDE>().0.iter().zip(query.as_chunks::<STRIDE>().0) {
                let codes: [__m128i; 2] = cast(*codes);
                let weights: [__m256i; 2] = cast(*weights);
                for (codes, weights) in codes.into_iter().zip(weights) {
                    sums = _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_cvtepi8_epi16(codes), weights));
                }
            }
            cast::<_, [i32; 8]>(sums).iter().sum()
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn extreme_or_any(most: i16) -> impl Strategy<Value = Vec<i16>> {
        prop_oneof![Just(vec![most; 96]), Just(vec![-most; 96]), prop::collection::vec(-most..=most, 96)]
    }

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn every_kernel_gives_the_dot_product(codes in extreme_or_any(127), query in extreme_or_any(WIDEST)) {
            let expected: i32 = codes.iter().zip(&query).map(|(&code, &weight)| i32::from(code) * i32::from(weight)).sum();
            let bytes = Vec::from_iter(codes.iter().map(|&code| code as i8));
            for simd in Simd::available() {
                prop_assert_eq!(byte_sum(simd, &bytes, &query), expected);
            }
        }
    }
}
