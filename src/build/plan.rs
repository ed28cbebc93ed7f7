//! What to build, from what, and with how much.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::analysis::{Analysis, Analyzer};
use crate::collection::Reading;
use crate::config::{Home, Properties, keys};
use crate::error::{IoContext, Result};
use crate::index::{Positions, Schema};
use crate::store::input;

/// Small files are grouped until a split has this many bytes, so that runs are not tiny.
const SPLIT_BYTES: u64 = 4 << 20;

/// Everything that decides an index's contents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// What the index will record.
    pub schema: Schema,
    /// Whether to build the direct index.
    pub direct: bool,
    pub(super) reading: Reading,
    pub(super) ignore_empty: bool,
    pub(super) max_tokens: usize,
    pub(super) blacklist: BTreeSet<String>,
    pub(super) files: Vec<PathBuf>,
    pub(super) splits: Vec<Split>,
}

/// The input of one map task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Split {
    pub(super) files: Range<usize>,
    pub(super) stored_bytes: u64,
}

impl Plan {
    /// The plan for indexing `files` with a home's settings, direct index included.
    pub fn new(home: &Home, files: Vec<PathBuf>) -> Result<Self> {
        let properties = &home.properties;
        let reading = Reading::configured(properties)?;
        let analysis = Analyzer::new(Analysis::configured(home)?)?.analysis().clone();
        let blacklist = match properties.get(&keys::BLACKLIST).as_str() {
            "" => String::new(),
            name => input::read_text(&home.in_etc(name), properties.get(&keys::TEXT_ENCODING))?,
        };
        let mut splits: Vec<Split> = Vec::new();
        for (number, path) in files.iter().enumerate() {
            let size = path.metadata().failed_to("open", path)?.len();
            match splits.last_mut().filter(|split| split.stored_bytes + size <= SPLIT_BYTES) {
                Some(split) => (split.files.end, split.stored_bytes) = (number + 1, split.stored_bytes + size),
                None => splits.push(Split { files: number..number + 1, stored_bytes: size }),
            }
        }
        Ok(Self {
            schema: Schema {
                analysis,
                fields: reading.tags.fields.clone(),
                positions: Positions::configured(properties),
                stored: reading.tags.stored_keys(),
            },
            direct: true,
            reading,
            ignore_empty: properties.get(&keys::IGNORE_EMPTY),
            max_tokens: properties.get(&keys::MAX_TOKENS),
            blacklist: input::lines(&blacklist).map(|(_, docno)| docno.into()).collect(),
            files,
            splits,
        })
    }
}

/// What a build may use. None of it affects the index.
#[derive(Clone, Debug)]
pub struct Resources {
    /// How many threads to run.
    pub threads: usize,
    /// The most bytes of memory, apart from mapped files.
    pub memory: usize,
    /// The most documents in a run.
    pub run_documents: usize,
    /// Whether to draw progress bars, if standard error is a terminal.
    pub show_progress: bool,
}

impl Resources {
    /// The resources that `properties` allow, on at most `threads` threads.
    pub fn configured(properties: &Properties, threads: usize) -> Self {
        const LEAST_PER_THREAD: usize = 8 << 20;
        let memory = usize::try_from(properties.get(&keys::MEMORY)).unwrap_or(usize::MAX);
        let run_documents =
            Some(properties.get(&keys::FLUSH_DOCUMENTS)).filter(|&count| count > 0).unwrap_or(usize::MAX);
        Self { threads: threads.min(memory / LEAST_PER_THREAD).max(1), memory, run_documents, show_progress: false }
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

    /// The memory of a thread's word cache, which briefly takes half as much again as it grows.
    pub(super) fn cache_bytes(&self) -> usize {
        self.share(3, 256 << 10..1 << 30)
    }

    /// The bytes of runs that one reduce task takes.
    pub(super) fn reduce_bytes(&self) -> usize {
        self.share(8, 1 << 20..64 << 20)
    }
}
