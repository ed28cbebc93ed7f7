//! Users' files: opened, decompressed and decoded, and the syntaxes that several readers share.

pub(crate) mod avro;
mod bzip2_blocks;
pub(crate) mod compression;
pub(crate) mod dense;
pub(crate) mod json;
mod json_object;
mod lzw;
pub(crate) mod markup;
pub(crate) mod npy;
pub(crate) mod spec;
pub(crate) mod table;
pub(crate) mod xml_tree;

use std::io::{self, Read};
use std::path::Path;

use compression::decompress;
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;
pub(crate) use json_object::{Object, scalar};

use crate::error::{Error, IoContext, Result};

/// The most bytes in one record.
pub(crate) const MAX_RECORD_BYTES: usize = 128 << 20;
/// The most bytes on one line of topics, judgments, a run or settings.
pub(crate) const MAX_LINE_BYTES: usize = 64 << 20;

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
    } else {
        Box::new(progress.wrap_read(crate::store::files::open(path)?))
    })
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
    format!("cannot be read past byte {offset} of its text ({cause}); if it is truncated or corrupt, fetch it again")
}

/// The whole text of a file, with stray bytes replaced.
pub(crate) fn read_text(path: &Path, encoding: &'static Encoding) -> Result<String> {
    const STEP: u64 = 4 << 20;
    let mut reader = transcode(open(path)?, encoding);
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
    Ok(String::from_utf8(bytes).unwrap_or_else(|stray| String::from_utf8_lossy(stray.as_bytes()).into_owned()))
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

/// The number of line ends in `bytes`.
pub(crate) fn count_lines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

/// Whether a file can be read only once.
pub(crate) fn is_stream(path: &Path) -> bool {
    is_standard_input(path) || path.metadata().is_ok_and(|found| !found.is_file())
}
