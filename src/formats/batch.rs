//! Cuts files into batches of whole records.

use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use indicatif::ProgressBar;

use super::layout::Layout;
use super::parser::DocumentParser;
use super::reading::Reading;
use super::records::{Finding, Notes, Place, Records};
use super::source::{Charset, Source};
use crate::document::Document;
use crate::error::{Error, IoContext, Result};
use crate::input;
use crate::input::{MAX_RECORD_BYTES, Reader, count_lines};
use crate::parallel::lock;
use crate::store::remote::is_url;

/// Small reads are counted while they are still in the cache. They are all of one size, so that how
/// much a damaged file gives does not depend on the size of batches.
const READ_BYTES: usize = 1 << 18;

/// Documents that a program hands over, in place of a file. An error ends the build.
pub type DocumentStream = Box<dyn Iterator<Item = Result<Document<'static>>> + Send>;

/// Consecutive records of one file.
struct Stretch {
    layout: Arc<Layout>,
    charset: Charset,
    bytes: Range<usize>,
    ends_file: bool,
}

/// Whole records from one or more files.
#[derive(Default)]
pub struct Batch {
    buffer: Vec<u8>,
    filled: usize,
    /// What was read, or why the file could not be read from there on.
    parts: Vec<(Place, Result<Stretch, String>)>,
    /// What was handed over. A document's line is its number.
    documents: Vec<(Place, Document<'static>)>,
}

impl Batch {
    /// The size of the records in bytes.
    pub fn size(&self) -> usize {
        self.filled
    }

    /// Calls `emit` with each record in order.
    pub fn for_each_record(
        &self,
        reading: &Reading,
        paths: &[PathBuf],
        mut emit: impl FnMut(Place, Finding) -> Result<()>,
    ) -> Result<Notes> {
        let mut document = reading.empty_document();
        let mut notes = Notes::default();
        let mut parser = DocumentParser::new(reading);
        for (place, given) in &self.documents {
            let mut records = Records {
                reading,
                path: &paths[place.file],
                charset: Charset::Decoded,
                ends_file: false,
                document: &mut document,
                place: *place,
                counted: 0,
                notes: &mut notes,
                emit: &mut emit,
            };
            parser.accept(given, &mut records)?;
        }
        parser.report(&mut notes);
        for (place, part) in &self.parts {
            let stretch = match part {
                Ok(stretch) => stretch,
                Err(problem) => {
                    emit(*place, Finding::Unreadable(problem.clone()))?;
                    continue;
                }
            };
            let bytes = &self.buffer[stretch.bytes.clone()];
            if stretch.charset == Charset::Decoded {
                notes.stray_bytes += memchr::memmem::find_iter(bytes, "\u{fffd}").count() as u64;
            }
            let mut records = Records {
                reading,
                path: &paths[place.file],
                charset: stretch.charset,
                ends_file: stretch.ends_file,
                document: &mut document,
                place: *place,
                counted: 0,
                notes: &mut notes,
                emit: &mut emit,
            };
            stretch.layout.read(bytes, &mut records)?;
        }
        Ok(Notes { switches_seen: document.switches_seen, ..notes })
    }

    fn room(&mut self, bytes: usize) -> &mut [u8] {
        self.buffer.resize(self.buffer.len().max(self.filled + bytes), 0);
        &mut self.buffer[self.filled..][..bytes]
    }
}

struct OpenFile {
    reader: Reader,
    layout: Arc<Layout>,
    charset: Charset,
    /// Where `leftover` starts.
    place: Place,
    /// What has been read, and is in no batch yet.
    leftover: Vec<u8>,
    bytes_read: u64,
    lines_read: u64,
}

impl OpenFile {
    /// Gives `batch` its bytes from `start` up to `end`, and takes back those after.
    fn hand_over(&mut self, batch: &mut Batch, start: usize, end: usize, ends_file: bool) {
        let stretch = Stretch { layout: Arc::clone(&self.layout), charset: self.charset, bytes: start..end, ends_file };
        batch.parts.extend((ends_file || end > start).then_some((self.place, Ok(stretch))));
        batch.buffer[end..batch.filled].clone_into(&mut self.leftover);
        self.place.line = 1 + self.lines_read - count_lines(&self.leftover);
        batch.filled = end;
    }
}

/// A store that fails to answer says nothing about the file, so `--skip-bad` must not pass over it.
type Outage = Arc<Mutex<Option<Error>>>;

struct Watched(Reader, PathBuf, Outage);

impl Read for Watched {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).map_err(|cause| {
            *lock(&self.2) = Err::<(), _>(cause).failed_to("read", &self.1).err();
            ErrorKind::Other.into()
        })
    }
}

/// Reads some of a collection's files, in order.
pub struct BatchReader<'a> {
    reading: &'a Reading,
    paths: &'a [PathBuf],
    unopened: Range<usize>,
    open: Option<OpenFile>,
    progress: ProgressBar,
    /// What to read in place of the files, and how many documents it has given.
    stream: Option<(DocumentStream, u64)>,
    outage: Outage,
}

impl<'a> BatchReader<'a> {
    /// Reads the files numbered `files` among `paths`, advancing `progress` by their bytes as stored.
    pub fn new(reading: &'a Reading, paths: &'a [PathBuf], files: Range<usize>, progress: ProgressBar) -> Self {
        Self { reading, paths, unopened: files, open: None, progress, stream: None, outage: Outage::default() }
    }

    /// Takes documents in place of the files.
    pub(crate) fn read_instead(&mut self, documents: DocumentStream) {
        self.unopened = 0..0;
        self.stream = Some((documents, 0));
    }

    /// Whether everything has been read.
    pub fn is_done(&self) -> bool {
        self.open.is_none() && self.unopened.is_empty() && self.stream.is_none()
    }

    fn open(&mut self, place: Place) -> Result<OpenFile, String> {
        let path = &self.paths[place.file];
        let stored: Reader = match input::open_stored(path, &self.progress) {
            Ok(stored) if is_url(path) => Box::new(Watched(stored, path.clone(), Arc::clone(&self.outage))),
            Ok(stored) => stored,
            Err(cause) => {
                let problem = format!("cannot be opened ({cause})");
                let is_outage = cause.kind() != ErrorKind::NotFound;
                *lock(&self.outage) =
                    Err::<(), _>(cause).failed_to("open", path).err().filter(|_| is_url(path) && is_outage);
                return Err(problem);
            }
        };
        let (Source { head, rest, charset }, layout) = Source::open(self.reading, self.paths, place.file, stored)?;
        let bytes_read = head.len() as u64;
        let lines_read = count_lines(&head);
        Ok(OpenFile { reader: rest, layout: Arc::new(layout), charset, place, leftover: head, bytes_read, lines_read })
    }

    /// Replaces the contents of `batch` with about `size` bytes of records.
    pub fn fill(&mut self, batch: &mut Batch, size: usize) -> Result<()> {
        batch.filled = 0;
        batch.parts.clear();
        batch.documents.clear();
        self.take_documents(batch, size)?;
        while batch.filled < size && lock(&self.outage).is_none() {
            if let Some(mut file) = self.open.take() {
                if !self.take_records(&mut file, batch, size)? {
                    self.open = Some(file);
                    break;
                }
                continue;
            }
            let Some(place) = self.unopened.next().map(|file| Place { file, line: 1 }) else { break };
            self.open = self.open(place).map_err(|problem| batch.parts.push((place, Err(problem)))).ok();
        }
        lock(&self.outage).take().map_or(Ok(()), Err)
    }

    fn take_documents(&mut self, batch: &mut Batch, size: usize) -> Result<()> {
        // Each value is an allocation of its own, so a document takes more memory than its text does.
        const OVERHEAD: usize = 256;
        while let Some((stream, count)) = &mut self.stream
            && batch.filled + OVERHEAD * batch.documents.len() < size
        {
            let Some(document) = stream.next().transpose()? else {
                self.stream = None;
                break;
            };
            *count += 1;
            let bytes = document.size();
            if bytes > MAX_RECORD_BYTES {
                let problem = format!("this document is larger than {} MiB; split it", MAX_RECORD_BYTES >> 20);
                return Err(Error::at(&self.paths[0], *count, problem));
            }
            batch.filled += bytes;
            batch.documents.push((Place { file: 0, line: *count }, document));
        }
        Ok(())
    }

    /// Adds at least one record of `file`, unless it has no more. Returns whether the file has ended.
    fn take_records(&self, file: &mut OpenFile, batch: &mut Batch, mut size: usize) -> Result<bool> {
        let start = batch.filled;
        batch.room(file.leftover.len()).copy_from_slice(&file.leftover);
        batch.filled += file.leftover.len();
        loop {
            let mut failure = None;
            while batch.filled < size && failure.is_none() {
                let room = batch.room(READ_BYTES);
                match file.reader.read(room) {
                    Ok(0) => {
                        file.hand_over(batch, start, batch.filled, true);
                        return Ok(true);
                    }
                    Ok(count) => {
                        file.lines_read += count_lines(&room[..count]);
                        file.bytes_read += count as u64;
                        batch.filled += count;
                    }
                    Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                    Err(cause) => failure = Some(input::read_failure(file.bytes_read, &cause)),
                }
            }
            let bytes = &batch.buffer[start..batch.filled];
            let whole = file.layout.cut(self.reading, bytes);
            if whole > 0 || failure.is_some() {
                file.hand_over(batch, start, start + whole, false);
                return Ok(failure.map(|problem| batch.parts.push((file.place, Err(problem)))).is_some());
            }
            if bytes.len() > MAX_RECORD_BYTES {
                let cure = file.layout.why_endless(self.reading, bytes);
                let problem = format!("no record ends within {} MiB of here; {cure}", MAX_RECORD_BYTES >> 20);
                return Err(Error::at(&self.paths[file.place.file], file.place.line, problem));
            }
            size = start + (2 * bytes.len()).clamp(1 << 12, MAX_RECORD_BYTES + 1);
        }
    }
}
