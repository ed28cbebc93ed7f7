//! Crawled pages: their headers, and the encodings that they declare.

use std::borrow::Cow;

use encoding_rs::Encoding;
use memchr::{memchr, memchr_iter};

/// Pages put scripts and comments before their declaration, but seldom this much.
const DECLARATION_BYTES: usize = 16 << 10;

/// Headers with each on one line. A line that starts with a space or a tab continues the one before.
pub(super) fn unfolded(lines: &[u8]) -> Cow<'_, [u8]> {
    let mut joined = Cow::Borrowed(lines);
    for end in memchr_iter(b'\n', lines).filter(|&end| matches!(lines.get(end + 1), Some(b' ' | b'\t'))) {
        joined.to_mut()[end] = b' ';
    }
    joined
}

/// The value of the header `name`, among lines of `Name: value`.
pub(super) fn header<'a>(lines: &'a [u8], name: &str) -> Option<&'a [u8]> {
    headers(lines, name).next()
}

/// The value of each header that has this name.
pub(super) fn headers<'a>(lines: &'a [u8], name: &str) -> impl Iterator<Item = &'a [u8]> {
    lines.split(|&byte| byte == b'\n').filter_map(move |line| {
        let (found, value) = line.split_at(memchr(b':', line)?);
        found.trim_ascii().eq_ignore_ascii_case(name.as_bytes()).then(|| value[1..].trim_ascii())
    })
}

/// The encoding after `key=` in a header or a tag. One that was legible as ASCII cannot be UTF-16.
fn named_in(text: &[u8], key: &str) -> Option<&'static Encoding> {
    let at = text.windows(key.len()).position(|word| word.eq_ignore_ascii_case(key.as_bytes()))?;
    let value = text[at + key.len()..].trim_ascii_start().strip_prefix(b"=")?;
    let label = value.split(|byte| b"\"'; \t\r\n/>?".contains(byte)).find(|label| !label.is_empty())?;
    Encoding::for_label_no_replacement(label).map(Encoding::output_encoding)
}

/// The encoding in a page's XML declaration or `meta` tag.
pub(super) fn declared_in_page(page: &[u8]) -> Option<&'static Encoding> {
    let page = &page[..page.len().min(DECLARATION_BYTES)];
    memchr_iter(b'<', page).find_map(|at| {
        let key = match page.get(at + 1..at + 5)? {
            b"?xml" => "encoding",
            name if name.eq_ignore_ascii_case(b"meta") => "charset",
            _ => return None,
        };
        named_in(&page[at..at + 1 + memchr::memchr2(b'<', b'>', &page[at + 1..])?], key)
    })
}

/// A page's encoding as a browser finds it: by its byte order mark, its HTTP headers, or its markup.
pub(super) fn declared(headers: &[u8], page: &[u8]) -> Option<&'static Encoding> {
    if let Some((marked, _)) = Encoding::for_bom(page.trim_ascii_start())
        && marked.is_ascii_compatible()
    {
        return Some(marked);
    }
    let in_header = header(headers, "Content-Type").and_then(|value| named_in(value, "charset"));
    in_header.or_else(|| declared_in_page(page))
}
