//! Formulas as properties. Their parameters have any names, so those are held until it is known whether one is read.

use std::path::Path;

use super::kinds::NUMBER;
use super::{Key, Origin, Preset, Properties, declared, foreign, keys, split_stage};
use crate::error::{IoContext, Result};
use crate::input;
use crate::parallel::lock;

/// The name of the model that the property `formula` gives.
pub(crate) const FORMULA_MODEL: &str = "Formula";
/// The ending of a file that holds a formula.
pub(crate) const FORMULA_ENDING: &str = ".formula";
pub(super) const NAMED_PREFIX: &str = "formula.";

/// Whether a name, perhaps of one stage, is no property's and could be a parameter's.
pub(crate) fn could_be_parameter(name: &str) -> bool {
    let name = split_stage(name).map_or(name, |(_, plain)| plain);
    let is_word = name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_word && declared(name).is_none() && foreign::judge(name, "").is_none()
}

/// Whether a formula has this name in it.
pub(crate) fn mentions(formula: &str, name: &str) -> bool {
    formula.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
}

fn holds_a_formula(name: &str) -> bool {
    name == keys::FORMULA.name || name.starts_with(NAMED_PREFIX)
}

pub(crate) fn read_formula(path: &Path) -> Result<String> {
    input::read_text(path, encoding_rs::UTF_8)
}

impl Properties {
    /// The name of the weighting model. A formula is the model, unless a setting of no lower origin names one.
    pub(crate) fn model(&self) -> String {
        let standing = |key| (self.is_set_for_stage(key), self.origin(key));
        if standing(&keys::FORMULA) > standing(&keys::MODEL) && !self.get(&keys::FORMULA).is_empty() {
            return FORMULA_MODEL.into();
        }
        if self.origin(&keys::MODEL) <= Some(Origin::DefaultControl) && self.get(&keys::PRESET) == Preset::Anserini {
            self.note_read(keys::MODEL.name, "BM25");
            return "BM25".into();
        }
        self.get(&keys::MODEL)
    }

    /// Puts a value among those that a run records.
    pub(crate) fn note_read(&self, name: &str, value: &str) {
        lock(&self.read).insert(name.into(), value.into());
    }

    /// The names of the formulas that have one.
    pub(crate) fn formula_names(&self) -> impl Iterator<Item = &str> {
        self.values.keys().filter_map(|name| name.strip_prefix(NAMED_PREFIX))
    }

    /// The formula of this name, which must have been set.
    pub(crate) fn named_formula(&self, name: &str) -> String {
        self.get_named(&format!("{NAMED_PREFIX}{name}"), &keys::NAMED_FORMULA)
    }

    /// The value that a formula's parameter is set to, if it is.
    pub(crate) fn formula_parameter(&self, name: &str, default: Option<f64>) -> Result<Option<f64>, String> {
        if name != keys::C.name && !could_be_parameter(name) {
            return Err(format!("{name} is a property, and so cannot be a parameter; call it {name}_1"));
        }
        if self.origin_of(self.stage_name(name).as_deref().unwrap_or(name)).is_none() {
            if let Some(default) = default {
                self.note_read(name, &default.to_string());
            }
            return Ok(None);
        }
        if name == keys::C.name {
            return Ok(self.get(&keys::C));
        }
        Ok(Some(self.get_named(name, &Key { name: "", kind: NUMBER, default: "" })))
    }

    /// The formulas and the preset, with no parameter set and nothing read.
    pub(crate) fn without_parameters(&self) -> Self {
        let mut own = self.unread();
        own.values.retain(|name, _| holds_a_formula(name) || name == keys::PRESET.name);
        own
    }

    /// Counts the formulas that have been read of `other` as read of these.
    pub(crate) fn add_formula_reads(&self, other: &Self) {
        lock(&self.read).extend(other.used().into_iter().filter(|(name, _)| holds_a_formula(name)));
    }

    /// Whether any formula that is set, in use or not, has this name in it.
    pub(crate) fn is_in_a_formula(&self, parameter: &str) -> bool {
        self.values.iter().any(|(name, held)| holds_a_formula(name) && mentions(&held.text, parameter))
    }

    /// Names the formula in each file of a folder that has the right ending, if its name is wanted.
    pub(crate) fn load_formulas(&mut self, folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
        let Ok(entries) = std::fs::read_dir(folder) else { return Ok(()) };
        for entry in entries {
            let path = entry.failed_to("list", folder)?.path();
            let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(FORMULA_ENDING));
            // An editor's lock and a Mac's notes on a file start with a dot.
            if let Some(name) = name.filter(|name| !name.is_empty() && !name.starts_with('.') && is_wanted(name)) {
                self.set(&format!("{NAMED_PREFIX}{name}"), &read_formula(&path)?, Origin::File)?;
            }
        }
        Ok(())
    }
}
