//! Holds a query in Solr's syntax against an index's settings, to find which documents match, and which words score.

use std::ops::{Bound, Range};

use super::condition::{Condition, Words};
use crate::collection::fields::{self, Kind};
use crate::error::{Error, Result, excerpt};
use crate::index::Index;
use crate::model::MAX_MAGNITUDE;
use crate::query::solr::{self, Clause, Defaults, Value};
use crate::query::{Entry, Operator, Requirement};

/// What a query is for, which decides how far it may be from what the index can answer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Its fields must be in the index.
    Selecting,
    /// It is for documents that are yet to come.
    Watching,
    /// No slip in it may widen it. Documents that wait to be added may bring fields of their own.
    Deleting { has_waiting: bool },
}

impl Condition {
    /// A query that only chooses documents.
    pub(crate) fn parse(index: &Index, query: &str, purpose: Purpose) -> Result<Self> {
        Resolver::new(index, &Defaults::default(), purpose).whole(query)
    }
}

pub(super) struct Resolver<'a> {
    index: &'a Index,
    defaults: &'a Defaults,
    purpose: Purpose,
    /// What scores, before stop words and stemming.
    pub(super) entries: Vec<Entry>,
    /// What scores as it is.
    pub(super) prefixes: Vec<Entry>,
}

/// Whether any document has ever had a key in this range.
pub(super) fn has_keys(index: &Index, keys: &Range<Vec<u8>>) -> Result<bool> {
    let mut found = false;
    for member in index.members() {
        member.segment.attributes.scan(keys, |_, _| {
            found = true;
            false
        })?;
    }
    Ok(found)
}

fn ends(value: &Value) -> (Bound<&str>, Bound<&str>) {
    match value {
        Value::Word(text) | Value::Phrase(text, _) => (Bound::Included(text), Bound::Included(text)),
        Value::Range(low, high) => (low.as_ref().map(String::as_str), high.as_ref().map(String::as_str)),
        _ => (Bound::Unbounded, Bound::Unbounded),
    }
}

fn typed(name: &str, kind: Kind, value: &Value) -> Result<Condition> {
    let (low, high) = ends(value);
    let keys = match value {
        Value::Prefix(prefix) if kind == Kind::Exact => Ok(fields::prefix_keys(name, prefix)),
        Value::Prefix(_) => Err(format!("the field {} is not a string, so it takes no *; use a range", excerpt(name))),
        _ => kind.keys(name, low, high),
    };
    keys.map(Condition::Keys).map_err(Error::invalid)
}

fn is_stored(index: &Index, name: &str) -> bool {
    index.schema().stored_place(name).is_some()
}

fn names_all_text(name: &str) -> bool {
    ["text", "_text_"].contains(&name)
}

fn any_of(members: impl IntoIterator<Item = Condition>) -> Condition {
    Condition::Group(members.into_iter().map(|member| (Requirement::Optional, member)).collect())
}

fn docnos(value: &Value) -> Condition {
    match (value, ends(value)) {
        (Value::Word(docno) | Value::Phrase(docno, _), _) => Condition::Docno(docno.clone()),
        (Value::Prefix(start), _) => {
            Condition::Docnos(Bound::Included(start.clone()), Bound::Excluded(format!("{start}{}", char::MAX)))
        }
        (_, (low, high)) => Condition::Docnos(low.map(String::from), high.map(String::from)),
    }
}

/// The field that a clause names, if it is no group.
fn named(clause: &Clause) -> Option<&str> {
    match clause {
        Clause::Field(name, _) => name.as_deref().filter(|name| !names_all_text(name)),
        Clause::Boost(inner, _) => named(inner),
        _ => None,
    }
}

fn left_out(what: String) -> Error {
    Error::invalid(format!(
        "the index leaves out {what}, as it does stop words and long numbers; remove it, or keep such values in a field that ends in _s"
    ))
}

impl<'a> Resolver<'a> {
    pub(super) fn new(index: &'a Index, defaults: &'a Defaults, purpose: Purpose) -> Self {
        Self { index, defaults, purpose, entries: Vec::new(), prefixes: Vec::new() }
    }

    /// A query of stop words alone matches nothing.
    pub(super) fn whole(&mut self, query: &str) -> Result<Condition> {
        Ok(self.resolve(&solr::parse(query, self.defaults)?, Some(1.0))?.unwrap_or(any_of([])))
    }

    /// `None` for a clause of stop words. One without a `weight` adds nothing to scores.
    fn resolve(&mut self, clause: &Clause, weight: Option<f64>) -> Result<Option<Condition>> {
        match clause {
            Clause::All => Ok(Some(Condition::All)),
            Clause::Boost(_, boost) if weight.unwrap_or(1.0) * boost > MAX_MAGNITUDE => Err(Error::invalid(format!(
                "the query's weights multiply to more than {MAX_MAGNITUDE:e}; use smaller ones"
            ))),
            Clause::Boost(inner, boost) => self.resolve(inner, weight.map(|weight| weight * boost)),
            Clause::Field(name, value) => self.field(name.as_deref(), value, weight),
            Clause::Group(clauses) => {
                let (mut members, mut searched, mut lost) = (Vec::new(), Vec::new(), Vec::new());
                for (requirement, clause) in clauses {
                    let member = self.resolve(clause, weight.filter(|_| *requirement != Requirement::Forbidden))?;
                    if member.is_some() { &mut searched } else { &mut lost }.extend(named(clause));
                    members.extend(member.map(|member| (*requirement, member)));
                }
                // A stop word among others is prose. A field's only value is a test, which must not vanish.
                searched.extend(self.defaults.field.as_deref());
                if let Some(name) = lost.iter().find(|name| !searched.contains(name)) {
                    return Err(left_out(format!("what is asked of {}", excerpt(name))));
                }
                if !members.is_empty() && clauses.iter().all(|clause| clause.0 == Requirement::Forbidden) {
                    members.push((Requirement::Required, Condition::All));
                }
                Ok((!members.is_empty()).then_some(Condition::Group(members)))
            }
        }
    }

    fn field(&mut self, name: Option<&str>, value: &Value, weight: Option<f64>) -> Result<Option<Condition>> {
        let (index, field) = (self.index, name.and_then(|name| self.index.field(name).ok()));
        let Some(name) = name.filter(|&name| field.is_some() || !names_all_text(name)) else {
            return self.text(None, None, value, weight);
        };
        if field.is_some() {
            return self.text(Some(name), field, value, weight);
        } else if name == "id" {
            return Ok(Some(docnos(value)));
        } else if name == "docno" {
            return Ok(Some(any_of([docnos(value), typed(name, Kind::Exact, value)?])));
        }
        let (kind, is_stored) = (fields::kind_of(name), is_stored(index, name));
        let has_suffix = kind.is_some() || fields::is_named_as_text(name);
        let must_exist = match self.purpose {
            Purpose::Watching => false,
            Purpose::Selecting => !has_suffix,
            // To exclude by a misspelt field is to exclude nothing.
            Purpose::Deleting { has_waiting } => weight.is_none() || !has_suffix && !has_waiting,
        };
        if must_exist && !is_stored && !has_keys(index, &fields::all_keys(name))? {
            return Err(Error::invalid(format!(
                "undefined field {}: no committed document has it; mend the name, or leave it out",
                excerpt(name)
            )));
        } else if let Some((kind, _)) = kind {
            return typed(name, kind, value).map(Some);
        }
        let is_text = is_stored || has_suffix || has_keys(index, &fields::text_keys(name))?;
        if let Value::Word(text) = value
            && text.parse::<i128>().is_ok_and(|number| number.unsigned_abs() >= 1 << 53)
            && has_keys(index, &Kind::Double.keys(name, Bound::Unbounded, Bound::Unbounded).map_err(Error::invalid)?)?
        {
            return Err(Error::invalid(format!(
                "{0} holds real numbers, which cannot tell {text} from its neighbours; name it {0}_l",
                excerpt(name)
            )));
        }
        // A value with no type is text, or a number, or a string that is not indexed as text.
        let exact = [Kind::Double, Kind::Exact].map(|kind| typed(name, kind, value).ok());
        let members: Vec<Condition> = match value {
            Value::Any | Value::Range(Bound::Unbounded, Bound::Unbounded) if !is_stored => {
                vec![Condition::Keys(fields::all_keys(name))]
            }
            Value::Range(..) if !is_text => exact.into_iter().flatten().take(1).collect(),
            _ if !is_text && must_exist => exact.into_iter().flatten().collect(),
            _ => match self.text(Some(name), None, value, weight)? {
                None if is_text => return Ok(None),
                words => exact.into_iter().flatten().chain(words).collect(),
            },
        };
        Ok(Some(any_of(members)))
    }

    fn text(
        &mut self,
        name: Option<&str>,
        field: Option<usize>,
        value: &Value,
        weight: Option<f64>,
    ) -> Result<Option<Condition>> {
        let (index, analyzer) = (self.index, self.index.analyzer());
        if let (Purpose::Deleting { .. }, Value::Word(text) | Value::Phrase(text, _)) = (self.purpose, value)
            && let Some(lost) = text.split_whitespace().find(|word| analyzer.terms(word).is_empty())
        {
            return Err(left_out(format!("'{}'", excerpt(lost))));
        }
        let word = |text: &String| Operator::Word { text: text.clone(), field: field.and(name).map(Into::into) };
        let entry = |operator| weight.map(|weight| Entry { weight, emphasis: weight, ..Entry::new(operator) });
        let mut score = |operator| self.entries.extend(entry(operator));
        let words = |terms: Vec<String>, slop, is_prefix| {
            let stored_in = name.filter(|_| field.is_none() || terms.len() > 1).map(String::from);
            match Words::new(terms, slop, is_prefix, field, stored_in) {
                words
                    if field.is_none()
                        && (words.terms.is_empty() || name.is_some_and(|name| is_stored(index, name))) =>
                {
                    Condition::Stored(words)
                }
                words => Condition::Words(words),
            }
        };
        let tokens = |text: &str| analyzer.analysis().tokeniser.tokens(text);
        Ok(match value {
            Value::Any | Value::Range(Bound::Unbounded, Bound::Unbounded) => Some(match (name, field) {
                (None, _) => Condition::All,
                (_, Some(field)) => Condition::Filled(field),
                _ => words(Vec::new(), 0, false),
            }),
            Value::Range(..) => {
                return Err(Error::invalid("text has no ranges; use a field with a suffix such as _i, _dt or _s"));
            }
            Value::Prefix(typed) => {
                // The word itself is indexed as its stem, but the stem is no prefix: news* must not find Newton.
                let typed = analyzer.analysis().tokeniser.normalise(typed);
                let mut stem = typed.clone();
                let stem = (analyzer.apply_stages(&mut stem) && !stem.starts_with(&typed)).then_some(stem);
                let prefix = Operator::Prefix(typed.clone());
                self.prefixes.extend(entry(match &stem {
                    Some(stem) => Operator::Synonyms(vec![prefix, Operator::word(stem.clone())]),
                    None => prefix,
                }));
                Some(any_of(
                    [words(vec![typed], 0, true)].into_iter().chain(stem.map(|stem| words(vec![stem], 0, false))),
                ))
            }
            Value::Word(text) => {
                tokens(text).iter().for_each(|token| score(word(token)));
                let requirement =
                    if self.defaults.requires_all { Requirement::Required } else { Requirement::Optional };
                let members = Vec::from_iter(
                    analyzer.terms(text).into_iter().map(|term| (requirement, words(vec![term], 0, false))),
                );
                (!members.is_empty()).then_some(Condition::Group(members))
            }
            Value::Phrase(text, slop) => {
                let (terms, members) = (analyzer.terms(text), tokens(text).into_iter().map(Operator::word).collect());
                if terms.len() > solr::MAX_CLAUSES {
                    return Err(Error::invalid(format!(
                        "a phrase has more than {} words; shorten it",
                        solr::MAX_CLAUSES
                    )));
                } else if terms.len() > 1 && name.is_none() {
                    index.require_positions("a phrase")?;
                    score(if *slop == 0 {
                        Operator::Ordered(1, members)
                    } else {
                        Operator::Unordered(slop.saturating_add(terms.len() as u32), members)
                    });
                } else {
                    tokens(text).iter().for_each(|token| score(word(token)));
                }
                (!terms.is_empty()).then(|| words(terms, *slop, false))
            }
        })
    }
}
