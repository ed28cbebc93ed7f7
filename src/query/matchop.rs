//! The matchop language, after Indri's and Galago's. Words are taken as typed, and anything unclear is an error.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

use super::TextCursor;
use super::entry::{Entry, Fuzziness, Operator, Requirement};
use crate::error::{Result, excerpt, unknown};

const OPERATORS: [&str; 10] = ["combine", "tag", "syn", "band", "1", "owN", "uwN", "prefix", "fuzzy", "base64"];

/// `#name:key=value:...(`, and where it was.
struct OperatorHead<'a> {
    at: &'a str,
    name: &'a str,
    options: Vec<(&'a str, &'a str)>,
}

pub(super) fn parse(text: &mut TextCursor) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    loop {
        text.take_while(char::is_whitespace);
        if text.rest.is_empty() {
            return Ok(entries);
        }
        entries.extend(item(text, 0)?);
    }
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || !(c.is_ascii() || c.is_whitespace())
}

fn head<'a>(text: &mut TextCursor<'a>, depth: usize) -> Result<Option<OperatorHead<'a>>> {
    let at = text.rest;
    if !text.eat('#') {
        return Ok(None);
    }
    text.check_depth(depth)?;
    let name = text.take_while(|c| c.is_ascii_alphanumeric());
    let mut options = Vec::new();
    while text.eat(':') {
        let option_at = text.rest;
        let option = text.take_while(|c| !c.is_whitespace() && !":()".contains(c));
        options
            .push(option.split_once('=').ok_or_else(|| text.fault(option_at, "an option is written as :name=value"))?);
    }
    text.take_while(char::is_whitespace);
    if text.eat('(') {
        Ok(Some(OperatorHead { at, name, options }))
    } else {
        Err(text.fault(text.rest, format!("#{} needs ( after it", excerpt(name))))
    }
}

/// Reads members up to the bracket that closes `head`.
fn members<T>(
    text: &mut TextCursor,
    head: &OperatorHead,
    mut member: impl FnMut(&mut TextCursor) -> Result<T>,
) -> Result<Vec<T>> {
    let mut found = Vec::new();
    loop {
        text.take_while(char::is_whitespace);
        match text.peek() {
            None => return Err(text.fault(head.at, format!("this #{} is never closed; add )", head.name))),
            Some(')') if found.is_empty() => {
                return Err(text.fault(head.at, format!("this #{} has nothing in it", head.name)));
            }
            Some(')') => {
                text.eat(')');
                return Ok(found);
            }
            Some(_) => found.push(member(text)?),
        }
    }
}

fn item(text: &mut TextCursor, depth: usize) -> Result<Vec<Entry>> {
    match head(text, depth)? {
        Some(head) if head.name == "combine" => combine(text, &head, depth),
        Some(head) if head.name == "tag" && head.options.is_empty() => {
            text.take_while(char::is_whitespace);
            let tag: Arc<str> = bare_word(text, |c| is_in_word(c) || c == '_')?.into();
            let mut entries = members(text, &head, |text| item(text, depth + 1))?.concat();
            for entry in &mut entries {
                entry.tags.push(Arc::clone(&tag));
            }
            Ok(entries)
        }
        head => Ok(vec![Entry::new(operator(text, head, depth)?)]),
    }
}

fn combine(text: &mut TextCursor, head: &OperatorHead, depth: usize) -> Result<Vec<Entry>> {
    let mut children = members(text, head, |text| item(text, depth + 1))?;
    for (index, &(name, value)) in head.options.iter().enumerate() {
        let count = children.len();
        let shared: Arc<str> = value.into();
        let fault = |problem: &str| {
            text.fault(head.at, format!("in #combine's option {}={}: {problem}", excerpt(name), excerpt(value)))
        };
        if let Ok(child) = name.parse::<usize>() {
            let weight = value.parse::<f64>().ok().filter(|weight| weight.is_finite() && *weight >= 0.0);
            let weight = weight.ok_or_else(|| fault("a weight is a number of 0 or more"))?;
            let entries = children
                .get_mut(child)
                .ok_or_else(|| fault(&format!("there are only {count} members, numbered from 0")))?;
            for entry in entries.iter_mut() {
                entry.scale(weight);
            }
            continue;
        }
        if head.options[..index].iter().any(|earlier| earlier.0 == name) {
            return Err(fault("it is given twice"));
        }
        for entry in children.iter_mut().flatten() {
            match (name, value) {
                // An inner choice of model stands.
                ("wmodel", _) => entry.model = entry.model.take().or_else(|| Some(Arc::clone(&shared))),
                ("tag", _) => entry.tags.push(Arc::clone(&shared)),
                ("req", "true") => entry.requirement = Requirement::Required,
                ("req", "false") => entry.requirement = Requirement::Forbidden,
                _ => return Err(fault("the options are a member's number, wmodel, tag, and req=true or req=false")),
            }
        }
    }
    Ok(children.into_iter().flatten().collect())
}

fn bare_word<'a>(text: &mut TextCursor<'a>, accept: impl Fn(char) -> bool) -> Result<&'a str> {
    text.count_words(1)?;
    match (text.take_while(accept), text.peek()) {
        ("", Some(c)) => Err(text.fault(
            text.rest,
            format!(
                "'{}' cannot stand here; words are letters and digits, and #base64 holds any other",
                c.escape_default()
            ),
        )),
        ("", None) => Err(text.fault(text.rest, "a word is missing")),
        (word, _) => Ok(word),
    }
}

fn only_word(text: &mut TextCursor, head: &OperatorHead, accept: fn(char) -> bool) -> Result<String> {
    let words = members(text, head, |text| bare_word(text, accept).map(String::from))?;
    <[String; 1]>::try_from(words)
        .map(|[word]| word)
        .map_err(|_| text.fault(head.at, format!("#{} takes one word", head.name)))
}

fn with_field(text: &mut TextCursor, word: String) -> Result<Operator> {
    let field = if text.eat('.') { Some(bare_word(text, |c| is_in_word(c) || "_-".contains(c))?) } else { None };
    Ok(Operator::Word { text: word, field: field.map(|field| field.to_uppercase().into()) })
}

fn operator(text: &mut TextCursor, found: Option<OperatorHead>, depth: usize) -> Result<Operator> {
    let Some(found) = found else {
        let word = bare_word(text, is_in_word)?;
        return with_field(text, word.into());
    };
    let inner = |text: &mut TextCursor| {
        members(text, &found, |text| head(text, depth + 1).and_then(|head| operator(text, head, depth + 1)))
    };
    let (kind, digits) = found.name.split_at(found.name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    match (found.name, kind, digits.parse::<u32>()) {
        ("fuzzy", ..) => {
            let mut fuzziness = Fuzziness::default();
            for &(name, value) in &found.options {
                match (name, value.parse()) {
                    ("fuzziness", Ok(edits)) => fuzziness.edits = Some(edits),
                    ("prefix_length", Ok(length)) => fuzziness.prefix_length = length,
                    ("max_expansions", Ok(count)) => fuzziness.max_terms = Some(count),
                    _ => {
                        return Err(text.fault(
                            found.at,
                            "#fuzzy's options are fuzziness, prefix_length and max_expansions, each a whole number",
                        ));
                    }
                }
            }
            Ok(Operator::Fuzzy(only_word(text, &found, is_in_word)?, fuzziness))
        }
        (name, ..) if !found.options.is_empty() && name != "combine" => {
            Err(text.fault(found.at, format!("#{} takes no options", excerpt(name))))
        }
        ("combine" | "tag", ..) => {
            Err(text.fault(found.at, format!("#{} cannot stand inside #syn, #band or a window", found.name)))
        }
        ("prefix", ..) => Ok(Operator::Prefix(only_word(text, &found, is_in_word)?)),
        ("base64", ..) => {
            let encoded = only_word(text, &found, |c| c.is_ascii_alphanumeric() || "+/=".contains(c))?;
            let word = BASE64_STANDARD_NO_PAD
                .decode(encoded.trim_end_matches('='))
                .ok()
                .and_then(|bytes| String::from_utf8(bytes).ok());
            let word = word.ok_or_else(|| text.fault(found.at, "this is not UTF-8 text in base64"))?;
            with_field(text, word)
        }
        ("syn", ..) => Ok(Operator::Synonyms(inner(text)?)),
        ("band", ..) => Ok(Operator::All(inner(text)?)),
        (_, "" | "ow" | "od", Ok(width @ 1..)) => Ok(Operator::Ordered(width, inner(text)?)),
        (_, "uw", Ok(width @ 1..)) => Ok(Operator::Unordered(width, inner(text)?)),
        (_, "" | "ow" | "od" | "uw", _) => Err(text.fault(found.at, "a window needs a width of 1 or more, as in #uw8")),
        (name, ..) => Err(text.fault(found.at, unknown("operator", name, OPERATORS))),
    }
}
