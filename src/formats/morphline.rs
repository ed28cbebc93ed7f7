//! Feeds a file to a morphline. Its first reader gets the file in pieces, so that any size will do, on any thread.

use std::io::Read;
use std::path::Path;

use super::parser::DocumentParser;
use super::reading::Reading;
use super::records::{Finding, Records};
use crate::error::{Error, Result};
use crate::input::json::Framing;
use crate::input::{self, MAX_RECORD_BYTES};
use crate::morphline::{BODY, FILE_FIELDS, FilePiece, Record, Value};
use crate::store::files;

pub(crate) struct Input {
    file: Record,
    framing: Framing,
}

/// A file is opened as text, which may change its line ends. So binary data are read again.
fn unaltered_bytes(path: &Path) -> Result<Vec<u8>> {
    if input::is_standard_input(path) {
        return Err(Error::in_file(path, "readAvro cannot read standard input; save the data to a file"));
    }
    let mut bytes = Vec::new();
    let read = input::open(path)?.take(MAX_RECORD_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|cause| Error::in_file(path, input::read_failure(bytes.len() as u64, &cause)))?;
    if bytes.len() > MAX_RECORD_BYTES {
        return Err(Error::in_file(path, format!("readAvro takes up to {} MiB; split it", MAX_RECORD_BYTES >> 20)));
    }
    Ok(bytes)
}

impl Input {
    pub(crate) fn new(path: &Path, head: &str) -> Self {
        let (size, time) = files::size_and_time(path).unwrap_or_default();
        let name = path.file_name().unwrap_or_default();
        let values =
            [Value::of(path.to_string_lossy()), Value::of(name.to_string_lossy()), Value::of(size), Value::of(time)];
        let file =
            Record(FILE_FIELDS.into_iter().zip(values).map(|(name, value)| (name.into(), vec![value])).collect());
        Self { file, framing: Framing::of(head) }
    }

    pub(crate) fn cut(&self, reading: &Reading, bytes: &[u8]) -> usize {
        let reader = reading.morphline.as_ref().and_then(|morphline| morphline.first_reader());
        reader.map_or(0, |reader| reader.cut(self.framing, bytes))
    }

    pub(crate) fn why_endless(reading: &Reading, bytes: &[u8]) -> Option<&'static str> {
        let reader = reading.morphline.as_ref()?.first_reader()?;
        reader.why_endless(bytes)
    }

    pub(crate) fn read(&self, bytes: &[u8], records: &mut Records) -> Result<()> {
        let reading = records.reading;
        let Some(morphline) = &reading.morphline else { return Ok(()) };
        let knows = &|name: &str| reading.knows(name);
        let mut parser = DocumentParser::new(reading);
        let as_documents = |made: Vec<Record>| -> Result<Vec<_>, String> {
            made.into_iter().map(|record| record.into_document(|name| reading.names(name))).collect()
        };
        let mut send = |made: Result<Vec<Record>, String>, records: &mut Records| match made.and_then(as_documents) {
            Ok(none) if none.is_empty() => records.send(Finding::Dropped),
            Ok(documents) => documents.iter().try_for_each(|document| parser.accept(document, records)),
            Err(problem) => records.reject(problem),
        };
        if let Some(reader) = morphline.first_reader() {
            let text = &records.decode(bytes);
            let is_first = records.place.line == 1;
            let piece = FilePiece { text, framing: self.framing, is_first, is_last: records.ends_file };
            reader.read(&piece, |offset, item| {
                records.begin(text.as_bytes(), offset);
                let documents = item.and_then(|fields| morphline.documents_of_read(self.file.clone(), fields, knows));
                send(documents, records)
            })?;
        } else {
            let mut whole = self.file.clone();
            let body = if morphline.reads_binary() { unaltered_bytes(records.path)?.into() } else { bytes.into() };
            whole.add(BODY, [Value::Bytes(body)]);
            send(morphline.documents(whole, knows), records)?;
        }
        parser.report(records.notes);
        Ok(())
    }
}
