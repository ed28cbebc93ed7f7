//! A clause on a collection's field of text. It matches and scores as in Solr, by the field's own analysis and terms.

use super::MAX_CLAUSES;
use super::syntax::ClauseValue;
use crate::document::catalog::TextAnalysis;
use crate::document::field_terms;
use crate::error::{Error, Result, excerpt};
use crate::query::{Condition, Operator, Spacing};

/// The most phrases that the synonyms in one may stand for.
const MOST_VARIANTS: usize = 64;

/// A word of a clause.
struct QueryWord {
    /// How many words come before it, with those that are dropped.
    position: u32,
    /// Its term, or those of its synonyms.
    terms: Vec<String>,
}

impl QueryWord {
    fn condition(&self) -> Condition {
        Condition::any_of(self.terms.iter().map(|term| Condition::Term { text: term.clone(), field: None }))
    }

    fn operator(&self) -> Operator {
        match &self.terms[..] {
            [only] => Operator::word(only.clone()),
            several => Operator::Synonyms(several.iter().cloned().map(Operator::word).collect()),
        }
    }
}

/// How a clause's matches score.
pub(super) enum TextScoring {
    /// Each of these does, wherever it occurs.
    Anywhere(Vec<Operator>),
    /// Each of these does, in the documents that match.
    InMatches(Vec<Operator>),
    Constant,
}

pub(super) struct FieldQuery<'a> {
    pub(super) name: &'a str,
    pub(super) text: &'a TextAnalysis,
}

impl FieldQuery<'_> {
    fn words(&self, typed: &str) -> Result<Vec<QueryWord>> {
        let analyzer = &self.text.analyzer;
        let tokens = analyzer.analysis().tokeniser.tokens(typed);
        if tokens.len() > MAX_CLAUSES {
            return Err(Error::invalid(format!("a clause has more than {MAX_CLAUSES} words; shorten it")));
        }
        let mut words = Vec::new();
        for (position, token) in (0..).zip(tokens) {
            let mut terms = match self.text.synonyms.get(&token) {
                Some(none) if none.is_empty() => {
                    let token = excerpt(&token);
                    return Err(Error::invalid(format!(
                        "'{token}' is in a synonym of several words, and those are not supported; remove the rule"
                    )));
                }
                Some(synonyms) => synonyms.clone(),
                None => vec![token],
            };
            terms.retain_mut(|term| analyzer.filter_term(term) && !term.is_empty());
            terms.sort_unstable();
            terms.dedup();
            if !terms.is_empty() {
                words.push(QueryWord {
                    position,
                    terms: terms.iter().map(|term| field_terms::term(self.name, term)).collect(),
                });
            }
        }
        Ok(words)
    }

    /// Whether analysis leaves nothing of a value. Solr then reads the query as if the clause were not there.
    pub(super) fn is_void(&self, value: &ClauseValue) -> bool {
        matches!(value, ClauseValue::Word(typed) | ClauseValue::Phrase(typed, _) if self.words(typed).is_ok_and(|words| words.is_empty()))
    }

    fn phrase(&self, words: &[QueryWord], slop: u32) -> Result<(Condition, TextScoring)> {
        let offsets = Vec::from_iter(words.iter().map(|word| word.position - words[0].position));
        let mut variants = vec![Vec::new()];
        for word in words {
            let longer = |start: &Vec<String>| {
                Vec::from_iter(word.terms.iter().map(|term| [&start[..], std::slice::from_ref(term)].concat()))
            };
            variants = variants.iter().flat_map(longer).collect();
            if variants.len() > MOST_VARIANTS {
                return Err(Error::invalid(format!(
                    "synonyms make more than {MOST_VARIANTS} phrases of one; shorten it"
                )));
            }
        }
        let operators = words.iter().map(QueryWord::operator).collect();
        let is_plain = slop == 0 && variants.len() == 1 && offsets.last() == Some(&(words.len() as u32 - 1));
        let scoring = if is_plain {
            TextScoring::Anywhere(vec![Operator::Ordered(1, operators)])
        } else {
            TextScoring::InMatches(operators)
        };
        let phrase = |terms: Vec<String>| Condition::Phrase {
            spacing: Spacing::new(terms.iter(), slop).with_offsets(offsets.clone()),
            terms,
        };
        Ok((Condition::any_of(variants.into_iter().map(phrase)), scoring))
    }

    /// What was typed as one word may be several, as `PO-7731905` is. `joining` says how those go together.
    pub(super) fn resolve(&self, value: &ClauseValue, joining: Joining) -> Result<(Condition, TextScoring)> {
        let (words, slop) = match value {
            ClauseValue::Word(typed) => (self.words(typed)?, (joining == Joining::Phrase).then_some(0)),
            ClauseValue::Phrase(typed, slop) => (self.words(typed)?, Some(*slop)),
            ClauseValue::Prefix(typed) => {
                let start = field_terms::term(self.name, &self.text.analyzer.analysis().normalise_prefix(typed));
                return Ok((Condition::Prefix { start, field: None }, TextScoring::Constant));
            }
            _ if value.is_any() => {
                let text = field_terms::length_term(self.name);
                return Ok((Condition::Term { text, field: None }, TextScoring::Constant));
            }
            _ => {
                return Err(Error::invalid(format!(
                    "the field {} is text, which has no ranges; use a string",
                    excerpt(self.name)
                )));
            }
        };
        if let Some(slop) = slop.filter(|_| words.len() > 1) {
            return self.phrase(&words, slop);
        }
        let operators = words.iter().map(QueryWord::operator).collect();
        let conditions = words.iter().map(QueryWord::condition).collect();
        Ok(match joining {
            Joining::All if words.len() > 1 => (Condition::And(conditions), TextScoring::InMatches(operators)),
            _ => (Condition::Or(conditions), TextScoring::Anywhere(operators)),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Joining {
    Any,
    All,
    Phrase,
}
