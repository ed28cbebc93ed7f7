//! The commands that split, replace and convert text.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use super::Command;
use super::dictionary::GrokDictionary;
use crate::error::{Result, excerpt};
use crate::morphline::execution::Halt;
use crate::morphline::java;
use crate::morphline::java::regex::{Regex, Replacement};
use crate::morphline::parameters::CommandParameters;
use crate::morphline::record::Value;

/// The pattern that a parameter's text stands for, given `isRegex` and the dictionaries.
fn pattern(given: &mut CommandParameters, name: &'static str, text: &str) -> Result<Regex> {
    let dictionary = GrokDictionary::load(given)?;
    let java = if given.flag("isRegex", false)? { dictionary.expand(text) } else { Ok(Regex::quote(text)) };
    java.and_then(|java| Regex::new(&java)).map_err(|problem| given.error(name, problem))
}

fn separator(given: &mut CommandParameters, text: &str) -> Result<Regex> {
    if text.is_empty() {
        return Err(given.error("separator", "the separator is empty; give one"));
    }
    pattern(given, "separator", text)
}

pub(super) fn split(given: &mut CommandParameters) -> Result<Command> {
    let input_field = given.text("inputField")?;
    let output_field = given.optional_text("outputField")?;
    let output_fields = given.texts("outputFields")?;
    if output_field.is_some() == output_fields.is_some() {
        return Err(given.error("outputFields", "it needs either outputField or outputFields"));
    }
    let separator_text = given.text("separator")?;
    let separator = separator(given, &separator_text)?;
    let limit = given.whole_number("limit")?.filter(|&limit| limit > 0).map_or(usize::MAX, |limit| limit as usize);
    let adds_empty = given.flag("addEmptyStrings", false)?;
    let trims = given.flag("trim", true)?;
    // An empty part keeps its place among the output fields, and so counts towards the limit.
    let counts_empty = adds_empty || output_fields.is_some();
    Ok(Command::edit(move |record| {
        for value in record.get(&input_field).to_vec() {
            let text = value.text();
            let part_at = |range: std::ops::Range<usize>| if trims { text[range].trim() } else { &text[range] };
            let mut ranges = separator.split(&text)?;
            ranges.retain(|range| counts_empty || !part_at(range.clone()).is_empty());
            for (place, range) in ranges.into_iter().take(limit).enumerate() {
                let part = part_at(if place + 1 == limit { range.start..text.len() } else { range });
                let name = output_field.as_ref().or_else(|| output_fields.as_ref()?.get(place));
                if let Some(name) = name.filter(|name| !name.is_empty() && (adds_empty || !part.is_empty())) {
                    record.add(name, [Value::of(part)]);
                }
            }
        }
        Ok(())
    }))
}

pub(super) fn split_key_value(given: &mut CommandParameters) -> Result<Command> {
    let input_field = given.text("inputField")?;
    let prefix = given.text_or("outputFieldPrefix", "")?;
    let separator_text = given.text_or("separator", "=")?;
    let separator = separator(given, &separator_text)?;
    let adds_empty = given.flag("addEmptyStrings", false)?;
    let trims = given.flag("trim", true)?;
    Ok(Command::edit(move |record| {
        for pair in record.get(&input_field).to_vec() {
            let pair = pair.text();
            let between = separator.find(&pair)?.unwrap_or(pair.len()..pair.len());
            let halves = [&pair[..between.start], &pair[between.end..]];
            let [key, value] = if trims { halves.map(java::trim) } else { halves };
            if adds_empty || !value.is_empty() {
                record.add(&format!("{prefix}{key}"), [Value::of(value)]);
            }
        }
        Ok(())
    }))
}

pub(super) fn find_replace(given: &mut CommandParameters) -> Result<Command> {
    let field = given.text("field")?;
    let pattern_text = given.text("pattern")?;
    let pattern = pattern(given, "pattern", &pattern_text)?;
    let is_regex = given.flag("isRegex", false)?;
    let replacement = given.required("replacement", |text| {
        if is_regex {
            return Replacement::new(text, &pattern);
        }
        // Kite finds an empty text nowhere.
        Ok(Replacement::literal(if pattern_text.is_empty() { "" } else { text }))
    })?;
    let only_first = given.flag("replaceFirst", false)?;
    Ok(Command::edit(move |record| {
        record.map_values(&field, |value| Ok(Value::of(pattern.replace(&value.text(), &replacement, only_first)?)))
    }))
}

pub(super) fn to_string(given: &mut CommandParameters) -> Result<Command> {
    let field = given.text("field")?;
    let trims = given.flag("trim", false)?;
    Ok(Command::edit(move |record| {
        record.map_values(&field, |value| {
            let text = value.text();
            Ok(Value::of(if trims { java::trim(&text) } else { &text }))
        })
    }))
}

pub(super) fn to_byte_array(given: &mut CommandParameters) -> Result<Command> {
    let field = given.text("field")?;
    if given.charset()?.is_some_and(|charset| charset != encoding_rs::UTF_8) {
        return Err(given.error("charset", "only UTF-8 is written; name that here and in the reader"));
    }
    Ok(Command::edit(move |record| record.map_values(&field, |value| Ok(Value::Bytes(value.text().as_bytes().into())))))
}

pub(super) fn decode_base64(given: &mut CommandParameters) -> Result<Command> {
    let field = given.text("field")?;
    Ok(Command::edit(move |record| {
        record.map_values(&field, |value| {
            // Lines may be broken anywhere, and the alphabet for URLs is taken too.
            let digits: String = value.text().split_whitespace().collect();
            let digits = digits.trim_end_matches('=').replace('-', "+").replace('_', "/");
            let fault =
                |_| Halt::Broken(format!("decodeBase64: '{}' in {field} is not Base64", excerpt(&value.text())));
            BASE64_STANDARD_NO_PAD.decode(digits).map(|bytes| Value::Bytes(bytes.into())).map_err(fault)
        })
    }))
}
