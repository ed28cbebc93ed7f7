//! The integration tests, in one program so that they link once.

mod addresses;
mod ciff;
mod commands;
mod conditions;
mod corpus;
mod documents;

mod evaluation;
mod experiments;
mod faults;
mod features;
mod feed;
mod filters;
mod formats;
mod formulas;
mod golden;
mod home;

mod inputs;
mod modules;
mod morphlines;
mod operators;

mod pipelines;
mod query_terms;
mod readers;
mod released;
mod restructure;

mod server;
mod settings;
mod shards;
mod simd;
mod stemmers;
mod stored_queries;
mod term_filters;

mod writes;
