//! Solr's standard query syntax. It is parsed to a tree (`syntax`), which is then checked against an index (`resolve`, with
//! `text`, `untyped` and `declared` for its clauses) to give a [`Query`](crate::Query).

mod declared;
mod resolve;
mod syntax;
mod text;
mod untyped;

pub(crate) use resolve::{Purpose, ResolvedQuery, check_delete, condition, resolve};
pub(crate) use syntax::{Defaults, MAX_CLAUSES, at_this_time, escape};
