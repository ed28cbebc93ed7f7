//! Query expansion from the best documents of a first ranking, or from judged ones.

mod divergence;
mod replicas;
mod vectors;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use divergence::Weighting;
use vectors::Rocchio;

use super::{Judgments, Ranking, Stage};
use crate::error::{Error, Result};
use crate::index::{DocId, Index};
use crate::model::MAX_MAGNITUDE;
use crate::query::{Entry, Operator, Query, Requirement};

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

/// How terms are chosen and weighted. The first seven are Terrier's divergence models, under its names.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "they are the names of methods")]
#[non_exhaustive]
pub enum Expansion {
    Bo1,
    Bo2,
    Kl,
    Information,
    KlCorrect,
    KlComplete,
    Ba,
    /// `lambda` is the query's share, from 0 to 1.
    Rm3 {
        lambda: f64,
    },
    /// RM3 as Terrier 5.11 has it.
    TerrierRm3 {
        lambda: f64,
    },
    /// RM3 as Anserini has it.
    AnseriniRm3 {
        lambda: f64,
    },
    /// The weights of the query, of the relevant documents, and of those judged not relevant.
    Rocchio {
        alpha: f64,
        beta: f64,
        gamma: f64,
    },
}

/// [`Expansion`], by the code that does it.
enum ExpansionMethod {
    Divergence(Weighting),
    Rm3 { lambda: f64 },
    Rocchio(Rocchio),
}

impl Expansion {
    fn method(self) -> Result<ExpansionMethod> {
        let is_weight = |weight: &f64| (0.0..=MAX_MAGNITUDE).contains(weight);
        Ok(ExpansionMethod::Divergence(match self {
            Self::Bo1 => Weighting::Bo1,
            Self::Bo2 => Weighting::Bo2,
            Self::Kl => Weighting::Kl,
            Self::Information => Weighting::Information,
            Self::KlCorrect => Weighting::KlCorrect,
            Self::KlComplete => Weighting::KlComplete,
            Self::Ba => Weighting::Ba,
            Self::Rm3 { lambda } | Self::TerrierRm3 { lambda } | Self::AnseriniRm3 { lambda }
                if (0.0..=1.0).contains(&lambda) =>
            {
                return Ok(ExpansionMethod::Rm3 { lambda });
            }
            Self::Rocchio { alpha, beta, gamma } if [alpha, beta, gamma].iter().all(is_weight) => {
                return Ok(ExpansionMethod::Rocchio(Rocchio { alpha, beta, gamma }));
            }
            _ => {
                return Err(Error::invalid(format!(
                    "{self:?} is out of range: lambda is from 0 to 1, and weights are 0 or more"
                )));
            }
        }))
    }

    pub(crate) fn is_divergence(self) -> bool {
        !self.is_rm3() && !matches!(self, Self::Rocchio { .. })
    }

    pub(crate) fn is_rm3(self) -> bool {
        matches!(self, Self::Rm3 { .. } | Self::TerrierRm3 { .. } | Self::AnseriniRm3 { .. })
    }
}

/// Expands the query from the best of the ranked documents. A stage that scores must follow. It needs the direct index.
#[derive(Clone)]
pub struct Expand {
    index: Index,
    pub(crate) expansion: Expansion,
    pub(crate) documents: usize,
    pub(crate) terms: usize,
    /// In how many of the documents a new term must be.
    pub(crate) min_documents: usize,
    /// The weight of a divergence model's best term. With none, the model's own bound scales them.
    pub(crate) beta: Option<f64>,
    /// What it learns from, in place of the ranking.
    pub(crate) judgments: Option<Arc<Judgments>>,
}

/// The place of the first entry for each plain, retrieving word.
fn query_words(query: &Query) -> HashMap<String, usize> {
    let retrieves = query.retrieves();
    let mut words = HashMap::new();
    for (place, entry) in query.entries.iter().enumerate() {
        if let Operator::Word { text, field: None } = &entry.operator
            && retrieves(entry)
            && entry.among.is_none()
        {
            words.entry(text.clone()).or_insert(place);
        }
    }
    words
}

/// What the examples have of one term.
#[derive(Clone, Copy, Default)]
struct Pooled {
    sum: f64,
    documents: usize,
}

/// Sums `value` of each example's number and frequency, for each term.
fn pool(examples: &[Example], value: impl Fn(usize, f64) -> f64) -> BTreeMap<&str, Pooled> {
    let mut terms = BTreeMap::<&str, Pooled>::new();
    for (number, example) in examples.iter().enumerate() {
        for (term, tf) in &example.terms {
            let pooled = terms.entry(term).or_default();
            pooled.sum += value(number, f64::from(*tf));
            pooled.documents += 1;
        }
    }
    terms
}

impl Stage for Expand {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        self.index.require_direct("query expansion")?;
        let method = self.expansion.method()?;
        let mut relevant = Vec::new();
        let mut irrelevant = Vec::new();
        if let Some(judgments) = &self.judgments {
            let wants_irrelevant = matches!(self.expansion, Expansion::Rocchio { gamma, .. } if gamma > 0.0);
            for &(doc, grade) in judgments.get(&ranking.topic.id)? {
                if grade > 0 {
                    relevant.push(Example::read(&self.index, doc, 1.0)?);
                } else if grade == 0 && wants_irrelevant {
                    irrelevant.push(Example::read(&self.index, doc, 1.0)?);
                }
            }
        } else if !ranking.is_searched {
            return Err(Error::invalid(
                "feedback needs documents, and no stage before it retrieves any; put one there",
            ));
        } else {
            for hit in ranking.hits(&self.index)?.iter().take(self.documents) {
                relevant.push(Example::read(&self.index, hit.doc, hit.score)?);
            }
        }
        relevant.retain(|example| !example.terms.is_empty());
        if !relevant.is_empty() {
            let log_base = ranking.scored_by.as_ref().and_then(|scored_by| scored_by.ranker.model.log_base);
            self.expand(ranking.query(&self.index)?, method, &relevant, &irrelevant, log_base)?;
        }
        Ok(ranking)
    }

    fn needs(&self, count: usize) -> usize {
        if self.judgments.is_some() { count } else { count.max(self.documents) }
    }
}

impl Expand {
    /// Takes 10 terms from 3 documents, as Terrier does.
    pub fn new(index: &Index, expansion: Expansion) -> Self {
        let min_documents = if expansion.is_divergence() { 2 } else { 1 };
        Self { index: index.clone(), expansion, documents: 3, terms: 10, min_documents, beta: None, judgments: None }
    }

    /// Sets how many of the best documents to learn from.
    pub fn documents(self, documents: usize) -> Self {
        Self { documents, ..self }
    }

    /// Sets how many terms to take. With 0, it only weights the query's own.
    pub fn terms(self, terms: usize) -> Self {
        Self { terms, ..self }
    }

    /// `log_base` is that of the examples' scores, if they are logarithms of probabilities.
    fn expand(
        &self,
        query: &mut Query,
        method: ExpansionMethod,
        relevant: &[Example],
        irrelevant: &[Example],
        log_base: Option<f64>,
    ) -> Result<()> {
        let words = query_words(query);
        let is_eligible = |term: &str, documents: usize| {
            documents >= self.min_documents || relevant.len() < self.min_documents || words.contains_key(term)
        };
        let choose = |count: usize, candidates: &mut Vec<Candidate>| {
            candidates
                .retain(|candidate| candidate.weight > 0.0 && (self.terms > 0 || words.contains_key(candidate.term)));
            // The sort is stable, so ties stay in the order of their text.
            candidates.sort_by(|a, b| b.weight.total_cmp(&a.weight));
            candidates.truncate(if self.terms > 0 { count } else { usize::MAX });
        };
        let chosen = match method {
            ExpansionMethod::Divergence(weighting) => {
                let mut candidates = divergence::weigh(weighting, self.beta, &self.index, relevant, &is_eligible)?;
                choose(self.terms.max(query.entries.len()), &mut candidates);
                let largest_weight = query.largest(|entry| entry.weight);
                let largest_emphasis = query.largest(|entry| entry.emphasis);
                for entry in &mut query.entries {
                    entry.weight /= largest_weight;
                    entry.emphasis /= largest_emphasis;
                }
                candidates
            }
            ExpansionMethod::Rm3 { lambda } => {
                let mut candidates = match self.expansion {
                    Expansion::TerrierRm3 { .. } => replicas::terrier(&self.index, relevant, self.terms)?,
                    Expansion::AnseriniRm3 { .. } => replicas::anserini(&self.index, relevant, self.terms)?,
                    _ => vectors::relevance_model(relevant, log_base, &is_eligible),
                };
                choose(self.terms, &mut candidates);
                vectors::interpolate(lambda, &mut query.entries, &mut candidates);
                candidates
            }
            ExpansionMethod::Rocchio(rocchio) => {
                let mut candidates = rocchio.move_query(&mut query.entries, &words, relevant, irrelevant, &is_eligible);
                choose(self.terms, &mut candidates);
                candidates
            }
        };
        let template = query.addition(Operator::word(String::new()), 0.0);
        for Candidate { term, weight } in chosen.into_iter().filter(|candidate| candidate.weight > 0.0) {
            let entry = match words.get(term) {
                Some(&place) => &mut query.entries[place],
                None => query.entries.push_mut(Entry { operator: Operator::word(term.into()), ..template.clone() }),
            };
            entry.weight += weight;
            entry.emphasis += weight;
        }
        // A word that feedback leaves with no weight would only pad the run with documents that score 0.
        if !self.expansion.is_divergence() {
            query.entries.retain(|entry| entry.weight > 0.0 || entry.requirement != Requirement::Optional);
        }
        Ok(())
    }
}
