//! Which parts of a topic make its query. Title, description and narrative go by many names.

use crate::error::{Problem, Setting, excerpt, problem};
use crate::input::names;
use crate::input::table::plain_name;

/// One of the fields that topics usually have.
struct UsualField {
    /// The plain names by which it can be asked for.
    asked_as: &'static [&'static str],
    /// The plain names that it has in files, of which the first that a file has is taken.
    names: &'static [&'static str],
    /// Whether a file must have it, if it is asked for.
    is_required: bool,
}

const USUAL_FIELDS: [UsualField; 3] = [
    UsualField { asked_as: &["title"], names: names::TOPIC_TITLE, is_required: false },
    UsualField { asked_as: &["desc", "description"], names: names::TOPIC_DESCRIPTION, is_required: true },
    UsualField { asked_as: &["narr", "narrative"], names: names::TOPIC_NARRATIVE, is_required: true },
];

/// Which tags, keys or columns of a topic make its query.
#[derive(Clone, Debug)]
pub(crate) struct TopicFields {
    /// Those to take. It may also list the next two, as Terrier does.
    pub(crate) process: Vec<String>,
    /// The tag around a topic.
    pub(crate) topic_tag: String,
    /// The tag of its id.
    pub(crate) id_tag: String,
    /// Tags to leave out.
    pub(crate) skip: Vec<String>,
    /// Whether they were chosen for this run, and not in settings that serve many.
    pub(crate) is_explicit: bool,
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
    pub(crate) fn among(&self, present: &[String]) -> Result<Vec<String>, Problem> {
        let no_text_in = |field: &str| {
            let fact = format!("no topic has any text in {}: it has {}", excerpt(field), excerpt(&present.join(", ")));
            problem![fact, "; choose with ", Setting::TopicFields]
        };
        let structural = [self.topic_tag.clone(), self.id_tag.clone()];
        let fields: Vec<_> = self.process.iter().filter(|tag| !listed(&structural, tag)).collect();
        let mut chosen = Vec::new();
        for field in &fields {
            let usual = USUAL_FIELDS.iter().find(|usual| usual.asked_as.contains(&&*plain_name(field)));
            let names = usual.map(|usual| usual.names).unwrap_or_default();
            let as_typed = present.iter().filter(|tag| tag.eq_ignore_ascii_case(field));
            let by_name = names
                .iter()
                .flat_map(|name| present.iter().filter(move |tag| plain_name(without_language(tag)) == *name));
            let mut found: Vec<&String> = as_typed.chain(by_name).collect();
            found.dedup();
            if found.is_empty() {
                let is_inner =
                    |tag: &&String, name: &str| tag.split_once('.').is_some_and(|(_, inner)| plain_name(inner) == name);
                found.extend(names.iter().flat_map(|name| present.iter().filter(move |tag| is_inner(tag, name))));
            }
            match found[..] {
                [first, second, ..]
                    if !first.eq_ignore_ascii_case(field) && without_language(first) == without_language(second) =>
                {
                    let fact = format!("the topics have both {first} and {second}");
                    return Err(problem![fact, "; choose with ", Setting::TopicFields]);
                }
                [tag, ref others @ ..] => {
                    // Beside a query, a question is the description.
                    if let Some(other) = others
                        .iter()
                        .find(|other| **other != tag && (tag.as_str(), other.as_str()) != ("query", "question"))
                    {
                        let fact = format!("the topics have both {tag} and {other}, and {tag} is used; ");
                        log::warn!("{}", problem![fact, Setting::TopicFields, " chooses"].reported());
                    }
                    if !chosen.contains(tag) {
                        chosen.push(tag.clone());
                    }
                }
                [] if self.is_explicit || usual.is_some_and(|usual| usual.is_required) => {
                    return Err(no_text_in(field));
                }
                [] if fields.len() > 1 => {
                    let fact = format!("no topic has {field}, which is to be part of the query; ");
                    log::warn!("{}", problem![fact, Setting::TopicFields, " chooses"].reported());
                }
                [] => {}
            }
        }
        if chosen.is_empty() && !fields.is_empty() {
            return Err(no_text_in(fields[0]));
        }
        Ok(chosen)
    }
}

/// Whether a column of this name could hold a query.
pub(crate) fn is_field(name: &str) -> bool {
    USUAL_FIELDS.iter().any(|usual| usual.names.contains(&&*plain_name(name)))
}
