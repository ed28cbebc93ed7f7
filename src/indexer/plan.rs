//! What to build, from what, and with how much.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::analysis::{Analysis, Analyzer};
use crate::error::{Error, IoContext, Result};
use crate::formats::{Finding, Place, Reading};
use crate::index::{Index, MAX_SHARDS};
use crate::input;
use crate::parallel::Interrupt;
use crate::schema::{Format, Schema};
use crate::segment::FORMAT;
use crate::store::remote::is_url;
use crate::store::{digest, files, remote};

/// Small files are grouped until a split has this many bytes, so that runs are not tiny.
const SPLIT_BYTES: u64 = 4 << 20;
/// In a large collection splits grow, so that there are about this many at most: a reducer keeps every one open.
const SPLITS: u64 = 2048;

/// How to index documents, whichever they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Indexing {
    /// How a document becomes postings.
    pub schema: Schema,
    /// Whether the schema is for a new index, and so can still become one of sparse vectors.
    pub is_new: bool,
    /// What to multiply weights by if it does. By default the first vectors decide.
    pub vector_scale: Option<u32>,
    /// Whether to build the direct index.
    pub direct: bool,
    /// How many shards to route documents to. With 0, the index has no folders of shards.
    pub shards: usize,
    /// Whether to leave out bad records and unreadable files, rather than fail.
    pub skip_bad: bool,
    /// What to do when a docno comes again.
    pub duplicates: Duplicates,
}

impl Default for Indexing {
    fn default() -> Self {
        Self {
            schema: Schema { content: Some(Default::default()), ..Schema::default() },
            is_new: true,
            vector_scale: None,
            direct: true,
            shards: 0,
            skip_bad: false,
            duplicates: Duplicates::Refuse,
        }
    }
}

/// The shards and the direct index of more documents for `index`.
fn layout_for(index: &Index, shards: usize, direct: bool) -> Result<(usize, bool)> {
    if shards != 0 && shards != index.shards() {
        let problem = format!("it has {} shard(s), not {shards}; leave out --shards", index.shards().max(1));
        return Err(Error::in_file(&index.location().manifest(), problem));
    }
    Ok((index.shards(), if index.documents() == 0 { direct } else { index.has_direct() }))
}

impl Indexing {
    /// How to add to `index`, with its own settings.
    pub fn like(index: &Index) -> Self {
        let direct = index.documents() == 0 || index.has_direct();
        Self { schema: index.schema().clone(), is_new: false, direct, shards: index.shards(), ..Self::default() }
    }

    /// These settings, with the shards and the direct index that `index` has. The schema must be its own already.
    pub fn fitted_to(self, index: &Index) -> Result<Self> {
        self.schema.check_fits(index)?;
        let (shards, direct) = layout_for(index, self.shards, self.direct)?;
        Ok(Self { shards, direct, ..self })
    }

    fn take_vectors(&mut self, found_scale: Option<u32>) -> Result<()> {
        if self.schema.vector_scale.is_some() {
            return Ok(());
        } else if !self.is_new {
            return Err(Error::invalid(
                "these records have vectors of term weights, and the index is of text; build another",
            ));
        } else if !self.schema.fields.is_empty() || self.schema.positions.is_some() {
            return Err(Error::invalid("vectors of term weights have no fields or positions; leave out -F and -b"));
        }
        let scale = self.vector_scale.or(found_scale).unwrap_or(1);
        log::info!("indexing each record's vector, with its weights times {scale} as frequencies");
        self.schema.vector_scale = Some(scale);
        self.schema.analysis = Analysis::ready_made();
        Ok(())
    }
}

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
    pub(crate) reading: Reading,
    pub(crate) ignore_empty: bool,
    pub(crate) max_tokens: usize,
    pub(crate) blacklist: BTreeSet<String>,
    pub(crate) skip_bad: bool,
    pub(crate) duplicates: Duplicates,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) splits: Vec<InputSplit>,
}

/// The input of one map task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct InputSplit {
    pub(crate) files: Range<usize>,
    pub(crate) stored_bytes: u64,
    /// What shows whether each file has changed. A stream has nothing that could.
    stamps: Option<Vec<[u64; 4]>>,
}

/// What to do when a docno comes again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Duplicates {
    /// It is an error.
    Refuse,
    /// The first document stays.
    KeepFirst,
    /// The last one does.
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

fn splits(files: &[PathBuf], skip_bad: bool) -> Result<Vec<InputSplit>> {
    let stamps = remote::askers(files)?.map(files.len(), |file| stamp_of(&files[file], skip_bad))?;
    let total: u64 = stamps.iter().flatten().map(|stamp| stamp[0]).sum();
    let mut splits = Vec::<InputSplit>::new();
    let split_bytes = (total / SPLITS).next_power_of_two().max(SPLIT_BYTES);
    for (number, stamp) in stamps.into_iter().enumerate() {
        let size = stamp.map_or(0, |stamp| stamp[0]);
        match (splits.last_mut(), stamp) {
            (Some(InputSplit { files, stored_bytes, stamps: Some(stamps) }), Some(stamp))
                if *stored_bytes + size <= split_bytes =>
            {
                files.end = number + 1;
                *stored_bytes += size;
                stamps.push(stamp);
            }
            _ => splits.push(InputSplit {
                files: number..number + 1,
                stored_bytes: size,
                stamps: stamp.map(|own| vec![own]),
            }),
        }
    }
    Ok(splits)
}

impl Plan {
    /// The plan for indexing `files`.
    pub fn of_files(mut settings: Indexing, files: Vec<PathBuf>) -> Result<Self> {
        let splits = splits(&files, settings.skip_bad)?;
        let mut reading = Reading::new(&settings.schema)?;
        let Schema { files: rules, records, .. } = &settings.schema;
        let names_vectors = rules.format == Some(Format::JsonVectors);
        if names_vectors || rules.format.is_none() && rules.morphline.is_none() {
            let found_scale = reading.survey(&files);
            if names_vectors || found_scale.is_some() && records.text.is_empty() {
                settings.take_vectors(found_scale)?;
                reading = Reading::new(&settings.schema)?;
            }
        }
        Self::new(settings, reading, files, splits)
    }

    /// The plan for documents that a program hands over, which messages call `name`.
    pub fn of_documents(mut settings: Indexing, name: &str) -> Result<Self> {
        if settings.schema.files.format == Some(Format::JsonVectors) {
            settings.take_vectors(None)?;
        }
        let reading = Reading::new(&settings.schema)?.of_documents();
        let splits = vec![InputSplit { files: 0..1, stored_bytes: 0, stamps: None }];
        Self::new(settings, reading, vec![name.into()], splits)
    }

    /// The plan for updates to `index`, which keep their fields and must all be good.
    /// `assumed` has the rules that the index did not record, if it is of format 1.
    pub fn of_updates(index: &Index, assumed: Option<&Schema>) -> Result<Self> {
        let mut settings = Indexing::like(index);
        let schema = &mut settings.schema;
        schema.records.keeps_fields = true;
        // An update names its document, and is never left out in silence.
        schema.files.blacklist = None;
        if schema.content.is_none() {
            schema.content = assumed.and_then(|assumed| assumed.content.clone());
        }
        // A document that has become empty must still replace its old self.
        Ok(Self { ignore_empty: false, ..Self::of_documents(settings, "the update")? })
    }

    /// This plan, with the shards and the direct index that `index` has. Other settings must be the same already.
    pub fn fitted_to(self, index: &Index) -> Result<Self> {
        self.schema.check_fits(index)?;
        let (shards, direct) = layout_for(index, self.shards, self.direct)?;
        Ok(Self { shards, direct, ..self })
    }

    /// How files become documents.
    pub fn reading(&self) -> &Reading {
        &self.reading
    }

    fn new(settings: Indexing, reading: Reading, files: Vec<PathBuf>, splits: Vec<InputSplit>) -> Result<Self> {
        let Indexing { schema, is_new, direct, shards, skip_bad, duplicates, .. } = settings;
        if shards > MAX_SHARDS {
            return Err(Error::invalid(format!("an index has at most {MAX_SHARDS} shards; ask for fewer")));
        }
        Analyzer::new(schema.analysis.clone())?;
        let blacklist = match &schema.files.blacklist {
            Some(path) => input::read_text(path, reading.encoding())?,
            None => String::new(),
        };
        let content = schema.content.clone().unwrap_or_default();
        Ok(Self {
            schema,
            direct,
            is_whole: is_new,
            shards,
            reading,
            ignore_empty: content.ignores_empty,
            max_tokens: content.max_terms,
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
    pub(crate) fn fingerprint(&self, split: usize) -> Option<String> {
        let Self { schema, shards, reading, ignore_empty, max_tokens, blacklist, skip_bad, .. } = self;
        let split = Some(&self.splits[split]).filter(|split| split.stamps.is_some())?;
        let paths: Vec<_> = self.files[split.files.clone()].iter().map(|path| path.as_os_str()).collect();
        let settings = (FORMAT, schema, shards, reading, ignore_empty, max_tokens, blacklist, skip_bad);
        Some(digest(&serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), settings, split, paths)).ok()?))
    }

    /// Why something that a reader found is left out. It is an error unless that is allowed.
    pub(crate) fn reason_to_skip(&self, place: Place, record: Finding) -> Result<String> {
        match record {
            Finding::Bad(problem) | Finding::Unreadable(problem) if !self.skip_bad => Err(Error::at(
                &self.files[place.file],
                place.line,
                format!("{problem} (--skip-bad goes on without it)"),
            )),
            Finding::Bad(problem) => Ok(problem),
            Finding::Unreadable(problem) => Ok(format!("the file is left out from here on: {problem}")),
            Finding::NotText(media) => Ok(format!("a crawled resource of type '{media}' has no text")),
            Finding::Dropped => Ok("the morphline dropped this record".into()),
            Finding::Document(_) => Ok("the docno is on the blacklist".into()),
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

/// One thread, and 1 GiB.
impl Default for Resources {
    fn default() -> Self {
        Self {
            threads: 1,
            memory: 1 << 30,
            interrupt: Interrupt::default(),
            run_documents: usize::MAX,
            show_progress: false,
        }
    }
}

impl Resources {
    /// These resources, with as many of so many threads as their memory allows.
    pub fn with_threads(&self, threads: usize) -> Self {
        const LEAST_PER_THREAD: usize = 8 << 20;
        Self { threads: threads.min(self.memory / LEAST_PER_THREAD).max(1), ..self.clone() }
    }

    fn share(&self, divisor: usize, limits: Range<usize>) -> usize {
        (self.memory / self.threads.max(1) / divisor).clamp(limits.start, limits.end)
    }

    /// The most input that a thread takes at a time.
    pub(crate) fn batch_bytes(&self) -> usize {
        self.share(8, 16 << 10..20 << 20)
    }

    /// A token takes up to 16 bytes while its run is sorted, and as much when the direct index is made.
    /// Beyond the upper limit, sorting falls out of the cache.
    pub(crate) fn run_tokens(&self) -> usize {
        self.share(5 * 16, 1 << 10..3 << 20)
    }

    /// The tokens that may wait for all shards together. Each takes up to 16 bytes, with the room that vectors grow into.
    pub(crate) fn held_tokens(&self) -> usize {
        self.share(3 * 16, 1 << 10..1 << 30)
    }

    /// The memory of a thread's word cache, which briefly takes half as much again as it grows.
    pub(crate) fn cache_bytes(&self) -> usize {
        self.share(3, 256 << 10..1 << 30)
    }

    /// The bytes of runs that one reduce task takes.
    pub(crate) fn reduce_bytes(&self) -> usize {
        self.share(8, 1 << 20..64 << 20)
    }
}
