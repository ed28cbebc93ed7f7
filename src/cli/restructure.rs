//! `inverted2direct`, `go-live` and `structuremerger`.

use std::path::PathBuf;

use clap::Args;

use super::indexing::Threads;
use super::{Common, Context};
use crate::error::Result;
use crate::index::{Index, Location};
use crate::indexer::Resources;
use crate::terrier;
use crate::writer::{Mode, add_direct, go_live, join, merge_segments, open_with_updates};

#[derive(Args, Default)]
pub(super) struct AddDirect {
    /// Accepted for Terrier's sake: positions are read from the inverted index
    #[arg(short, long, hide = true)]
    pub(super) blocks: bool,
    #[command(flatten)]
    pub(super) threads: Threads,
    #[command(flatten)]
    pub(super) common: Common,
}

impl AddDirect {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (home, location) = context.home(&self.common)?;
        let added = add_direct(&location, &terrier::resources(&home.properties, self.threads.count()))?;
        log::info!(
            "{} {} the direct index",
            location.manifest().display(),
            if added { "now has" } else { "already has" }
        );
        Ok(())
    }
}

#[derive(Args)]
pub(super) struct GoLive {
    /// The index that is being served, which gets the documents. Name the newly built one with -I
    live: PathBuf,
    /// Replace the whole of the served index, with its schema and shards [default: replace only documents with the same docno]
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    common: Common,
}

pub(super) fn make_live(built: &Location, live: &Location, resources: &Resources) -> Result<()> {
    let replaced = go_live(built, live, Mode::Append)?;
    log::info!("went live in {}, replacing {replaced} document(s)", live.manifest().display());
    tidy(live, resources);
    Ok(())
}

/// The change has been committed by now, so a merge that fails is not its failure.
pub(super) fn tidy(location: &Location, resources: &Resources) {
    if let Err(error) = merge_segments(location, resources) {
        log::warn!("the change is committed, but segments could not be merged after it: {error}");
    }
}

impl GoLive {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (home, built) = context.home(&self.common)?;
        let resources = terrier::resources(&home.properties, self.threads.count());
        crate::terrier::check_against(&home, &Index::open_in_place(&built, None)?)?;
        let live = Location::from_reference(&self.live)?;
        if self.overwrite {
            return go_live(&built, &live, Mode::Overwrite).map(drop);
        }
        make_live(&built, &live, &resources)
    }
}

#[derive(Args)]
pub(super) struct Merge {
    /// The first index's folder
    path1: PathBuf,
    /// Its prefix, usually data
    prefix1: String,
    /// The second index's folder. Its documents follow the first's
    path2: PathBuf,
    /// Its prefix
    prefix2: String,
    /// The new index's folder
    out_path: PathBuf,
    /// Its prefix
    out_prefix: String,
    /// Replace an existing index
    #[arg(long)]
    overwrite: bool,
}

impl Merge {
    pub(super) fn run(self) -> Result<()> {
        let parts = [
            open_with_updates(&Location::new(self.path1, &self.prefix1)?)?,
            open_with_updates(&Location::new(self.path2, &self.prefix2)?)?,
        ];
        let location = Location::new(self.out_path, &self.out_prefix)?;
        join(&parts, &location, self.overwrite)?;
        log::info!(
            "merged {} documents into {}",
            parts.iter().map(Index::documents).sum::<u64>(),
            location.manifest().display()
        );
        Ok(())
    }
}
