//! Which values are stored with each document, and where they come from.

use serde::{Deserialize, Serialize};

use crate::config::{Properties, keys};
use crate::error::{Error, Result, excerpt};

/// The most keys that can be stored.
const MAX_KEYS: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Source {
    /// The text in a tag, key or column of this name.
    Named(String),
    /// The indexed text that no other key takes by name.
    Else,
    /// All the indexed text.
    Text,
    Filename,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct StoredKey {
    pub(super) name: String,
    pub(super) source: Source,
    /// The most characters to keep, or 0 for all.
    pub(super) limit: usize,
}

/// The keys of `indexer.meta.forward.keys` in order, then any other abstracts and property tags.
pub(super) fn configured(properties: &Properties) -> Result<Vec<StoredKey>> {
    let [abstracts, tags, lengths] =
        [&keys::ABSTRACTS, &keys::ABSTRACT_TAGS, &keys::ABSTRACT_LENGTHS].map(|key| properties.get(key));
    if [&tags, &lengths].iter().any(|list| !list.is_empty() && list.len() != abstracts.len()) {
        return Err(Error::invalid(
            "TaggedDocument.abstracts.tags and .lengths need one item for each of TaggedDocument.abstracts",
        ));
    }
    let mut stored = Vec::<StoredKey>::new();
    for name in [properties.get(&keys::STORED_KEYS), abstracts.clone(), properties.get(&keys::PROPERTY_TAGS)].concat() {
        if name.eq_ignore_ascii_case("docno") || stored.iter().any(|key| key.name.eq_ignore_ascii_case(&name)) {
            continue;
        }
        let place = abstracts.iter().position(|other| other.eq_ignore_ascii_case(&name));
        let source = match (place.and_then(|place| tags.get(place)), name.as_str()) {
            (Some(tag), _) if tag == "ELSE" => Source::Else,
            (Some(tag), _) => Source::Named(tag.clone()),
            (None, "text") => Source::Text,
            (None, "filename") => Source::Filename,
            (None, _) => Source::Named(name.clone()),
        };
        let parse = |text: &String| {
            text.parse().map_err(|_| {
                Error::invalid(format!("TaggedDocument.abstracts.lengths: '{}' is not a whole number", excerpt(text)))
            })
        };
        stored.push(StoredKey {
            limit: place.and_then(|place| lengths.get(place)).map_or(Ok(0), parse)?,
            name,
            source,
        });
    }
    if stored.len() > MAX_KEYS {
        return Err(Error::invalid(format!("{} keys are to be stored; the most is {MAX_KEYS}", stored.len())));
    }
    Ok(stored)
}

/// Appends `text` to a value, with one space for each stretch of white space.
pub(super) fn append(value: &mut String, text: &str) {
    for word in text.split_ascii_whitespace() {
        value.extend([if value.is_empty() { "" } else { " " }, word]);
    }
}
