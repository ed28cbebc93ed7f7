//! Blocking calls to S3 and HDFS.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, is_separator};
use std::sync::{Arc, LazyLock, Mutex};

use async_trait::async_trait;
use tokio::runtime::{Builder, Runtime};

use super::hdfs::Hdfs;
use super::s3::Bucket;
use super::{RemoteObject, is_in_s3, parts};
use crate::parallel::lock;

/// One bucket or file system. A key is what follows the host in a URL.
#[async_trait]
pub(super) trait Store: Send + Sync {
    async fn stat(&self, key: &str) -> io::Result<RemoteObject>;
    async fn read(&self, key: &str, version: &RemoteObject, bytes: Range<u64>) -> io::Result<Vec<u8>>;
    async fn read_whole(&self, key: &str) -> io::Result<Vec<u8>>;
    async fn list(&self, folder: &str, depth: Depth) -> io::Result<Vec<RemoteObject>>;
    async fn write(&self, key: &str, bytes: &[u8]) -> io::Result<()>;
    async fn upload(&self, local: &Path, key: &str) -> io::Result<()>;
    async fn remove(&self, key: &str) -> io::Result<()>;
    async fn remove_folder(&self, folder: &str) -> io::Result<()>;

    async fn write_if(&self, _key: &str, _old: Option<&RemoteObject>, _bytes: &[u8]) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    async fn rename_if(&self, _from: &str, _to: &str, _old: Option<&RemoteObject>) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}

/// How far a listing goes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Depth {
    OwnFiles,
    AllBelow,
}

pub(super) fn not_found() -> io::Error {
    io::Error::new(ErrorKind::NotFound, "there is no such file or bucket")
}

pub(super) fn denied() -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, "access is denied; check the credentials and their rights")
}

pub(super) fn changed() -> io::Error {
    io::Error::other("another process changed it meanwhile; try again")
}

/// The start of a client's message, without the server's own reply, which may repeat a key or a token.
pub(super) fn failure(message: &str) -> io::Error {
    let start = message.split(['<', '\n']).next().unwrap_or_default().trim_end_matches([' ', ':']);
    io::Error::other(format!("{start}; check the address and the credentials"))
}

static RUNTIME: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build());

fn key_of(url: &Path) -> io::Result<String> {
    let (_, _, key) = parts(url).ok_or(ErrorKind::InvalidInput)?;
    // On Windows, joining a name to a URL puts a backslash between them.
    Ok(key.strip_suffix(is_separator).unwrap_or(key).replace(is_separator, "/"))
}

fn call<T>(url: &Path, request: impl AsyncFnOnce(&dyn Store, &str) -> io::Result<T>) -> io::Result<T> {
    static STORES: Mutex<BTreeMap<String, Arc<dyn Store>>> = Mutex::new(BTreeMap::new());
    super::check(url).map_err(io::Error::other)?;
    let runtime = RUNTIME.as_ref().map_err(|cause| io::Error::other(cause.to_string()))?;
    let (scheme, host, _) = parts(url).ok_or(ErrorKind::InvalidInput)?;
    let root = format!("{scheme}://{host}");
    let known = lock(&STORES).get(&root).cloned();
    let store: Arc<dyn Store> = match known {
        Some(store) => store,
        None if is_in_s3(url) => Arc::new(Bucket::connect(&root, host)?),
        None => Arc::new(Hdfs::connect(&root, host, runtime.handle())?),
    };
    lock(&STORES).insert(root, Arc::clone(&store));
    runtime.block_on(request(&*store, &key_of(url)?))
}

pub(crate) fn stat(url: &Path) -> io::Result<RemoteObject> {
    call(url, async |store, key| store.stat(key).await)
}

/// Fails if the file is no longer this version.
pub(crate) fn read(object: &RemoteObject, bytes: Range<u64>) -> io::Result<Vec<u8>> {
    let size = bytes.end - bytes.start;
    let bytes = call(&object.url, async |store, key| store.read(key, object, bytes).await)?;
    if bytes.len() as u64 == size { Ok(bytes) } else { Err(ErrorKind::UnexpectedEof.into()) }
}

/// One version of a small file, even if it is being replaced.
pub(crate) fn read_whole(url: &Path) -> io::Result<Vec<u8>> {
    call(url, async |store, key| store.read_whole(key).await)
}

/// Every file under a folder, at any depth.
pub(crate) fn list(folder: &Path) -> io::Result<Vec<RemoteObject>> {
    call(folder, async |store, key| store.list(key, Depth::AllBelow).await)
}

/// The files that are directly in a folder.
pub(crate) fn list_own(folder: &Path) -> io::Result<Vec<RemoteObject>> {
    call(folder, async |store, key| store.list(key, Depth::OwnFiles).await)
}

/// Writes a small file, which in HDFS can be seen before it is whole.
pub(crate) fn write(url: &Path, bytes: &[u8]) -> io::Result<()> {
    call(url, async |store, key| store.write(key, bytes).await)
}

/// The file appears whole or not at all.
pub(crate) fn upload(local: &Path, url: &Path) -> io::Result<()> {
    call(url, async |store, key| store.upload(local, key).await)
}

/// Writes a small file in S3 if it is still the version `old`, or still absent.
pub(crate) fn write_if(url: &Path, old: Option<&RemoteObject>, bytes: &[u8]) -> io::Result<()> {
    call(url, async |store, key| store.write_if(key, old, bytes).await)
}

/// Renames a file in HDFS, if `to` was still the version `old` a moment before, or is still absent.
pub(crate) fn rename_if(from: &Path, to: &Path, old: Option<&RemoteObject>) -> io::Result<()> {
    call(to, async |store, key| store.rename_if(&key_of(from)?, key, old).await)
}

/// Removes a file, or in HDFS an empty folder.
pub(crate) fn remove(url: &Path) -> io::Result<()> {
    call(url, async |store, key| store.remove(key).await)
}

/// Removes a folder with all that is in it.
pub(crate) fn remove_folder(folder: &Path) -> io::Result<()> {
    call(folder, async |store, key| store.remove_folder(key).await)
}
