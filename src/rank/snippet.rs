//! The part of a text that best shows why it matched.

use std::collections::HashMap;
use std::ops::Range;

use crate::analysis::Analyzer;
use crate::query::{Operator, Query, Requirement};

const WORDS: usize = 30;
/// A match is shown with so many words before it.
const WORDS_BEFORE: usize = 4;
/// A longer run of letters, as in Chinese, is taken in pieces.
const LONGEST_WORD: usize = 24;

fn add_terms<'a>(operator: &'a Operator, terms: &mut HashMap<&'a str, usize>) {
    if let Operator::Word { text, .. } = operator {
        let number = terms.len();
        terms.entry(text).or_insert(number);
    }
    for member in operator.members() {
        add_terms(member, terms);
    }
}

/// A piece of a snippet.
pub(crate) struct SnippetPiece<'a> {
    pub(crate) text: &'a str,
    pub(crate) is_match: bool,
}

struct TextWord {
    place: Range<usize>,
    /// Which of the query's terms it is.
    term: Option<usize>,
}

fn words_of(analyzer: &Analyzer, query: &Query, text: &str) -> Vec<TextWord> {
    let mut terms = HashMap::new();
    for entry in query.entries.iter().filter(|entry| entry.requirement != Requirement::Forbidden) {
        add_terms(&entry.operator, &mut terms);
    }
    let mut words = Vec::new();
    let mut end = 0;
    while let Some(gap) = text[end..].find(char::is_alphanumeric) {
        let start = end + gap;
        let letters = text[start..].chars().take(LONGEST_WORD).take_while(|c| c.is_alphanumeric());
        end = start + letters.map(char::len_utf8).sum::<usize>();
        let term = analyzer.terms(&text[start..end]).iter().find_map(|term| terms.get(term.as_str()).copied());
        words.push(TextWord { place: start..end, term });
    }
    words
}

/// All of `text`, in pieces that do and do not match the query's terms.
pub(crate) fn highlighted<'a>(analyzer: &Analyzer, query: &Query, text: &'a str) -> Vec<SnippetPiece<'a>> {
    let mut pieces = Vec::new();
    let mut shown = 0;
    for word in words_of(analyzer, query, text).into_iter().filter(|word| word.term.is_some()) {
        pieces.push(SnippetPiece { text: &text[shown..word.place.start], is_match: false });
        shown = word.place.end;
        pieces.push(SnippetPiece { text: &text[word.place], is_match: true });
    }
    pieces.push(SnippetPiece { text: &text[shown..], is_match: false });
    pieces
}

/// The 30 words of `text` that hold the most of the query's terms.
pub(crate) fn snippet<'a>(analyzer: &Analyzer, query: &Query, text: &'a str) -> Vec<SnippetPiece<'a>> {
    let words = words_of(analyzer, query, text);
    let merit = |first: usize| {
        let mut found: Vec<usize> = words[first..].iter().take(WORDS).filter_map(|word| word.term).collect();
        let matches = found.len();
        found.sort_unstable();
        found.dedup();
        (found.len(), matches, std::cmp::Reverse(first))
    };
    let matches = (0..words.len()).filter(|&word| words[word].term.is_some());
    let starts = matches.map(|word| word.saturating_sub(WORDS_BEFORE).min(words.len().saturating_sub(WORDS)));
    let first = starts.max_by_key(|&first| merit(first)).unwrap_or(0);

    let plain = |text| SnippetPiece { text, is_match: false };
    let mut pieces = Vec::new();
    let mut shown = 0;
    if first > 0 {
        pieces.push(plain("… "));
        shown = words[first].place.start;
    }
    for word in words[first..].iter().take(WORDS).filter(|word| word.term.is_some()) {
        pieces.push(plain(&text[shown..word.place.start]));
        pieces.push(SnippetPiece { text: &text[word.place.clone()], is_match: true });
        shown = word.place.end;
    }
    match words.get(first + WORDS) {
        Some(next) => pieces.extend([plain(&text[shown..next.place.start]), plain("…")]),
        None => pieces.push(plain(&text[shown..])),
    }
    pieces
}

/// Of some texts' snippets, the one with the most matches, and of those the longest.
pub(crate) fn best_snippet<'a>(
    analyzer: &Analyzer,
    query: &Query,
    texts: impl Iterator<Item = &'a str>,
) -> Vec<SnippetPiece<'a>> {
    const SEARCHED_BYTES: usize = 100_000;
    let merit = |pieces: &Vec<SnippetPiece>| {
        let matches = pieces.iter().filter(|piece| piece.is_match).count();
        (matches, pieces.iter().map(|piece| piece.text.len()).sum::<usize>())
    };
    let snippets = texts.map(|text| snippet(analyzer, query, &text[..text.floor_char_boundary(SEARCHED_BYTES)]));
    snippets.max_by_key(merit).unwrap_or_default()
}
