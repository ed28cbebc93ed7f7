//! A short text that stands for an index's contents.

use super::Index;
use crate::error::{Error, Result};
use crate::store::digest;

impl Index {
    /// A digest of the settings, the documents and the deletes. Two indices with the same one give the same results.
    pub(crate) fn fingerprint(&self) -> Result<String> {
        let mut facts = serde_json::to_string(self.schema()).map_err(Error::invalid)?;
        for member in self.members() {
            let entry = &member.entry;
            let deletes = entry.deleted.map(|file| file.checksum);
            facts += &format!("\n{} {} {} {deletes:?}", entry.shard, entry.first_arrival, entry.file.checksum);
        }
        Ok(digest(facts.as_bytes()))
    }
}
