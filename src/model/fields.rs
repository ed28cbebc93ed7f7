//! What field models have in common, and `SingleFieldModel`.

use super::{MODELS, Model, Scorer, Statistics, call};
use crate::config::Properties;
use crate::error::{Error, Result, excerpt};
use crate::simd::Simd;

/// The score of one query term, from its frequency in each field and the fields' lengths.
pub trait FieldScorer: Send + Sync {
    /// Writes a finite score for each document. `tfs` and `lengths` have a column for each field.
    fn score_each(&self, simd: Simd, tfs: &[Vec<u32>], lengths: &[Vec<u32>], scores: &mut [f64]);

    /// Limits on every score, given the highest frequency and each field's greatest length, if any are known.
    fn limits(&self, _max_tf: u32, _longest: &[f64]) -> Option<(f64, f64)> {
        None
    }
}

/// A plain model that sees only some fields.
struct Restricted {
    fields: Vec<usize>,
    inner: Box<dyn Scorer>,
}

impl FieldScorer for Restricted {
    fn score_each(&self, _: Simd, tfs: &[Vec<u32>], lengths: &[Vec<u32>], scores: &mut [f64]) {
        for (row, score) in scores.iter_mut().enumerate() {
            let sum = |columns: &[Vec<u32>]| {
                self.fields.iter().fold(0u32, |sum, &field| sum.saturating_add(columns[field][row]))
            };
            *score = if sum(tfs) == 0 { 0.0 } else { self.inner.score(sum(tfs), sum(lengths)) };
        }
    }
}

/// `SingleFieldModel(model,field,...)`.
pub(super) fn single_field(arguments: &[&str], properties: &Properties, field_count: usize) -> Result<Model> {
    let [name, numbers @ ..] = arguments else { return Err(usage()) };
    let number = |text: &&str| {
        let problem = || {
            format!(
                "SingleFieldModel: '{}' is not a field's number; the index has fields 0 to {}",
                excerpt(text),
                field_count - 1
            )
        };
        text.parse().ok().filter(|&field| field < field_count).ok_or_else(|| Error::invalid(problem()))
    };
    let fields: Vec<usize> = numbers.iter().map(number).collect::<Result<_>>()?;
    let is_plain = call(name).0 == "DFRWeightingModel" || MODELS.iter().any(|model| model.0 == call(name).0);
    if fields.is_empty() || !is_plain {
        return Err(usage());
    }
    let inner = Model::named(name, properties)?;
    if inner.likelihood.is_some() {
        return Err(Error::invalid("SingleFieldModel cannot hold QL, which scores whole documents; use DirichletLM"));
    }
    Ok(inner.clone().by_field(move |term, by_field| {
        let sum = |part: fn(&Statistics) -> f64| fields.iter().map(|&field| part(&by_field[field])).sum();
        Restricted {
            inner: inner.scorer(&term.in_fields(sum(|field| field.tokens), sum(|field| field.cf))),
            fields: fields.clone(),
        }
    }))
}

fn usage() -> Error {
    Error::invalid("SingleFieldModel takes a plain model and field numbers, as in SingleFieldModel(BM25,0)")
}
