//! Runs and what is made of them: batches, tuning, fusion, outside re-rankers, and whole experiments.

mod ascent;
mod batch;
#[cfg(feature = "plots")]
pub(crate) mod diagnosis;
mod evaluate;
mod folds;
mod fusion;
mod grid;
mod letor;
mod naming;
mod pairs;
mod prediction;
mod predictors;
mod recall;
mod record;
mod rows;
#[cfg(feature = "plots")]
pub(crate) mod study;
mod tune;

pub(crate) use batch::{BatchRetrieval, BatchSummary, configured_topics, show_query};
pub(crate) use evaluate::{judge_together, read_run, run_files, write_eval};
pub(crate) use folds::Tuning;
pub(crate) use fusion::fuse;
pub(crate) use grid::Grid;
pub(crate) use naming::Naming;
pub(crate) use pairs::{Passages, export_pairs, import_scores};
pub(crate) use prediction::{Correlations, Predictions};
pub(crate) use predictors::{Predictor, PredictorScores};
pub(crate) use rows::java_double;
pub(crate) use tune::tune;
