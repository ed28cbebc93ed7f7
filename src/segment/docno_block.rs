//! Some consecutive docnos, any of which can be read without the others.
//!
//! Most collections number their documents, so a block is often a prefix and some numbers, or just its first docno.

use byteorder::{ByteOrder, LE};

use crate::codec::byte_width;
use crate::codec::varint::{put, put_bytes, take, take_bytes};

// A block's first byte. Between these two, it is the width of the ends of suffixes.
const COUNTING: u8 = 0;
/// The width of the steps from the first number is added to this.
const NUMBERED: u8 = 16;

/// More digits than this might not fit a `u64`.
const MAX_DIGITS: usize = 18;

/// How some docnos are made from numbers.
struct NumberFormat<'a> {
    prefix: &'a [u8],
    /// Shorter numbers are padded with zeros.
    digits: usize,
}

impl<'a> NumberFormat<'a> {
    fn of(docno: &'a [u8]) -> Self {
        let digits = docno.iter().rev().take(MAX_DIGITS).take_while(|byte| byte.is_ascii_digit()).count();
        Self { prefix: &docno[..docno.len() - digits], digits }
    }

    /// The number that gives exactly this docno.
    fn number(&self, docno: &[u8]) -> Option<u64> {
        let written = docno.strip_prefix(self.prefix)?;
        let is_padded = *written.first()? == b'0';
        let most_digits = if is_padded { self.digits } else { MAX_DIGITS };
        let is_number = (self.digits..=most_digits).contains(&written.len()) && written.iter().all(u8::is_ascii_digit);
        is_number.then(|| written.iter().fold(0, |number, digit| 10 * number + u64::from(digit - b'0')))
    }
}

/// Writes nothing unless the docnos are numbered alike, with the lowest first.
fn encode_numbers(docnos: &[&[u8]], out: &mut Vec<u8>) -> Option<()> {
    let format = NumberFormat::of(docnos[0]);
    let first = format.number(docnos[0])?;
    let steps: Vec<u64> = docnos.iter().map(|docno| format.number(docno)?.checked_sub(first)).collect::<Option<_>>()?;
    let counts_up = steps.iter().copied().eq(0..steps.len() as u64);
    let width = if counts_up { 0 } else { byte_width(*steps.iter().max()?) };
    out.push(if counts_up { COUNTING } else { NUMBERED + width as u8 });
    put_bytes(out, format.prefix);
    out.push(format.digits as u8);
    put(out, first);
    for step in steps {
        out.extend_from_slice(&step.to_le_bytes()[..width]);
    }
    Some(())
}

fn encode_suffixes(docnos: &[&[u8]], out: &mut Vec<u8>) {
    let shared_with_first = |docno: &&[u8]| docno.iter().zip(docnos[0]).take_while(|(a, b)| a == b).count();
    let shared = docnos.iter().map(shared_with_first).min().unwrap_or(0);
    let total: usize = docnos.iter().map(|docno| docno.len() - shared).sum();
    let width = byte_width(total as u64);
    out.push(width as u8);
    put_bytes(out, &docnos[0][..shared]);
    let mut end = 0;
    for docno in docnos {
        end += (docno.len() - shared) as u64;
        out.extend_from_slice(&end.to_le_bytes()[..width]);
    }
    for docno in docnos {
        out.extend_from_slice(&docno[shared..]);
    }
}

/// Appends a block of one docno or more.
pub(super) fn encode(docnos: &[&[u8]], out: &mut Vec<u8>) {
    if encode_numbers(docnos, out).is_none() {
        encode_suffixes(docnos, out);
    }
}

/// One of an array of numbers that are `width` bytes each.
#[inline]
fn item(bytes: &[u8], width: usize, index: usize) -> Option<u64> {
    let bytes = bytes.get(width * index..width * (index + 1))?;
    (1..=size_of::<u64>()).contains(&width).then(|| LE::read_uint(bytes, width))
}

#[inline]
fn push_number(out: &mut Vec<u8>, number: u64, digits: usize) {
    let mut buffer = itoa::Buffer::new();
    let text = buffer.format(number);
    out.resize(out.len() + digits.saturating_sub(text.len()), b'0');
    out.extend_from_slice(text.as_bytes());
}

/// Appends the docno at `index` in a block of `count`. Returns `None` if the block is malformed.
#[inline]
pub(super) fn decode(mut bytes: &[u8], count: usize, index: usize, out: &mut Vec<u8>) -> Option<()> {
    let kind = *bytes.split_off_first()?;
    out.extend_from_slice(take_bytes(&mut bytes)?);
    if kind == COUNTING || kind > NUMBERED {
        let digits = *bytes.split_off_first()?;
        let first = take(&mut bytes)?;
        let step = if kind == COUNTING { index as u64 } else { item(bytes, (kind - NUMBERED).into(), index)? };
        push_number(out, first.checked_add(step)?, digits.into());
        return Some(());
    }
    let width = usize::from(kind);
    let (ends, suffixes) = bytes.split_at_checked(width * count)?;
    let start = if index == 0 { 0 } else { item(ends, width, index - 1)? };
    out.extend_from_slice(suffixes.get(start as usize..item(ends, width, index)? as usize)?);
    Some(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn blocks() -> impl Strategy<Value = Vec<String>> {
        let numbered = (0..4usize, 0..1100u64, 1..900u64, 1..64u64).prop_map(|(digits, first, step, count)| {
            (0..count).map(|index| format!("LA-{:0digits$}", first + index * step.saturating_sub(300).max(1))).collect()
        });
        let odd = |pattern: &'static str| prop::collection::vec(pattern, 1..5);
        prop_oneof![numbered, odd("d[019]{0,3}"), odd("[09]{17,21}"), odd("[a-cé0-1]{1,300}")]
    }

    proptest! {
        #![proptest_config(crate::seeded(600))]

        #[test]
        fn every_docno_comes_back(docnos in blocks()) {
            let docnos: Vec<&[u8]> = docnos.iter().map(String::as_bytes).collect();
            let mut block = Vec::new();
            encode(&docnos, &mut block);
            for (index, docno) in docnos.iter().enumerate() {
                let mut found = Vec::new();
                decode(&block, docnos.len(), index, &mut found).unwrap();
                prop_assert_eq!(&found, docno);
            }
        }
    }
}
