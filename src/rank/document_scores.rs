//! The parts of a score that need no posting: smoothing, a formula's other parts, bonuses, and a prior.

use super::{BoundQuery, Prior};
use crate::error::Result;
use crate::index::SegmentReader;
use crate::matching::DocumentScore;
use crate::model::expression::TermProgram;
use crate::model::{BoundRow, Statistics};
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
        for (total, length) in totals.iter_mut().zip(self.lengths.of(docs)?) {
            *total += self.at(length.into());
        }
        Ok(())
    }

    fn limits(&self) -> (f64, f64) {
        (self.at(self.lengths.longest()), self.at(0.0))
    }
}

/// What a formula gives each document, or gives for one term that a document lacks.
struct FormulaPart<'a> {
    program: TermProgram,
    lengths: &'a Lengths,
    segment: &'a Segment,
}

impl DocumentScore for FormulaPart<'_> {
    fn add(&self, docs: &[u32], totals: &mut [f64]) -> Result<()> {
        let fields = if self.program.needs_fields() { &self.segment.lengths[1..] } else { &[] };
        let by_field = fields.iter().map(|column| column.of(docs)).collect::<Result<Vec<_>>>()?;
        let mut values = vec![0.0; docs.len()];
        self.program.of_lengths(&self.lengths.of(docs)?, &by_field, &mut values);
        for (total, value) in totals.iter_mut().zip(values) {
            *total += value;
        }
        Ok(())
    }

    fn limits(&self) -> (f64, f64) {
        let longest: Vec<f64> = self.segment.lengths[1..].iter().map(Lengths::longest).collect();
        let (low, high) = self.program.limits_over(&self.lengths.class_limits, self.lengths.class_count, 0, &longest);
        if std::ptr::eq(self.lengths, &self.segment.lengths[0]) {
            return (low, high);
        }
        // A document that has postings may still have an empty field, and that is in no class.
        let empty = self.program.limits_over(&BoundRow { low: [0.0; _], high: [0.0; _] }, 1, 0, &longest);
        (low.min(empty.0), high.max(empty.1))
    }
}

/// A prior, as one segment sees it.
struct SegmentPrior<'a> {
    prior: &'a Prior,
    member: &'a SegmentReader,
}

impl DocumentScore for SegmentPrior<'_> {
    fn add(&self, docs: &[u32], totals: &mut [f64]) -> Result<()> {
        for (total, &doc) in totals.iter_mut().zip(docs) {
            *total += self.prior.of(self.member.id(doc));
        }
        Ok(())
    }

    fn limits(&self) -> (f64, f64) {
        self.prior.limits()
    }
}

/// What a clause that is not text adds to the documents that it matches.
struct SegmentBonus<'a>(&'a DocSet, f64);

impl DocumentScore for SegmentBonus<'_> {
    fn add(&self, docs: &[u32], totals: &mut [f64]) -> Result<()> {
        for (total, _) in totals.iter_mut().zip(docs).filter(|&(_, &doc)| self.0.contains(doc)) {
            *total += self.1;
        }
        Ok(())
    }

    fn limits(&self) -> (f64, f64) {
        (0.0, self.1)
    }
}

impl BoundQuery<'_> {
    fn smoothings<'a>(&self, segment: &'a Segment) -> Result<Vec<Smoothing<'a>>> {
        let mut smoothings = Vec::<Smoothing>::new();
        for (part, likelihood) in self.scoring_parts().filter_map(|part| Some((part, part.likelihood?))) {
            let lengths = part.node.lengths_in(segment)?;
            let Statistics { raw_weight: weight, .. } = part.statistics;
            let smoothing = match smoothings.iter().position(|other| std::ptr::eq(other.lengths, lengths)) {
                Some(same) => &mut smoothings[same],
                None => smoothings.push_mut(Smoothing { lengths, mu: likelihood.mu, weight: 0.0, constant: 0.0 }),
            };
            smoothing.weight += weight;
            smoothing.constant += weight * likelihood.pseudo_count(&part.statistics).ln();
        }
        Ok(smoothings)
    }

    fn formula_parts<'a>(&self, segment: &'a Segment) -> Result<Vec<FormulaPart<'a>>> {
        let mut found = Vec::new();
        for part in self.scoring_parts() {
            if let Some(program) = part.expression.as_ref().and_then(|own| own.absent()) {
                found.push(FormulaPart { program, lengths: part.node.lengths_in(segment)?, segment });
            }
        }
        if let Some(program) = self.document_part.as_ref().and_then(|own| own.document()) {
            found.push(FormulaPart { program, lengths: &segment.lengths[0], segment });
        }
        Ok(found)
    }

    /// Those of the segment with this number.
    pub(super) fn document_scores<'a>(&'a self, number: usize) -> Result<Vec<Box<dyn DocumentScore + 'a>>> {
        let member = &self.index.members()[number];
        let mut all = Vec::<Box<dyn DocumentScore>>::new();
        all.extend(self.smoothings(&member.segment)?.into_iter().map(|own| Box::new(own) as _));
        all.extend(self.formula_parts(&member.segment)?.into_iter().map(|own| Box::new(own) as _));
        all.extend(self.bonuses.iter().map(|(docs, score)| Box::new(SegmentBonus(&docs.0[number], *score)) as _));
        all.extend(self.prior.map(|prior| Box::new(SegmentPrior { prior, member }) as _));
        Ok(all)
    }

    /// Adds those parts, apart from a prior, to the scores of passages of these lengths.
    pub(crate) fn add_for_lengths(&self, segment: &Segment, lengths: &[u32], totals: &mut [f64]) -> Result<()> {
        for smoothing in self.smoothings(segment)? {
            for (total, &length) in totals.iter_mut().zip(lengths) {
                *total += smoothing.at(length.into());
            }
        }
        let mut values = vec![0.0; lengths.len()];
        for part in self.formula_parts(segment)? {
            part.program.of_lengths(lengths, &[], &mut values);
            for (total, value) in totals.iter_mut().zip(&values) {
                *total += value;
            }
        }
        Ok(())
    }
}
