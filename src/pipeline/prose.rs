//! A topic as a neural model is to read it.

use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::index::Index;
use crate::query::{Operator, ParsedQuery, Requirement, Syntax};
use crate::topics::Topic;

fn add_words<'a>(operator: &'a Operator, index: &Index, words: &mut Vec<&'a str>) {
    match operator {
        // That is a control.
        Operator::Word { field: Some(name), .. } if index.schema().field_named(name).is_none() => {}
        Operator::Word { text, .. } | Operator::Prefix(text) | Operator::Fuzzy(text, _) => words.push(text),
        _ => operator.members().iter().for_each(|member| add_words(member, index, words)),
    }
}

/// The topic's text, without the operators and the forbidden words of the classic language.
pub(super) fn prose(topic: &Topic, index: &Index) -> Result<String> {
    let not_text = || {
        Error::invalid(
            "an encoder or a re-ranker reads text, and not terms or operators; give it the query as it was asked, before any rewriting",
        )
    };
    match topic.syntax {
        Syntax::Plain | Syntax::Solr => return Ok(topic.text.clone()),
        Syntax::Weighted | Syntax::Matchop => return Err(not_text()),
        Syntax::Classic => {}
    }
    let parsed = ParsedQuery::parse(&topic.text, Syntax::Classic, &Analysis::ready_made().tokeniser, &[])?;
    if parsed.is_analysed {
        return Err(not_text());
    }
    let mut words = Vec::new();
    for entry in parsed.entries.iter().filter(|entry| entry.requirement != Requirement::Forbidden) {
        add_words(&entry.operator, index, &mut words);
    }
    Ok(words.join(" "))
}
