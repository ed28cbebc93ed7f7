//! The order in which a segment's documents came, among those of the whole index. It breaks ties.

use byteorder::{ByteOrder, LE};

use crate::codec::byte_width;
use crate::error::Result;
use crate::store::{Container, ContainerWriter, Section};

const SECTION: &str = "arrivals";

/// Writes numbers, given in chunks with a base each, in as many bytes as the highest needs. Returns whether they rise.
pub(crate) fn write(chunks: &[(u64, &[u64])], out: &mut ContainerWriter) -> Result<bool> {
    let all = || chunks.iter().flat_map(|(base, offsets)| offsets.iter().map(move |offset| base + offset));
    let Some(highest) = all().max() else { return Ok(true) };
    let width = byte_width(highest);
    out.begin(SECTION);
    for (base, offsets) in chunks {
        let bytes = offsets.iter().flat_map(|offset| (base + offset).to_le_bytes().into_iter().take(width));
        out.append(&bytes.collect::<Vec<u8>>())?;
    }
    Ok(all().is_sorted())
}

pub(crate) struct Arrivals {
    /// Without it, documents came one after the other.
    section: Option<Section>,
    width: usize,
    /// Whether the documents are numbered in another order than they came.
    pub(crate) is_reordered: bool,
}

impl Arrivals {
    pub(super) fn open(container: &Container, documents: u32, is_reordered: bool) -> Self {
        let section = container.sections(SECTION).next();
        let width = section.as_ref().map_or(0, Section::len) / documents.max(1) as usize;
        Self { section, width: width.clamp(1, size_of::<u64>()), is_reordered }
    }

    #[inline]
    pub(crate) fn get(&self, doc: u32) -> Result<u64> {
        let Some(section) = &self.section else { return Ok(doc.into()) };
        let start = doc as usize * self.width;
        Ok(LE::read_uint(section.get(start..start + self.width)?, self.width))
    }

    #[inline]
    pub(crate) fn prefetch(&self, doc: u32) {
        if let Some(section) = &self.section {
            section.prefetch(doc as usize * self.width);
        }
    }
}
