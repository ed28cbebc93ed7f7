//! The reduce task: merges the runs' lists for one range of terms.

pub(crate) mod direct;
pub(crate) mod documents;
mod duplicates;
pub(crate) mod finish;
pub(crate) mod lists;
pub(crate) mod shard;
mod stored;
mod transpose;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::lists::MergedLists;
use super::run::PostingRun;
use crate::codec::Effort;
use crate::codec::varint::{put_bytes, take_bytes};
use crate::error::Result;
use crate::segment::lengths::Lengths;
use crate::segment::list_writer::ListWriter;
use crate::segment::{Detail, STREAMS, TermInfo};
use crate::store::{Container, ContainerWriter, Section};

/// A stream is written out in pieces of about this size, however long one list is.
const PIECE_BYTES: usize = 1 << 18;

/// The terms at which ranges after the first start, chosen so that about `count` ranges are of one size.
pub(super) fn range_starts(runs: &[PostingRun], count: usize) -> Result<Vec<Vec<u8>>> {
    const SAMPLED_RUNS: usize = 16;
    let mut samples = Vec::new();
    let runs: Vec<&PostingRun> = runs.iter().filter(|run| run.term_count() > 0).collect();
    for run in runs.iter().step_by(runs.len().div_ceil(SAMPLED_RUNS).max(1)) {
        for step in 0..count {
            let index = run.partition_point(|index| Ok(run.list_offset(index)? < run.list_bytes() / count * step))?;
            samples.push(run.term(index.min(run.term_count() - 1))?);
        }
    }
    samples.sort_unstable();
    let mut starts: Vec<Vec<u8>> =
        samples.iter().step_by(samples.len().div_ceil(count).max(1)).skip(1).map(|term| term.to_vec()).collect();
    starts.dedup();
    Ok(starts)
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub(super) terms: usize,
    pub(super) postings: u64,
}

/// Postings are apart from the rest of a task's output, so that their space is free as soon as they are copied.
pub(super) fn postings_file(path: &Path) -> PathBuf {
    path.with_extension("postings")
}

/// Merges the lists of one range of terms, and writes them to `path`.
pub(super) fn reduce(mut lists: MergedLists, detail: Detail, lengths: &Lengths, path: &Path) -> Result<()> {
    let mut number_offsets = vec![0u64];
    for &count in &lists.counts {
        number_offsets.push(number_offsets[number_offsets.len() - 1] + count as u64);
    }
    // For each run in turn, the number within this range of each of its terms.
    let mut numbers = vec![0u32; lists.counts.iter().sum()];
    let mut next_number = number_offsets.clone();

    let mut writer = ListWriter::new(Effort::Smallest, detail, lengths);
    let mut out = ContainerWriter::create(path)?;
    let mut terms = Vec::new();
    let mut totals = Totals::default();
    let mut postings = ContainerWriter::create(&postings_file(path))?;
    let mut write_pieces = |writer: &mut ListWriter, least: usize| {
        for (name, stream) in STREAMS.into_iter().zip(&mut writer.streams).filter(|(_, stream)| stream.len() >= least) {
            let file = if name == STREAMS[0] { &mut postings } else { &mut out };
            file.section(name, stream)?;
            stream.clear();
        }
        Ok(())
    };
    loop {
        let encode_piece = |writer: &mut ListWriter, run: usize| {
            numbers[next_number[run] as usize] = totals.terms as u32;
            next_number[run] += 1;
            writer.encode_full_blocks()?;
            write_pieces(writer, PIECE_BYTES)
        };
        let Some(term) = lists.next_in_pieces(&mut writer, |writer| &mut writer.pending, encode_piece)? else { break };
        put_bytes(&mut terms, term);
        writer.finish(false, |info| {
            info.encode(detail, &mut terms);
            totals.postings += u64::from(info.df);
        })?;
        totals.terms += 1;
    }
    write_pieces(&mut writer, 1)?;
    postings.commit(&())?;
    out.section("terms", &terms)?;
    out.section("numbers", bytemuck::cast_slice(&numbers))?;
    out.section("number.offsets", bytemuck::cast_slice(&number_offsets))?;
    out.commit(&totals)
}

/// The output of one reduce task, placed after those of the ranges before it.
pub(super) struct Reduced {
    container: Container,
    terms: Section,
    numbers: Section,
    number_offsets: Section,
    pub(super) totals: Totals,
    /// The number that its first term has in the segment.
    pub(super) first_term: usize,
    /// Where its data starts and ends in each of the segment's streams.
    starts: [usize; STREAMS.len()],
    ends: [usize; STREAMS.len()],
}

impl Reduced {
    /// Opens the output at `path`, and copies its postings to the latest section of `out`.
    pub(super) fn adopt(path: &Path, before: Option<&Self>, out: &mut ContainerWriter) -> Result<Self> {
        let (postings, ()) = Container::open(&postings_file(path))?;
        for piece in postings.sections(STREAMS[0]) {
            out.append(piece.all()?)?;
        }
        let (container, totals) = Container::open(path)?;
        let first_term = before.map_or(0, |before| before.first_term + before.totals.terms);
        let starts = before.map_or([0; STREAMS.len()], |before| before.ends);
        let ends = std::array::from_fn(|stream| {
            let file = if stream == 0 { &postings } else { &container };
            let bytes: usize = file.sections(STREAMS[stream]).map(|piece| piece.len()).sum();
            starts[stream] + bytes
        });
        let terms = container.section("terms")?;
        let numbers = container.section("numbers")?;
        let number_offsets = container.section("number.offsets")?;
        Ok(Self { container, terms, numbers, number_offsets, totals, first_term, starts, ends })
    }

    /// Appends its part of a stream to the latest section of `out`.
    pub(super) fn copy_stream(&self, name: &str, out: &mut ContainerWriter) -> Result<()> {
        self.container.sections(name).try_for_each(|piece| out.append_section(&piece))
    }

    /// Calls `visit` with the number, text and entry of each term, up to the one numbered `end`.
    pub(super) fn for_each_term(
        &self,
        detail: Detail,
        end: usize,
        mut visit: impl FnMut(usize, &[u8], &TermInfo) -> Result<()>,
    ) -> Result<()> {
        let mut bytes = self.terms.all()?;
        let mut info = TermInfo::before(detail, self.starts);
        for number in self.first_term..end.min(self.first_term + self.totals.terms) {
            let term = take_bytes(&mut bytes).filter(|_| info.advance(detail, &mut bytes).is_some());
            visit(number, term.ok_or_else(|| self.terms.malformed())?, &info)?;
        }
        Ok(())
    }

    /// The numbers in the segment of one run's terms in this range.
    pub(super) fn term_numbers(&self, run: usize) -> Result<impl Iterator<Item = u32>> {
        let offsets: &[u64] = self.number_offsets.items(run..run + 2)?;
        let numbers: &[u32] = self.numbers.items(offsets[0] as usize..offsets[1] as usize)?;
        Ok(numbers.iter().map(|number| number + self.first_term as u32))
    }
}
