//! Divergence from randomness (Amati and van Rijsbergen, TOIS 2002): a basic model and an
//! after-effect, both of a normalised term frequency.

mod basic;
pub(super) mod normalisation;
pub(crate) mod per_field;

use basic::{Basic, BasicModel};
use normalisation::Normalisation;

use super::{Formula, Model, Real, Statistics};
use crate::error::{Error, Result, choose};

/// How much of the information is credited, given that the term is already there.
#[derive(Clone, Copy, PartialEq)]
enum AfterEffect {
    None,
    Laplace,
    Bernoulli,
    LogLaplace,
    L5,
}

const AFTER_EFFECTS: &[(&str, AfterEffect)] = &[
    ("L", AfterEffect::Laplace),
    ("B", AfterEffect::Bernoulli),
    ("LL", AfterEffect::LogLaplace),
    ("L5", AfterEffect::L5),
];

struct Dfr {
    basic: Basic,
    after: AfterEffect,
    normalisation: Normalisation,
    c: f64,
    term: Statistics,
}

impl Dfr {
    #[inline(always)]
    fn score_as<R: Real>(&self, Parts { basic, after, normalisation }: Parts, tf: R, length: R) -> R {
        let Self { c, ref term, .. } = *self;
        let x = normalisation.apply(tf, length, c, term);
        let information = self.basic.information_as(basic, x, length);
        match after {
            AfterEffect::None => information,
            AfterEffect::Laplace => (x + 1.0).under(1.0) * information,
            AfterEffect::Bernoulli => ((x + 1.0) * term.df).under(term.cf + 1.0) * information,
            AfterEffect::LogLaplace => ((x + 1.0) / x).lg() * information,
            AfterEffect::L5 => (x / (c * term.mean_length)).taken_from(1.0).squared() / (x + 1.0) * information,
        }
    }
}

/// What a DFR model is made of.
#[derive(Clone, Copy)]
pub(crate) struct Parts {
    basic: BasicModel,
    after: AfterEffect,
    normalisation: Normalisation,
}

impl Formula for Dfr {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        self.score_as(
            Parts { basic: self.basic.model, after: self.after, normalisation: self.normalisation },
            tf,
            length,
        )
    }
}

fn prepare(Parts { basic, after, normalisation }: Parts, c: f64, term: &Statistics) -> Dfr {
    Dfr { basic: Basic::new(basic, term), after, normalisation, c, term: *term }
}

/// Gives each named model a type of its own, so that its parts are chosen at compile time.
macro_rules! named {
    ($($name:ident = $basic:ident, $after:ident, $normalisation:ident;)*) => { $(
        pub(crate) fn $name(c: f64) -> Model {
            const PARTS: Parts =
                Parts { basic: BasicModel::$basic, after: AfterEffect::$after, normalisation: Normalisation::$normalisation };
            struct Named(Dfr);
            impl Formula for Named {
                #[inline(always)]
                fn score<R: Real>(&self, tf: R, length: R) -> R {
                    self.0.score_as(PARTS, tf, length)
                }
            }
            Model::new(move |term| Named(prepare(PARTS, c, term)))
        }
    )* };
}

named! {
    pl2 = Poisson, Laplace, Two;
    inl2 = InverseDf, Laplace, Two;
    inb2 = InverseDf, Bernoulli, Two;
    ifb2 = InverseCf, Bernoulli, Two;
    bb2 = BoseEinstein, Bernoulli, Two;
    in_exp_b2 = InverseExpectedDf, Bernoulli, Two;
    in_exp_c2 = InverseExpectedDf, Bernoulli, TwoNatural;
    dfr_bm25 = DfrBm, None, Two;
}

/// Looks a part up by its letter, or by its class's name.
fn part<T: Clone>(kind: &str, class_prefix: &str, typed: &str, table: &[(&str, T)]) -> Result<T> {
    choose(kind, typed.strip_prefix(class_prefix).unwrap_or(typed), table).map_err(Error::invalid)
}

impl Parts {
    /// The arguments of `DFRWeightingModel(basic,after,normalisation)`.
    pub(crate) fn named(parts: &[&str]) -> Result<Self> {
        let (basic, after, normalisation) = match *parts {
            [basic, after] => (basic, after, "0"),
            [basic, after, normalisation] => (basic, after, normalisation),
            _ => {
                return Err(Error::invalid(
                    "DFRWeightingModel takes a basic model, an after-effect and a normalisation, as in DFRWeightingModel(P,L,2)",
                ));
            }
        };
        let basic = part("basic model", "", basic, basic::NAMES)?;
        let after = part("after-effect", "", after, AFTER_EFFECTS)?;
        let normalisation = part("normalisation", "Normalisation", normalisation, normalisation::NAMES)?;
        Ok(Self { basic, after, normalisation })
    }

    pub(crate) fn takes_c(self) -> bool {
        self.normalisation != Normalisation::None || self.after == AfterEffect::L5
    }

    pub(crate) fn default_c(self) -> f64 {
        self.normalisation.default_c()
    }

    /// Whether every score is 0 while c is.
    pub(crate) fn vanishes_without_c(self) -> bool {
        self.after == AfterEffect::L5 || self.normalisation.vanishes_without_c()
    }

    pub(crate) fn model(self, c: f64) -> Model {
        Model::new(move |term| prepare(self, c, term))
    }
}
