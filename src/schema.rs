//! All that decides how a document becomes postings. An index records it, and every later writer obeys it.

mod compare;
mod solr_analysis;
mod solr_config;

use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use compare::{ANALYSIS_SETTINGS, FILE_DOCNOS, name_of};
use serde::{Deserialize, Serialize};

use crate::analysis::Analysis;
pub use crate::analysis::{Normalisation, Splitting, Tokeniser};
use crate::document::catalog::Catalog;
use crate::document::fields::is_named_as_text;
use crate::morphline::Morphline;
use crate::neural::EncoderSettings;

/// The settings that all of an index's documents share.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema {
    /// How text becomes terms.
    pub analysis: Analysis,
    /// The names of the fields, in upper case. `A|B` joins two tags, and `ELSE` takes the text in no other.
    pub fields: Vec<String>,
    /// How positions are numbered, if they are stored.
    pub positions: Option<Positions>,
    /// The keys of the values that are stored with each document, besides its docno.
    pub stored: Vec<String>,
    /// If frequencies are term weights, what the weights were multiplied by.
    pub vector_scale: Option<u32>,
    /// The dense vectors that documents have, if they do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dense: Option<Dense>,
    /// Whether another program made the terms and the lengths.
    pub is_imported: bool,
    /// What is made of named values.
    pub records: RecordRules,
    /// What is made of tags. Format 1 did not record it, so there each writer brings its own.
    #[serde(default)]
    pub content: Option<ContentRules>,
    /// How the first build's files were read. Later files are read so too, unless their build says otherwise.
    #[serde(default)]
    pub files: FileRules,
}

/// What an index's dense vectors are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dense {
    /// How many numbers each has.
    pub dimensions: usize,
    /// The key under which a record has its own, as a list of numbers.
    pub key: String,
    /// Whether they are compared by their cosine, and not by their dot product.
    pub is_cosine: bool,
    /// Whether there is a graph over them, for approximate search.
    pub has_graph: bool,
    pub(crate) encoder: Option<EncoderSettings>,
}

impl Dense {
    /// Makes a vector that has been checked into what is compared.
    pub(crate) fn prepare(&self, vector: &mut [f32]) {
        if self.is_cosine {
            crate::input::dense::normalise(vector);
        }
    }
}

/// How the terms of a document are numbered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Positions {
    /// How many terms share one position.
    pub size: u32,
    /// The highest position.
    pub max: u32,
}

/// What is made of the named values of JSON objects, rows and XML records.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordRules {
    /// The key of the docno. Empty finds a usual name.
    pub id: String,
    /// The keys to index. Empty means all that hold text.
    pub text: Vec<String>,
    /// Whether documents are kept whole, and can be found by any field.
    pub keeps_fields: bool,
    #[serde(default, skip_serializing_if = "Catalog::is_empty")]
    pub(crate) catalog: Arc<Catalog>,
}

/// Which of a document's text is indexed and stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContentRules {
    /// The only tags to index. Empty means all text.
    pub process: Vec<String>,
    /// Tags not to index.
    pub skip: Vec<String>,
    /// Whether a TREC document that has any of the tags of news that Anserini indexes has only those indexed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_news_tags: bool,
    /// Tags to store and not index.
    pub property_tags: Vec<String>,
    /// Whether letter case matters in the names of tags.
    pub is_case_sensitive: bool,
    /// The stored keys that are cut short, or are named unlike their tags.
    pub abstracts: Vec<Abstract>,
    /// The docno of a file that is one document.
    pub file_docno: FileDocno,
    /// The most terms to index of each document, or 0 for all.
    pub max_terms: usize,
    /// Whether builds leave out documents that have no terms.
    pub ignores_empty: bool,
}

/// A stored key, as Terrier's abstracts are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Abstract {
    /// The key.
    pub name: String,
    /// The tag whose text it takes, if that is not its name. `ELSE` takes the text that no other key does.
    pub tag: Option<String>,
    /// The most characters to keep, or 0 for all.
    pub length: usize,
}

/// How files are cut into documents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileRules {
    /// The format of every file. Without it, each file's first bytes decide.
    pub format: Option<Format>,
    /// In place of a format, the name of a [registered reader](crate::register::reader).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reader: Option<String>,
    /// The name of the encoding of files that have no byte order mark.
    pub encoding: String,
    /// The tag around a TREC document.
    pub doc_tag: String,
    /// The tag around its docno.
    pub id_tag: String,
    /// The names of the columns of a table that has no header.
    pub columns: Vec<String>,
    /// The elements that are XML records, or the keys of a JSON object's lists of records. Empty finds the first with ids.
    pub xml_records: Vec<String>,
    /// A file of docnos to leave out.
    pub blacklist: Option<PathBuf>,
    pub(crate) morphline: Option<Morphline>,
}

/// A way in which files hold documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    /// TREC's SGML.
    Trec,
    /// Web archives.
    Warc,
    /// JSON objects.
    Json,
    /// JSON objects that have sparse vectors.
    JsonVectors,
    /// Cells separated by tabs.
    Tsv,
    /// Cells that may be quoted.
    Csv,
    /// XML records.
    Xml,
    /// SMART's records, which start with `.I`.
    Smart,
    /// MEDLINE's records, which start with `PMID-`.
    Medline,
    /// One document in each file.
    Whole,
    /// Whatever a morphline reads.
    Morphline,
}

/// What a file's docno is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileDocno {
    /// Its path, as it was listed.
    Path,
    /// Its name.
    Name,
    /// Its name without the ending.
    Stem,
}

impl Default for Positions {
    fn default() -> Self {
        Self { size: 1, max: u32::MAX }
    }
}

impl Default for ContentRules {
    fn default() -> Self {
        Self {
            process: Vec::new(),
            skip: vec!["DOCHDR".into()],
            has_news_tags: false,
            property_tags: Vec::new(),
            is_case_sensitive: false,
            abstracts: Vec::new(),
            file_docno: FileDocno::Path,
            max_terms: 0,
            ignores_empty: false,
        }
    }
}

impl Default for FileRules {
    fn default() -> Self {
        Self {
            format: None,
            reader: None,
            encoding: "UTF-8".into(),
            doc_tag: "DOC".into(),
            id_tag: "DOCNO".into(),
            columns: Vec::new(),
            xml_records: Vec::new(),
            blacklist: None,
            morphline: None,
        }
    }
}

impl FileRules {
    /// Whether a morphline reads the files.
    pub(crate) fn has_morphline(&self) -> bool {
        self.morphline.is_some()
    }
}

impl Schema {
    /// The fields that it declares.
    pub(crate) fn catalog(&self) -> &Catalog {
        &self.records.catalog
    }

    /// The most terms that are indexed of one document.
    pub(crate) fn max_terms(&self) -> usize {
        match &self.content {
            Some(content) if content.max_terms > 0 => content.max_terms,
            _ => usize::MAX,
        }
    }

    /// Where a key is among the stored ones, in any case of letters.
    pub(crate) fn stored_place(&self, name: &str) -> Option<usize> {
        self.stored.iter().position(|key| key.eq_ignore_ascii_case(name))
    }

    /// The abstract that a stored key is, if it is one.
    pub(crate) fn abstract_of(&self, key: &str) -> Option<&Abstract> {
        self.content.as_ref()?.abstracts.iter().find(|own| own.name.eq_ignore_ascii_case(key))
    }

    /// The fields that name a tag or key, as a bit mask.
    fn fields_naming(&self, key: &str) -> u32 {
        let names = |field: &String| field.split('|').any(|tag| tag.trim().eq_ignore_ascii_case(key));
        self.fields.iter().rev().fold(0, |mask, field| mask << 1 | u32::from(names(field)))
    }

    /// The number of the field with this name, in any letter case. One of the tags in `A|B` names it too.
    pub(crate) fn field_named(&self, name: &str) -> Option<usize> {
        let name = name.to_uppercase();
        self.fields.iter().position(|field| *field == name || field.split('|').any(|tag| tag == name))
    }

    /// The fields that the text of a key goes into, as a bit mask.
    pub(crate) fn fields_of(&self, key: &str) -> u32 {
        match self.fields_naming(key) {
            0 => self.fields_naming("ELSE"),
            own => own,
        }
    }

    /// Whether even a number under this key of a kept document is indexed as text.
    pub(crate) fn is_always_text(&self, key: &str) -> bool {
        if self.catalog().is_collection() {
            self.catalog().feeds_text(key)
        } else if self.records.text.is_empty() {
            self.fields_naming(key) != 0 || is_named_as_text(key) || key.eq_ignore_ascii_case("contents")
        } else {
            self.records.text.iter().any(|named| named.eq_ignore_ascii_case(key))
        }
    }
}
