//! Queries, and Terrier's languages for them.
//!
//! Every language ends as a [`Query`]: entries that score, and a condition that says which documents may be retrieved.

mod classic;
mod condition;
mod cursor;
mod entry;
pub(crate) mod kept;
mod literal;
mod matchop;
mod parsed;
mod pattern;
mod rewrite;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub(crate) use classic::has_unpaired_quote;
pub(crate) use condition::{Check, Condition, SharedCondition};
pub(crate) use cursor::TextCursor;
pub(crate) use entry::{Bonus, Entry, Fuzziness, Operator, Requirement, merge_repeats};
pub(crate) use parsed::ParsedQuery;
pub(crate) use pattern::{Pattern, Spacing};
pub(crate) use rewrite::rewritten;

use crate::document::field_terms;
use crate::error::{Error, Result, excerpt};
use crate::model::{MAX_MAGNITUDE, Model};

/// The most words in one query.
pub(crate) const MAX_WORDS: usize = 100_000;
/// The deepest that brackets may nest.
const MAX_DEPTH: usize = 200;
/// The most bytes in one query.
const MAX_BYTES: usize = 16 << 20;
/// When any entry has a tag, only those with this one retrieve and score.
const RETRIEVING_TAG: &str = "firstmatchscore";

/// How a query's text is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Syntax {
    /// Nothing is an operator.
    Plain,
    /// `+ - ^ "…" ~ {} ()`, fields and controls, among ordinary prose.
    Classic,
    /// `#combine`, `#syn`, `#1` and the rest.
    Matchop,
    /// A JSON object of terms and their weights. The terms are looked up as they are.
    Weighted,
    /// Solr's standard syntax, with nested Boolean operators, fields and ranges.
    Solr,
}

/// A query as it is run: weighted terms and operators that score, and a filter on the documents.
///
/// It prints as Terrier shows an expanded query.
#[derive(Clone, Default)]
pub struct Query {
    /// What scores. Their words are terms.
    pub(crate) entries: Vec<Entry>,
    /// What scores besides them.
    pub(crate) bonuses: Vec<Bonus>,
    /// What a document must meet, if anything. It includes what the entries require and forbid.
    pub(crate) filter: Option<Arc<Condition>>,
    /// Whether a document that meets the filter is retrieved even if no entry matches it, as by `year_i:2001 OR fish`.
    pub(crate) retrieves_unscored: bool,
    /// The models that entries name for themselves.
    pub(crate) models: BTreeMap<Arc<str>, Model>,
    /// Whether a term with more occurrences than there are documents scores nothing.
    pub(crate) ignores_common_terms: bool,
}

impl Query {
    /// Its plain terms that score, with their weights.
    pub fn terms(&self) -> Vec<(&str, f64)> {
        let retrieves = self.retrieves();
        let mut terms = Vec::new();
        for entry in self.entries.iter().filter(|entry| retrieves(entry)) {
            if let Operator::Word { text, field: None } = &entry.operator
                && !field_terms::is_field_term(text.as_bytes())
            {
                terms.push((text.as_str(), entry.weight));
            }
        }
        terms
    }

    /// Adds a term, as the index holds it, or adds to its weight if the query has it.
    pub fn add_term(&mut self, term: &str, weight: f64) -> Result<()> {
        if !(0.0..=MAX_MAGNITUDE).contains(&weight) {
            let term = excerpt(term);
            return Err(Error::invalid(format!("the weight of {term} is {weight}; give a finite one of 0 or more")));
        }
        let operator = Operator::word(term.into());
        let retrieves = self.retrieves();
        let is_same = |entry: &Entry| entry.operator == operator && entry.among.is_none() && retrieves(entry);
        match self.entries.iter().position(is_same) {
            Some(place) => {
                self.entries[place].weight += weight;
                self.entries[place].emphasis += weight;
            }
            None => self.entries.push(self.addition(operator, weight)),
        }
        Ok(())
    }

    /// Stops one of its [`terms`](Self::terms) from scoring. If the query required it, it still does.
    pub fn remove_term(&mut self, term: &str) {
        let operator = Operator::word(term.into());
        let retrieves = self.retrieves();
        self.entries.retain(|entry| !(entry.operator == operator && retrieves(entry)));
    }

    /// Whether nothing scores, so that all matches are equal.
    pub(crate) fn is_level(&self) -> bool {
        self.entries.is_empty() && self.bonuses.is_empty()
    }

    fn has_tags(&self) -> bool {
        self.entries.iter().any(|entry| !entry.tags.is_empty())
    }

    /// Says which entries retrieve and score.
    pub(crate) fn retrieves(&self) -> impl Fn(&Entry) -> bool + use<> {
        let has_tags = self.has_tags();
        move |entry| {
            let is_chosen = !has_tags || entry.tags.iter().any(|tag| &**tag == RETRIEVING_TAG);
            is_chosen && entry.requirement != Requirement::Forbidden
        }
    }

    /// An entry to add, tagged to retrieve if it has to be.
    pub(crate) fn addition(&self, operator: Operator, weight: f64) -> Entry {
        let tags = if self.has_tags() { vec![RETRIEVING_TAG.into()] } else { Vec::new() };
        Entry { weight, emphasis: weight, tags, ..Entry::new(operator) }
    }

    /// What the entries' weights are divided by: the largest, even of an entry that the index lacks.
    pub(crate) fn largest(&self, weight_of: fn(&Entry) -> f64) -> f64 {
        let largest = self.entries.iter().map(weight_of).fold(0.0, f64::max);
        if largest > 0.0 { largest } else { 1.0 }
    }

    /// Leaves only the documents that meet `condition` too.
    pub(crate) fn restrict(&mut self, condition: Condition) {
        let whole = match self.filter.take() {
            Some(earlier) => Condition::And(vec![Arc::unwrap_or_clone(earlier), condition]),
            None => condition,
        };
        self.filter = Some(Arc::new(whole));
    }
}

impl fmt::Display for Query {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.entries.iter().map(Entry::to_string).collect::<Vec<_>>().join(" "))
    }
}

impl fmt::Debug for Query {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Query").field("entries", &self.entries).field("filter", &self.filter).finish_non_exhaustive()
    }
}
