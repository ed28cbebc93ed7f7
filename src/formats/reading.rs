//! A schema, as the readers use it.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::keyed::KeyRules;
use super::parser::DocumentParser;
use super::records::{Finding, Notes, Place, Records};
use super::source::Charset;
use super::survey;
use super::tags::TagRules;
use crate::document::catalog::{Catalog, Undeclared};
use crate::document::{Document, ParsedDocument, vectors};
use crate::error::{Error, Problem, Result, excerpt};
use crate::morphline::Morphline;
use crate::schema::{Dense, FileDocno, Format, Schema};

/// Everything that decides which documents a file holds, and what text they have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Reading {
    /// The name of the encoding of files that have no byte order mark.
    pub(crate) encoding: String,
    /// What to make of markup.
    pub(crate) tags: TagRules,
    /// What to make of it in news, if that differs.
    pub(super) news_tags: Option<TagRules>,
    /// What weights are multiplied by, if the records are vectors of term weights.
    pub(crate) vector_scale: Option<u32>,
    /// Where each record has its dense vector, if it must have one.
    pub(crate) dense: Option<Dense>,
    pub(crate) keys: KeyRules,
    /// The format of every file. Without it, each file's first bytes decide.
    pub(crate) format: Option<Format>,
    /// The registered reader of every file. Its documents are treated as JSON objects are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reader: Option<String>,
    pub(crate) xml_records: Vec<String>,
    pub(crate) file_docno: FileDocno,
    /// Whether records are stored whole, and found by their fields.
    pub(crate) keeps_fields: bool,
    pub(crate) catalog: Arc<Catalog>,
    /// Whether a field that a collection lacks is passed over, as it is in a document that is only matched.
    pub(crate) drops_undeclared: bool,
    /// Whether documents only keep their fields as they came, unchecked, so that the types of those can be guessed.
    pub(crate) is_survey: bool,
    pub(crate) morphline: Option<Morphline>,
}

impl Reading {
    /// Fails if the schema contradicts itself.
    pub(crate) fn new(schema: &Schema) -> Result<Self> {
        let Schema { records, files, .. } = schema;
        let charset = files.morphline.as_ref().and_then(Morphline::charset);
        if let Some(reader) = &files.reader
            && (files.format.is_some() || files.morphline.is_some())
        {
            let reader = excerpt(reader);
            return Err(Error::invalid(format!("files that {reader} reads can have no other format or morphline")));
        }
        let gives_objects =
            files.reader.is_some() || schema.vector_scale.is_some() || files.format == Some(Format::JsonVectors);
        let format = if files.morphline.is_some() {
            Some(Format::Morphline)
        } else if gives_objects {
            Some(Format::Json)
        } else {
            files.format
        };
        Ok(Self {
            encoding: charset.map_or(&*files.encoding, |charset| charset.name()).into(),
            tags: TagRules::new(schema)?,
            news_tags: TagRules::for_news(schema)?,
            vector_scale: schema.vector_scale,
            dense: schema.dense.clone().filter(|dense| dense.encoder.is_none()),
            keys: KeyRules { id: records.id.clone(), text: records.text.clone(), columns: files.columns.clone() },
            format,
            reader: files.reader.clone(),
            xml_records: files.xml_records.clone(),
            file_docno: schema.content.as_ref().map_or(FileDocno::Path, |content| content.file_docno),
            keeps_fields: records.keeps_fields,
            catalog: Arc::clone(&records.catalog),
            drops_undeclared: false,
            is_survey: false,
            morphline: files.morphline.clone(),
        })
    }

    /// Looks at the start of some files. If they hold sparse vectors, it returns the scale that suits those.
    /// If they do not hold records, each becomes one document.
    pub(crate) fn survey(&mut self, files: &[PathBuf], sizes: &[u64]) -> Option<u32> {
        // Whoever names the tags has records in mind, and must hear that there are none.
        let expects_records = !self.tags.doc_tag.eq_ignore_ascii_case("DOC")
            || !self.xml_records.is_empty()
            || self.keys != KeyRules::default();
        let first_records = survey::first_records(self, files, sizes);
        if first_records.is_none() && self.format.is_none() && !expects_records && !files.is_empty() {
            self.format = Some(Format::Whole);
        }
        vectors::scale_for(&String::from_utf8_lossy(&first_records?))
    }

    /// The key and the size of the dense vector in the first record of some files, if that has one under any of `keys`.
    pub(crate) fn first_dense(&self, files: &[PathBuf], keys: &[&str]) -> Option<(String, usize)> {
        let head = survey::long_head(self, files)?;
        crate::input::dense::first_in(&String::from_utf8_lossy(&head), keys)
    }

    /// This reading, for documents whose dense vectors come from elsewhere or are of no use.
    pub(crate) fn without_dense(self) -> Self {
        Self { dense: None, ..self }
    }

    /// This reading, for documents that stored queries are to be run on.
    pub(crate) fn for_matching(self) -> Self {
        Self { drops_undeclared: true, ..self.without_dense() }
    }

    /// Whether its documents are those of a collection.
    pub(super) fn has_declared_fields(&self) -> bool {
        self.catalog.is_collection() || self.is_survey
    }

    /// Whether a morphline's sanitizer keeps a field.
    pub(crate) fn knows(&self, name: &str) -> bool {
        let is_docno = name == "id" && !self.catalog.is_collection();
        is_docno || self.catalog.undeclared != Undeclared::Refused || self.catalog.field(name).is_some()
    }

    /// What a document becomes, or what is wrong with it.
    pub(crate) fn parse(&self, document: &Document) -> Result<ParsedDocument, Problem> {
        let mut found = Err("this is not a document".into());
        let mut emit = |_, record: Finding| {
            match record {
                Finding::Document(parsed) => found = Ok(parsed.clone()),
                Finding::Bad(problem) => found = Err(problem),
                _ => {}
            }
            Ok(())
        };
        let mut records = Records {
            reading: self,
            path: "".as_ref(),
            charset: Charset::Decoded,
            ends_file: true,
            document: &mut self.empty_document(),
            place: Place::default(),
            counted: 0,
            notes: &mut Notes::default(),
            emit: &mut emit,
        };
        DocumentParser::new(self).accept(document, &mut records)?;
        found
    }

    pub(crate) fn empty_document(&self) -> ParsedDocument {
        let mut document = ParsedDocument::default();
        document.stored.resize(self.tags.stored.len(), String::new());
        document
    }

    /// Whether the settings name a key.
    pub(crate) fn names(&self, key: &str) -> bool {
        self.keys.names(key) || self.tags.fields_of(key) != 0 || self.tags.keys_of(key) != 0
    }

    /// This reading, for documents that a program hands over.
    pub(crate) fn of_documents(self) -> Self {
        Self { format: Some(Format::Json), reader: None, morphline: None, ..self }
    }

    /// Fails if a key that was asked for was in no record, since it is surely misspelt.
    pub(crate) fn check_keys(&self, notes: &Notes) -> Result<()> {
        // Other formats store more than keys, such as a file's name.
        let stored = self.tags.stored_sources().filter(|_| self.format == Some(Format::Json));
        self.keys.check_seen(notes, stored)
    }

    pub(crate) fn encoding(&self) -> &'static encoding_rs::Encoding {
        encoding_rs::Encoding::for_label(self.encoding.as_bytes()).unwrap_or(encoding_rs::UTF_8)
    }
}
