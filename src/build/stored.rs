//! Compresses the runs' stored values into a segment.

use std::ops::Range;

use super::run::Run;
use crate::error::Result;
use crate::parallel::Workers;
use crate::segment::stored::{BLOCK_BYTES, BlockStart, SECTIONS, compress};
use crate::store::ContainerWriter;

/// The uncompressed bytes that one task takes.
const TASK_BYTES: usize = 1 << 20;

/// Calls `visit` with the number and record of each document in `docs`.
fn for_each_record(
    runs: &[Run],
    docs: Range<usize>,
    mut visit: impl FnMut(usize, &Run, Range<usize>) -> Result<()>,
) -> Result<()> {
    let first = runs.partition_point(|run| run.first_doc as usize + run.documents <= docs.start);
    for run in runs[first..].iter().take_while(|run| (run.first_doc as usize) < docs.end) {
        let (start, offsets) = (run.first_doc as usize, run.stored_offsets()?);
        for doc in docs.start.max(start)..docs.end.min(start + run.documents) {
            visit(doc, run, offsets[doc - start] as usize..offsets[doc - start + 1] as usize)?;
        }
    }
    Ok(())
}

/// Where blocks end depends only on the sizes of the documents, and not on the runs or the tasks.
pub(super) fn write(runs: &[Run], documents: usize, workers: &Workers, out: &mut ContainerWriter) -> Result<()> {
    let (mut task_starts, mut in_block, mut in_task) = (vec![0], 0, 0);
    for_each_record(runs, 0..documents, |doc, _, record| {
        in_block += record.len();
        if in_block >= BLOCK_BYTES || doc + 1 == documents {
            in_task += std::mem::take(&mut in_block);
            if in_task >= TASK_BYTES || doc + 1 == documents {
                task_starts.push(doc + 1);
                in_task = 0;
            }
        }
        Ok(())
    })?;
    let task = |records: &mut Vec<u8>, task: usize| {
        let (docs, mut bytes, mut ends) = (task_starts[task]..task_starts[task + 1], Vec::new(), Vec::new());
        for_each_record(runs, docs.clone(), |doc, run, record| {
            records.extend_from_slice(run.stored(record)?);
            if records.len() >= BLOCK_BYTES || doc + 1 == docs.end {
                compress(records, &mut bytes)?;
                records.clear();
                ends.push([doc as u64 + 1, bytes.len() as u64]);
            }
            if doc + 1 == run.first_doc as usize + run.documents {
                run.release_stored();
            }
            Ok(())
        })?;
        Ok((bytes, ends))
    };
    let mut starts: Vec<BlockStart> = vec![[0, 0]];
    out.begin(SECTIONS[0]);
    workers.ordered(task_starts.len() - 1, 2, task, |(bytes, ends)| {
        let [_, base] = starts[starts.len() - 1];
        starts.extend(ends.into_iter().map(|[doc, offset]| [doc, base + offset]));
        out.append(&bytes)
    })?;
    out.section(SECTIONS[1], bytemuck::cast_slice(&starts))
}
