//! The integration tests, in one program so that they link once.

mod commands;
mod corpus;
mod documents;
mod evaluation;
mod features;
mod formulas;
mod golden;
mod home;
mod indexing;
mod operators;
mod pruning;
mod restructure;
mod topics;
