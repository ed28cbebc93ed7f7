//! Queries as PyTerrier's transformers hand them to each other.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;

use super::entry::{Entry, Operator, Requirement};
use super::{ParsedQuery, Syntax};
use crate::analysis::Tokeniser;
use crate::error::{Error, Result};

/// It starts a query whose words are terms already.
pub(crate) const ANALYSED: &str = "applypipeline:off";

impl Syntax {
    /// This syntax, unless the text is a [`rewritten`] query.
    pub(crate) fn unless_rewritten(self, text: &str) -> Self {
        let is_rewritten = text.trim_start().starts_with(ANALYSED);
        // Matchop may have no operator to be known by, as `a.TITLE` has none. But it never has a `^`.
        let is_matchop = self == Self::Matchop && !text.contains('^');
        if is_rewritten && !is_matchop { Self::guess(text) } else { self }
    }

    /// The syntax in which PyTerrier's Terrier would read a text: punctuation makes it plain, unless it has weights.
    pub(crate) fn guess(text: &str) -> Self {
        static MATCHOP: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"#(combine|tag|syn|band|prefix|fuzzy|base64|uw[0-9]*|ow[0-9]+|[0-9]+)(:[^ ()]*)?\(")
                .expect("it is a constant")
        });
        let has_weight = text.split('^').skip(1).any(|after| after.starts_with(|c: char| c.is_ascii_digit()));
        let has_only_colons =
            text.contains(':') && !text.contains(|c: char| c.is_ascii_punctuation() && c != ':' && c != '_');
        if text.contains('#') && MATCHOP.is_match(text) {
            Self::Matchop
        } else if has_weight || has_only_colons || text.trim_start().starts_with(ANALYSED) {
            Self::Classic
        } else {
            Self::Plain
        }
    }
}

fn as_matchop(entry: &Entry) -> String {
    let requirement = match entry.requirement {
        Requirement::Optional => "",
        Requirement::Required => ":req=true",
        Requirement::Forbidden => ":req=false",
    };
    let options = entry
        .model
        .iter()
        .map(|model| format!(":wmodel={model}"))
        .chain(entry.tags.iter().map(|tag| format!(":tag={tag}")));
    let operator = match &entry.operator {
        Operator::Word { text, field: None } if !text.chars().all(char::is_alphanumeric) => {
            format!("#base64({})", BASE64_STANDARD.encode(text))
        }
        other => other.to_string(),
    };
    format!("#combine:0={}{requirement}{}({operator})", entry.weight, String::from_iter(options))
}

/// Analysed entries as a text that [`Syntax::guess`] reads back as the same entries.
pub(crate) fn rewritten(entries: &[Entry], tokeniser: &Tokeniser) -> Result<String> {
    let as_classic = |entry: &Entry| format!("{}{}^{}", entry.requirement.sign(), entry.operator, entry.weight);
    let is_same = |(read, entry): (&Entry, &Entry)| Entry { emphasis: entry.emphasis, ..read.clone() } == *entry;
    let reads_back = |text: &String| {
        let parsed = ParsedQuery::parse(text, Syntax::guess(text), tokeniser, &[]);
        parsed.is_ok_and(|parsed| {
            parsed.entries.len() == entries.len() && parsed.entries.iter().zip(entries).all(is_same)
        })
    };
    let writers: [&dyn Fn(&Entry) -> String; 2] = [&as_classic, &as_matchop];
    let mut texts = writers
        .into_iter()
        .map(|write| entries.iter().fold(ANALYSED.to_owned(), |text, entry| text + " " + &write(entry)));
    texts.find(reads_back).ok_or_else(|| {
        Error::invalid("the expanded query cannot be written as text; give the retriever feedback=… instead")
    })
}
