//! Avro's data without a container, as a database's cell holds them. The schema comes from elsewhere.

use std::io::{self, Read};

use apache_avro::Schema;
use apache_avro::reader::datum::GenericDatumReader;
use apache_avro::schema::ResolvedSchema;
use serde_json::Value as Json;

use super::container::keep_only_layout;
use super::{BareDecoder, values};

/// Bytes whose end is an error of its own kind, so that a decoder cannot take it for the end of the data.
struct UnreadBytes<'a>(&'a [u8]);

impl Read for UnreadBytes<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.0.is_empty() && !out.is_empty() {
            return Err(io::Error::other("the bytes end within a datum"));
        }
        self.0.read(out)
    }
}

fn decode(schema: &Schema, bytes: &[u8]) -> io::Result<Vec<Json>> {
    let reader = GenericDatumReader::builder(schema).build().map_err(io::Error::other)?;
    let resolved = ResolvedSchema::new(schema).map_err(io::Error::other)?;
    let mut unread = UnreadBytes(bytes);
    let mut data = Vec::new();
    while !unread.0.is_empty() {
        let before = unread.0.len();
        let datum = reader.read_value(&mut unread).map_err(io::Error::other)?;
        if unread.0.len() == before {
            return Err(io::Error::other("the schema's data take no bytes"));
        }
        data.push(values::to_json(datum, schema, &resolved)?);
    }
    Ok(data)
}

pub(crate) fn bare_decoder(mut schema: Json) -> io::Result<BareDecoder> {
    keep_only_layout(&mut schema);
    let schema = Schema::parse(schema).map_err(io::Error::other)?;
    Ok(Box::new(move |bytes| decode(&schema, bytes)))
}
