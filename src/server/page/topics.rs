//! The first page, which lists the topics, and the panel that scores one of them.

use std::cmp::Reverse;

use foldhash::HashMap;
use maud::{Markup, html};

use super::PageView;
use super::judgments::PickedTopic;
use super::search::{PageSystem, SearchOutcome};
use super::shown::{self, LETTERS, ShownDocument, grouped};
use crate::error::{Result, excerpt};
use crate::index::DocId;

const TOPICS_ON_A_PAGE: usize = 50;
/// The most relevant documents that the panel lists.
const MOST_LISTED: usize = 200;

pub(super) fn welcome(view: &PageView, system: &PageSystem) -> Result<Markup> {
    let schema = view.index.schema();
    Ok(html! {
        p.note {
            (grouped(view.index.documents())) " documents. "
            @if system.depth() < usize::MAX { "A search ranks at most the best " (grouped(system.depth())) ". " }
            "Try words, " code { "+required" } ", " code { "-excluded" }
            @if schema.positions.is_some() { ", a " code { "\"phrase\"" } }
            " or " code { "word^2" } "."
        }
        @if schema.stored.is_empty() && !view.index.keeps_fields() {
            p.note { "This index has no stored text, so results show only docnos. To see text, index with --store-text." }
        }
        @if !view.collection.topics.is_empty() { (list(view)?) }
    })
}

fn list(view: &PageView) -> Result<Markup> {
    let collection = view.collection;
    let count = collection.topics.len();
    let paging = view.paging(count, TOPICS_ON_A_PAGE)?;
    let has_judgments = collection.qrels.is_some();
    Ok(html! {
        h1 { (grouped(count)) @if count == 1 { " topic" } @else { " topics" } }
        @if count > TOPICS_ON_A_PAGE {
            form.jump action="./" autocomplete="off" {
                @for (name, value) in view.kept_parameters(&["docno", "page", "q", "topic"]) {
                    input type="hidden" name=(name) value=(value);
                }
                input name="topic" aria-label="Topic id" placeholder="Topic id" required;
                button { "Open" }
            }
        }
        table.topics {
            tr {
                th { "Id" }
                th.text { "Query" }
                @if has_judgments { th { "Relevant" } }
            }
            @for picked in paging.shown.clone().filter_map(|place| collection.at(place)) {
                @let id = &picked.topic().id;
                tr {
                    td.id { (id) }
                    td.text { a href=(view.topic_link(Some(id))) { (excerpt(&picked.query())) } }
                    @if picked.is_judged() {
                        td { (grouped(picked.relevant().count())) }
                    } @else if has_judgments {
                        td.note { "unjudged" }
                    }
                }
            }
        }
        (shown::page_links(&paging))
    })
}

/// The topic, each system's scores for it, and where its relevant documents are.
pub(super) fn panel(view: &PageView, picked: PickedTopic, outcomes: &[SearchOutcome]) -> Result<Markup> {
    let id = &picked.topic().id;
    let link_to = |other: PickedTopic| view.topic_link(Some(&other.topic().id));
    Ok(html! {
        section.topic {
            h1 { "Topic " (id) ": " (excerpt(&picked.query())) }
            nav aria-label="Topics" {
                a href=(view.topic_link(None)) { "All topics" }
                @if let Some(other) = picked.previous() { a href=(link_to(other)) { "Previous topic" } }
                @if let Some(other) = picked.next() { a href=(link_to(other)) { "Next topic" } }
            }
            @if !picked.has_query(&view.query) {
                p.note {
                    "Your query stands in for this topic's. "
                    a href=(link_to(picked)) { "Restore the topic's query" } ", or "
                    a href=(view.link("./", &["topic", "page"], None)) { "search with no topic" } "."
                }
            }
            @if picked.is_judged() {
                (scores(view, picked, outcomes)?)
                (relevant_documents(view, picked, outcomes)?)
            } @else if view.collection.qrels.is_some() {
                p.note { "This topic has no judgments." }
            }
        }
    })
}

fn scores(view: &PageView, picked: PickedTopic, outcomes: &[SearchOutcome]) -> Result<Markup> {
    let measures = &view.collection.measures;
    let rows = outcomes.iter().map(|outcome| picked.scores(&outcome.ranking)).collect::<Result<Vec<_>>>()?;
    Ok(html! {
        div.scrolls {
            table.scores {
                tr {
                    th.text { "System" }
                    @for measure in measures { th { (measure.name()) } }
                }
                @for (number, row) in rows.iter().enumerate() {
                    tr {
                        td.text { (shown::system_name(view, number, &outcomes[number])) }
                        @for value in row { td { (format!("{value:.4}")) } }
                    }
                }
                @if let [first, second] = &rows[..] {
                    tr {
                        td.text { "B − A" }
                        @for (first, second) in first.iter().zip(second) { td { (format!("{:+.4}", second - first)) } }
                    }
                }
            }
        }
    })
}

struct RelevantDocument<'a> {
    docno: &'a str,
    grade: i32,
    /// `None` if the index lacks it.
    doc: Option<DocId>,
    /// Its rank from 1 in each system that retrieved it.
    ranks: Vec<Option<usize>>,
}

/// In the order of the first system's ranks. Those that it missed come last, with the highest grades first.
fn find_relevant<'a>(
    view: &PageView,
    picked: PickedTopic<'a>,
    outcomes: &[SearchOutcome],
) -> Result<Vec<RelevantDocument<'a>>> {
    let ranks_in = |outcome: &SearchOutcome| outcome.hits().iter().map(|hit| hit.doc).zip(1..).collect();
    let rankings: Vec<HashMap<DocId, usize>> = outcomes.iter().map(ranks_in).collect();
    let mut documents = Vec::new();
    for (docno, grade) in picked.relevant() {
        let doc = view.index.find(docno)?;
        let ranks = rankings.iter().map(|ranks| ranks.get(&doc?).copied()).collect();
        documents.push(RelevantDocument { docno, grade, doc, ranks });
    }
    documents.sort_by_key(|own| (own.ranks[0].unwrap_or(usize::MAX), Reverse(own.grade), own.docno));
    Ok(documents)
}

fn relevant_documents(view: &PageView, picked: PickedTopic, outcomes: &[SearchOutcome]) -> Result<Markup> {
    let documents = find_relevant(view, picked, outcomes)?;
    let retrieved = |number: usize| grouped(documents.iter().filter(|own| own.ranks[number].is_some()).count());
    let counts = if view.is_comparing {
        format!("{} retrieved by A, {} by B", retrieved(0), retrieved(1))
    } else {
        format!("{} retrieved", retrieved(0))
    };
    Ok(html! {
        details.relevant {
            summary { (grouped(documents.len())) " relevant, " (counts) }
            table {
                tr {
                    th.text { "Document" }
                    th { "Grade" }
                    @if view.is_comparing {
                        @for letter in LETTERS { th { "In " (letter) } }
                    } @else {
                        th { "Rank" }
                    }
                }
                @for document in documents.iter().take(MOST_LISTED) { (relevant_row(view, document)?) }
            }
            @if documents.len() > MOST_LISTED { p.note { "Only the first " (MOST_LISTED) " are listed." } }
        }
    })
}

fn relevant_row(view: &PageView, document: &RelevantDocument) -> Result<Markup> {
    let stored = document.doc.map(|doc| ShownDocument::read(view.index, doc)).transpose()?;
    Ok(html! {
        tr {
            td.text {
                @match stored {
                    Some(stored) => a href=(view.document_link(document.docno)) { (excerpt(stored.heading())) },
                    None => { (document.docno) span.note { " is not in the index" } }
                }
            }
            td { (document.grade) }
            @for rank in &document.ranks {
                @if let Some(rank) = rank { td { (grouped(rank)) } } @else { td.note { "missed" } }
            }
        }
    })
}
