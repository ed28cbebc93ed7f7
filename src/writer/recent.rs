//! The newest version of each document that is acknowledged and not yet committed, for Solr's real-time get.

use foldhash::HashMap;

use super::journal::{JournalEntry, Logged, committed_position};
use crate::index::Index;

/// What the journal says of a docno.
pub(super) enum Newest {
    /// The index has its newest version, if there is one.
    Committed,
    /// Its fields as JSON, or `None` if it is deleted.
    Waiting(Option<String>),
    /// A delete by query waits, which may take it.
    Unknown,
}

pub(super) struct RecentChanges {
    lineage: String,
    /// Entries before this number are in the index, and have been forgotten.
    committed: u64,
    /// Each with the number of its entry.
    documents: HashMap<String, (u64, Option<String>)>,
    last_sweep: Option<u64>,
}

impl RecentChanges {
    pub(super) fn of(index: &Index) -> Self {
        Self { lineage: index.lineage().into(), committed: 0, documents: HashMap::default(), last_sweep: None }
    }

    fn forget_committed(&mut self, index: &Index) {
        if self.lineage != index.lineage() {
            *self = Self::of(index);
        }
        let committed = committed_position(index);
        if std::mem::replace(&mut self.committed, committed) != committed {
            self.documents.retain(|_, (number, _)| *number >= committed);
            self.last_sweep.take_if(|number| *number < committed);
        }
    }

    /// `index` must be the last commit.
    pub(super) fn add(&mut self, JournalEntry { number, changes, .. }: JournalEntry, index: &Index) {
        self.forget_committed(index);
        for (change, docno) in changes {
            match change {
                Logged::Add(json) => drop(self.documents.insert(docno, (number, Some(json)))),
                Logged::Delete(docno) => drop(self.documents.insert(docno, (number, None))),
                Logged::DeleteMatching(_) => self.last_sweep = Some(number),
            }
        }
    }

    pub(super) fn newest(&mut self, docno: &str, index: &Index) -> Newest {
        self.forget_committed(index);
        match self.documents.get(docno) {
            Some((number, json)) if Some(*number) > self.last_sweep => Newest::Waiting(json.clone()),
            _ if self.last_sweep.is_some() => Newest::Unknown,
            _ => Newest::Committed,
        }
    }
}
