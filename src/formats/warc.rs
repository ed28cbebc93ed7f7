//! WARC: web crawls. Version 0.18, as ClueWeb09 has it, has bare line feeds and lengths that are a little off.

mod payload;
mod segments;

use std::ops::Range;

use encoding_rs::Encoding;
use memchr::{memchr_iter, memmem};
use payload::payload;
pub(super) use segments::Neighbours;
use segments::{Label, OpenRecords, Segments};

use super::records::{Finding, Records};
use super::web::header;
use super::{web, whole};
use crate::error::{Result, excerpt};
use crate::input::MAX_RECORD_BYTES;

/// Enough to hold the blank lines between records and the next version line.
const LOOKAHEAD: usize = 64;

/// By how many bytes a length of version 0.18 may run past the end of a file that is whole.
const LENGTH_SLACK: usize = 8;

/// Whether `bytes` starts with a record's version line.
pub(super) fn starts(bytes: &[u8]) -> bool {
    let version = bytes.strip_prefix(b"WARC/").unwrap_or_default();
    let digits = version.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count();
    digits >= 3 && matches!(version.get(digits), Some(b'\r' | b'\n'))
}

/// Where the lines up to the first blank one end, and where what follows it starts.
fn split_at_blank_line(bytes: &[u8]) -> Option<(usize, usize)> {
    memchr_iter(b'\n', bytes).find_map(|at| match bytes[at + 1..] {
        [b'\n', ..] => Some((at, at + 2)),
        [b'\r', b'\n', ..] => Some((at, at + 3)),
        _ => None,
    })
}

/// One record's extent, and its headers and body unless it is broken.
struct Frame {
    end: usize,
    parts: Result<FrameParts, &'static str>,
}

struct FrameParts {
    headers: Range<usize>,
    body: Range<usize>,
}

/// Frames the record that starts `bytes`. Returns `None` if that takes more input, which can only be while `is_open`.
fn frame(bytes: &[u8], is_open: bool, ends_file: bool) -> Option<Frame> {
    let next_after = |from: usize| {
        let found =
            memmem::find_iter(&bytes[from..], "\nWARC/").map(|at| from + at + 1).find(|&at| starts(&bytes[at..]));
        found.or((!is_open).then_some(bytes.len()))
    };
    let broken = |problem| Some(Frame { end: next_after(0)?, parts: Err(problem) });
    if !starts(bytes) {
        return broken("a WARC record should start here; if the file is damaged, fetch it again");
    }
    // In ClueWeb09 a URL may hold a blank line, so the headers run at least as far as the length.
    let mut headers_end = 0;
    let mut body = 0;
    let mut length = None;
    while length.is_none() && (body == 0 || !starts(bytes[body..].trim_ascii_start())) {
        let Some((end, after)) = split_at_blank_line(&bytes[body..]) else { break };
        let value = header(&bytes[body..body + end], "Content-Length");
        length = value.and_then(|value| str::from_utf8(value).ok()?.parse::<usize>().ok());
        headers_end = body + end;
        body += after;
    }
    let own_headers = memmem::find_iter(&bytes[..headers_end], "\nWARC/").all(|at| !starts(&bytes[at + 1..]));
    let Some(length) = length.filter(|_| own_headers) else {
        return broken("this WARC record's headers are cut short, or have no Content-Length; fetch the file again");
    };
    let end = body.saturating_add(length);
    if is_open && bytes.len() < end.saturating_add(LOOKAHEAD) {
        return None;
    }
    match bytes.get(end..).map(<[u8]>::trim_ascii_start) {
        Some(rest) if starts(rest) || rest.is_empty() && !is_open => Some(Frame {
            end: bytes.len() - rest.len(),
            parts: Ok(FrameParts { headers: 0..headers_end, body: body..end }),
        }),
        rest => {
            let next = next_after(body - 1)?;
            let is_cut_off = ends_file && next == bytes.len() && rest.is_none() && end - next > LENGTH_SLACK;
            let parts = if bytes.starts_with(b"WARC/0.") && !is_cut_off {
                Ok(FrameParts { headers: 0..headers_end, body: body..next })
            } else {
                Err("this WARC record is not as long as its Content-Length says; fetch the file again")
            };
            Some(Frame { end: next, parts })
        }
    }
}

fn frames(bytes: &[u8], is_open: bool, ends_file: bool) -> impl Iterator<Item = (usize, Frame)> {
    let mut start = bytes.len() - bytes.trim_ascii_start().len();
    std::iter::from_fn(move || {
        let frame = frame(bytes.get(start..).filter(|rest| !rest.is_empty())?, is_open, ends_file)?;
        let own_start = start;
        start += frame.end;
        Some((own_start, frame))
    })
}

pub(super) fn cut(bytes: &[u8]) -> usize {
    let mut open = OpenRecords::default();
    let mut whole = 0;
    let mut settled = 0;
    for (start, frame) in frames(bytes, true, false) {
        whole = start + frame.end;
        if let Ok(FrameParts { headers, .. }) = frame.parts {
            open.pass(&bytes[start..][headers]);
        }
        if open.is_empty() {
            settled = whole;
        }
    }
    // A record's segments stay in one batch, unless they are so far apart that they are better looked up.
    if settled == 0 && bytes.len() > MAX_RECORD_BYTES / 2 { whole } else { settled }
}

pub(super) fn read(bytes: &[u8], neighbours: &Neighbours, records: &mut Records) -> Result<()> {
    let is_whole_file = records.place.line == 1 && records.ends_file;
    let mut segments = None;
    for (start, frame) in frames(bytes, false, records.ends_file) {
        records.begin(bytes, start);
        let parts = match frame.parts {
            Ok(parts) => parts,
            Err(problem) => {
                records.reject(problem)?;
                continue;
            }
        };
        let headers = web::unfolded(&bytes[start..][parts.headers]);
        let body = &bytes[start..][parts.body];
        let Some(label) = Label::of(&headers) else {
            read_record(&headers, body, records)?;
            continue;
        };
        let segments = match &mut segments {
            Some(segments) => segments,
            None => segments.insert(Segments::gather(bytes, is_whole_file, neighbours)?),
        };
        match segments.join(&label) {
            Ok(Some(body)) => read_record(&headers, &body, records)?,
            Ok(None) => {}
            Err(problem) => records.reject(problem)?,
        }
    }
    Ok(())
}

fn text_of(headers: &[u8], name: &str) -> Option<String> {
    header(headers, name).map(|value| String::from_utf8_lossy(value).trim_matches(['<', '>']).into())
}

fn read_record(headers: &[u8], body: &[u8], records: &mut Records) -> Result<()> {
    let kind = text_of(headers, "WARC-Type");
    let url = text_of(headers, "WARC-Target-URI").unwrap_or_default();
    let Some(kind) = kind else { return records.reject("this WARC record has no WARC-Type; fetch the file again") };
    let is_crawlers_own = url.starts_with("metadata:") || url.starts_with("dns:");
    if is_crawlers_own || !["response", "resource", "conversion"].contains(&&*kind.to_lowercase()) {
        return Ok(());
    }
    let trec_id = text_of(headers, "WARC-TREC-ID");
    let Some(docno) = trec_id.clone().or_else(|| text_of(headers, "WARC-Record-ID")) else {
        return records.reject("this WARC record has neither a WARC-TREC-ID nor a WARC-Record-ID to be its docno");
    };
    let (described_by, page) = if body.trim_ascii_start().starts_with(b"HTTP/") {
        let body = body.trim_ascii_start();
        let (end, start) = split_at_blank_line(body).unwrap_or((body.len(), body.len()));
        let http = web::unfolded(&body[..end]);
        match payload(&http, &body[start..]) {
            Ok(page) => (http, page),
            Err(problem) => return records.reject(problem),
        }
    } else {
        (headers.into(), body.into())
    };
    let media = text_of(&described_by, "Content-Type").unwrap_or_default().to_lowercase();
    let rules = &records.reading.tags;
    rules.add_property("url", &url, records.document);
    if let Some((encoding, _)) = Encoding::for_bom(&page)
        && !encoding.is_ascii_compatible()
    {
        rules.add_markup(&encoding.decode(&page).0, records.document);
    } else if page.starts_with(b"%PDF-") || whole::is_binary(&page) && !media.contains("html") {
        match whole::extract(&page) {
            Ok(text) => rules.add_plain(&text, records.document),
            // A test collection's documents all count, with or without text.
            Err(_) if trec_id.is_some() => {}
            Err(_) => return records.send(Finding::NotText(excerpt(&media))),
        }
    } else {
        let text = records.decode_page(&page, web::declared(&described_by, &page));
        if media.starts_with("text/plain") && !whole::is_markup(&text) {
            rules.add_plain(&text, records.document);
        } else {
            rules.add_markup(&text, records.document);
        }
    }
    records.accept(&docno)
}
