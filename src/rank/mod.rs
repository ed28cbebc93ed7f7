//! From a query to a ranking.
//!
//! A query is parsed and analysed (`prepare`), looked up in the lexicon (`bind`), and matched in each segment (`retrieve`).
//! Proximity may then re-rank it, and feedback may expand it and run it again.

mod bind;
mod dependence;
mod explain;
mod features;
mod feedback;
mod inputs;
pub(crate) mod prepare;
mod ranking;
mod retrieve;
pub(crate) mod snippet;
mod texts;

use std::borrow::Cow;

pub(crate) use bind::{BoundQuery, resolve};
pub(crate) use dependence::{Dependence, Modifier, PairWeight};
pub use explain::{EntryScore, Explanation};
pub use features::Features;
pub(crate) use features::{EntryKind, Feature};
pub(crate) use feedback::divergence::WEIGHTINGS;
pub(crate) use feedback::vectors::Rocchio;
pub(crate) use feedback::{Expansion, Feedback};
pub(crate) use inputs::{GivenRun, Judgments, Prior};
pub use ranking::Ranking;
pub(crate) use ranking::{Controls, Filter};
pub use snippet::snippet;

use crate::error::Result;
use crate::index::{DocId, Index};
use crate::matching::rank_key;
use crate::query::{Entry, Query};

/// A retrieved document.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// The document.
    pub doc: DocId,
    /// Its score, which is always finite.
    pub score: f64,
}

/// Puts the best first. Of equal scores, the one indexed first comes first.
fn sort_hits(index: &Index, hits: &mut [Hit]) -> Result<()> {
    hits.sort_by_key(|hit| (rank_key(hit.score), hit.doc));
    // Only within a shard do docids follow the order of indexing.
    for ties in hits.chunk_by_mut(|a, b| a.score == b.score).filter(|ties| index.shards() > 1 && ties.len() > 1) {
        let mut timed = ties.iter().map(|hit| Ok((index.arrival(hit.doc)?, *hit))).collect::<Result<Vec<_>>>()?;
        timed.sort_by_key(|&(arrival, hit)| (rank_key(hit.score), arrival));
        ties.iter_mut().zip(timed).for_each(|(place, (_, hit))| *place = hit);
    }
    Ok(())
}

/// A ranking, with the query that gave it.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// The best documents, best first.
    pub hits: Vec<Hit>,
    /// The query as it was finally run: analysed, and expanded if that was asked for.
    pub entries: Vec<Entry>,
}

/// An index with the settings to search it by. Threads can share one.
#[derive(Clone)]
pub struct Searcher {
    pub(crate) index: Index,
    pub(crate) settings: Ranking,
}

/// One query on its way to an answer.
pub(crate) struct SearchRequest<'a> {
    pub(crate) index: &'a Index,
    pub(crate) settings: Cow<'a, Ranking>,
    pub(crate) topic: Option<&'a str>,
    /// A ranking that the caller gives, best first, in place of retrieval.
    pub(crate) given: Option<&'a [Hit]>,
    pub(crate) entries: Vec<Entry>,
}

impl Searcher {
    /// A searcher that ranks as `ranking` says.
    pub fn new(index: &Index, ranking: Ranking) -> Self {
        Self { index: index.clone(), settings: ranking }
    }

    /// What to add to a run's name to show the feedback that is applied.
    pub fn feedback_label(&self) -> String {
        self.settings.feedback.as_ref().map(feedback::Feedback::label).unwrap_or_default()
    }

    /// Whether the model alone decides the ranking, with no feedback, proximity, prior or filter.
    pub fn is_plain(&self) -> bool {
        let ranking = &self.settings;
        let changes_the_query = ranking.feedback.is_some()
            || ranking.dependence_model.is_some()
            || ranking.ignore_low_idf
            || ranking.takes_terms;
        let changes_the_hits = !ranking.modifiers.is_empty()
            || ranking.prior.is_some()
            || ranking.filter.is_some()
            || ranking.given.is_some()
            || ranking.start > 0;
        !changes_the_query && !changes_the_hits
    }

    fn request<'b>(&'b self, query: &'b Query) -> Result<SearchRequest<'b>> {
        let index = &self.index;
        let controls = self.settings.controls.as_deref();
        let parsed = query.parse(&index.schema().analysis.tokeniser, controls.map_or(&[], Controls::allowed))?;
        let settings = match controls {
            Some(controls) if !parsed.controls.is_empty() => {
                Cow::Owned(controls.ranking_with(index, &parsed.controls)?)
            }
            _ => Cow::Borrowed(&self.settings),
        };
        let entries = prepare::prepare_parsed(index, &settings, parsed)?;
        Ok(SearchRequest { index, settings, topic: query.topic.as_deref(), given: None, entries })
    }

    /// Fails if `query` could not be run, without running it.
    pub fn check(&self, query: &Query) -> Result<()> {
        let request = self.request(query)?;
        request.models(&request.entries).map(drop)
    }

    /// Fails if the run or the judgments that the settings name have nothing to do with these topics.
    pub fn check_topics(&self, ids: &[&str]) -> Result<()> {
        if let Some(judged) = &self.settings.judged {
            judged.check_topics(ids)?;
        }
        self.settings.given.as_ref().map_or(Ok(()), |run| run.check_topics(ids))
    }

    /// The best documents, best first. Of equal scores, the one indexed first comes first.
    pub fn search(&self, query: &Query) -> Result<Vec<Hit>> {
        Ok(self.answer(query)?.hits)
    }

    /// The first `count` documents that [`search`](Self::search) gives, which can take far less time.
    pub fn first(&self, query: &Query, count: usize) -> Result<Vec<Hit>> {
        self.request(query)?.run(count)
    }

    /// Like [`search`](Self::search), also giving the query as it was run.
    pub fn answer(&self, query: &Query) -> Result<Answer> {
        let mut request = self.request(query)?;
        Ok(Answer { hits: request.run(usize::MAX)?, entries: request.entries })
    }
}

/// Work on a ranking from elsewhere, which has its best first and no document twice.
impl Searcher {
    /// The query as it would be finally run, with any feedback taken from `given`.
    pub fn expand(&self, query: &Query, given: &[Hit]) -> Result<Vec<Entry>> {
        let request = SearchRequest { given: Some(given), ..self.request(query)? };
        request
            .settings
            .feedback
            .as_ref()
            .map_or_else(|| Ok(request.entries.clone()), |feedback| feedback.expand(&request))
    }

    /// The score of each given document, in their order. One that does not match scores 0.
    /// Feedback comes from those that score best without it, whatever scores they came with.
    pub fn rescore(&self, query: &Query, given: &[Hit]) -> Result<Vec<f64>> {
        let mut request = self.request(query)?;
        let docs = Vec::from_iter(given.iter().map(|hit| hit.doc));
        let ranked = |request: &SearchRequest| {
            let bound = request.bind(&request.entries, None)?;
            request.modified(&bound, request.scored(&bound, &docs)?)
        };
        if request.settings.feedback.is_some() {
            request.entries = self.expand(query, &ranked(&request)?)?;
        }
        let hits = ranked(&request)?;
        let scores: foldhash::HashMap<DocId, f64> = hits.into_iter().map(|hit| (hit.doc, hit.score)).collect();
        Ok(docs.iter().map(|doc| scores[doc]).collect())
    }
}

impl SearchRequest<'_> {
    /// The topic's ranking in the run to re-score, if there is such a run.
    fn given_run(&self) -> Result<Option<&[Hit]>> {
        self.settings.given.as_ref().map(|run| run.get(self.topic)).transpose()
    }

    /// Leaves the final query in `entries`.
    fn run(&mut self, count: usize) -> Result<Vec<Hit>> {
        if let Some(feedback) = &self.settings.feedback {
            self.entries = feedback.expand(self)?;
        }
        let needed =
            if self.settings.filter.is_some() { usize::MAX } else { count.saturating_add(self.settings.start) };
        let mut hits = self.rank(self.settings.depth.min(needed))?;
        if let Some(filter) = &self.settings.filter {
            hits = hits
                .into_iter()
                .filter_map(|hit| filter.keeps(self.index, hit.doc).map(|keep| keep.then_some(hit)).transpose())
                .collect::<Result<_>>()?;
        }
        hits.drain(..self.settings.start.min(hits.len()));
        hits.truncate(count);
        Ok(hits)
    }

    /// The first `count` of the ranking that the entries now give.
    fn rank(&self, count: usize) -> Result<Vec<Hit>> {
        let settings = &self.settings;
        let query = self.bind(&self.entries, None)?;
        // A modifier re-ranks the whole retrieved set, however few of it are wanted.
        let depth = if settings.modifiers.is_empty() { count } else { settings.depth };
        let hits = match self.given_run()? {
            Some(given) => {
                self.scored(&query, &Vec::from_iter(given.iter().take(settings.given_depth).map(|hit| hit.doc)))?
            }
            None => query.retrieve(depth, settings.exhaustive, self.settings.prior.as_ref(), &[])?,
        };
        let mut hits = self.modified(&query, hits)?;
        hits.truncate(count);
        Ok(hits)
    }

    /// Some distinct documents, best first.
    fn scored(&self, query: &BoundQuery, docs: &[DocId]) -> Result<Vec<Hit>> {
        let scores = query.score(docs, self.settings.prior.as_ref())?;
        let mut hits = Vec::from_iter(docs.iter().zip(scores).map(|(&doc, score)| Hit { doc, score }));
        sort_hits(self.index, &mut hits).map(|()| hits)
    }

    /// A ranking as the modifiers leave it.
    fn modified(&self, query: &BoundQuery, mut hits: Vec<Hit>) -> Result<Vec<Hit>> {
        for modifier in &self.settings.modifiers {
            modifier.apply(query, &mut hits)?;
            sort_hits(self.index, &mut hits)?;
        }
        Ok(hits)
    }
}

/// The terms of a plain query, in such an order that an index of ready-made terms weighs them as this one does.
pub fn plain_terms(index: &Index, text: &str) -> Result<Vec<String>> {
    let entries = Query::plain(text).parse(&index.schema().analysis.tokeniser, &[])?.entries.into_iter();
    let repeated = entries.filter_map(|entry| {
        let mut term = entry.operator.to_string();
        index.analyzer().apply_stages(&mut term).then(|| vec![term; entry.weight as usize])
    });
    Ok(repeated.flatten().collect())
}
