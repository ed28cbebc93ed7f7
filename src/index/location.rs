//! Where an index is, and the names of its files.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::manifest::FileId;
use crate::error::{Error, Result, Setting, problem};
use crate::store::remote::is_url;
use crate::store::{digest, files, path_from, remote};

/// Where an index is: a folder or its URL, and the prefix of its files there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Location {
    /// The folder.
    pub(crate) folder: PathBuf,
    /// The prefix, usually `data`.
    pub(crate) prefix: String,
}

/// The endings of the files that manifests name.
pub(crate) const SEGMENT: &str = "segment";
pub(crate) const DELETED: &str = "deleted";

/// How much of a digest names a remote index's folder in the cache.
const CACHE_NAME_DIGITS: usize = 32;

impl Location {
    /// The index in `folder` whose files start with `prefix`.
    pub(crate) fn new(folder: PathBuf, prefix: &str) -> Result<Self> {
        let folder = path_from(&folder);
        remote::check(&folder)?;
        if prefix.is_empty() || prefix.contains(std::path::is_separator) {
            let rule = format!("the index prefix '{prefix}' must be a plain name; ");
            return Err(Error::invalid(problem![rule, Setting::Folder, " gives the folder"]));
        }
        let folder = if folder.as_os_str().is_empty() { ".".into() } else { folder };
        Ok(Self { folder, prefix: prefix.into() })
    }

    /// The index that `FOLDER/PREFIX.properties`, `FOLDER/PREFIX.manifest` or just `FOLDER` refers to.
    pub(crate) fn from_reference(reference: &Path) -> Result<Self> {
        match (reference.parent(), reference.file_stem(), reference.extension()) {
            (Some(folder), Some(prefix), Some(ending)) if ending == "properties" || ending == "manifest" => {
                Self::new(folder.into(), &prefix.to_string_lossy())
            }
            _ => Self::new(reference.into(), "data"),
        }
    }

    /// Whether two names stand for one index.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let real = |folder: &Path| folder.canonicalize().ok().or_else(|| files::absolute(folder).ok());
        self.prefix == other.prefix && real(&self.folder) == real(&other.folder)
    }

    /// Whether there is an index here.
    pub(crate) fn has_index(&self) -> Result<bool> {
        files::exists(&self.manifest())
    }

    pub(crate) fn file(&self, ending: &str) -> PathBuf {
        self.folder.join(format!("{}.{ending}", self.prefix))
    }

    /// The manifest's path.
    pub(crate) fn manifest(&self) -> PathBuf {
        self.file("manifest")
    }

    /// The list of the records and files that builds left out, if they left any out.
    pub(crate) fn skipped_list(&self) -> PathBuf {
        self.file("skipped.tsv")
    }

    /// The folder of finished tasks, which outlives an interrupted build.
    pub(crate) fn map_folder(&self) -> PathBuf {
        self.file("maps")
    }

    /// Where a build keeps what its encoder has made, in case it is interrupted.
    pub(crate) fn encoded_folder(&self) -> Result<PathBuf> {
        Ok(self.local()?.file("encoded"))
    }

    /// With the checksum in it, a name never comes to stand for other contents.
    pub(crate) fn named(&self, file: FileId, ending: &str) -> PathBuf {
        self.file(&format!("{}-{:08x}.{ending}", file.number, file.checksum))
    }

    /// The segments and lists of deleted documents that are in the folder, whether in use or not.
    pub(crate) fn data_files(&self) -> Vec<(FileId, PathBuf)> {
        let parse = |name: &String| {
            let (id, ending) = name.strip_prefix(&self.prefix)?.strip_prefix('.')?.split_once('.')?;
            let (number, checksum) = id.split_once('-')?;
            let file = FileId { number: number.parse().ok()?, checksum: u32::from_str_radix(checksum, 16).ok()? };
            let path = self.named(file, ending);
            ([SEGMENT, DELETED].contains(&ending) && path.ends_with(name)).then_some((file, path))
        };
        files::names(&self.folder).unwrap_or_default().iter().filter_map(parse).collect()
    }

    /// Whether Terrier itself has built an index here.
    pub(crate) fn holds_terriers(&self) -> bool {
        self.file("properties").exists()
    }

    /// The place on this machine that stands for the index: itself, or for a URL its folder in the cache.
    pub(crate) fn local(&self) -> Result<Self> {
        if !is_url(&self.folder) {
            return Ok(self.clone());
        }
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        // Two servers may each have a bucket of one name.
        let endpoints = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"].map(variable);
        let name = digest(format!("{:?}{endpoints:?}", self.manifest()).as_bytes());
        Ok(Self { folder: files::cache_folder()?.join(&name[..CACHE_NAME_DIGITS]), prefix: self.prefix.clone() })
    }
}
