//! The documents of one window that are still in the running, and the kernels that thin them out.
#![allow(unsafe_code)]

use super::bounds::Packed;
use crate::segment::lengths::WINDOW;
use crate::segment::presence::Presence;
use crate::simd::{Level, Simd};

/// A whole window's documents may be offered to a full list.
const ROOM: usize = 2 * WINDOW;
/// Kernels read and write whole vectors, which may reach so far past the end.
const SLACK: usize = 16;

/// Each document has the bounds summed so far.
#[derive(bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Shortlist {
    pub(super) docs: [u32; ROOM + SLACK],
    pub(super) bounds: [Packed; ROOM + SLACK],
    pub(super) count: usize,
    /// Working space for probes.
    pub(super) places: [u16; WINDOW],
}

impl Shortlist {
    /// Adds some documents. The caller writes their bounds in the slice that it returns.
    #[inline(always)]
    pub(super) fn extend(&mut self, docs: &[u32]) -> &mut [Packed] {
        // Only a list that is out of order could overfill it.
        let start = self.count.min(ROOM - docs.len());
        self.count = start + docs.len();
        self.docs[start..self.count].copy_from_slice(docs);
        &mut self.bounds[start..self.count]
    }

    /// Keeps the documents whose bounds reach `least`, which must be above 0.
    #[inline]
    pub(super) fn keep_reaching(&mut self, simd: Simd, least: Packed) {
        self.presume(simd, None, 0, least);
    }

    /// The same, having added `presumed` to the bounds of each document that `presence` does not rule out.
    #[inline]
    pub(super) fn presume(&mut self, simd: Simd, presence: Option<&Presence>, presumed: Packed, least: Packed) {
        match simd.level() {
            // SAFETY: a `Simd` is only made for a level that was detected, and AVX-512 includes AVX2.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 | Level::Avx512 => unsafe { x86::presume_avx2(self, presence, presumed, least) },
            #[cfg(target_arch = "aarch64")]
            Level::Neon => self.presume_plain(presence, presumed, least),
            Level::Portable => self.presume_plain(presence, presumed, least),
        }
        self.count = self.count.min(WINDOW);
    }

    fn presume_plain(&mut self, presence: Option<&Presence>, presumed: Packed, least: Packed) {
        let mut kept = 0;
        for index in 0..self.count {
            let doc = self.docs[index];
            let may_match = presence.is_none_or(|presence| presence.may_hold(doc));
            let bounds = self.bounds[index].wrapping_add(presumed * u32::from(may_match));
            self.docs[kept] = doc;
            self.bounds[kept] = bounds;
            kept += usize::from(bounds >= least);
        }
        self.count = kept;
    }

    #[cfg(test)]
    pub(super) fn listed(&self) -> Vec<(u32, Packed)> {
        (0..self.count).map(|place| (self.docs[place], self.bounds[place])).collect()
    }

    /// Puts the documents in rising order.
    pub(super) fn sort(&mut self, scratch: &mut Vec<u64>) {
        let docs = &mut self.docs[..self.count];
        scratch.clear();
        scratch.extend(
            docs.iter().zip(&self.bounds).map(|(&doc, &bounds)| u64::from(doc) << u32::BITS | u64::from(bounds)),
        );
        scratch.sort_unstable();
        for ((pair, doc), bounds) in scratch.iter().zip(docs).zip(&mut self.bounds) {
            *doc = (pair >> u32::BITS) as u32;
            *bounds = *pair as Packed;
        }
    }
}

#[cfg(target_arch = "x86_64")]
pub(super) mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::{bytes_of, cast, cast_slice_mut};

    use super::{Packed, Presence, ROOM, Shortlist};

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
        /// A bit for each lane that reaches `least`.
        #[inline]
        pub(crate) fn reaching(bounds: __m256i, least: __m256i) -> u8 {
            _mm256_movemask_ps(cast(_mm256_cmpeq_epi32(_mm256_max_epu32(bounds, least), bounds))) as u8
        }

        /// Writes the lanes that `passing` marks after the first `count` of a list. Returns the new count.
        #[inline]
        pub(crate) fn put_passing(list: &mut Shortlist, count: usize, docs: __m256i, bounds: __m256i, passing: u8) -> usize {
            let lanes = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(cast(SET_BITS[usize::from(passing)])));
            for (column, values) in [(&mut list.docs, docs), (&mut list.bounds, bounds)] {
                let kept = _mm256_permutevar8x32_epi32(values, lanes);
                cast_slice_mut(&mut column[count % ROOM..][..8]).copy_from_slice(bytes_of(&kept));
            }
            count + passing.count_ones() as usize
        }

        pub(super) fn presume_avx2(list: &mut Shortlist, presence: Option<&Presence>, presumed: Packed, least: Packed) {
            let presumed = _mm256_set1_epi32(presumed as i32);
            let Some(presence) = presence else { return thin(list, least, |_| presumed) };
            let words: &[i32] = bytemuck::cast_slice(presence.words());
            let word_count = _mm256_set1_epi32(words.len() as i32);
            let shift = _mm_cvtsi32_si128(presence.shift() as i32);
            thin(list, least, |docs| {
                let groups = _mm256_srl_epi32(docs, shift);
                let places = _mm256_srli_epi32::<5>(groups);
                let is_within = _mm256_cmpgt_epi32(word_count, places);
                // SAFETY: places are below 2^27, and only those within the words are read.
                let found = unsafe { _mm256_mask_i32gather_epi32::<4>(_mm256_setzero_si256(), words.as_ptr(), places, is_within) };
                let at_top = _mm256_sllv_epi32(found, _mm256_andnot_si256(groups, _mm256_set1_epi32(31)));
                _mm256_and_si256(_mm256_srai_epi32::<31>(at_top), presumed)
            });
        }

        #[inline]
        fn thin(list: &mut Shortlist, least: Packed, addition: impl Fn(__m256i) -> __m256i) {
            let least = _mm256_set1_epi32(least as i32);
            let mut kept = 0;
            for vector in 0..list.count.min(ROOM).div_ceil(8) {
                let docs: __m256i = cast(list.docs.as_chunks::<8>().0[vector]);
                let bounds = _mm256_add_epi32(cast(list.bounds.as_chunks::<8>().0[vector]), addition(docs));
                let in_list = ((1u32 << (list.count - 8 * vector).min(8)) - 1) as u8;
                kept = put_passing(list, kept, docs, bounds, reaching(bounds, least) & in_list);
            }
            list.count = kept;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn every_kernel_keeps_the_documents_that_could_pass(
            listed in prop::collection::vec((0..9000u32, prop_oneof![0..8u32, any::<u32>()]), 0..100),
            held in prop::collection::btree_set(0..6000u32, 1..900),
            has_bitmap: bool,
            least in 1..8u32,
        ) {
            let held = Vec::from_iter(held);
            let mut presence = Presence::new(held.len() as u32, held[held.len() - 1]);
            presence.extend(&held);
            prop_assert!(held.iter().all(|&doc| presence.may_hold(doc)));
            let presume = |&(doc, bounds): &(u32, u32)| (doc, bounds.wrapping_add(if !has_bitmap || presence.may_hold(doc) { 3 } else { 0 }));
            let expected = Vec::from_iter(listed.iter().map(presume).filter(|&(_, bounds)| bounds >= least));
            let (docs, bounds): (Vec<u32>, Vec<u32>) = listed.into_iter().unzip();
            for simd in Simd::available() {
                let mut list = bytemuck::zeroed_box::<Shortlist>();
                list.extend(&docs).copy_from_slice(&bounds);
                list.presume(simd, has_bitmap.then_some(&presence), 3, least);
                prop_assert_eq!(&list.listed(), &expected);
            }
        }
    }
}
