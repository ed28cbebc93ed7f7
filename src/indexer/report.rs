//! What the user must hear once every file has been read.

use super::map::file::Tally;
use super::plan::Plan;
use super::skipped;
use crate::error::{Error, Result, excerpt};
use crate::formats::Place;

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
        log::warn!(
            "most files have no records, though {name} has; if each file is one document, add -C SimpleFileCollection"
        );
    }
    if counters.documents == 0 {
        let cure = match counters.bad_records + counters.unreadable_files {
            0 if counters.dropped_records > 0 => "the morphline dropped every record",
            0 => "check collection.spec, and TrecDocTags.doctag",
            _ => "run without --skip-bad to see what is wrong with them",
        };
        return Err(Error::invalid(format!(
            "no documents were found in the {} file(s) listed; {cure}",
            plan.files.len()
        )));
    }
    plan.is_whole.then(|| plan.reading.check_keys(notes)).transpose()?;
    for tag in plan.reading.tags.processed_but_unseen(notes) {
        log::warn!("TrecDocTags.process names {tag}, which no document has; is it spelled as the tag is?");
    }
    for (label, wanted) in [("keys indexed", true), ("keys not indexed (records.text chooses)", false)] {
        let keys: Vec<String> = notes.keys.iter().filter(|key| *key.1 == wanted).map(|key| excerpt(key.0)).collect();
        // Of a vector's record, only the vector is indexed.
        if !keys.is_empty() && plan.schema.vector_scale.is_none() {
            log::info!("{label}: {}", keys.join(", "));
        }
    }
    Ok(rows)
}
