//! Finds words, 64 bytes at a time.
//!
//! A word is a run of ASCII letters, digits and non-ASCII bytes. Few tokenisers join two words, so
//! each word's terms can be worked out once and remembered.
#![allow(unsafe_code)]

use crate::simd::{Level, Simd};

pub(super) const CHUNK: usize = 64;

#[inline]
pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

/// Writes the start and end of each word to `edges`, and returns how many numbers that is.
///
/// The text must end outside a word, and `edges` needs a slot for each of its bytes.
pub(super) fn find_edges(simd: Simd, text: &[[u8; CHUNK]], edges: &mut [u16]) -> usize {
    match simd.level() {
        Level::Portable => from_masks(text, edges, |chunk| {
            chunk.iter().rev().fold(0, |mask, &byte| mask << 1 | u64::from(is_word_byte(byte)))
        }),
        // SAFETY: a `Simd` is only made for a level that was detected.
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => unsafe { x86::find_edges_avx2(text, edges) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => unsafe { x86::find_edges_avx512(text, edges) },
        // SAFETY: as above.
        #[cfg(target_arch = "aarch64")]
        Level::Neon => unsafe { arm::find_edges_neon(text, edges) },
    }
}

#[inline(always)]
fn from_masks(text: &[[u8; CHUNK]], edges: &mut [u16], mask_of: impl Fn(&[u8; CHUNK]) -> u64) -> usize {
    let mut count = 0;
    let mut in_word = 0;
    for (index, chunk) in text.iter().enumerate() {
        let mask = mask_of(chunk);
        let mut changes = mask ^ (mask << 1 | in_word);
        let found = changes.count_ones() as usize;
        // Whole groups of eight spare most of the mispredicted loop ends.
        for slot in &mut edges[count..count + found.next_multiple_of(8)] {
            *slot = (index * CHUNK) as u16 + changes.trailing_zeros() as u16;
            changes &= changes.wrapping_sub(1);
        }
        count += found;
        in_word = mask >> 63;
    }
    count
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{CHUNK, from_masks};

    crate::simd::avx2! {
        pub(super) fn find_edges_avx2(text: &[[u8; CHUNK]], edges: &mut [u16]) -> usize {
            let within = |bytes, first: u8, last: u8| {
                let above = _mm256_cmpgt_epi8(bytes, _mm256_set1_epi8(first as i8 - 1));
                _mm256_and_si256(above, _mm256_cmpgt_epi8(_mm256_set1_epi8(last as i8 + 1), bytes))
            };
            let half_mask = |bytes| {
                let letters = within(_mm256_or_si256(bytes, _mm256_set1_epi8(0x20)), b'a', b'z');
                u64::from(_mm256_movemask_epi8(_mm256_or_si256(_mm256_or_si256(letters, within(bytes, b'0', b'9')), bytes)) as u32)
            };
            from_masks(text, edges, |chunk| {
                let [low, high]: [__m256i; 2] = bytemuck::cast(*chunk);
                half_mask(low) | half_mask(high) << 32
            })
        }
    }

    crate::simd::avx512! {
        pub(super) fn find_edges_avx512(text: &[[u8; CHUNK]], edges: &mut [u16]) -> usize {
            let within = |bytes, first: u8, last: u8| {
                _mm512_cmple_epu8_mask(_mm512_sub_epi8(bytes, _mm512_set1_epi8(first as i8)), _mm512_set1_epi8((last - first) as i8))
            };
            let offsets: __m512i = bytemuck::cast(std::array::from_fn::<u8, CHUNK, _>(|offset| offset as u8));
            let mut count = 0;
            let mut in_word = 0;
            for (index, chunk) in text.iter().enumerate() {
                let bytes: __m512i = bytemuck::cast(*chunk);
                let letters = within(_mm512_or_si512(bytes, _mm512_set1_epi8(0x20)), b'a', b'z');
                let mask = letters | within(bytes, b'0', b'9') | _mm512_movepi8_mask(bytes);
                let changes = mask ^ (mask << 1 | in_word);
                let halves: [__m256i; 2] = bytemuck::cast(_mm512_maskz_compress_epi8(changes, offsets));
                let base = _mm512_set1_epi16((index * CHUNK) as i16);
                let found = halves.map(|half| _mm512_add_epi16(_mm512_cvtepu8_epi16(half), base));
                edges[count..count + CHUNK].copy_from_slice(bytemuck::cast_slice(&found));
                count += changes.count_ones() as usize;
                in_word = mask >> 63;
            }
            count
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    use super::{CHUNK, from_masks};

    crate::simd::neon! {
        pub(super) fn find_edges_neon(text: &[[u8; CHUNK]], edges: &mut [u16]) -> usize {
            let within = |bytes, first: u8, last: u8| vcleq_u8(vsubq_u8(bytes, vdupq_n_u8(first)), vdupq_n_u8(last - first));
            let bit_of_lane: uint8x16_t = cast([[1u8, 2, 4, 8, 16, 32, 64, 128]; 2]);
            let word_bits = |bytes| {
                let letters = within(vorrq_u8(bytes, vdupq_n_u8(0x20)), b'a', b'z');
                let others = vorrq_u8(within(bytes, b'0', b'9'), within(bytes, 0x80, 0xff));
                vandq_u8(vorrq_u8(letters, others), bit_of_lane)
            };
            from_masks(text, edges, |chunk| {
                let quarters: [uint8x16_t; 4] = cast(*chunk);
                let [a, b, c, d] = quarters.map(word_bits);
                // Adding neighbours three times over gathers each eight lanes into a byte.
                let nibbles = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
                vgetq_lane_u64::<0>(cast(vpaddq_u8(nibbles, nibbles)))
            })
        }
    }
}
