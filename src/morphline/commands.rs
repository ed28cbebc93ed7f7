//! The commands: how they are read from a file, and how a chain of them runs.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value as Json;

use super::cells::Mapping;
use super::readers::{ReadCommand, yes};
use super::record::{BODY, Record, Value};
use super::text::{FindReplace, RemoveFields, Split};
use super::timestamp::ConvertTimestamp;
use crate::error::unknown;

const READERS: [&str; 4] = ["readAvroContainer", "readJson", "readLine", "readCSV"];
#[rustfmt::skip]
const OTHERS: [&str; 19] = [
    "extractAvroPaths", "extractJsonPaths", "extractHBaseCells", "setValues", "addValues", "removeFields", "convertTimestamp",
    "generateUUID", "split", "findReplace", "if", "equals", "contains", "not", "dropRecord", "sanitizeUnknownSolrFields",
    "logDebug", "logInfo", "loadSolr",
];

#[derive(Default, Deserialize)]
#[serde(try_from = "Json")]
pub(crate) struct Chain(Vec<Command>);

impl TryFrom<Json> for Chain {
    type Error = String;

    fn try_from(list: Json) -> Result<Self, String> {
        parse_all(&if list.is_object() { Json::Array(vec![list]) } else { list }).map(Self)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Log {
    format: String,
    #[serde(default)]
    args: Vec<Json>,
}

fn id() -> String {
    "id".into()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Command {
    #[serde(skip)]
    Read(ReadCommand),
    #[serde(rename = "extractJsonPaths", alias = "extractAvroPaths")]
    ExtractPaths {
        paths: BTreeMap<String, String>,
        #[serde(default = "yes")]
        flatten: bool,
    },
    #[serde(rename = "extractHBaseCells")]
    ExtractCells {
        mappings: Vec<Mapping>,
    },
    SetValues(BTreeMap<String, Json>),
    AddValues(BTreeMap<String, Json>),
    RemoveFields(RemoveFields),
    ConvertTimestamp(ConvertTimestamp),
    #[serde(rename = "generateUUID")]
    GenerateUuid {
        #[serde(default = "id")]
        field: String,
        #[serde(default = "yes")]
        preserve_existing: bool,
        #[serde(default)]
        prefix: String,
    },
    Split(Split),
    FindReplace(FindReplace),
    If {
        conditions: Chain,
        #[serde(default)]
        then: Chain,
        #[serde(default, rename = "else")]
        otherwise: Chain,
    },
    Equals(BTreeMap<String, Json>),
    Contains(BTreeMap<String, Json>),
    Not(Chain),
    DropRecord {},
    SanitizeUnknownSolrFields {
        #[allow(dead_code, reason = "it is for unknown fields, and there are none")]
        rename_to_prefix: Option<String>,
    },
    LogDebug(#[allow(dead_code, reason = "it is checked, and there is no such level")] Log),
    LogInfo(Log),
    LoadSolr {},
}

pub(crate) fn parse_all(list: &Json) -> Result<Vec<Command>, String> {
    let parse = |(number, item): (usize, &Json)| {
        let name = item.as_object().filter(|members| members.len() == 1).and_then(|members| members.keys().next());
        let name =
            name.ok_or(format!("command {number} must be one name with its parameters, as in {{ loadSolr {{}} }}"))?;
        let command = match name.as_str() {
            name if READERS.contains(&name) => ReadCommand::deserialize(item).map(Command::Read),
            name if OTHERS.contains(&name) => Command::deserialize(item),
            name => {
                return Err(format!(
                    "command {number}: {}",
                    unknown("command", name, READERS.into_iter().chain(OTHERS))
                ));
            }
        };
        let checked =
            command.map_err(|cause| cause.to_string().replace("field", "parameter")).and_then(Command::checked);
        checked.map_err(|problem| format!("command {number}, {name}: {problem}"))
    };
    (1..).zip(list.as_array().ok_or("commands must be a list in [ ]")?).map(parse).collect()
}

impl Command {
    fn checked(self) -> Result<Self, String> {
        match &self {
            Self::Read(reader) => reader.check()?,
            Self::ExtractCells { mappings } => mappings.iter().try_for_each(Mapping::check)?,
            _ => {}
        }
        Ok(self)
    }

    pub(crate) fn as_reader(&self) -> Option<&ReadCommand> {
        if let Self::Read(reader) = self { Some(reader) } else { None }
    }

    pub(crate) fn loads(&self) -> bool {
        match self {
            Self::If { then, otherwise, .. } => then.0.iter().chain(&otherwise.0).any(Self::loads),
            other => matches!(other, Self::LoadSolr {}),
        }
    }
}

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

/// The records that come out. A failure is `None` for a test that does not hold, and otherwise what is wrong.
pub(crate) type ChainOutcome = Result<Vec<Record>, Option<String>>;

/// One input on its way through a morphline.
#[derive(Default)]
pub(crate) struct Execution {
    pub(crate) loaded: Vec<Record>,
}

impl Execution {
    /// A test that fails ends its own record's path only. The chain fails if that leaves none.
    pub(crate) fn chain(&mut self, commands: &[Command], mut records: Vec<Record>) -> ChainOutcome {
        for command in commands {
            let mut has_failed = false;
            for record in std::mem::take(&mut records) {
                match self.apply(command, record) {
                    Err(None) => has_failed = true,
                    outcome => records.append(&mut outcome?),
                }
            }
            if has_failed && records.is_empty() {
                return Err(None);
            }
        }
        Ok(records)
    }

    fn apply(&mut self, command: &Command, mut record: Record) -> ChainOutcome {
        let texts = |values: &[Value]| values.iter().map(|value| value.text().into()).collect::<Vec<String>>();
        match command {
            Command::Read(reader) => return Ok(reader.read_body(record)?),
            Command::ExtractPaths { paths, flatten } => {
                let body = record.0.remove(BODY).unwrap_or_default();
                let [Value::Json(tree)] = &body[..] else {
                    return Err(Some("there are no paths to extract; put readJson or readAvroContainer first".into()));
                };
                for (name, path) in paths {
                    follow(tree, path, *flatten, record.0.entry(name.clone()).or_default());
                }
                record.add(BODY, body);
            }
            Command::ExtractCells { mappings } => {
                let body = record.0.remove(BODY).unwrap_or_default();
                let [Value::Cells(cells)] = &body[..] else {
                    return Err(Some(
                        "extractHBaseCells must come first, in the morphline of a database indexer".into(),
                    ));
                };
                for mapping in mappings {
                    mapping.extract(cells, &mut record);
                }
            }
            Command::SetValues(fields) | Command::AddValues(fields) => {
                // The file's order is not kept, so every value is taken from the record as it was.
                let values = fields.values().map(|value| record.evaluate(value)).collect::<Result<Vec<_>, _>>()?;
                for (name, values) in fields.keys().zip(values) {
                    if matches!(command, Command::SetValues(_)) {
                        record.0.remove(name);
                    }
                    record.add(name, values);
                }
            }
            Command::RemoveFields(command) => command.apply(&mut record)?,
            Command::ConvertTimestamp(command) => command.apply(&mut record)?,
            Command::GenerateUuid { field, preserve_existing, prefix } => {
                if !preserve_existing || record.get(field).is_empty() {
                    record.0.insert(field.clone(), vec![Value::of(format!("{prefix}{}", uuid::Uuid::new_v4()))]);
                }
            }
            Command::Split(command) => command.apply(&mut record)?,
            Command::FindReplace(command) => command.apply(&mut record)?,
            Command::If { conditions, then, otherwise } => {
                return match self.chain(&conditions.0, vec![record.clone()]) {
                    Ok(records) => self.chain(&then.0, records),
                    Err(_) => self.chain(&otherwise.0, vec![record]),
                };
            }
            Command::Equals(fields) | Command::Contains(fields) => {
                for (name, wanted) in fields {
                    let held = texts(record.get(name));
                    let wanted = texts(&record.evaluate(wanted)?);
                    let holds = if matches!(command, Command::Equals(_)) {
                        held == wanted
                    } else {
                        wanted.iter().any(|text| held.contains(text))
                    };
                    if !holds {
                        return Err(None);
                    }
                }
            }
            Command::Not(inner) => {
                let holds = self.chain(&inner.0, vec![record.clone()]).is_ok();
                if holds {
                    return Err(None);
                }
            }
            Command::DropRecord {} => return Ok(Vec::new()),
            // An index takes any field, so none is unknown.
            Command::SanitizeUnknownSolrFields { .. } => {}
            Command::LogDebug(_) => {}
            Command::LogInfo(Log { format, args }) => {
                let mut line = String::new();
                let mut args = args.iter();
                for part in format.split_inclusive("{}") {
                    if let Some(before) = part.strip_suffix("{}")
                        && let Some(arg) = args.next()
                    {
                        line += &format!("{before}[{}]", texts(&record.evaluate(arg)?).join(", "));
                    } else {
                        line += part;
                    }
                }
                log::info!("{}", line.replace(char::is_control, " "));
            }
            Command::LoadSolr {} => self.loaded.push(record.clone()),
        }
        Ok(vec![record])
    }
}
