//! The list of what a build left out: a file, a line and a reason on each row.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::plan::Plan;
use crate::error::{IoContext, Result};
use crate::formats::Place;
use crate::input::table::inert_cell;
use crate::store::{AtomicFile, files};

const HEADER: &[u8] = b"file\tline\treason\n";

pub(crate) fn add_row(plan: &Plan, place: Place, reason: &str, rows: &mut String) {
    let file = inert_cell(&plan.files[place.file].to_string_lossy());
    let _ = writeln!(rows, "{file}\t{}\t{}", place.line, inert_cell(reason));
}

/// A list that is made only if there is something to put in it.
pub(crate) struct SkippedList {
    path: PathBuf,
    file: Option<AtomicFile>,
    /// Whether there were any, once it is finished.
    has_rows: bool,
}

impl SkippedList {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, file: None, has_rows: false }
    }

    pub(crate) fn append(&mut self, rows: &[u8]) -> Result<()> {
        if self.file.is_none() && !rows.is_empty() {
            self.file.insert(AtomicFile::create(&self.path)?).write(HEADER)?;
        }
        match &mut self.file {
            Some(file) => file.write(rows),
            None => Ok(()),
        }
    }

    /// Starts with the rows of the list at `path`, if there is one.
    pub(crate) fn continue_from(&mut self, path: &Path) -> Result<()> {
        let old = files::if_present(files::read(path)).failed_to("read", path)?.unwrap_or_default();
        self.append(old.strip_prefix(HEADER).unwrap_or(&old))
    }

    /// Ends the list, which stays in the writer's own folder.
    pub(crate) fn finish(&mut self) -> Result<()> {
        self.has_rows = self.file.is_some();
        self.file.take().map_or(Ok(()), AtomicFile::commit)
    }

    /// Puts the finished list at `path`, or removes an older build's from there.
    pub(crate) fn publish(self, path: &Path) -> Result<()> {
        if self.has_rows { files::publish(&self.path, path) } else { files::remove(path) }
    }
}
