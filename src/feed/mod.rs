//! Keeps an index equal to a database table, as the Lily HBase Indexer does for Solr.
//!
//! A source gives row mutations as lines of JSON. Whatever a mutation changes, its row is mapped again whole, so
//! partial puts and replays are harmless. How far the source has been read is saved with each commit.

mod definition;
mod docnos;
mod hbase;
mod mapper;
mod rows;
mod settings;
mod supervisor;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

pub(crate) use definition::{Definition, Indexers, check_unfed};
use docnos::{DocnoClaims, scope_of};
use hbase::Bridge;
use mapper::{Mapper, RowDocument};
use rows::{Mutation, RowStore};
use serde::{Deserialize, Serialize};
pub(crate) use supervisor::run_all;

use crate::config::Home;
use crate::document::catalog::{LOAD_FIELD, ROW_FIELD};
use crate::document::{Document, NewFields};
use crate::error::{Error, Problem, Result, excerpt};
use crate::formats::Reading;
use crate::index::{Index, Location, field_names};
use crate::input::MAX_RECORD_BYTES;
use crate::morphline::Cells;
use crate::solr::{MAX_CLAUSES, escape};
use crate::store::lock_file;
use crate::writer::{Change, IndexWriter};

/// Rows are committed when so many wait, or when the first has waited so long.
const BATCH_ROWS: usize = 5000;
const BATCH_BYTES: usize = 32 << 20;
const BATCH_TIME: Duration = Duration::from_millis(250);

/// How long an indexer waits for the others to commit, before it says so.
const TURN_PATIENCE: Duration = Duration::from_secs(60);

/// How long an indexer waits for an earlier process of its own to end.
const START_PATIENCE: Duration = Duration::from_secs(5);

/// What is saved with each commit.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Position {
    /// Positions of an earlier indexer of this name do not count.
    indexer: String,
    /// The highest, if mutations have them, whose mutations have all been read.
    mutation: Option<u64>,
    /// The last load of the whole table that was completed.
    loaded: String,
    /// The load that is under way, and its last row.
    loading: Option<(String, String)>,
}

/// What a source may say besides mutations. Each ends a batch, and is answered once that is committed.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum BatchEnd {
    Replicated,
    Scanned(String),
    Loaded,
}

/// The lines of a source, which a thread reads ahead.
struct InputLines {
    lines: Receiver<Result<Vec<u8>, String>>,
    /// How many have been taken.
    count: u64,
}

fn lines_of(input: impl Read + Send + 'static) -> InputLines {
    const LINES_AHEAD: usize = 256;
    let (sender, lines) = sync_channel(LINES_AHEAD);
    let mut input = BufReader::new(input);
    std::thread::spawn(move || {
        loop {
            let mut line = Vec::new();
            let read = match input.by_ref().take(MAX_RECORD_BYTES as u64).read_until(b'\n', &mut line) {
                Ok(0) => break,
                Ok(MAX_RECORD_BYTES) => Err(format!("it is longer than {} MiB", MAX_RECORD_BYTES >> 20)),
                Ok(_) => Ok(line),
                Err(cause) => Err(cause.to_string()),
            };
            if sender.send(read).is_err() {
                break;
            }
        }
    });
    InputLines { lines, count: 0 }
}

/// A whole row that waits for the next commit.
struct WaitingRow {
    /// Rows are committed in the order of their last change.
    order: usize,
    cells: Cells,
}

/// Why a feed stopped reading.
#[derive(PartialEq)]
enum FeedStop {
    InputEnded,
    /// The definition has changed, or the index has been rebuilt.
    MustRestart,
}

/// One indexer at work.
struct Feed<'a> {
    name: &'a str,
    scope: String,
    definition: Definition,
    mapper: Mapper,
    writer: &'a IndexWriter,
    /// The table as it has been told to us, if there is none to ask.
    store: Option<&'a RowStore>,
    position: Position,
    /// The position as the index should have it.
    saved: Option<String>,
    /// Whether the index has been built again under this feed, and so has lost the table.
    is_rebuilt: bool,
    /// The position of the last mutation. More may share it, as those of one transaction do.
    open_position: Option<u64>,
    rows: BTreeMap<String, WaitingRow>,
    mutations: usize,
    bytes: usize,
    replays: usize,
    of_other_tables: usize,
    bad_rows: usize,
}

/// The name under which the manifest has an indexer's position.
fn position_key(name: &str) -> String {
    format!("indexer {name}")
}

impl Feed<'_> {
    fn take(&mut self, mutation: Mutation) -> Result<()> {
        if let Some(position) = mutation.position {
            if Some(position) <= self.position.mutation || Some(position) < self.open_position {
                self.replays += 1;
                return Ok(());
            }
            if Some(position) > self.open_position {
                self.close_position();
                self.open_position = Some(position);
            }
        }
        let wanted = self.mapper.table.trim_start_matches("default:");
        if mutation.table.as_ref().is_some_and(|table| table.trim_start_matches("default:") != wanted) {
            self.of_other_tables += 1;
        } else {
            let key = rows::docno_of(mutation.row.bytes());
            let earlier = match (self.rows.remove(&key), self.store) {
                (Some(waiting), _) => waiting.cells,
                (None, Some(store)) if !mutation.replace => store.get(&key)?,
                (None, _) => Cells::default(),
            };
            self.mutations += 1;
            self.rows.insert(key, WaitingRow { order: self.mutations, cells: mutation.apply(earlier) });
        }
        Ok(())
    }

    fn close_position(&mut self) {
        self.position.mutation = self.open_position.take().or(self.position.mutation);
    }

    fn notice_rebuild(&mut self, index: &Index) {
        self.is_rebuilt |= index.position(&position_key(self.name)) != self.saved.as_deref();
    }

    /// Indexers commit in turn, so that each sees which docnos the others have taken.
    fn take_turn(&self) -> Result<impl Sized + use<>> {
        let path = self.writer.latest().get().location().file("indexers-commit.lock");
        loop {
            match lock_file(&path, TURN_PATIENCE)? {
                Some(lock) => return Ok(lock),
                None => log::info!("{}: waiting for another indexer to commit", self.name),
            }
        }
    }

    /// Gives a row's documents their docnos, or says what is wrong with them. They may bring a collection new fields.
    fn named(
        &self,
        documents: Vec<Document<'static>>,
        reading: &mut Reading,
    ) -> Result<Result<Vec<RowDocument>, Problem>> {
        if documents.iter().any(|document| !NewFields::of(&reading.catalog, document).is_empty()) {
            let mut changes = Vec::from_iter(documents.iter().cloned().map(Change::Add));
            match self.writer.declare_fields(&mut changes, &self.writer.latest().get()) {
                Err(error) if error.is_bad_request() => return Ok(Err(error.reported().into())),
                declared => _ = declared?,
            }
            *reading = self.writer.reading(&self.writer.latest().get())?;
        }
        Ok(documents
            .into_iter()
            .map(|document| Ok(RowDocument { docno: reading.parse(&document)?.docno, document }))
            .collect())
    }

    /// The changes that replace the documents of some rows. Each says which row and which load it came from.
    fn changes(&mut self, index: &Index, rows: Vec<(String, Cells)>) -> Result<Vec<Change>> {
        let owner = |key: &str| format!("{}/{key}", self.scope);
        let mut changes = Vec::new();
        for some in rows.chunks(MAX_CLAUSES) {
            let owners = Vec::from_iter(some.iter().map(|(key, _)| escape(&owner(key))));
            changes.push(Change::DeleteMatching(format!("{ROW_FIELD}:({})", owners.join(" OR "))));
        }
        let mut reading = self.writer.reading(index)?;
        let mut mapped = Vec::new();
        for (key, cells) in rows {
            let marks = [(ROW_FIELD, &*owner(&key)), (LOAD_FIELD, &self.definition.load)];
            let documents = match self.mapper.documents(&key, cells, &marks, index.schema(), &reading) {
                Ok(documents) => self.named(documents, &mut reading)?,
                Err(problem) => Err(problem),
            };
            let documents = documents.unwrap_or_else(|problem| {
                log::error!("the row {} is left out, until it is put again: {}", excerpt(&key), problem.reported());
                self.bad_rows += 1;
                Vec::new()
            });
            mapped.push((key, documents));
        }
        let ids = |documents: &[RowDocument]| documents.iter().map(|document| document.docno.clone()).collect();
        let mut docnos = DocnoClaims {
            index,
            indexers: &Indexers::read(index.location())?,
            name: self.name,
            scope: &self.scope,
            table: &self.mapper.table,
            load: &self.definition.load,
            rows: mapped.iter().map(|(key, documents)| (key.clone(), ids(documents))).collect(),
            taken: Default::default(),
        };
        let mut renamed = 0;
        for (key, documents) in mapped {
            for mut document in documents {
                let docno = docnos.claim(&key, &document.docno)?;
                if docno != document.docno {
                    document.rename(docno, index.schema().catalog());
                    renamed += 1;
                }
                changes.push(Change::Add(document.document));
            }
        }
        if renamed > 0 {
            log::warn!("{renamed} document(s) have the id of another row, so @{} is added to their docnos", self.name);
        }
        Ok(changes)
    }

    /// Replaces the documents of the rows that wait.
    fn commit(&mut self, sweep: Option<Change>) -> Result<()> {
        let mut rows = Vec::from_iter(std::mem::take(&mut self.rows));
        rows.sort_by_key(|(_, row)| row.order);
        let rows = Vec::from_iter(rows.into_iter().map(|(key, row)| (key, row.cells)));
        // If we stop between the two commits, the mutations come again, and applying them again changes nothing.
        if let Some(store) = self.store {
            store.put(rows.iter().map(|(key, cells)| (key, cells)))?;
        }
        let _turn = self.take_turn()?;
        // What a server has acknowledged comes first, and may take docnos.
        let index = self.writer.commit()?;
        self.notice_rebuild(&index);
        self.writer.submit(self.changes(&index, rows)?)?;
        self.bytes = 0;
        if let Some(sweep) = sweep
            && field_names(&*self.writer.commit()?)?.contains(LOAD_FIELD)
        {
            self.writer.submit(vec![sweep])?;
        }
        if self.is_rebuilt {
            self.position.loaded.clear();
            self.position.loading = None;
        }
        let position = serde_json::to_string(&self.position).map_err(Error::invalid)?;
        self.writer.commit_at([(position_key(self.name), position.clone())].into())?;
        self.saved = Some(position);
        Ok(())
    }

    /// What a whole load did not come across is no longer in the table.
    fn end_load(&mut self) -> Result<()> {
        self.position.loaded = self.definition.load.clone();
        self.position.loading = None;
        let scope = escape(&format!("{}/", self.scope));
        let query = format!("{ROW_FIELD}:{scope}* -{LOAD_FIELD}:{}", escape(&self.definition.load));
        self.commit(Some(Change::DeleteMatching(query)))?;
        log::info!("{}: the table is loaded", self.name);
        Ok(())
    }

    /// Commits the lines before a bad one, and fails.
    fn refuse_line(&mut self, number: u64, problem: &str) -> Result<()> {
        self.commit(None)?;
        let problem = format!("this is not a mutation ({problem}); the lines before it are committed");
        Err(Error::at("standard input".as_ref(), number, problem))
    }

    fn take_line(&mut self, number: u64, line: &[u8], bridge: Option<&mut Bridge>) -> Result<()> {
        self.bytes += line.len();
        let text = String::from_utf8_lossy(line);
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.is_empty() {
            return Ok(());
        }
        if let Some(bridge) = bridge
            && let Ok(end) = serde_json::from_str(text)
        {
            match end {
                BatchEnd::Replicated => self.commit(None)?,
                BatchEnd::Scanned(last) => {
                    self.position.loading = Some((self.definition.load.clone(), last));
                    self.commit(None)?;
                }
                BatchEnd::Loaded => self.end_load()?,
            }
            return bridge.acknowledge();
        }
        match Mutation::parse(text) {
            Ok(mutation) => self.take(mutation),
            Err(problem) => self.refuse_line(number, &problem),
        }
    }

    fn follow(&mut self, input: &mut InputLines, mut bridge: Option<&mut Bridge>) -> Result<FeedStop> {
        let location = self.writer.latest().get().location().clone();
        let mut due = Instant::now() + BATCH_TIME;
        loop {
            match input.lines.recv_timeout(due.saturating_duration_since(Instant::now())) {
                Ok(line) => {
                    input.count += 1;
                    match line {
                        Ok(line) => self.take_line(input.count, &line, bridge.as_deref_mut())?,
                        Err(problem) => self.refuse_line(input.count, &problem)?,
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    self.close_position();
                    self.commit(None)?;
                    return Ok(FeedStop::InputEnded);
                }
            }
            if Instant::now() >= due || self.rows.len() >= BATCH_ROWS || self.bytes >= BATCH_BYTES {
                // The bridge ends its own batches.
                if !self.rows.is_empty() && (bridge.is_none() || self.bytes >= BATCH_BYTES) {
                    self.commit(None)?;
                }
                self.notice_rebuild(&self.writer.latest().get());
                if self.rows.is_empty()
                    && (self.is_rebuilt || Indexers::read(&location)?.0.get(self.name) != Some(&self.definition))
                {
                    return Ok(FeedStop::MustRestart);
                }
                due = Instant::now() + BATCH_TIME;
            }
        }
    }
}

/// What a feed from a pipe keeps when it starts over.
#[derive(Default)]
struct PipeProgress {
    indexer: String,
    closed_position: Option<u64>,
    open_position: Option<u64>,
    bad_rows: usize,
}

/// Runs an indexer until it is deleted or, if it reads standard input, until that ends. It follows changes to its definition.
pub(crate) fn run(home: &Home, location: &Location, name: &str) -> Result<()> {
    Indexers::read(location)?.get(name)?;
    let busy = || Error::invalid(format!("the indexer {name} is running already; stop that one first"));
    let _lock = lock_file(&location.file(&format!("indexer-{name}.lock")), START_PATIENCE)?.ok_or_else(busy)?;

    let mut piped = None;
    // What has been read from the pipe outlasts a change of definition, and a rebuild.
    let mut carried: Option<PipeProgress> = None;
    while let Some(definition) = Indexers::read(location)?.0.remove(name) {
        if definition.is_paused {
            std::thread::sleep(BATCH_TIME);
            continue;
        }
        let writer = &crate::terrier::open_writer(home, location)?;
        let saved = writer.latest().get().position(&position_key(name)).map(String::from);
        let position = saved.as_deref().and_then(|saved| serde_json::from_str::<Position>(saved).ok());
        let position = position.filter(|saved| saved.indexer == definition.id);
        let mut position = position.unwrap_or(Position { indexer: definition.id.clone(), ..Position::default() });
        let progress = carried.take().filter(|progress| progress.indexer == definition.id).unwrap_or_default();
        position.mutation = position.mutation.max(progress.closed_position);
        let mapper = Mapper::new(&definition)?;
        let needs_load = position.loaded != definition.load;
        let scope = scope_of(name, definition.is_hbase(), &mapper.table);
        let mut feed = Feed {
            name,
            scope,
            definition,
            mapper,
            writer,
            store: None,
            position,
            saved,
            is_rebuilt: false,
            open_position: progress.open_position,
            rows: BTreeMap::new(),
            mutations: 0,
            bytes: 0,
            replays: 0,
            of_other_tables: 0,
            bad_rows: progress.bad_rows,
        };
        if feed.definition.is_hbase() {
            let after = match &feed.position.loading {
                Some((load, row)) if *load == feed.definition.load => row.as_str(),
                _ => "",
            };
            let (mut bridge, output) =
                Bridge::start(&feed.definition, &feed.mapper.table, needs_load.then_some(after))?;
            if feed.follow(&mut lines_of(output), Some(&mut bridge))? == FeedStop::InputEnded {
                return Err(Error::invalid(
                    "the connection to HBase ended, for the reason above; nothing is lost, so run this again",
                ));
            }
            continue;
        }
        let store = RowStore::open(location, &feed.scope)?;
        if needs_load {
            store.for_each(|key, cells| {
                feed.rows.insert(key, WaitingRow { order: feed.rows.len(), cells });
                if feed.rows.len() < BATCH_ROWS { Ok(()) } else { feed.commit(None) }
            })?;
            feed.end_load()?;
        }
        feed.store = Some(&store);
        let input = piped.get_or_insert_with(|| lines_of(std::io::stdin()));
        if feed.follow(input, None)? == FeedStop::MustRestart {
            carried = Some(PipeProgress {
                indexer: feed.definition.id,
                closed_position: feed.position.mutation,
                open_position: feed.open_position,
                bad_rows: feed.bad_rows,
            });
            continue;
        }
        let Feed { mutations, replays, of_other_tables, bad_rows, .. } = feed;
        log::info!(
            "{name}: applied {mutations} mutation(s), and passed over {replays} replay(s) and {of_other_tables} for other tables"
        );
        if feed.is_rebuilt {
            carried = Some(PipeProgress { indexer: feed.definition.id, bad_rows, ..PipeProgress::default() });
        } else if bad_rows > 0 {
            return Err(Error::invalid(format!(
                "{bad_rows} row(s) are left out, for the reasons above, and the rest are committed; put them again, or change the mapping"
            )));
        } else {
            break;
        }
    }
    Ok(())
}
