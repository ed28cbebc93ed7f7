//! From runs to a segment: drives the reduce tasks, and joins their outputs as they come.

use std::path::{Path, PathBuf};

use super::progress::Progress;
use super::reduce::{Reduced, range_starts, reduce};
use super::run::Run;
use super::transpose::transpose;
use super::{Resources, documents, stored};
use crate::error::{Error, Result};
use crate::index::Schema;
use crate::parallel::Workers;
use crate::segment::direct::DirectWriter;
use crate::segment::lengths::{self, LengthSummary, Lengths};
use crate::segment::lexicon::{self, PART_TERMS, PartWriter};
use crate::segment::{FORMAT, STREAMS, SegmentMeta, docnos};
use crate::store::{AtomicFile, Container, ContainerWriter};

/// The runs of a finished map stage, and what to make of them.
pub(super) struct Job<'a> {
    pub(super) schema: &'a Schema,
    pub(super) direct: bool,
    /// The files that documents' places refer to.
    pub(super) files: &'a [PathBuf],
    pub(super) runs: &'a [Run],
    pub(super) work: &'a Path,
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
    /// Writes the segment. Returns its file, still to be synced and committed, and its number of terms.
    pub(super) fn reduce_and_finish(
        &self,
        resources: &Resources,
        workers: &Workers,
        progress: &Progress,
        path: &Path,
    ) -> Result<(AtomicFile, u64)> {
        let (lengths_path, docnos_path) = (self.work.join("lengths"), self.work.join("docnos"));
        documents::write_lengths(self.runs, self.schema.detail(), &lengths_path)?;
        let (lengths_file, summaries): (_, Vec<LengthSummary>) = Container::open(&lengths_path)?;
        let columns = Lengths::open_all(&lengths_file, summaries.clone())?;
        for (name, _) in self.schema.fields.iter().zip(&columns[1..]).filter(|(_, column)| column.tokens == 0) {
            log::warn!("the field {name} is empty in every document; is it spelled as the tag or key is?");
        }
        if columns[0].tokens == 0 {
            log::warn!("no document has any terms; `batchindexing --dry-run` shows what is read");
        }

        let bytes: usize = self.runs.iter().map(Run::list_bytes).sum();
        // Enough ranges to share out evenly, and to keep each within the budget.
        let count = (16 * workers.count()).min(bytes >> 16).max(bytes.div_ceil(resources.reduce_bytes())).max(1);
        let starts = range_starts(self.runs, count)?;
        let (mut out, mut ranges) = (ContainerWriter::create(path)?, Vec::<Reduced>::new());
        out.begin(STREAMS[0]);
        progress.stage("reduce", starts.len() as u64 + 2, |bar| {
            let task = |(): &mut (), task: usize| {
                let Some(range) = task.checked_sub(1) else {
                    return documents::write_docnos(self.runs, self.files, &docnos_path).map(|()| None);
                };
                let bounds = (
                    range.checked_sub(1).map_or(&[][..], |before| &starts[before]),
                    starts.get(range).map(Vec::as_slice),
                );
                let path = self.work.join(format!("reduce-{range:05}"));
                reduce(self.runs, self.schema.detail(), &columns[0], bounds, &path).map(|()| Some(path))
            };
            workers.ordered(starts.len() + 2, usize::MAX, task, |path| {
                bar.inc(1);
                let Some(path) = path else { return Ok(()) };
                ranges.push(Reduced::adopt(&path, ranges.last(), &mut out)?);
                Ok(())
            })
        })?;

        let terms: usize = ranges.iter().map(|range| range.totals.terms).sum();
        let term_count = u32::try_from(terms)
            .map_err(|_| Error::invalid("one build holds at most 4294967295 terms; index the collection in parts"))?;
        let steps = terms.div_ceil(PART_TERMS) + if self.direct { self.runs.len() } else { 0 };
        progress.stage("finish", steps as u64, |bar| {
            for name in &STREAMS[1..] {
                out.begin(name);
                ranges.iter().try_for_each(|range| range.copy_stream(name, &mut out))?;
            }
            copy_sections(&lengths_file, &lengths::SECTIONS, &mut out)?;
            copy_sections(&Container::open::<()>(&docnos_path)?.0, &docnos::SECTIONS, &mut out)?;

            let documents: usize = self.runs.iter().map(|run| run.documents).sum();
            stored::write(self.runs, if self.schema.stored.is_empty() { 0 } else { documents }, workers, &mut out)?;

            let mut first_terms = Vec::new();
            let lexicon_part = |(): &mut (), part| self.lexicon_part(&ranges, part);
            workers.ordered(terms.div_ceil(PART_TERMS), 2, lexicon_part, |(first_term, sections)| {
                bar.inc(1);
                first_terms.push(first_term);
                lexicon::SECTIONS.into_iter().zip(sections).try_for_each(|(name, bytes)| out.section(name, &bytes))
            })?;
            if self.direct {
                let mut direct = DirectWriter::begin(&mut out);
                let records = |scratch: &mut _, run| transpose(&self.runs[run], run, self.schema, &ranges, scratch);
                workers.ordered(self.runs.len(), 2, records, |records| {
                    bar.inc(1);
                    direct.append(&records, &mut out)
                })?;
                direct.finish(&mut out)?;
            }

            let (file, _) = out.finish(&SegmentMeta {
                format: FORMAT,
                documents: documents as u32,
                terms: term_count,
                postings: ranges.iter().map(|range| range.totals.postings).sum(),
                detail: self.schema.detail(),
                lengths: summaries,
                first_terms,
            })?;
            Ok((file, terms as u64))
        })
    }

    fn lexicon_part(&self, ranges: &[Reduced], part: usize) -> Result<(String, [Vec<u8>; 2])> {
        let (start, end, mut writer) =
            (part * PART_TERMS, (part + 1) * PART_TERMS, PartWriter::new(self.schema.detail()));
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
