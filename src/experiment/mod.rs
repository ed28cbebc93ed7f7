//! Runs and what is made of them: batches, tuning, fusion, outside re-rankers, and whole experiments.

mod batch;
mod evaluate;
mod folds;
mod fusion;
mod grid;
mod letor;
mod naming;
mod pairs;
mod record;
mod rows;
#[cfg(feature = "plots")]
pub mod study;
mod tune;

pub use batch::{BatchRetrieval, BatchSummary, configured_topics, show_query};
pub use evaluate::{judge, judge_together, read_run, run_files, write_eval};
pub use folds::{Choice, Tuning};
pub use fusion::fuse;
pub use grid::Grid;
pub use naming::Naming;
pub use pairs::{Passages, export_pairs, import_scores};
pub use rows::java_double;
pub use tune::tune;
