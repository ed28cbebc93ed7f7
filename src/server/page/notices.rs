//! What became of a query's words. The query languages pass over these things in silence, so that prose still works.

use crate::error::{Result, excerpt};
use crate::index::Index;
use crate::query::{Entry, Operator, ParsedQuery, Requirement, Syntax, has_unpaired_quote};
use crate::topics::Topic;

/// A query's single words, as they were typed.
#[derive(Default)]
struct WordFates<'a> {
    stopped: Vec<&'a str>,
    /// Those that no document has.
    unknown: Vec<&'a str>,
    /// The entries that are left once stop words are gone.
    kept: Vec<&'a Entry>,
}

fn fates<'a>(index: &Index, parsed: &'a ParsedQuery) -> Result<WordFates<'a>> {
    let is_stopped = |word: &String| !parsed.is_analysed && !index.analyzer().filter_term(&mut word.clone());
    let mut fates = WordFates::default();
    for entry in &parsed.entries {
        match &entry.operator {
            Operator::Word { text, .. } if is_stopped(text) => fates.stopped.push(text),
            Operator::Word { text, .. } => {
                let mut term = text.clone();
                if !parsed.is_analysed {
                    index.analyzer().filter_term(&mut term);
                }
                if index.term(&term)?.is_none() {
                    fates.unknown.push(text);
                }
                fates.kept.push(entry);
            }
            window if window.is_window() => {
                let is_gone = |member: &Operator| matches!(member, Operator::Word { text, .. } if is_stopped(text));
                if !window.members().iter().all(is_gone) {
                    fates.kept.push(entry);
                }
            }
            _ => fates.kept.push(entry),
        }
    }
    Ok(fates)
}

/// The words that the tokeniser drops, as it did in the documents.
fn dropped_words<'a>(index: &Index, topic: &'a Topic) -> Vec<&'a str> {
    if !matches!(topic.syntax, Syntax::Plain | Syntax::Classic) {
        return Vec::new();
    }
    let tokeniser = &index.schema().analysis.tokeniser;
    let is_dropped = |word: &&str| word.contains(char::is_alphanumeric) && tokeniser.tokens(word).is_empty();
    topic.text.split_whitespace().filter(is_dropped).collect()
}

fn listed(words: &[&str]) -> String {
    excerpt(&words.join(", "))
}

/// What the user should know of how a query was read.
#[derive(Default)]
pub(super) struct QueryNotices {
    /// Sentences about what was probably not meant.
    pub(super) warnings: Vec<String>,
    /// The stop words that were left out. Most queries have some, so they are no warning.
    pub(super) stop_words: String,
}

/// `controls` are those that its text may set.
pub(super) fn about_query(
    index: &Index,
    topic: &Topic,
    controls: &[String],
    found_nothing: bool,
) -> Result<QueryNotices> {
    let parsed = ParsedQuery::parse(&topic.text, topic.syntax, &index.schema().analysis.tokeniser, controls)?;
    let WordFates { stopped, unknown, kept } = fates(index, &parsed)?;
    let dropped = dropped_words(index, topic);

    let mut warnings = Vec::new();
    if topic.syntax == Syntax::Classic && has_unpaired_quote(&topic.text) {
        warnings.push(
            "A quotation mark is not closed, so it was ignored. To search for a phrase, put a mark at each end.".into(),
        );
    }
    if !dropped.is_empty() {
        warnings.push(format!(
            "This index leaves out words that are very long, or have many digits or repeated letters: {}.",
            listed(&dropped)
        ));
    }
    if kept.is_empty() && !stopped.is_empty() {
        let words = listed(&stopped);
        warnings
            .push(format!("The query has only stop words, which this index leaves out: {words}. Add a rarer word."));
    } else if kept.is_empty() && dropped.is_empty() {
        warnings.push("The query has no word to search for.".into());
    }
    if !unknown.is_empty() {
        warnings.push(format!("Not in any document: {}.", listed(&unknown)));
    }
    if !kept.is_empty() && kept.iter().all(|entry| entry.requirement == Requirement::Forbidden) {
        warnings.push("The query only excludes words. Add one to search for.".into());
    } else if found_nothing && kept.iter().any(|entry| entry.requirement == Requirement::Required) {
        warnings.push("A document must have every phrase, and every word that has a + before it.".into());
    }
    Ok(QueryNotices { warnings, stop_words: listed(&stopped) })
}
