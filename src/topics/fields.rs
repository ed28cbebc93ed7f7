//! Which parts of a topic make its query. Title, description and narrative go by many names.

use crate::error::excerpt;
use crate::input::table::plain_name;

/// The plain names of a topic's id.
pub(crate) const ID_NAMES: [&str; 8] = ["qid", "queryid", "topicid", "id", "num", "number", "identifier", "topic"];
/// The plain names of each field, of which the first that a file has is taken.
const SYNONYMS: [&[&str]; 3] = [
    &["title", "query", "text", "querytext", "contents", "question"],
    &["desc", "description", "question"],
    &["narr", "narrative"],
];

/// Which tags, keys or columns of a topic make its query.
#[derive(Clone, Debug)]
pub struct TopicFields {
    /// Those to take. It may also list the next two, as Terrier does.
    pub process: Vec<String>,
    /// The tag around a topic.
    pub topic_tag: String,
    /// The tag of its id.
    pub id_tag: String,
    /// Tags to leave out.
    pub skip: Vec<String>,
    /// Whether they were chosen for this run, and not in settings that serve many.
    pub is_explicit: bool,
}

/// The title.
impl Default for TopicFields {
    fn default() -> Self {
        Self {
            process: vec!["TITLE".into()],
            topic_tag: "TOP".into(),
            id_tag: "NUM".into(),
            skip: Vec::new(),
            is_explicit: false,
        }
    }
}

pub(crate) fn listed(list: &[String], tag: &str) -> bool {
    list.iter().any(|name| name.eq_ignore_ascii_case(tag))
}

/// CLEF writes `EN-title`.
fn without_language(tag: &str) -> &str {
    tag.split_once('-').filter(|(language, _)| language.len() == 2).map_or(tag, |(_, name)| name)
}

impl TopicFields {
    /// Which of the `present` tags, keys or columns make the query.
    pub(crate) fn among(&self, present: &[String]) -> Result<Vec<String>, String> {
        let has = || format!("it has {}; choose with --topic-fields", excerpt(&present.join(", ")));
        let structural = [self.topic_tag.clone(), self.id_tag.clone()];
        let fields: Vec<_> = self.process.iter().filter(|tag| !listed(&structural, tag)).collect();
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
pub(crate) fn is_field(name: &str) -> bool {
    SYNONYMS.iter().any(|names| names.contains(&&*plain_name(name)))
}
