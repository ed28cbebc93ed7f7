//! Batch runs and their evaluation: the files in the results folder.

mod batch;
mod evaluate;
mod letor;
mod naming;
mod output;
mod record;
mod rows;

pub use batch::{Batch, BatchSummary, show_query};
pub use evaluate::{evaluate_run, run_files};
pub use naming::Naming;
pub use rows::java_double;
