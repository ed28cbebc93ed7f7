//! HOCON, the format of a morphline's file. Every value remembers its line, so that an error can name it.

mod parser;
mod resolver;
mod scanner;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value as Json;

use crate::error::{Error, Result};

/// How deep objects and lists may nest. A manifest must be able to hold them.
const MAX_NESTING: usize = 64;

/// Where a value was written. A morphline that an index has saved has no file.
#[derive(Clone, Default)]
pub(super) struct ConfigLine {
    pub(super) file: Option<Arc<Path>>,
    number: u64,
}

impl ConfigLine {
    pub(super) fn error(&self, problem: impl Into<String>) -> Error {
        match &self.file {
            Some(file) => Error::at(file, self.number, problem.into()),
            None => Error::invalid(problem.into()),
        }
    }

    /// The folder that holds the file.
    pub(super) fn folder(&self) -> &Path {
        self.file.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))
    }
}

/// A value with its substitutions made.
#[derive(Clone)]
pub(super) struct ConfigValue {
    pub(super) line: ConfigLine,
    pub(super) content: ConfigContent,
}

#[derive(Clone)]
pub(super) enum ConfigContent {
    /// A string, a number, a flag or null.
    Scalar(Json),
    List(Vec<ConfigValue>),
    Object(BTreeMap<String, ConfigValue>),
}

impl ConfigValue {
    /// Reads a file. Each variable takes the place of what the file says of that key.
    pub(super) fn read(path: &Path, variables: &[(String, String)]) -> Result<Self> {
        resolver::resolve(&parser::parse_file(path, variables)?)
    }

    pub(super) fn from_json(json: Json) -> Self {
        let content = match json {
            Json::Array(items) => ConfigContent::List(items.into_iter().map(Self::from_json).collect()),
            Json::Object(members) => {
                ConfigContent::Object(members.into_iter().map(|(key, value)| (key, Self::from_json(value))).collect())
            }
            scalar => ConfigContent::Scalar(scalar),
        };
        Self { line: ConfigLine::default(), content }
    }

    pub(super) fn to_json(&self) -> Json {
        match &self.content {
            ConfigContent::Scalar(scalar) => scalar.clone(),
            ConfigContent::List(items) => items.iter().map(Self::to_json).collect(),
            ConfigContent::Object(members) => members.iter().map(|(key, value)| (key, value.to_json())).collect(),
        }
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self.content, ConfigContent::Scalar(Json::Null))
    }

    /// A string, or a number or a flag as one.
    pub(super) fn text(&self) -> Option<String> {
        match &self.content {
            ConfigContent::Scalar(scalar) if !scalar.is_null() => Some(scalar_text(scalar)),
            _ => None,
        }
    }

    pub(super) fn member(&self, key: &str) -> Option<&Self> {
        let ConfigContent::Object(members) = &self.content else { return None };
        members.get(key)
    }
}

fn scalar_text(scalar: &Json) -> String {
    scalar.as_str().map_or_else(|| scalar.to_string(), String::from)
}
