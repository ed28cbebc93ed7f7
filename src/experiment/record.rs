//! The `.settings` file beside a run: how it was made, and which topics were asked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use java_properties::PropertiesWriter;

use super::evaluate::eval_path;
use crate::config::{Properties, keys};
use crate::error::{Error, Result};
use crate::index::Index;
use crate::input;
use crate::output::Output;
use crate::store::{AtomicFile, files};
use crate::topics::Topic;

const INDEX_NOTE: &str = "indexref:";
const TOPIC_IDS: &str = "# topic ids:";

pub(super) fn path_for(run: &Path) -> PathBuf {
    run.with_added_extension("settings")
}

/// How a run was made.
#[derive(Default)]
pub(super) struct RunSettings {
    pub(super) properties: BTreeMap<String, String>,
    pub(super) notes: Vec<String>,
    /// The topics that were asked, if that is known.
    pub(super) topics: Option<Vec<String>>,
}

impl RunSettings {
    pub(super) fn of_batch(
        properties: &Properties,
        index: &Index,
        topics: &[Topic],
        started: SystemTime,
    ) -> Result<Self> {
        let analysis = &index.schema().analysis;
        let milliseconds =
            |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis();
        let mut notes: Vec<String> =
            topics.iter().map(|topic| format!("topicfile: {}", topic.file.display())).collect();
        notes.dedup();
        notes.push(format!("{INDEX_NOTE}{}", index.location().manifest().display()));
        notes.push(format!("index tokeniser: {}", serde_json::to_string(&analysis.tokeniser).map_err(Error::invalid)?));
        notes.push(format!(
            "index termpipelines: {} ({} stop words)",
            analysis.term_filters.join(","),
            analysis.stopwords.len()
        ));
        if let Some(model) = properties.used().get(keys::MODEL.name) {
            notes.push(format!("control: wmodel={model}"));
        }
        notes.extend(properties.controls().map(|(name, value)| format!("control: {name}={value}")));
        notes.push(format!("run started at: {}", milliseconds(started)));
        notes.push(format!("run finished at {}", milliseconds(SystemTime::now())));
        Ok(Self {
            properties: properties.used(),
            notes,
            topics: Some(topics.iter().map(|topic| topic.id.clone()).collect()),
        })
    }

    /// Forgets a property whose value differed from topic to topic.
    pub(super) fn forget(&mut self, name: &str) {
        let control = format!("control: {}=", if name == keys::MODEL.name { "wmodel" } else { name });
        self.notes.retain(|note| !note.starts_with(&control) && !note.starts_with(&format!("control: {name}=")));
        self.properties.remove(name);
    }

    fn text(&self, run: &Path) -> Result<Vec<u8>> {
        let comment = |text: &str| format!("# {}\n", text.replace(char::is_control, " ")).into_bytes();
        let mut text = comment(&format!(
            "Settings of Patterdale {} generated for run {}",
            env!("CARGO_PKG_VERSION"),
            run.display()
        ));
        let mut writer = PropertiesWriter::new_with_encoding(&mut text, encoding_rs::UTF_8);
        for (name, value) in &self.properties {
            writer.write(name, value).map_err(|cause| Error::invalid(cause.to_string()))?;
        }
        writer.finish().map_err(|cause| Error::invalid(cause.to_string()))?;
        text.extend(self.notes.iter().flat_map(|note| comment(note)));
        text.extend(self.topics.iter().flat_map(|ids| format!("{TOPIC_IDS} {}\n", ids.join(" ")).into_bytes()));
        Ok(text)
    }
}

/// Gives a run its name, and puts its record beside it.
pub(super) fn commit_run(mut output: Output, record: Option<RunSettings>) -> Result<()> {
    output.flush()?;
    let Some(run) = output.file().map(Path::to_owned) else { return output.commit() };
    let mut settings = None;
    if let Some(record) = record {
        settings.insert(AtomicFile::create(&path_for(&run))?).write(&record.text(&run)?)?;
    }
    // What described an earlier run of this name must not outlive it.
    let stale = [path_for(&run), eval_path(&run)].into_iter().chain(super::Tuning::paths_for(&run));
    for stale in stale {
        files::remove(&stale)?;
    }
    output.commit()?;
    settings.map_or(Ok(()), AtomicFile::commit)
}

/// The value that a property had when a run was made, if it has a record.
pub(super) fn recorded(run: &Path, name: &str) -> Result<Option<String>> {
    let path = path_for(run);
    if !path.exists() {
        return Ok(None);
    }
    Ok(crate::config::read_pairs(&path)?.into_iter().find(|own| own.name == name).map(|own| own.value))
}

/// The properties that a run was made with, over those of `home`, and its index. `None` if it has no record of a retrieval.
#[cfg(feature = "plots")]
pub(super) fn recorded_retrieval(
    run: &Path,
    home: &crate::config::Home,
) -> Result<Option<(crate::config::Home, PathBuf)>> {
    use crate::config::{Origin, declared, parse_pairs};
    let path = path_for(run);
    if !path.exists() {
        return Ok(None);
    }
    let text = input::read_text(&path, encoding_rs::UTF_8)?;
    let Some(index) = text.lines().find_map(|line| line.strip_prefix("# ")?.strip_prefix(INDEX_NOTE)) else {
        return Ok(None);
    };
    let mut home = home.clone();
    for own in parse_pairs(&path, &text)? {
        if declared(&own.name).is_none_or(|row| row.group != "Folders and files") {
            home.properties
                .set(&own.name, &own.value, Origin::File)
                .map_err(|error| Error::at(&path, own.line, error))?;
        }
    }
    // The record has the default of the one, even where the other overrode it.
    let processed = home.properties.get(&keys::TOPIC_PROCESS);
    let mut skipped = home.properties.get(&keys::TOPIC_SKIP);
    skipped.retain(|tag| !processed.iter().any(|other| other.eq_ignore_ascii_case(tag)));
    home.properties.set(keys::TOPIC_SKIP.name, &skipped.join(","), Origin::File)?;
    Ok(Some((home, index.into())))
}

/// The topics that a run was asked, if it has a record of them.
pub(super) fn topics_asked(run: &Path) -> Result<Option<Vec<String>>> {
    // A run that was compressed afterwards keeps its record.
    let Some(path) = [path_for(run), run.with_extension("settings")].into_iter().find(|path| path.exists()) else {
        return Ok(None);
    };
    let text = input::read_text(&path, encoding_rs::UTF_8)?;
    Ok(text
        .lines()
        .find_map(|line| line.strip_prefix(TOPIC_IDS))
        .map(|ids| ids.split_whitespace().map(String::from).collect()))
}
