//! Exact lengths, and the classes that they are sorted into.
//!
//! Classes are fitted to the segment's own lengths, so they are narrow for passages and for books alike.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::model::{BoundRow, LENGTH_CLASSES};
use crate::store::{Container, ContainerWriter, Section};

pub(crate) const SECTION: &str = "lengths";

/// Matchers take so many documents at a time.
pub(crate) const WINDOW: usize = 1 << 14;

/// What the footer says about one column of lengths.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct LengthSummary {
    pub(crate) tokens: u64,
    /// The shortest and longest length in each class. Length 0 has no postings, and is put in the first.
    classes: Vec<(u32, u32)>,
}

impl LengthSummary {
    /// The bytes that one exact length takes.
    fn width(&self) -> usize {
        match self.classes.last().map_or(0, |class| class.1) {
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
    let shift = (length | 0xff).ilog2() - 5;
    (if length < 256 { length } else { 128 + 32 * shift + (length >> shift) }) as usize % BINS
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

/// Writes one column, given in chunks. It reads them twice, and holds none in memory.
pub(crate) fn write_column(chunks: &[&[u32]], out: &mut ContainerWriter) -> Result<LengthSummary> {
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
    let summary =
        LengthSummary { tokens, classes: groups.iter().map(|group| (group.shortest, group.longest)).collect() };

    out.begin(SECTION);
    for chunk in chunks {
        match summary.width() {
            1 => out.append(&chunk.iter().map(|&length| length as u8).collect::<Vec<_>>())?,
            2 => out.append(bytemuck::cast_slice(&chunk.iter().map(|&length| length as u16).collect::<Vec<_>>()))?,
            _ => out.append(bytemuck::cast_slice(chunk))?,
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
    exact: Section,
    class_of_bin: [u8; BINS],
    /// The class of each document, for the windows that have been searched.
    windows: Box<[OnceLock<Box<[u8; WINDOW]>>]>,
}

impl Lengths {
    pub(crate) fn open_all(container: &Container, summaries: Vec<LengthSummary>) -> Result<Vec<Self>> {
        container.sections(SECTION).zip(summaries).map(|(exact, summary)| Self::open(exact, summary)).collect()
    }

    fn open(exact: Section, summary: LengthSummary) -> Result<Self> {
        if summary.classes.len() > LENGTH_CLASSES {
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
        let windows = vec![OnceLock::new(); (exact.len() / width).div_ceil(WINDOW)].into();
        let class_count = summary.classes.len();
        Ok(Self { tokens: summary.tokens, class_limits, class_count, width, exact, class_of_bin, windows })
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
        match self.width {
            1 => self.exact.gather(docs, lengths, |length: u8| length.into()),
            2 => self.exact.gather(docs, lengths, |length: u16| length.into()),
            _ => self.exact.gather(docs, lengths, |length: u32| length),
        }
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
        match self.width {
            1 => self.exact.gather(docs, classes, |length: u8| self.class_of_bin[usize::from(length)]),
            2 => self.exact.gather(docs, classes, |length: u16| self.class_of_bin[bin(length.into())]),
            _ => self.exact.gather(docs, classes, |length: u32| self.class_of_bin[bin(length)]),
        }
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
        let end = (self.exact.len() / self.width).min((window + 1) * WINDOW);
        let docs: Vec<u32> = ((window * WINDOW) as u32..end as u32).collect();
        let mut classes: Box<[u8; WINDOW]> = bytemuck::zeroed_box();
        self.gather_classes(&docs, &mut classes[..])?;
        Ok(classes)
    }
}
