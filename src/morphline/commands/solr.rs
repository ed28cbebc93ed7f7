//! The commands that stand for Solr: `loadSolr` and `sanitizeUnknownSolrFields`.

use super::Command;
use crate::error::Result;
use crate::morphline::parameters::CommandParameters;
use crate::morphline::record::{ATTACHMENT_FIELDS, FILE_FIELDS, Record};

/// Where a morphline says that Solr is.
#[derive(Clone, Default)]
pub(crate) struct SolrLocator {
    pub(crate) collection: Option<String>,
    pub(crate) zk_host: Option<String>,
    pub(crate) solr_url: Option<String>,
    pub(crate) solr_home_dir: Option<String>,
}

pub(in crate::morphline) struct FieldSanitizer {
    pub(in crate::morphline) locator: Option<SolrLocator>,
    prefix: Option<String>,
}

impl FieldSanitizer {
    pub(in crate::morphline) fn apply(&self, record: &mut Record, knows: &dyn Fn(&str) -> bool) {
        let unknown: Vec<_> = record.0.extract_if(.., |name, _| !knows(name)).collect();
        let Some(prefix) = &self.prefix else { return };
        for (name, values) in unknown {
            // Under another name, these would get into the document.
            if !ATTACHMENT_FIELDS.contains(&name.as_str()) && !FILE_FIELDS.contains(&name.as_str()) {
                record.add(&format!("{prefix}{name}"), values);
            }
        }
    }
}

/// It is taken out of what is saved, since it may hold a password.
fn take_locator(given: &mut CommandParameters) -> Result<Option<SolrLocator>> {
    let Some(mut value) = given.remove("solrLocator") else { return Ok(None) };
    let mut locator = CommandParameters::new("solrLocator", &mut value)?;
    Ok(Some(SolrLocator {
        collection: locator.optional_text("collection")?,
        zk_host: locator.optional_text("zkHost")?,
        solr_url: locator.optional_text("solrUrl")?,
        solr_home_dir: locator.optional_text("solrHomeDir")?,
    }))
}

pub(super) fn sanitize(given: &mut CommandParameters) -> Result<Command> {
    let locator = take_locator(given)?;
    let prefix = given.optional_text("renameToPrefix")?.filter(|prefix| !prefix.trim().is_empty());
    Ok(Command::Sanitize(FieldSanitizer { locator, prefix }))
}

pub(super) fn load(given: &mut CommandParameters) -> Result<Command> {
    if given.get("boosts").is_some() && !given.entries("boosts")?.is_empty() {
        return Err(given.error("boosts", "an index stores no boosts; remove them, and weight the fields in the query"));
    }
    Ok(Command::Load(take_locator(given)?))
}
