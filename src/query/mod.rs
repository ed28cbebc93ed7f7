//! Queries and their languages.
//!
//! Plain text, the classic language and the matchop language all parse to one list of [`Entry`]s.

mod classic;
mod matchop;
mod rewrite;
pub mod solr;
mod tree;

use std::borrow::Cow;

pub use rewrite::rewritten;
pub(crate) use tree::merge_repeats;
pub use tree::{Entry, Fuzziness, Operator, ParsedQuery, Requirement};

use crate::analysis::{Splitting, Tokeniser};
use crate::document::vectors::term_weights;
use crate::error::{Error, Result};
use crate::model::MAX_MAGNITUDE;

/// The most words in one query.
pub const MAX_WORDS: usize = 100_000;
/// The deepest that brackets may nest.
pub const MAX_DEPTH: usize = 200;
/// The most bytes in one query.
pub const MAX_BYTES: usize = 16 << 20;

/// How a query's text is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// Nothing is an operator.
    Plain,
    /// `+ - ^ "…" ~ {} ()`, fields and controls, among ordinary prose.
    Classic,
    /// `#combine`, `#syn`, `#1` and the rest.
    Matchop,
    /// A JSON object of terms and their weights. The terms are looked up as they are.
    Weighted,
}

/// What to search for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    /// The text.
    pub text: String,
    /// How to read it.
    pub syntax: Syntax,
    /// The topic that it stands for, by which judgments and given rankings are found.
    pub topic: Option<String>,
}

impl Query {
    /// A query that stands for no topic.
    pub fn new(text: &str, syntax: Syntax) -> Self {
        Self { text: text.into(), syntax, topic: None }
    }

    /// A query in which nothing is an operator.
    pub fn plain(text: &str) -> Self {
        Self::new(text, Syntax::Plain)
    }

    /// Parses the text. In the classic language, `name:value` is a control if `controls` has its name.
    pub fn parse(&self, tokeniser: &Tokeniser, controls: &[String]) -> Result<ParsedQuery> {
        if self.text.len() > MAX_BYTES {
            return Err(Error::invalid(format!("the query is longer than {} MiB; shorten it", MAX_BYTES >> 20)));
        }
        let mut text = TextCursor { text: &self.text, rest: &self.text, words: 0 };
        let has_operators = matches!(self.syntax, Syntax::Classic | Syntax::Matchop);
        let analysed = self.text.trim_start().strip_prefix(rewrite::ANALYSED).filter(|_| has_operators);
        text.rest = analysed.unwrap_or(text.rest);
        let mut parsed = match self.syntax {
            Syntax::Plain => {
                let entries = text
                    .tokens(tokeniser, &self.text)?
                    .into_iter()
                    .map(|word| Entry::new(Operator::word(word)))
                    .collect();
                // Terms that come ready made merge as stems do: only with their neighbours.
                let entries =
                    if tokeniser.splitting == Splitting::Whitespace { entries } else { tree::merge_repeats(entries) };
                ParsedQuery { entries, ..ParsedQuery::default() }
            }
            Syntax::Weighted => {
                let weights = term_weights(&self.text).map_err(Error::invalid)?;
                text.count_words(weights.len())?;
                let entry = |(term, weight): (Cow<str>, f64)| Entry {
                    weight,
                    emphasis: weight,
                    ..Entry::new(Operator::word(term.into()))
                };
                let entries = weights.into_iter().filter(|term| term.1 > 0.0).map(entry).collect();
                ParsedQuery { entries, is_analysed: true, ..ParsedQuery::default() }
            }
            Syntax::Classic => classic::parse(&mut text, tokeniser, controls)?,
            Syntax::Matchop => ParsedQuery { entries: matchop::parse(&mut text)?, ..ParsedQuery::default() },
        };
        if parsed.entries.iter().any(|entry| entry.weight.is_nan() || entry.weight > MAX_MAGNITUDE) {
            return Err(Error::invalid(format!(
                "the query's weights multiply to more than {MAX_MAGNITUDE:e}; use smaller ones"
            )));
        }
        parsed.is_analysed |= analysed.is_some();
        Ok(parsed)
    }
}

/// A place in a query's text, as both parsers move through it.
struct TextCursor<'a> {
    text: &'a str,
    rest: &'a str,
    words: usize,
}

impl<'a> TextCursor<'a> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn previous(&self) -> Option<char> {
        self.text[..self.text.len() - self.rest.len()].chars().next_back()
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.rest.strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, accept: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|c| !accept(c)).unwrap_or(self.rest.len()));
        taken
    }

    /// The error for a fault at the start of `rest`, which is some tail of the text.
    fn fault(&self, rest: &str, problem: impl std::fmt::Display) -> Error {
        Error::invalid(format!(
            "column {} of the query: {problem}",
            1 + self.text[..self.text.len() - rest.len()].chars().count()
        ))
    }

    fn check_depth(&self, depth: usize) -> Result<()> {
        if depth < MAX_DEPTH {
            Ok(())
        } else {
            Err(self.fault(self.rest, format!("brackets nest more than {MAX_DEPTH} deep; flatten them")))
        }
    }

    fn count_words(&mut self, count: usize) -> Result<()> {
        self.words += count;
        if self.words <= MAX_WORDS {
            Ok(())
        } else {
            Err(Error::invalid(format!("the query has more than {MAX_WORDS} words; shorten it")))
        }
    }

    fn tokens(&mut self, tokeniser: &Tokeniser, text: &str) -> Result<Vec<String>> {
        let mut tokens = Vec::new();
        tokeniser.for_each_token(text, |token| tokens.extend((tokens.len() <= MAX_WORDS).then(|| token.clone())));
        self.count_words(tokens.len()).map(|()| tokens)
    }
}
