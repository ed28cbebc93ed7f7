//! Keeps an index equal to a database table, as the Lily HBase Indexer does for Solr.
//!
//! A source gives row mutations as lines of JSON. Whatever a mutation changes, its row is mapped again whole, so
//! partial puts and replays are harmless. How far the source has been read is saved with each commit.

mod definition;
mod hbase;
mod mapper;
mod rows;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

pub use definition::{Definition, Indexers};
use hbase::Bridge;
use mapper::Mapper;
use rows::{Mutation, RowStore};
use serde::{Deserialize, Serialize};

use crate::collection::MAX_RECORD_BYTES;
use crate::collection::morphline::Cells;
use crate::config::Home;
use crate::error::{Error, Result, excerpt};
use crate::index::{Location, lock_file};
use crate::query::solr::{MAX_CLAUSES, escape};
use crate::search::field_names;
use crate::store::digest;
use crate::update::{Change, Writer};

/// Rows are committed when so many wait, or when the first has waited so long.
const BATCH_ROWS: usize = 5000;
const BATCH_BYTES: usize = 32 << 20;
const BATCH_TIME: Duration = Duration::from_millis(250);

/// What is saved with each commit.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Position {
    /// Positions of an earlier indexer of this name do not count.
    indexer: String,
    /// That of the last mutation, if mutations have them.
    mutation: Option<u64>,
    /// The last load of the whole table that was completed.
    loaded: String,
    /// The load that is under way, and its last row.
    loading: Option<(String, String)>,
}

/// What a source may say besides mutations. Each ends a batch, and is answered once that is committed.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mark {
    Replicated,
    Scanned(String),
    Loaded,
}

type Lines = Receiver<std::io::Result<Vec<u8>>>;

fn lines_of(input: impl Read + Send + 'static) -> Lines {
    let ((sender, lines), mut input) = (sync_channel(256), BufReader::new(input));
    std::thread::spawn(move || {
        loop {
            let mut line = Vec::new();
            let read = match input.by_ref().take(MAX_RECORD_BYTES as u64).read_until(b'\n', &mut line) {
                Ok(0) => break,
                Ok(MAX_RECORD_BYTES) => {
                    Err(std::io::Error::other(format!("it is longer than {} MiB", MAX_RECORD_BYTES >> 20)))
                }
                read => read.map(|_| line),
            };
            if sender.send(read).is_err() {
                break;
            }
        }
    });
    lines
}

/// One indexer at work.
struct Feed<'a> {
    name: &'a str,
    /// What marks its documents and rows, and those of an earlier indexer of the same name, source and table.
    scope: String,
    definition: Definition,
    mapper: Mapper,
    writer: &'a Writer,
    /// The table as it has been told to us, if there is none to ask.
    store: Option<&'a RowStore>,
    position: Position,
    /// Whole rows that wait for the next commit, in the order of their last change.
    rows: BTreeMap<String, (usize, Cells)>,
    mutations: usize,
    bytes: usize,
    replays: usize,
    of_other_tables: usize,
}

impl Feed<'_> {
    fn take(&mut self, mutation: Mutation) -> Result<()> {
        if mutation.position.is_some() && mutation.position <= self.position.mutation {
            self.replays += 1;
            return Ok(());
        }
        self.position.mutation = mutation.position.or(self.position.mutation);
        let wanted = self.mapper.table.trim_start_matches("default:");
        if mutation.table.as_ref().is_some_and(|table| table.trim_start_matches("default:") != wanted) {
            self.of_other_tables += 1;
        } else {
            let (key, stored) = (rows::docno_of(mutation.row.bytes()), self.store.filter(|_| !mutation.replace));
            let earlier = self.rows.remove(&key).map(|row| Ok(row.1)).or_else(|| stored.map(|store| store.get(&key)));
            self.mutations += 1;
            self.rows.insert(key, (self.mutations, mutation.apply(earlier.transpose()?.unwrap_or_default())));
        }
        Ok(())
    }

    /// Replaces the documents of the rows that wait. Each says which row and which load it came from.
    fn commit(&mut self, sweep: Option<Change>) -> Result<()> {
        let mut rows = Vec::from_iter(std::mem::take(&mut self.rows));
        rows.sort_by_key(|(_, (order, _))| *order);
        // If we stop between the two commits, the mutations come again, and applying them again changes nothing.
        self.store.map(|store| store.put(rows.iter().map(|(key, (_, cells))| (key, cells)))).transpose()?;
        let owner = |key: &str| format!("{}/{key}", self.scope);
        let (mut changes, mut bad) = (Vec::new(), 0);
        for some in rows.chunks(MAX_CLAUSES) {
            let owners = Vec::from_iter(some.iter().map(|(key, _)| escape(&owner(key))));
            changes.push(Change::DeleteMatching(format!("_row_s:({})", owners.join(" "))));
        }
        for (key, (_, cells)) in rows {
            let marks = [("_row_s", &*owner(&key)), ("_load_s", &self.definition.load)];
            match self.mapper.documents(&key, cells, &marks, self.writer.reading()) {
                Ok(documents) => changes.extend(documents.into_iter().map(Change::Add)),
                Err(problem) => {
                    log::error!("the row {} is left out: {problem}", excerpt(&key));
                    bad += 1;
                }
            }
        }
        if bad > 0 {
            log::error!("{bad} row(s) of this batch are left out, until they are put again");
        }
        self.writer.submit(changes)?;
        self.bytes = 0;
        if let Some(sweep) = sweep
            && field_names(&*self.writer.commit()?)?.contains("_load_s")
        {
            self.writer.submit(vec![sweep])?;
        }
        let position = serde_json::to_string(&self.position).map_err(Error::invalid)?;
        self.writer.commit_at([(format!("indexer {}", self.name), position)].into()).map(drop)
    }

    /// What a whole load did not come across is no longer in the table.
    fn end_load(&mut self) -> Result<()> {
        (self.position.loaded, self.position.loading) = (self.definition.load.clone(), None);
        let query =
            format!("_row_s:{}* -_load_s:{}", escape(&format!("{}/", self.scope)), escape(&self.definition.load));
        self.commit(Some(Change::DeleteMatching(query)))?;
        log::info!("{}: the table is loaded", self.name);
        Ok(())
    }

    /// Reads lines until they end, or else until the definition changes, and then returns true.
    fn follow(&mut self, (lines, count): &mut (Lines, u64), mut bridge: Option<&mut Bridge>) -> Result<bool> {
        let (location, mut due) = (self.writer.latest().get().location().clone(), Instant::now() + BATCH_TIME);
        loop {
            let line = match lines.recv_timeout(due.saturating_duration_since(Instant::now())) {
                Err(RecvTimeoutError::Disconnected) => return self.commit(None).map(|()| false),
                line => line.ok().inspect(|_| *count += 1),
            };
            self.bytes += line.iter().flatten().map(Vec::len).sum::<usize>();
            let text = line.map(|line| {
                line.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).map_err(|cause| cause.to_string())
            });
            match text.as_ref().map(|text| text.as_deref().map(|text| text.trim_start_matches('\u{feff}').trim())) {
                None | Some(Ok("")) => {}
                Some(Ok(text)) if let (Some(bridge), Ok(mark)) = (&mut bridge, serde_json::from_str(text)) => {
                    if let Mark::Scanned(last) = &mark {
                        self.position.loading = Some((self.definition.load.clone(), last.clone()));
                    }
                    if matches!(mark, Mark::Loaded) { self.end_load() } else { self.commit(None) }?;
                    bridge.acknowledge()?;
                }
                Some(text) => match text.map_err(String::clone).and_then(Mutation::parse) {
                    Ok(mutation) => self.take(mutation)?,
                    Err(problem) => {
                        self.commit(None)?;
                        let problem = format!("this is not a mutation ({problem}); the lines before it are committed");
                        return Err(Error::at("standard input".as_ref(), *count, problem));
                    }
                },
            }
            if Instant::now() >= due || self.rows.len() >= BATCH_ROWS || self.bytes >= BATCH_BYTES {
                // The bridge ends its own batches.
                if !self.rows.is_empty() && (bridge.is_none() || self.bytes >= BATCH_BYTES) {
                    self.commit(None)?;
                }
                if self.rows.is_empty() && Indexers::read(&location)?.0.get(self.name) != Some(&self.definition) {
                    return Ok(true);
                }
                due = Instant::now() + BATCH_TIME;
            }
        }
    }
}

/// Runs an indexer until it is deleted or, if it reads standard input, until that ends. It follows changes to its definition.
pub fn run(home: &Home, location: &Location, name: &str) -> Result<()> {
    Indexers::read(location)?.get(name)?;
    let busy = || Error::invalid(format!("the indexer {name} is running already; stop that one first"));
    let _lock = lock_file(&location.local()?.file(&format!("indexer-{name}.lock")), Duration::from_secs(5))?
        .ok_or_else(busy)?;
    let (writer, mut piped) = (&Writer::open(&crate::update::with_solr_ids(home)?, location)?, None);
    while let Some(definition) = Indexers::read(location)?.0.remove(name) {
        if definition.is_paused {
            std::thread::sleep(BATCH_TIME);
            continue;
        }
        let saved =
            writer.latest().refresh()?.position(&format!("indexer {name}")).map(serde_json::from_str::<Position>);
        let position = saved.and_then(Result::ok).filter(|saved| saved.indexer == definition.id);
        let position = position.unwrap_or(Position { indexer: definition.id.clone(), ..Position::default() });
        let (mapper, needs_load) = (Mapper::new(&definition)?, position.loaded != definition.load);
        let scope =
            format!("{name}-{}", &digest(format!("{} {}", definition.is_hbase(), mapper.table).as_bytes())[..8]);
        let mut feed = Feed {
            name,
            scope,
            definition,
            mapper,
            writer,
            store: None,
            position,
            rows: BTreeMap::new(),
            mutations: 0,
            bytes: 0,
            replays: 0,
            of_other_tables: 0,
        };
        if feed.definition.is_hbase() {
            let after = feed
                .position
                .loading
                .as_ref()
                .filter(|(load, _)| *load == feed.definition.load)
                .map_or("", |(_, row)| row);
            let (mut bridge, output) =
                Bridge::start(&feed.definition, &feed.mapper.table, needs_load.then_some(after))?;
            if !feed.follow(&mut (lines_of(output), 0), Some(&mut bridge))? {
                return Err(Error::invalid(
                    "the connection to HBase ended, for the reason above; nothing is lost, so run this again",
                ));
            }
            continue;
        }
        let store = RowStore::open(location, &feed.scope)?;
        if needs_load {
            store.for_each(|key, cells| {
                feed.rows.insert(key, (feed.rows.len(), cells));
                if feed.rows.len() < BATCH_ROWS { Ok(()) } else { feed.commit(None) }
            })?;
            feed.end_load()?;
        }
        feed.store = Some(&store);
        if !feed.follow(piped.get_or_insert_with(|| (lines_of(std::io::stdin()), 0)), None)? {
            let Feed { mutations, replays, of_other_tables, .. } = feed;
            log::info!(
                "{name}: applied {mutations} mutation(s), and passed over {replays} replay(s) and {of_other_tables} for other tables"
            );
            break;
        }
    }
    Ok(())
}
