//! Makes HOCON's substitutions, and merges the definitions of each key.
//!
//! A value is worked out one level at a time, so a member may name its neighbours. While a definition is being worked
//! out, it and the later ones of its key are hidden. That is how `a : ${a} [1]` finds the earlier `a`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::parser::{Definitions, Substitution, WrittenForm, WrittenValue};
use super::{ConfigContent, ConfigValue, MAX_NESTING, scalar_text};
use crate::error::{Result, excerpt};

/// A few lines of substitutions can double a value many times over.
const MAX_VALUES: usize = 1 << 20;
/// So many bytes of text count as one value.
const BYTES_PER_VALUE: usize = 32;
/// How many substitutions and concatenations may wait for each other.
const MAX_WAITING: usize = 200;

/// The top level of a value.
enum OuterLevel<'a> {
    Scalar(Json),
    List(Vec<&'a WrittenValue>),
    /// The objects that merge into it, the earliest first.
    Object(Vec<&'a Definitions>),
}

struct ConfigResolver<'a> {
    root: &'a WrittenValue,
    waiting: Vec<&'a WrittenValue>,
    values: usize,
}

pub(super) fn resolve(root: &WrittenValue) -> Result<ConfigValue> {
    let mut resolver = ConfigResolver { root, waiting: Vec::new(), values: 0 };
    Ok(resolver.value(&[root], 0)?.expect("the root is an object"))
}

fn definitions_of<'a>(objects: &[&'a Definitions], key: &str) -> Vec<&'a WrittenValue> {
    objects.iter().filter_map(|object| object.get(key)).flatten().collect()
}

impl<'a> ConfigResolver<'a> {
    fn count(&mut self, values: usize, at: &WrittenValue) -> Result<()> {
        self.values += values;
        if self.values > MAX_VALUES {
            return Err(at.line.error(format!("the file expands to over {MAX_VALUES} values; substitute less")));
        }
        Ok(())
    }

    /// The whole value that a key's definitions give. An optional substitution may give none.
    fn value(&mut self, definitions: &[&'a WrittenValue], depth: usize) -> Result<Option<ConfigValue>> {
        let (Some(last), Some(level)) = (definitions.last(), self.merged(definitions)?) else { return Ok(None) };
        if depth > MAX_NESTING {
            let problem = format!("this value nests more than {MAX_NESTING} deep; does it have itself within it?");
            return Err(last.line.error(problem));
        }
        let content = match level {
            OuterLevel::Scalar(scalar) => ConfigContent::Scalar(scalar),
            OuterLevel::List(written) => {
                let mut items = Vec::new();
                for item in written {
                    items.extend(self.value(&[item], depth + 1)?);
                }
                ConfigContent::List(items)
            }
            OuterLevel::Object(objects) => {
                let keys: BTreeSet<&String> = objects.iter().flat_map(|object| object.keys()).collect();
                let mut members = BTreeMap::new();
                for key in keys {
                    self.count((key.len() + objects.len()) / BYTES_PER_VALUE, last)?;
                    if let Some(value) = self.value(&definitions_of(&objects, key), depth + 1)? {
                        members.insert(key.clone(), value);
                    }
                }
                ConfigContent::Object(members)
            }
        };
        Ok(Some(ConfigValue { line: last.line.clone(), content }))
    }

    /// The last definition wins. If it is an object, it merges with the objects just before it.
    fn merged(&mut self, definitions: &[&'a WrittenValue]) -> Result<Option<OuterLevel<'a>>> {
        let is_waiting = |definition: &WrittenValue| self.waiting.iter().any(|&other| std::ptr::eq(other, definition));
        let visible = definitions.iter().take_while(|definition| !is_waiting(definition)).count();
        let mut latest_first = Vec::new();
        for definition in definitions[..visible].iter().rev() {
            match self.outer_level(definition)? {
                None => {}
                Some(OuterLevel::Object(objects)) => latest_first.extend(objects.into_iter().rev()),
                other if latest_first.is_empty() => return Ok(other),
                Some(_) => break,
            }
        }
        latest_first.reverse();
        Ok((!latest_first.is_empty()).then_some(OuterLevel::Object(latest_first)))
    }

    fn outer_level(&mut self, written: &'a WrittenValue) -> Result<Option<OuterLevel<'a>>> {
        if self.waiting.len() == MAX_WAITING {
            let problem = format!("over {MAX_WAITING} substitutions depend on each other; write out some values");
            return Err(written.line.error(problem));
        }
        self.waiting.push(written);
        let level = match &written.form {
            WrittenForm::Scalar(scalar) => Some(OuterLevel::Scalar(scalar.clone())),
            WrittenForm::Space(space) => Some(OuterLevel::Scalar(space.as_str().into())),
            WrittenForm::List(items) => Some(OuterLevel::List(items.iter().collect())),
            WrittenForm::Object(object) => Some(OuterLevel::Object(vec![object])),
            WrittenForm::Substitution(substitution) => self.substituted(substitution, written)?,
            WrittenForm::Concatenation(parts) => self.concatenated(parts)?,
        };
        self.waiting.pop();
        let size = match &level {
            Some(OuterLevel::Scalar(Json::String(text))) => text.len() / BYTES_PER_VALUE,
            Some(OuterLevel::List(items)) => items.len(),
            Some(OuterLevel::Object(objects)) => objects.len(),
            _ => 0,
        };
        self.count(1 + size, written)?;
        Ok(level)
    }

    fn find<'k>(
        &mut self,
        path: impl Iterator<Item = &'k String>,
        at: &WrittenValue,
    ) -> Result<Option<OuterLevel<'a>>> {
        let mut level = self.outer_level(self.root)?;
        for key in path {
            let Some(OuterLevel::Object(objects)) = level else { return Ok(None) };
            let definitions = definitions_of(&objects, key);
            self.count(definitions.len(), at)?;
            level = self.merged(&definitions)?;
        }
        Ok(level)
    }

    fn substituted(&mut self, substitution: &Substitution, at: &WrittenValue) -> Result<Option<OuterLevel<'a>>> {
        let Substitution { scope, path, is_optional } = substitution;
        if !scope.is_empty()
            && let Some(level) = self.find(scope.iter().chain(path), at)?
        {
            return Ok(Some(level));
        }
        if let Some(level) = self.find(path.iter(), at)? {
            return Ok(Some(level));
        }
        let name = path.join(".");
        match std::env::var(&name) {
            Ok(text) => Ok(Some(OuterLevel::Scalar(text.into()))),
            Err(_) if *is_optional => Ok(None),
            Err(_) => Err(at.line.error(format!(
                "${{{}}} has no value, or depends on itself; define it in the file or in the environment",
                excerpt(&name)
            ))),
        }
    }

    fn concatenated(&mut self, parts: &'a [WrittenValue]) -> Result<Option<OuterLevel<'a>>> {
        let mut levels = Vec::new();
        for part in parts {
            levels.extend(self.outer_level(part)?.map(|level| (part, level)));
        }
        if levels.iter().any(|(_, level)| !matches!(level, OuterLevel::Scalar(_))) {
            levels.retain(|(part, _)| !matches!(part.form, WrittenForm::Space(_)));
        }
        let mut levels = levels.into_iter();
        let Some((_, mut whole)) = levels.next() else { return Ok(None) };
        for (part, level) in levels {
            match (&mut whole, level) {
                (OuterLevel::Scalar(Json::String(text)), OuterLevel::Scalar(more)) => *text += &scalar_text(&more),
                (OuterLevel::Scalar(first), OuterLevel::Scalar(more)) => {
                    *first = (scalar_text(first) + &scalar_text(&more)).into();
                }
                (OuterLevel::List(items), OuterLevel::List(more)) => items.extend(more),
                (OuterLevel::Object(objects), OuterLevel::Object(more)) => objects.extend(more),
                _ => {
                    let cure = "put a comma between them, or put text with brackets in quotation marks";
                    return Err(part.line.error(format!("text, a list and an object cannot be joined; {cure}")));
                }
            }
        }
        Ok(Some(whole))
    }
}
