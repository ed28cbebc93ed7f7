//! A database row's cells as fields, for `extractHBaseCells` and for Lily's `<field>`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Value;
use crate::error::excerpt;

/// A row's values by `family:qualifier`.
pub(crate) type Cells = BTreeMap<String, Vec<u8>>;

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
enum Source {
    #[default]
    Value,
    Qualifier,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Mapping {
    /// `family:qualifier`, or with a final `*`, every column that starts so.
    input_column: String,
    pub(crate) output_field: String,
    #[serde(default, rename = "type")]
    kind: CellType,
    #[serde(default)]
    source: Source,
}

/// Java's scale, and then its unscaled value in two's complement.
fn big_decimal(bytes: &[u8]) -> Option<f64> {
    let (scale, digits) = bytes.split_first_chunk().filter(|(_, digits)| (1..=16).contains(&digits.len()))?;
    let unscaled = digits.iter().fold(-i128::from(digits[0] >> 7), |sum, &byte| sum << 8 | i128::from(byte));
    format!("{unscaled}e{}", -i64::from(i32::from_be_bytes(*scale))).parse().ok()
}

impl CellType {
    /// Numbers are big-endian.
    fn decode(self, bytes: &[u8]) -> Option<Value> {
        let finite = |number: f64| number.is_finite().then(|| Value::of(number));
        match self {
            Self::Bytes => Some(Value::Bytes(bytes.into())),
            Self::String => Some(Value::of(String::from_utf8_lossy(bytes))),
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
        } else if self.source == Source::Qualifier && !self.input_column.ends_with('*') {
            Err(format!("the source qualifier needs a column that ends in *, not '{column}'"))
        } else {
            Ok(())
        }
    }

    pub(crate) fn covers(&self, column: &str) -> bool {
        self.input_column.strip_suffix('*').map_or(self.input_column == column, |start| column.starts_with(start))
    }

    /// A cell that is not of the type is reported and left out.
    pub(crate) fn values<'a>(&'a self, cells: &'a Cells) -> impl Iterator<Item = Value> + 'a {
        cells.iter().filter(|(column, _)| self.covers(column)).filter_map(|(column, bytes)| {
            let qualifier = column.split_once(':').unwrap_or_default().1.as_bytes();
            let value = self.kind.decode(if self.source == Source::Qualifier { qualifier } else { bytes });
            if value.is_none() {
                log::warn!(
                    "a cell of {} bytes in {} is no {:?}, and is left out",
                    bytes.len(),
                    excerpt(column),
                    self.kind
                );
            }
            value
        })
    }
}
