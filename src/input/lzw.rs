//! Unix `compress` (`.Z`): LZW with codes of 9 to 16 bits, packed in groups of eight.

use std::io::{self, ErrorKind, Read};

const FIRST_WIDTH: usize = 9;
const LAST_WIDTH: usize = 16;
const CLEAR: usize = 256;
// The parts of the header's third byte.
const MAX_WIDTH_BITS: u8 = 0x1f;
const HAS_CLEAR_CODE: u8 = 0x80;

/// A string, as the code of a shorter one and a byte that follows it.
#[derive(Clone, Copy, Default)]
struct LzwEntry {
    prefix: u16,
    last: u8,
}

#[derive(Clone, Copy)]
struct PreviousCode {
    code: u16,
    first_byte: u8,
}

/// Decodes one stream. The format has no checksum, so only some damage can be noticed.
pub(super) struct Lzw<R> {
    input: R,
    max_width: usize,
    has_clear_code: bool,
    width: usize,
    /// The string of each code.
    table: Vec<LzwEntry>,
    previous: Option<PreviousCode>,
    group: Vec<u8>,
    bits_used: usize,
    /// Decoded bytes, last first.
    pending: Vec<u8>,
}

fn invalid(problem: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, problem)
}

impl<R: Read> Lzw<R> {
    pub(super) fn new(mut input: R) -> io::Result<Self> {
        let mut header = [0; 3];
        input.read_exact(&mut header)?;
        let max_width = usize::from(header[2] & MAX_WIDTH_BITS);
        let has_clear_code = header[2] & HAS_CLEAR_CODE != 0;
        if !(FIRST_WIDTH..=LAST_WIDTH).contains(&max_width) {
            return Err(invalid("bad .Z header"));
        }

        let mut decoder = Self {
            input,
            max_width,
            has_clear_code,
            width: FIRST_WIDTH,
            table: Vec::new(),
            previous: None,
            group: Vec::new(),
            bits_used: 0,
            pending: Vec::new(),
        };
        decoder.restart();
        Ok(decoder)
    }

    fn restart(&mut self) {
        self.table.resize(CLEAR + usize::from(self.has_clear_code), LzwEntry::default());
        self.previous = None;
        self.set_width(FIRST_WIDTH);
    }

    /// The rest of a group is padding once the width changes.
    fn set_width(&mut self, width: usize) {
        self.width = width;
        self.bits_used = 8 * self.group.len();
    }

    fn next_code(&mut self) -> io::Result<Option<usize>> {
        if self.table.len() >> self.width > 0 && self.width < self.max_width {
            self.set_width(self.width + 1);
        }
        if self.bits_used == 8 * self.group.len() {
            self.group.clear();
            self.bits_used = 0;
            self.input.by_ref().take(self.width as u64).read_to_end(&mut self.group)?;
        }
        match 8 * self.group.len() - self.bits_used {
            0..8 => return Ok(None),
            left if left < self.width => return Err(ErrorKind::UnexpectedEof.into()),
            _ => {}
        }
        let bytes = self.group[self.bits_used / 8..].iter().take(3);
        let code = bytes.rev().fold(0, |bits, &byte| bits << 8 | usize::from(byte)) >> (self.bits_used % 8);
        self.bits_used += self.width;
        Ok(Some(code & ((1 << self.width) - 1)))
    }

    fn expand(&mut self, code: usize) -> io::Result<()> {
        let mut link = match self.previous {
            _ if code < self.table.len() => code,
            // The code that is about to be defined: the previous string, and then its own first byte.
            Some(previous) if code == self.table.len() => {
                self.pending.push(previous.first_byte);
                previous.code.into()
            }
            _ => return Err(invalid("bad .Z code")),
        };
        while link >= CLEAR {
            let LzwEntry { prefix, last } = self.table[link];
            self.pending.push(last);
            link = prefix.into();
        }
        let first_byte = link as u8;
        self.pending.push(first_byte);
        let has_room = self.table.len() < 1 << self.max_width;
        if has_room && let Some(previous) = self.previous {
            self.table.push(LzwEntry { prefix: previous.code, last: first_byte });
        }
        self.previous = Some(PreviousCode { code: code as u16, first_byte });
        Ok(())
    }
}

impl<R: Read> Read for Lzw<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.pending.is_empty() {
            match self.next_code()? {
                None => return Ok(0),
                Some(CLEAR) if self.has_clear_code => self.restart(),
                Some(code) => self.expand(code)?,
            }
        }
        let count = out.len().min(self.pending.len());
        let taken = self.pending.drain(self.pending.len() - count..).rev();
        for (slot, byte) in out.iter_mut().zip(taken) {
            *slot = byte;
        }
        Ok(count)
    }
}
