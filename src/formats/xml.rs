//! XML: elements of one name are the records, and each has an id as an attribute or a child.

use std::borrow::Cow;
use std::ops::Range;

use quick_xml::events::{BytesStart, Event};

use super::reading::Reading;
use super::records::Records;
use super::tags::OpenTags;
use crate::error::{Cure, Result, Setting, problem};
use crate::input::markup::{decode_entities, strip};

/// What the start of a file shows.
pub(super) struct Outline {
    records: Vec<String>,
    root: String,
    /// The tags to index, or none for all.
    wanted: Vec<String>,
}

/// Elements whose ids are anchors within one document.
const PARTS: [&str; 12] =
    ["head", "body", "div", "p", "span", "g", "sec", "section", "fig", "ref", "aff", "table-wrap"];

fn is_among(name: &str, names: &[impl AsRef<str>]) -> bool {
    names.iter().any(|other| other.as_ref().eq_ignore_ascii_case(name))
}

#[derive(Clone)]
enum XmlPiece<'a> {
    Open(BytesStart<'a>),
    Close,
    /// Text with its entities still encoded.
    Text(&'a str),
    /// The contents of a CDATA section.
    Verbatim(&'a str),
}

/// The elements and text of some XML, each with its extent and its tag's name. It ends at any fault.
fn pieces(text: &str) -> impl Iterator<Item = (Range<usize>, &str, XmlPiece<'_>)> {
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

fn attributes<'a>(tag: &'a BytesStart) -> impl Iterator<Item = (&'a str, Cow<'a, str>)> {
    let mut attributes = tag.html_attributes();
    attributes.with_checks(false);
    attributes.map_while(Result::ok).map(|found| (found.key.0, decode_entities(&found.value).into_owned().into()))
}

/// What an element is known by. Solr's `<field name="title">` counts as `title`.
fn key_of<'a>(name: &'a str, tag: &BytesStart) -> Cow<'a, str> {
    let own = attributes(tag).find(|(key, _)| name == "field" && *key == "name");
    own.map_or(name.into(), |(_, value)| value.into_owned().into())
}

/// How good a docno an attribute or child of `element` makes. Terrier writes an attribute as `element.name`.
fn id_rank(reading: &Reading, element: &str, key: &str) -> Option<usize> {
    reading.keys.id_rank(key).or_else(|| (reading.keys.id == format!("{element}.{key}")).then_some(0))
}

struct OutlineElement<'a> {
    name: &'a str,
    depth: usize,
    has_id: bool,
}

impl Outline {
    /// The first element with an id is a record, unless it is a root whose children all have ids too.
    pub(super) fn find(reading: &Reading, head: &str) -> Option<Self> {
        let mut elements = Vec::<OutlineElement>::new();
        let mut open = Vec::<usize>::new();
        for (_, name, piece) in pieces(head) {
            match piece {
                XmlPiece::Open(tag) => {
                    let is_id = id_rank(reading, "", &key_of(name, &tag)).is_some();
                    if let Some(&parent) = open.last() {
                        elements[parent].has_id |= is_id;
                    }
                    let has_id = attributes(&tag).any(|(key, _)| id_rank(reading, name, key).is_some());
                    elements.push(OutlineElement { name, depth: open.len(), has_id });
                    open.push(elements.len() - 1);
                }
                XmlPiece::Close => {
                    open.pop();
                }
                XmlPiece::Text(_) | XmlPiece::Verbatim(_) => {}
            }
        }
        let root = elements.first()?.name;
        let children: Vec<_> = elements.iter().filter(|element| element.depth == 1).collect();
        let has_own_id = |element: &OutlineElement| element.has_id && !is_among(element.name, &PARTS);
        let records = match &children[..] {
            _ if !reading.xml_records.is_empty() => reading.xml_records.clone(),
            _ if is_among(root, &["html", "svg", "article", "TEI"]) && !elements[0].has_id
                || is_among(root, &PARTS) =>
            {
                return None;
            }
            // The last child may have been cut off before its id.
            [first, rest @ .., _]
                if has_own_id(first)
                    && rest.iter().all(|child| child.has_id)
                    && children.iter().all(|child| child.name == first.name) =>
            {
                vec![first.name.into()]
            }
            _ if root == "PubmedArticleSet" => vec!["MedlineCitation".into(), "BookDocument".into()],
            _ => vec![elements.iter().find(|element| has_own_id(element))?.name.into()],
        };
        let is_wikipedia = root == "mediawiki" && reading.keys.text.is_empty();
        let wanted = if is_wikipedia { vec!["title".into(), "text".into()] } else { reading.keys.text.clone() };
        Some(Self { records, root: root.into(), wanted })
    }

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
        records.accept(&id.docno)
    }
}

/// An attribute or an element that could give a record its docno.
struct IdCandidate {
    depth: usize,
    rank: usize,
    /// Which of the record's inner pieces it takes up.
    pieces: Range<usize>,
    docno: String,
}

/// The outermost candidate wins, and then the best named.
fn find_id(reading: &Reading, name: &str, tag: &BytesStart, inner: &[(&str, XmlPiece)]) -> Option<IdCandidate> {
    /// Enough for a CDATA section with white space around it.
    const MOST_ID_PIECES: usize = 3;
    let mut candidates = Vec::new();
    for (key, value) in attributes(tag) {
        if let Some(rank) = id_rank(reading, name, key) {
            candidates.push(IdCandidate { depth: 0, rank, pieces: 0..0, docno: value.into_owned() });
        }
    }
    let mut open = Vec::new();
    for (at, (name, piece)) in inner.iter().enumerate() {
        match piece {
            XmlPiece::Open(tag) => open.push((key_of(name, tag), at)),
            XmlPiece::Close => {
                let Some((key, start)) = open.pop() else { continue };
                let contents = &inner[start + 1..at];
                if let Some(rank) = id_rank(reading, "", &key)
                    && contents.len() <= MOST_ID_PIECES
                {
                    let docno = contents.iter().map(|(_, piece)| text_of(piece)).collect();
                    candidates.push(IdCandidate { depth: open.len(), rank, pieces: start..at, docno });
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

fn text_of<'a>(piece: &XmlPiece<'a>) -> Cow<'a, str> {
    match *piece {
        XmlPiece::Verbatim(text) => text.into(),
        XmlPiece::Text(text) => decode_entities(text),
        _ => "".into(),
    }
}
