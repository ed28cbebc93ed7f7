//! Where results go. A file appears only when it is complete, and is compressed if its name asks for that.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::error::{IoContext, Result};
use crate::input::compression::compress_for;
use crate::store::AtomicFile;

/// So much is gathered before it is compressed and written.
const PIECE_BYTES: usize = 1 << 20;

enum Sink {
    File(AtomicFile),
    /// Standard output, a pipe or a device, none of which can be replaced.
    Stream(Box<dyn Write + Send>),
}

/// A file of results, or standard output.
pub(crate) struct Output {
    sink: Sink,
    name: PathBuf,
    pending: Vec<u8>,
}

impl Output {
    /// Starts the file at `path`, or else writes to standard output.
    pub(crate) fn create(path: Option<&Path>) -> Result<Self> {
        let is_device = |path: &Path| {
            path.starts_with("/dev") && path.is_symlink() || path.metadata().is_ok_and(|found| !found.is_file())
        };
        let sink = match path {
            None => Sink::Stream(Box::new(io::stdout())),
            Some(path) if is_device(path) => {
                Sink::Stream(Box::new(File::options().append(true).open(path).failed_to("write", path)?))
            }
            Some(path) => {
                let file = AtomicFile::create(path)?;
                file.remove_abandoned();
                Sink::File(file)
            }
        };
        Ok(Self { sink, name: path.unwrap_or(Path::new("standard output")).into(), pending: Vec::new() })
    }

    /// Its path, if it is an ordinary file.
    pub(crate) fn file(&self) -> Option<&Path> {
        matches!(self.sink, Sink::File(_)).then_some(&self.name)
    }

    /// Appends bytes.
    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= PIECE_BYTES { self.flush() } else { Ok(()) }
    }

    /// Appends a piece that [`compress_for`] has made ready, as another thread may have done.
    pub(crate) fn write_compressed(&mut self, piece: &[u8]) -> Result<()> {
        self.flush()?;
        match &mut self.sink {
            Sink::File(file) => file.write(piece),
            Sink::Stream(stream) => {
                stream.write_all(piece).and_then(|()| stream.flush()).failed_to("write", &self.name)
            }
        }
    }

    /// Writes out what has been appended.
    pub(crate) fn flush(&mut self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let piece = compress_for(&self.name, std::mem::take(&mut self.pending)).failed_to("write", &self.name)?;
        self.write_compressed(&piece)
    }

    /// Gives the file its name.
    pub(crate) fn commit(mut self) -> Result<()> {
        self.flush()?;
        if let Sink::File(file) = self.sink { file.commit() } else { Ok(()) }
    }
}
