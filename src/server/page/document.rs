//! One document: its text, and how each system scores it.

use maud::{Markup, html};

use super::super::request::{Failure, Outcome};
use super::PageView;
use super::search::{PageSystem, SearchOutcome};
use super::shown::{self, ShownDocument, capitalised, grouped, marked};
use crate::error::{Result, excerpt};
use crate::index::DocId;
use crate::pipeline::{EntryScore, Explanation, absence, explain};
use crate::query::Query;
use crate::rank::highlighted;

/// Matches are sought in so many bytes of a text.
const HIGHLIGHTED_BYTES: usize = 1 << 20;

/// Each heading, and what it stands for.
const COLUMNS: [(&str, &str); 7] = [
    ("Term", "A term or an operator of the query"),
    ("Weight", "Its weight in the query"),
    ("tf", "Its occurrences in this document"),
    ("Length", "The length of this document, or of the term's field"),
    ("df", "The documents that have it"),
    ("cf", "Its occurrences in the collection"),
    ("Score", "What it adds to the score"),
];

pub(super) fn page(view: &PageView, systems: &[PageSystem]) -> Outcome<Markup> {
    let docno = view.parameters.one("docno")?.unwrap_or("");
    let unknown = || Failure::new(404, format!("there is no document '{}'", excerpt(docno)));
    let doc = view.index.find(docno)?.ok_or_else(unknown)?;
    let document = ShownDocument::read(view.index, doc)?;
    let systems = if view.query.is_empty() { &[] } else { systems };
    let mut outcomes = systems.iter().map(|system| system.search(view)).collect::<Result<Vec<_>>>()?;
    let entries = outcomes.iter().flat_map(|outcome| outcome.query.entries.iter().cloned());
    let all_terms = Query { entries: entries.collect(), ..Query::default() };
    Ok(html! {
        @if !outcomes.is_empty() { p { a href=(view.results_link()) { "Back to the results" } } }
        (shown::notices(&outcomes))
        article {
            h1 {
                @match &document.title {
                    Some(title) => (with_matches(view, &all_terms, title)),
                    None => (docno),
                }
            }
            dl {
                dt { "docno" }
                dd { (docno) }
                @if let Some(picked) = view.topic.filter(|picked| picked.is_judged()) {
                    dt { "for topic " (picked.topic().id) }
                    dd { (shown::grade(view.topic, docno)) }
                }
                @for (name, text) in &document.fields {
                    dt { (name) }
                    dd { (with_matches(view, &all_terms, text)) }
                }
            }
            @if document.fields.is_empty() && !view.index.keeps_fields() {
                p.note { "Its text is not stored. To see it here, index with --store-text." }
            }
        }
        @for (number, outcome) in outcomes.iter_mut().enumerate() { (standing(view, number, outcome, doc)?) }
    })
}

fn with_matches(view: &PageView, query: &Query, text: &str) -> Markup {
    let (start, rest) = text.split_at(text.floor_char_boundary(HIGHLIGHTED_BYTES));
    html! { (marked(&highlighted(view.index.analyzer(), query, start))) (rest) }
}

/// The document's rank under one system, or why it has none, and the parts of its score.
fn standing(view: &PageView, number: usize, outcome: &mut SearchOutcome, doc: DocId) -> Result<Markup> {
    let explanation = explain(view.index, &mut outcome.ranking, doc)?;
    let absence = absence(view.index, &mut outcome.ranking, doc)?;
    Ok(html! {
        section.standing {
            h2 {
                @match explanation.rank {
                    Some(rank) => { "Rank " (grouped(rank + 1)) " under " },
                    None => "Not retrieved by ",
                }
                (shown::system_name(view, number, outcome))
            }
            @if let Some(absence) = absence { p.reason { (capitalised(&absence.reason(1))) "." } }
            @if explanation.rank.is_some() || !explanation.entries.is_empty() { (parts(&explanation)) }
        }
    })
}

fn parts(explanation: &Explanation) -> Markup {
    html! {
        div.scrolls {
            table.parts {
                tr {
                    @for (heading, meaning) in COLUMNS { th title=(meaning) { (heading) } }
                }
                @for part in &explanation.entries { (entry_row(part)) }
                @for (name, score) in explanation.summary() {
                    tr {
                        th colspan=(COLUMNS.len() - 1) { (capitalised(name)) }
                        th { (format!("{score:.4}")) }
                    }
                }
            }
        }
        @for note in explanation.frequency_notes() { p.note { (note) } }
    }
}

fn entry_row(part: &EntryScore) -> Markup {
    let (df, cf) = part.statistics.map_or((0.0, 0.0), |statistics| (statistics.df, statistics.cf));
    let mark = part.frequencies.mark();
    html! {
        tr {
            td.text { (part.entry.requirement.sign()) (part.entry.operator) }
            td { (format!("{:.3}", part.entry.weight)) }
            td { (part.tf) }
            td { (part.length) }
            td { (df) (mark) }
            td { (cf) (mark) }
            td { (format!("{:.4}", part.score)) }
        }
    }
}
