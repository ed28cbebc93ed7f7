//! `batchindexing`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;

use super::{Common, Context, set_flag};
use crate::build::{Plan, Resources, build};
use crate::collection::spec;
use crate::config::keys;
use crate::error::Result;
use crate::parallel::cores;

/// The `-p` option.
#[derive(Args, Clone, Copy, Default)]
pub(super) struct Threads {
    /// Use N threads [default: all cores]
    #[arg(short = 'p', long, value_name = "N")]
    parallel: Option<Option<NonZeroUsize>>,
}

impl Threads {
    pub(super) fn count(self) -> usize {
        self.parallel.flatten().map_or_else(cores, usize::from)
    }
}

#[derive(Args, Default)]
pub(super) struct Indexing {
    /// Leave out the direct index, which only feedback needs
    #[arg(short = 'j', long)]
    pub(super) singlepass: bool,
    /// Terrier 4's MapReduce job: the same as -j
    #[arg(short = 'H', long)]
    pub(super) hadoop: bool,
    /// Store positions
    #[arg(short, long)]
    pub(super) blocks: bool,
    #[command(flatten)]
    pub(super) threads: Threads,
    /// The fields, such as TITLE,TEXT (FieldTags.process)
    #[arg(short = 'F', long, value_name = "LIST")]
    pub(super) fields: Option<String>,
    /// The reader for every file (trec.collection.class)
    #[arg(short = 'C', long, value_name = "CLASS")]
    pub(super) collection: Option<String>,
    /// The list of files, in place of etc/collection.spec
    #[arg(short, long, value_name = "FILE", conflicts_with = "files")]
    pub(super) spec: Option<PathBuf>,
    /// Store each document's text, for snippets and showdocument
    #[arg(long)]
    pub(super) store_text: bool,
    /// Replace an existing index, in one step, once the new one is whole
    #[arg(long)]
    pub(super) overwrite: bool,
    /// The files or folders to index, in place of etc/collection.spec
    pub(super) files: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) common: Common,
}

impl Indexing {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (started, (mut home, location)) = (Instant::now(), context.home(&self.common)?);
        set_flag(&mut home, &keys::POSITIONS, self.blocks.then_some("true"))?;
        set_flag(&mut home, &keys::FIELDS, self.fields.as_deref())?;
        set_flag(&mut home, &keys::COLLECTION_CLASS, self.collection.as_deref())?;
        let with_text = [home.properties.get(&keys::STORED_KEYS).join(","), "text".into()].join(",");
        set_flag(&mut home, &keys::STORED_KEYS, self.store_text.then_some(&with_text))?;
        let files = if self.files.is_empty() {
            spec::read(&self.spec.unwrap_or_else(|| home.collection_spec()))?
        } else {
            self.files.iter().map(|entry| spec::expand(entry)).collect::<Result<Vec<_>>>()?.concat()
        };
        let mut plan = Plan::new(&home, files)?;
        plan.direct = !(self.singlepass || self.hadoop);
        let resources =
            Resources { show_progress: true, ..Resources::configured(&home.properties, self.threads.count()) };
        let counters = build(&plan, &resources, &location, self.overwrite)?;
        log::info!("indexed into {}", location.manifest().display());
        for (label, count) in counters.rows() {
            log::info!("  {label}: {count}");
        }
        log::info!("  time: {:.2} s", started.elapsed().as_secs_f64());
        Ok(())
    }
}
