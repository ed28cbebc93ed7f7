//! Words that must stand in a text as they were typed, since their tokens or stems would be those of other words too.

use unicode_general_category::{GeneralCategory as Category, get_general_category};

use crate::analysis::Analyzer;

/// What makes one word of several tokens, as in `PO-7731905` and `kim@corp.org`.
const JOINERS: [char; 5] = ['-', '.', '_', '@', '+'];
/// What a sentence puts around a word.
const WRAPPERS: [char; 12] = ['.', ',', ';', ':', '!', '?', '(', ')', '[', ']', '"', '\''];
/// A stem this short says little of its word: "us" is also that of "use".
const LONGEST_AMBIGUOUS_STEM: usize = 2;

/// A code, a number, an address or a word with symbols, in the letter case of tokens.
#[derive(Clone, Debug)]
pub(super) struct Literal {
    text: String,
    is_joined: bool,
    /// Whether it has what no token holds, as `C++` and `-5` have.
    pub(super) has_symbols: bool,
    /// Whether it is only the start of a word.
    is_open: bool,
}

fn is_symbol(c: char) -> bool {
    use Category::{CurrencySymbol, MathSymbol, OtherNumber, OtherSymbol};
    "#%".contains(c) || matches!(get_general_category(c), CurrencySymbol | MathSymbol | OtherNumber | OtherSymbol)
}

/// Letters of the scripts that have no spaces end a word of another script.
fn continues_a_word(c: char) -> bool {
    const FIRST_UNSPACED: char = '\u{e00}';
    c.is_alphanumeric() && c < FIRST_UNSPACED
}

impl Literal {
    /// `word` has no white space. `None` if its terms say all that there is to it.
    pub(super) fn of(analyzer: &Analyzer, word: &str, is_open: bool) -> Option<Self> {
        let tokeniser = analyzer.analysis().tokeniser;
        let bare = if is_open { word.trim_start_matches(WRAPPERS) } else { word.trim_matches(WRAPPERS) };
        if !bare.contains(|c: char| c.is_alphanumeric() || is_symbol(c)) {
            return None;
        }
        let is_split = !tokeniser.takes_tokens_whole();
        let is_signed =
            bare.ends_with('-') || bare.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_numeric));
        let has_symbols = is_split && (bare.contains(is_symbol) || is_signed && !is_open);
        let is_joined = is_split && bare.contains(JOINERS);
        let has_short_stem = || analyzer.terms(bare).iter().any(|term| term.len() <= LONGEST_AMBIGUOUS_STEM);
        let is_code = !is_open
            && bare.chars().all(|c| c.is_ascii_alphanumeric())
            && (bare.contains(char::is_numeric) || !bare.contains(char::is_lowercase) || has_short_stem());
        (has_symbols || is_joined || is_code).then(|| Self {
            text: tokeniser.normalise(bare),
            is_joined,
            has_symbols,
            is_open,
        })
    }

    /// For what has no token at all.
    pub(super) fn of_punctuation(word: &str) -> Self {
        Self { text: word.into(), is_joined: false, has_symbols: true, is_open: false }
    }

    /// Whether what stands on one side of it makes it part of something longer. `beyond` runs away from it.
    fn runs_on(&self, edge: Option<char>, mut beyond: impl Iterator<Item = char>) -> bool {
        let (Some(edge), Some(next)) = (edge, beyond.next()) else { return false };
        let after = beyond.next();
        let is_in_a_number = edge.is_numeric() && ['.', ','].contains(&next) && after.is_some_and(char::is_numeric);
        let is_in_a_code = self.is_joined && JOINERS.contains(&next) && after.is_some_and(continues_a_word);
        continues_a_word(edge) && (continues_a_word(next) || is_in_a_number || is_in_a_code)
    }

    /// Whether a text, in the letter case of tokens, has it as a word of its own.
    pub(super) fn is_in(&self, text: &str) -> bool {
        let ends_word = |rest: &str| !rest.starts_with(continues_a_word);
        text.match_indices(&self.text).any(|(start, _)| {
            let before = &text[..start];
            let after = &text[start + self.text.len()..];
            let is_negative = self.text.starts_with(char::is_numeric)
                && before.strip_suffix('-').is_some_and(|before| !before.ends_with(continues_a_word));
            let has_sign = after.strip_prefix(['+', '#', '-']).is_some_and(ends_word);
            let starts_here = !is_negative && !self.runs_on(self.text.chars().next(), before.chars().rev());
            starts_here && (self.is_open || !has_sign && !self.runs_on(self.text.chars().next_back(), after.chars()))
        })
    }
}
