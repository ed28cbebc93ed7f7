//! The documents that could still be among the best, by bounds on their scores.

use crate::index::DocId;
use crate::segment::dense::codes::Estimate;

pub(super) struct DenseShortlist {
    depth: usize,
    /// At least `depth` documents are known to score so much.
    pub(super) floor: f32,
    /// The highest lower bounds.
    lows: Vec<f32>,
    /// Each has its upper bound.
    candidates: Vec<(f32, DocId)>,
    /// How many of those were left when they were last thinned.
    kept: usize,
}

impl DenseShortlist {
    pub(super) fn new(depth: usize) -> Self {
        Self { depth, floor: f32::NEG_INFINITY, lows: Vec::new(), candidates: Vec::new(), kept: depth }
    }

    #[inline(always)]
    pub(super) fn offer(&mut self, doc: DocId, Estimate { score, margin }: Estimate) {
        if score + margin < self.floor {
            return;
        }
        self.candidates.push((score + margin, doc));
        if score - margin > self.floor {
            self.lows.push(score - margin);
            if self.lows.len() > self.depth + self.depth / 8 {
                self.raise_floor();
            }
        }
    }

    fn raise_floor(&mut self) {
        if self.lows.len() >= self.depth {
            self.floor = *self.lows.select_nth_unstable_by(self.depth - 1, |a, b| b.total_cmp(a)).1;
            self.lows.truncate(self.depth);
        }
        if self.candidates.len() > 4 * self.kept {
            self.candidates.retain(|&(high, _)| high >= self.floor);
            self.kept = self.candidates.len();
        }
    }

    pub(super) fn into_docs(mut self) -> Vec<DocId> {
        self.raise_floor();
        self.candidates.into_iter().filter(|&(high, _)| high >= self.floor).map(|(_, doc)| doc).collect()
    }
}
