//! The tags and file names of runs.

use std::fs;
use std::hash::BuildHasher;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{Grid, java_double};
use crate::config::{Home, Properties, keys, main_name, short_name};
use crate::error::{Error, IoContext, Result, choose, excerpt};
use crate::pipeline::{Expand, Expansion};
use crate::store::lock_file;

/// A tag is part of a file's name.
const LONGEST_PIPELINE_TAG: usize = 100;

/// Whose way of naming runs to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Naming {
    /// The model's name as typed, such as `BM25`.
    Terrier5,
    /// The model's name and its main parameter, such as `BM25b0.75`.
    Terrier4,
}

impl Naming {
    /// The last column of the run.
    pub(super) fn tag(self, properties: &Properties, feedback: Option<&Expand>) -> Result<String> {
        let mut tag = self.first_pass_tag(properties, feedback)?;
        if properties.get(&keys::RUN_TAG).is_empty() {
            let is_dense_feedback = feedback.is_none()
                && properties.get(&keys::PIPELINE).is_empty()
                && properties.clone().get(&keys::EXPAND);
            for stage in is_dense_feedback.then_some("qe").into_iter().chain(crate::terrier::added_stages(properties)) {
                tag += &format!("_{stage}");
            }
        }
        Ok(tag)
    }

    fn first_pass_tag(self, properties: &Properties, feedback: Option<&Expand>) -> Result<String> {
        let mut tag = self.model_tag(properties)?;
        let Some(feedback) = feedback else { return Ok(tag) };
        if self == Self::Terrier4 && feedback.expansion.is_divergence() {
            let beta = if properties.get(&keys::PARAMETER_FREE) {
                "free".into()
            } else {
                java_double(properties.get(&keys::ROCCHIO_BETA))
            };
            tag += &format!("_{}b{beta}", short_name(&properties.get(&keys::EXPANSION_MODEL)));
        }
        // Terrier's suffix names none of its own models.
        let method = match feedback.expansion {
            own if own.is_rm3() => "_RM3",
            Expansion::Rocchio { .. } => "_Rocchio",
            _ => "",
        };
        let source = if feedback.judgments.is_some() { "qrels".into() } else { format!("d_{}", feedback.documents) };
        Ok(format!("{tag}{method}_{source}_t_{}", feedback.terms))
    }

    /// The tag of a run whose parameters differ from fold to fold, and so cannot be shown.
    pub(super) fn tuned_tag(self, properties: &Properties, grid: &Grid) -> Result<String> {
        let is_tuned = |key: &str| grid.axes.iter().any(|(name, _)| main_name(name) == key);
        let is_usual = properties.get(&keys::PIPELINE).is_empty();
        let expands = is_usual && properties.get(&keys::EXPAND) && !is_tuned(keys::EXPAND.name);
        Ok(match Self::Terrier5.model_tag(properties)? {
            given if !properties.get(&keys::RUN_TAG).is_empty() => given,
            _ if is_tuned(keys::MODEL.name) || is_tuned(keys::PIPELINE.name) => "tuned".into(),
            model => format!("{model}{}_tuned", if expands { "_qe" } else { "" }),
        })
    }

    fn model_tag(self, properties: &Properties) -> Result<String> {
        let given = tag_or(properties, "")?;
        if !given.is_empty() {
            return Ok(given);
        }
        let stages = properties.get(&keys::PIPELINE);
        if !stages.is_empty() {
            let words = stages.split(|c: char| !c.is_alphanumeric() && c != '+').filter(|word| !word.is_empty());
            let mut tag = words.collect::<Vec<_>>().join("_");
            tag.truncate(tag.floor_char_boundary(LONGEST_PIPELINE_TAG));
            return Ok(tag);
        }
        let model = crate::terrier::model_tag(&properties.model(), properties);
        if self == Self::Terrier5 {
            return Ok(model);
        }
        let (label, key) = match short_name(&model) {
            "BM25" => ("b", &keys::BM25_B),
            "Hiemstra_LM" => ("", &keys::HIEMSTRA_LAMBDA),
            "PL2" | "InL2" | "InB2" | "IFB2" | "BB2" | "In_expB2" | "In_expC2" | "DFR_BM25" | "LGD" => {
                ("c", &keys::DFR_C)
            }
            _ if model.contains('(') => return Ok(model),
            name => return Ok(name.into()),
        };
        Ok(format!("{}{label}{}", short_name(&model), java_double(properties.get_or_c(key)?)))
    }
}

/// The tag that `properties` give, or else `default`.
pub(super) fn tag_or(properties: &Properties, default: &str) -> Result<String> {
    let given = properties.get(&keys::RUN_TAG);
    if given.contains(char::is_whitespace) {
        let problem = "has white space in it, which would add a column to the run";
        return Err(Error::invalid(format!("trec.runtag '{}' {problem}", excerpt(&given))));
    }
    Ok(if given.is_empty() { default.into() } else { given })
}

/// Whether this system keeps a character out of a file's name.
fn is_barred_from_names(c: char) -> bool {
    std::path::is_separator(c) || cfg!(windows) && r#"<>:"|?*"#.contains(c)
}

/// The file for a new run, or `None` for standard output. Takes the next number if it needs one.
pub(super) fn run_path(home: &Home, tag: &str) -> Result<Option<PathBuf>> {
    let properties = &home.properties;
    match properties.get(&keys::RUN_FILE).as_str() {
        "" => {}
        "-" => return Ok(None),
        name => return Ok(Some(home.in_results(name))),
    }
    let folder = home.results();
    let suffix = properties.get(&keys::RUN_SUFFIX);
    let is_random = choose("counter type", &properties.get(&keys::COUNTER), &[("sequential", false), ("random", true)])
        .map_err(Error::invalid)?;
    fs::create_dir_all(&folder).failed_to("create", &folder)?;
    loop {
        let number = if is_random { random_number() } else { next_number(&folder.join("querycounter"))?.to_string() };
        let path = folder.join(format!("{}_{number}{suffix}", tag.replace(is_barred_from_names, "_")));
        if !path.exists() {
            return Ok(Some(path));
        }
    }
}

fn random_number() -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    format!("{}-{}", now.as_secs(), std::hash::RandomState::new().hash_one(now) % 1000)
}

/// The counter holds the last number given out. Its lock keeps simultaneous runs apart.
fn next_number(counter: &Path) -> Result<i64> {
    let busy = || Error::in_file(counter, "another process is holding this counter; try again");
    let guard = lock_file(counter, Duration::from_secs(60))?.ok_or_else(busy)?;
    let mut file = guard.open(counter).failed_to("open", counter)?;
    let mut last = String::new();
    file.read_to_string(&mut last).failed_to("read", counter)?;
    let next =
        match last.trim() {
            "" => 0,
            text => {
                1 + i64::from(text.parse::<i32>().map_err(|_| {
                    Error::in_file(counter, "this should hold the last run's number; mend or delete it")
                })?)
            }
        };
    let text = format!("{next}\n");
    file.rewind()
        .and_then(|()| file.write_all(text.as_bytes()))
        .and_then(|()| file.set_len(text.len() as u64))
        .failed_to("write", counter)?;
    Ok(next)
}
