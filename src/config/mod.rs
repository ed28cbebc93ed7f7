//! Properties: where they come from, and how they become typed settings.
//!
//! Every property is declared once, in [`keys`]. Values are checked when they are set, so a bad one
//! is reported with its file and line before any work starts.
//!
//! ```
//! use patterdale::config::{Properties, keys};
//!
//! let properties = Properties::default().with("bm25.b", "0.4d")?;
//! assert_eq!(properties.get(&keys::BM25_B), 0.4);
//! assert_eq!(properties.get(&keys::BM25_K1), 1.2);
//! assert!(properties.with("bm25.b", "high").is_err());
//! # Ok::<(), patterdale::Error>(())
//! ```

mod foreign;
mod home;
pub mod keys;
pub mod kinds;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

pub use home::Home;
use java_properties::{LineContent, PropertiesIter};
use kinds::PropertyType;

use crate::error::{Error, Result, excerpt, nearest};
use crate::input;
use crate::parallel::lock;

/// A property whose value is a `T`.
pub struct Key<T> {
    /// The name, as in `terrier.properties`.
    pub name: &'static str,
    kind: PropertyType<T>,
    default: &'static str,
}

impl<T> Key<T> {
    /// The same property, for a reader with a default of its own.
    pub(crate) fn defaulting_to(self, default: &'static str) -> Self {
        Self { default, ..self }
    }
}

/// One row of the table of properties.
pub struct Declaration {
    /// The name. A final `N` after a dot stands for a field's number.
    pub name: &'static str,
    /// The heading that it is listed under.
    pub group: &'static str,
    /// What its values look like.
    pub kind: &'static str,
    /// Its value when it is not set.
    pub default: &'static str,
    /// What it does.
    pub help: &'static str,
    check: fn(&str) -> Result<(), String>,
}

/// Where a value came from. Later origins override earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// `querying.default.controls`.
    DefaultControl,
    /// The properties file.
    File,
    /// `-D`, a flag, or a program.
    Argument,
    /// `-c`, or a query. A control that has no effect is an error.
    Control,
}

/// These may hold secrets, so they are apart from all that is listed, recorded or printed.
#[derive(Clone, Default)]
struct SparkProperties(BTreeMap<String, (Origin, String)>);

impl std::fmt::Debug for SparkProperties {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_list().entries(self.0.keys()).finish()
    }
}

/// A set of property values, which remembers the ones that were read.
#[derive(Debug, Default)]
pub struct Properties {
    values: BTreeMap<String, (Origin, String)>,
    read: Arc<Mutex<BTreeMap<String, String>>>,
    spark: SparkProperties,
}

impl Clone for Properties {
    fn clone(&self) -> Self {
        Self { read: Arc::new(Mutex::new(self.used())), ..self.sharing_reads() }
    }
}

fn declaration(name: &str) -> Option<&'static Declaration> {
    let numbered =
        name.rsplit_once('.').filter(|(_, number)| number.parse::<u8>().is_ok_and(|n| n.to_string() == *number));
    let family = numbered.map(|(stem, _)| format!("{stem}.N"));
    keys::ALL.iter().find(|row| match &family {
        Some(family) => row.name == family,
        None => row.name == name && !name.ends_with(".N"),
    })
}

impl Properties {
    /// A copy, whose reads count as this one's.
    pub(crate) fn sharing_reads(&self) -> Self {
        Self { values: self.values.clone(), read: Arc::clone(&self.read), spark: self.spark.clone() }
    }

    /// A copy of which nothing has been read.
    pub(crate) fn unread(&self) -> Self {
        Self { read: Arc::default(), ..self.sharing_reads() }
    }

    /// Adds the values of a Java properties file.
    pub fn load(&mut self, path: &Path) -> Result<()> {
        let set = |(line, name, value): (u64, String, String)| {
            self.set(&name, &value, Origin::File).map_err(|error| Error::at(path, line, error))
        };
        read_pairs(path)?.into_iter().try_for_each(set)
    }

    /// Sets a property, unless it has a value of higher origin. Refuses bad values and misspelt names.
    pub fn set(&mut self, name: &str, value: &str, origin: Origin) -> Result<()> {
        let typed = name.trim();
        let value = value.trim();
        let name = main_name(typed);
        if name.starts_with("spark.") {
            if self.spark.0.get(name).is_none_or(|held| held.0 <= origin) {
                self.spark.0.insert(name.into(), (origin, value.into()));
            }
            return Ok(());
        }
        let Some(row) = declaration(name) else { return admit_undeclared(typed, value, origin) };
        (row.check)(value).map_err(|problem| Error::invalid(format!("{typed}: {problem}")))?;
        if self.values.get(name).is_none_or(|held| held.0 <= origin) {
            self.values.insert(name.into(), (origin, value.into()));
        }
        if name == keys::DEFAULT_CONTROLS.name {
            self.values.retain(|_, held| held.0 != Origin::DefaultControl);
            for control in self.get(&keys::DEFAULT_CONTROLS) {
                self.set_controls(&control, Origin::DefaultControl)?;
            }
        }
        Ok(())
    }

    /// These properties with one more set.
    pub fn with(mut self, name: &str, value: &str) -> Result<Self> {
        self.set(name, value, Origin::Argument).map(|()| self)
    }

    /// Sets controls written as `name:value;name=value`.
    pub fn set_controls(&mut self, controls: &str, origin: Origin) -> Result<()> {
        for control in controls.split(';').filter(|control| !control.trim().is_empty()) {
            let malformed = || {
                Error::invalid(format!("the control '{}' needs a name and a value, as in bm25.b:0.4", excerpt(control)))
            };
            let (name, value) = control.split_once([':', '=']).ok_or_else(malformed)?;
            self.set(name, value, origin)?;
        }
        Ok(())
    }

    /// Where a property's value came from, if it is set.
    pub fn origin<T>(&self, key: &Key<T>) -> Option<Origin> {
        self.values.get(key.name).map(|held| held.0)
    }

    /// Where the value of the property with this name came from, if it is set.
    pub(crate) fn origin_of(&self, name: &str) -> Option<Origin> {
        self.values.get(name).map(|held| held.0)
    }

    /// Gives a property its default again.
    pub(crate) fn unset(&mut self, name: &str) {
        self.values.remove(name);
    }

    /// A property's value, or its default.
    pub fn get<T>(&self, key: &Key<T>) -> T {
        self.get_named(key.name, key)
    }

    /// The value for one field of a property such as `w.N`.
    pub fn get_for_field<T>(&self, key: &Key<T>, field: usize) -> T {
        self.get_named(&format!("{}{field}", key.name.trim_end_matches('N')), key)
    }

    fn get_named<T>(&self, name: &str, key: &Key<T>) -> T {
        let text = self.values.get(name).map_or(key.default, |held| &held.1);
        lock(&self.read).insert(name.into(), text.into());
        (key.kind.parse)(text).expect("values are checked when they are set")
    }

    /// A model's main parameter, which `c` also sets. The one of higher origin wins.
    pub fn get_or_c(&self, key: &Key<f64>) -> Result<f64> {
        let Some(c) = (self.origin(&keys::C) > self.origin(key)).then(|| self.get(&keys::C)).flatten() else {
            return Ok(self.get(key));
        };
        (key.kind.parse)(&c.to_string())
            .map_err(|problem| Error::invalid(format!("c sets {} here: {problem}", key.name)))
    }

    /// Every property that has been read, with its value.
    pub fn used(&self) -> BTreeMap<String, String> {
        lock(&self.read).clone()
    }

    /// The parameters of weighting models that have been read, with their values.
    pub fn used_parameters(&self) -> impl Iterator<Item = (String, String)> {
        self.used()
            .into_iter()
            .filter(|(name, _)| declaration(name).is_some_and(|row| row.group == keys::MODEL_PARAMETERS))
    }

    /// The properties that were set as controls, with their values.
    pub fn controls(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values
            .iter()
            .filter(|(_, held)| held.0 == Origin::Control)
            .map(|(name, held)| (name.as_str(), held.1.as_str()))
    }

    fn no_effect(&self, control: &str) -> Error {
        let model = self.get(&keys::MODEL);
        Error::invalid(format!("the control {control} has no effect with {model} and the other settings; remove it"))
    }

    /// Fails if one of some controls was never read.
    pub(crate) fn check_read<'a>(&self, mut controls: impl Iterator<Item = &'a str>) -> Result<()> {
        let used = self.used();
        let is_idle = |name: &&str| self.values.contains_key(main_name(name)) && !used.contains_key(main_name(name));
        controls.find(is_idle).map_or(Ok(()), |name| Err(self.no_effect(name)))
    }

    /// Fails if a control was never read: its run would seem to show an effect that was not applied.
    /// A ranking parameter that was given with `-D` and never read gets a warning.
    pub fn check_applied(&self) -> Result<()> {
        let model = self.get(&keys::MODEL);
        let used = self.used();
        let is_parameter = |name: &str| declaration(name).is_some_and(|row| keys::RANKING_GROUPS.contains(&row.group));
        for (name, (origin, _)) in self.values.iter().filter(|(name, _)| !used.contains_key(*name)) {
            match origin {
                Origin::Control => return Err(self.no_effect(name)),
                Origin::Argument if is_parameter(name) => {
                    log::warn!("{name} has no effect with {model} and the other settings")
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The `spark.*` properties, which are Spark's to judge.
    pub fn spark(&self) -> BTreeMap<&str, &str> {
        self.spark.0.iter().map(|(name, held)| (name.as_str(), held.1.as_str())).collect()
    }

    /// Every property that is set, with its value.
    pub fn given(&self) -> BTreeMap<&str, &str> {
        self.values.iter().map(|(name, held)| (name.as_str(), held.1.as_str())).collect()
    }

    /// The value that a declared property is set to, as typed.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(|held| held.1.as_str())
    }
}

/// The line, name and value of each entry of a Java properties file.
pub(crate) fn read_pairs(path: &Path) -> Result<Vec<(u64, String, String)>> {
    let text = input::read_text(path, encoding_rs::UTF_8)?;
    let mut pairs = Vec::new();
    for line in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
        let line = line.map_err(|cause| {
            let problem = format!("{cause}; write a backslash as \\\\ or use / in paths");
            Error::at(path, cause.line_number().unwrap_or(1) as u64, problem)
        })?;
        if let LineContent::KVPair(name, value) = line.content() {
            pairs.push((line.line_number() as u64, name.clone(), value.trim().into()));
        }
    }
    Ok(pairs)
}

/// The row of the table that a name or another name for it stands for.
pub(crate) fn declared(name: &str) -> Option<&'static Declaration> {
    declaration(main_name(name))
}

/// Whether a name, or an alias, is that of a setting which only a build heeds.
pub(crate) fn is_for_indexing(name: &str) -> bool {
    let groups = ["Documents", "Stored text", "Terms", "Indexing"];
    declared(name).is_some_and(|row| {
        groups.contains(&row.group) && ![keys::TEXT_ENCODING.name, keys::MEMORY.name].contains(&row.name)
    })
}

/// Whether a name, or an alias, is that of a parameter of some weighting model.
pub fn is_model_parameter(name: &str) -> bool {
    declared(name).is_some_and(|row| row.group == keys::MODEL_PARAMETERS)
}

/// The name that a property is stored under.
pub(crate) fn main_name(name: &str) -> &str {
    keys::ALIASES.iter().find(|alias| alias.0 == name).map_or(name, |alias| alias.1)
}

fn meant_by(typed: &str) -> Option<&'static str> {
    nearest(typed, keys::ALL.iter().map(|row| row.name).chain(keys::ALIASES.iter().map(|alias| alias.0)))
}

/// Fails if a name that would be ignored looks like a slip for the model or one of its parameters.
pub(crate) fn check_for_slip(typed: &str) -> Result<()> {
    let ranks = |meant: &&str| {
        declared(meant).is_some_and(|row| row.name == keys::MODEL.name || row.group == keys::MODEL_PARAMETERS)
    };
    meant_by(typed).filter(ranks).map_or(Ok(()), |meant| {
        Err(Error::invalid(format!("unknown parameter '{}'; did you mean '{meant}'?", excerpt(typed))))
    })
}

/// Decides about a name that is not one of our properties.
fn admit_undeclared(name: &str, value: &str, origin: Origin) -> Result<()> {
    if let Some(verdict) = foreign::judge(name, value) {
        return verdict.map_err(Error::invalid);
    }
    let kind = if origin == Origin::Control { "control" } else { "property" };
    let name = excerpt(name);
    match meant_by(&name) {
        Some(meant) => Err(Error::invalid(format!("unknown {kind} '{name}'; did you mean '{meant}'?"))),
        None if origin == Origin::Control => {
            Err(Error::invalid(format!("unknown control '{name}'; `patterdale properties` lists them all")))
        }
        None => {
            log::warn!("ignoring the unknown property '{name}'");
            Ok(())
        }
    }
}

/// A class name without its Java package.
pub(crate) fn short_name(class: &str) -> &str {
    let class = class.trim();
    if class.starts_with("org.terrier.") { class.rsplit('.').next().unwrap_or(class) } else { class }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_default_is_valid() {
        for row in keys::ALL {
            assert_eq!((row.check)(row.default), Ok(()), "{}", row.name);
        }
    }

    #[test]
    fn c_and_a_named_parameter_yield_to_the_higher_origin() {
        let mut properties = Properties::default();
        properties.set("bm25.b", "0.2", Origin::File).unwrap();
        properties.set_controls("c=0.3", Origin::Control).unwrap();
        assert_eq!(properties.get_or_c(&keys::BM25_B).unwrap(), 0.3);
        properties.set_controls("bm25.b:0.4", Origin::Control).unwrap();
        assert_eq!(properties.get_or_c(&keys::BM25_B).unwrap(), 0.4);
    }

    #[test]
    fn default_controls_yield_to_everything() {
        let defaults = Properties::default().with("querying.default.controls", "wmodel:PL2,parseql:on").unwrap();
        assert_eq!(defaults.get(&keys::MODEL), "PL2");
        assert_eq!(defaults.with("trec.model", "LGD").unwrap().get(&keys::MODEL), "LGD");
    }
}
