//! The parts of Java's library in which morphlines are written: its regular expressions and its patterns for times.

mod calendar;
mod regex;
mod regex_syntax;
mod time_pattern;

pub(super) use regex::{Regex, Replacement};
pub(super) use time_pattern::TimePattern;
