//! A lock made of empty files, for S3, HDFS, and file systems that have no locks.
//!
//! Each contender makes a file `TOKEN.claim` in the lock's folder, and then lists the folder. It holds the lease if
//! it sees no other claim, and otherwise withdraws. Two cannot both miss the other, since each writes before it looks.
//!
//! The holder keeps replacing `TOKEN.beat-N` with the next. A contender removes a claim whose process it knows to have
//! ended, or whose beat it has seen stand still for [`EXPIRY`], so no clocks need agree. A token is never used twice,
//! so a holder that was only frozen finds its claim gone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::owner::{self, Liveness};
use crate::error::{Error, IoContext, Result};
use crate::store::files;
use crate::store::remote::{self, is_url};

const BEAT: Duration = Duration::from_secs(2);
const EXPIRY: Duration = Duration::from_secs(30);
const CLAIM: &str = "claim";

/// The folder of claims on the lock at `path`. It is there only while there are some.
pub(super) fn folder_of(path: &Path) -> PathBuf {
    path.with_added_extension("claims")
}

/// The endings of each token's files.
type Listing = BTreeMap<String, BTreeSet<String>>;

fn list(folder: &Path) -> Result<Listing> {
    let mut listing = Listing::new();
    for name in files::names(folder).failed_to("list", folder)? {
        if let Some((token, ending)) = name.split_once('.').filter(|(token, _)| !token.is_empty()) {
            listing.entry(token.into()).or_default().insert(ending.into());
        }
    }
    Ok(listing)
}

fn file_of(folder: &Path, token: &str, ending: &str) -> PathBuf {
    folder.join(format!("{token}.{ending}"))
}

fn create_empty(folder: &Path, path: &Path) -> io::Result<()> {
    const ATTEMPTS: usize = 100;
    if is_url(path) {
        return remote::write(path, &[]);
    }
    // One who withdraws may remove the folder between these steps.
    for _ in 0..ATTEMPTS {
        if let Err(cause) = fs::create_dir(folder)
            && cause.kind() != ErrorKind::AlreadyExists
        {
            return Err(cause);
        }
        if files::if_present(File::create(path))?.is_some() {
            return Ok(());
        }
    }
    Err(ErrorKind::NotFound.into())
}

/// Another process's claim, as it has been seen over time.
struct Rival {
    endings: BTreeSet<String>,
    unchanged_since: Instant,
    has_shown_life: bool,
}

/// The claims that stand in a contender's way.
struct Rivals<'a> {
    folder: &'a Path,
    known: BTreeMap<String, Rival>,
}

impl Rivals<'_> {
    /// Looks at the folder again, and removes the claims of the dead.
    fn refresh(&mut self) -> Result<()> {
        let asked = Instant::now();
        let mut earlier = std::mem::take(&mut self.known);
        for (token, endings) in list(self.folder)? {
            if !endings.contains(CLAIM) {
                continue;
            }
            let liveness = match owner::liveness(&token) {
                // It may have failed to reach the store when it let go.
                Liveness::Running if is_url(self.folder) => Liveness::Unknown,
                liveness => liveness,
            };
            let rival = match earlier.remove(&token) {
                Some(rival) if rival.endings == endings && liveness != Liveness::Running => rival,
                seen => Rival { endings, unchanged_since: Instant::now(), has_shown_life: seen.is_some() },
            };
            if liveness == Liveness::Ended || asked > rival.unchanged_since + EXPIRY {
                files::remove(&file_of(self.folder, &token, CLAIM))?;
            } else {
                self.known.insert(token, rival);
            }
        }
        Ok(())
    }
}

struct Heartbeat {
    /// Dropping it stops the thread.
    stop: Sender<()>,
    thread: JoinHandle<()>,
}

fn beat_until_stopped(folder: &Path, token: &str, stop: &Receiver<()>) {
    let beat = |number: u64| file_of(folder, token, &format!("beat-{number}"));
    let mut next = 0;
    // A beat that fails is tried again. If too many do, the holder finds its claim gone.
    while stop.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
        if create_empty(folder, &beat(next)).is_ok() {
            if next > 0 {
                let _ = files::remove(&beat(next - 1));
            }
            next += 1;
        }
    }
    if next > 0 {
        let _ = files::remove(&beat(next - 1));
    }
}

/// It is given up when dropped.
pub(super) struct Lease {
    folder: PathBuf,
    token: String,
    heartbeat: Option<Heartbeat>,
}

impl Lease {
    /// Returns `None` if a live process holds it for longer than `patience`. Telling the live from the dead may take
    /// longer than that.
    pub(super) fn take(path: &Path, patience: Duration) -> Result<Option<Self>> {
        let folder = folder_of(path);
        let mut rivals = Rivals { folder: &folder, known: BTreeMap::new() };
        let longest_pause = Duration::from_millis(if is_url(path) { 400 } else { 20 });
        let started = Instant::now();
        let mut has_said_so = false;
        loop {
            rivals.refresh()?;
            if rivals.known.is_empty()
                && let Some(lease) = Self::claim(&folder)?
            {
                return Ok(Some(lease));
            }
            if started.elapsed() >= patience && rivals.known.values().any(|rival| rival.has_shown_life) {
                return Ok(None);
            }
            if !has_said_so && started.elapsed() > 2 * BEAT {
                log::info!("waiting for {}, which another process holds, or held when it died", path.display());
                has_said_so = true;
            }
            // At random, so that two who withdrew together do not meet again.
            let fraction = RandomState::new().hash_one(()) as f64 / u64::MAX as f64;
            thread::sleep(longest_pause.mul_f64(0.25 + 0.75 * fraction));
        }
    }

    fn claim(folder: &Path) -> Result<Option<Self>> {
        let token = format!("{}-{}", owner::this_process(), uuid::Uuid::new_v4().simple());
        let mut lease = Self { folder: folder.into(), token, heartbeat: None };
        create_empty(folder, &lease.file(CLAIM)).failed_to("write in", folder)?;
        let mut others = list(folder)?;
        others.remove(&lease.token);
        if others.values().any(|endings| endings.contains(CLAIM)) {
            return Ok(None);
        }
        // Among these is any file that a frozen holder was about to rename.
        for (token, endings) in &others {
            for ending in endings {
                files::remove(&file_of(folder, token, ending))?;
            }
        }
        let (stop, stopped) = channel();
        let own_folder = lease.folder.clone();
        let own_token = lease.token.clone();
        let thread = thread::Builder::new().spawn(move || beat_until_stopped(&own_folder, &own_token, &stopped));
        lease.heartbeat = Some(Heartbeat { stop, thread: thread.failed_to("lock", folder)? });
        Ok(Some(lease))
    }

    /// What no other holder is ever called.
    pub(super) fn token(&self) -> &str {
        &self.token
    }

    /// A name for a file of the holder's, which the next holder removes before it does anything else.
    pub(super) fn file(&self, ending: &str) -> PathBuf {
        file_of(&self.folder, &self.token, ending)
    }

    pub(super) fn verify(&self) -> Result<()> {
        let claim = self.file(CLAIM);
        // Opening a file makes NFS ask its server.
        if files::if_present(files::open(&claim)).failed_to("open", &claim)?.is_some() {
            return Ok(());
        }
        let problem = format!(
            "another process took this lock over while this one was stopped or cut off for {} s, so this change was \
             not made; try again",
            EXPIRY.as_secs()
        );
        Err(Error::in_file(&self.folder.with_extension(""), problem))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(Heartbeat { stop, thread }) = self.heartbeat.take() {
            drop(stop);
            let _ = thread.join();
        }
        // A claim that stays behind expires.
        let _ = files::remove(&self.file(CLAIM));
        files::remove_if_empty(&self.folder);
    }
}
