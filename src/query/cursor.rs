//! What the parsers of all the query languages share.

use super::{MAX_BYTES, MAX_DEPTH, MAX_WORDS};
use crate::analysis::Tokeniser;
use crate::error::{Error, Result};

/// A place in a query's text, as a parser moves through it.
pub(crate) struct TextCursor<'a> {
    text: &'a str,
    pub(crate) rest: &'a str,
    pub(crate) words: usize,
}

impl<'a> TextCursor<'a> {
    pub(crate) fn new(text: &'a str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(Error::invalid(format!("the query is longer than {} MiB; shorten it", MAX_BYTES >> 20)));
        }
        Ok(Self { text, rest: text, words: 0 })
    }

    pub(crate) fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    pub(crate) fn previous(&self) -> Option<char> {
        self.text[..self.text.len() - self.rest.len()].chars().next_back()
    }

    pub(crate) fn eat(&mut self, wanted: char) -> bool {
        let Some(rest) = self.rest.strip_prefix(wanted) else { return false };
        self.rest = rest;
        true
    }

    pub(crate) fn take_while(&mut self, accept: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !accept(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(end);
        self.rest = rest;
        taken
    }

    /// The error for a fault at the start of `rest`, which is some tail of the text.
    pub(crate) fn fault(&self, rest: &str, problem: impl std::fmt::Display) -> Error {
        Error::invalid(format!(
            "column {} of the query: {problem}",
            1 + self.text[..self.text.len() - rest.len()].chars().count()
        ))
    }

    pub(crate) fn check_depth(&self, depth: usize) -> Result<()> {
        if depth < MAX_DEPTH {
            Ok(())
        } else {
            Err(self.fault(self.rest, format!("brackets nest more than {MAX_DEPTH} deep; flatten them")))
        }
    }

    pub(crate) fn count_words(&mut self, count: usize) -> Result<()> {
        self.words += count;
        if self.words <= MAX_WORDS {
            Ok(())
        } else {
            Err(Error::invalid(format!("the query has more than {MAX_WORDS} words; shorten it")))
        }
    }

    pub(crate) fn tokens(&mut self, tokeniser: &Tokeniser, text: &str) -> Result<Vec<String>> {
        let mut tokens = Vec::new();
        tokeniser.for_each_token(text, |token| {
            if tokens.len() <= MAX_WORDS {
                tokens.push(token.clone());
            }
        });
        self.count_words(tokens.len())?;
        Ok(tokens)
    }
}
