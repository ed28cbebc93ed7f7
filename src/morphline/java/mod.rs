//! The parts of Java's library in which morphlines are written: its regular expressions and its patterns for times.

mod calendar;
pub(crate) mod regex;
mod regex_syntax;
pub(crate) mod time_pattern;
