//! Block decoding, 8 values at a time, or 16 if they are small. The plain twin is `decode_portable`.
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

/// For each byte of the bitmap, the bytes that move the next 16-bit values into the marked lanes. Others get zeros.
static NARROW_PLACES: [[u16; 8]; 256] = {
    let mut places = [[u16::MAX; 8]; 256];
    let mut cell = 0usize;
    while cell < 256 * 8 {
        let rank = RANKS[cell / 8][cell % 8];
        if rank >= 0 {
            places[cell / 8][cell % 8] = 0x0100 + 0x0202 * rank as u16;
        }
        cell += 1;
    }
    places
};

/// With at most 7 bits of misalignment, a value this wide lies within two bytes.
const MAX_NARROW_WIDTH: u32 = 9;
/// The sum of eight values this wide fits 16 bits.
const MAX_NARROW_TOTAL: u32 = 13;

/// How to get eight values of one width into 16-bit lanes.
struct NarrowUnpacking {
    picks: [u16; 8],
    /// These push each value to the top of its lane.
    factors: [u16; 8],
}

static NARROW_UNPACKINGS: [NarrowUnpacking; MAX_NARROW_WIDTH as usize + 1] = {
    let mut all = [const { NarrowUnpacking { picks: [0; 8], factors: [0; 8] } }; _];
    let mut cell = 8;
    while cell < all.len() * 8 {
        let width = cell / 8;
        let bit = cell % 8 * width;
        all[width].picks[cell % 8] = 0x0100 + 0x0101 * (bit / 8) as u16;
        all[width].factors[cell % 8] = 1 << (16 - width - bit % 8);
        cell += 1;
    }
    all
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
        let BlockLayout { low_width, high_width, .. } = layout;
        if low_width.max(high_width) <= MAX_NARROW_WIDTH && low_width + high_width <= MAX_NARROW_TOTAL {
            decode_narrow::<RISING, PATCHED>(bytes, layout, base, out);
        } else {
            decode_wide::<RISING, PATCHED>(bytes, layout, base, out);
        }
    }

    /// Each half of a vector holds eight values, and so one byte of the bitmap.
    #[inline]
    fn decode_narrow<const RISING: bool, const PATCHED: bool>(bytes: &[u8], layout: BlockLayout, base: u32, out: &mut Block) {
        let mut highs = [0u16; BLOCK + 16];
        if PATCHED {
            let unpack = narrow_unpacker(&bytes[layout.high_at..], layout.high_width);
            let low_shift = _mm_cvtsi32_si128(layout.low_width as i32);
            let groups = highs.as_chunks_mut::<16>().0.iter_mut().take((layout.patches.count_ones() as usize).div_ceil(16));
            for (index, group) in groups.enumerate() {
                *group = bytemuck::cast(_mm256_sll_epi16(unpack(index), low_shift));
            }
        }
        let highs_from = |rank: usize| bytemuck::pod_read_unaligned(bytemuck::cast_slice(&highs[rank % BLOCK..][..8]));
        let places = |marks: u8| bytemuck::cast(NARROW_PLACES[usize::from(marks)]);
        let unpack = narrow_unpacker(&bytes[layout.low_at..], layout.low_width);
        let mut base = _mm256_set1_epi32(base as i32);
        let mut used = 0;
        let bitmap: [[u8; 2]; 8] = bytemuck::cast(layout.patches);
        let groups = out.as_chunks_mut::<16>().0.iter_mut().zip(bitmap);
        for (index, (group, [first_marks, second_marks])) in groups.take(layout.count.div_ceil(16)).enumerate() {
            let mut values = unpack(index);
            if PATCHED {
                let halfway = used + first_marks.count_ones() as usize;
                let next = _mm256_set_m128i(highs_from(halfway), highs_from(used));
                values = _mm256_or_si256(values, _mm256_shuffle_epi8(next, _mm256_set_m128i(places(second_marks), places(first_marks))));
                used = halfway + second_marks.count_ones() as usize;
            }
            if RISING {
                values = _mm256_add_epi16(values, _mm256_slli_epi64::<16>(values));
                values = _mm256_add_epi16(values, _mm256_slli_epi64::<32>(values));
                let fourth = _mm256_set_epi64x(0x0706_0706_0706_0706, -1, 0x0706_0706_0706_0706, -1);
                values = _mm256_add_epi16(values, _mm256_shuffle_epi8(values, fourth));
            }
            let mut first = _mm256_cvtepu16_epi32(_mm256_castsi256_si128(values));
            let mut second = _mm256_cvtepu16_epi32(_mm256_extracti128_si256::<1>(values));
            let mut second_base = base;
            let mut next_base = base;
            if RISING {
                let steps = _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 8);
                first = _mm256_add_epi32(first, steps);
                second = _mm256_add_epi32(second, steps);
                second_base = _mm256_add_epi32(base, _mm256_permutevar8x32_epi32(first, _mm256_set1_epi32(7)));
                next_base = _mm256_add_epi32(second_base, _mm256_permutevar8x32_epi32(second, _mm256_set1_epi32(7)));
            }
            *group = bytemuck::cast([_mm256_add_epi32(first, base), _mm256_add_epi32(second, second_base)]);
            base = next_base;
        }
    }

    #[inline]
    fn narrow_unpacker(bytes: &[u8], width: u32) -> impl Fn(usize) -> __m256i {
        let stride = width as usize;
        let picks = _mm256_broadcastsi128_si256(bytemuck::cast(NARROW_UNPACKINGS[stride].picks));
        let factors = _mm256_broadcastsi128_si256(bytemuck::cast(NARROW_UNPACKINGS[stride].factors));
        let shift = _mm_cvtsi32_si128(16 - width as i32);
        move |index| {
            // SAFETY: callers ask only for groups that start within the block, and `with_slack` gives 25 bytes beyond it.
            let packed = unsafe {
                let start = bytes.as_ptr().add(2 * index * stride);
                _mm256_loadu2_m128i(start.add(stride).cast(), start.cast())
            };
            _mm256_srl_epi16(_mm256_mullo_epi16(_mm256_shuffle_epi8(packed, picks), factors), shift)
        }
    }

    #[inline]
    fn decode_wide<const RISING: bool, const PATCHED: bool>(bytes: &[u8], layout: BlockLayout, base: u32, out: &mut Block) {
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
