//! The manifest: the one small file that says what an index is made of.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::location::{DELETED, Location, SEGMENT};
use crate::analysis::Analysis;
use crate::config::{Properties, keys};
use crate::error::{Error, IoContext, Result};
use crate::segment::{Detail, FORMAT};
use crate::store::files;

const MAGIC: &str = "patterdale-index";

/// The most shards in an index.
pub const MAX_SHARDS: usize = 10_000;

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
    /// How the first build read JSON objects and rows.
    pub records: Records,
}

/// What updates read their objects by, unless they are told otherwise.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Records {
    /// `records.id`.
    pub id: String,
    /// `records.text`.
    pub text: Vec<String>,
    /// Whether objects are kept whole.
    pub keeps_fields: bool,
}

impl Schema {
    /// Where a key is among the stored ones, in any case of letters.
    pub(crate) fn stored_place(&self, name: &str) -> Option<usize> {
        self.stored.iter().position(|key| key.eq_ignore_ascii_case(name))
    }

    /// The first respect in which two schemas differ.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        let (ours, theirs) = (&self.analysis, &other.analysis);
        let respects = [
            ("tokeniser", ours.tokeniser != theirs.tokeniser),
            ("termpipelines", ours.stages != theirs.stages),
            ("stop words", ours.stopwords != theirs.stopwords),
            ("termpipelines.skip", ours != theirs),
            ("fields", self.fields != other.fields),
            ("positions", self.positions != other.positions),
            ("scale of term weights", self.vector_scale != other.vector_scale),
            ("origin", self.is_imported != other.is_imported),
            ("stored keys", self.stored != other.stored),
        ];
        respects.into_iter().find(|respect| respect.1).map(|respect| respect.0)
    }

    /// Fails unless documents that were indexed with these settings can join `index`.
    pub(crate) fn check_fits(&self, index: &super::Index) -> Result<()> {
        let theirs = index.schema();
        let Some(respect) = self.difference(theirs) else { return Ok(()) };
        let has = match respect {
            "termpipelines" => format!(" (-Dtermpipelines={})", theirs.analysis.stages.join(",")),
            "fields" => format!(" (-F '{}')", theirs.fields.join(",")),
            "positions" => format!(" ({} -b)", if theirs.positions.is_some() { "with" } else { "without" }),
            "stored keys" => format!(" (-Dindexer.meta.forward.keys={})", theirs.stored.join(",")),
            _ => String::new(),
        };
        let problem =
            format!("the new documents differ from this index in their {respect}; index them with its settings{has}");
        Err(Error::in_file(&index.location().manifest(), problem))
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct FileId {
    pub(super) number: u64,
    pub(super) checksum: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct SegmentEntry {
    pub(super) file: FileId,
    pub(super) shard: usize,
    /// What the segment's own arrival numbers are counted from.
    pub(super) first_arrival: u64,
    pub(super) deleted: Option<FileId>,
}

/// All that a manifest says, apart from its segments.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Header {
    /// How many folders of shards there are. With none, the files lie beside the manifest.
    pub(super) shards: usize,
    /// Whether this describes one shard of a larger index.
    pub(super) is_shard: bool,
    pub(super) next_file: u64,
    /// How many arrival numbers have been given out.
    pub(super) arrivals: u64,
    /// How far each feed had been read, by its name.
    pub(super) positions: BTreeMap<String, String>,
    pub(super) schema: Schema,
}

impl Header {
    /// Where a shard's files are.
    pub(super) fn folder_of(&self, index: &Location, shard: usize) -> Location {
        if self.shards == 0 { index.clone() } else { index.shard(shard) }
    }

    /// Changing a shard alone would take files from under the index that it is part of.
    pub(super) fn refuse_if_shard(&self, location: &Location) -> Result<()> {
        let problem = "this is one shard, which cannot be changed alone; name the folder of the whole index";
        if self.is_shard { Err(Error::in_file(&location.folder, problem)) } else { Ok(()) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Manifest {
    /// Shard by shard, each in the order of arrival.
    pub(super) segments: Vec<SegmentEntry>,
    pub(super) header: Header,
}

fn header(body: &[u8]) -> String {
    format!("{MAGIC} {FORMAT} {:08x}\n", crc32fast::hash(body))
}

impl Manifest {
    /// The manifest by which one shard opens alone. It changes only when the shard does.
    pub(super) fn of_shard(&self, shard: usize) -> Self {
        let own = self.segments.iter().filter(|entry| entry.shard == shard);
        Self {
            segments: own.map(|entry| SegmentEntry { shard: 0, ..entry.clone() }).collect(),
            header: Header { is_shard: true, schema: self.header.schema.clone(), ..Header::default() },
        }
    }

    /// Every file that it names.
    pub(super) fn files<'a>(&'a self, location: &'a Location) -> impl Iterator<Item = PathBuf> + 'a {
        self.segments.iter().flat_map(|entry| {
            let home = self.header.folder_of(location, entry.shard);
            [Some(home.named(entry.file, SEGMENT)), entry.deleted.map(|file| home.named(file, DELETED))]
                .into_iter()
                .flatten()
        })
    }

    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        let mut body = serde_json::to_vec(self).map_err(Error::invalid)?;
        body.push(b'\n');
        Ok([header(&body).into_bytes(), body].concat())
    }

    pub(super) fn read(location: &Location) -> Result<Self> {
        let path = location.manifest();
        let bytes = match files::read(&path) {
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
        let manifest: Self = serde_json::from_slice(body).map_err(|cause| Error::corrupt(&path, cause))?;
        let shards = manifest.header.shards;
        if shards > MAX_SHARDS || manifest.segments.iter().any(|entry| entry.shard >= shards.max(1)) {
            return Err(Error::corrupt(&path, "a segment is in no shard"));
        }
        Ok(manifest)
    }
}
