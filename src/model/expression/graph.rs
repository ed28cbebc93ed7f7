//! A formula as steps, each of which uses only earlier ones. What is written twice is one step.

use foldhash::HashMap;

use super::operation::{Operand, Operation};
use crate::model::Statistics;

/// A number that the engine gives. Some are of the whole document, or else of the field with this number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Variable {
    Tf(Option<usize>),
    Length(Option<usize>),
    MeanLength(Option<usize>),
    Cf(Option<usize>),
    Tokens(Option<usize>),
    Df,
    Documents,
    Weight,
    QueryLength,
    LargestWeight,
}

impl Variable {
    pub(super) const NAMED: [(&str, Self); 10] = [
        ("tf", Self::Tf(None)),
        ("dl", Self::Length(None)),
        ("avgdl", Self::MeanLength(None)),
        ("df", Self::Df),
        ("cf", Self::Cf(None)),
        ("N", Self::Documents),
        ("tokens", Self::Tokens(None)),
        ("qtf", Self::Weight),
        ("qlen", Self::QueryLength),
        ("qmax", Self::LargestWeight),
    ];

    /// The same in one field, if fields have it.
    pub(super) fn in_field(self, field: usize) -> Option<Self> {
        Some(match self {
            Self::Tf(_) => Self::Tf(Some(field)),
            Self::Length(_) => Self::Length(Some(field)),
            Self::MeanLength(_) => Self::MeanLength(Some(field)),
            Self::Cf(_) => Self::Cf(Some(field)),
            Self::Tokens(_) => Self::Tokens(Some(field)),
            _ => return None,
        })
    }

    pub(super) fn field(self) -> Option<usize> {
        match self {
            Self::Tf(field) | Self::Length(field) | Self::MeanLength(field) | Self::Cf(field) | Self::Tokens(field) => {
                field
            }
            _ => None,
        }
    }

    pub(super) fn name(self, fields: &[String]) -> String {
        let is_this = |plain: Self| self.field().map_or(Some(plain), |field| plain.in_field(field)) == Some(self);
        let plain = Self::NAMED.iter().find(|(_, plain)| is_this(*plain)).map_or("", |(name, _)| name);
        self.field().map_or(plain.into(), |field| format!("{plain}.{}", fields[field].to_lowercase()))
    }

    /// It is NaN if it depends on the document, or on a field that `fields` lacks.
    pub(super) fn value(self, term: &Statistics, fields: &[Statistics]) -> f64 {
        let Some(own) = self.field().map_or(Some(term), |field| fields.get(field)) else { return f64::NAN };
        match self {
            Self::Tf(_) | Self::Length(_) => f64::NAN,
            Self::MeanLength(_) => own.mean_length,
            Self::Cf(_) => own.cf,
            Self::Tokens(_) => own.tokens,
            Self::Df => own.df,
            Self::Documents => own.documents,
            Self::Weight => own.raw_weight,
            Self::QueryLength => own.query_length,
            Self::LargestWeight => own.largest_weight,
        }
    }

    pub(super) fn needs(self) -> Needs {
        Needs {
            document: matches!(self, Self::Tf(_) | Self::Length(_)),
            query: matches!(self, Self::Cf(_) | Self::Df | Self::Weight | Self::QueryLength | Self::LargestWeight),
            term: matches!(self, Self::Tf(_) | Self::Cf(_) | Self::Df | Self::Weight),
            fields: self.field().is_some(),
        }
    }
}

/// What a value depends on, besides the collection.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Needs {
    pub(super) document: bool,
    /// The statistics of the query, or of one of its terms.
    pub(super) query: bool,
    /// Anything about one term.
    pub(super) term: bool,
    pub(super) fields: bool,
}

impl Needs {
    fn and(self, other: Self) -> Self {
        Self {
            document: self.document | other.document,
            query: self.query | other.query,
            term: self.term | other.term,
            fields: self.fields | other.fields,
        }
    }
}

/// The place of a step among the others.
pub(super) type StepId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Step {
    /// The bits of a constant.
    Number(u64),
    Variable(Variable),
    Apply(Operation, [StepId; 2]),
    /// A condition, and the values where it holds and where it does not.
    Choose([StepId; 3]),
}

impl Step {
    pub(super) fn operands(&self) -> &[StepId] {
        match self {
            Self::Number(_) | Self::Variable(_) => &[],
            Self::Apply(_, operands) => operands,
            Self::Choose(operands) => operands,
        }
    }

    fn renumbered(self, new: &[StepId]) -> Self {
        match self {
            Self::Number(_) | Self::Variable(_) => self,
            Self::Apply(operation, operands) => Self::Apply(operation, operands.map(|old| new[old])),
            Self::Choose(operands) => Self::Choose(operands.map(|old| new[old])),
        }
    }

    /// The plain definition, given the values of the steps before.
    #[inline]
    pub(super) fn value(self, earlier: &[f64], variable: impl Fn(Variable) -> f64) -> f64 {
        match self {
            Self::Number(bits) => f64::from_bits(bits),
            Self::Variable(own) => variable(own),
            Self::Apply(operation, [a, b]) => f64::apply(operation, earlier[a], earlier[b]),
            Self::Choose([condition, yes, no]) => f64::choose(earlier[condition], earlier[yes], earlier[no]),
        }
    }
}

#[derive(Default)]
pub(super) struct StepGraph {
    pub(super) steps: Vec<Step>,
    pub(super) needs: Vec<Needs>,
    ids: HashMap<Step, StepId>,
}

/// The steps that one value takes. It is that of the last.
pub(super) struct StepList {
    pub(super) steps: Vec<Step>,
    /// So many come first, and are the same for every document.
    pub(super) fixed: usize,
    pub(super) needs: Needs,
}

impl StepGraph {
    pub(super) fn add(&mut self, step: Step) -> StepId {
        if let Some(&known) = self.ids.get(&step) {
            return known;
        }
        let own = if let Step::Variable(variable) = step { variable.needs() } else { Needs::default() };
        self.needs.push(step.operands().iter().fold(own, |needs, &operand| needs.and(self.needs[operand])));
        self.steps.push(step);
        self.ids.insert(step, self.steps.len() - 1);
        self.steps.len() - 1
    }

    pub(super) fn number(&mut self, value: f64) -> StepId {
        self.add(Step::Number(value.to_bits()))
    }

    pub(super) fn unary(&mut self, operation: Operation, operand: StepId) -> StepId {
        self.add(Step::Apply(operation, [operand; 2]))
    }

    pub(super) fn binary(&mut self, operation: Operation, a: StepId, b: StepId) -> StepId {
        // A square is quicker than a power, and its interval is known not to be negative.
        let is_square = operation == Operation::Power && self.steps[b] == Step::Number(2f64.to_bits());
        if is_square || operation == Operation::Multiply && a == b {
            return self.unary(Operation::Square, a);
        }
        self.add(Step::Apply(operation, [a, b]))
    }

    /// The same value, where every frequency is 0.
    pub(super) fn without_occurrences(&mut self, root: StepId) -> StepId {
        let mut new = Vec::new();
        for old in 0..=root {
            new.push(match self.steps[old] {
                Step::Variable(Variable::Tf(_)) => self.number(0.0),
                step => self.add(step.renumbered(&new)),
            });
        }
        new[root]
    }

    pub(super) fn list(&self, root: StepId) -> StepList {
        let mut is_used = vec![false; root + 1];
        is_used[root] = true;
        for id in (0..=root).rev() {
            for &operand in self.steps[id].operands() {
                is_used[operand] |= is_used[id];
            }
        }
        let mut order: Vec<StepId> = (0..=root).filter(|&id| is_used[id]).collect();
        order.sort_by_key(|&id| self.needs[id].document);
        let mut new = vec![0; root + 1];
        for (place, &id) in order.iter().enumerate() {
            new[id] = place;
        }
        StepList {
            steps: order.iter().map(|&id| self.steps[id].renumbered(&new)).collect(),
            fixed: order.partition_point(|&id| !self.needs[id].document),
            needs: self.needs[root],
        }
    }
}
