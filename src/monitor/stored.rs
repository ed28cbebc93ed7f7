//! The files that hold an index's stored queries.
//!
//! A large set is not written again for each change. Its recent changes wait in a small file of their own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::parse;
use crate::document::docno_fault;
use crate::error::{Error, IoContext, Result, excerpt};
use crate::index::{Index, Location, Stamp, stamp};
use crate::store::{Version, files, lock_file};

const LARGE_BYTES: u64 = 256 << 10;
const MOST_RECENT_CHANGES: usize = 500;

/// Queries in Solr's syntax by their ids.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct StoredQueries(pub(crate) BTreeMap<String, String>);

/// For some ids, the new query, or `None` if it has been removed.
pub(super) type QueryChanges = BTreeMap<String, Option<String>>;

pub(super) fn main_file(location: &Location) -> PathBuf {
    location.file("queries.json")
}

fn recent_file(location: &Location) -> PathBuf {
    location.file("queries.recent.json")
}

pub(super) fn is_large(main_file: Stamp) -> bool {
    main_file.size >= LARGE_BYTES
}

fn read_object<T: DeserializeOwned>(path: &Path) -> Result<BTreeMap<String, T>> {
    let bytes = files::if_present(files::read(path)).failed_to("read", path)?.unwrap_or(b"{}".into());
    serde_json::from_slice(&bytes).map_err(|cause| {
        Error::in_file(path, format!("this is not a JSON object of queries ({cause}); mend it, or remove it"))
    })
}

fn to_json(object: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec_pretty(object).map_err(Error::invalid)
}

/// What `read_main` gives, and the changes that go with it, even if a writer folds them in meanwhile.
pub(super) fn with_changes<T>(
    location: &Location,
    mut read_main: impl FnMut(&QueryChanges) -> Result<T>,
) -> Result<(T, QueryChanges)> {
    loop {
        let before = stamp(&main_file(location));
        let changes = read_object(&recent_file(location))?;
        let main = read_main(&changes)?;
        let is_steady = match before {
            Some(_) => stamp(&main_file(location)) == before,
            None => read_object(&recent_file(location))? == changes,
        };
        if is_steady {
            return Ok((main, changes));
        }
    }
}

impl StoredQueries {
    /// The queries of an index.
    pub(crate) fn read(location: &Location) -> Result<Self> {
        let (mut queries, changes) = with_changes(location, |_| Self::read_main(location))?;
        queries.apply(changes);
        Ok(queries)
    }

    pub(super) fn read_main(location: &Location) -> Result<Self> {
        read_object(&main_file(location)).map(Self)
    }

    pub(super) fn apply(&mut self, changes: QueryChanges) {
        for (id, query) in changes {
            match query {
                Some(query) => self.0.insert(id, query),
                None => self.0.remove(&id),
            };
        }
    }

    /// Adds or replaces some queries and removes others, all or none. Returns how many it removed.
    pub(crate) fn change(index: &Index, added: BTreeMap<String, String>, removed: &[String]) -> Result<usize> {
        for (id, query) in &added {
            if docno_fault(id).is_some() {
                return Err(Error::invalid(format!("the id '{}' must be one word", excerpt(id))));
            }
            parse(index, id, query)?;
        }
        let location = index.location();
        let main = main_file(location);
        let recent = recent_file(location);
        let busy = || Error::in_file(&main, "another process is changing these queries; try again");
        let guard = lock_file(&location.file("queries.lock"), Duration::from_secs(60))?.ok_or_else(busy)?;
        let main_version = Version::of(&main)?;
        let recent_version = Version::of(&recent)?;
        let mut changes: QueryChanges = read_object(&recent)?;
        let had_changes = !changes.is_empty();
        let mut count = 0;
        if !removed.is_empty() {
            let Self(mut queries) = Self::read(location)?;
            count = removed.iter().filter(|id| queries.remove(*id).is_some()).count();
        }
        changes.extend(removed.iter().map(|id| (id.clone(), None)));
        changes.extend(added.into_iter().map(|(id, query)| (id, Some(query))));

        let can_wait = stamp(&main).is_some_and(is_large) && changes.len() <= MOST_RECENT_CHANGES;
        // After a crash below, earlier changes must not be applied without these.
        if can_wait || had_changes {
            guard.replace(&recent, &recent_version, &to_json(&changes)?)?;
        }
        if !can_wait {
            let mut queries = Self::read_main(location)?;
            queries.apply(changes);
            guard.replace(&main, &main_version, &to_json(&queries.0)?)?;
            if had_changes {
                guard.replace(&recent, &Version::of(&recent)?, b"{}")?;
            }
        }
        Ok(count)
    }
}
