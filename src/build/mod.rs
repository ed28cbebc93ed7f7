//! The MapReduce indexer.
//!
//! 1. A [`Plan`] groups the files into splits.
//! 2. Map tasks turn splits into runs: small indices, sorted by term, with their own docids.
//! 3. Reduce tasks merge the runs for one shard and one range of terms each, shifting the docids.
//! 4. The finish joins their outputs into a segment for each shard, and adds the lexicon and the direct index.
//! 5. One commit adds all the segments.
//!
//! Tasks are functions of the plan and of files in a work folder, so threads can run them, or a [`Cluster`].
//! The index does not depend on which, or on memory:
//! docids follow the input, term numbers follow byte order, and no run's edge leaves a trace.

mod add_direct;
mod adopt;
mod changes;
mod cluster;
mod documents;
mod duplicates;
mod finish;
mod import;
mod invert;
mod journal;
mod losses;
mod map;
mod map_file;
mod merge;
mod plan;
mod preview;
mod progress;
mod reduce;
mod report;
mod run;
mod session;
mod shard;
mod skipped;
mod spark;
mod stored;
mod transaction;
mod transpose;

use std::path::Path;

pub use add_direct::add_direct;
pub use adopt::{Adoption, go_live, join};
pub use changes::Change;
pub use cluster::{Cluster, Stage};
pub use import::import_ciff;
pub(crate) use journal::JournalWriter;
use map_file::{Mapped, Scrutiny};
pub use merge::merge_segments;
pub use plan::{Duplicates, Indexing, Plan, Resources};
pub use preview::{Passage, for_each_document, preview};
pub use progress::Counters;
use progress::Progress;
pub use session::Mode;
use session::Session;
use shard::Shard;
pub use spark::build_on_spark;
pub use transaction::open_with_updates;
pub(crate) use transaction::{Transaction, commit_new};

use crate::collection::DocumentStream;
use crate::error::Result;
use crate::index::{Draft, Location};
use crate::parallel::Workers;
use crate::store::files;

/// Builds the index at `location`, or adds to it. What was there stays whole and searchable until one last step.
///
/// Map tasks that an interrupted build finished are not run again, unless their files or settings have changed.
pub fn build(plan: &Plan, resources: &Resources, location: &Location, mode: Mode) -> Result<Counters> {
    build_here(plan, None, resources, location, mode)
}

/// Like [`build`], for a plan that [`Plan::of_documents`] made.
pub fn build_documents(
    plan: &Plan,
    stream: DocumentStream,
    resources: &Resources,
    location: &Location,
    mode: Mode,
) -> Result<Counters> {
    build_here(plan, Some(stream), resources, location, mode)
}

fn build_here(
    plan: &Plan,
    stream: Option<DocumentStream>,
    resources: &Resources,
    location: &Location,
    mode: Mode,
) -> Result<Counters> {
    let (mut session, maps) = (Session::open(plan, location, mode)?, location.map_folder());
    let (plan, work) = (&session.plan.clone(), &session.work().to_owned());
    // A stream's runs have no fingerprint, by which to tell them from those of a writer whose lease was taken over.
    let is_leased = session.lock().is_leased();
    let reads_a_stream = || (0..plan.splits.len()).any(|split| plan.fingerprint(split).is_none());
    let maps = if is_leased && reads_a_stream() { work.join("maps") } else { maps };
    let (workers, progress) =
        (&Workers::new(resources.threads)?.heeding(&resources.interrupt), &Progress::new(resources.show_progress));
    let run_tasks = || {
        let splits = map_file::unfinished_splits(plan, &maps, Scrutiny::Whole)?;
        session.counters.resumed_tasks = (plan.splits.len() - splits.len()) as u64;
        map::map_all(plan, splits, stream, resources, &maps, workers, progress)?;
        let mut mapped = Mapped::open(plan, &maps, |_| true)?;
        session.review(&mut mapped)?;
        let last = mapped.runs.len() - 1;
        for (number, runs) in mapped.runs.into_iter().enumerate() {
            let tasks = work.join(format!("shard-{number}"));
            let shard =
                Shard::new(plan, number, runs, session.base.as_ref(), &tasks, |rows| session.skipped.append(rows))?;
            let spent = if number == last && !is_leased { vec![&*tasks, &maps] } else { vec![&*tasks] };
            session.add(shard.finish(resources, workers, progress, &work.join(number.to_string()), &spent)?);
        }
        resources.interrupt.check()
    };
    run_tasks().inspect_err(|error| session::keep_or_discard(plan, session.lock(), &maps, error))?;
    session.commit()
}

/// Indexes some documents in the folder `work`, and adds them to `draft`. It is for the few documents of an update.
fn add_documents(
    plan: &Plan,
    stream: DocumentStream,
    resources: &Resources,
    work: &Path,
    draft: &mut Draft,
) -> Result<()> {
    let (workers, progress, maps) = (&Workers::new(resources.threads)?, &Progress::new(false), work.join("maps"));
    map::map_all(plan, vec![0], Some(stream), resources, &maps, workers, progress)?;
    let (Mapped { runs, tally, .. }, mut segments) = (Mapped::open(plan, &maps, |_| true)?, Vec::new());
    for (number, runs) in runs.into_iter().enumerate() {
        let tasks = work.join(format!("shard-{number}"));
        let shard = Shard::new(plan, number, runs, None, &tasks, |_| Ok(()))?;
        segments.extend(shard.finish(resources, workers, progress, &work.join(number.to_string()), &[])?.segment);
    }
    files::discard(&maps);
    draft.add(&segments, tally.counters.documents).map(drop)
}
