//! `--depth` and `-o`, which mean the same in every command that has them.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::config::{Home, Origin, keys};
use crate::error::Result;
use crate::output::Output;
use crate::terrier;

/// The `--depth` option.
#[derive(Args, Clone, Copy, Default)]
pub(super) struct DepthOption {
    /// How many documents to keep for each query, or 0 for all [default: 1000]
    #[arg(long, value_name = "N")]
    pub(super) depth: Option<u32>,
}

impl DepthOption {
    pub(super) fn apply(self, home: &mut Home) -> Result<()> {
        let Some(depth) = self.depth else { return Ok(()) };
        // A properties file's limit on the rows that are written would otherwise cut the ranking again.
        if home.properties.origin(&keys::RUN_LENGTH) < Some(Origin::Argument) {
            home.properties.unset(keys::RUN_LENGTH.name);
        }
        // As a control, it is an error if something else sets the depth.
        home.properties.set(keys::DEPTH.name, &depth.to_string(), Origin::Control)
    }

    /// For a command that cuts a run which exists. The properties file's depth is for searches, so it does not count.
    pub(super) fn of_run(self, home: &mut Home, default: usize) -> Result<usize> {
        self.apply(home)?;
        let is_given = home.properties.origin(&keys::DEPTH) >= Some(Origin::Argument);
        Ok(if is_given { terrier::depth(&home.properties) } else { default })
    }
}

/// The help of `-o`. It is given what is written, and where that goes by default.
macro_rules! output_help {
    ($what:literal, $default:literal) => {
        concat!(
            "Where to write ",
            $what,
            ": NAME is under var/results, ./NAME and /NAME are paths, and - is standard output [default: ",
            $default,
            "]"
        )
    };
}
pub(super) use output_help;

/// Where `-o` points, by Terrier's rule. `None` is standard output.
pub(super) fn output_path(home: &Home, output: Option<&str>) -> Option<PathBuf> {
    warn_of_namesake(home, output);
    output.filter(|name| *name != "-").map(|name| home.in_results(name))
}

/// Writes a command's whole result where `-o` points.
pub(super) fn write_output(home: &Home, output: Option<&str>, text: &str) -> Result<()> {
    let mut output = Output::create(output_path(home, output).as_deref())?;
    output.write(text.as_bytes())?;
    output.commit()
}

/// Later commands look for their inputs in the working directory first, so they would read an old file that is there.
pub(super) fn warn_of_namesake(home: &Home, output: Option<&str>) {
    let Some(name) = output.filter(|name| *name != "-") else { return };
    let path = home.in_results(name);
    if Path::new(name).canonicalize().is_ok_and(|here| path.canonicalize().ok() != Some(here)) {
        log::warn!("-o {name} means {}; to replace the {name} that is here, write -o ./{name}", path.display());
    }
}
