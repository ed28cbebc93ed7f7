//! Term frequency, adjusted for the length of its document.

use crate::model::bm25::pivoted;
use crate::model::{Real, Statistics};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::model) enum Normalisation {
    None,
    One,
    Two,
    TwoNatural,
    Dirichlet,
    Bm25,
    Proportional,
    Pareto,
    Static,
    JelinekMercer,
    JelinekMercerDf,
}

pub(super) const NAMES: &[(&str, Normalisation)] = &[
    ("0", Normalisation::None),
    ("1", Normalisation::One),
    ("2", Normalisation::Two),
    ("2exp", Normalisation::TwoNatural),
    ("3", Normalisation::Dirichlet),
    ("B", Normalisation::Bm25),
    ("F", Normalisation::Proportional),
    ("P", Normalisation::Pareto),
    ("Static", Normalisation::Static),
    ("J", Normalisation::JelinekMercer),
    ("JN", Normalisation::JelinekMercerDf),
];

impl Normalisation {
    pub(super) fn default_c(self) -> f64 {
        match self {
            Self::Two | Self::TwoNatural => 1.0,
            Self::Dirichlet => 1000.0,
            Self::Bm25 => 0.75,
            _ => 0.0,
        }
    }

    /// Whether every frequency becomes 0 when c is 0.
    pub(super) fn vanishes_without_c(self) -> bool {
        matches!(self, Self::One | Self::Two | Self::TwoNatural | Self::Dirichlet | Self::Proportional | Self::Static)
    }

    #[inline(always)]
    pub(in crate::model) fn apply<R: Real>(self, tf: R, length: R, c: f64, term: &Statistics) -> R {
        let mean = term.mean_length;
        match self {
            Self::None => tf,
            Self::One => tf * c * mean / length,
            Self::Two => tf * (length.under(c * mean) + 1.0).lg(),
            Self::TwoNatural => tf * (length.under(c * mean) + 1.0).ln(),
            Self::Dirichlet => (tf + c * (term.cf / term.tokens)) * c / (length + c),
            Self::Bm25 => tf / pivoted(length, mean, c),
            Self::Proportional => tf * c * length / mean,
            Self::Pareto => tf * length.under(mean).powf(c),
            Self::Static => R::of(c),
            Self::JelinekMercer => (tf * (1.0 - c) / length + c * (term.cf / term.tokens)) * length,
            Self::JelinekMercerDf => (tf * (1.0 - c) / length + c * (term.df / term.documents)) * length,
        }
    }
}
