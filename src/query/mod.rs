//! Queries, and the topic files that hold them.

pub mod topics;
mod trec_topics;

/// What to search for.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub(crate) text: String,
}

impl Query {
    /// A query in which nothing is an operator.
    pub fn plain(text: &str) -> Self {
        Self { text: text.into() }
    }
}
