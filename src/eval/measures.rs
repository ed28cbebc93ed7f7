//! A measure: a formula, and the part of a ranking that it looks at.

use super::binary::{Judged, View, ratio, total};
use super::diversity::DiversityFormula;
use super::graded::{Gains, expected_reciprocal_rank, rank_biased};
use super::{Qrels, TieOrder};
use crate::error::{Cure, Error, Result, problem};

/// cwl_eval, and so ir_measures, shares all of RBP's weight among so many ranks.
const CWL_DEPTH: usize = 1000;
/// In a geometric mean, trec_eval counts any smaller value as this.
const GEOMETRIC_FLOOR: f64 = 1e-5;
/// trec_eval rounds some counts up by adding this and dropping the fraction.
const ROUND_UP: f64 = 0.9;
/// The highest grade that a gain of 2^grade is worked out for.
pub(super) const MAX_EXPONENTIAL_GRADE: i32 = 100;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum MeasureFormula {
    Topics,
    Retrieved,
    Relevant,
    RelevantRetrieved,
    IrrelevantRetrieved,
    AveragePrecision,
    InferredAveragePrecision,
    /// The geometric mean of another.
    Geometric(Box<MeasureFormula>),
    /// Precision at this multiple of the number of relevant documents.
    RPrecision(f64),
    Bpref,
    ReciprocalRank,
    /// The mean of the interpolated precision at these levels of recall.
    Interpolated(Vec<f64>),
    /// The same with the cut-offs of trec_eval 9, which Terrier's evaluator and ir_measures have.
    OldInterpolated(Vec<f64>),
    Precision,
    RelativePrecision,
    Recall,
    Success,
    SetAveragePrecision,
    F(f64),
    /// What a document is worth when relevant and retrieved, only retrieved, only relevant, or neither;
    /// and the size of the collection.
    Utility([f64; 4], f64),
    Judged,
    Unjudged,
    BinaryGain,
    Gain(Gains),
    Ndcg(Gains),
    NdcgAtRelevant(Gains),
    NdcgAtLevels(Gains),
    ExpectedReciprocalRank(i32),
    RankBiased(f64),
    GradedRankBiased(f64, Gains),
    /// trec_eval's, which is 0 if every retrieved document is judged.
    RankBiasedResidual(f64),
    /// cwl_eval's: how far `RankBiased` would rise if all that is unjudged or not retrieved were relevant.
    CwlResidual(f64),
    Diversity(DiversityFormula),
}

impl MeasureFormula {
    /// `topic` has already been cut at `depth`, if there is one. Diversity measures need more than its grades.
    fn of(&self, topic: View, depth: Option<usize>) -> f64 {
        let retrieved = topic.ranking.len();
        let relevant = topic.relevant();
        let size = depth.unwrap_or(retrieved);
        let is_unjudged = |grade| grade < Some(0);
        match self {
            Self::Topics => 1.0,
            Self::Retrieved => retrieved as f64,
            Self::Relevant => relevant as f64,
            Self::RelevantRetrieved => topic.found(),
            Self::IrrelevantRetrieved => {
                topic.count(|grade| grade.is_some_and(|grade| topic.is_irrelevant(grade))) as f64
            }
            Self::AveragePrecision => topic.average_precision(),
            Self::InferredAveragePrecision => topic.inferred_average_precision(),
            Self::Geometric(inner) => inner.of(topic, depth).max(GEOMETRIC_FLOOR).ln(),
            Self::RPrecision(multiple) => topic.precision_at((multiple * relevant as f64 + ROUND_UP) as usize),
            Self::Bpref => topic.bpref(),
            Self::ReciprocalRank => ratio(1.0, topic.relevant_ranks().next().unwrap_or(0)),
            Self::Interpolated(levels) => {
                let at = |recall: &f64| topic.interpolated_precision((recall * relevant as f64).round());
                ratio(total(levels.iter().rev().map(at)), levels.len())
            }
            Self::OldInterpolated(levels) => {
                let at = |recall: &f64| topic.interpolated_precision(recall * relevant as f64 + ROUND_UP);
                ratio(total(levels.iter().rev().map(at)), levels.len())
            }
            Self::Precision => ratio(topic.found(), size),
            Self::RelativePrecision => ratio(topic.found(), size.min(relevant)),
            Self::Recall => ratio(topic.found(), relevant),
            Self::Success => f64::from(topic.found() > 0.0),
            Self::SetAveragePrecision => ratio(topic.found().powi(2), retrieved * relevant),
            Self::F(_) if topic.found() == 0.0 => 0.0,
            Self::F(weight) => {
                let precision = ratio(topic.found(), retrieved);
                let recall = ratio(topic.found(), relevant);
                (weight + 1.0) * precision * recall / (weight * precision + recall)
            }
            Self::Utility(..) if retrieved == 0 => 0.0,
            Self::Utility(worth, collection) => {
                let both = topic.found();
                let retrieved = retrieved as f64;
                let relevant = relevant as f64;
                let counts = [both, retrieved - both, relevant - both, collection + both - retrieved - relevant];
                total(worth.iter().zip(counts).map(|(worth, count)| worth * count))
            }
            Self::Judged => ratio(topic.count(|grade| grade.is_some()) as f64, retrieved),
            Self::Unjudged => ratio(topic.count(is_unjudged) as f64, size),
            Self::BinaryGain => topic.binary_gain(),
            Self::Gain(gains) => gains.apply(topic).normalised_gain(),
            Self::Ndcg(gains) => gains.apply(topic).ndcg()(depth.unwrap_or(usize::MAX)),
            Self::NdcgAtRelevant(gains) => gains.apply(topic).ndcg_at_relevant(),
            Self::NdcgAtLevels(_) if relevant == 0 => 0.0,
            Self::NdcgAtLevels(gains) => gains.apply(topic).ndcg_at_levels(),
            Self::ExpectedReciprocalRank(highest) => expected_reciprocal_rank(topic, *highest),
            Self::RankBiased(persistence) => {
                let gains = topic.ranking.iter().take(CWL_DEPTH).map(|&grade| f64::from(grade >= Some(topic.level)));
                rank_biased(gains, *persistence) / (1.0 - persistence.powi(CWL_DEPTH as i32))
            }
            Self::GradedRankBiased(persistence, gains) => gains.apply(topic).rank_biased_precision(*persistence),
            Self::RankBiasedResidual(_) if topic.count(is_unjudged) == 0 => 0.0,
            Self::RankBiasedResidual(persistence) => {
                let unjudged = topic.ranking.iter().map(|&grade| f64::from(is_unjudged(grade)));
                persistence.powf(retrieved as f64) + rank_biased(unjudged, *persistence)
            }
            Self::CwlResidual(persistence) => {
                let is_unknown = |rank: usize| topic.ranking.get(rank).is_none_or(Option::is_none);
                let unknown = (0..CWL_DEPTH).map(|rank| f64::from(is_unknown(rank)));
                rank_biased(unknown, *persistence) / (1.0 - persistence.powi(CWL_DEPTH as i32))
            }
            Self::Diversity(_) => unreachable!("`Measure::of` gives these their subtopics"),
        }
    }
}

/// A measure of one ranking. [`str::parse`] makes one from a name such as `nDCG@10` or `recip_rank`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Measure {
    pub(super) name: String,
    pub(super) formula: MeasureFormula,
    /// The lowest grade that is relevant.
    pub(super) level: i32,
    pub(super) depth: Option<usize>,
    /// Whether unjudged documents are first taken out of the ranking.
    pub(super) judged_only: bool,
    /// Whether it has ir_measures' name, and so its value, rather than trec_eval's or ndeval's.
    pub(super) follows_ir_measures: bool,
}

impl Measure {
    pub(super) fn new(name: impl Into<String>, formula: MeasureFormula, depth: Option<usize>) -> Self {
        Self { name: name.into(), formula, level: 1, depth, judged_only: false, follows_ir_measures: false }
    }

    /// This measure with the cut-offs of trec_eval 9, if it is one of interpolated precision.
    pub(super) fn with_old_cut_offs(self) -> Self {
        match self.formula {
            MeasureFormula::Interpolated(levels) => Self { formula: MeasureFormula::OldInterpolated(levels), ..self },
            _ => self,
        }
    }

    /// How it ranks a run's rows. ir_measures gives each measure to one of several evaluators.
    pub(crate) fn order(&self) -> TieOrder {
        if !self.follows_ir_measures {
            return TieOrder::FallingDocno;
        }
        match &self.formula {
            MeasureFormula::ReciprocalRank if self.depth.is_some() => TieOrder::RisingDocno,
            MeasureFormula::Judged | MeasureFormula::Diversity(_) => TieOrder::RisingDocno,
            MeasureFormula::RankBiased(_) | MeasureFormula::CwlResidual(_) => TieOrder::AsListed,
            MeasureFormula::ExpectedReciprocalRank(_) => TieOrder::FallingDocno,
            MeasureFormula::Ndcg(gains) if gains.is_exponential => TieOrder::FallingDocno,
            _ => TieOrder::SinglePrecision,
        }
    }

    /// What it is called in tables.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The lowest grade that it takes as relevant.
    pub(crate) fn level(&self) -> i32 {
        self.level
    }

    /// Whether it reads subtopics, which only [`Qrels::judge`] gives a ranking.
    pub(crate) fn needs_subtopics(&self) -> bool {
        matches!(self.formula, MeasureFormula::Diversity(_))
    }

    /// How many of the best documents decide its value, if not all do.
    pub(crate) fn depth(&self) -> Option<usize> {
        self.depth.filter(|_| !self.judged_only)
    }

    /// Its value for one topic, whose documents are in its [`order`](Self::order).
    pub(crate) fn of(&self, topic: &Judged) -> f64 {
        if let MeasureFormula::Diversity(formula) = self.formula {
            let by_subtopic = topic.by_subtopic.as_ref();
            return by_subtopic.map_or(0.0, |topic| formula.of(topic, self.level, self.depth, self.judged_only));
        }
        // In ir_measures a topic with no results adds nothing, even to the counts of topics and relevant documents.
        // But all of its RBP is then unknown.
        let is_residual = matches!(self.formula, MeasureFormula::CwlResidual(_));
        if self.follows_ir_measures && topic.ranking.is_empty() && !is_residual {
            return 0.0;
        }
        let judged: Vec<Option<i32>>;
        let mut ranking = &topic.ranking;
        if self.judged_only {
            judged = ranking.iter().copied().filter(|&grade| grade >= Some(0)).collect();
            ranking = &judged;
        }
        let view = View { ranking, grades: &topic.grades, level: self.level };
        self.formula.of(view.cut(self.depth.unwrap_or(usize::MAX)), self.depth)
    }

    /// Fails if these judgments would make it meaningless.
    pub(crate) fn check(&self, qrels: &Qrels) -> Result<()> {
        let name = &self.name;
        if self.needs_subtopics() {
            qrels.require_subtopics(name)?;
        }
        let highest = qrels.highest_grade();
        let problem = match &self.formula {
            MeasureFormula::ExpectedReciprocalRank(scale) if highest > *scale => {
                format!("{name} takes grades up to {scale}, and it has {highest}; write ERR(max={highest})")
            }
            MeasureFormula::Ndcg(gains) if gains.is_exponential && highest > MAX_EXPONENTIAL_GRADE => {
                format!("its grades go up to {highest}, which is too high for {name}")
            }
            _ if self.level > highest.max(1) => format!("it has no grade as high as {name} asks for"),
            _ => return Ok(()),
        };
        Err(Error::in_file(qrels.path(), problem))
    }

    fn is_count(&self) -> bool {
        use MeasureFormula::*;
        matches!(self.formula, Topics | Retrieved | Relevant | RelevantRetrieved | IrrelevantRetrieved)
    }

    pub(super) fn is_per_topic(&self) -> bool {
        !matches!(self.formula, MeasureFormula::Topics | MeasureFormula::Geometric(_))
    }

    /// Fails unless it is a plain mean over topics, as tests and tuning need.
    pub(crate) fn require_mean(&self) -> Result<()> {
        if self.is_per_topic() && !self.is_count() {
            return Ok(());
        }
        Err(Error::invalid(problem![format!("{} is not a mean over topics; ", self.name), Cure::EvaluateAlone]))
    }

    /// 1 if higher values are better, and otherwise -1.
    pub(crate) fn direction(&self) -> f64 {
        use MeasureFormula::*;
        if matches!(self.formula, Unjudged | RankBiasedResidual(_) | CwlResidual(_)) { -1.0 } else { 1.0 }
    }

    /// Its value over all topics: the sum of a count, and a mean of anything else.
    pub(crate) fn combine(&self, values: impl ExactSizeIterator<Item = f64>) -> f64 {
        let count = values.len();
        let sum = total(values);
        if self.is_count() {
            return sum;
        }
        match self.formula {
            MeasureFormula::Geometric(_) => ratio(sum, count).exp(),
            _ => ratio(sum, count),
        }
    }

    /// A value as trec_eval prints it.
    pub(crate) fn format(&self, value: f64) -> String {
        format!("{value:.*}", if self.is_count() { 0 } else { 4 })
    }
}
