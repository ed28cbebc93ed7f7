//! Writes a shard's runs again with its documents in a new order, in which neighbours share many terms.
//!
//! Each document keeps its arrival number, which breaks ties, so no ranking changes.

mod bisection;

use bisection::DocumentGraph;

use super::reduce::documents::write_docnos;
use super::reduce::lists::MergedLists;
use super::{Job, PostingRun, Progress, RESULTS_AHEAD, Resources, RunData, number_documents};
use crate::error::Result;
use crate::formats::Place;
use crate::parallel::Workers;
use crate::segment::Postings;
use crate::simd::Simd;
use crate::store::ContainerWriter;

/// A list that is shorter than this takes too little room to repay the time.
const LEAST_DF: usize = 8;

/// The new runs: first some of lists alone, and then some of documents alone.
pub(super) fn reorder(
    job: &Job,
    resources: &Resources,
    workers: &Workers,
    progress: &Progress,
) -> Result<Vec<PostingRun>> {
    // A repeated docno must be reported while the documents still have their places in the files.
    write_docnos(job.runs, job.files, &job.work.join("docnos"))?;
    let documents: usize = job.runs.iter().map(|run| run.documents).sum();
    let starts = job.range_starts(resources)?;
    let order = progress.stage("reorder", documents as u64, |bar| {
        let lists = workers.map(starts.len() + 1, |range| common_lists(job, &starts, range))?;
        let graph = DocumentGraph::new(documents, lists.into_iter().flatten().collect());
        let placed = |count: usize| {
            bar.inc(count as u64);
            resources.interrupt.check()
        };
        workers.install(|| graph.order(&placed))
    })?;
    let mut new_docs = vec![0; documents];
    for (new_doc, &doc) in (0..).zip(&order) {
        new_docs[doc as usize] = new_doc;
    }

    let path = job.work.join("reordered");
    let mut out = ContainerWriter::create(&path)?;
    let renumber = |(): &mut (), range| renumbered_lists(job, &starts, range, &new_docs);
    workers.ordered(starts.len() + 1, RESULTS_AHEAD, renumber, |run| run.write(&mut out))?;
    write_documents(job, &order, resources.reduce_bytes(), &mut out)?;
    out.commit(&())?;
    let mut runs = PostingRun::open_file(&path)?;
    number_documents(&mut runs);
    Ok(runs)
}

/// The documents of each term in a range that has a say in the order.
fn common_lists(job: &Job, starts: &[Vec<u8>], range: usize) -> Result<Vec<Vec<u32>>> {
    let mut lists = MergedLists::of_range(job.runs, starts, range)?;
    let mut postings = Postings::new(job.schema.detail());
    let mut common = Vec::new();
    while lists.next_whole(&mut postings)?.is_some() {
        if postings.docs.len() >= LEAST_DF {
            common.push(postings.docs.clone());
        }
    }
    Ok(common)
}

fn renumbered_lists(job: &Job, starts: &[Vec<u8>], range: usize, new_docs: &[u32]) -> Result<RunData> {
    let detail = job.schema.detail();
    let mut lists = MergedLists::of_range(job.runs, starts, range)?;
    let mut run = RunData::new(detail);
    let mut postings = Postings::new(detail);
    let mut renumbered = Postings::new(detail);
    while let Some(term) = lists.next_whole(&mut postings)? {
        renumbered.clear();
        renumbered.extend_reordered(&postings, new_docs);
        run.add_list(Simd::best(), term, &renumbered);
    }
    Ok(run)
}

fn write_documents(job: &Job, order: &[u32], run_bytes: usize, out: &mut ContainerWriter) -> Result<()> {
    let docnos = job.runs.iter().map(PostingRun::docnos).collect::<Result<Vec<_>>>()?;
    job.runs.iter().try_for_each(PostingRun::fetch_records)?;
    job.runs.iter().try_for_each(PostingRun::fetch_vectors)?;
    let mut copy = RunData::new(job.schema.detail());
    for &doc in order {
        let (number, own) = super::run::locate(job.runs, doc);
        let run = &job.runs[number];
        run.append_vector(own, &mut copy.vectors)?;
        copy.add_record(docnos[number].get(own), run.record(own)?, Place::default());
        copy.arrivals.push(run.arrivals()?.get(own).map_or(doc.into(), |offset| run.first_arrival + offset));
        for (column, lengths) in copy.lengths.iter_mut().enumerate() {
            lengths.push(run.lengths(column)?[own]);
        }
        if copy.document_bytes() > run_bytes {
            copy.write(out)?;
            copy.clear();
        }
    }
    copy.write(out)
}
