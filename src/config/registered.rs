//! The parameters of models and stages that another crate registers. They are properties like any other.

use super::kinds::NUMBER;
use super::{Declaration, Key, keys};
use crate::error::{Error, Result};
use crate::registry::Registry;

/// Each with the name of its model or stage.
static PARAMETERS: Registry<(&'static Declaration, String)> = Registry::new("property");

/// Declares a property that holds a number. `group` is the heading that it is listed under.
pub(crate) fn declare_number(name: &'static str, default: f64, group: &'static str, owner: &str) -> Result<Key<f64>> {
    // Declarations last as long as the process, as the built-in ones do.
    let default: &'static str = default.to_string().leak();
    (NUMBER.parse)(default).map_err(|problem| Error::invalid(format!("the default of {name}: {problem}")))?;
    if super::declared(name).is_some() || name.starts_with("spark.") || name.starts_with(super::STAGE_PREFIX) {
        return Err(Error::invalid(format!("the name {name} is taken; call the parameter {owner}.{name}")));
    }
    let help = format!("A parameter of {owner}.").leak();
    let check = |text: &str| (NUMBER.parse)(text).map(drop);
    let row = Box::leak(Box::new(Declaration { name, group, kind: NUMBER.name, default, help, check }));
    PARAMETERS.add(name, (row, owner.into()), keys::ALL.iter().map(|row| row.name))?;
    Ok(Key { name, kind: NUMBER, default })
}

pub(super) fn find(name: &str) -> Option<&'static Declaration> {
    PARAMETERS.get(name).map(|(row, _)| row)
}

/// The parameters of one registered model or stage.
pub(crate) fn registered_parameters(owner: &str) -> impl Iterator<Item = &'static Declaration> {
    let all = PARAMETERS.names().into_iter().filter_map(|name| PARAMETERS.get(name));
    all.filter(move |(_, own)| own == owner).map(|(row, _)| row)
}

/// Every property: the built-in ones, and then the registered.
pub(crate) fn all_declarations() -> impl Iterator<Item = &'static Declaration> {
    keys::ALL.iter().chain(PARAMETERS.names().into_iter().filter_map(find))
}
