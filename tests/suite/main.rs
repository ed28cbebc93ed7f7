//! The integration tests, in one program so that they link once.

mod commands;
mod corpus;
mod documents;
mod evaluation;
mod golden;
mod home;
mod indexing;
mod pruning;
mod topics;
