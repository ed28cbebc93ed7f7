//! A local copy of a remote file, of which only the parts that are read are fetched.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, Once};

use memmap2::Mmap;

use super::memory::map_open_file;
use super::remote;
use super::remote::RemoteObject;
use crate::parallel::lock;

/// The least that one request fetches.
const CHUNK: usize = 64 << 10;
const MOST_CHUNKS: usize = 128;
const OPEN_FILES: u64 = 1 << 16;

pub(super) struct SparseCopy {
    object: RemoteObject,
    local: Mutex<LocalChunks>,
}

struct LocalChunks {
    /// It has no name.
    file: File,
    /// Whether each chunk has been fetched.
    present: Vec<bool>,
}

impl SparseCopy {
    /// The copy and its mapping, of which no byte may be read before it is fetched.
    pub(super) fn open(url: &Path) -> io::Result<(Self, Mmap)> {
        // A reducer holds one of these for each map task.
        static MORE_FILES: Once = Once::new();
        MORE_FILES.call_once(|| drop(rlimit::increase_nofile_limit(OPEN_FILES)));
        let object = remote::stat(url)?;
        let file = tempfile::tempfile()?;
        file.set_len(object.size)?;
        let map = map_open_file(&file)?;
        let present = vec![false; (object.size as usize).div_ceil(CHUNK)];
        Ok((Self { object, local: Mutex::new(LocalChunks { file, present }) }, map))
    }

    pub(super) fn fetch(&self, bytes: Range<usize>) -> io::Result<()> {
        let LocalChunks { file, present } = &mut *lock(&self.local);
        let mut chunk = bytes.start / CHUNK;
        let end = bytes.end.div_ceil(CHUNK).min(present.len());
        while chunk < end {
            let missing = present[chunk..end].iter().take(MOST_CHUNKS).take_while(|&&has_come| !has_come).count();
            if missing > 0 {
                let range = (chunk * CHUNK) as u64..self.object.size.min(((chunk + missing) * CHUNK) as u64);
                file.seek(SeekFrom::Start(range.start))?;
                file.write_all(&remote::read(&self.object, range)?)?;
                present[chunk..][..missing].fill(true);
            }
            chunk += missing.max(1);
        }
        Ok(())
    }
}
