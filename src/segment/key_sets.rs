//! The documents that have a range of keys. Filters come again and again, so the last few large sets are kept.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::{DocSet, Segment};
use crate::document::fields;
use crate::error::Result;
use crate::parallel::lock;

/// How many sets a segment keeps. Each takes a bit for every document.
const MOST_KEPT: usize = 64;
/// Fewer documents are as quick to find again.
const LEAST_WORTH_KEEPING: u32 = 256;

type KeptSet = (Range<Vec<u8>>, Arc<DocSet>);

/// With the one used last at the end.
#[derive(Default)]
pub(super) struct KeySets(Mutex<Vec<KeptSet>>);

impl KeySets {
    fn get(&self, keys: &Range<Vec<u8>>) -> Option<Arc<DocSet>> {
        let mut kept = lock(&self.0);
        let place = kept.iter().position(|(known, _)| known == keys)?;
        kept[place..].rotate_left(1);
        kept.last().map(|(_, set)| Arc::clone(set))
    }

    fn keep(&self, keys: &Range<Vec<u8>>, set: DocSet) {
        let mut kept = lock(&self.0);
        if kept.len() == MOST_KEPT {
            kept.remove(0);
        }
        kept.push((keys.clone(), Arc::new(set)));
    }
}

impl Segment {
    /// Adds the documents that have one of `keys`.
    pub(crate) fn add_key_holders(&self, keys: &Range<Vec<u8>>, set: &mut DocSet) -> Result<()> {
        if let Some(known) = self.key_sets.get(keys) {
            set.add_all(&known);
            return Ok(());
        }
        if self.attributes.add_few_holders(keys, LEAST_WORTH_KEEPING, set)? {
            return Ok(());
        }
        let mut found = DocSet::none(self.documents);
        match fields::field_of_values(keys) {
            Some(name) => self.add_range(name, keys, &mut found)?,
            None => self.attributes.add_holders(keys, &mut found)?,
        }
        set.add_all(&found);
        self.key_sets.keep(keys, found);
        Ok(())
    }
}
