//! The commands that work on text and on names: `split`, `findReplace` and `removeFields`.

use serde::Deserialize;

use super::java::regex::{Regex, Replacement};
use super::readers::yes;
use super::record::{Record, Value};

fn pattern(text: &str, is_regex: bool) -> Result<Regex, String> {
    if is_regex { Regex::new(text) } else { Regex::new(&Regex::quote(text)) }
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
pub(crate) struct Split {
    given: SplitParameters,
    separator: Regex,
}

impl TryFrom<SplitParameters> for Split {
    type Error = String;

    fn try_from(given: SplitParameters) -> Result<Self, String> {
        if given.output_field.is_some() == given.output_fields.is_some() || given.separator.is_empty() {
            return Err("it needs a separator, and either outputField or outputFields".into());
        }
        let separator = pattern(&given.separator, given.is_regex)?;
        Ok(Self { given, separator })
    }
}

impl Split {
    pub(super) fn apply(&self, record: &mut Record) -> Result<(), String> {
        let SplitParameters { input_field, output_field, output_fields, trim, .. } = &self.given;
        for value in record.get(input_field).to_vec() {
            for (place, part) in self.separator.split(&value.text())?.into_iter().enumerate() {
                let part = if *trim { part.trim() } else { part };
                let name = output_field.as_ref().or_else(|| output_fields.as_ref()?.get(place));
                if let Some(name) = name.filter(|name| !name.is_empty() && !part.is_empty()) {
                    record.add(name, [Value::of(part)]);
                }
            }
        }
        Ok(())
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
pub(crate) struct FindReplace {
    given: FindReplaceParameters,
    pattern: Regex,
    replacement: Replacement,
}

impl TryFrom<FindReplaceParameters> for FindReplace {
    type Error = String;

    fn try_from(given: FindReplaceParameters) -> Result<Self, String> {
        let pattern = pattern(&given.pattern, given.is_regex)?;
        let replacement = if given.is_regex {
            Replacement::new(&given.replacement, &pattern)?
        } else if given.pattern.is_empty() {
            // Kite finds an empty text nowhere.
            Replacement::literal("")
        } else {
            Replacement::literal(&given.replacement)
        };
        Ok(Self { given, pattern, replacement })
    }
}

impl FindReplace {
    pub(super) fn apply(&self, record: &mut Record) -> Result<(), String> {
        let Some(values) = record.0.get_mut(&self.given.field) else { return Ok(()) };
        for value in values {
            *value = Value::of(self.pattern.replace(&value.text(), &self.replacement, self.given.replace_first)?);
        }
        Ok(())
    }
}

/// A glob of `*`, `?`, `[a-z]`, `[!a-z]` and `{one,other}`, as a regular expression.
fn glob_as_regex(glob: &str) -> String {
    let mut regex = String::new();
    let mut is_in_set = false;
    let mut open_braces = 0;
    let mut rest = glob.chars();
    while let Some(c) = rest.next() {
        match c {
            '\\' => regex += &Regex::quote(&String::from_iter(rest.next())),
            '!' if is_in_set && regex.ends_with('[') => regex.push('^'),
            '[' | ']' => {
                is_in_set = c == '[';
                regex.push(c);
            }
            _ if is_in_set => regex.push(c),
            '*' => regex += ".*",
            '?' => regex.push('.'),
            '{' => {
                open_braces += 1;
                regex += "(?:";
            }
            ',' if open_braces > 0 => regex.push('|'),
            '}' if open_braces > 0 => {
                open_braces -= 1;
                regex.push(')');
            }
            _ => regex += &Regex::quote(&c.to_string()),
        }
    }
    regex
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
            Some(("literal", name)) => Regex::quote(name),
            Some(("glob", glob)) => glob_as_regex(glob),
            Some(("regex", expression)) => expression.into(),
            _ => return Err(format!("'{entry}' must start with literal:, glob: or regex:")),
        };
        Regex::whole(&expression).map(Self)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RemoveFields {
    blacklist: Option<Vec<NamePattern>>,
    #[serde(default)]
    whitelist: Vec<NamePattern>,
}

fn lists(patterns: &[NamePattern], name: &str) -> Result<bool, String> {
    for pattern in patterns {
        if pattern.0.is_match(name)? {
            return Ok(true);
        }
    }
    Ok(false)
}

impl RemoveFields {
    pub(super) fn apply(&self, record: &mut Record) -> Result<(), String> {
        for (name, values) in std::mem::take(&mut record.0) {
            let is_banned = self.blacklist.as_ref().map_or(Ok(true), |blacklist| lists(blacklist, &name))?;
            if !is_banned || lists(&self.whitelist, &name)? {
                record.0.insert(name, values);
            }
        }
        Ok(())
    }
}
