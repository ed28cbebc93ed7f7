//! Whole files and folders, wherever they are: on a disk, or at a URL.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::remote::{self, Download, is_url};
use crate::error::{IoContext, Result};

/// `None` for a file that is not there.
pub(crate) fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub(crate) fn exists(path: &Path) -> Result<bool> {
    if is_url(path) { Ok(if_present(remote::stat(path)).failed_to("open", path)?.is_some()) } else { Ok(path.exists()) }
}

/// A file's size, and when it was last changed, in milliseconds since 1970.
pub(crate) fn size_and_time(path: &Path) -> io::Result<(u64, i64)> {
    if is_url(path) {
        return remote::stat(path).map(|object| (object.size, object.modified));
    }
    let found = path.metadata()?;
    Ok((found.len(), found.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default().as_millis() as i64))
}

pub(crate) fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    Ok(if is_url(path) { Box::new(Download::start(path)?) } else { Box::new(File::open(path)?) })
}

pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.read_to_end(&mut bytes).map(|_| bytes)
}

/// What is directly in a folder, as far as it can be listed. It is for cleaning up.
pub(crate) fn children(folder: &Path) -> Vec<PathBuf> {
    if is_url(folder) {
        let urls = remote::list(folder).into_iter().flatten().map(|object| object.url);
        return urls.filter(|url| url.parent() == Some(folder)).collect();
    }
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Removes a file that may not be there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    if_present(if is_url(path) { remote::remove(path) } else { fs::remove_file(path) }).failed_to("remove", path)?;
    Ok(())
}

/// Removes what it can of a folder of ours. What is left is only in the way.
pub fn discard(folder: &Path) {
    if is_url(folder) {
        remote::list(folder).into_iter().flatten().for_each(|object| drop(remote::remove(&object.url)));
        // HDFS has folders of its own.
        let _ = remote::remove(folder);
    } else {
        let _ = fs::remove_dir_all(folder);
    }
}

/// Gives a local file a new name, or uploads it to one. It appears there whole.
pub(crate) fn publish(from: &Path, to: &Path) -> Result<()> {
    match to.parent() {
        _ if from == to => Ok(()),
        _ if is_url(to) => remote::upload(from, to),
        folder => folder.map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(from, to)),
    }
    .failed_to("write", to)
}

/// Makes the names in a folder survive a power cut.
pub(crate) fn sync_folder(folder: &Path) -> Result<()> {
    if cfg!(unix) && !is_url(folder) {
        File::open(folder).and_then(|folder| folder.sync_all()).failed_to("sync", folder)?;
    }
    Ok(())
}

/// A path that means the same in any working directory.
pub(crate) fn absolute(path: &Path) -> Result<PathBuf> {
    if is_url(path) { Ok(path.into()) } else { std::path::absolute(path).failed_to("open", path) }
}
