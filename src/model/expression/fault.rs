//! Says why a formula has no proper value for a document.

use super::graph::{Step, StepId, Variable};
use super::program::{NO_SCORE, TermProgram, proper_or_none};
use crate::model::MAX_MAGNITUDE;

/// A term's counts in one document.
#[derive(Default)]
pub(crate) struct DocumentCounts {
    pub(crate) tf: u32,
    pub(crate) length: u32,
    /// It is empty for an operator that has none.
    pub(crate) field_tfs: Vec<u32>,
    pub(crate) field_lengths: Vec<u32>,
}

fn shown(value: f64) -> String {
    if value == 0.0 || (1e-4..1e15).contains(&value.abs()) { format!("{value}") } else { format!("{value:e}") }
}

/// The earliest step that the value at `id` owes its fault to.
fn origin(steps: &[Step], values: &[f64], mut id: StepId) -> StepId {
    loop {
        let used = match &steps[id] {
            Step::Choose([condition, yes, no]) => &[*condition, if values[*condition] == 0.0 { *no } else { *yes }],
            step => step.operands(),
        };
        match used.iter().find(|&&operand| !values[operand].is_finite()) {
            Some(&operand) => id = operand,
            None => return id,
        }
    }
}

impl TermProgram {
    /// What is wrong with its value, if anything is.
    pub(super) fn fault(&self, counts: &DocumentCounts, fields: &[String]) -> Option<String> {
        let values = self.trace(|variable| match variable {
            Variable::Tf(None) => Some(counts.tf),
            Variable::Length(None) => Some(counts.length),
            Variable::Tf(Some(field)) => counts.field_tfs.get(field).copied(),
            Variable::Length(Some(field)) => counts.field_lengths.get(field).copied(),
            _ => None,
        });
        let result = *values.last().filter(|&&result| proper_or_none(result) == NO_SCORE)?;
        let steps = &self.list.steps;
        let origin = origin(steps, &values, steps.len() - 1);
        let cause = match steps[origin] {
            Step::Variable(variable) => {
                let name = variable.name(fields);
                return Some(format!("{name} has no value, since only words and synonyms have frequencies by field"));
            }
            Step::Apply(operation, [a, b]) if !result.is_finite() => {
                format!("{} is {}", operation.written(&shown(values[a]), &shown(values[b])), values[origin])
            }
            _ => format!("no score may be larger than {MAX_MAGNITUDE:e}"),
        };
        let variables = steps.iter().zip(&values).filter_map(|(step, &value)| match step {
            Step::Variable(variable) => Some(format!("{}={}", variable.name(fields), shown(value))),
            _ => None,
        });
        let variables = Vec::from_iter(variables).join(" ");
        Some(format!(
            "the formula gives {}, since {cause} ({variables}); guard against that with if, min or max",
            shown(result)
        ))
    }
}
