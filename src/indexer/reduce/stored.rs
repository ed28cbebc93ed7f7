//! Compresses the runs' stored records into a segment, and makes the secondary index of the keys in them.

use std::ops::Range;

use crate::codec::varint::{put, put_bytes};
use crate::error::Result;
use crate::indexer::RESULTS_AHEAD;
use crate::indexer::run::PostingRun;
use crate::parallel::Workers;
use crate::segment::attributes::{self, AttributeWriter};
use crate::segment::stored::{BLOCK_BYTES, BlockCompressor, BlockStart, SECTIONS, items};
use crate::store::ContainerWriter;

/// The uncompressed bytes that one task takes.
const TASK_BYTES: usize = 1 << 20;

/// Calls `visit` with the number of each document in `docs`, its run, and its number there.
fn for_each_record(
    runs: &[PostingRun],
    docs: Range<usize>,
    mut visit: impl FnMut(usize, &PostingRun, usize) -> Result<()>,
) -> Result<()> {
    let first = runs.partition_point(|run| run.first_doc as usize + run.documents <= docs.start);
    for run in runs[first..].iter().take_while(|run| (run.first_doc as usize) < docs.end) {
        let start = run.first_doc as usize;
        for doc in docs.start.max(start)..docs.end.min(start + run.documents) {
            visit(doc, run, doc - start)?;
        }
    }
    Ok(())
}

/// The first document of each task, and then the end. They depend only on the documents, and not on the runs.
struct TaskStarts {
    blocks: Vec<usize>,
    sets: Vec<usize>,
}

fn task_starts(runs: &[PostingRun], values: usize) -> Result<TaskStarts> {
    let documents =
        if runs.iter().any(PostingRun::stores_anything) { runs.iter().map(|run| run.documents).sum() } else { 0 };
    let mut starts = TaskStarts { blocks: vec![0], sets: vec![0] };
    let mut size = Vec::new();
    let mut in_block = 0;
    let mut in_task = 0;
    let mut in_set = 0;
    for_each_record(runs, 0..documents, |doc, run, own| {
        if own == 0 {
            run.fetch_records()?;
        }
        let record = run.record(own)?;
        let is_last = doc + 1 == documents;
        in_set += items(record).skip(values).map(|key| key.len() + attributes::MEMBER_OVERHEAD).sum::<usize>();
        if in_set >= attributes::SET_BYTES || is_last && in_set > 0 {
            starts.sets.push(doc + 1);
            in_set = 0;
        }
        size.clear();
        put(&mut size, record.len() as u64);
        in_block += size.len() + record.len();
        if own + 1 == run.documents {
            run.release_stored();
        }
        if in_block >= BLOCK_BYTES || is_last {
            in_task += in_block;
            in_block = 0;
            if in_task >= TASK_BYTES || is_last {
                starts.blocks.push(doc + 1);
                in_task = 0;
            }
        }
        Ok(())
    })?;
    Ok(starts)
}

/// A record's first `values` items are not keys.
pub(super) fn write(runs: &[PostingRun], values: usize, workers: &Workers, out: &mut ContainerWriter) -> Result<()> {
    let TaskStarts { blocks, sets } = task_starts(runs, values)?;
    let make_set = |writer: &mut AttributeWriter, set: usize| {
        for_each_record(runs, sets[set]..sets[set + 1], |doc, run, own| {
            writer.add(doc as u32, items(run.record(own)?).skip(values));
            if own + 1 == run.documents {
                run.release_stored();
            }
            Ok(())
        })?;
        writer.finish_set()
    };
    workers.ordered(sets.len() - 1, RESULTS_AHEAD, make_set, |set| out.section(attributes::SECTION, &set))?;
    write_blocks(runs, &blocks, workers, out)
}

fn write_blocks(
    runs: &[PostingRun],
    task_starts: &[usize],
    workers: &Workers,
    out: &mut ContainerWriter,
) -> Result<()> {
    let task = |records: &mut Vec<u8>, task: usize| {
        let docs = task_starts[task]..task_starts[task + 1];
        let mut bytes = Vec::new();
        let mut ends = Vec::new();
        let mut compressor = BlockCompressor::new()?;
        for_each_record(runs, docs.clone(), |doc, run, own| {
            put_bytes(records, run.record(own)?);
            if records.len() >= BLOCK_BYTES || doc + 1 == docs.end {
                compressor.compress(records, &mut bytes)?;
                records.clear();
                ends.push([doc as u64 + 1, bytes.len() as u64]);
            }
            if own + 1 == run.documents {
                run.release_stored();
            }
            Ok(())
        })?;
        Ok((bytes, ends))
    };
    let mut starts: Vec<BlockStart> = vec![[0, 0]];
    out.begin(SECTIONS[0]);
    workers.ordered(task_starts.len() - 1, RESULTS_AHEAD, task, |(bytes, ends)| {
        let [_, base] = starts[starts.len() - 1];
        starts.extend(ends.into_iter().map(|[doc, offset]| [doc, base + offset]));
        out.append(&bytes)
    })?;
    out.section(SECTIONS[1], bytemuck::cast_slice(&starts))
}
