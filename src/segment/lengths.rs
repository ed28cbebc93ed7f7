//! Exact lengths, and a one-byte class of length for each document.
//!
//! Classes are fitted to the segment's own lengths, so they are narrow for passages and for books alike.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::model::{BoundRow, LENGTH_CLASSES};
use crate::store::{Container, ContainerWriter, Section};

pub(crate) const SECTIONS: [&str; 2] = ["lengths", "length.classes"];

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

/// Writes one column, given in chunks. It reads them three times, and holds none in memory.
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
    let class_of_bin = bins.map(|bin| groups.partition_point(|group| group.longest < bin.longest) as u8);

    out.begin(SECTIONS[0]);
    for chunk in chunks {
        match summary.width() {
            1 => out.append(&chunk.iter().map(|&length| length as u8).collect::<Vec<_>>())?,
            2 => out.append(bytemuck::cast_slice(&chunk.iter().map(|&length| length as u16).collect::<Vec<_>>()))?,
            _ => out.append(bytemuck::cast_slice(chunk))?,
        }
    }
    out.begin(SECTIONS[1]);
    for chunk in chunks {
        out.append(&chunk.iter().map(|&length| class_of_bin[bin(length)]).collect::<Vec<_>>())?;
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
    classes: Section,
}

impl Lengths {
    pub(crate) fn open_all(container: &Container, summaries: Vec<LengthSummary>) -> Result<Vec<Self>> {
        let sections = container.sections(SECTIONS[0]).zip(container.sections(SECTIONS[1]));
        let open = |((exact, classes), summary): ((Section, Section), LengthSummary)| {
            let mut class_limits = BoundRow { low: [1.0; _], high: [1.0; _] };
            if summary.classes.len() > LENGTH_CLASSES {
                return Err(classes.malformed());
            }
            for (class, &(shortest, longest)) in summary.classes.iter().enumerate() {
                class_limits.low[class] = shortest.into();
                class_limits.high[class] = longest.into();
            }
            Ok(Self {
                tokens: summary.tokens,
                class_limits,
                class_count: summary.classes.len(),
                width: summary.width(),
                exact,
                classes,
            })
        };
        sections.zip(summaries).map(open).collect()
    }

    pub(super) fn covers(&self, documents: u32) -> bool {
        self.classes.len() == documents as usize && self.exact.len() == self.width * documents as usize
    }

    /// The error for a segment whose postings make no sense.
    pub(crate) fn malformed(&self) -> Error {
        self.classes.malformed()
    }

    /// The greatest length, or 1.
    pub(crate) fn longest(&self) -> f64 {
        self.class_limits.high[self.class_count.saturating_sub(1)]
    }

    /// Writes the length of each of `docs`.
    pub(crate) fn gather(&self, docs: &[u32], lengths: &mut [u32]) -> Result<()> {
        match self.width {
            1 => self.exact.gather::<u8, u32>(docs, lengths),
            2 => self.exact.gather::<u16, u32>(docs, lengths),
            _ => self.exact.gather::<u32, u32>(docs, lengths),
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
        self.classes.gather::<u8, u8>(docs, classes)
    }

    /// The classes of a range of documents.
    /// They are padded to `N` with any bytes, in `spare` if the file ends too soon.
    #[inline]
    pub(crate) fn classes<'a, const N: usize>(
        &'a self,
        docs: Range<usize>,
        spare: &'a mut Vec<u8>,
    ) -> Result<&'a [u8; N]> {
        if let Some(classes) = self.classes.get_padded(docs.clone())? {
            return Ok(classes);
        }
        self.classes.get(docs)?.clone_into(spare);
        spare.resize(N, 0);
        Ok(spare.first_chunk().expect("just resized"))
    }
}
