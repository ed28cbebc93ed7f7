//! Scores every posting, a window of documents at a time. This is the plain twin of the pruned matcher.

use super::clause::{ScoredBlock, ScoringList};
use super::{Match, SegmentQuery, count_scored};
use crate::error::Result;
use crate::segment::list::Decoded;
use crate::simd::Simd;

const WINDOW: usize = 4096;

/// Goes through one clause's postings with their scores.
struct ScoredPostings<'a> {
    clause: &'a ScoringList<'a>,
    next_block: usize,
    scored: ScoredBlock,
    slot: usize,
}

impl ScoredPostings<'_> {
    #[inline]
    fn doc(&mut self, block: &mut Decoded) -> Result<Option<u32>> {
        if self.slot == self.scored.docs.len() && self.next_block < self.clause.list.blocks() {
            self.clause.list.decode(Simd::best(), self.next_block, block)?;
            self.clause.score_block(Simd::best(), self.next_block, block, &mut self.scored)?;
            self.next_block += 1;
            self.slot = 0;
        }
        Ok(self.scored.docs.get(self.slot).copied())
    }
}

impl SegmentQuery<'_> {
    /// The best `k` documents that match any clause and reach `floor`, and perhaps others.
    pub(crate) fn exhaustive(&self, k: usize, floor: f64) -> Result<Vec<Match>> {
        count_scored(self.clauses.iter().map(|clause| clause.list.df as usize).sum());
        let mut lists: Vec<_> = self
            .clauses
            .iter()
            .map(|clause| ScoredPostings { clause, next_block: 0, scored: ScoredBlock::default(), slot: 0 })
            .collect();
        // Zero and negative scores rank too, so matches are recorded apart from their sums.
        let mut sums = vec![0.0; WINDOW];
        let mut matched = [0u64; WINDOW / 64];
        let mut block = Decoded::default();
        let mut best = Vec::new();
        let mut to_beat = floor.next_down();
        let mut next_doc = Some(0);
        let mut docs = Vec::new();
        let mut scores = Vec::new();
        while let Some(start) = next_doc.take() {
            for list in &mut lists {
                while let Some(doc) = list.doc(&mut block)? {
                    let slot = doc.wrapping_sub(start) as usize;
                    if slot >= WINDOW {
                        next_doc = Some(next_doc.map_or(doc, |other: u32| other.min(doc)));
                        break;
                    }
                    sums[slot] += list.scored.scores[list.slot];
                    matched[slot / 64] |= 1 << (slot % 64);
                    list.slot += 1;
                }
            }
            for (word, bits) in matched.iter_mut().enumerate() {
                while *bits != 0 {
                    let slot = 64 * word + bits.trailing_zeros() as usize;
                    docs.push(start + slot as u32);
                    scores.push(std::mem::take(&mut sums[slot]));
                    *bits &= *bits - 1;
                }
            }
            for part in &self.document_scores {
                part.add(&docs, &mut scores)?;
            }
            let found =
                docs.drain(..).zip(scores.drain(..)).filter(|&(doc, score)| score > to_beat && !self.is_excluded(doc));
            best.extend(found.map(|(doc, score)| Match { doc, score }));
            if best.len() / 2 > k {
                self.keep_best(&mut best, k)?;
                let worst = best.iter().map(|found| found.score).fold(f64::INFINITY, f64::min);
                // After reordering, a later document may still win a tie.
                to_beat = if self.arrivals.is_reordered { worst.next_down() } else { worst };
            }
        }
        self.thin(best, k)
    }
}
