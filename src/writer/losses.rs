//! What goes with an index that another replaces.

use crate::error::{Result, excerpt};
use crate::index::{DocId, Draft, Index};

/// A document of `old` that the draft does not have.
fn lost_document(old: &Index, new: &Draft) -> Result<Option<String>> {
    // Most rebuilds are of the same files, and then no docno need be looked up.
    let mut is_same = old.members().len() == new.segments().count();
    for (member, segment) in old.members().iter().zip(new.segments()) {
        is_same = is_same && member.segment.docnos.is_same_as(&segment.docnos)?;
    }
    if is_same {
        return Ok(None);
    }
    for doc in (0..old.documents()).map(DocId) {
        let docno = old.docno(doc)?;
        if !new.holds(&docno)? {
            return Ok(Some(docno));
        }
    }
    Ok(None)
}

/// Warns of all that `old` has and `new` lacks. `waiting` is how many updates `old` has acknowledged and not committed.
pub(super) fn announce(old: &Index, waiting: usize, new: &Draft) {
    let before = old.schema();
    let after = new.schema();
    let mut lost = Vec::new();
    if let Ok(Some(docno)) = lost_document(old, new) {
        let count: u64 = new.segments().map(|segment| u64::from(segment.documents())).sum();
        lost.push(format!(
            "documents such as {} (it had {}, and the new one has {count})",
            excerpt(&docno),
            old.documents()
        ));
    }
    if waiting > 0 {
        lost.push(format!("{waiting} update(s) that a server had acknowledged and not committed"));
    }
    if before.positions.is_some() && after.positions.is_none() {
        lost.push("positions".into());
    }
    for key in before.stored.iter().filter(|key| after.stored_place(key).is_none()) {
        lost.push(format!("the stored {key}"));
    }
    for field in before.fields.iter().filter(|field| !after.fields.contains(field)) {
        lost.push(format!("the field {field}"));
    }
    if before.records.keeps_fields && !after.records.keeps_fields {
        lost.push("the documents' kept fields".into());
    }
    if old.documents() > 0 && old.has_direct() && new.segments().any(|segment| segment.direct.is_none()) {
        lost.push("the direct index".into());
    }
    if !lost.is_empty() {
        log::warn!("the index that is replaced has what the new one lacks, and that is lost: {}", lost.join("; "));
    }
}
