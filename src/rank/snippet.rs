//! The stretch of a text that best shows why it matched.

use std::collections::HashMap;

use crate::analysis::Analyzer;
use crate::query::{Entry, Operator, Requirement};

const WORDS: usize = 30;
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

/// The 30 words of `text` that hold the most of the analysed query's terms, as pieces that each say
/// whether they are a match.
pub fn snippet<'a>(analyzer: &Analyzer, entries: &[Entry], text: &'a str) -> Vec<(&'a str, bool)> {
    let mut terms = HashMap::new();
    entries
        .iter()
        .filter(|entry| entry.requirement != Requirement::Forbidden)
        .for_each(|entry| add_terms(&entry.operator, &mut terms));
    let mut words = Vec::new();
    let mut at = 0;
    while let Some(start) = text[at..].find(char::is_alphanumeric).map(|start| at + start) {
        at = start
            + text[start..]
                .chars()
                .take(LONGEST_WORD)
                .take_while(|c| c.is_alphanumeric())
                .map(char::len_utf8)
                .sum::<usize>();
        words.push((
            start..at,
            analyzer.terms(&text[start..at]).iter().find_map(|term| terms.get(term.as_str()).copied()),
        ));
    }
    let merit = |first: usize| {
        let mut found: Vec<usize> = words[first..].iter().take(WORDS).filter_map(|word| word.1).collect();
        let matches = found.len();
        found.sort_unstable();
        found.dedup();
        (found.len(), matches, std::cmp::Reverse(first))
    };
    // A match is shown with a few words before it.
    let starts = (0..words.len())
        .filter(|&word| words[word].1.is_some())
        .map(|word| word.saturating_sub(4).min(words.len().saturating_sub(WORDS)));
    let first = starts.max_by_key(|&first| merit(first)).unwrap_or(0);
    let (mut pieces, mut shown) =
        if first == 0 { (Vec::new(), 0) } else { (vec![("… ", false)], words[first].0.start) };
    for (word, _) in words[first..].iter().take(WORDS).filter(|word| word.1.is_some()) {
        pieces.extend([(&text[shown..word.start], false), (&text[word.clone()], true)]);
        shown = word.end;
    }
    match words.get(first + WORDS) {
        Some((next, _)) => pieces.extend([(&text[shown..next.start], false), ("…", false)]),
        None => pieces.push((&text[shown..], false)),
    }
    pieces
}
