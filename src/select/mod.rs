//! Solr's `select`: a count, and one page of the matches in some order.
//!
//! A query in Solr's syntax is resolved to a condition (`resolve`, with `text` and `untyped` for its clauses). That gives
//! `sets` of the index's documents, or is checked against a `single` document that is in no index.

mod condition;
mod kept;
mod literal;
mod order;
mod pattern;
mod resolve;
mod sets;
mod single;
mod stored;
mod text;
mod untyped;

use std::borrow::Cow;
use std::collections::BinaryHeap;
use std::sync::Arc;

pub(crate) use condition::Condition;
pub use order::Order;
use resolve::{ClauseScoring, Resolver};
pub(crate) use resolve::{Purpose, check_delete};
pub(crate) use sets::matching_documents;
use sets::{Sets, meeting};
pub(crate) use single::MemoryDocument;
pub use stored::{document_fields, document_texts, field_names};

use crate::error::{Error, Result};
use crate::index::{DocId, Index};
use crate::matching::Node;
use crate::query::solr::Defaults;
use crate::query::{Entry, merge_repeats};
use crate::rank::{BoundQuery, Hit, Ranking, SearchRequest, Searcher, prepare};
use crate::segment::DocSet;

/// What to select.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The query, in Solr's syntax. Its words score as those of a plain query do; with none, every score is 1.
    pub query: String,
    /// More queries that a document must match. They do not score.
    pub filters: Vec<String>,
    /// What those leave unsaid.
    pub defaults: Defaults,
    /// The only shard to look in. Scores are still those of the whole index.
    pub shard: Option<usize>,
    /// The order.
    pub order: Order,
    /// How many of the first matches to pass over.
    pub start: usize,
    /// How many to give.
    pub rows: usize,
    /// To page by cursor: nothing at first, and then the [`Page::cursor`] of the page before.
    pub cursor: Option<Vec<u8>>,
}

/// What was selected.
#[derive(Clone, Debug)]
pub struct Page {
    /// How many documents match.
    pub count: u64,
    /// Those that were asked for.
    pub hits: Vec<Hit>,
    /// The highest score of any match, if there is one and any rows were asked for.
    pub max_score: Option<f64>,
    /// Where the next page starts, if a cursor was given.
    pub cursor: Option<Vec<u8>>,
}

impl Selection {
    fn check_cursor(&self) -> Result<()> {
        match &self.cursor {
            Some(_) if self.start > 0 || !self.order.is_total() => {
                Err(Error::invalid("with cursorMark, sort must include id, and start must be 0"))
            }
            Some(mark) if !mark.is_empty() && !mark.starts_with(&self.order.seal()) => {
                Err(Error::invalid("this cursorMark was not given for this sort; start again from *"))
            }
            _ => Ok(()),
        }
    }
}

/// What scores, ready to be looked up.
#[derive(Default)]
struct ScoredEntries {
    entries: Vec<Entry>,
    /// For each entry, the only documents that it scores.
    among: Vec<Option<Arc<Sets>>>,
}

impl ScoredEntries {
    fn new(index: &Index, ranking: &Ranking, scorings: Vec<ClauseScoring>) -> Result<Self> {
        let (shared, limited): (Vec<_>, Vec<_>) = scorings.into_iter().partition(|own| own.among.is_none());
        let (terms, words): (Vec<_>, Vec<_>) = shared.into_iter().partition(|own| own.is_analysed);
        let together = |scorings: Vec<ClauseScoring>, is_analysed| {
            let entries = scorings.into_iter().flat_map(|own| own.entries).collect();
            ClauseScoring { entries, is_analysed, among: None }
        };
        let mut scored = Self::default();
        for ClauseScoring { entries, is_analysed, among } in
            [together(words, false), together(terms, true)].into_iter().chain(limited)
        {
            let entries = merge_repeats(entries);
            scored.entries.extend(if is_analysed { entries } else { prepare::prepare(index, ranking, entries)? });
            scored.among.resize(scored.entries.len(), among);
        }
        Ok(scored)
    }
}

/// Lets each part score only its own documents. The parts are those of `entries` that the index has, in their order.
fn limit(query: &mut BoundQuery, entries: &[Entry], among: Vec<Option<Arc<Sets>>>) {
    let mut limits = entries.iter().zip(among);
    for part in &mut query.parts {
        part.among = limits.find(|(entry, _)| std::ptr::eq(*entry, part.entry)).and_then(|(_, among)| among);
        if part.among.is_some() && matches!(part.node, Node::Term { .. }) {
            // A plain term would be scored from its whole list.
            part.node = Node::Any(vec![part.node.clone()]);
        }
    }
}

impl Searcher {
    /// Only the model and its parameters apply: there is no feedback, proximity or prior.
    pub fn select(&self, selection: &Selection) -> Result<Page> {
        let index = &self.index;
        let Selection { defaults, order, start, rows, cursor, .. } = selection;
        selection.check_cursor()?;
        let mut resolver = Resolver::new(index, defaults, Purpose::Searching);
        let condition = resolver.whole(&selection.query)?;
        let filter = |text: &String| Resolver::new(index, defaults, Purpose::Filtering).whole(text);
        let filters = selection.filters.iter().map(filter).collect::<Result<Vec<_>>>()?;

        let mut sets = meeting(index, filters.iter().chain([&condition]))?.unwrap_or_default();
        for (set, member) in sets.iter_mut().zip(index.members()) {
            if selection.shard.is_some_and(|shard| shard != member.shard()) {
                *set = DocSet::default();
            }
        }
        let count = sets.iter().map(DocSet::len).sum();
        if *rows == 0 || count == 0 {
            return Ok(Page { count, hits: Vec::new(), max_score: None, cursor: cursor.clone() });
        }

        let ranking = Ranking { exhaustive: self.settings.exhaustive, ..Ranking::new(self.settings.model.clone()) };
        let ScoredEntries { entries, among } = ScoredEntries::new(index, &ranking, resolver.scorings)?;
        let request = SearchRequest { index, settings: Cow::Owned(ranking), topic: None, given: None, entries };
        let mut query = request.bind(&request.entries, None)?;
        limit(&mut query, &request.entries, among);
        if *order != Order::default() || !condition.always_scores() || self.settings.exhaustive {
            return self.sorted(selection, &sets, &query, request.entries.is_empty());
        }
        let is_plain = filters.is_empty() && selection.shard.is_none() && condition.is_bag_of_words();
        let others = sets.iter().zip(index.members()).map(|(set, member)| set.complement(member.segment.documents()));
        let hidden = if is_plain { Vec::new() } else { others.collect() };
        let hits = query.retrieve(start.saturating_add(*rows), false, None, &hidden)?;
        let max_score = hits.first().map(|best| best.score);
        Ok(Page { count, hits: hits.into_iter().skip(*start).collect(), max_score, cursor: None })
    }

    /// Scores and orders every match. If the query `is_level`, nothing in it scores.
    fn sorted(&self, selection: &Selection, sets: &Sets, query: &BoundQuery, is_level: bool) -> Result<Page> {
        let Selection { order, start, rows, cursor, .. } = selection;
        let depth = start.saturating_add(*rows);
        let needed = if is_level && *order == Order::default() { depth } else { usize::MAX };
        let mut best = BinaryHeap::<(Vec<u8>, DocId, u64)>::new();
        let mut max_score = f64::NEG_INFINITY;
        for (set, member) in sets.iter().zip(self.index.members()) {
            let docs: Vec<u32> = set.iter().take(needed).collect();
            let scores = if is_level {
                vec![1.0; docs.len()]
            } else {
                query.score(&Vec::from_iter(docs.iter().map(|&doc| member.id(doc))), None)?
            };
            max_score = scores.iter().copied().fold(max_score, f64::max);
            order.for_each_place(&self.index, member, &docs, &scores, |at, place| {
                let is_wanted = best.len() < depth || best.peek().is_some_and(|worst| place < &worst.0[..]);
                if is_wanted && cursor.as_ref().is_none_or(|mark| place > &mark[..]) {
                    best.push((place.into(), member.id(docs[at]), scores[at].to_bits()));
                    if best.len() > depth {
                        best.pop();
                    }
                }
            })?;
        }
        let best = best.into_sorted_vec();
        Ok(Page {
            count: sets.iter().map(DocSet::len).sum(),
            hits: best.iter().skip(*start).map(|&(_, doc, score)| Hit { doc, score: f64::from_bits(score) }).collect(),
            max_score: Some(max_score),
            cursor: cursor.as_ref().map(|mark| best.last().map_or(mark, |last| &last.0).clone()),
        })
    }
}
