//! One shard's way from its runs to its segment.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::duplicates;
use super::finish::{Job, SharedReduce, Written};
use crate::error::{Error, Result, Setting, problem};
use crate::index::{Index, Staged};
use crate::indexer::plan::Plan;
use crate::indexer::progress::{Counters, Progress};
use crate::indexer::reorder::reorder;
use crate::indexer::resources::Resources;
use crate::indexer::run;
use crate::indexer::run::PostingRun;
use crate::parallel::Workers;
use crate::segment::MAX_DOCUMENTS;
use crate::store::files;

pub(crate) struct Shard<'a> {
    plan: &'a Plan,
    number: usize,
    runs: Vec<PostingRun>,
    work: &'a Path,
    lost: Counters,
    /// As in [`Job`].
    pub(crate) shared: Option<SharedReduce>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Finished {
    /// A shard that got no documents has none.
    pub(crate) segment: Option<Staged>,
    pub(crate) checksum: u32,
    pub(crate) terms: u64,
    /// What went with the documents that lost their docno to another.
    pub(crate) lost: Counters,
}

impl<'a> Shard<'a> {
    /// Settles repeated docnos, giving `list` the rows that say so, and numbers the documents.
    pub(crate) fn new(
        plan: &'a Plan,
        number: usize,
        runs: Vec<PostingRun>,
        base: Option<&Index>,
        work: &'a Path,
        list: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<Self> {
        let mut lost = Counters::default();
        let mut runs = duplicates::resolve(plan, runs, base, work, &mut lost, list)?;
        if runs.iter().map(|run| run.documents as u64).sum::<u64>() > MAX_DOCUMENTS {
            let limit = format!("one shard holds at most {MAX_DOCUMENTS} documents");
            return Err(Error::invalid(problem![limit, "; raise ", Setting::Shards]));
        }
        run::number_documents(&mut runs);
        Ok(Self { plan, number, runs, work, lost, shared: None })
    }

    pub(crate) fn job(&self) -> Job<'_> {
        let Self { plan, runs, work, shared, .. } = self;
        Job { schema: &plan.schema, direct: plan.direct, files: &plan.files, runs, work, shared: shared.clone() }
    }

    /// Writes the segment to `path`, and removes the folders that are `spent` by then.
    pub(crate) fn finish(
        self,
        resources: &Resources,
        workers: &Workers,
        progress: &Progress,
        path: &Path,
        spent: &[&Path],
    ) -> Result<Finished> {
        let written = if self.runs.is_empty() {
            None
        } else if self.plan.reorder {
            let job = self.job();
            let runs = &reorder(&job, resources, workers, progress)?;
            Some(Job { runs, ..job }.reduce_and_finish_apart(Vec::new(), resources, workers, progress, path)?)
        } else {
            Some(self.job().reduce_and_finish(resources, workers, progress, path)?)
        };
        let Self { number, runs, lost, .. } = self;
        // Waiting for the disk takes about as long as giving back the tasks' files.
        std::thread::scope(|scope| {
            scope.spawn(|| {
                drop(runs);
                for folder in spent {
                    files::discard(folder);
                }
            });
            match &written {
                Some(written) => written.file.sync(),
                None => Ok(()),
            }
        })?;
        let Some(Written { file, checksum, terms }) = written else {
            return Ok(Finished { lost, ..Finished::default() });
        };
        let segment = Some(Staged { path: path.into(), shard: number, first_arrival: 0 });
        file.commit()?;
        Ok(Finished { segment, checksum, terms, lost })
    }
}
