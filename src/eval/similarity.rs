//! How alike two runs' rankings are. This needs no judgments.

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::binary::{ratio, total};
use super::correlation::kendall;
use super::{Run, without_leading_zeros};
use crate::error::{Error, Result, excerpt};

/// How alike two rankings are, or the mean of that over topics.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Similarity {
    /// How many documents are in both.
    pub(crate) shared: f64,
    /// That, over the length of the longer.
    pub(crate) overlap: f64,
    /// Extrapolated rank-biased overlap.
    pub(crate) rbo: f64,
    /// Kendall's tau-b between the scores of the documents that are in both.
    pub(crate) tau: Option<f64>,
}

impl Similarity {
    /// Each has docnos and scores, best first.
    fn of_rankings(first: &[(&str, f64)], second: &[(&str, f64)], persistence: f64) -> Self {
        let ranks: HashMap<&str, usize> = first.iter().enumerate().map(|(rank, &(docno, _))| (docno, rank)).collect();
        let shorter = first.len().min(second.len());
        let longer = first.len().max(second.len());
        let mut newly_shared = vec![0; longer];
        let mut scores = Vec::new();
        for (second_rank, &(docno, score)) in second.iter().enumerate() {
            if let Some(&first_rank) = ranks.get(docno) {
                newly_shared[first_rank.max(second_rank)] += 1;
                scores.push((first[first_rank].1, score));
            }
        }
        Self {
            shared: scores.len() as f64,
            overlap: ratio(scores.len() as f64, longer),
            rbo: rank_biased_overlap(&newly_shared, shorter, persistence),
            tau: kendall(&scores),
        }
    }
}

/// Equation 32 of Webber, Moffat and Zobel, TOIS 2010. Where a ranking has ended, its agreement so far is taken to go on.
///
/// `newly_shared` has, for each depth of the longer ranking, how many documents are in both by then and were not before.
fn rank_biased_overlap(newly_shared: &[usize], shorter: usize, persistence: f64) -> f64 {
    let shared_when_shorter_ends: usize = newly_shared[..shorter].iter().sum();
    let mut shared = 0;
    let mut agreement = 0.0;
    let mut weight_left = 1.0;
    let mut sum = 0.0;
    for (depth, &new) in (1..).zip(newly_shared) {
        shared += new;
        agreement = if depth <= shorter {
            ratio(shared as f64, depth)
        } else {
            ratio((shared - shared_when_shorter_ends) as f64, depth) + ratio(shared_when_shorter_ends as f64, shorter)
        };
        sum += (1.0 - persistence) * weight_left * agreement;
        weight_left *= persistence;
    }
    (sum + weight_left * agreement).min(1.0)
}

/// How alike two runs are, topic by topic.
pub(crate) struct RunSimilarity {
    /// The first run's topics in its order, and then any that only the second has.
    pub(crate) topics: Vec<(String, Similarity)>,
}

impl RunSimilarity {
    /// Rankings are cut at `depth`. A topic that one run lacks shares nothing, unless that run was never asked it.
    pub(crate) fn new(first: &Run, second: &Run, depth: usize, persistence: f64) -> Result<Self> {
        first.check_topic_forms()?;
        second.check_topic_forms()?;
        let only_second = || ids(second).filter(|id| first.rows(id).is_empty());
        if only_second().count() == ids(second).count() {
            let [ours, theirs] = [second, first].map(|run| ids(run).next().map_or("none".into(), excerpt));
            let problem = format!(
                "none of its topics (such as {ours}) is in {} (such as {theirs}); are they runs of the same topics?",
                first.path().display()
            );
            return Err(Error::in_file(second.path(), problem));
        }
        let mut unasked = never_asked(first, second);
        unasked.extend(never_asked(second, first));

        let mut topics = Vec::new();
        for id in ids(first).chain(only_second()).filter(|id| !unasked.contains(id)) {
            let similarity = Similarity::of_rankings(&first.top(id, depth), &second.top(id, depth), persistence);
            topics.push((id.to_owned(), similarity));
        }
        if topics.iter().all(|(_, similarity)| similarity.shared == 0.0) {
            let [first, second] = [first, second].map(|run| run.path().display());
            log::warn!("{first} and {second} share no document; do they write docnos in the same way?");
        }
        Ok(Self { topics })
    }

    /// The means over topics. That of tau is over the topics that have one.
    pub(crate) fn mean(&self) -> Similarity {
        let all = || self.topics.iter().map(|(_, similarity)| similarity);
        let mean = |value: fn(&Similarity) -> f64| ratio(total(all().map(value)), self.topics.len());
        let with_tau = self.topics_with_tau();
        Similarity {
            shared: mean(|own| own.shared),
            overlap: mean(|own| own.overlap),
            rbo: mean(|own| own.rbo),
            tau: (with_tau > 0).then(|| ratio(total(all().filter_map(|own| own.tau)), with_tau)),
        }
    }

    /// How many topics have a tau.
    pub(crate) fn topics_with_tau(&self) -> usize {
        self.topics.iter().filter(|(_, similarity)| similarity.tau.is_some()).count()
    }
}

/// The topics for which a run has rows.
fn ids(run: &Run) -> impl Iterator<Item = &str> {
    run.topics().filter(|(_, rows)| !rows.is_empty()).map(|(id, _)| id)
}

/// The topics of `other` that `run` is known not to have been asked. It logs all that `run` lacks.
fn never_asked<'a>(run: &Run, other: &'a Run) -> HashSet<&'a str> {
    let asked: Option<HashSet<&str>> =
        run.asked.as_ref().map(|ids| ids.iter().map(|id| without_leading_zeros(id)).collect());
    let lacking = ids(other).filter(|id| run.rows(id).is_empty());
    let (unasked, missing): (HashSet<&str>, _) =
        lacking.partition(|id| asked.as_ref().is_some_and(|asked| !asked.contains(without_leading_zeros(id))));
    let [name, other] = [run, other].map(|run| run.path().display());
    if !missing.is_empty() {
        log::warn!("{name}: {} topic(s) of {other} are missing, and count as sharing nothing", missing.len());
    }
    if !unasked.is_empty() {
        log::info!("{name}: {} topic(s) of {other} were never asked, and are left out", unasked.len());
    }
    unasked
}
