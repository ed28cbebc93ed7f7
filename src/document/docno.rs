//! What may be a docno.

use crate::error::excerpt;

/// The most bytes in a docno.
const MAX_DOCNO_BYTES: usize = 65_536;

/// Why some text cannot be a docno, if it cannot.
pub fn docno_fault(docno: &str) -> Option<String> {
    let problem = if docno.is_empty() {
        return Some("the docno is empty; give every document one".into());
    } else if docno.len() > MAX_DOCNO_BYTES {
        &format!("is longer than {MAX_DOCNO_BYTES} bytes")
    } else if docno.contains(|c: char| c.is_whitespace() || c.is_control()) {
        "has white space in it, which would add a column to runs; use _ instead"
    } else if docno.contains(char::REPLACEMENT_CHARACTER) {
        "has bytes that are not text; set trec.encoding to the file's encoding"
    } else {
        return None;
    };
    Some(format!("the docno '{}' {problem}", excerpt(docno)))
}
