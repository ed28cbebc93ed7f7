//! What every page has: its head, and the form.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::super::request::Parameters;
use super::PageView;
use super::choice::{SECOND, offered_feedback, offered_models};
use super::search::PageSystem;
use super::shown::capitalised;
use crate::config::Properties;
use crate::error::Result;

const STYLE: &str = include_str!("page.css");
/// The only script that browsers are told to allow.
pub(in crate::server) const SCRIPT: &str = include_str!("page.js");

/// `systems` is empty if they could not be made.
pub(super) fn page(view: &PageView, systems: &[PageSystem], content: &Markup) -> Result<Markup> {
    let defaults = view.server.home_for(view.index, &Parameters::default())?.properties;
    Ok(html! {
        (DOCTYPE)
        html lang="en" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width";
            title {
                @if !view.query.is_empty() { (view.query) " · " }
                "Patterdale"
            }
            style { (PreEscaped(STYLE)) }
            script { (PreEscaped(SCRIPT)) }
            header {
                a.home href="./" { "Patterdale" }
                (form(view, systems, &defaults))
            }
            main { (content) }
        }
    })
}

pub(super) fn alert(message: &str) -> Markup {
    html! { p role="alert" { (message) } }
}

fn form(view: &PageView, systems: &[PageSystem], defaults: &Properties) -> Markup {
    html! {
        // Otherwise a page that Back loads again would get the choices that were made for the next one.
        form.search action="./" role="search" autocomplete="off" {
            div.query {
                input type="search" name="q" aria-label="Query" value=(view.query) autofocus[view.query.is_empty()];
                button { "Search" }
            }
            @if let Some(picked) = view.topic { input type="hidden" name="topic" value=(picked.topic().id); }
            (system_fields(view, 0, systems.first(), defaults))
            label.compare {
                input type="checkbox" name="compare" checked[view.is_comparing];
                " Compare with a second system"
            }
            (system_fields(view, 1, systems.get(1), defaults))
        }
    }
}

fn system_fields(view: &PageView, number: usize, system: Option<&PageSystem>, defaults: &Properties) -> Markup {
    let choice = &view.choices[number];
    let (prefix, title) = [("", "First system"), (SECOND, "Second system")][number];
    let models = offered_models(view.server, view.index, defaults);
    let feedback = offered_feedback(view.index, defaults);
    let in_force = system.map(PageSystem::parameters_in_force);
    html! {
        div.system.second[number == 1] role="group" aria-label=(title) {
            (list("Model", &format!("{prefix}wmodel"), &models, &choice.model(defaults)))
            (list("Feedback", &format!("{prefix}feedback"), &feedback, &choice.feedback(defaults)))
            label.parameters {
                span { "Parameters" }
                input name={ (prefix) "parameters" } value=(choice.parameters) placeholder=[in_force]
                    autocapitalize="off" spellcheck="false";
            }
            @for (name, value) in choice.text_parameters() {
                label.formula {
                    span { (capitalised(name)) }
                    textarea name={ (prefix) (name) } rows="2" autocapitalize="off" spellcheck="false" { (value) }
                }
            }
        }
    }
}

/// It is left out if there is nothing to choose from.
fn list(label: &str, name: &str, offered: &[String], chosen: &str) -> Markup {
    html! {
        @if !offered.is_empty() {
            label {
                span { (label) }
                select name=(name) {
                    @for own in offered { option value=(own) selected[own == chosen] { (own) } }
                    @if !offered.iter().any(|own| own == chosen) { option value=(chosen) selected { (chosen) } }
                }
            }
        }
    }
}
