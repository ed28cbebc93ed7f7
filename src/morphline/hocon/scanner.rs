//! The smallest parts of HOCON: space, comments, words, strings and paths.

use super::ConfigLine;
use crate::error::{Error, Result, excerpt};

/// What cannot be in a string without quotation marks.
const RESERVED: &str = "$\"{}[]:=,+#`^?!@*&\\";
const TRIPLE_QUOTE: &str = r#"""""#;

pub(super) struct ConfigScanner<'a> {
    pub(super) rest: &'a str,
    pub(super) line: ConfigLine,
}

fn is_space(c: char) -> bool {
    c != '\n' && (c.is_whitespace() || matches!(c, '\u{feff}' | '\x1c'..='\x1f'))
}

impl<'a> ConfigScanner<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.line.number += taken.matches('\n').count() as u64;
        self.rest = rest;
        taken
    }

    pub(super) fn eat(&mut self, start: &str) -> bool {
        let is_there = self.rest.starts_with(start);
        if is_there {
            self.take(start.len());
        }
        is_there
    }

    /// The error for what comes next, where `wanted` should.
    pub(super) fn expected(&self, wanted: &str) -> Error {
        let found = match self.rest.chars().next() {
            None => "the end of the file".into(),
            Some('\n') => "the end of the line".into(),
            Some(c) => format!("'{}'", excerpt(&c.to_string())),
        };
        let cure = "check the brackets, and put text with such signs in quotation marks";
        self.line.error(format!("this is not HOCON: expected {wanted}, and found {found}; {cure}"))
    }

    /// Takes the space that follows on this line.
    pub(super) fn space(&mut self) -> &'a str {
        self.take(self.rest.find(|c| !is_space(c)).unwrap_or(self.rest.len()))
    }

    /// Passes over space, comments and line ends. Returns whether a line ended.
    pub(super) fn skip_blanks(&mut self) -> bool {
        let first_line = self.line.number;
        loop {
            self.space();
            if self.rest.starts_with('#') || self.rest.starts_with("//") {
                self.take(self.rest.find('\n').unwrap_or(self.rest.len()));
            }
            if !self.eat("\n") {
                return self.line.number > first_line;
            }
        }
    }

    /// Takes a string without quotation marks, which is empty if none follows.
    pub(super) fn word(&mut self) -> &'a str {
        let mut length = 0;
        // A number may have a plus sign in its exponent.
        if self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
            let end = self.rest.find(|c| !"0123456789eE+-.".contains(c)).unwrap_or(self.rest.len());
            if self.rest[..end].parse::<f64>().is_ok() {
                length = end;
            }
        }
        for c in self.rest[length..].chars() {
            if c == '\n' || is_space(c) || RESERVED.contains(c) || self.rest[length..].starts_with("//") {
                break;
            }
            length += c.len_utf8();
        }
        self.take(length)
    }

    /// Takes a string in one or three quotation marks, if one follows.
    pub(super) fn quoted(&mut self) -> Result<Option<String>> {
        if let Some(inside) = self.rest.strip_prefix(TRIPLE_QUOTE) {
            let unclosed = || self.line.error(format!("this {TRIPLE_QUOTE} is never closed; add another"));
            let closing = inside.find(TRIPLE_QUOTE).ok_or_else(unclosed)?;
            // Any further marks belong to the string.
            let marks = inside[closing..].bytes().take_while(|&byte| byte == b'"').count();
            self.take(TRIPLE_QUOTE.len() + closing + marks);
            return Ok(Some(inside[..closing + marks - TRIPLE_QUOTE.len()].into()));
        }
        if !self.rest.starts_with('"') {
            return Ok(None);
        }
        let mut is_escaped = false;
        for (at, byte) in self.rest.bytes().enumerate().skip(1).take_while(|&(_, byte)| byte != b'\n') {
            if byte == b'"' && !is_escaped {
                let json = self.take(at + 1).replace('\t', r"\t");
                let cure = format!("write each backslash twice, or put the string in {TRIPLE_QUOTE}");
                let fault = |_| self.line.error(format!("this string has an escape that JSON lacks; {cure}"));
                return serde_json::from_str(&json).map(Some).map_err(fault);
            }
            is_escaped = byte == b'\\' && !is_escaped;
        }
        Err(self.line.error(format!("this string does not end on its line; close it, or put it in {TRIPLE_QUOTE}")))
    }

    /// Takes keys with dots between them, such as `a."b.c".d`.
    pub(super) fn path(&mut self) -> Result<Vec<String>> {
        let mut keys: Vec<String> = Vec::new();
        // It is `None` until the key has begun, which `""` does too.
        let mut key: Option<String> = None;
        self.space();
        loop {
            let space = self.space();
            if let Some(text) = self.quoted()? {
                key.get_or_insert_default().extend([space, &text]);
                continue;
            }
            let word = self.word();
            if word.is_empty() {
                keys.push(key.ok_or_else(|| self.expected("a key"))?);
                return Ok(keys);
            }
            for c in space.chars().chain(word.chars()) {
                if c == '.' {
                    let fault = || self.line.error("a dot in this key follows nothing; put the key in quotation marks");
                    keys.push(key.take().ok_or_else(fault)?);
                } else {
                    key.get_or_insert_default().push(c);
                }
            }
        }
    }
}
