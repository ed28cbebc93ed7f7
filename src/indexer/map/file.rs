//! The file in which a map task hands on its runs, with a receipt that says what it read.
//!
//! It takes its name only when it is complete, so a later build can resume from it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::formats::Notes;
use crate::indexer::RESULTS_AHEAD;
use crate::indexer::plan::Plan;
use crate::indexer::progress::Counters;
use crate::indexer::run::{PostingRun, RunData};
use crate::store::remote::is_url;
use crate::store::{Container, ContainerWriter, Section, files, remote};

const SKIPPED: &str = "skipped";

fn path_for(folder: &Path, split: usize) -> PathBuf {
    folder.join(format!("map-{split:05}"))
}

/// What some batches held, apart from their documents.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(crate) counters: Counters,
    pub(crate) notes: Notes,
    /// The files that had a record, good or bad.
    pub(crate) files_with_records: BTreeSet<usize>,
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.counters += &other.counters;
        self.notes += &other.notes;
        self.files_with_records.extend(other.files_with_records);
    }
}

/// The runs that were ended together.
#[derive(Serialize, Deserialize)]
struct Flush {
    batch: usize,
    /// The shard of each.
    shards: Vec<usize>,
}

/// Threads finish a split's batches in any order, so runs and lists of skipped records say which they came from.
#[derive(Default, Serialize, Deserialize)]
struct Receipt {
    fingerprint: Option<String>,
    flushes: Vec<Flush>,
    skipped_batches: Vec<usize>,
    tally: Tally,
}

pub(crate) struct MapWriter {
    out: ContainerWriter,
    receipt: Receipt,
}

impl MapWriter {
    pub(crate) fn create(plan: &Plan, folder: &Path, split: usize) -> Result<Self> {
        let mut receipt = Receipt { fingerprint: plan.fingerprint(split), ..Receipt::default() };
        receipt.tally.counters.files = plan.splits[split].files.len() as u64;
        Ok(Self { out: ContainerWriter::create(&path_for(folder, split))?, receipt })
    }

    /// Takes a run for each shard in turn.
    pub(crate) fn add_runs<'a>(&mut self, batch: usize, runs: impl Iterator<Item = &'a RunData>) -> Result<()> {
        let flush = self.receipt.flushes.push_mut(Flush { batch, shards: Vec::new() });
        for (shard, run) in runs.enumerate().filter(|(_, run)| run.documents() > 0) {
            let documents = run.documents() as u64;
            let tokens = run.tokens();
            self.receipt.tally.counters +=
                &Counters { runs: 1, documents, postings: run.postings, tokens, ..Counters::default() };
            flush.shards.push(shard);
            run.write(&mut self.out)?;
        }
        Ok(())
    }

    pub(crate) fn add_skipped(&mut self, batch: usize, rows: &str) -> Result<()> {
        self.receipt.skipped_batches.push(batch);
        self.out.section(SKIPPED, rows.as_bytes())
    }

    pub(crate) fn add_tally(&mut self, tally: Tally) {
        self.receipt.tally.add(tally);
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.out.commit(&self.receipt)
    }
}

/// How far to look into a task's file before trusting it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scrutiny {
    Receipt,
    /// Every page too, unless that would mean fetching it.
    Whole,
}

pub(crate) fn is_finished(plan: &Plan, folder: &Path, split: usize, scrutiny: Scrutiny) -> bool {
    Container::open::<Receipt>(&path_for(folder, split)).is_ok_and(|(container, Receipt { fingerprint, .. })| {
        fingerprint.is_some()
            && fingerprint == plan.fingerprint(split)
            && (scrutiny == Scrutiny::Receipt || is_url(folder) || container.verify().is_ok())
    })
}

/// The splits that have no sound file in `folder` yet. All other files there are removed.
pub(crate) fn unfinished_splits(plan: &Plan, folder: &Path, scrutiny: Scrutiny) -> Result<Vec<usize>> {
    let mut others = BTreeSet::from_iter(files::children(folder));
    let check = |split| Ok(others.contains(&path_for(folder, split)) && is_finished(plan, folder, split, scrutiny));
    let finished = remote::askers([&folder.into()])?.map(plan.splits.len(), check)?;
    let (finished, unfinished): (Vec<_>, _) = (0..plan.splits.len()).partition(|&split| finished[split]);
    for split in finished {
        others.remove(&path_for(folder, split));
    }
    for path in others {
        let _ = files::remove(&path);
    }
    Ok(unfinished)
}

/// The output of every map task, in the order of the collection.
#[derive(Default)]
pub(crate) struct MapOutput {
    /// For each shard, if it was asked for.
    pub(crate) runs: Vec<Vec<PostingRun>>,
    pub(crate) skipped: Vec<Section>,
    pub(crate) tally: Tally,
    /// The checksum of each file.
    pub(crate) checksums: Vec<u32>,
}

fn in_batch_order<T>(batches: Vec<usize>, items: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    let mut numbered: Vec<_> = batches.into_iter().zip(items).collect();
    numbered.sort_by_key(|&(batch, _)| batch);
    numbered.into_iter().map(|(_, item)| item)
}

impl MapOutput {
    /// Opens the runs of the shards that are `wanted`.
    pub(crate) fn open(plan: &Plan, folder: &Path, wanted: impl Fn(usize) -> bool + Send) -> Result<Self> {
        let mut all = Self::default();
        let mut arrivals = 0;
        all.runs.resize_with(plan.shards.max(1), Vec::new);
        let open = |(): &mut (), split| {
            let path = path_for(folder, split);
            if files::exists(&path)? {
                let (container, receipt) = Container::open::<Receipt>(&path)?;
                if receipt.fingerprint == plan.fingerprint(split) {
                    return Ok((container, receipt));
                }
            }
            let problem = format!("map task {split} of this plan has not finished; run it, and then this one again");
            Err(Error::in_file(&path, problem))
        };
        let output = &mut all;
        remote::askers([&folder.into()])?.ordered(
            plan.splits.len(),
            RESULTS_AHEAD,
            open,
            move |(container, receipt)| {
                let mut runs = PostingRun::open_all(&container)?.into_iter();
                let batches = receipt.flushes.iter().map(|flush| flush.batch);
                let flushes = receipt.flushes.iter().map(|flush| Vec::from_iter(flush.shards.iter().zip(&mut runs)));
                for flush in in_batch_order(batches.collect(), flushes) {
                    let first_arrival = arrivals;
                    for (&shard, mut run) in flush {
                        run.first_arrival = first_arrival;
                        arrivals += run.documents as u64;
                        if wanted(shard) {
                            output.runs[shard].push(run);
                        }
                    }
                }
                output.skipped.extend(in_batch_order(receipt.skipped_batches, container.sections(SKIPPED)));
                output.tally.add(receipt.tally);
                output.checksums.push(container.checksum());
                Ok(())
            },
        )?;
        if let (Some(file), Some(dense)) = (&plan.vectors, &plan.schema.dense) {
            let given = std::sync::Arc::new(file.open(dense, all.tally.counters.documents)?);
            for run in all.runs.iter_mut().flatten() {
                run.given_vectors = Some(given.clone());
            }
        }
        Ok(all)
    }
}
