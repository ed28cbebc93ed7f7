//! Files to documents.
//!
//! A [`BatchReader`] decompresses files and cuts them into [`Batch`]es of whole records, which is the
//! only serial step. Any thread can then turn a batch into [`ParsedDocument`]s. Programs hand over [`Document`]s, which go into batches as they are.
//! Each format has one module,
//! which says whether a file is in that format, where its last whole record ends, and what records hold.

mod avro;
mod batch;
mod delimited;
mod document;
pub mod fields;
pub(crate) mod json;
mod json_object;
mod keyed;
mod layout;
pub(crate) mod markup;
pub(crate) mod morphline;
#[cfg(feature = "documents")]
mod office;
mod parsed;
mod parser;
mod reading;
mod records;
mod schema;
mod source;
pub mod spec;
mod stored;
mod tags;
mod trec;
pub(crate) mod vectors;
mod warc;
mod web;
mod whole;
mod xml;
pub(crate) mod xml_tree;

pub use batch::{Batch, BatchReader, DocumentStream, MAX_RECORD_BYTES};
pub use document::{Document, FieldValue, Fields};
pub(crate) use keyed::is_identifier;
pub use layout::Format;
pub use parsed::ParsedDocument;
pub use reading::Reading;
pub use records::{Notes, Place, Record, docno_fault};
pub use schema::{Abstract, ContentRules, FileRules, Positions, RecordRules, Schema};
pub(crate) use stored::VALUE_BREAK;
pub use tags::{MAX_FIELDS, TagRules};
pub use whole::FileDocno;
