//! XML as a sequence of tags and texts.

use std::borrow::Cow;
use std::ops::Range;

use quick_xml::events::{BytesStart, Event};

use crate::input::markup::decode_entities;

#[derive(Clone)]
pub(super) enum XmlPiece<'a> {
    Open(BytesStart<'a>),
    Close,
    /// Text with its entities still encoded.
    Text(&'a str),
    /// The contents of a CDATA section.
    Verbatim(&'a str),
}

/// The elements and text of some XML, each with its extent and its tag's name. It ends at any fault.
pub(super) fn pieces(text: &str) -> impl Iterator<Item = (Range<usize>, &str, XmlPiece<'_>)> {
    let unmarked = text.trim_start_matches('\u{feff}');
    let mut reader = quick_xml::Reader::from_str(unmarked);
    let base = text.len() - unmarked.len();
    let mut queued = None;
    let config = reader.config_mut();
    config.check_end_names = false;
    config.allow_unmatched_ends = true;
    config.allow_dangling_amp = true;
    let mut text_start = base;
    std::iter::from_fn(move || {
        loop {
            if queued.is_some() {
                return queued.take();
            }
            let start = base + reader.buffer_position() as usize;
            let event = reader.read_event().ok()?;
            let end = base + reader.buffer_position() as usize;
            let markup = text.get(start..end)?;
            let name = markup
                .trim_start_matches(['<', '/'])
                .split(|c: char| c.is_whitespace() || c == '/' || c == '>')
                .next()?;
            queued = match event {
                Event::Text(_) | Event::GeneralRef(_) => continue,
                Event::Eof => return None,
                Event::Start(tag) | Event::Empty(tag) => Some((start..end, name, XmlPiece::Open(tag))),
                Event::End(_) => Some((start..end, name, XmlPiece::Close)),
                Event::CData(_) => {
                    let contents = markup.get("<![CDATA[".len()..markup.len().saturating_sub("]]>".len()))?;
                    Some((start..end, "", XmlPiece::Verbatim(contents)))
                }
                _ => None,
            };
            let before = text_start..start;
            text_start = end;
            if !before.is_empty() {
                return Some((before.clone(), "", XmlPiece::Text(text.get(before)?)));
            }
        }
    })
    .flat_map(move |(range, name, piece)| {
        let is_empty = matches!(piece, XmlPiece::Open(_)) && text[range.clone()].ends_with("/>");
        let close = is_empty.then_some((range.end..range.end, name, XmlPiece::Close));
        std::iter::once((range, name, piece)).chain(close)
    })
}

pub(super) fn attributes<'a>(tag: &'a BytesStart) -> impl Iterator<Item = (&'a str, Cow<'a, str>)> {
    let mut attributes = tag.html_attributes();
    attributes.with_checks(false);
    attributes.map_while(Result::ok).map(|found| (found.key.0, decode_entities(&found.value).into_owned().into()))
}

/// What an element is known by. Solr's `<field name="title">` counts as `title`.
pub(super) fn key_of<'a>(name: &'a str, tag: &BytesStart) -> Cow<'a, str> {
    let own = attributes(tag).find(|(key, _)| name == "field" && *key == "name");
    own.map_or(name.into(), |(_, value)| value.into_owned().into())
}

pub(super) fn text_of<'a>(piece: &XmlPiece<'a>) -> Cow<'a, str> {
    match *piece {
        XmlPiece::Verbatim(text) => text.into(),
        XmlPiece::Text(text) => decode_entities(text),
        _ => "".into(),
    }
}
