//! What was typed of some text, and whether a text has it. Nothing is dropped on either side.

use foldhash::HashMap;

use super::literal::Literal;
use crate::analysis::{Analyzer, Token};

/// Where the words of a phrase may stand.
#[derive(Clone, Debug)]
pub(crate) struct Spacing {
    /// For each word, the last place before it that has the same one.
    repeats: Vec<Option<usize>>,
    /// For each word, how far it stands from the first.
    offsets: Vec<u32>,
    slop: u32,
}

impl Spacing {
    pub(crate) fn new<'a>(words: impl Iterator<Item = &'a String>, slop: u32) -> Self {
        let mut last = HashMap::default();
        let repeats = Vec::from_iter(words.enumerate().map(|(place, word)| last.insert(word, place)));
        Self { offsets: (0..repeats.len() as u32).collect(), repeats, slop }
    }

    /// For a phrase that has gaps where words were dropped. The offsets must rise from 0.
    pub(crate) fn with_offsets(self, offsets: Vec<u32>) -> Self {
        Self { offsets, ..self }
    }

    /// Lucene's phrase: each word has a position of its own, and less their places in the phrase, all are within the slop.
    pub(crate) fn is_met_by(&self, positions: &[&[u32]]) -> bool {
        let mut start = -1 - i64::from(self.offsets.last().copied().unwrap_or(0));
        let mut taken = Vec::<i64>::new();
        while let Some(own) = positions.get(taken.len()) {
            let place = i64::from(self.offsets[taken.len()]);
            let least = self.repeats[taken.len()].map_or(0, |earlier| taken[earlier] + 1).max(start + place);
            let Some(&at) = own.get(own.partition_point(|&at| i64::from(at) < least)) else { return false };
            // No phrase can start before this, since a later start never moves a word back.
            let earliest = i64::from(at) - place - i64::from(self.slop);
            if earliest > start {
                start = earliest;
                taken.clear();
            } else {
                taken.push(at.into());
            }
        }
        true
    }
}

/// A word, a phrase or a prefix.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub(crate) tokens: Vec<Token>,
    spacing: Spacing,
    /// Whether the last token is only the start of a word.
    pub(crate) is_prefix: bool,
    literals: Vec<Literal>,
}

impl Pattern {
    fn new(analyzer: &Analyzer, text: &str, slop: u32, is_open: bool) -> Self {
        let tokens = analyzer.all_tokens(text);
        let words: Vec<&str> = text.split_whitespace().collect();
        let literal = |(place, word): (usize, &&str)| {
            if tokens.is_empty() {
                Some(Literal::of_punctuation(word))
            } else {
                Literal::of(analyzer, word, is_open && place + 1 == words.len())
            }
        };
        let literals = words.iter().enumerate().filter_map(literal).collect();
        let spacing = Spacing::new(tokens.iter().map(|token| token.term.as_ref().unwrap_or(&token.word)), slop);
        // After `PO-`, the last word is whole.
        let ends_in_a_token =
            analyzer.analysis().tokeniser.takes_tokens_whole() || text.ends_with(char::is_alphanumeric);
        Self { is_prefix: is_open && ends_in_a_token && !tokens.is_empty(), tokens, spacing, literals }
    }

    pub(crate) fn phrase(analyzer: &Analyzer, text: &str, slop: u32) -> Self {
        Self::new(analyzer, text, slop, false)
    }

    pub(crate) fn of_token(token: Token) -> Self {
        let spacing = Spacing::new([&token.word].into_iter(), 0);
        Self { tokens: vec![token], spacing, is_prefix: false, literals: Vec::new() }
    }

    pub(crate) fn prefix(analyzer: &Analyzer, text: &str) -> Self {
        Self::new(analyzer, text, 0, true)
    }

    /// Whether its terms, where they stand, say all that it does.
    pub(crate) fn is_all_terms(&self) -> bool {
        self.literals.is_empty() && !self.tokens.is_empty() && self.tokens.iter().all(|token| token.term.is_some())
    }

    pub(crate) fn has_literals(&self) -> bool {
        !self.literals.is_empty()
    }

    pub(crate) fn has_symbols(&self) -> bool {
        self.literals.iter().any(|literal| literal.has_symbols)
    }

    fn accepts(&self, place: usize, token: &Token) -> bool {
        let own = &self.tokens[place];
        if self.is_prefix && place + 1 == self.tokens.len() {
            token.word.starts_with(&own.word)
        } else {
            own.is_same_as(token)
        }
    }

    /// The words that any text which has it must have, and that no index has.
    pub(crate) fn dropped_words(&self) -> impl Iterator<Item = &str> {
        let whole = &self.tokens[..self.tokens.len() - usize::from(self.is_prefix)];
        whole.iter().filter(|token| token.term.is_none()).map(|token| token.word.as_str())
    }

    /// Whether it is one such word and nothing more.
    pub(crate) fn is_one_dropped_word(&self) -> bool {
        self.tokens.len() == 1 && self.literals.is_empty() && self.dropped_words().count() == 1
    }

    /// Whether a value has all of it but its tokens.
    fn has_literals_in(&self, analyzer: &Analyzer, text: &str) -> bool {
        if !self.has_literals() {
            return !self.tokens.is_empty() || text.trim().is_empty();
        }
        let text = analyzer.analysis().tokeniser.normalise(text);
        self.literals.iter().all(|literal| literal.is_in(&text))
    }

    fn note_positions(&self, position: u32, token: &Token, positions: &mut [Vec<u32>]) {
        for (place, own) in positions.iter_mut().enumerate() {
            if self.accepts(place, token) {
                own.push(position);
            }
        }
    }

    fn is_spaced_in(&self, positions: &[Vec<u32>]) -> bool {
        self.spacing.is_met_by(&Vec::from_iter(positions.iter().map(Vec::as_slice)))
    }

    /// Whether one value has it.
    pub(crate) fn is_in(&self, analyzer: &Analyzer, text: &str) -> bool {
        if !self.has_literals_in(analyzer, text) {
            return false;
        }
        // No built-in term filter changes a first letter that is in ASCII, so most words need no stemming.
        let keeps_first_letters = analyzer.keeps_first_letters();
        let could_match = |word: &str| {
            let first = word.as_bytes()[0];
            let starts_alike =
                |own: &Token| !own.word.is_ascii() || own.word.as_bytes()[0].eq_ignore_ascii_case(&first);
            !keeps_first_letters || !first.is_ascii() || self.tokens.iter().any(starts_alike)
        };
        let mut positions = vec![Vec::new(); self.tokens.len()];
        analyzer.for_some_tokens(text, could_match, |position, token| {
            self.note_positions(position, &token, &mut positions)
        });
        self.is_spaced_in(&positions)
    }

    /// The same, for a value that many patterns are looked for in. `tokens` are all of its own.
    pub(crate) fn is_in_analysed(&self, analyzer: &Analyzer, text: &str, tokens: &[Token]) -> bool {
        let mut positions = vec![Vec::new(); self.tokens.len()];
        for (position, token) in (0..).zip(tokens) {
            self.note_positions(position, token, &mut positions);
        }
        self.is_spaced_in(&positions) && self.has_literals_in(analyzer, text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Analysis;

    /// Tries every way of giving the words positions of their own.
    fn fits(text: &[usize], phrase: &[usize], slop: i64, taken: &mut Vec<i64>) -> bool {
        let Some(&word) = phrase.get(taken.len()) else {
            let shifts = || taken.iter().zip(0..).map(|(at, place)| at - place);
            return shifts().max() <= shifts().min().map(|least| least + slop);
        };
        (0..text.len() as i64).any(|at| {
            let is_free = text[at as usize] == word && !taken.contains(&at);
            taken.push(at);
            let is_found = is_free && fits(text, phrase, slop, taken);
            taken.pop();
            is_found
        })
    }

    #[test]
    fn phrases_match_as_trying_every_placing_would() {
        let analyzer = Analyzer::new(Analysis::default()).unwrap();
        let digits = |number: usize, count| Vec::from_iter((0..count).map(|place| number / 3usize.pow(place) % 3));
        let written =
            |words: &[usize]| Vec::from_iter(words.iter().map(|&word| ["fish", "the", "123456"][word])).join(" ");
        for (text, phrase, slop) in (0..243).flat_map(|text| (0..27 * 4).map(move |rest| (text, rest / 4, rest % 4))) {
            let text = digits(text, 5);
            let phrase = digits(phrase, 3);
            let pattern = Pattern::phrase(&analyzer, &written(&phrase), slop as u32);
            let found = pattern.is_in(&analyzer, &written(&text));
            assert_eq!(
                found,
                pattern.is_in_analysed(&analyzer, &written(&text), &analyzer.all_tokens(&written(&text)))
            );
            assert_eq!(found, fits(&text, &phrase, slop as i64, &mut Vec::new()), "{text:?} {phrase:?} {slop}");
        }
    }
}
