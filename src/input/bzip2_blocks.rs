//! Reads one bzip2 file on several threads, since undoing bzip2 takes far longer than indexing.
//!
//! Blocks are independent, and start with a marker, though at any bit. Each is made a stream of its own for the library
//! to decode. Data may look like a marker by chance, so a block that fails is tried again up to a later one.

use std::collections::VecDeque;
use std::io::{self, Cursor, ErrorKind, Read};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Reader;

const BLOCK_MARKER: u64 = 0x3141_5926_5359;
const END_MARKER: u64 = 0x1772_4538_5090;
const MARKER_BITS: usize = 48;
const CRC_BITS: usize = 32;
const HEADER_BITS: usize = 32;
/// A block has at most 900,000 symbols of 20 bits, and its tables.
const MOST_BLOCK_BITS: usize = 19_000_000;
/// One false marker in a block has odds of one in ten million.
const MOST_FALSE_MARKERS: usize = 3;
const READ_BYTES: usize = 64 << 10;

/// How many files are being read in this way. They share the threads.
static OPEN_FILES: AtomicUsize = AtomicUsize::new(0);

/// Up to 56 bits, highest first. Those past the end are zeros.
fn bits_at(bytes: &[u8], start: usize, count: usize) -> u64 {
    let byte = |place: usize| bytes.get(start / 8 + place).copied().unwrap_or(0);
    u64::from_be_bytes(std::array::from_fn(byte)) << (start % 8) >> (64 - count)
}

/// The first marker that lies wholly in `bytes`, from the bit `start` on.
fn find_marker(bytes: &[u8], start: usize) -> Option<usize> {
    // Whichever bit a marker starts at, the byte after that one is all its own.
    let mut could_follow = [false; 256];
    for shift in 0..8 {
        for marker in [BLOCK_MARKER, END_MARKER] {
            could_follow[usize::from((marker >> (32 + shift)) as u8)] = true;
        }
    }
    let places =
        (start / 8..bytes.len().saturating_sub(1)).filter(|&place| could_follow[usize::from(bytes[place + 1])]);
    let mut bits = places.flat_map(|place| 8 * place..8 * place + 8);
    bits.find(|&bit| {
        let is_within = start <= bit && bit + MARKER_BITS <= 8 * bytes.len();
        is_within && matches!(bits_at(bytes, bit, MARKER_BITS), BLOCK_MARKER | END_MARKER)
    })
}

fn decode_block(bytes: &[u8], bits: Range<usize>) -> io::Result<Vec<u8>> {
    let mut stream = b"BZh9".to_vec();
    let shift = bits.start % 8;
    let pairs = bytes[bits.start / 8..].windows(2).take(bits.len() / 8);
    stream.extend(pairs.map(|pair| (u16::from_be_bytes([pair[0], pair[1]]) << shift >> 8) as u8));
    // The checksum of a stream of one block is that of the block.
    let crc = bits_at(bytes, bits.start + MARKER_BITS, CRC_BITS);
    let odd_bits = bits.len() % 8;
    let last = bits_at(bytes, bits.end - odd_bits, 8) >> (8 - odd_bits);
    let tail = (u128::from(last) << MARKER_BITS | u128::from(END_MARKER)) << CRC_BITS | u128::from(crc);
    stream.extend((tail << (128 - odd_bits - MARKER_BITS - CRC_BITS)).to_be_bytes());
    let mut text = Vec::new();
    bzip2::bufread::BzDecoder::new(&stream[..]).read_to_end(&mut text)?;
    Ok(text)
}

struct DecodedBlock {
    bits: Range<usize>,
    text: io::Result<Vec<u8>>,
}

pub(super) struct ParallelBzip2 {
    source: Reader,
    threads: usize,
    input: Vec<u8>,
    /// The next bit of the input.
    bit: usize,
    /// The checksum of the current stream's blocks so far. It is `None` between streams.
    crc: Option<u32>,
    ahead: VecDeque<DecodedBlock>,
    text: Cursor<Vec<u8>>,
}

fn damaged(problem: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("bzip2: {problem}"))
}

impl ParallelBzip2 {
    pub(super) fn new(source: Reader, threads: usize) -> Self {
        OPEN_FILES.fetch_add(1, Relaxed);
        Self { source, threads, input: Vec::new(), bit: 0, crc: None, ahead: VecDeque::new(), text: Cursor::default() }
    }

    /// Returns false at the end of the file.
    fn read_more(&mut self) -> io::Result<bool> {
        Ok(self.source.by_ref().take(READ_BYTES as u64).read_to_end(&mut self.input)? > 0)
    }

    /// The next bits, which it passes over.
    fn take_bits(&mut self, count: usize) -> io::Result<u64> {
        if self.bit + count > 8 * self.input.len() {
            self.read_more()?;
        }
        if self.bit + count > 8 * self.input.len() {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        self.bit += count;
        Ok(bits_at(&self.input, self.bit - count, count))
    }

    /// The marker that follows the one at `marker`, unless the file ends first or no block could be so long.
    fn marker_after(&mut self, marker: usize) -> io::Result<Option<usize>> {
        let mut start = marker + 1;
        loop {
            if let Some(found) = find_marker(&self.input, start) {
                return Ok(Some(found));
            }
            start = start.max((8 * self.input.len()).saturating_sub(MARKER_BITS));
            if start - marker > MOST_BLOCK_BITS || !self.read_more()? {
                return Ok(None);
            }
        }
    }

    /// Decodes the block at the next bit, and what look like the next few.
    fn decode_ahead(&mut self) -> io::Result<()> {
        self.input.drain(..self.bit / 8);
        self.bit %= 8;
        let threads = (self.threads / OPEN_FILES.load(Relaxed)).max(1);
        let mut blocks = Vec::new();
        let mut start = self.bit;
        // A file may have a stream for each block.
        for _ in 0..2 * threads {
            let Some(end) = self.marker_after(start)? else { break };
            if bits_at(&self.input, start, MARKER_BITS) == BLOCK_MARKER {
                blocks.push(start..end);
            }
            start = end;
            if blocks.len() == threads {
                break;
            }
        }
        let Some((first, others)) = blocks.split_first() else { return Err(ErrorKind::UnexpectedEof.into()) };
        let decode =
            |bits: &Range<usize>| DecodedBlock { bits: bits.clone(), text: decode_block(&self.input, bits.clone()) };
        self.ahead = std::thread::scope(|scope| {
            let helpers: Vec<_> = others.iter().map(|bits| scope.spawn(move || decode(bits))).collect();
            let mut decoded = VecDeque::from([decode(first)]);
            decoded.extend(helpers.into_iter().map_while(|helper| helper.join().ok()));
            decoded
        });
        Ok(())
    }

    fn take_block(&mut self) -> io::Result<Vec<u8>> {
        self.ahead.retain(|block| block.bits.start >= self.bit);
        if self.ahead.front().is_none_or(|block| block.bits.start != self.bit) {
            self.decode_ahead()?;
        }
        let DecodedBlock { mut bits, mut text } = self.ahead.pop_front().ok_or(ErrorKind::UnexpectedEof)?;
        for _ in 0..MOST_FALSE_MARKERS {
            if text.is_ok() {
                break;
            }
            let Some(end) = self.marker_after(bits.end)? else { break };
            bits.end = end;
            text = decode_block(&self.input, bits.clone());
        }
        self.bit = bits.end;
        text
    }

    /// The text of the next block, if there is one.
    fn next_text(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            let Some(crc) = self.crc else {
                if self.ahead.is_empty() {
                    self.input.drain(..self.bit / 8);
                    self.bit = 0;
                }
                if self.bit == 8 * self.input.len() && !self.read_more()? {
                    return Ok(None);
                }
                let [b'B', b'Z', b'h', b'1'..=b'9'] = (self.take_bits(HEADER_BITS)? as u32).to_be_bytes() else {
                    return Err(damaged("a header is missing"));
                };
                self.crc = Some(0);
                continue;
            };
            let marker = self.take_bits(MARKER_BITS)?;
            let stated_crc = self.take_bits(CRC_BITS)? as u32;
            match marker {
                BLOCK_MARKER => {
                    self.crc = Some(crc.rotate_left(1) ^ stated_crc);
                    self.bit -= MARKER_BITS + CRC_BITS;
                    return self.take_block().map(Some);
                }
                END_MARKER if stated_crc == crc => {
                    self.crc = None;
                    self.bit = self.bit.next_multiple_of(8);
                }
                _ => return Err(damaged("invalid data")),
            }
        }
    }
}

impl Read for ParallelBzip2 {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.text.position() == self.text.get_ref().len() as u64 {
            let Some(text) = self.next_text()? else { return Ok(0) };
            self.text = Cursor::new(text);
        }
        self.text.read(out)
    }
}

impl Drop for ParallelBzip2 {
    fn drop(&mut self) {
        OPEN_FILES.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;

    fn compress(text: &[u8]) -> Vec<u8> {
        let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
        encoder.write_all(text).unwrap();
        encoder.finish().unwrap()
    }

    fn noise(alphabet: &[u8], length: u32) -> Vec<u8> {
        let pick = |place: u32| murmur3::murmur3_32_of_slice(&place.to_le_bytes(), length) as usize % alphabet.len();
        (0..length).map(|place| alphabet[pick(place)]).collect()
    }

    fn read(mut reader: impl Read) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        reader.read_to_end(&mut text).ok().map(|_| text)
    }

    fn read_in_parallel(file: &[u8]) -> Option<Vec<u8>> {
        read(ParallelBzip2::new(Box::new(Cursor::new(file.to_vec())), 4))
    }

    #[test]
    fn a_marker_within_a_block_is_passed_over() {
        // A block lists the bytes that it has, as a bit for each. These make the list read as a marker.
        let mut alphabet: Vec<u8> = (0..48).filter(|byte| BLOCK_MARKER >> (47 - byte) & 1 == 1).collect();
        alphabet.extend(b"abcdefghijklmnopqrstuvwxyz");
        let mut text = noise(&alphabet, 250_000);
        text.dedup();
        let file = compress(&text);
        assert!(find_marker(&file, HEADER_BITS + 1).unwrap() < 400);
        assert_eq!(read_in_parallel(&file), Some(text));
    }

    proptest! {
        #![proptest_config(crate::seeded(24))]

        #[test]
        fn it_reads_and_refuses_what_the_plain_decoder_does(
            lengths in prop::collection::vec(prop_oneof![0..3u32, 0..3000u32, 90_000..320_000u32], 1..4),
            fault in 0..6,
            place: prop::sample::Index,
        ) {
            let mut file: Vec<u8> = lengths.iter().flat_map(|&length| compress(&noise(b"abc de\n", length))).collect();
            let place = place.index(file.len() - 1) + 1;
            match fault {
                0 => file.truncate(place),
                1 => file[place] ^= 0x10,
                2 => file.extend(b"trailing"),
                _ => {}
            }
            prop_assert_eq!(read_in_parallel(&file), read(bzip2::bufread::MultiBzDecoder::new(&file[..])));
        }
    }
}
