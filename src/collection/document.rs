//! A document, as readers hand it to the indexer.

/// A docno and its text. Each stretch of text belongs to a set of fields, given as a bit mask.
#[derive(Clone, Debug, Default)]
pub struct Document {
    /// The name that runs give it.
    pub docno: String,
    /// The value of each stored key.
    pub stored: Vec<String>,
    pub(super) text: String,
    /// Where each stretch ends, and its fields.
    stretches: Vec<(usize, u32)>,
}

impl Document {
    /// Empties the document, keeping its memory.
    pub fn clear(&mut self) {
        self.docno.clear();
        self.stored.iter_mut().for_each(String::clear);
        self.text.clear();
        self.stretches.clear();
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

    /// The stretches of text in order, each with its fields.
    pub fn stretches(&self) -> impl Iterator<Item = (&str, u32)> {
        self.stretches
            .iter()
            .scan(0, |start, &(end, fields)| Some((&self.text[std::mem::replace(start, end)..end], fields)))
    }
}
