//! The kernels that work on one window of documents: add a block's bounds, and gather the sums that pass.
#![allow(unsafe_code)]

use super::bounds::Packed;
use crate::segment::frontier::CELLS;
use crate::segment::lengths::WINDOW;
use crate::simd::{Level, Simd};

/// Sums are cleared and scanned in groups of this many, and only where touched.
const GROUP: usize = 16;

/// What turns a posting into bounds: its clause's table, and the window's classes of length.
#[derive(Clone, Copy)]
pub(super) struct Lookup<'a> {
    pub(super) cells: &'a [Packed; CELLS],
    pub(super) classes: &'a [u8; WINDOW],
}

impl Lookup<'_> {
    /// `row` is the first cell of the posting's class of frequency.
    #[inline(always)]
    pub(super) fn bounds(self, doc: u32, row: u32) -> Packed {
        self.cells[(row as usize + usize::from(self.classes[doc as usize % WINDOW])) % CELLS]
    }
}

/// Documents of one window in rising order, with the bounds summed so far.
#[derive(bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Shortlist {
    pub(super) docs: [u32; WINDOW + GROUP],
    pub(super) bounds: [Packed; WINDOW + GROUP],
    pub(super) count: usize,
}

impl Shortlist {
    /// Adds the postings whose bounds reach `least`.
    #[inline]
    pub(super) fn add_passing(&mut self, lookup: Lookup, docs: &[u32], rows: &[u32], least: Packed) {
        let mut count = self.count;
        for (&doc, &row) in docs.iter().zip(rows) {
            let bounds = lookup.bounds(doc, row);
            self.docs[count % WINDOW] = doc;
            self.bounds[count % WINDOW] = bounds;
            count += usize::from(bounds >= least);
        }
        self.count = count.min(WINDOW);
    }

    /// Keeps the documents that `keep` accepts, with their bounds.
    #[inline(always)]
    pub(super) fn retain(&mut self, keep: impl Fn(u32, Packed) -> bool) {
        let mut kept = 0;
        for index in 0..self.count.min(WINDOW) {
            let doc = self.docs[index];
            let bounds = self.bounds[index];
            self.docs[kept % WINDOW] = doc;
            self.bounds[kept % WINDOW] = bounds;
            kept += usize::from(keep(doc, bounds));
        }
        self.count = kept;
    }
}

/// A sum of bounds for each document of a window. All zero between windows.
#[derive(bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Sums {
    sums: [Packed; WINDOW],
    /// 0xff for each group that has been added to.
    touched: [u8; WINDOW / GROUP],
    /// Working space for draining.
    passing: [u32; WINDOW / 8],
}

impl Sums {
    #[inline]
    pub(super) fn add(&mut self, lookup: Lookup, docs: &[u32], rows: &[u32]) {
        for (&doc, &row) in docs.iter().zip(rows) {
            let slot = doc as usize % WINDOW;
            self.sums[slot] = self.sums[slot].wrapping_add(lookup.bounds(doc, row));
            self.touched[slot / GROUP] = 0xff;
        }
    }

    /// Lists the documents whose sums reach `least`, which must be above 0, and clears all sums.
    pub(super) fn drain(&mut self, simd: Simd, start: u32, least: Packed, out: &mut Shortlist) {
        match simd.level() {
            // SAFETY: a `Simd` is only made for a level that was detected.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { x86::drain_avx512(self, start, least, out) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { x86::drain_avx2(self, start, least, out) },
            // SAFETY: as above.
            #[cfg(target_arch = "aarch64")]
            Level::Neon => unsafe { arm::drain_neon(self, start, least, out) },
            Level::Portable => self.drain_by(start, out, |sums| mask(sums, |sum| sum >= least)),
        }
    }

    /// `passing_in` gives a bit for each sum of a group that passes.
    #[inline(always)]
    fn drain_by(&mut self, start: u32, out: &mut Shortlist, passing_in: impl Fn(&[Packed; GROUP]) -> u32) {
        let mut count = 0;
        for (block, touched) in self.touched.as_chunks_mut::<32>().0.iter_mut().enumerate() {
            let mut groups = mask(&std::mem::take(touched), |flag| flag >= 0x80);
            while groups != 0 {
                let group = 32 * block + groups.trailing_zeros() as usize;
                let sums = std::mem::take(&mut self.sums.as_chunks_mut::<GROUP>().0[group]);
                let mut passing = passing_in(&sums);
                while passing != 0 {
                    let lane = passing.trailing_zeros() as usize % GROUP;
                    out.docs[count] = start + (GROUP * group + lane) as u32;
                    out.bounds[count] = sums[lane];
                    count += 1;
                    passing = passing & (passing - 1);
                }
                groups &= groups - 1;
            }
        }
        out.count = count;
    }
}

#[inline(always)]
fn mask<T: Copy, const N: usize>(lanes: &[T; N], test: impl Fn(T) -> bool) -> u32 {
    lanes.iter().enumerate().fold(0, |mask, (lane, &value)| mask | u32::from(test(value)) << lane)
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::{bytes_of, cast, cast_slice_mut};

    use super::{GROUP, Packed, Shortlist, Sums, WINDOW};

    /// For each byte, the places of its set bits.
    static SET_BITS: [[u8; 8]; 256] = {
        let mut places = [[0; 8]; 256];
        let mut cell = 0usize;
        while cell < 256 * 8 {
            let bits = cell / 8;
            let place = cell % 8;
            if bits >> place & 1 == 1 {
                places[bits][(bits & ((1 << place) - 1)).count_ones() as usize] = place as u8;
            }
            cell += 1;
        }
        places
    };

    crate::simd::avx2! {
        /// Three loops with no branch inside: for the touched groups, for their halves that pass, and for the documents.
        pub(super) fn drain_avx2(window: &mut Sums, start: u32, least: Packed, out: &mut Shortlist) {
            const HALVES: usize = WINDOW / 8;
            let set_bits = |mask: u8| _mm_cvtsi64_si128(cast(SET_BITS[usize::from(mask)]));
            let mut groups = [0u16; WINDOW / GROUP + 8];
            let mut touched_count = 0;
            let mut first = _mm_setzero_si128();
            for touched in window.touched.as_chunks_mut::<32>().0 {
                for mask in _mm256_movemask_epi8(cast(std::mem::take(touched))).to_le_bytes() {
                    let numbers = _mm_add_epi16(first, _mm_cvtepu8_epi16(set_bits(mask)));
                    cast_slice_mut(&mut groups[touched_count % (WINDOW / GROUP)..][..8]).copy_from_slice(bytes_of(&numbers));
                    touched_count += mask.count_ones() as usize;
                    first = _mm_add_epi16(first, _mm_set1_epi16(8));
                }
            }
            let groups = &groups[..touched_count];
            let least = _mm256_set1_epi32(least as i32);
            let halves = window.sums.as_chunks_mut::<8>().0;
            let passing = &mut window.passing;
            let mut passing_count = 0;
            for half in groups.iter().flat_map(|&group| [2 * u32::from(group), 2 * u32::from(group) + 1]) {
                let sums: __m256i = cast(halves[half as usize % HALVES]);
                let mask = _mm256_movemask_ps(cast(_mm256_cmpeq_epi32(_mm256_max_epu32(sums, least), sums))) as u32;
                passing[passing_count % HALVES] = half << 8 | mask;
                passing_count += usize::from(mask != 0);
            }
            let mut count = 0;
            for &entry in &passing[..passing_count] {
                let half = entry >> 8;
                let lanes = _mm256_cvtepu8_epi32(set_bits(entry as u8));
                let docs = _mm256_add_epi32(lanes, _mm256_set1_epi32((start + 8 * half) as i32));
                let sums = _mm256_permutevar8x32_epi32(cast(halves[half as usize % HALVES]), lanes);
                for (column, values) in [(&mut out.docs, docs), (&mut out.bounds, sums)] {
                    cast_slice_mut(&mut column[count % WINDOW..][..8]).copy_from_slice(bytes_of(&values));
                }
                count += (entry as u8).count_ones() as usize;
            }
            for &group in groups { window.sums.as_chunks_mut().0[usize::from(group) % (WINDOW / GROUP)] = [0; GROUP]; }
            out.count = count;
        }
    }

    crate::simd::avx512! {
        pub(super) fn drain_avx512(window: &mut Sums, start: u32, least: Packed, out: &mut Shortlist) {
            let lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
            // Listing the touched groups first leaves one loop whose end can be mispredicted, not many.
            let mut groups = [0u16; WINDOW / GROUP + 32];
            let mut touched_count = 0;
            let mut numbers: __m512i = cast(std::array::from_fn::<u16, 32, _>(|group| group as u16));
            for touched in window.touched.as_chunks_mut::<32>().0 {
                let mask = _mm256_movepi8_mask(cast(std::mem::take(touched)));
                cast_slice_mut(&mut groups[touched_count..][..32]).copy_from_slice(bytes_of(&_mm512_maskz_compress_epi16(mask, numbers)));
                touched_count += mask.count_ones() as usize;
                numbers = _mm512_add_epi16(numbers, _mm512_set1_epi16(32));
            }
            let least = _mm512_set1_epi32(least as i32);
            let mut count = 0;

            for group in groups[..touched_count].iter().map(|&group| usize::from(group) % (WINDOW / GROUP)) {
                let sums: __m512i = cast(std::mem::take(&mut window.sums.as_chunks_mut::<GROUP>().0[group]));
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

    use super::{GROUP, Packed, Shortlist, Sums};

    crate::simd::neon! {
        pub(super) fn drain_neon(window: &mut Sums, start: u32, least: Packed, out: &mut Shortlist) {
            let least = vdupq_n_u32(least);
            let bits: [uint32x4_t; 4] = cast(std::array::from_fn::<u32, GROUP, _>(|lane| 1 << lane));
            window.drain_by(start, out, |sums| {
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
        fn every_kernel_drains_the_sums_that_pass(docs in prop::collection::vec(0..WINDOW as u32, 0..3000), least in 1..4u32) {
            let lookup = Lookup { cells: &[1; CELLS], classes: &[0; WINDOW] };
            let mut counts = std::collections::BTreeMap::new();
            for &doc in docs.iter() { *counts.entry(doc).or_insert(0) += 1; }
            let expected: Vec<_> = counts.into_iter().filter(|&(_, sum)| sum >= least).collect();
            let mut sums = bytemuck::zeroed_box::<Sums>();
            let mut out = bytemuck::zeroed_box::<Shortlist>();
            for simd in Simd::available() {
                sums.add(lookup, &docs, &vec![0; docs.len()]);
                sums.drain(simd, 0, least, &mut out);
                prop_assert_eq!(&out.docs.into_iter().zip(out.bounds).take(out.count).collect::<Vec<_>>(), &expected);
            }
        }
    }
}
