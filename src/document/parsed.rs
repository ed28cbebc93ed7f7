//! A document as the inverter takes it: the text to index, and the values to store.

use std::borrow::Cow;

use super::field_terms;
use crate::codec::varint::take_bytes;
use crate::input::Object;

/// A docno and its text. Each section of text belongs to a set of fields, given as a bit mask.
#[derive(Clone, Debug, Default)]
pub(crate) struct ParsedDocument {
    /// The name that runs give it.
    pub(crate) docno: String,
    /// The value of each stored key.
    pub(crate) stored: Vec<String>,
    /// If it keeps its fields: those as JSON, and then its keys in the secondary index, each with its length before it.
    pub(crate) kept: Vec<u8>,
    /// Its dense vector, if it came with one.
    pub(crate) vector: Vec<f32>,
    text: String,
    /// The value of each is its fields.
    sections: Vec<PieceEnd>,
    /// Where each value ends that a phrase must not run out of, besides the sections.
    value_ends: Vec<usize>,
    /// A bit for each tag to process that has come, in this document or an earlier one.
    pub(crate) switches_seen: u64,
    weighted_terms: String,
    /// The value of each is its weight.
    weights: Vec<PieceEnd>,
    /// For each value that gets terms of its own field: the field's name, and then the text.
    field_texts: String,
    /// The value of each is the length of the name.
    field_ends: Vec<PieceEnd>,
}

/// A piece of a string, which starts where the one before ends.
#[derive(Clone, Copy, Debug)]
struct PieceEnd {
    end: usize,
    value: u32,
}

impl ParsedDocument {
    /// Empties the document, keeping its memory.
    pub(crate) fn clear(&mut self) {
        self.docno.clear();
        self.stored.iter_mut().for_each(String::clear);
        self.kept.clear();
        self.vector.clear();
        self.text.clear();
        self.sections.clear();
        self.value_ends.clear();
        self.weighted_terms.clear();
        self.weights.clear();
        self.field_texts.clear();
        self.field_ends.clear();
    }

    /// Its fields as a JSON object, if it keeps them.
    pub(crate) fn kept_json(&self) -> Option<&str> {
        str::from_utf8(take_bytes(&mut &self.kept[..])?).ok()
    }

    /// The name of each kept field, and its value as JSON.
    pub(crate) fn kept_values(&self) -> Vec<(Cow<'_, str>, Cow<'_, str>)> {
        let members = self.kept_json().and_then(|json| Object::parse(json).ok()).map_or(Vec::new(), |object| object.0);
        members.into_iter().map(|(name, value)| (name, value.into())).collect()
    }

    /// Adds text. It never joins with the text before it to make one token.
    pub(crate) fn push(&mut self, text: &str, fields: u32) {
        if text.trim_ascii_start().is_empty() {
            return;
        }
        // A section in the same fields grows.
        self.sections.pop_if(|last| last.value == fields);
        self.text.push_str(text);
        self.text.push(' ');
        self.sections.push(PieceEnd { end: self.text.len(), value: fields });
    }

    /// Adds a whole value to the text of a document that has field terms too, which no term of it may pass for.
    pub(crate) fn push_apart_from_fields(&mut self, text: &str) {
        if text.contains(field_terms::MARK) {
            self.push(&text.replace(field_terms::MARK, " "), 0);
        } else {
            self.push(text, 0);
        }
        self.end_value();
    }

    /// Adds a value that gets [terms of its own field](field_terms).
    pub(crate) fn push_field(&mut self, name: &str, text: &str) {
        self.field_texts.push_str(name);
        self.field_texts.push_str(text);
        self.field_ends.push(PieceEnd { end: self.field_texts.len(), value: name.len() as u32 });
    }

    /// The field and the text of each such value.
    pub(crate) fn field_values(&self) -> impl Iterator<Item = (&str, &str)> {
        pieces(&self.field_texts, &self.field_ends).map(|(both, name_length)| both.split_at(name_length as usize))
    }

    /// Marks the end of one of a record's values.
    pub(crate) fn end_value(&mut self) {
        self.value_ends.push(self.text.len());
    }

    /// The sections, cut where values end.
    pub(crate) fn values(&self) -> impl Iterator<Item = (&str, u32)> {
        let mut cuts = self.value_ends.iter().copied().peekable();
        let mut sections = self.sections.iter().peekable();
        let mut start = 0;
        std::iter::from_fn(move || {
            while cuts.next_if(|&cut| cut <= start).is_some() {}
            let &PieceEnd { end: section_end, value: fields } = *sections.peek()?;
            let end = cuts.peek().map_or(section_end, |&cut| cut.min(section_end));
            if end == section_end {
                sections.next();
            }
            let text = &self.text[start..end];
            start = end;
            Some((text, fields))
        })
    }

    /// The sections of text in order, each with its fields.
    pub(crate) fn sections(&self) -> impl Iterator<Item = (&str, u32)> {
        pieces(&self.text, &self.sections)
    }

    /// Adds a term of a vector. An index of vectors takes these in place of the text.
    pub(crate) fn push_weight(&mut self, term: &str, weight: u32) {
        self.weighted_terms.push_str(term);
        self.weights.push(PieceEnd { end: self.weighted_terms.len(), value: weight });
    }

    /// The terms of its vector, each with its weight.
    pub(crate) fn weights(&self) -> impl Iterator<Item = (&str, u32)> {
        pieces(&self.weighted_terms, &self.weights)
    }
}

fn pieces<'a>(text: &'a str, ends: &'a [PieceEnd]) -> impl Iterator<Item = (&'a str, u32)> {
    ends.iter().scan(0, |start, &PieceEnd { end, value }| {
        let piece = &text[*start..end];
        *start = end;
        Some((piece, value))
    })
}
