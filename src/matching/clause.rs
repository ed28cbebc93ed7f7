//! A posting list with the means to score it exactly.

use crate::codec::BLOCK;
use crate::error::Result;
use crate::model::{FieldScorer, Scorer};
use crate::segment::lengths::Lengths;
use crate::segment::list::{Decoded, List, SideStream};
use crate::simd::Simd;

/// One summand of a document's score.
pub(crate) struct ScoringList<'a> {
    pub(crate) list: List<'a>,
    pub(crate) scoring: Scoring<'a>,
}

pub(crate) enum Scoring<'a> {
    Plain(&'a dyn Scorer),
    ByField { scorer: &'a dyn FieldScorer, tfs: FieldTfs<'a>, lengths: &'a [Lengths] },
}

/// A list's frequencies in each field.
pub(crate) enum FieldTfs<'a> {
    Stored(SideStream<'a>),
    /// A column for each field, worked out for this query.
    Listed(Vec<Vec<u32>>),
}

/// Some postings of one clause, column by column. Its memory is used again.
#[derive(Default)]
pub(super) struct ScoredBlock {
    /// Each posting's index among the documents asked for.
    pub(super) indices: Vec<u32>,
    pub(super) docs: Vec<u32>,
    pub(super) tfs: Vec<u32>,
    pub(super) scores: Vec<f64>,
    field_tfs: Vec<Vec<u32>>,
    block_field_tfs: Vec<Vec<u32>>,
    lengths: Vec<Vec<u32>>,
    /// If it is there, limits will do: `scores` has the lower ones, and this the upper.
    highs: Option<Vec<f64>>,
}

impl ScoredBlock {
    /// One that takes limits on a field model's scores.
    pub(super) fn for_bounds() -> Self {
        Self { highs: Some(Vec::new()), ..Self::default() }
    }

    #[inline]
    pub(super) fn limits(&self) -> impl Iterator<Item = (f64, f64)> {
        self.scores.iter().copied().zip(self.highs.as_ref().unwrap_or(&self.scores).iter().copied())
    }
}

impl FieldTfs<'_> {
    fn block(&self, simd: Simd, block: usize, count: usize, columns: &mut [Vec<u32>]) -> Result<()> {
        match self {
            Self::Stored(stream) => stream.decode_fields(simd, block, count, columns)?,
            Self::Listed(whole) => {
                for (whole, column) in whole.iter().zip(columns) {
                    whole[block * BLOCK..][..count].clone_into(column);
                }
            }
        }
        Ok(())
    }
}

impl ScoringList<'_> {
    /// Whether the score depends on the frequency and the length in the whole document.
    fn needs_tfs(&self) -> bool {
        match self.scoring {
            Scoring::Plain(_) => true,
            Scoring::ByField { scorer, .. } => scorer.needs_totals(),
        }
    }

    /// Scores every posting of the block numbered `number`.
    #[inline]
    pub(super) fn score_block(&self, simd: Simd, number: usize, block: &Decoded, out: &mut ScoredBlock) -> Result<()> {
        block.docs().clone_into(&mut out.docs);
        if self.needs_tfs() {
            block.tfs().clone_into(&mut out.tfs);
        }
        if let Scoring::ByField { tfs, lengths, .. } = &self.scoring {
            out.field_tfs.resize_with(lengths.len(), Vec::new);
            tfs.block(simd, number, block.count, &mut out.field_tfs)?;
        }
        self.score_gathered(simd, out)
    }

    /// Scores those of `docs`, which must rise, that the clause matches.
    pub(super) fn score_documents(&self, simd: Simd, docs: &[u32], out: &mut ScoredBlock) -> Result<()> {
        if let Scoring::ByField { lengths, .. } = self.scoring {
            out.field_tfs.resize_with(lengths.len(), Vec::new);
            out.block_field_tfs.resize_with(lengths.len(), Vec::new);
        }
        out.indices.clear();
        out.docs.clear();
        out.tfs.clear();
        for column in &mut out.field_tfs {
            column.clear();
        }
        self.list.intersect(simd, docs, |number, block, indices, slots| {
            for (&index, &slot) in indices.iter().zip(slots) {
                out.indices.push(index);
                out.docs.push(block.docs[usize::from(slot) % BLOCK]);
                out.tfs.push(block.tfs[usize::from(slot) % BLOCK]);
            }
            if let Scoring::ByField { tfs, .. } = &self.scoring {
                tfs.block(simd, number, block.count, &mut out.block_field_tfs)?;
                for (column, whole) in out.field_tfs.iter_mut().zip(&out.block_field_tfs) {
                    column.extend(slots.iter().map(|&slot| whole[usize::from(slot)]));
                }
            }
            Ok(())
        })?;
        self.score_gathered(simd, out)
    }

    /// Scores the postings whose documents and frequencies are in `out`.
    pub(super) fn score_gathered(&self, simd: Simd, out: &mut ScoredBlock) -> Result<()> {
        let fields = match self.scoring {
            Scoring::Plain(_) => &[],
            Scoring::ByField { lengths, .. } => lengths,
        };
        let total = self.needs_tfs().then_some(self.list.lengths);
        let columns = fields.len() + usize::from(total.is_some());
        out.lengths.resize_with(out.lengths.len().max(columns), Vec::new);
        for (column, lengths) in fields.iter().chain(total).zip(&mut out.lengths) {
            lengths.resize(out.docs.len(), 0);
            column.gather(&out.docs, lengths)?;
        }
        out.scores.resize(out.docs.len(), 0.0);
        match self.scoring {
            Scoring::Plain(scorer) => scorer.score_each(&out.tfs, &out.lengths[0], &mut out.scores),
            Scoring::ByField { scorer, .. } => {
                let lengths = &out.lengths[..columns];
                out.field_tfs.extend(total.map(|_| out.tfs.clone()));
                match &mut out.highs {
                    Some(highs) => {
                        highs.resize(out.docs.len(), 0.0);
                        scorer.bound_each(simd, &out.field_tfs, lengths, &mut out.scores, highs);
                    }
                    None => scorer.score_each(simd, &out.field_tfs, lengths, &mut out.scores),
                }
                out.field_tfs.truncate(fields.len());
            }
        }
        Ok(())
    }
}
