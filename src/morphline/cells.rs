//! A database row's cells as fields, for `extractHBaseCells` and for Lily's `<field>`.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::record::{Record, Value};
use crate::document::fields::whole_number;
use crate::error::excerpt;

/// A row's values by `family:qualifier`.
pub(crate) type Cells = BTreeMap<String, Cell>;

/// Bytes as HBase has them, written `{"base64": "…"}`, or else a string, number or flag of JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Box<RawValue>", into = "Json")]
pub(crate) enum Cell {
    Bytes(Vec<u8>),
    Text(String),
}

impl TryFrom<Box<RawValue>> for Cell {
    type Error = &'static str;

    fn try_from(raw: Box<RawValue>) -> Result<Self, &'static str> {
        // A whole number keeps its digits, however many, so that two long keys stay two rows.
        if raw.get().bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') {
            return Ok(Self::Text(raw.get().into()));
        }
        let value: Json = serde_json::from_str(raw.get()).unwrap_or_default();
        let cell = match value {
            Json::String(text) => Some(Self::Text(text)),
            Json::Number(_) | Json::Bool(_) => Some(Self::Text(value.to_string())),
            _ => value["base64"].as_str().and_then(|text| BASE64_STANDARD.decode(text).ok()).map(Self::Bytes),
        };
        cell.ok_or(r#"a value must be a string, a number, true, false or {"base64": "…"}"#)
    }
}

impl From<Cell> for Json {
    fn from(cell: Cell) -> Self {
        match cell {
            Cell::Bytes(bytes) => serde_json::json!({"base64": BASE64_STANDARD.encode(bytes)}),
            Cell::Text(text) => text.into(),
        }
    }
}

impl Cell {
    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Text(text) => text.as_bytes(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum CellType {
    #[default]
    #[serde(rename = "byte[]")]
    Bytes,
    String,
    Int,
    Long,
    Short,
    Float,
    Double,
    Boolean,
    BigDecimal,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum CellSource {
    #[default]
    Value,
    Qualifier,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Mapping {
    /// `family:qualifier`, or with a final `*`, every column that starts so.
    input_column: String,
    /// A final `*` stands for what the `*` of the column matches.
    output_field: String,
    #[serde(default, rename = "type")]
    kind: CellType,
    #[serde(default)]
    source: CellSource,
}

/// Java's scale, and then its unscaled value in two's complement.
fn big_decimal(bytes: &[u8]) -> Option<f64> {
    let (scale, digits) = bytes.split_first_chunk().filter(|(_, digits)| (1..=16).contains(&digits.len()))?;
    let unscaled = digits.iter().fold(-i128::from(digits[0] >> 7), |sum, &byte| sum << 8 | i128::from(byte));
    format!("{unscaled}e{}", -i64::from(i32::from_be_bytes(*scale))).parse().ok()
}

impl CellType {
    /// Numbers are big-endian.
    fn decode(self, cell: &Cell) -> Option<Value> {
        let bytes = cell.bytes();
        let finite = |number: f64| number.is_finite().then(|| Value::of(number));
        match self {
            Self::Bytes => Some(Value::Bytes(bytes.into())),
            Self::String => Some(Value::of(String::from_utf8_lossy(bytes))),
            Self::Int | Self::Long | Self::Short if let Cell::Text(text) = cell => whole_number(text).map(Value::of),
            Self::Boolean if let Cell::Text(text) = cell => text.parse::<bool>().ok().map(Value::of),
            _ if let Cell::Text(text) = cell => finite(text.parse().ok()?),
            Self::Int => Some(Value::of(i32::from_be_bytes(bytes.try_into().ok()?))),
            Self::Long => Some(Value::of(i64::from_be_bytes(bytes.try_into().ok()?))),
            Self::Short => Some(Value::of(i16::from_be_bytes(bytes.try_into().ok()?))),
            Self::Float => finite(f32::from_be_bytes(bytes.try_into().ok()?).to_string().parse().ok()?),
            Self::Double => finite(f64::from_be_bytes(bytes.try_into().ok()?)),
            Self::Boolean => Some(Value::of(u8::from_be_bytes(bytes.try_into().ok()?) != 0)),
            Self::BigDecimal => finite(big_decimal(bytes)?),
        }
    }
}

impl Mapping {
    pub(crate) fn check(&self) -> Result<(), String> {
        let column = excerpt(&self.input_column);
        if !self.input_column.contains(':') {
            Err(format!("the column '{column}' must be written as family:qualifier"))
        } else if self.source == CellSource::Qualifier && !self.input_column.ends_with('*') {
            Err(format!("the source qualifier needs a column that ends in *, not '{column}'"))
        } else {
            Ok(())
        }
    }

    pub(crate) fn covers(&self, column: &str) -> bool {
        self.input_column.strip_suffix('*').map_or(self.input_column == column, |start| column.starts_with(start))
    }

    fn field_of(&self, column: &str) -> String {
        let Some(field_start) = self.output_field.strip_suffix('*') else { return self.output_field.clone() };
        let column_start = self.input_column.strip_suffix('*').unwrap_or(&self.input_column);
        format!("{field_start}{}", &column[column_start.len()..])
    }

    /// Adds the cells that it covers to a record. One that is not of the type is reported and left out.
    pub(crate) fn extract(&self, cells: &Cells, record: &mut Record) {
        for (column, cell) in cells.iter().filter(|(column, _)| self.covers(column)) {
            let (_, qualifier) = column.split_once(':').unwrap_or_default();
            let value = match self.source {
                CellSource::Value => self.kind.decode(cell),
                CellSource::Qualifier => self.kind.decode(&Cell::Text(qualifier.into())),
            };
            match value {
                Some(value) => record.add(&self.field_of(column), [value]),
                None => log::warn!("a cell in {} is not of the type {:?}, and is left out", excerpt(column), self.kind),
            }
        }
    }
}
