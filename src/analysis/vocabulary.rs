//! Strings numbered in order of arrival.

use std::hash::BuildHasher;

use hashbrown::HashTable;

/// A set of strings, each with a dense id.
#[derive(Default)]
pub(crate) struct Vocabulary {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// Each string's id and half of its hash, so that growing reads no strings.
    ids: HashTable<(u32, u32)>,
    hasher: foldhash::fast::RandomState,
}

fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Vocabulary {
    /// How many strings there are.
    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    /// The string with this id.
    #[inline]
    pub(crate) fn get(&self, id: u32) -> &[u8] {
        let start = if id == 0 { 0 } else { self.ends[id as usize - 1] };
        &self.bytes[start..self.ends[id as usize]]
    }

    /// The id of `text`, which is added if it is new.
    pub(crate) fn intern(&mut self, text: &[u8]) -> u32 {
        let hash = self.hasher.hash_one(text) as u32;
        if let Some(&(id, _)) = self.ids.find(widen(hash), |&(id, held)| held == hash && self.get(id) == text) {
            return id;
        }
        let id = self.ends.len() as u32;
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len());
        self.ids.insert_unique(widen(hash), (id, hash), |&(_, hash)| widen(hash));
        id
    }

    /// The bytes of memory held.
    pub(crate) fn memory(&self) -> usize {
        self.bytes.len() + size_of_val(&self.ends[..]) + self.ids.allocation_size()
    }
}
