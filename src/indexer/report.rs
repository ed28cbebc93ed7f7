//! What the user must hear once every file has been read.

use std::collections::BTreeSet;

use super::map::file::Tally;
use super::plan::Plan;
use super::skipped;
use crate::error::{Cure, Error, Result, Setting, excerpt, problem};
use crate::formats::{Notes, Place};
use crate::schema::Format;

/// Files without documents are named one by one up to this many.
const MOST_WARNINGS: u64 = 10;

/// Warns of what was not indexed, and fails if nothing was. Returns rows for the list of what was skipped.
pub(crate) fn review(plan: &Plan, tally: &mut Tally) -> Result<String> {
    let Tally { counters, notes, files_with_records } = tally;
    let mut rows = String::new();
    counters.stray_bytes = notes.stray_bytes;
    for (file, path) in plan.files.iter().enumerate().filter(|(file, _)| !files_with_records.contains(file)) {
        counters.empty_files += 1;
        if counters.empty_files <= MOST_WARNINGS {
            log::warn!("{}: no documents were found in this file", path.display());
        }
        skipped::add_row(plan, Place { file, line: 1 }, "no documents were found in this file", &mut rows);
    }
    if counters.empty_files > MOST_WARNINGS {
        log::warn!("{} more files have no documents", counters.empty_files - MOST_WARNINGS);
    }
    if let Some(&file) = files_with_records.first().filter(|_| counters.empty_files > files_with_records.len() as u64) {
        let name = plan.files[file].display();
        let fact = format!("most files have no records, though {name} has; if each file is one document, ");
        log::warn!("{}", problem![fact, Cure::ReadAs(Format::Whole)].reported());
    }
    if counters.documents == 0 {
        let cure = match counters.bad_records + counters.unreadable_files {
            0 if counters.dropped_records > 0 => "the morphline dropped every record".into(),
            0 => problem!["check ", Setting::Files, ", and ", Setting::DocTag],
            _ => problem!["run without ", Setting::SkipBad, " to see what is wrong with them"],
        };
        let fact = format!("no documents were found in the {} file(s) listed; ", plan.files.len());
        return Err(Error::invalid(problem![fact, cure]));
    }
    if plan.is_whole {
        plan.reading.check_keys(notes)?;
    }
    for tag in plan.reading.tags.processed_but_unseen(notes) {
        let fact = format!(" names {tag}, which no document has; is it spelled as the tag is?");
        log::warn!("{}", problem![Setting::ProcessedTags, fact].reported());
    }
    describe(plan, notes, counters.documents);
    Ok(rows)
}

/// Says what was understood, so that a misreading shows.
fn describe(plan: &Plan, notes: &Notes, documents: u64) {
    let list = |names: &BTreeSet<String>| Vec::from_iter(names.iter().map(|name| excerpt(name))).join(", ");
    if !notes.formats.is_empty() {
        log::info!("format: {} ({} file(s), {documents} document(s))", list(&notes.formats), plan.files.len());
    }
    if !notes.ids.is_empty() {
        log::info!("docno: {}", list(&notes.ids));
    }
    // Of a vector's record, only the vector is indexed.
    if plan.schema.vector_scale.is_some() {
        return;
    }
    list_keys(notes);
    if let Some((_, docno, text)) = notes.first.as_ref().filter(|_| !notes.formats.is_empty()) {
        log::info!(
            "first document: {}: {}",
            excerpt(docno),
            excerpt(&Vec::from_iter(text.split_whitespace()).join(" "))
        );
    }
    let [latin, other] = notes.letters;
    if plan.is_whole && other > latin && plan.schema.analysis.is_for_english() {
        let fact = "most of the text is not in Latin letters, but has had English analysis; name its language with ";
        log::warn!("{}", problem![fact, Setting::Language].reported());
    }
}

fn list_keys(notes: &Notes) {
    let mut indexed = Vec::new();
    let mut others = Vec::new();
    for (key, &is_indexed) in &notes.keys {
        if is_indexed {
            indexed.push(excerpt(key));
        } else if !notes.keys.iter().any(|(inner, &is_indexed)| is_indexed && inner.starts_with(&format!("{key}."))) {
            others.push(excerpt(key));
        }
    }
    if !indexed.is_empty() {
        log::info!("keys indexed: {}", indexed.join(", "));
    }
    if !others.is_empty() {
        let list = problem!["keys not indexed (", Setting::RecordText, " chooses): ", others.join(", ")];
        log::info!("{}", list.reported());
    }
}
