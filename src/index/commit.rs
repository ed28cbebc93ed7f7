//! Changing an index: one writer at a time, and each change in one step.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::draft::{Draft, Slot};
use super::location::{DELETED, SEGMENT};
use super::manifest::{FileId, Header, Manifest};
use super::{Index, Location, cache};
use crate::error::{Error, IoContext, Result};
use crate::store::remote::{self, Object, is_url};
use crate::store::{AtomicFile, files};

/// How long a change waits for another writer, such as a server in the middle of a commit.
const PATIENCE: Duration = Duration::from_secs(60);

/// The right to change an index. The system takes it back when the process ends, however it ends.
pub(crate) struct WriteLock {
    location: Location,
    /// The folder for the writer's own files. It is on the index's file system, or in the cache of a remote index.
    work: PathBuf,
    /// A lock does not reach other machines, so a remote commit fails unless the manifest is still this one.
    remote_manifest: Option<Object>,
    _lock: File,
}

/// Opens a file and locks it, or returns `None` if another holds it for longer than `patience`.
pub(crate) fn lock_file(path: &Path, patience: Duration) -> Result<Option<File>> {
    let file = File::options().create(true).read(true).append(true).open(path).failed_to("create", path)?;
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::WouldBlock) if started.elapsed() >= patience => return Ok(None),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
            Err(TryLockError::Error(cause)) => return Err(cause).failed_to("lock", path),
        }
    }
}

impl WriteLock {
    fn take(location: &Location, patience: Duration) -> Result<Self> {
        let (local, manifest) = (location.local()?, location.manifest());
        if is_url(&location.folder) {
            cache::create_private(&local.folder)?;
        }
        fs::create_dir_all(&local.folder).failed_to("create", &local.folder)?;
        let (path, work) = (local.file("lock"), local.file("work"));
        let busy = || Error::in_file(&path, "another process is writing this index; wait for it to end");
        let lock = lock_file(&path, patience)?.ok_or_else(busy)?;
        let remote_manifest = is_url(&manifest).then(|| files::if_present(remote::stat(&manifest)));
        let remote_manifest = remote_manifest.transpose().failed_to("open", &manifest)?.flatten();
        files::discard(&work);
        fs::create_dir_all(&work).failed_to("create", &work)?;
        Ok(Self { location: location.clone(), work, remote_manifest, _lock: lock })
    }

    /// Takes the lock in order to make a new index. Unless `overwrite` is set, there must be none yet.
    pub(crate) fn to_create(location: &Location, overwrite: bool) -> Result<Self> {
        Manifest::read(location).map_or(Ok(()), |old| old.header.refuse_if_shard(location))?;
        let lock = Self::take(location, Duration::from_millis(500))?;
        if !overwrite && (location.has_index()? || location.holds_terriers()) {
            let problem = format!(
                "an index named '{}' already exists here; add --overwrite to replace it, --append to add to it, or choose \
                 another place with -I",
                location.prefix
            );
            return Err(Error::in_file(&location.folder, problem));
        }
        Ok(lock)
    }

    /// Takes the lock in order to change an index, and opens that as it now is, sharing what it can with `known`.
    pub(crate) fn to_change(location: &Location, known: Option<&Index>) -> Result<(Self, Index)> {
        // Nothing is made in a place where there is no index.
        if known.is_none() {
            Manifest::read(location)?.header.refuse_if_shard(location)?;
        }
        let lock = Self::take(location, PATIENCE)?;
        let index = Index::open_in_place(location, known)?;
        Ok((lock, index))
    }

    pub(crate) fn work(&self) -> &Path {
        &self.work
    }

    /// Files are numbered on from those of the index that is there, if it can be read.
    pub(crate) fn next_file(&self) -> u64 {
        Manifest::read(&self.location).map_or(0, |old| old.header.next_file)
    }

    /// Makes the index what the draft says.
    pub(crate) fn commit(self, Draft { mut header, slots }: Draft) -> Result<()> {
        let (old, mut segments) = (Manifest::read(&self.location).ok(), Vec::new());
        let mut next_files = vec![old.as_ref().map_or(0, |old| old.header.next_file); header.shards.max(1)];
        let mut next_id = |shard: usize, checksum| {
            next_files[shard] += 1;
            FileId { number: next_files[shard] - 1, checksum }
        };
        for (place, Slot { member, staged, doomed }) in slots.into_iter().enumerate() {
            let (mut entry, home) = (member.entry.clone(), header.folder_of(&self.location, member.shard()));
            let deleted = (!doomed.is_empty()).then(|| member.deleted.with(&member.segment, &doomed)).transpose()?;
            if deleted.as_ref().is_some_and(|deleted| deleted.docs.len() == member.segment.documents() as usize) {
                continue;
            }
            if let Some(path) = staged {
                entry.file = next_id(entry.shard, entry.file.checksum);
                files::publish(&path, &home.named(entry.file, SEGMENT))?;
            }
            if let Some(deleted) = deleted {
                let path = self.work.join(format!("deleted-{place}"));
                let file = entry.deleted.insert(next_id(entry.shard, deleted.write(&path)?));
                files::publish(&path, &home.named(*file, DELETED))?;
            }
            segments.push(entry);
        }
        header.next_file = next_files.into_iter().max().unwrap_or(0);
        self.publish(&Manifest { header, segments }, old.map_or(0, |old| old.header.shards))
    }

    /// Replacing the one manifest is the commit. Those of the shards follow it.
    fn publish(&self, manifest: &Manifest, old_shards: usize) -> Result<()> {
        let (location, Header { shards, .. }) = (&self.location, &manifest.header);
        let has_files = |&shard: &usize| manifest.segments.iter().any(|entry| entry.shard == shard);
        (0..*shards).filter(has_files).try_for_each(|shard| files::sync_folder(&location.shard(shard).folder))?;
        files::sync_folder(&location.folder)?;
        let path = location.manifest();
        if is_url(&path) {
            remote::replace(&path, self.remote_manifest.as_ref(), manifest.encode()?).failed_to("write", &path)?;
        } else {
            self.write_manifest(location, manifest)?;
        }
        for shard in 0..*shards {
            let (home, own) = (location.shard(shard), manifest.of_shard(shard));
            if Manifest::read(&home).ok().as_ref() != Some(&own) {
                self.write_manifest(&home, &own)?;
            }
        }

        // What cannot be removed now is only in the way, and the next commit tries again.
        for shard in *shards..old_shards {
            let _ = files::remove(&location.shard(shard).manifest());
        }
        let used: Vec<PathBuf> = manifest.files(location).collect();
        for home in (0..old_shards.max(*shards)).map(|shard| location.shard(shard)).chain([location.clone()]) {
            home.data_files().filter(|path| !used.contains(path)).for_each(|path| drop(files::remove(&path)));
        }
        (*shards..old_shards).for_each(|shard| drop(fs::remove_dir(location.shard(shard).folder)));
        Ok(())
    }

    fn write_manifest(&self, home: &Location, manifest: &Manifest) -> Result<()> {
        let staged = self.work.join("manifest");
        let mut file = AtomicFile::create(&staged)?;
        file.write(&manifest.encode()?)?;
        file.sync()?;
        file.commit()?;
        files::publish(&staged, &home.manifest())?;
        files::sync_folder(&home.folder)
    }
}

impl Drop for WriteLock {
    fn drop(&mut self) {
        files::discard(&self.work);
    }
}

impl Location {
    /// Where a commit will put a shard's only new segment, if `next_file` is still that of the index. A store that
    /// cannot rename has it put there at once.
    pub(crate) fn future_segment(&self, shards: usize, shard: usize, next_file: u64, checksum: u32) -> PathBuf {
        let header = Header { shards, ..Header::default() };
        header.folder_of(self, shard).named(FileId { number: next_file, checksum }, SEGMENT)
    }
}
