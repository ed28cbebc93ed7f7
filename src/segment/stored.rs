//! Stored values, deflated in blocks of whole documents.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;

use crate::codec::varint::take_bytes;
use crate::error::{Error, Result};
use crate::store::{Container, Section};

pub(crate) const SECTIONS: [&str; 2] = ["stored", "stored.blocks"];
/// A block ends with the document that brings it to this size.
pub(crate) const BLOCK_BYTES: usize = 16 << 10;

/// A block's first document and its offset. One more follows the last block.
pub(crate) type BlockStart = [u64; 2];

/// Appends a block: for each document, each of its values with its length before it.
pub(crate) fn compress(records: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let mut encoder = DeflateEncoder::new(out, Compression::new(3));
    encoder.write_all(records).and_then(|()| encoder.finish()).map(drop).map_err(Error::invalid)
}

pub(crate) struct Stored {
    blocks: Section,
    starts: Section,
}

impl Stored {
    pub(super) fn open(container: &Container) -> Result<Self> {
        Ok(Self { blocks: container.section(SECTIONS[0])?, starts: container.section(SECTIONS[1])? })
    }

    fn blocks(&self) -> usize {
        (self.starts.len() / size_of::<BlockStart>()).saturating_sub(1)
    }

    /// A block's first document, and its records.
    fn block(&self, number: usize) -> Result<(u64, Vec<u8>)> {
        let &[[first_doc, start], [_, end]] = self.starts.items::<BlockStart>(number..number + 2)? else {
            return Err(self.starts.malformed());
        };
        let (mut decoder, mut records) =
            (DeflateDecoder::new(self.blocks.get(start as usize..end as usize)?), Vec::new());
        decoder.read_to_end(&mut records).map_err(|_| self.blocks.malformed())?;
        Ok((first_doc, records))
    }

    /// How many values all the blocks hold.
    pub(crate) fn count_values(&self) -> Result<usize> {
        let count = |(_, records): (_, Vec<u8>)| {
            let mut bytes = &records[..];
            std::iter::from_fn(|| take_bytes(&mut bytes)).count()
        };
        (0..self.blocks()).map(|number| self.block(number).map(count)).sum()
    }

    /// The `count` values of one document.
    pub(crate) fn values(&self, doc: u32, count: usize) -> Result<Vec<String>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let mut range = 0..self.blocks();
        while range.len() > 1 {
            let middle = range.start.midpoint(range.end);
            range = if self.starts.items::<BlockStart>(middle..middle + 1)?[0][0] <= doc.into() {
                middle..range.end
            } else {
                range.start..middle
            };
        }
        let (first_doc, records) = self.block(range.start)?;
        let (mut bytes, before) = (&records[..], u64::from(doc).saturating_sub(first_doc) as usize);
        let values = std::iter::from_fn(|| take_bytes(&mut bytes)).skip(before * count).take(count);
        let values: Vec<String> = values.map(|value| String::from_utf8_lossy(value).into_owned()).collect();
        if values.len() == count { Ok(values) } else { Err(self.blocks.malformed()) }
    }
}
