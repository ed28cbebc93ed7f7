//! How much an approximate search misses, which is measured on some of the run's own topics.

use foldhash::HashSet;

use crate::config::{Home, Origin, keys, main_name};
use crate::error::Result;
use crate::index::Index;
use crate::parallel::Workers;
use crate::pipeline::{group_size, rank_group};
use crate::terrier::{SearchFiles, SearchJob, Searcher};
use crate::topics::Topic;

const SAMPLED_TOPICS: usize = 100;

/// What to say of a run's recall, if its search was approximate.
pub(super) fn measured(
    index: &Index,
    home: &Home,
    searcher: &Searcher,
    topics: &[Topic],
    length: usize,
    workers: &Workers,
) -> Result<Option<String>> {
    let mut exact_home = home.clone();
    let mut is_approximate = false;
    for (name, value) in home.properties.used() {
        if main_name(&name).ends_with(keys::APPROXIMATE.name) && value != "0" {
            exact_home.properties.set(&name, "0", Origin::Control)?;
            is_approximate = true;
        }
    }
    if !is_approximate {
        return Ok(None);
    }
    let exact = SearchFiles::default().unchecked_searcher(index, &exact_home, SearchJob::Retrieve)?;
    let sample = Vec::from_iter(topics.iter().step_by(topics.len().div_ceil(SAMPLED_TOPICS).max(1)).cloned());
    let groups = Vec::from_iter(sample.chunks(group_size(&exact, sample.len(), workers.count())));
    let counts = workers.map(groups.len(), |group| {
        let [found, wanted] = [searcher, &exact].map(|own| rank_group(own, groups[group], length));
        let mut counts = [0, 0];
        for (found, wanted) in found?.into_iter().zip(wanted?) {
            let found = HashSet::from_iter(found.docs().into_iter().take(length));
            for doc in wanted.docs().iter().take(length) {
                counts[usize::from(found.contains(doc))] += 1;
            }
        }
        Ok(counts)
    })?;
    let [missed, found] = [0, 1].map(|place| counts.iter().map(|own| f64::from(own[place])).sum::<f64>());
    let recall = if missed == 0.0 { 1.0 } else { found / (found + missed) };
    Ok(Some(format!(
        "the search is approximate: on {} topic(s), its recall of the exact run's documents is {recall:.4}",
        sample.len()
    )))
}
