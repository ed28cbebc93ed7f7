//! Documents that keep their fields, typed by Solr's suffixes, and the keys by which the secondary index finds them.
//!
//! A key is the field's name, a zero, a letter for the type, and the value in bytes that sort as values do.

use std::borrow::Cow;
use std::ops::{Bound, Range};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::FieldValue;
use super::catalog::Catalog;
use crate::codec::varint::put_bytes;
use crate::error::excerpt;

/// The most bytes in an exact string. A longer value of an untyped field is looked up in the stored document.
const MAX_EXACT_BYTES: usize = 32_766;

// The letters for the types of keys.
const WHOLE: u8 = b'i';
const REAL: u8 = b'n';
const STRING: u8 = b's';
const TEXT: u8 = b't';
const LONG_STRING: u8 = b'u';

/// The bytes between a key's name and its value: the zero and the letter.
const KIND_BYTES: usize = 2;

const SIGN_BIT: u64 = 1 << 63;

/// What a field's values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "they are Solr's types")]
pub(crate) enum FieldType {
    Exact,
    /// A string that matches whole, in any letter case.
    Lowercase,
    Int,
    Long,
    Float,
    Double,
    Flag,
    Date,
}

const SUFFIXES: [(&str, FieldType); 7] = [
    ("s", FieldType::Exact),
    ("i", FieldType::Int),
    ("l", FieldType::Long),
    ("f", FieldType::Float),
    ("d", FieldType::Double),
    ("b", FieldType::Flag),
    ("dt", FieldType::Date),
];

/// The type that a field's name gives it, and whether it may have several values.
pub(crate) fn suffix_kind(name: &str) -> Option<(FieldType, bool)> {
    let (_, suffix) = name.rsplit_once('_')?;
    let find = |suffix: &str| SUFFIXES.iter().find(|(known, _)| *known == suffix).map(|&(_, kind)| kind);
    if let Some(kind) = find(suffix) {
        return Some((kind, false));
    }
    let kind = find(suffix.strip_suffix('s')?)?;
    Some((kind, true))
}

/// Whether a field's name marks it as text.
pub(crate) fn is_named_as_text(name: &str) -> bool {
    ["_t", "_txt", "_txt_en"].iter().any(|suffix| name.ends_with(suffix))
}

/// Whether a kept field is more than stored. Solr keeps names in underscores for itself.
pub(crate) fn is_searchable(name: &str) -> bool {
    !(name.starts_with("ignored_") || name.starts_with('_') && name.ends_with('_'))
}

/// It may end in `.0`, as pandas writes a column that has gaps.
pub(crate) fn whole_number(text: &str) -> Option<i64> {
    let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
    whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
}

fn start(name: &str, letter: u8) -> Vec<u8> {
    key(name, letter, &[])
}

fn key(name: &str, letter: u8, value: &[u8]) -> Vec<u8> {
    [name.as_bytes(), &[0, letter], value].concat()
}

fn real_key(name: &str, number: f64) -> Vec<u8> {
    // Adding zero turns -0 into 0.
    let bits = (number + 0.0).to_bits();
    // Negative numbers must come first, and in falling order of size.
    let sortable = if bits & SIGN_BIT == 0 { bits | SIGN_BIT } else { !bits };
    key(name, REAL, &sortable.to_be_bytes())
}

/// The number that one of a field's [`number_keys`] stands for.
pub(crate) fn number_of(name: &str, key: &[u8]) -> Option<f64> {
    let sortable = u64::from_be_bytes(key.strip_prefix(&*start(name, REAL))?.try_into().ok()?);
    let bits = if sortable & SIGN_BIT == 0 { !sortable } else { sortable & !SIGN_BIT };
    Some(f64::from_bits(bits))
}

fn whole_key(name: &str, number: i64) -> Vec<u8> {
    key(name, WHOLE, &(number as u64 ^ SIGN_BIT).to_be_bytes())
}

/// UTF-8 has no byte 255, so adding one frees zero to end a key.
fn exact_key(name: &str, text: &str) -> Vec<u8> {
    start(name, STRING).into_iter().chain(text.bytes().map(|byte| byte + 1)).collect()
}

/// A value of a typed field.
pub(super) struct TypedValue {
    pub(super) key: Vec<u8>,
    pub(super) stored: Value,
}

impl FieldType {
    /// What its values must be, for a message.
    fn wanted(self) -> &'static str {
        match self {
            Self::Exact | Self::Lowercase => "at most 32766 bytes",
            Self::Int => "a whole number of 32 bits",
            Self::Long => "a whole number of 64 bits",
            Self::Float | Self::Double => "a finite number",
            Self::Flag => "true or false",
            Self::Date => "a time such as 2001-02-03T04:05:06Z",
        }
    }

    fn typed(self, name: &str, text: &str) -> Option<TypedValue> {
        let trimmed = text.trim();
        let whole = |number: i64| TypedValue { key: whole_key(name, number), stored: json!(number) };
        let real =
            |number: f64| number.is_finite().then(|| TypedValue { key: real_key(name, number), stored: json!(number) });
        match self {
            Self::Exact | Self::Lowercase if text.len() > MAX_EXACT_BYTES => None,
            Self::Exact => Some(TypedValue { key: exact_key(name, text), stored: json!(text) }),
            Self::Lowercase => Some(TypedValue { key: exact_key(name, &text.to_lowercase()), stored: json!(text) }),
            Self::Int => whole_number(text).filter(|&number| i32::try_from(number).is_ok()).map(whole),
            Self::Long => whole_number(text).map(whole),
            Self::Float => {
                // Widening it by way of its digits keeps 0.1 as 0.1.
                let narrow: f32 = trimmed.parse().ok()?;
                real(narrow.to_string().parse().ok()?)
            }
            Self::Double => real(trimmed.parse().ok()?),
            Self::Flag => {
                let flag = match &*trimmed.to_ascii_lowercase() {
                    "true" | "t" | "1" => true,
                    "false" | "f" | "0" => false,
                    _ => return None,
                };
                Some(TypedValue { key: whole_key(name, flag.into()), stored: json!(flag) })
            }
            Self::Date => {
                let rounding =
                    jiff::TimestampRound::new().smallest(jiff::Unit::Millisecond).mode(jiff::RoundMode::Floor);
                let time = trimmed.parse::<jiff::Timestamp>().ok()?.round(rounding).ok()?;
                Some(TypedValue {
                    key: whole_key(name, time.as_millisecond()),
                    stored: json!(time_text(time.as_millisecond())),
                })
            }
        }
    }

    pub(super) fn parse(self, name: &str, text: &str) -> Result<TypedValue, String> {
        let mismatch = || format!("the field {} takes {}, not '{}'", excerpt(name), self.wanted(), excerpt(text));
        self.typed(name, text).ok_or_else(mismatch)
    }

    pub(crate) fn is_string(self) -> bool {
        matches!(self, Self::Exact | Self::Lowercase)
    }

    /// A value as it is kept, which is the same however it was written.
    pub(crate) fn canonical(self, text: &str) -> Option<String> {
        self.typed("", text).map(|value| value.stored.to_string())
    }

    /// A value as Solr writes it in a list of counts, from its key less the field's name.
    pub(crate) fn label(self, key: &[u8]) -> String {
        let whole = key.last_chunk().map_or(0, |&bytes| (u64::from_be_bytes(bytes) ^ SIGN_BIT) as i64);
        match self {
            Self::Exact | Self::Lowercase => string_of("", key),
            Self::Int | Self::Long => whole.to_string(),
            Self::Float | Self::Double => json!(number_of("", key)).to_string(),
            Self::Flag => (whole != 0).to_string(),
            Self::Date => time_text(whole),
        }
    }

    /// The keys of the values between two ends.
    pub(crate) fn keys(self, name: &str, low: Bound<&str>, high: Bound<&str>) -> Result<Range<Vec<u8>>, String> {
        let letter = match self {
            Self::Exact | Self::Lowercase => STRING,
            Self::Float | Self::Double => REAL,
            _ => WHOLE,
        };
        let at = |text, after: &[u8]| self.parse(name, text).map(|value| [&value.key, after].concat());
        let start_key = match low {
            Bound::Included(text) => at(text, &[])?,
            Bound::Excluded(text) => at(text, &[1])?,
            Bound::Unbounded => start(name, letter),
        };
        let end_key = match high {
            Bound::Included(text) => at(text, &[1])?,
            Bound::Excluded(text) => at(text, &[])?,
            Bound::Unbounded => start(name, letter + 1),
        };
        Ok(start_key..end_key)
    }
}

impl Catalog {
    /// One value of a typed field. A table's column must get its times back whole, so only their keys are rounded.
    pub(super) fn typed_value(&self, kind: FieldType, name: &str, text: &str) -> Result<TypedValue, String> {
        let mut value = kind.parse(name, text)?;
        if kind == FieldType::Date
            && self.column_types.contains_key(name)
            && let Ok(time) = text.trim().parse::<jiff::Timestamp>()
            && time.subsec_microsecond() % 1000 != 0
        {
            value.stored = json!(format!("{time:.6}"));
        }
        Ok(value)
    }
}

/// Like [`FieldType::label`], in a field that has no type.
pub(crate) fn untyped_label(key: &[u8]) -> String {
    number_of("", key).map_or_else(|| string_of("", key), |number| number.to_string())
}

/// So many milliseconds after 1970, as Solr writes a time: with three decimals, or none.
pub(crate) fn time_text(milliseconds: i64) -> String {
    let time = jiff::Timestamp::from_millisecond(milliseconds).unwrap_or_default();
    if time.subsec_millisecond() == 0 { time.to_string() } else { format!("{time:.3}") }
}

/// The keys of the exact strings that start with `prefix`.
pub(crate) fn prefix_keys(name: &str, prefix: &str) -> Range<Vec<u8>> {
    exact_key(name, prefix)..[exact_key(name, prefix), vec![u8::MAX]].concat()
}

/// The keys of all values of a field. A document has one of them if it has the field.
pub(crate) fn all_keys(name: &str) -> Range<Vec<u8>> {
    start(name, 0)..start(name, u8::MAX)
}

/// The key that says that a document has text in a field.
pub(crate) fn text_key(name: &str) -> Vec<u8> {
    start(name, TEXT)
}

pub(crate) fn text_keys(name: &str) -> Range<Vec<u8>> {
    text_key(name)..start(name, TEXT + 1)
}

/// The keys of the strings that are not indexed as text.
pub(crate) fn string_keys(name: &str) -> Range<Vec<u8>> {
    start(name, STRING)..start(name, STRING + 1)
}

/// The string that one of a field's [`string_keys`] stands for.
pub(crate) fn string_of(name: &str, key: &[u8]) -> String {
    let bytes: Vec<u8> = key[name.len() + KIND_BYTES..].iter().map(|byte| byte.wrapping_sub(1)).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The key that says that a document has a string which is neither indexed as text nor short enough for a key.
pub(crate) fn long_string_keys(name: &str) -> Range<Vec<u8>> {
    start(name, LONG_STRING)..start(name, LONG_STRING + 1)
}

/// The start of a key: its field, and the letter of its type.
pub(crate) fn kind_key(key: &[u8]) -> &[u8] {
    memchr::memchr(0, key).and_then(|zero| key.get(..zero + KIND_BYTES)).unwrap_or(key)
}

/// Whether a range has all the keys of one type in one field, and no others.
pub(crate) fn is_one_kind(keys: &Range<Vec<u8>>) -> bool {
    match (keys.start.split_last(), keys.end.split_last()) {
        (Some((letter, name)), Some((next, same))) => {
            kind_key(&keys.start) == keys.start && name == same && letter.checked_add(1) == Some(*next)
        }
        _ => false,
    }
}

/// The field whose values of one type a range of keys is of, if it is of those.
pub(crate) fn field_of_values(keys: &Range<Vec<u8>>) -> Option<&str> {
    let [name @ .., 0, WHOLE | REAL | STRING] = kind_key(&keys.start) else { return None };
    str::from_utf8(name).ok().filter(|_| keys.end.starts_with(&keys.start[..=name.len()]))
}

/// The keys of the numbers of a field that has no type.
pub(crate) fn number_keys(name: &str) -> Range<Vec<u8>> {
    start(name, REAL)..start(name, REAL + 1)
}

/// Adds the key for one value of a field that has no type: what is not indexed as text can be looked up whole.
pub(crate) fn keep_untyped(name: &str, text: &str, is_string: bool, is_text: bool, kept: &mut Vec<u8>) {
    match text.parse::<f64>().ok().filter(|_| !is_string) {
        Some(number) => put_bytes(kept, &real_key(name, number)),
        None if is_text => put_bytes(kept, &text_key(name)),
        None if text.len() > MAX_EXACT_BYTES => put_bytes(kept, &long_string_keys(name).start),
        None => put_bytes(kept, &exact_key(name, text)),
    }
}

pub(super) fn put_json(json: &mut Vec<u8>, value: &impl serde::Serialize) {
    serde_json::to_writer(json, value).expect("a plain value can be written to memory");
}

/// Appends a name to the members of an object, and opens the list if its value is one.
pub(super) fn begin_member(json: &mut Vec<u8>, name: &str, is_list: bool) {
    if json != b"{" {
        json.push(b',');
    }
    put_json(json, &name);
    json.extend_from_slice(if is_list { b":[" } else { b":" });
}

/// Appends a field as it is stored, if it has a value, to the members of an object. Adds the keys of typed values and flags.
fn put_member(
    catalog: &Catalog,
    name: &str,
    value: &FieldValue,
    json: &mut Vec<u8>,
    keys: &mut Vec<u8>,
) -> Result<(), String> {
    let items = || value.items().iter().filter(|item| **item != FieldValue::Null);
    if items().any(|item| item.text().is_none()) {
        let name = excerpt(name);
        return Err(format!("the field {name} nests, as child documents do; give plain values"));
    }
    let kind = catalog.kind_of(name);
    let is_list = match (kind, items().count()) {
        (_, 0) => return Ok(()),
        (Some((_, false)), 2..) => {
            return Err(format!("the field {0} takes one value; for several, name it {0}s", excerpt(name)));
        }
        (Some((_, is_multiple)), _) => is_multiple,
        (None, _) => matches!(value, FieldValue::List(_)),
    };
    begin_member(json, name, is_list);
    for (place, item) in items().enumerate() {
        if place > 0 {
            json.push(b',');
        }
        let text = item.text().unwrap_or_default();
        match (kind, item) {
            (Some((kind, _)), _) => {
                let value = catalog.typed_value(kind, name, text)?;
                put_bytes(keys, &value.key);
                put_json(json, &value.stored);
            }
            (None, FieldValue::Number(digits)) => json.extend_from_slice(digits.as_bytes()),
            (None, FieldValue::Flag(flag)) => {
                put_bytes(keys, &exact_key(name, text));
                put_json(json, flag);
            }
            (None, _) => put_json(json, &text),
        }
    }
    if is_list {
        json.push(b']');
    }
    Ok(())
}

/// Starts what a document keeps: its fields with their values checked, and the keys of the typed ones.
pub(crate) fn keep<'a>(
    catalog: &Catalog,
    fields: impl Iterator<Item = &'a (Cow<'a, str>, FieldValue<'a>)>,
    kept: &mut Vec<u8>,
) -> Result<(), String> {
    /// Enough for most records, so that buffers seldom grow.
    const USUAL_BYTES: usize = 1000;
    let mut json = Vec::with_capacity(USUAL_BYTES);
    let mut keys = Vec::with_capacity(USUAL_BYTES);
    json.push(b'{');
    let mut names = HashSet::default();
    for (name, value) in fields.filter(|(name, value)| !name.starts_with("ignored_") && *value != FieldValue::Null) {
        if name.is_empty() || name.contains(char::is_control) || !names.insert(name) {
            return Err(format!("the field name '{}' is empty, repeated or unprintable; rename it", excerpt(name)));
        } else if name == "_version_" {
            return Err("_version_ is given by the index, and is not checked on updates; remove it".into());
        }
        put_member(catalog, name, value, &mut json, &mut keys)?;
    }
    json.push(b'}');
    put_bytes(kept, &json);
    kept.extend_from_slice(&keys);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::varint::take_bytes;
    use crate::document::Document;

    #[test]
    fn untyped_values_are_kept_as_written_and_typed_ones_as_their_type_has_them() {
        let given = r#"{"a": 10.0, "b": [1.0, null, 2e3], "c": null, "d": "x\"y", "e": true, "f": [], "n_i": "7", "t_ss": "u"}"#;
        let mut kept = Vec::new();
        keep(&Catalog::default(), Document::from_json(given).unwrap().fields.iter(), &mut kept).unwrap();
        let json = str::from_utf8(take_bytes(&mut &kept[..]).unwrap()).unwrap();
        assert_eq!(json, r#"{"a":10.0,"b":[1.0,2e3],"d":"x\"y","e":true,"n_i":7,"t_ss":["u"]}"#);
    }
}
