//! Terrier's expansion models: how far a term's frequency in the feedback diverges from chance (Amati, thesis, Glasgow, 2003).

use std::f64::consts::TAU;

use super::{Candidate, Example, pool};
use crate::error::Result;
use crate::index::Index;
use crate::model::Real;

#[derive(Clone, Copy)]
pub(super) enum Weighting {
    Bo1,
    Bo2,
    Kl,
    Information,
    KlCorrect,
    KlComplete,
    Ba,
}

/// The sizes of the collection and of the feedback.
struct Sizes {
    documents: f64,
    tokens: f64,
    feedback: f64,
}

fn bose_einstein(x: f64, mean: f64) -> f64 {
    x * ((1.0 + mean) / mean).lg() + (1.0 + mean).lg()
}

impl Weighting {
    /// For a term with `x` occurrences in the feedback and `cf` in the collection.
    fn weight(self, x: f64, cf: f64, sizes: &Sizes) -> f64 {
        let share = x / sizes.feedback;
        let background = cf / sizes.tokens;
        let both_ways = || share * (share / background).lg() + share * ((1.0 - share) / (1.0 - background)).lg();
        match self {
            Self::Bo1 => bose_einstein(x, cf / sizes.documents),
            Self::Bo2 => bose_einstein(x, x * sizes.feedback / sizes.tokens),
            Self::Information => -share.lg(),
            _ if share < background => 0.0,
            Self::Kl => share * (share / background).lg(),
            Self::KlCorrect => both_ways(),
            Self::KlComplete => sizes.feedback * both_ways() + 0.5 * (TAU * x * (1.0 - share)).lg(),
            Self::Ba => sizes.feedback * both_ways() + 0.5 * (TAU * cf * (1.0 - share)).lg(),
        }
    }

    /// What weights are divided by, when the best term has `x` occurrences.
    fn normaliser(self, x: f64, sizes: &Sizes) -> f64 {
        match self {
            Self::Bo1 | Self::Bo2 => self.weight(x, x, sizes),
            Self::Kl | Self::Information => x * (sizes.tokens / sizes.feedback).lg() / sizes.feedback,
            Self::KlCorrect | Self::KlComplete | Self::Ba => 1.0,
        }
    }
}

/// The normalised weight of each eligible term, in the order of their text. One with no finite weight gets 0.
pub(super) fn weigh<'a>(
    weighting: Weighting,
    beta: Option<f64>,
    index: &Index,
    examples: &'a [Example],
    is_eligible: &dyn Fn(&str, usize) -> bool,
) -> Result<Vec<Candidate<'a>>> {
    let pooled = pool(examples, |_, tf| tf);
    let sizes = Sizes {
        documents: index.documents() as f64,
        tokens: index.tokens() as f64,
        feedback: pooled.values().map(|own| own.sum).sum(),
    };
    let finite = |weight: f64| if weight.is_finite() { weight } else { 0.0 };
    let mut candidates = Vec::new();
    let mut best_weight = 0.0;
    let mut best_occurrences = 0.0;
    for (term, own) in pooled.into_iter().filter(|(term, own)| is_eligible(term, own.documents)) {
        let cf = index.term(term)?.map_or(own.sum, |term| term.cf() as f64);
        let weight = finite(weighting.weight(own.sum, cf, &sizes));
        if weight > best_weight {
            best_weight = weight;
            best_occurrences = own.sum;
        }
        candidates.push(Candidate { term, weight });
    }
    let normaliser = beta.map_or_else(|| weighting.normaliser(best_occurrences, &sizes), |beta| best_weight / beta);
    for candidate in &mut candidates {
        candidate.weight = finite(candidate.weight / normaliser);
    }
    Ok(candidates)
}
