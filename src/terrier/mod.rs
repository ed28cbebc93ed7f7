//! Terrier's properties and controls as typed settings. A setting takes effect, or is refused here.

mod advice;
mod dense;
mod dense_stages;
mod experiments;
mod files;
mod formulas;
mod imported;
mod indexing;
mod listing;
mod models;
mod pipeline;
mod presets;
mod reranking;
mod schema;
mod searcher;
mod stages;

pub(crate) use advice::{CommandLine, SchemaProperty, built_in_classes, class_for, properties_to_build, property_for};
pub(crate) use dense_stages::DENSE_MODELS;
#[cfg(feature = "plots")]
pub(crate) use experiments::table_style;
pub(crate) use experiments::{protocol, topic_format};
pub(crate) use files::SearchFiles;
pub(crate) use formulas::{formula_files, refuse_formula_file};
pub(crate) use imported::imported_analysis;
#[cfg(feature = "server")]
pub(crate) use indexing::resources_of_server;
pub(crate) use indexing::{
    collections, for_collection, for_records, indexing_for, indexing_of_files, location, open_writer, plan, resources,
    updating,
};
pub(crate) use listing::{ListedPart, listed_models, listed_stages};
pub(crate) use models::{
    REGISTERED_MODELS, check_model, check_model_name, formula_of, model_tag, register_model, registered_models,
};
#[cfg(test)]
pub(crate) use models::{model, plain_model_names};
pub(crate) use pipeline::{MakeStage, REGISTERED_STAGES, register_stage, stage_names, uses_positions};
pub(crate) use reranking::{TO_LEARN, added_stages, without_reranker};
pub(crate) use schema::{analysis, check_against, check_schema};
pub use searcher::Searcher;
pub(crate) use searcher::{SearchJob, default_model_for, default_solr_model_for, plain_ranker, searcher};
pub(crate) use stages::{depth, expansion_model, expansion_names, fusion};
