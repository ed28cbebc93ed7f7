//! Finds whether a score is a factor for the term times a shape that all terms share, as BM25 is.
//!
//! The shape's bounds are then worked out once, and not for each term. Scores still come from the formula as it is typed.

use std::sync::Arc;

use super::graph::{Step, StepGraph, StepId, StepList, Variable};
use super::operation::Operation;
use super::program::TermProgram;
use crate::model::{BoundRow, Interval, ScoreForm, Scorer, Statistics};
use crate::simd::Simd;

/// So many moderate factors cannot overflow.
const MOST_FACTORS: usize = 12;
/// A formula that names the frequency twice is overstated by about one part in so many.
const PIECES_PER_OCTAVE: f64 = 32.0;

pub(super) struct Factors {
    of_term: Arc<StepList>,
    /// With none, the shape is the frequency.
    shape: Option<Arc<StepList>>,
    /// It tells this shape from any other.
    name: Arc<str>,
}

/// The operands of a product, each with whether it multiplies or divides. `None` if they are too many.
fn operands(graph: &StepGraph, root: StepId) -> Option<Vec<(Operation, StepId)>> {
    let mut found = Vec::new();
    let mut waiting = vec![(true, root)];
    while let Some((multiplies, id)) = waiting.pop() {
        let is_mixed = graph.needs[id].document && graph.needs[id].query;
        match graph.steps[id] {
            Step::Apply(Operation::Multiply, [a, b]) if is_mixed => waiting.extend([(multiplies, a), (multiplies, b)]),
            Step::Apply(Operation::Divide, [a, b]) if is_mixed => waiting.extend([(multiplies, a), (!multiplies, b)]),
            _ if is_mixed => return None,
            _ => found.push((if multiplies { Operation::Multiply } else { Operation::Divide }, id)),
        }
        if found.len() + waiting.len() > MOST_FACTORS {
            return None;
        }
    }
    Some(found)
}

fn product(graph: &mut StepGraph, operands: &[(Operation, StepId)]) -> Arc<StepList> {
    let mut product = graph.number(1.0);
    for &(operation, operand) in operands {
        let operand = graph.unary(Operation::Moderate, operand);
        product = graph.binary(operation, product, operand);
    }
    let product = graph.unary(Operation::Moderate, product);
    Arc::new(graph.list(product))
}

impl Factors {
    pub(super) fn of(graph: &mut StepGraph, root: StepId) -> Option<Self> {
        if graph.needs[root].fields {
            return None;
        }
        let (of_shape, of_term): (Vec<_>, Vec<_>) =
            operands(graph, root)?.into_iter().partition(|&(_, id)| graph.needs[id].document);
        let is_linear = matches!(of_shape[..], [(Operation::Multiply, id)] if graph.steps[id] == Step::Variable(Variable::Tf(None)));
        let shape = (!is_linear).then(|| product(graph, &of_shape));
        let name = shape.as_ref().map_or(String::new(), |shape| format!("{:?}", shape.steps));
        Some(Self { of_term: product(graph, &of_term), shape, name: name.into() })
    }

    pub(super) fn for_term(&self, term: &Statistics) -> Option<TermFactors> {
        let factor = TermProgram::new(&self.of_term, term, &[]).constant().filter(|factor| factor.is_finite())?;
        let shape = self.shape.as_ref().map(|shape| SharedShape(TermProgram::new(shape, term, &[])));
        Some(TermFactors {
            factor,
            shape,
            name: Arc::clone(&self.name),
            collection: [term.documents, term.tokens, term.mean_length],
        })
    }
}

pub(super) struct TermFactors {
    factor: f64,
    shape: Option<SharedShape>,
    name: Arc<str>,
    collection: [f64; 3],
}

impl TermFactors {
    pub(super) fn form(&self) -> ScoreForm<'_> {
        match &self.shape {
            Some(shape) => ScoreForm::Scaled { shape, key: (&self.name, self.collection), factor: self.factor },
            None => ScoreForm::PerOccurrence(self.factor),
        }
    }
}

struct SharedShape(TermProgram);

impl Scorer for SharedShape {
    fn raw_score(&self, tf: u32, length: u32) -> f64 {
        self.0.raw_score(tf, length)
    }

    fn widen(&self, simd: Simd, tf: Interval, lengths: &BoundRow, first_class: usize, bounds: &mut BoundRow) {
        let mut first = tf.low;
        while first <= tf.high {
            let last = (first + (first / PIECES_PER_OCTAVE).floor()).min(tf.high);
            Scorer::widen(&self.0, simd, Interval::new(first, last), lengths, first_class, bounds);
            first = last + 1.0;
        }
    }
}
