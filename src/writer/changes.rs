//! Adds, replaces and deletes, applied to a draft in their order.

use std::path::Path;

use foldhash::HashMap;

use crate::document::{Document, ParsedDocument};
use crate::error::{Error, Result, excerpt};
use crate::index::{Draft, Index};
use crate::indexer::{Plan, Resources, add_documents};
use crate::matching::matching_documents;
use crate::monitor::MemoryDocument;
use crate::query::Condition;
use crate::solr::{self, Defaults, Purpose};

/// One change to an index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Adds a document, in the place of any with its docno.
    Add(Document<'static>),
    /// Deletes the document with this docno, if there is one.
    Delete(String),
    /// Deletes the documents that match a query in Solr's syntax.
    DeleteMatching(String),
}

/// A document that waits for a commit.
pub(super) enum Addition {
    Given(Document<'static>),
    /// As the journal has it, which takes a third of the memory. It is read when its turn comes.
    Json {
        docno: String,
        json: String,
    },
}

impl Addition {
    fn docno(&self) -> &str {
        match self {
            Self::Given(document) => document.docno.as_deref().unwrap_or_default(),
            Self::Json { docno, .. } => docno,
        }
    }

    fn into_document(self) -> Result<Document<'static>> {
        match self {
            Self::Given(document) => Ok(document),
            Self::Json { docno, json } => {
                Ok(Document { docno: Some(docno), ..Document::from_json(&json).map_err(Error::invalid)?.into_owned() })
            }
        }
    }
}

pub(super) enum WaitingChange {
    Add(Addition),
    Delete(String),
    DeleteMatching(String),
}

impl From<Change> for WaitingChange {
    fn from(change: Change) -> Self {
        match change {
            Change::Add(document) => Self::Add(Addition::Given(document)),
            Change::Delete(docno) => Self::Delete(docno),
            Change::DeleteMatching(query) => Self::DeleteMatching(query),
        }
    }
}

/// What to do about a delete that cannot be run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unrunnable {
    Fail,
    /// A release took deletes that are now refused, and one in its journal would hold up every later change.
    Drop,
}

/// The documents that a list of changes adds, as far as it has been gone through.
#[derive(Default)]
struct Additions {
    documents: Vec<Option<Addition>>,
    places: HashMap<String, usize>,
}

impl Additions {
    fn remove(&mut self, docno: &str) {
        if let Some(place) = self.places.remove(docno) {
            self.documents[place] = None;
        }
    }

    fn push(&mut self, document: Addition) {
        let docno = document.docno().to_owned();
        self.remove(&docno);
        self.places.insert(docno, self.documents.len());
        self.documents.push(Some(document));
    }
}

/// A delete by query, with how many documents had been added before it.
struct Sweep {
    condition: Condition,
    reach: usize,
}

/// Each added document must have its docno. `draft` must be of `index`, and `work` is a folder for the build.
pub(super) fn apply(
    changes: impl Iterator<Item = WaitingChange>,
    unrunnable: Unrunnable,
    index: &Index,
    plan: &Plan,
    resources: &Resources,
    work: &Path,
    draft: &mut Draft,
) -> Result<()> {
    let mut added = Additions::default();
    let mut sweeps = Vec::new();
    for change in changes {
        match change {
            WaitingChange::Add(document) => added.push(document),
            WaitingChange::Delete(docno) => {
                added.remove(&docno);
                draft.delete(&docno)?;
            }
            WaitingChange::DeleteMatching(query) => {
                let found = solr::condition(index, &query, &Defaults::default(), Purpose::Committing)
                    .and_then(|condition| Ok((matching_documents(index, &condition)?, condition)));
                match found {
                    Ok((docs, condition)) => {
                        for doc in docs {
                            draft.delete_doc(doc);
                        }
                        sweeps.push(Sweep { condition, reach: added.documents.len() });
                    }
                    Err(error) if error.is_bad_request() && unrunnable == Unrunnable::Drop => {
                        log::error!(
                            "the delete of '{}' in the journal is not run: {}",
                            excerpt(&query),
                            error.reported()
                        );
                    }
                    Err(error) => return Err(error),
                }
            }
        }
    }
    let Additions { mut documents, .. } = added;
    for (place, slot) in documents.iter_mut().enumerate() {
        let later = &sweeps[sweeps.partition_point(|sweep| sweep.reach <= place)..];
        let Some(addition) = slot.take_if(|_| !later.is_empty()) else { continue };
        let document = addition.into_document()?;
        let parsed = plan.reading().parse(&document).map_err(Error::invalid)?;
        if is_swept(index, &parsed, later)? {
            // The version that it was to replace goes too.
            draft.delete(&parsed.docno)?;
        } else {
            *slot = Some(Addition::Given(document));
        }
    }
    if documents.iter().all(Option::is_none) {
        return Ok(());
    }
    let survivors = documents.into_iter().flatten().map(Addition::into_document);
    add_documents(plan, Box::new(survivors), resources, work, draft)
}

fn is_swept(index: &Index, document: &ParsedDocument, sweeps: &[Sweep]) -> Result<bool> {
    let single = MemoryDocument::new(index, document);
    for sweep in sweeps {
        if single.meets(&sweep.condition)? {
            return Ok(true);
        }
    }
    Ok(false)
}
