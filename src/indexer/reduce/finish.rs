//! From runs to a segment: drives the reduce tasks, and joins their outputs as they come.

use std::path::{Path, PathBuf};

use super::direct::with_direct;
use super::lists::MergedLists;
use super::transpose::transpose;
use super::{Reduced, documents, postings_file, range_starts, reduce, stored};
use crate::error::{Error, Result, Setting, problem};
use crate::indexer::progress::Progress;
use crate::indexer::run::PostingRun;
use crate::indexer::{RESULTS_AHEAD, Resources};
use crate::parallel::Workers;
use crate::schema::Schema;
use crate::segment::direct::DirectWriter;
use crate::segment::lengths::{self, LengthSummary, Lengths};
use crate::segment::lexicon::{self, PART_TERMS, PartWriter};
use crate::segment::stated::Stated;
use crate::segment::{FORMAT, STREAMS, Segment, SegmentMeta, arrivals, docnos};
use crate::store::{AtomicFile, Container, ContainerWriter, files};

/// The runs of a finished map stage, and what to make of them.
pub(crate) struct Job<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) direct: bool,
    /// The files that documents' places refer to.
    pub(crate) files: &'a [PathBuf],
    pub(crate) runs: &'a [PostingRun],
    pub(crate) work: &'a Path,
    pub(crate) shared: Option<SharedReduce>,
}

/// Reduce tasks that other processes run.
#[derive(Clone)]
pub(crate) struct SharedReduce {
    /// Where they leave their outputs.
    pub(crate) folder: PathBuf,
    pub(crate) tasks: usize,
}

/// The lengths of all the runs' documents.
struct JoinedLengths {
    file: Container,
    summaries: Vec<LengthSummary>,
    /// Those of whole documents, and not of fields.
    whole: Lengths,
}

/// A range of terms that processes share has about so many bytes of runs, whatever their memory.
const SHARED_RANGE_BYTES: usize = 32 << 20;
/// Threads get this many ranges each, so that they finish together, unless those would be tiny.
const RANGES_PER_THREAD: usize = 16;
const LEAST_RANGE_BYTES: usize = 64 << 10;

/// A segment's file, still to be synced and committed.
pub(crate) struct Written {
    pub(crate) file: AtomicFile,
    pub(crate) checksum: u32,
    pub(crate) terms: u64,
}

fn range_file(folder: &Path, range: usize) -> PathBuf {
    folder.join(format!("reduce-{range:05}"))
}

/// Copies every section that has one of these names.
fn copy_sections(from: &Container, names: &[&str], out: &mut ContainerWriter) -> Result<()> {
    for name in names {
        for section in from.sections(name) {
            out.begin(name);
            out.append_section(&section)?;
        }
    }
    Ok(())
}

impl Job<'_> {
    /// Joins the runs' lengths, whose classes reducers need.
    fn lengths(&self) -> Result<JoinedLengths> {
        let path = self.work.join("lengths");
        documents::write_lengths(self.runs, self.schema.detail(), &path)?;
        let (file, summaries): (_, Vec<LengthSummary>) = Container::open(&path)?;
        let whole = Lengths::open_all(&file, summaries.clone())?.swap_remove(0);
        Ok(JoinedLengths { file, summaries, whole })
    }

    /// Enough ranges to share out evenly, and to keep each within the budget. Processes that share work must agree.
    pub(crate) fn range_starts(&self, resources: &Resources) -> Result<Vec<Vec<u8>>> {
        let bytes: usize = self.runs.iter().map(PostingRun::list_bytes).sum();
        let count = match &self.shared {
            Some(shared) => shared.tasks.max(bytes / SHARED_RANGE_BYTES),
            None => {
                let to_share_out = (RANGES_PER_THREAD * resources.threads).min(bytes / LEAST_RANGE_BYTES);
                let to_fit_memory = bytes.div_ceil(resources.reduce_bytes());
                to_share_out.max(to_fit_memory)
            }
        };
        range_starts(self.runs, count.max(1))
    }

    fn reduce(&self, lengths: &Lengths, starts: &[Vec<u8>], range: usize, folder: &Path) -> Result<PathBuf> {
        let path = range_file(folder, range);
        reduce(MergedLists::of_range(self.runs, starts, range)?, self.schema.detail(), lengths, &path)?;
        Ok(path)
    }

    /// What another process has left for a range.
    fn shared_output(&self, range: usize) -> Result<Option<PathBuf>> {
        let Some(shared) = &self.shared else { return Ok(None) };
        let path = range_file(&shared.folder, range);
        Ok(files::exists(&path)?.then_some(path))
    }

    /// Reduces one share of the ranges, for another process to finish.
    pub(crate) fn reduce_share(&self, share: usize, resources: &Resources, workers: &Workers) -> Result<()> {
        let Some(SharedReduce { folder, tasks }) = &self.shared else { return Ok(()) };
        let lengths = self.lengths()?.whole;
        let starts = self.range_starts(resources)?;
        let ranges = starts.len() + 1;
        let first = share * ranges / tasks;
        let end = (share + 1) * ranges / tasks;
        let task = |task| match self.shared_output(first + task)? {
            Some(done) => Ok(done),
            None => self.reduce(&lengths, &starts, first + task, folder),
        };
        workers.map(end - first, task).map(drop)
    }

    /// Writes the segment, reducing whatever ranges no other process has.
    pub(crate) fn reduce_and_finish(
        &self,
        resources: &Resources,
        workers: &Workers,
        progress: &Progress,
        path: &Path,
    ) -> Result<Written> {
        self.write_segment(Vec::new(), resources, workers, progress, path)
    }

    /// The same, for runs of which the first hold all the lists, and the rest the documents. Some of those may have
    /// been imported with totals of their own.
    pub(crate) fn reduce_and_finish_apart(
        &self,
        stated: Vec<Stated>,
        resources: &Resources,
        workers: &Workers,
        progress: &Progress,
        path: &Path,
    ) -> Result<Written> {
        if !self.direct {
            return self.write_segment(stated, resources, workers, progress, path);
        }
        let inverted = self.work.join("inverted");
        let job = Job { direct: false, shared: None, ..*self };
        job.write_segment(stated, resources, workers, progress, &inverted)?.file.commit()?;
        with_direct(&Segment::open(&inverted)?, resources, workers, self.work, path)
    }

    fn write_segment(
        &self,
        stated: Vec<Stated>,
        resources: &Resources,
        workers: &Workers,
        progress: &Progress,
        path: &Path,
    ) -> Result<Written> {
        let JoinedLengths { file: lengths_file, summaries, whole: lengths } = self.lengths()?;
        let docnos_path = self.work.join("docnos");
        let starts = self.range_starts(resources)?;
        let mut out = ContainerWriter::create(path)?;
        let mut ranges = Vec::<Reduced>::new();
        out.begin(STREAMS[0]);
        // The first task joins the docnos, and each other reduces a range.
        let tasks = 1 + starts.len() + 1;
        progress.stage("reduce", tasks as u64, |bar| {
            let task = |(): &mut (), task: usize| {
                let Some(range) = task.checked_sub(1) else {
                    return documents::write_docnos(self.runs, self.files, &docnos_path).map(|()| None);
                };
                match self.shared_output(range)? {
                    Some(done) => Ok(Some(done)),
                    None => self.reduce(&lengths, &starts, range, self.work).map(Some),
                }
            };
            workers.ordered(tasks, usize::MAX, task, |path| {
                bar.inc(1);
                let Some(path) = path else { return Ok(()) };
                ranges.push(Reduced::adopt(&path, ranges.last(), &mut out)?);
                if path.starts_with(self.work) { files::remove(&postings_file(&path)) } else { Ok(()) }
            })
        })?;

        let terms: usize = ranges.iter().map(|range| range.totals.terms).sum();
        let term_count = u32::try_from(terms).map_err(|_| {
            Error::invalid(problem!["one shard holds at most 4294967295 terms; raise ", Setting::Shards])
        })?;
        let steps = terms.div_ceil(PART_TERMS) + if self.direct { self.runs.len() } else { 0 };
        progress.stage("finish", steps as u64, |bar| {
            for name in &STREAMS[1..] {
                out.begin(name);
                for range in &ranges {
                    range.copy_stream(name, &mut out)?;
                }
            }
            copy_sections(&lengths_file, &lengths::SECTIONS, &mut out)?;
            let (docnos_file, ()) = Container::open(&docnos_path)?;
            copy_sections(&docnos_file, &docnos::SECTIONS, &mut out)?;

            let documents: usize = self.runs.iter().map(|run| run.documents).sum();
            stored::write(self.runs, self.schema.stored.len() + 1, workers, &mut out)?;
            let chunks = self.runs.iter().map(|run| Ok((run.first_arrival, run.arrivals()?)));
            let is_reordered = !arrivals::write(&chunks.collect::<Result<Vec<_>>>()?, &mut out)?;

            if let Some(dense) = &self.schema.dense {
                crate::indexer::vectors::write(self.runs, dense, workers, &mut out)?;
            }

            let mut first_terms = Vec::new();
            let lexicon_part = |(): &mut (), part| self.lexicon_part(&ranges, part);
            workers.ordered(terms.div_ceil(PART_TERMS), RESULTS_AHEAD, lexicon_part, |(first_term, sections)| {
                bar.inc(1);
                first_terms.push(first_term);
                lexicon::SECTIONS.into_iter().zip(sections).try_for_each(|(name, bytes)| out.section(name, &bytes))
            })?;
            if self.direct {
                let mut direct = DirectWriter::begin(&mut out);
                let records = |scratch: &mut _, run| transpose(&self.runs[run], run, self.schema, &ranges, scratch);
                workers.ordered(self.runs.len(), RESULTS_AHEAD, records, |records| {
                    bar.inc(1);
                    direct.append(&records, &mut out)
                })?;
                direct.finish(&mut out)?;
            }

            let (file, checksum) = out.finish(&SegmentMeta {
                format: FORMAT,
                documents: documents as u32,
                terms: term_count,
                postings: ranges.iter().map(|range| range.totals.postings).sum(),
                detail: self.schema.detail(),
                lengths: summaries,
                first_terms,
                stated,
                is_reordered,
            })?;
            Ok(Written { file, checksum, terms: terms as u64 })
        })
    }

    fn lexicon_part(&self, ranges: &[Reduced], part: usize) -> Result<(String, [Vec<u8>; 2])> {
        let start = part * PART_TERMS;
        let end = (part + 1) * PART_TERMS;
        let mut writer = PartWriter::new(self.schema.detail());
        for range in
            ranges.iter().filter(|range| range.first_term < end && range.first_term + range.totals.terms > start)
        {
            range.for_each_term(self.schema.detail(), end, |number, term, info| {
                if number >= start { writer.add(term, info) } else { Ok(()) }
            })?;
        }
        writer.finish()
    }
}
