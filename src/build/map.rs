//! The map stage: splits to runs.
//!
//! A thread takes a split and works through it batch by batch. When no split is left, it helps with
//! one that is under way: threads take turns to decompress, and index their batches side by side.
//! So one large file keeps every core busy, whether it is compressed or not.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use indicatif::ProgressBar;

use super::invert::Inverter;
use super::progress::Progress;
use super::run::{RunWriter, map_file};
use super::{Counters, Plan, Resources};
use crate::analysis::Analyzer;
use crate::collection::{Batch, BatchReader};
use crate::error::{Error, Result};
use crate::parallel::{Workers, lock};

/// A split that is under way. The last thread to let go of it completes its file.
struct Task<'a> {
    split: usize,
    /// The reader, and how many batches it has given.
    input: Mutex<(BatchReader<'a>, usize)>,
    output: Mutex<RunWriter>,
}

struct Queue<'a> {
    unstarted: std::vec::IntoIter<usize>,
    /// Tasks that have input left.
    under_way: Vec<Arc<Task<'a>>>,
}

struct Mapping<'a> {
    plan: &'a Plan,
    resources: &'a Resources,
    work: &'a Path,
    bar: &'a ProgressBar,
    queue: Mutex<Queue<'a>>,
    failed: AtomicBool,
}

/// Runs every map task.
pub(super) fn map_all(
    plan: &Plan,
    resources: &Resources,
    work: &Path,
    workers: &Workers,
    progress: &Progress,
) -> Result<()> {
    let splits: Vec<usize> = (0..plan.splits.len()).collect();
    let analyzer = Analyzer::new(plan.schema.analysis.clone())?;
    progress.stage("map", splits.iter().map(|&split| plan.splits[split].stored_bytes).sum(), |bar| {
        let queue = Mutex::new(Queue { unstarted: splits.into_iter(), under_way: Vec::new() });
        let mapping = Mapping { plan, resources, work, bar, queue, failed: AtomicBool::new(false) };
        let outcomes = workers.each(|| {
            let mut at = (0, 0);
            mapping
                .work(&analyzer, &mut at)
                .inspect_err(|_| mapping.failed.store(true, Relaxed))
                .map_err(|error| (at, error))
        });
        // Of several faults, the user hears of the one that comes first in the collection.
        outcomes.into_iter().filter_map(Result::err).min_by_key(|&(at, _)| at).map_or(Ok(()), |(_, error)| Err(error))
    })
}

impl<'a> Mapping<'a> {
    fn next_task(&self) -> Result<Option<Arc<Task<'a>>>> {
        let mut queue = lock(&self.queue);
        let Some(split) = queue.unstarted.next() else {
            return Ok(queue.under_way.iter().min_by_key(|task| Arc::strong_count(task)).cloned());
        };
        let files = self.plan.splits[split].files.clone();
        let mut output = RunWriter::create(&map_file(self.work, split))?;
        output.counters().files = files.len() as u64;
        let reader = BatchReader::new(&self.plan.reading, &self.plan.files, files, self.bar.clone());
        let task = Arc::new(Task { split, input: Mutex::new((reader, 0)), output: Mutex::new(output) });
        queue.under_way.push(Arc::clone(&task));
        Ok(Some(task))
    }

    /// One thread's share of the stage. `at` follows the split and batch in hand.
    fn work(&self, analyzer: &Analyzer, at: &mut (usize, usize)) -> Result<()> {
        let (mut inverter, mut batch) = (Inverter::new(self.plan, analyzer), Batch::default());
        while let Some(task) = self.next_task()? {
            loop {
                let mut input = lock(&task.input);
                let (reader, batches) = &mut *input;
                if self.failed.load(Relaxed) {
                    return Ok(());
                }
                if reader.is_done() {
                    break;
                }
                *at = (task.split, *batches);
                *batches += 1;
                // The flag is set under the lock, so that nobody reads on from a failed read.
                reader
                    .fill(&mut batch, self.resources.batch_bytes())
                    .inspect_err(|_| self.failed.store(true, Relaxed))?;
                if reader.is_done() {
                    lock(&self.queue).under_way.retain(|other| other.split != task.split);
                }
                drop(input);
                // A task with a lost batch must never be completed.
                self.index_batch(&task, at.1, &batch, &mut inverter)
                    .inspect_err(|_| self.failed.store(true, Relaxed))?;
            }
            if let Some(task) = Arc::into_inner(task).filter(|_| !self.failed.load(Relaxed)) {
                task.output.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner).finish()?;
            }
        }
        Ok(())
    }

    fn index_batch(&self, task: &Task, number: usize, batch: &Batch, inverter: &mut Inverter) -> Result<()> {
        let (plan, resources) = (self.plan, self.resources);
        let (run_tokens, cache_bytes) = (resources.run_tokens(), resources.cache_bytes());
        let mut counters = Counters { bytes: batch.size() as u64, ..Counters::default() };
        let flush = |inverter: &mut Inverter| {
            if inverter.run.documents() > 0 {
                inverter.invert();
                lock(&task.output).add(number, &inverter.run)?;
                inverter.run.clear();
            }
            if inverter.cache.memory() > cache_bytes {
                inverter.cache.clear();
            }
            Ok(())
        };
        let stray_bytes = batch.for_each_record(&plan.reading, |place, record| {
            let document = record.map_err(|problem| Error::at(&plan.files[place.file], place.line, problem))?;
            if plan.blacklist.contains(&document.docno) {
                counters.blacklisted += 1;
                return Ok(());
            }
            let (length, dropped) = inverter.add(document, place);
            counters.empty_documents += u64::from(length == 0);
            counters.dropped_tokens += dropped;
            let is_full = inverter.load() >= run_tokens || inverter.cache.memory() > cache_bytes;
            if is_full || inverter.run.documents() >= resources.run_documents { flush(inverter) } else { Ok(()) }
        })?;
        flush(inverter)?;
        *lock(&task.output).counters() += &Counters { stray_bytes, ..counters };
        Ok(())
    }
}
