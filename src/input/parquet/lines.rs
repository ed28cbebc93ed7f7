//! Rows to JSON.

use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use indicatif::ProgressBar;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::record::reader::RowIter;
use parquet::record::{Field, Row};

use super::gzip::RowGroup;
use crate::input::Reader;
use crate::input::piped::piped;

fn put_text(text: &str, out: &mut Vec<u8>) -> io::Result<()> {
    // Without an early exit, this is done many bytes at a time.
    let needs_escapes = text.bytes().fold(false, |any, byte| any | (byte < b' ') | (byte == b'"') | (byte == b'\\'));
    if needs_escapes {
        return Ok(serde_json::to_writer(out, text)?);
    }
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
    Ok(())
}

fn put_all<T>(
    [open, close]: [u8; 2],
    items: impl Iterator<Item = T>,
    out: &mut Vec<u8>,
    put: impl Fn(T, &mut Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    out.push(open);
    for (place, item) in items.enumerate() {
        if place > 0 {
            out.push(b',');
        }
        put(item, out)?;
    }
    out.push(close);
    Ok(())
}

fn put_member(name: &str, value: &Field, out: &mut Vec<u8>) -> io::Result<()> {
    put_text(name, out)?;
    out.push(b':');
    put_value(value, out)
}

fn put_row(row: &Row, out: &mut Vec<u8>) -> io::Result<()> {
    put_all(*b"{}", row.get_column_iter(), out, |(name, value), out| put_member(name, value, out))
}

fn put_value(value: &Field, out: &mut Vec<u8>) -> io::Result<()> {
    use Field::*;
    match value {
        Str(text) => put_text(text, out),
        // Old writers do not mark their strings. Other bytes, such as an image's, have no text.
        Bytes(bytes) => Ok(serde_json::to_writer(out, &bytes.as_utf8().ok())?),
        Float16(number) => Ok(serde_json::to_writer(out, &number.to_f32())?),
        Float(number) => Ok(serde_json::to_writer(out, number)?),
        Double(number) => Ok(serde_json::to_writer(out, number)?),
        Group(row) => put_row(row, out),
        ListInternal(list) => put_all(*b"[]", list.elements().iter(), out, put_value),
        MapInternal(map) => put_all(*b"{}", map.entries().iter(), out, |(key, value), out| match key {
            Str(name) => put_member(name, value, out),
            other => put_member(&other.to_string(), value, out),
        }),
        TimestampMillis(time) => put_time(jiff::Timestamp::from_millisecond(*time), out),
        TimestampMicros(time) => put_time(jiff::Timestamp::from_microsecond(*time), out),
        Date(_) | TimeMillis(_) | TimeMicros(_) => put_text(&value.to_string(), out),
        Decimal(_) => Ok(serde_json::to_writer(out, value.to_string().trim_end_matches('.'))?),
        Null | Bool(_) | Byte(_) | Short(_) | Int(_) | Long(_) | UByte(_) | UShort(_) | UInt(_) | ULong(_) => {
            write!(out, "{value}")
        }
    }
}

fn put_time(time: Result<jiff::Timestamp, jiff::Error>, out: &mut Vec<u8>) -> io::Result<()> {
    Ok(serde_json::to_writer(out, &time.ok().map(|time| time.to_string()))?)
}

/// Reading advances `progress` by about the size of the file.
pub(crate) fn as_lines(file: Bytes, progress: ProgressBar) -> io::Result<Reader> {
    piped(move |out| {
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&file).map_err(io::Error::other)?;
        let file = Arc::new(file);
        let mut line = Vec::new();
        for metadata in metadata.row_groups() {
            let group = RowGroup { file: Arc::clone(&file), metadata };
            for row in RowIter::from_row_group(None, &group).map_err(io::Error::other)? {
                line.clear();
                put_row(&row.map_err(io::Error::other)?, &mut line)?;
                line.push(b'\n');
                out.write_all(&line)?;
            }
            progress.inc(metadata.compressed_size().unsigned_abs());
        }
        Ok(())
    })
}
