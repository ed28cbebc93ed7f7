//! The parser. Its result is a tree, unlike Terrier's languages, since Boolean operators nest.

use std::ops::Bound;

use crate::document::catalog::ALL_TEXT;
use crate::document::date_math;
use crate::error::{Error, Result};
use crate::query::{Requirement, TextCursor};

/// The most words, phrases and ranges in one query.
pub(crate) const MAX_CLAUSES: usize = 1024;

/// What is asked of one field.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ClauseValue {
    /// Any value at all.
    Any,
    /// Text without quotation marks.
    Word(String),
    /// Text within them, and by how many moves its words may be out of place.
    Phrase(String, u32),
    /// What a value starts with.
    Prefix(String),
    /// Its two ends.
    Range(Bound<String>, Bound<String>),
}

impl ClauseValue {
    pub(super) fn is_any(&self) -> bool {
        matches!(self, Self::Any | Self::Range(Bound::Unbounded, Bound::Unbounded))
    }

    /// The same, with each of its texts rewritten.
    pub(super) fn rewritten(&self, rewrite: impl Fn(&str) -> Result<String>) -> Result<Self> {
        let end = |end: &Bound<String>| {
            Ok::<_, Error>(match end {
                Bound::Included(text) => Bound::Included(rewrite(text)?),
                Bound::Excluded(text) => Bound::Excluded(rewrite(text)?),
                Bound::Unbounded => Bound::Unbounded,
            })
        };
        Ok(match self {
            Self::Any => Self::Any,
            Self::Word(text) => Self::Word(rewrite(text)?),
            Self::Phrase(text, slop) => Self::Phrase(rewrite(text)?, *slop),
            Self::Prefix(text) => Self::Prefix(rewrite(text)?),
            Self::Range(low, high) => Self::Range(end(low)?, end(high)?),
        })
    }
}

/// A parsed query.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Clause {
    /// Every document.
    All,
    /// A field, or with `None` the default one, and its value.
    Field(Option<String>, ClauseValue),
    /// It matches if the required members do and no forbidden one does. With none required, one optional must.
    Group {
        /// Its clauses.
        members: Vec<(Requirement, Clause)>,
        /// Whether AND or OR stands between any of them, which shows that it is no prose.
        has_operators: bool,
    },
    /// A clause and its weight.
    Boost(Box<Clause>, f64),
}

/// What a query leaves unsaid.
#[derive(Clone, Debug, Default)]
pub(crate) struct Defaults {
    /// The field of clauses that name none.
    pub(crate) field: Option<String>,
    /// Whether clauses are required unless OR says otherwise. Without it, the schema says.
    pub(crate) requires_all: Option<bool>,
    /// What `NOW` stands for, if not the time of day.
    pub(crate) now: Option<jiff::Timestamp>,
}

const FIXED_TIME: &str = "{!NOW=";

/// A query that will mean the same whenever it is run, as a delete in a journal must.
pub(crate) fn at_this_time(query: &str) -> String {
    if query.contains("NOW") && !query.starts_with(FIXED_TIME) {
        return format!("{FIXED_TIME}{}}}{query}", date_math::now());
    }
    query.into()
}

/// The time that [`at_this_time`] gave a query, and the query itself.
pub(super) fn fixed_time(text: &str) -> Option<(jiff::Timestamp, &str)> {
    let (time, query) = text.strip_prefix(FIXED_TIME)?.split_once('}')?;
    Some((time.parse().ok()?, query))
}

/// Parses a query.
pub(crate) fn parse(text: &str, requires_all: bool) -> Result<Clause> {
    let mut parser = SolrParser { text: TextCursor::new(text)?, requires_all };
    let group = parser.group(None, 0)?;
    if parser.text.rest.is_empty() {
        Ok(group)
    } else {
        Err(parser.fault("this ) closes nothing; remove it, or write \\)"))
    }
}

/// Text as one word, whatever characters it has.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if !c.is_lowercase() && !c.is_numeric() {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

struct SolrParser<'a> {
    text: TextCursor<'a>,
    requires_all: bool,
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || "():^[]\"{}~*?".contains(c)
}

impl SolrParser<'_> {
    fn fault(&self, problem: impl std::fmt::Display) -> Error {
        self.text.fault(self.text.rest, problem)
    }

    fn operator(&mut self, names: &[&str]) -> bool {
        let stands_alone =
            |rest: &&str| rest.is_empty() || rest.starts_with(|c: char| c.is_whitespace() || "(\"".contains(c));
        let after = |name: &&str| self.text.rest.trim_start().strip_prefix(name).filter(stands_alone);
        let Some(rest) = names.iter().find_map(after) else { return false };
        self.text.rest = rest;
        true
    }

    /// As in Lucene, AND and OR have no precedence: each decides whether its two neighbours are required.
    fn group(&mut self, field: Option<&str>, depth: usize) -> Result<Clause> {
        use Requirement::{Forbidden, Optional, Required};
        self.text.check_depth(depth)?;
        let mut members = Vec::<(Requirement, Clause)>::new();
        let mut has_operators = false;
        while !matches!(self.text.rest.trim_start().chars().next(), None | Some(')')) {
            let is_and = self.operator(&["AND", "&&"]);
            let is_or = !is_and && self.operator(&["OR", "||"]);
            has_operators |= is_and || is_or;
            match members.last_mut() {
                None if is_and || is_or => return Err(self.fault("AND and OR need a clause on each side")),
                Some((last @ Optional, _)) if is_and => *last = Required,
                Some((last @ Required, _)) if is_or && self.requires_all => *last = Optional,
                _ => {}
            }
            let is_not = self.operator(&["NOT"]);
            self.text.take_while(char::is_whitespace);
            // A sign that stands alone is a dash in prose.
            let sign = self
                .text
                .peek()
                .filter(|c| "+-!".contains(*c) && self.text.rest[1..].starts_with(|c: char| !c.is_whitespace()));
            if let Some(sign) = sign {
                self.text.eat(sign);
            }
            let requirement = match sign {
                _ if is_not => Forbidden,
                Some('-' | '!') => Forbidden,
                Some(_) if !(is_or && self.requires_all) => Required,
                _ if is_and || self.requires_all && !is_or => Required,
                _ => Optional,
            };
            members.push((requirement, self.clause(field, depth)?));
        }
        self.text.take_while(char::is_whitespace);
        Ok(Clause::Group { members, has_operators })
    }

    /// Characters up to one that `ends`, with backslashes undone.
    fn unescaped(&mut self, ends: impl Fn(char) -> bool) -> Result<String> {
        let mut text = String::new();
        loop {
            text += self.text.take_while(|c| c != '\\' && !ends(c));
            if !self.text.eat('\\') {
                return Ok(text);
            }
            let next = self.text.peek().ok_or_else(|| self.fault("the query ends in a backslash; write two"))?;
            self.text.eat(next);
            text.push(next);
        }
    }

    fn quoted(&mut self) -> Result<String> {
        let text = self.unescaped(|c| c == '"')?;
        if self.text.eat('"') { Ok(text) } else { Err(self.fault("a quotation mark is not closed")) }
    }

    fn number<T: std::str::FromStr>(&mut self) -> Result<T> {
        self.text
            .take_while(|c| c.is_ascii_digit() || c == '.')
            .parse()
            .map_err(|_| self.fault("a number should be here"))
    }

    fn clause(&mut self, field: Option<&str>, depth: usize) -> Result<Clause> {
        let start = self.text.rest;
        let name = self.unescaped(ends_word)?;
        let is_any_field = name.is_empty() && self.text.rest.starts_with("*:");
        let field = if is_any_field {
            self.text.rest = &self.text.rest["*:".len()..];
            Some(ALL_TEXT)
        } else if !name.is_empty() && self.text.eat(':') {
            Some(&*name)
        } else {
            self.text.rest = start;
            field
        };
        self.text.take_while(char::is_whitespace);
        let clause = if self.text.eat('(') {
            let group = self.group(field, depth + 1)?;
            if !self.text.eat(')') {
                return Err(self.fault("a ( is not closed"));
            }
            group
        } else {
            match (field, self.value()?) {
                (_, ClauseValue::Any) if is_any_field => Clause::All,
                (_, value) => Clause::Field(field.map(String::from), value),
            }
        };
        Ok(if self.text.eat('^') { Clause::Boost(Box::new(clause), self.number()?) } else { clause })
    }

    fn range_end(&mut self) -> Result<Option<String>> {
        self.text.take_while(char::is_whitespace);
        let is_open = self.text.rest.starts_with('*');
        let is_quoted = self.text.eat('"');
        let end = if is_quoted { self.quoted()? } else { self.unescaped(|c| c.is_whitespace() || "]}".contains(c))? };
        self.text.take_while(char::is_whitespace);
        Ok(Some(end).filter(|end| !(is_open && end == "*")))
    }

    fn value(&mut self) -> Result<ClauseValue> {
        self.text.words += 1;
        if self.text.words > MAX_CLAUSES {
            return Err(Error::invalid(format!("the query has more than {MAX_CLAUSES} clauses; shorten it")));
        } else if self.text.rest.starts_with("{!")
            || self.text.rest.starts_with('/') && self.text.rest[1..].contains('/')
        {
            return Err(
                self.fault("local parameters and regular expressions are not supported; put \\ before a { or /")
            );
        } else if self.text.eat('"') {
            return Ok(ClauseValue::Phrase(self.quoted()?, if self.text.eat('~') { self.number()? } else { 0 }));
        } else if let Some(opening) = ['[', '{'].into_iter().find(|&bracket| self.text.eat(bracket)) {
            let low = self.range_end()?;
            let has_to = self.operator(&["TO"]);
            let high = self.range_end()?;
            let closing = [']', '}'].into_iter().find(|&bracket| has_to && self.text.eat(bracket));
            let closing = closing.ok_or_else(|| self.fault("write a range as [low TO high]"))?;
            let bound = |end: Option<String>, is_in| {
                end.map_or(Bound::Unbounded, if is_in { Bound::Included } else { Bound::Excluded })
            };
            return Ok(ClauseValue::Range(bound(low, opening == '['), bound(high, closing == ']')));
        } else if self.operator(&["AND", "OR", "NOT", "&&", "||"]) {
            return Err(
                self.fault("an operator stands where a clause should; put it in quotation marks if it is a word")
            );
        }
        let word = self.unescaped(ends_word)?;
        let is_prefix = self.text.eat('*');
        match self.text.peek() {
            Some('(') if word == "filter" => Err(self.fault("filter(…) is not supported; give it as fq")),
            Some('~') => Err(self.fault("fuzzy words are not supported; remove the ~, or write \\~")),
            Some(next) if "*?".contains(next) || is_prefix && !ends_word(next) => {
                Err(self.fault("the only wildcard is a * at the end of a word; write \\* or \\? for the character"))
            }
            Some(':') => Err(self.fault("this : follows no field; write \\:, or put the value in quotation marks")),
            _ if is_prefix => Ok(if word.is_empty() { ClauseValue::Any } else { ClauseValue::Prefix(word) }),
            _ if word.is_empty() => Err(self.fault("a word, phrase or range should be here")),
            _ => Ok(ClauseValue::Word(word)),
        }
    }
}
