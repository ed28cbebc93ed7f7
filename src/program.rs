//! This program, for work that runs it again. It is a binary, or a module of Python's.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use crate::error::{IoContext, Result};

/// The interpreter, and the module's file.
static PYTHON: OnceLock<(PathBuf, PathBuf)> = OnceLock::new();

/// Says that the running binary is Python, and that we are in the file `module`.
pub(crate) fn run_by_python(interpreter: PathBuf, module: PathBuf) {
    PYTHON.get_or_init(|| (interpreter, module));
}

pub(crate) fn is_run_by_python() -> bool {
    PYTHON.get().is_some()
}

/// The file that holds our code.
pub(crate) fn file() -> Result<PathBuf> {
    PYTHON
        .get()
        .map_or_else(|| std::env::current_exe().failed_to("find", "this program"), |python| Ok(python.1.clone()))
}

pub(crate) fn command() -> Result<Command> {
    let Some((interpreter, _)) = PYTHON.get() else { return file().map(Command::new) };
    let mut command = Command::new(interpreter);
    command.args(["-m", "patterdale"]);
    Ok(command)
}
