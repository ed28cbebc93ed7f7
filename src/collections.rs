//! Named indices in one folder, which a server offers together, as Solr does its collections.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::{Cure, Error, IoContext, Result, excerpt, problem};
use crate::index::{Location, ShardLayout, WriteLock};
use crate::indexer::Indexing;
use crate::store::remote::is_url;
use crate::store::{AtomicFile, files};
use crate::writer::IndexWriter;

const MAX_NAME_BYTES: usize = 200;
/// Where Solr homes are kept by name, for collections that are made through the server.
const CONFIG_SETS: &str = "configsets";
/// Solr's own paths start with it.
const ADMIN: &str = "admin";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Collections {
    pub(crate) folder: PathBuf,
    /// The index that is served under its prefix, whether or not it is there.
    pub(crate) main: Location,
}

fn is_name(name: &str) -> bool {
    let has_own_characters = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    has_own_characters && (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.starts_with(['.', '-'])
}

fn check_name(name: &str) -> Result<()> {
    // macOS and Windows ignore case in a folder's name, and Windows a dot at its end.
    let is_alias = cfg!(any(target_os = "macos", windows)) && name.eq_ignore_ascii_case(CONFIG_SETS)
        || cfg!(windows) && name.ends_with('.');
    if is_alias || [ADMIN, CONFIG_SETS].contains(&name) {
        return Err(Error::invalid(format!("the name {name} is reserved; choose another")));
    }
    if is_name(name) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "'{}' cannot be the name; use letters, digits, ., _ and -, and start with a letter",
        excerpt(name)
    )))
}

impl Collections {
    pub(crate) fn beside(main: &Location) -> Self {
        Self::in_folder(main.folder.join("collections"), main)
    }

    pub(crate) fn in_folder(folder: PathBuf, main: &Location) -> Self {
        Self { folder, main: main.clone() }
    }

    /// Where a collection is, or would be.
    pub(crate) fn location(&self, name: &str) -> Result<Location> {
        if name == self.main.prefix {
            return Ok(self.main.clone());
        }
        check_name(name)?;
        Location::new(self.folder.join(name), "data")
    }

    /// Those that there are, in order.
    pub(crate) fn names(&self) -> Result<Vec<String>> {
        let mut candidates = files::folder_names(&self.folder).failed_to("list", &self.folder)?;
        candidates.insert(self.main.prefix.clone());
        let mut names = Vec::new();
        for name in candidates {
            if let Ok(location) = self.location(&name)
                && location.has_index()?
            {
                names.push(name);
            }
        }
        Ok(names)
    }

    /// Where a collection is. It is an error if there is none.
    pub(crate) fn find(&self, name: &str) -> Result<Location> {
        let location = self.location(name)?;
        if location.has_index()? {
            return Ok(location);
        }
        let names = self.names()?;
        let others = if names.is_empty() { String::new() } else { format!("use {}, or ", excerpt(&names.join(", "))) };
        let fact = format!("there is no collection {} in {}; {others}", excerpt(name), self.folder.display());
        Err(Error::invalid(problem![fact, Cure::CreateCollection]))
    }

    /// The Solr home that is kept under a name.
    pub(crate) fn config_set(&self, name: &str) -> Result<PathBuf> {
        check_name(name)?;
        let folder = self.folder.join(CONFIG_SETS).join(name);
        if !folder.is_dir() {
            return Err(Error::invalid(format!(
                "there is no configuration {name}; put its conf folder in {}",
                folder.display()
            )));
        }
        Ok(folder)
    }

    pub(crate) fn create(&self, name: &str, mut settings: Indexing) -> Result<Location> {
        let location = self.location(name)?;
        settings.shards = settings.shards.max(1);
        let shards = settings.shards;
        if !IndexWriter::create_laid_out(&location, settings, ShardLayout::Cores)? {
            return Err(Error::invalid(format!(
                "there is a collection {name} already; choose another name, or delete it"
            )));
        }
        // Solr's recipe for putting shards in place removes this folder, and stops if there is none.
        for shard in 0..shards {
            let folder = ShardLayout::Cores.shard(&location, shard).folder.with_file_name("tlog");
            let mut note = AtomicFile::create(&folder.join("README"))?;
            note.write(
                b"Updates are logged in the collection's own folder, in data.journal. This folder can be removed.\n",
            )?;
            note.commit()?;
        }
        Ok(location)
    }

    /// Removes a collection and all of its files.
    pub(crate) fn delete(&self, name: &str) -> Result<()> {
        let location = self.find(name)?;
        if location == self.main {
            return Err(Error::invalid(format!(
                "{name} is the server's own index; delete its documents, or remove its files by hand"
            )));
        }
        let lock = WriteLock::to_create(&location, true)?;
        // Without its manifest it is no collection, however far the rest gets.
        files::remove(&location.manifest())?;
        drop(lock);
        files::discard(&location.folder);
        if !is_url(&location.folder) && location.folder.exists() {
            log::warn!("the collection is deleted, but some files are left in {}", location.folder.display());
        }
        Ok(())
    }
}
