//! Term filters: the steps after the tokeniser, each of which may rewrite a term or drop it.

use std::sync::{Arc, LazyLock};

use foldhash::HashSet;
use rust_stemmers::{Algorithm, Stemmer};

use super::languages::{LANGUAGES, Language};
use super::{Analysis, MAX_TOKEN_BYTES, Normalisation, krovetz, letters, porter};
use crate::error::{Error, Result, unknown};
use crate::registry::{Registry, lasting};

pub(super) const STOPWORDS: &str = "Stopwords";
const CROP: &str = "CropTerm";
pub(super) const DIACRITICS: &str = "RemoveDiacritics";

/// Terrier's names, with an early Snowball. An index records only the name, so these stems must never change.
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

/// Snowball 3, under names such as `GermanStemmer`.
static STEMMERS: LazyLock<Vec<(&str, frostem::Algorithm)>> = LazyLock::new(|| {
    let named = |language: &Language| Some((lasting(&format!("{}Stemmer", language.name)), language.snowball()?));
    LANGUAGES.iter().filter_map(named).collect()
});

/// Edits a term in place.
type Rewrite = fn(&mut String);

const REWRITES: &[(&str, Rewrite)] = &[
    ("PorterStemmer", porter::stem),
    ("WeakPorterStemmer", porter::stem_weakly),
    ("KrovetzStemmer", krovetz::stem),
    ("EnglishPossessive", remove_possessive),
    (DIACRITICS, letters::remove_diacritics),
    ("ArabicNormaliser", letters::normalise_arabic),
    ("ArabicLightStemmer", letters::stem_arabic_lightly),
    ("CyrillicNormaliser", letters::normalise_cyrillic),
    ("RomanianNormaliser", letters::normalise_romanian),
    ("FirstFiveLetters", letters::keep_five_letters),
    ("HindiNormaliser", letters::normalise_hindi),
    ("PersianNormaliser", letters::normalise_persian),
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
    [STOPWORDS, CROP].into_iter().chain(rewrites).chain(stemmers).chain(STEMMERS.iter().map(|&(name, _)| name))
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

fn crop(term: &mut String, characters: usize) {
    if let Some((end, _)) = term.char_indices().nth(characters) {
        term.truncate(end);
    }
}

pub(super) enum TermFilter {
    Stop(HashSet<String>),
    Crop(usize),
    Rewrite(Rewrite),
    EarlySnowball(Stemmer),
    Snowball(frostem::Stemmer),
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
        if name == DIACRITICS && analysis.tokeniser.own_normalisation() == Normalisation::Nfc {
            return Ok(Self::Rewrite(letters::remove_accents));
        }
        if let Some(&(_, rewrite)) = REWRITES.iter().find(|&&(known, _)| known == name) {
            return Ok(Self::Rewrite(rewrite));
        }
        if let Some(&(_, language)) = SNOWBALL.iter().find(|&&(known, _)| known == name) {
            return Ok(Self::EarlySnowball(Stemmer::create(language)));
        }
        if let Some(&(_, language)) = STEMMERS.iter().find(|&&(known, _)| known == name) {
            return Ok(Self::Snowball(frostem::Stemmer::new(language)));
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
            Self::EarlySnowball(stemmer) => *term = stemmer.stem(term).into_owned(),
            Self::Snowball(stemmer) => *term = stemmer.stem(term).into_owned(),
            Self::Registered(filter) => return filter(term) && term.len() <= MAX_TOKEN_BYTES,
        }
        true
    }
}
