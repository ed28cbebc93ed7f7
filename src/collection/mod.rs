//! Files to documents.
//!
//! A [`BatchReader`] decompresses files and cuts them into [`Batch`]es of whole records, which is the
//! only serial step. Any thread can then parse a batch into [`Document`]s. Each format has one module,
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
pub(crate) mod xml_tree;

use std::path::PathBuf;

pub use batch::{Batch, BatchReader, MAX_RECORD_BYTES};
pub use document::Document;
use keyed::KeyRules;
use layout::Format;
use morphline::Morphline;
pub use records::{Notes, Place, Record, docno_fault};
use serde::{Deserialize, Serialize};
pub use tags::{MAX_FIELDS, TagRules};

use crate::config::{Home, Properties, keys, short_name};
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
    ("JsonFieldsCollection", Format::Json),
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
    /// Whether JSON objects are stored whole, and found by their fields.
    pub(crate) keeps_fields: bool,
    morphline: Option<Morphline>,
}

impl Reading {
    fn as_set(properties: &Properties) -> Result<Self> {
        let class = Some(properties.get(&keys::COLLECTION_CLASS)).filter(|class| !class.is_empty());
        let format = class.as_ref().map(|class| choose("collection class", short_name(class), CLASSES));
        Ok(Self {
            encoding: properties.get(&keys::TEXT_ENCODING).name().into(),
            tags: TagRules::configured(properties)?,
            vector_scale: None,
            keys: KeyRules::configured(properties),
            format: format.transpose().map_err(Error::invalid)?,
            xml_records: properties.get(&keys::XML_RECORD),
            file_docno: whole::Naming::configured(properties)?,
            keeps_fields: class.as_deref() == Some("JsonFieldsCollection"),
            morphline: None,
        })
    }

    /// The reading of JSON objects that a home's properties ask for.
    pub(crate) fn of_json(home: &Home) -> Result<Self> {
        let mut reading =
            Self { format: Some(Format::Json), encoding: "UTF-8".into(), ..Self::as_set(&home.properties)? };
        if home.properties.get(&keys::COLLECTION_CLASS) == "JsonVectorCollection" {
            reading.vector_scale = Some(home.properties.get(&keys::VECTOR_SCALE).unwrap_or(1).max(1) as u32);
        }
        Ok(reading)
    }

    /// This reading, for an index that may keep fields or hold vectors.
    pub(crate) fn like(self, keeps_fields: bool, vector_scale: Option<u32>) -> Self {
        Self { keeps_fields: self.keeps_fields || keeps_fields, vector_scale, ..self }
    }

    /// The reading of `files` that a home's properties ask for.
    pub fn configured(home: &Home, files: &[PathBuf]) -> Result<Self> {
        let (properties, mut reading) = (&home.properties, Self::as_set(&home.properties)?);
        let (class, id) = (properties.get(&keys::COLLECTION_CLASS), properties.get(&keys::MORPHLINE_ID));
        match properties.get(&keys::MORPHLINE_FILE).as_str() {
            "" if id.is_empty() => {}
            "" => return Err(Error::invalid("--morphline-id needs --morphline-file")),
            file => {
                let morphline = Morphline::load(file.as_ref(), &id)?;
                reading.encoding = morphline.charset().map_or(reading.encoding, |charset| charset.name().into());
                return Ok(Self {
                    format: Some(Format::Morphline),
                    keeps_fields: true,
                    morphline: Some(morphline),
                    ..reading
                });
            }
        }
        // Whoever names the tags has records in mind, and must hear that there are none.
        let expects_records = !reading.tags.doc_tag.eq_ignore_ascii_case("DOC")
            || !reading.xml_records.is_empty()
            || reading.keys != KeyRules::default();
        let names_vectors = class == "JsonVectorCollection";
        if !class.is_empty() && !names_vectors {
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

    /// The document that one JSON object makes, or what is wrong with it.
    pub fn document_of(&self, object: &str) -> Result<Document, String> {
        let (mut document, mut found) = (Document::default(), Err("this is not a document".to_owned()));
        document.stored.resize(self.tags.stored.len(), String::new());
        let emit = &mut |_, record: Record| {
            match record {
                Record::Document(document) => found = Ok(document.clone()),
                Record::Bad(problem) => found = Err(problem),
                _ => {}
            }
            Ok(())
        };
        let (path, charset, place, notes) =
            ("".as_ref(), source::Charset::Decoded, Place::default(), &mut Notes::default());
        let records = &mut records::Records {
            reading: self,
            path,
            charset,
            ends_file: true,
            document: &mut document,
            place,
            counted: 0,
            notes,
            emit,
        };
        let read = json::Walk::new(self, &mut keyed::Roles::default()).accept(json::Object::parse(object), records);
        read.map_err(|error| error.to_string()).and(found)
    }

    /// Whether a field is in the schema, as a morphline's sanitizer asks: usual, typed by its suffix, or in the settings.
    pub(crate) fn knows_field(&self, name: &str) -> bool {
        ["id", "text", "title"].contains(&name)
            || fields::kind_of(name).is_some()
            || fields::is_named_as_text(name)
            || self.keys.names(name)
            || self.tags.fields_of(name) != 0
            || self.tags.keys_of(name) != 0
    }

    /// Fails if a key that was asked for was in no record, since it is surely misspelt.
    pub fn check_keys(&self, notes: &Notes) -> Result<()> {
        // Other formats store more than keys, such as a file's name.
        let stored = self.tags.stored_sources().filter(|_| self.format == Some(Format::Json));
        self.keys.check_seen(notes, stored)
    }

    fn encoding(&self) -> &'static encoding_rs::Encoding {
        encoding_rs::Encoding::for_label(self.encoding.as_bytes()).unwrap_or(encoding_rs::UTF_8)
    }
}
