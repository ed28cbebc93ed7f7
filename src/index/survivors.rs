//! Numbers a segment's surviving documents, and finds one by its number, in a few steps however many are deleted.

use crate::segment::DocSet;

const WORD: u32 = u64::BITS;

/// A directory of a set of deleted documents. The default is that of the empty set.
#[derive(Default)]
pub(super) struct SurvivorRanks {
    /// For each word of the set, and then for its end, how many survivors come before.
    before: Vec<u32>,
    /// The word that holds every 64th survivor.
    words: Vec<u32>,
}

impl SurvivorRanks {
    pub(super) fn new(deleted: &DocSet) -> Self {
        let mut before = vec![0];
        let mut words = Vec::new();
        let mut survivors = 0u32;
        for (number, word) in (0..).zip(deleted.words()) {
            survivors += word.count_zeros();
            before.push(survivors);
            words.resize(survivors.div_ceil(WORD) as usize, number);
        }
        Self { before, words }
    }

    /// How many of the documents before `doc` survive.
    #[inline]
    pub(super) fn rank(&self, deleted: &DocSet, doc: u32) -> u32 {
        let number = (doc / WORD) as usize;
        let Some(before) = self.before.get(number) else { return doc };
        let word = deleted.words().get(number).copied().unwrap_or(0);
        before + (!word & ((1 << (doc % WORD)) - 1)).count_ones()
    }

    /// The survivor that has `rank` others before it.
    #[inline]
    pub(super) fn select(&self, deleted: &DocSet, rank: u32) -> u32 {
        let sample = (rank / WORD) as usize;
        let Some(&first) = self.words.get(sample) else { return rank };
        let last = self.words.get(sample + 1).map_or(deleted.words().len() - 1, |&word| word as usize);
        let first = first as usize;
        let number = first + self.before[first + 1..=last].partition_point(|&before| before <= rank);
        number as u32 * WORD + select_bit(!deleted.words()[number], rank - self.before[number])
    }
}

/// The place of the set bit that has `rank` others below it.
#[inline]
fn select_bit(word: u64, rank: u32) -> u32 {
    let mut place = 0;
    for step in [32, 16, 8, 4, 2, 1] {
        let below = (word & ((1 << (place + step)) - 1)).count_ones();
        place = std::hint::select_unpredictable(below <= rank, place + step, place);
    }
    place
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn survivors_are_numbered_as_counting_them_would(runs in prop::collection::vec((any::<bool>(), prop_oneof![1..3usize, 60..200usize]), 1..40)) {
            let is_deleted: Vec<bool> = runs.into_iter().flat_map(|(is_deleted, length)| vec![is_deleted; length]).collect();
            let documents = is_deleted.len() as u32;
            let mut deleted = DocSet::none(documents);
            deleted.extend((0..documents).filter(|&doc| is_deleted[doc as usize]));
            let ranks = SurvivorRanks::new(&deleted);
            let mut survivors = 0;
            for doc in 0..documents {
                prop_assert_eq!(ranks.rank(&deleted, doc), survivors);
                if !is_deleted[doc as usize] {
                    prop_assert_eq!(ranks.select(&deleted, survivors), doc);
                    survivors += 1;
                }
            }
            prop_assert_eq!(ranks.rank(&deleted, documents), survivors);
        }
    }
}
