//! One command's parameters, with the conversions that Kite allows. Those that nothing asks for are refused.

use std::collections::BTreeMap;
use std::path::PathBuf;

use encoding_rs::Encoding;

use super::hocon::{ConfigContent, ConfigLine, ConfigValue};
use crate::error::{Error, Result, choose, excerpt, unknown};

/// It may change them, since what is left is what an index saves.
pub(super) struct CommandParameters<'a> {
    command: &'a str,
    pub(super) line: ConfigLine,
    members: &'a mut BTreeMap<String, ConfigValue>,
    asked: Vec<&'static str>,
    /// Whether the keys are the user's own names of fields.
    takes_any: bool,
}

/// Each value under an object, named by the keys that lead to it with dots between them. Null is no value.
fn add_leaves(members: &BTreeMap<String, ConfigValue>, prefix: &str, leaves: &mut Vec<(String, ConfigValue)>) {
    for (key, value) in members.iter().filter(|(_, value)| !value.is_null()) {
        match &value.content {
            ConfigContent::Object(inner) => add_leaves(inner, &format!("{prefix}{key}."), leaves),
            _ => leaves.push((format!("{prefix}{key}"), value.clone())),
        }
    }
}

impl<'a> CommandParameters<'a> {
    pub(super) fn new(command: &'a str, value: &'a mut ConfigValue) -> Result<Self> {
        let ConfigContent::Object(members) = &mut value.content else {
            return Err(value.line.error(format!("{command}: its parameters must be in {{ }}")));
        };
        Ok(Self { command, line: value.line.clone(), members, asked: Vec::new(), takes_any: false })
    }

    /// Refuses any parameter that was not asked for.
    pub(super) fn finish(&self) -> Result<()> {
        match self.members.keys().find(|key| !self.takes_any && !self.asked.contains(&key.as_str())) {
            None => Ok(()),
            Some(key) if self.asked.is_empty() => Err(self.error(key, "it takes no parameters")),
            Some(key) => Err(self.error(key, unknown("parameter", key, self.asked.iter().copied()))),
        }
    }

    pub(super) fn error_at(&self, line: &ConfigLine, problem: impl AsRef<str>) -> Error {
        line.error(format!("{}: {}", self.command, problem.as_ref()))
    }

    /// An error at the line of a parameter, or of the command if it is not given.
    pub(super) fn error(&self, name: &str, problem: impl AsRef<str>) -> Error {
        self.error_at(self.members.get(name).map_or(&self.line, |value| &value.line), problem)
    }

    pub(super) fn missing(&self, name: &str) -> Error {
        self.error(name, format!("the parameter {name} is missing; add it"))
    }

    pub(super) fn get(&mut self, name: &'static str) -> Option<&mut ConfigValue> {
        if !self.asked.contains(&name) {
            self.asked.push(name);
        }
        self.members.get_mut(name).filter(|value| !value.is_null())
    }

    /// Takes a parameter out of what is saved.
    pub(super) fn remove(&mut self, name: &'static str) -> Option<ConfigValue> {
        self.get(name)?;
        self.members.remove(name)
    }

    /// Puts a parameter into what is saved.
    pub(super) fn insert(&mut self, name: &'static str, text: String) {
        let value = ConfigValue { line: self.line.clone(), content: ConfigContent::Scalar(text.into()) };
        self.members.insert(name.into(), value);
    }

    /// Allows parameters that change nothing here, such as the sizes of Kite's caches.
    pub(super) fn ignore(&mut self, names: &[&'static str]) {
        self.asked.extend(names);
    }

    /// A value's text, as `parse` takes it.
    pub(super) fn parse_value<T>(
        &self,
        name: &str,
        value: &ConfigValue,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T> {
        let text = value.text().ok_or_else(|| format!("{name} must be a string, and not a list or an object"));
        text.and_then(|text| parse(&text)).map_err(|problem| self.error_at(&value.line, problem))
    }

    pub(super) fn parsed<T>(
        &mut self,
        name: &'static str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>> {
        let value = self.get(name).cloned();
        value.map(|value| self.parse_value(name, &value, parse)).transpose()
    }

    pub(super) fn required<T>(
        &mut self,
        name: &'static str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T> {
        self.parsed(name, parse)?.ok_or_else(|| self.missing(name))
    }

    pub(super) fn optional_text(&mut self, name: &'static str) -> Result<Option<String>> {
        self.parsed(name, |text| Ok(text.into()))
    }

    pub(super) fn text(&mut self, name: &'static str) -> Result<String> {
        self.required(name, |text| Ok(text.into()))
    }

    pub(super) fn text_or(&mut self, name: &'static str, default: &str) -> Result<String> {
        Ok(self.optional_text(name)?.unwrap_or_else(|| default.into()))
    }

    pub(super) fn flag(&mut self, name: &'static str, default: bool) -> Result<bool> {
        let parse = |text: &str| match text {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => Err(format!("{name} must be true or false, not '{}'", excerpt(text))),
        };
        Ok(self.parsed(name, parse)?.unwrap_or(default))
    }

    pub(super) fn whole_number(&mut self, name: &'static str) -> Result<Option<i64>> {
        let fault = |text: &str| format!("{name} must be a whole number, not '{}'", excerpt(text));
        self.parsed(name, |text| text.parse().map_err(|_| fault(text)))
    }

    /// One of a table's values by its name. The first is the default.
    pub(super) fn choice<T: Clone>(&mut self, name: &'static str, table: &[(&str, T)]) -> Result<T> {
        Ok(self.parsed(name, |text| choose(name, text, table))?.unwrap_or_else(|| table[0].1.clone()))
    }

    pub(super) fn charset(&mut self) -> Result<Option<&'static Encoding>> {
        self.parsed("charset", charset_named)
    }

    pub(super) fn items(&mut self, name: &'static str) -> Result<Option<&mut Vec<ConfigValue>>> {
        let command = self.command;
        match self.get(name) {
            None => Ok(None),
            Some(ConfigValue { content: ConfigContent::List(items), .. }) => Ok(Some(items)),
            Some(other) => Err(other.line.error(format!("{command}: {name} must be a list in [ ]"))),
        }
    }

    pub(super) fn list<T>(
        &mut self,
        name: &'static str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<Vec<T>>> {
        let Some(items) = self.items(name)?.cloned() else { return Ok(None) };
        let each = format!("each of {name}");
        items.iter().map(|item| self.parse_value(&each, item, &parse)).collect::<Result<_>>().map(Some)
    }

    pub(super) fn texts(&mut self, name: &'static str) -> Result<Option<Vec<String>>> {
        self.list(name, |text| Ok(text.into()))
    }

    /// The entries of a parameter that is an object.
    pub(super) fn entries(&mut self, name: &'static str) -> Result<Vec<(String, ConfigValue)>> {
        let mut leaves = Vec::new();
        match self.get(name).map(|value| &value.content) {
            Some(ConfigContent::Object(members)) => add_leaves(members, "", &mut leaves),
            Some(_) => return Err(self.error(name, format!("{name} must be an object in {{ }}"))),
            None => return Err(self.missing(name)),
        }
        Ok(leaves)
    }

    /// All the parameters, of a command whose keys are names of fields.
    pub(super) fn fields(&mut self) -> Vec<(String, ConfigValue)> {
        self.takes_any = true;
        let mut leaves = Vec::new();
        add_leaves(self.members, "", &mut leaves);
        leaves
    }

    /// A file is looked for in the working folder, as Kite does, and then beside the morphline.
    pub(super) fn find_file(&self, parameter: &str, name: &str) -> Result<PathBuf> {
        let places = [PathBuf::from(name), self.line.folder().join(name)];
        places.into_iter().find(|path| !name.is_empty() && path.exists()).ok_or_else(|| {
            let cure = "put it in the working folder, or beside the morphline";
            self.error(parameter, format!("'{}' of {parameter} is not found; {cure}", excerpt(name)))
        })
    }
}

pub(super) fn charset_named(label: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label(label.as_bytes()).ok_or_else(|| format!("unknown charset '{}'", excerpt(label)))
}
