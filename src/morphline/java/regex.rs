//! Regular expressions that match, split and replace as Java's do.

use std::ops::Range;

use super::regex_syntax::{GroupNames, translate};
use crate::error::excerpt;

/// Enough for any reasonable pattern on the longest document. Past it, a record is refused where Java would hang.
const MAX_BACKTRACKS: usize = 1 << 29;

pub(crate) struct Regex {
    compiled: fancy_regex::Regex,
    group_names: GroupNames,
}

/// Where a match lies, and then where each of its groups does.
type Groups = Vec<Option<Range<usize>>>;

impl Regex {
    pub(crate) fn new(java: &str) -> Result<Self, String> {
        Self::build(java, |translated| translated)
    }

    /// One that only matches the whole of a text.
    pub(crate) fn whole(java: &str) -> Result<Self, String> {
        Self::build(java, |translated| format!(r"\A(?:{translated})\z"))
    }

    fn build(java: &str, wrap: fn(String) -> String) -> Result<Self, String> {
        let compile = |(translated, group_names): (String, GroupNames)| {
            let built = fancy_regex::RegexBuilder::new(&wrap(translated)).backtrack_limit(MAX_BACKTRACKS).build();
            let compiled = built.map_err(|cause| cause.to_string().lines().last().unwrap_or_default().to_owned())?;
            Ok(Self { compiled, group_names })
        };
        let regex = translate(java).and_then(compile);
        regex.map_err(|problem| format!("the pattern '{}' cannot be used: {problem}", excerpt(java)))
    }

    /// The pattern that matches `text` itself.
    pub(crate) fn quote(text: &str) -> String {
        text.chars().map(|c| if c.is_ascii_punctuation() { format!(r"\{c}") } else { c.into() }).collect()
    }

    fn find_from(&self, text: &str, from: usize) -> Result<Option<Groups>, String> {
        let found = self.compiled.captures_from_pos(text, from);
        let found = found.map_err(|cause| format!("a pattern is too costly for this text ({cause}); simplify it"))?;
        Ok(found.map(|groups| groups.iter().map(|group| group.map(|group| group.range())).collect()))
    }

    /// Calls `visit` with each match until it returns false. Unlike in Rust, an empty match may follow any other.
    fn for_each_match(&self, text: &str, mut visit: impl FnMut(Range<usize>, &Groups) -> bool) -> Result<(), String> {
        let mut from = 0;
        while let Some(groups) = self.find_from(text, from)? {
            let whole = groups[0].clone().expect("a match has its group 0");
            if !visit(whole.clone(), &groups) {
                break;
            }
            from = whole.end;
            if whole.is_empty() {
                let Some(next) = text[from..].chars().next() else { break };
                from += next.len_utf8();
            }
        }
        Ok(())
    }

    pub(crate) fn is_match(&self, text: &str) -> Result<bool, String> {
        Ok(self.find_from(text, 0)?.is_some())
    }

    /// Where the first match lies.
    pub(crate) fn find(&self, text: &str) -> Result<Option<Range<usize>>, String> {
        Ok(self.find_from(text, 0)?.and_then(|groups| groups[0].clone()))
    }

    /// Calls `visit` with the name and the text of each named group in each match. Returns whether there is a match.
    pub(crate) fn for_each_named(&self, text: &str, mut visit: impl FnMut(&str, &str)) -> Result<bool, String> {
        let mut has_match = false;
        self.for_each_match(text, |_, groups| {
            for (name, group) in self.group_names.iter().zip(&groups[1..]) {
                if let (Some(name), Some(group)) = (name, group) {
                    visit(name, &text[group.clone()]);
                }
            }
            has_match = true;
            true
        })?;
        Ok(has_match)
    }

    /// Where the parts between matches lie. An empty match at the start of a part does not end it.
    pub(crate) fn split(&self, text: &str) -> Result<Vec<Range<usize>>, String> {
        let mut parts = Vec::new();
        let mut start = 0;
        self.for_each_match(text, |separator, _| {
            if separator.end > start {
                parts.push(start..separator.start);
                start = separator.end;
            }
            true
        })?;
        parts.push(start..text.len());
        Ok(parts)
    }

    pub(crate) fn replace(&self, text: &str, replacement: &Replacement, only_first: bool) -> Result<String, String> {
        let mut replaced = String::new();
        let mut copied = 0;
        self.for_each_match(text, |whole, groups| {
            replaced += &text[copied..whole.start];
            for piece in &replacement.0 {
                match *piece {
                    ReplacementPiece::Literal(c) => replaced.push(c),
                    ReplacementPiece::Group(number) => {
                        replaced += groups[number].clone().map_or("", |group| &text[group])
                    }
                }
            }
            copied = whole.end;
            !only_first
        })?;
        Ok(replaced + &text[copied..])
    }
}

enum ReplacementPiece {
    Literal(char),
    Group(usize),
}

/// What takes the place of a match.
pub(crate) struct Replacement(Vec<ReplacementPiece>);

impl Replacement {
    pub(crate) fn literal(text: &str) -> Self {
        Self(text.chars().map(ReplacementPiece::Literal).collect())
    }

    /// `$1` and `${name}` are groups of `regex`, and a backslash takes the next character as it is.
    pub(crate) fn new(java: &str, regex: &Regex) -> Result<Self, String> {
        let fault = |problem: &str| format!("the replacement '{java}' {problem}");
        let mut pieces = Vec::new();
        let mut rest = java.chars();
        while let Some(c) = rest.next() {
            pieces.push(match c {
                '\\' => {
                    ReplacementPiece::Literal(rest.next().ok_or_else(|| fault("ends in a backslash; write it twice"))?)
                }
                '$' => {
                    let named = group_at_start(rest.as_str(), regex);
                    let (number, after) =
                        named.ok_or_else(|| fault(r"names no group after a $; for the sign, write \$"))?;
                    rest = after.chars();
                    ReplacementPiece::Group(number)
                }
                _ => ReplacementPiece::Literal(c),
            });
        }
        Ok(Self(pieces))
    }
}

/// The number of the group that `text` starts by naming, and the rest. A number takes digits while it stays a group's.
fn group_at_start<'a>(text: &'a str, regex: &Regex) -> Option<(usize, &'a str)> {
    if let Some(braced) = text.strip_prefix('{') {
        let (name, rest) = braced.split_once('}')?;
        return Some((1 + regex.group_names.iter().position(|own| own.as_deref() == Some(name))?, rest));
    }
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let numbered = |length: usize| Some((text[..length].parse().ok()?, &text[length..]));
    (1..=digits).map_while(numbered).take_while(|(number, _)| *number < regex.compiled.captures_len()).last()
}
