//! Whether one document, which is in no index, meets a condition. It agrees with `matching::FilterMatcher`.

use std::cell::RefCell;
use std::ops::RangeBounds;
use std::rc::Rc;

use foldhash::HashMap;

use crate::analysis::Token;
use crate::codec::varint::put_bytes;
use crate::document::{ParsedDocument, field_terms, fields};
use crate::error::{Error, Result};
use crate::index::Index;
use crate::query::kept::{Scope, StoredRecord};
use crate::query::{Condition, Pattern};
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

/// A dropped word, as a key that no term has.
pub(super) fn dropped_key(word: &str) -> String {
    format!(" {word}")
}

/// One value of a document, with all of its words.
struct AnalysedText {
    text: String,
    tokens: Vec<Token>,
}

/// A document as an index would hold it.
pub(crate) struct MemoryDocument<'a> {
    index: &'a Index,
    document: &'a ParsedDocument,
    pub(crate) docno: &'a str,

    pub(crate) terms: HashMap<String, TermPlaces>,
    pub(crate) keys: Vec<&'a [u8]>,
    record: Vec<u8>,
    /// The texts of the scopes that conditions have read.
    analysed: RefCell<Vec<(Scope, Rc<[AnalysedText]>)>>,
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
        index.schema().catalog().for_each_field_term(document, |field, word, position| {
            terms.entry(field_terms::term(field, word)).or_default().positions.push(position);
            terms.entry(field_terms::length_term(field)).or_default();
        });
        for value in &document.stored {
            put_bytes(&mut record, value.as_bytes());
        }
        record.extend_from_slice(&document.kept);
        let keys = items(&document.kept).skip(1).collect();
        Self { index, document, docno: &document.docno, terms, keys, record, analysed: RefCell::default() }
    }

    fn stored_record(&self) -> StoredRecord<'_> {
        StoredRecord::new(self.index.schema(), &self.record)
    }

    /// The document's own text, which it has whether or not that would be stored.
    fn unstored_texts(&self, scope: &Scope) -> Vec<String> {
        let field = if let Scope::Field(field) = scope { Some(*field) } else { None };
        self.document.values().filter(|(_, fields)| is_in(*fields, field)).map(|(text, _)| text.into()).collect()
    }

    fn texts(&self, scope: &Scope) -> Rc<[AnalysedText]> {
        let mut analysed = self.analysed.borrow_mut();
        if let Some((_, known)) = analysed.iter().find(|(own, _)| own == scope) {
            return Rc::clone(known);
        }
        let texts = self.stored_record().texts(scope).unwrap_or_else(|| self.unstored_texts(scope));
        let analyse = |text: String| AnalysedText { tokens: self.index.analyzer().all_tokens(&text), text };
        let texts: Rc<[AnalysedText]> = texts.into_iter().map(analyse).collect();
        analysed.push((scope.clone(), Rc::clone(&texts)));
        texts
    }

    fn has(&self, scope: &Scope, pattern: Option<&Pattern>) -> bool {
        let analyzer = self.index.analyzer();
        let has =
            |own: &AnalysedText| pattern.is_none_or(|pattern| pattern.is_in_analysed(analyzer, &own.text, &own.tokens));
        self.texts(scope).iter().any(has)
    }

    /// The [key](dropped_key) of each distinct word that it has and an index would not.
    pub(super) fn dropped_keys(&self) -> Vec<String> {
        let texts = self.texts(&Scope::All);
        let dropped = texts.iter().flat_map(|own| &own.tokens).filter(|token| token.term.is_none());
        let mut words = Vec::from_iter(dropped.map(|token| token.word.as_str()));
        words.sort_unstable();
        words.dedup();
        words.into_iter().map(dropped_key).collect()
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
                let has = |scope: &Scope, pattern: Option<&Pattern>| Some(self.has(scope, pattern));
                self.meets(candidates)? && check.is_passed_given(self.index.analyzer(), &self.stored_record(), has)?
            }
            Condition::Listed(_) => false,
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
