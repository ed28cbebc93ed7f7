//! Text to terms: a tokeniser, then a pipeline of stages.
//!
//! [`Analyzer`] is the plain definition. [`TermCache`] gives the same terms much faster, by running
//! it once for each distinct word.
//!
//! ```
//! use patterdale::analysis::{Analysis, Analyzer};
//!
//! let analyzer = Analyzer::new(Analysis::default())?;
//! assert_eq!(analyzer.terms("The Running Dogs"), ["run", "dog"]);
//! # Ok::<(), patterdale::Error>(())
//! ```

mod cache;
mod exact;
mod porter;
mod stage;
mod tokeniser;
mod vocabulary;
mod words;

pub use cache::TermCache;
pub(crate) use exact::Token;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use stage::TermFilter;
pub use tokeniser::{MAX_TOKEN_BYTES, Splitting, Tokeniser};
pub use vocabulary::Vocabulary;

use crate::error::{Error, Result};
use crate::input;

/// The stop list that applies when the home has none.
pub const BUILT_IN_STOPWORDS: &str = include_str!("../../share/stopword-list.txt");

/// Everything that decides which terms a text has. An index records it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Analysis {
    /// How text is cut into tokens.
    pub tokeniser: Tokeniser,
    /// The names of the stages, in order.
    pub stages: Vec<String>,
    /// Tokens that bypass the stages.
    pub skip: Vec<String>,
    /// The words that the `Stopwords` stage drops, sorted.
    pub stopwords: Vec<String>,
}

impl Default for Analysis {
    fn default() -> Self {
        let stages = vec!["Stopwords".into(), "PorterStemmer".into()];
        Self { stages, tokeniser: Tokeniser::default(), ..Self::ready_made() }.with_stop_list(BUILT_IN_STOPWORDS)
    }
}

impl Analysis {
    /// For terms that another program made: text is split at white space, and nothing more is done.
    pub fn ready_made() -> Self {
        let tokeniser = Tokeniser { splitting: Splitting::Whitespace, lowercase: false, ..Tokeniser::default() };
        Self { tokeniser, stages: Vec::new(), skip: Vec::new(), stopwords: Vec::new() }
    }

    /// For an index in which records are looked up: words are stemmed, and no token is dropped.
    pub fn keeping_every_token() -> Self {
        Self {
            tokeniser: Tokeniser::default().without_limits(),
            stages: vec!["PorterStemmer".into()],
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

    /// Whether it has the stage that drops stop words.
    pub fn has_stop_stage(&self) -> bool {
        self.stages.iter().any(|stage| stage == "Stopwords")
    }

    /// Whether some words of a text may leave no term.
    pub(crate) fn drops_tokens(&self) -> bool {
        self.has_stop_stage() && !self.stopwords.is_empty() || !self.tokeniser.keeps_everything()
    }
}

/// An [`Analysis`], ready to run.
pub struct Analyzer {
    analysis: Analysis,
    stages: Vec<TermFilter>,
    skip: HashSet<String>,
}

impl Analyzer {
    /// Fails if a stage is unknown.
    pub fn new(analysis: Analysis) -> Result<Self> {
        let stages = analysis.stages.iter().map(|name| TermFilter::named(name, &analysis)).collect::<Result<_, _>>();
        let stages = stages.map_err(|problem| Error::invalid(format!("termpipelines: {problem}")))?;
        Ok(Self { stages, skip: analysis.skip.iter().cloned().collect(), analysis })
    }

    /// The settings.
    pub fn analysis(&self) -> &Analysis {
        &self.analysis
    }

    /// Runs the stages on a token in place. Returns whether it survives.
    pub fn apply_stages(&self, token: &mut String) -> bool {
        self.skip.contains(token) || self.stages.iter().all(|stage| stage.apply(token) && !token.is_empty())
    }

    /// Calls `emit` with each term of `text`. Returns how many tokens the tokeniser's limits dropped.
    pub fn for_each_term(&self, text: &str, mut emit: impl FnMut(&str)) -> u64 {
        self.analysis.tokeniser.for_each_token(text, |token| {
            if self.apply_stages(token) {
                emit(token);
            }
        })
    }

    /// The terms of `text`, in order.
    pub fn terms(&self, text: &str) -> Vec<String> {
        let mut terms = Vec::new();
        self.for_each_term(text, |term| terms.push(term.into()));
        terms
    }
}
