//! The direct index: each document's terms, by number, and their frequencies.

use crate::codec::varint::{put, put_bytes, take, take_bytes};
use crate::codec::{Effort, Restore, sequence};
use crate::error::Result;
use crate::simd::Simd;
use crate::store::{Container, ContainerWriter, Section};

const SECTIONS: [&str; 2] = ["direct", "direct.offsets"];
/// Every so many records have their offset stored.
const GROUP_DOCS: usize = 32;

/// Appends one document's record. `terms` must rise.
pub(crate) fn encode_record(simd: Simd, terms: &[u32], tfs: &[u32], scratch: &mut Vec<u8>, out: &mut Vec<u8>) {
    scratch.clear();
    put(scratch, terms.len() as u64);
    sequence::encode(simd, terms, Restore::Rising(0), Effort::Smallest, scratch);
    sequence::encode(simd, tfs, Restore::Plus(1), Effort::Smallest, scratch);
    put_bytes(out, scratch);
}

/// Writes records in the order of their documents.
#[derive(Default)]
pub(crate) struct DirectWriter {
    documents: usize,
    size: u64,
    offsets: Vec<u64>,
}

impl DirectWriter {
    pub(crate) fn begin(out: &mut ContainerWriter) -> Self {
        out.begin(SECTIONS[0]);
        Self::default()
    }

    pub(crate) fn append(&mut self, records: &[u8], out: &mut ContainerWriter) -> Result<()> {
        let mut rest = records;
        while let (offset, Some(_)) = (records.len() - rest.len(), take_bytes(&mut rest)) {
            if self.documents.is_multiple_of(GROUP_DOCS) {
                self.offsets.push(self.size + offset as u64);
            }
            self.documents += 1;
        }
        self.size += records.len() as u64;
        out.append(records)
    }

    pub(crate) fn finish(mut self, out: &mut ContainerWriter) -> Result<()> {
        self.offsets.push(self.size);
        out.section(SECTIONS[1], bytemuck::cast_slice(&self.offsets))
    }
}

pub(crate) struct Direct {
    records: Section,
    offsets: Section,
}

impl Direct {
    pub(super) fn open(container: &Container) -> Option<Self> {
        Some(Self {
            records: container.sections(SECTIONS[0]).next()?,
            offsets: container.sections(SECTIONS[1]).next()?,
        })
    }

    /// The number and frequency of each of a document's terms, in order.
    pub(crate) fn terms(&self, doc: u32) -> Result<Vec<(u32, u32)>> {
        let group = doc as usize / GROUP_DOCS;
        let offsets: &[u64] = self.offsets.items(group..group + 2)?;
        let mut bytes = self.records.get(offsets[0] as usize..offsets[1] as usize)?;
        let mut decode = || {
            let mut record = std::iter::from_fn(|| take_bytes(&mut bytes)).nth(doc as usize % GROUP_DOCS)?;
            let count = take(&mut record)? as usize;
            let mut terms = Vec::new();
            let mut tfs = Vec::new();
            sequence::decode(Simd::best(), &mut record, count, Restore::Rising(0), &mut terms)?;
            sequence::decode(Simd::best(), &mut record, count, Restore::Plus(1), &mut tfs)?;
            Some(terms.into_iter().zip(tfs).collect())
        };
        decode().ok_or_else(|| self.records.malformed())
    }
}
