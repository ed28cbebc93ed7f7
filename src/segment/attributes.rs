//! The secondary index: byte keys, each with the documents that have it. It has no part in any score.
//!
//! It is a few FST sets, each for some consecutive documents. A member is a key, a zero and a document.

use std::collections::BTreeSet;
use std::ops::Range;

use fst::{IntoStreamer, Set, SetBuilder, Streamer};

use crate::error::{Error, Result};
use crate::store::{Container, ContainerWriter, Section};

const SECTION: &str = "attributes";
/// A set ends with the document that brings its members to this size.
const SET_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct AttributeWriter {
    bytes: Vec<u8>,
    members: Vec<Range<usize>>,
}

impl AttributeWriter {
    pub(crate) fn add<'a>(
        &mut self,
        doc: u32,
        keys: impl Iterator<Item = &'a [u8]>,
        out: &mut ContainerWriter,
    ) -> Result<()> {
        for key in keys {
            let start = self.bytes.len();
            for part in [key, &[0], &doc.to_be_bytes()] {
                self.bytes.extend_from_slice(part);
            }
            self.members.push(start..self.bytes.len());
        }
        if self.bytes.len() >= SET_BYTES { self.flush(out) } else { Ok(()) }
    }

    pub(crate) fn flush(&mut self, out: &mut ContainerWriter) -> Result<()> {
        if self.members.is_empty() {
            return Ok(());
        }
        let mut members: Vec<&[u8]> = self.members.drain(..).map(|range| &self.bytes[range]).collect();
        members.sort_unstable();
        members.dedup();
        let mut set = SetBuilder::memory();
        let set = set.extend_iter(members).and_then(|()| set.into_inner()).map_err(Error::invalid)?;
        self.bytes.clear();
        out.section(SECTION, &set)
    }
}

pub(crate) struct Attributes(Vec<Section>);

impl Attributes {
    pub(super) fn open(container: &Container) -> Self {
        Self(container.sections(SECTION).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the name that each key starts with, up to a zero.
    pub(crate) fn add_names(&self, names: &mut BTreeSet<String>) -> Result<()> {
        for section in &self.0 {
            let set = Set::new(section.all()?).map_err(|_| section.malformed())?;
            let mut start = Vec::new();
            while let Some(member) = set.range().ge(&start).into_stream().next() {
                let name = member.split(|&byte| byte == 0).next().unwrap_or(member);
                names.insert(String::from_utf8_lossy(name).into());
                start = [name, &[1]].concat();
            }
        }
        Ok(())
    }

    /// Calls `visit` with each key in `keys` and a document that has it, for as long as it returns true.
    pub(crate) fn scan(&self, keys: &Range<Vec<u8>>, mut visit: impl FnMut(&[u8], u32) -> bool) -> Result<()> {
        for section in &self.0 {
            let set = Set::new(section.all()?).map_err(|_| section.malformed())?;
            let mut members = set.range().ge(&keys.start).lt(&keys.end).into_stream();
            while let Some(member) = members.next() {
                let (key, &[_, doc @ ..]) = member.split_last_chunk::<5>().ok_or_else(|| section.malformed())?;
                if !visit(key, u32::from_be_bytes(doc)) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}
