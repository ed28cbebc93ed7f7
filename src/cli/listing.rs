//! What `similarity`, `pool` and `qpp` share: the formats of their results, and where those go.

use std::path::Path;

use clap::ValueEnum;

use crate::error::{Error, Result};
use crate::input::table::inert_cell;
use crate::output::Output;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum ListingFormat {
    /// Aligned columns, to four places
    Text,
    /// Everything, with all digits
    Csv,
    /// The same, with the settings
    Json,
}

/// The file that `-o` names, unless it names standard output.
pub(super) fn output_file(path: Option<&Path>) -> Option<&Path> {
    path.filter(|path| *path != Path::new("-"))
}

pub(super) fn write_listing(path: Option<&Path>, text: &str) -> Result<()> {
    let mut output = Output::create(output_file(path))?;
    output.write(text.as_bytes())?;
    output.commit()
}

pub(super) fn cells<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(String::from).into()
}

/// A number for people.
pub(super) fn rounded(value: Option<f64>) -> String {
    value.map_or("n/a".into(), |value| format!("{value:.4}"))
}

/// A number for programs.
pub(super) fn exact(value: Option<f64>) -> String {
    value.map(|value| format!("{value:?}")).unwrap_or_default()
}

pub(super) fn csv_text(rows: &[Vec<String>]) -> Result<String> {
    let failure = |cause: &dyn std::error::Error| Error::invalid(cause.to_string());
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.iter().map(|cell| inert_cell(cell))).map_err(|cause| failure(&cause))?;
    }
    let bytes = writer.into_inner().map_err(|cause| failure(&cause))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
