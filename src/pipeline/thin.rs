//! Stages that leave some of the ranked documents out.

use super::{Ranking, Stage};
use crate::error::{Error, Result, problem};
use crate::index::{DocId, Index};

/// Keeps the ranks from `start` up to, and not including, `end`.
pub(crate) struct Cutoff {
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Stage for Cutoff {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        if ranking.hits.len() > self.end {
            ranking.hits.truncate(self.end);
            ranking.cut = Some(self.end);
        }
        ranking.hits.drain(..self.start.min(ranking.hits.len()));
        Ok(ranking)
    }

    fn needs(&self, count: usize) -> usize {
        count.saturating_add(self.start).min(self.end)
    }
}

/// Leaves out the document that has the topic's id, for collections whose queries are documents.
pub(crate) struct WithoutTopic(pub(crate) Index);

impl Stage for WithoutTopic {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        ranking.hits(&self.0)?;
        let itself = self.0.find(&ranking.topic.id)?;
        ranking.hits.retain(|hit| Some(hit.doc) != itself);
        Ok(ranking)
    }

    fn needs(&self, count: usize) -> usize {
        count.saturating_add(1)
    }
}

/// Terrier's `scope` and `site`.
pub(crate) struct SiteFilter {
    index: Index,
    scope: String,
    site: Option<Site>,
}

struct Site {
    host: String,
    /// Which stored value is the URL.
    url_place: usize,
}

impl Site {
    fn has(&self, url: &str) -> bool {
        let url = url.to_lowercase();
        let address = url.split_once("://").map_or(&*url, |(_, rest)| rest);
        let host = address.split(['/', ':', '?', '#']).next().unwrap_or_default();
        let Some(subdomain) = host.strip_suffix(&self.host) else { return false };
        subdomain.is_empty() || subdomain.ends_with('.') || self.host.starts_with('.')
    }
}

impl SiteFilter {
    /// `None` if both are empty.
    pub(crate) fn new(index: &Index, scope: String, host: &str) -> Result<Option<Self>> {
        if scope.is_empty() && host.is_empty() {
            return Ok(None);
        }
        let mut site = None;
        if !host.is_empty() {
            let url_place = index.schema().stored_place("url").ok_or_else(|| {
                let advice = index.rebuild_advice(|schema| schema.stored.push("url".into()));
                Error::invalid(problem!["site needs stored URLs; ", advice])
            })?;
            site = Some(Site { host: host.to_lowercase(), url_place });
        }
        Ok(Some(Self { index: index.clone(), scope, site }))
    }

    fn keeps(&self, doc: DocId) -> Result<bool> {
        if !self.scope.is_empty() {
            let docno = self.index.docno(doc)?;
            if !docno.split('-').next().is_some_and(|scope| scope.eq_ignore_ascii_case(&self.scope)) {
                return Ok(false);
            }
        }
        let Some(site) = &self.site else { return Ok(true) };
        Ok(site.has(&self.index.stored(doc)?[site.url_place]))
    }
}

impl Stage for SiteFilter {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        let mut kept = Vec::new();
        for hit in ranking.hits(&self.index)? {
            if self.keeps(hit.doc)? {
                kept.push(*hit);
            }
        }
        ranking.hits = kept;
        Ok(ranking)
    }
}
