//! What a comparison did, and what its marks mean, in words for captions.

use super::significance::{Correction, IntervalMethod, Test};
use super::{Comparison, Contrast, Family, Protocol};

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Contrast {
    /// What follows the system's mean in a table. [`Comparison::marks`] explains it.
    pub(crate) fn mark(&self) -> Option<char> {
        if self.equivalent == Some(true) {
            return Some('≈');
        }
        self.significant.then_some(if self.difference > 0.0 { '▲' } else { '▼' })
    }
}

impl Comparison {
    /// A sentence on the marks in a table of means, and the test behind them.
    pub(crate) fn marks(&self) -> String {
        let baseline = &self.systems[0];
        let method = self.method();
        match self.protocol.test {
            Test::Tost => {
                format!("≈ marks equivalence to {baseline}, and its absence does not show a difference ({method}).")
            }
            _ => format!("▲ and ▼ mark a significant difference from {baseline} ({method})."),
        }
    }

    /// The test, the correction and the family.
    pub(crate) fn method(&self) -> String {
        let Protocol { test, alpha, trials, seed, margin, .. } = self.protocol;
        let test = match test {
            Test::T => "two-sided paired t-test".into(),
            Test::Wilcoxon => "two-sided Wilcoxon signed-rank test".into(),
            Test::Randomisation => format!("two-sided paired randomisation test with {trials} trials and seed {seed}"),
            Test::Tost => format!(
                "equivalence test by two one-sided paired t-tests (TOST) with a margin of {}",
                margin.unwrap_or_default()
            ),
            Test::Tukey => "Tukey's HSD test after a two-way ANOVA by system and topic".into(),
        };
        format!("{test}, p < {alpha}, {}", self.correction())
    }

    fn correction(&self) -> String {
        let others = self.systems.len() - 1;
        if self.compares_all_pairs() {
            let pairs = counted(others * (others + 1) / 2, "pair");
            return format!("corrected over the {pairs} of systems for each measure");
        }
        let correction = match self.protocol.correction {
            Correction::Holm => "Holm",
            Correction::Bonferroni => "Bonferroni",
            Correction::Bh => "Benjamini-Hochberg",
            Correction::None => "no",
        };
        let (size, scope) = match self.protocol.family {
            Family::Measure => (others, "for each measure"),
            Family::All => (others * self.measures.len(), "across all measures"),
        };
        format!("{correction} correction over the {} with the baseline {scope}", counted(size, "comparison"))
    }

    /// The confidence and the kind of the intervals.
    pub(crate) fn intervals(&self) -> String {
        let Protocol { interval, trials, seed, .. } = self.protocol;
        let confidence = (1e6 * (1.0 - self.protocol.interval_alpha())).round() / 1e4;
        match interval {
            IntervalMethod::T => format!("{confidence}% t intervals (not corrected)"),
            IntervalMethod::Tukey => format!("{confidence}% Tukey intervals (simultaneous for each measure)"),
            IntervalMethod::Bootstrap => format!(
                "{confidence}% percentile bootstrap intervals ({} of the topics, seed {seed}, not corrected)",
                counted(trials, "sample")
            ),
        }
    }

    /// The caption of a table that has a row for each of [`contrasts`](Self::contrasts).
    pub(crate) fn caption_of_tests(&self) -> String {
        let baseline = &self.systems[0];
        let subject = if self.compares_all_pairs() { "between systems".into() } else { format!("from {baseline}") };
        let reading = match self.protocol.test {
            Test::Tost => " A small p shows equivalence, not a difference.",
            Test::Tukey => " The corrected p is Tukey's, and p is that of a t-test with the ANOVA's error.",
            _ => "",
        };
        format!(
            "Differences {subject}, with {}, Cohen's d for paired samples, and topics won, tied and lost ({}).{reading}",
            self.intervals(),
            self.method()
        )
    }
}
