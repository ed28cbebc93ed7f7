//! Terrier's properties and controls as typed settings. A setting takes effect, or is refused here.

mod experiments;
mod files;
mod indexing;
mod models;
mod ranking;
mod schema;
mod stages;

pub use experiments::{protocol, topic_format};
pub use indexing::{for_records, indexing, indexing_for, location, open_writer, plan, resources, updating};
pub use models::{model, model_names};
pub use ranking::{Rankings, default_model_for, searcher};
pub use schema::{analysis, check_against, check_schema};
pub use stages::features;
