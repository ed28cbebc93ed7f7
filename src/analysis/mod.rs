//! Text to terms: a tokeniser, then term filters.
//!
//! [`Analyzer`] is the plain definition. [`TermCache`] gives the same terms much faster, by running
//! it once for each distinct word.

mod cache;
mod exact;
mod krovetz;
mod languages;
mod letters;
mod porter;
mod scripts;
mod standard;
mod term_filter;
mod tokeniser;
mod vocabulary;
mod words;

pub(crate) use cache::TermCache;
pub(crate) use exact::Token;
use foldhash::HashSet;
pub(crate) use languages::{LANGUAGES, Language};
use serde::{Deserialize, Serialize};
use term_filter::TermFilter;
pub(crate) use term_filter::{TERM_FILTERS, register_term_filter};
pub(crate) use tokeniser::{MAX_TOKEN_BYTES, TOKENISERS};
pub use tokeniser::{Normalisation, Splitting, Tokeniser};
pub(crate) use vocabulary::Vocabulary;

use crate::error::{Error, Result, excerpt};
use crate::input;

/// The stop list that applies when the home has none.
pub(crate) const BUILT_IN_STOPWORDS: &str = include_str!("../../share/stopword-list.txt");

/// The 33 words that Lucene, and so Anserini, leaves out of English.
pub(crate) const LUCENE_STOPWORDS: &str = include_str!("../../share/stopwords-lucene.txt");

/// Everything that decides which terms a text has. An index records it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Analysis {
    /// How text is cut into tokens.
    pub tokeniser: Tokeniser,
    /// The names of the term filters, in order: built-in ones, and [registered](crate::register::term_filter) ones.
    #[serde(rename = "stages")]
    pub term_filters: Vec<String>,
    /// Tokens that bypass the term filters.
    pub skip: Vec<String>,
    /// The words that the `Stopwords` filter drops, sorted.
    pub stopwords: Vec<String>,
}

impl Default for Analysis {
    fn default() -> Self {
        let term_filters = vec!["Stopwords".into(), "PorterStemmer".into()];
        Self { term_filters, tokeniser: Tokeniser::default(), ..Self::ready_made() }.with_stop_list(BUILT_IN_STOPWORDS)
    }
}

impl Analysis {
    /// For terms that another program made: text is split at white space, and nothing more is done.
    pub fn ready_made() -> Self {
        let tokeniser = Tokeniser { splitting: Splitting::Whitespace, lowercase: false, ..Tokeniser::default() };
        Self { tokeniser, term_filters: Vec::new(), skip: Vec::new(), stopwords: Vec::new() }
    }

    /// For an index in which records are looked up: words are stemmed, and no token is dropped.
    pub fn keeping_every_token() -> Self {
        Self {
            tokeniser: Tokeniser::default().without_limits(),
            term_filters: vec!["PorterStemmer".into()],
            ..Self::ready_made()
        }
    }

    /// This analysis, with the stop words on the lines of `list`.
    pub fn with_stop_list(mut self, list: &str) -> Self {
        // A word that is not written as tokens are could never match one.
        self.stopwords = input::lines(list).map(|(_, word)| self.tokeniser.normalise(word)).collect();
        self.stopwords.sort_unstable();
        self.stopwords.dedup();
        self
    }

    /// The start of a word, spelled as terms are. It is not stemmed.
    pub(crate) fn normalise_prefix(&self, typed: &str) -> String {
        let mut start = self.tokeniser.normalise(typed);
        if self.term_filters.iter().any(|name| name == term_filter::DIACRITICS) {
            letters::remove_accents(&mut start);
        }
        start
    }

    /// Whether it has the filter that drops stop words.
    pub(crate) fn has_stop_filter(&self) -> bool {
        self.term_filters.iter().any(|name| name == term_filter::STOPWORDS)
    }

    /// Whether it has a filter that is not built in. Such a filter may drop any word, or rewrite it as any other.
    pub(crate) fn has_registered_filter(&self) -> bool {
        self.term_filters.iter().any(|name| !term_filter::is_built_in(name))
    }

    /// The kind and the name of the first of its parts that this program does not have.
    pub(crate) fn missing_part(&self) -> Option<(&'static str, &str)> {
        if let Splitting::Registered(name) = self.tokeniser.splitting
            && TOKENISERS.get(name).is_none()
        {
            return Some(("tokeniser", name));
        }
        let missing = self.term_filters.iter().find(|name| !term_filter::is_known(name))?;
        Some(("term filter", missing))
    }

    /// Whether some words of a text may leave no term.
    pub(crate) fn drops_tokens(&self) -> bool {
        let drops_stop_words = self.has_stop_filter() && !self.stopwords.is_empty();
        drops_stop_words || self.has_registered_filter() || !self.tokeniser.keeps_everything()
    }
}

/// An [`Analysis`], ready to run.
pub(crate) struct Analyzer {
    analysis: Analysis,
    term_filters: Vec<TermFilter>,
    skip: HashSet<String>,
    /// Whether a token that a filter drops becomes an empty term.
    marks_gaps: bool,
}

impl Analyzer {
    /// Fails if the tokeniser or a term filter is unknown.
    pub(crate) fn new(analysis: Analysis) -> Result<Self> {
        if let Some(("tokeniser", name)) = analysis.missing_part() {
            return Err(Error::invalid(format!("there is no tokeniser {}; register it first", excerpt(name))));
        }
        let mut term_filters = Vec::new();
        for name in &analysis.term_filters {
            term_filters.push(TermFilter::named(name, &analysis)?);
        }
        let skip = analysis.skip.iter().cloned().collect();
        Ok(Self { analysis, term_filters, skip, marks_gaps: false })
    }

    pub(crate) fn marking_gaps(self) -> Self {
        Self { marks_gaps: true, ..self }
    }

    /// Whether words with the same term are known to start with the same letter, if it is in ASCII and case is ignored.
    pub(crate) fn keeps_first_letters(&self) -> bool {
        // Some of Snowball's take prefixes off.
        !self.term_filters.iter().any(|filter| matches!(filter, TermFilter::Registered(_) | TermFilter::Snowball(_)))
    }

    /// The settings.
    pub(crate) fn analysis(&self) -> &Analysis {
        &self.analysis
    }

    /// Runs the term filters on a token in place. Returns whether it survives.
    pub(crate) fn filter_term(&self, token: &mut String) -> bool {
        let survives = self.skip.contains(token)
            || self.term_filters.iter().all(|filter| filter.apply(token) && !token.is_empty());
        if !survives && self.marks_gaps {
            token.clear();
        }
        survives || self.marks_gaps
    }

    /// Calls `emit` with each term of `text`. Returns how many tokens the tokeniser's limits dropped.
    pub(crate) fn for_each_term(&self, text: &str, mut emit: impl FnMut(&str)) -> u64 {
        self.analysis.tokeniser.for_each_token(text, |token| {
            if self.filter_term(token) {
                emit(token);
            }
        })
    }

    /// The terms of `text`, in order.
    pub(crate) fn terms(&self, text: &str) -> Vec<String> {
        let mut terms = Vec::new();
        self.for_each_term(text, |term| terms.push(term.into()));
        terms
    }
}
