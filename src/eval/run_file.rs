//! The layouts in which runs come.

use std::path::Path;

use foldhash::HashMap;

use crate::error::{Error, Result, excerpt};
use crate::input::rows::{WordTable, word_rows};
use crate::input::{self, names};

pub(super) const TREC: &str = "topic Q0 docno rank score tag";
const TABLE: WordTable<5> =
    WordTable { names: [names::TOPIC, names::DOCNO, names::SCORE, names::RANK, names::TAG], required: 2 };

pub(super) struct ListedRow<'a> {
    pub(super) topic: &'a str,
    pub(super) docno: &'a str,
    pub(super) score: f64,
    pub(super) tag: &'a str,
}

/// Notices a run whose scores are distances, which would be evaluated backwards.
#[derive(Default)]
struct Direction {
    topic: String,
    /// The rank and the score of its last row.
    last: Option<(f64, f64)>,
    /// How often a score has risen with its rank, and how often down the file where ranks say nothing.
    rises: usize,
    unranked_rises: usize,
    has_fallen: bool,
}

impl Direction {
    /// A few rows may rise by chance.
    const MANY_RISES: usize = 5;

    #[inline]
    fn follow(&mut self, topic: &str, rank: &str, score: f64) {
        if self.has_fallen {
            return;
        }
        let rank = rank.parse().unwrap_or(0.0);
        if self.topic != topic {
            topic.clone_into(&mut self.topic);
        } else if let Some((last_rank, last_score)) = self.last {
            let is_ranked = rank != last_rank;
            let slope = (score - last_score) * if is_ranked { rank - last_rank } else { 1.0 };
            *if is_ranked { &mut self.rises } else { &mut self.unranked_rises } += usize::from(slope > 0.0);
            self.has_fallen = slope < 0.0;
        }
        self.last = Some((rank, score));
    }

    fn check(&self, path: &Path) -> Result<()> {
        if !self.has_fallen && self.unranked_rises >= Self::MANY_RISES {
            log::warn!(
                "{}: every topic lists its lowest score first; if those are distances, negate them",
                path.display()
            );
        }
        if self.has_fallen || self.rises < Self::MANY_RISES {
            return Ok(());
        }
        let problem = "in every topic the scores rise with the ranks, as distances do, but the highest score counts as the best; \
            negate the scores, or if they are right, mend the ranks";
        Err(Error::in_file(path, problem))
    }
}

fn parse_score(path: &Path, line: u64, score: &str) -> Result<f64> {
    score.parse::<f64>().ok().filter(|score| !score.is_nan()).ok_or_else(|| {
        Error::at(
            path,
            line,
            format!("the score '{}' is not a number, and so has no rank; mend what wrote it", excerpt(score)),
        )
    })
}

/// A second column that is always the same is an iteration, so that fewer than six columns are a fault.
pub(super) fn is_trec(text: &str) -> bool {
    let has_iteration =
        || word_rows(text).take(2).all(|(_, cells)| cells.get(1).is_none_or(|own| own == "Q0" || own == "0"));
    let is_wide = input::lines(text)
        .find(|(_, line)| !line.starts_with('#'))
        .is_none_or(|(_, line)| line.split_whitespace().count() > 5);
    !TABLE.is_named_in(text) && (is_wide || has_iteration())
}

pub(super) fn for_each_trec_row<'a>(path: &Path, text: &'a str, mut visit: impl FnMut(ListedRow<'a>)) -> Result<()> {
    let mut direction = Direction::default();
    for (number, line) in input::lines(text).filter(|(_, line)| !line.starts_with('#')) {
        let mut columns = line.split_ascii_whitespace();
        let [Some(topic), _, Some(docno), Some(rank), Some(score), Some(tag), extra] =
            std::array::from_fn(|_| columns.next())
        else {
            return Err(Error::at(
                path,
                number,
                format!("expected `{TREC}`, not '{}'; is this a whole run?", excerpt(line)),
            ));
        };
        // As in trec_eval, remarks may follow the tag. But columns that have shifted would give a wrong score.
        if extra.is_some() && (rank.parse::<f64>().is_err() || tag.parse::<f64>().is_ok()) {
            let problem = format!("'{}' has too many columns; is there a space in its docno?", excerpt(line));
            return Err(Error::at(path, number, problem));
        }
        let score = parse_score(path, number, score)?;
        direction.follow(topic, rank, score);
        visit(ListedRow { topic, docno, score, tag });
    }
    direction.check(path)
}

/// Data frames write ranks as `1.0`.
fn whole_number(cell: &str) -> Option<u32> {
    cell.strip_suffix(".0").unwrap_or(cell).parse().ok()
}

/// What the third of three columns with no header is. Ranks are whole numbers that never repeat in a topic.
fn third_column(text: &str) -> Result<&'static str, &'static str> {
    let mut last = HashMap::default();
    let mut does_rise = true;
    for (_, cells) in word_rows(text).take_while(|(_, cells)| cells.len() == 3) {
        let Some(value) = whole_number(&cells[2]) else { return Ok("topic docno score") };
        does_rise &= last.insert(cells[0].clone(), value).map_or(value <= 1, |before| before < value);
    }
    does_rise.then_some("topic docno rank").ok_or(
        "its third column may hold ranks or scores; put a first line that says which: `topic docno rank` or `topic docno score`",
    )
}

/// Returns how it read the rows. A row that has only a rank scores that much below zero.
pub(super) fn for_each_other_row(
    path: &Path,
    text: &str,
    mut visit: impl FnMut(ListedRow) -> Result<()>,
) -> Result<String> {
    let is_named = TABLE.is_named_in(text);
    let narrow = if is_named { TREC } else { third_column(text).map_err(|problem| Error::in_file(path, problem))? };
    let layouts = [TREC, "topic docno rank score tag", "topic docno rank score", narrow];
    let mut direction = Direction::default();
    let form = TABLE.for_each_row(path, text, &layouts, |line, [topic, docno, score, rank, tag]| {
        let place = whole_number(rank);
        let score = match (score, place) {
            ("", Some(place)) => -f64::from(place),
            ("", None) => return Err(Error::at(path, line, "this row has neither a score nor a rank; add one")),
            (_, None) if !is_named && !rank.is_empty() => {
                let problem = format!("expected `{TREC}`, or that without Q0, but '{}' is no rank", excerpt(rank));
                return Err(Error::at(path, line, problem));
            }
            _ => parse_score(path, line, score)?,
        };
        direction.follow(topic, rank, score);
        visit(ListedRow { topic, docno, score, tag })
    })?;
    direction.check(path).map(|()| form)
}
