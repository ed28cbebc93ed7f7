//! A response's body as the browser would have had it.
//!
//! Crawlers often undo a coding and keep its header, and cut long pages short on purpose. Servers send bytes after the
//! end of a compressed stream. None of these is an error.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};

use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use memchr::memchr;

use crate::error::excerpt;
use crate::formats::web;
use crate::formats::whole::SAMPLE_BYTES;
use crate::input::MAX_RECORD_BYTES;
use crate::input::compression::decompress;

/// No real page has more.
const MAX_CODINGS: usize = 8;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];
const COMPRESS_MAGIC: &[u8] = &[0x1f, 0x9d];

/// The chunks of a chunked body, or `None` if the crawler has already joined them.
fn joined_chunks(mut body: &[u8]) -> Option<Vec<u8>> {
    let mut joined = Vec::new();
    while let Some(line_end) = memchr(b'\n', body) {
        let size = str::from_utf8(&body[..line_end]).ok()?.split(';').next()?.trim();
        let size = usize::from_str_radix(size, 16).ok()?;
        let rest = &body[line_end + 1..];
        let (chunk, rest) = rest.split_at(size.min(rest.len()));
        joined.extend_from_slice(chunk);
        if size == 0 || rest.is_empty() {
            return Some(joined);
        }
        body = rest.strip_prefix(b"\r").unwrap_or(rest).strip_prefix(b"\n")?;
    }
    (!joined.is_empty()).then_some(joined)
}

/// Adds what `decoder` gives to `page`, up to one byte past the limit.
fn inflate(decoder: impl Read, page: &mut Vec<u8>) -> io::Result<()> {
    let room = (MAX_RECORD_BYTES + 1).saturating_sub(page.len());
    decoder.take(room as u64).read_to_end(page).map(drop)
}

fn gzip(mut body: &[u8], page: &mut Vec<u8>) -> io::Result<()> {
    while body.starts_with(GZIP_MAGIC) && page.len() <= MAX_RECORD_BYTES {
        inflate(GzDecoder::new(&mut body), page)?;
    }
    Ok(())
}

fn zstd(mut body: &[u8], page: &mut Vec<u8>) -> io::Result<()> {
    while is_zstd(body) && page.len() <= MAX_RECORD_BYTES {
        inflate(zstd::Decoder::with_buffer(&mut body)?.single_frame(), page)?;
    }
    Ok(())
}

/// A frame of data, or one to be skipped.
fn is_zstd(body: &[u8]) -> bool {
    body.starts_with(ZSTD_MAGIC) || matches!(body, [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

/// RFC 1950: method 8, a window of at most 32 KiB, and two bytes that make a multiple of 31.
fn has_zlib_header(body: &[u8]) -> bool {
    let [method, flags, ..] = *body else { return false };
    method & 0x8f == 8 && u16::from_be_bytes([method, flags]) % 31 == 0
}

/// `deflate` means zlib's format, but many servers send the bare stream.
fn deflate(body: &[u8], page: &mut Vec<u8>) -> io::Result<()> {
    if has_zlib_header(body) { inflate(ZlibDecoder::new(body), page) } else { inflate(DeflateDecoder::new(body), page) }
}

/// Bytes that end in an error, which tells a stream that was cut short from one that is damaged.
struct CutShort<'a>(&'a [u8]);

impl Read for CutShort<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.0.is_empty() { Err(io::ErrorKind::UnexpectedEof.into()) } else { self.0.read(out) }
    }
}

fn brotli(body: &[u8], page: &mut Vec<u8>) -> io::Result<()> {
    const BUFFER_BYTES: usize = 64 << 10;
    inflate(brotli_decompressor::Decompressor::new(CutShort(body), BUFFER_BYTES), page)
}

/// Whether a body is no longer compressed. A tenth of compressed bytes are control characters, which text lacks.
fn is_plain(body: &[u8]) -> bool {
    let is_control = |byte: &u8| *byte < b' ' && !b"\t\n\x0c\r\x1b".contains(byte);
    let is_marked = body.starts_with(b"%PDF-") || encoding_rs::Encoding::for_bom(body).is_some();
    is_marked || !body.iter().take(SAMPLE_BYTES).any(is_control)
}

/// Undoes one coding. Returns `None` if there is nothing to undo.
fn undo(coding: &str, body: &[u8]) -> Result<Option<Vec<u8>>, String> {
    let mut page = Vec::new();
    let outcome = match coding {
        "chunked" => return Ok(joined_chunks(body)),
        // Servers also name the wrong one of those that can be told by their first bytes.
        "gzip" | "x-gzip" | "deflate" | "zstd" if body.starts_with(GZIP_MAGIC) => gzip(body, &mut page),
        "gzip" | "x-gzip" | "zstd" if is_zstd(body) => zstd(body, &mut page),
        "compress" | "x-compress" if body.starts_with(COMPRESS_MAGIC) => {
            decompress(Box::new(Cursor::new(body.to_vec()))).and_then(|decoder| inflate(decoder, &mut page))
        }
        "deflate" | "br" => {
            let outcome = if coding == "br" { brotli(body, &mut page) } else { deflate(body, &mut page) };
            // These have no first bytes to be known by, and text may start as an empty stream does.
            if (outcome.is_err() || page.is_empty()) && is_plain(body) {
                return Ok(None);
            }
            outcome
        }
        "aes128gcm" | "sdch" | "dcb" | "dcz" | "exi" | "pack200-gzip" | "bzip2" | "xz" | "lzma" if !is_plain(body) => {
            return Err(format!("this page's Content-Encoding, {}, is not read; crawl it with gzip", excerpt(coding)));
        }
        // As in a browser, `identity`, `none`, the name of a charset and the like mean nothing.
        _ => return Ok(None),
    };
    match outcome {
        _ if page.len() > MAX_RECORD_BYTES => Err(format!("this page inflates past {} MiB", MAX_RECORD_BYTES >> 20)),
        Err(cause) if cause.kind() != io::ErrorKind::UnexpectedEof => {
            Err(format!("this page cannot be decompressed ({coding}: {cause})"))
        }
        _ => Ok(Some(page)),
    }
}

/// The codings in the order in which they were applied. Each header may come several times, and list several.
fn codings(http: &[u8]) -> Vec<String> {
    let mut codings = Vec::new();
    for value in web::headers(http, "Content-Encoding").chain(web::headers(http, "Transfer-Encoding")) {
        let value = String::from_utf8_lossy(value).to_lowercase();
        codings.extend(value.split(',').map(|coding| coding.trim().to_owned()));
    }
    // Proxies repeat this header without chunking again.
    codings.dedup_by(|a, b| a == b && a == "chunked");
    codings
}

pub(super) fn payload<'a>(http: &[u8], body: &'a [u8]) -> Result<Cow<'a, [u8]>, String> {
    let mut codings = codings(http);
    let mut body = Cow::Borrowed(body);
    for _ in 0..=MAX_CODINGS {
        let Some(coding) = codings.pop() else { return Ok(body) };
        let Some(undone) = undo(&coding, &body)? else { continue };
        // Some servers compress a compressed page again, and say so once.
        if codings.is_empty() && coding != "chunked" && undone.starts_with(GZIP_MAGIC) {
            codings.push("gzip".into());
        }
        body = undone.into();
    }
    Err(format!("this page is encoded more than {MAX_CODINGS} times over"))
}
