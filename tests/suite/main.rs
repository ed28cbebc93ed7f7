//! The integration tests, in one program so that they link once.

mod addresses;
mod commands;
mod corpus;
mod documents;
mod evaluation;
mod experiments;
mod faults;
mod features;
mod feed;
mod formats;
mod formulas;
mod golden;
mod home;
mod indexing;
mod inputs;
mod morphlines;
mod operators;
mod parsers;
mod pruning;
mod query_terms;
mod restructure;
mod select;
mod server;
mod shards;
mod topics;
mod updates;
