//! Terrier's classic language. A sign is an operator only where it clearly is one, so prose still works.

use std::sync::Arc;

use super::entry::{Entry, Operator, Requirement, merge_repeats};
use super::{ParsedQuery, TextCursor};
use crate::analysis::Tokeniser;
use crate::error::Result;

/// What applies to everything in an item.
#[derive(Clone)]
struct GroupScope {
    requirement: Requirement,
    field: Option<Arc<str>>,
    depth: usize,
}

struct ClassicParser<'a, 'b> {
    text: &'b mut TextCursor<'a>,
    tokeniser: &'b Tokeniser,
    allowed_controls: &'b [String],
    parsed: ParsedQuery,
}

pub(super) fn parse(text: &mut TextCursor, tokeniser: &Tokeniser, allowed_controls: &[String]) -> Result<ParsedQuery> {
    let mut parser = ClassicParser { text, tokeniser, allowed_controls, parsed: ParsedQuery::default() };
    // A closing bracket with no opening one is prose, as in "1) first".
    while parser.items(&GroupScope { requirement: Requirement::Optional, field: None, depth: 0 })? {}
    Ok(ParsedQuery { entries: merge_repeats(parser.parsed.entries), ..parser.parsed })
}

/// Word processors turn straight quotation marks into curly ones.
fn is_quote(c: char) -> bool {
    matches!(c, '"' | '“' | '”')
}

/// Whether a text has a quotation mark that [`parse`] takes as punctuation. One after a digit, as in 12", is meant so.
pub(crate) fn has_unpaired_quote(text: &str) -> bool {
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(is_quote) {
        rest = match after.split_once(is_quote) {
            _ if before.ends_with(char::is_numeric) => after,
            Some((_phrase, after)) if !before.ends_with(char::is_alphabetic) => after,
            _ => return true,
        };
    }
    false
}

fn is_in_word(c: char) -> bool {
    !c.is_whitespace() && !is_quote(c) && !"(){}^".contains(c)
}

fn starts_item(c: char) -> bool {
    c.is_alphanumeric() || is_quote(c) || matches!(c, '(' | '{')
}

impl<'a> ClassicParser<'a, '_> {
    /// Reads items up to a closing bracket or the end. Returns whether it was a bracket.
    fn items(&mut self, scope: &GroupScope) -> Result<bool> {
        loop {
            self.text.take_while(char::is_whitespace);
            if self.text.rest.is_empty() || self.text.rest.starts_with(')') {
                return Ok(self.text.eat(')'));
            }
            self.item(scope.clone())?;
        }
    }

    /// The `name` of a `name:` that something follows at once.
    fn prefix(&mut self) -> Option<&'a str> {
        let rest = self.text.rest;
        let (name, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c))?);
        let after = after
            .strip_prefix(':')
            .filter(|after| after.starts_with(starts_item) && name.starts_with(char::is_alphabetic))?;
        self.text.rest = after;
        Some(name)
    }

    fn item(&mut self, mut scope: GroupScope) -> Result<()> {
        let start = self.text.rest;
        let first_entry = self.parsed.entries.len();
        let before = self.text.previous();
        if before.is_none_or(|c| c.is_whitespace() || c == '(')
            && start.starts_with(['+', '-'])
            && start[1..].starts_with(starts_item)
        {
            scope.requirement = if start.starts_with('+') { Requirement::Required } else { Requirement::Forbidden };
            self.text.rest = &start[1..];
        }
        match self.prefix() {
            Some(name) if self.allowed_controls.iter().any(|allowed| allowed == name) => {
                self.parsed.controls.push((name.into(), self.text.take_while(is_in_word).into()));
                return Ok(());
            }
            Some(name) => scope.field = Some(name.to_uppercase().into()),
            None => {}
        }
        let at = self.text.rest;
        match self.text.peek() {
            Some('(') => {
                self.text.check_depth(scope.depth)?;
                self.text.eat('(');
                let is_operator = at.len() != start.len();
                if !self.items(&GroupScope { depth: scope.depth + 1, ..scope })? && is_operator {
                    return Err(self.text.fault(at, "this ( is never closed; add )"));
                }
            }
            Some('{') => self.synonyms(&scope)?,
            Some('}') => return Err(self.text.fault(at, "this } closes nothing; add { or remove it")),
            Some('^') if at[1..].starts_with(|c: char| c.is_ascii_digit()) => {
                return Err(self
                    .text
                    .fault(at, "this weight belongs to nothing; write it straight after a word, as in fish^2"));
            }
            Some('^') => {
                self.text.eat('^');
                return Ok(());
            }
            Some(quote) if is_quote(quote) => self.phrase(quote, &scope)?,
            _ => {
                let word = self.text.take_while(is_in_word);
                let mut words = self.words(word, &scope)?;
                // `-band-pass` forbids the compound, not each of its parts.
                if scope.requirement == Requirement::Forbidden && words.len() > 1 {
                    words = vec![Operator::All(words)];
                }
                self.push(words, scope.requirement);
            }
        }
        let weight = self.weight()?;
        for entry in &mut self.parsed.entries[first_entry..] {
            entry.scale(weight);
        }
        Ok(())
    }

    fn words(&mut self, text: &str, scope: &GroupScope) -> Result<Vec<Operator>> {
        Ok(self
            .text
            .tokens(self.tokeniser, text)?
            .into_iter()
            .map(|text| Operator::Word { text, field: scope.field.clone() })
            .collect())
    }

    fn push(&mut self, operators: impl IntoIterator<Item = Operator>, requirement: Requirement) {
        self.parsed.entries.extend(operators.into_iter().map(|operator| Entry { requirement, ..Entry::new(operator) }));
    }

    fn weight(&mut self) -> Result<f64> {
        let at = self.text.rest;
        if !self.text.eat('^') {
            return Ok(1.0);
        }
        let number = self.text.take_while(|c| is_in_word(c) && c != '~');
        let weight = number
            .trim_end_matches(['.', ',', ';', '?', '!'])
            .parse::<f64>()
            .ok()
            .filter(|weight| weight.is_finite() && *weight >= 0.0);
        weight.ok_or_else(|| self.text.fault(at, "^ needs a weight of 0 or more after it, as in fish^2.5"))
    }

    fn synonyms(&mut self, scope: &GroupScope) -> Result<()> {
        let at = self.text.rest;
        self.text.eat('{');
        let inside = self.text.take_while(|c| !is_quote(c) && !"{}^:".contains(c));
        if self.text.rest.is_empty() {
            return Err(self.text.fault(at, "this { is never closed; add }"));
        }
        if !self.text.eat('}') {
            return Err(self.text.fault(
                self.text.rest,
                "only words can stand between { and }; the matchop language's #syn takes more",
            ));
        }
        let mut words = self.words(inside, scope)?;
        if words.len() > 1 {
            words = vec![Operator::Synonyms(words)];
        }
        self.push(words, scope.requirement);
        Ok(())
    }

    fn phrase(&mut self, quote: char, scope: &GroupScope) -> Result<()> {
        let before = self.text.previous();
        self.text.eat(quote);
        // A mark that is never closed, or that follows a word as in 12", is punctuation.
        let Some((inside, after)) =
            self.text.rest.split_once(is_quote).filter(|_| !before.is_some_and(char::is_alphanumeric))
        else {
            return Ok(());
        };
        self.text.rest = after;
        let mut width = 1;
        if self.text.eat('~') {
            let given = self.text.take_while(|c| c.is_ascii_digit()).parse().ok().filter(|&width| width > 0);
            width = given.ok_or_else(|| {
                self.text.fault(after, "~ needs a width of 1 or more after it, as in \"solar flare\"~5")
            })?;
        }
        let words = self.words(inside, scope)?;
        let members: Vec<_> = self.tokeniser.tokens(inside).into_iter().map(Operator::word).collect();
        let window = (members.len() > 1).then_some(if width == 1 {
            Operator::Ordered(1, members)
        } else {
            Operator::Unordered(width, members)
        });
        match (scope.requirement, window) {
            (Requirement::Forbidden, Some(window)) if scope.field.is_some() => {
                self.push([Operator::All([words, vec![window]].concat())], Requirement::Forbidden)
            }
            (Requirement::Forbidden, Some(window)) => self.push([window], Requirement::Forbidden),
            (Requirement::Forbidden, None) => self.push(words, Requirement::Forbidden),
            (_, window) => self.push(words.into_iter().chain(window), Requirement::Required),
        }
        Ok(())
    }
}
