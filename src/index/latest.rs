//! An index that follows commits.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use super::Index;
use crate::error::Result;
use crate::parallel::lock;
use crate::store::remote::is_url;

/// What nearly always changes when a local file is replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) size: u64,
    modified: SystemTime,
    inode: u64,
}

pub(crate) fn stamp(path: &Path) -> Option<Stamp> {
    let found = path.metadata().ok()?;
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&found);
    #[cfg(not(unix))]
    let inode = 0;
    Some(Stamp { size: found.len(), modified: found.modified().ok()?, inode })
}

/// The manifest is read this often even if no stamp has changed, since a remote one has none.
const RECHECK: Duration = Duration::from_secs(2);

/// When the manifest was last read, and its stamp just before that.
struct LastRead {
    time: Instant,
    stamp: Option<Stamp>,
}

/// Gives the index as of its last commit, by any process. Threads can share it.
pub(crate) struct Latest {
    index: Mutex<Arc<Index>>,
    /// It is held while the index is reopened.
    checked: Mutex<LastRead>,
}

impl Latest {
    /// Follows an index.
    pub(crate) fn new(index: Index) -> Self {
        Self { index: Mutex::new(Arc::new(index)), checked: Mutex::new(LastRead { time: Instant::now(), stamp: None }) }
    }

    /// Reads the manifest whatever its stamp says.
    pub(crate) fn refresh(&self) -> Result<Arc<Index>> {
        self.refresh_with(&mut lock(&self.checked))
    }

    fn refresh_with(&self, checked: &mut LastRead) -> Result<Arc<Index>> {
        let known = Arc::clone(&lock(&self.index));
        *checked = LastRead { time: Instant::now(), stamp: stamp(&known.location().manifest()) };
        let latest = known.reopen()?.map_or(known, Arc::new);
        lock(&self.index).clone_from(&latest);
        Ok(latest)
    }

    /// The latest that can be opened. A remote index is asked every two seconds, and while a new version of it is
    /// fetched, other threads get the old one.
    pub(crate) fn get(&self) -> Arc<Index> {
        let manifest = lock(&self.index).location().manifest();
        let checked = if is_url(&manifest) { self.checked.try_lock().ok() } else { Some(lock(&self.checked)) };
        if let Some(mut checked) = checked
            && (checked.time.elapsed() > RECHECK || checked.stamp != stamp(&manifest))
            && let Err(error) = self.refresh_with(&mut checked)
        {
            log::warn!("the index stays as it was, since its latest commit cannot be opened: {}", error.reported());
        }
        Arc::clone(&lock(&self.index))
    }
}
