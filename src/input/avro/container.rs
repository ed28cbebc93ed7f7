//! Avro container files, read as one line of JSON for each datum. A line's number is then the datum's.
//!
//! The Avro crate decodes each datum. The container is read here, since the crate's reader ends at an empty block, and
//! refuses schemas whose defaults other readers accept.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::schema::ResolvedSchema;
use apache_avro::types::Value as Avro;
use apache_avro::util::DEFAULT_MAX_ALLOCATION_BYTES as MAX_BLOCK_BYTES;
use apache_avro::{Codec, Schema};
use serde_json::Value as Json;

use super::{MAGIC, values};
use crate::error::excerpt;
use crate::input::Reader;

/// Data are turned into about this much text at a time.
const TEXT_BYTES: usize = 1 << 16;
const MARKER_BYTES: usize = 16;

fn read_value(schema: &Schema, input: &mut impl Read) -> io::Result<Avro> {
    GenericDatumReader::builder(schema).build().and_then(|reader| reader.read_value(input)).map_err(io::Error::other)
}

fn read_count(input: &mut impl Read) -> io::Result<usize> {
    match read_value(&Schema::Long, input)? {
        Avro::Long(count) if (0..=MAX_BLOCK_BYTES as i64).contains(&count) => Ok(count as usize),
        _ => Err(io::Error::other("an Avro block has an impossible size")),
    }
}

/// Takes out of a schema what the crate checks, though it has no bearing on how data were written.
pub(super) fn keep_only_layout(schema: &mut Json) {
    match schema {
        Json::Array(items) => {
            for item in items {
                keep_only_layout(item);
            }
        }
        Json::Object(members) => {
            for unused in ["default", "aliases", "order", "doc"] {
                members.remove(unused);
            }
            // A string that is said to be a UUID is text, whether or not it is one.
            if members.get("type").is_some_and(|kind| kind == "string") {
                members.remove("logicalType");
            }
            for member in members.values_mut() {
                keep_only_layout(member);
            }
        }
        _ => {}
    }
}

enum Compression {
    ByCrate(Codec),
    /// The crate's own would need a C library.
    Xz,
}

impl Compression {
    fn named(name: &str) -> io::Result<Self> {
        if name == "xz" {
            return Ok(Self::Xz);
        }
        name.parse().map(Self::ByCrate).map_err(|_| {
            let known = "deflate, snappy, zstandard, bzip2 or xz";
            io::Error::other(format!("the Avro codec '{}' is not read; write the file with {known}", excerpt(name)))
        })
    }

    fn undo(&self, mut block: Vec<u8>) -> io::Result<Vec<u8>> {
        if let Self::ByCrate(codec) = self {
            codec.decompress(&mut block).map_err(io::Error::other)?;
            return Ok(block);
        }
        let mut data = Vec::new();
        lzma_rust2::XzReader::new(&block[..], true).take(MAX_BLOCK_BYTES as u64 + 1).read_to_end(&mut data)?;
        if data.len() > MAX_BLOCK_BYTES {
            return Err(io::Error::other(format!("an Avro block inflates past {} MiB", MAX_BLOCK_BYTES >> 20)));
        }
        Ok(data)
    }
}

struct JsonLines {
    input: BufReader<Reader>,
    schema: Schema,
    compression: Compression,
    /// What ends the header and every block.
    marker: [u8; MARKER_BYTES],
    block: Cursor<Vec<u8>>,
    /// How many data the block still has.
    unread: usize,
    text: Cursor<Vec<u8>>,
    /// What went wrong after `text`. The data before the damage are given first.
    failure: Option<io::Error>,
}

impl JsonLines {
    fn open(container: Reader) -> io::Result<Self> {
        let mut input = BufReader::new(container);
        input.read_exact(&mut [0; MAGIC.len()])?;
        let header = read_value(&Schema::map(Schema::Bytes).build(), &mut input)?;
        let entry = |key: &str| match &header {
            Avro::Map(entries) if let Some(Avro::Bytes(value)) = entries.get(key) => {
                Some(String::from_utf8_lossy(value))
            }
            _ => None,
        };
        let schema = entry("avro.schema").ok_or_else(|| io::Error::other("the Avro header has no schema"))?;
        let mut schema: Json = serde_json::from_str(&schema)?;
        keep_only_layout(&mut schema);
        let mut marker = [0; MARKER_BYTES];
        input.read_exact(&mut marker)?;
        Ok(Self {
            input,
            schema: Schema::parse(schema).map_err(io::Error::other)?,
            compression: Compression::named(entry("avro.codec").as_deref().unwrap_or("null"))?,
            marker,
            block: Cursor::default(),
            unread: 0,
            text: Cursor::default(),
            failure: None,
        })
    }

    /// Moves on to a block that has data left. Returns false at the end of the file.
    fn find_data(&mut self) -> io::Result<bool> {
        while self.unread == 0 {
            if !self.block.fill_buf()?.is_empty() {
                return Err(io::Error::other("an Avro block holds more than its count says"));
            }
            if self.input.fill_buf()?.is_empty() {
                return Ok(false);
            }
            let count = read_count(&mut self.input)?;
            let size = read_count(&mut self.input)?;
            let mut block = Vec::new();
            self.input.by_ref().take(size as u64).read_to_end(&mut block)?;
            let mut marker = [0; MARKER_BYTES];
            self.input.read_exact(&mut marker)?;
            if marker != self.marker {
                return Err(io::Error::other("an Avro block does not end in the file's marker"));
            }
            // Some writers do not compress a block that has nothing in it.
            self.block = Cursor::new(if block.is_empty() { block } else { self.compression.undo(block)? });
            self.unread = count;
        }
        Ok(true)
    }

    /// Adds some lines to `text`, unless the file has ended.
    fn add_lines(&mut self) -> io::Result<()> {
        if !self.find_data()? {
            return Ok(());
        }
        let reader = GenericDatumReader::builder(&self.schema).build().map_err(io::Error::other)?;
        let resolved = ResolvedSchema::new(&self.schema).map_err(io::Error::other)?;
        let text = self.text.get_mut();
        while self.unread > 0 && text.len() < TEXT_BYTES {
            let datum = reader.read_value(&mut self.block).map_err(io::Error::other)?;
            serde_json::to_writer(&mut *text, &values::to_json(datum, &self.schema, &resolved)?)?;
            text.push(b'\n');
            self.unread -= 1;
        }
        Ok(())
    }
}

impl Read for JsonLines {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.text.fill_buf()?.is_empty() && self.failure.is_none() {
            self.text = Cursor::default();
            self.failure = self.add_lines().err();
        }
        if self.text.fill_buf()?.is_empty()
            && let Some(cause) = self.failure.take()
        {
            return Err(cause);
        }
        self.text.read(out)
    }
}

pub(crate) fn as_lines(container: Reader) -> io::Result<Reader> {
    Ok(Box::new(JsonLines::open(container)?))
}
