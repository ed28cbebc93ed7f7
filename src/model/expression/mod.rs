//! Models that are typed as formulas.
//!
//! The text becomes steps (`parser`, `graph`). `program` runs them on numbers for scores, and on intervals for bounds, so
//! any formula is pruned as safely as a built-in model.

mod factors;
mod fault;
mod graph;
mod lexer;
mod operation;
mod parser;
mod program;
mod scorers;

use std::sync::Arc;

use factors::Factors;
pub(crate) use fault::DocumentCounts;
use graph::StepList;
use operation::Operation;
pub(crate) use parser::ParameterValues;
pub(crate) use program::{NO_SCORE, TermProgram, proper_or_none};
use scorers::Factored;

use super::{Model, Statistics};
use crate::error::{Error, Result};

/// A formula with its parameters set.
pub(crate) struct Expression {
    /// What a term adds to a document that holds it.
    present: Arc<StepList>,
    absent: Option<Arc<StepList>>,
    /// The first less the second. Every document is given the second, so only postings need be read.
    gain: Arc<StepList>,
    document: Option<Arc<StepList>>,
    fields: Vec<String>,
}

/// A formula for one query term.
pub(crate) struct TermExpression {
    expression: Arc<Expression>,
    term: Statistics,
    fields: Vec<Statistics>,
}

/// The model that `text` describes, for an index with these fields.
pub(crate) fn model(text: &str, fields: &[String], parameters: ParameterValues) -> Result<Model> {
    let parser::ParsedFormula { mut graph, score, absent, document, log_base } =
        parser::parse(text, fields, parameters)?;
    let absent = absent.map(|absent| graph.without_occurrences(absent));
    let gain = absent.map_or(score, |absent| graph.binary(Operation::Subtract, score, absent));
    let factors = Factors::of(&mut graph, gain);
    let list = |root| Arc::new(graph.list(root));
    let log_base =
        log_base.and_then(|root| TermProgram::new(&list(root), &Statistics::new(1.0, 1.0, 1.0, 1.0), &[]).constant());
    if log_base.is_some_and(|base| !(base > 1.0 && base.is_finite())) {
        return Err(Error::invalid("logbase must be above 1, as 2 and exp(1) are"));
    }
    let gain = list(gain);
    let expression = Expression {
        present: list(score),
        absent: absent.map(list),
        gain: Arc::clone(&gain),
        document: document.map(list),
        fields: fields.into(),
    };
    let by_field = gain.needs.fields.then(|| Arc::clone(&gain));
    let mut model = Model::of_scorer(move |term| {
        Factored(TermProgram::new(&gain, term, &[]), factors.as_ref().and_then(|factors| factors.for_term(term)))
    });
    if let Some(gain) = by_field {
        model = model.by_field(move |term, fields| TermProgram::new(&gain, term, fields));
    }
    Ok(Model { expression: Some(Arc::new(expression)), log_base, ..model })
}

impl Expression {
    pub(crate) fn has_document_part(&self) -> bool {
        self.document.is_some()
    }

    /// Whether a document that holds none of the terms may have a score.
    pub(super) fn scores_every_document(&self) -> bool {
        self.absent.is_some() || self.document.is_some()
    }

    pub(crate) fn needs_fields(&self) -> bool {
        [&self.gain].into_iter().chain(&self.document).any(|list| list.needs.fields)
    }

    pub(crate) fn for_term(
        self: &Arc<Self>,
        term: &Statistics,
        fields: impl FnOnce() -> Vec<Statistics>,
    ) -> TermExpression {
        TermExpression {
            expression: Arc::clone(self),
            term: *term,
            fields: if self.needs_fields() { fields() } else { Vec::new() },
        }
    }
}

impl TermExpression {
    fn program(&self, list: &Arc<StepList>) -> TermProgram {
        TermProgram::new(list, &self.term, &self.fields)
    }

    /// What the term adds to a document that lacks it.
    pub(crate) fn absent(&self) -> Option<TermProgram> {
        self.expression.absent.as_ref().map(|list| self.program(list))
    }

    /// What each document is given once. It uses nothing that is the term's own.
    pub(crate) fn document(&self) -> Option<TermProgram> {
        self.expression.document.as_ref().map(|list| self.program(list))
    }

    /// The plain twin of its scorer.
    #[cfg(test)]
    pub(crate) fn step_by_step(&self, tf: u32, length: u32) -> f64 {
        let count = |variable| Some(if variable == graph::Variable::Tf(None) { tf } else { length });
        self.program(&self.expression.gain).trace(count).last().copied().map_or(NO_SCORE, proper_or_none)
    }

    /// What is wrong with the term's part of a score, if anything is.
    pub(crate) fn term_fault(&self, counts: &DocumentCounts) -> Option<String> {
        let Expression { present, absent, gain, fields, .. } = &*self.expression;
        let if_held = |list| Some(list).filter(|_| counts.tf > 0);
        let mut lists = [if_held(present), absent.as_ref(), if_held(gain)].into_iter().flatten();
        lists.find_map(|list| self.program(list).fault(counts, fields))
    }

    pub(crate) fn document_fault(&self, counts: &DocumentCounts) -> Option<String> {
        self.document()?.fault(counts, &self.expression.fields)
    }
}
