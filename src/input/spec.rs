//! `collection.spec`: the list of files to index.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super as input;
use super::archive::{Archive, ArchiveMember, is_named_as_archive};
use super::dataset::{self, DatasetPart};
use crate::error::{Cure, Error, IoContext, Result, excerpt, problem};
use crate::store::remote::is_url;
use crate::store::{files, path_from, remote, with_slashes};

/// What to do about an entry that names nothing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Missing {
    /// It is an error.
    Refuse,
    /// It stays in the list, for the build to report.
    Keep,
}

/// The files that a `collection.spec` lists, in order.
pub(crate) fn read(spec: &Path, missing: Missing) -> Result<Vec<PathBuf>> {
    remote::check(spec)?;
    if !files::exists(spec)? && !input::is_standard_input(spec) {
        return Err(Error::in_file(spec, problem!["no such file; ", Cure::ListFiles]));
    }
    let text = input::read_text(spec, encoding_rs::UTF_8)?;
    let mut lines = Vec::new();
    let mut entries = Vec::new();
    for (line, entry) in input::lines(&text).filter(|(_, entry)| !entry.starts_with('#')) {
        // No shell has seen these lines.
        let entry = entry.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(entry);
        let in_home = entry.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        entries.push(in_home.unwrap_or_else(|| entry.into()));
        lines.push(line);
    }
    let listed = |entry: usize| expand(&entries[entry], missing).map_err(|error| Error::at(spec, lines[entry], error));
    Ok(remote::askers(&entries)?.map(entries.len(), listed)?.concat())
}

/// The files of documents that `entry` is, matches as a pattern, or holds as a folder or an archive.
pub(crate) fn expand(entry: &Path, missing: Missing) -> Result<Vec<PathBuf>> {
    let entry = &*path_from(entry);
    if let Some(files) = contents(entry, missing)? {
        return Ok(documents_among(entry, files));
    }
    let mut matched = match (entry.metadata(), entry.to_str()) {
        _ if input::is_standard_input(entry) || is_member(entry) => return Ok(vec![entry.into()]),
        _ if is_url(entry) => {
            let files = opened_out(in_order(remote_files(entry, missing)?), missing)?;
            return Ok(if files.iter().all(|file| file.starts_with(entry)) {
                documents_among(entry, files)
            } else {
                files
            });
        }
        (Ok(_), _) => return Ok(vec![entry.into()]),
        (Err(_), Some(pattern)) if pattern.contains(['*', '?', '[']) => matches(pattern)?,
        (Err(_), _) if missing == Missing::Keep => return Ok(vec![entry.into()]),
        (Err(cause), _) => return Err(ArchiveMember::at(entry).err().unwrap_or(cause)).failed_to("open", entry),
    };
    let mut files = Vec::new();
    // A folder's place in byte order is that of its files, whose paths go on with a slash.
    matched.sort_by_cached_key(|found| {
        with_slashes(&if found.is_dir() { found.join("") } else { found.clone() }).into_owned()
    });
    for found in matched {
        files.extend(contents(&found, missing)?.map_or(vec![found.clone()], |own| documents_among(&found, own)));
    }
    // With `**`, both a folder and its files match.
    let mut seen = foldhash::HashSet::default();
    files.retain(|file| seen.insert(file.clone()));
    match missing {
        _ if !files.is_empty() => Ok(files),
        Missing::Keep => Ok(vec![entry.into()]),
        Missing::Refuse => Err(Error::in_file(entry, "this pattern matches no file")),
    }
}

/// The file of topics or of judgments that `entry` is, or holds as a folder or an archive.
pub(crate) fn find(entry: &Path, part: DatasetPart) -> Result<PathBuf> {
    let Some(files) = contents(entry, Missing::Refuse)? else { return Ok(entry.into()) };
    dataset::choose(entry, &files, part).map_err(|problem| Error::in_file(entry, problem))
}

fn is_member(path: &Path) -> bool {
    matches!(ArchiveMember::at(path), Ok(Some(_)))
}

fn in_order(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    files.sort_by(|a, b| with_slashes(a).cmp(&with_slashes(b)));
    // As paths, two keys of S3 that differ by a doubled slash would be equal.
    files.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
    files
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX"
}

/// All the files in a local folder, an archive or a folder of an archive. `None` if `entry` is none of those.
fn contents(entry: &Path, missing: Missing) -> Result<Option<Vec<PathBuf>>> {
    if entry.is_dir() {
        return opened_out(in_order(files_under(entry, missing)?), missing).map(Some);
    }
    let found = match Archive::at(entry) {
        Ok(None) if is_member(entry) => return Ok(None),
        Ok(None) => Archive::around(entry),
        found => found,
    };
    // The build reports it, and goes on.
    let found = if missing == Missing::Keep { Ok(found.unwrap_or(None)) } else { found };
    let Some(archive) = found.failed_to("read", entry)? else { return Ok(None) };
    let mut files = archive.paths();
    files.retain(|file| file.strip_prefix(entry).is_ok_and(|rest| !rest.iter().any(is_hidden)));
    if files.is_empty() && archive.path != entry {
        return Ok(None);
    }
    opened_out(files, missing).map(Some)
}

/// These files, with the members of each archive in its place.
fn opened_out(files: Vec<PathBuf>, missing: Missing) -> Result<Vec<PathBuf>> {
    let mut all = Vec::with_capacity(files.len());
    for file in files {
        match if is_named_as_archive(&file) { contents(&file, missing)? } else { None } {
            Some(members) => all.extend(members),
            None => all.push(file),
        }
    }
    Ok(all)
}

fn documents_among(root: &Path, files: Vec<PathBuf>) -> Vec<PathBuf> {
    let parts = dataset::parts(root, &files);
    let mut documents = Vec::new();
    let mut left_out = Vec::new();
    for (file, part) in files.into_iter().zip(parts) {
        match part {
            None => documents.push(file),
            Some(_) => left_out.push(file.strip_prefix(root).unwrap_or(&file).display().to_string()),
        }
    }
    report_left_out(root, "topic or judgment", left_out);
    documents
}

fn report_left_out(root: &Path, kind: &str, mut names: Vec<String>) {
    if !names.is_empty() {
        names.sort();
        log::info!("{}: leaving out {} {kind} file(s): {}", root.display(), names.len(), excerpt(&names.join(", ")));
    }
}

/// Names that start with `.` or `_` are Hadoop's markers and unfinished files.
fn remote_files(entry: &Path, missing: Missing) -> Result<Vec<PathBuf>> {
    remote::check(entry)?;
    let text = entry.to_string_lossy();
    let wildcard = text.find(['*', '?', '[']);
    // An empty object may only mark a folder.
    let found = remote::stat(entry).ok().filter(|_| !text.ends_with('/'));
    if found.is_some_and(|found| found.size > 0 || remote::list(entry).unwrap_or_default().is_empty()) {
        return Ok(vec![entry.into()]);
    }
    let folder = Path::new(wildcard.map_or(&*text, |at| text[..at].rsplit_once('/').unwrap_or_default().0));
    let pattern = wildcard.map(|_| glob::Pattern::new(text.trim_end_matches('/')));
    let pattern = pattern.transpose().map_err(|cause| Error::in_file(entry, cause))?;
    let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    let is_shown = |url: &PathBuf| {
        let is_hidden = |name: &OsStr| is_hidden(name) || name.as_encoded_bytes().starts_with(b"_");
        let fits = |pattern: &glob::Pattern| {
            let url = url.to_string_lossy();
            let mut ends = url.match_indices('/').map(|(at, _)| at).chain([url.len()]);
            ends.any(|end| pattern.matches_with(&url[..end], options))
        };
        url.strip_prefix(folder).is_ok_and(|rest| !rest.iter().any(is_hidden)) && pattern.as_ref().is_none_or(fits)
    };
    let listed = files::if_present(remote::list(folder)).failed_to("list", entry)?.unwrap_or_default();
    if let Some(hidden) = listed.iter().find(|object| pattern.is_none() && object.size > 0 && !is_shown(&object.url)) {
        log::info!("leaving out {}, and any other name that starts with . or _", hidden.url.display());
    }
    match Vec::from_iter(listed.into_iter().map(|object| object.url).filter(is_shown)) {
        none if none.is_empty() && missing == Missing::Keep => Ok(vec![entry.into()]),
        none if none.is_empty() => Err(Error::in_file(entry, "there is no such file, and none under it")),
        files => Ok(files),
    }
}

fn matches(pattern: &str) -> Result<Vec<PathBuf>> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let found = glob::glob_with(pattern, options).map_err(|cause| Error::in_file(Path::new(pattern), cause))?;
    found.map(|found| found.map_err(std::io::Error::from).failed_to("list", pattern)).collect()
}

fn files_under(folder: &Path, missing: Missing) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut left_out = Vec::new();
    let is_wanted = |entry: &DirEntry| {
        let is_other = entry.depth() > 0 && is_hidden(entry.file_name());
        if is_other {
            left_out.push(entry.file_name().to_string_lossy().into_owned());
        }
        !is_other
    };
    for found in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_wanted) {
        match found {
            Ok(found) if found.file_type().is_file() => files.push(found.into_path()),
            Ok(_) => {}
            Err(cause) => {
                let path = cause.path().unwrap_or(folder).to_owned();
                if missing == Missing::Refuse {
                    return Err(std::io::Error::from(cause)).failed_to("list", path);
                }
                files.push(path);
            }
        }
    }
    report_left_out(folder, "hidden", left_out);
    Ok(files)
}
