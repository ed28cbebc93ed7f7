//! RM3 (Abdul-Jaleel and others, TREC 2004) and Rocchio's method (1971), which both mix the query
//! with a mean of document vectors.

use std::collections::{BTreeMap, HashMap};

use super::{Candidate, Example, Pooled, pool};
use crate::query::Entry;

/// Scales the weights so that `size` becomes `share`. Here, repeats count for every model.
fn rescale(entries: &mut [Entry], size: f64, share: f64) {
    for entry in entries {
        entry.weight = if size > 0.0 { share * entry.weight / size } else { 0.0 };
        entry.emphasis = entry.weight;
    }
}

/// Lavrenko and Croft's P(w|R), up to a factor: each term's share of each document, weighted by that
/// document's likelihood. Scores that are not logarithms of probabilities stand in for it as they are.
pub(super) fn relevance_model<'a>(
    examples: &'a [Example],
    log_base: Option<f64>,
    is_eligible: &dyn Fn(&str, usize) -> bool,
) -> Vec<Candidate<'a>> {
    let best = examples.iter().map(|example| example.score).fold(f64::NEG_INFINITY, f64::max);
    let per_token = |example: &Example| {
        let likelihood = match log_base {
            Some(base) => base.powf(example.score - best),
            None if best > 0.0 => example.score.max(0.0),
            None => 1.0,
        };
        likelihood / example.terms.iter().map(|(_, tf)| f64::from(*tf)).sum::<f64>()
    };
    let per_token: Vec<f64> = examples.iter().map(per_token).collect();
    let pooled = pool(examples, |example, tf| tf * per_token[example]).into_iter();
    pooled
        .filter(|(term, own)| is_eligible(term, own.documents))
        .map(|(term, own)| Candidate { term, weight: own.sum })
        .collect()
}

/// Makes the query's weights sum to `lambda`, and those of the chosen terms to the rest of 1.
pub(super) fn interpolate(lambda: f64, entries: &mut [Entry], chosen: &mut [Candidate]) {
    let total: f64 = chosen.iter().map(|candidate| candidate.weight).sum();
    for candidate in chosen.iter_mut() {
        candidate.weight *= (1.0 - lambda) / total;
    }
    rescale(entries, entries.iter().map(|entry| entry.weight).sum(), if chosen.is_empty() { 1.0 } else { lambda });
}

#[derive(Clone, Copy)]
pub(super) struct Rocchio {
    pub(super) alpha: f64,
    pub(super) beta: f64,
    pub(super) gamma: f64,
}

/// `weight` times the mean of the examples' vectors of frequencies, each of length 1.
fn centroid(examples: &[Example], weight: f64) -> BTreeMap<&str, Pooled> {
    let norms: Vec<f64> = examples
        .iter()
        .map(|example| example.terms.iter().map(|(_, tf)| f64::from(*tf).powi(2)).sum::<f64>().sqrt())
        .collect();
    pool(examples, |example, tf| weight * tf / norms[example] / examples.len() as f64)
}

impl Rocchio {
    /// Gives the query's own words their final weights, and returns the other terms with theirs.
    pub(super) fn move_query<'a>(
        self,
        entries: &mut [Entry],
        words: &HashMap<String, usize>,
        relevant: &'a [Example],
        irrelevant: &[Example],
        is_eligible: &dyn Fn(&str, usize) -> bool,
    ) -> Vec<Candidate<'a>> {
        rescale(entries, entries.iter().map(|entry| entry.weight.powi(2)).sum::<f64>().sqrt(), self.alpha);
        let towards = centroid(relevant, self.beta);
        let away = centroid(irrelevant, self.gamma);
        let shift =
            |term: &str| towards.get(term).map_or(0.0, |own| own.sum) - away.get(term).map_or(0.0, |own| own.sum);
        for (word, &place) in words {
            let weight = (entries[place].weight + shift(word)).max(0.0);
            entries[place].weight = weight;
            entries[place].emphasis = weight;
        }
        let new = towards.iter().filter(|&(&term, own)| !words.contains_key(term) && is_eligible(term, own.documents));
        new.map(|(&term, _)| Candidate { term, weight: shift(term) }).collect()
    }
}
