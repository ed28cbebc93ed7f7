//! Opening an index while others may be committing to it.

use std::path::PathBuf;
use std::sync::Arc;

use super::deleted::Deleted;
use super::location::{DELETED, Location, SEGMENT};
use super::manifest::{FileId, Manifest};
use super::member::SegmentReader;
use super::{Index, cache};
use crate::analysis::Analyzer;
use crate::error::{Error, Result};
use crate::segment::Segment;

impl Index {
    /// Opens an index, reading only its manifest, its segments' footers and its deletes. A remote index is first
    /// fetched into the cache, as far as it is not there.
    pub fn open(location: &Location) -> Result<Self> {
        Self::open_from(location, &location.local()?, None)
    }

    /// The index as it now is, if a commit has changed it. What has not changed stays open.
    pub fn reopen(&self) -> Result<Option<Self>> {
        let Manifest { header, segments } = Manifest::read(&self.location)?;
        if header == *self.header && segments.iter().eq(self.members.iter().map(|member| &member.entry)) {
            return Ok(None);
        }
        Self::open_from(&self.location, &self.location.local()?, Some(self)).map(Some)
    }

    /// Opens an index for a few look-ups. Of a remote one, only the pages that are read are fetched.
    pub fn open_in_place(location: &Location, known: Option<&Self>) -> Result<Self> {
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
                        None => Arc::new(Analyzer::new(header.schema.analysis.clone())?),
                    };
                    return Ok(Self {
                        location,
                        header: Arc::new(header),
                        analyzer,
                        members: members.into(),
                        _pin: pin.map(Arc::new),
                    });
                }
                Err(error) => {
                    if std::mem::replace(&mut manifest, Manifest::read(location)?) == manifest {
                        return Err(error);
                    }
                }
            }
        }
    }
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
        cache::fetch(&original, &cached).map(|()| cached)
    };
    for entry in &manifest.segments {
        let same = known.iter().find(|member| (member.entry.file, member.shard()) == (entry.file, entry.shard));
        let path = path_of(entry.shard, entry.file, SEGMENT)?;
        let segment = same.map_or_else(|| Segment::open(&path).map(Arc::new), |same| Ok(Arc::clone(&same.segment)))?;
        if segment.checksum() != entry.file.checksum || segment.detail != manifest.header.schema.detail() {
            return Err(Error::corrupt(&path, "it belongs to another index"));
        }
        let deleted = entry.deleted.map(|file| path_of(entry.shard, file, DELETED).map(|path| (path, file.checksum)));
        let deleted = match (same.filter(|same| same.entry.deleted == entry.deleted), deleted.transpose()?) {
            (Some(same), _) => Arc::clone(&same.deleted),
            (None, Some((path, checksum))) => Arc::new(Deleted::read(&path, checksum, &segment)?),
            (None, None) => Arc::default(),
        };
        let start = members.last().map_or(0, |before| before.end().0);
        members.push(SegmentReader { segment, deleted, entry: entry.clone(), start });
    }
    Ok(members)
}
