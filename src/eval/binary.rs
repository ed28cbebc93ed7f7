//! The measures for which a document is relevant or not.

use super::subtopics::SubtopicRanking;

/// One topic's ranking, reduced to what measures need.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Judged {
    /// The grade of each retrieved document in rank order, or `None` if it is not in the judgments.
    pub(crate) ranking: Vec<Option<i32>>,
    /// The grades of all the judged documents, highest first.
    pub(crate) grades: Vec<i32>,
    /// The same ranking for diversity measures, if the judgments have subtopics.
    pub(crate) by_subtopic: Option<SubtopicRanking>,
}

/// A ranking, with the lowest grade that counts as relevant. As in trec_eval, a negative grade means
/// that the document was pooled but not judged.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub(super) ranking: &'a [Option<i32>],
    pub(super) grades: &'a [i32],
    pub(super) level: i32,
}

/// A quotient that is 0 when there is nothing to divide by.
pub(super) fn ratio(part: f64, whole: usize) -> f64 {
    if whole == 0 { 0.0 } else { part / whole as f64 }
}

/// The sum, which is +0 when there is nothing to add.
pub(super) fn total(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, |sum, value| sum + value)
}

impl View<'_> {
    /// The first `depth` documents.
    pub(super) fn cut(self, depth: usize) -> Self {
        Self { ranking: &self.ranking[..depth.min(self.ranking.len())], ..self }
    }

    pub(super) fn relevant(self) -> usize {
        self.grades.partition_point(|&grade| grade >= self.level)
    }

    pub(super) fn count(self, test: impl Fn(Option<i32>) -> bool) -> usize {
        self.ranking.iter().filter(|&&grade| test(grade)).count()
    }

    /// How many relevant documents were retrieved.
    pub(super) fn found(self) -> f64 {
        self.count(|grade| grade >= Some(self.level)) as f64
    }

    pub(super) fn is_irrelevant(self, grade: i32) -> bool {
        (0..self.level).contains(&grade)
    }

    /// The ranks of the relevant documents, from 1.
    pub(super) fn relevant_ranks(self) -> impl Iterator<Item = usize> {
        (1..).zip(self.ranking).filter(move |(_, grade)| **grade >= Some(self.level)).map(|(rank, _)| rank)
    }

    /// The precision at each relevant document.
    fn precisions(self) -> impl Iterator<Item = f64> {
        self.relevant_ranks().zip(1..).map(|(rank, found)| ratio(f64::from(found), rank))
    }

    pub(super) fn average_precision(self) -> f64 {
        ratio(total(self.precisions()), self.relevant())
    }

    pub(super) fn precision_at(self, depth: usize) -> f64 {
        ratio(self.cut(depth).found(), depth)
    }

    /// The best precision once `needed` relevant documents have been found.
    pub(super) fn interpolated_precision(self, needed: f64) -> f64 {
        self.precisions().skip((needed as usize).saturating_sub(1)).fold(0.0, f64::max)
    }

    /// Buckley and Voorhees, SIGIR 2004.
    pub(super) fn bpref(self) -> f64 {
        let relevant = self.relevant();
        let irrelevant = self.grades.iter().filter(|&&grade| self.is_irrelevant(grade)).count();
        let mut passed = 0;
        let mut sum = 0.0;
        for &grade in self.ranking.iter().flatten() {
            passed += usize::from(self.is_irrelevant(grade));
            if grade >= self.level {
                sum += 1.0 - ratio(passed.min(relevant) as f64, irrelevant.min(relevant));
            }
        }
        ratio(sum, relevant)
    }

    /// Yilmaz and Aslam, CIKM 2006: the precision above each relevant document is estimated from the
    /// share of those that were pooled, and the share of the judged ones that are relevant.
    pub(super) fn inferred_average_precision(self) -> f64 {
        const SMOOTHING: f64 = 1e-5;
        let mut pooled = 0.0;
        let mut judged = 0.0;
        let mut relevant = 0.0;
        let mut sum = 0.0;
        for (rank, &grade) in (1..).zip(self.ranking) {
            let Some(grade) = grade else { continue };
            if grade >= self.level {
                sum += (1.0 + pooled * (relevant + SMOOTHING) / (judged + 2.0 * SMOOTHING)) / f64::from(rank);
                relevant += 1.0;
            }
            pooled += 1.0;
            judged += f64::from(grade >= 0);
        }
        ratio(sum, self.relevant())
    }

    /// Each relevant document is discounted by the number of others above it.
    pub(super) fn binary_gain(self) -> f64 {
        let gains = self.relevant_ranks().zip(1..).map(|(rank, found)| 1.0 / ((2 + rank - found) as f64).log2());
        ratio(total(gains), self.relevant())
    }
}
