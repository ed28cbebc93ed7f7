//! The tasks that join the runs' document indices: lengths, and docnos.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result, excerpt};
use crate::formats::Place;
use crate::indexer::run::{PostingRun, RunDocnos};
use crate::segment::lengths::{LengthSummary, write_column};
use crate::segment::{Detail, docnos};
use crate::store::ContainerWriter;

/// Writes every column of lengths to `path`. Reducers need their classes.
pub(crate) fn write_lengths(runs: &[PostingRun], detail: Detail, path: &Path) -> Result<()> {
    let mut out = ContainerWriter::create(path)?;
    let write =
        |column| write_column(&runs.iter().map(|run| run.lengths(column)).collect::<Result<Vec<_>>>()?, &mut out);
    let summaries: Vec<LengthSummary> = (0..=detail.fields).map(write).collect::<Result<_>>()?;
    out.finish(&summaries)?.0.commit()
}

pub(crate) fn repeated_docno(files: &[PathBuf], docno: &str, first: Place, second: Place) -> Error {
    let docno = excerpt(docno);
    let file = files[first.file].display();
    let line = first.line;
    let cure = "give each document its own, or add --duplicates first or --duplicates last";
    Error::at(&files[second.file], second.line, format!("the docno {docno} is already used at {file}:{line}; {cure}"))
}

/// Writes the docnos and their order to `path`. A docno that comes twice is an error.
pub(crate) fn write_docnos(runs: &[PostingRun], files: &[PathBuf], path: &Path) -> Result<()> {
    let runs: Vec<&PostingRun> = runs.iter().filter(|run| run.documents > 0).collect();
    let tables = runs.iter().map(|run| run.docnos()).collect::<Result<Vec<_>>>()?;
    let mut out = ContainerWriter::create(path)?;
    docnos::write(tables.iter().flat_map(|table| (0..table.len()).map(|doc| table.get(doc))), &mut out)?;
    out.begin(docnos::SECTIONS[2]);
    let follows = |pair: &[RunDocnos]| docnos::compare(pair[0].get(pair[0].len() - 1), pair[1].get(0)).is_lt();
    if !(tables.iter().all(RunDocnos::is_sorted) && tables.windows(2).all(follows)) {
        let mut before: Option<(&[u8], usize, usize)> = None;
        for (docno, run, doc) in in_docno_order(&tables) {
            if let Some((_, first_run, first_doc)) =
                before.replace((docno, run, doc)).filter(|before| before.0 == docno)
            {
                let first = runs[first_run].places()?.nth(first_doc).unwrap_or_default();
                let second = runs[run].places()?.nth(doc).unwrap_or_default();
                return Err(repeated_docno(files, &String::from_utf8_lossy(docno), first, second));
            }
            out.append(&(runs[run].first_doc + doc as u32).to_le_bytes())?;
        }
    }
    out.finish(&())?.0.commit()
}

/// Each docno with its run and its document there. Equal docnos come in the order of their documents.
pub(crate) fn in_docno_order<'a>(tables: &[RunDocnos<'a>]) -> impl Iterator<Item = (&'a [u8], usize, usize)> {
    let entry = move |run: usize, rank: usize| {
        let doc = tables[run].doc_at(rank)?;
        let docno = tables[run].get(doc);
        Some(Reverse((docno.len(), docno, run, rank, doc)))
    };
    let mut heap: BinaryHeap<_> = (0..tables.len()).filter_map(|run| entry(run, 0)).collect();
    std::iter::from_fn(move || {
        let mut top = heap.peek_mut()?;
        let Reverse((_, docno, run, rank, doc)) = *top;
        match entry(run, rank + 1) {
            Some(next) => *top = next,
            None => drop(std::collections::binary_heap::PeekMut::pop(top)),
        }
        Some((docno, run, doc))
    })
}
