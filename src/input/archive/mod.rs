//! Archives, which are read as folders: `data.zip/corpus.jsonl` is a member's path. Nothing is unpacked to disk.

mod tar;
mod zip;

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use self::tar::TarMembers;
use self::zip::ZipMembers;
use super::Reader;
use super::compression::inner_ending;
use crate::error::excerpt;
use crate::parallel::lock;
use crate::store::remote::is_url;
use crate::store::{files, with_slashes};

/// Archives within archives.
const MAX_DEPTH: usize = 3;
/// An archive may inflate to so many times its size, besides the free bytes. Text inflates about five times.
const MAX_RATIO: u64 = 200;
const FREE_BYTES: u64 = 256 << 20;

struct ArchivedFile {
    name: PathBuf,
    size: u64,
}

enum ArchiveMembers {
    Tar(TarMembers),
    Zip(ZipMembers),
}

/// The list of an archive's files.
pub(crate) struct Archive {
    pub(crate) path: PathBuf,
    /// The size and the time of change of the file that it is, or is in.
    version: (u64, i64),
    files: Vec<ArchivedFile>,
    numbers: HashMap<PathBuf, usize>,
    members: ArchiveMembers,
}

/// Listing a tar takes a pass over it, so each archive is listed once. With it is when it was last seen unchanged.
static LISTED: Mutex<BTreeMap<PathBuf, (Arc<Archive>, Instant)>> = Mutex::new(BTreeMap::new());
/// Asking a store again for each member would take longer than reading it.
const REMOTE_TRUST: Duration = Duration::from_secs(1);

pub(crate) fn is_named_as_archive(path: &Path) -> bool {
    ["zip", "tar", "tgz", "taz", "tbz", "tbz2", "txz", "tzst"].contains(&&*inner_ending(path))
}

/// Collects the files of an archive, within the limit on inflating.
struct FileList {
    files: Vec<ArchivedFile>,
    numbers: HashMap<PathBuf, usize>,
    room: u64,
}

/// A member's name, with no way out of its archive.
fn plain_path(name: &Path) -> PathBuf {
    name.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}

impl FileList {
    fn add(&mut self, name: &Path, size: u64) -> io::Result<()> {
        self.room = self.room.checked_sub(size).ok_or_else(|| {
            io::Error::other(format!("it inflates to over {MAX_RATIO} times its size; if that is right, unpack it"))
        })?;
        let name = plain_path(name);
        if self.numbers.insert(name.clone(), self.files.len()).is_some() {
            let name = excerpt(&name.to_string_lossy());
            return Err(io::Error::other(format!("it holds {name} twice; unpack it, and keep one")));
        }
        self.files.push(ArchivedFile { name, size });
        Ok(())
    }
}

impl Archive {
    /// The archive at `path`, or `None` if that is something else.
    pub(crate) fn at(path: &Path) -> io::Result<Option<Arc<Self>>> {
        if !is_named_as_archive(path) || path.is_dir() {
            return Ok(None);
        }
        if let Some((known, _)) =
            lock(&LISTED).get(path).filter(|(_, seen)| is_url(path) && seen.elapsed() < REMOTE_TRUST)
        {
            return Ok(Some(Arc::clone(known)));
        }
        let outer = ArchiveMember::at(path)?;
        let version = match (&outer, files::size_and_time(path)) {
            (Some(member), _) => member.archive.version,
            (None, Ok(version)) if is_url(path) || path.is_file() => version,
            _ => return Ok(None),
        };
        if let Some((known, seen)) = lock(&LISTED).get_mut(path).filter(|(known, _)| known.version == version) {
            *seen = Instant::now();
            return Ok(Some(Arc::clone(known)));
        }
        if std::iter::successors(outer.clone(), |inner| inner.archive.as_member()).count() >= MAX_DEPTH {
            return Err(io::Error::other(format!(
                "archives lie more than {MAX_DEPTH} deep here; unpack the outer one"
            )));
        }
        let size = outer.map_or(version.0, |member| member.size());
        let Some(archive) = Self::list(path, size, version)?.map(Arc::new) else { return Ok(None) };
        lock(&LISTED).insert(path.into(), (Arc::clone(&archive), Instant::now()));
        Ok(Some(archive))
    }

    fn list(path: &Path, size: u64, version: (u64, i64)) -> io::Result<Option<Self>> {
        let mut listing = FileList {
            files: Vec::new(),
            numbers: HashMap::default(),
            room: FREE_BYTES + size.saturating_mul(MAX_RATIO),
        };
        let mut members = ZipMembers::list(path, &mut listing)?.map(ArchiveMembers::Zip);
        if members.is_none() {
            members = TarMembers::list(path, &mut listing)?.map(ArchiveMembers::Tar);
        }
        let Some(members) = members else { return Ok(None) };
        Ok(Some(Self { path: path.into(), version, files: listing.files, numbers: listing.numbers, members }))
    }

    fn as_member(&self) -> Option<ArchiveMember> {
        ArchiveMember::at(&self.path).ok()?
    }

    /// The nearest archive that `path` lies within.
    pub(crate) fn around(path: &Path) -> io::Result<Option<Arc<Self>>> {
        path.ancestors().skip(1).find_map(|outer| Self::at(outer).transpose()).transpose()
    }

    /// Its files' paths. A tar's keep their order, in which alone it can be read.
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        let mut paths = Vec::from_iter(self.files.iter().map(|file| self.path.join(&file.name)));
        if matches!(self.members, ArchiveMembers::Zip(_)) {
            paths.sort_by(|a, b| with_slashes(a).cmp(&with_slashes(b)));
        }
        paths
    }
}

/// One file of an archive.
#[derive(Clone)]
pub(crate) struct ArchiveMember {
    pub(crate) archive: Arc<Archive>,
    number: usize,
}

impl ArchiveMember {
    pub(crate) fn at(path: &Path) -> io::Result<Option<Self>> {
        let Some(archive) = Archive::around(path)? else { return Ok(None) };
        let name = path.strip_prefix(&archive.path).unwrap_or(path);
        let missing = || io::Error::new(ErrorKind::NotFound, "the archive has no such file");
        let number = *archive.numbers.get(name).ok_or_else(missing)?;
        Ok(Some(Self { archive, number }))
    }

    pub(crate) fn size(&self) -> u64 {
        self.archive.files[self.number].size
    }

    /// The outermost tar that it lies in. All that is in one is read in one pass.
    pub(crate) fn tar(&self) -> Option<PathBuf> {
        let own = matches!(self.archive.members, ArchiveMembers::Tar(_)).then(|| self.archive.path.clone());
        self.archive.as_member().and_then(|outer| outer.tar()).or(own)
    }

    /// Whether its start can be read without inflating what comes before it.
    pub(crate) fn is_at_hand(&self) -> bool {
        match &self.archive.members {
            ArchiveMembers::Tar(tar) => tar.has_start_of(self.number),
            ArchiveMembers::Zip(_) => true,
        }
    }

    pub(crate) fn open(&self) -> io::Result<Reader> {
        match &self.archive.members {
            ArchiveMembers::Tar(tar) => Ok(tar.open(&self.archive, self.number)),
            ArchiveMembers::Zip(zip) => zip.open(self.number, self.size()),
        }
    }
}

/// The file, on a disk or in a store, that `path` is or lies within.
pub(crate) fn outermost(path: &Path) -> PathBuf {
    Archive::around(path).ok().flatten().map_or_else(|| path.into(), |archive| outermost(&archive.path))
}
