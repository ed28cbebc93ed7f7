//! The table of commands, and how a chain of them is read from a file.

mod control;
mod dictionary;
mod grok;
mod logging;
mod paths;
mod removal;
mod solr;
mod text;
mod timestamp;
mod uri;
mod values;

pub(super) use control::TryRules;
use log::Level;
use serde::Deserialize;
use solr::FieldSanitizer;
pub(crate) use solr::SolrLocator;

use super::cells::Mapping;
use super::execution::ChainOutcome;
use super::hocon::{ConfigContent, ConfigValue};
use super::parameters::CommandParameters;
use super::readers::{self, ReadCommand};
use super::record::Record;
use crate::error::{Result, unknown};

type CommandBuilder = fn(&mut CommandParameters) -> Result<Command>;

const COMMANDS: &[(&str, CommandBuilder)] = &[
    ("addCurrentTime", values::add_current_time),
    ("addValues", values::add),
    ("addValuesIfAbsent", values::add_if_absent),
    ("contains", values::contains),
    ("convertTimestamp", timestamp::convert),
    ("decodeBase64", text::decode_base64),
    ("dropRecord", |_| Ok(Command::DropRecord)),
    ("equals", values::equals),
    ("extractAvroPaths", paths::extract),
    ("extractHBaseCells", extract_cells),
    ("extractJsonPaths", paths::extract),
    ("extractURIComponent", uri::extract_component),
    ("extractURIComponents", uri::extract_components),
    ("extractURIQueryParameters", uri::extract_query_parameters),
    ("findReplace", text::find_replace),
    ("generateUUID", values::generate_uuid),
    ("grok", grok::grok),
    ("if", control::if_then_else),
    ("loadSolr", solr::load),
    ("logDebug", |given| logging::at_level(given, Level::Debug)),
    ("logError", |given| logging::at_level(given, Level::Error)),
    ("logInfo", |given| logging::at_level(given, Level::Info)),
    ("logTrace", |given| logging::at_level(given, Level::Trace)),
    ("logWarn", |given| logging::at_level(given, Level::Warn)),
    ("readAvro", readers::read_avro),
    ("readAvroContainer", readers::read_avro_container),
    ("readCSV", readers::read_csv),
    ("readClob", readers::read_clob),
    ("readJson", readers::read_json),
    ("readLine", readers::read_line),
    ("readMultiLine", readers::read_multi_line),
    ("removeFields", removal::remove_fields),
    ("removeValues", removal::remove_values),
    ("replaceValues", removal::replace_values),
    ("sanitizeUnknownSolrFields", solr::sanitize),
    ("setValues", values::set),
    ("split", text::split),
    ("splitKeyValue", text::split_key_value),
    ("toByteArray", text::to_byte_array),
    ("toString", text::to_string),
    ("translate", values::translate),
    ("tryRules", control::try_rules),
];

/// Commands of Kite that published morphlines often have, and what to do instead.
const ADVICE: [(&str, &str); 6] = [
    ("java", "do its work with grok, findReplace, translate, setValues and if, or prepare the records in Python"),
    ("detectMimeType", "test file_name with grok in an if, and give _attachment_mimetype with setValues"),
    ("decompress", "remove it, since files are decompressed as they are read"),
    ("unpack", "remove it, since each member of an archive is read as a file"),
    ("solrCell", "index PDF, Office and HTML files without a morphline"),
    ("generateSolrSequenceKey", "make each id of the record's own fields with setValues, or use generateUUID"),
];

type RecordEdit = Box<dyn Fn(&mut Record) -> ChainOutcome + Send + Sync>;

#[derive(Clone, Copy)]
pub(super) enum EditKind {
    InPlace,
    /// As in Kite, the `if` that has it among its conditions goes on with the record as it was.
    OnCopy,
    /// In place, and it changes what a reader will read.
    OfBody,
}

pub(super) enum Command {
    /// Changes or tests one record.
    Edit(EditKind, RecordEdit),
    Read(Box<ReadCommand>),
    ExtractCells(Vec<Mapping>),
    If {
        conditions: Vec<Command>,
        then: Vec<Command>,
        otherwise: Vec<Command>,
    },
    Not(Vec<Command>),
    TryRules(TryRules),
    DropRecord,
    Sanitize(FieldSanitizer),
    Load(Option<SolrLocator>),
}

impl Command {
    fn edit(edit: impl Fn(&mut Record) -> ChainOutcome + Send + Sync + 'static) -> Self {
        Self::edit_as(EditKind::InPlace, edit)
    }

    fn edit_as(kind: EditKind, edit: impl Fn(&mut Record) -> ChainOutcome + Send + Sync + 'static) -> Self {
        Self::Edit(kind, Box::new(edit))
    }
}

/// The commands of a chain, each followed by those within it.
pub(super) fn with_nested(chain: &[Command]) -> Vec<&Command> {
    let mut all = Vec::new();
    for command in chain {
        all.push(command);
        let inner = match command {
            Command::If { conditions, then, otherwise } => vec![conditions, then, otherwise],
            Command::Not(commands) => vec![commands],
            Command::TryRules(command) => command.rules.iter().collect(),
            _ => Vec::new(),
        };
        all.extend(inner.into_iter().flat_map(|chain| with_nested(chain)));
    }
    all
}

/// Reads a list of commands, or one command. It leaves `list` as an index should save it.
pub(super) fn parse_chain(list: &mut ConfigValue) -> Result<Vec<Command>> {
    let ConfigContent::List(items) = &mut list.content else { return parse_one(list) };
    let mut chain = Vec::new();
    for item in items {
        chain.append(&mut parse_one(item)?);
    }
    Ok(chain)
}

/// It gives a chain since a `pipe` is simply its commands.
fn parse_one(item: &mut ConfigValue) -> Result<Vec<Command>> {
    let (name, value) = match &mut item.content {
        ConfigContent::Object(members) if members.len() == 1 => members.iter_mut().next().expect("there is one"),
        _ => return Err(item.line.error("a command must be one name with its parameters, as in { loadSolr {} }")),
    };
    if name == "not" {
        return Ok(vec![Command::Not(parse_chain(value)?)]);
    }
    if name == "pipe" {
        return control::pipe(CommandParameters::new(name, value)?);
    }
    if let Some((_, advice)) = ADVICE.iter().find(|(known, _)| known == name) {
        return Err(value.line.error(format!("the command '{name}' is not supported; {advice}")));
    }
    let Some((_, build)) = COMMANDS.iter().find(|(known, _)| known == name) else {
        let known = COMMANDS.iter().map(|(known, _)| *known).chain(["not", "pipe"]);
        return Err(value.line.error(unknown("command", name, known)));
    };
    let mut given = CommandParameters::new(name, value)?;
    let command = build(&mut given)?;
    given.finish()?;
    Ok(vec![command])
}

fn extract_cells(given: &mut CommandParameters) -> Result<Command> {
    let items = given.items("mappings")?.cloned().ok_or_else(|| given.missing("mappings"))?;
    let parse = |item: &ConfigValue| {
        let mapping = Mapping::deserialize(item.to_json());
        let mapping = mapping.map_err(|cause| cause.to_string().replace(" field `", " parameter `"))?;
        mapping.check().map(|()| mapping)
    };
    let mappings = items.iter().map(|item| parse(item).map_err(|problem| given.error_at(&item.line, problem)));
    mappings.collect::<Result<_>>().map(Command::ExtractCells)
}
