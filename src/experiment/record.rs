//! The `.settings` file beside a run: how it was made, and which topics were asked.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use java_properties::PropertiesWriter;

use crate::config::{Properties, keys};
use crate::error::{Error, Result};
use crate::index::Index;
use crate::query::topics::Topic;
use crate::store::input;

const TOPIC_IDS: &str = "# topic ids:";

pub(super) fn path_for(run: &Path) -> PathBuf {
    run.with_added_extension("settings")
}

pub(super) fn describe(
    run: &Path,
    properties: &Properties,
    index: &Index,
    topics: &[Topic],
    started: SystemTime,
) -> Result<Vec<u8>> {
    let comment = |text: String| format!("# {}\n", text.replace(char::is_control, " ")).into_bytes();
    let mut text =
        comment(format!("Settings of Patterdale {} generated for run {}", env!("CARGO_PKG_VERSION"), run.display()));
    let mut writer = PropertiesWriter::new_with_encoding(&mut text, encoding_rs::UTF_8);
    for (name, value) in properties.used() {
        writer.write(&name, &value).map_err(Error::invalid)?;
    }
    writer.finish().map_err(Error::invalid)?;

    let analysis = &index.schema().analysis;
    let milliseconds = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis();
    let mut notes: Vec<String> = topics.iter().map(|topic| format!("topicfile: {}", topic.file.display())).collect();
    notes.dedup();
    notes.push(format!("indexref:{}", index.location().manifest().display()));
    notes.push(format!("index tokeniser: {}", serde_json::to_string(&analysis.tokeniser).map_err(Error::invalid)?));
    notes.push(format!("index termpipelines: {} ({} stop words)", analysis.stages.join(","), analysis.stopwords.len()));
    notes.push(format!("control: wmodel={}", properties.get(&keys::MODEL)));
    notes.extend(properties.controls().map(|(name, value)| format!("control: {name}={value}")));
    notes.push(format!("run started at: {}", milliseconds(started)));
    notes.push(format!("run finished at {}", milliseconds(SystemTime::now())));
    text.extend(notes.into_iter().flat_map(comment));
    text.extend(
        format!("{TOPIC_IDS} {}\n", topics.iter().map(|topic| topic.id.as_str()).collect::<Vec<_>>().join(" ")).bytes(),
    );
    Ok(text)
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
