//! Groups a collection's files into splits, and notes what would show that they have changed.

use std::fs::Metadata;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::error::{IoContext, Result};
use crate::input;
use crate::store::remote::is_url;
use crate::store::{digest, files, remote};

/// Small files are grouped until a split has this many bytes, so that runs are not tiny.
const SPLIT_BYTES: u64 = 4 << 20;
/// In a large collection splits grow, so that there are about this many at most: a reducer keeps every one open.
const SPLITS: u64 = 2048;

/// The input of one map task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct InputSplit {
    pub(crate) files: Range<usize>,
    pub(crate) stored_bytes: u64,
    /// One for each file. A stream has none.
    pub(super) stamps: Option<Vec<InputStamp>>,
}

/// What shows whether a file has changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct InputStamp {
    size: u64,
    version: InputVersion,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum InputVersion {
    /// A program can put a file's time of modification back, but not its time of change.
    Local { modified: Duration, changed: Duration, inode: u64 },
    /// A digest of the store's tag.
    Remote(String),
}

fn local_stamp(file: &Metadata) -> InputStamp {
    let modified = file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    #[cfg(unix)]
    let version = {
        use std::os::unix::fs::MetadataExt;
        let changed = Duration::new(file.ctime() as u64, file.ctime_nsec() as u32);
        InputVersion::Local { modified, changed, inode: file.ino() }
    };
    #[cfg(not(unix))]
    let version = InputVersion::Local { modified, changed: Duration::ZERO, inode: 0 };
    InputStamp { size: file.len(), version }
}

/// A stream or a missing file has none.
fn stamp_of(path: &Path, skip_bad: bool) -> Result<Option<InputStamp>> {
    if is_url(path) {
        let found = if skip_bad { files::if_present(remote::stat(path)) } else { remote::stat(path).map(Some) };
        let Some(object) = found.failed_to("open", path)? else { return Ok(None) };
        let Some(tag) = object.tag else { return Ok(None) };
        return Ok(Some(InputStamp { size: object.size, version: InputVersion::Remote(digest(tag.as_bytes())) }));
    }
    if input::is_standard_input(path) {
        return Ok(None);
    }
    let file = match path.metadata() {
        Err(_) if skip_bad => return Ok(None),
        found => found.failed_to("open", path)?,
    };
    Ok(file.is_file().then(|| local_stamp(&file)))
}

pub(super) fn splits(files: &[PathBuf], skip_bad: bool) -> Result<Vec<InputSplit>> {
    let stamps = remote::askers(files)?.map(files.len(), |file| stamp_of(&files[file], skip_bad))?;
    let total: u64 = stamps.iter().flatten().map(|stamp| stamp.size).sum();
    let split_bytes = (total / SPLITS).next_power_of_two().max(SPLIT_BYTES);
    let mut splits = Vec::<InputSplit>::new();
    for (number, stamp) in stamps.into_iter().enumerate() {
        let files = number..number + 1;
        let Some(stamp) = stamp else {
            splits.push(InputSplit { files, stored_bytes: 0, stamps: None });
            continue;
        };
        if let Some(last) = splits.last_mut()
            && let Some(stamps) = &mut last.stamps
            && last.stored_bytes + stamp.size <= split_bytes
        {
            last.files.end = files.end;
            last.stored_bytes += stamp.size;
            stamps.push(stamp);
        } else {
            splits.push(InputSplit { files, stored_bytes: stamp.size, stamps: Some(vec![stamp]) });
        }
    }
    Ok(splits)
}
