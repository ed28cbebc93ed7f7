//! trec_eval's names for measures, its parameters, and the order in which it prints them.

use super::graded::Gains;
use super::measures::{Measure, MeasureFormula};
use crate::error::{excerpt, unknown};

const SETS: [&str; 3] = ["all_trec", "official", "set"];
const DEPTHS: &str = "5,10,15,20,30,100,200,500,1000";
const RECALLS: &str = "0,.1,.2,.3,.4,.5,.6,.7,.8,.9,1";

/// One row of trec_eval's output, for each topic or for all.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TrecColumn {
    /// `runid`.
    Tag,
    /// `relstring`: its name, and how many grades it shows.
    Grades(String, usize),
    /// Any other.
    Measure(Measure),
}

/// How a family's parameters make its members.
enum TrecFamily {
    Tag,
    Grades,
    Plain(MeasureFormula),
    /// One measure for each depth, with the default depths.
    AtDepths(MeasureFormula, &'static str),
    /// One measure for each fraction, with the default fractions.
    AtFractions(fn(f64) -> MeasureFormula, &'static str),
    /// One measure, which takes all the parameters.
    Whole(fn(&str) -> Option<MeasureFormula>),
}

fn numbers(text: &str) -> Option<Vec<f64>> {
    text.split(',').map(|number| number.trim().parse().ok().filter(|number: &f64| number.is_finite())).collect()
}

/// `grade=gain` pairs, and RBP's `p=persistence` if `persistence` is given.
fn gains(text: &str, mut persistence: Option<&mut f64>) -> Option<Gains> {
    let mut gains = Gains::default();
    if text.is_empty() {
        return Some(gains);
    }
    for pair in text.split(',') {
        let (name, value) = pair.split_once('=')?;
        let value = numbers(value)?[0];
        if name == "p" && value > 0.0 && value < 1.0 {
            **persistence.as_mut()? = value;
        } else {
            gains.special.push((name.parse().ok()?, value));
        }
    }
    Some(gains)
}

fn or_default<'a>(text: &'a str, default: &'a str) -> &'a str {
    if text.is_empty() { default } else { text }
}

fn rank_biased(text: &str) -> Option<(f64, Gains)> {
    let mut persistence = 0.9;
    let gains = gains(text, Some(&mut persistence))?;
    Some((persistence, gains))
}

fn families() -> Vec<(&'static str, TrecFamily)> {
    use MeasureFormula::*;
    use TrecFamily::*;
    vec![
        ("runid", Tag),
        ("num_q", Plain(Topics)),
        ("num_ret", Plain(Retrieved)),
        ("num_rel", Plain(Relevant)),
        ("num_rel_ret", Plain(RelevantRetrieved)),
        ("map", Plain(AveragePrecision)),
        ("gm_map", Plain(Geometric(Box::new(AveragePrecision)))),
        ("Rprec", Plain(RPrecision(1.0))),
        ("bpref", Plain(Bpref)),
        ("recip_rank", Plain(ReciprocalRank)),
        ("iprec_at_recall", AtFractions(|recall| Interpolated(vec![recall]), RECALLS)),
        ("P", AtDepths(Precision, DEPTHS)),
        ("relstring", Grades),
        ("recall", AtDepths(Recall, DEPTHS)),
        ("infAP", Plain(InferredAveragePrecision)),
        ("gm_bpref", Plain(Geometric(Box::new(Bpref)))),
        ("Rprec_mult", AtFractions(RPrecision, ".2,.4,.6,.8,1,1.2,1.4,1.6,1.8,2")),
        ("utility", Whole(|text| Some(Utility(numbers(or_default(text, "1,-1,0,0"))?.try_into().ok()?, 0.0)))),
        ("11pt_avg", Whole(|text| numbers(or_default(text, RECALLS)).map(Interpolated))),
        ("binG", Plain(BinaryGain)),
        ("G", Whole(|text| gains(text, None).map(Gain))),
        ("ndcg", Whole(|text| gains(text, None).map(Ndcg))),
        ("ndcg_rel", Whole(|text| gains(text, None).map(NdcgAtRelevant))),
        ("Rndcg", Whole(|text| gains(text, None).map(NdcgAtLevels))),
        ("ndcg_cut", AtDepths(Ndcg(Gains::default()), DEPTHS)),
        ("map_cut", AtDepths(AveragePrecision, DEPTHS)),
        ("relative_P", AtDepths(RelativePrecision, DEPTHS)),
        ("success", AtDepths(Success, "1,5,10")),
        ("set_P", Plain(Precision)),
        ("set_relative_P", Plain(RelativePrecision)),
        ("set_recall", Plain(Recall)),
        ("set_map", Plain(SetAveragePrecision)),
        (
            "set_F",
            Whole(|text| or_default(text, "1").parse().ok().filter(|weight| (0.0..1e12).contains(weight)).map(F)),
        ),
        ("num_nonrel_judged_ret", Plain(IrrelevantRetrieved)),
        ("rbp", Whole(|text| rank_biased(text).map(|(persistence, gains)| GradedRankBiased(persistence, gains)))),
        ("rbp_resid", Whole(|text| rank_biased(text).map(|(persistence, _)| RankBiasedResidual(persistence)))),
        ("unj", AtDepths(Unjudged, "5,10,20")),
    ]
}

impl TrecFamily {
    /// The members for each of some texts of parameters. An empty text asks for the defaults.
    fn members(&self, name: &str, parameters: &[&str]) -> Option<Vec<TrecColumn>> {
        let sorted = |default: &str, is_valid: fn(&f64) -> bool| {
            let mut all = Vec::new();
            for text in parameters {
                all.extend(numbers(or_default(text, default))?);
            }
            if !all.iter().all(is_valid) {
                return None;
            }
            all.sort_by(f64::total_cmp);
            all.dedup();
            Some(all.into_iter())
        };
        let full_name = |text: &str| if text.is_empty() { name.into() } else { format!("{name}_{text}") };
        let measure = |name: String, formula, depth| TrecColumn::Measure(Measure::new(name, formula, depth));
        match self {
            Self::Tag | Self::Plain(_) if parameters != [""] => None,
            Self::Tag => Some(vec![TrecColumn::Tag]),
            Self::Plain(formula) => Some(vec![measure(name.into(), formula.clone(), None)]),
            Self::Grades => parameters
                .iter()
                .map(|text| Some(TrecColumn::Grades(full_name(text), or_default(text, "10").parse().ok()?)))
                .collect(),
            Self::AtDepths(formula, default) => {
                let depths = sorted(default, |depth| *depth >= 1.0)?.map(|depth| depth as usize);
                Some(depths.map(|depth| measure(format!("{name}_{depth}"), formula.clone(), Some(depth))).collect())
            }
            Self::AtFractions(make, default) => {
                let fractions = sorted(default, |fraction| *fraction >= 0.0)?;
                Some(fractions.map(|fraction| measure(format!("{name}_{fraction:.2}"), make(fraction), None)).collect())
            }
            Self::Whole(make) => {
                parameters.iter().map(|text| Some(measure(full_name(text), make(text)?, None))).collect()
            }
        }
    }
}

/// What trec_eval prints for these arguments of `-m`, in its order. `P_10` may stand for `P.10`.
pub(crate) fn columns(arguments: &[impl AsRef<str>]) -> Result<Vec<TrecColumn>, String> {
    let families = families();
    let mut in_a_set = vec![false; families.len()];
    let mut parameters = vec![Vec::new(); families.len()];
    let number_of = |name: &str| families.iter().position(|&(family, _)| family == name);
    for argument in arguments.iter().map(AsRef::as_ref) {
        let (name, text) = argument.split_once('.').unwrap_or((argument, ""));
        let as_printed = || argument.rsplit_once('_').and_then(|(name, text)| Some((number_of(name)?, text)));
        let is_member = |number: usize, family: &str| match argument {
            "all_trec" => true,
            "official" => Some(number) <= number_of("P"),
            _ => Some(number) <= number_of("num_rel_ret") || family.starts_with("set_") || family == "utility",
        };
        if SETS.contains(&argument) {
            for (number, (family, _)) in families.iter().enumerate() {
                in_a_set[number] |= is_member(number, family);
            }
        } else if let Some((number, text)) = number_of(name).map(|number| (number, text)).or_else(as_printed) {
            if !parameters[number].contains(&text) {
                parameters[number].push(text);
            }
        } else if name.contains("prefs") || name.ends_with("jg") {
            return Err(format!(
                "{} needs preference or group judgments, which Patterdale does not evaluate",
                excerpt(name)
            ));
        } else {
            let known = families.iter().map(|&(family, _)| family).chain(SETS);
            return Err(unknown("measure", name, known));
        }
    }
    let mut columns = Vec::new();
    for (((name, family), is_in_a_set), given) in families.iter().zip(in_a_set).zip(parameters) {
        if is_in_a_set || !given.is_empty() {
            let members = family.members(name, if given.is_empty() { &[""] } else { &given });
            columns.extend(members.ok_or_else(|| format!("{name} cannot take '{}'", excerpt(&given.join(" "))))?);
        }
    }
    Ok(columns)
}

/// trec_eval's names, apart from the two that are not measures.
pub(crate) fn trec_measure_names() -> Vec<&'static str> {
    let measures = families().into_iter().filter(|(_, family)| !matches!(family, TrecFamily::Tag | TrecFamily::Grades));
    measures.map(|(name, _)| name).collect()
}

/// What Terrier's evaluator prints.
pub(crate) fn terrier_columns() -> Vec<TrecColumn> {
    let as_in_version_9 = |column| match column {
        TrecColumn::Measure(measure) => TrecColumn::Measure(measure.with_old_cut_offs()),
        other => other,
    };
    columns(&["official"]).expect("a known set").into_iter().map(as_in_version_9).collect()
}
