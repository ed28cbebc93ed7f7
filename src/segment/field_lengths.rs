//! The lengths of the fields that have terms of their own. Each is read from its posting list when it is first needed.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::lengths::Lengths;
use super::{Segment, TermInfo};
use crate::document::field_terms;
use crate::error::Result;

pub(crate) struct LengthTerm {
    info: TermInfo,
    lengths: OnceLock<Lengths>,
}

#[derive(Default)]
pub(super) struct FieldLengths {
    by_name: OnceLock<BTreeMap<String, LengthTerm>>,
    /// Those of any field that no document here has.
    absent: OnceLock<Lengths>,
}

fn get_or_make<T>(slot: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match slot.get() {
        Some(known) => Ok(known),
        None => make().map(|made| slot.get_or_init(|| made)),
    }
}

impl Segment {
    /// By the name of the field.
    pub(crate) fn field_length_terms(&self) -> Result<&BTreeMap<String, LengthTerm>> {
        get_or_make(&self.field_lengths.by_name, || {
            let start = field_terms::length_term("");
            let mut by_name = BTreeMap::new();
            for found in self.lexicon.terms_with_prefix(&start) {
                let (term, info) = found?;
                by_name.insert(term[start.len()..].into(), LengthTerm { info, lengths: OnceLock::new() });
            }
            Ok(by_name)
        })
    }

    pub(crate) fn field_lengths(&self, name: &str) -> Result<&Lengths> {
        let term = self.field_length_terms()?.get(name);
        get_or_make(term.map_or(&self.field_lengths.absent, |term| &term.lengths), || {
            let mut lengths = vec![0; self.documents as usize];
            if let Some(term) = term {
                self.for_each_decoded(&term.info, |block| {
                    for (&doc, &tf) in block.docs().iter().zip(block.tfs()) {
                        if let Some(length) = lengths.get_mut(doc as usize) {
                            *length = tf;
                        }
                    }
                })?;
            }
            self.lengths[0].beside(lengths)
        })
    }
}
