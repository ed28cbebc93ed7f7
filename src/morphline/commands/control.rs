//! The commands that hold other commands.

use super::{Command, parse_chain};
use crate::error::Result;
use crate::morphline::parameters::CommandParameters;

pub(in crate::morphline) struct TryRules {
    pub(in crate::morphline) rules: Vec<Vec<Command>>,
    pub(in crate::morphline) catches_exceptions: bool,
    pub(in crate::morphline) copies_records: bool,
    /// Whether it is an error if no rule succeeds.
    pub(in crate::morphline) must_succeed: bool,
}

fn chain(given: &mut CommandParameters, name: &'static str) -> Result<Option<Vec<Command>>> {
    given.get(name).map(parse_chain).transpose()
}

pub(super) fn if_then_else(given: &mut CommandParameters) -> Result<Command> {
    Ok(Command::If {
        conditions: chain(given, "conditions")?.ok_or_else(|| given.missing("conditions"))?,
        then: chain(given, "then")?.unwrap_or_default(),
        otherwise: chain(given, "else")?.unwrap_or_default(),
    })
}

pub(super) fn pipe(mut given: CommandParameters) -> Result<Vec<Command>> {
    given.ignore(&["id", "importCommands"]);
    let commands = chain(&mut given, "commands")?;
    given.finish()?;
    Ok(commands.unwrap_or_default())
}

pub(super) fn try_rules(given: &mut CommandParameters) -> Result<Command> {
    let mut rules = Vec::new();
    for rule in given.items("rules")?.into_iter().flatten() {
        rules.push(pipe(CommandParameters::new("a rule of tryRules", rule)?)?);
    }
    // Kite passes over a rule that has no commands.
    rules.retain(|rule| !rule.is_empty());
    Ok(Command::TryRules(TryRules {
        rules,
        catches_exceptions: given.flag("catchExceptions", false)?,
        copies_records: given.flag("copyRecords", true)?,
        must_succeed: given.flag("throwExceptionIfAllRulesFailed", true)?,
    }))
}
