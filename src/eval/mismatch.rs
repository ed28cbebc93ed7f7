//! Ids that a run and its judgments write in different ways, which would quietly lower every measure.

use super::{Qrels, Run};
use crate::error::{Cure, Error, Problem, Result, Setting, excerpt, problem};

/// A topic's id as the text before its number, and that number: `AR` and `26`. CLEF puts `-AH` after it.
pub(super) fn prefix_and_number(id: &str) -> Option<(&str, &str)> {
    let id = id.strip_suffix("-AH").unwrap_or(id);
    let (prefix, digits) = id.split_at(id.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let is_label = prefix == "10.2452/" || !prefix.contains(|c: char| c.is_ascii_digit());
    (is_label && !digits.is_empty()).then(|| (prefix, super::without_leading_zeros(digits)))
}

/// Fails if some topics are judged only by leaving out their prefix, and others have another.
pub(super) fn check_prefixes(run: &Run, qrels: &Qrels) -> Result<()> {
    let prefix = |id| prefix_and_number(id).map(|(prefix, _)| prefix);
    let ids = || run.topics().map(|(id, _)| id);
    let Some(one) = ids().find(|id| qrels.judged_id(id).is_some_and(|own| prefix(own) != prefix(id))) else {
        return Ok(());
    };
    let Some(other) = ids().find(|id| prefix(id) != prefix(one)) else { return Ok(()) };
    let [judged, one, other] = [qrels.judged_id(one).unwrap_or_default(), one, other].map(excerpt);
    let file = qrels.path().display();
    let problem =
        format!("topic {one} may be {judged} of {file}, but {other} is written in another way; write them all alike");
    Err(Error::in_file(run.path(), problem))
}

/// `311` for `311.0`.
fn without_point(id: &str) -> Option<&str> {
    id.strip_suffix(".0").filter(|whole| whole.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Fails if a data frame has written as `311.0` an id that the other file has as `311`.
pub(super) fn check_points(run: &Run, qrels: &Qrels) -> Result<()> {
    let fault = |with: &std::path::Path, without: &std::path::Path, id: &str| {
        let id = excerpt(id);
        let problem = format!("it has the id {id}.0, where {} has {id}; save the ids as strings", without.display());
        Err(Error::in_file(with, problem))
    };
    for (topic, rows) in run.topics() {
        if let Some(id) =
            without_point(topic).filter(|id| qrels.judged_id(topic).is_none() && qrels.judged_id(id).is_some())
        {
            return fault(run.path(), qrels.path(), id);
        }
        for docno in rows.iter().map(|row| run.docno(row)) {
            let is_judged = |docno| qrels.grade(topic, docno).is_some();
            if let Some(id) = without_point(docno).filter(|id| !is_judged(docno) && is_judged(id)) {
                return fault(run.path(), qrels.path(), id);
            }
        }
        let judged = qrels.judged_id(topic).into_iter().flat_map(|id| qrels.grades(id));
        let pointed: foldhash::HashSet<&str> = judged.filter_map(|(docno, _)| without_point(docno)).collect();
        let is_lost = |docno: &&str| pointed.contains(docno) && qrels.grade(topic, docno).is_none();
        if !pointed.is_empty()
            && let Some(id) = rows.iter().map(|row| run.docno(row)).find(is_lost)
        {
            return fault(qrels.path(), run.path(), id);
        }
    }
    match qrels
        .topics()
        .filter(|topic| run.rows(topic).is_empty())
        .filter_map(without_point)
        .find(|id| !run.rows(id).is_empty())
    {
        Some(id) => fault(qrels.path(), run.path(), id),
        None => Ok(()),
    }
}

/// The cure, if our docnos are paths where the judged ones are not.
pub(crate) fn cure_for_docnos(ours: &str, theirs: &str) -> Option<Problem> {
    let has_ending = |docno| std::path::Path::new(docno).extension();
    let kind = if has_ending(ours) == has_ending(theirs) { "name" } else { "stem" };
    let cure = Cure::Set(Setting::FileDocno, kind.into());
    (ours.contains('/') && !theirs.contains('/')).then(|| problem!["to name documents after their files, ", cure])
}
