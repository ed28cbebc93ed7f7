//! A new index in one call.

use std::path::Path;

use super::{Mode, build, build_documents};
use crate::document::Document;
use crate::error::Result;
use crate::index::{Index, Location};
use crate::indexer::{Counters, Indexing, Plan, Resources};
use crate::input::spec::{self, Missing};
use crate::parallel::cores;

impl Index {
    /// Builds an index of documents in a folder, on all cores, and opens it. It is an error if there is one already.
    ///
    /// The documents are taken as they are needed, so they need not fit in memory.
    pub fn create<D>(folder: impl AsRef<Path>, indexing: Indexing, documents: D) -> Result<Self>
    where
        D: IntoIterator<Item = Document<'static>>,
        D::IntoIter: Send + 'static,
    {
        let location = Location::from_reference(folder.as_ref())?;
        let plan = Plan::of_documents(indexing, "documents")?;
        let stream = Box::new(documents.into_iter().map(Ok));
        build_documents(&plan, stream, &Resources::default().with_threads(cores()), &location, Mode::Create)?;
        Self::open(folder)
    }

    /// The same, for files and folders of files, in any format that is built in or [registered](crate::register).
    pub fn from_files(folder: impl AsRef<Path>, indexing: Indexing, paths: &[impl AsRef<Path>]) -> Result<Self> {
        index_files(&folder, indexing, paths, Mode::Create, &Resources::default().with_threads(cores()))?;
        Self::open(folder)
    }
}

/// Like [`Index::from_files`], but it can also replace or add to an index, and it reports what it read.
///
/// To append, start from [`Indexing::like`]. What was there stays whole and searchable until one last step.
pub fn index_files(
    folder: impl AsRef<Path>,
    indexing: Indexing,
    paths: &[impl AsRef<Path>],
    mode: Mode,
    resources: &Resources,
) -> Result<Counters> {
    let location = Location::from_reference(folder.as_ref())?;
    let mut files = Vec::new();
    for path in paths {
        files.extend(spec::expand(path.as_ref(), Missing::Refuse)?);
    }
    build(&Plan::of_files(indexing, files)?, resources, &location, mode)
}
