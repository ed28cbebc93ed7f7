//! Text to tokens: the plain definition, which the fast path must agree with.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use unicode_normalization::UnicodeNormalization;

use super::scripts::{self, is_digit, is_mark, is_token_char};
use super::standard;
use super::words::is_word_byte;
use crate::registry::{Registry, lasting};

/// Calls its second argument with each token of a text.
type RegisteredTokeniser = Arc<dyn Fn(&str, &mut dyn FnMut(&str)) + Send + Sync>;

pub(crate) static TOKENISERS: Registry<RegisteredTokeniser> = Registry::new("tokeniser");

/// What a token is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Splitting {
    /// Letters, digits and marks of any script, as the [`Normalisation`] has them.
    Unicode,
    /// ASCII letters and digits.
    English,
    /// Letters, digits and marks up to U+FFFF, as written.
    Utf,
    /// Anything between white space, with no limits on length, digits or repeats.
    Whitespace,
    /// The whole text, trimmed but otherwise as written.
    Identity,
    /// Words by Unicode's rules, as Lucene has them: `u.s.a`, `3.14` and `it's` are one token each. It has no limits.
    Standard,
    /// Whatever the [registered tokeniser](crate::register::tokeniser) of this name gives. It has no limits.
    Registered(&'static str),
}

impl Serialize for Splitting {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Splitting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|name| Self::named(&name))
    }
}

/// Which forms of a character [`Splitting::Unicode`] takes for the same, and what it makes of scripts without spaces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Normalisation {
    /// NFC. Scripts without spaces give each character and each pair. An index that records none has this one.
    #[default]
    Nfc,
    /// NFKC, without joiners. Han, kana and Hangul give pairs, and the scripts of South-East Asia words and their pairs.
    Nfkc,
    /// The same, where `I` is the capital of `ı`.
    Turkic,
}

impl Normalisation {
    pub(crate) const NAMED: [(&str, Self); 3] = [("nfc", Self::Nfc), ("nfkc", Self::Nfkc), ("turkic", Self::Turkic)];
}

/// How text is cut into tokens, and which are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokeniser {
    /// What a token is made of.
    pub splitting: Splitting,
    /// Only [`Splitting::Unicode`] heeds it.
    #[serde(default)]
    pub normalisation: Normalisation,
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

impl Splitting {
    /// Each, by the name of Terrier's class.
    pub(crate) const NAMED: [(&str, Self); 6] = [
        ("UnicodeTokeniser", Self::Unicode),
        ("EnglishTokeniser", Self::English),
        ("UTFTokeniser", Self::Utf),
        ("WhitespaceTokeniser", Self::Whitespace),
        ("IdentityTokeniser", Self::Identity),
        ("StandardTokeniser", Self::Standard),
    ];

    /// Any name that is not built in stands for a registered tokeniser.
    pub(crate) fn named(name: &str) -> Self {
        let built_in = Self::NAMED.iter().find(|(known, _)| *known == name);
        built_in.map_or_else(|| Self::Registered(lasting(name)), |&(_, splitting)| splitting)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Registered(name) => name,
            _ => Self::NAMED.iter().find(|(_, known)| *known == self).map_or("", |(name, _)| name),
        }
    }
}

/// Every script, with Terrier's limits.
impl Default for Tokeniser {
    fn default() -> Self {
        Self {
            splitting: Splitting::Unicode,
            normalisation: Normalisation::Nfkc,
            lowercase: true,
            max_length: 20,
            max_digits: 4,
            max_repeats: 3,
        }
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
        Self { splitting, normalisation: self.own_normalisation(), ..self.without_limits() }
    }

    #[inline]
    pub(super) fn own_normalisation(&self) -> Normalisation {
        if self.splitting == Splitting::Unicode { self.normalisation } else { Normalisation::Nfc }
    }

    pub(crate) fn limits_digits(&self) -> bool {
        self.has_limits() && self.max_digits < self.max_length.min(MAX_TOKEN_BYTES)
    }

    pub(super) fn keeps_everything(&self) -> bool {
        let least_limit = self.max_length.min(self.max_digits).min(self.max_repeats);
        !self.has_limits() || least_limit >= MAX_TOKEN_BYTES && self.splitting != Splitting::English
    }

    /// Whether a token of the [`lossless`](Self::lossless) tokeniser is one of this one's.
    pub(crate) fn keeps(&self, token: &str) -> bool {
        !self.has_limits() || self.within_limits(token) && (token.is_ascii() || self.splitting != Splitting::English)
    }

    /// Writes a word as a token would be written, without splitting it.
    pub(crate) fn normalise(&self, word: &str) -> String {
        if self.own_normalisation() != Normalisation::Nfc {
            let mut word = scripts::compatible(word).into_owned();
            self.make_lowercase(&mut word);
            return word;
        }
        let word = if self.splitting == Splitting::Unicode { word.nfc().collect() } else { word.to_owned() };
        if self.lowercase && self.splitting != Splitting::Identity { word.to_lowercase() } else { word }
    }

    /// Whether punctuation is part of tokens.
    pub(crate) fn takes_tokens_whole(&self) -> bool {
        matches!(self.splitting, Splitting::Identity | Splitting::Whitespace | Splitting::Registered(_))
    }

    pub(crate) fn has_limits(&self) -> bool {
        !self.takes_tokens_whole() && self.splitting != Splitting::Standard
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
        self.for_each_piece(text, |piece| match self.make_token(piece, &mut token) {
            true => emit(&mut token),
            false => dropped += 1,
        });
        dropped
    }

    /// Writes the token that a piece stands for, unless that is over a limit.
    #[inline]
    pub(super) fn make_token(&self, piece: &str, token: &mut String) -> bool {
        if self.has_limits() && !self.within_limits(piece) {
            return false;
        }
        piece.clone_into(token);
        self.make_lowercase(token);
        true
    }

    /// Calls `emit` with each token, before limits and lower-casing. It is not for tokens that are taken whole.
    #[inline]
    pub(super) fn for_each_piece(&self, text: &str, mut emit: impl FnMut(&str)) {
        let mut offer = |piece: &str| {
            if !piece.is_empty() {
                emit(piece);
            }
        };
        if self.splitting == Splitting::Standard {
            return standard::for_each_token(text, offer);
        }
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
                _ if self.normalisation == Normalisation::Nfc => scripts::split_composed(word, &mut offer),
                _ => scripts::split_compatible(word, &mut offer),
            }
        }
    }

    fn for_each_whole_token(&self, text: &str, mut emit: impl FnMut(&mut String)) -> u64 {
        let mut dropped = 0;
        let mut offer = |token: &str| {
            let token = token.trim();
            if token.len() > MAX_TOKEN_BYTES {
                dropped += 1;
            } else if !token.is_empty() {
                emit(&mut self.normalise(token));
            }
        };
        match self.splitting {
            Splitting::Registered(name) => {
                if let Some(tokeniser) = TOKENISERS.get(name) {
                    tokeniser(text, &mut offer);
                }
            }
            Splitting::Whitespace => text.split_whitespace().for_each(offer),
            _ => offer(text),
        }
        dropped
    }

    #[inline]
    fn make_lowercase(&self, token: &mut String) {
        if !self.lowercase {
            return;
        }
        if self.own_normalisation() == Normalisation::Turkic && token.contains('I') {
            *token = token.replace('I', "ı");
        }
        if token.is_ascii() {
            token.make_ascii_lowercase();
        } else if self.splitting == Splitting::Utf {
            *token = token.to_lowercase();
        } else if self.splitting == Splitting::Standard {
            // Java takes each character alone, and gives one for it.
            *token = token.chars().filter_map(|c| c.to_lowercase().next()).collect();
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
        // Vowel marks would take a word of ordinary length over the limit.
        let counts_marks = self.own_normalisation() == Normalisation::Nfc;
        for (index, c) in token.chars().filter(|&c| c.is_ascii() || counts_marks || !is_mark(c)).enumerate() {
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
        assert_eq!(tokens("UnicodeTokeniser", text), "café naïve ab coop");
        assert_eq!(tokens("IdentityTokeniser", " A b "), "A b");
    }

    #[test]
    fn the_standard_tokeniser_keeps_what_unicode_joins() {
        let text = "U.S.A. it's 3.14, 1,000 a_b e-mail a:b x.1 İΣ 東京カタ ไทย ® --";
        assert_eq!(tokens("StandardTokeniser", text), "u.s.a it's 3.14 1,000 a_b e mail a:b x 1 iσ 東 京 カタ ไทย ®");
        let long = tokens("StandardTokeniser", &"a".repeat(600));
        assert_eq!(Vec::from_iter(long.split(' ').map(str::len)), [255, 255, 90]);
    }

    #[test]
    fn scripts_without_spaces_give_pairs_or_words() {
        let text = "東京へGo2年。 학교에 강을 ภาษาไทยน้ำ ﬁsh Acme™ ﾃﾞｰﾀ";
        assert_eq!(
            tokens("UnicodeTokeniser", text),
            "東 東京 京 京へ go2 年 학교 교에 강 강을 ภาษา ภาษาไทย ไทย ไทยน้ำ น้ำ fish acme デー ータ"
        );
        let composed = Tokeniser { normalisation: Normalisation::Nfc, ..Tokeniser::default() };
        assert_eq!(
            composed.tokens("東京へGo2年。 학교에 ไทย ﬁsh").join(" "),
            "東 東京 京 京へ へ go2 年 학교에 ไ ไท ท ทย ย ﬁsh"
        );
    }
}
