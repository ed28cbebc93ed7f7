//! One system of an experiment, as its lines describe it.

use std::path::PathBuf;

use super::datasets::DatasetLines;
use super::names::{TUNE_ON, long_name, set};
use crate::config::{Home, Origin, is_for_indexing, keys};
use crate::error::{Error, Result, problem, unknown};
use crate::experiment::Grid;
use crate::input::table::split_outside_brackets;
use crate::terrier;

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

impl System {
    pub(super) fn set(&mut self, name: &str, value: &str, earlier: &[String]) -> Result<()> {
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

    pub(super) fn is_tuned(&self) -> bool {
        match &self.source {
            SystemSource::Retrieval(grid) => !grid.axes.is_empty(),
            SystemSource::Fusion(_) => self.home.properties.text(keys::FUSION_WEIGHTS.name) == Some(terrier::TO_LEARN),
            SystemSource::File(_) => false,
        }
    }

    /// `shared` is the data set that systems are tuned on unless they name another.
    pub(super) fn settle_tuning(&mut self, dataset: &DatasetLines, shared: Option<&str>) -> Result<()> {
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
    pub(super) fn load_formulas(&mut self) -> Result<()> {
        let SystemSource::Retrieval(grid) = &self.source else { return Ok(()) };
        let mut said = Vec::from_iter(self.home.properties.given().into_values().map(String::from));
        said.extend(grid.axes.iter().flat_map(|(_, values)| values.clone()));
        said.push(self.name.clone());
        let etc = self.home.in_etc("");
        self.home.properties.load_formulas(&etc, |name| said.iter().any(|text| text.contains(name)))
    }

    /// A system that is named after a model uses it. Any other must be given one or a pipeline, or inherit one.
    pub(super) fn settle_model(&mut self, may_inherit: bool, may_take_presets: bool) -> Result<()> {
        let SystemSource::Retrieval(grid) = &self.source else { return Ok(()) };
        let properties = &mut self.home.properties;
        let varies = |key: &str| grid.axes.iter().any(|(name, _)| name == key);
        let has_pipeline = properties.origin(&keys::PIPELINE).is_some() || varies(keys::PIPELINE.name);
        let has_formula = properties.origin(&keys::FORMULA).is_some() || varies(keys::FORMULA.name);
        let has_preset = may_take_presets && properties.origin(&keys::PRESET).is_some();
        let needs_model = !varies(keys::MODEL.name) && !has_pipeline && !has_formula && !has_preset;
        let as_model = terrier::check_model_name(&self.name, properties);
        match (properties.origin(&keys::MODEL), as_model) {
            (Some(Origin::Control), _) => Ok(()),
            (_, Ok(_)) => properties.set(keys::MODEL.name, &self.name, Origin::Control),
            (origin, Err(error)) if origin.is_none() && needs_model || !may_inherit => {
                let cure = format!("system {0} needs a line such as system.{0}.model, or a model's name: ", self.name);
                Err(Error::invalid(problem![cure, error]))
            }
            _ => Ok(()),
        }
    }
}
