//! The measures.

/// One topic's ranking, reduced to what measures need.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Judged {
    /// The grade of each retrieved document in rank order, or `None` if it was not judged.
    pub ranking: Vec<Option<i32>>,
    /// The grades of all the judged documents, highest first.
    pub grades: Vec<i32>,
}

impl Judged {
    fn relevant(&self) -> usize {
        self.grades.partition_point(|&grade| grade > 0)
    }

    /// The ranks of the relevant documents, from 1.
    fn relevant_ranks(&self) -> impl Iterator<Item = usize> {
        (1..).zip(&self.ranking).filter(|(_, grade)| **grade > Some(0)).map(|(rank, _)| rank)
    }

    /// The precision at each relevant document.
    fn precisions(&self) -> impl Iterator<Item = f64> {
        self.relevant_ranks().zip(1..).map(|(rank, found)| ratio(f64::from(found), rank))
    }

    fn precision_at(&self, depth: usize) -> f64 {
        ratio(self.relevant_ranks().take_while(|&rank| rank <= depth).count() as f64, depth)
    }

    fn bpref(&self) -> f64 {
        let relevant = self.relevant();
        let irrelevant = self.grades.iter().filter(|&&grade| grade == 0).count();
        let (mut passed, mut sum) = (0, 0.0);
        for &grade in self.ranking.iter().flatten() {
            passed += usize::from(grade == 0);
            if grade > 0 {
                sum += 1.0 - ratio(passed.min(relevant) as f64, irrelevant.min(relevant));
            }
        }
        ratio(sum, relevant)
    }

    fn ndcg(&self, depth: usize) -> f64 {
        fn dcg(grades: impl Iterator<Item = i32>) -> f64 {
            grades
                .zip(2..)
                .filter(|&(grade, _)| grade > 0)
                .fold(0.0, |sum, (grade, place)| sum + f64::from(grade) / f64::from(place).log2())
        }
        let ideal = dcg(self.grades.iter().copied().take(depth));
        if ideal > 0.0 { dcg(self.ranking.iter().take(depth).map(|grade| grade.unwrap_or(0))) / ideal } else { 0.0 }
    }
}

/// A quotient that is 0 when there is nothing to divide by.
fn ratio(part: f64, whole: usize) -> f64 {
    if whole == 0 { 0.0 } else { part / whole as f64 }
}

/// The sum, which is +0 when there is nothing to add.
fn total(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, |sum, value| sum + value)
}

/// A measure of one ranking. Documents with a grade of 1 or more are relevant.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Measure {
    /// `num_q`.
    Topics,
    /// `num_ret`.
    Retrieved,
    /// `num_rel`.
    Relevant,
    /// `num_rel_ret`.
    RelevantRetrieved,
    /// `map`.
    AveragePrecision,
    /// `gm_map`.
    GeometricAveragePrecision,
    /// `Rprec`.
    RPrecision,
    /// `bpref`.
    Bpref,
    /// `recip_rank`.
    ReciprocalRank,
    /// `iprec_at_recall`, with the cut-offs of trec_eval 9, which Terrier's evaluator has.
    InterpolatedPrecision(f64),
    /// `P`.
    Precision(usize),
    /// `ndcg_cut`.
    Ndcg(usize),
}

impl Measure {
    /// What trec_eval prints when it is not told otherwise.
    pub fn defaults() -> Vec<Self> {
        use Measure::*;
        let plain = [
            Topics,
            Retrieved,
            Relevant,
            RelevantRetrieved,
            AveragePrecision,
            GeometricAveragePrecision,
            RPrecision,
            Bpref,
            ReciprocalRank,
        ];
        let curve = (0..=10).map(|tenths| InterpolatedPrecision(f64::from(tenths) / 10.0));
        plain.into_iter().chain(curve).chain([5, 10, 15, 20, 30, 100, 200, 500, 1000].map(Precision)).collect()
    }

    /// trec_eval's name for it.
    pub fn name(self) -> String {
        match self {
            Self::Topics => "num_q".into(),
            Self::Retrieved => "num_ret".into(),
            Self::Relevant => "num_rel".into(),
            Self::RelevantRetrieved => "num_rel_ret".into(),
            Self::AveragePrecision => "map".into(),
            Self::GeometricAveragePrecision => "gm_map".into(),
            Self::RPrecision => "Rprec".into(),
            Self::Bpref => "bpref".into(),
            Self::ReciprocalRank => "recip_rank".into(),
            Self::InterpolatedPrecision(recall) => format!("iprec_at_recall_{recall:.2}"),
            Self::Precision(depth) => format!("P_{depth}"),
            Self::Ndcg(depth) => format!("ndcg_cut_{depth}"),
        }
    }

    /// Its value for one topic.
    pub fn of(self, topic: &Judged) -> f64 {
        match self {
            Self::Topics => 1.0,
            Self::Retrieved => topic.ranking.len() as f64,
            Self::Relevant => topic.relevant() as f64,
            Self::RelevantRetrieved => topic.relevant_ranks().count() as f64,
            Self::AveragePrecision => ratio(total(topic.precisions()), topic.relevant()),
            Self::GeometricAveragePrecision => Self::AveragePrecision.of(topic).max(1e-5).ln(),
            Self::RPrecision => topic.precision_at(topic.relevant()),
            Self::Bpref => topic.bpref(),
            Self::ReciprocalRank => ratio(1.0, topic.relevant_ranks().next().unwrap_or(0)),
            Self::InterpolatedPrecision(recall) => {
                let needed = (recall * topic.relevant() as f64 + 0.9) as usize;
                topic.precisions().skip(needed.saturating_sub(1)).fold(0.0, f64::max)
            }
            Self::Precision(depth) => topic.precision_at(depth),
            Self::Ndcg(depth) => topic.ndcg(depth),
        }
    }

    fn is_count(self) -> bool {
        matches!(self, Self::Topics | Self::Retrieved | Self::Relevant | Self::RelevantRetrieved)
    }

    pub(super) fn is_per_topic(self) -> bool {
        !matches!(self, Self::Topics | Self::GeometricAveragePrecision)
    }

    pub(super) fn combine(self, values: impl ExactSizeIterator<Item = f64>) -> f64 {
        let (count, sum) = (values.len(), total(values));
        match self {
            _ if self.is_count() => sum,
            Self::GeometricAveragePrecision => ratio(sum, count).exp(),
            _ => ratio(sum, count),
        }
    }

    /// A value as trec_eval prints it.
    pub fn format(self, value: f64) -> String {
        format!("{value:.*}", if self.is_count() { 0 } else { 4 })
    }
}
