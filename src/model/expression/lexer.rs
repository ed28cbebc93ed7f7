//! The words and signs of a formula, and errors that point at one.

use std::ops::Range;

use crate::error::Error;

/// The most characters of a line that are shown on each side of a caret.
const CONTEXT: usize = 60;

/// Each sign, and the one that it stands for. Those outside ASCII come with formulas copied from papers.
#[rustfmt::skip]
const SIGNS: [(&str, &str); 24] = [
    ("**", "^"), ("<=", "<="), (">=", ">="), ("==", "=="), ("!=", "!="), ("<", "<"), (">", ">"), ("=", "="),
    ("+", "+"), ("-", "-"), ("*", "*"), ("/", "/"), ("^", "^"), ("(", "("), (")", ")"), (",", ","), (";", ";"),
    ("−", "-"), ("–", "-"), ("×", "*"), ("·", "*"), ("⋅", "*"), ("≤", "<="), ("≥", ">="),
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symbol<'a> {
    Number(f64),
    Name(&'a str),
    Sign(&'static str),
    End,
}

#[derive(Clone)]
pub(super) struct Lexeme<'a> {
    pub(super) symbol: Symbol<'a>,
    pub(super) span: Range<usize>,
    pub(super) starts_line: bool,
}

/// The problem, and under it the line with a caret.
pub(super) fn fault_at(text: &str, span: &Range<usize>, problem: &str) -> Error {
    let line_start = text[..span.start].rfind(['\n', '\r']).map_or(0, |end| end + 1);
    let shown = |c: char| if c.is_control() { ' ' } else { c };
    let before: Vec<char> = text[line_start..span.start].chars().map(shown).collect();
    let after = text[span.start..].chars().take_while(|c| !['\n', '\r'].contains(c)).take(CONTEXT).map(shown);
    let context = &before[before.len().saturating_sub(CONTEXT)..];
    let line: String = context.iter().copied().chain(after).collect();
    let caret = " ".repeat(context.len()) + &"^".repeat(text[span.clone()].chars().count().clamp(1, CONTEXT));
    let mut place = format!("column {}", before.len() + 1);
    if text.trim_end().contains('\n') {
        place = format!("line {}, {place}", text[..line_start].matches('\n').count() + 1);
    }
    Error::invalid(format!("{place}: {problem}\n    {line}\n    {caret}"))
}

fn length_of(text: &str, accept: impl Fn(char) -> bool) -> usize {
    text.find(|c| !accept(c)).unwrap_or(text.len())
}

fn length_of_number(text: &str) -> usize {
    let digits = length_of(text, |c| c.is_ascii_digit() || c == '.');
    let Some(exponent) = text[digits..].strip_prefix(['e', 'E']) else { return digits };
    let unsigned = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    match length_of(unsigned, |c| c.is_ascii_digit()) {
        0 => digits,
        length => text.len() - unsigned.len() + length,
    }
}

fn stray(c: char) -> String {
    let cure = match c {
        '?' | ':' => "write a conditional as if(a < b, x, y)",
        '[' | ']' | '{' | '}' => "use round brackets",
        '&' | '|' => "write abs(x) for a size, and (a < b) * (c < d) for two conditions together",
        _ => "the operators are + - * / ^ < <= > >= == !=",
    };
    format!("'{}' cannot stand here; {cure}", c.escape_debug())
}

/// The last is [`Symbol::End`].
pub(super) fn lexemes(text: &str) -> Result<Vec<Lexeme<'_>>, Error> {
    let mut found = Vec::<Lexeme>::new();
    let mut start = 0;
    let mut starts_line = false;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        if first.is_whitespace() || first == '#' {
            starts_line |= ['\n', '\r'].contains(&first);
            start += if first == '#' { length_of(rest, |c| c != '\n' && c != '\r') } else { first.len_utf8() };
            continue;
        }
        let fault = |length: usize, problem: &str| fault_at(text, &(start..start + length), problem);
        let (symbol, length) = if first.is_ascii_digit() || first == '.' {
            let length = length_of_number(rest);
            let value = rest[..length].parse().ok().filter(|value: &f64| value.is_finite());
            (
                Symbol::Number(value.ok_or_else(|| fault(length, "this is not a number; write it as 0.75 or 1e-3"))?),
                length,
            )
        } else if first.is_alphabetic() {
            let length = length_of(rest, |c| c.is_alphanumeric() || c == '_' || c == '.');
            (Symbol::Name(&rest[..length]), length)
        } else {
            let sign = SIGNS.iter().find(|(typed, _)| rest.starts_with(typed));
            let (typed, meant) = sign.ok_or_else(|| fault(first.len_utf8(), &stray(first)))?;
            (Symbol::Sign(meant), typed.len())
        };
        found.push(Lexeme { symbol, span: start..start + length, starts_line: std::mem::take(&mut starts_line) });
        start += length;
    }
    let end = found.last().map_or(0, |last| last.span.end);
    found.push(Lexeme { symbol: Symbol::End, span: end..end, starts_line: true });
    Ok(found)
}
