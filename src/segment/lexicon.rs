//! The lexicon: an FST from each term to its number, and the terms' statistics in that order.
//!
//! It is cut into parts of a fixed number of terms. Parts are built in parallel, and a look-up checks
//! only the part that it needs.

use std::ops::Range;

use byteorder::{ByteOrder, LE};
use fst::raw::Fst;
use fst::{IntoStreamer, Streamer};

use super::Detail;
use crate::codec::varint::{put, take, take_u32};
use crate::error::{Error, Result};
use crate::store::{Container, Section};

pub(crate) const SECTIONS: [&str; 2] = ["lexicon.terms", "lexicon.entries"];
pub(crate) const PART_TERMS: usize = 1 << 15;
/// Entries are varints, so every so many have their offset recorded.
const GROUP_TERMS: usize = 32;

/// What a segment knows about one term.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct TermInfo {
    /// The documents that hold it.
    pub(crate) df: u32,
    /// Its occurrences.
    pub(crate) cf: u64,
    /// Its highest frequency in one document.
    pub(crate) max_tf: u32,
    /// Its occurrences in each field.
    pub(crate) field_cfs: Vec<u64>,
    /// The document, if there is only one.
    pub(crate) only_doc: u32,
    /// Where its data lies in each stream.
    pub(crate) extents: [Range<usize>; 3],
}

impl TermInfo {
    pub(crate) fn empty(detail: Detail) -> Self {
        Self { field_cfs: vec![0; detail.fields], ..Self::default() }
    }

    /// Stands before the term whose data starts at `offsets`.
    pub(crate) fn before(detail: Detail, offsets: [usize; 3]) -> Self {
        Self { extents: offsets.map(|offset| offset..offset), ..Self::empty(detail) }
    }

    pub(crate) fn reset(&mut self) {
        (self.df, self.cf, self.max_tf, self.extents) = Default::default();
        self.field_cfs.fill(0);
    }

    /// Appends the entry. It gives sizes rather than offsets, so it can be moved.
    pub(crate) fn encode(&self, detail: Detail, out: &mut Vec<u8>) {
        let repeats = self.cf - u64::from(self.df);
        put(out, u64::from(self.df) << 1 | u64::from(repeats > 0));
        if repeats > 0 {
            put(out, repeats);
            if self.df > 1 {
                put(out, self.max_tf.into());
            }
        }
        put(out, if self.df == 1 { self.only_doc.into() } else { self.extents[0].len() as u64 });
        for &count in &self.field_cfs {
            put(out, count);
        }
        for (extent, present) in self.extents[1..].iter().zip([detail.fields > 0, detail.positions]) {
            if present {
                put(out, extent.len() as u64);
            }
        }
    }

    /// Moves on to the next term, whose entry starts `bytes`.
    #[inline]
    pub(crate) fn advance(&mut self, detail: Detail, bytes: &mut &[u8]) -> Option<()> {
        let head = take(bytes)?;
        self.df = u32::try_from(head >> 1).ok().filter(|&df| df > 0)?;
        self.cf = self.df.into();
        self.max_tf = 1;
        if head & 1 == 1 {
            self.cf = self.cf.checked_add(take(bytes)?)?;
            self.max_tf = if self.df > 1 { take_u32(bytes)? } else { self.cf.try_into().ok()? };
        }
        let mut sizes = [take(bytes)?, 0, 0];
        self.only_doc = if self.df == 1 { std::mem::take(&mut sizes[0]).try_into().ok()? } else { 0 };
        for count in &mut self.field_cfs {
            *count = take(bytes)?;
        }
        for (size, present) in sizes[1..].iter_mut().zip([detail.fields > 0, detail.positions]) {
            if present {
                *size = take(bytes)?;
            }
        }
        for (extent, size) in self.extents.iter_mut().zip(sizes) {
            *extent = extent.end..extent.end.checked_add(size.try_into().ok()?)?;
        }
        Some(())
    }
}

/// Builds one part of the lexicon.
pub(crate) struct PartWriter {
    detail: Detail,
    terms: fst::raw::Builder<Vec<u8>>,
    count: usize,
    first_term: String,
    group_offsets: Vec<u32>,
    entries: Vec<u8>,
}

impl PartWriter {
    pub(crate) fn new(detail: Detail) -> Self {
        let (first_term, group_offsets, entries) = Default::default();
        Self { detail, terms: fst::raw::Builder::memory(), count: 0, first_term, group_offsets, entries }
    }

    /// Terms must come in byte order.
    pub(crate) fn add(&mut self, term: &[u8], info: &TermInfo) -> Result<()> {
        if self.count == 0 {
            self.first_term = String::from_utf8_lossy(term).into();
        }
        if self.count.is_multiple_of(GROUP_TERMS) {
            self.group_offsets.push(self.entries.len() as u32);
            for extent in &info.extents {
                put(&mut self.entries, extent.start as u64);
            }
        }
        info.encode(self.detail, &mut self.entries);
        self.count += 1;
        self.terms.insert(term, self.count as u64 - 1).map_err(Error::invalid)
    }

    /// The part's first term, and its two sections.
    pub(crate) fn finish(mut self) -> Result<(String, [Vec<u8>; 2])> {
        self.entries.extend_from_slice(bytemuck::cast_slice(&self.group_offsets));
        Ok((self.first_term, [self.terms.into_inner().map_err(Error::invalid)?, self.entries]))
    }
}

struct LexiconPart {
    first_term: String,
    count: usize,
    terms: Section,
    entries: Section,
}

impl LexiconPart {
    fn fst(&self) -> Result<Fst<&[u8]>> {
        Fst::new(self.terms.all()?).map_err(|_| self.terms.malformed())
    }

    /// The entries from the start of a group on, and what stands before the first.
    fn group(&self, detail: Detail, group: usize) -> Result<(TermInfo, &[u8])> {
        let bytes = self.entries.all()?;
        let read = || {
            let (entries, offsets) =
                bytes.split_at_checked(bytes.len().checked_sub(4 * self.count.div_ceil(GROUP_TERMS))?)?;
            let mut entries = entries.get(LE::read_u32(offsets.get(4 * group..4 * group + 4)?) as usize..)?;
            let starts = [take(&mut entries)?, take(&mut entries)?, take(&mut entries)?];
            Some((TermInfo::before(detail, starts.map(|start| start as usize)), entries))
        };
        read().ok_or_else(|| self.entries.malformed())
    }

    fn info(&self, detail: Detail, index: usize) -> Result<TermInfo> {
        let (mut info, mut entries) = self.group(detail, index / GROUP_TERMS)?;
        for _ in 0..=index % GROUP_TERMS {
            info.advance(detail, &mut entries).ok_or_else(|| self.entries.malformed())?;
        }
        Ok(info)
    }

    /// Calls `visit` with each term from `start` up to `end`. Their entries are read one after the other.
    fn for_each(
        &self,
        detail: Detail,
        start: &str,
        end: &[u8],
        mut visit: impl FnMut(&[u8], &TermInfo) -> Result<()>,
    ) -> Result<()> {
        let fst = self.fst()?;
        let mut stream = fst.range().ge(start).lt(end).into_stream();
        let mut info = TermInfo::default();
        let mut entries: &[u8] = &[];
        let mut next = None;
        while let Some((term, index)) = stream.next() {
            let index = index.value() as usize;
            let mut steps = 1;
            if next != Some(index) || index.is_multiple_of(GROUP_TERMS) {
                (info, entries) = self.group(detail, index / GROUP_TERMS)?;
                steps += index % GROUP_TERMS;
            }
            for _ in 0..steps {
                info.advance(detail, &mut entries).ok_or_else(|| self.entries.malformed())?;
            }
            next = Some(index + 1);
            visit(term, &info)?;
        }
        Ok(())
    }
}

pub(crate) struct Lexicon {
    detail: Detail,
    parts: Vec<LexiconPart>,
    /// Any section, to name the file in errors.
    file: Section,
}

impl Lexicon {
    pub(super) fn open(container: &Container, first_terms: Vec<String>, terms: u32, detail: Detail) -> Result<Self> {
        let file = container.section(super::STREAMS[0])?;
        let counts = (0..terms as usize).step_by(PART_TERMS).map(|start| PART_TERMS.min(terms as usize - start));
        let sections = container.sections(SECTIONS[0]).zip(container.sections(SECTIONS[1]));
        let parts = first_terms.into_iter().zip(counts).zip(sections);
        let parts = parts
            .map(|((first_term, count), (terms, entries))| LexiconPart { first_term, count, terms, entries })
            .collect();
        let lexicon = Self { detail, parts, file };
        if lexicon.len() == terms as usize { Ok(lexicon) } else { Err(lexicon.file.malformed()) }
    }

    pub(crate) fn len(&self) -> usize {
        self.parts.iter().map(|part| part.count).sum()
    }

    /// How many distinct terms some lexicons have between them.
    pub(crate) fn count_distinct<'a>(lexicons: impl Iterator<Item = &'a Self>) -> Result<u64> {
        let fsts = lexicons.flat_map(|lexicon| &lexicon.parts).map(LexiconPart::fst).collect::<Result<Vec<_>>>()?;
        let mut terms = fsts.iter().collect::<fst::raw::OpBuilder>().union();
        let mut count = 0;
        while terms.next().is_some() {
            count += 1;
        }
        Ok(count)
    }

    /// The number of the part where `term` belongs.
    fn part_for(&self, term: &str) -> usize {
        self.parts.partition_point(|part| part.first_term.as_str() <= term).saturating_sub(1)
    }

    pub(crate) fn get(&self, term: &str) -> Result<Option<TermInfo>> {
        let Some(part) = self.parts.get(self.part_for(term)) else { return Ok(None) };
        part.fst()?.get(term).map(|index| part.info(self.detail, index.value() as usize)).transpose()
    }

    /// The term with this number.
    pub(crate) fn term(&self, number: u32) -> Result<String> {
        let part = self.parts.get(number as usize / PART_TERMS).ok_or_else(|| self.file.malformed())?;
        let term = part.fst()?.get_key(u64::from(number) % PART_TERMS as u64);
        term.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(|| self.file.malformed())
    }

    /// Adds the terms that start with `prefix` and that `automaton` accepts.
    pub(crate) fn find_terms(
        &self,
        prefix: &str,
        automaton: &impl fst::Automaton,
        found: &mut Vec<String>,
    ) -> Result<()> {
        let end = end_of_prefix(prefix);
        for part in self.parts_between(prefix, &end) {
            let fst = part.fst()?;
            let mut stream = fst.search(automaton).ge(prefix).lt(&end).into_stream();
            while let Some((term, _)) = stream.next() {
                found.push(String::from_utf8_lossy(term).into_owned());
            }
        }
        Ok(())
    }

    /// Calls `visit` with each term that starts with `prefix`.
    pub(crate) fn for_each_with_prefix(
        &self,
        prefix: &str,
        mut visit: impl FnMut(&TermInfo) -> Result<()>,
    ) -> Result<()> {
        let end = end_of_prefix(prefix);
        for part in self.parts_between(prefix, &end) {
            part.for_each(self.detail, prefix, &end, |_, info| visit(info))?;
        }
        Ok(())
    }

    fn parts_between(&self, start: &str, end: &[u8]) -> &[LexiconPart] {
        let parts = &self.parts[self.part_for(start)..];
        &parts[..parts.partition_point(|part| part.first_term.as_bytes() < end)]
    }

    /// The terms that start with `prefix`, in byte order.
    pub(crate) fn terms_with_prefix(&self, prefix: &str) -> impl Iterator<Item = Result<(String, TermInfo)>> {
        let start = prefix.to_owned();
        let end = end_of_prefix(prefix);
        self.parts_between(&start, &end).iter().flat_map(move |part| {
            let mut terms = Vec::new();
            let read = part.for_each(self.detail, &start, &end, |term, info| {
                terms.push(Ok((String::from_utf8_lossy(term).into_owned(), info.clone())));
                Ok(())
            });
            if let Err(error) = read {
                terms.push(Err(error));
            }
            terms
        })
    }

    /// All terms, in byte order.
    pub(crate) fn terms(&self) -> impl Iterator<Item = Result<(String, TermInfo)>> {
        self.terms_with_prefix("")
    }
}

/// No byte of UTF-8 is this high, so every term that has the prefix comes before it.
fn end_of_prefix(prefix: &str) -> Vec<u8> {
    [prefix.as_bytes(), &[u8::MAX]].concat()
}
