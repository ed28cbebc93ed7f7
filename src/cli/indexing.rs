//! `batchindexing`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;

use super::console::{Console, printable};
use super::{Common, Context, set_flag};
use crate::build::{Plan, Resources, build, preview};
use crate::collection::spec::{self, Missing};
use crate::config::keys;
use crate::error::Result;
use crate::experiment::{Batch, Naming};
use crate::parallel::cores;

/// Other counters are shown when they are not zero.
const ALWAYS_SHOWN: [&str; 6] = ["empty documents", "tokens", "dropped tokens", "stray bytes", "terms", "postings"];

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

    pub(super) fn batch(self, naming: Naming) -> Batch {
        Batch { threads: self.count(), naming, show_progress: true }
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
    /// Go on past bad records and unreadable files, and list them beside the index
    #[arg(long)]
    pub(super) skip_bad: bool,
    /// When a docno comes again, keep its first or its last document
    #[arg(long, value_name = "WHICH", value_parser = ["first", "last"])]
    pub(super) duplicates: Option<String>,
    /// Print each document's docno, fields and terms, and write nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    /// Files, folders or patterns in place of etc/collection.spec, or - for standard input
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
        set_flag(&mut home, &keys::SKIP_BAD, self.skip_bad.then_some("true"))?;
        set_flag(&mut home, &keys::DUPLICATES, self.duplicates.as_deref())?;
        let missing = if home.properties.get(&keys::SKIP_BAD) { Missing::Keep } else { Missing::Refuse };
        let files = if self.files.is_empty() {
            spec::read(&self.spec.unwrap_or_else(|| home.collection_spec()), missing)?
        } else {
            self.files.iter().map(|entry| spec::expand(entry, missing)).collect::<Result<Vec<_>>>()?.concat()
        };
        let mut plan = Plan::new(&home, files)?;
        plan.direct = !(self.singlepass || self.hadoop);
        if self.dry_run {
            return print_documents(&plan, &mut context.out);
        }
        let resources =
            Resources { show_progress: true, ..Resources::configured(&home.properties, self.threads.count()) };
        let counters = build(&plan, &resources, &location, self.overwrite)?;
        log::info!("indexed into {}", location.manifest().display());
        for (label, count) in
            counters.rows().into_iter().filter(|&(label, count)| count > 0 || ALWAYS_SHOWN.contains(&label))
        {
            log::info!("  {label}: {count}");
        }
        log::info!("  time: {:.2} s", started.elapsed().as_secs_f64());
        if location.skipped_list().exists() {
            log::warn!("what was left out is listed in {}", location.skipped_list().display());
        }
        Ok(())
    }
}

fn print_documents(plan: &Plan, out: &mut Console) -> Result<()> {
    let counters = preview(plan, |docno, passages| {
        if passages.is_empty() {
            return out.line(format_args!("{docno}\t-\t"));
        }
        passages.iter().try_for_each(|passage| {
            let fields = if passage.fields.is_empty() { "-".into() } else { passage.fields.join(",") };
            out.line(format_args!("{docno}\t{fields}\t{}", printable(&passage.terms.join(" "))))
        })
    })?;
    out.flush()?;
    log::info!("{} document(s) would be indexed, with {} stray byte(s)", counters.documents, counters.stray_bytes);
    Ok(())
}
