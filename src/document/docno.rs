//! What may be a docno.

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use crate::error::{Problem, Setting, excerpt, problem};

/// The most bytes in a docno.
const MAX_DOCNO_BYTES: usize = 65_536;

/// Why some text cannot be a docno, if it cannot.
pub(crate) fn docno_fault(docno: &str) -> Option<Problem> {
    let problem = if docno.is_empty() {
        return Some("the docno is empty; give every document one".into());
    } else if docno.len() > MAX_DOCNO_BYTES {
        format!("is longer than {MAX_DOCNO_BYTES} bytes").into()
    } else if docno.contains(|c: char| c.is_whitespace() || c.is_control()) {
        "has white space in it, which would add a column to runs; use _ instead".into()
    } else if docno.contains(char::REPLACEMENT_CHARACTER) {
        problem!["has bytes that are not text; set ", Setting::Encoding, " to the file's encoding"]
    } else {
        return None;
    };
    Some(problem![format!("the docno '{}' ", excerpt(docno)), problem])
}

/// Any bytes as a docno. What a docno cannot hold, and the `reserved` characters, are written as in a URL.
pub(crate) fn escaped_docno(bytes: &[u8], reserved: &[char]) -> String {
    let mut docno = String::new();
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            if c.is_whitespace() || c.is_control() || c == char::REPLACEMENT_CHARACTER || reserved.contains(&c) {
                docno.extend(percent_encode(c.to_string().as_bytes(), NON_ALPHANUMERIC));
            } else {
                docno.push(c);
            }
        }
        docno.extend(percent_encode(chunk.invalid(), NON_ALPHANUMERIC));
    }
    docno
}
