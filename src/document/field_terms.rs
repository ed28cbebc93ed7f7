//! The terms that belong to one field alone, by which it is searched and scored as if it were the whole document.
//!
//! They share the lexicon with the other terms, and come after them all. A field's lengths are a posting list too, so
//! merges and deletes keep its statistics right with no code of their own.

/// A noncharacter, which is the highest there is.
pub(crate) const MARK: &str = "\u{10ffff}\u{10ffff}";
/// No field's name has it, and it sorts before all that they do have.
const SEPARATOR: char = '\u{1f}';

pub(crate) fn term(field: &str, word: &str) -> String {
    format!("{MARK}{field}{SEPARATOR}{word}")
}

/// The term whose frequency in a document is the length of the field there.
pub(crate) fn length_term(field: &str) -> String {
    term("", field)
}

#[inline]
pub(crate) fn is_field_term(term: &[u8]) -> bool {
    term.starts_with(MARK.as_bytes())
}

/// The field and the word, if it is a field's term.
#[inline]
pub(crate) fn split(term: &str) -> Option<(&str, &str)> {
    term.strip_prefix(MARK)?.split_once(SEPARATOR)
}
