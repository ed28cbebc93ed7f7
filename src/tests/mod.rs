//! Tests that need more than the public API, and span several modules. `tests/suite` has the others.

mod built;
mod collections;
#[allow(dead_code, reason = "the integration tests use the rest")]
#[path = "../../tests/suite/corpus.rs"]
mod corpus;
mod damage;
mod dense;
mod errors;
mod expressions;
mod indexing;
mod listing;
mod measures;
mod operators;
mod pruning;
mod readers;
mod select;
mod shards;
mod simd;
mod sorting;
mod topics;
mod updates;
