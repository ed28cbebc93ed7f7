//! TREC's topics, in which most closing tags are optional.

use std::collections::HashSet;

use super::topics::Parsed;
use crate::collection::markup::{Event, Scanner, decode_entities};
use crate::config::{Properties, keys};
use crate::error::{Error, Result};
use crate::store::input::count_lines;

/// The words with which NIST has started fields.
const LABELS: &[&str] =
    &["number", "topic", "description", "narrative", "domain", "summary", "concept(s)", "factor(s)", "definition(s)"];
/// Real topics nest two deep.
const MAX_NESTING: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Id,
    Query,
    Skipped,
}

pub(super) struct TopicTags {
    topic: String,
    id: String,
    process: Vec<String>,
    skip: Vec<String>,
    drop_labels: bool,
}

fn listed(list: &[String], tag: &str) -> bool {
    list.iter().any(|name| name.eq_ignore_ascii_case(tag))
}

/// A label counts as one if a colon follows it, or if it is the tag's own name alone on its line.
fn without_label<'a>(tag: &str, text: &'a str) -> &'a str {
    let text = text.trim_start();
    let strip = |label: &&str| {
        let (_, rest) = text.split_at_checked(label.len()).filter(|(start, _)| start.eq_ignore_ascii_case(label))?;
        let rest = rest.trim_start_matches([' ', '\t']);
        rest.strip_prefix(':')
            .or((rest.starts_with(['\r', '\n']) && label.starts_with(&tag.to_lowercase())).then_some(rest))
    };
    LABELS.iter().find_map(strip).unwrap_or(text)
}

impl TopicTags {
    pub(super) fn configured(properties: &Properties) -> Result<Self> {
        let (process, skip) = (properties.get(&keys::TOPIC_PROCESS), properties.get(&keys::TOPIC_SKIP));
        let both_set = properties.origin(&keys::TOPIC_PROCESS).is_some()
            && properties.origin(&keys::TOPIC_PROCESS) == properties.origin(&keys::TOPIC_SKIP);
        if let Some(tag) = skip.iter().find(|tag| both_set && listed(&process, tag)) {
            return Err(Error::invalid(format!(
                "{tag} is in both TrecQueryTags.process and TrecQueryTags.skip; take it out of one"
            )));
        }
        // Otherwise the list of higher origin has its way.
        let skip_wins = properties.origin(&keys::TOPIC_SKIP) > properties.origin(&keys::TOPIC_PROCESS);
        Ok(Self {
            topic: properties.get(&keys::TOPIC_TAG),
            id: properties.get(&keys::TOPIC_ID_TAG),
            process: process.into_iter().filter(|tag| !(skip_wins && listed(&skip, tag))).collect(),
            skip,
            drop_labels: properties.get(&keys::TOPIC_DROP_LABELS),
        })
    }

    fn opens_topic(&self, event: &Event) -> bool {
        matches!(event, Event::Open { name, .. } if name.eq_ignore_ascii_case(&self.topic))
    }

    fn opens_id(&self, event: &Event) -> bool {
        matches!(event, Event::Open { name, .. } if name.eq_ignore_ascii_case(&self.id))
    }

    /// Whether `text` holds topics of this kind, rather than a query that mentions a tag.
    pub(super) fn occur_in(&self, text: &str) -> bool {
        let starts_with_topic =
            |(_, line): (u64, &str)| line.starts_with('<') && Scanner::new(line).any(|event| self.opens_topic(&event));
        crate::store::input::lines(text).any(starts_with_topic)
    }

    fn role(&self, tag: &str) -> Option<Role> {
        match () {
            () if tag.eq_ignore_ascii_case(&self.id) => Some(Role::Id),
            () if listed(&self.process, tag) => Some(Role::Query),
            () => listed(&self.skip, tag).then_some(Role::Skipped),
        }
    }

    pub(super) fn parse(&self, text: &str) -> Parsed {
        let (mut scanner, mut topics) = (Scanner::new(text), Vec::new());
        let (mut open, mut line, mut counted) = (None::<(u64, Vec<Event>)>, 1, 0);
        let unclosed = |line| (line, format!("this topic has no </{}>; add it, or fetch the file again", self.topic));
        while let Some(event) = scanner.next() {
            let scanned = text.len() - scanner.remaining();
            line += count_lines(&text.as_bytes()[std::mem::replace(&mut counted, scanned)..scanned]);
            let closes = matches!(event, Event::Close(name) if name.eq_ignore_ascii_case(&self.topic));
            match &mut open {
                Some((start, _)) if self.opens_topic(&event) => return Err(unclosed(*start)),
                Some((start, events)) if closes => {
                    let (id, query) = self.read_topic(events).map_err(|problem| (*start, problem))?;
                    topics.push((*start, id, query));
                    open = None;
                }
                Some((_, events)) => events.push(event),
                None if self.opens_topic(&event) => open = Some((line, Vec::new())),
                None if self.opens_id(&event) => {
                    return Err((
                        line,
                        format!("<{}> stands outside any topic; add the <{}> before it", self.id, self.topic),
                    ));
                }
                None => {}
            }
        }
        if !topics.is_empty() && topics.iter().all(|(.., query)| query.is_empty()) {
            return Err((
                topics[0].0,
                format!(
                    "no topic has any text in {}; set TrecQueryTags.process to the tags that hold it",
                    self.process.join(", ")
                ),
            ));
        }
        open.map_or(Ok(topics), |(start, _)| Err(unclosed(start)))
    }

    /// The id and the query. A tag that is closed somewhere in the topic runs until then, and any other until the next tag.
    fn read_topic(&self, events: &[Event]) -> Result<(String, String), String> {
        if events.iter().filter(|event| self.opens_id(event)).count() > 1 {
            return Err(format!("this topic has a second <{}>; add the tags that should part the two", self.id));
        }
        let closed: HashSet<String> = events
            .iter()
            .filter_map(|event| if let Event::Close(name) = event { Some(name.to_lowercase()) } else { None })
            .collect();
        let (mut id, mut query, mut stack, mut at_start) = (None, String::new(), Vec::<&str>::new(), false);
        for event in events {
            if !matches!(event, Event::Text(_)) {
                stack.pop_if(|tag| !closed.contains(&tag.to_lowercase()));
            }
            match *event {
                Event::Open { .. } if stack.len() == MAX_NESTING => {
                    return Err(format!("this topic's tags nest more than {MAX_NESTING} deep"));
                }
                Event::Open { name, .. } => stack.push(name),
                Event::Close(name) => {
                    stack.truncate(stack.iter().rposition(|tag| tag.eq_ignore_ascii_case(name)).unwrap_or(stack.len()))
                }
                Event::Text(text) => {
                    let role = if stack.is_empty() {
                        self.role(&self.topic)
                    } else {
                        stack.iter().rev().find_map(|tag| self.role(tag))
                    };
                    let text = decode_entities(text);
                    let unlabelled = stack.last().filter(|_| at_start).map_or(&*text, |tag| without_label(tag, &text));
                    match role {
                        Some(Role::Id) => id = unlabelled.split_whitespace().next_back().map(String::from).or(id),
                        Some(Role::Query) => query.extend([if self.drop_labels { unlabelled } else { &text }, " "]),
                        Some(Role::Skipped) | None => {}
                    }
                }
            }
            at_start = matches!(event, Event::Open { .. });
        }
        let id = id.ok_or_else(|| format!("this topic has no <{}>; add one, or set TrecQueryTags.idtag", self.id))?;
        Ok((crate::eval::without_leading_zeros(&id).into(), query.split_whitespace().collect::<Vec<_>>().join(" ")))
    }
}
