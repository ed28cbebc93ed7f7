//! Block decoding, 4 values at a time. The plain twin is `decode_portable`.

use std::arch::aarch64::*;

use bytemuck::{cast, pod_read_unaligned};

use super::{Block, Restore, with_slack};

const LANES: usize = 4;

/// For each four bits of the bitmap, the bytes that move the next high values into the marked lanes. Others get zeros.
static PLACES: [[u32; LANES]; 16] = {
    let mut places = [[u32::MAX; LANES]; 16];
    let mut cell = 0usize;
    while cell < 16 * LANES {
        let bits = cell / LANES;
        let lane = cell % LANES;
        if bits >> lane & 1 == 1 {
            let rank = (bits & ((1 << lane) - 1)).count_ones();
            places[bits][lane] = 0x0302_0100 + rank * 0x0404_0404;
        }
        cell += 1;
    }
    places
};

crate::simd::neon! {
    pub(super) fn decode(bytes: &[u8], count: usize, restore: Restore, out: &mut Block) -> Option<usize> {
        with_slack(bytes, count, |bytes, layout| {
            let (is_rising, base) = match restore {
                Restore::Plus(offset) => (false, offset),
                Restore::Rising(least) => (true, least.wrapping_sub(1)),
            };
            let mut base = vdupq_n_u32(base);
            let low_shift = vdupq_n_s32(layout.low_width as i32);
            let mut low_bit = 8 * layout.low_at;
            let mut high_bit = 8 * layout.high_at;
            let mut patches = layout.patches;
            for group in out.as_chunks_mut::<LANES>().0.iter_mut().take(layout.count.div_ceil(LANES)) {
                let mut values = unpack(bytes, low_bit, layout.low_width);
                low_bit += LANES * layout.low_width as usize;
                if layout.patches != 0 {
                    let marks = patches as usize % PLACES.len();
                    let highs = vqtbl1q_u8(cast(unpack(bytes, high_bit, layout.high_width)), cast(PLACES[marks]));
                    values = vorrq_u32(values, vshlq_u32(cast(highs), low_shift));
                    high_bit += (marks.count_ones() * layout.high_width) as usize;
                    patches >>= LANES;
                }
                if is_rising {
                    values = vaddq_u32(prefix_sums(vaddq_u32(values, vdupq_n_u32(1))), base);
                    base = vdupq_laneq_u32::<3>(values);
                } else {
                    values = vaddq_u32(values, base);
                }
                *group = cast(values);
            }
        })
    }

    /// The four values that start at a bit, which lie within 16 bytes.
    #[inline]
    fn unpack(bytes: &[u8], first_bit: usize, width: u32) -> uint32x4_t {
        let packed: uint8x16_t = pod_read_unaligned(&bytes[first_bit / 8..][..16]);
        let bits = vmlaq_n_u32(vdupq_n_u32((first_bit % 8) as u32), cast([0u32, 1, 2, 3]), width);
        let picks = vmlaq_n_u32(vdupq_n_u32(0x0302_0100), vshrq_n_u32::<3>(bits), 0x0101_0101);
        let words: uint32x4_t = cast(vqtbl1q_u8(packed, cast(picks)));
        let right_shifts = vnegq_s32(cast(vandq_u32(bits, vdupq_n_u32(7))));
        vandq_u32(vshlq_u32(words, right_shifts), vdupq_n_u32((1 << width) - 1))
    }

    #[inline]
    fn prefix_sums(mut sums: uint32x4_t) -> uint32x4_t {
        let zero = vdupq_n_u32(0);
        sums = vaddq_u32(sums, vextq_u32::<3>(zero, sums));
        vaddq_u32(sums, vextq_u32::<2>(zero, sums))
    }
}
