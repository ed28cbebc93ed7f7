//! TREC's topics: SGML, in which most closing tags are optional, and the XML of later tracks.

use std::borrow::Borrow;
use std::collections::{BTreeSet, HashSet};

use super::fields::{TopicFields, listed};
use super::{ParsedTopic, ParsedTopics, TopicFault, TopicFile, TopicFormat};
use crate::error::{Problem, Setting, problem};
use crate::input::markup::{Event, Scanner, attribute, decode_entities};
use crate::input::table::plain_name;
use crate::input::{line_counter, names};
use crate::query::Syntax;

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
    is_plain: bool,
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

fn closed_tags<'a>(events: impl IntoIterator<Item = impl Borrow<Event<'a>>>) -> HashSet<String> {
    let name = |event: &Event| if let Event::Close(name) = event { Some(name.to_lowercase()) } else { None };
    events.into_iter().filter_map(|event| name(event.borrow())).collect()
}

/// Whether the last tag of a topic opens an element of a kind that others close.
fn is_cut(events: &[Event], closed: &HashSet<String>) -> bool {
    let last_tag = events.iter().rfind(|event| !matches!(event, Event::Text(_)));
    matches!(last_tag, Some(Event::Open { name, .. }) if closed.contains(&name.to_lowercase()))
}

/// Indri's `#combine( )` is a bag of words. The names of its other operators must not become words of the query.
fn without_combine(topic: &mut ParsedTopic) -> Result<(), TopicFault> {
    if let Some(inner) =
        topic.text.strip_prefix("#combine").and_then(|rest| rest.trim_start().strip_prefix('(')?.strip_suffix(')'))
    {
        topic.text = inner.trim().into();
    }
    let starts_operator = |rest: &str| rest.trim_start_matches(char::is_alphanumeric).trim_start().starts_with('(');
    if topic.text.split('#').skip(1).any(|rest| rest.starts_with(char::is_alphanumeric) && starts_operator(rest)) {
        return Err(TopicFault::at(
            topic.line,
            "this query has Indri's operators; take them out, or run it as matchop",
        ));
    }
    Ok(())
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
        let usual_ids = &names::TOPIC_ID[..names::TOPIC_ID.len() - 1];
        let usual_id = usual_ids.iter().find_map(|name| opened.iter().find(|tag| plain_name(tag) == *name).cloned());
        let id = present(&[id_tag]).or(usual_id).unwrap_or(id_tag.clone());
        let is_markup = text.trim_start().starts_with('<');
        let Some(topic) = present(&[topic_tag, "topic"]).or(present(&["query", "question"]).filter(|_| is_markup))
        else {
            // CACM's topics are written as documents are, and all of their text is the query.
            let topic: String = present(&["DOC"]).filter(|_| opened.len() == 2)?;
            let process = vec![topic.clone()];
            let id = present(&["DOCNO"])?;
            return Some(Self {
                topic,
                id,
                process,
                skip: Vec::new(),
                drop_labels: false,
                is_plain: true,
                fields: Vec::new(),
            });
        };
        Some(Self {
            topic,
            id,
            process: Vec::new(),
            skip: Vec::new(),
            drop_labels: format.drops_labels,
            is_plain: format.syntax == Syntax::Plain,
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

    /// The tags that have text in them, or in the elements that they are closed around.
    fn tags_with_text(&self, text: &str) -> Vec<String> {
        let closed = closed_tags(Scanner::new(text));
        let mut present = BTreeSet::new();
        let mut open = Vec::<String>::new();
        for event in Scanner::new(text) {
            match event {
                Event::Open { name, .. } if name.eq_ignore_ascii_case(&self.topic) => open = vec![name.to_lowercase()],
                Event::Open { name, .. } if !open.is_empty() && open.len() <= MAX_NESTING => {
                    open.pop_if(|tag| !closed.contains(tag) && !tag.eq_ignore_ascii_case(&self.topic));
                    open.push(name.to_lowercase());
                }
                Event::Close(name) => {
                    open.truncate(open.iter().rposition(|tag| tag.eq_ignore_ascii_case(name)).unwrap_or(open.len()))
                }
                Event::Text(text) if !text.trim().is_empty() => {
                    present.extend(open.iter().skip(usize::from(open.len() > 1)).cloned())
                }
                _ => {}
            }
        }
        Vec::from_iter(present)
    }

    pub(super) fn parse(mut self, text: &str, wanted: &TopicFields) -> Result<TopicFile, TopicFault> {
        let described = TopicFile { format: "TREC's tags or XML", id: self.id.to_lowercase(), ..TopicFile::default() };
        if !self.process.is_empty() {
            wanted.among(&["title".into()]).map_err(|problem| TopicFault::at(1, problem))?;
            return Ok(TopicFile { used: vec!["the rest".into()], topics: self.read_topics(text)?, ..described });
        }
        let mut present = self.tags_with_text(text);
        let is_bare = !wanted.is_explicit && present == [self.topic.to_lowercase()];
        let chosen = if is_bare { Ok(present.clone()) } else { wanted.among(&present) };
        self.fields = chosen.clone().unwrap_or_default();
        self.process = [&wanted.process[..], &self.fields].concat();
        self.skip.clone_from(&wanted.skip);
        // A fault in the structure explains more than a missing field does.
        let mut topics = self.read_topics(text)?;
        let used = chosen.map_err(|problem| TopicFault::at(1, problem))?;
        if self.topic == "query" && self.is_plain {
            topics.iter_mut().try_for_each(without_combine)?;
        }
        present.retain(|tag| !used.contains(tag) && *tag != described.id);
        Ok(TopicFile { used, left_out: present, topics, ..described })
    }

    fn read_topics(&self, text: &str) -> ParsedTopics {
        let mut scanner = Scanner::new(text);
        let mut topics = Vec::new();
        let mut open: Option<OpenTopic> = None;
        let mut line = 1;
        let mut line_at = line_counter(text);
        let closed = closed_tags(Scanner::new(text));
        let unclosed = |topic: &OpenTopic| {
            TopicFault::at(topic.line, format!("this topic has no </{}>; add it, or fetch the file again", self.topic))
        };
        while let Some(event) = scanner.next() {
            line = line_at(text.len() - scanner.remaining());
            let closes = matches!(event, Event::Close(name) if name.eq_ignore_ascii_case(&self.topic));
            match &mut open {
                Some(topic) if self.opens_topic(&event) => {
                    // One that was cut off has an element left open, or lacks its id or its query.
                    let parsed = self
                        .read_topic(topic)
                        .ok()
                        .filter(|own| !own.text.is_empty() && !is_cut(&topic.events, &closed));
                    topics.push(parsed.ok_or_else(|| unclosed(topic))?);
                    log::warn!(
                        "the topic on line {} has no </{}>, so it ends where the next begins",
                        topic.line,
                        self.topic
                    );
                    open = Some(OpenTopic { line, events: vec![event] });
                }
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
        let closed = closed_tags(events);
        let [Event::Open { attributes, .. }, events @ ..] = events else { unreachable!("a topic starts with its tag") };
        let mut id = [&*self.id]
            .iter()
            .chain(names::TOPIC_ID)
            .chain(&["query_id", "topic_id", "q"])
            .find_map(|name| Some(attribute(attributes, name)?.trim().to_owned()));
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
        Ok(ParsedTopic::new(topic.line, crate::eval::without_leading_zeros(id), &text))
    }
}
