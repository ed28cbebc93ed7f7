//! `trec_setup`: makes a home ready to index a collection.

use std::fs;
use std::path::PathBuf;

use clap::Args;

use super::{Context, definition};
use crate::error::{Error, IoContext, Result};
use crate::input::spec;
use crate::store::write_atomically;

const SAMPLE_PROPERTIES: &str = include_str!("../../etc/terrier.properties.sample");

#[derive(Args)]
pub(super) struct Setup {
    /// The collection's folders or files
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    /// Replace collection.spec even if it has been edited
    #[arg(short, long, alias = "overwrite")]
    force: bool,
    /// Set a property, such as terrier.etc
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = definition)]
    definitions: Vec<(String, String)>,
}

impl Setup {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let home = context.bare_home(&self.definitions)?.load()?;
        let mut listing = String::from("#add the files to index\n");
        let mut count = 0;
        for entry in &self.corpus {
            for file in spec::expand(&std::path::absolute(entry).failed_to("open", entry)?, spec::Missing::Refuse)? {
                let line = file.to_str().filter(|name| !name.contains(['\n', '\r']) && name.trim() == *name);
                listing.extend([
                    line.ok_or_else(|| {
                        Error::in_file(
                            &file,
                            "this name cannot be written on one line of collection.spec; rename the file",
                        )
                    })?,
                    "\n",
                ]);
                count += 1;
            }
        }
        if count == 0 {
            return Err(Error::in_file(&self.corpus[0], "there are no files in it"));
        }

        // The checksum of what we last wrote tells our list from one that has been edited since.
        let spec = home.collection_spec();
        let stamp = spec.with_file_name(format!(".{}.crc", spec.file_name().unwrap_or_default().display()));
        let checksum = |bytes: &[u8]| crc32fast::hash(bytes).to_string().into_bytes();
        let is_edited = |old: Vec<u8>| {
            old != listing.as_bytes() && !fs::read(&stamp).is_ok_and(|written| written == checksum(&old))
        };
        if !self.force && spec.exists() && is_edited(fs::read(&spec).failed_to("read", &spec)?) {
            return Err(Error::in_file(&spec, "this list has been edited, so it is kept; add --force to replace it"));
        }
        write_atomically(&spec, listing.as_bytes())?;
        write_atomically(&stamp, &checksum(listing.as_bytes()))?;
        log::info!("listed {count} file(s) in {}", spec.display());

        let properties = home.properties_file();
        if properties.exists() {
            log::info!("kept {}", properties.display());
        } else {
            write_atomically(&properties, SAMPLE_PROPERTIES.as_bytes())?;
            log::info!("wrote {}", properties.display());
        }
        Ok(())
    }
}
