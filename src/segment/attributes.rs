//! The secondary index: byte keys, each with the documents that have it. It has no part in any score.
//!
//! It is a few FST sets, each for some consecutive documents. A member is a key, a zero and a document.

use std::collections::BTreeSet;
use std::ops::Range;

use fst::{IntoStreamer, Set, SetBuilder, Streamer};

use super::DocSet;
use crate::error::{Error, Result};
use crate::store::{Container, Section};

pub(crate) const SECTION: &str = "attributes";
/// A set ends with the document that brings its members to this size.
pub(crate) const SET_BYTES: usize = 4 << 20;
/// What a member has besides its key.
pub(crate) const MEMBER_OVERHEAD: usize = 1 + size_of::<u32>();

#[derive(Default)]
pub(crate) struct AttributeWriter {
    bytes: Vec<u8>,
    members: Vec<Range<usize>>,
}

impl AttributeWriter {
    pub(crate) fn add<'a>(&mut self, doc: u32, keys: impl Iterator<Item = &'a [u8]>) {
        for key in keys {
            let start = self.bytes.len();
            for part in [key, &[0], &doc.to_be_bytes()] {
                self.bytes.extend_from_slice(part);
            }
            self.members.push(start..self.bytes.len());
        }
    }

    /// The set of all that has been added since the last one.
    pub(crate) fn finish_set(&mut self) -> Result<Vec<u8>> {
        let mut members: Vec<&[u8]> = self.members.drain(..).map(|range| &self.bytes[range]).collect();
        members.sort_unstable();
        members.dedup();
        let mut set = SetBuilder::memory();
        let set = set.extend_iter(members).and_then(|()| set.into_inner()).map_err(Error::invalid)?;
        self.bytes.clear();
        Ok(set)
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

    /// Adds the documents that have one of `keys`.
    pub(crate) fn add_holders(&self, keys: &Range<Vec<u8>>, set: &mut DocSet) -> Result<()> {
        self.scan(keys, |_, doc| {
            set.insert(doc);
            true
        })
    }

    /// The same, but it gives up after so many. Returns whether it has added them all.
    pub(super) fn add_few_holders(&self, keys: &Range<Vec<u8>>, mut allowance: u32, set: &mut DocSet) -> Result<bool> {
        self.scan(keys, |_, doc| {
            set.insert(doc);
            allowance -= 1;
            allowance > 0
        })?;
        Ok(allowance > 0)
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
