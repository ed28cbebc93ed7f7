//! Integer compression: blocks of up to 128 values, and varints.
//!
//! A block packs the low bits of every value at one width. Values that need more are marked in a
//! bitmap, and their high bits are packed after it at a second width. Unlike a list of exception
//! positions, a bitmap decodes without branches, and stays cheap when a third of the gaps are large,
//! as they are in collections ordered by topic. `docs/index-format.md` has the layout.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
pub(crate) mod dot;
mod encode;
#[cfg(target_arch = "aarch64")]
mod neon;
pub(crate) mod nibbles;
pub(crate) mod sequence;
pub(crate) mod varint;

pub(crate) use encode::{Effort, encode};

use crate::simd::{Level, Simd};

/// The most values that one block holds.
pub(crate) const BLOCK: usize = 128;

/// Room for one decoded block.
pub(crate) type Block = [u32; BLOCK];

/// With at most 7 bits of misalignment, a value this wide lies within four bytes.
const MAX_WIDTH: u32 = 25;
/// The flag, in the first byte of a block, that says that a bitmap and high bits follow.
const PATCHED: u8 = 0x80;
/// Kernels may load this many bytes past a block's end. What they find there is never used.
const OVERREAD: usize = 64;
/// Two widths, the bitmap, and the low and high bits of every value.
const MAX_BLOCK_BYTES: usize = 2 + BLOCK / 8 + 2 * BLOCK * MAX_WIDTH as usize / 8;

/// How many whole bytes a number needs.
pub(crate) fn byte_width(highest: u64) -> usize {
    (highest | 1).ilog2() as usize / 8 + 1
}

/// What to make of the stored values.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Restore {
    /// Add this to each.
    Plus(u32),
    /// They are gaps less one in a rising sequence, whose first member is at least this.
    Rising(u32),
}

impl Restore {
    /// What is added to the next stored value.
    #[inline(always)]
    fn base(self) -> u32 {
        let (Self::Plus(base) | Self::Rising(base)) = self;
        base
    }

    /// The rule for the values that follow `last`.
    #[inline(always)]
    fn after(self, last: u32) -> Self {
        if let Self::Rising(_) = self { Self::Rising(last.wrapping_add(1)) } else { self }
    }
}

/// Where the parts of one block lie.
#[derive(Clone, Copy)]
struct BlockLayout {
    count: usize,
    low_width: u32,
    low_at: usize,
    high_width: u32,
    high_at: usize,
    patches: u128,
    size: usize,
}

impl BlockLayout {
    #[inline(always)]
    fn read(bytes: &[u8], count: usize) -> Option<Self> {
        let head = *bytes.first()?;
        let low_width = u32::from(head & !PATCHED);
        let mut low_at = 1;
        let mut high_width = 0;
        let mut patches = 0;
        if head & PATCHED != 0 {
            high_width = u32::from(*bytes.get(1)?);
            low_at = 2 + count.div_ceil(8);
            let bitmap = bytes[2..].first_chunk().copied().unwrap_or_else(|| padded(&bytes[2..]));
            patches = u128::from_le_bytes(bitmap) & (u128::MAX >> ((BLOCK - count) % BLOCK));
        }
        let high_at = low_at + (count * low_width as usize).div_ceil(8);
        let size = high_at + (patches.count_ones() as usize * high_width as usize).div_ceil(8);
        let valid = (1..=BLOCK).contains(&count) && low_width.max(high_width) <= MAX_WIDTH && size <= bytes.len();
        valid.then_some(Self { count, low_width, low_at, high_width, high_at, patches, size })
    }
}

#[inline(always)]
fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    let mut copy = [0; N];
    copy[..bytes.len()].copy_from_slice(bytes);
    copy
}

/// Decodes the block of `count` values that starts `bytes`, and returns its size in bytes, or `None`
/// if it is malformed. Slots past `count` are left with arbitrary values.
#[inline]
#[allow(unsafe_code)]
pub(crate) fn decode(simd: Simd, bytes: &[u8], count: usize, restore: Restore, out: &mut Block) -> Option<usize> {
    let count = count.min(BLOCK);
    match simd.level() {
        Level::Portable => decode_portable(bytes, count, restore, out),
        // SAFETY: a `Simd` is only made for a level that was detected.
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => unsafe { avx2::decode(bytes, count, restore, out) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => unsafe { avx512::decode(bytes, count, restore, out) },
        // SAFETY: as above.
        #[cfg(target_arch = "aarch64")]
        Level::Neon => unsafe { neon::decode(bytes, count, restore, out) },
    }
}

/// Runs a kernel on a block that is followed by at least [`OVERREAD`] bytes.
#[inline(always)]
fn with_slack(bytes: &[u8], count: usize, kernel: impl FnOnce(&[u8], BlockLayout)) -> Option<usize> {
    let layout = BlockLayout::read(bytes, count)?;
    let copy: [u8; MAX_BLOCK_BYTES + OVERREAD];
    let roomy = if bytes.len() >= layout.size + OVERREAD {
        bytes
    } else {
        copy = padded(&bytes[..layout.size]);
        &copy
    };
    kernel(roomy, layout);
    Some(layout.size)
}

fn decode_portable(bytes: &[u8], count: usize, restore: Restore, out: &mut Block) -> Option<usize> {
    with_slack(bytes, count, |bytes, layout| {
        let unpack = |start: usize, width: u32, index: usize| {
            let bit = index * width as usize;
            let word = <byteorder::LE as byteorder::ByteOrder>::read_u32(&bytes[start + bit / 8..]);
            (word >> (bit % 8)) & ((1 << width) - 1)
        };
        let out = &mut out[..layout.count];
        for (index, value) in out.iter_mut().enumerate() {
            *value = unpack(layout.low_at, layout.low_width, index);
        }
        let mut patches = layout.patches;
        for rank in 0..patches.count_ones() as usize {
            out[patches.trailing_zeros() as usize] |=
                unpack(layout.high_at, layout.high_width, rank) << layout.low_width;
            patches &= patches - 1;
        }
        let mut restore = restore;
        for value in out {
            *value = value.wrapping_add(restore.base());
            restore = restore.after(*value);
        }
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Mostly values of one width, with some far wider.
    fn values() -> impl Strategy<Value = Vec<u32>> {
        (
            prop_oneof![0..=10u32, 0..=32u32],
            prop_oneof![0..=15u32, 0..=32u32],
            0..12u8,
            prop_oneof![Just(BLOCK), 1..=BLOCK],
        )
            .prop_flat_map(|(usual, rare, odds, count)| {
                let value = (any::<u32>(), 0..12u8).prop_map(move |(bits, luck)| {
                    bits.checked_shr(32 - if luck < odds { rare } else { usual }).unwrap_or(0)
                });
                prop::collection::vec(value, count)
            })
    }

    proptest! {
        #![proptest_config(crate::seeded(1500))]

        #[test]
        fn every_kernel_round_trips_through_the_same_bytes(
            stored in values(), base in 0..1000u32, rising: bool, quick: bool, slack in prop_oneof![0..40usize, Just(900)],
        ) {
            let restore = if rising { Restore::Rising(base) } else { Restore::Plus(base) };
            let mut least = base;
            let values: Vec<u32> = stored.iter().map(|value| {
                let value = value.wrapping_add(least);
                least = if rising { value.wrapping_add(1) } else { base };
                value
            }).collect();
            let effort = if quick { Effort::Quick } else { Effort::Smallest };
            let mut plain = Vec::new();
            encode(Simd::available()[0], &values, restore, effort, &mut plain);
            for simd in Simd::available() {
                let mut bytes = Vec::new();
                encode(simd, &values, restore, effort, &mut bytes);
                prop_assert_eq!(&bytes, &plain);
                bytes.resize(plain.len() + slack, 0xff);
                let mut out = [7; BLOCK];
                prop_assert_eq!(decode(simd, &bytes, values.len(), restore, &mut out), Some(plain.len()));
                prop_assert_eq!(&out[..values.len()], &values[..]);
            }
        }

        #[test]
        fn kernels_agree_on_arbitrary_bytes(
            head in 0..30u8, patched: bool, high in 0..30u8, rest in prop::collection::vec(any::<u8>(), 0..900), count in 0..=BLOCK,
        ) {
            let bytes = [&[head | if patched { PATCHED } else { 0 }, high][..], &rest].concat();
            let results: Vec<_> = Simd::available().into_iter().map(|simd| {
                let mut out = [0; BLOCK];
                decode(simd, &bytes, count, Restore::Rising(3), &mut out).map(|size| (size, out[..count].to_vec()))
            }).collect();
            prop_assert!(results.iter().all(|result| *result == results[0]));
        }
    }
}
