//! Solr's `update`, in JSON and XML, and the commits that it asks for.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::value::RawValue;

use super::request::{Failure, JsonMembers, Outcome, Request, flag};
use super::{Server, queries};
use crate::document::{Document, FieldValue};
use crate::error::{Error, Result, excerpt};
use crate::index::Index;
use crate::input::xml_tree::Element;
use crate::input::{Object, scalar};
use crate::parallel::lock;
use crate::writer::{Change, IndexWriter, name_as_solr_does};

const RETRY_TIME: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(86_400);

#[derive(Default)]
struct Schedule {
    due: Option<Instant>,
    is_stopped: bool,
}

pub(super) struct Updates {
    writer: IndexWriter,
    schedule: Mutex<Schedule>,
    changed: Condvar,
}

impl Updates {
    /// Commits what the journal holds. If that cannot be done yet, as on a full disk, searches need not wait.
    pub(super) fn start(writer: IndexWriter) -> Self {
        let updates = Self { writer, schedule: Mutex::default(), changed: Condvar::new() };
        if let Err(error) = updates.commit() {
            log::warn!("updates wait in the journal, since they cannot be committed: {}", error.reported());
        }
        updates
    }

    /// A commit that fails is tried again until it succeeds.
    fn commit(&self) -> Result<()> {
        self.writer.commit().map(drop).inspect_err(|_| self.commit_after(RETRY_TIME))
    }

    fn commit_after(&self, wait: Duration) {
        let mut schedule = lock(&self.schedule);
        let due = Instant::now() + wait.min(LONGEST_WAIT);
        schedule.due = Some(schedule.due.map_or(due, |earlier| earlier.min(due)));
        self.changed.notify_one();
    }

    /// Runs until [`stop`](Self::stop).
    pub(super) fn commit_when_due(&self) {
        loop {
            let mut schedule = lock(&self.schedule);
            if schedule.is_stopped {
                return;
            }
            let wait = schedule.due.map_or(LONGEST_WAIT, |due| due.saturating_duration_since(Instant::now()));
            if !wait.is_zero() {
                drop(self.changed.wait_timeout(schedule, wait).unwrap_or_else(PoisonError::into_inner));
                continue;
            }
            schedule.due = None;
            drop(schedule);
            if let Err(error) = self.commit() {
                log::warn!("updates wait in the journal, since they cannot be committed: {}", error.reported());
            }
        }
    }

    pub(super) fn stop(&self) -> Result<()> {
        lock(&self.schedule).is_stopped = true;
        self.changed.notify_one();
        self.writer.commit().map(drop)
    }
}

/// What one request asks for.
#[derive(Default)]
struct Message {
    changes: Vec<Change>,
    commits: bool,
    within: Option<Duration>,
}

fn unsupported(what: &str) -> Error {
    Error::invalid(format!("'{}' is not supported in an update; leave it out", excerpt(what)))
}

fn members(json: &str) -> Result<Vec<(std::borrow::Cow<'_, str>, &str)>> {
    Object::parse(json).map(|object| object.0).map_err(Error::invalid)
}

fn items(json: &str) -> Result<Vec<&str>> {
    let items: Vec<&RawValue> =
        serde_json::from_str(json).map_err(|cause| Error::invalid(format!("this is not JSON: {cause}")))?;
    Ok(items.into_iter().map(RawValue::get).collect())
}

fn text_of(json: &str) -> Result<String> {
    scalar(json)
        .map(String::from)
        .ok_or_else(|| Error::invalid(format!("an id or a query must be a string, not {}", excerpt(json))))
}

fn document_of(element: &Element) -> Result<Document<'static>> {
    element.allow_only(&[]).map_err(Error::invalid)?;
    let mut fields = BTreeMap::<&str, Vec<FieldValue>>::new();
    for field in &element.children {
        field.allow_only(&["name"]).map_err(Error::invalid)?;
        let name = field.attribute("name").filter(|_| field.name == "field" && field.children.is_empty());
        let name = name.ok_or_else(|| Error::invalid("a <doc> holds only <field name=…> with text"))?;
        fields.entry(name).or_default().push(field.text.clone().into());
    }
    let mut document = Document::default();
    for (name, mut values) in fields {
        let value = if values.len() == 1 { values.swap_remove(0) } else { FieldValue::List(values) };
        document = document.with(name.to_owned(), value);
    }
    Ok(document)
}

impl Message {
    fn add_json(&mut self, object: &str) -> Result<()> {
        let document = Document::from_json(object).map_err(|problem| {
            let number = 1 + self.changes.iter().filter(|change| matches!(change, Change::Add(_))).count();
            Error::invalid(format!("document {number}: {problem}"))
        })?;
        self.changes.push(Change::Add(document.into_owned()));
        Ok(())
    }

    /// An option in the URL, an attribute or a member. Returns whether it is one.
    fn option(&mut self, name: &str, value: &str) -> Result<bool> {
        match name {
            "commit" | "softCommit" | "optimize" => self.commits |= flag(name, value)?,
            "commitWithin" => {
                let wrong = |_| {
                    Error::invalid(format!(
                        "commitWithin must be a whole number of milliseconds, not '{}'",
                        excerpt(value)
                    ))
                };
                let milliseconds: i64 = value.parse().map_err(wrong)?;
                // A negative time sets no limit.
                if let Ok(milliseconds) = u64::try_from(milliseconds) {
                    let within = Duration::from_millis(milliseconds);
                    self.within = Some(self.within.map_or(within, |earlier| earlier.min(within)));
                }
            }
            "overwrite" if !flag(name, value)? => return Err(unsupported("overwrite=false")),
            "rollback" | "stream.body" | "stream.url" | "stream.file" | "update.chain" | "processor" | "_version_"
            | "_route_" | "q.op" | "df" | "defType" => return Err(unsupported(name)),
            "overwrite" | "waitSearcher" | "waitFlush" | "openSearcher" | "expungeDeletes" | "maxSegments" => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn known_option(&mut self, name: &str, value: &str) -> Result<()> {
        let is_option = self.option(name, value)?;
        if !is_option {
            return Err(unsupported(name));
        }
        Ok(())
    }

    fn json_command(&mut self, command: &str, json: &str) -> Result<()> {
        if command == "delete" && !json.starts_with('{') {
            self.changes.push(Change::Delete(text_of(json)?));
            return Ok(());
        }
        let before = self.changes.len();
        for (name, value) in members(json)? {
            match (command, &*name) {
                ("add", "doc") => self.add_json(value)?,
                ("delete", "id") => self.changes.push(Change::Delete(text_of(value)?)),
                ("delete", "query") => self.changes.push(Change::DeleteMatching(text_of(value)?)),
                _ => self.known_option(&name, value.trim_matches('"'))?,
            }
        }
        if command == "commit" || command == "optimize" {
            self.commits = true;
        } else if self.changes.len() == before {
            return Err(Error::invalid("add needs a doc, and delete an id or a query"));
        }
        Ok(())
    }

    fn read_json(&mut self, json: &str) -> Result<()> {
        if json.starts_with('[') {
            for object in items(json)? {
                self.add_json(object)?;
            }
            return Ok(());
        }
        for (command, value) in members(json)? {
            let is_list = value.starts_with('[');
            match &*command {
                "add" if is_list => self.read_json(value)?,
                "delete" if is_list => {
                    for item in items(value)? {
                        self.json_command("delete", item)?;
                    }
                }
                "add" | "delete" | "commit" | "optimize" => self.json_command(&command, value)?,
                _ => {
                    return Err(Error::invalid(format!(
                        "'{}' is no command; use add, delete or commit, or put documents in [ ]",
                        excerpt(&command)
                    )));
                }
            }
        }
        Ok(())
    }

    fn read_xml(&mut self, element: &Element) -> Result<()> {
        for (name, value) in &element.attributes {
            self.known_option(name, value)?;
        }
        match &*element.name {
            "commit" | "optimize" => self.commits = true,
            "add" | "delete" | "update" => {}
            other => return Err(unsupported(&format!("<{other}>"))),
        }
        for child in &element.children {
            let plain = || child.allow_only(&[]).map(|()| child.text.clone()).map_err(Error::invalid);
            match (&*element.name, &*child.name) {
                ("update", _) => self.read_xml(child)?,
                ("add", "doc") => self.changes.push(Change::Add(document_of(child)?)),
                ("delete", "id") => self.changes.push(Change::Delete(plain()?)),
                ("delete", "query") => self.changes.push(Change::DeleteMatching(plain()?)),
                (outer, inner) => return Err(unsupported(&format!("<{inner}> in <{outer}>"))),
            }
        }
        Ok(())
    }

    fn of(index: &Index, request: &Request) -> Result<Self> {
        let mut message = Self::default();
        for (name, value) in request.parameters.iter() {
            message.option(name, value)?;
        }
        match request.body.bytes().next() {
            None => {}
            Some(b'<') => message.read_xml(&Element::parse(&request.body).map_err(Error::invalid)?)?,
            Some(b'[' | b'{') => message.read_json(&request.body)?,
            Some(_) => return Err(Error::invalid("the body must be JSON or XML")),
        }
        let documents = message.changes.iter_mut().filter_map(|change| match change {
            Change::Add(document) => Some(document),
            _ => None,
        });
        for (document, number) in documents.zip(1..) {
            name_as_solr_does(index.schema(), document)
                .map_err(|problem| Error::invalid(format!("document {number}: {problem}")))?;
        }
        Ok(message)
    }

    fn documents(&self) -> Vec<Document<'static>> {
        self.changes
            .iter()
            .filter_map(|change| if let Change::Add(document) = change { Some(document.clone()) } else { None })
            .collect()
    }
}

/// The documents of a request that is written as an update.
pub(super) fn documents(index: &Index, request: &Request) -> Result<Vec<Document<'static>>> {
    Message::of(index, request).map(|message| message.documents())
}

pub(super) fn answer(server: &Server, index: &Index, request: &Request) -> Outcome<JsonMembers> {
    let updates = server.updates()?;
    let message = Message::of(index, request)?;
    if !request.is_post && !message.changes.is_empty() {
        return Err(Failure::new(405, "send changes by POST"));
    }
    if message.changes.is_empty() && !message.commits && request.body.is_empty() {
        return Err(Failure::new(400, "the update is empty; send JSON or XML, or add commit=true"));
    }
    let mut reply = JsonMembers::default();
    if request.parameters.flag("match")? == Some(true) {
        reply = queries::matches(server, index, &message.documents())?;
    }
    updates.writer.submit(message.changes)?;
    // Half of the time is left for the commit itself.
    if let Some(within) = message.within {
        updates.commit_after(within / 2);
    }
    if message.commits {
        let kept = |error: Error| {
            let cause = error.worded(&crate::terrier::CommandLine);
            Failure::new(503, format!("the update is in the journal, but cannot be committed yet: {cause}"))
        };
        updates.commit().map_err(kept)?;
    }
    Ok(reply)
}
