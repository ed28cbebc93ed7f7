//! Morphlines: chains of commands, written in HOCON, that turn files or database rows into documents.

mod cells;
mod commands;
mod execution;
mod hocon;
mod java;
mod parameters;
mod readers;
mod record;

use std::path::Path;
use std::sync::Arc;

pub(crate) use cells::{Cell, Cells, Mapping};
pub(crate) use commands::SolrLocator;
use commands::{Command, EditKind};
use execution::Execution;
use hocon::{ConfigContent, ConfigValue};
pub(crate) use readers::FilePiece;
use readers::{ReadCommand, ReadFields};
pub(crate) use record::{BODY, FILE_FIELDS, Record, Value};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::error::{Error, Result, unknown};

/// Each reader and `tryRules` waits on the stack for the commands after it.
const MAX_WAITING_COMMANDS: usize = 100;

/// One morphline, ready to run. It is saved as its commands, with substitutions made and the files that they name
/// put in.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Json", into = "Json")]
pub(crate) struct Morphline {
    source: Json,
    commands: Arc<[Command]>,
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
    type Error = Error;

    fn try_from(source: Json) -> Result<Self> {
        Self::new(ConfigValue::from_json(source))
    }
}

impl Morphline {
    fn new(mut list: ConfigValue) -> Result<Self> {
        let commands = commands::parse_chain(&mut list)?;
        let all = commands::with_nested(&commands);
        let waiting = all.iter().filter(|command| matches!(command, Command::Read(_) | Command::TryRules(_)));
        if waiting.count() > MAX_WAITING_COMMANDS {
            return Err(list
                .line
                .error(format!("there are over {MAX_WAITING_COMMANDS} readers and tryRules; use fewer")));
        }
        let has_sink = all.iter().any(|command| matches!(command, Command::Load(_)));
        Ok(Self { source: list.to_json(), commands: commands.into(), has_sink })
    }

    /// The morphline with this id in a file, or for an empty id the first.
    pub(crate) fn load(path: &Path, id: &str) -> Result<Self> {
        Self::load_with(path, id, &[])
    }

    /// The same, with each variable in place of what the file says of that key.
    pub(crate) fn load_with(path: &Path, id: &str, variables: &[(String, String)]) -> Result<Self> {
        let file = ConfigValue::read(path, variables)?;
        let all = match file.member("morphlines").map(|list| &list.content) {
            Some(ConfigContent::List(all)) if !all.is_empty() => all,
            _ => return Err(Error::in_file(path, "expected `morphlines : [ { id : m1, commands : [ … ] } ]`")),
        };
        let id_of = |one: &ConfigValue| one.member("id").and_then(ConfigValue::text).unwrap_or_default();
        let Some(chosen) = all.iter().find(|one| id.is_empty() || id_of(one) == id) else {
            let ids: Vec<String> = all.iter().map(id_of).collect();
            return Err(Error::in_file(path, unknown("morphline", id, ids.iter().map(String::as_str))));
        };
        let lacking = || chosen.line.error("this morphline has no commands; add `commands : [ … ]`");
        Self::new(chosen.member("commands").ok_or_else(lacking)?.clone())
    }

    /// Where `loadSolr`, or else the sanitizer, says that Solr is. It is never saved, so only a morphline fresh from its file has one.
    pub(crate) fn locator(&self) -> SolrLocator {
        let mut of_sink = None;
        let mut of_sanitizer = None;
        for command in commands::with_nested(&self.commands) {
            match command {
                Command::Load(locator) => of_sink = of_sink.or(locator.as_ref()),
                Command::Sanitize(sanitizer) => of_sanitizer = of_sanitizer.or(sanitizer.locator.as_ref()),
                _ => {}
            }
        }
        of_sink.or(of_sanitizer).cloned().unwrap_or_default()
    }

    /// The reader that files are cut into records for. Nothing before it may read or change the body.
    pub(crate) fn first_reader(&self) -> Option<&ReadCommand> {
        let uses_body = |command: &&Command| matches!(command, Command::Read(_) | Command::Edit(EditKind::OfBody, _));
        for command in self.commands.iter() {
            if let Command::Read(reader) = command {
                return (!reader.is_binary()).then_some(reader);
            }
            if commands::with_nested(std::slice::from_ref(command)).iter().any(uses_body) {
                break;
            }
        }
        None
    }

    /// Whether one of its readers may need a file's very bytes.
    pub(crate) fn reads_binary(&self) -> bool {
        let is_binary = |command: &&Command| matches!(command, Command::Read(reader) if reader.is_binary());
        commands::with_nested(&self.commands).iter().any(is_binary)
    }

    /// Whether an `extractHBaseCells` takes this column.
    pub(crate) fn reads_column(&self, column: &str) -> bool {
        let covers = |mappings: &[Mapping]| mappings.iter().any(|mapping| mapping.covers(column));
        self.commands.iter().any(|command| matches!(command, Command::ExtractCells(mappings) if covers(mappings)))
    }

    pub(crate) fn reads_cells(&self) -> bool {
        self.commands.iter().any(|command| matches!(command, Command::ExtractCells(_)))
    }

    pub(crate) fn charset(&self) -> Option<&'static encoding_rs::Encoding> {
        self.first_reader()?.charset
    }

    /// The records that become documents, of those that one gives. `knows` tells the fields of the index's schema.
    pub(crate) fn documents(&self, record: Record, knows: &dyn Fn(&str) -> bool) -> Result<Vec<Record>, String> {
        Execution::new(knows, None).documents(&self.commands, self.has_sink, record)
    }

    /// The same for a file's record, and the fields that the first reader has found in a piece of the file.
    pub(crate) fn documents_of_read(
        &self,
        file: Record,
        fields: ReadFields,
        knows: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Record>, String> {
        Execution::new(knows, Some(fields)).documents(&self.commands, self.has_sink, file)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn file(text: &str) -> tempfile::NamedTempFile {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        file
    }

    #[test]
    fn the_locator_is_the_sinks_or_else_the_sanitizers_and_is_not_saved() {
        let file = file(
            r#"SANITIZE : { sanitizeUnknownSolrFields { solrLocator { collection : first, solrHomeDir : home } } }
            LOAD : { loadSolr { solrLocator { collection : second, solrUrl : "http://me:secret@solr", batchSize : 9 } } }
            morphlines : [{ id : both, commands : [${SANITIZE}, ${LOAD}] }, { id : one, commands : [${SANITIZE}] }]"#,
        );
        let SolrLocator { collection, zk_host, solr_url, solr_home_dir } =
            Morphline::load(file.path(), "").unwrap().locator();
        assert_eq!(
            json!([collection, zk_host, solr_url, solr_home_dir]),
            json!(["second", null, "http://me:secret@solr", null])
        );
        assert_eq!(Morphline::load(file.path(), "one").unwrap().locator().solr_home_dir.as_deref(), Some("home"));
        let saved = Json::from(Morphline::load(file.path(), "").unwrap());
        assert_eq!(saved, json!([{"sanitizeUnknownSolrFields": {}}, {"loadSolr": {}}]));
    }

    #[test]
    fn variables_override_the_file_and_the_sanitizer_asks_the_schema() {
        let file = file(
            r#"PREFIX : null
            morphlines : [{ commands : [
                { setValues { known : 1, other : 2, file_name : 3 } }
                { sanitizeUnknownSolrFields { renameToPrefix : ${PREFIX} } }
            ] }]"#,
        );
        let names = |variables: &[(String, String)]| {
            let morphline = Morphline::load_with(file.path(), "", variables).unwrap();
            let documents = morphline.documents(Record::default(), &|name| name == "known").unwrap();
            documents[0].0.keys().cloned().collect::<Vec<_>>()
        };
        assert_eq!(names(&[]), ["known"]);
        assert_eq!(names(&[("PREFIX".into(), "x_".into())]), ["known", "x_other"]);
    }
}
