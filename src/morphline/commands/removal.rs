//! The commands that choose fields and values by a blacklist and a whitelist.

use super::Command;
use crate::error::Result;
use crate::morphline::java::regex::Regex;
use crate::morphline::parameters::CommandParameters;
use crate::morphline::record::Value;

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

/// `literal:`, `glob:` or `regex:`, and then what a whole text must be.
fn list_entry(entry: &str) -> Result<Regex, String> {
    let expression = match entry.split_once(':') {
        _ if ["*", "glob:*", "regex:.*"].contains(&entry) => "(?s).*".into(),
        Some(("literal", name)) => Regex::quote(name),
        Some(("glob", glob)) => glob_as_regex(glob),
        Some(("regex", expression)) => expression.into(),
        _ => return Err(format!("'{entry}' must start with literal:, glob: or regex:")),
    };
    Regex::whole(&expression)
}

fn lists(patterns: &[Regex], text: &str) -> Result<bool, String> {
    for pattern in patterns {
        if pattern.is_match(text)? {
            return Ok(true);
        }
    }
    Ok(false)
}

struct BannedTexts {
    /// Without one, every text is on it.
    blacklist: Option<Vec<Regex>>,
    whitelist: Vec<Regex>,
}

impl BannedTexts {
    fn new(given: &mut CommandParameters, blacklist: &'static str, whitelist: &'static str) -> Result<Self> {
        let blacklist = given.list(blacklist, list_entry)?;
        let whitelist = given.list(whitelist, list_entry)?.unwrap_or_default();
        Ok(Self { blacklist, whitelist })
    }

    fn contains(&self, text: &str) -> Result<bool, String> {
        let is_listed = self.blacklist.as_ref().map_or(Ok(true), |blacklist| lists(blacklist, text))?;
        Ok(is_listed && !lists(&self.whitelist, text)?)
    }
}

pub(super) fn remove_fields(given: &mut CommandParameters) -> Result<Command> {
    let names = BannedTexts::new(given, "blacklist", "whitelist")?;
    given.ignore(&["cacheCapacity"]);
    Ok(Command::edit(move |record| {
        for (name, values) in std::mem::take(&mut record.0) {
            if !names.contains(&name)? {
                record.0.insert(name, values);
            }
        }
        Ok(())
    }))
}

pub(super) fn remove_values(given: &mut CommandParameters) -> Result<Command> {
    exchange_values(given, None)
}

pub(super) fn replace_values(given: &mut CommandParameters) -> Result<Command> {
    let replacement = Value::of(given.text("replacement")?);
    exchange_values(given, Some(replacement))
}

fn exchange_values(given: &mut CommandParameters, replacement: Option<Value>) -> Result<Command> {
    let names = BannedTexts::new(given, "nameBlacklist", "nameWhitelist")?;
    let texts = BannedTexts::new(given, "valueBlacklist", "valueWhitelist")?;
    given.ignore(&["nameCacheCapacity", "valueCacheCapacity"]);
    Ok(Command::edit(move |record| {
        for (name, values) in &mut record.0 {
            if !names.contains(name)? {
                continue;
            }
            for value in std::mem::take(values) {
                values.extend(if texts.contains(&value.text())? { replacement.clone() } else { Some(value) });
            }
        }
        Ok(())
    }))
}
