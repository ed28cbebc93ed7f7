//! Objects in S3. Credentials come from the environment alone.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path as Key;
use object_store::{
    BackoffConfig, Error as StoreError, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, RetryConfig,
    UpdateVersion, WriteMultipart,
};

use super::RemoteObject;
use super::client::{Depth, Store, changed, denied, failure, not_found};
use super::s3_keys::{self, AnyKeys};

/// How long a request is tried again while the store is down, or asks us to slow down.
const PATIENCE: Duration = Duration::from_secs(90);
/// How long a request may take before we say why nothing is happening.
const SILENCE: Duration = Duration::from_secs(15);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const MOST_PARTS: u64 = 9000;
const LEAST_PART_BYTES: u64 = 8 << 20;

pub(super) struct Bucket {
    /// The scheme and the bucket.
    root: String,
    patient: AmazonS3,
    /// It is used once patience has run out and until the store answers, so that cleaning up does not wait all over again.
    hasty: AmazonS3,
    is_down: AtomicBool,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// With no source of credentials the client would ask the cloud's metadata address, and wait for it.
fn check_credentials() -> io::Result<()> {
    const SOURCES: [&[&str]; 4] = [
        &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"],
        &["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"],
        &["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"],
        &["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"],
    ];
    let is = |name, wanted| variable(name).is_some_and(|value| value.eq_ignore_ascii_case(wanted));
    if SOURCES.iter().any(|names| names.iter().all(|name| variable(name).is_some()))
        || is("AWS_SKIP_SIGNATURE", "true")
        || is("AWS_EC2_METADATA_DISABLED", "false")
    {
        return Ok(());
    }
    let cure = if variable("AWS_CONTAINER_CREDENTIALS_FULL_URI").is_some() {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI needs AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE too"
    } else {
        "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true for a public bucket, or \
         AWS_EC2_METADATA_DISABLED=false for an instance's role"
    };
    Err(io::Error::other(format!("there are no S3 credentials; {cure}")))
}

/// A variable that is empty counts as unset, so that it cannot hide another source of credentials.
fn configured() -> AmazonS3Builder {
    let mut builder = AmazonS3Builder::new();
    for (name, _) in std::env::vars_os() {
        if let Some(name) = name.to_str().filter(|name| name.starts_with("AWS_"))
            && let Ok(key) = name.to_ascii_lowercase().parse()
            && let Some(value) = variable(name)
        {
            builder = builder.with_config(key, value);
        }
    }
    let endpoints = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"].map(variable);
    let is_plain = endpoints.iter().flatten().any(|endpoint| endpoint.starts_with("http://"));
    // A bulk delete names its keys in its body, where `AnyKeys` does not look.
    builder.with_allow_http(is_plain).with_config(AmazonS3ConfigKey::DisableBulkDelete, "true")
}

fn client(bucket: &str, max_retries: usize) -> io::Result<AmazonS3> {
    let backoff = BackoffConfig { max_backoff: LONGEST_PAUSE, base: 3.0, ..BackoffConfig::default() };
    let builder = configured().with_retry(RetryConfig { backoff, max_retries, retry_timeout: PATIENCE });
    let any_keys = AnyKeys::new(builder.get_config_value(&AmazonS3ConfigKey::Region));
    let client = builder.with_bucket_name(bucket).with_http_connector(any_keys.clone()).build().map_err(explain)?;
    any_keys.sign_with(Arc::clone(client.credentials()));
    Ok(client)
}

fn explain(error: StoreError) -> io::Error {
    match error {
        StoreError::NotFound { .. } => not_found(),
        StoreError::PermissionDenied { .. } | StoreError::Unauthenticated { .. } => denied(),
        StoreError::Precondition { .. } | StoreError::AlreadyExists { .. } => changed(),
        other => failure(&other.to_string()),
    }
}

fn parse(key: &str) -> io::Result<Key> {
    // Every HTTP client would resolve these, and so ask for another object.
    if key.split('/').any(|name| name == "." || name == "..") {
        return Err(io::Error::other("a key with `.` or `..` as a folder cannot be reached; copy it to another"));
    }
    Key::parse(s3_keys::escape(key)).map_err(io::Error::other)
}

/// Drops the empty objects by which consoles, Hadoop and mounting tools mark folders.
fn without_markers(mut found: Vec<ObjectMeta>) -> Vec<ObjectMeta> {
    let mut folders = HashSet::new();
    for object in &found {
        let key = object.location.as_ref();
        folders.extend(key.match_indices('/').map(|(at, _)| key[..at].to_owned()));
    }
    found.retain(|object| {
        let key = s3_keys::unescape(object.location.as_ref());
        let is_named_so = key.ends_with("_$folder$") || folders.contains(object.location.as_ref());
        !(key.ends_with('/') || object.size == 0 && is_named_so)
    });
    found
}

impl Bucket {
    pub(super) fn connect(root: &str, bucket: &str) -> io::Result<Self> {
        check_credentials()?;
        let patient = client(bucket, usize::MAX)?;
        let hasty = client(bucket, 1)?;
        Ok(Self { root: root.into(), patient, hasty, is_down: AtomicBool::new(false) })
    }

    async fn request<'a, T, Reply>(&'a self, send: impl FnOnce(&'a AmazonS3) -> Reply) -> io::Result<T>
    where
        Reply: Future<Output = Result<T, StoreError>>,
    {
        let was_down = self.is_down.load(Relaxed);
        let started = Instant::now();
        let mut reply = pin!(send(if was_down { &self.hasty } else { &self.patient }));
        let outcome = match tokio::time::timeout(SILENCE, &mut reply).await {
            Ok(outcome) => outcome,
            Err(_) => {
                log::info!("still waiting for {}, which is slow or cannot be reached", self.root);
                reply.await
            }
        };
        let has_no_answer = matches!(outcome, Err(StoreError::Generic { .. }));
        self.is_down.store(has_no_answer && (was_down || started.elapsed() >= PATIENCE), Relaxed);
        outcome.map_err(explain)
    }

    fn object(&self, found: ObjectMeta) -> RemoteObject {
        RemoteObject {
            url: format!("{}/{}", self.root, s3_keys::unescape(found.location.as_ref())).into(),
            size: found.size,
            modified: found.last_modified.timestamp_millis(),
            tag: found.e_tag,
        }
    }

    async fn get(&self, key: &str, options: GetOptions) -> io::Result<Vec<u8>> {
        let key = &parse(key)?;
        let bytes = self.request(|client| async move { client.get_opts(key, options).await?.bytes().await }).await?;
        Ok(bytes.into())
    }

    async fn put(&self, key: &str, bytes: Vec<u8>, mode: PutMode) -> io::Result<()> {
        let key = parse(key)?;
        self.request(|client| client.put_opts(&key, bytes.into(), mode.into())).await.map(drop)
    }

    async fn upload_parts(&self, local: &Path, key: &Key, part_bytes: u64) -> io::Result<()> {
        let mut file = File::open(local)?;
        let upload = self.request(|client| client.put_multipart(key)).await?;
        let mut upload = WriteMultipart::new_with_chunk_size(upload, part_bytes as usize);
        loop {
            let mut part = Vec::new();
            if file.by_ref().take(part_bytes).read_to_end(&mut part)? == 0 {
                return upload.finish().await.map(drop).map_err(explain);
            }
            upload.wait_for_capacity(3).await.map_err(explain)?;
            upload.put(part.into());
        }
    }
}

#[async_trait]
impl Store for Bucket {
    async fn stat(&self, key: &str) -> io::Result<RemoteObject> {
        if key.is_empty() {
            return Err(not_found());
        }
        let key = parse(key)?;
        Ok(self.object(self.request(|client| client.head(&key)).await?))
    }

    async fn read(&self, key: &str, version: &RemoteObject, bytes: Range<u64>) -> io::Result<Vec<u8>> {
        let options = GetOptions { if_match: version.tag.clone(), range: Some(bytes.into()), ..GetOptions::default() };
        self.get(key, options).await
    }

    async fn read_whole(&self, key: &str) -> io::Result<Vec<u8>> {
        self.get(key, GetOptions::default()).await
    }

    async fn list(&self, folder: &str, depth: Depth) -> io::Result<Vec<RemoteObject>> {
        let folder = parse(folder)?;
        let found = match depth {
            Depth::OwnFiles => self.request(|client| client.list_with_delimiter(Some(&folder))).await?.objects,
            Depth::AllBelow => self.request(|client| client.list(Some(&folder)).try_collect()).await?,
        };
        Ok(without_markers(found).into_iter().map(|found| self.object(found)).collect())
    }

    async fn write(&self, key: &str, bytes: &[u8]) -> io::Result<()> {
        self.put(key, bytes.into(), PutMode::Overwrite).await
    }

    async fn upload(&self, local: &Path, key: &str) -> io::Result<()> {
        let size = local.metadata()?.len();
        let part_bytes = (size / MOST_PARTS).max(LEAST_PART_BYTES);
        if size < part_bytes {
            return self.put(key, std::fs::read(local)?, PutMode::Overwrite).await;
        }
        let key = parse(key)?;
        match self.upload_parts(local, &key, part_bytes).await {
            // If the answer to the last step is lost, its retry may find that the upload is over.
            Err(cause) if cause.kind() == ErrorKind::NotFound => self.upload_parts(local, &key, part_bytes).await,
            outcome => outcome,
        }
    }

    async fn write_if(&self, key: &str, old: Option<&RemoteObject>, bytes: &[u8]) -> io::Result<()> {
        let mode = match old {
            Some(old) => PutMode::Update(UpdateVersion { e_tag: old.tag.clone(), version: None }),
            None => PutMode::Create,
        };
        self.put(key, bytes.into(), mode).await
    }

    async fn remove(&self, key: &str) -> io::Result<()> {
        let key = parse(key)?;
        self.request(|client| client.delete(&key)).await
    }

    async fn remove_folder(&self, folder: &str) -> io::Result<()> {
        let folder = parse(folder)?;
        let remove_all = |client: &AmazonS3| {
            let keys = client.list(Some(&folder)).map_ok(|found| found.location).boxed();
            client.delete_stream(keys).try_collect::<Vec<_>>()
        };
        self.request(remove_all).await.map(drop)
    }
}
