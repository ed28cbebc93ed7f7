//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::remote::is_url;
use super::{files, owned};
use crate::error::{IoContext, Result};

/// A file that is written under a hidden name and takes its own only on [`commit`](Self::commit).
/// Dropping it leaves whatever was there before.
pub(crate) struct AtomicFile {
    temporary: NamedTempFile,
    path: PathBuf,
}

const UNFINISHED: &str = ".tmp";
const PIECE_BYTES: u64 = 1 << 20;

/// Where a file is written before it takes its name.
fn folder_of(path: &Path) -> PathBuf {
    if is_url(path) {
        return std::env::temp_dir();
    }
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")).into()
}

impl AtomicFile {
    /// Starts a file, creating its folder if need be.
    pub(crate) fn create(path: &Path) -> Result<Self> {
        // Replacing a symbolic link would leave its target stale.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let folder = &folder_of(&path);
        fs::create_dir_all(folder).failed_to("create", folder)?;
        let mode = if is_url(&path) { 0o600 } else { 0o666 };
        let temporary = owned::create(folder, UNFINISHED, mode).failed_to("create", &path)?;
        Ok(Self { temporary, path })
    }

    /// Removes the unfinished files that killed processes left beside this one.
    pub(crate) fn remove_abandoned(&self) {
        owned::sweep(&folder_of(&self.path), UNFINISHED);
    }

    /// Appends bytes, unbuffered.
    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.temporary.as_file().write_all(bytes).failed_to("write", &self.path)
    }

    /// Appends all that `source` gives, which errors call `name`.
    pub(crate) fn write_from(&mut self, mut source: impl Read, name: &Path) -> Result<()> {
        let mut piece = Vec::new();
        while source.by_ref().take(PIECE_BYTES).read_to_end(&mut piece).failed_to("read", name)? > 0 {
            self.write(&piece)?;
            piece.clear();
        }
        Ok(())
    }

    /// Waits until what has been written would survive a power cut.
    pub(crate) fn sync(&self) -> Result<()> {
        self.temporary.as_file().sync_all().failed_to("write", &self.path)
    }

    pub(crate) fn file(&self) -> &File {
        self.temporary.as_file()
    }

    /// Gives the file its name.
    pub(crate) fn commit(self) -> Result<()> {
        if is_url(&self.path) {
            self.remove_abandoned();
            return files::publish(self.temporary.path(), &self.path);
        }
        // On Windows, `persist` cannot replace a file that somebody has open, and `rename` can.
        let (_held, hidden) = self.temporary.keep().map_err(|failure| failure.error).failed_to("write", &self.path)?;
        fs::rename(&hidden, &self.path).inspect_err(|_| drop(fs::remove_file(&hidden))).failed_to("write", &self.path)
    }
}

/// Replaces a small file in one step.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write(bytes)?;
    file.commit()
}
