//! The commands that make an index of another engine's.

use std::path::PathBuf;

use clap::Args;

use super::indexing::Threads;
use super::{Common, Context};
use crate::analysis::{Analysis, Analyzer};
use crate::ciff::import_ciff;
use crate::config::Home;
use crate::error::{Error, Result};
use crate::index::Location;
use crate::indexer::{Counters, Resources};
use crate::terrier;
use crate::terrier_index::{TerrierLayout, import_terrier};

#[derive(Args)]
struct NewIndex {
    /// Replace an existing index
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    common: Common,
}

impl NewIndex {
    fn home(&self, context: &mut Context) -> Result<(Home, Location)> {
        let (home, location) = context.home(&self.common)?;
        let cure = if location.holds_terriers() && !self.overwrite {
            "name a new folder with -I"
        } else if location.has_index()? && !self.overwrite {
            "add --overwrite to replace it, or name a new folder with -I"
        } else {
            return Ok((home, location));
        };
        Err(Error::in_file(&location.folder, format!("there is already an index here; {cure}")))
    }

    fn resources(&self, home: &Home) -> Resources {
        Resources { show_progress: true, ..terrier::resources(&home.properties, self.threads.count()) }
    }
}

fn report(counters: &Counters, location: &Location) {
    if counters.dropped_tokens > 0 {
        log::warn!("{} posting(s) of empty or overlong terms were left out", counters.dropped_tokens);
    }
    log::info!(
        "imported {} documents and {} terms into {}",
        counters.documents,
        counters.terms,
        location.manifest().display()
    );
}

#[derive(Args)]
pub(super) struct ImportCiff {
    /// The CIFF file, compressed or not
    file: PathBuf,
    /// Tokenise, stop and stem queries as the properties say. Without this, their words must already be the index's terms
    #[arg(long, alias = "analyze")]
    analyse: bool,
    #[command(flatten)]
    new: NewIndex,
}

impl ImportCiff {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (home, location) = self.new.home(context)?;
        let analysis = if self.analyse {
            Analyzer::new(terrier::analysis(&home)?)?.analysis().clone()
        } else {
            Analysis::ready_made()
        };
        let counters = import_ciff(&self.file, analysis, &self.new.resources(&home), &location, self.new.overwrite)?;
        report(&counters, &location);
        Ok(())
    }
}

#[derive(Args)]
pub(super) struct ImportTerrier {
    /// Terrier's data.properties, or the folder that has it. It is only read
    properties: PathBuf,
    #[command(flatten)]
    new: NewIndex,
}

impl ImportTerrier {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (home, location) = self.new.home(context)?;
        let layout = TerrierLayout::read(&self.properties)?;
        let analysis = terrier::imported_analysis(&home, &layout)?;
        let counters = import_terrier(&layout, analysis, &self.new.resources(&home), &location, self.new.overwrite)?;
        report(&counters, &location);
        Ok(())
    }
}
