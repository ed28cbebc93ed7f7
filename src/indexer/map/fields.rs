//! Inverts the [terms that belong to one field](field_terms), which follow the others in a run.

use std::collections::BTreeMap;

use super::invert::{group_by_document, position_gaps, sort_key};
use crate::analysis::TermCache;
use crate::document::catalog::{Catalog, TextAnalysis};
use crate::document::{ParsedDocument, field_terms};
use crate::indexer::run::RunData;
use crate::segment::{Detail, Postings};
use crate::simd::Simd;

/// A cache that has grown to this size is emptied after its run.
const MOST_CACHED_BYTES: usize = 32 << 20;

/// One field's tokens in one run.
struct FieldTokens {
    /// Which cache its term ids are of.
    cache: usize,
    terms: Vec<u32>,
    /// The document and the position of each.
    places: Vec<[u32; 2]>,
    /// The last document, and the position that its next value would start at.
    next: [u32; 2],
}

/// The fields of one run, by name.
#[derive(Default)]
pub(super) struct FieldRun {
    fields: BTreeMap<String, FieldTokens>,
    pub(super) tokens: usize,
}

pub(super) struct FieldInverter<'a> {
    catalog: &'a Catalog,
    /// One for each analysis that a field has had.
    caches: Vec<(&'a TextAnalysis, TermCache<'a>)>,
    ids: Vec<u32>,
    /// For each term, its count and then its next slot. All zero between fields.
    slots: Vec<u32>,
}

/// What a list needs besides its documents and frequencies. A field's terms are in none of the index's own fields.
fn fill_field_tfs(postings: &mut Postings) {
    for column in &mut postings.field_tfs {
        column.resize(postings.docs.len(), 0);
    }
}

impl<'a> FieldInverter<'a> {
    pub(super) fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, caches: Vec::new(), ids: Vec::new(), slots: Vec::new() }
    }

    fn cache_for(&mut self, name: &str) -> Option<usize> {
        let text = self.catalog.text_of(name)?;
        let known = self.caches.iter().position(|(own, _)| std::ptr::eq(*own, text));
        Some(known.unwrap_or_else(|| {
            self.caches.push((text, TermCache::new(&text.analyzer, Simd::best())));
            self.caches.len() - 1
        }))
    }

    /// Adds the values of the document that has the number `doc` in its run.
    pub(super) fn add(&mut self, document: &ParsedDocument, doc: u32, run: &mut FieldRun) {
        for (name, text) in document.field_values() {
            if !run.fields.contains_key(name)
                && let Some(cache) = self.cache_for(name)
            {
                run.fields
                    .insert(name.into(), FieldTokens { cache, terms: Vec::new(), places: Vec::new(), next: [doc, 0] });
            }
            let Some(field) = run.fields.get_mut(name) else { continue };
            let (analysis, cache) = &mut self.caches[field.cache];
            let dropped = cache.intern("");
            self.ids.clear();
            cache.add_terms(text, &mut self.ids);
            let mut position = if field.next[0] == doc { field.next[1] } else { 0 };
            for &term in &self.ids {
                if term != dropped {
                    field.terms.push(term);
                    field.places.push([doc, position]);
                }
                position = position.saturating_add(1);
            }
            field.next = [doc, position.saturating_add(analysis.gap)];
            run.tokens += self.ids.len();
        }
    }

    /// Adds the lists of a run's fields, and empties it.
    pub(super) fn invert(&mut self, fields: &mut FieldRun, detail: Detail, run: &mut RunData) {
        let FieldRun { fields, .. } = std::mem::take(fields);
        let mut postings = Postings::new(detail);
        for (name, field) in fields.iter().filter(|(_, field)| !field.terms.is_empty()) {
            postings.clear();
            group_by_document(&field.places, &mut postings);
            fill_field_tfs(&mut postings);
            if detail.positions {
                postings.position_gaps.resize(field.places.len(), 0);
            }
            run.add_list(Simd::best(), field_terms::length_term(name).as_bytes(), &postings);
        }
        for (name, field) in &fields {
            self.invert_field(name, field, detail, run);
        }
    }

    fn invert_field(&mut self, name: &str, field: &FieldTokens, detail: Detail, run: &mut RunData) {
        let words = self.caches[field.cache].1.terms();
        self.slots.resize(self.slots.len().max(words.len()), 0);
        let mut order = Vec::new();
        for &term in &field.terms {
            if self.slots[term as usize] == 0 {
                order.push((sort_key(words.get(term)), term));
            }
            self.slots[term as usize] += 1;
        }
        order.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| words.get(a.1).cmp(words.get(b.1))));
        let mut slot = 0;
        for &(_, term) in &order {
            slot += std::mem::replace(&mut self.slots[term as usize], slot);
        }
        let mut sorted = vec![[0; 2]; field.places.len()];
        for (&term, &place) in field.terms.iter().zip(&field.places) {
            let slot = &mut self.slots[term as usize];
            sorted[*slot as usize] = place;
            *slot += 1;
        }

        let mut text = field_terms::term(name, "").into_bytes();
        let name_bytes = text.len();
        let mut postings = Postings::new(detail);
        let mut start = 0;
        for (_, term) in order {
            let end = std::mem::take(&mut self.slots[term as usize]) as usize;
            let occurrences = &sorted[std::mem::replace(&mut start, end)..end];
            postings.clear();
            group_by_document(occurrences, &mut postings);
            fill_field_tfs(&mut postings);
            if detail.positions {
                postings.position_gaps.extend(position_gaps(occurrences, |position| position));
            }
            text.truncate(name_bytes);
            text.extend_from_slice(words.get(term));
            run.add_list(Simd::best(), &text, &postings);
        }
    }

    /// No run may hold tokens.
    pub(super) fn trim_caches(&mut self) {
        for (_, cache) in self.caches.iter_mut().filter(|(_, cache)| cache.memory() > MOST_CACHED_BYTES) {
            cache.clear();
        }
    }
}
