//! The commands that write a line to the log.

use log::Level;

use super::Command;
use super::values::expression;
use crate::error::Result;
use crate::morphline::parameters::CommandParameters;
use crate::morphline::record::Value;

const TARGET: &str = "morphline";

pub(super) fn at_level(given: &mut CommandParameters, level: Level) -> Result<Command> {
    let format = given.text("format")?;
    let arguments = given.list("args", expression)?.unwrap_or_default();
    Ok(Command::edit(move |record| {
        if !log::log_enabled!(target: TARGET, level) {
            return Ok(());
        }
        let mut line = String::new();
        let mut arguments = arguments.iter();
        for part in format.split_inclusive("{}") {
            if let Some(before) = part.strip_suffix("{}")
                && let Some(argument) = arguments.next()
            {
                let values = record.evaluate(argument)?;
                line += &format!("{before}[{}]", values.iter().map(Value::text).collect::<Vec<_>>().join(", "));
            } else {
                line += part;
            }
        }
        log::log!(target: TARGET, level, "{}", line.replace(char::is_control, " "));
        Ok(())
    }))
}
