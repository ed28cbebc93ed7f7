//! The names that people write for measures: `Name(option=value, ...)@depth`, as in ir_measures.

use std::str::FromStr;

use super::graded::Gains;
use super::measures::{MAX_EXPONENTIAL_GRADE, Measure, MeasureFormula};
use super::trec_names::{self, TrecColumn};
use crate::error::{Error, Result, excerpt, unknown};

struct KnownMeasure {
    name: &'static str,
    formula: MeasureFormula,
    needs_cut_off: bool,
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
    ]
}

impl Measure {
    fn set_option(&mut self, name: &str, value: &str) -> Option<()> {
        use MeasureFormula::*;
        match (name, &mut self.formula) {
            ("judged_only", _) => self.judged_only = value.to_lowercase().parse().ok()?,
            ("dcg", Ndcg(gains)) => {
                gains.is_exponential = match value {
                    "log2" => false,
                    "exp-log2" => true,
                    _ => return None,
                }
            }
            ("max", ExpectedReciprocalRank(highest)) => {
                *highest = value.parse().ok().filter(|grade| (1..=MAX_EXPONENTIAL_GRADE).contains(grade))?
            }
            ("p", RankBiased(persistence)) => *persistence = value.parse().ok().filter(|&p| p > 0.0 && p < 1.0)?,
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
        let text: String = text.split_whitespace().collect();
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
        let Some(KnownMeasure { formula, needs_cut_off, .. }) =
            all.iter().find(|known| known.name.eq_ignore_ascii_case(name))
        else {
            return Err(Error::invalid(unknown("measure", name, all.iter().map(|known| known.name))));
        };
        let mut measure = Self::new(&text, formula.clone(), None);
        // It has no GMAP, which is trec_eval's gm_map.
        measure.follows_ir_measures = !matches!(formula, MeasureFormula::Geometric(_));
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
        for option in options.split(',').filter(|option| !option.is_empty()) {
            let set = option
                .split_once('=')
                .and_then(|(name, value)| measure.set_option(name, value.trim_matches(['\'', '"'])));
            let choices = "rel=N for binary measures, judged_only=true, dcg=exp-log2 for nDCG, max=N for ERR, p=X for RBP, beta=X for SetF and relative=true for SetP";
            set.ok_or_else(|| fault(&format!("cannot take '{}'; the options are {choices}", excerpt(option))))?;
        }
        Ok(measure)
    }
}

/// Each name with its formula, and whether it needs a cut-off.
pub(super) fn known_names() -> impl Iterator<Item = (&'static str, MeasureFormula, bool)> {
    known().into_iter().map(|known| (known.name, known.formula, known.needs_cut_off))
}
