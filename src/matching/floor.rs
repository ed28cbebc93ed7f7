//! The threshold that the segments of an index share.

/// A score that `k` documents are known to reach, so that none below it can rank.
pub(crate) struct ScoreFloor {
    k: usize,
    /// What some distinct documents score at least.
    reached: Vec<f64>,
    floor: f64,
}

impl ScoreFloor {
    pub(crate) fn new(k: usize) -> Self {
        Self { k: k.max(1), reached: Vec::new(), floor: f64::NEG_INFINITY }
    }

    /// It is minus infinity until `k` documents are known.
    pub(crate) fn get(&self) -> f64 {
        self.floor
    }

    /// Takes a least score for each of some more documents.
    pub(crate) fn raise(&mut self, scores: impl Iterator<Item = f64>) {
        self.reached.extend(scores.filter(|&score| score > self.floor));
        // A few more would not raise it by enough to repay the search.
        let needed = if self.floor.is_finite() { self.k + self.k / 4 } else { self.k };
        if self.reached.len() >= needed {
            self.tighten();
        }
    }

    /// Makes it as high as what is known allows.
    pub(crate) fn tighten(&mut self) {
        if self.reached.len() >= self.k {
            self.floor = *self.reached.select_nth_unstable_by(self.k - 1, |a, b| b.total_cmp(a)).1;
            self.reached.truncate(self.k);
        }
    }
}
