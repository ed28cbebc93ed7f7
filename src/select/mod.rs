//! Solr's `select`: a count, and one page of the matches in some order.

mod contenders;
mod facets;
mod order;

use std::collections::BinaryHeap;

use contenders::Reach;
pub(crate) use facets::FieldFacet;
pub(crate) use order::Order;

use crate::error::{Error, Result};
use crate::index::{DocId, Index};
use crate::matching::{DocumentSet, FilterMatcher};
use crate::query::{Condition, Query};
use crate::rank::{BoundQuery, Hit, Ranker};
use crate::segment::DocSet;
use crate::segment::column::ColumnSource;
use crate::solr::{self, Defaults, Purpose};

/// What to select.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    /// The query, in Solr's syntax. Its words score as those of a plain query do; with none, every score is 1.
    pub(crate) query: String,
    /// More queries that a document must match. They do not score.
    pub(crate) filters: Vec<String>,
    /// What those leave unsaid.
    pub(crate) defaults: Defaults,
    /// The only shard to look in. Scores are still those of the whole index.
    pub(crate) shard: Option<usize>,
    /// The order.
    pub(crate) order: Order,
    /// How many of the first matches to pass over.
    pub(crate) start: usize,
    /// How many to give.
    pub(crate) rows: usize,
    /// To page by cursor: nothing at first, and then the [`Page::cursor`] of the page before.
    pub(crate) cursor: Option<Vec<u8>>,
}

/// What was selected.
#[derive(Clone)]
pub(crate) struct Page {
    /// All the documents that match.
    pub(crate) matches: DocumentSet,
    /// How many documents match.
    pub(crate) count: u64,
    /// Those that were asked for.
    pub(crate) hits: Vec<Hit>,
    /// The highest score of any match, if the page could not be made without finding it.
    pub(crate) max_score: Option<f64>,
    /// Where the next page starts, if a cursor was given.
    pub(crate) cursor: Option<Vec<u8>>,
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

/// A match, with the bytes that sort it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Placed {
    place: Vec<u8>,
    doc: DocId,
    score_bits: u64,
}

impl Selection {
    pub(crate) fn page(&self, ranker: &Ranker) -> Result<Page> {
        let index = &ranker.index;
        self.check_cursor()?;
        let mut query = Query::of_solr(index, &self.query, &self.defaults)?;
        for filter in &self.filters {
            query.restrict(solr::condition(index, filter, &self.defaults, Purpose::Filtering)?);
        }
        let bound = ranker.bind(&query)?;
        let mut matches = bound.filtered()?.unwrap_or_else(|| DocumentSet::none(index));
        for (set, member) in matches.0.iter_mut().zip(index.members()) {
            if self.shard.is_some_and(|shard| shard != member.shard()) {
                *set = DocSet::default();
            }
        }
        let count = matches.len();
        if self.rows == 0 || count == 0 {
            return Ok(Page { matches, count, hits: Vec::new(), max_score: None, cursor: self.cursor.clone() });
        }
        if self.order != Order::default() || query.is_level() || ranker.is_exhaustive {
            return self.sorted(matches, &bound);
        }
        let is_unfiltered = self.shard.is_none() && query.filter.as_deref().is_some_and(Condition::is_bag_of_words);
        let allowed = if is_unfiltered { None } else { Some(&matches) };
        let hits = bound.retrieve_among(allowed, self.start.saturating_add(self.rows))?;
        let max_score = hits.first().map(|best| best.score);
        Ok(Page { matches, count, hits: hits.into_iter().skip(self.start).collect(), max_score, cursor: None })
    }

    /// How many of a page's matches also match another query.
    pub(crate) fn count_within(&self, index: &Index, page: &Page, query: &str) -> Result<u64> {
        let condition = solr::condition(index, query, &self.defaults, Purpose::Filtering)?;
        Ok(FilterMatcher::new(index).meeting(&condition, Some(&page.matches))?.len())
    }

    /// Some of the matches, which include those on the page, unless there is no quick way to leave any out.
    fn contenders(&self, matches: &DocumentSet, bound: &BoundQuery, depth: usize) -> Result<Option<DocumentSet>> {
        let is_level = bound.query.is_level();
        let Some(key) = self.order.leading_key(is_level).filter(|_| !bound.is_exhaustive) else { return Ok(None) };
        let reach = Reach { cursor: self.cursor.as_deref().filter(|mark| !mark.is_empty()), depth };
        let Some(source) = &key.column else { return contenders::by_score(bound, &key, matches, reach) };
        let mut found = DocumentSet::none(bound.index);
        for ((kept, matches), member) in found.0.iter_mut().zip(&matches.0).zip(bound.index.members()) {
            // A few docnos are quicker to read than their column is to make.
            const DOCUMENTS_PER_MATCH: u64 = 64;
            let are_few = matches.len() * DOCUMENTS_PER_MATCH < member.segment.documents().into();
            if are_few && *source == ColumnSource::Docno {
                kept.add_all(matches);
            } else {
                kept.extend(contenders::by_column(&member.segment, source, &key, matches, reach)?);
            }
        }
        Ok(Some(found))
    }

    /// Scores and orders the matches.
    fn sorted(&self, all: DocumentSet, bound: &BoundQuery) -> Result<Page> {
        let matches = &all;
        let index = bound.index;
        let depth = self.start.saturating_add(self.rows);
        let is_level = bound.query.is_level();
        let is_by_arrival = is_level && self.order == Order::default();
        let mut best = BinaryHeap::<Placed>::new();
        let mut max_score = f64::NEG_INFINITY;
        let contenders = self.contenders(matches, bound, depth)?;
        for (set, member) in contenders.as_ref().unwrap_or(matches).0.iter().zip(index.members()) {
            let needed = if is_by_arrival && !member.segment.arrivals.is_reordered { depth } else { usize::MAX };
            let docs: Vec<u32> = set.iter().take(needed).collect();
            if docs.is_empty() {
                continue;
            }
            let scores = if is_level {
                vec![1.0; docs.len()]
            } else {
                bound.score(&Vec::from_iter(docs.iter().map(|&doc| member.id(doc))))?
            };
            max_score = scores.iter().copied().fold(max_score, f64::max);
            self.order.for_each_place(index, member, &docs, &scores, |at, place| {
                let is_wanted = best.len() < depth || best.peek().is_some_and(|worst| place < &worst.place[..]);
                if is_wanted && self.cursor.as_ref().is_none_or(|mark| place > &mark[..]) {
                    best.push(Placed {
                        place: place.into(),
                        doc: member.id(docs[at]),
                        score_bits: scores[at].to_bits(),
                    });
                    if best.len() > depth {
                        best.pop();
                    }
                }
            })?;
        }
        let best = best.into_sorted_vec();
        let hit = |placed: &Placed| Hit { doc: placed.doc, score: f64::from_bits(placed.score_bits) };
        Ok(Page {
            count: matches.len(),
            hits: best.iter().skip(self.start).map(hit).collect(),
            max_score: if is_level { Some(1.0) } else { contenders.is_none().then_some(max_score) },
            cursor: self.cursor.as_ref().map(|mark| best.last().map_or(mark, |last| &last.place).clone()),
            matches: all,
        })
    }
}
