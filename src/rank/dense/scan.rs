//! Reads every document's coarse codes, and the fine codes of those that they cannot rule out.

use std::ops::Range;

use super::{DenseQuery, DenseShortlist};
use crate::codec::nibbles::{GROUP, NibbleQuery, Screened, WINDOW, screen};
use crate::error::Result;
use crate::index::{Index, SegmentReader};
use crate::segment::dense::DenseVectors;
use crate::segment::dense::codes::{FineProbe, coarse_probe};
use crate::simd::Simd;

/// So many queries share each unpacking of nibbles.
const TILE: usize = 4;
/// How many documents' fine codes are on their way from memory, where they lie far apart.
const CODES_AHEAD: usize = 6;

/// A bit for each document of a window.
type Marks = [u64; WINDOW / 64];

#[inline(always)]
fn marked(marks: &Marks) -> impl Iterator<Item = usize> {
    let mut marks = *marks;
    let mut word = 0;
    std::iter::from_fn(move || {
        while *marks.get(word)? == 0 {
            word += 1;
        }
        let bit = marks[word].trailing_zeros() as usize;
        marks[word] &= marks[word] - 1;
        Some(64 * word + bit)
    })
}

/// One query's search of one segment.
struct Search<'a> {
    query: &'a DenseQuery<'a>,
    coarse: NibbleQuery,
    fine: FineProbe,
    shortlist: &'a mut DenseShortlist,
    /// The documents of the last window whose fine codes are on their way from memory.
    waiting: Marks,
    /// Those that are unlikely to rank, with their ceilings. The floor may pass them before they need be read.
    put_off: Vec<(f32, u32)>,
}

struct SegmentScan<'a> {
    simd: Simd,
    index: &'a Index,
    number: usize,
    member: &'a SegmentReader,
    dense: &'a DenseVectors,
    /// Whether so few queries share a window that none gains from another's reading its fine codes.
    puts_off: bool,
}

impl SegmentScan<'_> {
    #[inline(always)]
    fn refine(&self, search: &mut Search, doc: u32) -> Result<()> {
        let estimate = search.fine.estimate(self.simd, self.dense.fine(doc)?);
        if estimate.score + estimate.margin >= search.shortlist.floor {
            search.shortlist.offer(self.member.id(doc), estimate);
        }
        Ok(())
    }

    /// `start` is that of the window that they are in.
    #[inline(always)]
    fn refine_waiting(&self, search: &mut Search, start: usize) -> Result<()> {
        for place in marked(&std::mem::take(&mut search.waiting)) {
            self.refine(search, (start + place) as u32)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn refine_put_off(&self, search: &mut Search) -> Result<()> {
        let mut docs = std::mem::take(&mut search.put_off);
        docs.retain(|&(ceiling, _)| ceiling >= search.shortlist.floor);
        for (place, &(_, doc)) in docs.iter().enumerate() {
            if let Some(&(_, later)) = docs.get(place + CODES_AHEAD) {
                self.dense.prefetch_fine(later);
            }
            self.refine(search, doc)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn window<const COUNT: usize>(
        &self,
        searches: &mut [Search; COUNT],
        docs: &Range<usize>,
        screened: &mut [Screened; COUNT],
    ) -> Result<()> {
        let mut eligible = [Marks::default(); COUNT];
        for (own, search) in eligible.iter_mut().zip(&*searches) {
            for (marks, word) in own.iter_mut().zip(docs.start / 64..docs.end.div_ceil(64)) {
                *marks = search.query.eligible(self.index, self.number, word);
            }
        }
        if eligible != [Marks::default(); COUNT] {
            let groups = self.dense.coarse(docs.start / GROUP..docs.end.div_ceil(GROUP))?;
            screen(self.simd, groups, searches.each_ref().map(|own| (&own.coarse, own.shortlist.floor)), screened);
        }
        for ((search, screened), eligible) in searches.iter_mut().zip(screened).zip(eligible) {
            self.refine_waiting(search, docs.start.saturating_sub(WINDOW))?;
            let possible: Marks = bytemuck::cast(screened.possible);
            let at_once: Marks = if self.puts_off { bytemuck::cast(screened.likely) } else { possible };
            search.waiting = std::array::from_fn(|word| at_once[word] & eligible[word]);
            let later = std::array::from_fn(|word| possible[word] & !at_once[word] & eligible[word]);
            for place in marked(&later) {
                search.put_off.push((screened.ceilings.as_flattened()[place], (docs.start + place) as u32));
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn run(&self, queries: &[DenseQuery], shortlists: &mut [DenseShortlist]) -> Result<()> {
        let axis = self.dense.axis()?;
        let mut searches = Vec::with_capacity(queries.len());
        for (query, shortlist) in queries.iter().zip(shortlists) {
            let coarse = coarse_probe(query.vector, axis);
            let fine = FineProbe::new(query.vector, axis);
            searches.push(Search { query, coarse, fine, shortlist, waiting: Marks::default(), put_off: Vec::new() });
        }
        let documents = self.member.segment.documents() as usize;
        let mut screened = <[Screened; TILE]>::default();
        let mut docs = 0..0;
        while docs.end < documents {
            docs = docs.end..documents.min(docs.end + WINDOW);
            let (tiles, rest) = searches.as_chunks_mut::<TILE>();
            for tile in tiles {
                self.window(tile, &docs, &mut screened)?;
            }
            for search in rest {
                self.window(std::array::from_mut(search), &docs, std::array::from_mut(&mut screened[0]))?;
            }
            let wanted = std::array::from_fn(|word| searches.iter().fold(0, |all, search| all | search.waiting[word]));
            for place in marked(&wanted) {
                self.dense.prefetch_fine((docs.start + place) as u32);
            }
        }
        for search in &mut searches {
            self.refine_waiting(search, docs.start)?;
            self.refine_put_off(search)?;
        }
        Ok(())
    }
}

/// `depth` must not be 0.
pub(super) fn scan(index: &Index, queries: &[DenseQuery], depth: usize) -> Result<Vec<DenseShortlist>> {
    let simd = Simd::best();
    let mut shortlists = Vec::from_iter(queries.iter().map(|_| DenseShortlist::new(depth)));
    for (number, member) in index.members().iter().enumerate() {
        let dense = member.segment.dense_vectors(index.require_dense()?.dimensions)?;
        let scan = SegmentScan { simd, index, number, member, dense, puts_off: queries.len() < TILE };
        simd.run(
            #[inline(always)]
            || scan.run(queries, &mut shortlists),
        )?;
    }
    Ok(shortlists)
}
