//! The stages of `termpipelines`.

use foldhash::HashSet;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

use super::{Analysis, porter};
use crate::error::unknown;

const SNOWBALL: &[(&str, Algorithm)] = &[
    ("DanishSnowballStemmer", Algorithm::Danish),
    ("DutchSnowballStemmer", Algorithm::Dutch),
    ("EnglishSnowballStemmer", Algorithm::English),
    ("FinnishSnowballStemmer", Algorithm::Finnish),
    ("FrenchSnowballStemmer", Algorithm::French),
    ("GermanSnowballStemmer", Algorithm::German),
    ("HungarianSnowballStemmer", Algorithm::Hungarian),
    ("ItalianSnowballStemmer", Algorithm::Italian),
    ("NorwegianSnowballStemmer", Algorithm::Norwegian),
    ("PortugueseSnowballStemmer", Algorithm::Portuguese),
    ("RomanianSnowballStemmer", Algorithm::Romanian),
    ("RussianSnowballStemmer", Algorithm::Russian),
    ("SpanishSnowballStemmer", Algorithm::Spanish),
    ("SwedishSnowballStemmer", Algorithm::Swedish),
    ("TurkishSnowballStemmer", Algorithm::Turkish),
];

/// Edits a term in place.
type Rewrite = fn(&mut String);

const REWRITES: &[(&str, Rewrite)] = &[
    ("PorterStemmer", porter::stem),
    ("WeakPorterStemmer", porter::stem_weakly),
    ("RemoveDiacritics", |term| *term = term.nfd().filter(|c| !('\u{300}'..='\u{36f}').contains(c)).collect()),
    ("NoOp", |_| {}),
];

pub(super) enum TermFilter {
    Stop(HashSet<String>),
    Crop(usize),
    Rewrite(Rewrite),
    Snowball(Stemmer),
}

impl TermFilter {
    pub(super) fn named(name: &str, analysis: &Analysis) -> Result<Self, String> {
        if let Some(&(_, rewrite)) = REWRITES.iter().find(|row| row.0 == name) {
            return Ok(Self::Rewrite(rewrite));
        }
        if let Some(&(_, language)) = SNOWBALL.iter().find(|row| row.0 == name) {
            return Ok(Self::Snowball(Stemmer::create(language)));
        }
        match name {
            "Stopwords" => Ok(Self::Stop(analysis.stopwords.iter().cloned().collect())),
            "CropTerm" => Ok(Self::Crop(analysis.tokeniser.max_length)),
            _ => {
                let others = REWRITES.iter().map(|row| row.0).chain(SNOWBALL.iter().map(|row| row.0));
                Err(unknown("stage", name, ["Stopwords", "CropTerm"].into_iter().chain(others)))
            }
        }
    }

    /// Returns whether the term survives.
    pub(super) fn apply(&self, term: &mut String) -> bool {
        match self {
            Self::Stop(words) => return !words.contains(term),
            Self::Crop(length) => term.truncate(term.char_indices().nth(*length).map_or(term.len(), |(at, _)| at)),
            Self::Rewrite(rewrite) => rewrite(term),
            Self::Snowball(stemmer) => *term = stemmer.stem(term).into_owned(),
        }
        true
    }
}
