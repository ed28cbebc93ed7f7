//! Solr's `update`. Each form of body is read into a [`Message`], which is then taken whole or not at all.

mod atomic;
mod csv;
mod javabin;
mod json;
mod xml;

use std::sync::PoisonError;
use std::time::Duration;

pub(crate) use javabin::read_javabin;

use super::request::{Failure, Outcome, Request, flag};
use super::wire::Members;
use super::{ServedIndex, queries};
use crate::document::catalog::{Undeclared, VERSION};
use crate::document::{Document, FieldValue, Fields, MAX_DOCUMENT_FIELDS};
use crate::error::{Error, Result, excerpt};
use crate::index::Index;
use crate::writer::{Change, name_as_solr_does};

/// What one request asks for.
#[derive(Default)]
pub(crate) struct Message {
    changes: Vec<Change>,
    commits: bool,
    within: Option<Duration>,
}

fn unsupported(what: &str) -> Error {
    Error::invalid(format!("'{}' is not supported in an update; leave it out", excerpt(what)))
}

/// Adds a value to a field, which then has several if it had one.
fn add_value(fields: &mut Fields<'static>, name: &str, value: FieldValue<'static>) {
    // A document with more fields than this is refused, so there is no need to look further back.
    match fields.iter_mut().rev().take(MAX_DOCUMENT_FIELDS).find(|(own, _)| own == name) {
        Some((_, FieldValue::List(items))) => items.extend_from_slice(value.items()),
        Some((_, earlier)) => *earlier = FieldValue::List([earlier.items(), value.items()].concat()),
        None => fields.push((name.to_owned().into(), value)),
    }
}

impl Message {
    /// The number of the next document, counted from 1.
    fn next_number(&self) -> usize {
        1 + self.changes.iter().filter(|change| matches!(change, Change::Add(_))).count()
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
            "versions" | "prepareCommit" if flag(name, value)? => return Err(unsupported(name)),
            "rollback"
            | "stream.body"
            | "stream.url"
            | "stream.file"
            | "update.chain"
            | "processor"
            | "_version_"
            | "_route_"
            | "q.op"
            | "df"
            | "defType"
            | "NOW"
            | "TZ"
            | "failOnVersionConflicts"
            | "tr" => return Err(unsupported(name)),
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

    fn read_body(&mut self, request: &Request, handler: &str) -> Result<()> {
        if request.content_type.contains("javabin") {
            return read_javabin(&request.body).map(|read| self.extend(read));
        }
        let text = request.text()?;
        let is_csv = handler.ends_with("csv") || request.content_type.contains("csv");
        match text.trim_start().bytes().next() {
            None => Ok(()),
            _ if is_csv => self.read_csv(text, &request.parameters),
            _ if handler.ends_with("docs") => self.read_json_documents(text, &request.parameters),
            Some(b'<') => self.read_xml(text.trim()),
            Some(b'[' | b'{') => self.read_json(text.trim()),
            Some(_) => Err(Error::invalid("the body must be JSON or XML, or have the type of CSV or javabin")),
        }
    }

    fn extend(&mut self, more: Self) {
        self.changes.extend(more.changes);
        self.commits |= more.commits;
        self.within = self.within.into_iter().chain(more.within).min();
    }

    fn of(index: &Index, request: &Request, handler: &str) -> Result<Self> {
        let mut message = Self::default();
        for (name, value) in request.parameters.iter() {
            message.option(name, value)?;
        }
        message.read_body(request, handler)?;
        let catalog = index.schema().catalog();
        for change in &mut message.changes {
            if let Change::Delete(id) = change {
                *id = catalog.docno_of(id).into();
            }
        }
        for (document, number) in message.documents_mut().zip(1..) {
            let lacks_id = document.get(catalog.unique_key()).is_none();
            if lacks_id && catalog.undeclared == Undeclared::Guessed && !atomic::is_atomic(document) {
                document.fields.push((catalog.unique_key().to_owned().into(), uuid::Uuid::new_v4().to_string().into()));
            }
            name_as_solr_does(index.schema(), document)
                .map_err(|problem| Error::invalid(format!("document {number}: {problem}")))?;
        }
        Ok(message)
    }

    fn documents_mut(&mut self) -> impl Iterator<Item = &mut Document<'static>> {
        self.changes
            .iter_mut()
            .filter_map(|change| if let Change::Add(document) = change { Some(document) } else { None })
    }
}

/// The documents of a request that is written as an update.
pub(super) fn documents(index: &Index, request: &Request) -> Result<Vec<Document<'static>>> {
    Ok(Message::of(index, request, "")?.documents_mut().map(std::mem::take).collect())
}

pub(super) fn answer(served: &ServedIndex, index: &Index, request: &Request, handler: &str) -> Outcome<Members> {
    let updates = served.updates()?;
    let mut message = Message::of(index, request, handler)?;
    if !request.is_post && !message.changes.is_empty() {
        return Err(Failure::new(405, "send changes by POST"));
    }
    if message.changes.is_empty()
        && !message.commits
        && request.body.is_empty()
        && !request.content_type.contains("javabin")
    {
        return Err(Failure::new(400, "the update is empty; send JSON or XML, or add commit=true"));
    }
    let is_collection = index.schema().catalog().is_collection();
    let reads_old =
        message.documents_mut().any(|own| atomic::is_atomic(own) || is_collection && own.get(VERSION).is_some());
    let alone = reads_old.then(|| updates.order.write().unwrap_or_else(PoisonError::into_inner));
    let shared = (!reads_old).then(|| updates.order.read().unwrap_or_else(PoisonError::into_inner));
    if reads_old {
        atomic::complete(&mut message.changes, index, &updates.writer)?;
    }
    if is_collection {
        let first = updates.new_versions(message.changes.len());
        for (document, version) in message.documents_mut().zip(first..) {
            document.fields.push((VERSION.into(), version.into()));
        }
    }
    let mut reply = Members::new();
    if request.parameters.flag("match")? == Some(true) {
        reply = queries::matches(served, index, &Vec::from_iter(message.documents_mut().map(|own| own.clone())))?;
    }
    updates.writer.submit(message.changes)?;
    drop((alone, shared));
    // Half of the time is left for the commit itself.
    if let Some(within) = message.within {
        updates.commit_after(within / 2);
    }
    if updates.writer.is_filling() {
        updates.commit_after(Duration::ZERO);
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
