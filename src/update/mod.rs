//! Adding, replacing and deleting documents. After any history, scores are those of a fresh build of the survivors.
//!
//! ```
//! use patterdale::config::{Home, Properties};
//! use patterdale::index::Location;
//! use patterdale::update::{Change, Writer};
//!
//! let folder = tempfile::tempdir()?;
//! let home = Home::new(folder.path(), Properties::default());
//! let writer = Writer::open_or_create(&home, &Location::configured(&home)?)?;
//! writer.submit(vec![Change::Add(r#"{"id": "d1", "text": "red fish"}"#.into()), Change::Delete("d0".into())])?;
//! assert_eq!(writer.commit()?.documents(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod journal;
mod merger;

use std::collections::BTreeMap;
use std::io::Cursor;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use journal::Journal;
use merger::Merger;
use serde::{Deserialize, Serialize};

use crate::build::{Plan, Resources, add_stream};
use crate::collection::MAX_RECORD_BYTES;
use crate::config::{Home, Origin, keys};
use crate::error::{Error, Result, excerpt};
use crate::index::{Draft, Index, Latest, Location, WriteLock};
use crate::parallel::lock;
use crate::search::{Condition, Purpose, Single, matching_documents};

/// Changes are committed unasked once so many bytes of them wait.
const MOST_PENDING_BYTES: usize = 64 << 20;
/// The name under which the manifest says how much of the journal is in the index.
const JOURNAL: &str = "journal";

/// One change to an index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    /// Adds a document, given as a JSON object, in the place of any with its docno.
    Add(String),
    /// Deletes the document with this docno, if there is one.
    Delete(String),
    /// Deletes the documents that match a query in Solr's syntax.
    DeleteMatching(String),
}

/// Changes that were submitted together, each with the docno that it adds.
#[derive(Serialize, Deserialize)]
struct Entry {
    number: u64,
    changes: Vec<(Change, String)>,
}

#[derive(Default)]
struct Pending {
    entries: Vec<Arc<Entry>>,
    bytes: usize,
    next_number: u64,
    journal: Option<Journal>,
}

/// Takes changes and commits them. Threads can share one, and other writers can commit between its commits.
/// Dropping it forgets what is not committed, and waits for merges.
pub struct Writer {
    home: Home,
    latest: Arc<Latest>,
    /// How changes are checked.
    plan: Plan,
    resources: Resources,
    pending: Mutex<Pending>,
    /// It is held throughout a commit, while `pending` is not.
    merger: Mutex<Merger>,
}

impl Entry {
    fn bytes(&self) -> usize {
        let size = |(Change::Add(text) | Change::Delete(text) | Change::DeleteMatching(text), _): &(_, String)| {
            text.len() + 64
        };
        self.changes.iter().map(size).sum()
    }
}

impl Writer {
    /// Opens an index for changing. Documents get its analysis, fields and stored keys, whatever the home says.
    pub fn open(home: &Home, location: &Location) -> Result<Self> {
        let index = Index::open(location)?;
        index.check_changeable()?;
        let (plan, resources) = (Plan::of_updates(home, &index)?, Resources::configured(&home.properties, 1));
        let merger = Mutex::new(Merger::new(location.clone(), resources.clone()));
        Ok(Self {
            home: home.clone(),
            latest: Arc::new(Latest::new(index)),
            plan,
            resources,
            pending: Mutex::default(),
            merger,
        })
    }

    /// Like [`open`](Self::open), but if there is no index, it makes an empty one with the home's settings.
    pub fn open_or_create(home: &Home, location: &Location) -> Result<Self> {
        if !location.has_index()? {
            let plan = Plan::of_stream(home, "")?;
            WriteLock::to_create(location, false)?.commit(Draft::empty(&plan.schema, plan.shards))?;
            log::info!("made an empty index in {}", location.folder.display());
        }
        Self::open(home, location)
    }

    /// From now on, what is submitted survives a crash. What an earlier writer's journal holds is committed first.
    pub fn with_journal(self) -> Result<Self> {
        let index = self.latest.get();
        let (journal, mut entries) = Journal::open(index.location())?;
        let committed: u64 = index.position(JOURNAL).and_then(|number| number.parse().ok()).unwrap_or(0);
        entries.retain(|entry| entry.number >= committed);
        let (next_number, bytes) =
            (entries.last().map_or(committed, |last| last.number + 1), entries.iter().map(|entry| entry.bytes()).sum());
        if !entries.is_empty() {
            log::info!("committing {} update(s) that were acknowledged before the last stop", entries.len());
        }
        *lock(&self.pending) = Pending { entries, bytes, next_number, journal: Some(journal) };
        self.commit().map(|_| self)
    }

    /// The index as of each last commit.
    pub fn latest(&self) -> &Arc<Latest> {
        &self.latest
    }

    /// How JSON objects become documents.
    pub fn reading(&self) -> &crate::collection::Reading {
        self.plan.reading()
    }

    /// Takes some changes, or if any is bad, none. They show at the next commit.
    pub fn submit(&self, changes: Vec<Change>) -> Result<()> {
        let (mut documents, is_any_pending) = (0, !lock(&self.pending).entries.is_empty());
        let check = |change| match change {
            Change::Add(object) => {
                documents += 1;
                let line = object.trim().replace(['\n', '\r'], " ");
                let document = match line.len() {
                    ..MAX_RECORD_BYTES => self.reading().document_of(&line),
                    _ => Err(format!("it is larger than {} MiB; split it", MAX_RECORD_BYTES >> 20)),
                };
                let docno =
                    document.map_err(|problem| Error::invalid(format!("document {documents}: {problem}")))?.docno;
                Ok((Change::Add(line), docno))
            }
            Change::Delete(docno) => Ok((Change::Delete(docno.trim().into()), String::new())),
            Change::DeleteMatching(ref query) => {
                let (index, has_waiting) = (self.latest.get(), is_any_pending || documents > 0);
                let condition = Condition::parse(&index, query, Purpose::Deleting { has_waiting })?;
                matching_documents(&index, &condition).map(|_| (change, String::new()))
            }
        };
        let changes = changes.into_iter().map(check).collect::<Result<Vec<_>>>()?;
        if lock(&self.pending).bytes > MOST_PENDING_BYTES {
            self.commit()?;
        }
        let mut pending = lock(&self.pending);
        let entry = Entry { number: pending.next_number, changes };
        if !entry.changes.is_empty() {
            pending.journal.iter_mut().try_for_each(|journal| journal.append(&entry))?;
            (pending.next_number, pending.bytes) = (entry.number + 1, pending.bytes + entry.bytes());
            pending.entries.push(Arc::new(entry));
        }
        Ok(())
    }

    /// Makes all changes so far durable and visible in one step, and returns the index with them.
    pub fn commit(&self) -> Result<Arc<Index>> {
        self.commit_at(BTreeMap::new())
    }

    /// Like [`commit`](Self::commit), also saving how far some feeds have been read, for [`Index::position`].
    pub fn commit_at(&self, mut positions: BTreeMap<String, String>) -> Result<Arc<Index>> {
        let (mut merger, pending) = (lock(&self.merger), lock(&self.pending));
        let entries = pending.entries.clone();
        if entries.is_empty() && positions.is_empty() {
            return Ok(self.latest.get());
        }
        positions.extend(pending.journal.as_ref().map(|_| (JOURNAL.into(), pending.next_number.to_string())));
        let is_journalled = pending.journal.is_some();
        drop(pending);
        let known = self.latest.get();
        let (write_lock, index) = WriteLock::to_change(known.location(), Some(&known))?;
        let (plan, mut draft) = (Plan::of_updates(&self.home, &index)?, Draft::of(&index));
        let lines = apply_deletes(&entries, &plan, &index, &mut draft, is_journalled)?;
        if !lines.is_empty() {
            add_stream(&plan, Box::new(Cursor::new(lines)), &self.resources, write_lock.work(), &mut draft)?;
        }
        draft.positions().extend(positions);
        write_lock.commit(draft)?;

        let Pending { entries: waiting, bytes, journal, .. } = &mut *lock(&self.pending);
        *bytes -= waiting.drain(..entries.len()).map(|entry| entry.bytes()).sum::<usize>();
        // Entries that stay in it by mistake are passed over, by their numbers.
        journal.iter_mut().for_each(|journal| drop(journal.replace(waiting)));
        merger.wake();
        self.latest.refresh()
    }
}

/// A home as Solr's clients expect it: the docno is the `id`, whatever other fields there are, and phrases work.
pub(crate) fn with_solr_ids(home: &Home) -> Result<Home> {
    let mut home = home.clone();
    home.properties.set(keys::POSITIONS.name, "true", Origin::DefaultControl)?;
    home.properties.set(keys::RECORD_ID.name, "id", Origin::Argument).map(|()| home)
}

/// Applies the deletes to the index and to the documents added before them. Returns the rest of those, a line each.
fn apply_deletes(
    entries: &[Arc<Entry>],
    plan: &Plan,
    index: &Index,
    draft: &mut Draft,
    is_journalled: bool,
) -> Result<Vec<u8>> {
    let (mut added, mut places) = (Vec::<Option<&str>>::new(), HashMap::<&str, usize>::default());
    for (change, docno) in entries.iter().flat_map(|entry| &entry.changes) {
        match change {
            Change::Add(line) => {
                places.insert(docno, added.len()).into_iter().for_each(|earlier| added[earlier] = None);
                added.push(Some(line));
            }
            Change::Delete(docno) => {
                places.remove(&**docno).into_iter().for_each(|earlier| added[earlier] = None);
                draft.delete(docno)?;
            }
            Change::DeleteMatching(query) => {
                let found = Condition::parse(index, query, Purpose::Watching)
                    .and_then(|condition| Ok((matching_documents(index, &condition)?, condition)));
                let (docs, condition) = match found {
                    // It would hold up every later change, even after a restart.
                    Err(error @ Error::Invalid(_)) if is_journalled => {
                        let query = excerpt(query);
                        log::error!(
                            "the delete of '{query}' is dropped, since another writer has changed its field: {error}"
                        );
                        continue;
                    }
                    found => found?,
                };
                docs.into_iter().for_each(|doc| draft.delete_doc(doc));
                for line in &mut added {
                    let Some(document) =
                        line.map(|line| plan.reading().document_of(line)).transpose().map_err(Error::invalid)?
                    else {
                        continue;
                    };
                    if Single::new(index, &document).meets(&condition)? {
                        // The version that it was to replace goes too.
                        draft.delete(&document.docno)?;
                        *line = None;
                    }
                }
            }
        }
    }
    Ok(added.into_iter().flatten().flat_map(|line| [line, "\n"]).collect::<String>().into_bytes())
}
