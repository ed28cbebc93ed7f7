//! Scores every posting, a window of documents at a time. This is the plain twin of the pruned matcher.

use super::{Clause, Match, keep_best, rank};
use crate::codec::BLOCK;
use crate::error::Result;
use crate::segment::list::Decoded;
use crate::simd::Simd;

const WINDOW: usize = 4096;

/// Goes through one clause's postings with their scores.
struct Scored<'a> {
    clause: &'a Clause<'a>,
    next_block: usize,
    block: Decoded,
    scores: [f64; BLOCK],
    slot: usize,
}

impl Scored<'_> {
    #[inline]
    fn doc(&mut self) -> Result<Option<u32>> {
        if self.slot == self.block.count {
            let Clause { list, scorer } = self.clause;
            if self.next_block == list.blocks() {
                return Ok(None);
            }
            let mut lengths = [0; BLOCK];
            list.decode(Simd::best(), self.next_block, &mut self.block)?;
            list.lengths.gather(self.block.docs(), &mut lengths)?;
            scorer.score_each(self.block.tfs(), &lengths, &mut self.scores);
            (self.next_block, self.slot) = (self.next_block + 1, 0);
        }
        Ok(Some(self.block.docs[self.slot]))
    }
}

/// The best `k` documents that match any clause, best first.
pub(crate) fn exhaustive(clauses: &[Clause], k: usize) -> Result<Vec<Match>> {
    let open = |clause| Scored { clause, next_block: 0, block: Decoded::default(), scores: [0.0; BLOCK], slot: 0 };
    let mut cursors: Vec<Scored> = clauses.iter().map(open).collect();
    // Zero and negative scores rank too, so matches are recorded apart from their sums.
    let (mut sums, mut matched) = (vec![0.0; WINDOW], [0u64; WINDOW / 64]);
    let (mut best, mut to_beat, mut next_doc) = (Vec::new(), f64::NEG_INFINITY, Some(0));
    while let Some(start) = next_doc.take() {
        for cursor in &mut cursors {
            while let Some(doc) = cursor.doc()? {
                let slot = doc.wrapping_sub(start) as usize;
                if slot >= WINDOW {
                    next_doc = Some(next_doc.map_or(doc, |other: u32| other.min(doc)));
                    break;
                }
                sums[slot] += cursor.scores[cursor.slot];
                matched[slot / 64] |= 1 << (slot % 64);
                cursor.slot += 1;
            }
        }
        for (word, bits) in matched.iter_mut().enumerate() {
            while *bits != 0 {
                let slot = 64 * word + bits.trailing_zeros() as usize;
                let score = std::mem::take(&mut sums[slot]);
                if score > to_beat {
                    best.push(Match { doc: start + slot as u32, score });
                }
                *bits &= *bits - 1;
            }
        }
        if best.len() / 2 > k {
            keep_best(&mut best, k);
            to_beat = best.iter().map(|found| found.score).fold(f64::INFINITY, f64::min);
        }
    }
    Ok(rank(best, k))
}
