//! The tables and the record that an experiment leaves as files.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};

use super::file::Design;
use super::{Study, SystemOutcome};
use crate::error::{Error, Result};
use crate::eval::Comparison;
use crate::report::{Overview, TableFormat, TableStyle, per_topic_csv, render};
use crate::store::write_atomically;

const FORMATS: [(&str, TableFormat); 5] = [
    ("results.txt", TableFormat::Text),
    ("results.md", TableFormat::Markdown),
    ("results.tex", TableFormat::Latex),
    ("results.csv", TableFormat::Csv),
    ("results.json", TableFormat::Json),
];
const MAIN_TABLE: &str = "table.tex";

/// One data set's tables can stand in a paper beside the main one, so they have a label and a caption of their own.
pub(super) fn style_for(design: &Design, style: &TableStyle) -> TableStyle {
    let mut own = style.clone();
    if !design.name.is_empty() {
        own.caption = design.label.clone();
        own.is_wide = false;
        if !own.label.is_empty() {
            own.label += &format!("-{}", design.name.replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
        }
    }
    own
}

impl Study {
    /// The text of each of a comparison's topics.
    pub(super) fn queries(&self, comparison: &Comparison) -> Vec<&str> {
        let texts: HashMap<_, _> =
            self.topics.iter().map(|topic| (self.qrels.judged_id(&topic.id), &*topic.text)).collect();
        comparison.topics.iter().map(|id| texts[&Some(id.as_str())]).collect()
    }

    fn record(&self) -> Value {
        let system = |number: usize| {
            let system = &self.design.systems[number];
            let SystemOutcome { run, made, is_reused } = &self.outcomes[number];
            json!({
                "name": system.name,
                "label": system.label,
                "settings": system.home.properties.given(),
                "parameters": self.ranking_parameters(number),
                "run": run.to_string_lossy(),
                "sha256": made.files[0],
                "reused": is_reused,
                "tuning": made.tuning,
                "tuned_on": self.transfers.get(&system.name),
            })
        };
        json!({
            "version": env!("CARGO_PKG_VERSION"),
            "program": self.program,
            "inputs": self.digests.own,
            "settings": self.design.home.properties.given(),
            "protocol": self.protocol,
            "systems": Vec::from_iter((0..self.outcomes.len()).map(system)),
            "notes": self.notes,
        })
    }
}

fn write_json(folder: &Path, record: &Value) -> Result<()> {
    write_atomically(&folder.join("record.json"), &serde_json::to_vec_pretty(record).map_err(Error::invalid)?)
}

pub(super) fn write_record(study: &Study) -> Result<()> {
    write_json(&study.design.folder(), &study.record())
}

pub(super) fn write_tables(study: &Study, comparison: &Comparison, style: &TableStyle) -> Result<()> {
    let folder = study.design.folder();
    for (name, format) in FORMATS {
        write_atomically(&folder.join(name), render(comparison, format, style, true)?.as_bytes())?;
    }
    write_atomically(&folder.join(MAIN_TABLE), render(comparison, TableFormat::Latex, style, false)?.as_bytes())?;
    write_atomically(&folder.join("per-topic.csv"), per_topic_csv(comparison, &study.queries(comparison))?.as_bytes())
}

pub(super) fn write_overview(output: &Path, overview: &Overview, style: &TableStyle, studies: &[Study]) -> Result<()> {
    for (name, format) in FORMATS.into_iter().chain([(MAIN_TABLE, TableFormat::Latex)]) {
        write_atomically(&output.join(name), overview.render(format, style)?.as_bytes())?;
    }
    // It would be of the time when the file had only one data set.
    crate::store::files::remove(&output.join("per-topic.csv"))?;
    let records: serde_json::Map<_, _> =
        studies.iter().map(|study| (study.design.name.clone(), study.record())).collect();
    write_json(output, &json!({"datasets": records}))
}
