//! Documents as they would be indexed, for a dry run and for stored queries.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use indicatif::ProgressBar;

use super::map::file::Tally;
use super::plan::{Duplicates, Plan};
use super::progress::Counters;
use super::reduce::documents::repeated_docno;
use super::report;
use crate::analysis::Analyzer;
use crate::document::ParsedDocument;
use crate::error::Result;
use crate::formats::{Batch, BatchReader, Finding};
use crate::parallel::Workers;

const BATCH_BYTES: usize = 256 << 10;
const BATCHES_PER_THREAD: usize = 4;

/// Consecutive terms that are in the same fields.
pub(crate) struct Passage<'a> {
    /// The names of those fields.
    pub(crate) fields: Vec<&'a str>,
    /// The terms.
    pub(crate) terms: Vec<String>,
    /// What they were made of.
    pub(crate) text: &'a str,
}

/// Calls `visit` with each document of a plan's files, on so many threads, and `sink` with what it gives, in order.
pub(crate) fn for_each_document<T: Send>(
    plan: &Plan,
    workers: &Workers,
    visit: impl Fn(&ParsedDocument) -> Result<T> + Sync,
    mut sink: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let mut reader = BatchReader::new(&plan.reading, &plan.files, 0..plan.files.len(), ProgressBar::hidden());
    let mut batches = Vec::from_iter(std::iter::repeat_with(Batch::default).take(BATCHES_PER_THREAD * workers.count()));
    while !reader.is_done() {
        for batch in &mut batches {
            reader.fill(batch, BATCH_BYTES)?;
        }
        let read = |batch: usize| {
            let mut results = Vec::new();
            batches[batch].for_each_record(&plan.reading, &plan.files, |place, record| match record {
                Finding::Document(document) => visit(document).map(|result| results.push(result)),
                other => plan.reason_to_skip(place, other).map(drop),
            })?;
            Ok(results)
        };
        for result in workers.map(batches.len(), read)?.into_iter().flatten() {
            sink(result)?;
        }
    }
    Ok(())
}

/// The terms that a document gives, without the passages that have none.
fn passages_of<'a>(plan: &'a Plan, analyzer: &Analyzer, document: &'a ParsedDocument) -> Vec<Passage<'a>> {
    let mut passages = Vec::new();
    if plan.schema.vector_scale.is_some() {
        let weights = document.weights().filter(|&(_, weight)| weight > 0);
        let terms = weights.map(|(term, weight)| format!("{term}^{weight}")).collect();
        passages.push(Passage { fields: Vec::new(), terms, text: "" });
    } else {
        let mut room = plan.schema.max_terms();
        for (text, fields) in document.sections() {
            let names = plan.schema.fields.iter().enumerate().filter(|(field, _)| fields >> field & 1 == 1);
            let terms: Vec<String> = analyzer.terms(text).into_iter().take(room).collect();
            room -= terms.len();
            passages.push(Passage { fields: names.map(|(_, name)| name.as_str()).collect(), terms, text });
        }
    }
    passages.retain(|passage| !passage.terms.is_empty());
    passages
}

/// Calls `show` with each document and its terms, failing where a build would. Nothing is written.
pub(crate) fn preview(
    plan: &Plan,
    mut show: impl FnMut(&ParsedDocument, &[Passage]) -> Result<()>,
) -> Result<Counters> {
    let analyzer = Analyzer::new(plan.schema.analysis.clone())?;
    let mut batch = Batch::default();
    let mut reader = BatchReader::new(&plan.reading, &plan.files, 0..plan.files.len(), ProgressBar::hidden());
    let mut tally = Tally::default();
    let mut places = HashMap::default();
    while !reader.is_done() {
        reader.fill(&mut batch, BATCH_BYTES)?;
        let notes = batch.for_each_record(&plan.reading, &plan.files, |place, record| {
            tally.files_with_records.insert(place.file);
            let file = plan.files[place.file].display();
            let line = place.line;
            let document = match record {
                Finding::Document(document) if !plan.blacklist.contains(&document.docno) => document,
                other => return plan.reason_to_skip(place, other).map(|reason| log::info!("{file}:{line}: {reason}")),
            };
            let passages = passages_of(plan, &analyzer, document);
            if passages.is_empty() && plan.ignore_empty {
                return Ok(());
            }
            match (places.entry(document.docno.clone()), plan.duplicates) {
                (Entry::Vacant(free), _) => {
                    free.insert(place);
                }
                (Entry::Occupied(first), Duplicates::Refuse) => {
                    return Err(repeated_docno(&plan.files, &document.docno, *first.get(), place));
                }
                (_, Duplicates::KeepFirst) => {
                    log::info!("{file}:{line}: the docno {} belongs to an earlier document", document.docno);
                    return Ok(());
                }
                (_, Duplicates::KeepLast) => log::info!("{file}:{line}: this replaces the earlier {}", document.docno),
            }
            show(document, &passages)
        })?;
        tally.notes += &notes;
    }
    tally.counters.files = plan.files.len() as u64;
    tally.counters.documents = places.len() as u64;
    report::review(plan, &mut tally)?;
    Ok(tally.counters)
}
