//! A query in Solr's syntax, held against an index's settings: which documents match, and which words score.

use std::ops::{Bound, Range};

use serde_json::Value as Json;

use crate::analysis::Analyzer;
use crate::collection::fields::{self, Kind};
use crate::error::{Error, Result, excerpt};
use crate::index::{Index, Schema};
use crate::model::MAX_MAGNITUDE;
use crate::query::solr::{self, Clause, Defaults, Value};
use crate::query::{Entry, Operator, Requirement};
use crate::segment::stored::items;

/// Terms that must all be in a document, as a phrase if there are several.
#[derive(Clone, Debug)]
pub(crate) struct Words {
    pub(super) terms: Vec<String>,
    pub(super) slop: u32,
    /// Whether the only term is the start of one.
    pub(super) is_prefix: bool,
    /// The field that postings must show them in.
    pub(super) field: Option<usize>,
    /// The field whose stored text must have them, where postings cannot tell.
    pub(super) stored_in: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Condition {
    All,
    Docno(String),
    Docnos(Bound<String>, Bound<String>),
    /// A range of keys in the secondary index.
    Keys(Range<Vec<u8>>),
    /// A field of the index that has some term.
    Filled(usize),
    Words(Words),
    /// As [`Clause::Group`], but that forbidden members alone match nothing.
    Group(Vec<(Requirement, Condition)>),
}

/// Lucene's phrase: each word has a position of its own, and less their places in the phrase, all are within `slop`.
pub(super) fn is_phrase(positions: &[&[u32]], slop: u32) -> bool {
    let mut starts =
        positions.iter().zip(0..).flat_map(|(own, place)| own.iter().map(move |&at| i64::from(at) - place));
    let mut taken = Vec::new();
    starts.any(|start| {
        taken.clear();
        positions.iter().zip(start..).all(|(own, least)| {
            let free = own[own.partition_point(|&at| i64::from(at) < least)..].iter().find(|at| !taken.contains(*at));
            taken.extend(free);
            free.is_some_and(|&at| i64::from(at) <= least + i64::from(slop))
        })
    })
}

/// The values of a text field in a document's stored record, or `None` if the record cannot tell.
pub(super) fn field_texts(schema: &Schema, record: &[u8], name: &str) -> Option<Vec<String>> {
    let mut rest = items(record).skip(schema.stored.len());
    let Some(object) = rest.next() else {
        let value = items(record).nth(schema.stored.iter().position(|key| key.eq_ignore_ascii_case(name))?)?;
        return Some(Vec::from_iter((!value.is_empty()).then(|| String::from_utf8_lossy(value).into())));
    };
    let (keys, object): (Vec<&[u8]>, serde_json::Map<String, Json>) =
        (rest.collect(), serde_json::from_slice(object).ok()?);
    let is_wanted = |own: &str| own.eq_ignore_ascii_case(name) && keys.contains(&&*fields::text_key(own));
    let values = object.into_iter().filter(|(own, _)| is_wanted(own)).flat_map(|(_, value)| match value {
        Json::Array(items) => items,
        one => vec![one],
    });
    Some(values.filter_map(|value| value.as_str().map(String::from)).collect())
}

impl Words {
    pub(super) fn accepts(&self, place: usize, term: &str) -> bool {
        if self.is_prefix { term.starts_with(&self.terms[place]) } else { term == self.terms[place] }
    }

    /// Whether a record's stored text has the words, if it has to.
    pub(super) fn are_stored_in(&self, analyzer: &Analyzer, schema: &Schema, record: &[u8]) -> Result<bool> {
        let Some(name) = &self.stored_in else { return Ok(true) };
        let Some(texts) = field_texts(schema, record, name) else {
            let problem = format!(
                "a phrase in the field {0} needs its text; store it with -Dindexer.meta.forward.keys={0}",
                excerpt(name)
            );
            return self.field.map_or(Ok(false), |_| Err(Error::invalid(problem)));
        };
        Ok(texts.iter().any(|text| {
            let terms = analyzer.terms(text);
            let places =
                |place| (0..).zip(&terms).filter(|(_, term)| self.accepts(place, term)).map(|(at, _)| at).collect();
            let positions: Vec<Vec<u32>> = (0..self.terms.len()).map(places).collect();
            positions.is_empty() || is_phrase(&Vec::from_iter(positions.iter().map(Vec::as_slice)), self.slop)
        }))
    }
}

impl Condition {
    /// A query that only chooses documents. Its fields need not be in the index yet.
    pub(crate) fn parse(index: &Index, query: &str) -> Result<Self> {
        Resolver { index, requires_all: false, knows_fields: false, entries: Vec::new() }
            .whole(&solr::parse(query, &Defaults::default())?)
    }

    /// Whether every match has one of the words that score.
    pub(super) fn always_scores(&self) -> bool {
        let Self::Group(members) = self else { return matches!(self, Self::Words(words) if !words.terms.is_empty()) };
        let those =
            |wanted| members.iter().filter(move |member| member.0 == wanted).map(|member| member.1.always_scores());
        those(Requirement::Required)
            .reduce(|a, b| a || b)
            .unwrap_or_else(|| those(Requirement::Optional).all(|scores| scores))
    }

    /// Whether having one of the words that score is all that it takes to match.
    pub(super) fn is_bag_of_words(&self) -> bool {
        match self {
            Self::Words(words) => {
                words.terms.len() == 1 && words.stored_in.is_none() && !(words.is_prefix && words.field.is_some())
            }
            Self::Group(members) => {
                members.iter().all(|member| member.0 == Requirement::Optional && member.1.is_bag_of_words())
            }
            _ => false,
        }
    }
}

pub(super) struct Resolver<'a> {
    pub(super) index: &'a Index,
    pub(super) requires_all: bool,
    /// Whether a field that no document has is an error.
    pub(super) knows_fields: bool,
    /// What scores, before stop words and stemming.
    pub(super) entries: Vec<Entry>,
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

impl Resolver<'_> {
    /// A query of stop words alone matches nothing.
    pub(super) fn whole(&mut self, clause: &Clause) -> Result<Condition> {
        Ok(self.resolve(clause, Some(1.0))?.unwrap_or(Condition::Group(Vec::new())))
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
                let mut members = Vec::new();
                for (requirement, clause) in clauses {
                    let member = self.resolve(clause, weight.filter(|_| *requirement != Requirement::Forbidden))?;
                    members.extend(member.map(|member| (*requirement, member)));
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
        let Some(name) = name.filter(|&name| field.is_some() || name != "text" && name != "_text_") else {
            return self.text(None, None, value, weight);
        };
        let (low, high) = ends(value);
        match (value, fields::kind_of(name)) {
            (Value::Word(docno) | Value::Phrase(docno, _), _) if name == "id" => {
                return Ok(Some(Condition::Docno(docno.clone())));
            }
            (Value::Prefix(start), _) if name == "id" => {
                return Ok(Some(Condition::Docnos(
                    Bound::Included(start.clone()),
                    Bound::Excluded(format!("{start}{}", char::MAX)),
                )));
            }
            _ if name == "id" => return Ok(Some(Condition::Docnos(low.map(String::from), high.map(String::from)))),
            (_, Some((kind, _))) if field.is_none() => return typed(name, kind, value).map(Some),
            _ if field.is_some() => return self.text(Some(name), field, value, weight),
            _ => {}
        }
        let is_stored = index.schema().stored.iter().any(|key| key.eq_ignore_ascii_case(name));
        let is_text = is_stored || fields::is_named_as_text(name) || has_keys(index, &fields::text_keys(name))?;
        if self.knows_fields && !is_text && !has_keys(index, &fields::all_keys(name))? {
            return Err(Error::invalid(format!(
                "undefined field {}: no document has it, and it has no suffix such as _s",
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
            _ if !is_text && self.knows_fields => exact.into_iter().flatten().collect(),
            _ => match self.text(Some(name), None, value, weight)? {
                None if is_text => return Ok(None),
                words => exact.into_iter().flatten().chain(words).collect(),
            },
        };
        Ok(Some(Condition::Group(members.into_iter().map(|member| (Requirement::Optional, member)).collect())))
    }

    fn text(
        &mut self,
        name: Option<&str>,
        field: Option<usize>,
        value: &Value,
        weight: Option<f64>,
    ) -> Result<Option<Condition>> {
        let (index, analyzer) = (self.index, self.index.analyzer());
        let word = |text: &String| Operator::Word { text: text.clone(), field: field.and(name).map(Into::into) };
        let mut score = |operator| {
            self.entries.extend(weight.map(|weight| Entry { weight, emphasis: weight, ..Entry::new(operator) }))
        };
        let words = |terms: Vec<String>, slop, is_prefix| {
            let stored_in = name.filter(|_| field.is_none() || terms.len() > 1).map(String::from);
            Condition::Words(Words { terms, slop, is_prefix, field, stored_in })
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
                let typed = analyzer.analysis().tokeniser.normalise(typed);
                let mut stem = typed.clone();
                score(Operator::Prefix(typed.clone()));
                Some(words(vec![if analyzer.apply_stages(&mut stem) { stem } else { typed }], 0, true))
            }
            Value::Word(text) => {
                tokens(text).iter().for_each(|token| score(word(token)));
                let requirement = if self.requires_all { Requirement::Required } else { Requirement::Optional };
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
