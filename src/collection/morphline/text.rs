//! The commands that work on text and on names: `split`, `findReplace` and `removeFields`.

use regex::Regex;
use serde::Deserialize;

use super::readers::yes;
use super::record::{Record, Value};

fn pattern(text: &str, is_regex: bool) -> Result<Regex, String> {
    Regex::new(&if is_regex { text.into() } else { regex::escape(text) }).map_err(|cause| {
        format!("the pattern '{text}' cannot be used: {}", cause.to_string().lines().last().unwrap_or_default())
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct SplitParameters {
    input_field: String,
    output_field: Option<String>,
    output_fields: Option<Vec<String>>,
    separator: String,
    #[serde(default)]
    is_regex: bool,
    #[serde(default = "yes")]
    trim: bool,
}

#[derive(Deserialize)]
#[serde(try_from = "SplitParameters")]
pub(super) struct Split(SplitParameters, Regex);

impl TryFrom<SplitParameters> for Split {
    type Error = String;

    fn try_from(given: SplitParameters) -> Result<Self, String> {
        if given.output_field.is_some() == given.output_fields.is_some() || given.separator.is_empty() {
            return Err("it needs a separator, and either outputField or outputFields".into());
        }
        pattern(&given.separator, given.is_regex).map(|separator| Self(given, separator))
    }
}

impl Split {
    pub(super) fn apply(&self, record: &mut Record) {
        let Self(SplitParameters { input_field, output_field, output_fields, trim, .. }, separator) = self;
        for value in record.get(input_field).to_vec() {
            for (place, part) in separator.split(&value.text()).enumerate() {
                let part = if *trim { part.trim() } else { part };
                let name = output_field.as_ref().or_else(|| output_fields.as_ref()?.get(place));
                if let Some(name) = name.filter(|name| !name.is_empty() && !part.is_empty()) {
                    record.add(name, [Value::of(part)]);
                }
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct FindReplaceParameters {
    field: String,
    pattern: String,
    replacement: String,
    #[serde(default)]
    is_regex: bool,
    #[serde(default)]
    replace_first: bool,
}

#[derive(Deserialize)]
#[serde(try_from = "FindReplaceParameters")]
pub(super) struct FindReplace(FindReplaceParameters, Regex);

impl TryFrom<FindReplaceParameters> for FindReplace {
    type Error = String;

    fn try_from(mut given: FindReplaceParameters) -> Result<Self, String> {
        // In Java `$1st` is the first group and then `st`, and a backslash takes the next character as it is.
        let special = pattern(if given.is_regex { r"\$(\d)|\\(.)" } else { r"()(\$)" }, true)?;
        let respell = |found: &regex::Captures| match found.get(2).map(|literal| literal.as_str()) {
            Some(literal) => literal.replace('$', "$$"),
            None => format!("${{{}}}", &found[1]),
        };
        given.replacement = special.replace_all(&given.replacement, respell).into();
        pattern(&given.pattern, given.is_regex).map(|pattern| Self(given, pattern))
    }
}

impl FindReplace {
    pub(super) fn apply(&self, record: &mut Record) {
        let Self(FindReplaceParameters { field, replacement, replace_first, .. }, pattern) = self;
        for value in record.0.get_mut(field).into_iter().flatten() {
            *value = Value::of(pattern.replacen(&value.text(), usize::from(*replace_first), replacement));
        }
    }
}

/// `literal:`, `glob:` or `regex:`, and then what a whole name must be.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct NamePattern(Regex);

impl TryFrom<String> for NamePattern {
    type Error = String;

    fn try_from(entry: String) -> Result<Self, String> {
        let expression = match entry.split_once(':') {
            _ if entry == "*" => ".*".into(),
            Some(("literal", name)) => regex::escape(name),
            Some(("glob", glob)) => regex::escape(glob).replace(r"\*", ".*").replace(r"\?", "."),
            Some(("regex", expression)) => expression.into(),
            _ => return Err(format!("'{entry}' must start with literal:, glob: or regex:")),
        };
        pattern(&format!("^(?:{expression})$"), true).map(Self)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RemoveFields {
    blacklist: Option<Vec<NamePattern>>,
    #[serde(default)]
    whitelist: Vec<NamePattern>,
}

impl RemoveFields {
    pub(super) fn apply(&self, record: &mut Record) {
        let lists = |patterns: &[NamePattern], name: &str| patterns.iter().any(|pattern| pattern.0.is_match(name));
        record.0.retain(|name, _| {
            lists(&self.whitelist, name) || self.blacklist.as_ref().is_some_and(|black| !lists(black, name))
        });
    }
}
