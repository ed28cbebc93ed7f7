//! The documents that may be among the best k, and the threshold that they imply.

use super::bounds::{Packed, lower, upper};

/// Lower bounds are counted in buckets of this many values.
const BUCKET: u32 = 32;
const BUCKETS: usize = (1 << 16) / BUCKET as usize;

/// At least k documents are known to score more than the threshold, so one whose upper bound is
/// below it cannot rank. Counting lower bounds in buckets keeps that up to date with no heap.
pub(super) struct Candidates {
    k: usize,
    found: Vec<(u32, Packed)>,
    counts: Box<[u32; BUCKETS]>,
    /// The threshold's bucket, and how many candidates lie in higher ones.
    bucket: usize,
    above: usize,
}

impl Candidates {
    pub(super) fn new() -> Self {
        Self { k: 0, found: Vec::new(), counts: Box::new([0; BUCKETS]), bucket: 0, above: 0 }
    }

    /// Starts again, from a threshold that is already known to hold.
    pub(super) fn reset(&mut self, k: usize, threshold: u32) {
        self.found.clear();
        self.counts.fill(0);
        self.k = k;
        self.bucket = ((threshold / BUCKET) as usize).min(BUCKETS - 1);
        self.above = 0;
    }

    #[inline]
    pub(super) fn threshold(&self) -> u32 {
        self.bucket as u32 * BUCKET
    }

    /// Adds documents whose bounds cover all clauses.
    pub(super) fn add(&mut self, docs: &[u32], bounds: &[Packed]) {
        self.found.extend(docs.iter().copied().zip(bounds.iter().copied()));
        for &bounds in bounds {
            let bucket = (lower(bounds) / BUCKET) as usize % BUCKETS;
            self.counts[bucket] += 1;
            self.above += usize::from(bucket > self.bucket);
        }
        while self.above >= self.k.max(1) {
            self.bucket += 1;
            self.above -= self.counts[self.bucket] as usize;
        }
    }

    /// The documents that reach the final threshold, rising.
    pub(super) fn survivors(&mut self) -> &[(u32, Packed)] {
        let threshold = self.threshold();
        let mut count = 0;
        for index in 0..self.found.len() {
            let (doc, bounds) = self.found[index];
            self.found[count] = (doc, bounds);
            count += usize::from(upper(bounds) >= threshold);
        }
        self.found.truncate(count);
        self.found.sort_by_key(|&(doc, _)| doc);
        &self.found
    }
}
