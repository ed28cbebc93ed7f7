//! Makes an index of lists and documents that another engine made. The lists become runs that have no documents, and
//! the documents runs that have no lists. The usual reducers join them.

use std::path::Path;

use crate::document::ParsedDocument;
use crate::error::Result;
use crate::formats::Place;
use crate::index::{Draft, Location, Staged, WriteLock};
use crate::indexer::{Counters, Job, PostingRun, Progress, Resources, RunData, Written, number_documents};
use crate::parallel::Workers;
use crate::schema::Schema;
use crate::segment::Postings;
use crate::segment::stated::Stated;
use crate::simd::Simd;
use crate::store::ContainerWriter;

/// It takes all the lists, and then the documents in order.
pub(crate) struct ImportedRuns {
    run: RunData,
    run_bytes: usize,
    out: ContainerWriter,
    last_term: String,
    documents: u64,
    /// The collection's totals, if they are not those of its lengths.
    pub(crate) stated: Option<Stated>,
}

impl ImportedRuns {
    fn end_run(&mut self) -> Result<()> {
        self.run.write(&mut self.out).map(|()| self.run.clear())
    }

    pub(crate) fn add_list(&mut self, term: String, postings: &Postings) -> Result<()> {
        // Java orders a few characters otherwise than their bytes do.
        if term < self.last_term || self.run.list_bytes() > self.run_bytes {
            self.end_run()?;
        }
        self.run.add_list(Simd::best(), term.as_bytes(), postings);
        self.last_term = term;
        Ok(())
    }

    /// `lengths` has that of the whole, and then that of each field.
    pub(crate) fn add_document(&mut self, document: &ParsedDocument, lengths: &[u32]) -> Result<()> {
        if self.run.document_bytes() > self.run_bytes {
            self.end_run()?;
        }
        self.documents += 1;
        self.run.add_document(document, Place { file: 0, line: self.documents });
        for (column, &length) in self.run.lengths.iter_mut().zip(lengths) {
            column.push(length);
        }
        Ok(())
    }
}

/// The index that an import makes.
pub(crate) struct ImportTarget<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) direct: bool,
    /// The file that errors name.
    pub(crate) source: &'a Path,
    pub(crate) location: &'a Location,
    pub(crate) overwrite: bool,
}

impl ImportTarget<'_> {
    /// Commits what `read` gives the runs, unless it fails.
    pub(crate) fn build(
        &self,
        resources: &Resources,
        read: impl FnOnce(&mut ImportedRuns) -> Result<Counters>,
    ) -> Result<Counters> {
        let Self { schema, direct, source, location, overwrite } = *self;
        let lock = WriteLock::to_create(location, overwrite)?;
        let work = lock.work();
        let runs_path = work.join("runs");
        let mut imported = ImportedRuns {
            run: RunData::new(schema.detail()),
            run_bytes: resources.reduce_bytes(),
            out: ContainerWriter::create(&runs_path)?,
            last_term: String::new(),
            documents: 0,
            stated: None,
        };
        let counters = read(&mut imported)?;
        imported.end_run()?;
        imported.out.commit(&())?;

        let mut runs = PostingRun::open_file(&runs_path)?;
        number_documents(&mut runs);
        let job = Job { schema, direct, files: &[source.into()], runs: &runs, work, shared: None };
        let workers = Workers::new(resources.threads)?;
        let progress = Progress::new(resources.show_progress);
        let path = work.join("segment");
        let Written { file, terms, .. } =
            job.reduce_and_finish_apart(Vec::from_iter(imported.stated), resources, &workers, &progress, &path)?;
        file.sync()?;
        file.commit()?;
        let mut draft = Draft::empty(schema, 0);
        draft.add(&[Staged { path, shard: 0, first_arrival: 0 }], counters.documents)?;
        super::commit_new(lock, location, draft)?;
        Ok(Counters { terms, ..counters })
    }
}
