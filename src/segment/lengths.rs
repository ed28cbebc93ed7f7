//! Exact lengths, and the classes that they are sorted into.
//!
//! Classes are fitted to the segment's own lengths, so they are narrow for passages and for books alike.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::shape::Shapes;
use crate::codec::BLOCK;
use crate::error::{Error, Result};
use crate::model::{BoundRow, LENGTH_CLASSES};
use crate::store::{Container, ContainerWriter, Section};

const EXACT: &str = "lengths";
const OUTLIERS: &str = "lengths.outliers";
pub(crate) const SECTIONS: [&str; 2] = [EXACT, OUTLIERS];

/// In a column that has outliers, this byte stands for any length from itself up.
const OUTLIER: u32 = u8::MAX as u32;
/// Outliers are slower to read, so they must be rarer than this.
const DOCUMENTS_PER_OUTLIER: u64 = 256;

/// Matchers take so many documents at a time.
pub(crate) const WINDOW: usize = 1 << 14;

/// What the footer says about one column of lengths.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct LengthSummary {
    pub(crate) tokens: u64,
    /// The shortest and longest length in each class. Length 0 has no postings, and is put in the first.
    classes: Vec<(u32, u32)>,
    /// Whether lengths take one byte, and the few that do not fit are listed apart.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_outliers: bool,
}

impl LengthSummary {
    /// The bytes that one exact length takes.
    fn width(&self) -> usize {
        match self.classes.last().map_or(0, |class| class.1) {
            _ if self.has_outliers => 1,
            0..=0xff => 1,
            0x100..=0xffff => 2,
            _ => 4,
        }
    }
}

const BINS: usize = 1024;

/// Exact below 256, then 32 bins to an octave.
#[inline]
fn bin(length: u32) -> usize {
    if length < 256 {
        return length as usize;
    }
    let shift = length.ilog2() - 5;
    (128 + 32 * shift + (length >> shift)) as usize % BINS
}

#[derive(Clone, Copy)]
struct LengthGroup {
    shortest: u32,
    longest: u32,
    count: u64,
}

impl LengthGroup {
    fn join(self, longer: Self) -> Self {
        Self { shortest: self.shortest, longest: longer.longest, count: self.count + longer.count }
    }
}

fn summarise(chunks: &[&[u32]]) -> LengthSummary {
    let mut bins = [LengthGroup { shortest: u32::MAX, longest: 0, count: 0 }; BINS];
    let mut tokens = 0;
    for &length in chunks.iter().copied().flatten() {
        let bin = &mut bins[bin(length)];
        *bin =
            LengthGroup { shortest: bin.shortest.min(length), longest: bin.longest.max(length), count: bin.count + 1 };
        tokens += u64::from(length);
    }
    let mut groups: Vec<LengthGroup> = bins[1..].iter().filter(|bin| bin.count > 0).copied().collect();
    let mean = tokens as f64 / groups.iter().map(|group| group.count as f64).sum::<f64>();
    // Scores change with the ratio of lengths. The root keeps rare, short documents in narrow classes too.
    let blur = |group: LengthGroup| {
        (group.count as f64).sqrt() * f64::from(group.longest - group.shortest)
            / (f64::from(group.shortest) + mean / 4.0)
    };
    while groups.len() > LENGTH_CLASSES {
        let joined = groups.windows(2).map(|pair| blur(pair[0].join(pair[1])));
        let first = joined.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(first, _)| first);
        let second = groups.remove(first + 1);
        groups[first] = groups[first].join(second);
    }
    let count_from = |first: usize| bins[first..].iter().map(|bin| bin.count).sum::<u64>();
    let outliers = count_from(bin(OUTLIER));
    LengthSummary {
        tokens,
        classes: groups.iter().map(|group| (group.shortest, group.longest)).collect(),
        has_outliers: outliers > 0 && outliers * DOCUMENTS_PER_OUTLIER < count_from(0),
    }
}

/// Writes one column, given in chunks. It holds none of them in memory.
pub(crate) fn write_column(chunks: &[&[u32]], out: &mut ContainerWriter) -> Result<LengthSummary> {
    let summary = summarise(chunks);
    out.begin(EXACT);
    for chunk in chunks {
        match summary.width() {
            1 => out.append(&chunk.iter().map(|&length| length.min(OUTLIER) as u8).collect::<Vec<_>>())?,
            2 => out.append(bytemuck::cast_slice(&chunk.iter().map(|&length| length as u16).collect::<Vec<_>>()))?,
            _ => out.append(bytemuck::cast_slice(chunk))?,
        }
    }
    out.begin(OUTLIERS);
    if summary.has_outliers {
        for (doc, &length) in (0u32..).zip(chunks.iter().copied().flatten()).filter(|&(_, &length)| length >= OUTLIER) {
            out.append(bytemuck::bytes_of(&[doc, length]))?;
        }
    }
    Ok(summary)
}

/// The lengths of a segment's documents, or of one field in them.
pub(crate) struct Lengths {
    pub(crate) tokens: u64,
    /// The shortest and longest length in each class.
    pub(crate) class_limits: BoundRow,
    pub(crate) class_count: usize,
    width: usize,
    documents: usize,
    exact: Section,
    /// In place of that section, for a field whose lengths are a posting list.
    listed: Option<Vec<u32>>,
    /// Each outlier's document and length.
    outliers: Option<Section>,
    class_of_bin: [u8; BINS],
    /// The class of each document, for the windows that have been searched.
    windows: Box<[OnceLock<Box<[u8; WINDOW]>>]>,
    pub(super) shapes: Shapes,
}

impl Lengths {
    pub(crate) fn open_all(container: &Container, summaries: Vec<LengthSummary>) -> Result<Vec<Self>> {
        let mut outliers = container.sections(OUTLIERS);
        container
            .sections(EXACT)
            .zip(summaries)
            .map(|(exact, summary)| Self::open(exact, outliers.next(), None, summary))
            .collect()
    }

    /// Another column of the same segment, in memory.
    pub(super) fn beside(&self, lengths: Vec<u32>) -> Result<Self> {
        let summary = LengthSummary { has_outliers: false, ..summarise(&[&lengths]) };
        Self::open(self.exact.clone(), None, Some(lengths), summary)
    }

    fn open(
        exact: Section,
        outliers: Option<Section>,
        listed: Option<Vec<u32>>,
        summary: LengthSummary,
    ) -> Result<Self> {
        if summary.classes.len() > LENGTH_CLASSES || summary.has_outliers && outliers.is_none() {
            return Err(exact.malformed());
        }
        let mut class_limits = BoundRow { low: [1.0; _], high: [1.0; _] };
        let mut class_of_bin = [0; BINS];
        for (class, &(shortest, longest)) in summary.classes.iter().enumerate() {
            class_limits.low[class] = shortest.into();
            class_limits.high[class] = longest.into();
            class_of_bin[bin(shortest)..].fill(class as u8);
        }
        let width = summary.width();
        let documents = listed.as_ref().map_or(exact.len() / width, Vec::len);
        let windows = vec![OnceLock::new(); documents.div_ceil(WINDOW)].into();
        let class_count = summary.classes.len();
        let outliers = outliers.filter(|_| summary.has_outliers);
        let shapes = Shapes::default();
        Ok(Self {
            tokens: summary.tokens,
            class_limits,
            class_count,
            width,
            documents,
            exact,
            listed,
            outliers,
            class_of_bin,
            windows,
            shapes,
        })
    }

    pub(super) fn covers(&self, documents: u32) -> bool {
        self.exact.len() == self.width * documents as usize
    }

    /// The error for a segment whose postings make no sense.
    pub(crate) fn malformed(&self) -> Error {
        self.exact.malformed()
    }

    /// The greatest length, or 1.
    pub(crate) fn longest(&self) -> f64 {
        self.class_limits.high[self.class_count.saturating_sub(1)]
    }

    /// Writes the length of each of `docs`.
    pub(crate) fn gather(&self, docs: &[u32], lengths: &mut [u32]) -> Result<()> {
        if let Some(listed) = &self.listed {
            for (length, &doc) in lengths.iter_mut().zip(docs) {
                *length = *listed.get(doc as usize).ok_or_else(|| self.malformed())?;
            }
            return Ok(());
        }
        match self.width {
            1 => self.exact.gather::<u8>(docs, lengths)?,
            2 => self.exact.gather::<u16>(docs, lengths)?,
            _ => self.exact.gather::<u32>(docs, lengths)?,
        }
        let Some(outliers) = &self.outliers else { return Ok(()) };
        if !lengths.contains(&OUTLIER) {
            return Ok(());
        }
        let pairs: &[[u32; 2]] = outliers.items(0..outliers.len() / size_of::<[u32; 2]>())?;
        for (length, doc) in lengths.iter_mut().zip(docs).filter(|(length, _)| **length == OUTLIER) {
            let place = pairs.binary_search_by_key(doc, |&[doc, _]| doc).map_err(|_| self.malformed())?;
            *length = pairs[place][1];
        }
        Ok(())
    }

    /// The length of each of `docs`.
    pub(crate) fn of(&self, docs: &[u32]) -> Result<Vec<u32>> {
        let mut lengths = vec![0; docs.len()];
        self.gather(docs, &mut lengths).map(|()| lengths)
    }

    pub(crate) fn get(&self, doc: u32) -> Result<u32> {
        let mut length = [0];
        self.gather(&[doc], &mut length).map(|()| length[0])
    }

    /// The total length of `docs`.
    pub(crate) fn sum(&self, docs: impl IntoIterator<Item = u32>) -> Result<u64> {
        docs.into_iter().map(|doc| self.get(doc).map(u64::from)).sum()
    }

    /// Writes the class of each of `docs`.
    pub(crate) fn gather_classes(&self, docs: &[u32], classes: &mut [u8]) -> Result<()> {
        let mut lengths = [0; BLOCK];
        for (docs, classes) in docs.chunks(BLOCK).zip(classes.chunks_mut(BLOCK)) {
            self.gather(docs, &mut lengths[..docs.len()])?;
            for (class, &length) in classes.iter_mut().zip(&lengths[..docs.len()]) {
                *class = self.class_of_bin[bin(length)];
            }
        }
        Ok(())
    }

    /// The classes in the window that holds a document. The last window is padded.
    #[inline]
    pub(crate) fn window_classes(&self, doc: u32) -> Result<&[u8; WINDOW]> {
        let number = doc as usize / WINDOW;
        let window = self.windows.get(number).ok_or_else(|| self.malformed())?;
        match window.get() {
            Some(classes) => Ok(classes),
            None => self.classify(number).map(|classes| &**window.get_or_init(|| classes)),
        }
    }

    #[cold]
    fn classify(&self, window: usize) -> Result<Box<[u8; WINDOW]>> {
        let end = self.documents.min((window + 1) * WINDOW);
        let docs: Vec<u32> = ((window * WINDOW) as u32..end as u32).collect();
        let mut classes: Box<[u8; WINDOW]> = bytemuck::zeroed_box();
        self.gather_classes(&docs, &mut classes[..])?;
        Ok(classes)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(40))]

        #[test]
        fn every_length_comes_back_and_lies_in_its_class(
            mut lengths in prop::collection::vec(0..255u32, 1..3000),
            longer in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![254..258u32, 0..100_000u32]), 0..12),
        ) {
            for (place, length) in longer {
                *place.get_mut(&mut lengths) = length;
            }
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("file");
            let mut out = ContainerWriter::create(&path).unwrap();
            let summary = write_column(&Vec::from_iter(lengths.chunks(700)), &mut out).unwrap();
            out.commit(&()).unwrap();
            let (file, ()) = Container::open(&path).unwrap();
            let column = Lengths::open_all(&file, vec![summary]).unwrap().remove(0);
            for (doc, &length) in (0..).zip(&lengths) {
                prop_assert_eq!(column.get(doc).unwrap(), length);
                let class = usize::from(column.window_classes(doc).unwrap()[doc as usize]);
                let limits = column.class_limits.low[class]..=column.class_limits.high[class];
                prop_assert!(length == 0 || limits.contains(&f64::from(length)));
            }
        }
    }
}
