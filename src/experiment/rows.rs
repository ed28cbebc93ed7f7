//! The rows of a TREC run.

use crate::error::Result;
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
pub fn java_double(value: f64) -> String {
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
        index.prefetch_docnos(hits.iter().map(|hit| hit.doc));
        let mut integer = itoa::Buffer::new();
        let mut last_score = f64::NAN;
        let mut last_text = 0..0;
        for (rank, hit) in hits.iter().enumerate() {
            out.extend_from_slice(head.as_bytes());
            if self.docids {
                out.extend_from_slice(integer.format(hit.doc.0).as_bytes());
            } else {
                index.append_docno(hit.doc, out)?;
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

/// Sorts as trec_eval does: by falling score, and then by falling docno.
pub(super) fn sort_ranking(ranking: &mut [(&str, f64)]) {
    ranking.sort_unstable_by(|a, b| (b.1 + 0.0).total_cmp(&(a.1 + 0.0)).then_with(|| b.0.cmp(a.0)));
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
