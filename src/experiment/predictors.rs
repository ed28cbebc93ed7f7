//! Query performance predictors, for one topic. The formulas are in `docs/qpp.md`.

use std::collections::BTreeMap;

use crate::document::field_terms::is_field_term;
use crate::error::{Error, Result, excerpt};
use crate::index::{DocId, Index, Term};
use crate::query::{Operator, Query};
use crate::rank::Hit;

/// In clarity, the document's share of its smoothed language model, as in the paper.
const DOCUMENT_SHARE: f64 = 0.6;

/// A predictor, with how many of the best documents it reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Predictor {
    /// The mean inverse document frequency of the query's terms.
    AverageIdf,
    /// Cronen-Townsend, Zhou and Croft, SIGIR 2002.
    Clarity(usize),
    /// Weighted information gain: Zhou and Croft, SIGIR 2007.
    Wig(usize),
    /// Normalised query commitment: Shtok, Kurland and Carmel, ICTIR 2009.
    Nqc(usize),
}

impl Predictor {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::AverageIdf => "AvgIDF",
            Self::Clarity(_) => "Clarity",
            Self::Wig(_) => "WIG",
            Self::Nqc(_) => "NQC",
        }
    }

    /// How many documents it reads, if any.
    pub(crate) fn documents(self) -> Option<usize> {
        match self {
            Self::AverageIdf => None,
            Self::Clarity(count) | Self::Wig(count) | Self::Nqc(count) => Some(count),
        }
    }

    /// Whether it depends on the [`PredictorScores`].
    pub(crate) fn reads_scores(self) -> bool {
        matches!(self, Self::Wig(_) | Self::Nqc(_))
    }
}

/// The scores that WIG and NQC read, and the collection's score that they are set against.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PredictorScores {
    /// The papers': the logarithm of the query's likelihood, with Dirichlet smoothing.
    Likelihood { mu: f64 },
    /// The ranking's own. Most models have no useful score for a whole collection, so the ranking's mean stands in.
    Ranking,
}

struct WeightedTerm {
    term: Term,
    /// How often the query has it, or the weight that it was given.
    weight: f64,
}

/// A query's terms that are in the index, and the documents that were retrieved for it.
pub(super) struct RankedQuery<'a> {
    index: &'a Index,
    terms: Vec<WeightedTerm>,
    hits: &'a [Hit],
}

/// Fails unless a query is a bag of words, for which the predictors are defined.
pub(super) fn require_plain_words(query: &Query) -> Result<()> {
    let retrieves = query.retrieves();
    let is_plain = |operator: &Operator| matches!(operator, Operator::Word { text, field: None } if !is_field_term(text.as_bytes()));
    match query.entries.iter().find(|entry| retrieves(entry) && !is_plain(&entry.operator)) {
        Some(entry) => Err(Error::invalid(format!(
            "the predictors are defined for plain words, and the query has {}; write it without operators or fields",
            excerpt(&entry.operator.to_string())
        ))),
        None => Ok(()),
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn standard_deviation(values: &[f64]) -> f64 {
    // The mean of equal values may be rounded, which would turn tied predictions into noise.
    let shifted = Vec::from_iter(values.iter().map(|value| value - values[0]));
    let centre = mean(&shifted);
    mean(&Vec::from_iter(shifted.iter().map(|value| (value - centre).powi(2)))).sqrt()
}

impl<'a> RankedQuery<'a> {
    pub(super) fn new(index: &'a Index, query: &Query, hits: &'a [Hit]) -> Result<Self> {
        let mut terms = Vec::new();
        for (text, weight) in query.terms() {
            if let Some(term) = index.term(text)? {
                terms.push(WeightedTerm { term, weight });
            }
        }
        Ok(Self { index, terms, hits })
    }

    /// There is no prediction if the index has none of the terms, or if documents are needed and none was retrieved.
    pub(super) fn predict(&self, predictor: Predictor, scores: PredictorScores) -> Result<Option<f64>> {
        if self.terms.is_empty() || predictor.documents().is_some() && self.hits.is_empty() {
            return Ok(None);
        }
        let value = match predictor {
            Predictor::AverageIdf => self.average_idf(),
            Predictor::Clarity(count) => self.clarity(count)?,
            Predictor::Wig(count) => {
                let gain = mean(&self.top_scores(count, scores)?) - self.collection_score(scores);
                gain / self.length().sqrt()
            }
            Predictor::Nqc(count) => {
                standard_deviation(&self.top_scores(count, scores)?) / self.collection_score(scores).abs()
            }
        };
        Ok(Some(value).filter(|value| value.is_finite()))
    }

    fn length(&self) -> f64 {
        self.weighted_sum(|_| 1.0)
    }

    fn weighted_sum(&self, value: impl Fn(&Term) -> f64) -> f64 {
        self.terms.iter().map(|own| own.weight * value(&own.term)).sum()
    }

    /// P(t|C).
    fn background(&self, term: &Term) -> f64 {
        term.cf() as f64 / self.index.tokens() as f64
    }

    fn top(&self, count: usize) -> &[Hit] {
        &self.hits[..count.min(self.hits.len())]
    }

    fn average_idf(&self) -> f64 {
        self.weighted_sum(|term| (self.index.documents() as f64 / term.df() as f64).ln()) / self.length()
    }

    /// ln P(q|d), where `probability` gives P(t|d) from a term's frequency in the document and P(t|C).
    fn log_likelihood(&self, doc: DocId, probability: impl Fn(f64, f64) -> f64) -> Result<f64> {
        let mut sum = 0.0;
        for WeightedTerm { term, weight } in &self.terms {
            let tf = self.index.posting(term, doc)?.map_or(0, |posting| posting.tf);
            sum += weight * probability(tf.into(), self.background(term)).ln();
        }
        Ok(sum)
    }

    fn top_scores(&self, count: usize, scores: PredictorScores) -> Result<Vec<f64>> {
        let score = |hit: &Hit| match scores {
            PredictorScores::Ranking => Ok(hit.score),
            PredictorScores::Likelihood { mu } => {
                let length = f64::from(self.index.length(hit.doc)?);
                self.log_likelihood(hit.doc, |tf, background| (tf + mu * background) / (length + mu))
            }
        };
        self.top(count).iter().map(score).collect()
    }

    fn collection_score(&self, scores: PredictorScores) -> f64 {
        match scores {
            PredictorScores::Likelihood { .. } => self.weighted_sum(|term| self.background(term).ln()),
            PredictorScores::Ranking => mean(&Vec::from_iter(self.hits.iter().map(|hit| hit.score))),
        }
    }

    /// The divergence of the query's language model from the collection's, in bits, over the whole vocabulary.
    fn clarity(&self, count: usize) -> Result<f64> {
        let collection_share = 1.0 - DOCUMENT_SHARE;
        let mut divergence = 0.0;
        let mut unseen_background = 1.0;
        let model = self.relevance_model(count)?;
        if model.is_empty() {
            return Ok(f64::NAN);
        }
        for (text, unsmoothed) in model {
            let Some(term) = self.index.term(&text)? else { continue };
            let background = self.background(&term);
            let probability = DOCUMENT_SHARE * unsmoothed + collection_share * background;
            divergence += probability * (probability / background).log2();
            unseen_background -= background;
        }
        // Every term that the documents lack has the same ratio of probabilities, so they are summed at once.
        Ok(divergence + unseen_background * collection_share * collection_share.log2())
    }

    /// The mean over the best documents of each term's share of the document, weighted by P(d|q).
    fn relevance_model(&self, count: usize) -> Result<BTreeMap<String, f64>> {
        let mut documents = Vec::new();
        for hit in self.top(count) {
            let terms = self.index.document_terms(hit.doc)?;
            let length: f64 = terms.iter().map(|&(_, tf)| f64::from(tf)).sum();
            // An empty document, which a dense model may retrieve, has no language model.
            if length > 0.0 {
                let smoothed = |tf, background| DOCUMENT_SHARE * tf / length + (1.0 - DOCUMENT_SHARE) * background;
                documents.push((terms, length, self.log_likelihood(hit.doc, smoothed)?));
            }
        }
        // A long query's likelihoods would underflow, so they are taken relative to the best.
        let best = documents.iter().map(|&(.., likelihood)| likelihood).fold(f64::NEG_INFINITY, f64::max);
        let evidence: f64 = documents.iter().map(|(.., likelihood)| (likelihood - best).exp()).sum();
        let mut model = BTreeMap::new();
        for (terms, length, likelihood) in documents {
            let posterior = (likelihood - best).exp() / evidence;
            for (text, tf) in terms {
                *model.entry(text).or_default() += posterior * f64::from(tf) / length;
            }
        }
        Ok(model)
    }
}
