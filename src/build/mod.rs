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
mod duplicates;
mod finish;
mod import;
mod invert;
mod map;
mod map_file;
mod plan;
mod preview;
mod progress;
mod reduce;
mod report;
mod restructure;
mod run;
mod skipped;
mod stored;
mod transpose;

use std::fs;
use std::path::Path;

pub use import::import_ciff;
use map_file::Mapped;
pub use plan::{Plan, Resources};
pub use preview::{Passage, preview};
pub use progress::Counters;
use progress::Progress;
pub use restructure::{add_direct, merge};
use skipped::SkippedList;

use crate::error::{Error, Result};
use crate::index::{Location, WriteLock};
use crate::parallel::Workers;
use crate::segment::MAX_DOCUMENTS;

/// Builds the index at `location`. An index that is already there is an error unless `overwrite` is
/// set; it then stays whole and searchable until the new one takes its place in one step.
///
/// Map tasks that an interrupted build finished are not run again, unless their files or settings have changed.
pub fn build(plan: &Plan, resources: &Resources, location: &Location, overwrite: bool) -> Result<Counters> {
    let (mut counters, maps) = (Counters::default(), location.map_folder());
    WriteLock::acquire(location, overwrite)?.commit_with(&plan.schema, |work| {
        let (segment, mut skipped) = (work.join("segment"), SkippedList::new(work.join("skipped")));
        counters = build_segment(plan, resources, [&maps, work, &segment], &mut skipped).inspect_err(|error| {
            let is_worth_keeping = plan.splits.len() > 1 && !error.is_storage_full() && fs::remove_dir(&maps).is_err();
            if is_worth_keeping && maps.exists() {
                log::info!("finished map tasks are kept in {}, for the next build to resume from", maps.display());
            } else {
                let _ = fs::remove_dir_all(&maps);
            }
        })?;
        skipped.publish(&location.skipped_list())?;
        Ok(vec![segment])
    })?;
    Ok(counters)
}

fn build_segment(
    plan: &Plan,
    resources: &Resources,
    [maps, work, segment]: [&Path; 3],
    skipped: &mut SkippedList,
) -> Result<Counters> {
    let (workers, progress) = (Workers::new(resources.threads)?, Progress::new(resources.show_progress));
    let splits = map_file::unfinished_splits(plan, maps);
    let resumed_tasks = (plan.splits.len() - splits.len()) as u64;
    map::map_all(plan, splits, resources, maps, &workers, &progress)?;

    let Mapped { runs, skipped: bad_rows, mut tally } = Mapped::open(plan, maps)?;
    bad_rows.into_iter().try_for_each(|rows| skipped.append(rows.all()?))?;
    skipped.append(report::review(plan, &mut tally)?.as_bytes())?;
    let (mut counters, tasks) = (Counters { resumed_tasks, ..tally.counters }, work.join("tasks"));
    let mut runs = duplicates::resolve(plan, runs, &tasks, &mut counters, skipped)?;
    if counters.documents > MAX_DOCUMENTS {
        return Err(Error::invalid(format!(
            "one build holds at most {MAX_DOCUMENTS} documents; index the collection in parts"
        )));
    }
    run::number_documents(&mut runs);

    let job = finish::Job { schema: &plan.schema, direct: plan.direct, files: &plan.files, runs: &runs, work: &tasks };
    let file;
    (file, counters.terms) = job.reduce_and_finish(resources, &workers, &progress, segment)?;
    // Waiting for the disk takes about as long as giving back the tasks' files.
    std::thread::scope(|scope| {
        scope.spawn(|| {
            drop(runs);
            [maps, &tasks].into_iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
        });
        file.sync()
    })?;
    file.commit().map(|()| counters)
}
