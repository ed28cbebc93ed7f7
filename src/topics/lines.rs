//! Topics that are a line each, with no header.

use super::{ParsedTopic, ParsedTopics, TopicFault, TopicFields};
use crate::error::{Problem, Setting, excerpt, problem};
use crate::input;
use crate::input::table::{self, unquoted};

pub(super) fn query_lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    input::lines(text).filter(|(_, line)| !table::is_remark(line))
}

/// `id<TAB>query`, `id:query` or `number,query`.
pub(super) fn plain_lines(text: &str, first_line: &str, wanted: &TopicFields) -> ParsedTopics {
    wanted.among(&["title".into()]).map_err(|problem| TopicFault::at(1, problem))?;
    if !first_line.contains('\t')
        && first_line.split_once(',').is_some_and(|(id, _)| unquoted(id).parse::<u64>().is_ok())
    {
        let mut topics =
            parse_lines(text, &[','], &"a comma between its id and its text, as the first line has".into())?;
        for topic in &mut topics {
            topic.text = unquoted(&topic.text).into();
        }
        return Ok(topics);
    }
    let has_colon = first_line.split_once(':').is_some_and(|(id, _)| !id.trim_end().contains(char::is_whitespace));
    if !has_colon || first_line.contains('\t') {
        let needs = problem![
            "a tab between its id and its text; add one, or use ",
            Setting::SingleLineTopics,
            " for `id text` lines"
        ];
        let topics = parse_lines(text, &['\t'], &needs)?;
        let follows_a_number = |(row, topic): (usize, &ParsedTopic)| {
            topic.id == row.to_string() && topic.text.split_once('\t').is_some_and(|(id, _)| !id.contains(' '))
        };
        if topics.len() > 1 && topics.iter().enumerate().all(follows_a_number) {
            let problem = "the first column may hold the ids, or row numbers before them; put a first line that names the columns, with qid and query among them";
            return Err(TopicFault::at(topics[0].line, problem));
        }
        return Ok(topics);
    }
    let mut topics = parse_lines(text, &[':'], &"a colon between its id and its text, as the first line has".into())?;
    // The Million Query track's lines are `id:priority:query`.
    let has_priority = |topic: &ParsedTopic| matches!(topic.text.as_bytes(), [b'1'..=b'4', b':', ..]);
    if topics.len() > 1 && topics.iter().all(has_priority) {
        for topic in &mut topics {
            topic.text.drain(.."1:".len());
        }
    }
    Ok(topics)
}

/// Whether a tab follows `line`, which is a trimmed part of `text`.
fn untrimmed_ends_in_tab(text: &str, line: &str) -> bool {
    text[input::offset_in(text, line) + line.len()..].starts_with('\t')
}

pub(super) fn parse_lines(text: &str, separators: &[char], needs: &Problem) -> ParsedTopics {
    let mut topics = Vec::new();
    for (number, line) in query_lines(text) {
        let (id, query): (String, String) = match line.split_once(separators) {
            // Quotation marks around the id show that a spreadsheet put them around the query too.
            Some((id, query)) if id.starts_with('"') => (unquoted(id).into(), unquoted(query.trim()).into()),
            Some((id, query)) => (id.trim().into(), query.trim().into()),
            // A query may be empty, as one of stop words is once it has been analysed.
            None if untrimmed_ends_in_tab(text, line) => (line.into(), String::new()),
            None => {
                let problem = problem![format!("the topic '{}' needs ", excerpt(line)), needs.clone()];
                return Err(TopicFault::at(number, problem));
            }
        };
        topics.push(ParsedTopic::new(number, &id, &query));
    }
    Ok(topics)
}
