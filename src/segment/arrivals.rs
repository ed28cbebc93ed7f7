//! The order in which a segment's documents came, among those of the whole index. It breaks ties between shards.

use byteorder::{ByteOrder, LE};

use crate::error::Result;
use crate::store::{Container, ContainerWriter, Section};

const SECTION: &str = "arrivals";

/// Writes rising numbers, given in chunks, each in as many bytes as the last one needs.
pub(crate) fn write(chunks: &[(u64, &[u64])], out: &mut ContainerWriter) -> Result<()> {
    let Some(last) = chunks.iter().rev().find_map(|(base, offsets)| Some(base + offsets.last()?)) else {
        return Ok(());
    };
    let width = (last | 1).ilog2() as usize / 8 + 1;
    out.begin(SECTION);
    chunks.iter().try_for_each(|(base, offsets)| {
        let bytes = offsets.iter().flat_map(|offset| (base + offset).to_le_bytes().into_iter().take(width));
        out.append(&bytes.collect::<Vec<u8>>())
    })
}

/// Without a section, documents came one after the other.
pub(crate) struct Arrivals(Option<(Section, usize)>);

impl Arrivals {
    pub(super) fn open(container: &Container, documents: u32) -> Self {
        let with_width = |section: Section| {
            let width = (section.len() / documents.max(1) as usize).clamp(1, 8);
            (section, width)
        };
        Self(container.sections(SECTION).next().map(with_width))
    }

    pub(crate) fn get(&self, doc: u32) -> Result<u64> {
        let Some((section, width)) = &self.0 else { return Ok(doc.into()) };
        Ok(LE::read_uint(section.get(doc as usize * width..(doc as usize + 1) * width)?, *width))
    }
}
