//! Changing an index: one writer at a time, and each change in one step.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::draft::{Draft, Slot};
use super::location::{DELETED, Location, SEGMENT};
use super::manifest::{FileId, Header, Manifest};
use super::{Index, ShardLayout, cache};
use crate::error::{Error, IoContext, Result};
use crate::store::remote::is_url;
use crate::store::{AtomicFile, LockGuard, Version, files, lock_file};

/// How long a change waits for another writer, such as a server in the middle of a commit.
const PATIENCE: Duration = Duration::from_secs(60);

/// How long a new build waits. Whoever holds the lock is likely to be building too, and to take long.
const PATIENCE_TO_CREATE: Duration = Duration::from_millis(500);

/// The right to change an index, from any machine. It passes to another when the process ends, however it ends.
pub(crate) struct WriteLock {
    location: Location,
    /// The folder for the writer's own files. It is on the index's file system, or in the cache of a remote index.
    work: PathBuf,
    /// The manifest when the lock was taken. A remote commit fails unless it is still this one.
    base: Version,
    /// The lock in the store, if the index is remote.
    remote: Option<LockGuard>,
    /// The lock beside the folder for work.
    local: LockGuard,
}

impl WriteLock {
    fn take(location: &Location, patience: Duration) -> Result<Self> {
        let lock = |place: &Location| {
            lock_file(&place.file("lock"), patience)?.ok_or_else(|| Error::Locked { lock: location.file("lock") })
        };
        let here = location.local()?;
        let is_remote = is_url(&location.folder);
        if is_remote {
            cache::create_private(&here.folder)?;
        }
        fs::create_dir_all(&here.folder).failed_to("create", &here.folder)?;
        let local = lock(&here)?;
        let remote = if is_remote { Some(lock(location)?) } else { None };
        let base = Version::of(&location.manifest())?;

        let mut work = here.file("work");
        files::discard(&work);
        // A writer whose lease was taken over may yet wake, and must not find its successor's files under its own names.
        if let Some(token) = local.lease_token() {
            work.push(token);
        }
        fs::create_dir_all(&work).failed_to("create", &work)?;
        Ok(Self { location: location.clone(), work, base, remote, local })
    }

    fn guard(&self) -> &LockGuard {
        self.remote.as_ref().unwrap_or(&self.local)
    }

    /// Whether the lock would be taken over if this process were stopped or cut off for long.
    pub(crate) fn is_leased(&self) -> bool {
        self.guard().lease_token().is_some()
    }

    /// Fails if the lock has been taken over.
    pub(crate) fn verify(&self) -> Result<()> {
        self.guard().verify()
    }

    /// Takes the lock in order to make a new index. Unless `overwrite` is set, there must be none yet.
    pub(crate) fn to_create(location: &Location, overwrite: bool) -> Result<Self> {
        if let Ok(old) = Manifest::read(location) {
            old.header.refuse_if_shard(location)?;
        }
        let lock = Self::take(location, PATIENCE_TO_CREATE)?;
        if !overwrite && (location.has_index()? || location.holds_terriers()) {
            return Err(Error::IndexExists { folder: location.folder.clone(), prefix: location.prefix.clone() });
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
    pub(crate) fn next_file(&self) -> Result<u64> {
        Ok(self.old_manifest()?.map_or(0, |old| old.header.next_file))
    }

    /// Makes the index what the draft says.
    pub(crate) fn commit(self, draft: Draft) -> Result<()> {
        self.commit_and_hold(draft).map(drop)
    }

    /// Like [`commit`](Self::commit), but keeps the lock, for changes to the files beside the index.
    pub(crate) fn commit_and_hold(self, Draft { mut header, slots }: Draft) -> Result<Self> {
        self.verify()?;
        let old = self.old_manifest()?;
        let mut segments = Vec::new();
        let first_file = old.as_ref().map_or(0, |old| old.header.next_file);
        let mut next_files = vec![first_file; header.shards.max(1)];
        let mut next_id = |shard: usize, checksum| {
            let number = next_files[shard];
            next_files[shard] += 1;
            FileId { number, checksum }
        };
        for (place, Slot { member, staged, to_delete }) in slots.into_iter().enumerate() {
            let mut entry = member.entry.clone();
            let home = header.folder_of(&self.location, member.shard());
            let deleted =
                if to_delete.is_empty() { None } else { Some(member.deleted.with(&member.segment, &to_delete)?) };
            if deleted.as_ref().is_some_and(|deleted| deleted.docs.len() == member.segment.documents() as usize) {
                continue;
            }
            if let Some(path) = staged {
                entry.file = next_id(entry.shard, entry.file.checksum);
                files::publish(&path, &home.named(entry.file, SEGMENT))?;
            }
            if let Some(deleted) = deleted {
                let path = self.work.join(format!("deleted-{place}"));
                let checksum = deleted.write(&path)?;
                let file = next_id(entry.shard, checksum);
                entry.deleted = Some(file);
                files::publish(&path, &home.named(file, DELETED))?;
            }
            segments.push(entry);
        }
        header.next_file = next_files.into_iter().max().unwrap_or(0);
        self.publish(&Manifest { header, segments }, old.as_ref())?;
        Ok(self)
    }

    /// The manifest that a commit replaces, unless it is missing or damaged. An outage must not pass for either.
    fn old_manifest(&self) -> Result<Option<Manifest>> {
        match Manifest::read(&self.location) {
            Err(outage @ Error::Io { .. }) if self.is_leased() => Err(outage),
            read => Ok(read.ok()),
        }
    }

    /// Replacing the one manifest is the commit. Those of the shards follow it.
    fn publish(&self, manifest: &Manifest, old: Option<&Manifest>) -> Result<()> {
        let location = &self.location;
        let shards = manifest.header.shards;
        let filled: HashSet<usize> = manifest.segments.iter().map(|entry| entry.shard).collect();
        for shard in (0..shards).filter(|shard| filled.contains(shard)) {
            files::sync_folder(&manifest.header.folder_of(location, shard).folder)?;
        }
        files::sync_folder(&location.folder)?;
        let unused = self.unused_files(manifest, old);
        self.write_manifest(location, &self.base, manifest)?;

        // The commit has landed, so nothing below may be reported as its failure. The next commit tries it again.
        if let Err(error) = self.write_shard_manifests(manifest) {
            log::warn!("the change is committed, but until the next one a shard opened alone may lack it: {error}");
            return Ok(());
        }
        for path in unused {
            let _ = files::remove(&path);
        }
        for home in manifest.folders_given_up(old, location) {
            if self.verify().is_ok() {
                let _ = files::remove(&home.manifest());
                files::remove_if_empty(&home.folder);
            }
        }
        Ok(())
    }

    /// The files that nobody can need once `manifest` is committed. They are listed before that, when any other
    /// writer's files are of a change that starts from an older manifest, and so will be refused.
    fn unused_files(&self, manifest: &Manifest, old: Option<&Manifest>) -> Vec<PathBuf> {
        let location = &self.location;
        let used = manifest.files(location);
        // A writer that takes the lease over numbers on from here, and may come to a name that is lying about.
        let could_be_reused =
            |file: FileId| self.is_leased() && old.is_some() && file.number >= manifest.header.next_file;
        let mut unused = Vec::new();
        for home in
            manifest.shard_folders(location).chain(manifest.folders_given_up(old, location)).chain([location.clone()])
        {
            for (file, path) in home.data_files() {
                if !used.contains(&path) && !could_be_reused(file) {
                    unused.push(path);
                }
            }
        }
        unused
    }

    fn write_shard_manifests(&self, manifest: &Manifest) -> Result<()> {
        for shard in 0..manifest.header.shards {
            let home = manifest.header.folder_of(&self.location, shard);
            let own = manifest.of_shard(shard);
            if Manifest::read(&home).ok().as_ref() != Some(&own) {
                self.write_manifest(&home, &Version::of(&home.manifest())?, &own)?;
            }
        }
        Ok(())
    }

    fn write_manifest(&self, home: &Location, old: &Version, manifest: &Manifest) -> Result<()> {
        let bytes = manifest.encode()?;
        if self.is_leased() {
            return self.guard().replace(&home.manifest(), old, &bytes);
        }
        // What a killed writer leaves in the folder for work is cleared by the next.
        let staged = self.work.join("manifest");
        let mut file = AtomicFile::create(&staged)?;
        file.write(&bytes)?;
        file.sync()?;
        file.commit()?;
        files::publish(&staged, &home.manifest())?;
        files::sync_folder(&home.folder)
    }
}

impl Drop for WriteLock {
    fn drop(&mut self) {
        files::discard(&self.work);
        if let Some(shared) = self.work.parent().filter(|_| self.local.lease_token().is_some()) {
            files::remove_if_empty(shared);
        }
    }
}

impl Location {
    /// Where a commit will put a shard's only new segment, if `next_file` is still that of the index. A store that
    /// cannot rename has it put there at once.
    pub(crate) fn future_segment(
        &self,
        layout: ShardLayout,
        shards: usize,
        shard: usize,
        next_file: u64,
        checksum: u32,
    ) -> PathBuf {
        let header = Header { shards, layout, ..Header::default() };
        header.folder_of(self, shard).named(FileId { number: next_file, checksum }, SEGMENT)
    }
}
