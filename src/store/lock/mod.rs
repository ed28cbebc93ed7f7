//! One holder at a time, on any disk or store, however the last holder ended.

mod lease;
pub(super) mod owner;
pub(super) mod system;

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use lease::Lease;
use system::Attempt;

use super::remote::{self, RemoteObject, is_url};
use super::{AtomicFile, files};
use crate::error::{Error, IoContext, Result};

/// A lock, which is given up when dropped.
pub(crate) struct LockGuard {
    /// It is needed where the system's locks do not reach.
    lease: Option<Lease>,
    file: Option<File>,
}

/// Takes the lock at a path or URL, or returns `None` if another holds it for longer than `patience`.
pub(crate) fn lock_file(path: &Path, patience: Duration) -> Result<Option<LockGuard>> {
    let started = Instant::now();
    let with_lease = |file| {
        let lease = Lease::take(path, patience.saturating_sub(started.elapsed()))?;
        Ok(lease.map(|lease| LockGuard { lease: Some(lease), file }))
    };
    if is_url(path) {
        return with_lease(None);
    }
    let file =
        File::options().create(true).truncate(false).read(true).write(true).open(path).failed_to("create", path)?;
    loop {
        match system::try_lock(&file, path) {
            // Another machine may have mounted this file system without locks.
            Attempt::Taken if lease::folder_of(path).exists() => return with_lease(Some(file)),
            Attempt::Taken => return Ok(Some(LockGuard { lease: None, file: Some(file) })),
            Attempt::Unsupported => return with_lease(None),
            Attempt::Busy if started.elapsed() >= patience => return Ok(None),
            Attempt::Busy => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

/// Which version of a file a change starts from. It must be taken under the lock, before the file is read.
pub(crate) struct Version(Option<RemoteObject>);

impl Version {
    pub(crate) fn of(path: &Path) -> Result<Self> {
        if !is_url(path) {
            return Ok(Self(None));
        }
        files::if_present(remote::stat(path)).map(Self).failed_to("open", path)
    }
}

impl LockGuard {
    /// If the lock could be taken over from this process, a name that no later holder has.
    pub(crate) fn lease_token(&self) -> Option<&str> {
        self.lease.as_ref().map(Lease::token)
    }

    /// Opens the lock's own file, which is at `path`. Where locks are mandatory, as on SMB, only this handle can use it.
    pub(crate) fn open(&self, path: &Path) -> std::io::Result<File> {
        match &self.file {
            Some(file) => file.try_clone(),
            None => File::options().read(true).write(true).open(path),
        }
    }

    /// Fails if the lock has been taken over, because this process seemed to be dead.
    pub(crate) fn verify(&self) -> Result<()> {
        self.lease.as_ref().map_or(Ok(()), Lease::verify)
    }

    /// Replaces a small file that this lock guards, in one step that survives a power cut. It cannot undo the work of
    /// a later holder, however long this process is stopped, and at whatever point.
    pub(crate) fn replace(&self, path: &Path, old: &Version, bytes: &[u8]) -> Result<()> {
        match &self.lease {
            Some(lease) if is_url(path) => return replace_remote(lease, path, old, bytes),
            Some(lease) => replace_by_rename(lease, path, bytes)?,
            None => {
                let mut file = AtomicFile::create(path)?;
                file.write(bytes)?;
                file.sync()?;
                file.commit()?;
            }
        }
        path.parent().map_or(Ok(()), files::sync_folder)
    }
}

/// If the lease is lost after it is verified, the next holder either sees the new file or has removed the staged one.
fn replace_by_rename(lease: &Lease, path: &Path, bytes: &[u8]) -> Result<()> {
    let staged = lease.file("staged");
    let write = || {
        let mut file = File::create(&staged)?;
        file.write_all(bytes)?;
        file.sync_all()
    };
    let written = write().failed_to("write", path);
    let outcome = lease.verify().and(written).and_then(|()| files::publish(&staged, path));
    if outcome.is_err() {
        let _ = fs::remove_file(&staged);
    }
    outcome
}

fn replace_remote(lease: &Lease, path: &Path, old: &Version, bytes: &[u8]) -> Result<()> {
    let outcome = if remote::is_in_s3(path) {
        lease.verify()?;
        remote::write_if(path, old.0.as_ref(), bytes)
    } else {
        // HDFS has no conditional write, so it goes the way of a disk.
        let staged = lease.file("staged");
        remote::write(&staged, bytes).failed_to("write", path)?;
        if let Err(lost) = lease.verify() {
            let _ = files::remove(&staged);
            return Err(lost);
        }
        remote::rename_if(&staged, path, old.0.as_ref()).inspect_err(|_| drop(files::remove(&staged)))
    };
    let Err(cause) = outcome else { return Ok(()) };
    // A write may land although its answer is lost, and then its retry is refused.
    match files::if_present(files::read(path)) {
        Ok(found) if found.as_deref() == Some(bytes) => Ok(()),
        Ok(_) if lease.verify().is_ok() => Err(cause).failed_to("write", path),
        // The store cannot be reached, or the next holder may have built on this change.
        _ => {
            let problem = format!("the change may or may not have been made ({cause}); look before you repeat it");
            Err(Error::in_file(path, problem))
        }
    }
}
