//! `collection.spec`: the list of files to index.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::{Error, IoContext, Result};
use crate::store::input;

/// The files that a `collection.spec` lists, in order.
pub fn read(spec: &Path) -> Result<Vec<PathBuf>> {
    if !spec.exists() {
        return Err(Error::in_file(
            spec,
            "no such file; run `patterdale trec_setup CORPUS`, or give the files to index as arguments",
        ));
    }
    let text = input::read_text(spec, encoding_rs::UTF_8)?;
    let mut files = Vec::new();
    for (line, entry) in input::lines(&text).filter(|(_, entry)| !entry.starts_with('#')) {
        files.extend(expand(Path::new(entry)).map_err(|error| Error::at(spec, line, error))?);
    }
    Ok(files)
}

/// The file `entry`, or the files under it in the byte order of their paths.
pub fn expand(entry: &Path) -> Result<Vec<PathBuf>> {
    if !entry.metadata().failed_to("open", entry)?.is_dir() {
        return Ok(vec![entry.into()]);
    }
    let mut files = Vec::new();
    for found in WalkDir::new(entry).follow_links(true) {
        let found = found.map_err(std::io::Error::from).failed_to("list", entry)?;
        if found.file_type().is_file() {
            files.push(found.into_path());
        }
    }
    files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(files)
}
