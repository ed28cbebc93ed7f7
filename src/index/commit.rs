//! Changing an index: one writer at a time, and each change in one step.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use super::manifest::{Manifest, SegmentEntry};
use super::{Location, Schema, merged_terms};
use crate::error::{Error, IoContext, Result};
use crate::segment::Segment;
use crate::store::{AtomicFile, sync_folder};

/// The right to change an index. The system takes it back when the process ends, however it ends.
pub(crate) struct WriteLock {
    location: Location,
    _lock: File,
}

impl WriteLock {
    /// Takes the lock. Unless `overwrite` is set, there must be no index yet.
    pub(crate) fn acquire(location: &Location, overwrite: bool) -> Result<Self> {
        fs::create_dir_all(&location.folder).failed_to("create", &location.folder)?;
        let path = location.file("lock");
        let lock = File::options().create(true).append(true).open(&path).failed_to("create", &path)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                return Err(Error::in_file(&path, "another process is writing this index; wait for it to end"));
            }
            Err(TryLockError::Error(cause)) => return Err(cause).failed_to("lock", &path),
            Ok(()) => {}
        }
        if !overwrite && (location.manifest().exists() || location.holds_terriers()) {
            let problem = format!(
                "an index named '{}' already exists here; add --overwrite to replace it, or choose another place with -I",
                location.prefix
            );
            return Err(Error::in_file(&location.folder, problem));
        }
        Ok(Self { location: location.clone(), _lock: lock })
    }

    /// The folder for the writer's own files. It is on the index's file system, and a commit removes it.
    fn work_folder(&self) -> PathBuf {
        self.location.file("work")
    }

    fn segment_numbers(&self) -> Result<Vec<u64>> {
        let Location { folder, prefix } = &self.location;
        let number = |name: &str| name.strip_prefix(prefix)?.strip_prefix('.')?.strip_suffix(".segment")?.parse().ok();
        let entries = fs::read_dir(folder).failed_to("list", folder)?;
        Ok(entries.flatten().filter_map(|entry| number(entry.file_name().to_str()?)).collect())
    }

    /// Makes the index consist of the segments that `write` leaves, synced, in the work folder given to it.
    pub(crate) fn commit_with(self, schema: &Schema, write: impl FnOnce(&Path) -> Result<Vec<PathBuf>>) -> Result<()> {
        let work = self.work_folder();
        let _ = fs::remove_dir_all(&work);
        fs::create_dir_all(&work).failed_to("create", &work)?;
        let outcome = write(&work).and_then(|segments| self.commit(schema, &segments));
        let _ = fs::remove_dir_all(&work);
        outcome
    }

    fn commit(&self, schema: &Schema, segments: &[PathBuf]) -> Result<()> {
        let (location, old) = (&self.location, self.segment_numbers()?);
        // Readers of the old manifest must never find new contents under an old name.
        let first =
            old.iter().max().filter(|_| location.manifest().exists()).map_or(0, |highest| highest.wrapping_add(1));
        let opened = segments.iter().map(|path| Segment::open(path)).collect::<Result<Vec<_>>>()?;
        let terms = match &opened[..] {
            [only] => only.lexicon.len() as u64,
            several => merged_terms(several, "").try_fold(0, |count, term| term.map(|_| count + 1))?,
        };
        let entries =
            opened.iter().zip(first..).map(|(segment, number)| SegmentEntry { number, checksum: segment.checksum() });
        let manifest = Manifest { segments: entries.collect(), terms, schema: schema.clone() };
        drop(opened);

        let staged = self.work_folder().join("manifest");
        let mut file = AtomicFile::create(&staged)?;
        file.write(&manifest.encode()?)?;
        file.sync()?;
        file.commit()?;
        let rename = |from: &Path, to: &Path| fs::rename(from, to).failed_to("write", to);
        for (path, entry) in segments.iter().zip(&manifest.segments) {
            rename(path, &location.segment(entry.number))?;
        }
        sync_folder(&location.folder)?;
        rename(&staged, &location.manifest())?;
        sync_folder(&location.folder)?;

        // What cannot be removed now is only in the way, and the next commit tries again.
        for number in old.into_iter().filter(|&number| manifest.segments.iter().all(|entry| entry.number != number)) {
            let _ = fs::remove_file(location.segment(number));
        }

        Ok(())
    }
}
