//! The files of an index, which have no checksums. Sizes and sums that disagree are the only sign of damage.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::PathBuf;

use super::TerrierLayout;
use crate::error::{Error, IoContext, Result};

pub(super) struct TerrierFile {
    pub(super) path: PathBuf,
    pub(super) size: u64,
    pub(super) input: BufReader<File>,
}

pub(super) fn damaged(path: &std::path::Path, problem: impl Display) -> Error {
    Error::in_file(
        path,
        format!("{problem}; the file is cut short, damaged or another index's, so copy the whole index again"),
    )
}

impl TerrierFile {
    pub(super) fn open(layout: &TerrierLayout, ending: &str) -> Result<Self> {
        let path = layout.path.with_extension(ending);
        let file = File::open(&path).failed_to("open", &path)?;
        let size = file.metadata().failed_to("open", &path)?.len();
        Ok(Self { path, size, input: BufReader::with_capacity(1 << 16, file) })
    }

    /// A file that must have so many rows of so many bytes.
    pub(super) fn of_rows(layout: &TerrierLayout, ending: &str, rows: u64, row_bytes: usize) -> Result<Self> {
        let file = Self::open(layout, ending)?;
        if rows.checked_mul(row_bytes as u64) != Some(file.size) {
            return Err(file.damaged(format!("it has {} bytes, and should have {rows} rows of {row_bytes}", file.size)));
        }
        Ok(file)
    }

    pub(super) fn damaged(&self, problem: impl Display) -> Error {
        damaged(&self.path, problem)
    }

    pub(super) fn read(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.input.read_exact(bytes).failed_to("read", &self.path)
    }
}
