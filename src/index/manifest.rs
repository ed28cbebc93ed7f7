//! The manifest: the one small file that says what an index is made of.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::analysis::Analysis;
use crate::config::{Home, Properties, keys};
use crate::error::{Error, IoContext, Result};
use crate::segment::{Detail, FORMAT};

const MAGIC: &str = "patterdale-index";

/// Where an index is: a folder, and the prefix of its files there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// The folder.
    pub folder: PathBuf,
    /// The prefix, usually `data`.
    pub prefix: String,
}

impl Location {
    /// The index that a home's properties name.
    pub fn configured(home: &Home) -> Result<Self> {
        Self::new(home.in_var(&home.properties.get(&keys::INDEX_PATH)), &home.properties.get(&keys::INDEX_PREFIX))
    }

    /// The index in `folder` whose files start with `prefix`.
    pub fn new(folder: PathBuf, prefix: &str) -> Result<Self> {
        if prefix.is_empty() || prefix.contains(std::path::is_separator) {
            return Err(Error::invalid(format!(
                "the index prefix '{prefix}' must be a plain name; terrier.index.path gives the folder"
            )));
        }
        Ok(Self { folder: if folder.as_os_str().is_empty() { ".".into() } else { folder }, prefix: prefix.into() })
    }

    /// The index that `FOLDER/PREFIX.properties`, `FOLDER/PREFIX.manifest` or just `FOLDER` refers to.
    pub fn from_reference(reference: &Path) -> Result<Self> {
        match (reference.parent(), reference.file_stem(), reference.extension()) {
            (Some(folder), Some(prefix), Some(ending)) if ending == "properties" || ending == "manifest" => {
                Self::new(folder.into(), &prefix.to_string_lossy())
            }
            _ => Self::new(reference.into(), "data"),
        }
    }

    pub(super) fn file(&self, ending: &str) -> PathBuf {
        self.folder.join(format!("{}.{ending}", self.prefix))
    }

    /// The manifest's path.
    pub fn manifest(&self) -> PathBuf {
        self.file("manifest")
    }

    /// The list of the records and files that the build left out, if it left any out.
    pub fn skipped_list(&self) -> PathBuf {
        self.file("skipped.tsv")
    }

    /// The folder of finished map tasks, which outlives an interrupted build.
    pub(crate) fn map_folder(&self) -> PathBuf {
        self.file("maps")
    }

    pub(super) fn segment(&self, number: u64) -> PathBuf {
        self.file(&format!("{number}.segment"))
    }

    /// Whether Terrier itself has built an index here.
    pub(super) fn holds_terriers(&self) -> bool {
        self.file("properties").exists()
    }
}

/// How the terms of a document are numbered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Positions {
    /// How many terms share one position.
    pub size: u32,
    /// The highest position.
    pub max: u32,
}

/// The settings that all of an index's segments share.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema {
    /// How text becomes terms.
    pub analysis: Analysis,
    /// The names of the fields.
    pub fields: Vec<String>,
    /// How positions are numbered, if they are stored.
    pub positions: Option<Positions>,
    /// The keys of the values that are stored with each document, besides its docno.
    pub stored: Vec<String>,
    /// If frequencies are term weights, what the weights were multiplied by.
    pub vector_scale: Option<u32>,
    /// Whether another program made the terms and the lengths.
    pub is_imported: bool,
}

impl Schema {
    /// The first respect in which two schemas differ.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        let (ours, theirs) = (&self.analysis, &other.analysis);
        let respects = [
            ("tokeniser", ours.tokeniser != theirs.tokeniser),
            ("stop words", ours.stopwords != theirs.stopwords),
            ("termpipelines", ours != theirs),
            ("fields", self.fields != other.fields),
            ("positions", self.positions != other.positions),
            ("scale of term weights", self.vector_scale != other.vector_scale),
            ("origin", self.is_imported != other.is_imported),
            ("stored keys", self != other),
        ];
        respects.into_iter().find(|respect| respect.1).map(|respect| respect.0)
    }

    /// What each posting holds.
    pub fn detail(&self) -> Detail {
        Detail { fields: self.fields.len(), positions: self.positions.is_some() }
    }
}

impl Positions {
    /// The numbering that `properties` ask for, if they ask for positions.
    pub fn configured(properties: &Properties) -> Option<Self> {
        properties.get(&keys::POSITIONS).then(|| Self {
            size: properties.get(&keys::POSITION_SIZE) as u32,
            max: properties.get(&keys::POSITION_MAX).map_or(u32::MAX, |max| max as u32),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct SegmentEntry {
    pub(super) number: u64,
    pub(super) checksum: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Manifest {
    /// In the order of their documents.
    pub(super) segments: Vec<SegmentEntry>,
    /// The distinct terms in all of them.
    pub(super) terms: u64,
    pub(super) schema: Schema,
}

fn header(body: &[u8]) -> String {
    format!("{MAGIC} {FORMAT} {:08x}\n", crc32fast::hash(body))
}

impl Manifest {
    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        let mut body = serde_json::to_vec(self).map_err(Error::invalid)?;
        body.push(b'\n');
        Ok([header(&body).into_bytes(), body].concat())
    }

    pub(super) fn read(location: &Location) -> Result<Self> {
        let path = location.manifest();
        let bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound && location.holds_terriers() => {
                let problem = "this is an index of Terrier's own, whose format Patterdale does not read; \
                               run `patterdale batchindexing -I OTHER_FOLDER` on the same collection";
                return Err(Error::in_file(&location.file("properties"), problem));
            }
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                return Err(Error::in_file(
                    &path,
                    "there is no index here; build one with `patterdale batchindexing`, or name another with -I",
                ));
            }
            read => read.failed_to("read", &path)?,
        };
        let (first_line, body) = bytes.split_at(memchr::memchr(b'\n', &bytes).map_or(0, |end| end + 1));
        let first_line = String::from_utf8_lossy(first_line);
        let format =
            first_line.strip_prefix(MAGIC).and_then(|rest| rest.split_whitespace().next()?.parse::<u32>().ok());
        if let Some(newer) = format.filter(|&format| format > FORMAT) {
            let problem = format!(
                "the index is in format {newer}, and this Patterdale reads format {FORMAT}; upgrade it, or index again with --overwrite"
            );
            return Err(Error::in_file(&path, problem));
        }
        if first_line != header(body) {
            return Err(Error::corrupt(&path, "bad checksum"));
        }
        serde_json::from_slice(body).map_err(|cause| Error::corrupt(&path, cause))
    }
}
