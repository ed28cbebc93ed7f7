//! The rows of a TREC run.

use std::path::Path;

use super::record::{RunSettings, commit_run};
use crate::error::{Error, Result, excerpt};
use crate::eval::{Run, TieOrder};
use crate::index::Index;
use crate::output::Output;
use crate::rank::Hit;

/// Appends a finite number as Java prints it: in the fewest digits, with an exponent below 0.001 and from 1e7.
#[inline]
pub(super) fn push_java_double(out: &mut Vec<u8>, value: f64) {
    if value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
        return out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    }
    let text = format!("{value:E}");
    out.extend_from_slice(if text.contains('.') { text } else { text.replace('E', ".0E") }.as_bytes());
}

/// A finite number as Java prints it.
pub(crate) fn java_double(value: f64) -> String {
    let mut text = Vec::new();
    push_java_double(&mut text, value);
    String::from_utf8_lossy(&text).into_owned()
}

/// What is the same in every row of a run.
pub(super) struct RowFormat {
    pub(super) iteration: String,
    pub(super) tag: String,
    pub(super) docids: bool,
}

impl RowFormat {
    /// Appends one topic's rows.
    pub(super) fn append(&self, index: &Index, topic: &str, hits: &[Hit], out: &mut Vec<u8>) -> Result<()> {
        let head = format!("{topic} {}0 ", self.iteration);
        let tail = format!(" {}\n", self.tag);
        out.reserve(hits.len() * (head.len() + tail.len() + 48));
        let docnos = index.pending_docnos(hits.iter().map(|hit| hit.doc))?;
        let mut integer = itoa::Buffer::new();
        let mut last_score = f64::NAN;
        let mut last_text = 0..0;
        for (rank, (hit, docno)) in hits.iter().zip(docnos).enumerate() {
            out.extend_from_slice(head.as_bytes());
            if self.docids {
                out.extend_from_slice(integer.format(hit.doc.0).as_bytes());
            } else {
                docno.append(out)?;
            }
            out.push(b' ');
            out.extend_from_slice(integer.format(rank).as_bytes());
            out.push(b' ');
            // Ties are common, and copying is quicker than formatting.
            if hit.score == last_score {
                out.extend_from_within(last_text.clone());
            } else {
                let start = out.len();
                push_java_double(out, hit.score);
                out.extend_from_slice(tail.as_bytes());
                last_score = hit.score;
                last_text = start..out.len();
            }
        }
        Ok(())
    }
}

/// Appends the rows of a ranking that did not come from an index.
pub(super) fn write_ranking<'a>(
    topic: &str,
    ranking: impl Iterator<Item = (&'a str, f64)>,
    tag: &str,
    out: &mut Output,
) -> Result<()> {
    ranking.enumerate().try_for_each(|(rank, (docno, score))| {
        out.write(format!("{topic} Q0 {docno} {rank} {} {tag}\n", java_double(score)).as_bytes())
    })
}

impl Run {
    /// Writes it as a TREC run, with `tag` as the last column. A name that ends in `.gz` or the like is compressed.
    pub fn write(&self, path: impl AsRef<Path>, tag: &str) -> Result<()> {
        let is_word = |text: &str| !text.is_empty() && !text.contains(char::is_whitespace);
        if let Some(bad) = self.topics().map(|(id, _)| id).chain([tag]).find(|text| !is_word(text)) {
            return Err(Error::invalid(format!("'{}' must be one word, to be one column of a run", excerpt(bad))));
        }
        let mut out = Output::create(Some(path.as_ref()))?;
        for (id, rows) in self.topics() {
            let mut ranking = self.as_listed(rows);
            TieOrder::AsListed.sort(&mut ranking);
            if let Some((docno, _)) = ranking.iter().find(|(_, score)| score.is_infinite()) {
                return Err(Error::in_file(self.path(), format!("{} has no finite score to write", excerpt(docno))));
            }
            write_ranking(id, ranking.into_iter(), tag, &mut out)?;
        }
        commit_run(out, Some(RunSettings { topics: self.asked.clone(), ..RunSettings::default() }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_as_java_writes_them() {
        for text in [
            "0.0",
            "1.0",
            "-24.56603099127159",
            "0.001",
            "9.99E-4",
            "1.0E-4",
            "9999999.0",
            "1.0E7",
            "-1.25E21",
            "4.9E-300",
        ] {
            assert_eq!(java_double(text.parse().unwrap()), text);
        }
    }
}
