//! A thread that merges segments after commits.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use super::merge::merge_segments;
use crate::index::Location;
use crate::indexer::Resources;

/// Both are `None` only while it is dropped.
pub(super) struct Merger {
    wakings: Option<SyncSender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl Merger {
    pub(super) fn new(location: Location, resources: Resources) -> Self {
        let (sender, wakings) = sync_channel(1);
        let merge = move || {
            for () in wakings {
                if let Err(error) = merge_segments(&location, &resources) {
                    log::warn!("changes are committed, but segments could not be merged: {}", error.reported());
                }
            }
        };
        Self { wakings: Some(sender), thread: Some(std::thread::spawn(merge)) }
    }

    /// If a waking is waiting already, that one will do.
    pub(super) fn wake(&mut self) {
        if let Some(wakings) = &self.wakings {
            let _ = wakings.try_send(());
        }
    }
}

impl Drop for Merger {
    fn drop(&mut self) {
        // The thread ends once nothing can wake it.
        self.wakings = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
