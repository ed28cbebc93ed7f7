//! What to build, and from what.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::preview::for_each_document;
use super::splits::{InputSplit, sizes, splits};
use super::vectors::VectorFile;
use crate::analysis::{Analysis, Analyzer};
use crate::document::catalog::{Catalog, SavedAnalysis, Undeclared};
use crate::document::{Document, NewFields};
use crate::error::{Cure, Error, Result, Setting, problem};
use crate::formats::{Finding, Place, Reading, reader_named};
use crate::index::{Index, MAX_SHARDS, ShardLayout};
use crate::input;
use crate::neural::EncoderSettings;
use crate::parallel::{Workers, cores};
use crate::schema::{Format, Schema};
use crate::segment::FORMAT;
use crate::store::digest;

/// How to index documents, whichever they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Indexing {
    /// How a document becomes postings.
    pub schema: Schema,
    /// Whether the schema is for a new index, and so can still become one of sparse vectors.
    pub is_new: bool,
    /// What to multiply weights by if it does. By default the first vectors decide.
    pub vector_scale: Option<u32>,
    /// A `.npy` file with a dense vector for each document, in order.
    pub vectors: Option<PathBuf>,
    /// Whether to build the direct index.
    pub direct: bool,
    /// How many shards to route documents to. With 0, the index has no folders of shards.
    pub shards: usize,
    /// Whether to number the documents so that alike ones are neighbours. Scores and ranks stay as they are.
    pub reorder: bool,
    /// Whether to leave out bad records and unreadable files, rather than fail.
    pub skip_bad: bool,
    /// What to do when a docno comes again.
    pub duplicates: Duplicates,
}

impl Default for Indexing {
    fn default() -> Self {
        Self {
            schema: Schema { content: Some(Default::default()), ..Schema::default() },
            is_new: true,
            vector_scale: None,
            vectors: None,
            direct: true,
            shards: 0,
            reorder: false,
            skip_bad: false,
            duplicates: Duplicates::Refuse,
        }
    }
}

/// Fails unless the number of shards that is asked for is that of `index`, or is left open.
fn check_shards(index: &Index, shards: usize) -> Result<()> {
    if shards == 0 || shards == index.shards() {
        return Ok(());
    }
    let fact = format!("it has {} shard(s), not {shards}", index.shards().max(1));
    Err(Error::in_file(&index.location().manifest(), problem![fact, "; leave out ", Setting::Shards]))
}

/// Whether more documents for `index` get a direct index. Only an empty one leaves a choice.
fn needs_direct(index: &Index, is_wanted: bool) -> bool {
    if index.documents() == 0 { is_wanted } else { index.has_direct() }
}

impl Indexing {
    /// How to add to `index`, with its own settings.
    pub fn like(index: &Index) -> Self {
        let direct = needs_direct(index, true);
        Self { schema: index.schema().clone(), is_new: false, direct, shards: index.shards(), ..Self::default() }
    }

    /// These settings, with the shards and the direct index that `index` has. The schema must be its own already.
    pub(crate) fn fitted_to(self, index: &Index) -> Result<Self> {
        self.schema.check_fits(index)?;
        check_shards(index, self.shards)?;
        Ok(Self { shards: index.shards(), direct: needs_direct(index, self.direct), ..self })
    }

    /// In a new index that keeps its fields and drops no token, each field of text gets terms of its own.
    fn give_fields_terms(&mut self) -> Result<()> {
        /// As in Solr's usual schemas.
        const GAP: u32 = 100;
        let schema = &mut self.schema;
        let is_plain = schema.fields.is_empty() && schema.vector_scale.is_none() && schema.max_terms() == usize::MAX;
        let keeps_words = !schema.analysis.drops_tokens() && !schema.analysis.tokeniser.takes_tokens_whole();
        if self.is_new && schema.records.keeps_fields && is_plain && keeps_words && !schema.catalog().has_field_terms()
        {
            let saved = SavedAnalysis { analysis: schema.analysis.clone(), synonyms: Default::default(), gap: GAP };
            Arc::make_mut(&mut schema.records.catalog).untyped_text = Some(saved.try_into()?);
        }
        Ok(())
    }

    /// Tasks cannot agree on the type of a new field, so the files are read once before, to fix them all.
    fn guess_fields(&mut self, files: &[PathBuf]) -> Result<()> {
        if self.schema.catalog().undeclared != Undeclared::Guessed || files.iter().any(|path| input::is_stream(path)) {
            return Ok(());
        }
        let mut untyped = Self { is_new: false, skip_bad: true, ..self.clone() };
        untyped.schema.records.catalog = Arc::default();
        let mut survey = Plan::of_files(untyped, files.into())?;
        survey.reading.is_survey = true;
        let catalog = self.schema.catalog();
        let mut found = NewFields::default();
        let new_fields = |parsed: &crate::document::ParsedDocument| {
            Ok(parsed
                .kept_json()
                .and_then(|json| Document::from_json(json).ok())
                .map(|own| NewFields::of(catalog, &own)))
        };
        for_each_document(&survey, &Workers::new(cores())?, new_fields, |more| {
            found.extend(more.unwrap_or_default());
            Ok(())
        })?;
        let mut catalog = Catalog::clone(catalog);
        found.add_to(&mut catalog).map_err(Error::invalid)?;
        self.schema.records.catalog = Arc::new(catalog);
        Ok(())
    }

    fn take_vectors(&mut self, found_scale: Option<u32>) -> Result<()> {
        if self.schema.vector_scale.is_some() {
            return Ok(());
        }
        if !self.is_new {
            return Err(Error::invalid(
                "these records have vectors of term weights, and the index is of text; build another",
            ));
        }
        if !self.schema.fields.is_empty() || self.schema.positions.is_some() {
            let fact = "vectors of term weights have no fields or positions; ";
            return Err(Error::invalid(problem![fact, Cure::DropFieldsAndPositions]));
        }
        let scale = self.vector_scale.or(found_scale).unwrap_or(1);
        log::info!("indexing each record's vector, with its weights times {scale} as frequencies");
        self.schema.vector_scale = Some(scale);
        self.schema.analysis = Analysis::ready_made();
        Ok(())
    }
}

/// Everything that decides an index's contents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Plan {
    /// What the index will record.
    pub(crate) schema: Schema,
    /// Whether to build the direct index.
    pub(crate) direct: bool,
    /// How many shards to route documents to. With 0, the index has no folders of shards.
    pub(crate) shards: usize,
    pub(crate) layout: ShardLayout,
    pub(crate) reorder: bool,
    /// Whether the documents are all that there will be, so that a key which none of them has must be misspelt.
    pub(crate) is_whole: bool,
    pub(crate) reading: Reading,
    pub(crate) vectors: Option<VectorFile>,
    pub(crate) ignore_empty: bool,
    pub(crate) max_tokens: usize,
    pub(crate) blacklist: BTreeSet<String>,
    pub(crate) skip_bad: bool,
    pub(crate) duplicates: Duplicates,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) splits: Vec<InputSplit>,
}

/// What to do when a docno comes again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Duplicates {
    /// It is an error.
    Refuse,
    /// The first document stays.
    KeepFirst,
    /// The last one does.
    KeepLast,
}

impl Plan {
    /// The plan for indexing `files`.
    pub(crate) fn of_files(mut settings: Indexing, files: Vec<PathBuf>) -> Result<Self> {
        let splits = splits(&files, settings.skip_bad)?;
        settings.guess_fields(&files)?;
        let mut reading = Reading::new(&settings.schema)?;
        let Schema { files: rules, records, .. } = &settings.schema;
        let names_vectors = rules.format == Some(Format::JsonVectors);
        if let Some(name) = &rules.reader {
            reader_named(name)?;
        } else if names_vectors || rules.format.is_none() && rules.morphline.is_none() {
            let found_scale = reading.survey(&files, &sizes(&splits));
            if names_vectors || found_scale.is_some() && records.text.is_empty() && !records.catalog.is_collection() {
                settings.take_vectors(found_scale)?;
                reading = Reading::new(&settings.schema)?;
            }
        }
        Self::new(settings, reading, files, splits)
    }

    /// The plan for documents that a program hands over, which messages call `name`.
    pub(crate) fn of_documents(mut settings: Indexing, name: &str) -> Result<Self> {
        if settings.schema.files.format == Some(Format::JsonVectors) {
            settings.take_vectors(None)?;
        }
        let reading = Reading::new(&settings.schema)?.of_documents();
        let splits = vec![InputSplit { files: 0..1, stored_bytes: 0, stamps: None }];
        Self::new(settings, reading, vec![name.into()], splits)
    }

    /// The plan for updates to `index`, which keep their fields and must all be good.
    /// `assumed` has the rules that the index did not record, if it is of format 1.
    pub(crate) fn of_updates(index: &Index, assumed: Option<&Schema>) -> Result<Self> {
        let mut settings = Indexing::like(index);
        let schema = &mut settings.schema;
        schema.records.keeps_fields = true;
        // An update names its document, and is never left out in silence.
        schema.files.blacklist = None;
        if schema.content.is_none() {
            schema.content = assumed.and_then(|assumed| assumed.content.clone());
        }
        // A document that has become empty must still replace its old self.
        Ok(Self { ignore_empty: false, ..Self::of_documents(settings, "the update")? })
    }

    /// This plan, with the shards and the direct index that `index` has. Other settings must be the same already.
    pub(crate) fn fitted_to(self, index: &Index) -> Result<Self> {
        self.schema.check_fits(index)?;
        check_shards(index, self.shards)?;
        Ok(Self { shards: index.shards(), layout: index.layout(), direct: needs_direct(index, self.direct), ..self })
    }

    /// This plan, for documents that stored queries are to be run on.
    pub(crate) fn for_matching(self) -> Self {
        Self { reading: self.reading.for_matching(), ..self }
    }

    /// How files become documents.
    pub(crate) fn reading(&self) -> &Reading {
        &self.reading
    }

    /// The encoder that makes the documents' dense vectors, if one does.
    pub(crate) fn encoder(&self) -> Option<&EncoderSettings> {
        self.schema.dense.as_ref()?.encoder.as_ref().filter(|_| self.vectors.is_none())
    }

    fn new(mut settings: Indexing, mut reading: Reading, files: Vec<PathBuf>, splits: Vec<InputSplit>) -> Result<Self> {
        settings.give_fields_terms()?;
        reading.catalog = Arc::clone(&settings.schema.records.catalog);
        let Indexing { schema, is_new, direct, shards, reorder, skip_bad, duplicates, .. } = settings;
        let mut vectors = None;
        if let Some(dense) = &schema.dense {
            input::dense::check_dimensions(dense.dimensions).map_err(Error::invalid)?;
            vectors = settings.vectors.map(|path| VectorFile::new(&path, dense)).transpose()?;
        } else if settings.vectors.is_some() {
            return Err(Error::invalid(problem![
                "the index has no dense vectors; build another with ",
                Setting::DocumentVectors
            ]));
        }
        if vectors.is_some() {
            reading = reading.without_dense();
        }
        if shards > MAX_SHARDS {
            return Err(Error::invalid(format!("an index has at most {MAX_SHARDS} shards; ask for fewer")));
        }
        Analyzer::new(schema.analysis.clone())?;
        let blacklist = match &schema.files.blacklist {
            Some(path) => input::read_text(path, reading.encoding())?,
            None => String::new(),
        };
        let content = schema.content.clone().unwrap_or_default();
        Ok(Self {
            schema,
            direct,
            is_whole: is_new,
            shards,
            layout: ShardLayout::Parts,
            reorder,
            reading,
            vectors,
            ignore_empty: content.ignores_empty,
            max_tokens: content.max_terms,
            blacklist: input::lines(&blacklist).map(|(_, docno)| docno.into()).collect(),
            skip_bad,
            duplicates,
            files,
            splits,
        })
    }

    /// A digest of all that decides the index, apart from the files.
    pub(crate) fn settings_digest(&self) -> String {
        let settings = Self { files: Vec::new(), splits: Vec::new(), ..self.clone() };
        digest(&serde_json::to_vec(&settings).unwrap_or_default())
    }

    /// A digest of all that decides a map task's output, unless it reads a stream.
    pub(crate) fn fingerprint(&self, split: usize) -> Option<String> {
        let Self { schema, shards, reading, ignore_empty, max_tokens, blacklist, skip_bad, .. } = self;
        let split = &self.splits[split];
        split.stamps.as_ref()?;
        let paths: Vec<_> = self.files[split.files.clone()].iter().map(|path| path.as_os_str()).collect();
        let encodes = self.encoder().is_some();
        let settings = (FORMAT, schema, shards, reading, encodes, ignore_empty, max_tokens, blacklist, skip_bad);
        Some(digest(&serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), settings, split, paths)).ok()?))
    }

    /// Why something that a reader found is left out. It is an error unless that is allowed.
    pub(crate) fn reason_to_skip(&self, place: Place, record: Finding) -> Result<String> {
        match record {
            Finding::Bad(problem) | Finding::Unreadable(problem) if !self.skip_bad => Err(Error::at(
                &self.files[place.file],
                place.line,
                problem![problem, " (", Setting::SkipBad, " goes on without it)"],
            )),
            Finding::Bad(problem) => Ok(problem.reported()),
            Finding::Unreadable(problem) => Ok(format!("the file is left out from here on: {}", problem.reported())),
            Finding::NotText(media) => Ok(format!("a crawled resource of type '{media}' has no text")),
            Finding::Dropped => Ok("the morphline dropped this record".into()),
            Finding::Document(_) => Ok("the docno is on the blacklist".into()),
        }
    }
}
