//! JSON: an object on each line, or objects spread over lines, in an array or not.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2, memrchr};
use serde_json::value::RawValue;

pub(crate) use super::json_object::{Object, scalar};

/// Whether `text` starts as a JSON object, or an array of them, does.
pub(crate) fn starts(text: &str) -> bool {
    let text = text.trim_start();
    let object = text.strip_prefix('[').unwrap_or(text).trim_start().strip_prefix('{');
    object.is_some_and(|members| members.trim_start().starts_with('"'))
}

/// The end of the object that starts `bytes`.
fn object_end(bytes: &[u8]) -> Option<usize> {
    let mut at = 0;
    let mut depth = 0;
    loop {
        at += memchr::memchr3(b'{', b'}', b'"', &bytes[at..])? + 1;
        match bytes[at - 1] {
            b'{' => depth += 1,
            b'}' if depth == 1 => return Some(at),
            b'}' => depth -= 1,
            _ => loop {
                at += memchr2(b'"', b'\\', bytes.get(at..)?)? + 1;
                if bytes[at - 1] == b'"' {
                    break;
                }
                at += 1;
            },
        }
    }
}

/// Where an object or a stray line lies.
struct ObjectPlace {
    range: Range<usize>,
    /// False if the bytes end first.
    has_end: bool,
}

/// Each object or stray line in `bytes`.
fn spread_objects(bytes: &[u8]) -> impl Iterator<Item = ObjectPlace> {
    let mut at = 0;
    std::iter::from_fn(move || {
        while let Some(rest) = bytes.get(at..) {
            at += match rest {
                [0xef, 0xbb, 0xbf, ..] => 3,
                [b' ' | b'\t' | b'\r' | b'\n' | b',' | b'[' | b']', ..] => 1,
                _ => break,
            };
        }
        let start = at;
        let rest = &bytes[at..];
        let length = if *rest.first()? == b'{' { object_end(rest) } else { memchr(b'\n', rest) };
        at += length.unwrap_or(rest.len());
        Some(ObjectPlace { range: start..at, has_end: length.is_some() })
    })
}

/// How a file's objects are laid out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Framing {
    Lines,
    Spread,
    Array,
}

impl Framing {
    pub(crate) fn of(head: &str) -> Self {
        let mut lines = head.trim_start().lines().filter(|line| !line.trim().is_empty());
        match (lines.next().unwrap_or_default().trim_end(), lines.next()) {
            (first, _) if first.starts_with('[') => Self::Array,
            (first, Some(second)) if first.starts_with('{') && !first.ends_with('}') && !second.starts_with('{') => {
                Self::Spread
            }
            _ => Self::Lines,
        }
    }

    pub(crate) fn cut(self, bytes: &[u8]) -> usize {
        match self {
            Self::Lines => memrchr(b'\n', bytes).map_or(0, |end| end + 1),
            _ => spread_objects(bytes).filter(|object| object.has_end).last().map_or(0, |object| object.range.end),
        }
    }

    /// Calls `visit` with the offset of each object in `text`, and the object or what is wrong with it.
    pub(crate) fn for_each_object<'a, E>(
        self,
        text: &'a str,
        ends_file: bool,
        mut visit: impl FnMut(usize, Result<Object<'a>, String>) -> Result<(), E>,
    ) -> Result<(), E> {
        let bytes = text.as_bytes();
        if self != Self::Lines {
            let mut is_whole = true;
            for ObjectPlace { range, has_end } in spread_objects(bytes) {
                is_whole = has_end;
                visit(range.start, Object::parse(&text[range]))?;
            }
            if self == Self::Array && ends_file && is_whole && !text.trim_end().ends_with(']') {
                visit(text.len(), Err("the file ends before its array does; fetch it again".into()))?;
            }
            return Ok(());
        }
        let mut start = 0;
        for end in memchr_iter(b'\n', bytes).chain([bytes.len()]) {
            let line = &text[start..end];
            let offset = start;
            start = end + 1;
            match Object::parse(line) {
                Ok(object) => visit(offset, Ok(object))?,
                // The line may be blank, or be where two files were joined.
                Err(problem) => {
                    let objects = spread_objects(line.as_bytes()).map(|place| Object::parse(&line[place.range]));
                    match objects.collect::<Result<Vec<_>, _>>() {
                        Ok(objects) => {
                            for object in objects {
                                visit(offset, Ok(object))?;
                            }
                        }
                        Err(_) => visit(offset, Err(problem))?,
                    }
                }
            }
        }
        Ok(())
    }
}

/// The items of a list, as they were written. Anything else has none.
pub(crate) fn items(json: &str) -> Vec<&str> {
    serde_json::from_str::<Vec<&RawValue>>(json).unwrap_or_default().into_iter().map(RawValue::get).collect()
}
