//! Which values are stored with each document, and where they come from.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::schema::Schema;

/// Stands in a stored text for the space between two fields or values, which no phrase crosses. Users get a space.
pub(crate) const VALUE_BREAK: char = '\n';

/// The most keys that can be stored.
const MAX_KEYS: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum StoredSource {
    /// The text in a tag, key or column of this name.
    Named(String),
    /// The indexed text that no other key takes by name.
    Else,
    /// All the indexed text.
    Text,
    Filename,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StoredKey {
    pub(crate) name: String,
    pub(crate) source: StoredSource,
    /// The most characters to keep, or 0 for all.
    pub(crate) limit: usize,
}

/// Where each of a schema's stored keys gets its value.
pub(crate) fn keys_of(schema: &Schema) -> Result<Vec<StoredKey>> {
    if schema.stored.len() > MAX_KEYS {
        return Err(Error::invalid(format!("{} keys are to be stored; the most is {MAX_KEYS}", schema.stored.len())));
    }
    let key = |name: &String| {
        let own = schema.abstract_of(name);
        let source = match (own.and_then(|own| own.tag.as_deref()), name.as_str()) {
            (Some("ELSE"), _) => StoredSource::Else,
            (Some(tag), _) => StoredSource::Named(tag.into()),
            (None, "text") => StoredSource::Text,
            (None, "filename") => StoredSource::Filename,
            (None, _) => StoredSource::Named(name.clone()),
        };
        StoredKey { name: name.clone(), source, limit: own.map_or(0, |own| own.length) }
    };
    Ok(schema.stored.iter().map(key).collect())
}

/// Appends `text` to a value, with one space for each run of white space.
pub(crate) fn append(value: &mut String, text: &str) {
    let text = text.trim_ascii();
    // Most text is spaced so already. Looking at all of it vectorises, where stopping at the first fault would not.
    let pairs = text.as_bytes().iter().zip(text.as_bytes().get(1..).unwrap_or_default());
    let is_untidy = pairs.fold(false, |found, (&a, &b)| found | (a < b' ') | (a == b' ') & (b == b' '));
    if is_untidy {
        append_words(value, text.split_ascii_whitespace());
    } else if !text.is_empty() {
        append_words(value, [text]);
    }
}

fn append_words<'a>(value: &mut String, words: impl IntoIterator<Item = &'a str>) {
    for word in words {
        if !value.is_empty() && !value.ends_with(VALUE_BREAK) {
            value.push(' ');
        }
        value.push_str(word);
    }
}

/// Sets what is appended next apart from what is there.
pub(crate) fn end_value(value: &mut String) {
    if !value.is_empty() && !value.ends_with(VALUE_BREAK) {
        value.push(VALUE_BREAK);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn tidy_text_is_appended_as_its_words_would_be(start in "[a\n]?", text in "([aé ]{1,9}|[ \t\r\n\x0c\x01]){0,4}") {
            let mut quick = start.clone();
            let mut plain = start;
            append(&mut quick, &text);
            append_words(&mut plain, text.split_ascii_whitespace());
            prop_assert_eq!(quick, plain);
        }
    }
}
