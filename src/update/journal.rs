//! Changes that have been acknowledged and not yet committed: on each line a checksum, and an entry as JSON.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::Entry;
use crate::error::{Error, IoContext, Result};
use crate::index::{Location, lock_file};
use crate::store::remote::is_url;
use crate::store::{AtomicFile, files};

pub(super) struct Journal {
    path: PathBuf,
    /// How many bytes of the file are whole entries.
    size: u64,
    _lock: crate::store::Guard,
}

fn encode(entry: &Entry) -> Result<Vec<u8>> {
    let json = serde_json::to_string(entry).map_err(Error::invalid)?;
    Ok(format!("{:08x} {json}\n", crc32fast::hash(json.as_bytes())).into_bytes())
}

fn decode(line: &[u8]) -> Option<Entry> {
    let (checksum, json) = line.strip_suffix(b"\n")?.split_at_checked(9)?;
    (checksum == format!("{:08x} ", crc32fast::hash(json)).as_bytes()).then(|| serde_json::from_slice(json).ok())?
}

impl Journal {
    pub(super) fn open(location: &Location) -> Result<(Self, Vec<Arc<Entry>>)> {
        if is_url(&location.folder) {
            return Err(Error::in_file(
                &location.folder,
                "a remote index can be served, but not written to; leave out --writable",
            ));
        }
        let (path, busy) = (location.file("journal"), "another server is taking updates for this index; stop it first");
        let lock = lock_file(&location.file("journal.lock"), Duration::from_secs(2))?
            .ok_or_else(|| Error::in_file(&path, busy))?;
        let bytes = files::if_present(fs::read(&path)).failed_to("read", &path)?.unwrap_or_default();
        let mut lines: Vec<_> = bytes.split_inclusive(|&byte| byte == b'\n').map(decode).collect();
        // A line that a crash cut short was never acknowledged.
        lines.pop_if(|_| !bytes.ends_with(b"\n"));
        let problem = "this update is damaged; remove the line to go on without it";
        let entries =
            (1..).zip(lines).map(|(line, entry)| entry.map(Arc::new).ok_or_else(|| Error::at(&path, line, problem)));
        let entries = entries.collect::<Result<Vec<_>>>()?;
        let mut journal = Self { path, size: 0, _lock: lock };
        journal.replace(&entries).map(|()| (journal, entries))
    }

    /// Returns once the entry would survive a power cut.
    pub(super) fn append(&mut self, entry: &Entry) -> Result<()> {
        let (line, mut file) =
            (encode(entry)?, File::options().append(true).open(&self.path).failed_to("open", &self.path)?);
        let written = file.write_all(&line).and_then(|()| file.sync_data());
        // Part of a line must not stay before the next.
        written.inspect_err(|_| drop(file.set_len(self.size))).failed_to("write", &self.path)?;
        self.size += line.len() as u64;
        Ok(())
    }

    pub(super) fn replace(&mut self, entries: &[Arc<Entry>]) -> Result<()> {
        let (bytes, mut file) = (
            entries.iter().map(|entry| encode(entry)).collect::<Result<Vec<_>>>()?.concat(),
            AtomicFile::create(&self.path)?,
        );
        file.write(&bytes)?;
        file.sync().and_then(|()| file.commit())?;
        self.size = bytes.len() as u64;
        self.path.parent().map_or(Ok(()), files::sync_folder)
    }
}
