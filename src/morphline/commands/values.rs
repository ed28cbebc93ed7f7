//! The commands that give fields their values, and that test them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::{Command, EditKind};
use crate::error::{Result, excerpt};
use crate::morphline::execution::Halt;
use crate::morphline::hocon::ConfigContent;
use crate::morphline::parameters::CommandParameters;
use crate::morphline::record::{BODY, CHARSET, Value};

/// A string in which `@{name}` stands for a field's values.
pub(super) fn expression(text: &str) -> Result<Json, String> {
    if text.rsplit_once("@{").is_some_and(|(_, rest)| !rest.contains('}')) {
        return Err(format!("an @{{ in '{}' is never closed; add }}", excerpt(text)));
    }
    Ok(text.into())
}

/// Each field that is named, with its expression or its list.
fn expressions(given: &mut CommandParameters) -> Result<Vec<(String, Json)>> {
    let mut expressions = Vec::new();
    for (name, value) in given.fields() {
        if let ConfigContent::List(items) = &value.content {
            let names_field = items.iter().any(|item| item.text().is_some_and(|text| text.contains("@{")));
            if names_field && value.line.file.is_some() {
                let note = "in a list, @{ } is plain text, as in Kite; for a field's values, take it out of the list";
                log::warn!("{}", given.error_at(&value.line, note));
            }
        } else {
            given.parse_value(&name, &value, expression)?;
        }
        expressions.push((name, value.to_json()));
    }
    Ok(expressions)
}

fn assign(given: &mut CommandParameters, put: fn(&mut Vec<Value>, Vec<Value>)) -> Result<Command> {
    let fields = expressions(given)?;
    let names_body = fields.iter().any(|(name, _)| name == BODY || name == CHARSET);
    let kind = if names_body { EditKind::OfBody } else { EditKind::InPlace };
    Ok(Command::edit_as(kind, move |record| {
        // The file's order is not kept, so every value is taken from the record as it was.
        let values = fields.iter().map(|(_, value)| record.evaluate(value)).collect::<Result<Vec<_>, _>>()?;
        for ((name, _), values) in fields.iter().zip(values) {
            put(record.0.entry(name.clone()).or_default(), values);
        }
        Ok(())
    }))
}

pub(super) fn set(given: &mut CommandParameters) -> Result<Command> {
    assign(given, |held, values| *held = values)
}

pub(super) fn add(given: &mut CommandParameters) -> Result<Command> {
    assign(given, |held, values| held.extend(values))
}

pub(super) fn add_if_absent(given: &mut CommandParameters) -> Result<Command> {
    assign(given, |held, values| {
        let mut seen: BTreeSet<String> = texts(held).into_iter().collect();
        held.extend(values.into_iter().filter(|value| seen.insert(value.text().into())));
    })
}

fn texts(values: &[Value]) -> Vec<String> {
    values.iter().map(|value| value.text().into()).collect()
}

fn test(given: &mut CommandParameters, holds: fn(&[String], &[String]) -> bool) -> Result<Command> {
    let fields = expressions(given)?;
    Ok(Command::edit(move |record| {
        for (name, wanted) in &fields {
            if !holds(&texts(record.get(name)), &texts(&record.evaluate(wanted)?)) {
                return Err(Halt::Unmet);
            }
        }
        Ok(())
    }))
}

pub(super) fn equals(given: &mut CommandParameters) -> Result<Command> {
    test(given, |held, wanted| held == wanted)
}

pub(super) fn contains(given: &mut CommandParameters) -> Result<Command> {
    test(given, |held, wanted| wanted.iter().any(|text| held.contains(text)))
}

/// Gives a field one new value, unless it has some that are to be preserved.
fn generate(
    given: &mut CommandParameters,
    usual_field: &str,
    make: impl Fn() -> Value + Send + Sync + 'static,
) -> Result<Command> {
    let field = given.text_or("field", usual_field)?;
    let preserves_existing = given.flag("preserveExisting", true)?;
    Ok(Command::edit(move |record| {
        if !preserves_existing || record.get(&field).is_empty() {
            record.0.insert(field.clone(), vec![make()]);
        }
        Ok(())
    }))
}

pub(super) fn generate_uuid(given: &mut CommandParameters) -> Result<Command> {
    let prefix = given.text_or("prefix", "")?;
    // The secure kind is fast enough to serve for both.
    given.choice("type", &[("secure", ()), ("nonSecure", ())])?;
    generate(given, "id", move || Value::of(format!("{prefix}{}", uuid::Uuid::new_v4())))
}

pub(super) fn add_current_time(given: &mut CommandParameters) -> Result<Command> {
    generate(given, "timestamp", || Value::of(jiff::Timestamp::now().as_millisecond()))
}

pub(super) fn translate(given: &mut CommandParameters) -> Result<Command> {
    let field = given.text("field")?;
    let entries = given.entries("dictionary")?.into_iter();
    let dictionary: BTreeMap<String, Value> = entries.map(|(key, value)| (key, Value::Json(value.to_json()))).collect();
    let fallback = given.optional_text("fallback")?.map(Value::of);
    Ok(Command::edit(move |record| {
        record.map_values(&field, |value| {
            let key = value.text();
            dictionary.get(&*key).or(fallback.as_ref()).cloned().ok_or_else(|| {
                let cure = "add it, or a fallback";
                Halt::Failed(format!("translate: '{}' in {field} is not in the dictionary; {cure}", excerpt(&key)))
            })
        })
    }))
}
