//! The part of a build that is not a task: holding the index, gathering what tasks report, and committing.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::transaction::{Transaction, commit_new};
use crate::error::{Cure, Error, Result, problem};
use crate::index::{Draft, Index, Location, Staged, WriteLock};
use crate::indexer::{Counters, Duplicates, Finished, MapOutput, Plan, Resources, SkippedList, review};
use crate::store::files;

/// What a build does about an index that is already there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mode {
    /// There must be none.
    Create,
    /// It is replaced.
    Overwrite,
    /// The documents are added to it. The plan's policy on duplicates covers its documents too.
    Append,
}

enum Turn {
    New(Box<WriteLock>),
    Append(Box<Transaction>),
}

impl Turn {
    fn lock(&self) -> &WriteLock {
        match self {
            Self::New(lock) => lock,
            Self::Append(transaction) => &transaction.lock,
        }
    }
}

pub(crate) struct Session {
    /// The plan, fitted to the index if it is added to.
    pub(crate) plan: Plan,
    pub(crate) base: Option<Index>,
    pub(crate) counters: Counters,
    pub(crate) skipped: SkippedList,
    turn: Turn,
    location: Location,
    segments: Vec<Staged>,
    arrivals: u64,
}

impl Session {
    pub(crate) fn open(plan: &Plan, location: &Location, mode: Mode) -> Result<Self> {
        let mut plan = plan.clone();
        let mut base = None;
        let turn = if mode == Mode::Append {
            let transaction = Transaction::begin(location, None, Some(&plan.schema), &Resources::default())?;
            plan = plan.fitted_to(&transaction.index)?;
            base = Some(transaction.index.clone());
            Turn::Append(Box::new(transaction))
        } else {
            Turn::New(Box::new(WriteLock::to_create(location, mode == Mode::Overwrite)?))
        };
        let mut skipped = SkippedList::new(turn.lock().work().join("skipped"));
        if base.is_some() {
            skipped.continue_from(&location.skipped_list())?;
        }
        Ok(Self {
            plan,
            base,
            counters: Counters::default(),
            skipped,
            turn,
            location: location.clone(),
            segments: Vec::new(),
            arrivals: 0,
        })
    }

    pub(crate) fn work(&self) -> &Path {
        self.lock().work()
    }

    pub(crate) fn lock(&self) -> &WriteLock {
        self.turn.lock()
    }

    /// Takes in what the map tasks report.
    pub(crate) fn review(&mut self, mapped: &mut MapOutput) -> Result<()> {
        for rows in mapped.skipped.drain(..) {
            self.skipped.append(rows.all()?)?;
        }
        self.skipped.append(review(&self.plan, &mut mapped.tally)?.as_bytes())?;
        self.counters += &mapped.tally.counters;
        self.arrivals = self.counters.documents;
        Ok(())
    }

    pub(crate) fn add(&mut self, Finished { segment, terms, lost, .. }: Finished) {
        self.counters -= &lost;
        self.counters.duplicates += lost.documents;
        if self.plan.shards > 1 {
            self.counters.shard_terms += terms;
        } else {
            self.counters.terms += terms;
        }
        if let Some(segment) = segment {
            self.segments.push(segment);
        }
    }

    pub(crate) fn commit(mut self) -> Result<Counters> {
        let (turn, mut draft) = match self.turn {
            Turn::Append(transaction) => {
                let transaction = transaction.hold_journal()?;
                let mut draft = Draft::of(&transaction.index);
                draft.absorb(&self.plan.schema)?;
                (Turn::Append(Box::new(transaction)), draft)
            }
            new => (new, Draft::empty(&self.plan.schema, self.plan.shards).laid_out(self.plan.layout)),
        };
        self.counters.replaced = draft.add(&self.segments, self.arrivals)?;
        if self.counters.replaced > 0 && self.plan.duplicates != Duplicates::KeepLast {
            let problem =
                "a server added some of the same docnos during this build, so nothing was appended; run it again";
            return Err(Error::in_file(&self.location.manifest(), problem));
        }
        for (field, name) in self.plan.schema.fields.iter().enumerate() {
            if draft.segments().all(|segment| segment.lengths[1 + field].tokens == 0) {
                log::warn!("the field {name} is empty in every document; is it spelled as the tag or key is?");
            }
        }
        if !self.plan.schema.catalog().is_collection() && draft.segments().all(|segment| segment.lengths[0].tokens == 0)
        {
            log::warn!("{}", problem!["no document has any terms; ", Cure::Preview].reported());
        }
        self.skipped.finish()?;
        let lock = match turn {
            Turn::New(lock) => commit_new(*lock, &self.location, draft)?,
            Turn::Append(transaction) => transaction.commit(draft)?,
        };
        // A commit that is refused must leave these alone, and after the lock they may be another writer's.
        if let Err(error) = lock.verify().and_then(|()| self.skipped.publish(&self.location.skipped_list())) {
            log::warn!("the change is committed, but the list of what was left out is not up to date: {error}");
        }
        if lock.verify().is_ok() {
            files::discard(&self.location.map_folder());
        }
        Ok(self.counters)
    }
}

/// After a failure, finished map tasks are kept if they could be of use.
pub(crate) fn keep_or_discard(plan: &Plan, lock: &WriteLock, maps: &Path, error: &Error) {
    if lock.verify().is_err() {
        return;
    }
    let is_of_use = plan.splits.len() > 1 && !error.is_storage_full() && !matches!(error.root(), Error::Corrupt { .. });
    if is_of_use && !files::children(maps).is_empty() {
        log::info!("finished map tasks are kept in {}, for the next build to resume from", maps.display());
    } else {
        files::discard(maps);
    }
}
