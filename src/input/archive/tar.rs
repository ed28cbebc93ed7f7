//! Tar files, which can only be read forwards once they are compressed.
//!
//! Listing one keeps the starts of its first members, so that formats can be told with no other pass. After that, the
//! reader of each member goes on from where that of an earlier one stopped.

use std::io::{self, BufReader, Cursor, ErrorKind, Read};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use indicatif::ProgressBar;

use super::{Archive, FileList, plain_path};
use crate::input::compression::decompress;
use crate::input::{Reader, open_stored};
use crate::parallel::lock;

const BLOCK_BYTES: usize = 512;
const BUFFER_BYTES: usize = 256 << 10;
/// How much is kept of one member, of one archive's members, and of those of all archives.
const START_BYTES: u64 = 256 << 10;
const ARCHIVE_BYTES: usize = 4 << 20;
static ROOM: AtomicUsize = AtomicUsize::new(32 << 20);

const MOST_IDLE: usize = 64;
static IDLE: Mutex<Vec<TarPass>> = Mutex::new(Vec::new());

struct TarEntry {
    offset: u64,
    start: Option<Bytes>,
}

pub(super) struct TarMembers(Vec<TarEntry>);

fn inflated(path: &Path) -> io::Result<BufReader<Reader>> {
    Ok(BufReader::with_capacity(BUFFER_BYTES, decompress(open_stored(path, &ProgressBar::hidden())?)?))
}

/// The oldest tars have no mark, so a header is told by its checksum.
fn is_header(block: &[u8]) -> bool {
    let header = tar::Header::from_byte_slice(block);
    let mut summed = header.clone();
    summed.set_cksum();
    header.cksum().is_ok_and(|sum| summed.cksum().is_ok_and(|own| own == sum))
}

impl TarMembers {
    /// `None` if the file is no tar.
    pub(super) fn list(path: &Path, listing: &mut FileList) -> io::Result<Option<Self>> {
        let mut stream = inflated(path)?;
        let mut first = Vec::new();
        stream.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut first)?;
        if first.len() < BLOCK_BYTES || !is_header(&first) {
            return Ok(None);
        }
        let limit = listing.room;
        let mut archive = tar::Archive::new(Cursor::new(first).chain(stream).take(limit));
        // Tars that were joined have the blocks that end one before the next.
        archive.set_ignore_zeros(true);
        let mut entries = Vec::<TarEntry>::new();
        let mut kept = 0;
        let mut end = 0;
        for entry in archive.entries()? {
            let mut entry = entry?;
            end = entry.raw_file_position() + entry.size().next_multiple_of(BLOCK_BYTES as u64);
            let kind = entry.header().entry_type();
            if kind.is_gnu_sparse() {
                return Err(io::Error::other(format!(
                    "{} is a sparse file; unpack the archive",
                    entry.path()?.display()
                )));
            }
            if kind.is_hard_link() {
                let target = entry.link_name()?.and_then(|name| listing.numbers.get(&plain_path(&name)).copied());
                let target = target.ok_or_else(|| io::Error::other("a link in it leads to no file; unpack it"))?;
                listing.add(&entry.path()?, listing.files[target].size)?;
                entries.push(TarEntry { start: None, ..entries[target] });
                continue;
            }
            if !(kind.is_file() || kind.is_contiguous()) || entry.path_bytes().ends_with(b"/") {
                continue;
            }
            listing.add(&entry.path()?, entry.size())?;
            let wanted = entry.size().min(START_BYTES) as usize;
            let reserve = |room: usize| room.checked_sub(wanted);
            let mut start = None;
            if kept < ARCHIVE_BYTES && ROOM.try_update(Ordering::Relaxed, Ordering::Relaxed, reserve).is_ok() {
                let mut bytes = vec![0; wanted];
                entry.read_exact(&mut bytes)?;
                start = Some(bytes.into());
                kept += wanted;
            }
            entries.push(TarEntry { offset: entry.raw_file_position(), start });
        }
        let room_left = archive.into_inner().limit();
        if room_left == 0 {
            listing.add(path, u64::MAX)?;
        }
        if limit - room_left <= end {
            return Err(io::Error::other("it stops before the mark of its end; fetch it again"));
        }
        Ok(Some(Self(entries)))
    }

    pub(super) fn has_start_of(&self, number: usize) -> bool {
        self.0[number].start.is_some()
    }

    pub(super) fn open(&self, archive: &Arc<Archive>, number: usize) -> Reader {
        let TarEntry { offset, start } = &self.0[number];
        let start = start.clone().unwrap_or_default();
        let at = offset + start.len() as u64;
        let end = offset + archive.files[number].size;
        Box::new(Cursor::new(start).chain(TarReader { archive: Arc::clone(archive), at, end, pass: None }))
    }
}

impl Drop for TarMembers {
    fn drop(&mut self) {
        ROOM.fetch_add(self.0.iter().flat_map(|entry| &entry.start).map(Bytes::len).sum(), Ordering::Relaxed);
    }
}

/// An archive that has been read up to some place.
struct TarPass {
    archive: Arc<Archive>,
    stream: BufReader<Reader>,
    at: u64,
}

impl TarPass {
    fn reaching(archive: &Arc<Archive>, at: u64) -> io::Result<Self> {
        let mut idle = lock(&IDLE);
        let fits = |&place: &usize| Arc::ptr_eq(&idle[place].archive, archive) && idle[place].at <= at;
        let nearest = (0..idle.len()).filter(fits).max_by_key(|&place| idle[place].at);
        let earlier = nearest.map(|place| idle.remove(place));
        drop(idle);
        let mut pass = match earlier {
            Some(pass) => pass,
            None => Self { archive: Arc::clone(archive), stream: inflated(&archive.path)?, at: 0 },
        };
        io::copy(&mut pass.stream.by_ref().take(at - pass.at), &mut io::sink())?;
        pass.at = at;
        Ok(pass)
    }
}

/// What is left of one member.
struct TarReader {
    archive: Arc<Archive>,
    at: u64,
    end: u64,
    pass: Option<TarPass>,
}

impl Read for TarReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.at == self.end || out.is_empty() {
            return Ok(0);
        }
        // One that fails is not used again.
        let mut pass = self.pass.take().map_or_else(|| TarPass::reaching(&self.archive, self.at), Ok)?;
        let count = pass.stream.by_ref().take(self.end - self.at).read(out)?;
        if count == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        self.at += count as u64;
        pass.at = self.at;
        self.pass = Some(pass);
        Ok(count)
    }
}

impl Drop for TarReader {
    fn drop(&mut self) {
        let Some(pass) = self.pass.take() else { return };
        let mut idle = lock(&IDLE);
        idle.push(pass);
        let oldest = (idle.len() > MOST_IDLE).then(|| idle.remove(0));
        // That of an inner archive has a reader of the outer one, which needs the lock.
        drop(idle);
        drop(oldest);
    }
}
