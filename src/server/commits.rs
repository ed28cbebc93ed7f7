//! The commits that updates ask for, now or within some time.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError, RwLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::document::date_math;
use crate::error::Result;
use crate::parallel::lock;
use crate::writer::IndexWriter;

const RETRY_TIME: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(86_400);

#[derive(Default)]
struct Schedule {
    due: Option<Instant>,
    is_stopped: bool,
    thread: Option<JoinHandle<()>>,
}

pub(super) struct Updates {
    pub(super) writer: IndexWriter,
    /// An update that depends on a document's last version holds it alone, and the others share it.
    pub(super) order: RwLock<()>,
    last_version: AtomicI64,
    schedule: Mutex<Schedule>,
    changed: Condvar,
}

impl Updates {
    /// Commits what the journal holds. If that cannot be done yet, as on a full disk, searches need not wait.
    pub(super) fn start(writer: IndexWriter) -> Arc<Self> {
        let updates = Arc::new(Self {
            writer,
            order: RwLock::default(),
            last_version: AtomicI64::default(),
            schedule: Mutex::default(),
            changed: Condvar::new(),
        });
        updates.commit_or_warn();
        let own = Arc::clone(&updates);
        let thread = std::thread::spawn(move || own.commit_when_due());
        lock(&updates.schedule).thread = Some(thread);
        updates
    }

    /// The first of so many new versions. As in Solr, they count on from the time of day.
    pub(super) fn new_versions(&self, count: usize) -> i64 {
        const COUNTER_BITS: u32 = 20;
        self.last_version.fetch_max(date_math::now().as_millisecond() << COUNTER_BITS, Ordering::Relaxed);
        self.last_version.fetch_add(count as i64, Ordering::Relaxed) + 1
    }

    /// A commit that fails is tried again until it succeeds, unless the index is gone.
    pub(super) fn commit(&self) -> Result<()> {
        self.writer.commit().map(drop).inspect_err(|error| {
            if !matches!(error.root(), crate::error::Error::NoIndex { .. }) {
                self.commit_after(RETRY_TIME);
            }
        })
    }

    fn commit_or_warn(&self) {
        if let Err(error) = self.commit() {
            log::warn!("updates wait in the journal, since they cannot be committed: {}", error.reported());
        }
    }

    pub(super) fn commit_after(&self, wait: Duration) {
        let mut schedule = lock(&self.schedule);
        let due = Instant::now() + wait.min(LONGEST_WAIT);
        schedule.due = Some(schedule.due.map_or(due, |earlier| earlier.min(due)));
        self.changed.notify_one();
    }

    fn commit_when_due(&self) {
        loop {
            let mut schedule = lock(&self.schedule);
            if schedule.is_stopped {
                return;
            }
            let wait = schedule.due.map_or(LONGEST_WAIT, |due| due.saturating_duration_since(Instant::now()));
            if !wait.is_zero() {
                drop(self.changed.wait_timeout(schedule, wait).unwrap_or_else(PoisonError::into_inner));
                continue;
            }
            schedule.due = None;
            drop(schedule);
            self.commit_or_warn();
        }
    }

    /// Ends the thread that commits.
    pub(super) fn end_schedule(&self) {
        let mut schedule = lock(&self.schedule);
        schedule.is_stopped = true;
        let thread = schedule.thread.take();
        drop(schedule);
        self.changed.notify_one();
        if let Some(thread) = thread {
            let _ = thread.join();
        }
    }

    pub(super) fn stop(&self) -> Result<()> {
        self.end_schedule();
        self.writer.commit().map(drop)
    }
}
