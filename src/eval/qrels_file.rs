//! The layouts in which judgments come.

use std::borrow::Cow;
use std::path::Path;

use foldhash::HashSet;

use crate::error::{Error, Result, excerpt};
use crate::input::names;
use crate::input::rows::{WordTable, word_rows};
use crate::input::table::without_leading_zeros;

const TABLE: WordTable<5> =
    WordTable { names: [names::TOPIC, names::DOCNO, names::GRADE, names::SUBTOPIC, names::ITERATION], required: 3 };
const USUAL: &[&str] = &["topic iteration docno grade", "topic docno grade", "topic docno"];
const HIGHEST_USUAL_GRADE: u64 = 10;
const SMART: &[&str] = &["topic docno 0 0"];

pub(super) struct Judgment<'a> {
    pub(super) topic: &'a str,
    pub(super) docno: &'a str,
    pub(super) grade: f64,
    /// In most files, this is an iteration that means nothing.
    pub(super) subtopic: &'a str,
    /// Whether the file calls that column a subtopic.
    pub(super) names_subtopic: bool,
}

pub(super) fn not_whole(grade: &str) -> String {
    format!("the grade '{}' is not a whole number", excerpt(grade))
}

fn ambiguous(one: &str, other: &str) -> String {
    format!(
        "its first column never repeats, so its rows may be `{one}` or `{other}`; put one of those as its first line"
    )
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
    let is_probability = |cell: &str| cell.parse().is_ok_and(|share: f64| 0.0 < share && share < 1.0);
    if word_rows(text).take_while(|(_, cells)| cells.len() == 5).any(|(_, cells)| is_probability(&cells[4])) {
        return Ok(&["topic docno grade method probability"]);
    }
    let is_numbered_pair =
        |(row, (_, cells)): (usize, (u64, Vec<Cow<str>>))| cells.len() == 3 && cells[0].parse() == Ok(row);
    let is_no_grade =
        |(_, cells): (u64, Vec<Cow<str>>)| cells[2].parse().is_ok_and(|value: u64| value > HIGHEST_USUAL_GRADE);
    if word_rows(text).enumerate().all(is_numbered_pair) && word_rows(text).any(is_no_grade) {
        return Err(ambiguous("number topic docno", "topic docno grade"));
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
        return Err(ambiguous("number topic docno grade", USUAL[0]));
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
    TABLE.for_each_row(path, text, layouts, |line, [topic, docno, grade, subtopic, iteration]| {
        let names_subtopic = !subtopic.is_empty();
        let subtopic = if names_subtopic { subtopic } else { iteration };
        let docno = if layouts == SMART { without_leading_zeros(docno) } else { docno };
        // NTCIR writes the grade 2 as L2.
        let grade = if grade.is_empty() {
            Ok(1.0)
        } else {
            grade.strip_prefix('L').unwrap_or(grade).parse().map_err(|_| not_whole(grade))
        };
        grade
            .and_then(|grade| visit(Judgment { topic, docno, grade, subtopic, names_subtopic }))
            .map_err(|problem| Error::at(path, line, problem))
    })
}
