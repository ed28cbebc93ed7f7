//! `grok`, which tests fields against regular expressions and makes fields of their named groups.

use super::dictionary::GrokDictionary;
use super::{Command, EditKind};
use crate::error::Result;
use crate::morphline::execution::Halt;
use crate::morphline::java::regex::Regex;
use crate::morphline::parameters::CommandParameters;
use crate::morphline::record::Value;

/// Whether enough of a field's values match, given how many do and how many there are.
type MatchQuota = fn(usize, usize) -> bool;

const QUOTAS: [(&str, MatchQuota); 3] = [
    ("atLeastOnce", |matching, _| matching >= 1),
    ("once", |matching, _| matching == 1),
    ("all", |matching, values| matching == values),
];

pub(super) fn grok(given: &mut CommandParameters) -> Result<Command> {
    let dictionary = GrokDictionary::load(given)?;
    let is_in_place = given.text_or("extract", "true")? == "inplace";
    let extracts = is_in_place || given.flag("extract", true)?;
    let is_enough = given.choice("numRequiredMatches", &QUOTAS)?;
    let compile = if given.flag("findSubstrings", false)? { Regex::new } else { Regex::whole };
    let adds_empty = given.flag("addEmptyStrings", false)?;
    let mut patterns = Vec::new();
    for (field, expression) in given.entries("expressions")? {
        let pattern = given.parse_value("each expression", &expression, |text| compile(&dictionary.expand(text)?))?;
        patterns.push((field, pattern));
    }
    let kind = if extracts && !is_in_place { EditKind::OnCopy } else { EditKind::InPlace };
    Ok(Command::edit_as(kind, move |record| {
        // Nothing is added until every expression has matched.
        let mut found = Vec::new();
        for (field, pattern) in &patterns {
            let values = record.get(field);
            let mut matching = 0;
            for value in values {
                let has_match = pattern.for_each_named(&value.text(), |name, text| {
                    if extracts && (adds_empty || !text.is_empty()) {
                        found.push((name.to_owned(), Value::of(text)));
                    }
                })?;
                matching += usize::from(has_match);
            }
            if !is_enough(matching, values.len()) {
                return Err(Halt::Unmet);
            }
        }
        for (name, value) in found {
            record.add(&name, [value]);
        }
        Ok(())
    }))
}
