//! `--duplicates`: runs are written again without the documents that lose their docno to another.

use std::path::Path;

use super::documents::in_docno_order;
use super::plan::Duplicates;
use super::run::Run;
use super::skipped::{self, SkippedList};
use super::{Counters, Plan};
use crate::error::{Result, excerpt};
use crate::store::{Container, ContainerWriter};

/// For each run, its documents that are to go, in order.
fn losers(runs: &[Run], policy: Duplicates) -> Result<Vec<Vec<usize>>> {
    let tables = runs.iter().map(Run::docnos).collect::<Result<Vec<_>>>()?;
    let (mut losers, mut before) = (vec![Vec::new(); runs.len()], None);
    for current in in_docno_order(&tables) {
        if let Some(earlier) = before.replace(current).filter(|earlier| earlier.0 == current.0) {
            let (_, run, doc) = if policy == Duplicates::KeepFirst { current } else { earlier };
            losers[run].push(doc);
        }
    }
    losers.iter_mut().for_each(|docs| docs.sort_unstable());
    Ok(losers)
}

pub(super) fn resolve(
    plan: &Plan,
    runs: Vec<Run>,
    work: &Path,
    counters: &mut Counters,
    list: &mut SkippedList,
) -> Result<Vec<Run>> {
    if plan.duplicates == Duplicates::Refuse {
        return Ok(runs);
    }
    let (losers, path) = (losers(&runs, plan.duplicates)?, work.join("deduplicated"));
    let mut out = ContainerWriter::create(&path)?;
    for (run, losers) in runs.iter().zip(&losers).filter(|(_, losers)| !losers.is_empty()) {
        let (docnos, lengths, places, mut rows) =
            (run.docnos()?, run.lengths(0)?, Vec::from_iter(run.places()?), String::new());
        for &doc in losers {
            let docno = excerpt(&String::from_utf8_lossy(docnos.get(doc)));
            let winner = if plan.duplicates == Duplicates::KeepFirst { "an earlier" } else { "a later" };
            skipped::add_row(plan, places[doc], &format!("the docno {docno} belongs to {winner} document"), &mut rows);
            counters.tokens -= u64::from(lengths[doc]);
            counters.empty_documents -= u64::from(lengths[doc] == 0);
        }
        list.append(rows.as_bytes())?;
        let (copy, postings) = run.filtered(plan.schema.detail(), |doc| losers.binary_search(&doc).is_err())?;
        counters.postings -= postings - copy.postings;
        counters.documents -= losers.len() as u64;
        counters.duplicates += losers.len() as u64;
        copy.write(&mut out)?;
    }
    out.finish(&())?.0.commit()?;
    let mut copies = Run::open_all(&Container::open::<()>(&path)?.0)?.into_iter();
    let kept = runs
        .into_iter()
        .zip(losers)
        .filter_map(|(run, losers)| if losers.is_empty() { Some(run) } else { copies.next() });
    Ok(kept.filter(|run| run.documents > 0).collect())
}
