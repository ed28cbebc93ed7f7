//! The search page. It loads no outside asset, works without its one small script, and has all of its state in its address.
//!
//! `choice` reads the systems that a request asks for, and `search` runs them. `results`, `document` and `topics`
//! each make one kind of page, which `frame` puts under the form. Users' text only ever passes through maud, which
//! escapes it.

mod choice;
mod document;
mod frame;
mod judgments;
mod notices;
mod results;
mod search;
mod shown;
mod topics;

use choice::{SECOND, SystemChoice};
pub(super) use frame::SCRIPT;
use judgments::PickedTopic;
pub(crate) use judgments::TestCollection;
use maud::Markup;
use search::PageSystem;

use super::ServedIndex;
use super::request::{Failure, Outcome, Parameters, Reply, Request};
use crate::error::Result;
use crate::index::Index;

/// What one request asks of the page.
struct PageView<'a> {
    server: &'a ServedIndex,
    index: &'a Index,
    collection: &'a TestCollection,
    parameters: &'a Parameters,
    topic: Option<PickedTopic<'a>>,
    /// What was typed, or else the topic's text.
    query: String,
    /// The form has two systems, even while only the first is run.
    choices: [SystemChoice; 2],
    is_comparing: bool,
}

/// Which part of a long list is shown.
struct Paging {
    /// Its places in the list, from 0.
    shown: std::ops::Range<usize>,
    previous_link: Option<String>,
    next_link: Option<String>,
}

fn first_value<'a>(parameters: &'a Parameters, name: &str) -> Option<&'a str> {
    parameters.all(name).next().map(str::trim)
}

impl PageView<'_> {
    /// The request's parameters that have a bearing, apart from those in `dropped`.
    fn kept_parameters(&self, dropped: &[&str]) -> Vec<(&str, &str)> {
        let has_bearing =
            |name: &str, value: &str| !value.is_empty() && (self.is_comparing || !name.starts_with(SECOND));
        self.parameters.iter().filter(|(name, value)| has_bearing(name, value) && !dropped.contains(name)).collect()
    }

    fn link(&self, path: &str, dropped: &[&str], added: Option<(&str, &str)>) -> String {
        let pairs = self.kept_parameters(dropped).into_iter().chain(added);
        match form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish() {
            query if query.is_empty() => path.into(),
            query => format!("{path}?{query}"),
        }
    }

    fn document_link(&self, docno: &str) -> String {
        self.link("document", &["docno"], Some(("docno", docno)))
    }

    fn results_link(&self) -> String {
        self.link("./", &["docno"], None)
    }

    /// A link to a topic's results, or with no id to the list of topics. It keeps the systems.
    fn topic_link(&self, id: Option<&str>) -> String {
        self.link("./", &["docno", "page", "q", "topic"], id.map(|id| ("topic", id)))
    }

    /// The part of a list of `count` items that the request asks for.
    fn paging(&self, count: usize, page_size: usize) -> Result<Paging> {
        let last_page = count.div_ceil(page_size).max(1);
        let page = self.parameters.number("page", 1, u32::MAX as usize)?.clamp(1, last_page);
        let link_to = |page: usize| self.link("./", &["docno", "page"], Some(("page", &page.to_string())));
        Ok(Paging {
            shown: (page - 1) * page_size..count.min(page * page_size),
            previous_link: (page > 1).then(|| link_to(page - 1)),
            next_link: (page < last_page).then(|| link_to(page + 1)),
        })
    }

    /// The systems to run.
    fn systems(&self) -> Result<Vec<PageSystem>> {
        let count = if self.is_comparing { 2 } else { 1 };
        self.choices[..count].iter().map(|choice| PageSystem::new(self, choice)).collect()
    }

    fn content(&self, path: &str, systems: &[PageSystem]) -> Outcome<Markup> {
        match path {
            "" if self.query.is_empty() && self.topic.is_none() => Ok(topics::welcome(self, &systems[0])?),
            "" => Ok(results::page(self, systems)?),
            "/document" => document::page(self, systems),
            _ => {
                let name = &self.index.location().prefix;
                Err(Failure::new(404, format!("there is no such page; Solr's protocol is under /solr/{name}/")))
            }
        }
    }
}

pub(super) fn answer(
    server: &ServedIndex,
    collection: &TestCollection,
    request: &Request,
    path: &str,
) -> Outcome<Reply> {
    let parameters = &request.parameters;
    let index = &server.latest.get();
    let (topic, topic_failure) = match first_value(parameters, "topic").map(|id| collection.pick(id)).transpose() {
        Ok(topic) => (topic, None),
        Err(failure) => (None, Some(failure)),
    };
    let typed = first_value(parameters, "q").map(String::from);
    let view = PageView {
        server,
        index,
        collection,
        parameters,
        query: typed.or_else(|| topic.map(PickedTopic::query)).unwrap_or_default(),
        topic,
        choices: SystemChoice::both(parameters),
        is_comparing: !matches!(parameters.flag("compare"), Ok(None | Some(false))),
    };
    let (systems, system_failure) = match view.systems() {
        Ok(systems) => (systems, None),
        Err(error) => (Vec::new(), Some(error.into())),
    };
    // A fault is shown under the form, so that what was typed can be mended.
    let (status, content) = match topic_failure.or(system_failure).map_or_else(|| view.content(path, &systems), Err) {
        Ok(content) => (200, content),
        Err(Failure { status, message }) => (status, frame::alert(&message)),
    };
    let body = frame::page(&view, &systems, &content)?.into_string();
    Ok(Reply { status, content_type: "text/html; charset=utf-8", body: body.into() })
}
