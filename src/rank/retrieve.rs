//! Matches a bound query in each segment, or scores given documents with it.

use super::{BoundQuery, Hit, keep_best_hits};
use crate::error::Result;
use crate::index::{DocId, Index, Term};
use crate::matching::{Contenders, DocumentSet, Eligible, Evaluator, Node, ScoreFloor, SegmentQuery};
use crate::query::Condition;
use crate::segment::Segment;

/// Some documents that lie in one segment.
pub(crate) struct SegmentDocs<'a> {
    pub(crate) segment: &'a Segment,
    pub(crate) number: usize,
    /// Their numbers there, rising.
    pub(crate) docs: Vec<u32>,
    /// Where each was among all the documents.
    pub(crate) places: Vec<usize>,
}

/// Sorts distinct documents into their segments.
pub(crate) fn by_segment<'a>(index: &'a Index, docs: &[DocId]) -> impl Iterator<Item = SegmentDocs<'a>> {
    let mut order: Vec<usize> = (0..docs.len()).collect();
    order.sort_unstable_by_key(|&place| docs[place]);
    let groups = index.members().iter().enumerate().map(move |(number, member)| {
        let end = order.partition_point(|&place| docs[place] < member.end());
        let places: Vec<usize> = order.drain(..end).collect();
        let docs = places.iter().map(|&place| member.local(docs[place])).collect();
        SegmentDocs { segment: &member.segment, number, docs, places }
    });
    groups.filter(|group| !group.docs.is_empty())
}

/// Scoring one document exactly costs about as much as pruning this many postings.
const EXACT_SCORING_COST: u64 = 64;

/// For each scoring part, the only documents that it scores, if it has such a limit.
type Limits = Vec<Option<DocumentSet>>;

impl BoundQuery<'_> {
    /// The documents that meet the query's filter, if it has one.
    pub(crate) fn filtered(&self) -> Result<Option<DocumentSet>> {
        let Some(filter) = &self.query.filter else { return Ok(None) };
        self.filter_matcher.borrow_mut().meeting(filter, None).map(Some)
    }

    fn limits(&self, within: Option<&DocumentSet>) -> Result<Limits> {
        let mut limits = Vec::new();
        for part in self.scoring_parts() {
            let condition = part.entry.among.clone().map(Condition::Shared);
            let found = condition.map(|condition| self.filter_matcher.borrow_mut().meeting(&condition, within));
            limits.push(found.transpose()?);
        }
        Ok(limits)
    }

    /// If `within` is given, other documents may be left out.
    fn in_segment(&self, number: usize, within: Option<&[u32]>, limits: &Limits) -> Result<SegmentQuery<'_>> {
        let member = &self.index.members()[number];
        let segment = &*member.segment;
        let mut evaluator = Evaluator::new(segment, number);
        let mut parts: Vec<_> = self.scoring_parts().enumerate().collect();
        // Windows over the same words are evaluated one after the other, and so share their positions.
        parts.sort_by_key(|(_, part)| {
            part.entry.operator.members().iter().take(2).map(ToString::to_string).collect::<Vec<_>>()
        });
        let mut clauses = Vec::with_capacity(parts.len());
        for (place, part) in parts {
            let scorer = &*part.scorer;
            let by_field = part.field_scorer.as_deref();
            let clause = match (&limits[place], &part.listed) {
                (Some(among), _) => {
                    evaluator.listed_clause(&part.node, scorer, by_field, Some(&among.0[number].to_vec()))?
                }
                (None, Some(listed)) => listed.clause(segment, number, &part.node, scorer)?,
                (None, None) => evaluator.clause(&part.node, scorer, by_field, within)?,
            };
            if let Some(clause) = clause {
                clauses.push((place, clause));
            }
        }
        clauses.sort_unstable_by_key(|&(place, _)| place);

        let deleted = &member.deleted;
        Ok(SegmentQuery {
            clauses: clauses.into_iter().map(|(_, clause)| clause).collect(),
            document_scores: self.document_scores(number)?,
            eligible: if deleted.docs.is_empty() { Eligible::All } else { Eligible::AllBut(&deleted.set) },
            documents: segment.documents(),
            arrivals: &segment.arrivals,
        })
    }

    /// The best `depth` documents, best first.
    pub(crate) fn retrieve(&self, depth: usize) -> Result<Vec<Hit>> {
        self.retrieve_among(self.filtered()?.as_ref(), depth)
    }

    /// The same, with `allowed` in place of what the filter allows.
    pub(crate) fn retrieve_among(&self, allowed: Option<&DocumentSet>, depth: usize) -> Result<Vec<Hit>> {
        let limits = self.limits(allowed)?;
        let hits = self.best_scored(allowed, &limits, depth)?;
        let may_lack_unscored = self.may_lack_unscored(&hits, depth)?;
        let Some(allowed) = allowed.filter(|_| may_lack_unscored) else { return Ok(hits) };
        self.best_of_segments(depth, |number, _| {
            let docs = allowed.0[number].to_vec();
            let query = self.in_segment(number, Some(&docs), &limits)?;
            let matches = query.best_of_all(docs, depth)?;
            Ok((query, Contenders::Scored(matches)))
        })
    }

    /// Whether a document that meets the filter, and matches no entry, could belong among `hits`.
    fn may_lack_unscored(&self, hits: &[Hit], depth: usize) -> Result<bool> {
        if !self.query.retrieves_unscored {
            return Ok(false);
        }
        let it_scores_zero = self.index.members().is_empty() || self.document_scores(0)?.is_empty();
        let are_all_better = hits.len() == depth && hits.last().is_none_or(|last| last.score > 0.0);
        Ok(self.is_exhaustive || !(it_scores_zero && are_all_better))
    }

    /// The best of the allowed documents that match an entry.
    fn best_scored(&self, allowed: Option<&DocumentSet>, limits: &Limits, depth: usize) -> Result<Vec<Hit>> {
        let count = allowed.map_or(u64::MAX, DocumentSet::len);
        let postings: u64 = self.scoring_parts().map(|part| part.node.sum(&Term::df)).sum();
        let are_few = count <= postings / EXACT_SCORING_COST && !self.is_exhaustive;
        // The postings of an operator are worked out for the allowed documents alone.
        let has_operators = self.scoring_parts().any(|part| !matches!(part.node, Node::Term { field: None, .. }));
        let is_listed = are_few || has_operators && count <= postings;
        self.best_of_segments(depth, |number, floor| {
            let allowed = allowed.map(|allowed| &allowed.0[number]);
            let docs = allowed.filter(|_| is_listed).map(|allowed| allowed.to_vec());
            let mut query = self.in_segment(number, docs.as_deref(), limits)?;
            if let Some(allowed) = allowed {
                query.eligible = Eligible::Only(allowed);
            }
            let contenders = match docs {
                Some(docs) if are_few => Contenders::Scored(query.best_among(docs, depth)?),
                _ if self.is_exhaustive => Contenders::Scored(query.exhaustive(depth, f64::NEG_INFINITY)?),
                _ => query.contenders(depth, floor)?,
            };
            Ok((query, contenders))
        })
    }

    /// Each segment's contenders raise the floor for the next. None is scored until the floor is as high as it gets.
    fn best_of_segments<'a>(
        &self,
        depth: usize,
        contenders_in: impl Fn(usize, f64) -> Result<(SegmentQuery<'a>, Contenders)>,
    ) -> Result<Vec<Hit>> {
        let members = self.index.members();
        let mut floor = ScoreFloor::new(depth);
        let mut waiting = Vec::with_capacity(members.len());
        for number in 0..members.len() {
            let (query, contenders) = contenders_in(number, floor.get())?;
            if members.len() > 1 && !self.is_exhaustive {
                contenders.raise(&mut floor);
            }
            waiting.push((query, contenders));
        }
        floor.tighten();
        let mut hits = Vec::new();
        for (member, (query, contenders)) in members.iter().zip(waiting) {
            let matches = query.settle(contenders, depth, floor.get())?;
            hits.extend(matches.into_iter().map(|found| Hit { doc: member.id(found.doc), score: found.score }));
        }
        keep_best_hits(self.index, &mut hits, depth)?;
        if let Some(best) = hits.first() {
            self.check_score(best.doc, best.score)?;
        }
        Ok(hits)
    }

    /// The score of each of some distinct documents, whether or not it meets the filter.
    pub(crate) fn score(&self, docs: &[DocId]) -> Result<Vec<f64>> {
        let groups: Vec<SegmentDocs> = by_segment(self.index, docs).collect();
        let mut within = None;
        if self.scoring_parts().any(|part| part.entry.among.is_some()) {
            let within = within.insert(DocumentSet::none(self.index));
            for group in &groups {
                within.0[group.number].extend(group.docs.iter().copied());
            }
        }
        let limits = self.limits(within.as_ref())?;
        let mut scores = vec![0.0; docs.len()];
        for group in groups {
            let (totals, _) = self.in_segment(group.number, Some(&group.docs), &limits)?.score(&group.docs)?;
            for (place, total) in group.places.into_iter().zip(totals) {
                self.check_score(docs[place], total)?;
                scores[place] = total;
            }
        }
        Ok(scores)
    }
}
