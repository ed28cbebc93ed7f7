//! The system's own file locks, where they can be relied on.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// What came of asking for a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Attempt {
    Taken,
    Busy,
    /// The file system has no locks, or none that other machines would see.
    Unsupported,
}

/// With these options of Lustre and NFS, a lock is granted without asking the server.
const LOCAL_ONLY: [&str; 4] = ["localflock", "nolock", "local_lock=flock", "local_lock=all"];

static LOCAL_ONLY_MOUNTS: LazyLock<Vec<PathBuf>> =
    LazyLock::new(|| local_only_mounts(&fs::read_to_string("/proc/self/mounts").unwrap_or_default()));

fn local_only_mounts(table: &str) -> Vec<PathBuf> {
    let mut mounts = Vec::new();
    for line in table.lines() {
        let columns: Vec<&str> = line.split(' ').collect();
        if let [_, folder, _, options, ..] = columns[..]
            && options.split(',').any(|option| LOCAL_ONLY.contains(&option))
        {
            mounts.push(folder.replace("\\040", " ").into());
        }
    }
    mounts
}

fn has_only_local_locks(path: &Path) -> bool {
    let is_under_one = |real: PathBuf| LOCAL_ONLY_MOUNTS.iter().any(|mount| real.starts_with(mount));
    !LOCAL_ONLY_MOUNTS.is_empty() && path.canonicalize().is_ok_and(is_under_one)
}

/// Locks `file`, which is open at `path`, without waiting.
pub(crate) fn try_lock(file: &File, path: &Path) -> Attempt {
    if has_only_local_locks(path) {
        return Attempt::Unsupported;
    }
    match file.try_lock() {
        Ok(()) => Attempt::Taken,
        Err(TryLockError::WouldBlock) => Attempt::Busy,
        Err(TryLockError::Error(cause)) if cause.kind() == ErrorKind::Interrupted => Attempt::Busy,
        // File systems say so in many ways: ENOSYS, ENOLCK, EOPNOTSUPP, and Cray's 524.
        Err(TryLockError::Error(_)) => Attempt::Unsupported,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mounts_whose_locks_stay_on_one_machine_are_found() {
        let table = "/dev/sda1 / ext4 rw,relatime 0 0\n\
                     10.0.0.1@tcp:/a /scratch lustre rw,localflock,lazystatfs 0 0\n\
                     10.0.0.1@tcp:/b /projects lustre rw,flock 0 0\n\
                     files:/c /my\\040data nfs rw,vers=3,nolock,local_lock=all 0 0\n\
                     files:/d /home nfs4 rw,local_lock=none 0 0\n";
        assert_eq!(local_only_mounts(table), [Path::new("/scratch"), Path::new("/my data")]);
    }
}
