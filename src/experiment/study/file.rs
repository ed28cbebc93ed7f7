//! The experiment file: Java properties that name the data and the systems.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::datasets::DatasetLines;
use super::names::{OWN, TUNE_ON, check_name, set};
use super::system::{System, SystemSource};
use crate::config::{Home, Origin, Properties, PropertyLine, keys};
use crate::error::{Error, Result, unknown};
use crate::experiment::Grid;
use crate::input::table::split_outside_brackets;
use crate::terrier;

/// The experiment on one data set.
pub(super) struct Design {
    /// The data set's, which is empty if the file names none.
    pub(super) name: String,
    pub(super) label: String,
    /// Whether it is in the tables, and not only for tuning.
    pub(super) is_reported: bool,
    /// The settings that all systems start from.
    pub(super) home: Home,
    pub(super) collection: Vec<PathBuf>,
    pub(super) index: Option<PathBuf>,
    /// The whole experiment's folder.
    pub(super) output: PathBuf,
    /// The names of the table's rows. Those that have a run only on other data sets are not among `systems`.
    pub(super) listed: Vec<String>,
    pub(super) systems: Vec<System>,
}

/// A line `system.SYSTEM.KEY = VALUE`.
struct SystemLine<'a> {
    line: u64,
    system: &'a str,
    key: &'a str,
    value: &'a str,
}

/// Whether a system has no lines, other than a label.
fn is_bare(name: &str, lines: &[SystemLine]) -> bool {
    !lines.iter().any(|line| line.system == name && line.key != "label")
}

/// The systems that only other data sets describe, and their fusions. The baseline is never one.
fn absent_from<'a>(
    dataset: &DatasetLines,
    listed: &'a [String],
    lines: &[SystemLine],
    shared: &Properties,
) -> Vec<&'a str> {
    let mut absent = Vec::new();
    for name in listed.iter().skip(1) {
        let is_elsewhere =
            dataset.particular_systems.contains(name) && terrier::check_model_name(name, shared).is_err();
        let fused = lines.iter().filter(|line| line.system == name && line.key == "fuse");
        let lacks_a_part = fused.flat_map(|line| split_outside_brackets(line.value)).any(|part| absent.contains(&part));
        if is_bare(name, lines) && is_elsewhere || lacks_a_part {
            absent.push(name.as_str());
        }
    }
    absent
}

/// The systems that run the shared model just as it is.
fn on_shared_model<'a>(names: &'a [String], lines: &[SystemLine], shared: &Properties) -> Vec<&'a String> {
    let model = shared.clone().model();
    let has_it = |name: &str| name == model || terrier::check_model_name(name, shared).is_err();
    names.iter().filter(|name| is_bare(name, lines) && has_it(name)).collect()
}

/// The names of the systems that are tuned on a data set, and of those that they fuse.
fn tuned_on(dataset: &str, names: &[String], lines: &[PropertyLine]) -> Vec<String> {
    let value = |name: &str| lines.iter().find(|line| line.name == name).map(|line| line.value.as_str());
    let mut needed: Vec<&str> = Vec::new();
    for name in names.iter().rev() {
        let prefix = format!("system.{name}.");
        let asks_to_tune = |line: &PropertyLine| {
            let own = line.name.strip_prefix(&prefix);
            own.is_some_and(|own| {
                own.starts_with("grid.") || line.value == terrier::TO_LEARN && own.ends_with(".weights")
            })
        };
        let shared = value(TUNE_ON).filter(|_| lines.iter().any(asks_to_tune));
        if value(&format!("{prefix}{TUNE_ON}")).or(shared) == Some(dataset) || needed.contains(&name.as_str()) {
            needed.push(name);
            needed.extend(value(&format!("{prefix}fuse")).into_iter().flat_map(split_outside_brackets));
        }
    }
    names.iter().filter(|name| needed.contains(&name.as_str())).cloned().collect()
}

impl Design {
    /// The folder of its runs, tables and plots.
    pub(super) fn folder(&self) -> PathBuf {
        if self.name.is_empty() { self.output.clone() } else { self.output.join("datasets").join(&self.name) }
    }

    /// The number of the system with this name, if it is run on this data set.
    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.systems.iter().position(|system| system.name == name)
    }

    /// Reads the lines of the file at `path`. `arguments` override what they set for all systems.
    pub(super) fn read(path: &Path, dataset: &DatasetLines, arguments: &[(String, String)]) -> Result<Self> {
        let mut properties = Properties::default();
        let mut own = HashMap::new();
        let mut of_systems = Vec::new();
        for PropertyLine { line, name, value } in &dataset.lines {
            if let Some((system, key)) = name.strip_prefix("system.").and_then(|rest| rest.split_once('.')) {
                of_systems.push(SystemLine { line: *line, system, key, value });
            } else if OWN.contains(&&**name) {
                own.insert(name.as_str(), value.as_str());
            } else {
                let origin = if name == keys::TOPIC_PROCESS.name { Origin::Argument } else { Origin::File };
                set(&mut properties, name, value, origin).map_err(|error| Error::at(path, *line, error))?;
            }
        }
        for (name, value) in arguments {
            if [TUNE_ON, "datasets"].contains(&name.as_str()) {
                return Err(Error::invalid(format!("{name} can be set only in the experiment's file")));
            } else if OWN.contains(&&**name) {
                own.insert(name, value);
            } else {
                set(&mut properties, name, value, Origin::Argument)?;
            }
        }

        let mut names: Vec<String> =
            own.get("systems").into_iter().flat_map(|list| split_outside_brackets(list)).map(String::from).collect();
        for &SystemLine { line, system, .. } in &of_systems {
            if names.iter().any(|name| name == system) {
                continue;
            }
            if own.contains_key("systems") {
                return Err(Error::at(path, line, unknown("system", system, names.iter().map(String::as_str))));
            }
            names.push(system.into());
        }
        if !dataset.is_reported {
            names = tuned_on(&dataset.name, &names, &dataset.lines);
        }
        let listed = names.clone();
        let home = Home::new(Path::new(""), properties);
        let absent = absent_from(dataset, &listed, &of_systems, &home.properties);
        names.retain(|name| !absent.contains(&name.as_str()));
        let inheriting = on_shared_model(&names, &of_systems, &home.properties);
        let mut systems = Vec::new();
        for (number, name) in names.iter().enumerate() {
            check_name("system", name, &names[..number]).map_err(|error| Error::in_file(path, error))?;
            let mut system = System {
                name: name.clone(),
                label: name.clone(),
                source: SystemSource::Retrieval(Grid::default()),
                home: home.clone(),
                tunes_on: None,
            };
            for &SystemLine { line, key, value, .. } in of_systems.iter().filter(|own| own.system == name) {
                system.set(key, value, &names[..number]).map_err(|error| Error::at(path, line, error))?;
            }
            system.load_formulas()?;
            // A bare name has the shared model. Were that already in the table, a slip would put it there again.
            let has_lines = !is_bare(name, &of_systems);
            let may_inherit = has_lines || inheriting.iter().all(|&other| other == name);
            let may_take_presets = has_lines || number == 0;
            system.settle_model(may_inherit, may_take_presets).map_err(|error| Error::in_file(path, error))?;
            system.settle_tuning(dataset, own.get(TUNE_ON).copied()).map_err(|error| Error::in_file(path, error))?;
            systems.push(system);
        }
        if own.contains_key(TUNE_ON) && absent.is_empty() && !systems.iter().any(System::is_tuned) {
            return Err(Error::in_file(
                path,
                "tune.on has no effect, since no system has a grid; add one, or remove it",
            ));
        }

        let collection: Vec<PathBuf> = own
            .get("collection")
            .into_iter()
            .flat_map(|list| split_outside_brackets(list))
            .map(PathBuf::from)
            .collect();
        let needs_index = systems.iter().any(|system| matches!(system.source, SystemSource::Retrieval(_)));
        let problem = match (collection.is_empty(), own.get("index")) {
            _ if systems.is_empty() => "it has no systems; add a line such as `systems = BM25, DPH`",
            _ if home.properties.origin(&keys::TOPICS).is_none() => "it has no topics; add `topics = FILE`",
            _ if home.properties.origin(&keys::QRELS).is_none() => "it has no judgments; add `qrels = FILE`",
            (true, None) if needs_index => "it has no documents; add `collection = FOLDER`, or `index = FOLDER`",
            (false, Some(_)) => "it has both a collection and an index; keep one",
            (_, index) => {
                let output = own.get("output").map_or_else(|| path.with_extension("results"), PathBuf::from);
                let output = crate::store::path_from(&output);
                return Ok(Self {
                    name: dataset.name.clone(),
                    label: dataset.label.clone(),
                    is_reported: dataset.is_reported,
                    listed,
                    home,
                    collection,
                    index: index.map(PathBuf::from),
                    output,
                    systems,
                });
            }
        };
        if dataset.name.is_empty() {
            return Err(Error::in_file(path, problem));
        }
        Err(Error::in_file(path, format!("for the data set {}, {problem}", dataset.name)))
    }
}
