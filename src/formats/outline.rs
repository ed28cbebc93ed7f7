//! Which elements of some XML are its records.

use super::reading::Reading;
use super::xml_pieces::{XmlPiece, attributes, key_of, pieces};

/// What the start of a file shows.
pub(super) struct Outline {
    pub(super) records: Vec<String>,
    pub(super) root: String,
    /// The tags to index, or none for all.
    pub(super) wanted: Vec<String>,
}

/// Elements whose ids are anchors within one document.
pub(super) const PARTS: [&str; 12] =
    ["head", "body", "div", "p", "span", "g", "sec", "section", "fig", "ref", "aff", "table-wrap"];

pub(super) fn is_among(name: &str, names: &[impl AsRef<str>]) -> bool {
    names.iter().any(|other| other.as_ref().eq_ignore_ascii_case(name))
}

/// How good a docno an attribute or child of `element` makes. Terrier writes an attribute as `element.name`.
pub(super) fn id_rank(reading: &Reading, element: &str, key: &str) -> Option<usize> {
    // In Reuters' news, `id` is always `root`.
    if element == "newsitem" && key == "itemid" && reading.keys.id.is_empty() {
        return Some(0);
    }
    reading.keys.id_rank(key).or_else(|| (reading.keys.id == format!("{element}.{key}")).then_some(0))
}

struct OutlineElement<'a> {
    name: &'a str,
    depth: usize,
    has_id: bool,
    /// Whether there is text in it, at any depth.
    has_text: bool,
}

/// The element at `place`, or the one around it that it is only the header of.
fn whole_record<'a>(elements: &[OutlineElement<'a>], place: usize) -> &'a str {
    const MOST_HEADER_DEPTH: usize = 8;
    let header = &elements[place];
    let mut record = header.name;
    for depth in (header.depth.saturating_sub(MOST_HEADER_DEPTH)..header.depth).rev() {
        let later = || elements[place + 1..].iter().take_while(|element| element.depth > depth);
        let has_body = later().any(|element| element.depth == depth + 1 && element.has_text);
        if later().any(|element| {
            element.name == header.name
                || element.depth <= header.depth && element.has_id && !is_among(element.name, &PARTS)
        }) {
            break;
        }
        if has_body && let Some(outer) = elements[..place].iter().rfind(|element| element.depth == depth) {
            record = outer.name;
        }
    }
    record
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
                    elements.push(OutlineElement { name, depth: open.len(), has_id, has_text: false });
                    open.push(elements.len() - 1);
                }
                XmlPiece::Close => {
                    open.pop();
                }
                XmlPiece::Text(text) | XmlPiece::Verbatim(text) if !text.trim().is_empty() => {
                    for &outer in open.iter().rev() {
                        if std::mem::replace(&mut elements[outer].has_text, true) {
                            break;
                        }
                    }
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
            _ => vec![whole_record(&elements, elements.iter().position(has_own_id)?).into()],
        };
        let is_wikipedia = root == "mediawiki" && reading.keys.text.is_empty();
        let wanted = if is_wikipedia { vec!["title".into(), "text".into()] } else { reading.keys.text.clone() };
        Some(Self { records, root: root.into(), wanted })
    }
}
