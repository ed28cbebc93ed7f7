//! Which names of models stand for formulas, and where their text is.

use std::path::Path;

use crate::config::{FORMULA_ENDING, FORMULA_MODEL, Properties, keys, mentions, read_formula};
use crate::error::{Error, Result, excerpt};
use crate::model::{Model, expression};

/// Whether a name that is no built-in model's is that of a formula, or of a file that holds one.
pub(super) fn names_a_formula(name: &str, given: &Properties) -> bool {
    name == FORMULA_MODEL || name.ends_with(FORMULA_ENDING) || given.formula_names().any(|known| known == name)
}

/// Whether text that names no model is a formula itself. Nearly every formula uses `tf`, and no name has it.
pub(super) fn is_a_formula(text: &str) -> bool {
    mentions(text, "tf") || mentions(text, "qtf")
}

/// The words of a setting that are the paths of formulas.
pub(crate) fn formula_files(value: &str) -> impl Iterator<Item = &str> {
    let words = value.split(|c: char| c.is_whitespace() || "(),;:=>".contains(c));
    words.chain([value]).filter(|word| word.ends_with(FORMULA_ENDING))
}

/// For a model that someone else names, in a query or a request.
pub(crate) fn refuse_formula_file(model: &str) -> Result<()> {
    if !model.contains(FORMULA_ENDING) {
        return Ok(());
    }
    Err(Error::invalid(
        "a query or a request cannot name a file; put the formula under etc, and give its name with no ending",
    ))
}

/// The text of a formula for which [`names_a_formula`] holds.
pub(super) fn formula_named(name: &str, given: &Properties) -> Result<String> {
    if name.ends_with(FORMULA_ENDING) {
        let text = read_formula(Path::new(name))?;
        given.note_read(&format!("{}.{}", keys::FORMULA.name, formula_tag(name)), text.trim());
        return Ok(text);
    }
    if name != FORMULA_MODEL {
        return Ok(given.named_formula(name));
    }
    match given.get(&keys::FORMULA) {
        text if text.is_empty() => {
            Err(Error::invalid("the model Formula has no formula; set formula, or add --formula"))
        }
        text => Ok(text),
    }
}

/// A file's name, without its folder and its ending.
pub(super) fn formula_tag(name: &str) -> &str {
    let name = name.rsplit(std::path::is_separator).next().unwrap_or(name);
    name.strip_suffix(FORMULA_ENDING).unwrap_or(name)
}

pub(super) fn compiled(name: &str, text: &str, given: &Properties, fields: &[String]) -> Result<Model> {
    let model = expression::model(text, fields, &mut |name, default| given.formula_parameter(name, default));
    let place = if name == FORMULA_MODEL { "the formula".into() } else { format!("the formula {}", excerpt(name)) };
    model.map_err(|error| error.within(place))
}
