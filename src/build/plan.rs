//! What to build, from what, and with how much.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::analysis::{Analysis, Analyzer};
use crate::collection::{Place, Reading, Record};
use crate::config::{Home, Origin, Properties, keys};
use crate::error::{Error, IoContext, Result, choose};
use crate::index::{Index, MAX_SHARDS, Positions, Records, Schema};
use crate::parallel::Interrupt;
use crate::segment::FORMAT;
use crate::store::remote::{self, is_url};
use crate::store::{digest, files, input};

/// Small files are grouped until a split has this many bytes, so that runs are not tiny.
const SPLIT_BYTES: u64 = 4 << 20;
/// In a large collection splits grow, so that there are about this many at most: a reducer keeps every one open.
const SPLITS: u64 = 2048;

/// Everything that decides an index's contents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// What the index will record.
    pub schema: Schema,
    /// Whether to build the direct index.
    pub direct: bool,
    /// How many shards to route documents to. With 0, the index has no folders of shards.
    pub shards: usize,
    /// Whether the documents are all that there will be, so that a key which none of them has must be misspelt.
    pub is_whole: bool,
    pub(super) reading: Reading,
    pub(super) ignore_empty: bool,
    pub(super) max_tokens: usize,
    pub(super) blacklist: BTreeSet<String>,
    pub(super) skip_bad: bool,
    pub(super) duplicates: Duplicates,
    pub(super) files: Vec<PathBuf>,
    pub(super) splits: Vec<Split>,
}

/// The input of one map task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Split {
    pub(super) files: Range<usize>,
    pub(super) stored_bytes: u64,
    /// What shows whether each file has changed. A stream has nothing that could.
    stamps: Option<Vec<[u64; 4]>>,
}

/// What to do when a docno comes again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Duplicates {
    Refuse,
    KeepFirst,
    KeepLast,
}

/// A program can put a file's time of modification back, but not its time of change.
fn stamp(file: &Metadata) -> [u64; 4] {
    let modified = file.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    #[cfg(unix)]
    let [changed, inode] = {
        use std::os::unix::fs::MetadataExt;
        [(file.ctime() as u64) << 30 | file.ctime_nsec() as u64, file.ino()]
    };
    #[cfg(not(unix))]
    let [changed, inode] = [0, 0];
    [file.len(), modified.unwrap_or_default().as_nanos() as u64, changed, inode]
}

/// A file's size, and then what else shows whether it has changed. A stream or a missing file has none.
fn stamp_of(path: &Path, skip_bad: bool) -> Result<Option<[u64; 4]>> {
    if is_url(path) {
        let found = if skip_bad { files::if_present(remote::stat(path)) } else { remote::stat(path).map(Some) };
        return Ok(found.failed_to("open", path)?.and_then(|object| {
            let tag = u64::from_str_radix(&digest(object.tag?.as_bytes())[..16], 16).ok()?;
            Some([object.size, tag, 0, 0])
        }));
    }
    Ok(match path.metadata() {
        _ if input::is_standard_input(path) => None,
        Err(_) if skip_bad => None,
        found => Some(found.failed_to("open", path)?).filter(Metadata::is_file).as_ref().map(stamp),
    })
}

fn splits(files: &[PathBuf], skip_bad: bool) -> Result<Vec<Split>> {
    let stamps = remote::askers(files)?.map(files.len(), |file| stamp_of(&files[file], skip_bad))?;
    let total: u64 = stamps.iter().flatten().map(|stamp| stamp[0]).sum();
    let (mut splits, split_bytes) = (Vec::<Split>::new(), (total / SPLITS).next_power_of_two().max(SPLIT_BYTES));
    for (number, stamp) in stamps.into_iter().enumerate() {
        let size = stamp.map_or(0, |stamp| stamp[0]);
        match (splits.last_mut(), stamp) {
            (Some(Split { files, stored_bytes, stamps: Some(stamps) }), Some(stamp))
                if *stored_bytes + size <= split_bytes =>
            {
                (files.end, *stored_bytes) = (number + 1, *stored_bytes + size);
                stamps.push(stamp);
            }
            _ => {
                splits.push(Split { files: number..number + 1, stored_bytes: size, stamps: stamp.map(|own| vec![own]) })
            }
        }
    }
    Ok(splits)
}

/// A home in which documents get the fields and the stored keys that `index` has, and by default its keys.
fn home_for(home: &Home, index: &Index) -> Result<Home> {
    let (mut home, records) = (home.clone(), &index.schema().records);
    home.properties.set(keys::RECORD_ID.name, &records.id, Origin::DefaultControl)?;
    home.properties.set(keys::RECORD_TEXT.name, &records.text.join(","), Origin::DefaultControl)?;
    home.properties.set(keys::FIELDS.name, &index.schema().fields.join(","), Origin::Argument)?;
    home.properties.set(keys::STORED_KEYS.name, &index.schema().stored.join(","), Origin::Argument).map(|()| home)
}

impl Plan {
    /// The plan for reading `files` as `index` would hold them, and if asked, with the fields of JSON objects.
    pub fn of_files_for(home: &Home, files: Vec<PathBuf>, index: &Index, keeps_fields: bool) -> Result<Self> {
        let (home, schema) = (&home_for(home, index)?, index.schema());
        let reading = Reading::configured(home, &files)?.like(keeps_fields, schema.vector_scale);
        Self::with_reading(home, reading, files, Vec::new(), Some(schema))
    }

    /// The plan for indexing `files` with a home's settings, direct index included.
    pub fn new(home: &Home, files: Vec<PathBuf>) -> Result<Self> {
        let splits = splits(&files, home.properties.get(&keys::SKIP_BAD))?;
        Self::with_reading(home, Reading::configured(home, &files)?, files, splits, None)
    }

    /// The plan for one stream of JSON objects, which messages call `name`.
    pub fn of_stream(home: &Home, name: &str) -> Result<Self> {
        let splits = vec![Split { files: 0..1, stored_bytes: 0, stamps: None }];
        Self::with_reading(home, Reading::of_json(home)?, vec![name.into()], splits, None)
    }

    /// The plan for a stream of JSON objects that go into `index`, with its own settings.
    pub fn of_stream_for(home: &Home, name: &str, index: &Index) -> Result<Self> {
        let (home, schema) = (&home_for(home, index)?, index.schema());
        let splits = vec![Split { files: 0..1, stored_bytes: 0, stamps: None }];
        let reading = Reading::of_json(home)?.like(schema.records.keeps_fields, schema.vector_scale);
        Self::with_reading(home, reading, vec![name.into()], splits, Some(schema))?.fitted_to(index)
    }

    /// Like [`of_stream_for`](Self::of_stream_for), for objects that keep their fields and must all be good.
    pub fn of_updates(home: &Home, index: &Index) -> Result<Self> {
        let mut home = home.clone();
        home.properties.set(keys::SHARDS.name, "0", Origin::Argument)?;
        let mut plan = Self::of_stream_for(&home, "the update", index)?;
        plan.reading = plan.reading.like(true, plan.schema.vector_scale);
        // A document that has become empty must still replace its old self.
        (plan.ignore_empty, plan.skip_bad, plan.duplicates) = (false, false, Duplicates::Refuse);
        Ok(plan)
    }

    /// This plan, with the shards and the direct index that `index` has. Other settings must be the same already.
    pub fn fitted_to(self, index: &Index) -> Result<Self> {
        self.schema.check_fits(index)?;
        if self.shards != 0 && self.shards != index.shards() {
            let problem = format!("it has {} shard(s), not {}; leave out --shards", index.shards().max(1), self.shards);
            return Err(Error::in_file(&index.location().manifest(), problem));
        }
        let direct = if index.documents() == 0 { self.direct } else { index.has_direct() };
        Ok(Self { shards: index.shards(), direct, ..self })
    }

    /// How files become documents.
    pub fn reading(&self) -> &Reading {
        &self.reading
    }

    fn with_reading(
        home: &Home,
        reading: Reading,
        files: Vec<PathBuf>,
        splits: Vec<Split>,
        known: Option<&Schema>,
    ) -> Result<Self> {
        let properties = &home.properties;
        let (skip_bad, shards) = (properties.get(&keys::SKIP_BAD), properties.get(&keys::SHARDS));
        if shards > MAX_SHARDS {
            return Err(Error::invalid(format!("an index has at most {MAX_SHARDS} shards; ask for fewer")));
        }
        let policies =
            [("error", Duplicates::Refuse), ("first", Duplicates::KeepFirst), ("last", Duplicates::KeepLast)];
        let duplicates =
            choose(keys::DUPLICATES.name, &properties.get(&keys::DUPLICATES), &policies).map_err(Error::invalid)?;
        let analysis = match reading.vector_scale {
            _ if let Some(known) = known => known.analysis.clone(),
            None => Analyzer::new(Analysis::configured(home)?)?.analysis().clone(),
            Some(_) if reading.tags.fields.is_empty() && Positions::configured(properties).is_none() => {
                Analysis::ready_made()
            }
            Some(_) => {
                return Err(Error::invalid("vectors of term weights have no fields or positions; leave out -F and -b"));
            }
        };
        let blacklist = match properties.get(&keys::BLACKLIST).as_str() {
            "" => String::new(),
            name => input::read_text(&home.in_etc(name), properties.get(&keys::TEXT_ENCODING))?,
        };
        Ok(Self {
            schema: Schema {
                analysis,
                fields: reading.tags.fields.clone(),
                positions: known.map_or_else(|| Positions::configured(properties), |known| known.positions),
                stored: reading.tags.stored_keys(),
                records: Records {
                    id: properties.get(&keys::RECORD_ID),
                    text: properties.get(&keys::RECORD_TEXT),
                    keeps_fields: reading.keeps_fields,
                },
                vector_scale: reading.vector_scale,
                is_imported: known.is_some_and(|known| known.is_imported),
            },
            direct: true,
            is_whole: known.is_none(),
            shards,
            reading,
            ignore_empty: properties.get(&keys::IGNORE_EMPTY),
            max_tokens: properties.get(&keys::MAX_TOKENS),
            blacklist: input::lines(&blacklist).map(|(_, docno)| docno.into()).collect(),
            skip_bad,
            duplicates,
            files,
            splits,
        })
    }

    /// A digest of all that decides the index, apart from the files.
    pub fn settings_digest(&self) -> String {
        let settings = Self { files: Vec::new(), splits: Vec::new(), ..self.clone() };
        digest(&serde_json::to_vec(&settings).unwrap_or_default())
    }

    /// A digest of all that decides a map task's output, unless it reads a stream.
    pub(super) fn fingerprint(&self, split: usize) -> Option<String> {
        let Self { schema, shards, reading, ignore_empty, max_tokens, blacklist, skip_bad, .. } = self;
        let split = Some(&self.splits[split]).filter(|split| split.stamps.is_some())?;
        let paths: Vec<_> = self.files[split.files.clone()].iter().map(|path| path.as_os_str()).collect();
        let settings = (FORMAT, schema, shards, reading, ignore_empty, max_tokens, blacklist, skip_bad);
        Some(digest(&serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), settings, split, paths)).ok()?))
    }

    /// Why something that a reader found is left out. It is an error unless that is allowed.
    pub(super) fn reason_to_skip(&self, place: Place, record: Record) -> Result<String> {
        match record {
            Record::Bad(problem) | Record::Unreadable(problem) if !self.skip_bad => Err(Error::at(
                &self.files[place.file],
                place.line,
                format!("{problem} (--skip-bad goes on without it)"),
            )),
            Record::Bad(problem) => Ok(problem),
            Record::Unreadable(problem) => Ok(format!("the file is left out from here on: {problem}")),
            Record::NotText(media) => Ok(format!("a crawled resource of type '{media}' has no text")),
            Record::Dropped => Ok("the morphline dropped this record".into()),
            Record::Document(_) => Ok("the docno is on the blacklist".into()),
        }
    }
}

/// What a build may use. None of it affects the index.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resources {
    /// How many threads to run.
    pub threads: usize,
    /// The most bytes of memory, apart from mapped files.
    pub memory: usize,
    /// Once it is raised, the build stops and commits nothing.
    #[serde(skip)]
    pub interrupt: Interrupt,
    /// The most documents in a run.
    pub run_documents: usize,
    /// Whether to draw progress bars, if standard error is a terminal.
    pub show_progress: bool,
}

impl Resources {
    /// The resources that `properties` allow, on at most `threads` threads.
    pub fn configured(properties: &Properties, threads: usize) -> Self {
        let memory = usize::try_from(properties.get(&keys::MEMORY)).unwrap_or(usize::MAX);
        let run_documents =
            Some(properties.get(&keys::FLUSH_DOCUMENTS)).filter(|&count| count > 0).unwrap_or(usize::MAX);
        Self { threads, memory, run_documents, interrupt: Interrupt::default(), show_progress: false }
            .with_threads(threads)
    }

    /// These resources, with as many of so many threads as their memory allows.
    pub fn with_threads(&self, threads: usize) -> Self {
        const LEAST_PER_THREAD: usize = 8 << 20;
        Self { threads: threads.min(self.memory / LEAST_PER_THREAD).max(1), ..self.clone() }
    }

    fn share(&self, divisor: usize, limits: Range<usize>) -> usize {
        (self.memory / self.threads.max(1) / divisor).clamp(limits.start, limits.end)
    }

    /// The most input that a thread takes at a time.
    pub(super) fn batch_bytes(&self) -> usize {
        self.share(8, 16 << 10..20 << 20)
    }

    /// A token takes up to 16 bytes while its run is sorted, and as much when the direct index is made.
    /// Beyond the upper limit, sorting falls out of the cache.
    pub(super) fn run_tokens(&self) -> usize {
        self.share(5 * 16, 1 << 10..3 << 20)
    }

    /// The tokens that may wait for all shards together. Each takes up to 16 bytes, with the room that vectors grow into.
    pub(super) fn held_tokens(&self) -> usize {
        self.share(3 * 16, 1 << 10..1 << 30)
    }

    /// The memory of a thread's word cache, which briefly takes half as much again as it grows.
    pub(super) fn cache_bytes(&self) -> usize {
        self.share(3, 256 << 10..1 << 30)
    }

    /// The bytes of runs that one reduce task takes.
    pub(super) fn reduce_bytes(&self) -> usize {
        self.share(8, 1 << 20..64 << 20)
    }
}
