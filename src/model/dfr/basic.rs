//! The basic models: how surprising a normalised frequency is, under some model of chance.

use std::f64::consts::{LOG2_E, TAU};

use crate::model::bm25::saturate;
use crate::model::{Real, Statistics};

// The constants of the two basic models that stand for BM25, which Terrier does not let one set.
const BM_K1: f64 = 1.2;
const BM_K3: f64 = 8.0;
const DFR_BM_K3: f64 = 1000.0;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::model) enum BasicModel {
    InverseDf,
    InverseCf,
    InverseExpectedDf,
    Poisson,
    PoissonByLength,
    PoissonLaplace,
    BoseEinstein,
    Bm,
    DfrBm,
}

pub(super) const NAMES: &[(&str, BasicModel)] = &[
    ("In", BasicModel::InverseDf),
    ("IF", BasicModel::InverseCf),
    ("In_exp", BasicModel::InverseExpectedDf),
    ("P", BasicModel::Poisson),
    ("Br", BasicModel::PoissonByLength),
    ("PL", BasicModel::PoissonLaplace),
    ("B", BasicModel::BoseEinstein),
    ("BM", BasicModel::Bm),
    ("DFR_BM", BasicModel::DfrBm),
];

/// A basic model for one term.
pub(in crate::model) struct Basic {
    pub(super) model: BasicModel,
    /// The logarithm in the model's formula that does not depend on the document.
    rarity: f64,
    term: Statistics,
}

/// The information in `x` events where `mean` were expected, by Stirling's formula. `rarity` is lg(1 / mean).
#[inline(always)]
fn poisson<R: Real>(x: R, mean: R, rarity: R) -> R {
    x * rarity + mean * LOG2_E + (x * TAU).lg() * 0.5 + x * (x.lg() - LOG2_E)
}

/// Stirling's lg(a! / b!), less a linear part. A normalised frequency can use up all of a term's
/// occurrences; half an occurrence is then left.
#[inline(always)]
fn stirling<R: Real>(a: f64, b: R) -> R {
    let b = b.positive_or(0.5);
    (b + 0.5) * b.under(a).lg() + b.taken_from(a) * a.lg()
}

impl Basic {
    pub(in crate::model) fn new(model: BasicModel, term: &Statistics) -> Self {
        let Statistics { documents, df, cf, .. } = *term;
        let idf = |count: f64| ((documents + 1.0) / (count + 0.5)).lg();
        let rarity = match model {
            BasicModel::InverseDf => idf(df),
            BasicModel::InverseCf => idf(cf),
            BasicModel::InverseExpectedDf => idf(documents * (1.0 - (-cf / documents).exp())),
            BasicModel::Poisson | BasicModel::PoissonLaplace | BasicModel::PoissonByLength => {
                (1.0 / (cf / documents)).lg()
            }
            BasicModel::BoseEinstein => -(documents - 1.0).positive_or(0.5).lg(),
            BasicModel::Bm | BasicModel::DfrBm => term.rsj(),
        };
        Self { model, rarity, term: *term }
    }

    /// `model` must be this one's own; callers that know it pass a constant.
    #[inline(always)]
    pub(super) fn information_as<R: Real>(&self, model: BasicModel, x: R, length: R) -> R {
        let Statistics { documents, tokens, cf, weight, .. } = self.term;
        match model {
            BasicModel::InverseDf | BasicModel::InverseCf | BasicModel::InverseExpectedDf => x * weight * self.rarity,
            BasicModel::Poisson => poisson(x, R::of(cf / documents), R::of(self.rarity)) * weight,
            BasicModel::PoissonLaplace => poisson(x, R::of(cf / documents), R::of(self.rarity)) * weight / (x + 1.0),
            BasicModel::PoissonByLength => poisson(x, length / tokens, (length / tokens).under(1.0).lg()) * weight,
            BasicModel::BoseEinstein => {
                let arrangements = stirling(documents + cf - 1.0, x.taken_from(documents + cf) - 2.0);
                (arrangements + (self.rarity - LOG2_E) - stirling(cf, x.taken_from(cf))) * weight
            }
            BasicModel::Bm => saturate(x, BM_K1) * saturate(weight, BM_K3) * self.rarity,
            BasicModel::DfrBm => x * saturate(weight, DFR_BM_K3) / (x + BM_K1) * self.rarity,
        }
    }
}
