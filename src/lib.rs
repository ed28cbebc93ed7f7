//! An information retrieval research engine with Terrier's commands, properties, models and scores.
//!
//! ```
//! use patterdale::config::{Home, Properties};
//! use patterdale::{Index, Mode, Query, build, terrier};
//!
//! let folder = tempfile::tempdir()?;
//! let file = folder.path().join("docs.trec");
//! std::fs::write(&file, "<DOC><DOCNO>d1</DOCNO>red fish</DOC><DOC><DOCNO>d2</DOCNO>blue boats</DOC>")?;
//!
//! let home = Home::new(folder.path(), Properties::default().with("trec.model", "PL2")?);
//! let location = terrier::location(&home)?;
//! build(&terrier::plan(&home, vec![file])?, &terrier::resources(&home.properties, 2), &location, Mode::Create)?;
//!
//! let index = Index::open(&location)?;
//! let hits = terrier::searcher(&index, &home)?.search(&Query::plain("a boat"))?;
//! assert_eq!(index.docno(hits[0].doc)?, "d2");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! That takes Terrier's properties. The programs in `examples/` use typed settings, and only the names at the crate's root.
//! `ARCHITECTURE.md` is a tour of the modules.

// Some helpers serve only the command.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

pub mod analysis;
pub mod ciff;
#[cfg(feature = "cli")]
pub mod cli;
pub mod cluster;
pub mod codec;
pub mod config;
pub mod document;
mod error;
pub mod eval;
pub mod experiment;
pub mod feed;
pub mod formats;
pub mod index;
pub mod indexer;
pub mod input;
mod matching;
pub mod model;
pub mod monitor;
mod morphline;
pub mod output;
pub mod parallel;
pub mod program;
pub mod query;
pub mod rank;
pub mod report;
pub mod schema;
pub mod segment;
pub mod select;
#[cfg(feature = "server")]
pub mod server;
pub mod simd;
pub mod store;
pub mod terrier;
pub mod topics;
pub mod writer;

pub use document::Document;
pub use error::{Error, Result};
pub use index::{DocId, Index, Location};
pub use indexer::{Indexing, Plan, Resources};
pub use model::{Bm25, Formula, Model, Real, Statistics};
pub use query::Query;
pub use rank::{Hit, Ranking, Searcher};
pub use schema::Schema;
pub use writer::{Change, IndexWriter, Mode, build};

/// Settings for a property test that tries the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
