//! Groups a collection's files into splits, and notes what would show that they have changed.

use std::collections::HashMap;
use std::fs::Metadata;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::error::{IoContext, Result};
use crate::input;
use crate::input::archive::{ArchiveMember, outermost};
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

/// Each file's size, or 0 for a stream.
pub(super) fn sizes(splits: &[InputSplit]) -> Vec<u64> {
    let of_split = |split: &InputSplit| match &split.stamps {
        Some(stamps) => stamps.iter().map(|stamp| stamp.size).collect(),
        None => vec![0; split.files.len()],
    };
    splits.iter().flat_map(of_split).collect()
}

pub(super) fn splits(files: &[PathBuf], skip_bad: bool) -> Result<Vec<InputSplit>> {
    let members = Vec::from_iter(files.iter().map(|file| ArchiveMember::at(file).ok().flatten()));
    let own_stamp = |file: usize| if members[file].is_some() { Ok(None) } else { stamp_of(&files[file], skip_bad) };
    let mut stamps = remote::askers(files)?.map(files.len(), own_stamp)?;
    // A member changes when its archive does.
    let mut of_archives = HashMap::new();
    for (stamp, member) in stamps.iter_mut().zip(&members) {
        let Some(member) = member else { continue };
        let path = &member.archive.path;
        if !of_archives.contains_key(path) {
            of_archives.insert(path, stamp_of(&outermost(path), skip_bad)?);
        }
        *stamp = of_archives[path].clone().map(|whole| InputStamp { size: member.size(), ..whole });
    }
    let tar_of = |file: usize| members[file].as_ref()?.tar();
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
            && (last.stored_bytes + stamp.size <= split_bytes
                || tar_of(number).is_some_and(|own| Some(own) == tar_of(number - 1)))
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
