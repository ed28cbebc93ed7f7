//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::files;
use super::remote::is_url;
use crate::error::{IoContext, Result};

/// A file that is written under a hidden name and takes its own only on [`commit`](Self::commit).
/// Dropping it leaves whatever was there before.
pub struct AtomicFile {
    temporary: NamedTempFile,
    path: PathBuf,
}

const HIDDEN: [&str; 2] = [".patterdale-", ".tmp"];

/// Where a file is written before it takes its name.
fn folder_of(path: &Path) -> PathBuf {
    if is_url(path) {
        return std::env::temp_dir();
    }
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")).into()
}

impl AtomicFile {
    /// Starts a file, creating its folder if need be.
    pub fn create(path: &Path) -> Result<Self> {
        // Replacing a symbolic link would leave its target stale.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let folder = &folder_of(&path);
        fs::create_dir_all(folder).failed_to("create", folder)?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(if is_url(&path) { 0o600 } else { 0o666 }));
        let temporary = builder.prefix(HIDDEN[0]).suffix(HIDDEN[1]).tempfile_in(folder).failed_to("create", &path)?;
        // Where there are no locks, `remove_abandoned` cannot take one either.
        let _ = temporary.as_file().try_lock();
        Ok(Self { temporary, path })
    }

    /// Removes the unfinished files that killed processes left beside this one.
    pub fn remove_abandoned(&self) {
        for entry in fs::read_dir(folder_of(&self.path)).into_iter().flatten().flatten() {
            let is_hidden = |name: &str| name.starts_with(HIDDEN[0]) && name.ends_with(HIDDEN[1]);
            // A file that is still empty may be about to be locked.
            let is_abandoned =
                |file: File| file.metadata().is_ok_and(|found| found.len() > 0) && file.try_lock().is_ok();
            if entry.file_name().to_str().is_some_and(is_hidden) && File::open(entry.path()).is_ok_and(is_abandoned) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// Appends bytes, unbuffered.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.temporary.as_file().write_all(bytes).failed_to("write", &self.path)
    }

    /// Appends all that `source` gives, which errors call `name`.
    pub(crate) fn write_from(&mut self, mut source: impl Read, name: &Path) -> Result<()> {
        let mut piece = Vec::new();
        while source.by_ref().take(1 << 20).read_to_end(&mut piece).failed_to("read", name)? > 0 {
            self.write(&piece)?;
            piece.clear();
        }
        Ok(())
    }

    /// Waits until what has been written would survive a power cut.
    pub fn sync(&self) -> Result<()> {
        self.temporary.as_file().sync_all().failed_to("write", &self.path)
    }

    pub(super) fn file(&self) -> &File {
        self.temporary.as_file()
    }

    /// Gives the file its name.
    pub fn commit(self) -> Result<()> {
        if is_url(&self.path) {
            self.remove_abandoned();
            return files::publish(self.temporary.path(), &self.path);
        }
        self.temporary.persist(&self.path).map(drop).map_err(|failure| failure.error).failed_to("write", &self.path)
    }
}

/// Replaces a small file in one step.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write(bytes)?;
    file.commit()
}
