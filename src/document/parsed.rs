//! A document as the inverter takes it: the text to index, and the values to store.

/// A docno and its text. Each stretch of text belongs to a set of fields, given as a bit mask.
#[derive(Clone, Debug, Default)]
pub struct ParsedDocument {
    /// The name that runs give it.
    pub docno: String,
    /// The value of each stored key.
    pub stored: Vec<String>,
    /// If it keeps its fields: those as JSON, and then its keys in the secondary index, each with its length before it.
    pub(crate) kept: Vec<u8>,
    text: String,
    /// Where each stretch ends, and its fields.
    stretches: Vec<(usize, u32)>,
    /// Where each value ends that a phrase must not run out of, besides the stretches.
    value_ends: Vec<usize>,
    /// A bit for each tag of `TrecDocTags.process` that has come, in this document or an earlier one.
    pub(crate) switches_seen: u64,
    weighted_terms: String,
    /// Where each of those ends, and its weight.
    weights: Vec<(usize, u32)>,
}

impl ParsedDocument {
    /// Empties the document, keeping its memory.
    pub fn clear(&mut self) {
        self.docno.clear();
        self.stored.iter_mut().for_each(String::clear);
        self.kept.clear();
        self.text.clear();
        self.stretches.clear();
        self.value_ends.clear();
        self.weighted_terms.clear();
        self.weights.clear();
    }

    /// Adds text. It never joins with the text before it to make one token.
    pub fn push(&mut self, text: &str, fields: u32) {
        if text.trim_ascii_start().is_empty() {
            return;
        }
        self.stretches.pop_if(|last| last.1 == fields);
        self.text.push_str(text);
        self.text.push(' ');
        self.stretches.push((self.text.len(), fields));
    }

    /// Marks the end of one of a record's values.
    pub(crate) fn end_value(&mut self) {
        self.value_ends.push(self.text.len());
    }

    /// The stretches, cut where values end.
    pub(crate) fn values(&self) -> impl Iterator<Item = (&str, u32)> {
        let mut cuts = self.value_ends.iter().copied().peekable();
        let mut stretches = self.stretches.iter().peekable();
        let mut start = 0;
        std::iter::from_fn(move || {
            while cuts.next_if(|&cut| cut <= start).is_some() {}
            let &(stretch_end, fields) = *stretches.peek()?;
            let end = cuts.peek().map_or(stretch_end, |&cut| cut.min(stretch_end));
            if end == stretch_end {
                stretches.next();
            }
            Some((&self.text[std::mem::replace(&mut start, end)..end], fields))
        })
    }

    /// The stretches of text in order, each with its fields.
    pub fn stretches(&self) -> impl Iterator<Item = (&str, u32)> {
        pieces(&self.text, &self.stretches)
    }

    /// Adds a term of a vector. An index of vectors takes these in place of the text.
    pub fn push_weight(&mut self, term: &str, weight: u32) {
        self.weighted_terms.push_str(term);
        self.weights.push((self.weighted_terms.len(), weight));
    }

    /// The terms of its vector, each with its weight.
    pub fn weights(&self) -> impl Iterator<Item = (&str, u32)> {
        pieces(&self.weighted_terms, &self.weights)
    }
}

fn pieces<'a>(text: &'a str, ends: &'a [(usize, u32)]) -> impl Iterator<Item = (&'a str, u32)> {
    ends.iter().scan(0, |start, &(end, value)| Some((&text[std::mem::replace(start, end)..end], value)))
}
