//! Building and changing an index.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};
use std::time::Duration;

use patterdale::config::Home;
use patterdale::document::Document;
use patterdale::index::{Index, Location};
use patterdale::indexer::{Plan, Resources};
use patterdale::input::spec;
use patterdale::input::spec::Missing;
use patterdale::parallel::cores;
use patterdale::writer::{Adoption, Change, IndexWriter, Mode, merge_segments};
use patterdale::{Error, Result, terrier, writer};
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::calls::{Settings, TICK, call, home};
use crate::documents::document_of;

const CHUNK_BYTES: usize = 1 << 20;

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
pub struct Options {
    properties: Settings,
    mode: String,
    direct: bool,
    threads: Option<usize>,
    is_whole: bool,
    /// An index whose settings the documents get.
    like: Option<PathBuf>,
}

fn plan(home: &Home, files: Option<Vec<PathBuf>>, options: &Options) -> Result<Plan> {
    if let Some(like) = &options.like {
        let index = Index::open_in_place(&Location::from_reference(like)?, None)?;
        return Plan::of_documents(terrier::indexing_for(home, &index)?, "documents");
    }
    let mut settings = terrier::indexing(home)?;
    settings.direct = options.direct;
    let mut plan = match files {
        Some(entries) => {
            let files = entries.iter().map(|entry| spec::expand(entry, Missing::Refuse)).collect::<Result<Vec<_>>>()?;
            Plan::of_files(settings, files.concat())?
        }
        None => Plan::of_documents(settings, "documents")?,
    };
    plan.is_whole = options.is_whole;
    Ok(plan)
}

#[pyfunction]
pub fn build(
    py: Python,
    path: PathBuf,
    documents: Option<Bound<PyIterator>>,
    files: Option<Vec<PathBuf>>,
    options: Options,
) -> PyResult<()> {
    let (plan, location, resources) = call(py, || {
        let home = home(&options.properties, &Settings::new())?;
        let resources = terrier::resources(&home.properties, options.threads.unwrap_or_else(cores).max(1));
        Ok((plan(&home, files, &options)?, Location::from_reference(&path)?, resources))
    })?;
    let ((sender, chunks), mode, is_stream) = (sync_channel(8), mode_named(&options.mode), documents.is_some());
    let caller = std::thread::current();
    std::thread::scope(|scope| {
        let worker = scope.spawn(|| {
            let stream = Box::new(Chunks { receiver: chunks, in_hand: Chunk::new().into_iter() });
            let built = match is_stream {
                true => writer::build_documents(&plan, stream, &resources, &location, mode),
                false => writer::build(&plan, &resources, &location, mode),
            };
            (built.is_ok() && mode == Mode::Append).then(|| tidy(&location, &resources));
            caller.unpark();
            built.map(drop)
        });
        let mut fed = documents.map_or(Ok(()), |documents| feed(documents, &sender));
        while fed.is_ok() && !worker.is_finished() {
            py.detach(|| std::thread::park_timeout(TICK));
            fed = py.check_signals();
        }
        fed.is_err().then(|| resources.interrupt.raise());
        drop(sender);
        let built = call(py, || worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        fed.and(built)
    })
}

/// Commits the indices at `parts` to the one at `path`, in one step.
#[pyfunction]
pub fn adopt(py: Python, path: PathBuf, parts: Vec<PathBuf>, mode: &str, keeps_last: bool) -> PyResult<()> {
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
pub fn delete(py: Python, path: PathBuf, docnos: Vec<String>, query: Option<String>) -> PyResult<u64> {
    call(py, || {
        let writer = IndexWriter::open(&Location::from_reference(&path)?)?;
        let before = writer.commit()?.documents();
        writer.submit(docnos.into_iter().map(Change::Delete).chain(query.map(Change::DeleteMatching)).collect())?;
        Ok(before.saturating_sub(writer.commit()?.documents()))
    })
}

#[pyfunction]
pub fn exists(py: Python, path: PathBuf) -> PyResult<bool> {
    call(py, || Location::from_reference(&path)?.has_index())
}

/// Removes a folder, which may be remote.
#[pyfunction]
pub fn discard(py: Python, folder: PathBuf) {
    py.detach(|| patterdale::store::discard(Path::new(&folder)));
}
