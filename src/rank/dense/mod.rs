//! Ranks documents by the dot products of their dense vectors with a query's.
//!
//! Codes only choose whom to score, by bounds, so the result is that of scoring every document.

mod scan;
mod shortlist;

use shortlist::DenseShortlist;

use super::{Hit, keep_best_hits};
use crate::codec::dot;
use crate::error::Result;
use crate::index::{DocId, Index};
use crate::matching::DocumentSet;
use crate::segment::dense::codes::FineProbe;
use crate::simd::Simd;

/// How many vectors are asked of memory before they are scored.
const VECTORS_AHEAD: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DenseMatching {
    /// It scans the codes.
    Exact,
    /// It scores every document, which gives the same more slowly.
    Exhaustive,
    /// It walks each segment's graph with so many documents in hand, and may miss some. A filtered search is exact.
    Approximate(usize),
}

pub(crate) struct DenseQuery<'a> {
    /// It has been checked, and is as the index's own are.
    pub(crate) vector: &'a [f32],
    pub(crate) allowed: Option<DocumentSet>,
}

impl DenseQuery<'_> {
    /// A bit for each of 64 documents of a segment that could be retrieved.
    fn eligible(&self, index: &Index, segment: usize, word: usize) -> u64 {
        let member = &index.members()[segment];
        let documents_left = member.segment.documents() as usize - 64 * word;
        let present = u64::MAX >> 64usize.saturating_sub(documents_left);
        let deleted = member.deleted.set.words().get(word).copied().unwrap_or(0);
        let allowed =
            self.allowed.as_ref().map_or(u64::MAX, |sets| sets.0[segment].words().get(word).copied().unwrap_or(0));
        present & allowed & !deleted
    }

    fn is_eligible(&self, index: &Index, segment: usize, doc: u32) -> bool {
        self.eligible(index, segment, doc as usize / 64) >> (doc % 64) & 1 == 1
    }

    fn all_eligible(&self, index: &Index) -> Vec<DocId> {
        let mut docs = Vec::new();
        for (segment, member) in index.members().iter().enumerate() {
            let own = (0..member.segment.documents()).filter(|&doc| self.is_eligible(index, segment, doc));
            docs.extend(own.map(|doc| member.id(doc)));
        }
        docs
    }

    fn walk(&self, index: &Index, width: usize, depth: usize) -> Result<DenseShortlist> {
        let mut shortlist = DenseShortlist::new(depth);
        for (segment, member) in index.members().iter().enumerate() {
            let dense = member.segment.dense_vectors(self.vector.len())?;
            let probe = FineProbe::new(self.vector, dense.axis()?);
            // Deleted documents take room in the beam.
            let share = f64::from(member.segment.documents()) / f64::from(member.survivors().max(1));
            let width = (width.max(depth) as f64 * share).min(member.segment.documents().into()) as usize;
            for doc in dense.walk(&probe, width)?.into_iter().filter(|&doc| self.is_eligible(index, segment, doc)) {
                shortlist.offer(member.id(doc), probe.estimate(Simd::best(), dense.fine(doc)?));
            }
        }
        Ok(shortlist)
    }
}

/// The score of each document.
pub(crate) fn dense_scores(index: &Index, vector: &[f32], docs: &[DocId]) -> Result<Vec<f64>> {
    let query = Vec::from_iter(vector.iter().copied().map(f64::from));
    let locate =
        |&doc: &DocId| index.locate(doc).and_then(|(segment, doc)| Ok((segment.dense_vectors(query.len())?, doc)));
    let places = docs.iter().map(locate).collect::<Result<Vec<_>>>()?;
    Simd::best().run(
        #[inline(always)]
        || {
            let mut scores = Vec::with_capacity(places.len());
            for (number, (dense, doc)) in places.iter().enumerate() {
                if let Some((later, doc)) = places.get(number + VECTORS_AHEAD) {
                    later.prefetch(*doc);
                }
                scores.push(dot::exact(dense.get(*doc)?, &query));
            }
            Ok(scores)
        },
    )
}

/// The best `depth` documents for each query. Several queries share one pass over the codes.
pub(crate) fn nearest(
    index: &Index,
    queries: &[DenseQuery],
    depth: usize,
    matching: DenseMatching,
) -> Result<Vec<Vec<Hit>>> {
    let candidates: Vec<Vec<DocId>> = match matching {
        _ if depth == 0 => vec![Vec::new(); queries.len()],
        _ if matching == DenseMatching::Exhaustive || depth as u64 >= index.documents() => {
            queries.iter().map(|query| query.all_eligible(index)).collect()
        }
        DenseMatching::Approximate(width) => {
            let search = |query: &DenseQuery| match query.allowed {
                None => query.walk(index, width, depth),
                Some(_) => Ok(scan::scan(index, std::slice::from_ref(query), depth)?.swap_remove(0)),
            };
            queries.iter().map(|query| search(query).map(DenseShortlist::into_docs)).collect::<Result<_>>()?
        }
        _ => scan::scan(index, queries, depth)?.into_iter().map(DenseShortlist::into_docs).collect(),
    };
    let best = |(query, docs): (&DenseQuery, Vec<DocId>)| {
        let scores = dense_scores(index, query.vector, &docs)?;
        let mut hits = Vec::from_iter(docs.into_iter().zip(scores).map(|(doc, score)| Hit { doc, score }));
        keep_best_hits(index, &mut hits, depth).map(|()| hits)
    };
    queries.iter().zip(candidates).map(best).collect()
}
