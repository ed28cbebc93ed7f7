//! Whether one document, which is in no index, meets a condition. It agrees with `matching::FilterMatcher`.

use std::ops::RangeBounds;

use foldhash::HashMap;

use crate::codec::varint::put_bytes;
use crate::document::{ParsedDocument, fields};
use crate::error::{Error, Result};
use crate::index::Index;
use crate::query::Condition;
use crate::query::kept::{Scope, StoredRecord};
use crate::segment::stored::items;

fn is_in(fields: u32, field: Option<usize>) -> bool {
    field.is_none_or(|field| fields >> field & 1 == 1)
}

/// Where a document has a term.
#[derive(Default)]
pub(crate) struct TermPlaces {
    /// A bit for each field.
    fields: u32,
    positions: Vec<u32>,
}

/// A document as an index would hold it.
pub(crate) struct MemoryDocument<'a> {
    index: &'a Index,
    document: &'a ParsedDocument,
    pub(crate) docno: &'a str,

    pub(crate) terms: HashMap<String, TermPlaces>,
    pub(crate) keys: Vec<&'a [u8]>,
    record: Vec<u8>,
}

impl<'a> MemoryDocument<'a> {
    pub(crate) fn new(index: &'a Index, document: &'a ParsedDocument) -> Self {
        let mut terms = HashMap::<String, TermPlaces>::default();
        let mut record = Vec::new();
        let mut count = 0;
        let max_terms = index.schema().max_terms();
        let mut add = |term: &str, fields: u32| {
            if count as usize >= max_terms {
                return;
            }
            let places = terms.entry(term.into()).or_default();
            places.fields |= fields;
            if let Some(numbering) = index.schema().positions {
                places.positions.push((count / numbering.size).min(numbering.max));
            }
            count += 1;
        };
        if index.schema().vector_scale.is_some() {
            for (term, weight) in document.weights() {
                if weight > 0 {
                    add(term, 0);
                }
            }
        } else {
            for (text, fields) in document.sections() {
                index.analyzer().for_each_term(text, |term| add(term, fields));
            }
        }
        for value in &document.stored {
            put_bytes(&mut record, value.as_bytes());
        }
        record.extend_from_slice(&document.kept);
        Self { index, document, docno: &document.docno, terms, keys: items(&document.kept).skip(1).collect(), record }
    }

    /// The document's own text, which it has whether or not that would be stored.
    fn texts(&self, scope: &Scope) -> Vec<String> {
        let field = if let Scope::Field(field) = scope { Some(*field) } else { None };
        self.document.values().filter(|(_, fields)| is_in(*fields, field)).map(|(text, _)| text.into()).collect()
    }

    pub(crate) fn meets(&self, condition: &Condition) -> Result<bool> {
        Ok(match condition {
            Condition::All => true,
            Condition::Docno(docno) => self.docno == docno,
            Condition::Docnos(low, high) => RangeBounds::<str>::contains(
                &(low.as_ref().map(String::as_str), high.as_ref().map(String::as_str)),
                self.docno,
            ),
            Condition::Keys(keys) => self.keys.iter().any(|&key| *key >= *keys.start && *key < *keys.end),
            Condition::Filled(field) => self.terms.values().any(|own| own.fields >> field & 1 == 1),
            Condition::Term { text, field } => self.terms.get(text).is_some_and(|own| is_in(own.fields, *field)),
            Condition::Prefix { start, field } => {
                self.terms.iter().any(|(term, own)| term.starts_with(start) && is_in(own.fields, *field))
            }
            Condition::Phrase { terms, spacing } => {
                let positions: Option<Vec<&[u32]>> =
                    terms.iter().map(|term| Some(&self.terms.get(term)?.positions[..])).collect();
                positions.is_some_and(|positions| spacing.is_met_by(&positions))
            }
            Condition::Strings { name, pattern } => {
                let keys = fields::string_keys(name);
                let mut strings = self.keys.iter().filter(|key| key.starts_with(&keys.start));
                strings.any(|key| pattern.is_in(self.index.analyzer(), &fields::string_of(name, key)))
            }
            Condition::Checked(candidates, check) => {
                let record = StoredRecord::new(self.index.schema(), &self.record);
                self.meets(candidates)?
                    && check.is_passed_by(self.index.analyzer(), &record, |scope| Some(self.texts(scope)))?
            }
            Condition::Matches(operator) => {
                return Err(Error::invalid(format!("{operator} can only be matched in an index")));
            }
            Condition::Shared(shared) => self.meets(&shared.0)?,
            Condition::And(members) => !self.has_verdict(members, false)?,
            Condition::Or(members) => self.has_verdict(members, true)?,
            Condition::Without(wanted, unwanted) => self.meets(wanted)? && !self.meets(unwanted)?,
        })
    }

    /// Whether one of some conditions is met, or with `false`, whether one is not.
    fn has_verdict(&self, members: &[Condition], verdict: bool) -> Result<bool> {
        for member in members {
            if self.meets(member)? == verdict {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
