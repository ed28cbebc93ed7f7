//! Whether one document, which is in no index, meets a condition. It agrees with `sets`.

use std::ops::RangeBounds;

use foldhash::HashMap;

use super::condition::Condition;
use super::kept::{Scope, StoredRecord};
use crate::codec::varint::put_bytes;
use crate::document::{ParsedDocument, fields};
use crate::error::Result;
use crate::index::Index;
use crate::query::Requirement;
use crate::segment::stored::items;

fn is_in(fields: u32, field: Option<usize>) -> bool {
    field.is_none_or(|field| fields >> field & 1 == 1)
}

/// A document as an index would hold it.
pub(crate) struct MemoryDocument<'a> {
    index: &'a Index,
    document: &'a ParsedDocument,
    pub(crate) docno: &'a str,
    /// Each term's fields, as a bit mask, and its positions.
    pub(crate) terms: HashMap<String, (u32, Vec<u32>)>,
    pub(crate) keys: Vec<&'a [u8]>,
    record: Vec<u8>,
}

impl<'a> MemoryDocument<'a> {
    pub(crate) fn new(index: &'a Index, document: &'a ParsedDocument) -> Self {
        let mut terms = HashMap::<String, (u32, Vec<u32>)>::default();
        let mut record = Vec::new();
        let mut count = 0;
        let max_terms = index.schema().max_terms();
        let mut add = |term: &str, fields: u32| {
            if count as usize >= max_terms {
                return;
            }
            let (own_fields, positions) = terms.entry(term.into()).or_default();
            *own_fields |= fields;
            positions.extend(index.schema().positions.map(|numbering| (count / numbering.size).min(numbering.max)));
            count += 1;
        };
        if index.schema().vector_scale.is_some() {
            document.weights().filter(|term| term.1 > 0).for_each(|(term, _)| add(term, 0));
        } else {
            document
                .stretches()
                .for_each(|(text, fields)| _ = index.analyzer().for_each_term(text, |term| add(term, fields)));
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
            Condition::Filled(field) => self.terms.values().any(|own| own.0 >> field & 1 == 1),
            Condition::Term { text, field } => self.terms.get(text).is_some_and(|own| is_in(own.0, *field)),
            Condition::Prefix { start, field } => {
                self.terms.iter().any(|(term, own)| term.starts_with(start) && is_in(own.0, *field))
            }
            Condition::Phrase { terms, spacing } => {
                let positions: Option<Vec<&[u32]>> =
                    terms.iter().map(|term| Some(&self.terms.get(term)?.1[..])).collect();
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
            // They are documents of the index.
            Condition::Found(_) => false,
            Condition::Group(members) => {
                let mut is_met = false;
                for (requirement, member) in members {
                    match requirement {
                        Requirement::Optional => is_met = is_met || self.meets(member)?,
                        _ if self.meets(member)? != (*requirement == Requirement::Required) => return Ok(false),
                        _ => is_met |= *requirement == Requirement::Required,
                    }
                }
                is_met
            }
        })
    }
}
