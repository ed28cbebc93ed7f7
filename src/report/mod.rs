//! Results for people: tables, plots, and the page that holds them.
//!
//! Names and topics are users' text, and stay text in every format.

mod canvas;
mod diagnosis;
mod latex;
mod overview;
mod page;
pub(crate) mod plots;
mod tables;

pub(crate) use canvas::Svg;
pub(crate) use diagnosis::{Diagnosis, DiagnosisPanel, Reason, ShownText, SystemView};
pub(crate) use latex::check_maths;
pub(crate) use overview::{DatasetColumn, Overview};
pub(crate) use page::{Figure, ReportPage};
pub(crate) use tables::{Table, TableFormat, TableStyle, csv, per_topic_csv, render};
