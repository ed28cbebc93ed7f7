//! `collection.spec`: the list of files to index.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super as input;
use super::compression::inner_ending;
use crate::error::{Cure, Error, IoContext, Result, excerpt, problem};
use crate::store::remote::is_url;
use crate::store::{files, path_from, remote};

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

/// The file `entry`, or the files that it matches as a pattern or holds as a folder, in the byte order of their paths.
pub(crate) fn expand(entry: &Path, missing: Missing) -> Result<Vec<PathBuf>> {
    let entry = &*path_from(entry);
    let mut files = match (entry.metadata(), entry.to_str()) {
        _ if input::is_standard_input(entry) => vec![entry.into()],
        _ if is_url(entry) => remote_files(entry, missing)?,
        (Ok(found), _) if found.is_dir() => files_under(entry, missing)?,
        (Ok(_), _) => vec![entry.into()],
        (Err(_), Some(pattern)) if pattern.contains(['*', '?', '[']) => match matches(pattern, missing)? {
            none if none.is_empty() && missing == Missing::Keep => vec![entry.into()],
            none if none.is_empty() => return Err(Error::in_file(entry, "this pattern matches no file")),
            files => files,
        },
        (Err(_), _) if missing == Missing::Keep => vec![entry.into()],
        (Err(cause), _) => return Err(cause).failed_to("open", entry),
    };
    files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    // As paths, two keys of S3 that differ by a doubled slash would be equal.
    files.dedup_by(|a, b| a.as_os_str() == b.as_os_str());
    Ok(files)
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
        let is_hidden = |name: &OsStr| matches!(name.as_encoded_bytes(), [b'.' | b'_', ..]);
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
    let urls: Vec<PathBuf> = listed.into_iter().map(|object| object.url).filter(is_shown).collect();
    let is_other = |url: &PathBuf| {
        let is_beside = |part: &Path| {
            let names = urls.iter().flat_map(|other| other.ancestors()).filter(|other| other.parent() == part.parent());
            is_beside_corpus(part, || names.map(PathBuf::from).collect())
        };
        let is_other = pattern.is_none() && url.ancestors().take_while(|&part| part != folder).any(is_beside);
        if is_other {
            log::info!("leaving out {}, which holds topics or judgments", url.display());
        }
        is_other
    };
    match urls.iter().filter(|url| !is_other(url)).cloned().collect::<Vec<_>>() {
        none if none.is_empty() && missing == Missing::Keep => Ok(vec![entry.into()]),
        none if none.is_empty() => Err(Error::in_file(entry, "there is no such file, and none under it")),
        files => Ok(files),
    }
}

fn matches(pattern: &str, missing: Missing) -> Result<Vec<PathBuf>> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let mut files = Vec::new();
    for found in glob::glob_with(pattern, options).map_err(|cause| Error::in_file(Path::new(pattern), cause))? {
        let found = found.map_err(std::io::Error::from).failed_to("list", pattern)?;
        if found.is_dir() {
            files.extend(files_under(&found, missing)?);
        } else {
            files.push(found);
        }
    }
    Ok(files)
}

/// A downloaded test collection has its topics and judgments beside its documents, and in the same formats.
fn is_beside_corpus(path: &Path, siblings: impl FnOnce() -> Vec<PathBuf>) -> bool {
    let words = |name: &OsStr| {
        name.to_string_lossy().to_lowercase().split(|c: char| !c.is_alphabetic()).map(String::from).collect::<Vec<_>>()
    };
    let is_table = |path: &Path| ["tsv", "csv", "json", "jsonl"].contains(&&*inner_ending(path));
    // Prose may have any word in its name, so only a table is told by a word after the first.
    let is_named = |path: &Path, kinds: &[&str]| {
        let words = words(path.file_name().unwrap_or_default());
        words.iter().take(if is_table(path) { usize::MAX } else { 1 }).any(|word| kinds.contains(&&**word))
    };
    let is_query = |path: &Path| is_named(path, &["queries", "qrels", "topics"]);
    let is_corpus = |path: &Path| {
        let kinds: &[&str] =
            if is_table(path) { &["corpus", "collection", "docs", "passages"] } else { &["corpus", "collection"] };
        is_named(path, kinds) && !is_query(path)
    };
    is_query(path) && siblings().iter().any(|other| is_corpus(other))
}

fn files_under(folder: &Path, missing: Missing) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut left_out = Vec::new();
    let is_wanted = |entry: &DirEntry| {
        let siblings = || entry.path().parent().map(files::children).unwrap_or_default();
        let is_other = entry.depth() > 0
            && (entry.file_name().as_encoded_bytes().starts_with(b".") || is_beside_corpus(entry.path(), siblings));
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
    if !left_out.is_empty() {
        left_out.sort();
        let count = left_out.len();
        let names = excerpt(&left_out.join(", "));
        log::info!("{}: leaving out {count} hidden, topic or judgment file(s): {names}", folder.display());
    }
    Ok(files)
}
