//! Keeps monitors until the files of queries or the index change. What a query means can depend on the documents.

use std::sync::{Arc, Mutex};

use super::stored::{QueryChanges, is_large, main_file, with_changes};
use super::{Monitor, StoredQueries};
use crate::document::ParsedDocument;
use crate::error::Result;
use crate::index::{Index, Stamp, stamp};
use crate::parallel::lock;

#[derive(Default)]
pub(crate) struct MonitorCache(Mutex<Option<Arc<CurrentQueries>>>);

/// The queries of the main file and the recent changes, each with a monitor of its own.
pub(crate) struct CurrentQueries {
    /// That of the main file, when it was read. A remote file has none, so it is read every time.
    stamp: Option<Stamp>,
    /// It may lack the queries that have changes.
    main: Arc<Monitor>,
    changes: QueryChanges,
    recent: Monitor,
}

impl CurrentQueries {
    /// The ids of the queries that a document matches, in order.
    pub(crate) fn matches(&self, document: &ParsedDocument) -> Result<Vec<&str>> {
        let mut ids = self.main.matches(document)?;
        if !self.changes.is_empty() {
            ids.retain(|&id| !self.changes.contains_key(id));
            ids.extend(self.recent.matches(document)?);
            ids.sort();
        }
        Ok(ids)
    }
}

impl MonitorCache {
    /// For whoever has just changed the queries, since a small file's stamp may by chance be the same.
    pub(crate) fn clear(&self) {
        lock(&self.0).take_if(|cached| !cached.stamp.is_some_and(is_large));
    }

    pub(crate) fn get(&self, index: &Index) -> Result<Arc<CurrentQueries>> {
        let location = index.location();
        let mut held = lock(&self.0);
        let cached =
            held.as_ref().filter(|cached| cached.stamp.is_some() && cached.main.index().is_same_version(index));
        let read_main = |changes: &QueryChanges| {
            let stamp = stamp(&main_file(location));
            let has_only_grown = |cached: &CurrentQueries| cached.changes.keys().all(|id| changes.contains_key(id));
            if let Some(cached) = cached.filter(|cached| cached.stamp == stamp && has_only_grown(cached)) {
                return Ok((stamp, Arc::clone(&cached.main)));
            }
            // One that has been removed may be one that the index now refuses.
            let mut queries = StoredQueries::read_main(location)?;
            queries.0.retain(|id, _| !changes.contains_key(id));
            Ok((stamp, Arc::new(Monitor::new(index, queries)?)))
        };
        let ((stamp, main), changes) = with_changes(location, read_main)?;
        if let Some(cached) = cached.filter(|cached| cached.stamp == stamp && cached.changes == changes) {
            return Ok(Arc::clone(cached));
        }
        let mut recent = StoredQueries::default();
        recent.apply(changes.clone());
        let recent = Monitor::new(index, recent)?;
        Ok(Arc::clone(held.insert(Arc::new(CurrentQueries { stamp, main, changes, recent }))))
    }
}
