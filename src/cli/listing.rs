//! What `similarity`, `pool` and `qpp` share: the formats of their results.

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum ListingFormat {
    /// Aligned columns, to four places
    Text,
    /// Everything, with all digits
    Csv,
    /// The same, with the settings
    Json,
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
