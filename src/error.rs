//! The one error type. Every message names the place, the cause and, where there is one, the cure.
//!
//! The library knows no flag, command or property. It names a [`Setting`] or a [`Cure`], and each front end
//! puts those into its own words.

mod cure;
mod problem;

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

pub use cure::{Cure, Rebuild, Setting};
pub use problem::Problem;
pub(crate) use problem::{Wording, problem, word_reports_with};

/// The result of anything that can fail in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed.
///
/// ```
/// use patterdale::error::Cure;
/// use patterdale::{Error, Index};
///
/// let error = Index::open("nowhere").err().unwrap();
/// assert!(matches!(error, Error::NoIndex { .. }));
/// assert_eq!(error.cure(), Some(Cure::BuildIndex));
/// ```
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names explain the fields")]
pub enum Error {
    /// The operating system refused.
    Io { action: &'static str, path: PathBuf, source: io::Error },
    /// A user's file is malformed.
    Input { path: PathBuf, line: Option<u64>, problem: Problem },
    /// A file of ours is not as it was written.
    Corrupt { path: PathBuf, problem: String },
    /// There is no index at a location.
    NoIndex { manifest: PathBuf },
    /// There is an index where a new one was to be.
    IndexExists { folder: PathBuf, prefix: String },
    /// Another process is writing the index.
    Locked { lock: PathBuf },
    /// A docno comes again. With no `earlier` line, it is in the index that was being added to.
    DuplicateDocno { docno: String, at: Box<FileLine>, earlier: Option<Box<FileLine>> },
    /// The index has no positions.
    NoPositions { purpose: String, rebuild: Box<Rebuild> },
    /// The index has no direct index.
    NoDirectIndex { purpose: String },
    /// The index has `fields`, and none of them has this name.
    NoField { name: String, fields: Vec<String>, rebuild: Box<Rebuild> },
    /// The index does not store this key.
    NotStored { key: String, rebuild: Box<Rebuild> },
    /// The settings or the request cannot be honoured, for some other reason.
    Invalid(Problem),
    /// Another error, with the topic, line or other place that it arose in. [`Error::root`] looks inside.
    Within { place: String, error: Box<Error> },
}

/// A line of a file. For documents that a program hands over, it is their name and a document's number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileLine {
    /// The file.
    pub path: PathBuf,
    /// The line, from 1.
    pub line: u64,
}

impl Display for FileLine {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.path.display(), self.line)
    }
}

impl Error {
    /// A fault at one line of a user's file.
    pub(crate) fn at(path: &Path, line: u64, problem: impl Into<Problem>) -> Self {
        Self::Input { path: path.into(), line: Some(line), problem: problem.into() }
    }

    /// A fault in a user's file as a whole.
    pub(crate) fn in_file(path: &Path, problem: impl Into<Problem>) -> Self {
        Self::Input { path: path.into(), line: None, problem: problem.into() }
    }

    /// A request that cannot be honoured.
    pub fn invalid(problem: impl Into<Problem>) -> Self {
        Self::Invalid(problem.into())
    }

    pub(crate) fn corrupt(path: &Path, problem: impl Display) -> Self {
        Self::Corrupt { path: path.into(), problem: problem.to_string() }
    }

    /// This error, with a place such as `topic 3` before it. It keeps its kind and its cure.
    pub(crate) fn within(self, place: impl Display) -> Self {
        Self::Within { place: place.to_string(), error: Box::new(self) }
    }

    /// The error without the places that were put before it.
    pub fn root(&self) -> &Self {
        match self {
            Self::Within { error, .. } => error.root(),
            _ => self,
        }
    }

    /// What to do about it, if that is more than to mend what the message names.
    pub fn cure(&self) -> Option<Cure> {
        self.problem().cure().cloned()
    }

    /// The message in a front end's words.
    pub(crate) fn worded(&self, wording: &dyn Wording) -> String {
        self.problem().worded(wording)
    }

    /// The message for a warning, in the words that [`word_reports_with`] chose.
    pub(crate) fn reported(&self) -> String {
        self.problem().reported()
    }

    /// The whole message, with its place.
    pub(crate) fn problem(&self) -> Problem {
        match self {
            Self::Io { action, path, source } => format!("cannot {action} {}: {source}", path.display()).into(),
            Self::Input { path, line: None, problem } => problem![format!("{}: ", path.display()), problem.clone()],
            Self::Input { path, line: Some(line), problem } => {
                problem![format!("{}:{line}: ", path.display()), problem.clone()]
            }
            Self::Corrupt { path, problem } => problem![
                format!("{} is damaged ({problem}); ", path.display()),
                "restore it from a copy, or index again into another folder"
            ],
            Self::NoIndex { manifest } => {
                problem![format!("{}: there is no index here; ", manifest.display()), Cure::BuildIndex]
            }
            Self::IndexExists { folder, prefix } => problem![
                format!("{}: an index named '{prefix}' already exists here; ", folder.display()),
                Cure::OverwriteOrAppend
            ],
            Self::Locked { lock } => {
                format!("{}: another process is writing this index; wait for it to end", lock.display()).into()
            }
            Self::DuplicateDocno { docno, at, earlier: Some(earlier) } => problem![
                format!("{at}: the docno {} is already used at {earlier}; ", excerpt(docno)),
                "give each document its own, or ",
                Cure::KeepOneDuplicate
            ],
            Self::DuplicateDocno { docno, at, earlier: None } => {
                problem![format!("{at}: the docno {} is already in the index; ", excerpt(docno)), Cure::ReplaceOrKeep]
            }
            Self::NoPositions { purpose, rebuild } => {
                problem![purpose, " needs positions, which the index lacks; ", Cure::Rebuild(rebuild.clone())]
            }
            Self::NoDirectIndex { purpose } => {
                problem![purpose, " needs the direct index, which the index lacks; ", Cure::AddDirect]
            }
            Self::NoField { name, fields, rebuild } => {
                let held = if fields.is_empty() { "none".into() } else { fields.join(", ") };
                problem![format!("the index has no field {name} (it has {held}); "), Cure::Rebuild(rebuild.clone())]
            }
            Self::NotStored { key, rebuild } => {
                problem![format!("the index does not store {key}; "), Cure::Rebuild(rebuild.clone())]
            }
            Self::Invalid(problem) => problem.clone(),
            Self::Within { place, error } => problem![place, ": ", error.problem()],
        }
    }

    /// Whether the request is at fault, so that the index is sound and another request may well succeed.
    pub(crate) fn is_bad_request(&self) -> bool {
        matches!(
            self.root(),
            Self::Invalid(_)
                | Self::NoPositions { .. }
                | Self::NoDirectIndex { .. }
                | Self::NoField { .. }
                | Self::NotStored { .. }
        )
    }

    /// Whether the reader of our output went away, as `head` does.
    pub(crate) fn is_broken_pipe(&self) -> bool {
        matches!(self.root(), Self::Io { source, .. } if source.kind() == io::ErrorKind::BrokenPipe)
    }

    /// Whether a disk or a quota is full.
    pub(crate) fn is_storage_full(&self) -> bool {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let Self::Io { source, .. } = self.root() else { return false };
        matches!(source.kind(), StorageFull | QuotaExceeded | FileTooLarge)
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.problem().fmt(formatter)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self.root() {
            Self::Io { source, .. } => Some(source),
            _ => None,
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        error.problem()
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
