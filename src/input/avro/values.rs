//! Avro's values as JSON.

use std::io;

use apache_avro::schema::ResolvedSchema;
use apache_avro::types::Value as Avro;
use apache_avro::{BigDecimal, Duration, Schema};
use serde_json::{Map, Value as Json};

/// A decimal of over 2,000 digits is damage, and would be slow to write out.
const MAX_DECIMAL_BYTES: usize = 1 << 10;

/// The schema goes along with the value because only it has a decimal's scale.
pub(super) fn to_json(value: Avro, schema: &Schema, resolved: &ResolvedSchema) -> io::Result<Json> {
    Ok(match (value, schema) {
        (value, Schema::Ref { name }) => {
            let named = resolved.get_names().get(name);
            to_json(value, named.ok_or_else(|| io::Error::other(format!("the Avro schema has no {name}")))?, resolved)?
        }
        (Avro::Record(values), Schema::Record(record)) => {
            let mut members = Map::new();
            for ((name, value), field) in values.into_iter().zip(&record.fields) {
                members.insert(name, to_json(value, &field.schema, resolved)?);
            }
            members.into()
        }
        (Avro::Map(values), Schema::Map(map)) => {
            let mut members = Map::new();
            for (name, value) in values {
                members.insert(name, to_json(value, &map.types, resolved)?);
            }
            members.into()
        }
        (Avro::Array(items), Schema::Array(array)) => {
            items.into_iter().map(|item| to_json(item, &array.items, resolved)).collect::<io::Result<_>>()?
        }
        (Avro::Union(choice, value), Schema::Union(union)) => {
            to_json(*value, &union.variants()[choice as usize], resolved)?
        }
        (Avro::Bytes(bytes) | Avro::Fixed(_, bytes), _) => String::from_utf8_lossy(&bytes).into(),
        // By way of its shortest digits, so that 0.1 does not become 0.10000000149.
        (Avro::Float(number), _) => real(number.to_string().parse().map_err(io::Error::other)?),
        (Avro::Double(number), _) => real(number),
        (Avro::Decimal(digits), Schema::Decimal(kind)) => {
            decimal(&scaled(&Vec::try_from(&digits).map_err(io::Error::other)?, kind.scale)?)
        }
        (Avro::BigDecimal(number), _) => decimal(&number),
        (Avro::Duration(length), _) => duration(length).into(),
        (other, _) => other.try_into().map_err(io::Error::other)?,
    })
}

/// NaN becomes null, since data frames write it for a missing value.
fn real(number: f64) -> Json {
    match number {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ => number.into(),
    }
}

/// A number in two's complement, highest byte first, with `scale` of its digits after the point.
fn scaled(bytes: &[u8], scale: usize) -> io::Result<BigDecimal> {
    if bytes.len() > MAX_DECIMAL_BYTES || scale > 3 * MAX_DECIMAL_BYTES {
        return Err(io::Error::other("an Avro decimal is impossibly long"));
    }
    let is_negative = bytes.first().is_some_and(|&byte| byte >= 0x80);
    let mut whole = BigDecimal::from(-i32::from(is_negative));
    for &byte in bytes {
        whole = whole * BigDecimal::from(256) + BigDecimal::from(byte);
    }
    Ok(BigDecimal::new(whole.with_scale(0).into_bigint_and_exponent().0, scale as i64))
}

/// A number if one keeps all the digits, and otherwise a string.
fn decimal(number: &BigDecimal) -> Json {
    let text = number.to_string();
    match text.parse::<serde_json::Number>() {
        Ok(short) if short.to_string().parse::<BigDecimal>().is_ok_and(|back| back == *number) => short.into(),
        _ => text.into(),
    }
}

/// As ISO 8601 writes it.
fn duration(length: Duration) -> String {
    let months = u32::from(length.months());
    let days = u32::from(length.days());
    let millis = u32::from(length.millis());
    format!("P{months}M{days}DT{}.{:03}S", millis / 1000, millis % 1000)
}
