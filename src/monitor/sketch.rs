//! What a stored query demands of a document's terms and dropped words, as a few words that can be checked without following a pointer.

use foldhash::HashMap;

use super::document::dropped_key;
use crate::query::{Condition, Pattern};
use crate::segment::DocSet;

/// A literal is a term's number, shifted past these flags.
const NEGATED: u32 = 1;
const ENDS_CLAUSE: u32 = 2;
const FLAG_BITS: u32 = 2;
/// A sketch is copied to each place where its query is filed, so it must be short.
const MAX_LITERALS: usize = 32;

/// Clauses that every match meets, each by one of its literals. The default demands nothing.
#[derive(Default)]
pub(super) struct Sketch {
    clauses: Vec<Vec<u32>>,
    /// Whether all that meets them is a match.
    is_exact: bool,
}

impl Sketch {
    /// New terms are numbered in `terms`.
    pub(super) fn of(condition: &Condition, terms: &mut HashMap<String, u32>) -> Self {
        let mut clause = |term: &String| {
            let next = terms.len() as u32;
            vec![*terms.entry(term.clone()).or_insert(next) << FLAG_BITS]
        };
        let sketch = match condition {
            Condition::Term { text, field } => Self { clauses: vec![clause(text)], is_exact: field.is_none() },
            Condition::Phrase { terms: own, .. } => Self { clauses: own.iter().map(clause).collect(), is_exact: false },
            Condition::Checked(candidates, check) => {
                let pattern = check.pattern_anywhere();
                let dropped = pattern.into_iter().flat_map(Pattern::dropped_words);
                let words = Self {
                    clauses: dropped.map(|word| clause(&dropped_key(word))).collect(),
                    is_exact: pattern.is_some_and(Pattern::is_one_dropped_word),
                };
                Self::all(vec![words, Self::of(candidates, terms)])
            }
            Condition::All => Self { clauses: Vec::new(), is_exact: true },
            Condition::And(members) => Self::all(members.iter().map(|member| Self::of(member, terms)).collect()),
            Condition::Or(members) => Self::any(members.iter().map(|member| Self::of(member, terms)).collect()),
            Condition::Without(wanted, unwanted) => {
                let unwanted = match &**unwanted {
                    Condition::Or(members) => &members[..],
                    one => std::slice::from_ref(one),
                };
                let mut parts = vec![Self::of(wanted, terms)];
                parts.extend(unwanted.iter().map(|member| Self::of(member, terms).negated()));
                Self::all(parts)
            }
            _ => Self::default(),
        };
        if sketch.clauses.iter().map(Vec::len).sum::<usize>() > MAX_LITERALS { Self::default() } else { sketch }
    }

    fn is_one_clause(&self) -> bool {
        self.is_exact && self.clauses.len() == 1
    }

    fn all(parts: Vec<Self>) -> Self {
        let is_exact = parts.iter().all(|part| part.is_exact);
        Self { clauses: parts.into_iter().flat_map(|part| part.clauses).collect(), is_exact }
    }

    fn any(mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 {
            return parts.swap_remove(0);
        }
        if parts.is_empty() || parts.iter().any(|part| part.clauses.is_empty()) {
            return Self::default();
        }
        let clause = parts.iter().flat_map(|part| &part.clauses[0]).copied().collect();
        Self { clauses: vec![clause], is_exact: parts.iter().all(Self::is_one_clause) }
    }

    fn negated(self) -> Self {
        if !self.is_one_clause() {
            return Self::default();
        }
        Self { clauses: self.clauses[0].iter().map(|literal| vec![literal ^ NEGATED]).collect(), is_exact: true }
    }

    /// Appends the query's number, the size and exactness, and the literals.
    pub(super) fn write(&self, query: u32, out: &mut Vec<u32>) {
        out.extend([query, (self.clauses.iter().map(Vec::len).sum::<usize>() as u32) << 1 | u32::from(self.is_exact)]);
        for clause in &self.clauses {
            out.extend(
                clause
                    .iter()
                    .zip(1..)
                    .map(|(literal, count)| literal | if count == clause.len() { ENDS_CLAUSE } else { 0 }),
            );
        }
    }

    /// For each written sketch that the `present` terms meet, adds its query and whether that is certain to match.
    pub(super) fn sift(mut written: &[u32], present: &DocSet, passed: &mut Vec<(u32, bool)>) {
        while let [query, header, rest @ ..] = written {
            let literals = &rest[..*header as usize >> 1];
            let mut all = true;
            let mut any = false;
            for literal in literals {
                let is_last = literal & ENDS_CLAUSE != 0;
                any |= present.contains(literal >> FLAG_BITS) != (literal & NEGATED != 0);
                all &= any | !is_last;
                any &= !is_last;
            }
            if all {
                passed.push((*query, header & 1 == 1));
            }
            written = &rest[literals.len()..];
        }
    }
}
