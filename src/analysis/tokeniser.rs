//! Text to tokens: the plain definition, which the fast path must agree with.

use serde::{Deserialize, Serialize};
use unicode_general_category::{GeneralCategory as Category, get_general_category};
use unicode_normalization::UnicodeNormalization;

use super::words::is_word_byte;

/// What a token is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Splitting {
    /// Letters, digits and marks of any script, in NFC. Scripts that are written without spaces give
    /// each character and each pair of neighbours.
    #[serde(rename = "UnicodeTokeniser")]
    Unicode,
    /// ASCII letters and digits.
    #[serde(rename = "EnglishTokeniser")]
    English,
    /// Letters, digits and marks up to U+FFFF, as written.
    #[serde(rename = "UTFTokeniser")]
    Utf,
    /// Anything between white space, with no limits on length, digits or repeats.
    #[serde(rename = "WhitespaceTokeniser")]
    Whitespace,
    /// The whole text, trimmed but otherwise as written.
    #[serde(rename = "IdentityTokeniser")]
    Identity,
}

/// How text is cut into tokens, and which are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokeniser {
    /// What a token is made of.
    pub splitting: Splitting,
    /// Whether tokens are lower-cased.
    pub lowercase: bool,
    /// The most characters in a token.
    pub max_length: usize,
    /// The most digits in a token.
    pub max_digits: usize,
    /// The most times that one character may come in a row.
    pub max_repeats: usize,
}

/// No term is longer than this many bytes, whatever the settings.
pub(crate) const MAX_TOKEN_BYTES: usize = 4096;

fn is_mark(c: char) -> bool {
    matches!(get_general_category(c), Category::NonspacingMark | Category::SpacingMark)
}

fn is_digit(c: char) -> bool {
    if c.is_ascii() { c.is_ascii_digit() } else { get_general_category(c) == Category::DecimalNumber }
}

fn is_token_char(c: char) -> bool {
    use Category::*;
    matches!(
        get_general_category(c),
        UppercaseLetter
            | LowercaseLetter
            | TitlecaseLetter
            | ModifierLetter
            | OtherLetter
            | DecimalNumber
            | NonspacingMark
            | SpacingMark
    )
}

/// Han, kana, Thai, Lao, Myanmar and Khmer.
fn is_unspaced(c: char) -> bool {
    let in_script = matches!(u32::from(c),
        0x0e00..=0x0eff | 0x1000..=0x109f | 0x1780..=0x17ff | 0x3005..=0x3006 | 0x3040..=0x30ff | 0x31f0..=0x31ff
        | 0x3400..=0x9fff | 0xf900..=0xfaff | 0xff66..=0xff9f | 0x20000..=0x323af);
    in_script && !is_digit(c)
}

/// Soft hyphens, word joiners and variation selectors, which a reader does not see.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{2060}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

/// Cuts `run` where it passes between a spaced and an unspaced script. Calls `emit` with each spaced part whole, and
/// with each character (with its marks) and each pair of neighbours in the unspaced parts.
fn split_unspaced(mut run: &str, emit: &mut impl FnMut(&str)) {
    while let Some(first) = run.chars().next() {
        let unspaced = is_unspaced(first);
        let starts_next_part = |c| is_unspaced(c) != unspaced && !is_mark(c) && c != first;
        let (part, rest) = run.split_at(run.find(starts_next_part).unwrap_or(run.len()));
        run = rest;
        if unspaced {
            emit_characters_and_pairs(part, emit);
        } else {
            emit(part);
        }
    }
}

fn emit_characters_and_pairs(text: &str, emit: &mut impl FnMut(&str)) {
    let later_starts = text.char_indices().skip(1).filter(|&(_, c)| !is_mark(c)).map(|(at, _)| at);
    let mut previous_start = None;
    let mut start = 0;
    for end in later_starts.chain([text.len()]) {
        if let Some(previous_start) = previous_start {
            emit(&text[previous_start..end]);
        }
        emit(&text[start..end]);
        previous_start = Some(start);
        start = end;
    }
}

impl Splitting {
    /// Each, by the name of Terrier's class.
    pub(crate) const NAMED: [(&str, Self); 5] = [
        ("UnicodeTokeniser", Self::Unicode),
        ("EnglishTokeniser", Self::English),
        ("UTFTokeniser", Self::Utf),
        ("WhitespaceTokeniser", Self::Whitespace),
        ("IdentityTokeniser", Self::Identity),
    ];
}

/// Every script, with Terrier's limits.
impl Default for Tokeniser {
    fn default() -> Self {
        Self { splitting: Splitting::Unicode, lowercase: true, max_length: 20, max_digits: 4, max_repeats: 3 }
    }
}

impl Tokeniser {
    /// This tokeniser, with only the limit of [`MAX_TOKEN_BYTES`].
    pub(crate) fn without_limits(self) -> Self {
        Self { max_length: MAX_TOKEN_BYTES, max_digits: MAX_TOKEN_BYTES, max_repeats: MAX_TOKEN_BYTES, ..self }
    }

    /// The tokeniser that splits as this one does, and drops nothing.
    pub(super) fn lossless(self) -> Self {
        let splitting = if self.splitting == Splitting::English { Splitting::Unicode } else { self.splitting };
        Self { splitting, ..self.without_limits() }
    }

    pub(crate) fn limits_digits(&self) -> bool {
        !self.takes_tokens_whole() && self.max_digits < self.max_length.min(MAX_TOKEN_BYTES)
    }

    pub(super) fn keeps_everything(&self) -> bool {
        let least_limit = self.max_length.min(self.max_digits).min(self.max_repeats);
        self.takes_tokens_whole() || least_limit >= MAX_TOKEN_BYTES && self.splitting != Splitting::English
    }

    /// Whether a token of the [`lossless`](Self::lossless) tokeniser is one of this one's.
    pub(crate) fn keeps(&self, token: &str) -> bool {
        self.takes_tokens_whole()
            || self.within_limits(token) && (token.is_ascii() || self.splitting != Splitting::English)
    }

    /// Writes a word as a token would be written, without splitting it.
    pub(crate) fn normalise(&self, word: &str) -> String {
        let word = if self.splitting == Splitting::Unicode { word.nfc().collect() } else { word.to_owned() };
        if self.lowercase && self.splitting != Splitting::Identity { word.to_lowercase() } else { word }
    }

    /// Whether punctuation is part of tokens.
    pub(crate) fn takes_tokens_whole(&self) -> bool {
        matches!(self.splitting, Splitting::Identity | Splitting::Whitespace)
    }

    /// The tokens of `text`, in order.
    pub(crate) fn tokens(&self, text: &str) -> Vec<String> {
        let mut tokens = Vec::new();
        self.for_each_token(text, |token| tokens.push(token.clone()));
        tokens
    }

    /// Calls `emit` with each token. Returns how many the limits dropped.
    pub(crate) fn for_each_token(&self, text: &str, mut emit: impl FnMut(&mut String)) -> u64 {
        if self.takes_tokens_whole() {
            return self.for_each_whole_token(text, emit);
        }
        let mut dropped = 0;
        let mut token = String::new();
        let mut offer = |raw: &str| {
            if raw.is_empty() {
                return;
            }
            if !self.within_limits(raw) {
                dropped += 1;
                return;
            }
            raw.clone_into(&mut token);
            if self.lowercase {
                self.make_lowercase(&mut token);
            }
            emit(&mut token);
        };
        for word in text.split(|c: char| c.is_ascii() && !is_word_byte(c as u8)) {
            if word.is_ascii() {
                offer(word);
                continue;
            }
            match self.splitting {
                Splitting::English => {
                    for raw in word.split(|c: char| !c.is_ascii()) {
                        offer(raw);
                    }
                }
                Splitting::Utf => {
                    for raw in word.split(|c| c > '\u{ffff}' || !is_token_char(c)) {
                        offer(raw);
                    }
                }
                _ => {
                    let composed: String = word.chars().filter(|&c| !is_invisible(c)).nfc().collect();
                    for run in composed.split(|c| !is_token_char(c)) {
                        split_unspaced(run, &mut offer);
                    }
                }
            }
        }
        dropped
    }

    fn for_each_whole_token(&self, text: &str, mut emit: impl FnMut(&mut String)) -> u64 {
        let mut dropped = 0;
        for token in text.split(|c: char| self.splitting == Splitting::Whitespace && c.is_whitespace()) {
            let token = token.trim();
            if token.len() > MAX_TOKEN_BYTES {
                dropped += 1;
            } else if !token.is_empty() {
                emit(&mut self.normalise(token));
            }
        }
        dropped
    }

    #[inline]
    fn make_lowercase(&self, token: &mut String) {
        if token.is_ascii() {
            token.make_ascii_lowercase();
        } else if self.splitting == Splitting::Utf {
            *token = token.to_lowercase();
        } else {
            // A dotted capital I would otherwise keep a dot that no typed query has.
            *token = token.replace('İ', "i").to_lowercase();
        }
    }

    fn within_limits(&self, token: &str) -> bool {
        if token.len() > MAX_TOKEN_BYTES {
            return false;
        }
        let mut digits = 0;
        let mut repeats = 0;
        let mut previous = '\0';
        for (index, c) in token.chars().enumerate() {
            digits += usize::from(is_digit(c));
            repeats = if c == previous { repeats + 1 } else { 1 };
            previous = c;
            if index >= self.max_length || digits > self.max_digits || repeats > self.max_repeats {
                return false;
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(name: &str, text: &str) -> String {
        let splitting = crate::error::choose("tokeniser", name, &Splitting::NAMED).unwrap();
        Tokeniser { splitting, ..Tokeniser::default() }.tokens(text).join(" ")
    }

    #[test]
    fn limits_apply_before_lower_casing() {
        let text = "1234 12345 a1b2c3d4e5 aaa aaaa aaAA abcdefghijklmnopqrst abcdefghijklmnopqrstu";
        assert_eq!(tokens("EnglishTokeniser", text), "1234 aaa aaaa abcdefghijklmnopqrst");
    }

    #[test]
    fn tokenisers_differ_only_outside_ascii() {
        let text = "Cafe\u{301} NAÏVE 𝐀b—co\u{ad}op";
        assert_eq!(tokens("EnglishTokeniser", text), "cafe na ve b co op");
        assert_eq!(tokens("UTFTokeniser", text), "cafe\u{301} naïve b co op");
        assert_eq!(tokens("UnicodeTokeniser", text), "café naïve 𝐀b coop");
        assert_eq!(tokens("IdentityTokeniser", " A b "), "A b");
    }

    #[test]
    fn unspaced_scripts_give_characters_and_pairs() {
        assert_eq!(tokens("UnicodeTokeniser", "東京へGo2年。"), "東 東京 京 京へ へ go2 年");
    }
}
