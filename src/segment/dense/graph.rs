//! A graph of near neighbours, for approximate search: Vamana (Subramanya and others, NeurIPS 2019).
//!
//! Documents join it in batches, each of which sees only the earlier ones (Manohar and others, PPoPP 2024). So threads
//! leave no trace in it. Its first row has the documents at which walks start, and each other row one document's links.

use super::codes::{FineProbe, fine_length};
use super::{CACHE_LINE, DenseVectors};
use crate::error::Result;
use crate::parallel::Workers;
use crate::segment::DocSet;
use crate::simd::{Simd, prefetch};

/// The room in a row. Once it is full, the links are pruned to [`DEGREE`].
const ROW: usize = 48;
const DEGREE: usize = 36;
const NO_LINK: u32 = u32::MAX;
/// How many documents a walk keeps in hand while the graph is built.
const BUILD_BEAM: usize = 64;
/// A link is dropped if a kept one is this much nearer to its end, in squared distance.
const ALPHA: f32 = 1.2;
/// A batch has at most one in so many of the documents.
const BATCHES: usize = 100;
const DOCUMENTS_PER_TASK: usize = 32;

type Links = [u32; ROW];

fn links_in(row: &Links) -> impl Iterator<Item = u32> {
    row.iter().copied().take_while(|&link| link != NO_LINK)
}

fn row_of(links: impl Iterator<Item = u32>) -> Links {
    let mut row = [NO_LINK; ROW];
    row.iter_mut().zip(links).for_each(|(slot, link)| *slot = link);
    row
}

#[derive(Clone, Copy)]
struct Reached {
    /// Higher is nearer.
    merit: f32,
    doc: u32,
    is_expanded: bool,
}

/// A best-first walk, which returns the best `width` that it reaches. `expanded` hears of each whose links it follows.
#[inline(always)]
fn walk(
    rows: &[Links],
    width: usize,
    will_read: impl Fn(u32),
    merit: impl Fn(u32) -> Result<f32>,
    mut expanded: impl FnMut(Reached),
) -> Result<Vec<Reached>> {
    let documents = rows.len() as u32 - 1;
    let mut seen = DocSet::none(documents);
    let mut beam = Vec::<Reached>::new();
    let mut fresh = Vec::with_capacity(ROW);
    let mut row = &rows[0];
    // All before this place in the beam are expanded.
    let mut next = 0;
    loop {
        fresh.clear();
        for doc in links_in(row).filter(|&doc| doc < documents) {
            if !seen.contains(doc) {
                seen.insert(doc);
                will_read(doc);
                fresh.push(doc);
            }
        }
        for &doc in &fresh {
            let merit = merit(doc)?;
            if beam.len() < width || merit > beam[width - 1].merit {
                let place = beam.partition_point(|own| own.merit >= merit);
                beam.truncate(width - 1);
                beam.insert(place, Reached { merit, doc, is_expanded: false });
                next = next.min(place);
                prefetch(&rows[1 + doc as usize]);
            }
        }
        next += beam[next..].iter().take_while(|own| own.is_expanded).count();
        let Some(best) = beam.get_mut(next) else { return Ok(beam) };
        best.is_expanded = true;
        expanded(*best);
        row = &rows[1 + best.doc as usize];
    }
}

impl DenseVectors {
    /// The `width` documents that seem best, of those that a walk reaches.
    pub(crate) fn walk(&self, probe: &FineProbe, width: usize) -> Result<Vec<u32>> {
        let graph = self.graph.as_ref().filter(|graph| graph.len() >= size_of::<Links>());
        let graph = graph.ok_or_else(|| self.fine.malformed())?;
        let rows: &[Links] = graph.items(0..graph.len() / size_of::<Links>())?;
        let simd = Simd::best();
        let beam = simd.run(
            #[inline(always)]
            || {
                walk(
                    rows,
                    width,
                    |doc| self.prefetch_fine(doc),
                    #[inline(always)]
                    |doc| Ok(probe.estimate(simd, self.fine(doc)?).score),
                    drop,
                )
            },
        )?;
        Ok(beam.into_iter().map(|own| own.doc).collect())
    }
}

/// The fine codes of all the documents.
#[derive(Clone, Copy)]
struct Codes<'a> {
    simd: Simd,
    bytes: &'a [u8],
    size: usize,
}

/// A document from which distances are measured.
struct Viewpoint {
    probe: FineProbe,
    length: f32,
}

impl<'a> Codes<'a> {
    #[inline(always)]
    fn of(self, doc: u32) -> &'a [u8] {
        &self.bytes[doc as usize * self.size..][..self.size]
    }

    #[inline(always)]
    fn prefetch(self, doc: u32) {
        self.of(doc).iter().step_by(CACHE_LINE).for_each(prefetch);
    }

    #[inline(always)]
    fn origin(self, doc: u32) -> Viewpoint {
        Viewpoint { probe: FineProbe::of_codes(self.of(doc)), length: fine_length(self.of(doc)) }
    }

    #[inline(always)]
    fn squared_distance(self, from: &Viewpoint, to: u32) -> f32 {
        let length = fine_length(self.of(to));
        (from.length * from.length + length * length - 2.0 * from.probe.estimate(self.simd, self.of(to)).score).max(0.0)
    }

    /// Of some documents and their distances, the nearest that lie in different directions.
    #[inline(always)]
    fn prune(self, mut candidates: Vec<(f32, u32)>) -> Links {
        candidates.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let mut kept = Vec::<(u32, Viewpoint)>::new();
        'candidates: for (distance, doc) in candidates {
            for (_, other) in &kept {
                if ALPHA * self.squared_distance(other, doc) <= distance {
                    continue 'candidates;
                }
            }
            kept.push((doc, self.origin(doc)));
            if kept.len() == DEGREE {
                break;
            }
        }
        row_of(kept.into_iter().map(|(doc, _)| doc))
    }

    #[inline(always)]
    fn first_links(self, rows: &[Links], doc: u32) -> Result<Links> {
        let origin = self.origin(doc);
        let mut passed = Vec::new();
        walk(
            rows,
            BUILD_BEAM,
            |other| self.prefetch(other),
            #[inline(always)]
            |other| Ok(-self.squared_distance(&origin, other)),
            |own| passed.push((-own.merit, own.doc)),
        )?;
        Ok(self.prune(passed))
    }

    /// A document's row, with links back to those that have just linked to it.
    #[inline(always)]
    fn with_links_back(self, rows: &[Links], incoming: &[(u32, u32)]) -> Links {
        let doc = incoming[0].0;
        let links = Vec::from_iter(links_in(&rows[1 + doc as usize]).chain(incoming.iter().map(|&(_, from)| from)));
        if links.len() <= ROW {
            return row_of(links.into_iter());
        }
        links.iter().for_each(|&link| self.prefetch(link));
        let origin = self.origin(doc);
        let mut candidates = Vec::with_capacity(links.len());
        for link in links {
            candidates.push((self.squared_distance(&origin, link), link));
        }
        self.prune(candidates)
    }
}

/// What `row` gives for each item, on all threads.
fn rows_for<T: Sync>(items: &[T], workers: &Workers, row: impl Fn(&T) -> Result<Links> + Sync) -> Result<Vec<Links>> {
    let tasks = Vec::from_iter(items.chunks(DOCUMENTS_PER_TASK));
    Ok(workers.map(tasks.len(), |task| tasks[task].iter().map(&row).collect::<Result<Vec<_>>>())?.concat())
}

/// `fine` has `size` bytes for each document.
pub(super) fn build(fine: &[u8], size: usize, workers: &Workers) -> Result<Vec<Links>> {
    let simd = Simd::best();
    let codes = Codes { simd, bytes: fine, size };
    let documents = fine.len() / size;
    // Neighbours in a collection are often alike, and those of one batch cannot link to each other.
    let mut order = Vec::from_iter(0..documents as u32);
    order.sort_unstable_by_key(|doc| doc.wrapping_mul(0x9e37_79b9));
    let mut rows = vec![[NO_LINK; ROW]; 1 + documents];
    let mut joined = 0;
    while joined < documents {
        let count = (joined / 8).clamp(1, documents / BATCHES + 1);
        let batch = &order[joined..documents.min(joined + count)];
        let new_rows = rows_for(batch, workers, |&doc| {
            simd.run(
                #[inline(always)]
                || codes.first_links(&rows, doc),
            )
        })?;
        let mut incoming = Vec::new();
        for (&doc, row) in batch.iter().zip(new_rows) {
            incoming.extend(links_in(&row).map(|link| (link, doc)));
            rows[1 + doc as usize] = row;
        }
        incoming.sort_unstable();
        let by_end = Vec::from_iter(incoming.chunk_by(|a, b| a.0 == b.0));
        let grown = rows_for(&by_end, workers, |own| {
            Ok(simd.run(
                #[inline(always)]
                || codes.with_links_back(&rows, own),
            ))
        })?;
        for (own, row) in by_end.iter().zip(grown) {
            rows[1 + own[0].0 as usize] = row;
        }
        joined += batch.len();
        rows[0] = row_of(order[..joined].iter().copied());
    }
    Ok(rows)
}
