//! A whole build on this machine, from the lock to the commit.

use super::session;
use super::session::{Mode, Session};
use crate::error::Result;
use crate::formats::DocumentStream;
use crate::index::Location;
use crate::indexer::{Counters, MapOutput, Plan, Progress, Resources, Scrutiny, Shard, map_all, unfinished_splits};
use crate::parallel::Workers;

/// Builds the index at `location`, or adds to it. What was there stays whole and searchable until one last step.
///
/// Map tasks that an interrupted build finished are not run again, unless their files or settings have changed.
pub(crate) fn build(plan: &Plan, resources: &Resources, location: &Location, mode: Mode) -> Result<Counters> {
    build_here(plan, None, resources, location, mode)
}

/// Like [`build`], for a plan that [`Plan::of_documents`] made.
pub(crate) fn build_documents(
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
    let mut session = Session::open(plan, location, mode)?;
    let maps = location.map_folder();
    let plan = &session.plan.clone();
    let work = &session.work().to_owned();
    // A stream's runs have no fingerprint, by which to tell them from those of a writer whose lease was taken over.
    let is_leased = session.lock().is_leased();
    let reads_a_stream = || (0..plan.splits.len()).any(|split| plan.fingerprint(split).is_none());
    let maps = if is_leased && reads_a_stream() { work.join("maps") } else { maps };
    let encoded = location.encoded_folder()?;
    let resources = &Resources { encoded: Some(encoded.clone()), ..resources.clone() };
    let workers = &Workers::new(resources.threads)?.heeding(&resources.interrupt);
    let progress = &Progress::new(resources.show_progress);
    let run_tasks = || {
        let splits = unfinished_splits(plan, &maps, Scrutiny::Whole)?;
        session.counters.resumed_tasks = (plan.splits.len() - splits.len()) as u64;
        map_all(plan, splits, stream, resources, &maps, workers, progress)?;
        let mut mapped = MapOutput::open(plan, &maps, |_| true)?;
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
    session.commit().inspect(|_| crate::store::discard(&encoded))
}
