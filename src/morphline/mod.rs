//! Morphlines: chains of commands, written in HOCON, that turn files or database rows into documents.

mod cells;
mod commands;
mod java;
mod readers;
mod record;
mod text;
mod timestamp;

use std::path::Path;
use std::sync::Arc;

pub(crate) use cells::{Cell, Cells, Mapping};
use commands::Command;
pub(crate) use commands::Execution;
pub(crate) use readers::FilePiece;
pub(crate) use record::{BODY, FILE_FIELDS, Record, Value};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::error::{Error, Result, unknown};
use crate::input::read_text;

/// One morphline, ready to run. It is saved as its commands, with substitutions made.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Json", into = "Json")]
pub(crate) struct Morphline {
    source: Json,
    pub(crate) commands: Arc<[Command]>,
    /// Without a `loadSolr`, the records that reach the end are the documents.
    has_sink: bool,
}

impl PartialEq for Morphline {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Eq for Morphline {}

impl std::fmt::Debug for Morphline {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.source.fmt(out)
    }
}

impl From<Morphline> for Json {
    fn from(morphline: Morphline) -> Self {
        morphline.source
    }
}

impl TryFrom<Json> for Morphline {
    type Error = String;

    fn try_from(source: Json) -> Result<Self, String> {
        let commands = commands::parse_all(&source)?;
        Ok(Self { has_sink: commands.iter().any(Command::loads), commands: commands.into(), source })
    }
}

/// Where Solr is means nothing here, and may hold a password.
fn remove_locators(value: &mut Json) {
    match value {
        Json::Object(members) => {
            members.remove("solrLocator");
            for member in members.values_mut() {
                remove_locators(member);
            }
        }
        Json::Array(items) => {
            for item in items {
                remove_locators(item);
            }
        }
        _ => {}
    }
}

impl Morphline {
    /// The morphline with this id in a file, or for an empty id the first.
    pub(crate) fn load(path: &Path, id: &str) -> Result<Self> {
        let options = hocon_rs::ConfigOptions::new(true, Vec::new());
        let text = read_text(path, encoding_rs::UTF_8)?.replace("\r\n", "\n").replace('\r', "\n");
        let mut file: Json = hocon_rs::Config::parse_str(&text, Some(options)).map_err(|cause| {
            Error::in_file(path, format!("this is not HOCON: {cause}; check its brackets and quotes"))
        })?;
        remove_locators(&mut file);
        let all = file["morphlines"].as_array().filter(|all| !all.is_empty());
        let all =
            all.ok_or_else(|| Error::in_file(path, "expected `morphlines : [ { id : m1, commands : [ … ] } ]`"))?;
        let ids: Vec<String> = all.iter().map(|one| Value::Json(one["id"].clone()).text().into()).collect();
        let place = ids.iter().position(|own| id.is_empty() || own == id);
        let place =
            place.ok_or_else(|| Error::in_file(path, unknown("morphline", id, ids.iter().map(String::as_str))))?;
        Self::try_from(all[place]["commands"].clone())
            .map_err(|problem| Error::in_file(path, format!("in {}: {problem}", ids[place])))
    }

    /// The reader that files are cut into records for, and its place.
    pub(crate) fn first_reader(&self) -> Option<(usize, &readers::ReadCommand)> {
        self.commands.iter().enumerate().find_map(|(place, command)| Some((place, command.as_reader()?)))
    }

    /// Whether an `extractHBaseCells` takes this column.
    pub(crate) fn reads_column(&self, column: &str) -> bool {
        let covers = |mappings: &[Mapping]| mappings.iter().any(|mapping| mapping.covers(column));
        self.commands.iter().any(|command| matches!(command, Command::ExtractCells { mappings } if covers(mappings)))
    }

    pub(crate) fn reads_cells(&self) -> bool {
        self.commands.iter().any(|command| matches!(command, Command::ExtractCells { .. }))
    }

    pub(crate) fn charset(&self) -> Option<&'static encoding_rs::Encoding> {
        let (_, reader) = self.first_reader()?;
        reader.charset()
    }

    /// The records that become documents, of those that one gives.
    pub(crate) fn documents(&self, record: Record) -> Result<Vec<Record>, String> {
        let mut run = Execution::default();
        let ends = run.chain(&self.commands, vec![record]);
        self.finish(run, ends)
    }

    pub(crate) fn finish(&self, run: Execution, ends: commands::ChainOutcome) -> Result<Vec<Record>, String> {
        let ends = match ends {
            Ok(records) => records,
            Err(None) => Vec::new(),
            Err(Some(problem)) => return Err(problem),
        };
        Ok(if self.has_sink { run.loaded } else { ends })
    }
}
