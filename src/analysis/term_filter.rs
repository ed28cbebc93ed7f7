//! Term filters: the steps after the tokeniser, each of which may rewrite a term or drop it.

use std::sync::Arc;

use foldhash::HashSet;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

use super::{Analysis, MAX_TOKEN_BYTES, krovetz, porter};
use crate::error::{Error, Result, unknown};
use crate::registry::Registry;

pub(super) const STOPWORDS: &str = "Stopwords";
const CROP: &str = "CropTerm";

/// An index records only the name, so these stems must never change. Later versions of Snowball give other stems.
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
    ("KrovetzStemmer", krovetz::stem),
    ("EnglishPossessive", remove_possessive),
    ("RemoveDiacritics", remove_diacritics),
    ("NoOp", |_| {}),
];

/// Edits a term in place, and returns whether it survives.
type RegisteredFilter = Arc<dyn Fn(&mut String) -> bool + Send + Sync>;

pub(crate) static TERM_FILTERS: Registry<RegisteredFilter> = Registry::new("term filter");

pub(crate) fn register_term_filter(name: &'static str, filter: RegisteredFilter) -> Result<()> {
    TERM_FILTERS.add(name, filter, built_in_names())
}

fn built_in_names() -> impl Iterator<Item = &'static str> {
    let rewrites = REWRITES.iter().map(|&(name, _)| name);
    let stemmers = SNOWBALL.iter().map(|&(name, _)| name);
    [STOPWORDS, CROP].into_iter().chain(rewrites).chain(stemmers)
}

pub(super) fn is_built_in(name: &str) -> bool {
    built_in_names().any(|built_in| built_in == name)
}

pub(super) fn is_known(name: &str) -> bool {
    is_built_in(name) || TERM_FILTERS.get(name).is_some()
}

fn remove_possessive(term: &mut String) {
    if let Some(owner) = term.strip_suffix(['s', 'S']).and_then(|rest| rest.strip_suffix(['\'', '’', '＇'])) {
        term.truncate(owner.len());
    }
}

fn remove_diacritics(term: &mut String) {
    let combining_marks = '\u{300}'..='\u{36f}';
    *term = term.nfd().filter(|c| !combining_marks.contains(c)).collect();
}

fn crop(term: &mut String, characters: usize) {
    if let Some((end, _)) = term.char_indices().nth(characters) {
        term.truncate(end);
    }
}

pub(super) enum TermFilter {
    Stop(HashSet<String>),
    Crop(usize),
    Rewrite(Rewrite),
    Snowball(Stemmer),
    Registered(RegisteredFilter),
}

impl TermFilter {
    pub(super) fn named(name: &str, analysis: &Analysis) -> Result<Self> {
        if name == STOPWORDS {
            return Ok(Self::Stop(analysis.stopwords.iter().cloned().collect()));
        }
        if name == CROP {
            return Ok(Self::Crop(analysis.tokeniser.max_length));
        }
        if let Some(&(_, rewrite)) = REWRITES.iter().find(|&&(known, _)| known == name) {
            return Ok(Self::Rewrite(rewrite));
        }
        if let Some(&(_, language)) = SNOWBALL.iter().find(|&&(known, _)| known == name) {
            return Ok(Self::Snowball(Stemmer::create(language)));
        }
        if let Some(filter) = TERM_FILTERS.get(name) {
            return Ok(Self::Registered(filter));
        }
        let mut known: Vec<&str> = built_in_names().collect();
        known.extend(TERM_FILTERS.names());
        Err(Error::invalid(unknown("term filter", name, known)))
    }

    /// Returns whether the term survives.
    pub(super) fn apply(&self, term: &mut String) -> bool {
        match self {
            Self::Stop(words) => return !words.contains(term),
            Self::Crop(characters) => crop(term, *characters),
            Self::Rewrite(rewrite) => rewrite(term),
            Self::Snowball(stemmer) => *term = stemmer.stem(term).into_owned(),
            Self::Registered(filter) => return filter(term) && term.len() <= MAX_TOKEN_BYTES,
        }
        true
    }
}
