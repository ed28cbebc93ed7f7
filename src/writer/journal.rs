//! Changes that a server has acknowledged and that are not committed yet. Each line has a checksum and an entry as JSON.
//!
//! The file is the only record of them, so any writer can commit them before its own change.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::changes::{Addition, Change, WaitingChange};
use super::recent::{Newest, RecentChanges};
use crate::error::{Error, IoContext, Result, Setting, problem};
use crate::index::{Index, JOURNAL_POSITION, Latest, Location};
use crate::store::remote::is_url;
use crate::store::{AtomicFile, LockGuard, files, lock_file};

/// How long an update waits for another writer's commit, and that for an update.
const PATIENCE: Duration = Duration::from_secs(60);

/// How long a server waits for one that is stopping.
const PATIENCE_TO_OWN: Duration = Duration::from_secs(2);

/// Eight hexadecimal digits and a space.
const CHECKSUM_BYTES: usize = 9;

/// A change as the file has it.
#[derive(Serialize, Deserialize)]
pub(super) enum Logged {
    Add(String),
    Delete(String),
    DeleteMatching(String),
}

/// Changes that were submitted together, each with the docno that it adds.
#[derive(Serialize, Deserialize)]
pub(super) struct JournalEntry {
    pub(super) number: u64,
    /// The index that acknowledged them. Format 1 had none, here or in the manifest.
    #[serde(default)]
    lineage: String,
    pub(super) changes: Vec<(Logged, String)>,
}

impl JournalEntry {
    fn encode(&self) -> Result<Vec<u8>> {
        let json = serde_json::to_string(self).map_err(Error::invalid)?;
        Ok(format!("{:08x} {json}\n", crc32fast::hash(json.as_bytes())).into_bytes())
    }

    fn decode(line: &[u8]) -> Option<Self> {
        let (checksum, json) = line.strip_suffix(b"\n")?.split_at_checked(CHECKSUM_BYTES)?;
        if checksum != format!("{:08x} ", crc32fast::hash(json)).as_bytes() {
            return None;
        }
        serde_json::from_slice(json).ok()
    }
}

pub(super) fn committed_position(index: &Index) -> u64 {
    index.position(JOURNAL_POSITION).and_then(|number| number.parse().ok()).unwrap_or(0)
}

impl Location {
    /// Whether a server may have acknowledged updates that are not committed.
    pub(crate) fn has_backlog(&self) -> bool {
        self.file("journal").metadata().is_ok_and(|journal| journal.len() > 0)
    }
}

/// What a journal holds for one index.
#[derive(Default)]
pub(crate) struct Backlog {
    entries: Vec<JournalEntry>,
    /// How many bytes of the file were read. What follows them was cut short by a crash, or came later.
    size: u64,
}

impl Backlog {
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// The index's position once they are committed, if there are any.
    pub(crate) fn end(&self) -> Option<u64> {
        self.entries.last().map(|last| last.number + 1)
    }

    pub(super) fn into_changes(self) -> impl Iterator<Item = WaitingChange> {
        self.entries.into_iter().flat_map(|entry| entry.changes).map(|(logged, docno)| match logged {
            Logged::Add(json) => WaitingChange::Add(Addition::Json { docno, json }),
            Logged::Delete(docno) => WaitingChange::Delete(docno),
            Logged::DeleteMatching(query) => WaitingChange::DeleteMatching(query),
        })
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }
}

/// The right to read and write a journal. While a writer holds it, no update is acknowledged.
pub(crate) struct JournalLock {
    path: PathBuf,
    guard: LockGuard,
}

impl JournalLock {
    /// `None` if no server has ever taken updates here.
    pub(crate) fn if_present(location: &Location) -> Result<Option<Self>> {
        if is_url(&location.folder) || !location.file("journal").exists() {
            return Ok(None);
        }
        Self::take(location).map(Some)
    }

    fn take(location: &Location) -> Result<Self> {
        let path = location.file("journal");
        let busy = || Error::in_file(&path, "another process is committing these updates; try again");
        let guard = lock_file(&location.file("order.lock"), PATIENCE)?.ok_or_else(busy)?;
        Ok(Self { path, guard })
    }

    /// The entries that `index` acknowledged and has not committed.
    pub(crate) fn backlog(&self, index: &Index) -> Result<Backlog> {
        const BUFFER_BYTES: usize = 256 << 10;
        let committed = committed_position(index);
        let mut backlog = Backlog::default();
        let Some(file) = files::if_present(File::open(&self.path)).failed_to("read", &self.path)? else {
            return Ok(backlog);
        };
        let mut lines = BufReader::with_capacity(BUFFER_BYTES, file);
        let mut line = Vec::new();
        for number in 1.. {
            line.clear();
            lines.read_until(b'\n', &mut line).failed_to("read", &self.path)?;
            // A line that a crash cut short was never acknowledged.
            if !line.ends_with(b"\n") {
                break;
            }
            let damaged =
                || Error::at(&self.path, number, "this update is damaged; remove the line to go on without it");
            let entry = JournalEntry::decode(&line).ok_or_else(damaged)?;
            backlog.size += line.len() as u64;
            if entry.lineage == index.lineage() && entry.number >= committed {
                backlog.entries.push(entry);
            }
        }
        Ok(backlog)
    }

    fn truncate(&self, size: u64) -> Result<()> {
        self.guard.verify()?;
        let file = File::options().write(true).create(true).truncate(false).open(&self.path);
        file.and_then(|file| file.set_len(size)).failed_to("write", &self.path)
    }

    /// Forgets every entry.
    pub(crate) fn clear(&self) -> Result<()> {
        self.truncate(0)
    }

    /// Forgets the first `size` bytes, which are committed.
    pub(crate) fn trim(&self, size: u64) -> Result<()> {
        if self.path.metadata().is_ok_and(|file| file.len() <= size) {
            return self.clear();
        }
        let mut file = AtomicFile::create(&self.path)?;
        let mut rest = Vec::new();
        let mut old = File::open(&self.path).failed_to("read", &self.path)?;
        old.seek(SeekFrom::Start(size)).and_then(|_| old.read_to_end(&mut rest)).failed_to("read", &self.path)?;
        file.write(&rest)?;
        file.sync()?;
        self.guard.verify()?;
        file.commit()?;
        self.path.parent().map_or(Ok(()), files::sync_folder)
    }
}

/// The one process that adds to an index's journal.
pub(crate) struct JournalWriter {
    location: Location,
    next_number: u64,
    /// Whether the file ends in part of an entry that could not be taken off again.
    is_torn: bool,
    owner: LockGuard,
    /// It is kept from the first time that it is asked for.
    recent: Option<Box<RecentChanges>>,
}

impl JournalWriter {
    /// It writes no byte, so it works on a full disk.
    pub(crate) fn open(index: &Index) -> Result<Self> {
        let location = index.location().clone();
        if is_url(&location.folder) {
            let problem = problem!["a remote index can be served, but not written to; leave out ", Setting::Journal];
            return Err(Error::in_file(&location.folder, problem));
        }
        let busy = "another server is taking updates for this index; stop it first";
        let owner = lock_file(&location.file("journal.lock"), PATIENCE_TO_OWN)?;
        let owner = owner.ok_or_else(|| Error::in_file(&location.file("journal"), busy))?;
        let journal = JournalLock::take(&location)?;
        let backlog = journal.backlog(index)?;
        journal.truncate(backlog.size)?;
        files::sync_folder(&location.folder)?;
        if backlog.len() > 0 {
            log::info!("{} update(s) were acknowledged before the last stop, and are not committed yet", backlog.len());
        }
        Ok(Self { location, next_number: backlog.end().unwrap_or(0), is_torn: false, owner, recent: None })
    }

    /// How many bytes of entries wait.
    pub(crate) fn size(&self) -> u64 {
        self.location.file("journal").metadata().map_or(0, |file| file.len())
    }

    /// What waits for a docno, and the last commit, of which that is true.
    pub(super) fn newest(&mut self, docno: &str, latest: &Latest) -> Result<(Newest, Arc<Index>)> {
        let recent = match &mut self.recent {
            Some(recent) => recent,
            None => {
                let journal = JournalLock::take(&self.location)?;
                let index = latest.refresh()?;
                let mut recent = RecentChanges::of(&index);
                for entry in journal.backlog(&index)?.entries {
                    recent.add(entry, &index);
                }
                self.recent.insert(Box::new(recent))
            }
        };
        let index = latest.get();
        Ok((recent.newest(docno, &index), index))
    }

    /// Returns true once the changes would survive a power cut. Each added document must have its docno.
    /// Returns false, having done nothing, if they were checked against an index that `latest` shows to be replaced.
    pub(crate) fn append(
        &mut self,
        changes: &[Change],
        checked: &Index,
        latest: impl FnOnce() -> Result<Arc<Index>>,
    ) -> Result<bool> {
        let logged = |change: &Change| match change {
            Change::Add(document) => (Logged::Add(document.to_json()), document.docno.clone().unwrap_or_default()),
            Change::Delete(docno) => (Logged::Delete(docno.clone()), String::new()),
            Change::DeleteMatching(query) => (Logged::DeleteMatching(query.clone()), String::new()),
        };
        let changes = changes.iter().map(logged).collect();
        let journal = JournalLock::take(&self.location)?;
        // Without `flock`, another server may have taken over while this one was suspended.
        self.owner.verify()?;
        let index = latest()?;
        if index.lineage() != checked.lineage() {
            return Ok(false);
        }
        let number = self.next_number.max(committed_position(&index));
        let entry = JournalEntry { number, lineage: index.lineage().into(), changes };
        let line = entry.encode()?;

        let path = &journal.path;
        let is_new = !path.exists();
        if self.is_torn {
            journal.truncate(journal.backlog(&index)?.size)?;
            self.is_torn = false;
        }
        let mut file = File::options().append(true).create(true).open(path).failed_to("open", path)?;
        let size = file.metadata().failed_to("open", path)?.len();
        if let Err(cause) = file.write_all(&line).and_then(|()| file.sync_data()) {
            // Part of a line must not stay before the next.
            self.is_torn = file.set_len(size).is_err();
            return Err(cause).failed_to("write", path);
        }
        self.next_number = number + 1;
        if let Some(recent) = &mut self.recent {
            recent.add(entry, &index);
        }
        journal.guard.verify()?;
        if is_new {
            files::sync_folder(&self.location.folder)?;
        }
        Ok(true)
    }
}
