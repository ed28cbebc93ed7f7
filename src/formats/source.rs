//! Opens one file of a collection: its compression, its encoding, its line ends and its layout.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use indicatif::ProgressBar;

use super::layout::Layout;
use super::reading::Reading;
use super::{layout, web};
use crate::error::Problem;
use crate::input;
use crate::input::compression::decompress;
use crate::input::{Reader, wrapped};
use crate::schema::Format;

/// How much of a file its format is told from.
pub(super) const HEAD_BYTES: usize = 64 << 10;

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
    /// The format whose records it gives as plain JSON, if it has made them so.
    pub(super) table: Option<&'static str>,
}

impl Source {
    fn peek(mut rest: Reader, charset: Charset) -> Self {
        let mut head = Vec::with_capacity(4 << 10);
        match rest.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head) {
            Ok(HEAD_BYTES) => {}
            Ok(_) => rest = Box::new(io::empty()),
            Err(cause) => rest = Box::new(Failed(Some(cause))),
        }
        Self { head, rest, charset, table: None }
    }

    fn whole(self) -> Reader {
        Box::new(Cursor::new(self.head).chain(self.rest))
    }

    fn decoded(self, encoding: &'static Encoding) -> Self {
        let decoder = DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(self.whole());
        Self::peek(Box::new(decoder), Charset::Decoded)
    }

    /// Starts on some stored bytes, in such a way that ASCII is ASCII and lines end in LF.
    pub(super) fn start(reading: &Reading, path: &Path, stored: Reader, progress: &ProgressBar) -> io::Result<Self> {
        let mut source = Self::peek(decompress(stored)?, Charset::Presumed(reading.encoding()));
        if let table @ Some(_) = input::binary_table(&source.head) {
            let lines = input::table_as_lines(path, &source.head.clone(), source.whole(), progress)?;
            return Ok(Self { table, ..Self::peek(lines, Charset::Decoded) });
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
        Ok(source.unwrapped(reading))
    }

    /// If it is a JSON object around some lists of records, only those.
    fn unwrapped(self, reading: &Reading) -> Self {
        let could_be = matches!(reading.format, None | Some(Format::Json | Format::JsonVectors));
        if !could_be || !self.head.trim_ascii_start().starts_with(b"{") {
            return self;
        }
        let found = wrapped::find_list(&self.head, |key| reading.keys.id_rank(key).is_some());
        let is_in_head = |key: &String| memchr::memmem::find(&self.head, format!("\"{key}\"").as_bytes()).is_some();
        let is_chosen =
            !reading.xml_records.is_empty() && (found.is_some() || reading.xml_records.iter().any(is_in_head));
        let lists = if is_chosen { reading.xml_records.clone() } else { Vec::from_iter(found) };
        if lists.is_empty() {
            return self;
        }
        let keys = reading.keys.clone();
        let charset = self.charset;
        let records = wrapped::unwrapped(self.whole(), lists, move |key| !is_chosen && keys.id_rank(key).is_some());
        Self { table: Some("a list in a JSON object"), ..Self::peek(records, charset) }
    }

    /// Opens the file that is numbered `file` among a collection's `paths`.
    pub(super) fn open(
        reading: &Reading,
        paths: &[PathBuf],
        file: usize,
        stored: Reader,
        progress: &ProgressBar,
    ) -> Result<(Self, Layout), Problem> {
        let mut source =
            Self::start(reading, &paths[file], stored, progress).map_err(|cause| input::read_failure(0, &cause))?;
        let Some(format) = layout::format_of(reading, &paths[file], &source.head)? else {
            // A file that only looks empty or binary because it is damaged must not pass for one that is.
            let read = io::copy(&mut source.rest.take(HEAD_BYTES as u64), &mut io::sink());
            read.map_err(|cause| input::read_failure(source.head.len() as u64, &cause))?;
            return Ok((Self::peek(Box::new(io::empty()), source.charset), Layout::Ignored));
        };
        // Rows are named values, even if the first lacks its id or the table is empty.
        let format = if source.table.is_some() && reading.format.is_none() { Format::Json } else { format };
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
