//! Local copies of a remote index's files. One takes its name only when every page has passed its check.

use std::collections::HashSet;
use std::fs::{self, DirBuilder};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use tempfile::NamedTempFile;

use super::location::Location;
use super::manifest::{FileId, Manifest};
use crate::error::{IoContext, Result};
use crate::store::{AtomicFile, Container, LockGuard, files, lock_file, owned};

const PIN: &str = ".pin";

/// How long a reader waits for another to finish tidying.
const PIN_PATIENCE: Duration = Duration::from_secs(60);

/// Makes a folder that only its owner can read, as the index may be no one else's to see.
pub(super) fn create_private(folder: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).failed_to("create", folder)
}

/// Makes `copy` hold the container at `url`, unless it does.
pub(super) fn fetch(url: &Path, copy: &Path) -> Result<()> {
    if is_there(copy) {
        return Ok(());
    }
    log::info!("fetching {} into {}", url.display(), copy.parent().unwrap_or(copy).display());
    let source = files::open(url).failed_to("open", url)?;
    let mut file = AtomicFile::create(copy)?;
    file.remove_abandoned();
    file.write_from(source, url)?;
    file.sync()?;
    Container::verify_copy(&file, url)?;
    // Another process may have fetched it meanwhile, and be reading its copy.
    if is_there(copy) { Ok(()) } else { file.commit() }
}

fn is_there(copy: &Path) -> bool {
    Container::open::<serde::de::IgnoredAny>(copy).is_ok()
}

fn line_for(file: FileId) -> String {
    format!("{}-{:08x}", file.number, file.checksum)
}

fn lines_for(manifest: &Manifest) -> Vec<String> {
    let mut lines = Vec::new();
    for entry in &manifest.segments {
        lines.push(line_for(entry.file));
        if let Some(deleted) = entry.deleted {
            lines.push(line_for(deleted));
        }
    }
    lines
}

/// Keeps pinning and tidying apart.
fn lock(cache: &Location, patience: Duration) -> Option<LockGuard> {
    lock_file(&cache.file("cache.lock"), patience).ok().flatten()
}

/// A list of the cached files that a reader needs. It is removed when the reader has done with them, or has died.
pub(super) struct Pin {
    _list: NamedTempFile,
}

impl Pin {
    /// Pins a manifest's files, before they are fetched. A cache that cannot be written to is read without one.
    pub(super) fn new(cache: &Location, manifest: &Manifest) -> Result<Option<Self>> {
        create_private(&cache.folder)?;
        let _guard = lock(cache, PIN_PATIENCE);
        let write = || {
            let mut list = owned::create(&cache.folder, PIN, 0o600)?;
            writeln!(list, "{}", lines_for(manifest).join("\n"))?;
            // Other machines may share the cache.
            list.as_file().sync_data().map(|()| Self { _list: list })
        };
        Ok(write().ok())
    }
}

/// Removes the cached files that neither `manifest` nor any reader needs.
pub(super) fn tidy(cache: &Location, manifest: &Manifest) {
    let Some(_guard) = lock(cache, Duration::ZERO) else { return };
    let mut needed: HashSet<String> = lines_for(manifest).into_iter().collect();
    for pin in owned::sweep(&cache.folder, PIN) {
        let Ok(list) = files::if_present(fs::read_to_string(pin)) else { return };
        needed.extend(list.unwrap_or_default().lines().map(String::from));
    }
    for (file, path) in cache.data_files() {
        if !needed.contains(&line_for(file)) {
            let _ = files::remove(&path);
        }
    }
}
