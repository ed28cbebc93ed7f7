//! Files to documents.
//!
//! A [`BatchReader`] decompresses files and cuts them into [`Batch`]es of whole records, which is the only serial step. Any
//! thread can then parse a batch. Documents that a program hands over go into batches as they are.
//!
//! Each format has one module, which says whether a file is in that format, where its last whole record ends, and what
//! records hold.

mod batch;
mod delimited;
mod inline;
mod keyed;
mod layout;
mod morphline;
#[cfg(feature = "documents")]
mod office;
mod outline;
mod parser;
mod reading;
mod records;
mod registered;
mod source;
mod stored;
mod survey;
mod tagged;
mod tags;
mod trec;
mod warc;
mod web;
mod whole;
mod xml;
mod xml_pieces;

pub(crate) use batch::{Batch, BatchReader, DocumentStream};
pub(crate) use keyed::is_identifier;
pub(crate) use reading::Reading;
pub(crate) use records::{Finding, Notes, Place};
pub use registered::DocumentSink;
pub(crate) use registered::{READERS, reader_named};
pub(crate) use stored::VALUE_BREAK;
pub(crate) use tags::MAX_FIELDS;
