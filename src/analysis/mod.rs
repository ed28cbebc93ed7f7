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
mod porter;
mod stage;
mod tokeniser;
mod vocabulary;
mod words;

pub use cache::TermCache;
use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use stage::Stage;
pub use tokeniser::{MAX_TOKEN_BYTES, Splitting, Tokeniser};
pub use vocabulary::Vocabulary;

use crate::config::{Home, Properties, keys, short_name};
use crate::error::{Error, Result};
use crate::store::input;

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
        Self::with_stop_list(&Properties::default(), BUILT_IN_STOPWORDS).expect("the defaults are valid")
    }
}

impl Analysis {
    /// For terms that another program made: text is split at white space, and nothing more is done.
    pub fn ready_made() -> Self {
        let tokeniser = Tokeniser { splitting: Splitting::Whitespace, lowercase: false, ..Self::default().tokeniser };
        Self { tokeniser, stages: Vec::new(), skip: Vec::new(), stopwords: Vec::new() }
    }

    /// The analysis that a home's properties ask for.
    pub fn configured(home: &Home) -> Result<Self> {
        let properties = &home.properties;
        if !properties.get(&keys::PIPELINE).iter().any(|stage| short_name(stage) == "Stopwords") {
            return Self::with_stop_list(properties, "");
        }
        let named = properties.get(&keys::STOPWORDS);
        let usual = home.in_share("stopword-list.txt");
        // Terrier's own settings name its list in this way.
        if named.is_empty() || named == ["resource:/stopword-list.txt"] {
            let list = if usual.exists() { &input::read_text(&usual, encoding_rs::UTF_8)? } else { BUILT_IN_STOPWORDS };
            return Self::with_stop_list(properties, list);
        }
        let read = |name: &String| input::read_text(&home.in_share(name), properties.get(&keys::TEXT_ENCODING));
        Self::with_stop_list(properties, &named.iter().map(read).collect::<Result<Vec<_>>>()?.join("\n"))
    }

    /// The analysis that `properties` ask for, with the stop words on the lines of `list`.
    pub fn with_stop_list(properties: &Properties, list: &str) -> Result<Self> {
        let tokeniser = Tokeniser::configured(properties)?;
        // A word that is not written as tokens are could never match one.
        let as_token = |word: &str| tokeniser.normalise(word);
        let mut stopwords: Vec<String> = input::lines(list).map(|(_, word)| as_token(word)).collect();
        stopwords.sort_unstable();
        stopwords.dedup();
        let stages = properties.get(&keys::PIPELINE).iter().map(|stage| short_name(stage).into()).collect();
        let skip = properties.get(&keys::PIPELINE_SKIP).iter().map(|word| as_token(word)).collect();
        Ok(Self { tokeniser, stages, skip, stopwords })
    }
}

/// An [`Analysis`], ready to run.
pub struct Analyzer {
    analysis: Analysis,
    stages: Vec<Stage>,
    skip: HashSet<String>,
}

impl Analyzer {
    /// Fails if a stage is unknown.
    pub fn new(analysis: Analysis) -> Result<Self> {
        let stages = analysis.stages.iter().map(|name| Stage::named(name, &analysis)).collect::<Result<_, _>>();
        let stages = stages.map_err(|problem| Error::invalid(format!("{}: {problem}", keys::PIPELINE.name)))?;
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
