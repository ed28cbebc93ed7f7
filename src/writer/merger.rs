//! A thread that merges segments after commits.

use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use super::merge::merge_segments;
use crate::index::Location;
use crate::indexer::Resources;

pub(super) struct Merger(Option<(SyncSender<()>, JoinHandle<()>)>);

impl Merger {
    pub(super) fn new(location: Location, resources: Resources) -> Self {
        let (sender, wakings) = sync_channel(1);
        let merge = move || {
            for error in wakings.into_iter().filter_map(|()| merge_segments(&location, &resources).err()) {
                log::warn!("changes are committed, but segments could not be merged: {error}");
            }
        };
        Self(Some((sender, std::thread::spawn(merge))))
    }

    /// If a waking is waiting already, that one will do.
    pub(super) fn wake(&mut self) {
        if let Some((sender, _)) = &self.0 {
            _ = sender.try_send(());
        }
    }
}

impl Drop for Merger {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}
