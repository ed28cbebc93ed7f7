//! A segment's dense vectors, as they were given and as [codes](codes), and the [graph](graph) over them if there is one.

pub(crate) mod codes;
pub(crate) mod graph;

use std::ops::Range;

use crate::codec::nibbles::{GROUP, group_bytes};
use crate::error::Result;
use crate::input::dense::normalise;
use crate::parallel::Workers;
use crate::simd::Simd;
use crate::store::{Container, ContainerWriter, Section};

const AXIS: &str = "dense.axis";
const VECTORS: &str = "dense.floats";
const COARSE: &str = "dense.coarse";
const FINE: &str = "dense.fine";
const GRAPH: &str = "dense.links";

/// The axis is the mean direction of about so many documents.
const SAMPLE: usize = 1024;
/// A thread codes so many documents at a time, which must be whole groups.
const PIECE: usize = 16 * GROUP;
const PIECES_AHEAD: usize = 4;

/// Vectors that are to be written.
pub(crate) struct VectorSource<'a> {
    pub(crate) documents: usize,
    pub(crate) dimensions: usize,
    /// It appends one document's.
    pub(crate) append: &'a (dyn Fn(usize, &mut Vec<f32>) -> Result<()> + Sync),
}

impl VectorSource<'_> {
    fn read(&self, docs: impl Iterator<Item = usize>) -> Result<Vec<f32>> {
        let mut vectors = Vec::new();
        for doc in docs {
            (self.append)(doc, &mut vectors)?;
        }
        Ok(vectors)
    }

    fn axis(&self) -> Result<Vec<f32>> {
        let mut sum = vec![0.0; self.dimensions];
        let sample = self.read((0..self.documents).step_by(self.documents / SAMPLE + 1))?;
        for vector in sample.chunks(self.dimensions) {
            sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value);
        }
        normalise(&mut sum);
        Ok(sum)
    }

    /// Gives `sink` what `encode` makes of the vectors, piece by piece.
    fn convert(
        &self,
        workers: &Workers,
        encode: impl Fn(&[f32], &mut Vec<u8>) + Sync,
        sink: impl FnMut(Vec<u8>) -> Result<()> + Send,
    ) -> Result<()> {
        let piece = |(): &mut (), number: usize| {
            let mut bytes = Vec::new();
            encode(&self.read(number * PIECE..self.documents.min((number + 1) * PIECE))?, &mut bytes);
            Ok(bytes)
        };
        workers.ordered(self.documents.div_ceil(PIECE), PIECES_AHEAD, piece, sink)
    }

    pub(crate) fn write(&self, has_graph: bool, workers: &Workers, out: &mut ContainerWriter) -> Result<()> {
        let simd = Simd::best();
        let axis = &self.axis()?;
        out.section(AXIS, bytemuck::cast_slice(axis))?;
        out.begin(VECTORS);
        let copy = |vectors: &[f32], bytes: &mut Vec<u8>| bytes.extend_from_slice(bytemuck::cast_slice(vectors));
        self.convert(workers, copy, |bytes| out.append(&bytes))?;

        out.begin(COARSE);
        let coarse = |vectors: &[f32], bytes: &mut Vec<u8>| {
            for group in vectors.chunks(GROUP * self.dimensions) {
                simd.run(
                    #[inline(always)]
                    || codes::append_coarse(group, axis, bytes),
                );
            }
        };
        self.convert(workers, coarse, |bytes| out.append(&bytes))?;

        out.begin(FINE);
        let fine = |vectors: &[f32], bytes: &mut Vec<u8>| {
            for vector in vectors.chunks(self.dimensions) {
                simd.run(
                    #[inline(always)]
                    || codes::append_fine(vector, axis, bytes),
                );
            }
        };
        let mut kept = Vec::new();
        self.convert(workers, fine, |bytes| {
            if has_graph {
                kept.extend_from_slice(&bytes);
            }
            out.append(&bytes)
        })?;
        if has_graph {
            let links = graph::build(&kept, codes::fine_bytes(self.dimensions), workers)?;
            out.section(GRAPH, bytemuck::cast_slice(&links))?;
        }
        Ok(())
    }
}

pub(crate) struct DenseVectors {
    pub(crate) dimensions: usize,
    axis: Section,
    vectors: Section,
    coarse: Section,
    fine: Section,
    graph: Option<Section>,
}

impl DenseVectors {
    pub(super) fn open(container: &Container) -> Result<Option<Self>> {
        let Some(axis) = container.sections(AXIS).next() else { return Ok(None) };
        Ok(Some(Self {
            dimensions: axis.len() / size_of::<f32>(),
            axis,
            vectors: container.section(VECTORS)?,
            coarse: container.section(COARSE)?,
            fine: container.section(FINE)?,
            graph: container.sections(GRAPH).next(),
        }))
    }

    pub(crate) fn axis(&self) -> Result<&[f32]> {
        self.axis.items(0..self.dimensions)
    }

    #[inline]
    pub(crate) fn get(&self, doc: u32) -> Result<&[f32]> {
        self.vectors.items(doc as usize * self.dimensions..(doc as usize + 1) * self.dimensions)
    }

    #[inline]
    pub(crate) fn prefetch(&self, doc: u32) {
        prefetch_row(&self.vectors, doc, self.dimensions * size_of::<f32>());
    }

    /// The coarse codes of some groups.
    #[inline]
    pub(crate) fn coarse(&self, groups: Range<usize>) -> Result<&[u8]> {
        let size = group_bytes(self.dimensions);
        self.coarse.get(groups.start * size..groups.end * size)
    }

    #[inline]
    pub(crate) fn fine(&self, doc: u32) -> Result<&[u8]> {
        let size = codes::fine_bytes(self.dimensions);
        self.fine.get(doc as usize * size..(doc as usize + 1) * size)
    }

    #[inline]
    pub(crate) fn prefetch_fine(&self, doc: u32) {
        prefetch_row(&self.fine, doc, codes::fine_bytes(self.dimensions));
    }
}

const CACHE_LINE: usize = 64;

#[inline]
fn prefetch_row(section: &Section, row: u32, size: usize) {
    for offset in (0..size).step_by(CACHE_LINE) {
        section.prefetch(row as usize * size + offset);
    }
}
