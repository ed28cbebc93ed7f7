//! Block decoding, 8 values at a time. The plain twin is `decode_portable`.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::{BLOCK, Block, BlockLayout, Restore, with_slack};

/// For each byte of the bitmap, the rank of each set bit; -1 marks a clear bit.
static RANKS: [[i8; 8]; 256] = {
    let mut ranks = [[-1; 8]; 256];
    let mut cell = 0usize;
    while cell < 256 * 8 {
        let bits = cell / 8;
        let lane = cell % 8;
        if bits >> lane & 1 == 1 {
            ranks[bits][lane] = (bits & ((1 << lane) - 1)).count_ones() as i8;
        }
        cell += 1;
    }
    ranks
};

crate::simd::avx2! {
    pub(super) fn decode(bytes: &[u8], count: usize, restore: Restore, out: &mut Block) -> Option<usize> {
        with_slack(bytes, count, |bytes, layout| match (restore, layout.patches != 0) {
            (Restore::Plus(offset), false) => decode_as::<false, false>(bytes, layout, offset, out),
            (Restore::Plus(offset), true) => decode_as::<false, true>(bytes, layout, offset, out),
            (Restore::Rising(least), false) => decode_as::<true, false>(bytes, layout, least.wrapping_sub(1), out),
            (Restore::Rising(least), true) => decode_as::<true, true>(bytes, layout, least.wrapping_sub(1), out),
        })
    }

    #[inline]
    fn decode_as<const RISING: bool, const PATCHED: bool>(bytes: &[u8], layout: BlockLayout, base: u32, out: &mut Block) {
        let mut highs = [0; BLOCK + 8];
        let low_shift = _mm256_set1_epi32(layout.low_width as i32);
        if PATCHED {
            let unpack = unpacker(&bytes[layout.high_at..], layout.high_width);
            let groups = highs.as_chunks_mut::<8>().0.iter_mut().take((layout.patches.count_ones() as usize).div_ceil(8));
            for (index, group) in groups.enumerate() {
                *group = bytemuck::cast(_mm256_sllv_epi32(unpack(index), low_shift));
            }
        }
        let unpack = unpacker(&bytes[layout.low_at..], layout.low_width);
        let mut base = _mm256_set1_epi32(base as i32);
        let mut used = 0;
        let steps = _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 8);
        let groups = out.as_chunks_mut::<8>().0.iter_mut().zip(layout.patches.to_le_bytes());
        for (index, (group, patches)) in groups.take(layout.count.div_ceil(8)).enumerate() {
            let mut values = unpack(index);
            if PATCHED {
                let ranks = _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(bytemuck::cast(RANKS[usize::from(patches)])));
                let next: __m256i = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&highs[used % BLOCK..][..8]));
                let placed = _mm256_andnot_si256(_mm256_srai_epi32::<31>(ranks), _mm256_permutevar8x32_epi32(next, ranks));
                values = _mm256_or_si256(values, placed);
                used += patches.count_ones() as usize;
            }
            if RISING {
                let sums = _mm256_add_epi32(prefix_sums(values), steps);
                values = _mm256_add_epi32(sums, base);
                base = _mm256_add_epi32(base, _mm256_permutevar8x32_epi32(sums, _mm256_set1_epi32(7)));
            } else {
                values = _mm256_add_epi32(values, base);
            }
            *group = bytemuck::cast(values);
        }
    }

    /// Eight values take `width` bytes. Each half of the vector loads the 16 bytes that hold its four.
    #[inline]
    fn unpacker(bytes: &[u8], width: u32) -> impl Fn(usize) -> __m256i {
        let stride = width as usize;
        let half = width as usize / 2;
        let bits = _mm256_mullo_epi16(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(width as i32));
        let bits = _mm256_sub_epi32(bits, _mm256_set_m128i(_mm_set1_epi32(8 * half as i32), _mm_setzero_si128()));
        let spread = _mm256_broadcastsi128_si256(_mm_setr_epi32(0, 0x0404_0404, 0x0808_0808, 0x0c0c_0c0c));
        let first_bytes = _mm256_shuffle_epi8(_mm256_srli_epi32::<3>(bits), spread);
        let picks = _mm256_add_epi32(first_bytes, _mm256_set1_epi32(0x0302_0100));
        let shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
        let mask = _mm256_set1_epi32((1 << width) - 1);
        move |index| {
            // SAFETY: callers ask only for groups that start within the block, and `with_slack` gives 28 bytes beyond it.
            let packed = unsafe {
                let start = bytes.as_ptr().add(index * stride);
                _mm256_loadu2_m128i(start.add(half).cast(), start.cast())
            };
            _mm256_and_si256(_mm256_srlv_epi32(_mm256_shuffle_epi8(packed, picks), shifts), mask)
        }
    }

    #[inline]
    fn prefix_sums(mut sums: __m256i) -> __m256i {
        sums = _mm256_add_epi32(sums, _mm256_slli_si256::<4>(sums));
        sums = _mm256_add_epi32(sums, _mm256_slli_si256::<8>(sums));
        let totals = _mm256_shuffle_epi32::<0xff>(sums);
        _mm256_add_epi32(sums, _mm256_permute2x128_si256::<0x08>(totals, totals))
    }
}
