//! The parts of Java's library in which morphlines are written: regular expressions, patterns for times, and URIs.

mod calendar;
pub(crate) mod regex;
mod regex_syntax;
pub(crate) mod time_pattern;
pub(crate) mod uri;

/// Java's `trim` takes off spaces and control characters, and no space beyond ASCII.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}
