//! Opening an index while others may be committing to it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::deleted::Deleted;
use super::location::{DELETED, Location, SEGMENT};
use super::manifest::{FileId, Manifest};
use super::member::SegmentReader;
use super::{Index, cache};
use crate::analysis::{Analysis, Analyzer};
use crate::error::{Error, Result};
use crate::segment::Segment;

impl Index {
    /// Opens the index in a folder, or at an `s3://` or `hdfs://` URL. `FOLDER/PREFIX.properties` names one with another prefix.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Self::open_at(&Location::from_reference(folder.as_ref())?)
    }

    /// Opens an index, reading only its manifest, its segments' footers and its deletes. A remote index is first
    /// fetched into the cache, as far as it is not there.
    pub(crate) fn open_at(location: &Location) -> Result<Self> {
        Self::open_from(location, &location.local()?, None)
    }

    /// The analysis of the index at `location`, whether or not this program has all of its parts.
    pub(crate) fn analysis_at(location: &Location) -> Result<Analysis> {
        Ok(Manifest::read(location)?.header.schema.analysis)
    }

    /// The index as it now is, if a commit has changed it. What has not changed stays open.
    pub(crate) fn reopen(&self) -> Result<Option<Self>> {
        let Manifest { header, segments } = Manifest::read(&self.location)?;
        if header == *self.header && segments.iter().eq(self.members.iter().map(|member| &member.entry)) {
            return Ok(None);
        }
        Self::open_from(&self.location, &self.location.local()?, Some(self)).map(Some)
    }

    /// Opens an index for a few look-ups. Of a remote one, only the pages that are read are fetched.
    pub(crate) fn open_in_place(location: &Location, known: Option<&Self>) -> Result<Self> {
        Self::open_from(location, location, known)
    }

    fn open_from(location: &Location, copy: &Location, known: Option<&Self>) -> Result<Self> {
        let mut manifest = Manifest::read(location)?;
        loop {
            let pin = if copy == location { None } else { cache::Pin::new(copy, &manifest)? };
            // A commit may remove a file between our reading the manifest and opening it.
            match open_members(location, copy, &manifest, known.map_or(&[], |known| &known.members)) {
                Ok(members) => {
                    if copy != location {
                        cache::tidy(copy, &manifest);
                    }
                    let header = manifest.header;
                    let location = location.clone();
                    let analyzer = match known.filter(|known| known.schema().analysis == header.schema.analysis) {
                        Some(known) => Arc::clone(&known.analyzer),
                        None => Arc::new(analyzer_of(&location, &header.schema.analysis)?),
                    };
                    return Ok(Self {
                        location,
                        header: Arc::new(header),
                        analyzer,
                        members: members.into(),
                        census: Arc::default(),
                        _pin: pin.map(Arc::new),
                    });
                }
                Err(error) => {
                    let latest = Manifest::read(location)?;
                    if latest == manifest {
                        return Err(error);
                    }
                    manifest = latest;
                }
            }
        }
    }
}

/// Without an index's tokeniser and all of its term filters, queries and new documents would get other terms than the index has.
fn analyzer_of(location: &Location, analysis: &Analysis) -> Result<Analyzer> {
    if let Some((kind, name)) = analysis.missing_part() {
        let folder = location.folder.display();
        return Err(Error::invalid(format!(
            "the index in {folder} was built with the {kind} {name}, which this program lacks; use a program that registers it"
        )));
    }
    Analyzer::new(analysis.clone())
}

fn open_members(
    location: &Location,
    copy: &Location,
    manifest: &Manifest,
    known: &[SegmentReader],
) -> Result<Vec<SegmentReader>> {
    let mut members = Vec::<SegmentReader>::new();
    let path_of = |shard, file: FileId, ending| -> Result<PathBuf> {
        let original = manifest.header.folder_of(location, shard).named(file, ending);
        if copy == location {
            return Ok(original);
        }
        let cached = copy.named(file, ending);
        cache::fetch(&original, &cached)?;
        Ok(cached)
    };
    for entry in &manifest.segments {
        let same = known.iter().find(|member| member.entry.file == entry.file && member.shard() == entry.shard);
        let path = path_of(entry.shard, entry.file, SEGMENT)?;
        let segment = match same {
            Some(same) => Arc::clone(&same.segment),
            None => Arc::new(Segment::open(&path)?),
        };
        if segment.checksum() != entry.file.checksum || segment.detail != manifest.header.schema.detail() {
            return Err(Error::corrupt(&path, "it belongs to another index"));
        }
        let deleted = match entry.deleted {
            None => Arc::default(),
            Some(file) => {
                let path = path_of(entry.shard, file, DELETED)?;
                match same {
                    Some(same) if same.entry.deleted == entry.deleted => Arc::clone(&same.deleted),
                    _ => Arc::new(Deleted::read(&path, file.checksum, &segment)?),
                }
            }
        };
        let start = members.last().map_or(0, |before| before.end().0);
        members.push(SegmentReader { segment, deleted, entry: entry.clone(), start });
    }
    Ok(members)
}
