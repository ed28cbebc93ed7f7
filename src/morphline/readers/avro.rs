//! `readAvro` and `readAvroContainer`.

use std::io::{Cursor, Read};
use std::sync::Arc;

use serde_json::Value as Json;

use super::avro_schema::AvroSchema;
use super::{FilePiece, Item, ReadFields, as_body, lines, tree};
use crate::error::Result;
use crate::input::avro::{self, BareDecoder};
use crate::input::{MAX_RECORD_BYTES, Object, read_text};
use crate::morphline::execution::ChainOutcome;
use crate::morphline::parameters::CommandParameters;
use crate::morphline::record::Value;

enum AvroEncoding {
    /// It has become a line of JSON for each datum by the time that it is read.
    Container,
    Binary(BareDecoder),
    /// With the writer's schema.
    Json(AvroSchema),
}

pub(super) struct AvroReader {
    encoding: AvroEncoding,
    reader_schema: Option<AvroSchema>,
}

/// A schema's text is saved in place of its file's name, so that the morphline needs the file no longer.
fn schema<T>(
    given: &mut CommandParameters,
    [string, file]: [&'static str; 2],
    parse: impl Fn(Json) -> Result<T, String>,
) -> Result<Option<T>> {
    let parse = |text: &str| {
        let schema = serde_json::from_str(text).map_err(|cause| cause.to_string()).and_then(&parse);
        schema.map_err(|problem| format!("this is not a schema of Avro: {problem}"))
    };
    let mut schema = given.parsed(string, parse)?;
    if let Some(name) = given.optional_text(file)?
        && schema.is_none()
    {
        let text = read_text(&given.find_file(file, &name)?, encoding_rs::UTF_8)?;
        schema = Some(parse(&text).map_err(|problem| given.error(file, format!("{name}: {problem}")))?);
        given.insert(string, text);
    }
    given.remove(file);
    Ok(schema)
}

pub(super) fn container_as_lines(bytes: &Arc<[u8]>) -> Result<String, String> {
    let mut text = String::new();
    let lines = avro::as_lines(Box::new(Cursor::new(bytes.clone())));
    let read = lines.and_then(|lines| lines.take(MAX_RECORD_BYTES as u64 + 1).read_to_string(&mut text));
    if text.len() > MAX_RECORD_BYTES {
        return Err(format!(
            "the Avro container holds more than {} MiB; put readAvroContainer at the top of the chain",
            MAX_RECORD_BYTES >> 20
        ));
    }
    read.map(|_| text).map_err(|cause| format!("the Avro container cannot be read: {cause}"))
}

impl AvroReader {
    fn new(given: &mut CommandParameters, encoding: AvroEncoding) -> Result<Self> {
        let reader_schema = schema(given, ["readerSchemaString", "readerSchemaFile"], AvroSchema::new)?;
        Ok(Self { encoding, reader_schema })
    }

    pub(super) fn of_container(given: &mut CommandParameters) -> Result<Self> {
        given.ignore(&["schemaCacheCapacity"]);
        Self::new(given, AvroEncoding::Container)
    }

    pub(super) fn of_bare_data(given: &mut CommandParameters) -> Result<Self> {
        let is_json = given.flag("isJson", false)?;
        let encoding = schema(given, ["writerSchemaString", "writerSchemaFile"], |schema| {
            if is_json {
                AvroSchema::new(schema).map(AvroEncoding::Json)
            } else {
                avro::bare_decoder(schema).map(AvroEncoding::Binary).map_err(|cause| cause.to_string())
            }
        })?;
        let problem = "data without a container need their schema; give writerSchemaFile or writerSchemaString";
        let encoding = encoding.ok_or_else(|| given.error("writerSchemaFile", problem))?;
        Self::new(given, encoding)
    }

    pub(super) fn is_binary(&self) -> bool {
        matches!(self.encoding, AvroEncoding::Binary(_))
    }

    pub(super) fn is_json(&self) -> bool {
        matches!(self.encoding, AvroEncoding::Json(_))
    }

    fn item(&self, datum: Json) -> Item {
        let Some(schema) = &self.reader_schema else { return Ok(as_body(datum)) };
        let fault = |problem| format!("this datum does not fit the reader's schema: {problem}");
        schema.resolve(datum).map(as_body).map_err(fault)
    }

    pub(super) fn read<E>(
        &self,
        piece: &FilePiece,
        mut visit: impl FnMut(usize, Item) -> Result<(), E>,
    ) -> Result<(), E> {
        if let AvroEncoding::Json(schema) = &self.encoding {
            let fault = |problem| format!("this datum does not fit the writer's schema: {problem}");
            return piece.framing.for_each_object(piece.text, piece.is_last, |at, object| {
                let datum = object.and_then(tree).and_then(|json| schema.decode_json(json).map_err(fault));
                visit(at, datum.and_then(|datum| self.item(datum)))
            });
        }
        let fault = |_| "this is not an Avro container of records; is it the right file?".into();
        for (at, line) in lines::with_offsets(piece.text) {
            visit(at, Object::parse(line).map_err(fault).and_then(tree).and_then(|datum| self.item(datum)))?;
        }
        Ok(())
    }

    pub(super) fn read_binary(&self, body: &Value, mut visit: impl FnMut(ReadFields) -> ChainOutcome) -> ChainOutcome {
        let data = match (&self.encoding, body) {
            (_, Value::Bytes(bytes)) if avro::starts(bytes) => Err("this is a container; use readAvroContainer".into()),
            (AvroEncoding::Binary(decode), Value::Bytes(bytes)) => {
                decode(bytes).map_err(|cause| format!("the data cannot be read ({cause}); check the writer's schema"))
            }
            _ => Err("the body must be bytes; give its cell the type \"byte[]\", or use decodeBase64".into()),
        };
        for datum in data.map_err(|problem| format!("readAvro: {problem}"))? {
            visit(self.item(datum)?)?;
        }
        Ok(())
    }
}
