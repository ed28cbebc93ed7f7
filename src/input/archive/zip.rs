//! Zip files, any of whose members can be read at any time.

use std::io::{self, Cursor, Read, Write};
use std::path::Path;

use bytes::Bytes;
use indicatif::ProgressBar;
use zip::ZipArchive;

use super::FileList;
use crate::input::piped::piped;
use crate::input::{Reader, open_stored, whole_file};

/// A larger member is inflated on a thread of its own, as it is read.
const SMALL_BYTES: u64 = 1 << 20;
const MAGIC: &[u8] = b"PK\x03\x04";

pub(super) struct ZipMembers {
    zip: ZipArchive<Cursor<Bytes>>,
    /// Each file's place among the entries, some of which are folders.
    entries: Vec<usize>,
}

impl ZipMembers {
    /// `None` if the file is no zip.
    pub(super) fn list(path: &Path, listing: &mut FileList) -> io::Result<Option<Self>> {
        let mut stored = open_stored(path, &ProgressBar::hidden())?;
        let mut start = Vec::new();
        stored.by_ref().take(MAGIC.len() as u64).read_to_end(&mut start)?;
        if start != MAGIC {
            return Ok(None);
        }
        let mut zip = ZipArchive::new(Cursor::new(whole_file(path, MAGIC, Box::new(MAGIC.chain(stored)))?))?;
        let mut entries = Vec::new();
        for place in 0..zip.len() {
            let entry = zip.by_index_raw(place)?;
            if entry.is_file() {
                // Some programs on Windows write their own separator.
                listing.add(entry.name()?.replace('\\', "/").as_ref(), entry.size())?;
                entries.push(place);
            }
        }
        Ok(Some(Self { zip, entries }))
    }

    pub(super) fn open(&self, number: usize, size: u64) -> io::Result<Reader> {
        let mut zip = self.zip.clone();
        let place = self.entries[number];
        let mut inflate = move |out: &mut dyn Write| {
            let count = io::copy(&mut zip.by_index(place)?.take(size + 1), out)?;
            if count == size { Ok(()) } else { Err(io::Error::other("its size is not the one that the archive lists")) }
        };
        if size > SMALL_BYTES {
            return piped(inflate);
        }
        let mut bytes = Vec::new();
        inflate(&mut bytes)?;
        Ok(Box::new(Cursor::new(bytes)))
    }
}
