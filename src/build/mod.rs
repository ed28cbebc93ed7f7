//! The MapReduce indexer.
//!
//! 1. A [`Plan`] groups the files into splits.
//! 2. Map tasks turn splits into runs: small indices, sorted by term, with their own docids.
//! 3. Reduce tasks merge the runs for one range of terms each, shifting the docids.
//! 4. The finish joins their outputs into a segment, adds the lexicon and the direct index, and commits.
//!
//! Tasks are functions of the plan and of files in a work folder. The index does not depend on threads
//! or memory: docids follow the input, term numbers follow byte order, and no run's edge leaves a trace.

mod documents;
mod finish;
mod invert;
mod map;
mod plan;
mod progress;
mod reduce;
mod restructure;
mod run;
mod stored;
mod transpose;

use std::fs;
use std::path::Path;

pub use plan::{Plan, Resources};
pub use progress::Counters;
use progress::Progress;
pub use restructure::{add_direct, merge};

use crate::error::{Error, Result};
use crate::index::{Location, WriteLock};
use crate::parallel::Workers;

/// The part of the work folder that holds the files which tasks exchange.
const TASKS: &str = "tasks";

/// Builds the index at `location`. An index that is already there is an error unless `overwrite` is
/// set; it then stays whole and searchable until the new one takes its place in one step.
pub fn build(plan: &Plan, resources: &Resources, location: &Location, overwrite: bool) -> Result<Counters> {
    let mut counters = Counters::default();
    WriteLock::acquire(location, overwrite)?.commit_with(&plan.schema, |work| {
        let segment = work.join("segment");
        counters = build_segment(plan, resources, work, &segment)?;
        Ok(vec![segment])
    })?;
    Ok(counters)
}

fn build_segment(plan: &Plan, resources: &Resources, work: &Path, segment: &Path) -> Result<Counters> {
    let (workers, progress) = (Workers::new(resources.threads)?, Progress::new(resources.show_progress));
    map::map_all(plan, resources, &work.join(TASKS), &workers, &progress)?;
    let (runs, mut counters) = run::open_all(plan, &work.join(TASKS))?;
    if counters.documents == 0 {
        return Err(Error::invalid(format!(
            "no documents were found in the {} file(s) listed; check collection.spec, and TrecDocTags.doctag",
            plan.files.len()
        )));
    }
    let tasks = work.join(TASKS);
    let job = finish::Job { plan, runs: &runs, work: &tasks };
    let file;
    (file, counters.terms) = job.reduce_and_finish(resources, &workers, &progress, segment)?;
    // Waiting for the disk takes about as long as giving back the tasks' files.
    std::thread::scope(|scope| {
        scope.spawn(|| {
            drop(runs);
            drop(fs::remove_dir_all(&tasks));
        });
        file.sync()
    })?;
    file.commit().map(|()| counters)
}
