//! The commands that make records of a body.

mod avro;
mod avro_schema;
mod csv;
mod lines;

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use serde_json::Value as Json;

use self::avro::AvroReader;
use self::csv::CsvReader;
use self::lines::{LineFilter, MultiLineReader};
use super::commands::Command;
use super::execution::{ChainOutcome, Halt};
use super::parameters::{CommandParameters, charset_named};
use super::record::{ATTACHMENT_FIELDS, BODY, CHARSET, MEDIA_TYPE, Record, Value};
use crate::error::{Result, excerpt};
use crate::input::json::Framing;
use crate::input::{Object, scalar};

const MESSAGE: &str = "message";
/// The classes that Kite is asked to read JSON as, and that hold a plain tree.
const TREE_CLASSES: [(&str, ()); 3] =
    [("com.fasterxml.jackson.databind.JsonNode", ()), ("java.util.Map", ()), ("java.util.HashMap", ())];

enum BodyFormat {
    Avro(AvroReader),
    Json,
    Lines(LineFilter),
    MultiLine(MultiLineReader),
    Csv(CsvReader),
    /// All the text, as one value of this field.
    Whole(String),
}

pub(crate) struct ReadCommand {
    format: BodyFormat,
    pub(super) charset: Option<&'static Encoding>,
    /// With none, any body is read.
    media_types: Vec<[String; 2]>,
}

/// Some consecutive, whole records of a body.
pub(crate) struct FilePiece<'a> {
    pub(crate) text: &'a str,
    pub(crate) framing: Framing,
    pub(crate) is_first: bool,
    pub(crate) is_last: bool,
}

/// What a reader adds to a record.
pub(crate) type ReadFields = Vec<(String, Value)>;
type Item = Result<ReadFields, String>;

fn tree(Object(members): Object) -> Result<Json, String> {
    let mut tree = serde_json::Map::new();
    for (name, raw) in members {
        let value = if raw.starts_with('"')
            && let Some(text) = scalar(raw)
        {
            text.into()
        } else {
            serde_json::from_str(raw).map_err(|cause| format!("this record cannot be read: {cause}"))?
        };
        tree.insert(name.into(), value);
    }
    Ok(Json::Object(tree))
}

fn as_body(tree: Json) -> ReadFields {
    vec![(BODY.into(), Value::Json(tree))]
}

fn as_message(text: &str) -> ReadFields {
    vec![(MESSAGE.into(), Value::of(text))]
}

/// The two halves of a type such as `text/plain; charset=UTF-8`.
fn media_type(text: &str) -> Result<[String; 2], String> {
    let base = text.split(';').next().unwrap_or_default().to_lowercase();
    let halves = base.split_once('/').ok_or_else(|| format!("'{}' is not a type such as text/csv", excerpt(text)))?;
    Ok([halves.0.trim().into(), halves.1.trim().into()])
}

fn command(given: &mut CommandParameters, format: BodyFormat) -> Result<Command> {
    let charset = if matches!(format, BodyFormat::Avro(_) | BodyFormat::Json) { None } else { given.charset()? };
    let media_types = given.list("supportedMimeTypes", media_type)?.unwrap_or_default();
    Ok(Command::Read(Box::new(ReadCommand { format, charset, media_types })))
}

pub(super) fn read_avro(given: &mut CommandParameters) -> Result<Command> {
    let reader = AvroReader::of_bare_data(given)?;
    command(given, BodyFormat::Avro(reader))
}

pub(super) fn read_avro_container(given: &mut CommandParameters) -> Result<Command> {
    let reader = AvroReader::of_container(given)?;
    command(given, BodyFormat::Avro(reader))
}

pub(super) fn read_json(given: &mut CommandParameters) -> Result<Command> {
    given.choice("outputClass", &TREE_CLASSES)?;
    for name in ["jsonFactory", "objectMapper"] {
        if given.get(name).is_some() {
            return Err(given.error(name, format!("{name} names a class of Java, which cannot be run; remove it")));
        }
    }
    command(given, BodyFormat::Json)
}

pub(super) fn read_line(given: &mut CommandParameters) -> Result<Command> {
    let filter = LineFilter::new(given)?;
    command(given, BodyFormat::Lines(filter))
}

pub(super) fn read_multi_line(given: &mut CommandParameters) -> Result<Command> {
    let reader = MultiLineReader::new(given)?;
    command(given, BodyFormat::MultiLine(reader))
}

pub(super) fn read_csv(given: &mut CommandParameters) -> Result<Command> {
    let reader = CsvReader::new(given)?;
    command(given, BodyFormat::Csv(reader))
}

pub(super) fn read_clob(given: &mut CommandParameters) -> Result<Command> {
    let field = given.text_or("outputField", MESSAGE)?;
    command(given, BodyFormat::Whole(field))
}

impl ReadCommand {
    /// Whether it needs a body's very bytes, and not its text.
    pub(super) fn is_binary(&self) -> bool {
        matches!(&self.format, BodyFormat::Avro(reader) if reader.is_binary())
    }

    /// How many of `bytes` are sure to be whole records.
    pub(crate) fn cut(&self, framing: Framing, bytes: &[u8]) -> usize {
        match &self.format {
            BodyFormat::Json => framing.cut(bytes),
            BodyFormat::Avro(reader) if reader.is_json() => framing.cut(bytes),
            BodyFormat::Avro(_) | BodyFormat::Lines(_) => Framing::Lines.cut(bytes),
            BodyFormat::MultiLine(reader) => reader.cut(bytes),
            BodyFormat::Csv(reader) => reader.cut(bytes),
            BodyFormat::Whole(_) => 0,
        }
    }

    /// Why the record that starts `bytes` does not end, if that can be told.
    pub(crate) fn why_endless(&self, bytes: &[u8]) -> Option<&'static str> {
        match &self.format {
            BodyFormat::Csv(reader) => reader.why_endless(bytes),
            BodyFormat::MultiLine(_) => Some("check the regex of readMultiLine"),
            _ => None,
        }
    }

    /// Calls `visit` with the offset of each record, and what it holds.
    pub(crate) fn read<E>(
        &self,
        piece: &FilePiece,
        mut visit: impl FnMut(usize, Item) -> Result<(), E>,
    ) -> Result<(), E> {
        let FilePiece { text, framing, is_first, is_last } = *piece;
        match &self.format {
            BodyFormat::Json => {
                framing.for_each_object(text, is_last, |at, object| visit(at, object.and_then(tree).map(as_body)))
            }
            BodyFormat::Avro(reader) => reader.read(piece, visit),
            BodyFormat::Lines(filter) => {
                let mut is_wanted = filter.start(is_first);
                let mut wanted = lines::with_offsets(text).filter(|(_, line)| is_wanted(line));
                wanted.try_for_each(|(at, line)| visit(at, Ok(as_message(line))))
            }
            BodyFormat::MultiLine(reader) => reader.read(text, visit),
            BodyFormat::Csv(reader) => reader.read(piece, visit),
            BodyFormat::Whole(field) => visit(0, Ok(vec![(field.clone(), Value::of(text))])),
        }
    }

    pub(super) fn check_media_type(&self, record: &Record) -> ChainOutcome {
        if self.media_types.is_empty() {
            return Ok(());
        }
        let Some(named) = record.get(MEDIA_TYPE).first().map(Value::text) else {
            let cure = "give it with setValues, or remove supportedMimeTypes";
            return Err(Halt::Failed(format!("the record has no {MEDIA_TYPE}; {cure}")));
        };
        let own = media_type(&named)?;
        let covers = |range: &[String; 2]| range.iter().zip(&own).all(|(half, own)| half == "*" || half == own);
        if self.media_types.iter().any(covers) {
            return Ok(());
        }
        Err(Halt::Failed(format!("'{}' is not among supportedMimeTypes; add it", excerpt(&named))))
    }

    /// Calls `visit` with what each record holds, in the body of one that is at hand.
    pub(super) fn read_body(&self, record: &Record, mut visit: impl FnMut(ReadFields) -> ChainOutcome) -> ChainOutcome {
        let body = match record.get(BODY) {
            [body] => body,
            [] => return Err(Halt::Failed(format!("there is no {BODY} to read"))),
            _ => return Err(Halt::Broken(format!("{BODY} has several values, and a reader takes one; give it one"))),
        };
        let text: Cow<str> = match (&self.format, body) {
            (BodyFormat::Avro(reader), _) if reader.is_binary() => return reader.read_binary(body, visit),
            (BodyFormat::Avro(_), Value::Bytes(bytes)) if crate::input::avro::starts(bytes) => {
                avro::container_as_lines(bytes)?.into()
            }
            (_, Value::Bytes(bytes)) => match (self.charset, record.get(CHARSET)) {
                (None, [named, ..]) => charset_named(&named.text())?.decode(bytes).0,
                (charset, _) => charset.unwrap_or(UTF_8).decode(bytes).0,
            },
            (_, other) => other.text(),
        };
        let piece = FilePiece { text: &text, framing: Framing::of(&text), is_first: true, is_last: true };
        self.read(&piece, |_, item| visit(item?))
    }

    /// The record that it passes on, of the one that it was given and some fields that it read.
    pub(super) fn record_of(&self, mut record: Record, fields: ReadFields) -> Record {
        for name in ATTACHMENT_FIELDS {
            record.0.remove(name);
        }
        match &self.format {
            BodyFormat::Avro(_) => record.add(MEDIA_TYPE, [Value::of("avro/java+memory")]),
            BodyFormat::Json => record.add(MEDIA_TYPE, [Value::of("json/java+memory")]),
            BodyFormat::Lines(_) | BodyFormat::MultiLine(_) => drop(record.0.remove(MESSAGE)),
            BodyFormat::Whole(field) => drop(record.0.remove(field)),
            BodyFormat::Csv(_) => {}
        }
        for (name, value) in fields {
            record.0.entry(name).or_default().push(value);
        }
        record
    }
}
