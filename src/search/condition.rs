//! Which documents a query in Solr's syntax matches.

use std::ops::{Bound, Range};

use foldhash::HashMap;
use serde_json::Value as Json;

use crate::analysis::Analyzer;
use crate::collection::fields;
use crate::error::{Error, Result, excerpt};
use crate::index::Schema;
use crate::query::Requirement;
use crate::segment::stored::items;

/// Terms that must all be in a document, as a phrase if there are several.
#[derive(Clone, Debug)]
pub(crate) struct Words {
    pub(super) terms: Vec<String>,
    /// For each term, the last place before it that has the same one.
    repeats: Vec<Option<usize>>,
    slop: u32,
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
    /// Words of a stored value, which may never have been indexed.
    Stored(Words),
    /// As a group in a query, but that forbidden members alone match nothing.
    Group(Vec<(Requirement, Condition)>),
}

/// The values of a text field in a document's stored record, or `None` if the record cannot tell.
pub(super) fn field_texts(schema: &Schema, record: &[u8], name: &str) -> Option<Vec<String>> {
    let mut rest = items(record).skip(schema.stored.len());
    let Some(object) = rest.next() else {
        let value = items(record).nth(schema.stored_place(name)?)?;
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
    pub(super) fn new(
        terms: Vec<String>,
        slop: u32,
        is_prefix: bool,
        field: Option<usize>,
        stored_in: Option<String>,
    ) -> Self {
        let mut last = HashMap::default();
        let repeats = terms.iter().enumerate().map(|(place, term)| last.insert(term, place)).collect();
        Self { terms, repeats, slop, is_prefix, field, stored_in }
    }

    /// Lucene's phrase: each word has a position of its own, and less their places in the phrase, all are within the slop.
    pub(super) fn is_phrase(&self, positions: &[&[u32]]) -> bool {
        let (mut start, mut taken) = (-(positions.len() as i64), Vec::<i64>::new());
        while let Some(own) = positions.get(taken.len()) {
            let place = taken.len() as i64;
            let least = self.repeats[taken.len()].map_or(0, |earlier| taken[earlier] + 1).max(start + place);
            let Some(&at) = own.get(own.partition_point(|&at| i64::from(at) < least)) else { return false };
            // No phrase can start before this, since a later start never moves a word back.
            let earliest = i64::from(at) - place - i64::from(self.slop);
            if earliest > start {
                start = earliest;
                taken.clear();
            } else {
                taken.push(at.into());
            }
        }
        true
    }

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
            self.is_phrase(&Vec::from_iter(positions.iter().map(Vec::as_slice)))
        }))
    }
}

impl Condition {
    /// Whether every match has one of the words that score.
    pub(super) fn always_scores(&self) -> bool {
        let Self::Group(members) = self else { return matches!(self, Self::Words(_)) };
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Tries every way of giving the words positions of their own.
    fn fits(text: &[usize], phrase: &[usize], slop: i64, taken: &mut Vec<i64>) -> bool {
        let Some(&word) = phrase.get(taken.len()) else {
            let shifts = || taken.iter().zip(0..).map(|(at, place)| at - place);
            return shifts().max() <= shifts().min().map(|least| least + slop);
        };
        (0..text.len() as i64).any(|at| {
            let is_free = text[at as usize] == word && !taken.contains(&at);
            taken.push(at);
            (is_free && fits(text, phrase, slop, taken), taken.pop()).0
        })
    }

    #[test]
    fn phrases_match_as_trying_every_placing_would() {
        let digits = |number: usize, count| Vec::from_iter((0..count).map(|place| number / 3usize.pow(place) % 3));
        for (text, phrase, slop) in (0..243).flat_map(|text| (0..27 * 4).map(move |rest| (text, rest / 4, rest % 4))) {
            let (text, phrase) = (digits(text, 5), digits(phrase, 3));
            let places = |word: &usize| (0..5).filter(|&at| text[at as usize] == *word).collect();
            let positions: Vec<Vec<u32>> = phrase.iter().map(places).collect();
            let words = Words::new(phrase.iter().map(usize::to_string).collect(), slop as u32, false, None, None);
            let found = words.is_phrase(&Vec::from_iter(positions.iter().map(Vec::as_slice)));
            assert_eq!(found, fits(&text, &phrase, slop as i64, &mut Vec::new()), "{text:?} {phrase:?} {slop}");
        }
    }
}
