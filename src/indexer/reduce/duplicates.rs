//! Duplicates: runs are written again without the documents that lose their docno to another.

use std::path::Path;

use super::documents::{DocnoEntry, in_docno_order};
use crate::error::{Error, Result, excerpt};
use crate::index::Index;
use crate::indexer::plan::{Duplicates, Plan};
use crate::indexer::progress::Counters;
use crate::indexer::run::PostingRun;
use crate::indexer::skipped;
use crate::store::ContainerWriter;

/// For each run, its documents that are to go, in order. The documents of `base` came before them all.
fn losers(plan: &Plan, runs: &[PostingRun], base: Option<&Index>) -> Result<Vec<Vec<usize>>> {
    let policy = plan.duplicates;
    let tables = runs.iter().map(PostingRun::docnos).collect::<Result<Vec<_>>>()?;
    let mut losers = vec![Vec::new(); runs.len()];
    if policy != Duplicates::Refuse {
        let mut before: Option<DocnoEntry> = None;
        for current in in_docno_order(&tables) {
            if let Some(earlier) = before
                && earlier.docno == current.docno
            {
                let loser = if policy == Duplicates::KeepFirst { current } else { earlier };
                losers[loser.run].push(loser.doc);
            }
            before = Some(current);
        }
    }
    for (run, table) in tables.iter().enumerate() {
        let Some(base) = base.filter(|_| policy != Duplicates::KeepLast) else { break };
        for (doc, place) in runs[run].places()?.enumerate() {
            let docno = String::from_utf8_lossy(table.get(doc));
            if base.find(&docno)?.is_none() {
                continue;
            }
            if policy == Duplicates::Refuse {
                return Err(Error::DuplicateDocno { docno: docno.into(), at: place.among(&plan.files), earlier: None });
            }
            losers[run].push(doc);
        }
    }
    for docs in &mut losers {
        docs.sort_unstable();
        docs.dedup();
    }
    Ok(losers)
}

/// The runs without their losers, which are counted in `lost` and listed by `list`.
pub(super) fn resolve(
    plan: &Plan,
    runs: Vec<PostingRun>,
    base: Option<&Index>,
    work: &Path,
    lost: &mut Counters,
    mut list: impl FnMut(&[u8]) -> Result<()>,
) -> Result<Vec<PostingRun>> {
    if plan.duplicates == Duplicates::Refuse && base.is_none() {
        return Ok(runs);
    }
    let losers = losers(plan, &runs, base)?;
    let path = work.join("deduplicated");
    let mut out = ContainerWriter::create(&path)?;
    for (run, losers) in runs.iter().zip(&losers).filter(|(_, losers)| !losers.is_empty()) {
        let docnos = run.docnos()?;
        let lengths = run.lengths(0)?;
        let places = Vec::from_iter(run.places()?);
        let mut rows = String::new();
        for &doc in losers {
            let docno = excerpt(&String::from_utf8_lossy(docnos.get(doc)));
            let winner = if plan.duplicates == Duplicates::KeepFirst { "an earlier" } else { "a later" };
            skipped::add_row(plan, places[doc], &format!("the docno {docno} belongs to {winner} document"), &mut rows);
            lost.tokens += u64::from(lengths[doc]);
            lost.empty_documents += u64::from(lengths[doc] == 0);
        }
        list(rows.as_bytes())?;
        let (copy, postings) = run.filtered(plan.schema.detail(), |doc| losers.binary_search(&doc).is_err())?;
        lost.postings += postings - copy.postings;
        lost.documents += losers.len() as u64;
        copy.write(&mut out)?;
    }
    out.commit(&())?;
    let mut copies = PostingRun::open_file(&path)?.into_iter();
    let kept = runs
        .into_iter()
        .zip(losers)
        .filter_map(|(run, losers)| if losers.is_empty() { Some(run) } else { copies.next() });
    Ok(kept.filter(|run| run.documents > 0).collect())
}
