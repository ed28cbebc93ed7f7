//! A set of a segment's documents, as one bit for each.

use crate::simd::Simd;

/// The default is empty, and takes no room.
#[derive(Clone, Debug, Default)]
pub(crate) struct DocSet(Vec<u64>);

impl DocSet {
    /// An empty set that has room for so many documents.
    pub(crate) fn none(documents: u32) -> Self {
        Self(vec![0; (documents as usize).div_ceil(64)])
    }

    pub(crate) fn from_words(words: Vec<u64>) -> Self {
        Self(words)
    }

    pub(crate) fn words(&self) -> &[u64] {
        &self.0
    }

    #[inline]
    pub(crate) fn contains(&self, doc: u32) -> bool {
        self.0.get(doc as usize / 64).is_some_and(|word| word >> (doc % 64) & 1 == 1)
    }

    /// Returns whether it is new. A document for which there is no room is left out.
    #[inline]
    pub(crate) fn insert(&mut self, doc: u32) -> bool {
        let bit = 1 << (doc % 64);
        self.0.get_mut(doc as usize / 64).is_some_and(|word| std::mem::replace(word, *word | bit) & bit == 0)
    }

    pub(crate) fn add_all(&mut self, other: &Self) {
        for (word, theirs) in self.0.iter_mut().zip(&other.0) {
            *word |= theirs;
        }
    }

    pub(crate) fn keep_only(&mut self, other: &Self) {
        for (word, theirs) in self.0.iter_mut().zip(&other.0) {
            *word &= theirs;
        }
    }

    pub(crate) fn remove_all(&mut self, other: &Self) {
        for (word, theirs) in self.0.iter_mut().zip(&other.0) {
            *word &= !theirs;
        }
    }

    /// The others among so many documents.
    pub(crate) fn complement(&self, documents: u32) -> Self {
        let mut others = Self(vec![u64::MAX; documents as usize / 64]);
        if !documents.is_multiple_of(64) {
            others.0.push((1 << (documents % 64)) - 1);
        }
        others.remove_all(self);
        others
    }

    pub(crate) fn len(&self) -> u64 {
        Simd::best().run(
            #[inline(always)]
            || self.0.iter().map(|word| u64::from(word.count_ones())).sum(),
        )
    }

    /// A document for which there is no room is left out.
    #[inline]
    pub(crate) fn extend(&mut self, docs: impl IntoIterator<Item = u32>) {
        for doc in docs {
            if let Some(word) = self.0.get_mut(doc as usize / 64) {
                *word |= 1 << (doc % 64);
            }
        }
    }

    /// Calls `visit` with its documents, rising. This is quicker than iterating.
    #[inline]
    pub(crate) fn for_each(&self, mut visit: impl FnMut(u32)) {
        for (number, &word) in self.0.iter().enumerate() {
            let mut rest = word;
            while rest != 0 {
                visit(64 * number as u32 + rest.trailing_zeros());
                rest &= rest - 1;
            }
        }
    }

    /// Its documents, rising.
    pub(crate) fn to_vec(&self) -> Vec<u32> {
        let mut docs = Vec::new();
        self.for_each(|doc| docs.push(doc));
        docs
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = u32> {
        (0u32..).step_by(64).zip(&self.0).flat_map(|(first, &word)| {
            let remainders = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            remainders.take_while(|&rest| rest != 0).map(move |rest| first + rest.trailing_zeros())
        })
    }
}
