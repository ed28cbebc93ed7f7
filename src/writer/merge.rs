//! Keeps the number of segments logarithmic, and gives back the room of deleted documents.
//!
//! Segments are turned back into runs, so a merge is the reduce and the finish of an ordinary build. It holds the
//! lock only to commit.

use std::path::Path;
use std::time::Duration;

use crate::error::Result;
use crate::formats::Place;
use crate::index::{Draft, Index, Location, SegmentReader, WriteLock};
use crate::indexer::{Job, PostingRun, Progress, Resources, RunData, number_documents};
use crate::parallel::Workers;
use crate::schema::Schema;
use crate::segment::stated::Stated;
use crate::segment::{DocSet, MAX_DOCUMENTS, Postings};
use crate::simd::Simd;
use crate::store::{ContainerWriter, files, lock_file};

/// A long list is passed on in pieces of about so many postings and positions, which the reducer joins as they come.
const PIECE_VALUES: usize = 1 << 14;

/// The consecutive segments of one shard that should become one. Afterwards each is more than half as large as all
/// later ones together, and has more survivors than deleted documents.
fn due(index: &Index) -> Option<&[SegmentReader]> {
    index.members().chunk_by(|a, b| a.shard() == b.shard()).find_map(|shard| {
        let mut later = 0;
        let mut first = None;
        for (place, member) in shard.iter().enumerate().rev() {
            let own = u64::from(member.survivors());
            if 2 * own <= later && own + later <= MAX_DOCUMENTS {
                first = Some(place);
            }
            later += own;
        }
        let is_mostly_deleted = |member: &&SegmentReader| member.deleted.docs.len() >= member.survivors() as usize;
        first.map(|first| &shard[first..]).or_else(|| shard.iter().find(is_mostly_deleted).map(std::slice::from_ref))
    })
}

/// The numbers that a segment's documents get once the deleted ones have gone, in half a bit for each.
struct Renumbering<'a> {
    deleted: &'a [u64],
    /// How many documents are deleted before each word of that set.
    deleted_before: Vec<u32>,
}

impl<'a> Renumbering<'a> {
    fn new(deleted: &'a DocSet) -> Self {
        let mut deleted_before = Vec::with_capacity(deleted.words().len());
        let mut count = 0;
        for word in deleted.words() {
            deleted_before.push(count);
            count += word.count_ones();
        }
        Self { deleted: deleted.words(), deleted_before }
    }

    /// `None` for a deleted document.
    #[inline]
    fn get(&self, doc: u32) -> Option<u32> {
        let place = (doc / u64::BITS) as usize;
        // With no deletes the set has no words.
        let Some(word) = self.deleted.get(place) else { return Some(doc) };
        let bit = 1 << (doc % u64::BITS);
        (word & bit == 0).then(|| doc - self.deleted_before[place] - (word & (bit - 1)).count_ones())
    }
}

/// Writes a segment's survivors as runs: first some of lists alone, and then some of documents alone.
fn write_runs(member: &SegmentReader, first_arrival: u64, run_bytes: usize, out: &mut ContainerWriter) -> Result<()> {
    let segment = &*member.segment;
    let survives = |doc: &u32| !member.deleted.set.contains(*doc);
    let mut run = RunData::new(segment.detail);
    let mut kept = Postings::new(segment.detail);
    let mut end_run = |run: &mut RunData| run.write(out).map(|()| run.clear());
    let numbers = Renumbering::new(&member.deleted.set);
    let mut add_piece = |term: &str, piece: &mut Postings| {
        if !piece.docs.is_empty() {
            run.add_list(Simd::best(), term.as_bytes(), piece);
            piece.clear();
        }
        if run.list_bytes() > run_bytes { end_run(&mut run) } else { Ok(()) }
    };
    for found in segment.lexicon.terms() {
        let (term, info) = found?;
        segment.for_each_block(&info, 0..u32::MAX, |block| {
            kept.extend_renumbered(block, |doc| numbers.get(doc));
            let is_full = kept.docs.len() + kept.position_gaps.len() >= PIECE_VALUES;
            if is_full { add_piece(&term, &mut kept) } else { Ok(()) }
        })?;
        add_piece(&term, &mut kept)?;
    }
    let mut stored = segment.stored.reader();
    let mut docno = Vec::new();
    for doc in (0..segment.documents()).filter(survives) {
        docno.clear();
        segment.docnos.append(doc, &mut docno)?;
        run.add_record(&docno, stored.record(doc)?, Place::default());
        if let Some(dense) = &segment.dense {
            run.vectors.extend_from_slice(dense.get(doc)?);
        }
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

/// The stated ranges of the segment that `sources` are merged into.
fn stated_ranges(sources: &[SegmentReader]) -> Vec<Stated> {
    let mut ranges = Vec::new();
    let mut first_doc = 0;
    for member in sources {
        ranges.extend(member.stated(first_doc).filter(|stated| !stated.docs.is_empty()));
        first_doc += member.survivors();
    }
    ranges
}

fn write_merged(
    sources: &[SegmentReader],
    schema: &Schema,
    resources: &Resources,
    work: &Path,
    path: &Path,
) -> Result<()> {
    let runs_path = work.join("runs");
    let mut out = ContainerWriter::create(&runs_path)?;
    for member in sources {
        member.segment.verify()?;
        write_runs(member, sources[0].entry.first_arrival, resources.reduce_bytes(), &mut out)?;
    }
    out.commit(&())?;
    let mut runs = PostingRun::open_file(&runs_path)?;
    number_documents(&mut runs);
    let workers = Workers::new(resources.threads)?;
    let direct = sources.iter().any(|member| member.segment.direct.is_some());
    let job = Job { schema, direct, files: &[sources[0].segment.path().into()], runs: &runs, work, shared: None };
    let progress = Progress::new(false);
    let file = job.reduce_and_finish_apart(stated_ranges(sources), resources, &workers, &progress, path)?.file;
    file.sync()?;
    file.commit()
}

/// Makes the merges that are due, unless another process is at it. Returns how many it made. Searches and other
/// commits go on meanwhile, and no score changes.
pub(crate) fn merge_segments(location: &Location, resources: &Resources) -> Result<usize> {
    let mut index = Index::open_in_place(location, None)?;
    let local = location.local()?;
    let mut merges = 0;
    if due(&index).is_none() {
        return Ok(0);
    }
    let Some(_only_merger) = lock_file(&local.file("merging.lock"), Duration::ZERO)? else { return Ok(0) };
    let work = local.file("merging");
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
