//! The map stage: splits to runs.
//!
//! A thread takes a split and works through it batch by batch. When no split is left, it helps with
//! one that is under way: threads take turns to decompress, and index their batches side by side.
//! So one large file keeps every core busy, whether it is compressed or not.

mod fields;
pub(crate) mod file;
pub(crate) mod invert;

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use file::{MapWriter, Tally};
use indicatif::ProgressBar;
use invert::Inverter;

use super::plan::Plan;
use super::progress::Progress;
use super::resources::Resources;
use super::skipped;
use crate::analysis::Analyzer;
use crate::error::Result;
use crate::formats::{Batch, BatchReader, DocumentStream, Finding};
use crate::neural::BulkEncoder;
use crate::parallel::{Workers, lock};

/// The end of the stage, where batches are smaller, is at most one part in so many of it.
const END_SHARE: u64 = 16;

/// Rows of the list of what was skipped are written out once they have so many bytes.
const MOST_SKIPPED_BYTES: usize = 1 << 20;

/// With an encoder, runs and batches are small, so that their texts take little memory and progress shows.
const ENCODED_AT_ONCE: usize = 4096;
const ENCODED_BATCH_BYTES: usize = 1 << 20;

/// A split that is under way. The last thread to let go of it completes its file.
struct MapTask<'a> {
    split: usize,
    input: Mutex<TaskInput<'a>>,
    output: Mutex<MapWriter>,
}

struct TaskInput<'a> {
    reader: BatchReader<'a>,
    /// How many batches it has given.
    batches: usize,
}

/// Where in the collection a thread is at work.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct BatchPlace {
    split: usize,
    batch: usize,
}

struct SplitQueue<'a> {
    unstarted: std::vec::IntoIter<usize>,
    /// What the first split reads in place of its file.
    stream: Option<DocumentStream>,
    /// Tasks that have input left.
    under_way: Vec<Arc<MapTask<'a>>>,
}

struct MapStage<'a> {
    plan: &'a Plan,
    resources: &'a Resources,
    work: &'a Path,
    /// Counts the bytes read, as they are stored.
    bar: &'a ProgressBar,
    /// How many such bytes from the end the stage is nearly over.
    end_bytes: u64,
    queue: Mutex<SplitQueue<'a>>,
    failed: AtomicBool,
    encoder: Option<BulkEncoder>,
}

/// Runs the map tasks of some splits.
pub(crate) fn map_all(
    plan: &Plan,
    splits: Vec<usize>,
    stream: Option<DocumentStream>,
    resources: &Resources,
    work: &Path,
    workers: &Workers,
    progress: &Progress,
) -> Result<()> {
    let analyzer = Analyzer::new(plan.schema.analysis.clone())?;
    let start = |settings| BulkEncoder::new(settings, resources.encoded.as_deref(), &resources.interrupt);
    let encoder = plan.encoder().map(start).transpose()?;
    progress.stage("map", splits.iter().map(|&split| plan.splits[split].stored_bytes).sum(), |bar| {
        let queue = Mutex::new(SplitQueue { unstarted: splits.into_iter(), stream, under_way: Vec::new() });
        let one_batch_each = (resources.threads * resources.batch_bytes()) as u64;
        let end_bytes = (bar.length().unwrap_or(0) / END_SHARE).min(one_batch_each);
        let mapping =
            MapStage { plan, resources, work, bar, end_bytes, queue, failed: AtomicBool::new(false), encoder };
        let outcomes = workers.each(|| {
            let mut at = BatchPlace::default();
            mapping
                .work(&analyzer, &mut at)
                .inspect_err(|_| mapping.failed.store(true, Relaxed))
                .map_err(|error| (at, error))
        });
        // Of several faults, the user hears of the one that comes first in the collection.
        match outcomes.into_iter().filter_map(Result::err).min_by_key(|&(at, _)| at) {
            Some((_, error)) => Err(error),
            None => Ok(()),
        }
    })
}

impl<'a> MapStage<'a> {
    fn next_task(&self) -> Result<Option<Arc<MapTask<'a>>>> {
        let mut queue = lock(&self.queue);
        let Some(split) = queue.unstarted.next() else {
            return Ok(queue.under_way.iter().min_by_key(|task| Arc::strong_count(task)).cloned());
        };
        let files = self.plan.splits[split].files.clone();
        let output = MapWriter::create(self.plan, self.work, split)?;
        let mut reader = BatchReader::new(&self.plan.reading, &self.plan.files, files, self.bar.clone());
        if let Some(documents) = queue.stream.take() {
            reader.read_instead(documents);
        }
        let task = Arc::new(MapTask {
            split,
            input: Mutex::new(TaskInput { reader, batches: 0 }),
            output: Mutex::new(output),
        });
        queue.under_way.push(Arc::clone(&task));
        Ok(Some(task))
    }

    /// A thread that is alone with its split reads little at a time, which stays in the cache, and its
    /// run grows across batches. Threads that share a split need batches large enough to be runs, but
    /// smaller ones at the end let them finish together.
    fn batch_size(&self, task: &Arc<MapTask>) -> usize {
        const IN_CACHE: usize = 256 << 10;
        const QUEUE_AND_ONE_THREAD: usize = 2;
        let is_near_end = self.bar.position() + self.end_bytes > self.bar.length().unwrap_or(0);
        match self.resources.batch_bytes() {
            most if Arc::strong_count(task) <= QUEUE_AND_ONE_THREAD => most.min(IN_CACHE),
            most if self.encoder.is_some() => most.min(ENCODED_BATCH_BYTES),
            most if is_near_end => most / 4,
            most => most,
        }
    }

    /// One thread's share of the stage. `at` follows the split and batch in hand.
    fn work(&self, analyzer: &Analyzer, at: &mut BatchPlace) -> Result<()> {
        let mut inverter = Inverter::new(self.plan, analyzer);
        let mut batch = Batch::default();
        while let Some(task) = self.next_task()? {
            // The flag is set while the task is still held, so that one with a lost batch is never completed.
            self.work_on(&task, &mut inverter, &mut batch, at).inspect_err(|_| self.failed.store(true, Relaxed))?;
            let last_holder = Arc::into_inner(task);
            if self.failed.load(Relaxed) {
                break;
            }
            if let Some(task) = last_holder {
                task.output.into_inner().unwrap_or_else(PoisonError::into_inner).finish()?;
            }
        }
        Ok(())
    }

    fn work_on(
        &self,
        task: &Arc<MapTask>,
        inverter: &mut Inverter,
        batch: &mut Batch,
        at: &mut BatchPlace,
    ) -> Result<()> {
        let mut latest = 0;
        loop {
            self.resources.interrupt.check()?;
            let mut input = lock(&task.input);
            let TaskInput { reader, batches } = &mut *input;
            if reader.is_done() || self.failed.load(Relaxed) {
                drop(input);
                return self.flush(task, latest, inverter);
            }
            *batches += 1;
            *at = BatchPlace { split: task.split, batch: *batches };
            // Here it is set under the lock, so that nobody reads on from a failed read.
            reader.fill(batch, self.batch_size(task)).inspect_err(|_| self.failed.store(true, Relaxed))?;
            if reader.is_done() {
                lock(&self.queue).under_way.retain(|other| other.split != task.split);
            }
            drop(input);
            // A run's documents must be consecutive.
            if at.batch != latest + 1 {
                self.flush(task, latest, inverter)?;
            }
            latest = at.batch;
            self.index_batch(task, latest, batch, inverter)?;
        }
    }

    /// Ends the runs, whose last document came from `batch`.
    fn flush(&self, task: &MapTask, batch: usize, inverter: &mut Inverter) -> Result<()> {
        if inverter.documents > 0 {
            inverter.invert();
            self.encode(inverter)?;
            lock(&task.output).add_runs(batch, inverter.parts.iter().map(|part| &part.run))?;
            inverter.clear();
        }
        if inverter.cache.memory() > self.resources.cache_bytes() {
            inverter.cache.clear();
        }
        Ok(())
    }

    fn encode(&self, inverter: &mut Inverter) -> Result<()> {
        let (Some(encoder), Some(dense)) = (&self.encoder, &self.plan.schema.dense) else { return Ok(()) };
        let texts = Vec::from_iter(inverter.parts.iter_mut().flat_map(|part| part.texts.drain(..)));
        let mut vectors = encoder.encode(&texts)?.into_iter();
        for part in &mut inverter.parts {
            for mut vector in vectors.by_ref().take(part.run.documents()) {
                dense.prepare(&mut vector);
                part.run.vectors.extend(vector);
            }
        }
        Ok(())
    }

    fn index_batch(&self, task: &MapTask, number: usize, batch: &Batch, inverter: &mut Inverter) -> Result<()> {
        let plan = self.plan;
        let resources = self.resources;
        let run_tokens = resources.run_tokens();
        let held_tokens = resources.held_tokens();
        let cache_bytes = resources.cache_bytes();
        let mut tally = Tally::default();
        let mut skipped_rows = String::new();
        let Tally { counters, files_with_records, .. } = &mut tally;
        counters.bytes = batch.size() as u64;
        tally.notes = batch.for_each_record(&plan.reading, &plan.files, |place, record| {
            if files_with_records.last() != Some(&place.file) {
                files_with_records.insert(place.file);
            }
            let document = match record {
                Finding::Document(document) if !plan.blacklist.contains(&document.docno) => document,
                other => {
                    match other {
                        Finding::Document(_) => counters.blacklisted += 1,
                        Finding::Bad(_) => counters.bad_records += 1,
                        Finding::Unreadable(_) => counters.unreadable_files += 1,
                        Finding::NotText(_) => counters.not_text += 1,
                        Finding::Dropped => counters.dropped_records += 1,
                    }
                    skipped::add_row(plan, place, &plan.reason_to_skip(place, other)?, &mut skipped_rows);
                    if skipped_rows.len() > MOST_SKIPPED_BYTES {
                        lock(&task.output).add_skipped(number, &std::mem::take(&mut skipped_rows))?;
                    }
                    return Ok(());
                }
            };
            let (length, dropped) = inverter.add(document, place);
            counters.empty_documents += u64::from(length == 0);
            counters.dropped_tokens += dropped;
            let is_full = inverter.greatest_load >= run_tokens
                || inverter.load >= held_tokens
                || inverter.cache.memory() > cache_bytes
                || self.encoder.is_some() && inverter.documents >= ENCODED_AT_ONCE;
            if is_full || inverter.documents >= resources.run_documents {
                self.flush(task, number, inverter)
            } else {
                Ok(())
            }
        })?;
        let mut output = lock(&task.output);
        output.add_tally(tally);
        if skipped_rows.is_empty() { Ok(()) } else { output.add_skipped(number, &skipped_rows) }
    }
}
