//! Properties: where they come from, and how they become typed settings.
//!
//! Every property is declared once, in [`keys`]. Values are checked when they are set, so a bad one
//! is reported with its file and line before any work starts.

mod foreign;
mod formulas;
mod home;
pub(crate) mod keys;
mod kinds;
mod registered;
mod slips;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

pub(crate) use formulas::{FORMULA_ENDING, FORMULA_MODEL, could_be_parameter, mentions, read_formula};
pub(crate) use home::Home;
use java_properties::{LineContent, PropertiesIter};
pub(crate) use kinds::Preset;
use kinds::PropertyType;
pub(crate) use registered::{all_declarations, declare_number, registered_parameters};
pub(crate) use slips::ask_of_any_parameter;

use crate::error::{Error, Result, excerpt};
use crate::input;
use crate::parallel::lock;

/// `stage.LABEL.NAME` is the property `NAME`, for one stage of a pipeline.
const STAGE_PREFIX: &str = "stage.";

/// A property whose value is a `T`.
pub(crate) struct Key<T> {
    /// The name, as in `terrier.properties`.
    pub(crate) name: &'static str,
    kind: PropertyType<T>,
    default: &'static str,
}

impl<T> Key<T> {
    /// The same property, for a reader with a default of its own.
    pub(crate) fn defaulting_to(self, default: &'static str) -> Self {
        Self { default, ..self }
    }

    /// Its default, as it would be typed.
    pub(crate) fn default_text(&self) -> &'static str {
        self.default
    }
}

/// One row of the table of properties.
pub(crate) struct Declaration {
    /// The name. A final `N` after a dot stands for a field's number.
    pub(crate) name: &'static str,
    /// The heading that it is listed under.
    pub(crate) group: &'static str,
    /// What its values look like.
    pub(crate) kind: &'static str,
    /// Its value when it is not set.
    pub(crate) default: &'static str,
    /// What it does.
    pub(crate) help: &'static str,
    check: fn(&str) -> Result<(), String>,
}

impl Declaration {
    /// Whether its values are numbers, and so cannot name anything.
    pub(crate) fn is_number(&self) -> bool {
        (self.check)("text").is_err() && ["1", "0.5"].iter().any(|number| (self.check)(number).is_ok())
    }
}

/// Where a value came from. Later origins override earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    /// `querying.default.controls`.
    DefaultControl,
    /// The properties file.
    File,
    /// `-D`, a flag, or a program.
    Argument,
    /// `-c`, or a query. A control that has no effect is an error.
    Control,
}

#[derive(Clone, Debug)]
struct GivenValue {
    origin: Origin,
    text: String,
}

/// These may hold secrets, so they are apart from all that is listed, recorded or printed.
#[derive(Clone, Default)]
struct SparkProperties(BTreeMap<String, GivenValue>);

impl std::fmt::Debug for SparkProperties {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_list().entries(self.0.keys()).finish()
    }
}

/// A set of property values, which remembers the ones that were read.
#[derive(Debug, Default)]
pub(crate) struct Properties {
    values: BTreeMap<String, GivenValue>,
    read: Arc<Mutex<BTreeMap<String, String>>>,
    spark: SparkProperties,
    /// The label of the stage whose own values come first, if these are for one stage.
    stage: Option<String>,
}

impl Clone for Properties {
    fn clone(&self) -> Self {
        Self { read: Arc::new(Mutex::new(self.used())), ..self.sharing_reads() }
    }
}

/// The label and the plain name in `stage.LABEL.NAME`.
fn split_stage(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix(STAGE_PREFIX)?.split_once('.')
}

fn declaration(name: &str) -> Option<&'static Declaration> {
    if let Some((_, plain)) = split_stage(name) {
        let is_of_a_stage = |row: &&Declaration| {
            keys::RANKING_GROUPS.contains(&row.group) || ["Retrieval", "Fusion"].contains(&row.group)
        };
        return if split_stage(plain).is_some() { None } else { declaration(plain).filter(is_of_a_stage) };
    }
    if name.strip_prefix(formulas::NAMED_PREFIX).is_some_and(|own| !own.is_empty()) {
        return keys::ALL.iter().find(|row| row.name == keys::NAMED_FORMULA.name);
    }
    if let Some((stem, number)) = name.rsplit_once('.')
        && number.parse::<u8>().is_ok_and(|field| field.to_string() == number)
    {
        let family = format!("{stem}.N");
        return keys::ALL.iter().find(|row| row.name == family).or_else(|| registered::find(name));
    }
    keys::ALL.iter().find(|row| row.name == name && !name.ends_with(".N")).or_else(|| registered::find(name))
}

impl Properties {
    /// A copy, whose reads count as this one's.
    pub(crate) fn sharing_reads(&self) -> Self {
        Self {
            values: self.values.clone(),
            read: Arc::clone(&self.read),
            spark: self.spark.clone(),
            stage: self.stage.clone(),
        }
    }

    /// A copy of which nothing has been read.
    pub(crate) fn unread(&self) -> Self {
        Self { read: Arc::default(), ..self.sharing_reads() }
    }

    /// Counts what has been read of `other` as read of these.
    pub(crate) fn add_reads(&self, other: &Self) {
        let theirs = other.used();
        lock(&self.read).extend(theirs);
    }

    /// Like [`add_reads`](Self::add_reads), but for those that `other` has its own value for.
    pub(crate) fn add_shared_reads(&self, other: &Self) {
        let shared = other.used().into_iter().filter(|(name, _)| self.text(name) == other.text(name));
        lock(&self.read).extend(shared);
    }

    /// The properties as the stage with this label sees them. What it reads counts as read of these.
    pub(crate) fn for_stage(&self, label: &str) -> Self {
        Self { stage: Some(label.into()), ..self.sharing_reads() }
    }

    /// The name that a property is set under for this stage alone, if it is.
    fn stage_name(&self, name: &str) -> Option<String> {
        let label = self.stage.as_ref()?;
        Some(format!("{STAGE_PREFIX}{label}.{name}")).filter(|own| self.values.contains_key(own))
    }

    pub(crate) fn is_set_for_stage<T>(&self, key: &Key<T>) -> bool {
        self.stage_name(key.name).is_some()
    }

    /// Properties that are all controls, so that a misspelt or idle one is an error.
    pub(crate) fn of_controls(controls: &[(&str, &str)]) -> Result<Self> {
        let mut properties = Self::default();
        for (name, value) in controls {
            properties.set(name, value, Origin::Control)?;
        }
        Ok(properties)
    }

    /// Adds the values of a Java properties file.
    pub(crate) fn load(&mut self, path: &Path) -> Result<()> {
        for PropertyLine { line, name, value } in read_pairs(path)? {
            self.set(&name, &value, Origin::File).map_err(|error| Error::at(path, line, error))?;
        }
        Ok(())
    }

    /// Sets a property, unless it has a value of higher origin. Refuses bad values and misspelt names.
    pub(crate) fn set(&mut self, name: &str, value: &str, origin: Origin) -> Result<()> {
        let typed = name.trim();
        let value = value.trim();
        let name = &*main_name(typed);
        if name.starts_with("spark.") {
            if self.spark.0.get(name).is_none_or(|held| held.origin <= origin) {
                self.spark.0.insert(name.into(), GivenValue { origin, text: value.into() });
            }
            return Ok(());
        }
        match declaration(name) {
            Some(row) => (row.check)(value).map_err(|problem| Error::invalid(format!("{typed}: {problem}")))?,
            None if !could_be_parameter(name) => return admit_undeclared(typed, value, origin),
            None => match (kinds::NUMBER.parse)(value) {
                Ok(_) => {}
                Err(problem) if self.is_in_a_formula(name) => {
                    return Err(Error::invalid(format!("{typed}: {problem}")));
                }
                Err(_) => return admit_undeclared(typed, value, origin),
            },
        }
        if self.values.get(name).is_none_or(|held| held.origin <= origin) {
            self.values.insert(name.into(), GivenValue { origin, text: value.into() });
        }
        if name == keys::DEFAULT_CONTROLS.name {
            self.values.retain(|_, held| held.origin != Origin::DefaultControl);
            for control in self.get(&keys::DEFAULT_CONTROLS) {
                self.set_controls(&control, Origin::DefaultControl)?;
            }
        }
        Ok(())
    }

    /// Sets controls written as `name:value;name=value`.
    pub(crate) fn set_controls(&mut self, controls: &str, origin: Origin) -> Result<()> {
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
    pub(crate) fn origin<T>(&self, key: &Key<T>) -> Option<Origin> {
        self.origin_of(self.stage_name(key.name).as_deref().unwrap_or(key.name))
    }

    /// Where the value of the property with this name came from, if it is set.
    pub(crate) fn origin_of(&self, name: &str) -> Option<Origin> {
        self.values.get(name).map(|held| held.origin)
    }

    /// Gives a property its default again.
    pub(crate) fn unset(&mut self, name: &str) {
        self.values.remove(name);
    }

    /// A property's value, or its default.
    pub(crate) fn get<T>(&self, key: &Key<T>) -> T {
        self.get_named(key.name, key)
    }

    /// The value for one field of a property such as `w.N`.
    pub(crate) fn get_for_field<T>(&self, key: &Key<T>, field: usize) -> T {
        self.get_named(&format!("{}{field}", key.name.trim_end_matches('N')), key)
    }

    fn get_named<T>(&self, name: &str, key: &Key<T>) -> T {
        let own = self.stage_name(name);
        let name = own.as_deref().unwrap_or(name);
        let text = self.values.get(name).map_or(key.default, |held| &held.text);
        lock(&self.read).insert(name.into(), text.into());
        (key.kind.parse)(text).expect("values are checked when they are set")
    }

    /// A model's main parameter, which `c` also sets. A stage's own value wins, and then the one of higher origin.
    pub(crate) fn get_or_c(&self, key: &Key<f64>) -> Result<f64> {
        let c_wins =
            (self.is_set_for_stage(&keys::C), self.origin(&keys::C)) > (self.is_set_for_stage(key), self.origin(key));
        let c = if c_wins { self.get(&keys::C) } else { None };
        let Some(c) = c else { return Ok(self.get(key)) };
        (key.kind.parse)(&c.to_string())
            .map_err(|problem| Error::invalid(format!("c sets {} here: {problem}", key.name)))
    }

    /// Every property that has been read, with its value.
    pub(crate) fn used(&self) -> BTreeMap<String, String> {
        lock(&self.read).clone()
    }

    /// The parameters of weighting models that have been read, with their values.
    pub(crate) fn used_parameters(&self) -> impl Iterator<Item = (String, String)> {
        self.used()
            .into_iter()
            .filter(|(name, _)| declaration(name).is_none_or(|row| row.group == keys::MODEL_PARAMETERS))
    }

    /// The properties that were set as controls, with their values.
    pub(crate) fn controls(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values
            .iter()
            .filter(|(_, held)| held.origin == Origin::Control)
            .map(|(name, held)| (name.as_str(), held.text.as_str()))
    }

    /// What a setting was to have an effect with, for a message.
    pub(crate) fn system(&self) -> String {
        match self.text(keys::PIPELINE.name).filter(|stages| !stages.is_empty()) {
            Some(stages) => format!("the pipeline '{}'", excerpt(stages)),
            None => excerpt(&self.model()),
        }
    }

    /// Decides about a name that was held in case a formula read it, once it is known what was read instead.
    fn admit_unread(&self, name: &str, origin: Origin) -> Result<()> {
        let Some(question) = self.ask_of_parameters_in_use(name) else { return admit_undeclared(name, "", origin) };
        let message = format!("{} has no parameter '{}'; {question}", self.system(), excerpt(name));
        // A properties file may hold it for a formula that another run names.
        if origin <= Origin::File {
            log::warn!("{message}");
            return Ok(());
        }
        Err(Error::invalid(message))
    }

    fn no_effect(&self, control: &str) -> Error {
        if declared(control).is_none()
            && !self.is_in_a_formula(split_stage(control).map_or(control, |(_, plain)| plain))
            && let Err(unknown) = self.admit_unread(control, Origin::Control)
        {
            return unknown;
        }
        let system = self.system();
        let cure = if split_stage(control).is_some() { "mend its label, or remove it" } else { "remove it" };
        Error::invalid(format!("the control {control} has no effect with {system} and the other settings; {cure}"))
    }

    /// Fails if one of some controls was never read.
    pub(crate) fn check_read<'a>(&self, mut controls: impl Iterator<Item = &'a str>) -> Result<()> {
        let used = self.used();
        let is_idle =
            |name: &&str| self.values.contains_key(&*main_name(name)) && !used.contains_key(&*main_name(name));
        controls.find(is_idle).map_or(Ok(()), |name| Err(self.no_effect(name)))
    }

    /// Fails if a control was never read: its run would seem to show an effect that was not applied.
    /// A ranking parameter that was given with `-D` and never read gets a warning.
    pub(crate) fn check_applied(&self) -> Result<()> {
        let model = self.system();
        let used = self.used();
        let is_parameter = |name: &str| declaration(name).is_some_and(|row| keys::RANKING_GROUPS.contains(&row.group));
        for (name, GivenValue { origin, .. }) in self.values.iter().filter(|(name, _)| !used.contains_key(*name)) {
            match origin {
                Origin::Control => return Err(self.no_effect(name)),
                Origin::Argument if split_stage(name).is_some() => return Err(self.no_effect(name)),
                Origin::Argument if name == keys::FORMULA.name && self.origin(&keys::MODEL) <= Some(*origin) => {
                    return Err(Error::invalid(format!(
                        "the formula has no effect with {model}; name the model {FORMULA_MODEL}, or leave one of them out"
                    )));
                }
                _ if declaration(name).is_none() && !self.is_in_a_formula(name) => self.admit_unread(name, *origin)?,
                Origin::Argument if is_parameter(name) || declaration(name).is_none() => {
                    log::warn!("{name} has no effect with {model} and the other settings")
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// For a command that reads no formula: judges the names that were held in case one did.
    pub(crate) fn check_names(&self) -> Result<()> {
        let mut unknown =
            self.values.iter().filter(|(name, held)| held.origin == Origin::Argument && declaration(name).is_none());
        unknown.try_for_each(|(name, held)| admit_undeclared(name, "", held.origin))
    }

    /// The `spark.*` properties, which are Spark's to judge.
    pub(crate) fn spark(&self) -> BTreeMap<&str, &str> {
        self.spark.0.iter().map(|(name, held)| (name.as_str(), held.text.as_str())).collect()
    }

    /// Every property that is set, with its value.
    pub(crate) fn given(&self) -> BTreeMap<&str, &str> {
        self.values.iter().map(|(name, held)| (name.as_str(), held.text.as_str())).collect()
    }

    /// The value that a declared property is set to, as typed.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(|held| held.text.as_str())
    }
}

/// One entry of a Java properties file.
#[derive(Clone)]
pub(crate) struct PropertyLine {
    pub(crate) line: u64,
    pub(crate) name: String,
    pub(crate) value: String,
}

pub(crate) fn read_pairs(path: &Path) -> Result<Vec<PropertyLine>> {
    parse_pairs(path, &input::read_text(path, encoding_rs::UTF_8)?)
}

/// The same, for the text of the file at `path`.
pub(crate) fn parse_pairs(path: &Path, text: &str) -> Result<Vec<PropertyLine>> {
    let mut pairs = Vec::new();
    for line in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
        let line = line.map_err(|cause| {
            let problem = format!("{cause}; write a backslash as \\\\ or use / in paths");
            Error::at(path, cause.line_number().unwrap_or(1) as u64, problem)
        })?;
        if let LineContent::KVPair(name, value) = line.content() {
            pairs.push(PropertyLine {
                line: line.line_number() as u64,
                name: name.clone(),
                value: value.trim().into(),
            });
        }
    }
    Ok(pairs)
}

/// The row of the table that a name or another name for it stands for.
pub(crate) fn declared(name: &str) -> Option<&'static Declaration> {
    declaration(&main_name(name))
}

/// Whether a name, or an alias, is that of a setting which only a build heeds.
pub(crate) fn is_for_indexing(name: &str) -> bool {
    let groups = ["Documents", "Stored text", "Terms", "Indexing", "Dense vectors"];
    declared(name).is_some_and(|row| {
        groups.contains(&row.group) && ![keys::TEXT_ENCODING.name, keys::MEMORY.name].contains(&row.name)
    })
}

/// Whether a name, or an alias, is that of a parameter of some weighting model.
pub(crate) fn is_model_parameter(name: &str) -> bool {
    declared(name).is_some_and(|row| row.group == keys::MODEL_PARAMETERS)
}

/// The name that a property is stored under.
pub(crate) fn main_name(name: &str) -> Cow<'_, str> {
    let unaliased = |name| keys::ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, main)| *main);
    match split_stage(name) {
        Some((label, plain)) => format!("{STAGE_PREFIX}{label}.{}", unaliased(plain)).into(),
        None => unaliased(name).into(),
    }
}

/// Fails if a name that would be ignored looks like a slip for the model or one of its parameters.
pub(crate) fn check_for_slip(typed: &str) -> Result<()> {
    let ranks = |meant: &&str| {
        declared(meant).is_some_and(|row| row.name == keys::MODEL.name || row.group == keys::MODEL_PARAMETERS)
    };
    slips::misspelt(typed).filter(ranks).map_or(Ok(()), |meant| {
        Err(Error::invalid(format!("unknown parameter '{}'; did you mean '{meant}'?", excerpt(typed))))
    })
}

/// Decides about a name that is not one of our properties.
fn admit_undeclared(name: &str, value: &str, origin: Origin) -> Result<()> {
    if let Some(verdict) = foreign::judge(name, value) {
        return verdict.map_err(Error::invalid);
    }
    if name.starts_with(STAGE_PREFIX) {
        let meant = split_stage(name).and_then(|(_, plain)| slips::misspelt(plain).filter(|meant| *meant != plain));
        let cure = meant.map_or("write stage.LABEL.NAME, as in stage.BM25.bm25.b".into(), |meant| {
            format!("did you mean '{meant}'?")
        });
        return Err(Error::invalid(format!("'{}' names no parameter of a stage; {cure}", excerpt(name))));
    }
    let kind = if origin == Origin::Control { "control" } else { "property" };
    let name = excerpt(name);
    match (slips::misspelt(&name), ask_of_any_parameter(&name)) {
        (Some(meant), _) => Err(Error::invalid(format!("unknown {kind} '{name}'; did you mean '{meant}'?"))),
        (None, question) if origin == Origin::Control => {
            let cure =
                question.unwrap_or_else(|| "`patterdale list` shows the parameters of each model and stage".into());
            Err(Error::invalid(format!("unknown control '{name}'; {cure}")))
        }
        (None, question) => {
            let question = question.map(|question| format!("; {question}")).unwrap_or_default();
            log::warn!("ignoring the unknown property '{name}'{question}");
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
        let mut properties = Properties::default();
        properties.set("querying.default.controls", "wmodel:PL2,parseql:on", Origin::Argument).unwrap();
        assert_eq!(properties.get(&keys::MODEL), "PL2");
        properties.set("trec.model", "LGD", Origin::File).unwrap();
        assert_eq!(properties.get(&keys::MODEL), "LGD");
    }

    #[test]
    fn a_stage_sees_its_own_values_first() {
        let properties =
            Properties::of_controls(&[("bm25.b", "0.2"), ("stage.a.c", "0.3"), ("stage.b.depth", "7")]).unwrap();
        assert_eq!(properties.for_stage("a").get_or_c(&keys::BM25_B).unwrap(), 0.3);
        assert_eq!(properties.for_stage("a").get(&keys::DEPTH), 1000);
        assert_eq!(properties.for_stage("b").get_or_c(&keys::BM25_B).unwrap(), 0.2);
        assert!(properties.check_applied().is_err());
        assert_eq!(properties.for_stage("b").get(&keys::DEPTH), 7);
        assert!(properties.check_applied().is_ok());
    }
}
