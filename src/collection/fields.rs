//! Documents that keep their fields, typed by Solr's suffixes, and the keys by which the secondary index finds them.
//!
//! A key is the field's name, a zero, a letter for the type, and the value in bytes that sort as values do.

use std::ops::{Bound, Range};

use foldhash::HashSet;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::json::{Object, scalar};
use crate::codec::varint::put_bytes;
use crate::error::excerpt;

/// The most bytes in an exact string. A longer value of an untyped field is stored, but cannot be looked up.
const MAX_EXACT_BYTES: usize = 32_766;

/// What a field's values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are Solr's types")]
pub enum Kind {
    Exact,
    Int,
    Long,
    Float,
    Double,
    Flag,
    Date,
}

const SUFFIXES: [(&str, Kind); 7] = [
    ("s", Kind::Exact),
    ("i", Kind::Int),
    ("l", Kind::Long),
    ("f", Kind::Float),
    ("d", Kind::Double),
    ("b", Kind::Flag),
    ("dt", Kind::Date),
];

/// The type that a field's name gives it, and whether it may have several values.
pub fn kind_of(name: &str) -> Option<(Kind, bool)> {
    let (_, suffix) = name.rsplit_once('_')?;
    let find = |suffix: &str| SUFFIXES.iter().find(|row| row.0 == suffix).map(|row| row.1);
    find(suffix).map(|kind| (kind, false)).or_else(|| Some((find(suffix.strip_suffix('s')?)?, true)))
}

/// Whether a field's name marks it as text.
pub fn is_named_as_text(name: &str) -> bool {
    ["_t", "_txt", "_txt_en"].iter().any(|suffix| name.ends_with(suffix))
}

/// It may end in `.0`, as pandas writes a column that has gaps.
pub(super) fn whole_number(text: &str) -> Option<i64> {
    let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
    whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
}

fn start(name: &str, letter: u8) -> Vec<u8> {
    [name.as_bytes(), &[0, letter]].concat()
}

fn real_key(name: &str, number: f64) -> Vec<u8> {
    let bits = (number + 0.0).to_bits();
    [start(name, b'n'), (bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)).to_be_bytes().into()].concat()
}

fn whole_key(name: &str, number: i64) -> Vec<u8> {
    [start(name, b'i'), (number as u64 ^ 1 << 63).to_be_bytes().into()].concat()
}

/// UTF-8 has no byte 255, so adding one frees zero to end a key.
fn exact_key(name: &str, text: &str) -> Vec<u8> {
    start(name, b's').into_iter().chain(text.bytes().map(|byte| byte + 1)).collect()
}

impl Kind {
    /// A value's key, and the value as it is stored.
    fn parse(self, name: &str, text: &str) -> Result<(Vec<u8>, Value), String> {
        let (trimmed, whole) = (text.trim(), |number: i64| (whole_key(name, number), json!(number)));
        let real = |number: f64| number.is_finite().then(|| (real_key(name, number), json!(number)));
        let (parsed, wanted) = match self {
            Self::Exact => {
                ((text.len() <= MAX_EXACT_BYTES).then(|| (exact_key(name, text), json!(text))), "at most 32766 bytes")
            }
            Self::Int => (
                whole_number(text).filter(|&number| i32::try_from(number).is_ok()).map(whole),
                "a whole number of 32 bits",
            ),
            Self::Long => (whole_number(text).map(whole), "a whole number of 64 bits"),
            Self::Float => (
                trimmed.parse::<f32>().ok().and_then(|number| real(number.to_string().parse().ok()?)),
                "a finite number",
            ),
            Self::Double => (trimmed.parse().ok().and_then(real), "a finite number"),
            Self::Flag => {
                let flag = trimmed.to_ascii_lowercase().parse::<bool>().ok();
                (flag.map(|flag| (whole_key(name, flag.into()), json!(flag))), "true or false")
            }
            Self::Date => {
                let rounding =
                    jiff::TimestampRound::new().smallest(jiff::Unit::Millisecond).mode(jiff::RoundMode::Floor);
                let time = trimmed.parse::<jiff::Timestamp>().and_then(|time| time.round(rounding)).ok();
                (
                    time.map(|time| (whole_key(name, time.as_millisecond()), json!(time.to_string()))),
                    "a time such as 2001-02-03T04:05:06Z",
                )
            }
        };
        parsed.ok_or_else(|| format!("the field {} takes {wanted}, not '{}'", excerpt(name), excerpt(text)))
    }

    /// The keys of the values between two ends.
    pub(crate) fn keys(self, name: &str, low: Bound<&str>, high: Bound<&str>) -> Result<Range<Vec<u8>>, String> {
        let letter = match self {
            Self::Exact => b's',
            Self::Float | Self::Double => b'n',
            _ => b'i',
        };
        let at = |text, after: &[u8]| self.parse(name, text).map(|(key, _)| [&key, after].concat());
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

/// The keys of the exact strings that start with `prefix`.
pub(crate) fn prefix_keys(name: &str, prefix: &str) -> Range<Vec<u8>> {
    exact_key(name, prefix)..[exact_key(name, prefix), vec![255]].concat()
}

/// The keys of all values of a field. A document has one of them if it has the field.
pub(crate) fn all_keys(name: &str) -> Range<Vec<u8>> {
    start(name, 0)..start(name, 255)
}

/// The key that says that a document has text in a field.
pub(crate) fn text_key(name: &str) -> Vec<u8> {
    start(name, b't')
}

pub(crate) fn text_keys(name: &str) -> Range<Vec<u8>> {
    text_key(name)..start(name, b'u')
}

/// Adds the key for one value of a field that has no type: what is not indexed as text can be looked up whole.
pub(super) fn keep_untyped(name: &str, text: &str, is_string: bool, is_text: bool, kept: &mut Vec<u8>) {
    match text.parse::<f64>().ok().filter(|_| !is_string) {
        _ if kind_of(name).is_some() => {}
        Some(number) => put_bytes(kept, &real_key(name, number)),
        None if is_text || text.len() > MAX_EXACT_BYTES => put_bytes(kept, &text_key(name)),
        None => put_bytes(kept, &exact_key(name, text)),
    }
}

/// Starts what a document keeps: the object with its values checked, and the keys of its typed fields.
pub(super) fn keep(Object(members): &mut Object, kept: &mut Vec<u8>) -> Result<(), String> {
    members.retain(|(name, value)| !name.starts_with("ignored_") && *value != "null");
    let (mut object, mut keys, mut names) = (Vec::new(), Vec::new(), HashSet::default());
    for (name, raw) in members.iter() {
        let (shown, is_list) = (|| excerpt(name), raw.starts_with('['));
        if name.is_empty() || name.contains(char::is_control) || !names.insert(name.clone()) {
            return Err(format!("the field name '{}' is empty, repeated or unprintable; rename it", shown()));
        } else if name == "_version_" {
            return Err("_version_ is given by the index, and is not checked on updates; remove it".into());
        }
        let items: Vec<&RawValue> =
            if is_list { serde_json::from_str(raw).map_err(|cause| cause.to_string())? } else { Vec::new() };
        let mut items: Vec<&str> = if is_list { items.into_iter().map(RawValue::get).collect() } else { vec![raw] };
        items.retain(|item| *item != "null");
        if items.iter().any(|item| item.starts_with(['{', '['])) {
            return Err(format!(
                "the field {} nests, as atomic updates and child documents do; give plain values",
                shown()
            ));
        }
        let texts = items.iter().map(|item| scalar(item).unwrap_or((*item).into()));
        let value = match kind_of(name) {
            _ if items.is_empty() => continue,
            Some((_, false)) if items.len() > 1 => {
                return Err(format!("the field {0} takes one value; for several, name it {0}s", shown()));
            }
            Some((kind, is_multiple)) => {
                let (own, mut values): (Vec<_>, Vec<_>) =
                    texts.map(|text| kind.parse(name, &text)).collect::<Result<_, _>>()?;
                keys.extend(own);
                if is_multiple { Value::Array(values) } else { values.swap_remove(0) }.to_string()
            }
            None => {
                keys.extend(items.iter().filter(|item| item.starts_with(['t', 'f'])).map(|flag| exact_key(name, flag)));
                // Half of a surrogate pair is replaced, and line breaks between items go.
                let clean = |(item, text): (&&str, _)| {
                    if item.starts_with('"') { json!(text).to_string() } else { (*item).into() }
                };
                let items = items.iter().zip(texts).map(clean).collect::<Vec<String>>().join(",");
                if is_list { format!("[{items}]") } else { items }
            }
        };
        object.push(format!("{}:{value}", json!(name)));
    }
    // These are stored, and no more.
    members.retain(|(name, _)| !(name.starts_with('_') && name.ends_with('_')));
    put_bytes(kept, format!("{{{}}}", object.join(",")).as_bytes());
    keys.iter().for_each(|key| put_bytes(kept, key));
    Ok(())
}
