//! The manifest: the one small file that says what an index is made of.

use std::collections::{BTreeMap, HashSet};
use std::io::ErrorKind;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::layout::{ResultPart, ShardLayout};
use super::location::{DELETED, Location, SEGMENT};
use crate::error::{Cure, Error, IoContext, Result, problem};
use crate::schema::Schema;
use crate::segment::Detail;
use crate::store::files;

const MAGIC: &str = "patterdale-index";
/// The format that is written. Each has only added keys to the one before, so one reader opens all.
const FORMAT: u32 = 2;
/// The name under which a manifest says how much of the journal is in the index.
pub(crate) const JOURNAL_POSITION: &str = "journal";

/// The most shards in an index.
pub(crate) const MAX_SHARDS: usize = 10_000;

impl Schema {
    /// What each posting holds.
    pub(crate) fn detail(&self) -> Detail {
        Detail { fields: self.fields.len(), positions: self.positions.is_some() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FileId {
    pub(crate) number: u64,
    pub(crate) checksum: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SegmentEntry {
    pub(crate) file: FileId,
    pub(crate) shard: usize,
    /// What the segment's own arrival numbers are counted from.
    pub(crate) first_arrival: u64,
    pub(crate) deleted: Option<FileId>,
}

/// All that a manifest says, apart from its segments.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Header {
    /// How many folders of shards there are. With none, the files lie beside the manifest.
    pub(crate) shards: usize,
    /// Whether this describes one shard of a larger index.
    pub(crate) is_shard: bool,
    pub(crate) next_file: u64,
    /// How many arrival numbers have been given out.
    pub(crate) arrivals: u64,
    /// How far each feed had been read, by its name.
    pub(crate) positions: BTreeMap<String, String>,
    pub(crate) schema: Schema,
    /// A digest of how the index began, which tells it from others that have been in its place. Format 1 has none.
    #[serde(default)]
    pub(crate) lineage: String,
    #[serde(default, skip_serializing_if = "ShardLayout::is_default")]
    pub(crate) layout: ShardLayout,
    /// If it describes one shard that is made to be moved into a collection: which.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) result_part: Option<ResultPart>,
    /// The lineage of the last such shard that each of a collection's own was replaced with.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) placed: BTreeMap<usize, String>,
}

/// A lineage, from hexadecimal digits that are as good as random.
pub(super) fn lineage_of(digits: &str) -> String {
    const LINEAGE_DIGITS: usize = 16;
    digits[..LINEAGE_DIGITS].into()
}

impl Header {
    /// Where a shard's files are.
    pub(crate) fn folder_of(&self, index: &Location, shard: usize) -> Location {
        if self.shards == 0 { index.clone() } else { self.layout.shard(index, shard) }
    }

    /// Changing a shard alone would take files from under the index that it is part of.
    pub(crate) fn refuse_if_shard(&self, location: &Location) -> Result<()> {
        let problem = "this is one shard, which cannot be changed alone; name the folder of the whole index";
        if self.is_shard { Err(Error::in_file(&location.folder, problem)) } else { Ok(()) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// Shard by shard, each in the order of arrival.
    pub(crate) segments: Vec<SegmentEntry>,
    pub(crate) header: Header,
}

fn header(format: u32, body: &[u8]) -> String {
    format!("{MAGIC} {format} {:08x}\n", crc32fast::hash(body))
}

impl Manifest {
    /// The manifest by which one shard opens alone. It changes only when the shard does.
    pub(crate) fn of_shard(&self, shard: usize) -> Self {
        let own = self.segments.iter().filter(|entry| entry.shard == shard);
        let mut header = Header { is_shard: true, schema: self.header.schema.clone(), ..Header::default() };
        if self.header.layout == ShardLayout::Results {
            let Header { shards, next_file, arrivals, ref lineage, .. } = self.header;
            header = Header {
                result_part: Some(ResultPart { shard, shards }),
                next_file,
                arrivals,
                lineage: lineage.clone(),
                ..header
            };
        }
        Self { segments: own.map(|entry| SegmentEntry { shard: 0, ..entry.clone() }).collect(), header }
    }

    pub(crate) fn shard_folders(&self, location: &Location) -> impl Iterator<Item = Location> {
        (0..self.header.shards).map(|shard| self.header.layout.shard(location, shard))
    }

    /// The folders of the shards that an older manifest has, and that this one does not use.
    pub(crate) fn folders_given_up(&self, old: Option<&Self>, location: &Location) -> Vec<Location> {
        let Some(old) = old else { return Vec::new() };
        let kept = if old.header.layout == self.header.layout { self.header.shards } else { 0 };
        old.shard_folders(location).skip(kept).collect()
    }

    /// Every file that it names.
    pub(crate) fn files(&self, location: &Location) -> HashSet<PathBuf> {
        let mut paths = HashSet::new();
        for entry in &self.segments {
            let home = self.header.folder_of(location, entry.shard);
            paths.insert(home.named(entry.file, SEGMENT));
            if let Some(deleted) = entry.deleted {
                paths.insert(home.named(deleted, DELETED));
            }
        }
        paths
    }

    pub(crate) fn encode(&self) -> Result<Vec<u8>> {
        let mut body = serde_json::to_vec(self).map_err(Error::invalid)?;
        body.push(b'\n');
        Ok([header(FORMAT, &body).into_bytes(), body].concat())
    }

    pub(crate) fn read(location: &Location) -> Result<Self> {
        let path = location.manifest();
        let bytes = match files::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound && location.holds_terriers() => {
                let problem = problem![
                    "this is an index of Terrier's own, whose format Patterdale does not read; ",
                    Cure::IndexElsewhere
                ];
                return Err(Error::in_file(&location.file("properties"), problem));
            }
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Err(Error::NoIndex { manifest: path }),
            read => read.failed_to("read", &path)?,
        };
        let (first_line, body) = bytes.split_at(memchr::memchr(b'\n', &bytes).map_or(0, |end| end + 1));
        let first_line = String::from_utf8_lossy(first_line);
        let format =
            first_line.strip_prefix(MAGIC).and_then(|rest| rest.split_whitespace().next()?.parse::<u32>().ok());
        if let Some(newer) = format.filter(|&format| format > FORMAT) {
            let problem =
                format!("the index is in format {newer}, and this Patterdale reads formats up to {FORMAT}; upgrade it");
            return Err(Error::in_file(&path, problem));
        }
        if first_line != header(format.unwrap_or(FORMAT), body) {
            return Err(Error::corrupt(&path, "bad checksum"));
        }
        let mut manifest: Self = serde_json::from_slice(body).map_err(|cause| Error::corrupt(&path, cause))?;
        // In format 1, an index that a server or a feed made did not say that it keeps fields. Its id shows what it is.
        let Header { schema, positions, .. } = &mut manifest.header;
        if format == Some(1) && schema.records.id == "id" && !positions.is_empty() {
            schema.records.keeps_fields = true;
        }
        let shards = manifest.header.shards;
        if shards > MAX_SHARDS || manifest.segments.iter().any(|entry| entry.shard >= shards.max(1)) {
            return Err(Error::corrupt(&path, "a segment is in no shard"));
        }
        if manifest.header.layout == ShardLayout::Cores {
            return manifest.with_placed_shards(location);
        }
        Ok(manifest)
    }
}
