//! The measures of the TREC Web track's diversity task, as its evaluator ndeval defines them.
//!
//! A document is relevant to a subtopic or not. Subtopics count equally, and one with no relevant document is left out.

use std::collections::BTreeMap;

use super::binary::{ratio, total};
use super::subtopics::SubtopicRanking;

/// The highest cut-off. Scaling takes a step for each rank, however few documents there are.
pub(super) const MAX_DIVERSITY_DEPTH: usize = 100_000;

/// How a gain is discounted by its rank.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Discount {
    /// By log2(rank + 1), for alpha-DCG (Clarke and others, SIGIR 2008).
    Logarithmic,
    /// By the rank, for ERR-IA (Chapelle and others, CIKM 2009).
    Reciprocal,
    /// By a further factor of `beta` at each rank, for NRBP (Clarke, Kolla and Vechtomova, ICTIR 2009).
    Geometric { beta: f64 },
}

/// The ranking whose discounted gain counts as 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Yardstick {
    /// One in which every document is relevant to every subtopic.
    Perfect,
    /// The best order of the judged documents that a greedy search finds.
    Ideal,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum DiversityFormula {
    /// Each document that is relevant to a subtopic takes the share `alpha` off that subtopic's gain for later ones.
    Novelty { alpha: f64, discount: Discount, yardstick: Yardstick },
    /// The mean over subtopics of precision.
    Precision,
    /// The mean over subtopics of average precision.
    AveragePrecision,
    /// The share of subtopics for which a relevant document was retrieved.
    SubtopicRecall,
}

impl DiversityFormula {
    /// `level` is the lowest relevant grade.
    pub(super) fn of(self, topic: &SubtopicRanking, level: i32, depth: Option<usize>, judged_only: bool) -> f64 {
        let documents = topic.judgments.relevant_subtopics(level);
        let mut relevant = vec![0; topic.judgments.subtopics()];
        for &subtopic in documents.iter().flatten() {
            relevant[subtopic] += 1;
        }
        let subtopics = relevant.iter().filter(|&&count| count > 0).count();
        if subtopics == 0 {
            return 0.0;
        }
        let cut_off = depth.unwrap_or(usize::MAX);
        let retrieved = topic.ranking.iter().filter(|number| number.is_some() || !judged_only).take(cut_off);
        let ranking: Vec<&[usize]> = retrieved.map(|number| number.map_or(&[][..], |own| &documents[own])).collect();

        match self {
            Self::Novelty { alpha, discount, yardstick } => {
                let unseen = Novelty { alpha, gains: vec![1.0; relevant.len()] };
                let best = match yardstick {
                    Yardstick::Perfect => subtopics as f64 * discount.of_perfect_subtopic(alpha, depth),
                    Yardstick::Ideal => discount.sum(unseen.clone().ideal_gains(&documents).take(cut_off)),
                };
                discount.sum(unseen.gains_of(&ranking)) / best
            }
            Self::Precision => {
                let found: usize = ranking.iter().map(|document| document.len()).sum();
                ratio(found as f64, depth.unwrap_or(ranking.len())) / subtopics as f64
            }
            Self::AveragePrecision => sum_of_average_precisions(&ranking, &relevant) / subtopics as f64,
            Self::SubtopicRecall => {
                let mut covered = ranking.concat();
                covered.sort_unstable();
                covered.dedup();
                ratio(covered.len() as f64, subtopics)
            }
        }
    }
}

/// `relevant` has each subtopic's number of relevant documents.
fn sum_of_average_precisions(ranking: &[&[usize]], relevant: &[usize]) -> f64 {
    let mut found = vec![0.0; relevant.len()];
    let mut sum = 0.0;
    for (rank, &document) in (1..).zip(ranking) {
        for &subtopic in document {
            found[subtopic] += 1.0;
            sum += ratio(found[subtopic], rank) / relevant[subtopic] as f64;
        }
    }
    sum
}

impl Discount {
    fn weight(self, rank: u32) -> f64 {
        let rank = f64::from(rank);
        match self {
            Self::Logarithmic => 1.0 / (rank + 1.0).log2(),
            Self::Reciprocal => 1.0 / rank,
            Self::Geometric { beta } => beta.powf(rank - 1.0),
        }
    }

    fn sum(self, gains: impl Iterator<Item = f64>) -> f64 {
        total(gains.zip(1..).map(|(gain, rank)| gain * self.weight(rank)))
    }

    /// One subtopic's discounted gain, if every document is relevant to it.
    fn of_perfect_subtopic(self, alpha: f64, depth: Option<usize>) -> f64 {
        if let (Self::Geometric { beta }, None) = (self, depth) {
            return 1.0 / (1.0 - (1.0 - alpha) * beta);
        }
        let gains = std::iter::successors(Some(1.0), |gain| Some(gain * (1.0 - alpha)));
        self.sum(gains.take(depth.unwrap_or(MAX_DIVERSITY_DEPTH)))
    }
}

/// What each subtopic is still worth to someone who reads down a ranking.
#[derive(Clone)]
struct Novelty {
    alpha: f64,
    gains: Vec<f64>,
}

impl Novelty {
    fn gain(&self, document: &[usize]) -> f64 {
        total(document.iter().map(|&subtopic| self.gains[subtopic]))
    }

    /// Returns the document's gain, and lowers that of its subtopics.
    fn read(&mut self, document: &[usize]) -> f64 {
        let gain = self.gain(document);
        for &subtopic in document {
            self.gains[subtopic] *= 1.0 - self.alpha;
        }
        gain
    }

    fn gains_of(mut self, ranking: &[&[usize]]) -> impl Iterator<Item = f64> {
        ranking.iter().map(move |document| self.read(document))
    }

    /// The gains of the ranking that always takes the document with the highest gain, and of those the highest docno.
    fn ideal_gains(mut self, documents: &[Vec<usize>]) -> impl Iterator<Item = f64> {
        // Documents with the same subtopics have the same gain, so each step looks only at the last of each kind.
        let mut kinds = BTreeMap::<&[usize], Vec<usize>>::new();
        for (number, document) in documents.iter().enumerate().filter(|(_, document)| !document.is_empty()) {
            kinds.entry(document).or_default().push(number);
        }
        std::iter::from_fn(move || {
            let candidates = kinds.iter().filter_map(|(&kind, numbers)| Some((self.gain(kind), *numbers.last()?)));
            let (_, best) = candidates.max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))?;
            let document = &documents[best][..];
            kinds.get_mut(document)?.pop();
            Some(self.read(document))
        })
    }
}
