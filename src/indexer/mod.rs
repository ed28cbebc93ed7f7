//! The MapReduce indexer.
//!
//! 1. A [`Plan`] groups the files into splits.
//! 2. Map tasks turn splits into runs: small indices, sorted by term, with their own docids.
//! 3. Reduce tasks merge the runs for one shard and one range of terms each, shifting the docids.
//!    If documents are to be reordered, the runs are first written again with their new docids.
//! 4. The finish joins their outputs into a segment for each shard, and adds the lexicon and the direct index.
//! 5. The [writer](crate::writer) adds all the segments in one commit.
//!
//! Tasks are functions of the plan and of files in a work folder, so threads can run them, or a [cluster](crate::cluster).
//! The index does not depend on which, or on memory:
//! docids follow the input, term numbers follow byte order, and no run's edge leaves a trace.

mod map;
mod plan;
pub(crate) mod preview;
mod progress;
mod reduce;
mod reorder;
mod report;
mod resources;
mod run;
mod skipped;
mod splits;
mod vectors;

use std::path::Path;

pub(crate) use map::file::{MapOutput, Scrutiny, is_finished, unfinished_splits};
pub(crate) use map::map_all;
pub(crate) use plan::Plan;
pub use plan::{Duplicates, Indexing};
pub(crate) use preview::{for_each_document, preview};
pub use progress::Counters;
pub(crate) use progress::Progress;
pub(crate) use reduce::direct::with_direct;
pub(crate) use reduce::finish::{Job, SharedReduce, Written};
pub(crate) use reduce::shard::{Finished, Shard};
pub(crate) use report::review;
pub use resources::Resources;
pub(crate) use run::{PostingRun, RunData, number_documents};
pub(crate) use skipped::SkippedList;

use crate::error::Result;
use crate::formats::DocumentStream;
use crate::index::Draft;
use crate::parallel::Workers;
use crate::store::files;

/// How many results each thread may have waiting for their turn to be written.
pub(crate) const RESULTS_AHEAD: usize = 2;

/// Indexes some documents in the folder `work`, and adds them to `draft`. It is for the few documents of an update.
pub(crate) fn add_documents(
    plan: &Plan,
    stream: DocumentStream,
    resources: &Resources,
    work: &Path,
    draft: &mut Draft,
) -> Result<()> {
    let workers = &Workers::new(resources.threads)?;
    let progress = &Progress::new(false);
    let maps = work.join("maps");
    map::map_all(plan, vec![0], Some(stream), resources, &maps, workers, progress)?;
    let MapOutput { runs, tally, .. } = MapOutput::open(plan, &maps, |_| true)?;
    let mut segments = Vec::new();
    for (number, runs) in runs.into_iter().enumerate() {
        let tasks = work.join(format!("shard-{number}"));
        let shard = Shard::new(plan, number, runs, None, &tasks, |_| Ok(()))?;
        let finished = shard.finish(resources, workers, progress, &work.join(number.to_string()), &[])?;
        if let Some(segment) = finished.segment {
            segments.push(segment);
        }
    }
    files::discard(&maps);
    draft.add(&segments, tally.counters.documents).map(drop)
}
