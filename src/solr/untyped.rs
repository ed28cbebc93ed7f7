//! Conditions on a kept field that has no type. Each of its values is a number, text, or a string that is not indexed
//! as text, and a condition means the same whichever values the index has so far.

use std::ops::Bound;

use super::syntax::ClauseValue;
use crate::document::fields;
use crate::document::fields::FieldType;
use crate::error::{Error, Result, excerpt};
use crate::formats::is_identifier;
use crate::index::{Index, has_keys};
use crate::matching::is_met;
use crate::query::kept::FIRST_INEXACT;
use crate::query::{Check, Condition, Pattern};

pub(super) fn ends(value: &ClauseValue) -> (Bound<&str>, Bound<&str>) {
    match value {
        ClauseValue::Word(text) | ClauseValue::Phrase(text, _) => (Bound::Included(text), Bound::Included(text)),
        ClauseValue::Range(low, high) => (low.as_ref().map(String::as_str), high.as_ref().map(String::as_str)),
        _ => (Bound::Unbounded, Bound::Unbounded),
    }
}

/// The values of one type that a clause asks for.
pub(super) fn typed(name: &str, kind: FieldType, value: &ClauseValue) -> Result<Condition> {
    let (low, high) = ends(value);
    let keys = match value {
        ClauseValue::Prefix(prefix) if kind == FieldType::Exact => Ok(fields::prefix_keys(name, prefix)),
        ClauseValue::Prefix(prefix) if kind == FieldType::Lowercase => {
            Ok(fields::prefix_keys(name, &prefix.to_lowercase()))
        }
        ClauseValue::Prefix(_) => {
            Err(format!("the field {} is not a string, so it takes no *; use a range", excerpt(name)))
        }
        _ => kind.keys(name, low, high),
    };
    keys.map(Condition::Keys).map_err(Error::invalid)
}

/// The numbers that a clause asks for, if it is of numbers. Keys are real numbers, so around an end that is too large
/// for those, the stored digits decide.
fn numbers(name: &str, value: &ClauseValue) -> Option<Condition> {
    let within = typed(name, FieldType::Double, value).ok()?;
    let (low, high) = ends(value);
    let mut doubtful = Vec::new();
    for end in [low, high] {
        if let Bound::Included(text) | Bound::Excluded(text) = end
            && text.trim().parse::<f64>().is_ok_and(|number| number.abs() >= FIRST_INEXACT)
        {
            doubtful.push(typed(name, FieldType::Double, &ClauseValue::Word(text.into())).ok()?);
        }
    }
    if doubtful.is_empty() {
        return Some(within);
    }
    let doubtful = Condition::any_of(doubtful);
    let check = Check::Number { name: name.into(), low: low.map(String::from), high: high.map(String::from) };
    // A document may have one value at an end, and another well inside.
    let inside = within.without(doubtful.clone());
    Some(Condition::any_of([inside, doubtful.checked(check)]))
}

/// The strings that are not indexed as text, and have a pattern among their words.
fn strings(name: &str, pattern: Pattern) -> Condition {
    let long = Check::LongString { name: name.into(), pattern: pattern.clone() };
    Condition::any_of([
        Condition::Strings { name: name.into(), pattern },
        Condition::Keys(fields::long_string_keys(name)).checked(long),
    ])
}

/// A clause on such a field.
pub(super) struct UntypedQuery<'a> {
    pub(super) index: &'a Index,
    pub(super) name: &'a str,
    /// Whether to refuse a clause that the values which the index has show to be a mistake.
    pub(super) is_guarded: bool,
    /// Whether the documents that it matches are spared by a delete.
    pub(super) spares: bool,
}

impl UntypedQuery<'_> {
    fn refuse_if_any(&self, keys: std::ops::Range<Vec<u8>>, problem: &str) -> Result<()> {
        if self.is_guarded && has_keys(self.index, &keys)? {
            return Err(Error::invalid(format!("the field {} holds {problem}", excerpt(self.name))));
        }
        Ok(())
    }

    pub(super) fn range(&self, value: &ClauseValue) -> Result<Condition> {
        let name = self.name;
        self.refuse_if_any(
            fields::text_keys(name),
            "text, and text has no ranges; use a field with a suffix such as _i, _dt or _s",
        )?;
        // Documents that wait to be committed have not been looked at, so a delete spares any that it cannot judge.
        let unjudged = |keys| Some(Condition::Keys(keys)).filter(|_| self.spares);
        let text = unjudged(fields::text_keys(name));
        let Some(numbers) = numbers(name, value) else {
            return Ok(Condition::any_of([typed(name, FieldType::Exact, value)?].into_iter().chain(text)));
        };
        self.refuse_if_any(fields::string_keys(name), "strings, and the range is of numbers; write its ends as the strings are written, or use a field with a suffix such as _i")?;
        Ok(Condition::any_of([numbers].into_iter().chain(text).chain(unjudged(fields::string_keys(name)))))
    }

    /// The values other than text that a word, phrase or prefix matches.
    pub(super) fn values(&self, value: &ClauseValue) -> Result<Vec<Condition>> {
        let name = self.name;
        let analyzer = self.index.analyzer();
        let pattern = match value {
            ClauseValue::Prefix(typed) => {
                self.refuse_if_any(fields::number_keys(name), "numbers, which take no *; use a range")?;
                Pattern::prefix(analyzer, typed)
            }
            ClauseValue::Phrase(typed, slop) => Pattern::phrase(analyzer, typed, *slop),
            ClauseValue::Word(typed) => Pattern::phrase(analyzer, typed, 0),
            ClauseValue::Any | ClauseValue::Range(..) => return Ok(vec![Condition::Keys(fields::all_keys(name))]),
        };
        let mut members = Vec::from_iter(numbers(name, value));
        members.extend(typed(name, FieldType::Exact, value).ok());
        if !is_identifier(name) {
            members.push(strings(name, pattern));
        } else if self.is_guarded
            && !is_met(self.index, &Condition::any_of(members.clone()))?
            && is_met(self.index, &strings(name, pattern))?
        {
            return Err(Error::invalid(format!(
                "the field {0} holds ids, addresses or times, which match whole, and this is only a part of one; give \
                 all of it, or its start and a *, or keep such values in a field named {0}_t",
                excerpt(name)
            )));
        }
        Ok(members)
    }
}
