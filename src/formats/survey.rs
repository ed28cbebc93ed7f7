//! Whether a collection's files hold records or are documents, which they decide together.

use std::io::Read;
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;

use super::reading::Reading;
use super::source::{HEAD_BYTES, Source};
use super::{layout, trec, whole};
use crate::error::{Cure, problem};
use crate::input::archive::ArchiveMember;
use crate::input::compression::inner_ending;
use crate::input::{self, MAX_RECORD_BYTES};
use crate::schema::Format;

/// So many files stand for a larger collection, besides the largest.
const SAMPLED_FILES: usize = 512;
const LARGEST_FILES: usize = 8;
/// If so many from all over a collection hold records, no more are looked at.
const ENOUGH_FILES: usize = 16;
const OVERLAP_BYTES: usize = 1 << 10;

enum FileContents {
    /// With the start of the file. A few lines with tabs are no sure sign.
    Records {
        head: Vec<u8>,
        is_sure: bool,
    },
    Prose,
    /// It describes the others, is not text, or cannot be read. That is reported when it is indexed.
    Other,
}

fn start(reading: &Reading, path: &Path) -> Option<Source> {
    let progress = &ProgressBar::hidden();
    input::open_stored(path, progress).and_then(|stored| Source::start(reading, path, stored, progress)).ok()
}

fn contents(reading: &Reading, path: &Path) -> FileContents {
    let records = |head| FileContents::Records { head, is_sure: true };
    // A stream can be read only once.
    if input::is_stream(path) {
        return records(Vec::new());
    }
    let Some(Source { head: mut window, mut rest, table, .. }) =
        start(reading, path).filter(|_| !input::is_documentation(path))
    else {
        return FileContents::Other;
    };
    match layout::sniff(reading, path, &window) {
        Some(Format::Tsv | Format::Csv) => {
            let is_sure = window.len() == HEAD_BYTES || ["tsv", "tab", "csv"].contains(&&*inner_ending(path));
            return FileContents::Records { head: window, is_sure };
        }
        Some(_) => return records(window),
        None if table.is_some() => return records(window),
        None if !whole::is_readable(path, &window) => return FileContents::Other,
        None => {}
    }
    // Prose of any length may come before the first TREC document.
    for _ in 0..MAX_RECORD_BYTES / HEAD_BYTES {
        // The end of each window is kept, in case a tag lies across the edge.
        window.drain(..window.len().saturating_sub(OVERLAP_BYTES));
        if rest.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut window).unwrap_or(0) == 0 {
            break;
        }
        if trec::occurs_in(&reading.tags, &window) {
            return records(Vec::new());
        }
    }
    FileContents::Prose
}

/// The numbers of the files to look at. Any first few are spread over the collection.
fn sample(files: &[PathBuf], sizes: &[u64]) -> Vec<usize> {
    let is_at_hand = |&file: &usize| ArchiveMember::at(&files[file]).ok().flatten().is_none_or(|own| own.is_at_hand());
    let mut all = Vec::from_iter((0..files.len()).filter(|file| *file == 0 || is_at_hand(file)));
    all.sort_unstable_by_key(|file| file.reverse_bits());
    if let Some(rest) = all.get_mut(SAMPLED_FILES..) {
        rest.sort_unstable_by_key(|&file| std::cmp::Reverse(sizes[file]));
    }
    all.truncate(SAMPLED_FILES + LARGEST_FILES);
    all
}

/// The start of the first file of records, unless both most files and most bytes are prose.
pub(super) fn first_records(reading: &Reading, files: &[PathBuf], sizes: &[u64]) -> Option<Vec<u8>> {
    let sample = sample(files, sizes);
    let mut first: Option<(usize, Vec<u8>)> = None;
    let [mut record_files, mut prose_files] = [0; 2];
    let [mut record_bytes, mut prose_bytes] = [0; 2];
    for &file in &sample {
        match contents(reading, &files[file]) {
            FileContents::Records { head, is_sure } => {
                record_files += 1;
                record_bytes += if input::is_stream(&files[file]) { 1 << 50 } else { sizes[file] * u64::from(is_sure) };
                first = first.filter(|(earlier, _)| *earlier < file).or(Some((file, head)));
            }
            FileContents::Prose => {
                prose_files += 1;
                prose_bytes += sizes[file];
            }
            FileContents::Other => {}
        }
        if record_files == ENOUGH_FILES && prose_files == 0 {
            break;
        }
    }
    let (file, head) = first?;
    let unseen_share = (files.len() / sample.len()) as u64;
    if record_files >= prose_files || record_bytes >= prose_bytes.saturating_mul(unseen_share) {
        return Some(head);
    }
    let format = layout::sniff(reading, &files[file], &head).unwrap_or(Format::Trec);
    let fact =
        format!("{} looks like records, but most files are prose; to index only records, ", files[file].display());
    log::warn!("{}", problem![fact, Cure::ReadAs(format)].reported());
    None
}

/// The start of the first file that is no documentation, with room for a record that has a large vector.
pub(super) fn long_head(reading: &Reading, files: &[PathBuf]) -> Option<Vec<u8>> {
    const MORE_BYTES: u64 = 256 << 10;
    let path = files.iter().find(|path| !input::is_documentation(path)).filter(|path| !input::is_stream(path))?;
    let Source { mut head, rest, .. } = start(reading, path)?;
    // What cannot be read is reported when it is indexed.
    let _ = rest.take(MORE_BYTES).read_to_end(&mut head);
    Some(head)
}
