//! Results for people: tables, plots, and the page that holds them.
//!
//! Names and topics are users' text, and stay text in every format.

mod page;
#[cfg(feature = "plots")]
pub mod plots;
mod tables;

pub use page::ReportPage;
pub use tables::{Table, TableFormat, csv, per_topic_csv, render};
