//! All that decides a ranking, apart from the index and the query.

use std::sync::Arc;

use super::dependence::Modifier;
use super::feedback::Feedback;
use super::inputs::{GivenRun, Judgments, Prior};
use crate::error::{Error, Result, excerpt};
use crate::index::{DocId, Index};
use crate::model::{Model, hypergeometric, trivial};

/// How to rank the documents of one index.
#[derive(Clone)]
pub struct Ranking {
    /// The weighting model.
    pub model: Model,
    /// Whether to score every posting, which gives the same result more slowly.
    pub exhaustive: bool,
    /// How many documents to rank.
    pub depth: usize,
    /// How many of the best to leave out.
    pub start: usize,
    /// Whether to drop terms that have more occurrences than there are documents.
    pub ignore_low_idf: bool,
    /// Whether the words of queries are terms already.
    pub takes_terms: bool,
    /// A run to re-score in place of retrieval, and how many of each topic's documents to take.
    pub(crate) given: Option<Arc<GivenRun>>,
    pub(crate) given_depth: usize,
    /// The model for the windows of sequential dependence, if those are to be added.
    pub(crate) dependence_model: Option<Arc<str>>,
    pub(crate) modifiers: Vec<Modifier>,
    pub(crate) feedback: Option<Feedback>,
    /// What feedback learns from, in place of a first ranking.
    pub(crate) judged: Option<Arc<Judgments>>,
    pub(crate) prior: Option<Prior>,
    pub(crate) filter: Option<Filter>,
    pub(crate) controls: Option<Arc<dyn Controls>>,
}

/// What a query's own text may change.
pub(crate) trait Controls: Send + Sync {
    /// The names of the controls that it may set.
    fn allowed(&self) -> &[String];

    /// The ranking with some of those set. One that would have no effect is an error.
    fn ranking_with(&self, index: &Index, controls: &[(String, String)]) -> Result<Ranking>;

    /// A model that one of its entries names.
    fn model(&self, index: &Index, name: &str) -> Result<Model>;
}

impl Ranking {
    /// The best 1,000 documents by `model` alone.
    pub fn new(model: impl Into<Model>) -> Self {
        Self {
            model: model.into(),
            exhaustive: false,
            depth: 1000,
            start: 0,
            ignore_low_idf: false,
            takes_terms: false,
            given: None,
            given_depth: 0,
            dependence_model: None,
            modifiers: Vec::new(),
            feedback: None,
            judged: None,
            prior: None,
            filter: None,
            controls: None,
        }
    }

    /// The usual ranking for an index: DPH, or the dot product if it holds vectors.
    pub fn usual(index: &Index) -> Self {
        Self::new(if index.schema().vector_scale.is_some() { trivial::dot_product() } else { hypergeometric::dph() })
    }

    pub(crate) fn model_named(&self, index: &Index, name: &str) -> Result<Model> {
        match &self.controls {
            Some(controls) => controls.model(index, name),
            None => Err(Error::invalid(format!(
                "the query names the model {}, and this ranking has no models by name",
                excerpt(name)
            ))),
        }
    }
}

/// Terrier's `scope` and `site`, which thin out the ranked documents.
#[derive(Clone)]
pub(crate) struct Filter {
    scope: String,
    /// The host, and which stored value is the URL.
    site: Option<(String, usize)>,
}

impl Filter {
    /// `None` if both are empty.
    pub(crate) fn new(index: &Index, scope: String, site: &str) -> Result<Option<Self>> {
        let site = site.to_lowercase();
        let missing = || {
            let advice = index.rebuild_advice(|schema| schema.stored.push("url".into()));
            Error::invalid(format!("site needs stored URLs; {advice}"))
        };
        let url = || index.schema().stored_place("url").ok_or_else(missing);
        let site = (!site.is_empty()).then(|| url().map(|url| (site, url))).transpose()?;
        Ok((site.is_some() || !scope.is_empty()).then_some(Self { scope, site }))
    }

    pub(crate) fn keeps(&self, index: &Index, doc: DocId) -> Result<bool> {
        if !self.scope.is_empty()
            && !index.docno(doc)?.split('-').next().is_some_and(|scope| scope.eq_ignore_ascii_case(&self.scope))
        {
            return Ok(false);
        }
        let Some((site, key)) = &self.site else { return Ok(true) };
        let url = index.stored(doc)?.swap_remove(*key).to_lowercase();
        let host = url
            .split_once("://")
            .map_or(&*url, |(_, rest)| rest)
            .split(['/', ':', '?', '#'])
            .next()
            .unwrap_or_default();
        Ok(host.strip_suffix(site).is_some_and(|rest| rest.is_empty() || rest.ends_with('.') || site.starts_with('.')))
    }
}
