//! Looks up the words of an operator in the lexicon.

use std::sync::OnceLock;

use levenshtein_automata::LevenshteinAutomatonBuilder;

use super::Node;
use crate::error::Result;
use crate::index::{Index, Term};
use crate::query::{Fuzziness, Operator};

/// Finds a term, or gives a stand-in for one that the index lacks.
pub(crate) type LookUp<'a> = &'a dyn Fn(&str) -> Result<Option<Term>>;

/// A term may usually be one edit away for each so many of its characters, up to a limit.
const CHARACTERS_PER_EDIT: usize = 3;
const MOST_USUAL_EDITS: usize = 2;
/// An automaton for a longer word is slower to build than the lexicon is to read.
const LONGEST_FOR_AUTOMATON: usize = 64;

fn is_near(word: &str, term: &str, fuzziness: Fuzziness) -> bool {
    let length = term.chars().count();
    let edits = fuzziness.edits.unwrap_or((length / CHARACTERS_PER_EDIT).min(MOST_USUAL_EDITS));
    length.abs_diff(word.chars().count()) <= edits && strsim::levenshtein(word, term) <= edits
}

/// The terms with a prefix that are within so many edits of `word`, and perhaps others.
fn candidates(index: &Index, word: &str, prefix: &str, edits: usize) -> Result<Vec<String>> {
    static BUILDERS: [OnceLock<LevenshteinAutomatonBuilder>; MOST_USUAL_EDITS + 1] = [const { OnceLock::new() }; _];
    match BUILDERS.get(edits) {
        Some(builder) if word.len() <= LONGEST_FOR_AUTOMATON => {
            let builder = builder.get_or_init(|| LevenshteinAutomatonBuilder::new(edits as u8, false));
            index.find_accepted_terms(prefix, &builder.build_dfa(word))
        }
        _ => index.find_terms(prefix),
    }
}

/// The terms near `word`. If only so many are wanted, the nearest are kept, and of those the first in byte order.
fn near_terms(index: &Index, word: &str, fuzziness: Fuzziness) -> Result<Vec<String>> {
    let prefix: String = word.chars().take(fuzziness.prefix_length).collect();
    let mut terms = candidates(index, word, &prefix, fuzziness.edits.unwrap_or(MOST_USUAL_EDITS))?;
    terms.retain(|term| is_near(word, term, fuzziness));
    // The word itself was indexed as its stem, which may be any number of edits away.
    let mut stem = word.to_owned();
    if index.analyzer().filter_term(&mut stem) && !terms.contains(&stem) && index.term(&stem)?.is_some() {
        terms.push(stem.clone());
    }
    if let Some(most) = fuzziness.max_terms {
        terms.sort_by_cached_key(|term| (term != word, *term != stem, strsim::levenshtein(word, term)));
        terms.truncate(most);
    }
    Ok(terms)
}

/// `None` if the operator can match nothing, for want of a term.
pub(crate) fn resolve(index: &Index, operator: &Operator) -> Result<Option<Node>> {
    resolve_with(index, operator, &|term| index.term(term))
}

pub(crate) fn resolve_with(index: &Index, operator: &Operator, look_up: LookUp) -> Result<Option<Node>> {
    let each = |members: &[Operator]| {
        members.iter().map(|member| resolve_with(index, member, look_up)).collect::<Result<Vec<_>>>()
    };
    let any = |members: &[Operator]| {
        let found: Vec<Node> = each(members)?.into_iter().flatten().collect();
        Ok(if found.is_empty() { None } else { Some(Node::Any(found)) })
    };
    let any_term = |terms: Vec<String>| any(&terms.into_iter().map(Operator::word).collect::<Vec<_>>());
    let all = |members: &[Operator]| each(members).map(|found| found.into_iter().collect::<Option<Vec<_>>>());
    match operator {
        Operator::Word { text, field } => {
            let field = field.as_deref().map(|name| index.field(name)).transpose()?;
            Ok(look_up(text)?.map(|term| Node::Term { text: text.clone(), term, field }))
        }
        Operator::Synonyms(members) => any(members),
        Operator::Prefix(prefix) => {
            let node = |(text, term)| Node::Term { text, term, field: None };
            let found = index.terms_with_prefix(prefix).map(|found| found.map(node)).collect::<Result<Vec<_>>>()?;
            Ok(if found.is_empty() { None } else { Some(Node::Any(found)) })
        }
        Operator::Fuzzy(word, fuzziness) => any_term(near_terms(index, word, *fuzziness)?),
        Operator::All(members) => Ok(all(members)?.map(Node::All)),
        Operator::Ordered(width, members) => {
            Ok(all(members)?.map(|members| Node::Window { ordered: true, width: *width, members }))
        }
        Operator::Unordered(width, members) => {
            Ok(all(members)?.map(|members| Node::Window { ordered: false, width: *width, members }))
        }
    }
}
