//! Hidden files that belong to a running process, and that others clear away if it is killed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::files;
use super::lock::owner;

const PREFIX: &str = ".patterdale-";

/// Makes a file with Unix's permissions `mode`, which is removed when dropped.
#[cfg_attr(windows, expect(unused_variables))]
pub(crate) fn create(folder: &Path, ending: &str, mode: u32) -> io::Result<NamedTempFile> {
    let prefix = format!("{PREFIX}{}-", owner::this_process());
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    let file = builder.prefix(&prefix).suffix(ending).tempfile_in(folder)?;
    // Where there are no locks, the name has to do.
    #[cfg(unix)]
    super::lock::system::try_lock(file.as_file(), file.path());
    Ok(file)
}

/// On Windows a lock would keep readers out. But a file opens without sharing only if no process has it open.
#[cfg(windows)]
fn is_abandoned(path: &Path, _owner: &str) -> io::Result<bool> {
    std::os::windows::fs::OpenOptionsExt::share_mode(File::options().read(true), 0).open(path).map(|_| true)
}

#[cfg(unix)]
fn is_abandoned(path: &Path, owner: &str) -> io::Result<bool> {
    use std::time::Duration;

    use super::lock::owner::Liveness;
    use super::lock::system::{Attempt, try_lock};

    /// With no locks, only age shows that a file of another machine's is abandoned.
    const GREAT_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

    match owner::liveness(owner) {
        Liveness::Running => return Ok(false),
        Liveness::Ended => return Ok(true),
        Liveness::Unknown => {}
    }
    // NFS locks only files that are open for writing.
    let file = File::options().append(true).open(path)?;
    let metadata = file.metadata()?;
    // A file that is still empty may be about to be locked.
    let attempt = if metadata.len() > 0 { try_lock(&file, path) } else { Attempt::Unsupported };
    Ok(match attempt {
        Attempt::Taken => true,
        Attempt::Busy => false,
        Attempt::Unsupported => metadata.modified()?.elapsed().is_ok_and(|age| age > GREAT_AGE),
    })
}

/// Removes the files with this ending that killed processes left in a folder. Returns the others.
pub(crate) fn sweep(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let mut kept = Vec::new();
    for name in files::names(folder).unwrap_or_default() {
        let Some(owner) = name.strip_prefix(PREFIX).and_then(|rest| rest.strip_suffix(ending)) else { continue };
        let path = folder.join(&name);
        if is_abandoned(&path, owner).unwrap_or(false) {
            let _ = fs::remove_file(path);
        } else {
            kept.push(path);
        }
    }
    kept
}
