//! Adding, replacing and deleting documents. After any history, scores are those of a fresh build of the survivors.
mod add_direct;
mod adopt;
mod build;
mod changes;
mod create;
mod import;
mod journal;
mod losses;
mod merge;
mod merger;
mod recent;
mod session;
mod transaction;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, TryLockError};

pub(crate) use add_direct::add_direct;
pub(crate) use adopt::{Adoption, go_live, join};
pub(crate) use build::{build, build_documents};
pub use changes::Change;
pub use create::index_files;
pub(crate) use import::{ImportTarget, ImportedRuns};
pub(crate) use journal::JournalWriter;
pub(crate) use merge::merge_segments;
use merger::Merger;
use recent::Newest;
pub use session::Mode;
pub(crate) use session::{Session, keep_or_discard};
pub(crate) use transaction::{Transaction, commit_new, open_with_updates};

use crate::document::catalog::Catalog;
use crate::document::{Document, NewFields, ParsedDocument};
use crate::error::{Error, Result};
use crate::formats::Reading;
use crate::index::{DocId, Draft, Index, Latest, Location, ShardLayout, WriteLock};
use crate::indexer::{Indexing, Plan, Resources};
use crate::input::MAX_RECORD_BYTES;
use crate::parallel::lock;
use crate::schema::Schema;
use crate::solr::{at_this_time, check_delete};

/// Changes are committed unasked once so many bytes of them wait.
const MOST_PENDING_BYTES: u64 = 64 << 20;

/// How many segments a shard may gather before merges go on during a load.
const MOST_UNMERGED: usize = 24;

/// Where changes wait for the next commit.
enum Pending {
    /// Only a commit acknowledges them.
    Memory { changes: Vec<Change>, bytes: u64 },
    /// They are acknowledged once they are on disk. It is `None` while the disk will not even take a lock.
    Journal(Option<JournalWriter>),
}

/// Takes changes and commits them. Threads can share one, and other writers can commit between its commits.
/// Dropping it forgets what is neither committed nor in the journal, and waits for merges.
///
/// ```
/// use patterdale::{Change, Document, IndexWriter, Indexing};
///
/// let folder = tempfile::tempdir()?;
/// let writer = IndexWriter::open_or_create(folder.path(), Indexing::default())?;
/// let document = Document::default().with("id", "d1").with("text", "red fish");
/// writer.submit(vec![Change::Add(document), Change::Delete("d0".into())])?;
/// assert_eq!(writer.commit()?.documents(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct IndexWriter {
    latest: Arc<Latest>,
    /// The writer's own schema, for what an index of format 1 did not record.
    assumed: Schema,
    resources: Resources,
    pending: Mutex<Pending>,
    /// It is held throughout a commit, while `pending` is not.
    merger: Mutex<Merger>,
}

/// A document as it was last acknowledged.
pub(crate) enum NewestDocument {
    Absent,
    Committed(Arc<Index>, DocId),
    Waiting(Box<ParsedDocument>),
}

impl NewestDocument {
    pub(crate) fn in_index(index: Arc<Index>, docno: &str) -> Result<Self> {
        Ok(index.find(docno)?.map_or(Self::Absent, |doc| Self::Committed(index, doc)))
    }
}

impl Change {
    fn size(&self) -> u64 {
        const OVERHEAD: usize = 64;
        let size = match self {
            Self::Add(document) => document.size(),
            Self::Delete(text) | Self::DeleteMatching(text) => text.len(),
        };
        (OVERHEAD + size) as u64
    }
}

/// How documents that are added to `index` are read. `assumed` has what an index of format 1 did not record.
pub(crate) fn reading_of_updates(index: &Index, assumed: &Schema) -> Result<Reading> {
    Ok(Plan::of_updates(index, Some(assumed))?.reading)
}

/// What the document at place `number` of some, counted from 1, becomes.
pub(crate) fn parse_document(reading: &Reading, document: &Document, number: usize) -> Result<ParsedDocument> {
    let parsed = if document.size() > MAX_RECORD_BYTES {
        Err(format!("it is larger than {} MiB; split it", MAX_RECORD_BYTES >> 20).into())
    } else {
        reading.parse(document)
    };
    parsed.map_err(|problem| Error::invalid(problem).within(format!("document {number}")))
}

impl IndexWriter {
    /// Opens the index in a folder for changing. Documents are indexed as its schema says.
    pub fn open(folder: impl AsRef<std::path::Path>) -> Result<Self> {
        Self::open_at(&Location::from_reference(folder.as_ref())?)
    }

    /// The same, but if there is no index it first makes an empty one, whose documents can be found by any of their fields.
    pub fn open_or_create(folder: impl AsRef<std::path::Path>, indexing: Indexing) -> Result<Self> {
        let location = Location::from_reference(folder.as_ref())?;
        Self::create_at(&location, indexing)?;
        Self::open_at(&location)
    }

    /// Makes an empty index, whose documents will keep their fields, unless there is an index already. Returns whether it did.
    pub(crate) fn create_at(location: &Location, settings: Indexing) -> Result<bool> {
        Self::create_laid_out(location, settings, ShardLayout::Parts)
    }

    pub(crate) fn create_laid_out(location: &Location, mut settings: Indexing, layout: ShardLayout) -> Result<bool> {
        if location.has_index()? {
            return Ok(false);
        }
        settings.schema.records.keeps_fields = true;
        let plan = Plan::of_documents(settings, "")?;
        let draft = Draft::empty(&plan.schema, plan.shards).laid_out(layout);
        commit_new(WriteLock::to_create(location, false)?, location, draft)?;
        log::info!("made an empty index in {}", location.folder.display());
        Ok(true)
    }

    pub(crate) fn open_at(location: &Location) -> Result<Self> {
        let index = Index::open_at(location)?;
        let settings = Indexing::like(&index);
        Self::with_settings(index, &settings, Resources::default())
    }

    /// Like [`open`](Self::open). `settings` matter only for what an index of format 1 did not record.
    pub(crate) fn with_settings(index: Index, settings: &Indexing, resources: Resources) -> Result<Self> {
        index.check_changeable()?;
        Ok(Self {
            merger: Mutex::new(Merger::new(index.location().clone(), resources.clone())),
            latest: Arc::new(Latest::new(index)),
            assumed: settings.schema.clone(),
            resources,
            pending: Mutex::new(Pending::Memory { changes: Vec::new(), bytes: 0 }),
        })
    }

    /// From now on, what is submitted survives a crash, and comes before any other writer's later change.
    pub(crate) fn with_journal(self) -> Result<Self> {
        let journal = match JournalWriter::open(&self.latest.get()) {
            Err(error @ Error::Io { .. }) => {
                log::warn!("no update can be taken until this is mended: {error}");
                None
            }
            opened => Some(opened?),
        };
        *lock(&self.pending) = Pending::Journal(journal);
        Ok(self)
    }

    /// The index as of each last commit.
    pub(crate) fn latest(&self) -> &Arc<Latest> {
        &self.latest
    }

    /// How documents that are added to `index` are read.
    pub(crate) fn reading(&self, index: &Index) -> Result<Reading> {
        reading_of_updates(index, &self.assumed)
    }

    /// Fails if a change could not be committed to `index`. Gives each added document its docno.
    fn check(&self, changes: &mut [Change], index: &Index) -> Result<()> {
        let reading = self.reading(index)?;
        let had_waiting = self.waiting_bytes() > 0;
        let mut documents = 0;
        for change in changes {
            match change {
                Change::Add(document) => {
                    documents += 1;
                    if reading.catalog.is_collection() {
                        // Defaults and times are fixed now, and not whenever the journal comes to be read.
                        let completed = reading.catalog.settle(document);
                        completed.map_err(|problem| Error::invalid(problem).within(format!("document {documents}")))?;
                    }
                    document.docno = Some(parse_document(&reading, document, documents)?.docno);
                }
                Change::Delete(docno) => *docno = docno.trim().into(),
                Change::DeleteMatching(query) => {
                    *query = at_this_time(query);
                    check_delete(index, query, had_waiting || documents > 0)?;
                }
            }
        }
        if let Some(settings) = index.schema().dense.as_ref().and_then(|dense| dense.encoder.as_ref())
            && documents > 0
        {
            crate::neural::Encoder::load(settings)?;
        }
        Ok(())
    }

    /// Commits the types of the fields that some changes bring to a schemaless collection, if the changes are good.
    /// Returns whether there were any.
    pub(crate) fn declare_fields(&self, changes: &mut [Change], index: &Index) -> Result<bool> {
        let mut new_fields = NewFields::default();
        for change in &*changes {
            if let Change::Add(document) = change {
                new_fields.extend(NewFields::of(index.schema().catalog(), document));
            }
        }
        if new_fields.is_empty() {
            return Ok(false);
        }
        let with_fields = |index: &Index| {
            let mut catalog = Catalog::clone(index.schema().catalog());
            new_fields.add_to(&mut catalog).map_err(Error::invalid).map(|()| index.with_catalog(catalog))
        };
        self.check(changes, &with_fields(index)?)?;
        let _turn = lock(&self.merger);
        let transaction = Transaction::begin(index.location(), Some(index), Some(&self.assumed), &self.resources)?;
        let transaction = transaction.hold_journal()?;
        let draft = Draft::of(&with_fields(&transaction.index)?);
        transaction.commit(draft)?;
        self.latest.refresh().map(|_| true)
    }

    /// The document with this docno as it was last acknowledged, whether or not that is committed.
    pub(crate) fn newest(&self, docno: &str) -> Result<NewestDocument> {
        let found = match &mut *lock(&self.pending) {
            Pending::Journal(Some(journal)) => journal.newest(docno, &self.latest)?,
            _ => (Newest::Committed, self.latest.get()),
        };
        match found {
            (Newest::Committed, index) => NewestDocument::in_index(index, docno),
            (Newest::Unknown, _) => NewestDocument::in_index(self.commit()?, docno),
            (Newest::Waiting(None), _) => Ok(NewestDocument::Absent),
            (Newest::Waiting(Some(json)), index) => {
                let document =
                    Document { docno: Some(docno.into()), ..Document::from_json(&json).map_err(Error::invalid)? };
                let parsed = parse_document(&self.reading(&index)?, &document, 1)?;
                Ok(NewestDocument::Waiting(Box::new(parsed)))
            }
        }
    }

    fn waiting_bytes(&self) -> u64 {
        match &*lock(&self.pending) {
            Pending::Memory { bytes, .. } => *bytes,
            Pending::Journal(journal) => journal.as_ref().map_or(0, JournalWriter::size),
        }
    }

    /// Whether a commit should start, so that it is over before anyone must wait for one.
    pub(crate) fn is_filling(&self) -> bool {
        let is_committing = matches!(self.merger.try_lock(), Err(TryLockError::WouldBlock));
        !is_committing && self.waiting_bytes() > MOST_PENDING_BYTES / 2
    }

    /// Takes some changes, or if any is bad, none. They show at the next commit.
    pub fn submit(&self, mut changes: Vec<Change>) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        if self.waiting_bytes() > MOST_PENDING_BYTES {
            // A commit that is under way may make room.
            drop(lock(&self.merger));
        }
        if self.waiting_bytes() > MOST_PENDING_BYTES {
            self.commit()?;
        }
        loop {
            let index = self.latest.get();
            if self.declare_fields(&mut changes, &index)? {
                continue;
            }
            self.check(&mut changes, &index)?;
            match &mut *lock(&self.pending) {
                Pending::Memory { changes: waiting, bytes } => {
                    *bytes += changes.iter().map(Change::size).sum::<u64>();
                    waiting.append(&mut changes);
                    return Ok(());
                }
                Pending::Journal(journal) => {
                    let journal = match journal {
                        Some(journal) => journal,
                        None => journal.insert(JournalWriter::open(&index)?),
                    };
                    if journal.append(&changes, &index, || self.latest.refresh())? {
                        return Ok(());
                    }
                }
            }
        }
    }

    /// Makes all changes so far durable and visible in one step, and returns the index with them.
    /// Those that a server has acknowledged come first.
    pub fn commit(&self) -> Result<Arc<Index>> {
        self.commit_at(BTreeMap::new())
    }

    /// Like [`commit`](Self::commit), also saving how far some feeds have been read, for [`Index::position`].
    pub(crate) fn commit_at(&self, positions: BTreeMap<String, String>) -> Result<Arc<Index>> {
        let mut merger = lock(&self.merger);
        let own = match &*lock(&self.pending) {
            Pending::Memory { changes, .. } => changes.clone(),
            Pending::Journal(_) => Vec::new(),
        };
        let is_large = self.waiting_bytes() > MOST_PENDING_BYTES / 2;
        let known = self.latest.get();
        let has_own = !own.is_empty() || !positions.is_empty();
        if !has_own && !known.location().has_backlog() {
            // Another writer may have just committed what was submitted.
            return self.latest.refresh();
        }
        let transaction = Transaction::begin(known.location(), Some(&known), Some(&self.assumed), &self.resources)?;
        if has_own {
            let count = own.len();
            let transaction = transaction.hold_journal()?;
            let mut draft = transaction.draft(own)?;
            draft.positions().extend(positions);
            transaction.commit(draft)?;
            if let Pending::Memory { changes, bytes } = &mut *lock(&self.pending) {
                *bytes -= changes.drain(..count).map(|change| change.size()).sum::<u64>();
            }
        } else {
            drop(transaction);
        }
        let index = self.latest.refresh()?;
        // During a load, one merge of many segments saves writing each document several times.
        let is_loading = is_large && self.waiting_bytes() > 0;
        if !is_loading || index.members().len() > MOST_UNMERGED * index.shards().max(1) {
            merger.wake();
        }
        Ok(index)
    }
}

/// Gives a document the docno that Solr's clients expect: its `id`, unless it has the key that the index names.
pub(crate) fn name_as_solr_does(schema: &Schema, document: &mut Document) -> Result<(), String> {
    let has_own_key = document.fields.iter().any(|(name, _)| name.eq_ignore_ascii_case(&schema.records.id));
    if has_own_key || schema.catalog().is_collection() {
        return Ok(());
    }
    let id = document.fields.iter().find(|(name, _)| name.eq_ignore_ascii_case("id"));
    match id.map(|(_, value)| value.items()) {
        Some([id]) if id.text().is_some() => document.docno = id.text().map(String::from),
        Some(_) => return Err("its id must be one string or number".into()),
        None => return Err("it has no id; give every document one".into()),
    }
    Ok(())
}
