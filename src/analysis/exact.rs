//! Text with nothing dropped, for conditions, which must match what was typed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::{Analyzer, porter};

/// A word of a text, whether or not an index has it.
#[derive(Clone, Debug)]
pub(crate) struct Token {
    /// As the tokeniser writes it, before any term filter.
    pub(crate) word: String,
    /// What is indexed for it, unless it is dropped.
    pub(crate) term: Option<String>,
}

impl Token {
    /// Words that are indexed are the same if their terms are. A dropped word is the same only as itself.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.term == other.term && (self.term.is_some() || self.word == other.word)
    }
}

/// The ways in which a word can go on from inside an ending that the stemmer knows.
static COMPLETIONS: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let mut completions = BTreeSet::from([String::new()]);
    for ending in porter::endings() {
        for start in 0..ending.len() {
            let rest = &ending[start..];
            completions.insert(rest.into());
            // The stemmer writes a final y as i, and gives back the e that these two endings take.
            if let Some(before) = rest.strip_suffix('i') {
                completions.insert(format!("{before}y"));
            }
            for inflection in ["ed", "ing"] {
                completions.insert(format!("{}{inflection}", rest.trim_end_matches('e')));
            }
        }
    }
    completions
});

impl Analyzer {
    /// Every word of `text`, in order.
    pub(crate) fn all_tokens(&self, text: &str) -> Vec<Token> {
        let mut tokens = Vec::new();
        self.for_some_tokens(text, |_| true, |_, token| tokens.push(token));
        tokens
    }

    /// Calls `visit` with each word of `text` that is wanted, and its position among them all.
    pub(crate) fn for_some_tokens(
        &self,
        text: &str,
        is_wanted: impl Fn(&str) -> bool,
        mut visit: impl FnMut(u32, Token),
    ) {
        let tokeniser = self.analysis.tokeniser;
        let mut position = 0;
        tokeniser.lossless().for_each_token(text, |term| {
            if is_wanted(term) {
                let word = term.clone();
                let is_indexed = tokeniser.keeps(term) && self.filter_term(term);
                visit(position, Token { word, term: is_indexed.then(|| term.clone()) });
            }
            position += 1;
        });
    }

    /// Whether a text has a word that is too long even for [`all_tokens`](Self::all_tokens).
    pub(crate) fn has_overlong_token(&self, text: &str) -> bool {
        self.analysis.tokeniser.lossless().for_each_token(text, |_| {}) > 0
    }

    /// The terms of words that start with `prefix`, where those terms do not start with it: `run` for `runni`.
    /// `None` if the term filters are such that these cannot be listed.
    pub(crate) fn stems_short_of(&self, prefix: &str) -> Option<BTreeSet<String>> {
        const KNOWN: [&str; 5] = ["Stopwords", "NoOp", "EnglishPossessive", "PorterStemmer", "WeakPorterStemmer"];
        if !self.analysis.term_filters.iter().all(|name| KNOWN.contains(&name.as_str())) {
            return None;
        }
        let mut stems = BTreeSet::new();
        for completion in COMPLETIONS.iter() {
            let mut word = format!("{prefix}{completion}");
            if self.filter_term(&mut word) && !word.starts_with(prefix) {
                stems.insert(word);
            }
        }
        Some(stems)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Analysis;

    #[test]
    fn dropped_words_are_told_apart() {
        let analyzer = Analyzer::new(Analysis::default()).unwrap();
        let tokens = analyzer.all_tokens("US uses using 7731905 7731906");
        let terms: Vec<_> = tokens.iter().map(|token| token.term.as_deref()).collect();
        assert_eq!(terms, [None, Some("us"), Some("us"), None, None]);
        let same: Vec<bool> = tokens.windows(2).map(|pair| pair[0].is_same_as(&pair[1])).collect();
        assert_eq!(same, [false, true, false, false]);
    }

    #[test]
    fn the_stem_of_every_word_is_found_from_each_of_its_prefixes() {
        let analyzer = Analyzer::new(Analysis::keeping_every_token()).unwrap();
        let text = include_str!("../../share/sample/collection/part-1.trec");
        let words: BTreeSet<_> = analyzer.all_tokens(text).into_iter().map(|token| (token.word, token.term)).collect();
        let mut missed = Vec::new();
        for (word, term) in words.iter().filter(|(word, _)| word.is_ascii()) {
            let term = term.as_ref().unwrap();
            for prefix in (1..=word.len()).map(|end| &word[..end]).filter(|prefix| !term.starts_with(prefix)) {
                if !analyzer.stems_short_of(prefix).unwrap().contains(term) {
                    missed.push(format!("{prefix}:{word}"));
                }
            }
        }
        assert_eq!(missed, [""; 0]);
    }
}
