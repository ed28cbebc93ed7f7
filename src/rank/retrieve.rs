//! Matches a bound query in each segment, or scores given documents with it.

use super::bind::{BoundEntry, BoundQuery};
use super::inputs::Prior;
use super::{Hit, sort_hits};
use crate::error::Result;
use crate::index::{DocId, Index, SegmentReader};
use crate::matching::{DocumentScore, Evaluator, Node, SegmentQuery};
use crate::query::Requirement;
use crate::segment::lengths::Lengths;
use crate::segment::{DocSet, Segment};

/// The part of query likelihood that comes from smoothing: `constant - weight × ln(length + mu)`.
struct Smoothing<'a> {
    lengths: &'a Lengths,
    mu: f64,
    weight: f64,
    constant: f64,
}

impl Smoothing<'_> {
    fn at(&self, length: f64) -> f64 {
        self.constant - self.weight * (length + self.mu).ln()
    }
}

impl DocumentScore for Smoothing<'_> {
    fn add(&self, docs: &[u32], totals: &mut [f64]) -> Result<()> {
        let mut lengths = vec![0; docs.len()];
        self.lengths.gather(docs, &mut lengths)?;
        totals.iter_mut().zip(lengths).for_each(|(total, length)| *total += self.at(length.into()));
        Ok(())
    }

    fn limits(&self) -> (f64, f64) {
        (self.at(self.lengths.longest()), self.at(0.0))
    }
}

/// A prior, as one segment sees it.
struct SegmentPrior<'a>(&'a Prior, &'a SegmentReader);

impl DocumentScore for SegmentPrior<'_> {
    fn add(&self, docs: &[u32], totals: &mut [f64]) -> Result<()> {
        totals.iter_mut().zip(docs).for_each(|(total, &doc)| *total += self.0.of(self.1.id(doc)));
        Ok(())
    }

    fn limits(&self) -> (f64, f64) {
        self.0.limits()
    }
}

/// Some documents that lie in one segment.
pub(super) struct SegmentDocs<'a> {
    pub(super) segment: &'a Segment,
    pub(super) number: usize,
    /// Their numbers there, rising.
    pub(super) docs: Vec<u32>,
    /// Where each was among all the documents.
    pub(super) places: Vec<usize>,
}

/// Sorts distinct documents into their segments.
pub(super) fn by_segment<'a>(index: &'a Index, docs: &[DocId]) -> impl Iterator<Item = SegmentDocs<'a>> {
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

impl BoundQuery<'_> {
    pub(super) fn scoring_parts(&self) -> impl Iterator<Item = &BoundEntry<'_>> {
        self.parts.iter().filter(|part| part.scores)
    }

    fn nodes(&self, requirement: Requirement) -> impl Iterator<Item = &Node> {
        self.parts.iter().filter(move |part| part.entry.requirement == requirement).map(|part| &part.node)
    }

    fn task<'b>(&'b self, number: usize, within: Option<&[u32]>, prior: Option<&'b Prior>) -> Result<SegmentQuery<'b>> {
        let member = &self.index.members()[number];
        let segment = &*member.segment;
        let (mut evaluator, mut parts): (_, Vec<_>) =
            (Evaluator::new(segment, number), self.scoring_parts().enumerate().collect());
        // Windows over the same words are evaluated one after the other, and so share their positions.
        parts.sort_by_key(|(_, part)| {
            part.entry.operator.members().iter().take(2).map(ToString::to_string).collect::<Vec<_>>()
        });
        let mut clauses = Vec::with_capacity(parts.len());
        for (place, part) in parts {
            let among = part.among.as_ref().map(|sets| match within {
                Some(docs) => Vec::from_iter(docs.iter().copied().filter(|&doc| sets[number].contains(doc))),
                None => sets[number].iter().collect(),
            });
            let within = among.as_deref().or(within);
            clauses.extend(
                evaluator
                    .clause(&part.node, &*part.scorer, part.field_scorer.as_deref(), within)?
                    .map(|clause| (place, clause)),
            );
        }
        clauses.sort_unstable_by_key(|&(place, _)| place);

        let mut smoothings = Vec::<Smoothing>::new();
        for (part, likelihood) in self.scoring_parts().filter_map(|part| Some((part, part.likelihood?))) {
            let lengths = &segment.lengths[part.node.field().map_or(0, |field| 1 + field)];
            let weight = part.statistics.raw_weight;
            let smoothing = match smoothings.iter().position(|other| std::ptr::eq(other.lengths, lengths)) {
                Some(same) => &mut smoothings[same],
                None => smoothings.push_mut(Smoothing { lengths, mu: likelihood.mu, weight: 0.0, constant: 0.0 }),
            };
            smoothing.weight += weight;
            smoothing.constant += weight * likelihood.pseudo_count(&part.statistics).ln();
        }
        let mut document_scores: Vec<Box<dyn DocumentScore>> =
            smoothings.into_iter().map(|smoothing| Box::new(smoothing) as _).collect();
        document_scores.extend(prior.map(|prior| Box::new(SegmentPrior(prior, member)) as _));
        Ok(SegmentQuery {
            clauses: clauses.into_iter().map(|(_, clause)| clause).collect(),
            document_scores,
            excluded: Vec::new(),
            hidden: (!member.deleted.docs.is_empty()).then_some(&member.deleted.set),
            documents: segment.documents(),
        })
    }

    /// The best `depth` documents that meet the requirements, best first.
    /// Each segment's set in `hidden`, if it has one, takes the place of its deleted documents.
    pub(crate) fn retrieve(
        &self,
        depth: usize,
        exhaustive: bool,
        prior: Option<&Prior>,
        hidden: &[DocSet],
    ) -> Result<Vec<Hit>> {
        let mut hits = Vec::new();
        for (number, member) in self.index.members().iter().enumerate().filter(|_| !self.is_hopeless) {
            let mut evaluator = Evaluator::new(&member.segment, number);
            let mut required = self.nodes(Requirement::Required).collect::<Vec<_>>();
            required.sort_by_key(|node| (!node.members().is_empty(), node.sum(&crate::index::Term::df)));
            let mut allowed: Option<Vec<u32>> = None;
            for node in required {
                allowed = Some(evaluator.matches(node, allowed.as_deref())?);
            }
            let mut task = self.task(number, allowed.as_deref(), prior)?;
            for node in self.nodes(Requirement::Forbidden) {
                task.excluded.append(&mut evaluator.matches(node, allowed.as_deref())?);
            }
            task.excluded.sort();
            task.hidden = hidden.get(number).or(task.hidden);
            let best = match allowed {
                Some(docs) => task.best_among(docs, depth)?,
                None if exhaustive => task.exhaustive(depth)?,
                None => task.pruned(depth)?,
            };
            hits.extend(best.into_iter().map(|found| Hit { doc: member.id(found.doc), score: found.score }));
            if number > 0 {
                sort_hits(self.index, &mut hits)?;
                hits.truncate(depth);
            }
        }
        Ok(hits)
    }

    /// The score of each of some distinct documents, whether or not it meets the requirements.
    pub(crate) fn score(&self, docs: &[DocId], prior: Option<&Prior>) -> Result<Vec<f64>> {
        let mut scores = vec![0.0; docs.len()];
        for group in by_segment(self.index, docs) {
            let (totals, _) = self.task(group.number, Some(&group.docs), prior)?.score(&group.docs)?;
            group.places.into_iter().zip(totals).for_each(|(place, total)| scores[place] = total);
        }
        Ok(scores)
    }
}
