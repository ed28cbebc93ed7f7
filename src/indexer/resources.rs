//! How many threads and how much memory a build has, and how each thread shares its memory out.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::parallel::Interrupt;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;

/// The most memory that one token takes.
const TOKEN_BYTES: usize = 16;

/// What a build may use. None of it affects the index.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resources {
    /// How many threads to run.
    pub threads: usize,
    /// The most bytes of memory, apart from mapped files.
    pub memory: usize,
    /// Once it is raised, the build stops and commits nothing.
    #[serde(skip)]
    pub(crate) interrupt: Interrupt,
    /// Where encoded vectors are kept until the build is committed, so that it can resume.
    #[serde(skip)]
    pub(crate) encoded: Option<std::path::PathBuf>,
    /// The most documents in a run.
    pub(crate) run_documents: usize,
    /// Whether to draw progress bars, if standard error is a terminal.
    pub show_progress: bool,
}

/// One thread, and 1 GiB.
impl Default for Resources {
    fn default() -> Self {
        Self {
            threads: 1,
            memory: GIB,
            interrupt: Interrupt::default(),
            encoded: None,
            run_documents: usize::MAX,
            show_progress: false,
        }
    }
}

impl Resources {
    /// These resources, with as many of so many threads as their memory allows.
    pub(crate) fn with_threads(&self, threads: usize) -> Self {
        const LEAST_PER_THREAD: usize = 8 * MIB;
        Self { threads: threads.min(self.memory / LEAST_PER_THREAD).max(1), ..self.clone() }
    }

    /// One part in `divisor` of a thread's memory, within limits.
    fn share(&self, divisor: usize, limits: Range<usize>) -> usize {
        (self.memory / self.threads.max(1) / divisor).clamp(limits.start, limits.end)
    }

    /// The most input that a thread takes at a time.
    pub(crate) fn batch_bytes(&self) -> usize {
        self.share(8, 16 * KIB..20 * MIB)
    }

    /// A token takes up to 16 bytes while its run is sorted, and as much when the direct index is made.
    /// Beyond the upper limit, sorting falls out of the cache.
    pub(crate) fn run_tokens(&self) -> usize {
        self.share(5 * TOKEN_BYTES, KIB..3 * MIB)
    }

    /// The tokens that may wait for all shards together. Each takes up to 16 bytes, with the room that vectors grow into.
    pub(crate) fn held_tokens(&self) -> usize {
        self.share(3 * TOKEN_BYTES, KIB..GIB)
    }

    /// The memory of a thread's word cache, which briefly takes half as much again as it grows.
    pub(crate) fn cache_bytes(&self) -> usize {
        self.share(3, 256 * KIB..GIB)
    }

    /// The bytes of runs that one reduce task takes.
    pub(crate) fn reduce_bytes(&self) -> usize {
        self.share(8, MIB..64 * MIB)
    }
}
