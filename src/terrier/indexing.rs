//! The settings of builds and updates.

use std::path::PathBuf;
use std::sync::Arc;

use super::dense::{new_dense, vector_file};
use super::schema::{Occasion, new_schema, schema_for, solr_home};
use crate::collections::Collections;
use crate::config::{Home, Origin, Properties, keys};
use crate::document::catalog::Catalog;
use crate::error::{Error, Result, choose};
use crate::index::{Index, Location};
use crate::indexer::{Duplicates, Indexing, Plan, Resources};
use crate::schema::Schema;
use crate::writer::IndexWriter;

/// The index that a home's properties name.
pub(crate) fn location(home: &Home) -> Result<Location> {
    Location::new(home.in_var(&home.properties.get(&keys::INDEX_PATH)), &home.properties.get(&keys::INDEX_PREFIX))
}

fn with_schema(properties: &Properties, schema: Schema, is_new: bool) -> Result<Indexing> {
    let policies = [("error", Duplicates::Refuse), ("first", Duplicates::KeepFirst), ("last", Duplicates::KeepLast)];
    let duplicates = choose(keys::DUPLICATES.name, &properties.get(&keys::DUPLICATES), &policies);
    Ok(Indexing {
        schema,
        is_new,
        vector_scale: properties.get(&keys::VECTOR_SCALE).map(|scale| scale.max(1) as u32),
        vectors: vector_file(properties),
        direct: true,
        shards: properties.get(&keys::SHARDS),
        reorder: properties.get(&keys::REORDER),
        skip_bad: properties.get(&keys::SKIP_BAD),
        duplicates: duplicates.map_err(Error::invalid)?,
    })
}

/// How a home's properties ask for a new index to be built.
fn indexing(home: &Home) -> Result<Indexing> {
    indexing_of_files(home, &[])
}

/// The same, where the first of `files` may show that its records have dense vectors.
pub(crate) fn indexing_of_files(home: &Home, files: &[PathBuf]) -> Result<Indexing> {
    if let Some(catalog) = solr_home(&home.properties)? {
        return collection_of(home, catalog);
    }
    let mut schema = new_schema(home)?;
    schema.dense = new_dense(&home.properties, &schema, files)?;
    with_schema(&home.properties, schema, true)
}

fn settings_for(home: &Home, index: &Index, purpose: Occasion) -> Result<Indexing> {
    let name = format!("the index in {}", index.location().folder.display());
    with_schema(&home.properties, schema_for(home, index.schema(), &name, purpose)?, false)?.fitted_to(index)
}

/// How to build more of `index`: with its own settings. Properties that contradict those are refused.
pub(crate) fn indexing_for(home: &Home, index: &Index) -> Result<Indexing> {
    settings_for(home, index, Occasion::Building)
}

/// Like [`indexing_for`], for updates and stored queries, to which the properties file's own way to build does not apply.
pub(crate) fn updating(home: &Home, index: &Index) -> Result<Indexing> {
    Ok(Indexing { vectors: None, ..settings_for(home, index, Occasion::Updating)? })
}

/// The plan for a new index of `files`.
pub(crate) fn plan(home: &Home, files: Vec<PathBuf>) -> Result<Plan> {
    Plan::of_files(indexing_of_files(home, &files)?, files)
}

/// The resources that `properties` allow, on at most `threads` threads.
pub(crate) fn resources(properties: &Properties, threads: usize) -> Resources {
    let memory = usize::try_from(properties.get(&keys::MEMORY)).unwrap_or(usize::MAX);
    let run_documents = Some(properties.get(&keys::FLUSH_DOCUMENTS)).filter(|&count| count > 0);
    Resources { memory, run_documents: run_documents.unwrap_or(usize::MAX), ..Resources::default() }
        .with_threads(threads)
}

/// What a server's commits and merges may use. They are small, and share the machine with its searches.
#[cfg(feature = "server")]
pub(crate) fn resources_of_server(properties: &Properties) -> Resources {
    const MOST_THREADS: usize = 2;
    const USUAL_MEMORY: usize = 96 << 20;
    let mut resources = resources(properties, crate::parallel::cores().min(MOST_THREADS));
    if properties.origin_of(keys::MEMORY.name).is_none() {
        resources.memory = USUAL_MEMORY;
    }
    resources
}

/// The home, with the defaults of an index in which records are looked up, as Solr's clients expect: it keeps every
/// token, phrases work, and the docno is the `id`.
fn with_record_defaults(home: &Home) -> Result<Home> {
    let mut home = home.clone();
    for (name, value) in
        [(keys::KEEP_ALL_TOKENS.name, "true"), (keys::POSITIONS.name, "true"), (keys::RECORD_ID.name, "id")]
    {
        home.properties.set(name, value, Origin::DefaultControl)?;
    }
    Ok(home)
}

/// How to make such an index. The home's own settings come first.
pub(crate) fn for_records(home: &Home) -> Result<Indexing> {
    indexing(&with_record_defaults(home)?)
}

/// How to make a collection. Of the home's settings, only the analysis of all the text and how files are read apply.
fn collection_of(home: &Home, catalog: Catalog) -> Result<Indexing> {
    let home = with_record_defaults(home)?;
    let Schema { analysis, files, .. } = new_schema(&home)?;
    let ruled_by_schema = [
        keys::FIELDS.name,
        keys::STORED_KEYS.name,
        keys::RECORD_ID.name,
        keys::RECORD_TEXT.name,
        keys::MAX_TOKENS.name,
        keys::ENCODER.name,
        keys::DOCUMENT_VECTORS.name,
    ];
    if let Some(name) = ruled_by_schema.into_iter().find(|name| home.properties.origin_of(name) > Some(Origin::File)) {
        return Err(Error::invalid(format!(
            "{name} does not apply to a collection, whose schema says what its fields are; remove it"
        )));
    }
    let mut schema = Schema { analysis, files, positions: Some(Default::default()), ..Indexing::default().schema };
    schema.records.keeps_fields = true;
    schema.records.catalog = Arc::new(catalog);
    with_schema(&home.properties, schema, true)
}

/// How to make a collection: with the Solr home that is named, or else with no schema.
pub(crate) fn for_collection(home: &Home) -> Result<Indexing> {
    collection_of(home, solr_home(&home.properties)?.unwrap_or_else(Catalog::schemaless))
}

/// The collections that go with an index.
pub(crate) fn collections(home: &Home, main: &Location) -> Collections {
    match home.properties.get(&keys::COLLECTIONS_PATH).as_str() {
        "" => Collections::beside(main),
        path => Collections::in_folder(crate::store::path_from(path.as_ref()), main),
    }
}

/// Opens an index for changing. Properties that contradict its own settings are refused.
pub(crate) fn open_writer(home: &Home, location: &Location) -> Result<IndexWriter> {
    let index = Index::open_at(location)?;
    let settings = updating(home, &index)?;
    IndexWriter::with_settings(index, &settings, resources(&home.properties, 1))
}
