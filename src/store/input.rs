//! Users' files, decompressed and decoded.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use indicatif::ProgressBar;

use crate::error::{Error, IoContext, Result};

/// A stream of bytes.
pub type Reader = Box<dyn Read + Send>;

/// Opens a file, undoing whatever compression its first bytes announce.
pub fn open(path: &Path) -> Result<Reader> {
    open_watched(path, &ProgressBar::hidden())
}

/// Like [`open`], advancing `progress` by the bytes of the file as stored.
pub fn open_watched(path: &Path, progress: &ProgressBar) -> Result<Reader> {
    let mut file = BufReader::with_capacity(1 << 17, progress.wrap_read(File::open(path).failed_to("open", path)?));
    let is_gzip = file.fill_buf().failed_to("read", path)?.starts_with(&[0x1f, 0x8b]);
    Ok(if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
}

/// Turns bytes in `encoding`, or in the encoding that their byte order mark names, into UTF-8.
/// Bytes that should be UTF-8 already pass through unchecked.
pub fn transcode(bytes: Reader, encoding: &'static Encoding) -> Reader {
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

/// The error for a read that failed after `offset` decompressed bytes.
pub(crate) fn read_failed(path: &Path, offset: u64, cause: &io::Error) -> Error {
    Error::in_file(
        path,
        format!(
            "cannot be read past byte {offset} of its text ({cause}); if it is truncated or corrupt, fetch it again"
        ),
    )
}

/// The whole text of a file, with stray bytes replaced.
pub fn read_text(path: &Path, encoding: &'static Encoding) -> Result<String> {
    let mut bytes = Vec::new();
    let read = transcode(open(path)?, encoding).read_to_end(&mut bytes);
    read.map_err(|cause| read_failed(path, bytes.len() as u64, &cause))?;
    Ok(String::from_utf8(bytes).unwrap_or_else(|stray| String::from_utf8_lossy(stray.as_bytes()).into_owned()))
}

/// The lines of `text` that hold something, trimmed and numbered from 1. Lines may end in LF, CRLF or CR.
pub fn lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    // Files joined with `cat` keep their byte order marks.
    let trimmed = lines.map(|line| line.trim_start_matches('\u{feff}').trim());
    (1..).zip(trimmed).filter(|(_, line)| !line.is_empty())
}

/// The number of line ends in `bytes`.
pub(crate) fn count_lines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}
