//! Files to documents.
//!
//! A [`BatchReader`] decompresses files and cuts them into [`Batch`]es of whole records, which is the
//! only serial step. Any thread can then parse a batch into [`Document`]s.

mod batch;
mod document;
pub(crate) mod markup;
mod records;
pub mod spec;
mod stored;
mod tags;
mod trec;

pub use batch::{Batch, BatchReader};
pub use document::Document;
pub use records::{Place, Record};
use serde::{Deserialize, Serialize};
pub use tags::{MAX_FIELDS, TagRules};

use crate::config::{Properties, keys, short_name};
use crate::error::{Error, Result, choose};

/// Everything that decides which documents a file holds, and what text they have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    /// The name of the encoding of files that have no byte order mark.
    pub encoding: String,
    /// What to make of markup.
    pub tags: TagRules,
}

impl Reading {
    /// The reading that `properties` ask for.
    pub fn configured(properties: &Properties) -> Result<Self> {
        let classes = [("", ()), ("TRECCollection", ()), ("TRECWebCollection", ())];
        choose("collection class", short_name(&properties.get(&keys::COLLECTION_CLASS)), &classes)
            .map_err(Error::invalid)?;
        Ok(Self {
            encoding: properties.get(&keys::TEXT_ENCODING).name().into(),
            tags: TagRules::configured(properties)?,
        })
    }

    fn encoding(&self) -> &'static encoding_rs::Encoding {
        encoding_rs::Encoding::for_label(self.encoding.as_bytes()).unwrap_or(encoding_rs::UTF_8)
    }
}
