//! Whole files and folders, wherever they are: on a disk, or at a URL.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::address::path_from;
use super::remote;
use super::remote::{Download, is_url};
use crate::error::{IoContext, Result};

/// `None` for a file that is not there.
pub(crate) fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub(crate) fn exists(path: &Path) -> Result<bool> {
    let path = &path_from(path);
    if is_url(path) { Ok(if_present(remote::stat(path)).failed_to("open", path)?.is_some()) } else { Ok(path.exists()) }
}

/// A file's size, and when it was last changed, in milliseconds since 1970.
pub(crate) fn size_and_time(path: &Path) -> io::Result<(u64, i64)> {
    let path = &path_from(path);
    if is_url(path) {
        return remote::stat(path).map(|object| (object.size, object.modified));
    }
    let found = path.metadata()?;
    let since_1970 = found.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
    Ok((found.len(), since_1970.as_millis() as i64))
}

pub(crate) fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    let path = &path_from(path);
    Ok(if is_url(path) { Box::new(Download::start(path)?) } else { Box::new(File::open(path)?) })
}

pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let path = &path_from(path);
    if is_url(path) { remote::read_whole(path) } else { fs::read(path) }
}

/// The names of what is directly in a folder, which may be missing. Of a remote folder, they are only its files'.
pub(crate) fn names(folder: &Path) -> io::Result<Vec<String>> {
    if is_url(folder) {
        let objects = if_present(remote::list_own(folder))?.unwrap_or_default();
        let names = objects.iter().filter_map(|object| object.url.file_name()?.to_str());
        return Ok(names.map(String::from).collect());
    }
    let Some(entries) = if_present(fs::read_dir(folder))? else { return Ok(Vec::new()) };
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    Ok(if_present(names.collect())?.unwrap_or_default())
}

/// The names of the folders that are directly in one, which may be missing. A remote one counts only if it has files.
pub(crate) fn folder_names(folder: &Path) -> io::Result<BTreeSet<String>> {
    if !is_url(folder) {
        return Ok(names(folder)?.into_iter().filter(|name| folder.join(name).is_dir()).collect());
    }
    let outermost = |file: &Path| Some(file.parent()?.strip_prefix(folder).ok()?.iter().next()?.to_str()?.to_owned());
    Ok(if_present(remote::list(folder))?.iter().flatten().filter_map(|object| outermost(&object.url)).collect())
}

/// What is directly in a folder, as far as it can be listed. It is for cleaning up.
pub(crate) fn children(folder: &Path) -> Vec<PathBuf> {
    names(folder).unwrap_or_default().iter().map(|name| folder.join(name)).collect()
}

/// Removes a file that may not be there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    if_present(if is_url(path) { remote::remove(path) } else { fs::remove_file(path) }).failed_to("remove", path)?;
    Ok(())
}

/// Removes what it can of a folder of ours. What is left is only in the way.
pub(crate) fn discard(folder: &Path) {
    let _ = if is_url(folder) { remote::remove_folder(folder) } else { fs::remove_dir_all(folder) };
}

/// Removes a folder if nothing is in it. S3 has no folders.
pub(crate) fn remove_if_empty(folder: &Path) {
    if !remote::is_in_s3(folder) {
        let _ = if is_url(folder) { remote::remove(folder) } else { fs::remove_dir(folder) };
    }
}

/// Gives a local file a new name, or uploads it to one. It appears there whole.
pub(crate) fn publish(from: &Path, to: &Path) -> Result<()> {
    if from == to {
        return Ok(());
    }
    if is_url(to) {
        return remote::upload(from, to).failed_to("write", to);
    }
    if let Some(folder) = to.parent() {
        fs::create_dir_all(folder).failed_to("write", to)?;
    }
    fs::rename(from, to).failed_to("write", to)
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

/// The folder for all that can be fetched or worked out again.
pub(crate) fn cache_folder() -> Result<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").filter(|value| !value.is_empty()).map(PathBuf::from);
    let caches = named.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let caches =
        caches.ok_or_else(|| crate::error::Error::invalid("there is no folder for a cache; set XDG_CACHE_HOME"))?;
    Ok(caches.join("patterdale"))
}
