//! Query expansion from the best documents of a first ranking, or from judged ones.

pub(crate) mod divergence;
pub(crate) mod vectors;

use std::collections::{BTreeMap, HashMap};

pub(crate) use vectors::Rocchio;

use super::SearchRequest;
use super::prepare::{addition, retrieves};
use crate::error::Result;
use crate::index::{DocId, Index};
use crate::query::{Entry, Operator};

/// One document to learn from.
struct Example {
    /// Its terms with their frequencies.
    terms: Vec<(String, u32)>,
    /// Its score in the first ranking, or 1 if it was judged.
    score: f64,
}

impl Example {
    fn read(index: &Index, doc: DocId, score: f64) -> Result<Self> {
        Ok(Self { terms: index.document_terms(doc)?, score })
    }
}

/// A term that could join the query.
struct Candidate<'a> {
    term: &'a str,
    weight: f64,
}

#[derive(Clone, Copy)]
pub(crate) enum Expansion {
    /// With no `beta`, it is parameter-free.
    Divergence {
        weighting: divergence::Weighting,
        beta: Option<f64>,
    },
    /// `lambda` is the query's share.
    Rm3 {
        lambda: f64,
    },
    Rocchio(Rocchio),
}

#[derive(Clone)]
pub(crate) struct Feedback {
    pub(crate) expansion: Expansion,
    /// How many documents of the first ranking to use, or `None` to use judgments.
    pub(crate) documents: Option<usize>,
    pub(crate) terms: usize,
    /// In how many of those documents a new term must be.
    pub(crate) min_documents: usize,
}

/// The place of the first entry for each plain, retrieving word.
fn query_words(entries: &[Entry]) -> HashMap<String, usize> {
    let retrieves = retrieves(entries);
    let words = entries.iter().enumerate().rev().filter(|(_, entry)| retrieves(entry));
    words
        .filter_map(|(place, entry)| {
            if let Operator::Word { text, field: None } = &entry.operator { Some((text.clone(), place)) } else { None }
        })
        .collect()
}

/// Each term's sum of `value` over the examples, and how many of them hold it.
fn pool(examples: &[Example], value: impl Fn(usize, f64) -> f64) -> BTreeMap<&str, (f64, usize)> {
    let mut sums = BTreeMap::<&str, (f64, usize)>::new();
    for (number, example) in examples.iter().enumerate() {
        for (term, tf) in &example.terms {
            let sum = sums.entry(term).or_default();
            *sum = (sum.0 + value(number, f64::from(*tf)), sum.1 + 1);
        }
    }
    sums
}

impl Feedback {
    /// Terrier's suffix for the run's name, which names none of Terrier's own models.
    pub(crate) fn label(&self) -> String {
        let method = match self.expansion {
            Expansion::Divergence { .. } => "",
            Expansion::Rm3 { .. } => "_RM3",
            Expansion::Rocchio(_) => "_Rocchio",
        };
        format!("{method}_{}_t_{}", self.documents.map_or("qrels".into(), |count| format!("d_{count}")), self.terms)
    }

    /// The request's entries, expanded.
    pub(crate) fn expand(&self, request: &SearchRequest) -> Result<Vec<Entry>> {
        let index = request.index;
        let mut entries = request.entries.clone();
        let judged = request.settings.judged.as_ref().map_or(Ok(&[][..]), |judged| judged.get(request.topic))?;
        let graded = |wanted: fn(i32) -> bool| {
            judged
                .iter()
                .filter(|(_, grade)| wanted(*grade))
                .map(|&(doc, _)| Example::read(index, doc, 1.0))
                .collect::<Result<Vec<_>>>()
        };
        let mut examples = match self.documents {
            Some(count) => request
                .given
                .map_or_else(|| request.rank(count), |given| Ok(given.into()))?
                .iter()
                .take(count)
                .map(|hit| Example::read(index, hit.doc, hit.score))
                .collect::<Result<_>>()?,
            None => graded(|grade| grade > 0)?,
        };
        examples.retain(|example| !example.terms.is_empty());
        if examples.is_empty() {
            return Ok(entries);
        }
        let words = query_words(&entries);
        let is_eligible = |term: &str, documents: usize| {
            documents >= self.min_documents || examples.len() < self.min_documents || words.contains_key(term)
        };
        let choose = |count: usize, candidates: &mut Vec<Candidate>| {
            candidates
                .retain(|candidate| candidate.weight > 0.0 && (self.terms > 0 || words.contains_key(candidate.term)));
            // The sort is stable, so ties stay in the order of their text.
            candidates.sort_by(|a, b| b.weight.total_cmp(&a.weight));
            candidates.truncate(if self.terms > 0 { count } else { usize::MAX });
        };
        let chosen = match self.expansion {
            Expansion::Divergence { weighting, beta } => {
                let mut candidates = divergence::weigh(weighting, beta, index, &examples, &is_eligible)?;
                choose(self.terms.max(entries.len()), &mut candidates);
                let largest_weight = super::bind::largest(&entries, |entry| entry.weight);
                let largest_emphasis = super::bind::largest(&entries, |entry| entry.emphasis);
                for entry in &mut entries {
                    entry.weight /= largest_weight;
                    entry.emphasis /= largest_emphasis;
                }
                candidates
            }
            Expansion::Rm3 { lambda } => {
                let mut candidates = vectors::relevance_model(&examples, request.settings.model.log_base, &is_eligible);
                choose(self.terms, &mut candidates);
                vectors::interpolate(lambda, &mut entries, &mut candidates);
                candidates
            }
            Expansion::Rocchio(rocchio) => {
                let against = if rocchio.gamma > 0.0 { graded(|grade| grade == 0)? } else { Vec::new() };
                let mut candidates = rocchio.move_query(&mut entries, &words, &examples, &against, &is_eligible);
                choose(self.terms, &mut candidates);
                candidates
            }
        };
        let template = addition(&entries, Operator::word(String::new()), 0.0);
        for Candidate { term, weight } in chosen.into_iter().filter(|candidate| candidate.weight > 0.0) {
            let entry = match words.get(term) {
                Some(&place) => &mut entries[place],
                None => entries.push_mut(Entry { operator: Operator::word(term.into()), ..template.clone() }),
            };
            entry.weight += weight;
            entry.emphasis += weight;
        }
        // A word that feedback leaves with no weight would only pad the run with documents that score 0.
        entries.retain(|entry| {
            entry.weight > 0.0
                || entry.requirement != crate::query::Requirement::Optional
                || matches!(self.expansion, Expansion::Divergence { .. })
        });
        Ok(entries)
    }
}
