//! Terrier's stream of bits, with its unary and gamma codes. Each byte's top bit comes first.

use std::io::{self, BufRead};

pub(super) struct BitReader<R> {
    input: R,
    /// The unread bits are the top `count`, and the others are zero.
    bits: u64,
    count: u32,
    bytes_taken: u64,
}

fn too_large() -> io::Error {
    io::Error::other("a number is impossibly large")
}

impl<R: BufRead> BitReader<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, bits: 0, count: 0, bytes_taken: 0 }
    }

    /// How many bits have been read.
    pub(super) fn position(&self) -> u64 {
        8 * self.bytes_taken - u64::from(self.count)
    }

    /// Adds at least one byte to the unread bits, which must have room for it.
    #[inline]
    fn refill(&mut self) -> io::Result<()> {
        let bytes = self.input.fill_buf()?;
        let taken = bytes.len().min((u64::BITS - self.count) as usize / 8);
        if taken == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        for &byte in &bytes[..taken] {
            self.count += 8;
            self.bits |= u64::from(byte) << (u64::BITS - self.count);
        }
        self.input.consume(taken);
        self.bytes_taken += taken as u64;
        Ok(())
    }

    #[inline]
    fn skip(&mut self, count: u32) {
        self.bits = self.bits.unbounded_shl(count);
        self.count -= count;
    }

    /// Passes the zeros before the next one, and counts them.
    #[inline]
    fn zeros(&mut self) -> io::Result<u32> {
        let mut zeros = 0u32;
        while self.bits == 0 {
            zeros =
                Some(zeros + std::mem::take(&mut self.count)).filter(|&zeros| zeros < 1 << 31).ok_or_else(too_large)?;
            self.refill()?;
        }
        let more = self.bits.leading_zeros();
        self.skip(more);
        Ok(zeros + more)
    }

    /// So many zeros less one, and then a one.
    #[inline]
    pub(super) fn unary(&mut self) -> io::Result<u32> {
        let zeros = self.zeros()?;
        self.skip(1);
        Ok(zeros + 1)
    }

    /// A zero for each bit after the first, and then the bits.
    #[inline]
    pub(super) fn gamma(&mut self) -> io::Result<u32> {
        let width = self.zeros()? + 1;
        if width >= u32::BITS {
            return Err(too_large());
        }
        while self.count < width {
            self.refill()?;
        }
        let value = (self.bits >> (u64::BITS - width)) as u32;
        self.skip(width);
        Ok(value)
    }
}
