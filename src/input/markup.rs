//! A forgiving scanner for SGML, HTML and XML. What is not clearly markup is text.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memmem};

/// How far a tag is followed through quoted values that hold `<` or `>`.
const LONGEST_QUOTED_TAG: usize = 2048;
const LONGEST_ENTITY: usize = 34;

/// One piece of a marked-up text. Comments and declarations give no event.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Event<'a> {
    /// Text, with its entities still encoded.
    Text(&'a str),
    Open {
        name: &'a str,
        attributes: &'a str,
    },
    Close(&'a str),
}

pub(crate) struct Scanner<'a> {
    rest: &'a str,
    queued: Option<Event<'a>>,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b':' | b'.')
}

/// The offset of the `>` that ends a tag, given the bytes after its name.
fn tag_end(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [b'>', ..] => return Some(0),
        [b'/', b'>', ..] => return Some(1),
        [first, ..] if first.is_ascii_whitespace() => {}
        _ => return None,
    }
    let plain = memchr2(b'<', b'>', bytes)?;
    let near = &bytes[..bytes.len().min(LONGEST_QUOTED_TAG)];
    let mut at = 0;
    let past_quotes = loop {
        match near.get(at..) {
            Some([b'>', ..]) => break Some(at),
            Some([b'=', quote @ (b'"' | b'\''), value @ ..]) => match memchr(*quote, value) {
                // A value that is not followed by a separator was never closed.
                Some(end) if value.get(end + 1).is_some_and(|next| b" \t\r\n/>".contains(next)) => at += end + 3,
                _ => break None,
            },
            Some([b'<', ..] | []) | None => break None,
            Some(_) => at += 1,
        }
    };
    past_quotes.or((bytes[plain] == b'>').then_some(plain))
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { rest: text, queued: None }
    }

    /// How many bytes have not been scanned.
    pub(crate) fn remaining(&self) -> usize {
        self.rest.len()
    }

    /// Passes over the contents of a script or a style sheet, in which `<` means nothing.
    pub(crate) fn skip_to_close(&mut self, name: &str) {
        let bytes = self.rest.as_bytes();
        let closes = |&at: &usize| {
            bytes[at + 2..].get(..name.len()).is_some_and(|found| found.eq_ignore_ascii_case(name.as_bytes()))
        };
        if self.queued.is_none() {
            self.rest = &self.rest[memmem::find_iter(bytes, "</").find(closes).unwrap_or(bytes.len())..];
        }
    }

    /// The size and event of the markup that starts `text`, or `None` if its `<` is just a character.
    fn markup(text: &'a str) -> Option<(usize, Option<Event<'a>>)> {
        let bytes = text.as_bytes();
        let name_at = match bytes.get(1)? {
            b'!' if text.starts_with("<!--") => {
                return Some((memmem::find(&bytes[2..], b"-->").map_or(bytes.len(), |end| end + 5), None));
            }
            b'!' if text.starts_with("<![CDATA[") => return Some(("<![CDATA[".len(), None)),
            b'!' | b'?' => {
                let end = 1 + memchr2(b'<', b'>', &bytes[1..])?;
                return (bytes[end] == b'>').then_some((end + 1, None));
            }
            b'/' => 2,
            _ => 1,
        };
        let name_end = name_at + bytes[name_at..].iter().position(|&byte| !is_name_byte(byte))?;
        let name = &text[name_at..name_end];
        if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            return None;
        }
        let end = name_end + tag_end(&bytes[name_end..])?;
        let event =
            if name_at == 2 { Event::Close(name) } else { Event::Open { name, attributes: &text[name_end..end] } };
        Some((end + 1, Some(event)))
    }
}

impl<'a> Iterator for Scanner<'a> {
    type Item = Event<'a>;

    fn next(&mut self) -> Option<Event<'a>> {
        if self.queued.is_some() {
            return self.queued.take();
        }
        let mut from = 0;
        while let Some(at) = memchr(b'<', &self.rest.as_bytes()[from..]).map(|at| from + at) {
            let Some((size, event)) = Self::markup(&self.rest[at..]) else {
                from = at + 1;
                continue;
            };
            if at > 0 {
                let (text, rest) = self.rest.split_at(at);
                self.rest = rest;
                return Some(Event::Text(text));
            }
            self.rest = &self.rest[size..];
            if let Some(Event::Open { name, attributes }) = event {
                self.queued = attributes.ends_with('/').then_some(Event::Close(name));
            }
            if event.is_some() {
                return event;
            }
        }
        (!self.rest.is_empty()).then(|| Event::Text(std::mem::take(&mut self.rest)))
    }
}

/// Decodes entities. One that HTML does not define, such as `&hyph;`, becomes a space; `R&D;` is text.
pub(crate) fn decode_entities(text: &str) -> Cow<'_, str> {
    let mut decoded = String::new();
    let mut copied = 0;
    for at in memchr::memchr_iter(b'&', text.as_bytes()) {
        let after = &text.as_bytes()[at + 1..];
        let length =
            after.iter().take(LONGEST_ENTITY).take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'#').count();
        if after.get(length) != Some(&b';') {
            continue;
        }
        let entity = &text[at..at + length + 2];
        // The attribute rules leave `&notit;` alone, where the others would find `&not` in it.
        let meaning = match htmlize::unescape_attribute(entity) {
            known if known != entity => known,
            _ if length > 1 && after[..length].iter().any(u8::is_ascii_lowercase) => " ".into(),
            _ => continue,
        };
        decoded += &text[copied..at];
        decoded += &meaning;
        copied = at + entity.len();
    }
    if copied == 0 { text.into() } else { (decoded + &text[copied..]).into() }
}

/// The text of a fragment of HTML.
pub(crate) fn strip(fragment: &str) -> String {
    Scanner::new(fragment)
        .map(|event| if let Event::Text(text) = event { decode_entities(text) } else { " ".into() })
        .collect()
}

/// The value of the attribute `wanted`, among those of one tag.
pub(crate) fn attribute<'a>(mut attributes: &'a str, wanted: &str) -> Option<Cow<'a, str>> {
    loop {
        let (before, after) = attributes.split_once('=')?;
        let name = before.split_whitespace().next_back()?;
        let after = after.trim_start();
        let (value, rest) = match after.chars().next()? {
            quote @ ('"' | '\'') => after[1..].split_once(quote)?,
            _ => after.split_once(char::is_whitespace).unwrap_or((after, "")),
        };
        attributes = rest;
        if name.eq_ignore_ascii_case(wanted) {
            return Some(decode_entities(value));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(text: &str) -> String {
        let show = |event| match event {
            Event::Text(text) => decode_entities(text).into_owned(),
            Event::Open { name, .. } => format!("[{name}]"),
            Event::Close(name) => format!("[/{name}]"),
        };
        Scanner::new(text).map(show).collect()
    }

    #[test]
    fn only_clear_markup_is_markup() {
        for text in ["p < 0.05, n <5 or >9", "x<y and <b", "<joe@example.org> <http://a.b/c>", "R&D; AT&T & co", "a <"]
        {
            assert_eq!(outline(text), text);
        }
        assert_eq!(outline("<F P=1>a<br/>b<!-- x > y --></F ><?pi?>c<!-- cut"), "[F]a[br][/br]b[/F]c");
        assert_eq!(
            outline(r#"<a onclick="if(a<b && c>d)">link</a><a href="x>lost "quote" kept"#),
            r#"[a]link[/a][a]lost "quote" kept"#
        );
        assert_eq!(outline("caf&eacute; na&#239;ve deep&hyph;sea &notit; &lt;b&gt;"), "café naïve deep sea   <b>");
    }

    #[test]
    fn attributes_may_be_quoted_or_not() {
        let attributes = r#" type = 'a=b' ID="x&amp;y" n=3"#;
        assert_eq!([attribute(attributes, "id"), attribute(attributes, "n")], [Some("x&y".into()), Some("3".into())]);
        assert_eq!(attribute(attributes, "a"), None);
    }
}
