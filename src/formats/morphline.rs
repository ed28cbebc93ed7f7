//! Feeds a file to a morphline. Its first reader gets the file in pieces, so that any size will do, on any thread.

use std::path::Path;

use super::parser::DocumentParser;
use super::reading::Reading;
use super::records::{Finding, Records};
use crate::error::Result;
use crate::input::json::Framing;
use crate::morphline::{BODY, Execution, FILE_FIELDS, FilePiece, Record, Value};
use crate::store::files;

pub(crate) struct Input {
    file: Record,
    framing: Framing,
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
        reader.map_or(0, |(_, reader)| reader.cut(self.framing, bytes))
    }

    pub(crate) fn why_endless(reading: &Reading, bytes: &[u8]) -> Option<&'static str> {
        let (_, reader) = reading.morphline.as_ref()?.first_reader()?;
        reader.why_endless(bytes)
    }

    pub(crate) fn read(&self, bytes: &[u8], records: &mut Records) -> Result<()> {
        let reading = records.reading;
        let Some(morphline) = &reading.morphline else { return Ok(()) };
        let mut parser = DocumentParser::new(reading);
        let as_documents = |made: Vec<Record>| -> Result<Vec<_>, String> {
            made.into_iter().map(|record| record.into_document(|name| reading.names(name))).collect()
        };
        let mut send = |made: Result<Vec<Record>, String>, records: &mut Records| match made.and_then(as_documents) {
            Ok(none) if none.is_empty() => records.send(Finding::Dropped),
            Ok(documents) => documents.iter().try_for_each(|document| parser.accept(document, records)),
            Err(problem) => records.reject(problem),
        };
        if let Some((place, reader)) = morphline.first_reader() {
            let text = &records.decode(bytes);
            let is_first = records.place.line == 1;
            let piece = FilePiece { text, framing: self.framing, is_first, is_last: records.ends_file };
            let before_reader = &morphline.commands[..place];
            let after_reader = &morphline.commands[place + 1..];
            reader.read(&piece, |offset, item| {
                records.begin(text.as_bytes(), offset);
                let documents = item.and_then(|fields| {
                    let mut run = Execution::default();
                    let ends = run.chain(before_reader, vec![self.file.clone()]).and_then(|mut read| {
                        for record in &mut read {
                            for (name, value) in &fields {
                                record.0.insert(name.clone(), vec![value.clone()]);
                            }
                        }
                        run.chain(after_reader, read)
                    });
                    morphline.finish(run, ends)
                });
                send(documents, records)
            })?;
        } else {
            let mut whole = self.file.clone();
            whole.add(BODY, [Value::Bytes(bytes.into())]);
            send(morphline.documents(whole), records)?;
        }
        parser.report(records.notes);
        Ok(())
    }
}
