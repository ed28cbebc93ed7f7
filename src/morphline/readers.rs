//! The commands that make records of a body: lines, CSV, JSON and Avro.

use std::io::{Cursor, Read};

use encoding_rs::{Encoding, UTF_8};
use serde::Deserialize;
use serde_json::Value as Json;

use super::record::{BODY, Record, Value};
use crate::input::json::Framing;
use crate::input::{MAX_RECORD_BYTES, Object, avro, scalar, table};

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct CharsetName(&'static Encoding);

impl TryFrom<String> for CharsetName {
    type Error = String;

    fn try_from(label: String) -> Result<Self, String> {
        Encoding::for_label(label.as_bytes()).map(Self).ok_or(format!("unknown charset '{label}'"))
    }
}

/// One ASCII character, or none.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct QuoteMark(Option<u8>);

impl TryFrom<String> for QuoteMark {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.as_bytes() {
            [] | [_] => Ok(Self(text.bytes().next())),
            _ => Err(format!("'{text}' must be one ASCII character")),
        }
    }
}

pub(crate) fn yes() -> bool {
    true
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all_fields = "camelCase")]
pub(crate) enum ReadCommand {
    #[serde(rename = "readAvroContainer")]
    Avro {},
    #[serde(rename = "readJson")]
    Json {},
    #[serde(rename = "readLine")]
    Line {
        charset: Option<CharsetName>,
        #[serde(default)]
        ignore_first_line: bool,
        #[serde(default)]
        comment_prefix: String,
    },
    #[serde(rename = "readCSV")]
    Csv {
        charset: Option<CharsetName>,
        #[serde(default)]
        ignore_first_line: bool,
        #[serde(default)]
        comment_prefix: String,
        columns: Vec<String>,
        #[serde(default)]
        separator: QuoteMark,
        #[serde(default)]
        quote_char: QuoteMark,
        #[serde(default = "yes")]
        trim: bool,
    },
}

/// Some consecutive, whole records of a body.
pub(crate) struct FilePiece<'a> {
    pub(crate) text: &'a str,
    pub(crate) framing: Framing,
    pub(crate) is_first: bool,
    pub(crate) is_last: bool,
}

/// What a reader adds to a record.
pub(crate) type Item = Result<Vec<(String, Value)>, String>;

fn tree(Object(members): Object) -> Item {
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
    Ok(vec![(BODY.into(), Value::Json(Json::Object(tree)))])
}

/// Each line with its offset, without its end.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    text.split_inclusive('\n').map(move |line| {
        let start = end;
        end += line.len();
        (start, line.trim_end_matches(['\r', '\n']))
    })
}

impl ReadCommand {
    pub(crate) fn check(&self) -> Result<(), String> {
        match self {
            Self::Csv { quote_char: QuoteMark(Some(quote)), .. } if *quote != b'"' => {
                Err("quoteChar must be \" or empty".into())
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn charset(&self) -> Option<&'static Encoding> {
        match self {
            Self::Line { charset, .. } | Self::Csv { charset, .. } => charset.map(|charset| charset.0),
            _ => None,
        }
    }

    /// How many of `bytes` are sure to be whole records.
    pub(crate) fn cut(&self, framing: Framing, bytes: &[u8]) -> usize {
        match self {
            Self::Json {} => framing.cut(bytes),
            Self::Csv { separator, quote_char: QuoteMark(Some(_)), .. } => {
                table::last_row_start(bytes, separator.0.unwrap_or(b','))
            }
            _ => Framing::Lines.cut(bytes),
        }
    }

    /// Why the record that starts `bytes` does not end, if that can be told.
    pub(crate) fn why_endless(&self, bytes: &[u8]) -> Option<&'static str> {
        let Self::Csv { separator, quote_char: QuoteMark(Some(_)), .. } = self else { return None };
        table::stray_quote(bytes, separator.0.unwrap_or(b','))
    }

    /// Calls `visit` with the offset of each record, and what it holds.
    pub(crate) fn read<E>(
        &self,
        piece: &FilePiece,
        mut visit: impl FnMut(usize, Item) -> Result<(), E>,
    ) -> Result<(), E> {
        let FilePiece { text, framing, is_first, is_last } = *piece;
        let (ignore_first_line, comment_prefix) = match self {
            Self::Json {} => {
                return framing.for_each_object(text, is_last, |at, object| visit(at, object.and_then(tree)));
            }
            Self::Avro {} => {
                let problem = |_| "this is not an Avro container of records; is it the right file?".into();
                for (at, line) in lines(text) {
                    visit(at, Object::parse(line).map_err(problem).and_then(tree))?;
                }
                return Ok(());
            }
            Self::Line { ignore_first_line, comment_prefix, .. }
            | Self::Csv { ignore_first_line, comment_prefix, .. } => (*ignore_first_line && is_first, comment_prefix),
        };
        let mut is_header = ignore_first_line;
        let mut may_be_note = is_first && matches!(self, Self::Csv { .. });
        let mut is_wanted = |line: &str| {
            // Excel may write `sep=,` above everything.
            if std::mem::take(&mut may_be_note) && line.starts_with("sep=") && table::is_remark(line.trim_end()) {
                return false;
            }
            if line.trim().is_empty() {
                return false;
            }
            if is_header {
                is_header = false;
                return false;
            }
            comment_prefix.is_empty() || !line.starts_with(comment_prefix)
        };
        let Self::Csv { columns, separator, quote_char, trim, .. } = self else {
            for (at, line) in lines(text).filter(|(_, line)| is_wanted(line)) {
                visit(at, Ok(vec![("message".into(), Value::of(line))]))?;
            }
            return Ok(());
        };
        let named = |cells: &mut dyn Iterator<Item = &str>| {
            let name = |place: usize| columns.get(place).cloned().unwrap_or_else(|| format!("column{place}"));
            let cells = cells.enumerate().map(|(place, cell)| (name(place), if *trim { cell.trim() } else { cell }));
            cells
                .filter(|(name, cell)| !name.is_empty() && !cell.is_empty())
                .map(|(name, cell)| (name, Value::of(cell)))
                .collect()
        };
        let separator = separator.0.unwrap_or(b',');
        if quote_char.0.is_some() {
            for (range, row) in table::csv_rows(text, separator) {
                if is_wanted(&text[range.clone()]) {
                    visit(range.start, row.map(|row| named(&mut row.iter())))?;
                }
            }
            return Ok(());
        }
        for (at, line) in lines(text).filter(|(_, line)| is_wanted(line)) {
            let cells: Vec<&str> = line.split(char::from(separator)).collect();
            // Splitting within quotation marks would move every later cell to another column.
            let opens_quote = |cell: &&str| cell.starts_with('"') && cell.matches('"').count() == 1;
            if cells.len() > columns.len() && cells.iter().any(opens_quote) {
                visit(at, Err(r#"a quoted cell holds the separator; add quoteChar : "\"" to readCSV"#.into()))?;
            } else {
                visit(at, Ok(named(&mut cells.into_iter())))?;
            }
        }
        Ok(())
    }

    /// The records in the body of one that is at hand.
    pub(crate) fn read_body(&self, mut record: Record) -> Result<Vec<Record>, String> {
        let body =
            record.0.remove(BODY).and_then(|mut values| values.pop()).ok_or("there is no _attachment_body to read")?;
        let text = match &body {
            Value::Bytes(bytes) if avro::starts(bytes) => {
                let mut text = String::new();
                let lines = avro::as_lines(Box::new(Cursor::new(bytes.clone())));
                let read = lines.and_then(|lines| lines.take(MAX_RECORD_BYTES as u64 + 1).read_to_string(&mut text));
                if text.len() > MAX_RECORD_BYTES {
                    return Err(format!(
                        "the Avro container holds more than {} MiB; put readAvroContainer at the top of the chain",
                        MAX_RECORD_BYTES >> 20
                    ));
                }
                read.map(|_| text.into()).map_err(|cause| format!("the Avro container cannot be read: {cause}"))?
            }
            Value::Bytes(bytes) => self.charset().unwrap_or(UTF_8).decode(bytes).0,
            other => other.text(),
        };
        let mut records = Vec::new();
        let piece = FilePiece { text: &text, framing: Framing::of(&text), is_first: true, is_last: true };
        self.read::<String>(&piece, |_, item| {
            let mut own = record.clone();
            for (name, value) in item? {
                own.0.insert(name, vec![value]);
            }
            records.push(own);
            Ok(())
        })?;
        Ok(records)
    }
}
