//! Which documents a query in Solr's syntax matches.

use std::cmp::Ordering;
use std::ops::{Bound, Range};
use std::sync::Arc;

use super::kept::{Scope, StoredRecord, compare_numbers};
use super::pattern::{Pattern, Spacing};
use super::sets::Sets;
use crate::analysis::Analyzer;
use crate::document::FieldValue;
use crate::error::{Error, Result};
use crate::query::Requirement;

#[derive(Clone, Debug)]
pub(crate) enum Condition {
    All,
    Docno(String),
    Docnos(Bound<String>, Bound<String>),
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
    /// As a group in a query, but that forbidden members alone match nothing.
    Group(Vec<(Requirement, Condition)>),
    /// What another condition has been found to match.
    Found(Arc<Sets>),
}

/// A test of a stored record.
#[derive(Clone, Debug)]
pub(crate) enum Check {
    /// Some text has a pattern, or with none, there is some text.
    Text {
        scope: Scope,
        pattern: Option<Pattern>,
        /// Why to refuse if the text is not stored. With no reason, the postings are taken at their word.
        refusal: Option<String>,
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
    /// `unstored` gives the texts in a scope from elsewhere, if it can.
    pub(crate) fn is_passed_by(
        &self,
        analyzer: &Analyzer,
        record: &StoredRecord,
        unstored: impl FnOnce(&Scope) -> Option<Vec<String>>,
    ) -> Result<bool> {
        let has = |texts: &[String], pattern: &Option<Pattern>| {
            texts.iter().any(|text| pattern.as_ref().is_none_or(|pattern| pattern.is_in(analyzer, text)))
        };
        Ok(match self {
            Self::Text { scope, pattern, refusal } => {
                match (record.texts(scope).or_else(|| unstored(scope)), refusal) {
                    (Some(texts), _) if has(&texts, pattern) => true,
                    (Some(_), Some(reason)) if record.is_cut_short(scope) => return Err(Error::invalid(reason)),
                    (Some(_), _) => false,
                    (None, Some(reason)) => return Err(Error::invalid(reason)),
                    (None, None) => true,
                }
            }
            Self::StoredText { scope, pattern } => {
                has(&record.texts(scope).or_else(|| unstored(scope)).unwrap_or_default(), pattern)
            }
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
    pub(crate) fn any_of(members: impl IntoIterator<Item = Self>) -> Self {
        Self::Group(members.into_iter().map(|member| (Requirement::Optional, member)).collect())
    }

    /// With no members, it is met by every document.
    pub(crate) fn all_of(members: impl IntoIterator<Item = Self>) -> Self {
        let members: Vec<_> = members.into_iter().map(|member| (Requirement::Required, member)).collect();
        if members.is_empty() { Self::All } else { Self::Group(members) }
    }

    pub(crate) fn checked(self, check: Check) -> Self {
        Self::Checked(Box::new(self), Box::new(check))
    }

    /// Whether every match has one of the words that score.
    pub(crate) fn always_scores(&self) -> bool {
        match self {
            Self::Term { .. } | Self::Prefix { .. } | Self::Phrase { .. } => true,
            Self::Checked(candidates, _) => candidates.always_scores(),
            Self::Group(members) => {
                let those = |wanted| {
                    members.iter().filter(move |member| member.0 == wanted).map(|member| member.1.always_scores())
                };
                those(Requirement::Required)
                    .reduce(|a, b| a || b)
                    .unwrap_or_else(|| those(Requirement::Optional).all(|scores| scores))
            }
            _ => false,
        }
    }

    /// Whether having one of the words that score is all that it takes to match.
    pub(crate) fn is_bag_of_words(&self) -> bool {
        match self {
            Self::Term { .. } | Self::Prefix { field: None, .. } => true,
            Self::Group(members) => {
                members.iter().all(|member| member.0 == Requirement::Optional && member.1.is_bag_of_words())
            }
            _ => false,
        }
    }
}
