//! Building and changing an index.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::PyIterator;

use super::calls::{NamedValues, TICK, call, home};
use super::declare::{TableColumn, declare_columns};
use super::documents::document_of;
use crate::config::Home;
use crate::document::Document;
use crate::index::{Index, Location};
use crate::indexer::{Plan, Resources};
use crate::input::spec;
use crate::input::spec::Missing;
use crate::parallel::cores;
use crate::writer::{Adoption, Change, IndexWriter, Mode, merge_segments};
use crate::{Error, Result, terrier, writer};

/// The mode of a small index whose texts are only to be scored.
const TEXTS_ONLY: &str = "texts";
const CHUNK_BYTES: usize = 1 << 20;
const CHUNKS_AHEAD: usize = 8;

type Chunk = Vec<Document<'static>>;

/// Documents from Python's thread. They end with an empty chunk, so that some cannot pass for all.
struct Chunks {
    receiver: Receiver<Chunk>,
    in_hand: std::vec::IntoIter<Document<'static>>,
}

impl Iterator for Chunks {
    type Item = Result<Document<'static>>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.in_hand.len() == 0 {
            let Ok(chunk) = self.receiver.recv() else {
                return Some(Err(Error::invalid("the documents were cut off")));
            };
            self.in_hand = chunk.into_iter();
        }
        self.in_hand.next().map(Ok)
    }
}

/// The iterator is run on the caller's thread, to which it may be tied, as a database's cursor is.
fn feed(documents: Bound<PyIterator>, sender: &SyncSender<Chunk>) -> PyResult<()> {
    let py = documents.py();
    let mut documents = documents.zip(1..).fuse();
    loop {
        let mut chunk = Chunk::new();
        let mut bytes = 0;
        while bytes < CHUNK_BYTES
            && let Some((document, number)) = documents.next()
        {
            bytes += size_of::<Document>() + chunk.push_mut(document_of(&document?, number)?).size();
        }
        let is_last = chunk.is_empty();
        loop {
            py.check_signals()?;
            match sender.try_send(chunk) {
                Err(TrySendError::Full(unsent)) => chunk = unsent,
                Ok(()) if !is_last => break py.detach(|| ()),
                _ => return Ok(()),
            }
            py.detach(|| std::thread::sleep(Duration::from_millis(2)));
        }
    }
}

fn mode_named(name: &str) -> Mode {
    match name {
        "append" => Mode::Append,
        "overwrite" => Mode::Overwrite,
        _ => Mode::Create,
    }
}

fn tidy(location: &Location, resources: &Resources) {
    if let Err(error) = merge_segments(location, resources) {
        log::warn!("the change is committed, but segments could not be merged after it: {error}");
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(super) struct BuildOptions {
    properties: NamedValues,
    mode: String,
    direct: bool,
    threads: Option<usize>,
    is_whole: bool,
    /// An index whose settings the documents get.
    like: Option<PathBuf>,
    /// Those of the table whose rows the documents are.
    #[pyo3(default)]
    columns: Vec<TableColumn>,
}

fn plan(home: &Home, files: Option<Vec<PathBuf>>, options: &BuildOptions) -> Result<Plan> {
    if let Some(like) = &options.like {
        let index = Index::open_in_place(&Location::from_reference(like)?, None)?;
        let mut settings = terrier::indexing_for(home, &index)?;
        if options.mode == TEXTS_ONLY {
            settings.schema.dense = None;
        }
        declare_columns(Arc::make_mut(&mut settings.schema.records.catalog), Some(&index), &options.columns)?;
        return Plan::of_documents(settings, "documents");
    }
    let expand = |entries: Vec<PathBuf>| {
        entries.iter().map(|entry| spec::expand(entry, Missing::Refuse)).collect::<Result<Vec<_>>>()
    };
    let files = files.map(expand).transpose()?.map(|lists| lists.concat());
    let mut settings = terrier::indexing_of_files(home, files.as_deref().unwrap_or_default())?;
    settings.direct = options.direct;
    declare_columns(Arc::make_mut(&mut settings.schema.records.catalog), None, &options.columns)?;
    let mut plan = match files {
        Some(files) => Plan::of_files(settings, files)?,
        None => Plan::of_documents(settings, "documents")?,
    };
    plan.is_whole = options.is_whole;
    Ok(plan)
}

#[pyfunction]
pub(super) fn build(
    py: Python,
    path: PathBuf,
    documents: Option<Bound<PyIterator>>,
    files: Option<Vec<PathBuf>>,
    options: BuildOptions,
) -> PyResult<()> {
    let (plan, location, resources) = call(py, || {
        let home = home(&options.properties, &NamedValues::new())?;
        let resources = terrier::resources(&home.properties, options.threads.unwrap_or_else(cores).max(1));
        Ok((plan(&home, files, &options)?, Location::from_reference(&path)?, resources))
    })?;
    let (sender, chunks) = sync_channel(CHUNKS_AHEAD);
    let mode = mode_named(&options.mode);
    let is_stream = documents.is_some();
    let caller = std::thread::current();
    std::thread::scope(|scope| {
        let worker = scope.spawn(|| {
            let stream = Box::new(Chunks { receiver: chunks, in_hand: Chunk::new().into_iter() });
            let built = if is_stream {
                writer::build_documents(&plan, stream, &resources, &location, mode)
            } else {
                writer::build(&plan, &resources, &location, mode)
            };
            if built.is_ok() && mode == Mode::Append {
                tidy(&location, &resources);
            }
            caller.unpark();
            built.map(drop)
        });
        let mut fed = documents.map_or(Ok(()), |documents| feed(documents, &sender));
        while fed.is_ok() && !worker.is_finished() {
            py.detach(|| std::thread::park_timeout(TICK));
            fed = py.check_signals();
        }
        if fed.is_err() {
            resources.interrupt.raise();
        }
        drop(sender);
        let built = call(py, || worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        fed.and(built)
    })
}

/// Commits the indices at `parts` to the one at `path`, in one step.
#[pyfunction]
pub(super) fn adopt(py: Python, path: PathBuf, parts: Vec<PathBuf>, mode: &str, keeps_last: bool) -> PyResult<()> {
    call(py, || {
        let parts = parts
            .iter()
            .map(|part| Index::open_in_place(&Location::from_reference(part)?, None))
            .collect::<Result<Vec<_>>>()?;
        let location = Location::from_reference(&path)?;
        Adoption { mode: mode_named(mode), keeps_last }.commit(&parts, &location)?;
        tidy(&location, &terrier::resources(&Default::default(), cores()));
        Ok(())
    })
}

#[pyfunction]
pub(super) fn delete(py: Python, path: PathBuf, docnos: Vec<String>, query: Option<String>) -> PyResult<u64> {
    call(py, || {
        let writer = IndexWriter::open(&path)?;
        let before = writer.commit()?.documents();
        writer.submit(docnos.into_iter().map(Change::Delete).chain(query.map(Change::DeleteMatching)).collect())?;
        Ok(before.saturating_sub(writer.commit()?.documents()))
    })
}

#[pyfunction]
pub(super) fn exists(py: Python, path: PathBuf) -> PyResult<bool> {
    call(py, || Location::from_reference(&path)?.has_index())
}

/// The path of a collection, given a server's address or a folder.
#[pyfunction]
pub(super) fn find_collection(py: Python, address: &str, name: &str) -> PyResult<OsString> {
    let location = call(py, || crate::server::collections_at(address)?.find(name))?;
    Ok(if location.prefix == "data" { location.folder } else { location.manifest() }.into())
}

/// Removes a folder, which may be remote.
#[pyfunction]
pub(super) fn discard(py: Python, folder: PathBuf) {
    py.detach(|| crate::store::discard(Path::new(&folder)));
}
