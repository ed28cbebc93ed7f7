//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::{IoContext, Result};

/// A file that is written under a hidden name and takes its own only on [`commit`](Self::commit).
/// Dropping it leaves whatever was there before.
pub struct AtomicFile {
    temporary: NamedTempFile,
    path: PathBuf,
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl AtomicFile {
    /// Starts a file, creating its folder if need be.
    pub fn create(path: &Path) -> Result<Self> {
        // Replacing a symbolic link would leave its target stale.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let folder = folder_of(&path);
        fs::create_dir_all(folder).failed_to("create", folder)?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let temporary = builder.prefix(".patterdale-").suffix(".tmp").tempfile_in(folder).failed_to("create", &path)?;
        Ok(Self { temporary, path })
    }

    /// Appends bytes, unbuffered.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.temporary.as_file().write_all(bytes).failed_to("write", &self.path)
    }

    /// Waits until what has been written would survive a power cut.
    pub fn sync(&self) -> Result<()> {
        self.temporary.as_file().sync_all().failed_to("write", &self.path)
    }

    /// Gives the file its name.
    pub fn commit(self) -> Result<()> {
        self.temporary.persist(&self.path).map(drop).map_err(|failure| failure.error).failed_to("write", &self.path)
    }
}

/// Replaces a small file in one step.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    file.write(bytes)?;
    file.commit()
}

/// Makes the names in a folder survive a power cut.
pub(crate) fn sync_folder(folder: &Path) -> Result<()> {
    if cfg!(unix) {
        File::open(folder).and_then(|folder| folder.sync_all()).failed_to("sync", folder)?;
    }
    Ok(())
}
