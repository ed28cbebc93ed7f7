//! The HTML of the search page. All that it is given is text, and is escaped.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::pipeline::Explanation;
use crate::rank::SnippetPiece;

const STYLE: &str = include_str!("page.css");

/// What the form at the top of every page holds.
pub(super) struct SearchForm<'a> {
    pub(super) query: &'a str,
    /// Empty if there is no choice.
    pub(super) models: Vec<&'a str>,
    pub(super) chosen_model: &'a str,
}

/// Where one page of results stands among them all.
pub(super) struct Paging {
    /// The ranks of its first and last results, from 1.
    pub(super) first: usize,
    pub(super) last: usize,
    pub(super) retrieved: usize,
    pub(super) previous_link: Option<String>,
    pub(super) next_link: Option<String>,
}

pub(super) struct ShownHit<'a> {
    pub(super) docno: &'a str,
    pub(super) score: f64,
    pub(super) link: String,
    pub(super) title: Option<Vec<SnippetPiece<'a>>>,
    pub(super) snippet: Vec<SnippetPiece<'a>>,
}

pub(super) struct ShownDocument {
    pub(super) title: Option<String>,
    /// The name and text of each other field.
    pub(super) fields: Vec<(String, String)>,
}

pub(super) fn page(form: &SearchForm, content: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width";
            title {
                @if !form.query.is_empty() { (form.query) " · " }
                "Patterdale"
            }
            style { (PreEscaped(STYLE)) }
            header {
                a href="./" { "Patterdale" }
                form action="./" role="search" {
                    input type="search" name="q" aria-label="Query" value=(form.query) autofocus[form.query.is_empty()];
                    @if !form.models.is_empty() {
                        select name="wmodel" aria-label="Model" {
                            @for &model in &form.models {
                                option selected[model == form.chosen_model] { (model) }
                            }
                        }
                    }
                    button { "Search" }
                }
            }
            main { (content) }
        }
    }
}

pub(super) fn alert(message: &str) -> Markup {
    html! { p role="alert" { (message) } }
}

pub(super) fn welcome(documents: u64) -> Markup {
    html! {
        p.note {
            (documents) " documents. Try words, "
            code { "+required" } ", "
            code { "-excluded" } ", "
            code { "word^2" } " or a "
            code { "\"phrase\"" } "."
        }
    }
}

pub(super) fn no_results() -> Markup {
    html! { p.note { "No document matches." } }
}

pub(super) fn results(hits: &[Markup], paging: &Paging, milliseconds: f64) -> Markup {
    let Paging { first, last, retrieved, .. } = paging;
    html! {
        p.note { (format!("{first} to {last} of {retrieved} retrieved, in {milliseconds:.1} ms")) }
        ol start=(first) {
            @for hit in hits { (hit) }
        }
        nav {
            (page_link(paging.previous_link.as_deref(), "Previous"))
            (page_link(paging.next_link.as_deref(), "Next"))
        }
    }
}

/// A missing link still takes its place, so that the other stays on its own side.
fn page_link(link: Option<&str>, label: &str) -> Markup {
    html! {
        @if let Some(link) = link { a href=(link) { (label) } } @else { span {} }
    }
}

pub(super) fn hit(hit: &ShownHit) -> Markup {
    html! {
        li {
            h2 {
                a href=(hit.link) {
                    @if let Some(title) = &hit.title { (highlighted(title)) } @else { (hit.docno) }
                }
            }
            p { (highlighted(&hit.snippet)) }
            small { (format!("{} · score {:.4}", hit.docno, hit.score)) }
        }
    }
}

fn highlighted(pieces: &[SnippetPiece]) -> Markup {
    html! {
        @for piece in pieces {
            @if piece.is_match { mark { (piece.text) } } @else { (piece.text) }
        }
    }
}

pub(super) fn document(docno: &str, document: &ShownDocument, explanation: Option<Markup>) -> Markup {
    html! {
        h1 { (document.title.as_deref().unwrap_or(docno)) }
        dl {
            dt { "docno" }
            dd { (docno) }
            @for (name, text) in &document.fields {
                dt { (name) }
                dd { (text) }
            }
        }
        @if document.fields.is_empty() {
            p.note { "Its text is not stored. To see it here, index with --store-text." }
        }
        @if let Some(explanation) = explanation { (explanation) }
    }
}

pub(super) fn explanation(system: &str, explanation: &Explanation) -> Markup {
    const COLUMNS: [&str; 7] = ["Term", "Weight", "In document", "Length", "Documents", "In collection", "Score"];
    html! {
        h2 {
            "Its score under " (system) ": "
            @if let Some(rank) = explanation.rank { "rank " (rank + 1) } @else { "not retrieved" }
        }
        table {
            tr {
                @for column in COLUMNS { th { (column) } }
            }
            @for part in &explanation.entries {
                @let df = part.statistics.as_ref().map_or(0.0, |statistics| statistics.df);
                @let cf = part.statistics.as_ref().map_or(0.0, |statistics| statistics.cf);
                tr {
                    td { (part.entry.operator) }
                    td { (format!("{:.3}", part.entry.weight)) }
                    td { (part.tf) }
                    td { (part.length) }
                    td { (df) }
                    td { (cf) }
                    td { (format!("{:.4}", part.score)) }
                }
            }
            @for (name, score) in explanation.summary() {
                @let (initial, rest) = name.split_at(1);
                tr {
                    th colspan=(COLUMNS.len() - 1) { (initial.to_uppercase()) (rest) }
                    th { (format!("{score:.4}")) }
                }
            }
        }
    }
}
