//! Users' files: opened, decompressed and decoded, and the syntaxes that several readers share.

pub(crate) mod archive;
pub(crate) mod avro;
mod bzip2_blocks;
pub(crate) mod compression;
pub(crate) mod dataset;
pub(crate) mod dense;
pub(crate) mod json;
mod json_object;
mod lzw;
pub(crate) mod markup;
pub(crate) mod names;
pub(crate) mod npy;
pub(crate) mod parquet;
mod piped;
pub(crate) mod rows;
pub(crate) mod spec;
pub(crate) mod table;
pub(crate) mod tagged;
pub(crate) mod wrapped;
pub(crate) mod xml_tree;

use std::io::{self, Cursor, Read};
use std::path::Path;

use archive::ArchiveMember;
use bytes::Bytes;
use compression::{decompress, inner_ending, without_compression};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;
pub(crate) use json_object::{Object, scalar};

use crate::error::{Error, IoContext, Result};

/// The most bytes in one record.
pub(crate) const MAX_RECORD_BYTES: usize = 128 << 20;
/// The most bytes on one line of topics, judgments, a run or settings.
pub(crate) const MAX_LINE_BYTES: usize = 64 << 20;

/// The most bytes of a zip or Parquet file that is not on a disk as it is, and so must be held in memory.
const MAX_HELD_BYTES: u64 = 2 << 30;

/// A stream of bytes.
pub(crate) type Reader = Box<dyn Read + Send>;

/// Whether a path is `-`, which stands for standard input.
pub(crate) fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Opens a file, undoing whatever compression its first bytes announce.
pub(crate) fn open(path: &Path) -> Result<Reader> {
    decompress(open_stored(path, &ProgressBar::hidden()).failed_to("open", path)?)
        .map_err(|cause| Error::in_file(path, read_failure(0, &cause)))
}

/// Opens a file as it is stored. Reading it advances `progress`.
pub(crate) fn open_stored(path: &Path, progress: &ProgressBar) -> io::Result<Reader> {
    if path.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    Ok(if is_standard_input(path) {
        Box::new(io::stdin())
    } else if let Some(member) = ArchiveMember::at(path)? {
        Box::new(progress.wrap_read(member.open()?))
    } else {
        Box::new(progress.wrap_read(crate::store::files::open(path)?))
    })
}

/// All of a file that starts with `head`, for formats that are read from their end. `bytes` gives the same more slowly.
fn whole_file(path: &Path, head: &[u8], bytes: Reader) -> io::Result<Bytes> {
    if path.is_file() {
        let map = crate::store::map_open_file(&std::fs::File::open(path)?)?;
        if map.starts_with(head) {
            return Ok(Bytes::from_owner(map));
        }
    }
    let mut held = Vec::new();
    if bytes.take(MAX_HELD_BYTES + 1).read_to_end(&mut held)? as u64 > MAX_HELD_BYTES {
        let limit = MAX_HELD_BYTES >> 30;
        return Err(io::Error::other(format!(
            "past {limit} GiB, such a file must lie on a disk by itself; put it there"
        )));
    }
    Ok(held.into())
}

/// The name of the binary format of a table that starts with `head`, if it is one.
pub(crate) fn binary_table(head: &[u8]) -> Option<&'static str> {
    avro::starts(head).then_some("Avro").or(parquet::starts(head).then_some("Parquet"))
}

/// A [binary table](binary_table) as a line of JSON for each row. `bytes` are all of its own.
pub(crate) fn table_as_lines(path: &Path, head: &[u8], bytes: Reader, progress: &ProgressBar) -> io::Result<Reader> {
    if avro::starts(head) {
        return avro::as_lines(bytes);
    }
    let progress = if path.is_file() { progress.clone() } else { ProgressBar::hidden() };
    parquet::as_lines(whole_file(path, head, bytes)?, progress)
}

/// Files that describe a collection. They often quote a record as an example.
pub(crate) fn is_documentation(path: &Path) -> bool {
    let ending = inner_ending(path);
    let path = without_compression(path);
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_prose = ["", "txt", "md", "rst", "htm", "html", "doc", "pdf", "1st"].contains(&&*ending);
    let is_notice = stem.starts_with("readme") || ["readchg", "readfrcg", "license"].contains(&&*stem);
    ["dtd", "readme"].contains(&&*ending) || stem.starts_with("dataset_info") || is_prose && is_notice
}

/// Opens a file as UTF-8. An XML declaration comes before `encoding`.
fn open_text(path: &Path, encoding: &'static Encoding) -> Result<Reader> {
    const HEAD_BYTES: u64 = 256;
    let fault = |cause| Error::in_file(path, read_failure(0, &cause));
    let mut rest = open(path)?;
    let mut head = Vec::new();
    rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(fault)?;
    let whole = Box::new(Cursor::new(head.clone()).chain(rest));
    if binary_table(&head).is_some() {
        return table_as_lines(path, &head, whole, &ProgressBar::hidden()).map_err(fault);
    }
    let start = String::from_utf8_lossy(&head);
    let declaration = start.trim_start().strip_prefix("<?xml").and_then(|rest| rest.split_once("?>"));
    let label = declaration.and_then(|(attributes, _)| markup::attribute(attributes, "encoding"));
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    let declared = label.and_then(|label| Encoding::for_label(label.as_bytes())).map(Encoding::output_encoding);
    Ok(transcode(whole, declared.unwrap_or(encoding)))
}

/// Turns bytes in `encoding`, or in the encoding that their byte order mark names, into UTF-8.
/// Bytes that should be UTF-8 already pass through unchecked.
fn transcode(bytes: Reader, encoding: &'static Encoding) -> Reader {
    let declared = (encoding != UTF_8).then_some(encoding);
    Box::new(
        DecodeReaderBytesBuilder::new()
            .encoding(declared)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes),
    )
}

/// What to say of a read that failed after `offset` decompressed bytes.
pub(crate) fn read_failure(offset: u64, cause: &io::Error) -> String {
    // Such a file is whole, and its message has the cure.
    if cause.kind() == io::ErrorKind::Unsupported {
        return cause.to_string();
    }
    format!("cannot be read past byte {offset} of its text ({cause}); if it is truncated or corrupt, fetch it again")
}

/// The whole text of a file, with stray bytes replaced, and with LF if its lines end in CR alone.
pub(crate) fn read_text(path: &Path, encoding: &'static Encoding) -> Result<String> {
    const STEP: u64 = 4 << 20;
    let mut reader = open_text(path, encoding)?;
    let mut bytes = Vec::new();
    let mut line_start = 0;
    loop {
        let before = bytes.len();
        let read = reader.by_ref().take(STEP).read_to_end(&mut bytes);
        let count = read.map_err(|cause| Error::in_file(path, read_failure(bytes.len() as u64, &cause)))?;
        let line_end = memchr::memchr2(b'\n', b'\r', &bytes[before..]).map_or(bytes.len(), |end| before + end);
        if line_end - line_start > MAX_LINE_BYTES {
            let problem = format!("this line is longer than {} MiB; is it the right file?", MAX_LINE_BYTES >> 20);
            return Err(Error::at(path, 1 + count_lines(&bytes[..line_start]), problem));
        }
        line_start = memchr::memrchr2(b'\n', b'\r', &bytes[before..]).map_or(line_start, |end| before + end + 1);
        if (count as u64) < STEP {
            break;
        }
    }
    if let Some(at) = memchr::memchr(0, &bytes) {
        let problem = "this is not text, since it has zero bytes; save it as UTF-8, or fetch it again";
        return Err(Error::at(path, 1 + count_lines(&bytes[..at]), problem));
    }
    let text = String::from_utf8(bytes).unwrap_or_else(|stray| String::from_utf8_lossy(stray.as_bytes()).into_owned());
    Ok(if has_old_line_ends(text.as_bytes()) { text.replace('\r', "\n") } else { text })
}

/// The lines of `text` that hold something, trimmed and numbered from 1. Lines may end in LF, CRLF or CR.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    // Files joined with `cat` keep their byte order marks.
    let trimmed = lines.map(|line| line.trim_start_matches('\u{feff}').trim());
    (1..).zip(trimmed).filter(|(_, line)| !line.is_empty())
}

/// Whether the first line, and most others, end in CR alone.
pub(crate) fn has_old_line_ends(bytes: &[u8]) -> bool {
    let Some(first_end) = memchr::memchr2(b'\r', b'\n', bytes) else { return false };
    let after_returns = bytes[first_end..].iter().find(|&&byte| byte != b'\r');
    let first_is_old = after_returns != Some(&b'\n');
    first_is_old && memchr::memchr_iter(b'\r', bytes).count() as u64 > count_lines(bytes)
}

/// Gives the line of each of some places in a text. One before the last gets the last one's line.
pub(crate) fn line_counter(text: &str) -> impl FnMut(usize) -> u64 {
    let mut line = 1;
    let mut counted = 0;
    move |offset| {
        line += count_lines(&text.as_bytes()[counted..offset.max(counted)]);
        counted = offset.max(counted);
        line
    }
}

/// Where `part`, which is a slice of `text`, starts.
pub(crate) fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// The number of line ends in `bytes`.
pub(crate) fn count_lines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

/// Whether a file can be read only once.
pub(crate) fn is_stream(path: &Path) -> bool {
    is_standard_input(path) || path.metadata().is_ok_and(|found| !found.is_file())
}
