//! Cuts files into batches of whole records.

use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use indicatif::ProgressBar;

use super::layout::Layout;
use super::parser::DocumentParser;
use super::reading::Reading;
use super::records::{Finding, Notes, Place, Records};
use super::registered::{GivenRecord, RegisteredFile, reader_named};
use super::source::{Charset, Source};
use crate::document::Document;
use crate::error::{Error, Problem, Result};
use crate::input;
use crate::input::{MAX_RECORD_BYTES, Reader, count_lines, is_documentation};
use crate::parallel::lock;
use crate::store::remote::is_url;

/// Small reads are counted while they are still in the cache. They are all of one size, so that how
/// much a damaged file gives does not depend on the size of batches.
const READ_BYTES: usize = 1 << 18;

/// The least to read before looking again for the end of a record.
const LEAST_RETRY_BYTES: usize = 4 << 10;

/// Documents that a program hands over, in place of a file. An error ends the build.
pub(crate) type DocumentStream = Box<dyn Iterator<Item = Result<Document<'static>>> + Send>;

/// Consecutive records of one file.
struct FileChunk {
    layout: Arc<Layout>,
    format: &'static str,
    charset: Charset,
    bytes: Range<usize>,
    ends_file: bool,
}

/// Whole records from one or more files.
#[derive(Default)]
pub(crate) struct Batch {
    buffer: Vec<u8>,
    filled: usize,
    /// What was read, or why the file could not be read from there on.
    parts: Vec<(Place, Result<FileChunk, Problem>)>,
    /// What a program or a registered reader handed over. A batch has either these or parts.
    given: Vec<(Place, GivenRecord)>,
}

impl Batch {
    /// The size of the records in bytes.
    pub(crate) fn size(&self) -> usize {
        self.filled
    }

    /// Calls `emit` with each record in order.
    pub(crate) fn for_each_record(
        &self,
        reading: &Reading,
        paths: &[PathBuf],
        mut emit: impl FnMut(Place, Finding) -> Result<()>,
    ) -> Result<Notes> {
        let mut document = reading.empty_document();
        let mut notes = Notes::default();
        let mut parser = DocumentParser::new(reading);
        for (place, given) in &self.given {
            let given = match given {
                GivenRecord::Document(document) => document,
                GivenRecord::Bad(problem) => {
                    emit(*place, Finding::Bad(problem.clone()))?;
                    continue;
                }
                GivenRecord::Unreadable(problem) => {
                    emit(*place, Finding::Unreadable(problem.clone()))?;
                    continue;
                }
            };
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
            let chunk = match part {
                Ok(chunk) => chunk,
                Err(problem) => {
                    emit(*place, Finding::Unreadable(problem.clone()))?;
                    continue;
                }
            };
            let bytes = &self.buffer[chunk.bytes.clone()];
            if chunk.charset == Charset::Decoded {
                notes.stray_bytes += memchr::memmem::find_iter(bytes, "\u{fffd}").count() as u64;
            }
            let documents_before = notes.documents;
            let mut records = Records {
                reading,
                path: &paths[place.file],
                charset: chunk.charset,
                ends_file: chunk.ends_file,
                document: &mut document,
                place: *place,
                counted: 0,
                notes: &mut notes,
                emit: &mut emit,
            };
            chunk.layout.read(bytes, &mut records)?;
            if notes.documents > documents_before && !notes.formats.contains(chunk.format) {
                notes.formats.insert(chunk.format.into());
                notes.ids.extend(chunk.layout.id(reading));
            }
        }
        Ok(Notes { switches_seen: document.switches_seen, ..notes })
    }

    /// About how much memory the given records take.
    fn given_memory(&self) -> usize {
        // Each value is an allocation of its own, so a document takes more memory than its text does.
        const OVERHEAD: usize = 256;
        self.filled + OVERHEAD * self.given.len()
    }

    fn give(&mut self, paths: &[PathBuf], place: Place, record: GivenRecord) -> Result<()> {
        if let GivenRecord::Document(document) = &record {
            let bytes = document.size();
            if bytes > MAX_RECORD_BYTES {
                let problem = format!("this document is larger than {} MiB; split it", MAX_RECORD_BYTES >> 20);
                return Err(Error::at(&paths[place.file], place.line, problem));
            }
            self.filled += bytes;
        }
        self.given.push((place, record));
        Ok(())
    }

    fn room(&mut self, bytes: usize) -> &mut [u8] {
        self.buffer.resize(self.buffer.len().max(self.filled + bytes), 0);
        &mut self.buffer[self.filled..][..bytes]
    }
}

struct OpenFile {
    reader: Reader,
    layout: Arc<Layout>,
    format: &'static str,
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
        let chunk = FileChunk {
            layout: Arc::clone(&self.layout),
            format: self.format,
            charset: self.charset,
            bytes: start..end,
            ends_file,
        };
        if ends_file || end > start {
            batch.parts.push((self.place, Ok(chunk)));
        }
        batch.buffer[end..batch.filled].clone_into(&mut self.leftover);
        self.place.line = 1 + self.lines_read - count_lines(&self.leftover);
        batch.filled = end;
    }
}

/// A store that fails to answer says nothing about the file, so it must not be skipped as a bad one.
type Outage = Arc<Mutex<Option<Error>>>;

/// A remote file, whose failures are outages.
struct RemoteReader {
    stored: Reader,
    url: PathBuf,
    outage: Outage,
}

impl Read for RemoteReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.stored.read(out).map_err(|source| {
            *lock(&self.outage) = Some(Error::Io { action: "read", path: self.url.clone(), source });
            ErrorKind::Other.into()
        })
    }
}

/// Reads some of a collection's files, in order.
pub(crate) struct BatchReader<'a> {
    reading: &'a Reading,
    paths: &'a [PathBuf],
    unopened: Range<usize>,
    open: Option<OpenFile>,
    progress: ProgressBar,
    /// What to read in place of the files.
    stream: Option<DocumentStream>,
    /// How many documents that has given. A document's number stands for its line.
    streamed: u64,
    /// In place of `open`, the file that a registered reader has.
    registered: Option<RegisteredFile>,
    outage: Outage,
}

impl<'a> BatchReader<'a> {
    /// Reads the files numbered `files` among `paths`, advancing `progress` by their bytes as stored.
    pub(crate) fn new(reading: &'a Reading, paths: &'a [PathBuf], files: Range<usize>, progress: ProgressBar) -> Self {
        Self {
            reading,
            paths,
            unopened: files,
            open: None,
            progress,
            stream: None,
            streamed: 0,
            registered: None,
            outage: Outage::default(),
        }
    }

    /// Takes documents in place of the files.
    pub(crate) fn read_instead(&mut self, documents: DocumentStream) {
        self.unopened = 0..0;
        self.stream = Some(documents);
    }

    /// Whether everything has been read.
    pub(crate) fn is_done(&self) -> bool {
        self.open.is_none() && self.registered.is_none() && self.unopened.is_empty() && self.stream.is_none()
    }

    fn open_stored(&self, path: &Path) -> Result<Reader, Problem> {
        match input::open_stored(path, &self.progress) {
            Ok(stored) if is_url(path) => {
                Ok(Box::new(RemoteReader { stored, url: path.into(), outage: Arc::clone(&self.outage) }))
            }
            Ok(stored) => Ok(stored),
            Err(source) => {
                let problem = format!("cannot be opened ({source})");
                if is_url(path) && source.kind() != ErrorKind::NotFound {
                    *lock(&self.outage) = Some(Error::Io { action: "open", path: path.into(), source });
                }
                Err(problem.into())
            }
        }
    }

    fn open(&self, place: Place) -> Result<OpenFile, Problem> {
        let stored = self.open_stored(&self.paths[place.file])?;
        let (Source { head, rest, charset, table }, layout) =
            Source::open(self.reading, self.paths, place.file, stored, &self.progress)?;
        let format = table.unwrap_or(layout.name());
        let bytes_read = head.len() as u64;
        let lines_read = count_lines(&head);
        Ok(OpenFile {
            reader: rest,
            layout: Arc::new(layout),
            format,
            charset,
            place,
            leftover: head,
            bytes_read,
            lines_read,
        })
    }

    /// Replaces the contents of `batch` with about `size` bytes of records.
    pub(crate) fn fill(&mut self, batch: &mut Batch, size: usize) -> Result<()> {
        batch.filled = 0;
        batch.parts.clear();
        batch.given.clear();
        if self.stream.is_some() {
            self.take_streamed(batch, size)?;
        } else if let Some(name) = &self.reading.reader {
            self.take_registered(name, batch, size)?;
        } else {
            self.take_text(batch, size)?;
        }
        match lock(&self.outage).take() {
            Some(outage) => Err(outage),
            None => Ok(()),
        }
    }

    fn take_streamed(&mut self, batch: &mut Batch, size: usize) -> Result<()> {
        while let Some(stream) = &mut self.stream
            && batch.given_memory() < size
        {
            let Some(document) = stream.next().transpose()? else {
                self.stream = None;
                break;
            };
            self.streamed += 1;
            batch.give(self.paths, Place { file: 0, line: self.streamed }, GivenRecord::Document(document))?;
        }
        Ok(())
    }

    fn take_registered(&mut self, name: &str, batch: &mut Batch, size: usize) -> Result<()> {
        while batch.given_memory() < size && lock(&self.outage).is_none() {
            if let Some(open) = &mut self.registered {
                let file = self.unopened.start - 1;
                match open.next_record() {
                    Some(record) => batch.give(self.paths, Place { file, line: open.line }, record)?,
                    None => self.registered = None,
                }
                continue;
            }
            let Some(file) = self.unopened.next() else { break };
            let path = &self.paths[file];
            match self.open_stored(path) {
                Ok(_) if is_documentation(path) => {}
                Ok(stored) => {
                    let read = reader_named(name)?;
                    self.registered = Some(RegisteredFile::start(read, path, stored, self.reading.encoding()));
                }
                Err(problem) => batch.give(self.paths, Place { file, line: 1 }, GivenRecord::Unreadable(problem))?,
            }
        }
        Ok(())
    }

    fn take_text(&mut self, batch: &mut Batch, size: usize) -> Result<()> {
        while batch.filled < size && lock(&self.outage).is_none() {
            if let Some(mut file) = self.open.take() {
                if !self.take_records(&mut file, batch, size)? {
                    self.open = Some(file);
                    break;
                }
                continue;
            }
            let Some(file) = self.unopened.next() else { break };
            let place = Place { file, line: 1 };
            match self.open(place) {
                Ok(file) => self.open = Some(file),
                Err(problem) => batch.parts.push((place, Err(problem))),
            }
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
                    Err(cause) => failure = Some(input::read_failure(file.bytes_read, &cause).into()),
                }
            }
            let bytes = &batch.buffer[start..batch.filled];
            let whole = file.layout.cut(self.reading, bytes);
            if whole > 0 || failure.is_some() {
                file.hand_over(batch, start, start + whole, false);
                let Some(problem) = failure else { return Ok(false) };
                batch.parts.push((file.place, Err(problem)));
                return Ok(true);
            }
            if bytes.len() > MAX_RECORD_BYTES {
                let cure = file.layout.why_endless(self.reading, bytes);
                let problem = format!("no record ends within {} MiB of here; {cure}", MAX_RECORD_BYTES >> 20);
                return Err(Error::at(&self.paths[file.place.file], file.place.line, problem));
            }
            size = start + (2 * bytes.len()).clamp(LEAST_RETRY_BYTES, MAX_RECORD_BYTES + 1);
        }
    }
}
