//! XML: elements of one name are the records, and each has an id as an attribute or a child.

use std::borrow::Cow;
use std::ops::Range;

use quick_xml::events::BytesStart;

use super::inline;
use super::outline::{Outline, PARTS, id_rank, is_among};
use super::reading::Reading;
use super::records::Records;
use super::tags::OpenTags;
use super::xml_pieces::{XmlPiece, attributes, key_of, pieces, text_of};
use crate::error::{Cure, Result, Setting, problem};
use crate::input::markup::strip;

impl Outline {
    /// How a piece changes the number of records that are open.
    fn nesting(&self, name: &str, piece: &XmlPiece) -> isize {
        match piece {
            XmlPiece::Open(_) if is_among(name, &self.records) => 1,
            XmlPiece::Close if is_among(name, &self.records) => -1,
            _ => 0,
        }
    }

    pub(super) fn cut(&self, bytes: &[u8]) -> usize {
        let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let mut depth = 0;
        let mut whole = 0;
        for (range, name, piece) in pieces(text) {
            let change = self.nesting(name, &piece);
            depth = (depth + change).max(0);
            if change < 0 && depth == 0 {
                whole = range.end;
            }
        }
        whole
    }

    pub(super) fn read(&self, text: &str, records: &mut Records) -> Result<()> {
        let reading = records.reading;
        let has_meaning = |name: &str| {
            is_among(name, &self.records)
                || is_among(name, &self.wanted)
                || reading.keys.names(name)
                || reading.tags.names(name)
        };
        let text = &*inline::without_tags(text, has_meaning);
        let mut record = Vec::new();
        let mut depth = 0;
        let mut end = 0;
        let mut root_is_closed = false;
        let mut outside = Outside::default();
        for (range, name, piece) in pieces(text) {
            let change = self.nesting(name, &piece);
            end = range.end;
            if depth > 0 || change > 0 {
                if depth == 0 {
                    records.begin(text.as_bytes(), range.start);
                }
                record.push((name, piece));
                depth += change;
                root_is_closed = false;
                if depth == 0 {
                    self.read_record(&record, records)?;
                    record.clear();
                }
            } else if change < 0 {
                records.begin(text.as_bytes(), range.start);
                records.reject(format!("</{name}> closes no record; add the <{name}> before it"))?;
            } else {
                root_is_closed |= matches!(piece, XmlPiece::Close) && name == self.root;
                if outside.ends_a_record(records, name, &piece) && name != self.root {
                    records.begin(text.as_bytes(), range.start);
                    let tags = self.records.join(",");
                    let fact = format!("this <{name}> has an id and text, but is no <{tags}>; ");
                    records.reject(problem![fact, Cure::Set(Setting::XmlRecords, format!("{tags},{name}"))])?;
                }
            }
        }
        let needs_root = records.ends_file && !is_among(&self.root, &self.records);
        let unclosed = match depth {
            0 if needs_root && !root_is_closed => &self.root,
            0 if needs_root || !pieces_were_cut(&text[end..]) => return Ok(()),
            _ => record.first().map_or(&*self.root, |(name, _)| name),
        };
        if depth == 0 {
            records.begin(text.as_bytes(), end);
        }
        records.reject(format!("the XML ends or is malformed before </{unclosed}>; mend it, or fetch the file again"))
    }

    fn read_record(&self, record: &[(&str, XmlPiece)], records: &mut Records) -> Result<()> {
        let [(name, XmlPiece::Open(tag)), inner @ .., _] = record else { return Ok(()) };
        let reading = records.reading;
        let rules = &reading.tags;
        let mut tags = OpenTags::new(&reading.tags);
        let is_wanted = |key: &str| is_among(key, &self.wanted);
        records.notes.add_key(&format!("<{name}>"), true);
        let Some(id) = find_id(reading, name, tag, inner) else {
            let fact = format!("this <{name}> has no id; add one, or set ");
            return records.reject(problem![fact, Setting::XmlId, " to its tag or attribute"]);
        };
        // An element with nothing inside it has its text in attributes, as Stack Exchange's rows do.
        for (key, value) in attributes(tag).filter(|(key, _)| id_rank(reading, name, key).is_none()) {
            let is_text = is_wanted(key) || inner.is_empty() && self.wanted.is_empty();
            rules.add_text(
                &without_markup(value),
                is_text.then(|| rules.fields_of(key)),
                rules.keys_of(key),
                records.document,
            );
            records.notes.add_key(key, is_text);
        }
        tags.open(name, records.document);
        let mut wanted_depth = usize::from(self.wanted.is_empty() || is_wanted(name));
        let mut open_keys = Vec::new();
        for (at, (name, piece)) in inner.iter().enumerate() {
            match piece {
                XmlPiece::Open(tag) => {
                    let key = open_keys.push_mut(key_of(name, tag));
                    tags.open(key, records.document);
                    wanted_depth += usize::from(is_wanted(key));
                    if !self.wanted.is_empty() {
                        records.notes.add_key(key, wanted_depth > 0);
                    }
                }
                XmlPiece::Close => {
                    let Some(key) = open_keys.pop() else { continue };
                    tags.close(&key);
                    wanted_depth -= usize::from(is_wanted(&key));
                }
                _ if id.pieces.contains(&at) => {}
                _ if wanted_depth > 0 => tags.add_text(&without_markup(text_of(piece)), records.document),
                _ => rules.add_property(open_keys.last().map_or("", |key| key), &text_of(piece), records.document),
            }
        }
        records.notes.add_id(&id.key);
        records.accept(&id.docno)
    }
}

/// An attribute or an element that could give a record its docno.
struct IdCandidate {
    depth: usize,
    rank: usize,
    /// Which of the record's inner pieces it takes up.
    pieces: Range<usize>,
    key: String,
    docno: String,
}

/// An empty element that is named as an id has it in its only attribute, or in one that is named for it.
fn id_in_attributes(tag: &BytesStart) -> Option<String> {
    let all = Vec::from_iter(attributes(tag));
    let is_named_for_it = |key: &str| {
        let mut words = key.split(|c: char| !c.is_alphabetic());
        words.any(|word| is_among(word, &["id", "value", "val", "string", "docno"])) && !key.ends_with("type")
    };
    all.iter().find(|(key, _)| all.len() == 1 || is_named_for_it(key)).map(|(_, value)| value.to_string())
}

/// The outermost candidate wins, and then the best named.
fn find_id(reading: &Reading, name: &str, tag: &BytesStart, inner: &[(&str, XmlPiece)]) -> Option<IdCandidate> {
    /// Enough for a CDATA section with white space around it.
    const MOST_ID_PIECES: usize = 3;
    let mut candidates = Vec::new();
    for (key, value) in attributes(tag) {
        if let Some(rank) = id_rank(reading, name, key) {
            candidates.push(IdCandidate { depth: 0, rank, pieces: 0..0, key: key.into(), docno: value.into_owned() });
        }
    }
    let mut open = Vec::new();
    for (at, (name, piece)) in inner.iter().enumerate() {
        match piece {
            XmlPiece::Open(tag) => open.push((key_of(name, tag), at, tag)),
            XmlPiece::Close => {
                let Some((key, start, tag)) = open.pop() else { continue };
                let contents = &inner[start + 1..at];
                if let Some(rank) = id_rank(reading, "", &key)
                    && contents.len() <= MOST_ID_PIECES
                {
                    let mut docno: String = contents.iter().map(|(_, piece)| text_of(piece)).collect();
                    if docno.trim().is_empty() {
                        docno = id_in_attributes(tag).unwrap_or_default();
                    }
                    candidates.push(IdCandidate {
                        depth: open.len(),
                        rank,
                        pieces: start..at,
                        key: format!("<{key}>"),
                        docno,
                    });
                }
            }
            XmlPiece::Text(_) | XmlPiece::Verbatim(_) => {}
        }
    }
    candidates.into_iter().min_by_key(|candidate| (candidate.depth, candidate.rank))
}

/// The open elements that are in no record, so that none which should have been one is lost.
#[derive(Default)]
struct Outside {
    open: Vec<OutsideElement>,
}

struct OutsideElement {
    is_id: bool,
    has_id: bool,
    has_text: bool,
}

impl Outside {
    /// Whether `piece` closes an element that has both an id and text.
    fn ends_a_record(&mut self, records: &mut Records, name: &str, piece: &XmlPiece) -> bool {
        let reading = records.reading;
        match (piece, self.open.last_mut()) {
            (XmlPiece::Open(tag), parent) => {
                let is_id = id_rank(reading, "", name).is_some();
                if let Some(parent) = parent {
                    parent.has_id |= is_id;
                }
                let has_id =
                    !is_among(name, &PARTS) && attributes(tag).any(|(key, _)| id_rank(reading, name, key).is_some());
                self.open.push(OutsideElement { is_id, has_id, has_text: false });
            }
            (XmlPiece::Text(text) | XmlPiece::Verbatim(text), Some(OutsideElement { is_id: false, has_text, .. }))
                if !text.trim().is_empty() =>
            {
                *has_text = true;
                records.notes.add_key("text outside records", false);
            }
            (XmlPiece::Close, Some(&mut OutsideElement { has_id, has_text, .. })) => {
                self.open.pop();
                if let Some(parent) = self.open.last_mut() {
                    parent.has_text |= has_text && !has_id;
                }
                return has_id && has_text;
            }
            _ => {}
        }
        false
    }
}

/// Feeds and dumps carry whole fragments of HTML as text.
fn without_markup(text: Cow<str>) -> Cow<str> {
    if text.trim_start().starts_with('<') && text.trim_end().ends_with('>') { strip(&text).into() } else { text }
}

/// Whether what follows the last piece is more than comments and white space.
fn pieces_were_cut(rest: &str) -> bool {
    let rest = rest.trim();
    rest.contains('<') && !rest.ends_with('>')
}
