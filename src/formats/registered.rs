//! Readers that another crate registers by name.
//!
//! Such a reader goes through a whole file in one call. It runs on a thread of its own, a few records ahead of the
//! batches that take them, so a file may be of any size.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::document::Document;
use crate::error::{Error, Problem, Result, Setting, excerpt, problem};
use crate::input::compression::decompress;
use crate::input::{self, Reader};
use crate::registry::Registry;

pub(crate) type ReadFile = Arc<dyn Fn(&mut dyn BufRead, &mut DocumentSink) -> io::Result<()> + Send + Sync>;

pub(crate) static READERS: Registry<ReadFile> = Registry::new("reader");

/// How many records a reader may be ahead by.
const RECORDS_AHEAD: usize = 16;

pub(crate) fn reader_named(name: &str) -> Result<ReadFile> {
    READERS.get(name).ok_or_else(|| {
        let fact = format!("the files are to be read by {}, a reader that this program lacks", excerpt(name));
        Error::invalid(problem![fact, "; use a program that registers it, or name their format in ", Setting::Format])
    })
}

/// A record that comes to the indexer as values, and not as text to parse.
pub(super) enum GivenRecord {
    Document(Document<'static>),
    Bad(Problem),
    /// Why the file cannot be read from here on.
    Unreadable(Problem),
}

enum ReaderMessage {
    Record { line: u64, record: GivenRecord },
    Done,
}

/// Takes what a [registered reader](crate::register::reader) finds in one file.
///
/// Each record comes with the line on which it starts, counted from 1, for messages to name. A format that has no
/// lines can number its records instead.
pub struct DocumentSink {
    path: PathBuf,
    latest_line: u64,
    sender: SyncSender<ReaderMessage>,
}

impl DocumentSink {
    /// The file that is being read.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds a document. It fails only if the build has stopped, and then the reader should return the error.
    pub fn add(&mut self, line: u64, document: Document) -> io::Result<()> {
        self.send(line, GivenRecord::Document(document.into_owned()))
    }

    /// Reports a malformed record. That stops the build, unless bad records are to be skipped.
    pub fn reject(&mut self, line: u64, problem: impl Into<Problem>) -> io::Result<()> {
        self.send(line, GivenRecord::Bad(problem.into()))
    }

    fn send(&mut self, line: u64, record: GivenRecord) -> io::Result<()> {
        // Runs store each line as a step forward from the one before.
        self.latest_line = self.latest_line.max(line);
        let message = ReaderMessage::Record { line: self.latest_line, record };
        self.sender.send(message).map_err(|_| io::Error::new(ErrorKind::BrokenPipe, "the build has stopped"))
    }
}

/// Remembers a failed read, so that a reader which takes it for the end of the file cannot lose the rest in silence.
struct CheckedInput {
    text: Reader,
    bytes_read: u64,
    failure: Option<String>,
}

impl Read for CheckedInput {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        // A reader that passes over errors would otherwise never end.
        if self.failure.is_some() {
            return Ok(0);
        }
        let outcome = self.text.read(out);
        match &outcome {
            Ok(count) => self.bytes_read += *count as u64,
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => self.failure = Some(input::read_failure(self.bytes_read, cause)),
        }
        outcome
    }
}

fn read_file(
    read: &ReadFile,
    stored: Reader,
    encoding: &'static Encoding,
    sink: &mut DocumentSink,
) -> Result<(), String> {
    let bytes = decompress(stored).map_err(|cause| input::read_failure(0, &cause))?;
    // UTF-8 passes as it is, so that a format may be binary.
    let other_encoding = (encoding != UTF_8).then_some(encoding);
    let mut decoding = DecodeReaderBytesBuilder::new();
    decoding.encoding(other_encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
    let text = Box::new(decoding.build(bytes));
    let mut input = BufReader::new(CheckedInput { text, bytes_read: 0, failure: None });

    let outcome = read(&mut input, sink);
    // A compressed file's checksum is at its end, which the reader may have stopped short of.
    let outcome = outcome.and_then(|()| io::copy(&mut input, &mut io::sink()));
    if let Some(failure) = input.into_inner().failure {
        return Err(failure);
    }
    outcome.map(drop).map_err(|cause| format!("cannot be read past here ({cause})"))
}

/// A file that a registered reader is at work on. Dropping it stops the reader at its next record.
pub(super) struct RegisteredFile {
    /// The line of the latest record.
    pub(super) line: u64,
    /// `None` once the reader has ended.
    messages: Option<Receiver<ReaderMessage>>,
}

impl RegisteredFile {
    pub(super) fn start(read: ReadFile, path: &Path, stored: Reader, encoding: &'static Encoding) -> Self {
        let (sender, messages) = sync_channel(RECORDS_AHEAD);
        let mut sink = DocumentSink { path: path.into(), latest_line: 1, sender };
        std::thread::spawn(move || {
            // If these cannot be sent, the build has stopped and nobody is left to tell.
            if let Err(problem) = read_file(&read, stored, encoding, &mut sink) {
                let _ = sink.send(sink.latest_line, GivenRecord::Unreadable(problem.into()));
            }
            let _ = sink.sender.send(ReaderMessage::Done);
        });
        Self { line: 1, messages: Some(messages) }
    }

    pub(super) fn next_record(&mut self) -> Option<GivenRecord> {
        match self.messages.as_ref()?.recv() {
            Ok(ReaderMessage::Record { line, record }) => {
                self.line = line;
                Some(record)
            }
            Ok(ReaderMessage::Done) => {
                self.messages = None;
                None
            }
            Err(_) => {
                self.messages = None;
                Some(GivenRecord::Unreadable("its reader panicked past here".into()))
            }
        }
    }
}
