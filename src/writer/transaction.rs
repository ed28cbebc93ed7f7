//! One writer's turn at an index. Writes apply in the order in which they were acknowledged, so what a server's
//! journal holds is committed first, and nothing more is acknowledged between the last look at it and the commit.

use super::changes::{Change, Unrunnable, WaitingChange};
use super::journal::JournalLock;
use super::{changes, losses};
use crate::error::Result;
use crate::index::{Draft, Index, JOURNAL_POSITION, Location, WriteLock};
use crate::indexer::{Plan, Resources};
use crate::schema::Schema;
use crate::store::files;

/// A turn at an index that is there.
pub(crate) struct Transaction {
    pub(crate) lock: WriteLock,
    /// The index, with all that was acknowledged up to the last look at the journal.
    pub(crate) index: Index,
    /// The writer's own schema, for what an index of format 1 did not record.
    assumed: Option<Schema>,
    resources: Resources,
    journal: Option<JournalLock>,
}

impl Transaction {
    /// Waits for the turn, and commits what the journal holds. The index shares what it can with `known`.
    pub(crate) fn begin(
        location: &Location,
        known: Option<&Index>,
        assumed: Option<&Schema>,
        resources: &Resources,
    ) -> Result<Self> {
        let (lock, index) = WriteLock::to_change(location, known)?;
        Self { lock, index, assumed: assumed.cloned(), resources: resources.clone(), journal: None }.catch_up()
    }

    /// Commits what the journal has gained, and lets it gain no more until this transaction ends.
    pub(crate) fn hold_journal(mut self) -> Result<Self> {
        self.journal = JournalLock::if_present(self.index.location())?;
        self.catch_up()
    }

    fn with_journal<T>(&self, work: impl FnOnce(&JournalLock) -> Result<T>) -> Result<Option<T>> {
        match &self.journal {
            Some(held) => work(held).map(Some),
            None => JournalLock::if_present(self.index.location())?.as_ref().map(work).transpose(),
        }
    }

    fn catch_up(mut self) -> Result<Self> {
        let backlog = self.with_journal(|journal| journal.backlog(&self.index))?.unwrap_or_default();
        let size = backlog.size();
        if let Some(end) = backlog.end() {
            let mut draft = self.draft_with(backlog.into_changes(), Unrunnable::Drop)?;
            draft.positions().insert(JOURNAL_POSITION.into(), end.to_string());
            self.lock = self.lock.commit_and_hold(draft)?;
            self.index = Index::open_in_place(self.index.location(), Some(&self.index))?;
        }
        if size > 0 {
            // Entries that stay in it by mistake are passed over, by their numbers.
            let _ = self.with_journal(|journal| journal.trim(size));
        }
        Ok(self)
    }

    fn draft_with(&self, changes: impl Iterator<Item = WaitingChange>, unrunnable: Unrunnable) -> Result<Draft> {
        let plan = Plan::of_updates(&self.index, self.assumed.as_ref())?;
        let work = self.lock.work().join("changes");
        files::discard(&work);
        let mut draft = Draft::of(&self.index);
        changes::apply(changes, unrunnable, &self.index, &plan, &self.resources, &work, &mut draft)?;
        Ok(draft)
    }

    /// The index with some changes. Each added document must have its docno.
    pub(crate) fn draft(&self, changes: Vec<Change>) -> Result<Draft> {
        self.draft_with(changes.into_iter().map(WaitingChange::from), Unrunnable::Fail)
    }

    /// Commits a draft that was made after [`hold_journal`](Self::hold_journal).
    pub(crate) fn commit(self, draft: Draft) -> Result<WriteLock> {
        self.lock.commit_and_hold(draft)
    }
}

/// Commits a new index, in the place of any that is there and of the updates that that one acknowledged.
pub(crate) fn commit_new(lock: WriteLock, location: &Location, mut draft: Draft) -> Result<WriteLock> {
    draft.begin_lineage(lock.next_file()?);
    let journal = JournalLock::if_present(location)?;
    match Index::open_in_place(location, None) {
        Ok(old) => {
            let waiting = journal.as_ref().and_then(|journal| journal.backlog(&old).ok());
            losses::announce(&old, waiting.map_or(0, |backlog| backlog.len()), &draft);
        }
        // The same build as before would have the same lineage, so the journal must go first.
        Err(_) => {
            if let Some(journal) = &journal {
                journal.clear()?;
            }
        }
    }
    let lock = lock.commit_and_hold(draft)?;
    if let Some(journal) = journal {
        // Entries that stay in it by mistake are passed over, by their lineage.
        let _ = journal.clear();
    }
    Ok(lock)
}

/// Opens an index that another is to be made of, with the updates that it has acknowledged.
pub(crate) fn open_with_updates(location: &Location) -> Result<Index> {
    if location.has_backlog() {
        return Ok(Transaction::begin(location, None, None, &Resources::default())?.index);
    }
    Index::open_in_place(location, None)
}
