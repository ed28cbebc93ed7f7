//! Solr's `select`: a count, and one page of the matches in some order.

use std::borrow::Cow;
use std::collections::BinaryHeap;

use super::resolve::{Purpose, Resolver};
use super::sets::meeting;
use super::{Hit, Order, Request, Searcher, prepare};
use crate::error::{Error, Result};
use crate::index::{DocId, Member};
use crate::query::merge_repeats;
use crate::query::solr::Defaults;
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

impl Searcher<'_> {
    /// Only the model and its parameters apply: there is no feedback, proximity or prior.
    pub fn select(&self, selection: &Selection) -> Result<Page> {
        let (Self { index, properties, inputs, .. }, Selection { defaults, order, start, rows, cursor, .. }) =
            (self, selection);
        selection.check_cursor()?;
        let mut resolver = Resolver::new(index, defaults, Purpose::Selecting);
        let condition = resolver.whole(&selection.query)?;
        let filter = |text: &String| Resolver::new(index, defaults, Purpose::Selecting).whole(text);
        let filters = selection.filters.iter().map(filter).collect::<Result<Vec<_>>>()?;
        let mut settings = Cow::Borrowed(&self.settings);
        if settings.ignore_low_idf || settings.dependence_model.is_some() {
            (settings.to_mut().ignore_low_idf, settings.to_mut().dependence_model) = (false, None);
        }
        let mut entries = prepare::prepare(index, &settings, merge_repeats(resolver.entries))?;
        entries.extend(merge_repeats(resolver.prefixes));
        let request = Request { index, properties, settings, inputs, topic: None, given: None, entries };
        let (query, depth) = (request.bind(&request.entries, None)?, start.saturating_add(*rows));
        let mut sets = meeting(index, filters.iter().chain([&condition]))?.unwrap_or_default();
        let is_elsewhere = |member: &Member| selection.shard.is_some_and(|shard| shard != member.shard());
        sets.iter_mut()
            .zip(index.members())
            .filter(|pair| is_elsewhere(pair.1))
            .for_each(|(set, _)| *set = DocSet::default());
        let (count, by_score) = (sets.iter().map(DocSet::len).sum(), *order == Order::default());
        if *rows == 0 || count == 0 {
            return Ok(Page { count, hits: Vec::new(), cursor: cursor.clone() });
        } else if by_score && condition.always_scores() && !self.settings.exhaustive {
            let others =
                sets.iter().zip(index.members()).map(|(set, member)| set.complement(member.segment.documents()));
            let hidden = if filters.is_empty() && selection.shard.is_none() && condition.is_bag_of_words() {
                Vec::new()
            } else {
                others.collect()
            };
            let hits = query.retrieve(depth, false, None, &hidden)?.into_iter().skip(*start).collect();
            return Ok(Page { count, hits, cursor: None });
        }

        let mut best = BinaryHeap::<(Vec<u8>, DocId, u64)>::new();
        for (set, member) in sets.iter().zip(index.members()) {
            let is_level = request.entries.is_empty();
            let docs: Vec<u32> = set.iter().take(if is_level && by_score { depth } else { usize::MAX }).collect();
            let scores = match is_level {
                true => vec![1.0; docs.len()],
                false => query.score(&Vec::from_iter(docs.iter().map(|&doc| member.id(doc))), None)?,
            };
            order.for_each_place(member, &docs, &scores, |at, place| {
                let is_wanted = best.len() < depth || best.peek().is_some_and(|worst| place < &worst.0[..]);
                if is_wanted && cursor.as_ref().is_none_or(|mark| place > &mark[..]) {
                    best.push((place.into(), member.id(docs[at]), scores[at].to_bits()));
                    (best.len() > depth).then(|| best.pop());
                }
            })?;
        }
        let best = best.into_sorted_vec();
        let hits = best.iter().skip(*start).map(|&(_, doc, score)| Hit { doc, score: f64::from_bits(score) }).collect();
        Ok(Page { count, hits, cursor: cursor.as_ref().map(|mark| best.last().map_or(mark, |last| &last.0).clone()) })
    }
}
