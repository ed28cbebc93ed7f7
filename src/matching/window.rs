//! The kernels that sum bounds in one window of documents, and list the sums that pass.
#![allow(unsafe_code)]

use std::ops::Range;

use super::bounds::Packed;
use super::shortlist::Shortlist;
use crate::segment::frontier::CELLS;
use crate::segment::lengths::WINDOW;
use crate::simd::{Level, Simd};

/// How many sums the widest vector holds.
const GROUP: usize = 16;

type Group = [Packed; GROUP];

/// What turns a posting into bounds, given its document and a code that stands for its frequency.
#[derive(Clone, Copy)]
pub(super) enum Lookup<'a> {
    /// The code is the first cell of a row of its clause's table, and the document's class of length is the column.
    Cells { cells: &'a [Packed; CELLS], classes: &'a [u8; WINDOW] },
    /// The code is the bounds.
    Ready,
}

impl Lookup<'_> {
    #[inline(always)]
    pub(super) fn bounds(self, doc: u32, code: u32) -> Packed {
        match self {
            Self::Cells { cells, classes } => {
                cells[(code as usize + usize::from(classes[doc as usize % WINDOW])) % CELLS]
            }
            Self::Ready => code,
        }
    }

    /// Calls `visit` with each of `items`, and the document and the bounds of the posting that goes with it.
    #[inline(always)]
    fn for_each<T>(
        self,
        docs: &[u32],
        codes: &[u32],
        items: impl Iterator<Item = T>,
        mut visit: impl FnMut(T, u32, Packed),
    ) {
        let postings = items.zip(docs.iter().zip(codes));
        // Each kind gets a loop of its own.
        match self {
            Self::Cells { .. } => postings.for_each(|(item, (&doc, &code))| visit(item, doc, self.bounds(doc, code))),
            Self::Ready => postings.for_each(|(item, (&doc, &code))| visit(item, doc, code)),
        }
    }

    /// Lists some postings with their own bounds.
    #[inline(always)]
    pub(super) fn list(self, docs: &[u32], codes: &[u32], out: &mut Shortlist) {
        self.for_each(docs, codes, out.extend(docs).iter_mut(), |listed, _, bounds| *listed = bounds);
    }
}

/// A sum of bounds for each document of a window. All zero between windows.
#[derive(bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Sums {
    sums: [Packed; WINDOW],
    /// Working space for draining.
    passing: [u32; WINDOW / 8],
}

impl Sums {
    #[inline(always)]
    pub(super) fn add(&mut self, lookup: Lookup, docs: &[u32], codes: &[u32]) {
        lookup.for_each(docs, codes, 0..docs.len(), |_, doc, bounds| {
            let sum = &mut self.sums[doc as usize % WINDOW];
            *sum = sum.wrapping_add(bounds);
        });
    }

    /// Lists the postings of the last clause, each with its document's sum added, and clears those sums.
    #[inline(always)]
    pub(super) fn complete(&mut self, lookup: Lookup, docs: &[u32], codes: &[u32], out: &mut Shortlist) {
        lookup.for_each(docs, codes, out.extend(docs).iter_mut(), |listed, doc, bounds| {
            *listed = bounds.wrapping_add(std::mem::take(&mut self.sums[doc as usize % WINDOW]));
        });
    }

    /// Lists some documents whose sums reach `least`, which must be above 0, and clears their sums. They may repeat.
    #[inline(always)]
    pub(super) fn take(&mut self, simd: Simd, docs: &[u32], least: Packed, out: &mut Shortlist) {
        for docs in docs.chunks(WINDOW) {
            for (listed, &doc) in out.extend(docs).iter_mut().zip(docs) {
                *listed = std::mem::take(&mut self.sums[doc as usize % WINDOW]);
            }
            out.keep_reaching(simd, least);
        }
    }

    /// Lists those of `docs` whose sums reach `least`, which must be above 0, in rising order, and clears their sums.
    /// The range must start at a whole group.
    pub(super) fn drain(&mut self, simd: Simd, docs: &Range<u32>, least: Packed, out: &mut Shortlist) {
        let start = docs.start;
        let groups = &mut self.sums.as_chunks_mut().0[start as usize % WINDOW / GROUP..][..docs.len().div_ceil(GROUP)];
        match simd.level() {
            // SAFETY: a `Simd` is only made for a level that was detected.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { x86::drain_avx512(groups, start, least, out) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::drain_avx2(groups, &mut self.passing, start, least, out) },
            // SAFETY: as above.
            #[cfg(target_arch = "aarch64")]
            Level::Neon => unsafe { arm::drain_neon(groups, start, least, out) },
            Level::Portable => drain_by(groups, start, out, |sums| {
                sums.iter().enumerate().fold(0, |passing, (lane, &sum)| passing | u32::from(sum >= least) << lane)
            }),
        }
    }
}

/// `passing_in` gives a bit for each sum of a group that passes.
#[inline(always)]
fn drain_by(groups: &mut [Group], start: u32, out: &mut Shortlist, passing_in: impl Fn(&Group) -> u32) {
    let mut count = 0;
    for (group, sums) in groups.iter_mut().enumerate() {
        let sums = std::mem::take(sums);
        let mut passing = passing_in(&sums);
        while passing != 0 {
            let lane = passing.trailing_zeros() as usize % GROUP;
            out.docs[count] = start + (GROUP * group + lane) as u32;
            out.bounds[count] = sums[lane];
            count += 1;
            passing &= passing - 1;
        }
    }
    out.count = count;
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::{bytes_of, cast, cast_slice_mut};

    use super::{GROUP, Group, Packed, Shortlist, WINDOW};
    use crate::matching::shortlist::x86::{put_passing, reaching};

    crate::simd::avx2! {
        /// Two loops with no branch inside: one finds the vectors with any sum that passes, and one lists those sums.
        pub(super) fn drain_avx2(groups: &mut [Group], found: &mut [u32; WINDOW / 8], start: u32, least: Packed, out: &mut Shortlist) {
            const VECTORS: usize = WINDOW / 8;
            let least = _mm256_set1_epi32(least as i32);
            let vectors = groups.as_flattened().as_chunks::<8>().0;
            let mut passing_count = 0;
            for (number, sums) in (0u32..).zip(vectors) {
                let passing = reaching(cast(*sums), least);
                found[passing_count % VECTORS] = number << 8 | u32::from(passing);
                passing_count += usize::from(passing != 0);
            }
            let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
            let mut count = 0;
            for &entry in &found[..passing_count] {
                let number = entry >> 8;
                let docs = _mm256_add_epi32(lanes, _mm256_set1_epi32((start + 8 * number) as i32));
                count = put_passing(out, count, docs, cast(vectors[number as usize]), entry as u8);
            }
            groups.as_flattened_mut().fill(0);
            out.count = count;
        }
    }

    crate::simd::avx512! {
        pub(super) fn drain_avx512(groups: &mut [Group], start: u32, least: Packed, out: &mut Shortlist) {
            let lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
            let least = _mm512_set1_epi32(least as i32);
            let mut count = 0;
            for (group, sums) in groups.iter_mut().enumerate() {
                let sums: __m512i = cast(std::mem::take(sums));
                let passing = _mm512_cmpge_epu32_mask(sums, least);
                let docs = _mm512_add_epi32(lanes, _mm512_set1_epi32((start as usize + GROUP * group) as i32));
                for (column, values) in [(&mut out.docs, docs), (&mut out.bounds, sums)] {
                    cast_slice_mut(&mut column[count % WINDOW..][..GROUP]).copy_from_slice(bytes_of(&_mm512_maskz_compress_epi32(passing, values)));
                }
                count += passing.count_ones() as usize;
            }
            out.count = count;
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    use super::{GROUP, Group, Packed, Shortlist, drain_by};

    crate::simd::neon! {
        pub(super) fn drain_neon(groups: &mut [Group], start: u32, least: Packed, out: &mut Shortlist) {
            let least = vdupq_n_u32(least);
            let bits: [uint32x4_t; 4] = cast(std::array::from_fn::<u32, GROUP, _>(|lane| 1 << lane));
            drain_by(groups, start, out, |sums| {
                let quarters: [uint32x4_t; 4] = cast(*sums);
                let mut passing = vdupq_n_u32(0);
                for (sums, bits) in quarters.into_iter().zip(bits) {
                    passing = vorrq_u32(passing, vandq_u32(vcgeq_u32(sums, least), bits));
                }
                vaddvq_u32(passing)
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(40))]

        #[test]
        fn every_kernel_drains_the_sums_that_pass(offsets in prop::collection::vec(0..4090u32, 0..3000), window in 0..9u32, least in 1..4u32) {
            let range = 4096 * window..4096 * window + 4090;
            let docs = Vec::from_iter(offsets.iter().map(|offset| range.start + offset));
            let lookup = Lookup::Cells { cells: &[1; CELLS], classes: &[0; WINDOW] };
            let mut counts = std::collections::BTreeMap::new();
            for &doc in docs.iter() { *counts.entry(doc).or_insert(0) += 1; }
            let expected: Vec<_> = counts.into_iter().filter(|&(_, sum)| sum >= least).collect();
            let mut sums = bytemuck::zeroed_box::<Sums>();
            let mut out = bytemuck::zeroed_box::<Shortlist>();
            for simd in Simd::available() {
                sums.add(lookup, &docs, &vec![0; docs.len()]);
                sums.drain(simd, &range, least, &mut out);
                prop_assert_eq!(&out.listed(), &expected);

                out.count = 0;
                sums.add(lookup, &docs, &vec![0; docs.len()]);
                sums.take(simd, &docs, least, &mut out);
                out.sort(&mut Vec::new());
                prop_assert_eq!(&out.listed(), &expected);
            }
        }
    }
}
