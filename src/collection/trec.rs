//! TREC SGML: `<DOC>`, `<DOCNO>`, and marked-up text.

use std::ops::Range;

use encoding_rs::UTF_8;
use memchr::{memchr_iter, memchr2, memrchr_iter};

use super::TagRules;
use super::markup::attribute;
use super::records::Records;
use crate::error::{Result, excerpt};

/// The tags that give a file its structure.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Open,
    Close,
    OpenId,
    CloseId,
    WebHeader,
}

/// The structural tag at `bytes[at]`, which is a `<`, and the offset just past it.
#[inline]
fn mark_at(rules: &TagRules, bytes: &[u8], at: usize) -> Option<(Mark, usize)> {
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
    let document = end_of(&rules.doc_tag).map(|end| (pick(Mark::Open, Mark::Close), end));
    let id = || end_of(&rules.id_tag).map(|end| (pick(Mark::OpenId, Mark::CloseId), end));
    document.or_else(id).or_else(|| end_of("DOCHDR").map(|end| (Mark::WebHeader, end)))
}

/// The start of the last document in `bytes`, before which all records are whole.
pub(super) fn cut(rules: &TagRules, bytes: &[u8]) -> usize {
    let openings = || {
        memrchr_iter(b'<', bytes)
            .filter_map(|at| Some((at, mark_at(rules, bytes, at).filter(|mark| mark.0 == Mark::Open)?.1)))
    };
    // An opening tag followed by a docno is surely not part of some web page.
    let has_id = |&(_, end): &(usize, usize)| {
        let next = bytes.len() - bytes[end..].trim_ascii_start().len();
        bytes.get(next) == Some(&b'<') && mark_at(rules, bytes, next).is_some_and(|mark| mark.0 == Mark::OpenId)
    };
    openings().find(has_id).or_else(|| openings().next()).map_or(0, |(at, _)| at)
}

/// A document whose end has not been seen.
struct Open {
    tag: Range<usize>,
    id_open: Option<Range<usize>>,
    id_close: Option<Range<usize>>,
    /// Where the crawl header of a web page starts.
    header: Option<usize>,
    in_page_depth: usize,
    has_second_id: bool,
}

impl Open {
    fn new(tag: Range<usize>) -> Self {
        Self { tag, id_open: None, id_close: None, header: None, in_page_depth: 0, has_second_id: false }
    }

    fn docno(&self) -> Option<Range<usize>> {
        Some(self.id_open.as_ref()?.end..self.id_close.as_ref()?.start)
    }

    fn describe(&self, bytes: &[u8]) -> String {
        let docno = self.docno().map(|docno| String::from_utf8_lossy(&bytes[docno]));
        docno.map_or("a document".into(), |docno| format!("document {}", excerpt(docno.trim())))
    }

    fn reject_unterminated(&self, rules: &TagRules, before: &str, records: &mut Records) -> Result<()> {
        let problem = format!("{} has no </{}> before {before}", self.describe(records.bytes), rules.doc_tag);
        records.reject(self.tag.start, problem)
    }

    fn finish(&self, rules: &TagRules, end: usize, records: &mut Records) -> Result<()> {
        let (bytes, start, id_tag) = (records.bytes, self.tag.start, &rules.id_tag);
        if self.has_second_id {
            let problem =
                format!("{} has a second <{id_tag}>; add the tags that should part the two", self.describe(bytes));
            return records.reject(start, problem);
        }
        let (docno, around_id) = match (&self.id_open, &self.id_close) {
            (Some(open), Some(close)) => (records.decode(&bytes[open.end..close.start], UTF_8), open.start..close.end),
            (Some(_), None) => return records.reject(start, format!("<{id_tag}> is not closed; add </{id_tag}>")),
            _ => match attribute(&String::from_utf8_lossy(&bytes[self.tag.start..self.tag.end - 1]), "id") {
                Some(id) => (id.into_owned().into(), end..end),
                None => {
                    return records
                        .reject(start, format!("a document has no <{id_tag}>; add one, or set TrecDocTags.idtag"));
                }
            },
        };
        if let Some(header) = self.header {
            let url =
                bytes[header..end].trim_ascii_start().split(|&byte| byte.is_ascii_whitespace() || byte == b'<').next();
            rules.add_property("url", &String::from_utf8_lossy(url.unwrap_or_default()), records.document);
        }
        for body in [&bytes[self.tag.end..around_id.start], &bytes[around_id.end..end]] {
            if !body.trim_ascii_start().is_empty() {
                rules.add_markup(&records.decode(body, UTF_8), records.document);
            }
        }
        records.accept(start, &docno)
    }
}

pub(super) fn read(rules: &TagRules, records: &mut Records) -> Result<()> {
    let bytes = records.bytes;
    let (mut current, mut lost) = (None::<Open>, false);
    for at in memchr_iter(b'<', bytes) {
        let Some((mark, end)) = mark_at(rules, bytes, at) else { continue };
        let Some(open) = &mut current else {
            match mark {
                Mark::Open => (current, lost) = (Some(Open::new(at..end)), false),
                Mark::OpenId | Mark::Close if !lost => {
                    let tag = String::from_utf8_lossy(&bytes[at..end]);
                    records.reject(
                        at,
                        format!("{} stands outside any document; add the <{}> before it", excerpt(&tag), rules.doc_tag),
                    )?;
                    lost = mark == Mark::OpenId;
                }
                Mark::Close => lost = false,
                _ => {}
            }
            continue;
        };
        // A crawled page may have `doc` elements of its own, which are seldom spelled as the collection's are.
        let spelling = &bytes[open.tag.start + 1..][..rules.doc_tag.len()];
        let in_page =
            open.header.is_some() && !bytes[at + 1 + usize::from(mark == Mark::Close)..].starts_with(spelling);
        match mark {
            Mark::Open if in_page => open.in_page_depth += 1,
            Mark::Close if in_page && open.in_page_depth > 0 => open.in_page_depth -= 1,
            Mark::Open => {
                open.reject_unterminated(rules, "the next document; add it", records)?;
                current = Some(Open::new(at..end));
            }
            Mark::Close => {
                open.finish(rules, at, records)?;
                current = None;
            }
            Mark::OpenId if open.id_open.is_none() => open.id_open = Some(at..end),
            Mark::OpenId => open.has_second_id |= open.header.is_none(),
            Mark::CloseId if open.id_open.is_some() && open.id_close.is_none() => open.id_close = Some(at..end),
            Mark::CloseId => {}
            Mark::WebHeader => open.header = open.header.or(Some(end)),
        }
    }
    current.map_or(Ok(()), |open| {
        open.reject_unterminated(
            rules,
            "the next document or the end of the file; add it, or fetch the file again",
            records,
        )
    })
}
