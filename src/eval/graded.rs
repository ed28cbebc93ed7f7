//! The measures that give each grade a gain.

use super::binary::{View, ratio, total};

/// What a document of each grade is worth.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Gains {
    /// Grades whose gain is not the usual one.
    pub(super) special: Vec<(i32, f64)>,
    /// Whether the usual gain is 2^grade - 1, rather than the grade.
    pub(super) is_exponential: bool,
}

/// The gains of a ranking, and the positive gains of the best possible one.
pub(super) struct Gained {
    actual: Vec<f64>,
    ideal: Vec<f64>,
}

impl Gains {
    fn of(&self, grade: i32) -> f64 {
        if grade < 0 {
            return 0.0;
        }
        if let Some(&(_, gain)) = self.special.iter().find(|&&(special, _)| special == grade) {
            return gain;
        }
        if self.is_exponential { 2f64.powi(grade) - 1.0 } else { grade.into() }
    }

    pub(super) fn apply(&self, topic: View) -> Gained {
        let mut ideal: Vec<f64> = topic.grades.iter().map(|&grade| self.of(grade)).filter(|&gain| gain > 0.0).collect();
        ideal.sort_by(|a, b| b.total_cmp(a));
        Gained { actual: topic.ranking.iter().map(|grade| grade.map_or(0.0, |grade| self.of(grade))).collect(), ideal }
    }
}

/// The discounted cumulative gain at each depth, from 0.
struct Dcg(Vec<f64>);

impl Dcg {
    fn new(gains: &[f64]) -> Self {
        let mut sums = Vec::with_capacity(gains.len() + 1);
        let mut sum = 0.0;
        sums.push(sum);
        for (rank, &gain) in (1..).zip(gains) {
            if gain != 0.0 {
                sum += gain / f64::from(rank + 1).log2();
            }
            sums.push(sum);
        }
        Self(sums)
    }

    fn at(&self, depth: usize) -> f64 {
        self.0[depth.min(self.0.len() - 1)]
    }
}

impl Gained {
    /// nDCG (Järvelin and Kekäläinen, TOIS 2002), as a function of depth.
    pub(super) fn ndcg(&self) -> impl Fn(usize) -> f64 + use<> {
        let actual = Dcg::new(&self.actual);
        let ideal = Dcg::new(&self.ideal);
        move |depth| if ideal.at(depth) > 0.0 { actual.at(depth) / ideal.at(depth) } else { 0.0 }
    }

    /// The mean of nDCG at each relevant document. For one that was not retrieved, it is the final nDCG.
    pub(super) fn ndcg_at_relevant(&self) -> f64 {
        let ndcg = self.ndcg();
        let ranks = (1..).zip(&self.actual).filter(|(_, gain)| **gain > 0.0);
        let depths = ranks.map(|(rank, _)| rank).chain(std::iter::repeat(usize::MAX));
        ratio(total(depths.take(self.ideal.len()).map(ndcg)).max(0.0), self.ideal.len())
    }

    /// The mean of nDCG at each depth where the ideal gain drops, and at the end of a ranking that goes well past those.
    pub(super) fn ndcg_at_levels(&self) -> f64 {
        let drops = (1..=self.ideal.len()).filter(|&depth| self.ideal.get(depth) != Some(&self.ideal[depth - 1]));
        let mut depths: Vec<usize> = drops.collect();
        if self.actual.len() > self.ideal.len() + 1 {
            depths.push(usize::MAX);
        }
        ratio(total(depths.iter().copied().map(self.ndcg())), depths.len())
    }

    /// trec_eval's G: each gain is discounted by how far the ranking has fallen behind the ideal one, in
    /// which every rank is worth at least 1.
    pub(super) fn normalised_gain(&self) -> f64 {
        let mut shortfall = 0.0;
        let mut sum = 0.0;
        for (rank, &gain) in self.actual.iter().enumerate() {
            shortfall += self.ideal.get(rank).map_or(1.0, |ideal| ideal.max(1.0)) - gain;
            sum += if gain == 0.0 { 0.0 } else { gain / (2.0 + shortfall).log2() };
        }
        if self.ideal.is_empty() { 0.0 } else { sum / total(self.ideal.iter().copied()) }
    }

    /// Graded RBP. Gains above 1 are scaled by the topic's highest.
    pub(super) fn rank_biased_precision(&self, persistence: f64) -> f64 {
        let highest = self.ideal.first().map_or(1.0, |gain| gain.max(1.0));
        rank_biased(self.actual.iter().map(|gain| gain / highest), persistence)
    }
}

/// Moffat and Zobel, TOIS 2008.
pub(super) fn rank_biased(gains: impl Iterator<Item = f64>, persistence: f64) -> f64 {
    let mut sum = 0.0;
    let mut chance_of_reaching = 1.0;
    for gain in gains {
        sum += gain * chance_of_reaching;
        chance_of_reaching *= persistence;
    }
    (1.0 - persistence) * sum
}

/// Expected reciprocal rank (Chapelle and others, CIKM 2009), on a scale of grades up to `highest`.
pub(super) fn expected_reciprocal_rank(topic: View, highest: i32) -> f64 {
    let mut unsatisfied = 1.0;
    let mut sum = 0.0;
    for (rank, grade) in (1..).zip(topic.ranking) {
        let chance = (2f64.powi(grade.unwrap_or(0).max(0)) - 1.0) / 2f64.powi(highest);
        sum += unsatisfied * chance / f64::from(rank);
        unsatisfied *= 1.0 - chance;
    }
    sum
}
