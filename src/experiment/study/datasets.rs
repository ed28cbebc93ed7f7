//! An experiment file's lines, sorted into those of each data set.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::names::{TUNE_ON, check_name, long_name};
use crate::config::{PropertyLine, declared, keys, parse_pairs};
use crate::error::{Error, Result, excerpt, unknown};
use crate::input;
use crate::input::table::split_outside_brackets;

const LIST: &str = "datasets";

/// The file as it reads for one data set: its own lines in place of the shared ones.
pub(super) struct DatasetLines {
    /// Empty if the file names no data sets.
    pub(super) name: String,
    pub(super) label: String,
    /// Whether it is in the tables, and not only for tuning.
    pub(super) is_reported: bool,
    pub(super) lines: Vec<PropertyLine>,
    /// The names of those that are its own.
    pub(super) own: Vec<String>,
    /// The systems that any data set has lines of its own for.
    pub(super) particular_systems: Vec<String>,
}

/// Doubles the backslashes in the maths of labels and captions, where `\beta` would otherwise be read as `beta`.
fn with_maths_escaped(text: &str) -> String {
    static LINE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\s*\S+\.(label|caption)\s*[=:].*").expect("it is valid"));
    static FORMULA: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$[^$]*\$").expect("it is valid"));
    let doubled = |formula: &Captures| formula[0].replace(r"\\", r"\").replace('\\', r"\\");
    LINE.replace_all(text, |line: &Captures| FORMULA.replace_all(&line[0], doubled).into_owned()).into_owned()
}

fn check_repeats(path: &Path, lines: &[PropertyLine]) -> Result<()> {
    let mut seen = HashMap::new();
    for PropertyLine { line, name, .. } in lines {
        if let Some(first) = seen.insert(long_name(name), line) {
            return Err(Error::at(path, *line, format!("{} is already set at line {first}; keep one", excerpt(name))));
        }
    }
    Ok(())
}

/// Whether one table could not be true of data sets that differed in a setting.
fn must_be_shared(name: &str) -> bool {
    let may_differ = [keys::MEASURES.name, keys::DROP_SELF_MATCHES.name, keys::FOLDS.name];
    let is_of_tables = declared(&long_name(name)).is_some_and(|row| {
        ["eval.", "table."].iter().any(|start| row.name.starts_with(start)) && !may_differ.contains(&row.name)
    });
    is_of_tables || ["systems", "output", LIST].contains(&name) || name.ends_with(".label") || name.ends_with(TUNE_ON)
}

fn overrides(own: &str, shared: &str) -> bool {
    let is_documents = |name| ["collection", "index"].contains(&name);
    long_name(own) == long_name(shared) || is_documents(own) && is_documents(shared)
}

impl DatasetLines {
    fn new(path: &Path, name: &str, shared: &[PropertyLine], mut own: Vec<PropertyLine>) -> Result<Self> {
        check_repeats(path, &own)?;
        let label = own.extract_if(.., |own| own.name == "label").next().map_or(name.into(), |label| label.value);
        if let Some(line) = own.iter().find(|own| must_be_shared(&own.name)) {
            let problem = format!("{} must be the same for all data sets; set it without dataset.{name}", line.name);
            return Err(Error::at(path, line.line, problem));
        }
        let mut lines = Vec::from(shared);
        lines.retain(|line| !own.iter().any(|own| overrides(&own.name, &line.name)));
        let names = own.iter().map(|own| own.name.clone()).collect();
        lines.extend(own);
        lines.sort_by_key(|line| line.line);
        Ok(Self { name: name.into(), label, is_reported: true, lines, own: names, particular_systems: Vec::new() })
    }
}

pub(super) fn read(path: &Path) -> Result<Vec<DatasetLines>> {
    let text = input::read_text(path, encoding_rs::UTF_8)?;
    let mut shared = Vec::new();
    let mut groups: Vec<(String, Vec<PropertyLine>)> = Vec::new();
    for line in parse_pairs(path, &with_maths_escaped(&text))? {
        let Some((dataset, name)) = line.name.strip_prefix("dataset.").and_then(|rest| rest.split_once('.')) else {
            shared.push(line);
            continue;
        };
        let own = PropertyLine { name: name.into(), ..line.clone() };
        match groups.iter_mut().find(|(name, _)| name == dataset) {
            Some((_, lines)) => lines.push(own),
            None => groups.push((dataset.into(), vec![own])),
        }
    }
    check_repeats(path, &shared)?;
    let list = shared.extract_if(.., |line| line.name == LIST).next();
    let defined = Vec::from_iter(groups.iter().map(|(name, _)| name.as_str()));
    let reported = list.as_ref().map_or(defined.clone(), |list| split_outside_brackets(&list.value).collect());
    let tuning_lines =
        Vec::from_iter(shared.iter().filter(|line| line.name == TUNE_ON || line.name.ends_with(".tune.on")));
    let listed = list.iter().flat_map(|list| reported.iter().map(|&name| (list.line, name)));
    let mut names: Vec<&str> = Vec::new();
    for (line, name) in listed.chain(tuning_lines.iter().map(|line| (line.line, line.value.as_str()))) {
        if !defined.contains(&name) {
            let cure = format!("there is no data set '{0}'; add dataset.{0}.topics and its other lines", excerpt(name));
            let problem = if defined.is_empty() { cure } else { unknown("data set", name, defined.iter().copied()) };
            return Err(Error::at(path, line, problem));
        }
    }
    if groups.is_empty() {
        return Ok(vec![DatasetLines::new(path, "", &shared, Vec::new())?]);
    }
    if reported.is_empty() {
        return Err(Error::in_file(path, "`datasets` names none; list those of the table, or remove the line"));
    }
    let own_lines = groups.iter().flat_map(|(_, lines)| lines);
    let particular = Vec::from_iter(
        own_lines.filter_map(|line| Some(line.name.strip_prefix("system.")?.split_once('.')?.0.to_owned())),
    );
    let mut datasets = Vec::new();
    for &name in reported.iter().chain(defined.iter().filter(|name| !reported.contains(name))) {
        let own = groups.iter().filter(|(own, _)| own == name).flat_map(|(_, lines)| lines.clone()).collect::<Vec<_>>();
        let is_reported = reported.contains(&name);
        if !is_reported && !tuning_lines.iter().any(|line| line.value == name) {
            return Err(Error::at(path, own[0].line, unknown("data set", name, reported.iter().copied())));
        }
        check_name("data set", name, &names).map_err(|error| Error::in_file(path, error))?;
        names.push(name);
        datasets.push(DatasetLines {
            is_reported,
            particular_systems: particular.clone(),
            ..DatasetLines::new(path, name, &shared, own)?
        });
    }
    Ok(datasets)
}
