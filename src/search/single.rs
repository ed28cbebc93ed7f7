//! Whether one document, which is in no index, meets a condition. It agrees with `sets`.

use std::ops::RangeBounds;

use foldhash::HashMap;

use super::condition::{Condition, Words};
use crate::codec::varint::put_bytes;
use crate::collection::Document;
use crate::error::Result;
use crate::index::Index;
use crate::query::Requirement;
use crate::segment::stored::items;

/// A document as an index would hold it.
pub(crate) struct Single<'a> {
    index: &'a Index,
    pub(super) docno: &'a str,
    /// Each term's fields, as a bit mask, and its positions.
    pub(super) terms: HashMap<String, (u32, Vec<u32>)>,
    pub(super) keys: Vec<&'a [u8]>,
    record: Vec<u8>,
}

impl<'a> Single<'a> {
    pub(crate) fn new(index: &'a Index, document: &'a Document) -> Self {
        let (mut terms, mut record, mut count) = (HashMap::<String, (u32, Vec<u32>)>::default(), Vec::new(), 0);
        let mut add = |term: &str, fields: u32| {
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
        document.stored.iter().for_each(|value| put_bytes(&mut record, value.as_bytes()));
        record.extend_from_slice(&document.kept);
        Self { index, docno: &document.docno, terms, keys: items(&document.kept).skip(1).collect(), record }
    }

    fn has(&self, words: &Words) -> Result<bool> {
        let in_field = |own: &&(u32, Vec<u32>)| words.field.is_none_or(|field| own.0 >> field & 1 == 1);
        let has_terms = match words.is_prefix {
            true => self.terms.iter().any(|(term, own)| words.accepts(0, term) && in_field(&own)),
            false => words.terms.iter().all(|term| self.terms.get(term).filter(in_field).is_some()),
        };
        if has_terms && words.terms.len() > 1 && words.stored_in.is_none() {
            return Ok(words.is_phrase(&Vec::from_iter(words.terms.iter().map(|term| &self.terms[term].1[..]))));
        }
        Ok(has_terms && words.are_stored_in(self.index.analyzer(), self.index.schema(), &self.record)?)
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
            Condition::Words(words) => self.has(words)?,
            Condition::Stored(words) => {
                words.are_stored_in(self.index.analyzer(), self.index.schema(), &self.record)?
            }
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
