//! The results of one system, or of two side by side.

use maud::{Markup, html};

use super::search::{PageSystem, SearchOutcome};
use super::shown::{self, LETTERS, ShownDocument, grouped, marked};
use super::{PageView, topics};
use crate::error::Result;
use crate::rank::{Hit, best_snippet, snippet};

const PAGE_SIZE: usize = 10;

pub(super) fn page(view: &PageView, systems: &[PageSystem]) -> Result<Markup> {
    let outcomes = systems.iter().map(|system| system.search(view)).collect::<Result<Vec<_>>>()?;
    Ok(html! {
        @if let Some(picked) = view.topic { (topics::panel(view, picked, &outcomes)?) }
        (shown::notices(&outcomes))
        @if outcomes.iter().all(|outcome| outcome.hits().is_empty()) {
            p.note { "No document matches." }
        } @else if let [only] = &outcomes[..] {
            (list(view, only)?)
        } @else {
            (side_by_side(view, &outcomes)?)
        }
    })
}

fn list(view: &PageView, outcome: &SearchOutcome) -> Result<Markup> {
    let paging = view.paging(outcome.hits().len(), PAGE_SIZE)?;
    let first = paging.shown.start + 1;
    Ok(html! {
        p.note { (grouped(first)) " to " (grouped(paging.shown.end)) " of " (size(outcome)) }
        (final_query(outcome))
        ol.results start=(first) {
            @for hit in &outcome.hits()[paging.shown.clone()] {
                li { (result(view, outcome, hit, None)?) }
            }
        }
        (shown::page_links(&paging))
    })
}

fn side_by_side(view: &PageView, outcomes: &[SearchOutcome]) -> Result<Markup> {
    let longest = outcomes.iter().map(|outcome| outcome.hits().len()).max().unwrap_or(0);
    let paging = view.paging(longest, PAGE_SIZE)?;
    let elsewhere = |number: usize, hit: &Hit| {
        let other = 1 - number;
        match outcomes[other].rank_of(hit.doc) {
            Some(rank) => format!("rank {} in {}", grouped(rank), LETTERS[other]),
            None => format!("not in {}", LETTERS[other]),
        }
    };
    Ok(html! {
        table.sides {
            thead {
                tr {
                    td.rank {}
                    @for (number, outcome) in outcomes.iter().enumerate() {
                        th scope="col" {
                            (shown::system_name(view, number, outcome))
                            p.note { (size(outcome)) }
                            (final_query(outcome))
                        }
                    }
                }
            }
            tbody {
                @for place in paging.shown.clone() {
                    tr {
                        th.rank scope="row" { (place + 1) }
                        @for (number, outcome) in outcomes.iter().enumerate() {
                            td {
                                @if let Some(hit) = outcome.hits().get(place) {
                                    (result(view, outcome, hit, Some(elsewhere(number, hit)))?)
                                }
                            }
                        }
                    }
                }
            }
        }
        (shown::page_links(&paging))
    })
}

/// How many documents a ranking has, and whether it was cut short.
fn size(outcome: &SearchOutcome) -> String {
    let retrieved = format!("{} retrieved, in {:.1}\u{a0}ms.", grouped(outcome.hits().len()), outcome.milliseconds);
    match outcome.cut {
        Some(cut) => format!("{retrieved} The ranking stops at the best {}, so more may match.", grouped(cut)),
        None => retrieved,
    }
}

/// The terms and weights, after stemming and any feedback.
fn final_query(outcome: &SearchOutcome) -> Markup {
    html! {
        details.terms {
            summary { "Query terms" }
            @for entry in &outcome.query.entries {
                code { (entry.requirement.sign()) (entry.operator) (format!("^{:.3}", entry.weight)) } " "
            }
            @if !outcome.notices.stop_words.is_empty() {
                div { "Left out as stop words: " (outcome.notices.stop_words) "." }
            }
        }
    }
}

/// `elsewhere` says where the other system has it.
fn result(view: &PageView, outcome: &SearchOutcome, hit: &Hit, elsewhere: Option<String>) -> Result<Markup> {
    let document = ShownDocument::read(view.index, hit.doc)?;
    let analyzer = view.index.analyzer();
    let best = best_snippet(analyzer, &outcome.query, document.fields.iter().map(|(_, text)| text.as_str()));
    Ok(html! {
        h2 {
            a href=(view.document_link(&document.docno)) {
                @match &document.title {
                    Some(title) => (marked(&snippet(analyzer, &outcome.query, title))),
                    None => (document.docno),
                }
            }
        }
        @if !best.is_empty() { p.snippet { (marked(&best)) } }
        p.facts {
            (shown::grade(view.topic, &document.docno))
            span.docno { (document.docno) }
            span { (format!("score {:.4}", hit.score)) }
            @if let Some(elsewhere) = elsewhere { span { (elsewhere) } }
        }
    })
}
