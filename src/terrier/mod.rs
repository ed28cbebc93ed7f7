//! Terrier's properties and controls as typed settings. A setting takes effect, or is refused here.

mod indexing;
mod ranking;
mod schema;

pub use indexing::{for_records, indexing, indexing_for, open_writer, plan, resources, updating};
pub use ranking::{Rankings, default_model_for, searcher};
pub use schema::{analysis, check_against, check_schema};
