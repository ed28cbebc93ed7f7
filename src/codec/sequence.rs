//! Any number of values, as consecutive blocks. A remainder of three or fewer is written as varints.

use super::{BLOCK, Effort, Restore, varint};
use crate::simd::Simd;

const FEW: usize = 3;

#[inline]
pub(crate) fn encode(simd: Simd, values: &[u32], mut restore: Restore, effort: Effort, out: &mut Vec<u8>) {
    for block in values.chunks(BLOCK) {
        if block.len() > FEW {
            super::encode(simd, block, restore, effort, out);
            restore = restore.after(block[block.len() - 1]);
            continue;
        }
        for &value in block {
            varint::put(out, value.wrapping_sub(restore.base()).into());
            restore = restore.after(value);
        }
    }
}

/// Takes `count` values off the front of `bytes` and appends them to `out`.
#[inline]
pub(crate) fn decode(
    simd: Simd,
    bytes: &mut &[u8],
    mut count: usize,
    mut restore: Restore,
    out: &mut Vec<u32>,
) -> Option<()> {
    while count > FEW {
        let start = out.len();
        let now = count.min(BLOCK);
        out.extend_from_slice(&[0; BLOCK]);
        let size = super::decode(simd, bytes, now, restore, out.last_chunk_mut()?)?;
        *bytes = &bytes[size..];
        out.truncate(start + now);
        count -= now;
        restore = restore.after(*out.last()?);
    }
    for _ in 0..count {
        let value = varint::take_u32(bytes)?.wrapping_add(restore.base());
        out.push(value);
        restore = restore.after(value);
    }
    Some(())
}
