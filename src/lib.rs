//! An information retrieval research engine with Terrier's commands, properties, models and scores.
//!
//! ```
//! use patterdale::{Bm25, Document, Expand, Expansion, Index, Indexing, Retrieve, Stage};
//!
//! let texts = [("d1", "Herons fish in the lake"), ("d2", "Boats cross the lake"), ("d3", "Sheep graze on the fell")];
//! let documents = texts.map(|(id, text)| Document::default().with("id", id).with("text", text));
//! let folder = tempfile::tempdir()?;
//! let index = Index::create(folder.path(), Indexing::default(), documents)?;
//!
//! let first = Retrieve::new(&index, Bm25 { b: 0.4, ..Bm25::default() }).depth(100);
//! let system = first.clone().then(Expand::new(&index, Expansion::Bo1)).then(first);
//! let rows = system.search("a boat")?.rows()?;
//! assert_eq!(rows[0].0, "d2");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Start with |
//! |---|---|
//! | build and change an index | [`Index::create`], [`IndexWriter`] |
//! | rank | [`Stage`] and the others in [`pipeline`], or a [`Searcher`] made of Terrier's properties |
//! | evaluate | [`evaluate`] |
//! | add a model, stage, term filter or file format | [`register`], and the programs in `examples/` |
//!
//! `ARCHITECTURE.md` is a tour of the modules.

// `pub` means that users see it.
#![cfg_attr(not(test), warn(unnameable_types, unreachable_pub))]
// Some code serves only one front end. The feature `python` has them all, and so shows what is really unused.
#![cfg_attr(not(feature = "python"), allow(dead_code, unused_imports))]

mod analysis;
mod ciff;
#[cfg(feature = "cli")]
pub mod cli;
mod cluster;
mod codec;
mod collections;
mod config;
mod document;
pub mod error;
mod eval;
mod experiment;
mod feed;
mod formats;
#[cfg(any(test, feature = "internals"))]
#[doc(hidden)]
pub mod fuzzing;
mod index;
mod indexer;
mod input;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod kernels;
mod matching;
mod model;
mod monitor;
mod morphline;
mod neural;
mod output;
mod parallel;
pub mod pipeline;
mod program;
#[cfg(feature = "python")]
#[doc(hidden)]
pub mod python;
mod query;
mod rank;
pub mod register;
mod registry;
#[cfg(feature = "plots")]
mod report;
pub mod schema;
mod segment;
mod select;
#[cfg(feature = "server")]
mod server;
mod simd;
mod solr;
mod store;
mod terrier;
mod terrier_index;
#[cfg(test)]
mod tests;
mod topics;
mod writer;

pub use analysis::Analysis;
pub use document::Document;
pub use error::{Error, Result};
pub use eval::{Measurement, Qrels, Run, evaluate};
pub use index::{DocId, Index};
pub use indexer::Indexing;
pub use model::{Bm25, Formula, Model, Real, Statistics};
pub use pipeline::{Expand, Expansion, Ranking, Retrieve, Stage};
pub use query::{Query, Syntax};
pub use rank::Hit;
pub use schema::Schema;
pub use terrier::Searcher;
pub use topics::Topic;
pub use writer::{Change, IndexWriter};

/// More for building an index, and for looking into one.
pub mod indexing {
    pub use crate::document::FieldValue;
    pub use crate::formats::DocumentSink;
    pub use crate::index::{Posting, Term};
    pub use crate::indexer::{Counters, Duplicates, Resources};
    pub use crate::writer::{Mode, index_files};
}

/// Settings for a property test that tries the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
