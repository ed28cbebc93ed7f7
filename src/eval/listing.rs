//! The measures, described for a list. Their names and options come from the code that reads them.

use super::Measure;
use super::measures::MeasureFormula;
use super::names::known_names;

#[rustfmt::skip]
const SUMMARIES: &[(&str, &str)] = &[
    ("AP", "Average precision"),
    ("GMAP", "The geometric mean of the topics' average precision"),
    ("infAP", "Average precision, inferred from a sample of the pool"),
    ("nDCG", "Normalised discounted cumulative gain. dcg=exp-log2 makes the gain 2^grade - 1"),
    ("RR", "The reciprocal rank of the first relevant document"),
    ("P", "Precision"),
    ("R", "Recall"),
    ("Rprec", "Precision at R, where R is the number of relevant documents"),
    ("Bpref", "How often relevant documents come before those judged not relevant"),
    ("Success", "1 if any relevant document is retrieved"),
    ("Judged", "The share of the retrieved documents that are judged"),
    ("ERR", "Expected reciprocal rank. max is the highest grade"),
    ("RBP", "Rank-biased precision. p is the user's persistence"),
    ("RBP_residual", "How much RBP could rise if every unjudged document were relevant"),
    ("IPrec", "Interpolated precision at a level of recall, as in IPrec@0.5"),
    ("SetP", "The precision of all that is retrieved"),
    ("SetRelP", "That precision, as a share of the best that so many documents could have"),
    ("SetR", "The recall of all that is retrieved"),
    ("SetF", "The F measure of all that is retrieved"),
    ("SetAP", "SetP times SetR"),
    ("NumQ", "The number of topics"),
    ("NumRet", "The number of documents retrieved"),
    ("NumRel", "The number of relevant documents"),
    ("NumRelRet", "The number of relevant documents retrieved"),
    ("alpha_nDCG", "nDCG in which a subtopic gains less each time that it comes again"),
    ("alpha_DCG", "The same gain, not normalised by the best ranking of the judged documents"),
    ("ERR_IA", "Intent-aware expected reciprocal rank"),
    ("nERR_IA", "ERR_IA, normalised by the best ranking of the judged documents"),
    ("NRBP", "Novelty- and rank-biased precision"),
    ("nNRBP", "NRBP, normalised by the best ranking of the judged documents"),
    ("P_IA", "Intent-aware precision"),
    ("AP_IA", "Intent-aware average precision"),
    ("StRecall", "The share of the subtopics that are covered"),
];

/// Each of these is listed for the measures that take it and are not changed by it. So what is listed is a default.
const OPTIONS: &[&str] = &[
    "rel=1",
    "dcg=log2",
    "gains={}",
    "max=4",
    "p=0.8",
    "alpha=0.5",
    "beta=0.5",
    "beta=1",
    "relative=false",
    "judged_only=false",
];

pub(crate) struct ListedMeasure {
    pub(crate) name: &'static str,
    pub(crate) other_names: Vec<&'static str>,
    /// What must follow its name, if anything.
    pub(crate) cut_off: &'static str,
    pub(crate) summary: &'static str,
    /// Each as `name=default`.
    pub(crate) options: Vec<&'static str>,
}

fn options_of(name: &str, cut_off: &str) -> Vec<&'static str> {
    let depth = if cut_off.is_empty() { "" } else { "@1" };
    let with = |option: &str| {
        let measure: Measure = format!("{name}({option}){depth}").parse().ok()?;
        Some((measure.formula, measure.level, measure.judged_only))
    };
    OPTIONS.iter().copied().filter(|option| with(option) == with("")).collect()
}

/// Every measure that has a name in the style of ir_measures.
pub(crate) fn listed_measures() -> Vec<ListedMeasure> {
    let mut listed = Vec::<(MeasureFormula, ListedMeasure)>::new();
    for (name, formula, needs_cut_off) in known_names() {
        let cut_off = match formula {
            MeasureFormula::OldInterpolated(_) => "@recall",
            _ if needs_cut_off => "@k",
            _ => "",
        };
        if let Some((_, same)) = listed.iter_mut().find(|(other, own)| *other == formula && own.cut_off == cut_off) {
            same.other_names.push(name);
            continue;
        }
        let summary = SUMMARIES.iter().find(|(own, _)| *own == name).map_or("", |(_, summary)| summary);
        let options = options_of(name, cut_off);
        listed.push((formula, ListedMeasure { name, other_names: Vec::new(), cut_off, summary, options }));
    }
    listed.into_iter().map(|(_, measure)| measure).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_measure_has_a_summary() {
        for measure in super::listed_measures() {
            assert!(!measure.summary.is_empty(), "add {} to SUMMARIES", measure.name);
        }
    }
}
