//! Where a run goes. A file appears only when it is complete.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;

use crate::error::{IoContext, Result};
use crate::store::AtomicFile;

pub(super) enum Output {
    File(AtomicFile),
    /// Standard output, a pipe or a device, none of which can be replaced.
    Stream(Box<dyn Write + Send>, PathBuf),
}

impl Output {
    pub(super) fn create(path: Option<&Path>) -> Result<Self> {
        Ok(match path {
            None => Self::Stream(Box::new(io::stdout()), "standard output".into()),
            Some(path)
                if path.starts_with("/dev") && path.is_symlink()
                    || path.metadata().is_ok_and(|found| !found.is_file()) =>
            {
                Self::Stream(Box::new(File::options().append(true).open(path).failed_to("write", path)?), path.into())
            }
            Some(path) => Self::File(AtomicFile::create(path)?),
        })
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::File(file) => file.write(bytes),
            Self::Stream(stream, name) => {
                stream.write_all(bytes).and_then(|()| stream.flush()).failed_to("write", name)
            }
        }
    }
}

/// Compresses one piece of a run as its file's name asks. Compressed pieces can simply be joined.
pub(super) fn compress_for(path: Option<&Path>, bytes: Vec<u8>) -> Result<Vec<u8>> {
    let Some(path) = path else { return Ok(bytes) };
    match path.extension().and_then(|ending| ending.to_str()).map(str::to_ascii_lowercase).as_deref() {
        Some("gz" | "bgz") => {
            let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
            encoder.write_all(&bytes).and_then(|()| encoder.finish()).failed_to("compress", path)
        }
        _ => Ok(bytes),
    }
}
