//! The layouts in which judgments come.

use std::path::Path;

use foldhash::HashSet;

use crate::error::{Error, Result, excerpt};
use crate::input::names;
use crate::input::rows::{WordTable, word_rows};
use crate::input::table::without_leading_zeros;

const TABLE: WordTable<4> =
    WordTable { names: [names::TOPIC, names::DOCNO, names::GRADE, names::SUBTOPIC], required: 3 };
const USUAL: &[&str] = &["topic iteration docno grade", "topic docno grade", "topic docno"];
const SMART: &[&str] = &["topic docno 0 0"];

pub(super) struct Judgment<'a> {
    pub(super) topic: &'a str,
    pub(super) docno: &'a str,
    pub(super) grade: f64,
    /// In most files, this is an iteration that means nothing.
    pub(super) subtopic: &'a str,
}

pub(super) fn not_whole(grade: &str) -> String {
    format!("the grade '{}' is not a whole number", excerpt(grade))
}

/// What the columns of a file with no header must be, by all of its rows.
fn layouts(text: &str) -> Result<&'static [&'static str], String> {
    let is_zero = |cell: &str| cell.parse() == Ok(0.0);
    if word_rows(text).all(|(_, cells)| matches!(&cells[..], [_, _, a, b] if is_zero(a) && is_zero(b))) {
        return Ok(SMART);
    }
    if word_rows(text).all(|(_, cells)| matches!(&cells[..], [_, second, _] if second == "0" || second == "Q0")) {
        return Ok(&["topic iteration docno"]);
    }
    let mut firsts = HashSet::default();
    let mut seconds = HashSet::default();
    let is_numbered = word_rows(text).all(|(_, cells)| match &cells[..] {
        [first, second, _, _] => {
            seconds.insert(second.clone());
            first.parse::<u64>().is_ok_and(|number| firsts.insert(number))
        }
        _ => false,
    });
    if is_numbered && firsts.len() > 2 && seconds.len() > 1 {
        return Err(
            "its first column never repeats and its second varies, so its rows may be `number topic docno grade` or \
            `topic iteration docno grade`; put a first line that names the columns, such as one of those"
                .into(),
        );
    }
    Ok(USUAL)
}

/// Calls `visit` with each judgment, and returns how it read them. One that has no grade is of a relevant document.
pub(super) fn for_each_judgment(
    path: &Path,
    text: &str,
    mut visit: impl FnMut(Judgment) -> Result<(), String>,
) -> Result<String> {
    let layouts =
        if TABLE.is_named_in(text) { USUAL } else { layouts(text).map_err(|problem| Error::in_file(path, problem))? };
    TABLE.for_each_row(path, text, layouts, |line, [topic, docno, grade, subtopic]| {
        let docno = if layouts == SMART { without_leading_zeros(docno) } else { docno };
        let grade = if grade.is_empty() { Ok(1.0) } else { grade.parse().map_err(|_| not_whole(grade)) };
        grade
            .and_then(|grade| visit(Judgment { topic, docno, grade, subtopic }))
            .map_err(|problem| Error::at(path, line, problem))
    })
}
