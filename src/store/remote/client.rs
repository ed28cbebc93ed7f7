//! Blocking calls to S3 and HDFS. Credentials come from the environment alone.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use futures::TryStreamExt;
use hdfs_native_object_store::HdfsObjectStoreBuilder;
use object_store::aws::AmazonS3Builder;
use object_store::path::Path as Key;
use object_store::{
    Error as StoreError, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, RetryConfig, UpdateVersion,
    WriteMultipart,
};
use tokio::runtime::{Builder, Runtime};

use super::{Object, is_in_s3, parts};
use crate::parallel::lock;

type Store = Arc<dyn ObjectStore>;

static RUNTIME: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build());

fn s3(bucket: &str) -> io::Result<Store> {
    let variable = |name: &str| std::env::var(name).unwrap_or_default();
    let is_set = |name: &str| !variable(name).is_empty();
    // With none of these the client would ask the cloud's metadata address, and wait for it.
    let has_credentials = is_set("AWS_ACCESS_KEY_ID") && is_set("AWS_SECRET_ACCESS_KEY")
        || is_set("AWS_WEB_IDENTITY_TOKEN_FILE") && is_set("AWS_ROLE_ARN")
        || is_set("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")
        || variable("AWS_SKIP_SIGNATURE") == "true"
        || variable("AWS_EC2_METADATA_DISABLED") == "false";
    if !has_credentials {
        return Err(io::Error::other(
            "there are no S3 credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true \
             for a public bucket, or AWS_EC2_METADATA_DISABLED=false for an instance's role",
        ));
    }
    let is_plain = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]
        .iter()
        .any(|name| variable(name).starts_with("http://"));
    let retry = RetryConfig { max_retries: 6, retry_timeout: Duration::from_secs(120), ..RetryConfig::default() };
    let builder = AmazonS3Builder::from_env().with_bucket_name(bucket).with_allow_http(is_plain).with_retry(retry);
    Ok(Arc::new(builder.build().map_err(explain)?))
}

/// One line, without the server's own reply, which may repeat a key or a token.
fn explain(error: StoreError) -> io::Error {
    match error {
        StoreError::NotFound { .. } => io::Error::new(ErrorKind::NotFound, "there is no such file or bucket"),
        StoreError::PermissionDenied { .. } | StoreError::Unauthenticated { .. } => {
            io::Error::new(ErrorKind::PermissionDenied, "access is denied; check the credentials and their rights")
        }
        StoreError::Precondition { .. } | StoreError::AlreadyExists { .. } => {
            io::Error::other("another process changed it meanwhile; try again")
        }
        other => {
            let text = other.to_string();
            let start = text.split(['<', '\n']).next().unwrap_or_default().trim_end_matches([' ', ':']);
            io::Error::other(format!("{start}; check the address and the credentials"))
        }
    }
}

fn call<T>(url: &Path, request: impl AsyncFnOnce(Store, Key) -> Result<T, StoreError>) -> io::Result<T> {
    static STORES: Mutex<BTreeMap<String, Store>> = Mutex::new(BTreeMap::new());
    let runtime = RUNTIME.as_ref().map_err(|cause| io::Error::other(cause.to_string()))?;
    let (scheme, host, key) = parts(url).ok_or(ErrorKind::InvalidInput)?;
    let (root, key) = (format!("{scheme}://{host}"), Key::parse(key).map_err(io::Error::other)?);
    let known = lock(&STORES).get(&root).cloned();
    let store = match known {
        Some(store) => store,
        None if is_in_s3(url) => s3(host)?,
        None => {
            let builder = HdfsObjectStoreBuilder::new().with_io_runtime(runtime.handle().clone());
            let builder = if host.is_empty() { builder } else { builder.with_url(&root) };
            Arc::new(runtime.block_on(async { builder.build() }).map_err(explain)?)
        }
    };
    lock(&STORES).insert(root, Arc::clone(&store));
    runtime.block_on(request(store, key)).map_err(explain)
}

fn object(near: &Path, found: ObjectMeta) -> Object {
    let (scheme, host, _) = parts(near).unwrap_or_default();
    Object {
        url: format!("{scheme}://{host}/{}", found.location).into(),
        size: found.size,
        modified: found.last_modified.timestamp_millis(),
        tag: found.e_tag,
    }
}

pub(crate) fn stat(url: &Path) -> io::Result<Object> {
    call(url, async |store, key| store.head(&key).await).map(|found| object(url, found))
}

/// Fails if the file is no longer this version.
pub(crate) fn read(object: &Object, bytes: Range<u64>) -> io::Result<Vec<u8>> {
    let size = bytes.end - bytes.start;
    let options = GetOptions { if_match: object.tag.clone(), range: Some(bytes.into()), ..GetOptions::default() };
    let bytes = call(&object.url, async |store, key| store.get_opts(&key, options).await?.bytes().await)?;
    if bytes.len() as u64 == size { Ok(bytes.into()) } else { Err(ErrorKind::UnexpectedEof.into()) }
}

/// Every file under a folder, at any depth.
pub(crate) fn list(folder: &Path) -> io::Result<Vec<Object>> {
    let found: Vec<ObjectMeta> = call(folder, async |store, key| store.list(Some(&key)).try_collect().await)?;
    Ok(found.into_iter().map(|found| object(folder, found)).collect())
}

/// The file appears whole or not at all.
pub(crate) fn upload(local: &Path, url: &Path) -> io::Result<()> {
    let mut file = File::open(local)?;
    // S3 takes at most 10,000 parts.
    let part_bytes = (file.metadata()?.len() / 9000).max(8 << 20);
    let mut next_part = || {
        let mut part = Vec::new();
        let read = file.by_ref().take(part_bytes).read_to_end(&mut part);
        read.map(|_| part).map_err(|cause| StoreError::Generic { store: "local", source: cause.into() })
    };
    call(url, async |store, key| {
        let mut part = next_part()?;
        if (part.len() as u64) < part_bytes {
            return store.put(&key, part.into()).await.map(drop);
        }
        let mut upload = WriteMultipart::new_with_chunk_size(store.put_multipart(&key).await?, part_bytes as usize);
        while !part.is_empty() {
            upload.wait_for_capacity(3).await?;
            upload.put(part.into());
            part = next_part()?;
        }
        upload.finish().await.map(drop)
    })
}

/// Writes a small file if it is still the version `old`, or still absent. HDFS checks and writes in two steps.
pub(crate) fn replace(url: &Path, old: Option<&Object>, bytes: Vec<u8>) -> io::Result<()> {
    call(url, async |store, key| {
        let mode = match old {
            None => PutMode::Create,
            Some(old) if is_in_s3(url) => PutMode::Update(UpdateVersion { e_tag: old.tag.clone(), version: None }),
            Some(old) => {
                let options = GetOptions { if_match: old.tag.clone(), head: true, ..GetOptions::default() };
                store.get_opts(&key, options).await.map(|_| PutMode::Overwrite)?
            }
        };
        store.put_opts(&key, bytes.into(), mode.into()).await.map(drop)
    })
}

pub(crate) fn remove(url: &Path) -> io::Result<()> {
    call(url, async |store, key| store.delete(&key).await)
}
