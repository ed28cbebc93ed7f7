//! TREC's topics: SGML, in which most closing tags are optional, and the XML of later tracks.

use std::collections::HashSet;

use super::fields::{ID_NAMES, TopicFields, listed};
use super::{ParsedTopic, ParsedTopics, TopicFault, TopicFormat};
use crate::error::{Problem, Setting, problem};
use crate::input::count_lines;
use crate::input::markup::{Event, Scanner, attribute, decode_entities};

/// The words with which NIST has started fields.
const LABELS: &[&str] =
    &["number", "topic", "description", "narrative", "domain", "summary", "concept(s)", "factor(s)", "definition(s)"];
/// Real topics nest two deep.
const MAX_NESTING: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum TagRole {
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
    /// The tags in `process` that the file has. Each topic needs one.
    fields: Vec<String>,
}

/// A topic whose end has not been seen.
struct OpenTopic<'a> {
    line: u64,
    events: Vec<Event<'a>>,
}

/// A label counts as one if a colon follows it, or if it is the tag's own name alone on its line.
fn without_label<'a>(tag: &str, text: &'a str) -> &'a str {
    let text = text.trim_start();
    let strip = |label: &&str| {
        let (_, rest) = text.split_at_checked(label.len()).filter(|(start, _)| start.eq_ignore_ascii_case(label))?;
        let rest = rest.trim_start_matches([' ', '\t']);
        let is_own_name = rest.starts_with(['\r', '\n']) && label.starts_with(&tag.to_lowercase());
        rest.strip_prefix(':').or(is_own_name.then_some(rest))
    };
    LABELS.iter().find_map(strip).unwrap_or(text)
}

impl TopicTags {
    /// The tags of the topics in `text`, unless it only has queries that mention a tag.
    pub(super) fn found_in(text: &str, format: &TopicFormat) -> Option<Self> {
        let markup = crate::input::lines(text).filter(|(_, line)| line.starts_with('<'));
        let opened: HashSet<String> = markup
            .flat_map(|(_, line)| Scanner::new(line))
            .filter_map(|event| if let Event::Open { name, .. } = event { Some(name.to_lowercase()) } else { None })
            .collect();
        let present =
            |names: &[&str]| names.iter().find(|name| opened.contains(&name.to_lowercase())).map(|&name| name.into());
        let TopicFields { topic_tag, id_tag, .. } = &format.fields;
        // The last name of an id is the other name of a topic.
        let id = present(&[id_tag]).or_else(|| present(&ID_NAMES[..ID_NAMES.len() - 1])).unwrap_or(id_tag.clone());
        let Some(topic) = present(&[topic_tag, "topic"]) else {
            // CACM's topics are written as documents are, and all of their text is the query.
            let topic: String = present(&["DOC"]).filter(|_| opened.len() == 2)?;
            let process = vec![topic.clone()];
            let id = present(&["DOCNO"])?;
            return Some(Self { topic, id, process, skip: Vec::new(), drop_labels: false, fields: Vec::new() });
        };
        Some(Self {
            topic,
            id,
            process: Vec::new(),
            skip: Vec::new(),
            drop_labels: format.drops_labels,
            fields: Vec::new(),
        })
    }

    fn opens_topic(&self, event: &Event) -> bool {
        matches!(event, Event::Open { name, .. } if name.eq_ignore_ascii_case(&self.topic))
    }

    fn opens_id(&self, event: &Event) -> bool {
        matches!(event, Event::Open { name, .. } if name.eq_ignore_ascii_case(&self.id))
    }

    fn role(&self, tag: &str) -> Option<TagRole> {
        if tag.eq_ignore_ascii_case(&self.id) {
            Some(TagRole::Id)
        } else if listed(&self.process, tag) {
            Some(TagRole::Query)
        } else if listed(&self.skip, tag) {
            Some(TagRole::Skipped)
        } else {
            None
        }
    }

    pub(super) fn parse(mut self, text: &str, wanted: &TopicFields) -> ParsedTopics {
        if !self.process.is_empty() {
            wanted.among(&["title".into()]).map_err(|problem| TopicFault::at(1, problem))?;
            return self.read_topics(text);
        }
        let mut present = std::collections::BTreeSet::new();
        let mut latest = None;
        for event in Scanner::new(text) {
            match event {
                Event::Open { name, .. } => latest = Some(name.to_lowercase()),
                Event::Text(text)
                    if !text.trim().is_empty()
                        && let Some(name) = latest.take() =>
                {
                    present.insert(name);
                }
                _ => {}
            }
        }
        let chosen = wanted.among(&Vec::from_iter(present));
        self.fields = chosen.clone().unwrap_or_default();
        self.process = [&wanted.process[..], &self.fields].concat();
        self.skip.clone_from(&wanted.skip);
        // A fault in the structure explains more than a missing field does.
        let topics = self.read_topics(text)?;
        chosen.map_err(|problem| TopicFault::at(1, problem))?;
        Ok(topics)
    }

    fn read_topics(&self, text: &str) -> ParsedTopics {
        let mut scanner = Scanner::new(text);
        let mut topics = Vec::new();
        let mut open: Option<OpenTopic> = None;
        let mut line = 1;
        let mut counted = 0;
        let unclosed = |topic: &OpenTopic| {
            TopicFault::at(topic.line, format!("this topic has no </{}>; add it, or fetch the file again", self.topic))
        };
        while let Some(event) = scanner.next() {
            let scanned = text.len() - scanner.remaining();
            line += count_lines(&text.as_bytes()[counted..scanned]);
            counted = scanned;
            let closes = matches!(event, Event::Close(name) if name.eq_ignore_ascii_case(&self.topic));
            match &mut open {
                Some(topic) if self.opens_topic(&event) => return Err(unclosed(topic)),
                Some(topic) if closes => {
                    topics.push(self.read_topic(topic).map_err(|problem| TopicFault::at(topic.line, problem))?);
                    open = None;
                }
                Some(topic) => topic.events.push(event),
                None if self.opens_topic(&event) => open = Some(OpenTopic { line, events: vec![event] }),
                None if self.opens_id(&event) => {
                    let problem = format!("<{}> stands outside any topic; add the <{}> before it", self.id, self.topic);
                    return Err(TopicFault::at(line, problem));
                }
                None => {}
            }
        }
        if let Some(topic) = &open {
            return Err(unclosed(topic));
        }
        // XML that was cut between two topics lacks the end of its root.
        let mut tags = Scanner::new(text).filter(|event| !matches!(event, Event::Text(_)));
        if let Some(first @ Event::Open { name, .. }) = tags.next()
            && text.trim_start().starts_with("<?xml")
            && !self.opens_topic(&first)
            && tags.last() != Some(Event::Close(name))
        {
            return Err(TopicFault::at(line, format!("the file ends before </{name}>; fetch it again")));
        }
        Ok(topics)
    }

    /// A tag that is closed somewhere in the topic runs until then, and any other until the next tag.
    fn read_topic(&self, topic: &OpenTopic) -> Result<ParsedTopic, Problem> {
        let events = &topic.events[..];
        if events.iter().filter(|event| self.opens_id(event)).count() > 1 {
            return Err(
                format!("this topic has a second <{}>; add the tags that should separate the two", self.id).into()
            );
        }
        let closed: HashSet<String> = events
            .iter()
            .filter_map(|event| if let Event::Close(name) = event { Some(name.to_lowercase()) } else { None })
            .collect();
        let [Event::Open { attributes, .. }, events @ ..] = events else { unreachable!("a topic starts with its tag") };
        let mut id =
            [&*self.id].iter().chain(&ID_NAMES).find_map(|name| Some(attribute(attributes, name)?.trim().to_owned()));
        let mut query = String::new();
        let mut stack = Vec::<&str>::new();
        let mut at_start = false;
        for event in events {
            if !matches!(event, Event::Text(_)) {
                stack.pop_if(|tag| !closed.contains(&tag.to_lowercase()));
            }
            match *event {
                Event::Open { .. } if stack.len() == MAX_NESTING => {
                    return Err(format!("this topic's tags nest more than {MAX_NESTING} deep").into());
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
                        Some(TagRole::Id) => id = unlabelled.split_whitespace().next_back().map(String::from).or(id),
                        Some(TagRole::Query) => {
                            query.push_str(if self.drop_labels { unlabelled } else { &text });
                            query.push(' ');
                        }
                        Some(TagRole::Skipped) | None => {}
                    }
                }
            }
            at_start = matches!(event, Event::Open { .. });
        }
        let Some(id) = id else {
            return Err(problem![format!("this topic has no <{}>; add one, or set ", self.id), Setting::TopicIdTag]);
        };
        let has_field =
            events.iter().any(|event| matches!(event, Event::Open { name, .. } if listed(&self.fields, name)));
        if !has_field && !self.fields.is_empty() && query.trim().is_empty() {
            let fact = format!("this topic has no <{}>, as others have", self.fields.join("> or <"));
            return Err(problem![fact, "; add it, or name its tag too in ", Setting::TopicFields]);
        }
        // The Microblog track's topic MB001 is 1 in its judgments.
        let id = id.strip_prefix("MB").filter(|number| number.parse::<u32>().is_ok()).unwrap_or(&id);
        let text = query.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(ParsedTopic { line: topic.line, id: crate::eval::without_leading_zeros(id).into(), text })
    }
}
