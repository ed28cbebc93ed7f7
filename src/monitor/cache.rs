//! Keeps a monitor until the file of queries or the index changes. What a query means can depend on the documents.

use std::sync::{Arc, Mutex};

use super::{Monitor, StoredQueries};
use crate::error::Result;
use crate::index::{Index, Stamp, stamp};
use crate::parallel::lock;

#[derive(Default)]
pub(crate) struct MonitorCache(Mutex<Option<CachedMonitor>>);

struct CachedMonitor {
    /// That of the file of queries, when it was read.
    stamp: Stamp,
    monitor: Arc<Monitor>,
}

impl MonitorCache {
    /// For whoever has just changed the queries, since a stamp may by chance be the same.
    pub(crate) fn clear(&self) {
        *lock(&self.0) = None;
    }

    /// A remote file has no stamp, so it is read every time.
    pub(crate) fn get(&self, index: &Index) -> Result<Arc<Monitor>> {
        let mut held = lock(&self.0);
        let stamp = stamp(&StoredQueries::file(index.location()));
        if let Some(cached) = &*held
            && Some(cached.stamp) == stamp
            && cached.monitor.index().is_same_version(index)
        {
            return Ok(Arc::clone(&cached.monitor));
        }
        let monitor = Arc::new(Monitor::new(index, StoredQueries::read(index.location())?)?);
        *held = stamp.map(|stamp| CachedMonitor { stamp, monitor: Arc::clone(&monitor) });
        Ok(monitor)
    }
}
