//! Which parts of a topic make its query. Title, description and narrative go by many names.

use crate::config::{Origin, Properties, keys};
use crate::error::{Error, Result, excerpt};
use crate::store::table::plain_name;

/// The plain names of a topic's id.
pub(super) const ID_NAMES: [&str; 8] = ["qid", "queryid", "topicid", "id", "num", "number", "identifier", "topic"];
/// The plain names of each field, of which the first that a file has is taken.
const SYNONYMS: [&[&str]; 3] = [
    &["title", "query", "text", "querytext", "contents", "question"],
    &["desc", "description", "question"],
    &["narr", "narrative"],
];

/// The fields that the settings ask for.
pub(super) struct Wanted {
    pub(super) process: Vec<String>,
    pub(super) skip: Vec<String>,
    /// The tags of a topic and its id, which Terrier lists among those to process.
    structural: [String; 2],
    /// Whether the fields were chosen for this run, and not in a properties file that serves many.
    pub(super) is_explicit: bool,
}

pub(super) fn listed(list: &[String], tag: &str) -> bool {
    list.iter().any(|name| name.eq_ignore_ascii_case(tag))
}

/// CLEF writes `EN-title`.
fn without_language(tag: &str) -> &str {
    tag.split_once('-').filter(|(language, _)| language.len() == 2).map_or(tag, |(_, name)| name)
}

impl Wanted {
    pub(super) fn configured(properties: &Properties) -> Result<Self> {
        let (process, skip) = (properties.get(&keys::TOPIC_PROCESS), properties.get(&keys::TOPIC_SKIP));
        let origins = [&keys::TOPIC_PROCESS, &keys::TOPIC_SKIP].map(|key| properties.origin(key));
        if let Some(tag) =
            skip.iter().find(|tag| origins[0].is_some() && origins[0] == origins[1] && listed(&process, tag))
        {
            return Err(Error::invalid(format!(
                "{tag} is in both TrecQueryTags.process and TrecQueryTags.skip; take it out of one"
            )));
        }
        Ok(Self {
            // Otherwise the list of higher origin has its way.
            process: process.into_iter().filter(|tag| !(origins[1] > origins[0] && listed(&skip, tag))).collect(),
            skip,
            is_explicit: origins[0] > Some(Origin::File),
            structural: [&keys::TOPIC_TAG, &keys::TOPIC_ID_TAG].map(|key| properties.get(key)),
        })
    }

    /// Which of the `present` tags, keys or columns make the query.
    pub(super) fn among(&self, present: &[String]) -> Result<Vec<String>, String> {
        let has = || format!("it has {}; choose with --topic-fields", excerpt(&present.join(", ")));
        let fields: Vec<_> = self.process.iter().filter(|tag| !listed(&self.structural, tag)).collect();
        let mut chosen = Vec::new();
        for field in &fields {
            let is_usual =
                |names: &&[&str]| names[..if names[0] == "title" { 1 } else { 2 }].contains(&&*plain_name(field));
            let names = SYNONYMS.into_iter().find(is_usual).unwrap_or_default();
            let as_typed = present.iter().filter(|tag| tag.eq_ignore_ascii_case(field));
            let by_name = names
                .iter()
                .flat_map(|name| present.iter().filter(move |tag| plain_name(without_language(tag)) == *name));
            let mut found: Vec<&String> = as_typed.chain(by_name).collect();
            found.dedup();
            match found[..] {
                [first, second, ..]
                    if !first.eq_ignore_ascii_case(field) && without_language(first) == without_language(second) =>
                {
                    return Err(format!("the topics have both {first} and {second}; choose with --topic-fields"));
                }
                [tag, ref others @ ..] => {
                    // Beside a query, a question is the description.
                    if let Some(other) = others
                        .iter()
                        .find(|other| **other != tag && (tag.as_str(), other.as_str()) != ("query", "question"))
                    {
                        log::warn!("the topics have both {tag} and {other}, and {tag} is used; --topic-fields chooses");
                    }
                    chosen.extend((!chosen.contains(tag)).then(|| tag.clone()));
                }
                [] if self.is_explicit || names.first().is_some_and(|name| *name != "title") => {
                    return Err(format!("no topic has any text in {field}: {}", has()));
                }
                [] if fields.len() > 1 => log::warn!("TrecQueryTags.process names {field}, which no topic has"),
                [] => {}
            }
        }
        if chosen.is_empty() && !fields.is_empty() {
            return Err(format!("no topic has any text in {}: {}", excerpt(fields[0]), has()));
        }
        Ok(chosen)
    }
}

/// Whether a column of this name could hold a query.
pub(super) fn is_field(name: &str) -> bool {
    SYNONYMS.iter().any(|names| names.contains(&&*plain_name(name)))
}
