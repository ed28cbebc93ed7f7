//! TREC SGML: `<DOC>`, `<DOCNO>`, and marked-up text.

use std::ops::Range;

use memchr::{memchr_iter, memchr2, memrchr_iter};

use super::records::Records;
use super::tags::TagRules;
use super::web;
use crate::error::{Result, Setting, excerpt, problem};
use crate::input::markup::attribute;

/// The tags that give a file its structure.
#[derive(Clone, Copy, PartialEq, Eq)]
enum DocTag {
    Open,
    Close,
    OpenId,
    CloseId,
    OpenHeader,
    CloseHeader,
}

/// The structural tag at `bytes[at]`, which is a `<`, and the offset just past it.
#[inline]
fn mark_at(rules: &TagRules, bytes: &[u8], at: usize) -> Option<(DocTag, usize)> {
    let closing = bytes.get(at + 1) == Some(&b'/');
    let name_at = at + 1 + usize::from(closing);
    let end_of = |name: &str| {
        let after = name_at + name.len();
        let next = *bytes.get(after)?;
        if !(next == b'>' || next.is_ascii_whitespace()) || !rules.same_name(&bytes[name_at..after], name) {
            return None;
        }
        let end = if next == b'>' { after } else { after + memchr2(b'<', b'>', &bytes[after..])? };
        (bytes[end] == b'>').then_some(end + 1)
    };
    let pick = |open, close| if closing { close } else { open };
    let document = end_of(&rules.doc_tag).map(|end| (pick(DocTag::Open, DocTag::Close), end));
    let id = || end_of(&rules.id_tag).map(|end| (pick(DocTag::OpenId, DocTag::CloseId), end));
    document.or_else(id).or_else(|| end_of("DOCHDR").map(|end| (pick(DocTag::OpenHeader, DocTag::CloseHeader), end)))
}

fn marks<'a>(rules: &'a TagRules, bytes: &'a [u8]) -> impl Iterator<Item = (DocTag, Range<usize>)> + 'a {
    memchr_iter(b'<', bytes).filter_map(|at| mark_at(rules, bytes, at).map(|(mark, end)| (mark, at..end)))
}

/// Whether a tag has words before it on its line and no tag after it, as one that is being talked about has.
fn is_in_prose(bytes: &[u8], tag: &Range<usize>) -> bool {
    let before = bytes[..tag.start].iter().rev().find(|byte| !b" \t".contains(byte));
    let after = bytes[tag.end..].trim_ascii_start();
    before.is_some_and(|byte| !b"\r\n>".contains(byte)) && !(after.starts_with(b"<") || after.is_empty())
}

/// Whether `bytes` has the start of a document with its docno.
pub(super) fn occurs_in(rules: &TagRules, bytes: &[u8]) -> bool {
    let mut is_open = false;
    marks(rules, bytes).any(|(mark, tag)| {
        let opens = mark == DocTag::Open && !is_in_prose(bytes, &tag);
        is_open = opens || is_open && mark != DocTag::Close;
        let has_id = || attribute(&String::from_utf8_lossy(&bytes[tag.start..tag.end - 1]), "id").is_some();
        is_open && mark == DocTag::CloseId || opens && !bytes[tag.clone()].ends_with(b"/>") && has_id()
    })
}

/// Whether a line of `bytes` starts with one of the tags, as in a file whose only document is broken.
pub(super) fn opens_a_line(rules: &TagRules, bytes: &[u8]) -> bool {
    marks(rules, bytes).any(|(_, tag)| tag.start == 0 || b"\r\n".contains(&bytes[tag.start - 1]))
}

/// The start of the last document in `bytes`, before which all records are whole.
pub(super) fn cut(rules: &TagRules, bytes: &[u8]) -> usize {
    let openings = || {
        memrchr_iter(b'<', bytes).filter_map(|at| match mark_at(rules, bytes, at) {
            Some((DocTag::Open, end)) => Some(at..end),
            _ => None,
        })
    };
    // An opening tag followed by a docno is surely not part of some web page.
    let has_id = |tag: &Range<usize>| {
        let next = bytes.len() - bytes[tag.end..].trim_ascii_start().len();
        bytes.get(next) == Some(&b'<') && matches!(mark_at(rules, bytes, next), Some((DocTag::OpenId, _)))
    };
    openings().find(has_id).or_else(|| openings().next()).map_or(0, |tag| tag.start)
}

/// A document whose end has not been seen.
struct OpenDocument {
    tag: Range<usize>,
    id_open: Option<Range<usize>>,
    id_close: Option<Range<usize>>,
    /// Where the crawl header of a web page starts and ends.
    header: Option<usize>,
    header_end: Option<usize>,
    in_page_depth: usize,
    has_second_id: bool,
}

impl OpenDocument {
    fn new(tag: Range<usize>) -> Self {
        Self {
            tag,
            id_open: None,
            id_close: None,
            header: None,
            header_end: None,
            in_page_depth: 0,
            has_second_id: false,
        }
    }

    fn docno(&self) -> Option<Range<usize>> {
        Some(self.id_open.as_ref()?.end..self.id_close.as_ref()?.start)
    }

    fn describe(&self, bytes: &[u8]) -> String {
        let docno = self.docno().map(|docno| String::from_utf8_lossy(&bytes[docno]));
        docno.map_or("a document".into(), |docno| format!("document {}", excerpt(docno.trim())))
    }

    fn reject_unterminated(&self, bytes: &[u8], records: &mut Records) -> Result<()> {
        let document = self.describe(bytes);
        let tag = &records.reading.tags.doc_tag;
        records.reject(format!(
            "{document} has no </{tag}> before the next document or the end of the file; add it, or fetch the file again"
        ))
    }

    fn finish(&self, bytes: &[u8], end: usize, records: &mut Records) -> Result<()> {
        let rules = &records.reading.tags;
        let id_tag = &rules.id_tag;
        if self.has_second_id {
            let document = self.describe(bytes);
            return records
                .reject(format!("{document} has a second <{id_tag}>; add the tags that should separate the two"));
        }
        let (docno, around_id) = match (&self.id_open, &self.id_close) {
            (Some(open), Some(close)) => (records.decode(&bytes[open.end..close.start]), open.start..close.end),
            (Some(_), None) => return records.reject(format!("<{id_tag}> is not closed; add </{id_tag}>")),
            _ => match attribute(&records.decode(&bytes[self.tag.start..self.tag.end - 1]), "id") {
                Some(id) => (id.into_owned().into(), end..end),
                None => {
                    let fact = format!("a document has no <{id_tag}>");
                    return records.reject(problem![fact, "; add one, or set ", Setting::IdTag]);
                }
            },
        };
        let mut declared = None;
        if let Some(start) = self.header {
            let (header, page) = bytes[start..end].split_at(self.header_end.map_or(0, |end| end - start));
            let url = header.trim_ascii_start().split(u8::is_ascii_whitespace).next();
            rules.add_property("url", &String::from_utf8_lossy(url.unwrap_or_default()), records.document);
            declared = web::declared(header, page);
        }
        let is_news =
            |_: &&_| self.header.is_none() && super::tags::is_news(&String::from_utf8_lossy(&bytes[self.tag.end..end]));
        let rules = records.reading.news_tags.as_ref().filter(is_news).unwrap_or(rules);
        for body in [&bytes[self.tag.end..around_id.start], &bytes[around_id.end..end]] {
            if !body.trim_ascii_start().is_empty() {
                let declared =
                    if declared.is_none() && !body.is_ascii() { web::declared_in_page(body) } else { declared };
                rules.add_markup(&records.decode_page(body, declared), records.document);
            }
        }
        records.accept(&docno)
    }
}

pub(super) fn read(bytes: &[u8], records: &mut Records) -> Result<()> {
    let rules = &records.reading.tags;
    let mut current: Option<OpenDocument> = None;
    // Whether a document without an opening tag has been reported, and has not ended.
    let mut lost = false;
    let starts_file = records.place.line == 1;
    let is_preface = |(_, tag): &(DocTag, Range<usize>)| starts_file && is_in_prose(bytes, tag);
    for (mark, Range { start: at, end }) in marks(rules, bytes).skip_while(is_preface) {
        let Some(open) = &mut current else {
            records.begin(bytes, at);
            match mark {
                DocTag::Open => {
                    current = Some(OpenDocument::new(at..end));
                    lost = false;
                }
                DocTag::OpenId | DocTag::Close if !lost => {
                    let tag = excerpt(&String::from_utf8_lossy(&bytes[at..end]));
                    records
                        .reject(format!("{tag} stands outside any document; add the <{}> before it", rules.doc_tag))?;
                    lost = mark == DocTag::OpenId;
                }
                DocTag::Close => lost = false,
                _ => {}
            }
            continue;
        };
        // A crawled page may have `doc` elements of its own, which are seldom spelled as the collection's are.
        let spelling = &bytes[open.tag.start + 1..][..rules.doc_tag.len()];
        let in_page =
            open.header.is_some() && !bytes[at + 1 + usize::from(mark == DocTag::Close)..].starts_with(spelling);
        match mark {
            DocTag::Open if in_page => open.in_page_depth += 1,
            DocTag::Close if in_page && open.in_page_depth > 0 => open.in_page_depth -= 1,
            DocTag::Open => {
                open.reject_unterminated(bytes, records)?;
                records.begin(bytes, at);
                current = Some(OpenDocument::new(at..end));
            }
            DocTag::Close => {
                open.finish(bytes, at, records)?;
                current = None;
            }
            DocTag::OpenId if open.id_open.is_none() => open.id_open = Some(at..end),
            DocTag::OpenId => open.has_second_id |= open.header.is_none(),
            DocTag::CloseId if open.id_open.is_some() && open.id_close.is_none() => open.id_close = Some(at..end),
            DocTag::CloseId => {}
            DocTag::OpenHeader if open.header.is_none() => open.header = Some(end),
            DocTag::CloseHeader if open.header.is_some() && open.header_end.is_none() => open.header_end = Some(at),
            DocTag::OpenHeader | DocTag::CloseHeader => {}
        }
    }
    if let Some(open) = current {
        return open.reject_unterminated(bytes, records);
    }
    // A file that was cut inside an opening tag has lost the documents from there on.
    let tail = memchr::memrchr(b'<', bytes).filter(|_| records.ends_file);
    let is_cut = |&at: &usize| {
        let name = bytes[at + 1..].split(u8::is_ascii_whitespace).next().unwrap_or_default();
        rules.doc_tag.get(..name.len()).is_some_and(|start| rules.same_name(name, start))
            && bytes[..at].ends_with(b"\n")
            && !bytes[at..].contains(&b'>')
    };
    let Some(at) = tail.filter(is_cut) else { return Ok(()) };
    records.begin(bytes, at);
    records.reject("the file ends inside a tag; fetch it again")
}
