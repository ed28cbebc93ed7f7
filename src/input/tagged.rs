//! Records whose fields each start with a tag on a new line: SMART's (`.I 1`, `.W`) and MEDLINE's (`PMID- 1`, `TI  - `).

use super::offset_in;
use super::table::without_leading_zeros;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tagging {
    Smart,
    Medline,
}

/// One field of a record. MEDLINE's are indented on their later lines.
pub(crate) struct TaggedField<'a> {
    /// The usual name of what it holds, or else its tag.
    pub(crate) key: &'a str,
    pub(crate) text: &'a str,
    /// Whether it says what the record is about.
    pub(crate) is_prose: bool,
}

const SMART_PROSE: [(&str, &str); 5] =
    [("T", "title"), ("W", "text"), ("A", "author"), ("K", "keywords"), ("M", "mesh")];
const MEDLINE_PROSE: [(&str, &str); 2] = [("TI", "title"), ("AB", "abstract")];

impl Tagging {
    /// How `text` is tagged, if it starts with a record.
    pub(crate) fn of(text: &str) -> Option<Self> {
        let mut lines = text.trim_start().lines().filter(|line| !line.trim().is_empty());
        let (first, second) = (lines.next()?, lines.next()?);
        let fits = |tagging: &Self| tagging.starts_record(first) && tagging.split(second).is_some();
        [Self::Smart, Self::Medline].into_iter().find(fits)
    }

    /// The tag of a record's id, which is its first.
    pub(crate) fn id_tag(self) -> &'static str {
        if self == Self::Smart { "I" } else { "PMID" }
    }

    fn starts_record(self, line: &str) -> bool {
        self.split(line).is_some_and(|(tag, _)| tag == self.id_tag())
    }

    /// The tag that starts a line, and what follows it.
    fn split(self, line: &str) -> Option<(&str, &str)> {
        let line = line.trim_start_matches('\u{feff}');
        match (self, line.as_bytes()) {
            (Self::Smart, [b'.', b'I', b' ' | b'\t', ..]) => Some((&line[1..2], &line[2..])),
            (Self::Smart, [b'.', b'A'..=b'Z', rest @ ..]) if rest.trim_ascii().is_empty() => {
                Some((&line[1..2], &line[2..]))
            }
            (Self::Medline, [b'A'..=b'Z', b'A'..=b'Z', b'A'..=b'Z' | b' ', b'A'..=b'Z' | b' ', b'-', ..]) => {
                Some((line[..4].trim_end(), &line[5..]))
            }
            _ => None,
        }
    }

    /// Where the last record of `bytes` starts. Those before it are whole.
    pub(crate) fn cut(self, bytes: &[u8]) -> usize {
        let start = if self == Self::Smart { "\n.I " } else { "\nPMID-" };
        memchr::memmem::rfind(bytes, start.as_bytes()).map_or(0, |at| at + 1)
    }

    fn field<'a>(self, tag: &'a str, text: &'a str) -> TaggedField<'a> {
        let text = text.trim();
        if tag == self.id_tag() {
            return TaggedField { key: "id", text: without_leading_zeros(text), is_prose: false };
        }
        let prose = if self == Self::Smart { &SMART_PROSE[..] } else { &MEDLINE_PROSE };
        let name = prose.iter().find(|(own, _)| *own == tag).map(|(_, name)| *name);
        TaggedField { key: name.unwrap_or(tag), text, is_prose: name.is_some() }
    }

    /// The offset and the fields of each record.
    pub(crate) fn records(self, text: &str) -> impl Iterator<Item = (usize, Vec<TaggedField<'_>>)> {
        let tagged_line =
            move |line| self.split(line).map(|(tag, rest)| (offset_in(text, line), tag, offset_in(text, rest)));
        let mut tags = text.lines().filter_map(tagged_line).peekable();
        std::iter::from_fn(move || {
            let start = tags.peek()?.0;
            let mut fields = Vec::new();
            while let Some((_, tag, from)) = tags.next_if(|(_, tag, _)| fields.is_empty() || *tag != self.id_tag()) {
                fields.push(self.field(tag, &text[from..tags.peek().map_or(text.len(), |next| next.0)]));
            }
            Some((start, fields))
        })
    }
}
