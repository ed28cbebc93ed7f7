//! Block encoding: plain code, which the compiler vectorises for the CPU at hand.

use super::{BLOCK, MAX_BLOCK_BYTES, MAX_WIDTH, PATCHED, Restore};
use crate::simd::Simd;

/// [`pack`] may write this many bytes past what it packs.
const PACK_SLACK: usize = 32;

/// How hard to look for a small encoding. Decoders do not need to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effort {
    /// One width for all values: for data that is read once.
    Quick,
    /// The pair of widths that takes the fewest bits.
    Smallest,
}

/// Appends one block, which decodes to `values` under the same `restore`.
///
/// # Panics
/// If there are more than [`BLOCK`] values.
#[inline]
pub(crate) fn encode(simd: Simd, values: &[u32], restore: Restore, effort: Effort, out: &mut Vec<u8>) {
    simd.run(
        #[inline(always)]
        || match values.len() {
            // Most lists are short, and should not pay for a whole block's vectors.
            0 => {}
            1..=16 => encode_up_to::<16>(values, restore, effort, out),
            17..=32 => encode_up_to::<32>(values, restore, effort, out),
            33..=64 => encode_up_to::<64>(values, restore, effort, out),
            _ => encode_up_to::<BLOCK>(values, restore, effort, out),
        },
    );
}

#[inline(always)]
fn encode_up_to<const N: usize>(values: &[u32], restore: Restore, effort: Effort, out: &mut Vec<u8>) {
    let count = values.len();
    let mut stored = [0; N];
    match restore {
        Restore::Plus(offset) => {
            for (slot, value) in stored[..count].iter_mut().zip(values) {
                *slot = value.wrapping_sub(offset);
            }
        }
        Restore::Rising(least) => {
            stored[0] = values[0].wrapping_sub(least);
            for ((slot, value), before) in stored[1..count].iter_mut().zip(&values[1..]).zip(values) {
                *slot = value.wrapping_sub(*before).wrapping_sub(1);
            }
        }
    }
    let full_width = u32::BITS - stored.iter().fold(0, |all, value| all | value).leading_zeros();
    let low_width = match effort {
        Effort::Quick => full_width.min(MAX_WIDTH),
        Effort::Smallest => best_low_width(&stored, count, full_width),
    };
    let mut bytes = [0; MAX_BLOCK_BYTES + PACK_SLACK];
    if low_width == full_width {
        bytes[0] = low_width as u8;
        let size = 1 + pack(&stored, count, low_width, &mut bytes[1..]);
        return out.extend_from_slice(&bytes[..size]);
    }
    let high_width = full_width - low_width;
    bytes[0] = low_width as u8 | PATCHED;
    bytes[1] = high_width as u8;
    let mut patches = 0;
    for (index, group) in stored.as_chunks::<16>().0.iter().enumerate() {
        let marks = group
            .iter()
            .enumerate()
            .fold(0u16, |marks, (lane, value)| marks | u16::from(value >> low_width != 0) << lane);
        patches |= u128::from(marks) << (16 * index);
    }
    bytes[2..2 + BLOCK / 8].copy_from_slice(&patches.to_le_bytes());
    let mut size = 2 + count.div_ceil(8);
    size += pack(&stored, count, low_width, &mut bytes[size..]);
    let mut highs = [0; N];
    let mut patched = 0;
    for (base, mut marks) in [(0, patches as u64), (64, (patches >> 64) as u64)] {
        while marks != 0 {
            highs[patched % N] = stored[(base + marks.trailing_zeros() as usize) % N] >> low_width;
            patched += 1;
            marks &= marks - 1;
        }
    }
    size += pack(&highs, patched, high_width, &mut bytes[size..]);
    out.extend_from_slice(&bytes[..size]);
}

#[inline(always)]
fn best_low_width<const N: usize>(stored: &[u32; N], count: usize, full_width: u32) -> u32 {
    let widths = stored.map(|value| (u32::BITS - value.leading_zeros()) as u8);
    let count = count as u32;
    let mut fewest_bits = if full_width <= MAX_WIDTH { count * full_width } else { u32::MAX };
    let mut best_width = full_width;
    for low_width in full_width.saturating_sub(MAX_WIDTH)..full_width.min(MAX_WIDTH + 1) {
        let patched = widths.iter().fold(0u8, |sum, &width| sum.wrapping_add(u8::from(width > low_width as u8)));
        // The second width takes a byte, and the bitmap takes whole bytes.
        let overhead = 8 + count.next_multiple_of(8);
        let bits = overhead + count * low_width + u32::from(patched) * (full_width - low_width);
        // Of equal sizes, the narrowest wins.
        if (bits, low_width) < (fewest_bits, best_width) {
            fewest_bits = bits;
            best_width = low_width;
        }
    }
    best_width
}

/// Packs the low `width` bits of the first `count` values, and returns the size. The other values
/// must be zero, and `out` needs [`PACK_SLACK`] bytes to spare.
#[inline(always)]
fn pack(values: &[u32], count: usize, width: u32, out: &mut [u8]) -> usize {
    let mask = (1u32 << width) - 1;
    let stride = width as usize;
    let pair = |first: u32, second: u32| u64::from(first & mask) | u64::from(second & mask) << width;
    // Eight values make whole bytes, so groups are independent of each other.
    for (index, v) in values.as_chunks::<8>().0.iter().take(count.div_ceil(8)).enumerate() {
        let pairs = [pair(v[0], v[1]), pair(v[2], v[3]), pair(v[4], v[5]), pair(v[6], v[7])];
        let out = &mut out[index * stride..][..PACK_SLACK];
        if width <= 8 {
            let word = pairs[0] | pairs[1] << (2 * width) | pairs[2] << (4 * width) | pairs[3] << (6 * width);
            out[..8].copy_from_slice(&word.to_le_bytes());
        } else {
            let first = u128::from(pairs[0]) | u128::from(pairs[1]) << (2 * width % 64);
            let second = u128::from(pairs[2]) | u128::from(pairs[3]) << (2 * width % 64);
            out[..16].copy_from_slice(&first.to_le_bytes());
            let shared = u128::from(out[stride / 2]);
            out[stride / 2..][..16].copy_from_slice(&(shared | second << (4 * (width % 2))).to_le_bytes());
        }
    }
    (count * stride).div_ceil(8)
}
