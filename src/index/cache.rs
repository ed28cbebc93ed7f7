//! Local copies of a remote index's files. One takes its name only when every page has passed its check.

use std::fs::DirBuilder;
use std::path::Path;

use crate::error::{IoContext, Result};
use crate::store::{AtomicFile, Container, files};

/// Makes a folder that only its owner can read, as the index may be no one else's to see.
pub(super) fn create_private(folder: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).failed_to("create", folder)
}

/// Makes `copy` hold the container at `url`, unless it does.
pub(super) fn fetch(url: &Path, copy: &Path) -> Result<()> {
    if Container::open::<serde::de::IgnoredAny>(copy).is_ok() {
        return Ok(());
    }
    log::info!("fetching {} into {}", url.display(), copy.parent().unwrap_or(copy).display());
    let (source, mut file) = (files::open(url).failed_to("open", url)?, AtomicFile::create(copy)?);
    file.remove_abandoned();
    file.write_from(source, url)?;
    file.sync()?;
    Container::verify_copy(&file, url)?;
    file.commit()
}
