//! One JSON object, with its values left as they were written.

use std::borrow::Cow;
use std::fmt;

use memchr::{memchr, memchr2};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// A string. Half of a surrogate pair, as a tweet that was cut short ends in, becomes a separator.
struct Text<'a>(Cow<'a, str>);

impl<'de> Deserialize<'de> for Text<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl<'de> Visitor<'de> for Bytes {
            type Value = Text<'de>;
            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("a string")
            }
            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Text<'de>, E> {
                Ok(Text(String::from_utf8_lossy(bytes)))
            }
            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text<'de>, E> {
                Ok(Text(encoding_rs::UTF_8.decode_without_bom_handling(bytes).0.into_owned().into()))
            }
        }
        deserializer.deserialize_bytes(Bytes)
    }
}

/// An object's members in order. Their values stay as written, so that a long number keeps every digit.
pub(crate) struct Object<'a>(pub(crate) Vec<(Cow<'a, str>, &'a str)>);

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;
        impl<'de> Visitor<'de> for Members {
            type Value = Object<'de>;
            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("an object")
            }
            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object<'de>, A::Error> {
                let mut members = Vec::new();
                while let Some((Text(key), value)) = map.next_entry::<_, &RawValue>()? {
                    members.push((key, value.get()));
                }
                Ok(Object(members))
            }
        }
        deserializer.deserialize_map(Members)
    }
}

impl<'a> Object<'a> {
    #[inline]
    pub(crate) fn parse(text: &'a str) -> Result<Self, String> {
        Self::of_strings(text).map_or_else(|| Self::parse_plainly(text), Ok)
    }

    /// Most records are one line of strings, whose ends can be found with vector instructions.
    #[inline]
    fn of_strings(text: &'a str) -> Option<Self> {
        let inner = text.trim_end_matches(['\r', ' ']).strip_prefix('{')?.strip_suffix('}')?;
        // Taking the least byte vectorises, where stopping at the first would not.
        let has_control_character = inner.bytes().fold(u8::MAX, u8::min) < b' ';
        if has_control_character {
            return None;
        }
        let mut rest = Some(inner);
        let mut members = Vec::new();
        while let Some(member) = rest {
            let (key, after) = split_string(member).filter(|(key, _)| !key.bytes().any(|byte| byte == b'\\'))?;
            let (value, after) = split_string(after.strip_prefix(':')?)?;
            members.push((key[1..key.len() - 1].into(), value));
            rest = if after.is_empty() { None } else { Some(after.strip_prefix(',')?) };
        }
        Some(Self(members))
    }

    fn parse_plainly(text: &'a str) -> Result<Self, String> {
        serde_json::from_str(text).map_err(|cause| {
            let cause =
                cause.to_string().replace(" at line 1 column", " at column").replace(" at line", " at its line");
            format!("this is not a JSON object ({cause}); mend it, or if it is cut short, fetch the file again")
        })
    }
}

/// The text of a string or a number.
#[inline]
pub(crate) fn scalar(value: &str) -> Option<Cow<'_, str>> {
    match value.as_bytes() {
        [b'"', inner @ .., _] if memchr(b'\\', inner).is_none() => Some(value[1..=inner.len()].into()),
        [b'"', ..] => serde_json::from_str(value).ok().map(|Text(text)| text),
        // Data frames write a column of whole numbers that has gaps in it as 1.0.
        [b'-' | b'0'..=b'9', ..] => Some(value.strip_suffix(".0").unwrap_or(value).into()),
        _ => None,
    }
}

/// The well-formed string, with its quotation marks, that starts `text` after at most one space, and what follows it.
#[inline]
fn split_string(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix(' ').unwrap_or(text);
    if !text.starts_with('"') {
        return None;
    }
    let bytes = text.as_bytes();
    let mut at = 1;
    loop {
        at += memchr2(b'"', b'\\', &bytes[at..])?;
        at += match bytes[at..] {
            [b'"', ..] => return Some(text.split_at(at + 1)),
            [_, b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [_, b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(3000))]

        #[test]
        fn the_quick_parser_agrees_with_serde(text in r#"\{("[ab]{0,2}": ?"([aé,:}]{1,9}|\\[n"\\/]|\\u00e9|\\ud83d|[\\"\t]){0,3}"(, ?|, |, |)){0,2}"c":"d"\}\r?"#) {
            let plain = Object::parse_plainly(&text).map(|object| object.0);
            prop_assert_eq!(Object::parse(&text).map(|object| object.0), plain);
        }
    }
}
