//! The pieces that several pages show.

use maud::{Markup, html};

use super::judgments::PickedTopic;
use super::search::SearchOutcome;
use super::{PageView, Paging};
use crate::error::Result;
use crate::index::{DocId, Index, document_texts};
use crate::rank::SnippetPiece;

/// What the two systems of a comparison are called.
pub(super) const LETTERS: [&str; 2] = ["A", "B"];

/// A document's stored text.
pub(super) struct ShownDocument {
    pub(super) docno: String,
    pub(super) title: Option<String>,
    /// The name and text of each other field.
    pub(super) fields: Vec<(String, String)>,
}

fn is_title(name: &str) -> bool {
    let first_word = name.split('_').next().unwrap_or(name).to_lowercase();
    first_word == "title" || first_word == "headline"
}

impl ShownDocument {
    pub(super) fn read(index: &Index, doc: DocId) -> Result<Self> {
        let mut fields = document_texts(index, doc)?;
        fields.retain(|(name, text)| name != "id" && !name.starts_with('_') && !text.trim().is_empty());
        let title = fields.iter().position(|(name, _)| is_title(name)).map(|place| fields.remove(place).1);
        // The stored key `text` is all that was indexed, so it usually starts with the title again.
        if let Some(title) = &title
            && !index.keeps_fields()
            && let Some((_, text)) = fields.iter_mut().find(|(name, _)| name == "text")
            && let Some(rest) = text.strip_prefix(title).filter(|rest| rest.starts_with(char::is_whitespace))
        {
            *text = rest.trim_start().into();
        }
        Ok(Self { docno: index.docno(doc)?, title, fields })
    }

    pub(super) fn heading(&self) -> &str {
        self.title.as_deref().unwrap_or(&self.docno)
    }
}

pub(super) fn marked(pieces: &[SnippetPiece]) -> Markup {
    html! {
        @for piece in pieces {
            @if piece.is_match { mark { (piece.text) } } @else { (piece.text) }
        }
    }
}

/// A number with commas between its thousands.
pub(super) fn grouped(number: impl ToString) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (place, digit) in digits.char_indices() {
        if place > 0 && (digits.len() - place).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

pub(super) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A document's grade, if a judged topic has been picked.
pub(super) fn grade(topic: Option<PickedTopic>, docno: &str) -> Markup {
    let Some(topic) = topic.filter(|topic| topic.is_judged()) else { return html! {} };
    html! {
        @match topic.grade(docno) {
            Some(grade) if grade > 0 => span.grade.relevant { "relevant (" (grade) ")" },
            Some(grade) => span.grade { "not relevant (" (grade) ")" },
            None => span.grade.unjudged { "unjudged" },
        }
    }
}

/// A system's label, with its letter if it is one of two.
pub(super) fn system_name(view: &PageView, number: usize, outcome: &SearchOutcome) -> String {
    if view.is_comparing { format!("{}: {}", LETTERS[number], outcome.label) } else { outcome.label.into() }
}

/// What the systems have to say of the query, each thing once.
pub(super) fn notices(outcomes: &[SearchOutcome]) -> Markup {
    let mut distinct = Vec::new();
    for notice in outcomes.iter().flat_map(|outcome| &outcome.notices.warnings) {
        if !distinct.contains(&notice) {
            distinct.push(notice);
        }
    }
    html! {
        @if !distinct.is_empty() {
            div role="status" {
                @for notice in distinct { p { (notice) } }
            }
        }
    }
}

pub(super) fn page_links(paging: &Paging) -> Markup {
    html! {
        @if paging.previous_link.is_some() || paging.next_link.is_some() {
            nav.pages aria-label="Pages" {
                @if let Some(link) = &paging.previous_link { a rel="prev" href=(link) { "Previous" } }
                @if let Some(link) = &paging.next_link { a rel="next" href=(link) { "Next" } }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn thousands_are_separated() {
        assert_eq!([0, 999, 1000, 1_407_592].map(super::grouped), ["0", "999", "1,000", "1,407,592"]);
    }
}
