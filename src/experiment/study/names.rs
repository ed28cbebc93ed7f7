//! The names that an experiment file may use.

use std::borrow::Cow;

use crate::config::{Origin, Properties, could_be_parameter, declared, keys, main_name};
use crate::error::{Error, Result, excerpt, nearest};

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
pub(super) const OWN: [&str; 5] = ["collection", "index", "systems", "output", TUNE_ON];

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
pub(super) fn set(properties: &mut Properties, name: &str, value: &str, origin: Origin) -> Result<()> {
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
