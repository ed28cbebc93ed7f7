//! Block decoding, 16 values at a time. The plain twin is `decode_portable`.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::{Block, Restore, with_slack};

crate::simd::avx512! {
    pub(super) fn decode(bytes: &[u8], count: usize, restore: Restore, out: &mut Block) -> Option<usize> {
        with_slack(bytes, count, |bytes, layout| {
            let (low_bits, low_mask) = lanes(layout.low_width);
            let (high_bits, high_mask) = lanes(layout.high_width);
            let low_shift = _mm512_set1_epi32(layout.low_width as i32);
            let (rising, base) = match restore {
                Restore::Plus(offset) => (false, offset),
                Restore::Rising(least) => (true, least.wrapping_sub(1)),
            };
            let mut base = _mm512_set1_epi32(base as i32);
            let mut low_at = layout.low_at;
            let mut high_bit = layout.high_at * 8;
            let patches: [u16; 8] = bytemuck::cast(layout.patches);
            let groups = out.as_chunks_mut::<16>().0.iter_mut().zip(patches);
            for (group, patches) in groups.take(layout.count.div_ceil(16)) {
                // SAFETY: both offsets lie within the block, and `with_slack` gives 64 bytes beyond it.
                let (lows, highs) = unsafe {
                    let load = |at: usize| _mm512_loadu_si512(bytes.as_ptr().add(at).cast());
                    (load(low_at), load(high_bit / 8))
                };
                let misaligned = _mm512_add_epi32(high_bits, _mm512_set1_epi32((high_bit % 8) as i32));
                let highs = _mm512_maskz_expand_epi32(patches, unpack(highs, misaligned, high_mask));
                let mut values = _mm512_or_si512(unpack(lows, low_bits, low_mask), _mm512_sllv_epi32(highs, low_shift));
                low_at += 2 * layout.low_width as usize;
                high_bit += (patches.count_ones() * layout.high_width) as usize;
                if rising {
                    let sums = prefix_sums(_mm512_add_epi32(values, _mm512_set1_epi32(1)));
                    values = _mm512_add_epi32(sums, base);
                    base = _mm512_add_epi32(base, _mm512_permutexvar_epi32(_mm512_set1_epi32(15), sums));
                } else {
                    values = _mm512_add_epi32(values, base);
                }
                *group = bytemuck::cast(values);
            }
        })
    }

    /// Each lane's first bit, and the mask of one value.
    #[inline]
    fn lanes(width: u32) -> (__m512i, __m512i) {
        let index = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        (_mm512_mullo_epi16(index, _mm512_set1_epi32(width as i32)), _mm512_set1_epi32((1 << width) - 1))
    }

    #[inline]
    fn unpack(packed: __m512i, first_bits: __m512i, mask: __m512i) -> __m512i {
        let spread = _mm512_set4_epi32(0x0c0c_0c0c, 0x0808_0808, 0x0404_0404, 0);
        let first_bytes = _mm512_shuffle_epi8(_mm512_srli_epi32::<3>(first_bits), spread);
        let words = _mm512_permutexvar_epi8(_mm512_add_epi32(first_bytes, _mm512_set1_epi32(0x0302_0100)), packed);
        _mm512_and_si512(_mm512_srlv_epi32(words, _mm512_and_si512(first_bits, _mm512_set1_epi32(7))), mask)
    }

    #[inline]
    fn prefix_sums(mut sums: __m512i) -> __m512i {
        let zero = _mm512_setzero_si512();
        sums = _mm512_add_epi32(sums, _mm512_alignr_epi32::<15>(sums, zero));
        sums = _mm512_add_epi32(sums, _mm512_alignr_epi32::<14>(sums, zero));
        sums = _mm512_add_epi32(sums, _mm512_alignr_epi32::<12>(sums, zero));
        _mm512_add_epi32(sums, _mm512_alignr_epi32::<8>(sums, zero))
    }
}
