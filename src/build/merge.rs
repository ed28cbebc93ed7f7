//! Keeps the number of segments logarithmic, and gives back the room of deleted documents.
//!
//! Segments are turned back into runs, so a merge is the reduce and the finish of an ordinary build. It holds the
//! lock only to commit.

use std::path::Path;
use std::time::Duration;

use super::Resources;
use super::add_direct::with_direct;
use super::finish::Job;
use super::progress::Progress;
use super::run::{self, Run, RunData};
use crate::collection::Place;
use crate::error::Result;
use crate::index::{Draft, Index, Location, Member, Schema, WriteLock, lock_file};
use crate::parallel::Workers;
use crate::segment::{MAX_DOCUMENTS, Postings, Segment};
use crate::simd::Simd;
use crate::store::{Container, ContainerWriter, files};

/// The consecutive segments of one shard that should become one. Afterwards each is more than half as large as all
/// later ones together, and has more survivors than deleted documents.
fn due(index: &Index) -> Option<&[Member]> {
    index.members().chunk_by(|a, b| a.shard() == b.shard()).find_map(|shard| {
        let (mut later, mut first) = (0, None);
        for (place, member) in shard.iter().enumerate().rev() {
            let own = u64::from(member.survivors());
            first = if 2 * own <= later && own + later <= MAX_DOCUMENTS { Some(place) } else { first };
            later += own;
        }
        let is_hollow = |member: &&Member| member.deleted.docs.len() >= member.survivors() as usize;
        first.map(|first| &shard[first..]).or_else(|| shard.iter().find(is_hollow).map(std::slice::from_ref))
    })
}

/// Writes a segment's survivors as runs: first some of lists alone, and then some of documents alone.
fn write_runs(member: &Member, first_arrival: u64, run_bytes: usize, out: &mut ContainerWriter) -> Result<()> {
    let (segment, survives) = (&*member.segment, |doc: &u32| !member.deleted.set.contains(*doc));
    let (mut run, mut kept) = (RunData::new(segment.detail), Postings::new(segment.detail));
    let mut end_run = |run: &mut RunData| run.write(out).map(|()| run.clear());
    let numbers: Vec<u32> = match member.deleted.docs.len() {
        0 => Vec::new(),
        _ => (0..segment.documents())
            .scan(0, |next, doc| Some(std::mem::replace(next, *next + u32::from(survives(&doc)))))
            .collect(),
    };
    for found in segment.lexicon.terms_from("") {
        let (term, info) = found?;
        kept.clear();
        segment.for_each_block(&info, 0..u32::MAX, |block| {
            kept.extend_renumbered(block, |doc| {
                survives(&doc).then(|| numbers.get(doc as usize).copied().unwrap_or(doc))
            });
            Ok(())
        })?;
        if !kept.docs.is_empty() {
            run.add_list(Simd::best(), term.as_bytes(), &kept);
        }
        if run.list_bytes() > run_bytes {
            end_run(&mut run)?;
        }
    }
    let (mut stored, mut docno) = (segment.stored.reader(), Vec::new());
    for doc in (0..segment.documents()).filter(survives) {
        docno.clear();
        segment.docnos.append(doc, &mut docno)?;
        run.add_record(&docno, stored.record(doc)?, Place::default());
        run.arrivals.push(member.arrival(doc)? - first_arrival);
        for (lengths, column) in run.lengths.iter_mut().zip(&segment.lengths) {
            lengths.push(column.get(doc)?);
        }
        if run.document_bytes() > run_bytes {
            end_run(&mut run)?;
        }
    }
    end_run(&mut run)
}

fn write_merged(sources: &[Member], schema: &Schema, resources: &Resources, work: &Path, path: &Path) -> Result<()> {
    let (runs_path, inverted) = (work.join("runs"), work.join("inverted"));
    let mut out = ContainerWriter::create(&runs_path)?;
    for member in sources {
        member.segment.verify()?;
        write_runs(member, sources[0].arrival(0)?, resources.reduce_bytes(), &mut out)?;
    }
    out.finish(&())?.0.commit()?;
    let mut runs = Run::open_all(&Container::open::<()>(&runs_path)?.0)?;
    run::number_documents(&mut runs);
    let (workers, direct) =
        (Workers::new(resources.threads)?, sources.iter().any(|member| member.segment.direct.is_some()));
    let job =
        Job { schema, direct: false, files: &[sources[0].segment.path().into()], runs: &runs, work, shared: None };
    let file =
        job.reduce_and_finish(resources, &workers, &Progress::new(false), if direct { &inverted } else { path })?.file;
    if direct {
        file.commit()?;
        with_direct(&Segment::open(&inverted)?, resources, &workers, path)
    } else {
        file.sync().and_then(|()| file.commit())
    }
}

/// Makes the merges that are due, unless another process is at it. Returns how many it made. Searches and other
/// commits go on meanwhile, and no score changes.
pub fn merge_segments(location: &Location, resources: &Resources) -> Result<usize> {
    let (mut index, local, mut merges) = (Index::open_in_place(location, None)?, location.local()?, 0);
    if due(&index).is_none() {
        return Ok(0);
    }
    let (Some(_only_merger), work) = (lock_file(&local.file("merging.lock"), Duration::ZERO)?, local.file("merging"))
    else {
        return Ok(0);
    };
    let mut merge_all = || {
        while let Some(sources) = due(&index) {
            let path = work.join("segment");
            files::discard(&work);
            write_merged(sources, index.schema(), resources, &work, &path)?;
            let (lock, now) = WriteLock::to_change(location, Some(&index))?;
            let mut draft = Draft::of(&now);
            if now.schema() == index.schema() && draft.swap(sources, &path)? {
                lock.commit(draft)?;
                merges += 1;
            }
            index = Index::open_in_place(location, Some(&now))?;
        }
        Ok(merges)
    };
    let outcome = merge_all();
    files::discard(&work);
    outcome
}
