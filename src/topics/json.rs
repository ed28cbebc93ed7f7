//! Topics in JSON: objects, which may be wrapped in another, be the turns of conversations, or be one dictionary.

use super::TopicFault;
use super::fields::is_field;
use super::records::TopicRecord;
use crate::input::json::{Framing, items, scalar};
use crate::input::table::find_column;
use crate::input::{Object, dense, line_counter, names, offset_in};

/// How many objects may lie around a topic's.
const MOST_WRAPPERS: usize = 4;

fn is_named(key: &str, names: &[&str]) -> bool {
    find_column(&[key], names).is_some()
}

fn objects_in(json: &str) -> Vec<Object<'_>> {
    let listed = if json.starts_with('[') { items(json) } else { vec![json] };
    listed.into_iter().map_while(|item| Object::parse(item).ok()).collect()
}

/// The members of an inner object are named `outer.inner`. Of a list of them, such as translations, that is the first's.
/// The others' are `outer.LANGUAGE.inner`, or have their numbers there.
fn add_nested(key: &str, json: &str, record: &mut TopicRecord) {
    for (place, Object(members)) in objects_in(json).into_iter().enumerate() {
        let language =
            members.iter().find(|(name, _)| is_named(name, &["lang", "language"])).and_then(|(_, own)| scalar(own));
        let outer =
            if place == 0 { key.into() } else { format!("{key}.{}", language.unwrap_or(place.to_string().into())) };
        for (inner, value) in members.iter().filter(|(inner, _)| place == 0 || is_field(inner)) {
            record.values.extend(scalar(value).map(|text| (format!("{outer}.{inner}"), text.into())));
        }
    }
}

fn record_of(line: u64, object: &Object) -> TopicRecord {
    let mut record = TopicRecord { line, ..TopicRecord::default() };
    for (key, value) in &object.0 {
        if let Some(text) = scalar(value) {
            record.push(&**key, text);
        } else if is_named(key, names::TOPIC_WEIGHTS) && value.starts_with('{') || is_named(key, &["answer", "answers"])
        {
            record.push(&**key, *value);
        } else if is_named(key, names::TOPIC_EXCLUSIONS) {
            record.excluded.extend(items(value).into_iter().filter_map(scalar).map(String::from));
        } else if let Some(vector) = dense::parse(value).filter(|own| !own.is_empty()) {
            record.vectors.push((key.to_string(), vector));
        } else if !is_named(key, names::TURNS) {
            add_nested(key, value, &mut record);
        }
    }
    record
}

/// Each turn has the id `conversation_turn`, which judgments use.
fn add_turns(conversation: &TopicRecord, turns: Vec<TopicRecord>, records: &mut Vec<TopicRecord>) {
    let outer_id = conversation.find(names::CONVERSATION_ID).or(conversation.find(names::TOPIC_ID));
    let prefix = outer_id.map_or(String::new(), |(_, id)| format!("{id}_"));
    // A system's turn has only its response.
    let is_asked = |turn: &TopicRecord| turn.find(names::TOPIC_TITLE).is_some() || turn.find(&["response"]).is_none();
    for (number, mut turn) in (1u32..).zip(turns).filter(|(_, turn)| is_asked(turn)) {
        let own_id = turn.find(names::TURN_ID).map_or(number.to_string(), |(_, id)| id.clone());
        turn.values.retain(|(key, _)| !is_named(key, names::TURN_ID));
        turn.push("qid", if own_id.starts_with(&prefix) { own_id } else { format!("{prefix}{own_id}") });
        turn.values.extend(conversation.values.iter().map(|(key, text)| (format!("conversation.{key}"), text.clone())));
        records.push(turn);
    }
}

struct JsonTopics<'a, F> {
    text: &'a str,
    line_at: F,
    records: Vec<TopicRecord>,
}

impl<F: FnMut(usize) -> u64> JsonTopics<'_, F> {
    fn line_of(&mut self, object: &Object) -> u64 {
        object.0.first().map_or(1, |(_, value)| (self.line_at)(offset_in(self.text, value)))
    }

    fn add(&mut self, line: u64, object: &Object, wrappers: usize) {
        let record = record_of(line, object);
        let turns =
            object.0.iter().find(|(key, _)| is_named(key, names::TURNS)).map_or(Vec::new(), |(_, own)| objects_in(own));
        if !turns.is_empty() {
            let turns = turns.iter().map(|turn| record_of(self.line_of(turn), turn)).collect();
            return add_turns(&record, turns, &mut self.records);
        }
        if record.find(names::TOPIC_ID).or(record.find(names::TOPIC_TITLE)).is_some() || wrappers == MOST_WRAPPERS {
            return self.records.push(record);
        }
        let count_before = self.records.len();
        let is_dictionary = object.0.iter().all(|(key, _)| key.contains(|c: char| c.is_ascii_digit()));
        for (key, value) in &object.0 {
            if is_dictionary {
                let line = (self.line_at)(offset_in(self.text, value));
                let mut own = Object::parse(value)
                    .map_or(TopicRecord { line, ..TopicRecord::default() }, |inner| record_of(line, &inner));
                own.values.extend(scalar(value).map(|text| ("query".into(), text.into())));
                own.values.insert(0, ("qid".into(), key.to_string()));
                self.records.push(own);
            } else if value.starts_with('[') || ["data", "response", "result"].contains(&&**key) {
                for inner in objects_in(value) {
                    let line = self.line_of(&inner);
                    self.add(line, &inner, wrappers + 1);
                }
            }
        }
        // It is then reported for its missing id.
        if self.records.len() == count_before {
            self.records.push(record);
        }
    }
}

pub(super) fn json_records(text: &str) -> Result<Vec<TopicRecord>, TopicFault> {
    let mut topics = JsonTopics { text, line_at: line_counter(text), records: Vec::new() };
    Framing::of(text).for_each_object(text, true, |offset, object| {
        let line = (topics.line_at)(offset);
        topics.add(line, &object.map_err(|problem| TopicFault::at(line, problem))?, 0);
        Ok(())
    })?;
    Ok(topics.records)
}
