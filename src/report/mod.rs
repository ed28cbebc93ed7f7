//! Results for people: tables, plots, and the page that holds them.
//!
//! Names and topics are users' text, and stay text in every format.

mod page;
pub mod plots;
mod tables;

pub use page::Page;
pub use tables::{Format, Table, csv, per_topic_csv, render};
