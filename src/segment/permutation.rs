//! A permutation that can be read both ways from one packed array.
//!
//! To go backwards is to go on round the cycle. One number in each group is marked, and has a shortcut to the
//! mark before it, so that the way round is short (Munro, Raman, Raman and Rao, 2012).

use byteorder::{ByteOrder, LE};

use crate::error::Result;
use crate::store::{ContainerWriter, Section};

const GROUP: u32 = 16;
/// A number is read with one load of this many bytes, so the array is padded.
const LOAD_BYTES: usize = 8;
/// How many bytes are written at a time.
const BUFFER_BYTES: usize = 1 << 16;

/// The marks are scattered, so that no regular cycle avoids them all.
fn is_marked(number: u32) -> bool {
    const GOLDEN_RATIO: u32 = 0x9e37_79b9;
    number % GROUP == (number / GROUP).wrapping_mul(GOLDEN_RATIO) >> (u32::BITS - GROUP.ilog2())
}

/// The bits that each of so many numbers takes.
fn width_for(count: u32) -> u32 {
    (count | 1).ilog2() + 1
}

/// For each group, the mark that comes before its own on their cycle.
fn shortcuts(images: &[u32]) -> Vec<u32> {
    let count = images.len() as u32;
    let mut shortcuts = vec![0; count.div_ceil(GROUP) as usize];
    for mark in (0..count).filter(|&number| is_marked(number)) {
        let mut next = images[mark as usize];
        while !is_marked(next) {
            next = images[next as usize];
        }
        shortcuts[(next / GROUP) as usize] = mark;
    }
    shortcuts
}

/// Appends the permutation that takes each number to its place in `images`.
pub(crate) fn write(images: &[u32], out: &mut ContainerWriter) -> Result<()> {
    let width = width_for(images.len() as u32);
    let mut bytes = Vec::new();
    let mut pending = 0u64;
    let mut pending_bits = 0;
    for &number in images.iter().chain(&shortcuts(images)) {
        pending |= u64::from(number) << pending_bits;
        pending_bits += width;
        while pending_bits >= u8::BITS {
            bytes.push(pending as u8);
            pending >>= u8::BITS;
            pending_bits -= u8::BITS;
        }
        if bytes.len() >= BUFFER_BYTES {
            out.append(&bytes)?;
            bytes.clear();
        }
    }
    bytes.extend(pending.to_le_bytes());
    out.append(&bytes)
}

pub(super) struct Permutation {
    section: Section,
    count: u32,
    width: u32,
}

impl Permutation {
    pub(super) fn open(section: Section, count: u32) -> Self {
        Self { section, count, width: width_for(count) }
    }

    #[inline]
    fn item(&self, place: usize) -> Result<u32> {
        let bit = place * self.width as usize;
        let word = LE::read_u64(self.section.get(bit / 8..bit / 8 + LOAD_BYTES)?);
        let item = (word >> (bit % 8) & ((1 << self.width) - 1)) as u32;
        if item < self.count { Ok(item) } else { Err(self.section.malformed()) }
    }

    #[inline]
    pub(super) fn prefetch(&self, number: u32) {
        self.section.prefetch(number as usize * self.width as usize / 8);
    }

    /// What a number is taken to.
    #[inline]
    pub(super) fn image(&self, number: u32) -> Result<u32> {
        self.item(number as usize)
    }

    /// The number that is taken to `image`.
    pub(super) fn preimage(&self, image: u32) -> Result<u32> {
        let mut number = image;
        let mut has_gone_back = false;
        for _ in 0..self.count {
            if !has_gone_back && is_marked(number) {
                number = self.item(self.count as usize + (number / GROUP) as usize)?;
                has_gone_back = true;
            }
            let next = self.image(number)?;
            if next == image {
                return Ok(number);
            }
            number = next;
        }
        Err(self.section.malformed())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::store::Container;

    fn permutations() -> impl Strategy<Value = Vec<u32>> {
        let shuffled = (1..700u32).prop_flat_map(|count| Just(Vec::from_iter(0..count)).prop_shuffle());
        let rotated = (1..700u32, 0..70u32).prop_map(|(count, by)| (0..count).map(|own| (own + by) % count).collect());
        prop_oneof![shuffled, rotated]
    }

    proptest! {
        #![proptest_config(crate::seeded(60))]

        #[test]
        fn a_permutation_is_read_both_ways(images in permutations()) {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("file");
            let mut out = ContainerWriter::create(&path).unwrap();
            out.begin("images");
            write(&images, &mut out).unwrap();
            out.commit(&()).unwrap();
            let (file, ()) = Container::open(&path).unwrap();
            let permutation = Permutation::open(file.section("images").unwrap(), images.len() as u32);
            for (number, &image) in (0..).zip(&images) {
                prop_assert_eq!(permutation.image(number).unwrap(), image);
                prop_assert_eq!(permutation.preimage(image).unwrap(), number);
            }
        }
    }
}
