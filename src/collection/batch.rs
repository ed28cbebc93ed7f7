//! Cuts files into batches of whole records.

use std::io::{ErrorKind, Read};
use std::ops::Range;
use std::path::PathBuf;

use indicatif::ProgressBar;

use super::records::Records;
use super::{Document, Place, Reading, Record, trec};
use crate::error::{Error, Result};
use crate::store::input::{self, Reader, count_lines};

/// The most bytes in one record.
pub const MAX_RECORD_BYTES: usize = 128 << 20;
/// Small reads are counted while they are still in the cache.
const READ_BYTES: usize = 1 << 18;

/// Whole records from one or more files.
#[derive(Default)]
pub struct Batch {
    buffer: Vec<u8>,
    filled: usize,
    stretches: Vec<(Place, Range<usize>)>,
}

impl Batch {
    /// The size of the records in bytes.
    pub fn size(&self) -> usize {
        self.filled
    }

    /// Calls `emit` with each record in order. Returns how many stray bytes were replaced.
    pub fn for_each_record(
        &self,
        reading: &Reading,
        paths: &[PathBuf],
        mut emit: impl FnMut(Place, Record) -> Result<()>,
    ) -> Result<u64> {
        let (mut document, mut stray_bytes) = (Document::default(), 0);
        document.stored.resize(reading.tags.stored.len(), String::new());
        for (place, range) in &self.stretches {
            let bytes = &self.buffer[range.clone()];
            let mut records = Records {
                bytes,
                path: &paths[place.file],
                stored: &reading.tags.stored,
                document: &mut document,
                place: *place,
                counted: 0,
                stray_bytes: 0,
                emit: &mut emit,
            };
            trec::read(&reading.tags, &mut records)?;
            stray_bytes += records.stray_bytes;
        }
        Ok(stray_bytes)
    }

    fn room(&mut self, bytes: usize) -> &mut [u8] {
        self.buffer.resize(self.buffer.len().max(self.filled + bytes), 0);
        &mut self.buffer[self.filled..][..bytes]
    }
}

struct OpenFile {
    reader: Reader,
    /// Where `leftover` starts.
    place: Place,
    /// The start of a record that did not fit the last batch.
    leftover: Vec<u8>,
    bytes_read: u64,
    lines_read: u64,
}

/// Reads some of a collection's files, in order.
pub struct BatchReader<'a> {
    reading: &'a Reading,
    paths: &'a [PathBuf],
    unopened: Range<usize>,
    open: Option<OpenFile>,
    progress: ProgressBar,
}

impl<'a> BatchReader<'a> {
    /// Reads the files numbered `files` among `paths`, advancing `progress` by their bytes as stored.
    pub fn new(reading: &'a Reading, paths: &'a [PathBuf], files: Range<usize>, progress: ProgressBar) -> Self {
        Self { reading, paths, unopened: files, open: None, progress }
    }

    /// Whether everything has been read.
    pub fn is_done(&self) -> bool {
        self.open.is_none() && self.unopened.is_empty()
    }

    /// Replaces the contents of `batch` with about `size` bytes of records.
    pub fn fill(&mut self, batch: &mut Batch, size: usize) -> Result<()> {
        batch.filled = 0;
        batch.stretches.clear();
        while batch.filled < size {
            let mut file = match self.open.take() {
                Some(file) => file,
                None => {
                    let Some(number) = self.unopened.next() else { break };
                    let reader = input::transcode(
                        input::open_watched(&self.paths[number], &self.progress)?,
                        self.reading.encoding(),
                    );
                    OpenFile {
                        reader,
                        place: Place { file: number, line: 1 },
                        leftover: Vec::new(),
                        bytes_read: 0,
                        lines_read: 0,
                    }
                }
            };
            if !self.take_records(&mut file, batch, size)? {
                self.open = Some(file);
                break;
            }
        }
        Ok(())
    }

    /// Adds at least one record of `file`, unless it has no more. Returns whether the file has ended.
    fn take_records(&self, file: &mut OpenFile, batch: &mut Batch, mut size: usize) -> Result<bool> {
        let (path, start, place) = (&self.paths[file.place.file], batch.filled, file.place);
        batch.room(file.leftover.len()).copy_from_slice(&file.leftover);
        batch.filled += file.leftover.len();
        loop {
            while batch.filled < size {
                let room = batch.room(READ_BYTES.min(size - batch.filled));
                let count = match file.reader.read(room) {
                    Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
                    outcome => outcome.map_err(|cause| input::read_failed(path, file.bytes_read, &cause))?,
                };
                if count == 0 {
                    batch.stretches.push((place, start..batch.filled));
                    return Ok(true);
                }
                file.lines_read += count_lines(&room[..count]);
                file.bytes_read += count as u64;
                batch.filled += count;
            }
            let bytes = &batch.buffer[start..batch.filled];
            let whole = trec::cut(&self.reading.tags, bytes);
            if whole > 0 {
                bytes[whole..].clone_into(&mut file.leftover);
                file.place.line = 1 + file.lines_read - count_lines(&file.leftover);
                batch.filled = start + whole;
                batch.stretches.push((place, start..batch.filled));
                return Ok(false);
            }
            if bytes.len() > MAX_RECORD_BYTES {
                return Err(Error::at(
                    path,
                    place.line,
                    format!("no record ends within {} MiB of here; split it, or mend its end", MAX_RECORD_BYTES >> 20),
                ));
            }
            size = start + (2 * bytes.len()).clamp(1 << 12, MAX_RECORD_BYTES + READ_BYTES);
        }
    }
}
