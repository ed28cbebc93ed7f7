//! `extractJsonPaths` and `extractAvroPaths`. A datum of Avro is read as JSON, so they are one command.

use serde_json::Value as Json;

use super::{Command, EditKind};
use crate::error::Result;
use crate::morphline::execution::Halt;
use crate::morphline::parameters::CommandParameters;
use crate::morphline::record::{BODY, Value};

/// Adds what lies at the end of a path such as `/a[]/b`.
fn follow(tree: &Json, path: &str, flatten: bool, found: &mut Vec<Value>) {
    let path = path.trim_start_matches('/');
    match (tree, path.strip_prefix("[]")) {
        (Json::Null, _) => {}
        (Json::Array(items), Some(rest)) if flatten || !rest.is_empty() => {
            for item in items {
                follow(item, rest, flatten, found);
            }
        }
        (Json::Array(_), Some(_)) => found.push(Value::Json(tree.clone())),
        (_, Some(_)) => {}
        (Json::Array(items), _) if flatten && path.is_empty() => {
            for item in items {
                follow(item, "", true, found);
            }
        }
        (Json::Object(members), _) if flatten && path.is_empty() => {
            for member in members.values() {
                follow(member, "", true, found);
            }
        }
        _ if path.is_empty() => found.push(Value::Json(tree.clone())),
        _ => {
            let slash = path.find('/').unwrap_or(path.len());
            let brackets = path.find("[]").unwrap_or(path.len());
            let (name, rest) = path.split_at(slash.min(brackets));
            if let Some(member) = tree.get(name) {
                follow(member, rest, flatten, found);
            }
        }
    }
}

pub(super) fn extract(given: &mut CommandParameters) -> Result<Command> {
    let flatten = given.flag("flatten", true)?;
    let tidy = |path: &str| {
        if path.contains("//") {
            return Err("a path cannot have //; name every step".into());
        }
        Ok(path.split('/').map(str::trim).collect::<Vec<_>>().join("/"))
    };
    let mut paths = Vec::new();
    for (name, path) in given.entries("paths")? {
        paths.push((name, given.parse_value("each path", &path, tidy)?));
    }
    Ok(Command::edit_as(EditKind::OnCopy, move |record| {
        let body = record.0.remove(BODY).unwrap_or_default();
        let [Value::Json(tree)] = &body[..] else {
            let problem = "there are no paths to extract; put readJson, readAvro or readAvroContainer first";
            return Err(Halt::Broken(problem.into()));
        };
        for (name, path) in &paths {
            follow(tree, path, flatten, record.0.entry(name.clone()).or_default());
        }
        // A path may have put a new body there, for another reader.
        if record.get(BODY).is_empty() {
            record.add(BODY, body);
        }
        Ok(())
    }))
}
