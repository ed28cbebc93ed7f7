//! Pairs of a query and a passage, as JSON lines, and the scores that come back for them.

use std::path::Path;

use serde::Serialize;

use crate::error::{Error, Result};
use crate::index::{DocId, Index};
use crate::input::names;
use crate::input::rows::WordTable;

/// What a re-ranker reads of each document.
pub(crate) struct PairTexts {
    pub(super) index: Index,
    /// Which of the stored values, joined, are the text.
    places: Vec<usize>,
    /// The words in a passage and the words between their starts, if documents are cut up.
    window: Option<(usize, usize)>,
}

#[derive(Serialize)]
struct Pair<'a> {
    qid: &'a str,
    docno: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    passage: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    passages: Option<usize>,
    query: &'a str,
    text: &'a str,
}

impl PairTexts {
    /// With `words`, documents are cut into passages, whose `stride` is half of that by default.
    pub(crate) fn new(index: &Index, keys: &[String], words: Option<usize>, stride: Option<usize>) -> Result<Self> {
        let window = words.map(|words| (words, stride.unwrap_or(words.div_ceil(2))));
        if window.is_some_and(|(words, stride)| !(1..=words).contains(&stride)) {
            return Err(Error::invalid(
                "a stride must be from 1 to the length of a passage, or words would be left out",
            ));
        }
        if keys.is_empty() {
            return Err(Error::invalid("a re-ranker has no stored key to read; name one"));
        }
        let places = keys.iter().map(|key| index.require_stored(key)).collect::<Result<_>>()?;
        Ok(Self { index: index.clone(), places, window })
    }

    pub(super) fn passages(&self, doc: DocId) -> Result<Vec<String>> {
        let values = self.index.stored(doc)?;
        let words: Vec<&str> = self.places.iter().flat_map(|&place| values[place].split_ascii_whitespace()).collect();
        let (size, stride) = self.window.unwrap_or((words.len(), 1));
        let later = words.len().saturating_sub(size).div_ceil(stride);
        Ok((0..=later)
            .map(|number| words[number * stride..words.len().min(number * stride + size)].join(" "))
            .collect())
    }

    /// A line for each passage of a document.
    pub(crate) fn lines(&self, qid: &str, query: &str, doc: DocId) -> Result<Vec<String>> {
        let docno = &self.index.docno(doc)?;
        let texts = self.passages(doc)?;
        let if_cut_up = |number| self.window.map(|_| number);
        let line = |(number, text): (usize, &String)| {
            let pair = Pair { qid, docno, passage: if_cut_up(number), passages: if_cut_up(texts.len()), query, text };
            serde_json::to_string(&pair).map(|json| json + "\n").map_err(Error::invalid)
        };
        texts.iter().enumerate().map(line).collect()
    }
}

/// Calls `visit` with the line of each score, and its topic, docno, score, passage and number of passages.
pub(crate) fn for_each_score(
    path: &Path,
    text: &str,
    mut visit: impl FnMut(u64, [&str; 5]) -> Result<()>,
) -> Result<()> {
    let table =
        WordTable { names: [names::TOPIC, names::DOCNO, names::SCORE, &["passage"], &["passages"]], required: 3 };
    let layouts = ["topic docno score", "topic Q0 docno rank score tag"];
    let scored = |line, row: [&str; 5]| match row {
        [_, _, "", ..] => Err(Error::at(path, line, "each line needs a qid, a docno and a score")),
        _ => visit(line, row),
    };
    table.for_each_row(path, text, &layouts, scored).map(drop)
}
