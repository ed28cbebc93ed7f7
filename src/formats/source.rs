//! Opens one file of a collection: its compression, its encoding, its line ends and its layout.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;

use super::layout::Layout;
use super::reading::Reading;
use super::{layout, trec, web};
use crate::error::Problem;
use crate::input;
use crate::input::compression::decompress;
use crate::input::{Reader, avro};
use crate::schema::Format;

/// How much of a file its format is told from.
const HEAD_BYTES: usize = 64 << 10;
const OVERLAP_BYTES: usize = 1 << 10;

/// What the bytes that a [`Source`] gives are in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Charset {
    /// This encoding, except in pages that declare their own.
    Presumed(&'static Encoding),
    /// UTF-8, by a byte order mark.
    Marked,
    /// UTF-8 that was decoded on the way, with stray bytes already replaced.
    Decoded,
}

/// A read that failed while looking ahead, to be reported when its turn comes.
struct Failed(Option<io::Error>);

impl Read for Failed {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(self.0.take().unwrap_or_else(|| io::ErrorKind::UnexpectedEof.into()))
    }
}

/// Text whose lines end in CR alone, with LF in its place.
struct LineFeeds(Reader);

impl Read for LineFeeds {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(out)?;
        for byte in &mut out[..count] {
            if *byte == b'\r' {
                *byte = b'\n';
            }
        }
        Ok(count)
    }
}

pub(super) struct Source {
    pub(super) head: Vec<u8>,
    pub(super) rest: Reader,
    pub(super) charset: Charset,
}

impl Source {
    fn peek(mut rest: Reader, charset: Charset) -> Self {
        let mut head = Vec::new();
        match rest.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head) {
            Ok(HEAD_BYTES) => {}
            Ok(_) => rest = Box::new(io::empty()),
            Err(cause) => rest = Box::new(Failed(Some(cause))),
        }
        Self { head, rest, charset }
    }

    fn whole(self) -> Reader {
        Box::new(Cursor::new(self.head).chain(self.rest))
    }

    fn decoded(self, encoding: &'static Encoding) -> Self {
        let decoder = DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(self.whole());
        Self::peek(Box::new(decoder), Charset::Decoded)
    }

    /// Starts on some stored bytes, in such a way that ASCII is ASCII and lines end in LF.
    fn start(reading: &Reading, stored: Reader) -> io::Result<Self> {
        let mut source = Self::peek(decompress(stored)?, Charset::Presumed(reading.encoding()));
        if avro::starts(&source.head) {
            return Ok(Self::peek(avro::as_lines(source.whole())?, Charset::Decoded));
        }
        let (encoding, mark) = Encoding::for_bom(&source.head).unwrap_or((reading.encoding(), 0));
        source.head.drain(..mark);
        if mark > 0 {
            source.charset = Charset::Marked;
        }
        if !encoding.is_ascii_compatible() {
            source = source.decoded(encoding);
        }
        if input::has_old_line_ends(&source.head) && reading.format != Some(Format::Whole) {
            let charset = source.charset;
            source = Self::peek(Box::new(LineFeeds(source.whole())), charset);
        }
        Ok(source)
    }

    /// Opens the file that is numbered `file` among a collection's `paths`.
    pub(super) fn open(
        reading: &Reading,
        paths: &[PathBuf],
        file: usize,
        stored: Reader,
    ) -> Result<(Self, Layout), Problem> {
        let mut source = Self::start(reading, stored).map_err(|cause| input::read_failure(0, &cause))?;
        let Some(format) = layout::format_of(reading, &paths[file], &source.head)? else {
            // A file that only looks empty or binary because it is damaged must not pass for one that is.
            let read = io::copy(&mut source.rest.take(HEAD_BYTES as u64), &mut io::sink());
            read.map_err(|cause| input::read_failure(source.head.len() as u64, &cause))?;
            return Ok((Self::peek(Box::new(io::empty()), source.charset), Layout::Ignored));
        };
        source = match (format, source.charset) {
            (Format::Xml, Charset::Marked) => source.decoded(UTF_8),
            (Format::Xml, Charset::Presumed(encoding)) => {
                let declared = web::declared_in_page(&source.head);
                source.decoded(declared.unwrap_or(encoding))
            }
            (Format::Json | Format::Tsv | Format::Csv | Format::Morphline, Charset::Presumed(encoding))
                if encoding != UTF_8 =>
            {
                source.decoded(encoding)
            }
            _ => source,
        };
        let layout = Layout::new(reading, format, paths, file, &source.head)?;
        Ok((source, layout))
    }
}

/// The start of a file, if it holds records. Streams are taken to, since they can be read only once.
pub(super) fn start_of_records(reading: &Reading, path: &Path) -> Option<Vec<u8>> {
    if input::is_stream(path) {
        return Some(Vec::new());
    }
    let opened = input::open_stored(path, &ProgressBar::hidden()).and_then(|stored| Source::start(reading, stored));
    // What cannot be read is reported when it is indexed.
    let Source { head: mut window, mut rest, .. } = opened.ok()?;
    if layout::shows_records(reading, path, &window) {
        return Some(window);
    }
    for _ in 0..crate::input::MAX_RECORD_BYTES / HEAD_BYTES {
        // The end of each window is kept, in case a tag lies across the edge.
        window.drain(..window.len().saturating_sub(OVERLAP_BYTES));
        let count = rest.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut window).ok()?;
        if count == 0 {
            break;
        }
        if trec::occurs_in(&reading.tags, &window) {
            return Some(Vec::new());
        }
    }
    None
}
