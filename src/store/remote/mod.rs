//! Files in S3 and HDFS, named by URLs that stand where paths do.

#[cfg_attr(not(feature = "remote"), path = "absent.rs")]
mod client;
#[cfg(feature = "remote")]
mod hdfs;
#[cfg(feature = "remote")]
mod s3;
#[cfg(feature = "remote")]
mod s3_keys;

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

pub(crate) use client::{
    list, list_own, read, read_whole, remove, remove_folder, rename_if, stat, upload, write, write_if,
};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::parallel::Workers;

const ASKING_THREADS: usize = 16;
/// The least and the most that one request of a download asks for.
const FIRST_PIECE_BYTES: u64 = 256 << 10;
const MAX_PIECE_BYTES: u64 = 8 << 20;

/// One version of a remote file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RemoteObject {
    pub(crate) url: PathBuf,
    pub(crate) size: u64,
    /// Milliseconds since 1970.
    pub(crate) modified: i64,
    /// It changes whenever the file does.
    pub(crate) tag: Option<String>,
}

/// A URL's scheme, its host or bucket, and the rest.
fn parts(path: &Path) -> Option<(&str, &str, &str)> {
    let (scheme, rest) = path.to_str()?.split_once("://")?;
    let (host, key) = rest.split_once(std::path::is_separator).unwrap_or((rest, ""));
    let is_drive = cfg!(windows) && scheme.len() == 1;
    (!scheme.is_empty() && !is_drive && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()))
        .then_some((scheme, host, key))
}

/// Whether a path is a URL.
pub(crate) fn is_url(path: &Path) -> bool {
    parts(path).is_some()
}

/// Threads for asking about many files. Over a network they mostly wait, so there can be more than cores.
pub(crate) fn askers<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<Workers> {
    Workers::new(if paths.into_iter().any(|path| is_url(path)) { ASKING_THREADS } else { 1 })
}

/// Whether a path is in S3, and so needs the `AWS_` variables.
pub(crate) fn is_in_s3(path: &Path) -> bool {
    matches!(parts(path), Some(("s3" | "s3a" | "s3n", ..)))
}

/// Refuses a URL that cannot be used. One that holds a secret is not repeated in the message.
pub(crate) fn check(path: &Path) -> Result<()> {
    match parts(path) {
        // A secret key may hold a slash, and then the host seems to end within it.
        Some((scheme, host, key))
            if host.contains('@') || is_in_s3(path) && host.contains(':') && key.contains('@') =>
        {
            Err(Error::invalid(format!(
                "a {scheme}:// URL has a user or key in it; take that out, and set AWS_ACCESS_KEY_ID and \
                 AWS_SECRET_ACCESS_KEY, or HADOOP_USER_NAME"
            )))
        }
        Some(("file", ..)) => Err(Error::invalid(format!(
            "{} names another machine; write file:///FOLDER, with three slashes, or just the path",
            path.display()
        ))),
        Some((scheme, "", _)) if is_in_s3(path) => {
            Err(Error::invalid(format!("{} names no bucket; write {scheme}://BUCKET/KEY", path.display())))
        }
        Some((scheme, ..)) if scheme != "hdfs" && !is_in_s3(path) => {
            Err(Error::invalid(format!("{scheme}:// URLs cannot be used; give a path, or an s3:// or hdfs:// URL")))
        }
        _ => Ok(()),
    }
}

/// Reads an object from start to end, in requests that are each retried by themselves.
pub(crate) struct Download {
    object: RemoteObject,
    offset: u64,
    piece: Cursor<Vec<u8>>,
}

impl Download {
    pub(crate) fn start(url: &Path) -> io::Result<Self> {
        Ok(Self { object: stat(url)?, offset: 0, piece: Cursor::default() })
    }
}

impl Read for Download {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.piece.position() == self.piece.get_ref().len() as u64 && self.offset < self.object.size {
            // Many files are opened only to see how they start.
            let piece_bytes = (3 * self.offset).clamp(FIRST_PIECE_BYTES, MAX_PIECE_BYTES);
            let end = self.object.size.min(self.offset + piece_bytes);
            self.piece = Cursor::new(read(&self.object, self.offset..end)?);
            self.offset = end;
        }
        self.piece.read(out)
    }
}
