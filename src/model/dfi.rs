//! Divergence from independence (Kocabaş, Dinçer and Karaoğlan, Information Retrieval 2014).

use super::{Formula, Model, Real, Statistics};

struct Dfi {
    term: Statistics,
    /// Chi-squared if set, and otherwise the standardised excess.
    squared: bool,
}

impl Formula for Dfi {
    #[inline(always)]
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        let expected = length * self.term.cf / self.term.tokens;
        let excess = (tf - expected).at_least(0.0);
        let divergence = if self.squared { excess.squared() / expected } else { excess / expected.sqrt() };
        (divergence + 1.0).lg() * self.term.weight
    }
}

pub(crate) fn dfic() -> Model {
    Model::new(|&term| Dfi { term, squared: true })
}

pub(crate) fn dfiz() -> Model {
    Model::new(|&term| Dfi { term, squared: false })
}
