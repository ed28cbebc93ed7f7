//! Files to documents.
//!
//! A [`BatchReader`] decompresses files and cuts them into [`Batch`]es of whole records, which is the
//! only serial step. Any thread can then parse a batch into [`Document`]s. Each format has one module,
//! which says whether a file is in that format, where its last whole record ends, and what records hold.

mod batch;
mod delimited;
mod document;
pub(crate) mod json;
mod json_object;
mod keyed;
mod layout;
pub(crate) mod markup;
#[cfg(feature = "documents")]
mod office;
mod records;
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

use std::path::PathBuf;

pub use batch::{Batch, BatchReader, MAX_RECORD_BYTES};
pub use document::Document;
use keyed::KeyRules;
use layout::Format;
pub use records::{Notes, Place, Record, docno_fault};
use serde::{Deserialize, Serialize};
pub use tags::{MAX_FIELDS, TagRules};

use crate::config::{Properties, keys, short_name};
use crate::error::{Error, Result, choose};

const CLASSES: &[(&str, Format)] = &[
    ("TRECCollection", Format::Trec),
    ("TRECWebCollection", Format::Trec),
    ("WARC09Collection", Format::Warc),
    ("WARC018Collection", Format::Warc),
    ("WARC10Collection", Format::Warc),
    ("JsonlCollection", Format::Json),
    ("TwitterJSONCollection", Format::Json),
    ("JsonVectorCollection", Format::Json),
    ("TsvCollection", Format::Tsv),
    ("CsvCollection", Format::Csv),
    ("SimpleXMLCollection", Format::Xml),
    ("SimpleFileCollection", Format::Whole),
];

/// Everything that decides which documents a file holds, and what text they have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reading {
    /// The name of the encoding of files that have no byte order mark.
    pub encoding: String,
    /// What to make of markup.
    pub tags: TagRules,
    /// What weights are multiplied by, if the records are vectors of term weights.
    pub vector_scale: Option<u32>,
    keys: KeyRules,
    /// The format of every file. Without it, each file's first bytes decide.
    format: Option<Format>,
    xml_records: Vec<String>,
    file_docno: whole::Naming,
}

impl Reading {
    /// The reading of `files` that `properties` ask for.
    pub fn configured(properties: &Properties, files: &[PathBuf]) -> Result<Self> {
        let class = Some(properties.get(&keys::COLLECTION_CLASS)).filter(|class| !class.is_empty());
        let format = class.as_ref().map(|class| choose("collection class", short_name(class), CLASSES));
        let mut reading = Self {
            encoding: properties.get(&keys::TEXT_ENCODING).name().into(),
            tags: TagRules::configured(properties)?,
            vector_scale: None,
            keys: KeyRules::configured(properties),
            format: format.transpose().map_err(Error::invalid)?,
            xml_records: properties.get(&keys::XML_RECORD),
            file_docno: whole::Naming::configured(properties)?,
        };
        // Whoever names the tags has records in mind, and must hear that there are none.
        let expects_records = !reading.tags.doc_tag.eq_ignore_ascii_case("DOC")
            || !reading.xml_records.is_empty()
            || reading.keys != KeyRules::default();
        let names_vectors = class.as_deref() == Some("JsonVectorCollection");
        if class.is_some() && !names_vectors {
            return Ok(reading);
        }
        let first_records = files.iter().find_map(|path| source::start_of_records(&reading, path));
        let found_scale = first_records.as_ref().and_then(|head| vectors::scale_for(&String::from_utf8_lossy(head)));
        if names_vectors || found_scale.is_some() && reading.keys.text.is_empty() {
            let scale =
                properties.get(&keys::VECTOR_SCALE).map(|scale| scale.max(1) as u32).or(found_scale).unwrap_or(1);
            log::info!("indexing each record's vector, with its weights times {scale} as frequencies");
            (reading.format, reading.vector_scale) = (Some(Format::Json), Some(scale));
        } else if first_records.is_none() && !(expects_records || files.is_empty()) {
            log::info!("no file holds records, so each file is one document");
            reading.format = Some(Format::Whole);
        }
        Ok(reading)
    }

    /// Fails if a key that was asked for was in no record, since it is surely misspelt.
    pub fn check_keys(&self, notes: &Notes) -> Result<()> {
        self.keys.check_seen(notes)
    }

    fn encoding(&self) -> &'static encoding_rs::Encoding {
        encoding_rs::Encoding::for_label(self.encoding.as_bytes()).unwrap_or(encoding_rs::UTF_8)
    }
}
