//! The names that people write for measures: `Name(option=value, ...)@depth`, as in ir_measures.

use std::str::FromStr;

use super::diversity::{Discount, DiversityFormula, MAX_DIVERSITY_DEPTH, Yardstick};
use super::graded::Gains;
use super::measures::{MAX_EXPONENTIAL_GRADE, Measure, MeasureFormula};
use super::trec_names::{self, TrecColumn};
use crate::error::{Error, Result, excerpt, unknown};

struct KnownMeasure {
    name: &'static str,
    formula: MeasureFormula,
    needs_cut_off: bool,
}

/// Names that ir_measures lacks, whose ties go as in trec_eval and in ndeval's traditional order.
const TREC_NAMES: [&str; 8] = ["GMAP", "alpha-nDCG", "alpha-DCG", "ERR-IA", "nERR-IA", "P-IA", "MAP-IA", "strec"];

const OPTIONS: &str = "rel=N for binary and diversity measures, judged_only=true, dcg=exp-log2 or gains={1:1,2:3} for nDCG, \
    max=N for ERR, p=X for RBP and its residual, beta=X for SetF and NRBP, alpha=X for alpha_nDCG, ERR_IA and NRBP, \
    and relative=true for SetP";

/// With ndeval's default for alpha.
fn novelty(discount: Discount, yardstick: Yardstick) -> MeasureFormula {
    MeasureFormula::Diversity(DiversityFormula::Novelty { alpha: 0.5, discount, yardstick })
}

fn known() -> Vec<KnownMeasure> {
    use MeasureFormula::*;
    let plain = |name, formula| KnownMeasure { name, formula, needs_cut_off: false };
    let with_cut_off = |name, formula| KnownMeasure { name, formula, needs_cut_off: true };
    vec![
        plain("AP", AveragePrecision),
        plain("MAP", AveragePrecision),
        plain("GMAP", Geometric(Box::new(AveragePrecision))),
        plain("infAP", InferredAveragePrecision),
        plain("nDCG", Ndcg(Gains::default())),
        plain("RR", ReciprocalRank),
        plain("MRR", ReciprocalRank),
        with_cut_off("P", Precision),
        with_cut_off("Precision", Precision),
        with_cut_off("R", Recall),
        with_cut_off("Recall", Recall),
        plain("Rprec", RPrecision(1.0)),
        plain("Bpref", Bpref),
        with_cut_off("Success", Success),
        plain("Judged", Judged),
        plain("ERR", ExpectedReciprocalRank(4)),
        plain("RBP", RankBiased(0.8)),
        plain("RBP_residual", CwlResidual(0.8)),
        with_cut_off("IPrec", OldInterpolated(Vec::new())),
        plain("SetP", Precision),
        plain("SetRelP", RelativePrecision),
        plain("SetR", Recall),
        plain("SetF", F(1.0)),
        plain("SetAP", SetAveragePrecision),
        plain("NumQ", Topics),
        plain("NumRet", Retrieved),
        plain("NumRel", Relevant),
        plain("NumRelRet", RelevantRetrieved),
        with_cut_off("alpha_nDCG", novelty(Discount::Logarithmic, Yardstick::Ideal)),
        with_cut_off("alpha-nDCG", novelty(Discount::Logarithmic, Yardstick::Ideal)),
        with_cut_off("alpha_DCG", novelty(Discount::Logarithmic, Yardstick::Perfect)),
        with_cut_off("alpha-DCG", novelty(Discount::Logarithmic, Yardstick::Perfect)),
        with_cut_off("ERR_IA", novelty(Discount::Reciprocal, Yardstick::Perfect)),
        with_cut_off("ERR-IA", novelty(Discount::Reciprocal, Yardstick::Perfect)),
        with_cut_off("nERR_IA", novelty(Discount::Reciprocal, Yardstick::Ideal)),
        with_cut_off("nERR-IA", novelty(Discount::Reciprocal, Yardstick::Ideal)),
        plain("NRBP", novelty(Discount::Geometric { beta: 0.5 }, Yardstick::Perfect)),
        plain("nNRBP", novelty(Discount::Geometric { beta: 0.5 }, Yardstick::Ideal)),
        with_cut_off("P_IA", Diversity(DiversityFormula::Precision)),
        with_cut_off("P-IA", Diversity(DiversityFormula::Precision)),
        plain("AP_IA", Diversity(DiversityFormula::AveragePrecision)),
        plain("MAP_IA", Diversity(DiversityFormula::AveragePrecision)),
        plain("MAP-IA", Diversity(DiversityFormula::AveragePrecision)),
        with_cut_off("StRecall", Diversity(DiversityFormula::SubtopicRecall)),
        with_cut_off("strec", Diversity(DiversityFormula::SubtopicRecall)),
    ]
}

/// A measure's options. Commas within braces do not separate them.
fn split_options(options: &str) -> impl Iterator<Item = &str> {
    let mut is_in_braces = false;
    let items = options.split(move |c| {
        is_in_braces = c == '{' || is_in_braces && c != '}';
        c == ',' && !is_in_braces
    });
    items.filter(|option| !option.is_empty())
}

/// `{grade:gain,...}`, as Python writes a dictionary. Neither may be negative, and no grade may come twice.
fn special_gains(text: &str) -> Option<Vec<(i32, f64)>> {
    let mut gains = Vec::new();
    for pair in text.strip_prefix('{')?.strip_suffix('}')?.split_terminator(',') {
        let (grade, gain) = pair.split_once(':')?;
        let grade = grade.parse().ok().filter(|&grade: &i32| grade >= 0)?;
        let gain = gain.parse().ok().filter(|gain| (0.0..1e12).contains(gain))?;
        if gains.iter().any(|&(earlier, _)| earlier == grade) {
            return None;
        }
        gains.push((grade, gain));
    }
    Some(gains)
}

impl Measure {
    fn set_option(&mut self, name: &str, value: &str) -> Option<()> {
        use MeasureFormula::*;
        match (name, &mut self.formula) {
            ("judged_only" | "rel", CwlResidual(_)) => return None,
            ("judged_only", _) => self.judged_only = value.to_lowercase().parse().ok()?,
            ("dcg", Ndcg(gains)) => {
                gains.is_exponential = match value {
                    "log2" => false,
                    "exp-log2" => true,
                    _ => return None,
                }
            }
            ("gains", Ndcg(gains)) => gains.special = special_gains(value)?,
            ("max", ExpectedReciprocalRank(highest)) => {
                *highest = value.parse().ok().filter(|grade| (1..=MAX_EXPONENTIAL_GRADE).contains(grade))?
            }
            ("p", RankBiased(persistence) | CwlResidual(persistence)) => {
                *persistence = value.parse().ok().filter(|&p| p > 0.0 && p < 1.0)?
            }
            ("alpha", Diversity(DiversityFormula::Novelty { alpha, .. })) => {
                *alpha = value.parse().ok().filter(|alpha| (0.0..=1.0).contains(alpha))?
            }
            ("beta", Diversity(DiversityFormula::Novelty { discount: Discount::Geometric { beta }, .. })) => {
                *beta = value.parse().ok().filter(|beta| (0.0..1.0).contains(beta))?
            }
            ("beta", F(weight)) => *weight = value.parse().ok().filter(|weight| (0.0..1e12).contains(weight))?,
            ("relative", Precision) if self.depth.is_none() => {
                if value.to_lowercase().parse().ok()? {
                    self.formula = RelativePrecision;
                }
            }
            // This is how ir_measures writes NumRelRet.
            ("rel", Retrieved) => {
                self.formula = RelevantRetrieved;
                self.set_option(name, value)?;
            }
            ("rel", Ndcg(_) | ExpectedReciprocalRank(_) | Judged | Topics) => return None,
            ("rel", _) => self.level = value.parse().ok().filter(|&level| level > 0)?,
            _ => return None,
        }
        Some(())
    }

    /// The measures in a list that is separated by commas. Commas within brackets do not separate.
    pub(crate) fn list(texts: &[impl AsRef<str>]) -> Result<Vec<Self>> {
        let items = texts.iter().flat_map(|text| crate::input::table::split_outside_brackets(text.as_ref()));
        let mut measures = Vec::<Self>::new();
        for measure in items.map(str::parse) {
            let measure = measure?;
            if !measures.contains(&measure) {
                measures.push(measure);
            }
        }
        Ok(measures)
    }
}

impl FromStr for Measure {
    type Err = Error;

    /// Takes trec_eval's name for one measure too.
    fn from_str(text: &str) -> Result<Self> {
        // ir_measures also takes `α_nDCG`, and prints it as `alpha_nDCG`.
        let text = text.split_whitespace().collect::<String>().replace('α', "alpha");
        let all = known();
        // Both write `Rprec` and `infAP`.
        let is_known = all.iter().any(|known| known.name == text);
        if !is_known && let Ok([TrecColumn::Measure(measure)]) = trec_names::columns(&[&text]).as_deref() {
            // The name must mean what it does in a `.eval` file.
            return Ok(measure.clone().with_old_cut_offs());
        }
        let fault = |problem: &str| Error::invalid(format!("the measure '{}' {problem}", excerpt(&text)));
        let (call, depth) = match text.split_once('@') {
            Some((call, depth)) => (call, Some(depth)),
            None => (text.as_str(), None),
        };
        let (name, options) = call.strip_suffix(')').and_then(|call| call.split_once('(')).unwrap_or((call, ""));
        let Some(KnownMeasure { name: known_name, formula, needs_cut_off }) =
            all.iter().find(|known| known.name.eq_ignore_ascii_case(name))
        else {
            return Err(Error::invalid(unknown("measure", name, all.iter().map(|known| known.name))));
        };
        let mut measure = Self::new(&text, formula.clone(), None);
        measure.follows_ir_measures = !TREC_NAMES.contains(known_name);
        match (depth, &mut measure.formula) {
            (None, _) if *needs_cut_off => return Err(fault(&format!("needs a cut-off, as in {name}@10"))),
            (None, _) => {}
            (Some(recall), MeasureFormula::OldInterpolated(levels)) => {
                let recall = recall.parse::<f64>().ok().filter(|recall| (0.0..=1.0).contains(recall));
                // ir_measures hands the level on with two decimal places.
                let recall = recall.and_then(|recall| format!("{recall:.2}").parse().ok());
                levels.push(recall.ok_or_else(|| fault("needs a recall from 0 to 1 after its @"))?);
            }
            (Some(depth), _) => {
                let depth = depth.parse().ok().filter(|&depth| depth > 0);
                measure.depth = Some(depth.ok_or_else(|| fault("needs a whole number above 0 after its @"))?);
            }
        }
        if measure.needs_subtopics() && measure.depth > Some(MAX_DIVERSITY_DEPTH) {
            return Err(fault(&format!("needs a cut-off of at most {MAX_DIVERSITY_DEPTH}")));
        }
        for option in split_options(options) {
            let set = option
                .split_once('=')
                .and_then(|(name, value)| measure.set_option(name, value.trim_matches(['\'', '"'])));
            set.ok_or_else(|| fault(&format!("cannot take '{}'; the options are {OPTIONS}", excerpt(option))))?;
        }
        if matches!(&measure.formula, MeasureFormula::Ndcg(gains) if gains.is_exponential && !gains.special.is_empty())
        {
            return Err(fault("sets its gains twice; keep either gains or dcg=exp-log2"));
        }
        Ok(measure)
    }
}

/// Each name with its formula, and whether it needs a cut-off.
pub(super) fn known_names() -> impl Iterator<Item = (&'static str, MeasureFormula, bool)> {
    known().into_iter().map(|known| (known.name, known.formula, known.needs_cut_off))
}
