//! The tasks that join the runs' document indices: lengths, and docnos.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::formats::Place;
use crate::indexer::run::{PostingRun, RunDocnos};
use crate::segment::lengths::{LengthSummary, write_column};
use crate::segment::{Detail, docnos, permutation};
use crate::store::ContainerWriter;

/// Writes every column of lengths to `path`. Reducers need their classes.
pub(crate) fn write_lengths(runs: &[PostingRun], detail: Detail, path: &Path) -> Result<()> {
    let mut out = ContainerWriter::create(path)?;
    let write =
        |column| write_column(&runs.iter().map(|run| run.lengths(column)).collect::<Result<Vec<_>>>()?, &mut out);
    let summaries: Vec<LengthSummary> = (0..=detail.fields).map(write).collect::<Result<_>>()?;
    out.commit(&summaries)
}

pub(crate) fn repeated_docno(files: &[PathBuf], docno: &str, first: Place, second: Place) -> Error {
    Error::DuplicateDocno { docno: docno.into(), at: second.among(files), earlier: Some(first.among(files)) }
}

/// Writes the sorted docnos and their ranks to `path`. A docno that comes twice is an error.
pub(crate) fn write_docnos(runs: &[PostingRun], files: &[PathBuf], path: &Path) -> Result<()> {
    let runs: Vec<&PostingRun> = runs.iter().filter(|run| run.documents > 0).collect();
    let tables = runs.iter().map(|run| run.docnos()).collect::<Result<Vec<_>>>()?;
    let mut out = ContainerWriter::create(path)?;
    let follows = |pair: &[RunDocnos]| docnos::compare(pair[0].get(pair[0].len() - 1), pair[1].get(0)).is_lt();
    if tables.iter().all(RunDocnos::is_sorted) && tables.windows(2).all(follows) {
        docnos::write(tables.iter().flat_map(|table| (0..table.len()).map(|doc| Ok(table.get(doc)))), &mut out)?;
        out.begin(docnos::RANKS);
        return out.commit(&());
    }
    let place_of = |entry: DocnoEntry| Ok::<_, Error>(runs[entry.run].places()?.nth(entry.doc).unwrap_or_default());
    let mut ranks = vec![0; runs.iter().map(|run| run.documents).sum()];
    let mut before: Option<DocnoEntry> = None;
    let sorted = in_docno_order(&tables).zip(0..).map(|(entry, rank)| {
        if let Some(earlier) = before.replace(entry)
            && earlier.docno == entry.docno
        {
            let docno = String::from_utf8_lossy(entry.docno);
            return Err(repeated_docno(files, &docno, place_of(earlier)?, place_of(entry)?));
        }
        ranks[runs[entry.run].first_doc as usize + entry.doc] = rank;
        Ok(entry.docno)
    });
    docnos::write(sorted, &mut out)?;
    out.begin(docnos::RANKS);
    permutation::write(&ranks, &mut out)?;
    out.commit(&())
}

/// A document of one of some runs. Entries sort as docnos do: by length, and then by bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DocnoEntry<'a> {
    length: usize,
    pub(crate) docno: &'a [u8],
    pub(crate) run: usize,
    /// Its place among the run's sorted docnos.
    rank: usize,
    pub(crate) doc: usize,
}

/// Equal docnos come in the order of their documents.
pub(crate) fn in_docno_order<'a>(tables: &[RunDocnos<'a>]) -> impl Iterator<Item = DocnoEntry<'a>> {
    let entry = move |run: usize, rank: usize| {
        let doc = tables[run].doc_at(rank)?;
        let docno = tables[run].get(doc);
        Some(Reverse(DocnoEntry { length: docno.len(), docno, run, rank, doc }))
    };
    let mut heap: BinaryHeap<_> = (0..tables.len()).filter_map(|run| entry(run, 0)).collect();
    std::iter::from_fn(move || {
        let mut top = heap.peek_mut()?;
        let Reverse(least) = *top;
        match entry(least.run, least.rank + 1) {
            Some(next) => *top = next,
            None => {
                PeekMut::pop(top);
            }
        }
        Some(least)
    })
}
