//! Avro container files, read as one line of JSON for each datum. A line's number is then the datum's.

use std::io::{self, BufReader, Cursor, Read};

use apache_avro::types::Value as Avro;
use serde_json::Value as Json;

use crate::store::input::Reader;

pub(super) fn starts(head: &[u8]) -> bool {
    head.starts_with(b"Obj\x01")
}

fn to_json(value: Avro) -> Result<Json, apache_avro::Error> {
    let object = |members: Vec<(String, Avro)>| {
        members
            .into_iter()
            .map(|(name, value)| Ok((name, to_json(value)?)))
            .collect::<Result<_, apache_avro::Error>>()
            .map(Json::Object)
    };
    Ok(match value {
        Avro::Record(members) => object(members)?,
        Avro::Map(members) => object(members.into_iter().collect())?,
        Avro::Array(items) => items.into_iter().map(to_json).collect::<Result<_, _>>()?,
        Avro::Union(_, inner) => to_json(*inner)?,
        Avro::Bytes(bytes) | Avro::Fixed(_, bytes) => String::from_utf8_lossy(&bytes).into(),
        Avro::Float(number) => number.into(),
        Avro::Double(number) => number.into(),
        // Its digits mean nothing without the schema's scale, so it must not pass for a number.
        Avro::Decimal(_) | Avro::BigDecimal(_) | Avro::Duration(_) => Json::Null,
        other => other.try_into()?,
    })
}

struct Lines {
    data: apache_avro::Reader<'static, BufReader<Reader>>,
    line: Cursor<Vec<u8>>,
}

impl Read for Lines {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.line.position() == self.line.get_ref().len() as u64 {
            let Some(datum) = self.data.next() else { return Ok(0) };
            let line = datum.and_then(to_json).map_err(io::Error::other)?.to_string() + "\n";
            self.line = Cursor::new(line.into_bytes());
        }
        self.line.read(out)
    }
}

pub(super) fn as_lines(container: Reader) -> io::Result<Reader> {
    let data = apache_avro::Reader::new(BufReader::new(container)).map_err(io::Error::other)?;
    Ok(Box::new(Lines { data, line: Cursor::default() }))
}
