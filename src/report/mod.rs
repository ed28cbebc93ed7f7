//! Results for people: tables, plots, and the page that holds them.
//!
//! Names and topics are users' text, and stay text in every format.

mod page;
pub(crate) mod plots;
mod tables;

pub(crate) use page::ReportPage;
pub(crate) use tables::{Table, TableFormat, per_topic_csv, render};
