//! The dense vectors that properties ask an index to have, and whether they agree with an index's own.

use std::path::PathBuf;

use crate::config::{Key, Origin, Properties, keys};
use crate::error::{Error, Result, choose, excerpt};
use crate::formats::Reading;
use crate::input::dense::KEYS;
use crate::input::npy::Matrix;
use crate::neural::{EncoderChoices, EncoderSettings, POOLINGS};
use crate::schema::{Dense, Schema};

/// The value of `dense.key` which says that records' arrays are not vectors.
const NO_KEY: &str = "none";

const OF_ENCODER: [&str; 5] = [
    keys::POOLING.name,
    keys::ENCODER_NORMALISES.name,
    keys::ENCODER_LENGTH.name,
    keys::QUERY_PREFIX.name,
    keys::DOCUMENT_PREFIX.name,
];
const OF_VECTORS: [&str; 3] = [keys::DIMENSIONS.name, keys::SIMILARITY.name, keys::GRAPH.name];

fn if_set<T>(properties: &Properties, key: &Key<T>) -> Option<T> {
    properties.origin(key).map(|_| properties.get(key))
}

fn encoder_choices(properties: &Properties) -> Result<EncoderChoices> {
    let pooling = if_set(properties, &keys::POOLING).map(|name| choose("pooling", &name.to_lowercase(), &POOLINGS));
    // A property's value loses its last space.
    let prefix = |key| if_set(properties, key).map(|text: String| if text.is_empty() { text } else { text + " " });
    Ok(EncoderChoices {
        pooling: pooling.transpose().map_err(Error::invalid)?,
        normalises: if_set(properties, &keys::ENCODER_NORMALISES),
        length: properties.get(&keys::ENCODER_LENGTH),
        query_prefix: prefix(&keys::QUERY_PREFIX),
        document_prefix: prefix(&keys::DOCUMENT_PREFIX),
    })
}

fn is_cosine(properties: &Properties) -> Result<Option<bool>> {
    let named = |name: String| choose("similarity", &name.to_lowercase(), &[("dot", false), ("cosine", true)]);
    if_set(properties, &keys::SIMILARITY).map(named).transpose().map_err(Error::invalid)
}

fn refuse_idle(properties: &Properties, names: &[&str], lacked: &str) -> Result<()> {
    match names.iter().find(|name| properties.origin_of(name).is_some()) {
        Some(name) => Err(Error::invalid(format!("{name} is set, and there {lacked}; remove it, or add --encoder"))),
        None => Ok(()),
    }
}

pub(super) fn vector_file(properties: &Properties) -> Option<PathBuf> {
    Some(properties.get(&keys::DOCUMENT_VECTORS)).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The dense vectors of a new index of `files`, which has this schema otherwise.
pub(super) fn new_dense(properties: &Properties, schema: &Schema, files: &[PathBuf]) -> Result<Option<Dense>> {
    let key = properties.get(&keys::DENSE_KEY);
    let names_a_key = !key.is_empty() && key != NO_KEY;
    let mut dense = Dense { key: if names_a_key { key.clone() } else { KEYS[0].into() }, ..Dense::default() };
    let mut dimensions = properties.get(&keys::DIMENSIONS);
    match properties.get(&keys::ENCODER).as_str() {
        "" => refuse_idle(properties, &OF_ENCODER, "is no encoder")?,
        _ if names_a_key => {
            return Err(Error::invalid("both an encoder and dense.key would give the vectors; keep one"));
        }
        name => {
            let encoder = EncoderSettings::named(name, encoder_choices(properties)?)?;
            log::info!("encoder: {}", encoder.settings);
            dimensions = Some(encoder.dimensions);
            dense.is_cosine = encoder.wants_cosine;
            dense.encoder = Some(encoder.settings);
        }
    }
    if dimensions.is_none() {
        dimensions = vector_file(properties).map(|path| Matrix::open(&path)).transpose()?.map(|matrix| matrix.columns);
    }
    if dimensions.is_none() && key != NO_KEY && schema.files.morphline.is_none() && schema.files.reader.is_none() {
        let keys = if names_a_key { &[&*key][..] } else { &KEYS };
        if let Some((found, count)) = Reading::new(schema)?.first_dense(files, keys) {
            log::info!("each record's {} is its dense vector, of {count} dimensions", excerpt(&found));
            dense.key = found;
            dimensions = Some(count);
        }
    }
    let Some(dimensions) = dimensions else {
        if names_a_key {
            let key = excerpt(&key);
            return Err(Error::invalid(format!(
                "the first record shows no list of numbers under {key}; mend dense.key, or set dense.dimensions"
            )));
        }
        return refuse_idle(properties, &OF_VECTORS, "are no dense vectors").map(|()| None);
    };
    let is_cosine = is_cosine(properties)?.unwrap_or(dense.is_cosine);
    Ok(Some(Dense { dimensions, is_cosine, has_graph: properties.get(&keys::GRAPH), ..dense }))
}

/// The index's encoder, in the place that the properties name, if they do.
pub(super) fn own_encoder(properties: &Properties, own: &Dense) -> Result<Option<EncoderSettings>> {
    let Some(encoder) = &own.encoder else { return Ok(None) };
    match properties.get(&keys::ENCODER).as_str() {
        "" => Ok(Some(encoder.clone())),
        name => encoder.found_at(name).map(Some),
    }
}

/// Fails if a setting of at least this origin contradicts what an index has. Only a search may find its encoder elsewhere.
pub(super) fn check_dense(properties: &Properties, own: Option<&Dense>, least: Origin, is_search: bool) -> Result<()> {
    let encoder = own.and_then(|own| own.encoder.as_ref());
    let choices = encoder_choices(properties)?;
    let key = properties.get(&keys::DENSE_KEY);
    let is_given = |name: &str| properties.origin_of(name) >= Some(least);
    let moved =
        own.filter(|_| is_given(keys::ENCODER.name)).map(|own| own_encoder(properties, own)).transpose()?.flatten();
    let agreements = [
        (keys::ENCODER.name, moved.is_some() && (is_search || moved.as_ref() == encoder)),
        (keys::DOCUMENT_VECTORS.name, !is_search),
        (keys::DENSE_KEY.name, own.map_or(NO_KEY, |own| &own.key) == key),
        (keys::DIMENSIONS.name, own.map(|own| own.dimensions) == properties.get(&keys::DIMENSIONS)),
        (keys::SIMILARITY.name, own.map(|own| own.is_cosine) == is_cosine(properties)?),
        (keys::GRAPH.name, own.is_some_and(|own| own.has_graph) == properties.get(&keys::GRAPH)),
        (keys::POOLING.name, encoder.map(|own| own.pooling) == choices.pooling),
        (keys::ENCODER_NORMALISES.name, encoder.map(|own| own.normalises) == choices.normalises),
        (keys::ENCODER_LENGTH.name, encoder.map(|own| own.length) == choices.length),
        (keys::QUERY_PREFIX.name, encoder.map(|own| &own.query_prefix) == choices.query_prefix.as_ref()),
        (keys::DOCUMENT_PREFIX.name, encoder.map(|own| &own.document_prefix) == choices.document_prefix.as_ref()),
    ];
    match agreements.into_iter().find(|&(name, agrees)| !agrees && is_given(name)) {
        Some((name, _)) => Err(Error::invalid(format!(
            "{name} is set, but the index's dense vectors were not made so; remove the setting, or build another index with it"
        ))),
        None => Ok(()),
    }
}
