//! Which documents a query may retrieve, in any syntax.

use std::cmp::Ordering;
use std::ops::{Bound, Range};
use std::sync::Arc;

use super::kept::{Scope, StoredRecord, compare_numbers};
use super::pattern::{Pattern, Spacing};
use super::{Entry, Operator, Requirement};
use crate::analysis::Analyzer;
use crate::document::FieldValue;
use crate::error::{Error, Problem, Result};
use crate::segment::DocSet;

#[derive(Clone, Debug)]
pub(crate) enum Condition {
    All,
    /// What an operator of Terrier's languages matches.
    Matches(Operator),
    Docno(String),
    Docnos(Bound<String>, Bound<String>),
    /// Given documents of one version of an index, as a set for each of its segments.
    Listed(Arc<[DocSet]>),
    /// A range of keys in the secondary index.
    Keys(Range<Vec<u8>>),
    /// A field of the index that has some term.
    Filled(usize),
    /// A term, anywhere or in one field.
    Term {
        text: String,
        field: Option<usize>,
    },
    /// Any term that starts so.
    Prefix {
        start: String,
        field: Option<usize>,
    },
    /// Terms by their positions, which say nothing of dropped words or of where a value ends.
    Phrase {
        terms: Vec<String>,
        spacing: Spacing,
    },
    /// The strings of a kept field that are not indexed as text.
    Strings {
        name: String,
        pattern: Pattern,
    },
    /// Those that meet a condition, and whose stored records then pass a test.
    Checked(Box<Condition>, Box<Check>),
    /// Every one of at least one.
    And(Vec<Condition>),
    /// Any of them. With none, nothing meets it.
    Or(Vec<Condition>),
    /// Those that meet the first and not the second.
    Without(Box<Condition>, Box<Condition>),
    Shared(SharedCondition),
}

/// A condition that both a filter and an entry have. It may be slow, so it is worked out once for each document.
#[derive(Clone, Debug)]
pub(crate) struct SharedCondition(pub(crate) Arc<Condition>);

impl PartialEq for SharedCondition {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// A test of a stored record.
#[derive(Clone, Debug)]
pub(crate) enum Check {
    /// Some text has a pattern, or with none, there is some text.
    Text {
        scope: Scope,
        pattern: Option<Pattern>,
        /// Why to refuse if the text is not stored. With no reason, the postings are taken at their word.
        refusal: Option<Problem>,
    },
    /// The same, of only the text that is stored.
    StoredText { scope: Scope, pattern: Option<Pattern> },
    /// A string that is too long for a key has a pattern.
    LongString { name: String, pattern: Pattern },
    /// A number lies between two ends, to the last digit.
    Number { name: String, low: Bound<String>, high: Bound<String> },
}

fn is_within(number: &str, end: &Bound<String>, side: Ordering) -> bool {
    match end {
        Bound::Unbounded => true,
        Bound::Included(end) => compare_numbers(number, end).is_some_and(|order| order != side.reverse()),
        Bound::Excluded(end) => compare_numbers(number, end) == Some(side),
    }
}

impl Check {
    /// What it looks for in all of a document's text.
    pub(crate) fn pattern_anywhere(&self) -> Option<&Pattern> {
        match self {
            Self::Text { scope: Scope::All, pattern, .. } => pattern.as_ref(),
            _ => None,
        }
    }

    pub(crate) fn is_passed_by(&self, analyzer: &Analyzer, record: &StoredRecord) -> Result<bool> {
        self.is_passed_given(analyzer, record, |scope, pattern| {
            let texts = record.texts(scope)?;
            Some(texts.iter().any(|text| pattern.is_none_or(|pattern| pattern.is_in(analyzer, text))))
        })
    }

    /// The same, where `has` says whether some text in a scope has a pattern, if it knows those texts.
    pub(crate) fn is_passed_given(
        &self,
        analyzer: &Analyzer,
        record: &StoredRecord,
        has: impl FnOnce(&Scope, Option<&Pattern>) -> Option<bool>,
    ) -> Result<bool> {
        Ok(match self {
            Self::Text { scope, pattern, refusal } => match (has(scope, pattern.as_ref()), refusal) {
                (Some(true), _) | (None, None) => true,
                (Some(false), Some(reason)) if record.is_cut_short(scope) => {
                    return Err(Error::invalid(reason.clone()));
                }
                (Some(false), _) => false,
                (None, Some(reason)) => return Err(Error::invalid(reason.clone())),
            },
            Self::StoredText { scope, pattern } => has(scope, pattern.as_ref()) == Some(true),
            Self::LongString { name, pattern } => {
                record.values(name).iter().filter_map(FieldValue::text).any(|text| pattern.is_in(analyzer, text))
            }
            Self::Number { name, low, high } => record.values(name).iter().any(|value| match value {
                FieldValue::Number(number) => {
                    is_within(number, low, Ordering::Greater) && is_within(number, high, Ordering::Less)
                }
                _ => false,
            }),
        })
    }
}

impl Condition {
    /// The meaning of must, should and must-not, for every syntax and every matcher.
    ///
    /// A document meets all the required members, or if there are none, an optional one. It meets no forbidden one.
    pub(crate) fn boolean(members: impl IntoIterator<Item = (Requirement, Self)>) -> Self {
        let mut must = Vec::new();
        let mut should = Vec::new();
        let mut must_not = Vec::new();
        for (requirement, member) in members {
            match requirement {
                Requirement::Required => must.push(member),
                Requirement::Optional => should.push(member),
                Requirement::Forbidden => must_not.push(member),
            }
        }
        let wanted = if must.is_empty() { Self::Or(should) } else { Self::And(must) };
        if must_not.is_empty() { wanted } else { wanted.without(Self::Or(must_not)) }
    }

    /// What a list of entries requires and forbids, if anything. The matcher sees to it that an optional one matches.
    pub(crate) fn of_entries(entries: &[Entry]) -> Option<Self> {
        let binding = entries.iter().filter(|entry| entry.requirement != Requirement::Optional);
        let mut members: Vec<_> =
            binding.map(|entry| (entry.requirement, Self::Matches(entry.operator.clone()))).collect();
        if members.is_empty() {
            return None;
        }
        members.push((Requirement::Optional, Self::All));
        Some(Self::boolean(members))
    }

    pub(crate) fn any_of(members: impl IntoIterator<Item = Self>) -> Self {
        Self::Or(members.into_iter().collect())
    }

    /// With no members, it is met by every document.
    pub(crate) fn all_of(members: Vec<Self>) -> Self {
        if members.is_empty() { Self::All } else { Self::And(members) }
    }

    pub(crate) fn without(self, others: Self) -> Self {
        Self::Without(Box::new(self), Box::new(others))
    }

    pub(crate) fn checked(self, check: Check) -> Self {
        Self::Checked(Box::new(self), Box::new(check))
    }

    /// Whether it, or any condition inside it, passes `test`.
    pub(crate) fn holds(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::And(members) | Self::Or(members) => members.iter().any(|member| member.holds(test)),
                Self::Without(wanted, unwanted) => wanted.holds(test) || unwanted.holds(test),
                Self::Checked(candidates, _) => candidates.holds(test),
                Self::Shared(shared) => shared.0.holds(test),
                _ => false,
            }
    }

    /// Whether it was made for the fields and the stored keys of one schema, as those of Solr's syntax are.
    pub(crate) fn depends_on_schema(&self) -> bool {
        self.holds(&|own| !matches!(own, Self::All | Self::Matches(_) | Self::And(_) | Self::Or(_) | Self::Without(..)))
    }

    /// Whether every match has one of the words that score.
    pub(crate) fn always_scores(&self) -> bool {
        match self {
            Self::Term { .. } | Self::Prefix { .. } | Self::Phrase { .. } => true,
            Self::Checked(wanted, _) | Self::Without(wanted, _) => wanted.always_scores(),
            Self::And(members) => members.iter().any(Self::always_scores),
            Self::Or(members) => members.iter().all(Self::always_scores),
            _ => false,
        }
    }

    /// Whether having one of the words that score is all that it takes to match.
    pub(crate) fn is_bag_of_words(&self) -> bool {
        match self {
            Self::Term { .. } | Self::Prefix { field: None, .. } => true,
            Self::Or(members) => members.iter().all(Self::is_bag_of_words),
            _ => false,
        }
    }
}
