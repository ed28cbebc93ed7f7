//! The file in which a map task hands on its runs, with a receipt that says what it read.
//!
//! It takes its name only when it is complete, so a later build can resume from it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::run::{Run, RunData};
use super::{Counters, Plan};
use crate::collection::Notes;
use crate::error::Result;
use crate::store::{Container, ContainerWriter, Section};

const SKIPPED: &str = "skipped";

fn path_for(folder: &Path, split: usize) -> PathBuf {
    folder.join(format!("map-{split:05}"))
}

/// What some batches held, apart from their documents.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Tally {
    pub(super) counters: Counters,
    pub(super) notes: Notes,
    /// The files that had a record, good or bad.
    pub(super) files_with_records: BTreeSet<usize>,
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.counters += &other.counters;
        self.notes += &other.notes;
        self.files_with_records.extend(other.files_with_records);
    }
}

/// Threads finish a split's batches in any order, so runs and lists of skipped records say which they came from.
#[derive(Default, Serialize, Deserialize)]
struct Receipt {
    fingerprint: Option<String>,
    run_batches: Vec<usize>,
    skipped_batches: Vec<usize>,
    tally: Tally,
}

pub(super) struct MapWriter {
    out: ContainerWriter,
    receipt: Receipt,
}

impl MapWriter {
    pub(super) fn create(plan: &Plan, folder: &Path, split: usize) -> Result<Self> {
        let mut receipt = Receipt { fingerprint: plan.fingerprint(split), ..Receipt::default() };
        receipt.tally.counters.files = plan.splits[split].files.len() as u64;
        Ok(Self { out: ContainerWriter::create(&path_for(folder, split))?, receipt })
    }

    pub(super) fn add_run(&mut self, batch: usize, run: &RunData) -> Result<()> {
        self.receipt.run_batches.push(batch);
        let (documents, tokens) = (run.documents() as u64, run.tokens());
        self.receipt.tally.counters +=
            &Counters { runs: 1, documents, postings: run.postings, tokens, ..Counters::default() };
        run.write(&mut self.out)
    }

    pub(super) fn add_skipped(&mut self, batch: usize, rows: &str) -> Result<()> {
        self.receipt.skipped_batches.push(batch);
        self.out.section(SKIPPED, rows.as_bytes())
    }

    pub(super) fn add_tally(&mut self, tally: Tally) {
        self.receipt.tally.add(tally);
    }

    pub(super) fn finish(self) -> Result<()> {
        self.out.finish(&self.receipt)?.0.commit()
    }
}

/// The splits that have no sound file in `folder` yet. Everything else there is removed.
pub(super) fn unfinished_splits(plan: &Plan, folder: &Path) -> Vec<usize> {
    let is_finished = |&split: &usize| {
        Container::open::<Receipt>(&path_for(folder, split)).is_ok_and(|(container, Receipt { fingerprint, .. })| {
            fingerprint.is_some() && fingerprint == plan.fingerprint(split) && container.verify().is_ok()
        })
    };
    let (finished, unfinished): (Vec<_>, _) = (0..plan.splits.len()).partition(is_finished);
    let kept: BTreeSet<PathBuf> = finished.into_iter().map(|split| path_for(folder, split)).collect();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| !kept.contains(&entry.path())) {
        let _ = fs::remove_file(entry.path());
    }
    unfinished
}

/// The output of every map task, in the order of the collection.
#[derive(Default)]
pub(super) struct Mapped {
    pub(super) runs: Vec<Run>,
    pub(super) skipped: Vec<Section>,
    pub(super) tally: Tally,
}

fn in_batch_order<T>(batches: Vec<usize>, items: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    let mut numbered: Vec<_> = batches.into_iter().zip(items).collect();
    numbered.sort_by_key(|&(batch, _)| batch);
    numbered.into_iter().map(|(_, item)| item)
}

impl Mapped {
    pub(super) fn open(plan: &Plan, folder: &Path) -> Result<Self> {
        let mut all = Self::default();
        for split in 0..plan.splits.len() {
            let (container, receipt): (_, Receipt) = Container::open(&path_for(folder, split))?;
            all.runs.extend(in_batch_order(receipt.run_batches, Run::open_all(&container)?));
            all.skipped.extend(in_batch_order(receipt.skipped_batches, container.sections(SKIPPED)));
            all.tally.add(receipt.tally);
        }
        Ok(all)
    }
}
