//! Bitmaps that tell at a glance that a long list lacks a document, as it lacks most that are looked up in it.
//!
//! One is made in memory once its list has had enough look-ups, and is kept for as long as its segment is open.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use super::DocSet;
use crate::error::Result;

/// A bitmap has at least so many bits for each posting, unless it has one for every document.
const BITS_PER_POSTING: u64 = 8;
/// Once the bitmaps of a process take so much memory, it makes no more.
const MOST_BYTES: usize = 512 << 20;

static BYTES_IN_USE: AtomicUsize = AtomicUsize::new(0);

/// A bit for each group of neighbouring documents, which is set if the list has any of them.
pub(crate) struct Presence {
    groups: DocSet,
    /// The logarithm of a group's size.
    shift: u32,
}

impl Presence {
    /// An empty one, for a list of `df` documents that ends with `last_doc`.
    pub(crate) fn new(df: u32, last_doc: u32) -> Self {
        let shift = (u64::from(last_doc) / (BITS_PER_POSTING * u64::from(df))).max(1).ilog2();
        let groups = DocSet::none((last_doc >> shift).saturating_add(1));
        BYTES_IN_USE.fetch_add(size_of_val(groups.words()), Relaxed);
        Self { groups, shift }
    }

    #[inline]
    pub(crate) fn extend(&mut self, docs: &[u32]) {
        self.groups.extend(docs.iter().map(|doc| doc >> self.shift));
    }

    #[cfg(target_arch = "x86_64")]
    pub(crate) fn words(&self) -> &[u64] {
        self.groups.words()
    }

    #[cfg(target_arch = "x86_64")]
    pub(crate) fn shift(&self) -> u32 {
        self.shift
    }

    #[inline(always)]
    pub(crate) fn may_hold(&self, doc: u32) -> bool {
        self.groups.contains(doc >> self.shift)
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        BYTES_IN_USE.fetch_sub(size_of_val(self.groups.words()), Relaxed);
    }
}

/// A segment's bitmaps, by where their lists start.
#[derive(Default)]
pub(super) struct Presences(RwLock<HashMap<usize, Arc<Presence>>>);

impl Presences {
    pub(super) fn get(&self, start: usize) -> Option<Arc<Presence>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(&start).cloned()
    }

    /// Makes one and keeps it, if there is room.
    pub(super) fn add(&self, start: usize, make: impl FnOnce() -> Result<Presence>) -> Result<Option<Arc<Presence>>> {
        if BYTES_IN_USE.load(Relaxed) >= MOST_BYTES {
            return Ok(None);
        }
        let presence = Arc::new(make()?);
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(start, Arc::clone(&presence));
        Ok(Some(presence))
    }
}
