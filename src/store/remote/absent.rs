//! What stands in for the client in a program that was built without it.

use std::io;
use std::ops::Range;
use std::path::Path;

use super::RemoteObject;

fn refuse<T>() -> io::Result<T> {
    let problem = "this Patterdale was built without S3 and HDFS; install it with `--features remote`";
    Err(io::Error::new(io::ErrorKind::Unsupported, problem))
}

pub(crate) fn stat(_: &Path) -> io::Result<RemoteObject> {
    refuse()
}

pub(crate) fn read(_: &RemoteObject, _: Range<u64>) -> io::Result<Vec<u8>> {
    refuse()
}

pub(crate) fn read_whole(_: &Path) -> io::Result<Vec<u8>> {
    refuse()
}

pub(crate) fn list(_: &Path) -> io::Result<Vec<RemoteObject>> {
    refuse()
}

pub(crate) fn list_own(_: &Path) -> io::Result<Vec<RemoteObject>> {
    refuse()
}

pub(crate) fn write(_: &Path, _: &[u8]) -> io::Result<()> {
    refuse()
}

pub(crate) fn upload(_: &Path, _: &Path) -> io::Result<()> {
    refuse()
}

pub(crate) fn write_if(_: &Path, _: Option<&RemoteObject>, _: &[u8]) -> io::Result<()> {
    refuse()
}

pub(crate) fn rename_if(_: &Path, _: &Path, _: Option<&RemoteObject>) -> io::Result<()> {
    refuse()
}

pub(crate) fn remove(_: &Path) -> io::Result<()> {
    refuse()
}

pub(crate) fn remove_folder(_: &Path) -> io::Result<()> {
    refuse()
}
