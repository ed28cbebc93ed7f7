//! The files that rankings name, each read once for as long as it and the index stay as they are.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use crate::error::Result;
use crate::index::{Index, Stamp, stamp};
use crate::parallel::lock;
use crate::pipeline::{Forest, GivenRun, Judgments};
use crate::rank::Prior;

struct Loaded<T> {
    /// Its docids hold only for this version.
    index: Index,
    stamp: Option<Stamp>,
    contents: Arc<T>,
}

/// Its clones are one and the same.
#[derive(Clone, Default)]
pub(crate) struct SearchFiles(pub(super) Arc<FileCaches>);

#[derive(Default)]
pub(super) struct FileCaches {
    pub(super) priors: FileCache<Prior>,
    pub(super) judgments: FileCache<Judgments>,
    pub(super) forests: FileCache<Forest>,
    pub(super) runs: FileCache<GivenRun>,
    /// Whether a home has been checked against the index.
    pub(super) is_checked: AtomicBool,
}

/// What has been read, by its path.
pub(super) struct FileCache<T>(Mutex<HashMap<String, Loaded<T>>>);

impl<T> Default for FileCache<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> FileCache<T> {
    /// An empty path names no file.
    pub(super) fn get(
        &self,
        index: &Index,
        path: String,
        read: fn(&Index, &Path) -> Result<T>,
    ) -> Result<Option<Arc<T>>> {
        if path.is_empty() {
            return Ok(None);
        }
        let mut loaded = lock(&self.0);
        // A pipe can be read only once.
        let stamp = stamp(Path::new(&path)).filter(|_| Path::new(&path).is_file());
        if let Some(known) =
            loaded.get(&path).filter(|known| known.stamp == stamp && known.index.is_same_version(index))
        {
            return Ok(Some(Arc::clone(&known.contents)));
        }
        let contents = Arc::new(read(index, Path::new(&path))?);
        loaded.insert(path, Loaded { index: index.clone(), stamp, contents: Arc::clone(&contents) });
        Ok(Some(contents))
    }
}
