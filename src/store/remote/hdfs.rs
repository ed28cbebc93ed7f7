//! Files in HDFS, through the name node's own protocol.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use async_trait::async_trait;
use hdfs_native::client::FileStatus;
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};
use tokio::runtime::Handle;

use super::RemoteObject;
use super::client::{Depth, Store, changed, denied, failure, not_found};

const PIECE_BYTES: u64 = 8 << 20;

pub(super) struct Hdfs {
    /// The scheme and the host.
    root: String,
    client: Client,
}

fn explain(error: HdfsError) -> io::Error {
    match error {
        HdfsError::FileNotFound(_) => not_found(),
        HdfsError::AlreadyExists(_) => changed(),
        HdfsError::RPCError(class, _) if class.ends_with(".FileNotFoundException") => not_found(),
        HdfsError::RPCError(class, _) if class.ends_with(".AccessControlException") => denied(),
        other => failure(&other.to_string()),
    }
}

/// As in Hadoop, a doubled slash is a single one.
fn path_of(key: &str) -> String {
    let names: Vec<&str> = key.split('/').filter(|name| !name.is_empty()).collect();
    format!("/{}", names.join("/"))
}

impl Hdfs {
    /// With no host, it is the default file system of Hadoop's configuration.
    pub(super) fn connect(root: &str, host: &str, runtime: &Handle) -> io::Result<Self> {
        let _entered = runtime.enter();
        let mut builder = ClientBuilder::new().with_io_runtime(runtime.clone());
        if !host.is_empty() {
            builder = builder.with_url(root);
        }
        Ok(Self { root: root.into(), client: builder.build().map_err(explain)? })
    }

    fn object(&self, status: &FileStatus) -> RemoteObject {
        RemoteObject {
            url: format!("{}{}", self.root, status.path).into(),
            size: status.length as u64,
            modified: status.modification_time as i64,
            tag: Some(format!("{:x}-{:x}", status.modification_time, status.length)),
        }
    }

    async fn read_once(&self, key: &str) -> hdfs_native::Result<Vec<u8>> {
        let reader = self.client.read(&path_of(key)).await?;
        Ok(reader.read_range(0, reader.file_length()).await?.into())
    }

    async fn write_from(&self, key: &str, mut source: impl Read + Send) -> io::Result<()> {
        let options = WriteOptions::default().overwrite(true);
        let mut writer = self.client.create(&path_of(key), options).await.map_err(explain)?;
        loop {
            let mut piece = Vec::new();
            if source.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)? == 0 {
                return writer.close().await.map_err(explain);
            }
            writer.write_bytes(piece.into()).await.map_err(explain)?;
        }
    }
}

#[async_trait]
impl Store for Hdfs {
    async fn stat(&self, key: &str) -> io::Result<RemoteObject> {
        let status = self.client.get_file_info(&path_of(key)).await.map_err(explain)?;
        if status.isdir { Err(not_found()) } else { Ok(self.object(&status)) }
    }

    async fn read(&self, key: &str, version: &RemoteObject, bytes: Range<u64>) -> io::Result<Vec<u8>> {
        let reader = self.client.read(&path_of(key)).await.map_err(explain)?;
        // Asked after opening, this shows which version was opened.
        if self.stat(key).await?.tag != version.tag || reader.file_length() as u64 != version.size {
            return Err(changed());
        }
        let piece = reader.read_range(bytes.start as usize, (bytes.end - bytes.start) as usize).await;
        Ok(piece.map_err(explain)?.into())
    }

    async fn read_whole(&self, key: &str) -> io::Result<Vec<u8>> {
        match self.read_once(key).await {
            // The blocks of a file that has just been replaced may have gone.
            Err(HdfsError::DataTransferError(_) | HdfsError::BlocksNotFound(_)) => self.read_once(key).await,
            outcome => outcome,
        }
        .map_err(explain)
    }

    async fn list(&self, folder: &str, depth: Depth) -> io::Result<Vec<RemoteObject>> {
        let folder = path_of(folder);
        let entries = self.client.list_status_iter(&folder, depth == Depth::AllBelow);
        let mut files = Vec::new();
        while let Some(entry) = entries.next().await {
            match entry {
                Ok(status) if status.isdir || status.path == folder => {}
                Ok(status) => files.push(self.object(&status)),
                Err(HdfsError::FileNotFound(_)) => {}
                Err(error) => return Err(explain(error)),
            }
        }
        Ok(files)
    }

    async fn write(&self, key: &str, bytes: &[u8]) -> io::Result<()> {
        self.write_from(key, bytes).await
    }

    async fn upload(&self, local: &Path, key: &str) -> io::Result<()> {
        let (folder, name) = key.rsplit_once('/').unwrap_or(("", key));
        let hidden = format!("{folder}/.{name}.{}.tmp", uuid::Uuid::new_v4().simple());
        let outcome = match self.write_from(&hidden, File::open(local)?).await {
            Ok(()) => self.client.rename(&path_of(&hidden), &path_of(key), true).await.map_err(explain),
            failed => failed,
        };
        if outcome.is_err() {
            let _ = self.remove(&hidden).await;
        }
        outcome
    }

    async fn rename_if(&self, from: &str, to: &str, old: Option<&RemoteObject>) -> io::Result<()> {
        if let Some(old) = old
            && self.stat(to).await?.tag != old.tag
        {
            return Err(changed());
        }
        if let Some((folder, _)) = to.rsplit_once('/').filter(|_| old.is_none()) {
            self.client.mkdirs(&path_of(folder), 0o755, true).await.map_err(explain)?;
        }
        self.client.rename(&path_of(from), &path_of(to), old.is_some()).await.map_err(explain)
    }

    async fn remove(&self, key: &str) -> io::Result<()> {
        self.client.delete(&path_of(key), false).await.map(drop).map_err(explain)
    }

    async fn remove_folder(&self, folder: &str) -> io::Result<()> {
        self.client.delete(&path_of(folder), true).await.map(drop).map_err(explain)
    }
}
