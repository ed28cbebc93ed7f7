//! A grid of settings: every combination of some properties' values.

use serde::{Deserialize, Serialize};

use crate::config::{Home, Origin, is_for_indexing, keys, main_name};
use crate::error::{Error, Result, excerpt};
use crate::input::table::split_outside_brackets;
use crate::terrier::TO_LEARN;

/// The most points in a grid.
pub(super) const MAX_POINTS: usize = 100_000;

/// Properties, each with the values to try. The last varies fastest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Grid {
    /// Each property's name and values.
    pub(crate) axes: Vec<(String, Vec<String>)>,
}

/// `start:stop:step`, with both ends. Values have as many decimals as were typed, so 0.1 + 0.2 is 0.3.
fn range(text: &str) -> Option<Vec<String>> {
    let parts: Vec<&str> = text.split(':').map(str::trim).collect();
    let numbers: Vec<f64> =
        parts.iter().map(|part| part.parse().ok().filter(|_| !part.contains(['e', 'E']))).collect::<Option<_>>()?;
    let decimals = parts.iter().filter_map(|part| Some(part.split_once('.')?.1.len())).max().unwrap_or(0).min(15);
    let [start, stop, step] = numbers[..] else { return None };
    let steps =
        Some((stop - start) / step + 1e-9).filter(|steps| *steps >= 0.0 && step.is_finite() && steps.is_finite())?;
    Some(
        (0..=(steps as usize).min(MAX_POINTS))
            .map(|number| format!("{:.decimals$}", start + step * number as f64))
            .collect(),
    )
}

impl Grid {
    /// Adds a property, with values and ranges separated by commas, such as `0,0.5:1:0.1`.
    pub(crate) fn add(&mut self, name: &str, values: &str) -> Result<()> {
        let name = name.trim();
        let mut all = Vec::new();
        let fault = |problem: &str| Error::invalid(format!("the grid of {}: {problem}", excerpt(name)));
        if is_for_indexing(name) {
            return Err(Error::invalid(format!(
                "{name} changes the index, and cannot be tuned; build an index for each value, or in an experiment make a system for each"
            )));
        }
        for item in split_outside_brackets(values) {
            let malformed = || fault(&format!("write '{}' as start:stop:step, as in 0.1:0.9:0.1", excerpt(item)));
            all.extend(if item.contains(':') { range(item).ok_or_else(malformed)? } else { vec![item.into()] });
            if self.points() * all.len() > MAX_POINTS {
                return Err(fault(&format!("it makes more than {MAX_POINTS} points; use larger steps")));
            }
        }
        if all.is_empty() {
            return Err(fault("it has no values; write them as 0.3,0.5 or 0.1:0.9:0.1"));
        } else if self.axes.iter().any(|(other, _)| main_name(other) == main_name(name)) {
            return Err(fault("it is given twice"));
        }
        self.axes.push((name.into(), all));
        Ok(())
    }

    /// Whether it asks for a linear model's weights to be learned.
    pub(crate) fn learns(&self) -> bool {
        self.axes
            .iter()
            .any(|(name, values)| name == keys::LEARNED_WEIGHTS.name && values.iter().any(|value| value == TO_LEARN))
    }

    /// How many combinations there are.
    pub(crate) fn points(&self) -> usize {
        self.axes.iter().map(|(_, values)| values.len()).product()
    }

    /// Which of each axis's values a point has.
    pub(crate) fn coordinates(&self, mut point: usize) -> Vec<usize> {
        let mut coordinates = vec![0; self.axes.len()];
        for (coordinate, (_, values)) in coordinates.iter_mut().zip(&self.axes).rev() {
            *coordinate = point % values.len();
            point /= values.len();
        }
        coordinates
    }

    /// A point's names and values.
    pub(crate) fn settings(&self, point: usize) -> impl Iterator<Item = (&str, &str)> {
        self.axes.iter().zip(self.coordinates(point)).map(|((name, values), at)| (name.as_str(), values[at].as_str()))
    }

    /// A point, as `name=value name=value`.
    pub(crate) fn describe(&self, point: usize) -> String {
        self.settings(point).map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
    }

    /// `home` with a point's settings as controls, so that one which has no effect is an error.
    pub(super) fn home_at(&self, point: usize, home: &Home) -> Result<Home> {
        let mut home = home.clone();
        self.settings(point).try_for_each(|(name, value)| home.properties.set(name, value, Origin::Control))?;
        Ok(home)
    }
}
