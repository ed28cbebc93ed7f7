//! The one error type. Every message names the place, the cause and, where there is one, the cure.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// The result of anything that can fail in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    /// The operating system refused.
    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    /// A user's file is malformed.
    #[error("{}{}: {problem}", path.display(), line.map(|n| format!(":{n}")).unwrap_or_default())]
    Input { path: PathBuf, line: Option<u64>, problem: String },
    /// A file of ours is not as it was written.
    #[error("{} is damaged ({problem}); restore it from a copy, or index again into another folder", path.display())]
    Corrupt { path: PathBuf, problem: String },
    /// The settings or the request cannot be honoured.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// A fault at one line of a user's file.
    pub fn at(path: &Path, line: u64, problem: impl Display) -> Self {
        Self::Input { path: path.into(), line: Some(line), problem: problem.to_string() }
    }

    /// A fault in a user's file as a whole.
    pub fn in_file(path: &Path, problem: impl Display) -> Self {
        Self::Input { path: path.into(), line: None, problem: problem.to_string() }
    }

    /// A request that cannot be honoured.
    pub fn invalid(problem: impl Display) -> Self {
        Self::Invalid(problem.to_string())
    }

    pub(crate) fn corrupt(path: &Path, problem: impl Display) -> Self {
        Self::Corrupt { path: path.into(), problem: problem.to_string() }
    }

    /// Whether the reader of our output went away, as `head` does.
    pub fn is_broken_pipe(&self) -> bool {
        matches!(self, Self::Io { source, .. } if source.kind() == io::ErrorKind::BrokenPipe)
    }

    /// Whether a disk or a quota is full.
    pub fn is_storage_full(&self) -> bool {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        matches!(self, Self::Io { source, .. } if matches!(source.kind(), StorageFull | QuotaExceeded | FileTooLarge))
    }
}

/// Adds the action and the path to an I/O error.
pub(crate) trait IoContext<T> {
    fn failed_to(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn failed_to(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|source| Error::Io { action, path: path.as_ref().into(), source })
    }
}

/// The known name that `typed` is most likely a slip for.
pub(crate) fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let allowed = (typed.chars().count() / 4).min(2);
    known
        .into_iter()
        .filter(|name| name.len().abs_diff(typed.len()) <= 8)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|&(distance, _)| distance <= allowed)
        .min()
        .map(|(_, name)| name)
}

/// Says that `typed` is no `kind`, with the likely name or else all of them.
pub(crate) fn unknown<'a>(kind: &str, typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let typed_briefly = excerpt(typed);
    match nearest(typed, known.iter().copied()) {
        Some(name) => format!("unknown {kind} '{typed_briefly}'; did you mean '{name}'?"),
        None => format!("unknown {kind} '{typed_briefly}'; choose from {}", known.join(", ")),
    }
}

/// Looks `typed` up in a table of names.
pub(crate) fn choose<T: Clone>(kind: &str, typed: &str, table: &[(&str, T)]) -> Result<T, String> {
    let found = table.iter().find(|(name, _)| *name == typed);
    found.map(|(_, value)| value.clone()).ok_or_else(|| unknown(kind, typed, table.iter().map(|row| row.0)))
}

/// The start of a user's text, fit to quote on one line of a message.
pub(crate) fn excerpt(text: &str) -> String {
    const SHOWN: usize = 100;
    let mut shown = String::new();
    for (count, c) in text.chars().enumerate() {
        match c {
            _ if count == SHOWN => return shown + "...",
            _ if c.is_control() => shown.extend(c.escape_default()),
            _ => shown.push(c),
        }
    }
    shown
}
