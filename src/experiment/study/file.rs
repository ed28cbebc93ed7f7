//! The experiment file: Java properties that name the data and the systems.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::datasets::DatasetLines;
use crate::config::{
    Home, Origin, Properties, PropertyLine, could_be_parameter, declared, is_for_indexing, keys, main_name,
};
use crate::error::{Error, Result, excerpt, nearest, problem, unknown};
use crate::experiment::Grid;
use crate::input::table::split_outside_brackets;
use crate::terrier;

/// Short names for properties.
const SHORT: [(&str, &str); 6] = [
    ("topics", keys::TOPICS.name),
    ("qrels", keys::QRELS.name),
    ("measures", keys::MEASURES.name),
    ("model", keys::MODEL.name),
    ("features", keys::FEATURES.name),
    ("depth", keys::DEPTH.name),
];
pub(super) const TUNE_ON: &str = "tune.on";
const OWN: [&str; 5] = ["collection", "index", "systems", "output", TUNE_ON];

/// Where a system's run comes from.
pub(super) enum SystemSource {
    /// Retrieval, tuned if the grid has any axes.
    Retrieval(Grid),
    /// A run that something else made.
    File(PathBuf),
    /// The fusion of earlier systems, by their numbers.
    Fusion(Vec<usize>),
}

impl SystemSource {
    /// What the settings alone do not show.
    pub(super) fn describe(&self, systems: &[System]) -> Option<String> {
        match self {
            Self::Retrieval(grid) => (!grid.axes.is_empty()).then(|| format!("tuned over {} points", grid.points())),
            Self::File(path) => Some(format!("the run {}", path.display())),
            Self::Fusion(parts) => Some(format!(
                "fusion of {}",
                Vec::from_iter(parts.iter().map(|&part| &*systems[part].label)).join(" and ")
            )),
        }
    }
}

pub(super) struct System {
    pub(super) name: String,
    /// What tables call it.
    pub(super) label: String,
    pub(super) source: SystemSource,
    pub(super) home: Home,
    /// The data set that its parameters are chosen on, if that is another.
    pub(super) tunes_on: Option<String>,
}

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
    pub(super) systems: Vec<System>,
}

/// A name becomes part of paths, and must differ from the `earlier` ones on any file system.
pub(super) fn check_name(kind: &str, name: &str, earlier: &[impl AsRef<str>]) -> Result<()> {
    let is_unfit =
        name.is_empty() || name.contains(|c: char| c.is_whitespace() || c.is_control() || "./\\".contains(c));
    if is_unfit || earlier.iter().any(|earlier| earlier.as_ref().eq_ignore_ascii_case(name)) {
        let problem = "must be its own, with no space, dot or slash; a label can be anything";
        return Err(Error::invalid(format!("the {kind} name '{}' {problem}", excerpt(name))));
    }
    Ok(())
}

pub(super) fn long_name(name: &str) -> Cow<'_, str> {
    main_name(SHORT.iter().find(|short| short.0 == name).map_or(name, |short| short.1))
}

/// An experiment's own names and any property can be set, but no other name: a slip would go unnoticed in a table.
fn set(properties: &mut Properties, name: &str, value: &str, origin: Origin) -> Result<()> {
    let name = &*long_name(name);
    let short = SHORT.iter().map(|short| short.0);
    if declared(name).is_none() {
        let meant = nearest(name, OWN.into_iter().chain(short).chain(["label", "run", "fuse", "datasets"]));
        let as_property =
            [format!("eval.{name}"), format!("fusion.{name}")].into_iter().find(|long| declared(long).is_some());
        // Whether a formula has this parameter is known once the systems are.
        if as_property.is_none() && could_be_parameter(name) && value.parse::<f64>().is_ok() {
            return properties.set(name, value, origin);
        }
        if let Some(meant) = as_property.as_deref().or(meant.filter(|meant| *meant != name)) {
            return Err(Error::invalid(format!("unknown setting '{}'; did you mean '{meant}'?", excerpt(name))));
        }
        return properties.set(name, value, Origin::Control);
    }
    if declared(name).is_some_and(|row| ["Folders and files", "Runs"].contains(&row.group))
        && ![keys::QRELS.name, keys::SHARE_FOLDER.name].contains(&name)
    {
        return Err(Error::invalid(format!(
            "{name} does not apply to an experiment, which names its own files; remove it"
        )));
    }
    properties.set(name, value, origin)
}

impl System {
    fn set(&mut self, name: &str, value: &str, earlier: &[String]) -> Result<()> {
        let is_plain = matches!(&self.source, SystemSource::Retrieval(grid) if grid.axes.is_empty());
        match (name, name.strip_prefix("grid."), &mut self.source) {
            ("label", ..) => self.label = value.into(),
            (TUNE_ON, ..) => self.tunes_on = Some(value.into()),
            ("run", ..) if is_plain => self.source = SystemSource::File(value.into()),
            ("fuse", ..) if is_plain => {
                let find = |part| {
                    let found = earlier.iter().position(|name| name == part);
                    found.ok_or_else(|| {
                        Error::invalid(unknown("earlier system", part, earlier.iter().map(String::as_str)))
                    })
                };
                self.source = SystemSource::Fusion(split_outside_brackets(value).map(find).collect::<Result<_>>()?);
            }
            (_, None, SystemSource::Retrieval(grid))
                if name == keys::LEARNED_WEIGHTS.name && value == terrier::TO_LEARN =>
            {
                grid.add(name, value)?
            }
            (_, Some(name), SystemSource::Retrieval(grid)) => grid.add(&long_name(name), value)?,
            ("run" | "fuse", ..) | (_, Some(_), _) => {
                return Err(Error::invalid("a system takes only one of run, fuse and grid"));
            }
            // As controls, these would have to apply to queries.
            _ if is_for_indexing(name) => set(&mut self.home.properties, name, value, Origin::Argument)?,
            _ => set(&mut self.home.properties, name, value, Origin::Control)?,
        }
        Ok(())
    }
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

    /// Reads the lines of the file at `path`. `arguments` override what they set for all systems.
    pub(super) fn read(path: &Path, dataset: &DatasetLines, arguments: &[(String, String)]) -> Result<Self> {
        let mut properties = Properties::default();
        let mut own = HashMap::new();
        let mut of_systems = Vec::new();
        for PropertyLine { line, name, value } in &dataset.lines {
            if let Some((system, name)) = name.strip_prefix("system.").and_then(|rest| rest.split_once('.')) {
                of_systems.push((*line, system, name, value));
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
        for &(line, system, ..) in &of_systems {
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
        let home = Home::new(Path::new(""), properties);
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
            for &(line, _, key, value) in of_systems.iter().filter(|setting| setting.1 == name) {
                system.set(key, value, &names[..number]).map_err(|error| Error::at(path, line, error))?;
            }
            system.load_formulas()?;
            system.settle_model().map_err(|error| Error::in_file(path, error))?;
            system.settle_tuning(dataset, own.get(TUNE_ON).copied()).map_err(|error| Error::in_file(path, error))?;
            systems.push(system);
        }
        if own.contains_key(TUNE_ON) && !systems.iter().any(System::is_tuned) {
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

impl System {
    fn is_tuned(&self) -> bool {
        match &self.source {
            SystemSource::Retrieval(grid) => !grid.axes.is_empty(),
            SystemSource::Fusion(_) => self.home.properties.text(keys::FUSION_WEIGHTS.name) == Some(terrier::TO_LEARN),
            SystemSource::File(_) => false,
        }
    }

    /// `shared` is the data set that systems are tuned on unless they name another.
    fn settle_tuning(&mut self, dataset: &DatasetLines, shared: Option<&str>) -> Result<()> {
        if self.tunes_on.is_some() && !self.is_tuned() {
            return Err(Error::invalid(format!(
                "system.{}.tune.on has no effect, since it has no grid; add one",
                self.name
            )));
        }
        let named = self.tunes_on.take().or(shared.filter(|_| self.is_tuned()).map(String::from));
        // On the data set that it is tuned on, it is cross-validated.
        self.tunes_on = named.filter(|name| *name != dataset.name && dataset.is_reported);
        Ok(())
    }

    /// It takes only those that it names, so that a change to another does not run it again.
    fn load_formulas(&mut self) -> Result<()> {
        let SystemSource::Retrieval(grid) = &self.source else { return Ok(()) };
        let mut said = Vec::from_iter(self.home.properties.given().into_values().map(String::from));
        said.extend(grid.axes.iter().flat_map(|(_, values)| values.clone()));
        said.push(self.name.clone());
        let etc = self.home.in_etc("");
        self.home.properties.load_formulas(&etc, |name| said.iter().any(|text| text.contains(name)))
    }

    /// A system that is named after a model uses it. Any other must be given one, or a pipeline.
    fn settle_model(&mut self) -> Result<()> {
        let SystemSource::Retrieval(grid) = &self.source else { return Ok(()) };
        let properties = &mut self.home.properties;
        let varies = |key: &str| grid.axes.iter().any(|(name, _)| name == key);
        let has_pipeline = properties.origin(&keys::PIPELINE).is_some() || varies(keys::PIPELINE.name);
        let has_formula = properties.origin(&keys::FORMULA).is_some() || varies(keys::FORMULA.name);
        let has_preset = properties.origin(&keys::PRESET).is_some();
        let needs_model = !varies(keys::MODEL.name) && !has_pipeline && !has_formula && !has_preset;
        let as_model = terrier::check_model_name(&self.name, properties);
        match (properties.origin(&keys::MODEL), as_model) {
            (Some(Origin::Control), _) => Ok(()),
            (_, Ok(_)) => properties.set(keys::MODEL.name, &self.name, Origin::Control),
            (None, Err(error)) if needs_model => {
                Err(Error::invalid(problem![error, format!(". Or set system.{}.model", self.name)]))
            }
            _ => Ok(()),
        }
    }
}
