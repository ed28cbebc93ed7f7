//! `batchindexing`, and `task`, which runs one of its tasks.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;

use super::console::{Console, printable};
use super::restructure::{make_live, tidy};
use super::{Common, Context, set_flag};
use crate::cluster::{Cluster, TaskKind, build_on_spark};
use crate::config::{Home, keys};
use crate::error::{Error, Result};
use crate::experiment::{BatchRetrieval, Naming};
use crate::index::{Index, Location};
use crate::indexer::{Counters, Plan, Resources, preview};
use crate::input::spec;
use crate::input::spec::Missing;
use crate::parallel::cores;
use crate::store::files;
use crate::terrier;
use crate::writer::{Mode, build};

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

    pub(super) fn batch(self, naming: Naming) -> BatchRetrieval {
        BatchRetrieval { threads: self.count(), naming, show_progress: true }
    }
}

#[derive(Args, Default)]
pub(super) struct BatchIndexing {
    /// Leave out the direct index, which only feedback needs
    #[arg(short = 'j', long)]
    pub(super) singlepass: bool,
    /// Index as Terrier's MapReduce job does: with no direct index, and on Spark if spark.master is set
    #[arg(short = 'H', long)]
    pub(super) hadoop: bool,
    /// Store term positions, which phrases and proximity need
    #[arg(short, long)]
    pub(super) blocks: bool,
    #[command(flatten)]
    pub(super) threads: Threads,
    /// The tags to index as fields, such as TITLE,TEXT (FieldTags.process)
    #[arg(short = 'F', long, value_name = "LIST")]
    pub(super) fields: Option<String>,
    /// Read every file with this class, such as TRECCollection [default: each file's format is detected]
    #[arg(short = 'C', long, value_name = "CLASS")]
    pub(super) collection: Option<String>,
    /// Tokenise, stop and stem as another engine does. The one choice is anserini
    #[arg(long, value_name = "ENGINE")]
    pub(super) preset: Option<String>,
    /// The text's language, such as de or German (see `patterdale list languages`)
    #[arg(long, value_name = "LANGUAGE")]
    pub(super) language: Option<String>,
    /// A file that lists the files to index [default: etc/collection.spec]
    #[arg(short, long, value_name = "FILE", conflicts_with = "files")]
    pub(super) spec: Option<PathBuf>,
    /// Store each document's text, for snippets and showdocument
    #[arg(long)]
    pub(super) store_text: bool,
    /// Make each document's dense vector with this model: a folder, or a name on Hugging Face
    #[arg(long, value_name = "MODEL")]
    pub(super) encoder: Option<String>,
    /// Take the dense vectors from this .npy file, which has a row for each document
    #[arg(long, value_name = "FILE")]
    pub(super) vectors: Option<String>,
    /// Replace an existing index. The old one stays until the new one is complete
    #[arg(long)]
    pub(super) overwrite: bool,
    /// Add the documents to an existing index
    #[arg(long, conflicts_with_all = ["overwrite", "go_live"])]
    pub(super) append: bool,
    /// Split the index into N shards, named part-00000 and so on
    #[arg(long, value_name = "N")]
    pub(super) shards: Option<NonZeroUsize>,
    /// Renumber the documents by graph bisection, for a smaller index and quicker searches
    #[arg(long)]
    pub(super) reorder: bool,
    /// After the build, add its documents to this other index, replacing any with the same docno
    #[arg(long, value_name = "INDEX")]
    pub(super) go_live: Option<PathBuf>,
    /// Turn the files into documents with a morphline
    #[arg(long, value_name = "FILE", conflicts_with = "collection")]
    pub(super) morphline_file: Option<String>,
    /// Which of that file's morphlines to run [default: the first]
    #[arg(long, value_name = "ID")]
    pub(super) morphline_id: Option<String>,
    /// Take the fields and their types from the Solr schema in FOLDER/conf (schema.xml or managed-schema)
    #[arg(long, value_name = "FOLDER")]
    pub(super) solr_home_dir: Option<String>,
    /// Do not index: write a plan of the build's tasks, for `patterdale task` to run
    #[arg(long, value_name = "FILE", conflicts_with_all = ["go_live", "dry_run"])]
    pub(super) plan: Option<PathBuf>,
    /// Go on past bad records and unreadable files, and list them beside the index
    #[arg(long)]
    pub(super) skip_bad: bool,
    /// Which document to keep if several have the same docno [default: stop with an error]
    #[arg(long, value_name = "WHICH", value_parser = ["first", "last"])]
    pub(super) duplicates: Option<String>,
    /// Print each document's docno, fields, terms and values, and write nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    /// Files, folders, archives or patterns in place of etc/collection.spec, or - for standard input
    pub(super) files: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) common: Common,
}

impl BatchIndexing {
    /// With a `base`, the documents are to join that index.
    fn plan(&self, home: &mut Home, base: Option<&Index>) -> Result<Plan> {
        set_flag(home, &keys::SHARDS, self.shards.map(|count| count.to_string()).as_deref())?;
        home.properties.check_names()?;
        set_flag(home, &keys::PRESET, self.preset.as_deref())?;
        set_flag(home, &keys::LANGUAGE, self.language.as_deref())?;
        set_flag(home, &keys::ENCODER, self.encoder.as_deref())?;
        set_flag(home, &keys::DOCUMENT_VECTORS, self.vectors.as_deref())?;
        set_flag(home, &keys::REORDER, self.reorder.then_some("true"))?;
        set_flag(home, &keys::MORPHLINE_FILE, self.morphline_file.as_deref())?;
        set_flag(home, &keys::MORPHLINE_ID, self.morphline_id.as_deref())?;
        set_flag(home, &keys::SOLR_HOME, self.solr_home_dir.as_deref())?;
        set_flag(home, &keys::POSITIONS, self.blocks.then_some("true"))?;
        set_flag(home, &keys::FIELDS, self.fields.as_deref())?;
        set_flag(home, &keys::COLLECTION_CLASS, self.collection.as_deref())?;
        let with_text = [home.properties.get(&keys::STORED_KEYS).join(","), "text".into()].join(",");
        set_flag(home, &keys::STORED_KEYS, self.store_text.then_some(&with_text))?;
        set_flag(home, &keys::SKIP_BAD, self.skip_bad.then_some("true"))?;
        set_flag(home, &keys::DUPLICATES, self.duplicates.as_deref())?;
        let missing = if home.properties.get(&keys::SKIP_BAD) { Missing::Keep } else { Missing::Refuse };
        let files = if self.files.is_empty() {
            spec::read(&self.spec.clone().unwrap_or_else(|| home.collection_spec()), missing)?
        } else {
            self.files.iter().map(|entry| spec::expand(entry, missing)).collect::<Result<Vec<_>>>()?.concat()
        };
        let mut settings = match base {
            Some(index) => terrier::indexing_for(home, index)?,
            None => terrier::indexing_of_files(home, &files)?,
        };
        let is_single_pass = self.singlepass || self.hadoop;
        if base.is_none_or(|index| index.documents() == 0) {
            settings.direct = !is_single_pass;
        }
        let plan = Plan::of_files(settings, files)?;
        if base.is_none() && plan.schema.vector_scale.is_some() {
            home.properties.unset(keys::DOCUMENT_VECTORS.name);
            terrier::check_schema(home, &plan.schema)?;
        }
        Ok(plan)
    }

    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let started = Instant::now();
        let (mut home, location) = context.home(&self.common)?;
        let live = self.go_live.as_deref().map(Location::from_reference).transpose()?;
        if live.as_ref().is_some_and(|live| live.is_same_as(&location)) {
            return Err(Error::invalid(
                "an index cannot go live into itself; build it elsewhere with -I, or use --append",
            ));
        }
        let base =
            if self.append { Some(&location) } else { live.as_ref().filter(|live| live.has_index().unwrap_or(true)) };
        let base = base.map(|base| Index::open_in_place(base, None)).transpose()?;
        let plan = self.plan(&mut home, base.as_ref())?;
        if self.dry_run {
            return print_documents(&plan, &mut context.out);
        }
        let properties = &home.properties;
        let spark = home.properties.spark();
        let resources = Resources { show_progress: true, ..terrier::resources(properties, self.threads.count()) };
        let mode = if self.append {
            Mode::Append
        } else if self.overwrite {
            Mode::Overwrite
        } else {
            Mode::Create
        };
        let reducers = properties.get(&keys::REDUCERS);
        if let Some(path) = &self.plan {
            let cluster = Cluster::new(&plan, &resources, reducers, &location, mode)?;
            cluster.save(path)?;
            return cluster
                .stages()
                .iter()
                .try_for_each(|(stage, tasks)| context.out.line(format_args!("{} {tasks}", stage.name())));
        }
        let counters = match (self.hadoop, spark.contains_key("spark.master")) {
            (true, true) => build_on_spark(&plan, &resources, reducers, &spark, &location, mode)?,
            (true, false) if !spark.is_empty() => {
                return Err(Error::invalid("spark.* properties are set, but not spark.master; set it"));
            }
            (_, has_master) => {
                has_master.then(|| log::warn!("spark.master is set, but without -H this machine does the work"));
                build(&plan, &resources, &location, mode)?
            }
        };
        report(&counters, &location, started)?;
        if self.append {
            tidy(&location, &resources);
        }
        live.map_or(Ok(()), |live| make_live(&location, &live, &resources))
    }
}

pub(super) fn report(counters: &Counters, location: &Location, started: Instant) -> Result<()> {
    log::info!("indexed into {}", location.manifest().display());
    let is_always_shown = |label| ALWAYS_SHOWN.contains(&label) && (label != "terms" || counters.shard_terms == 0);
    for (label, count) in counters.rows().into_iter().filter(|&(label, count)| count > 0 || is_always_shown(label)) {
        log::info!("  {label}: {count}");
    }
    log::info!("  time: {:.2} s", started.elapsed().as_secs_f64());
    if files::exists(&location.skipped_list()).unwrap_or(false) {
        log::warn!("what was left out is listed in {}", location.skipped_list().display());
    }
    Ok(())
}

#[derive(Args)]
pub(super) struct RunTask {
    /// The file that `batchindexing --plan` wrote
    plan: PathBuf,
    /// The stage. All its tasks must end before the next starts
    #[arg(value_parser = ["map", "reduce", "finish", "commit"])]
    stage: String,
    /// The task's number, from 0
    #[arg(required_if_eq_any = [("stage", "map"), ("stage", "reduce"), ("stage", "finish")])]
    number: Option<usize>,
    /// Use N threads
    #[arg(short = 'p', long, value_name = "N", default_value = "1")]
    parallel: NonZeroUsize,
}

impl RunTask {
    pub(super) fn run(self) -> Result<()> {
        let started = Instant::now();
        let cluster = Cluster::enter(&self.plan)?;
        match [TaskKind::Map, TaskKind::Reduce, TaskKind::Finish].into_iter().find(|stage| stage.name() == self.stage) {
            Some(stage) => cluster.run(stage, self.number.unwrap_or(0), self.parallel.into()),
            None => report(&cluster.commit()?, cluster.location(), started),
        }
    }
}

pub(super) fn print_documents(plan: &Plan, out: &mut Console) -> Result<()> {
    let one_line = |text: &str| printable(&Vec::from_iter(text.split_whitespace()).join(" ")).to_string();
    let counters = preview(plan, |document, passages| {
        let docno = &document.docno;
        if passages.is_empty() {
            out.line(format_args!("{docno}\t-\t\t"))?;
        }
        for passage in passages {
            let fields = if passage.fields.is_empty() { "-".into() } else { passage.fields.join(",") };
            let terms = passage.terms.join(" ");
            out.line(format_args!("{docno}\t{fields}\t{}\t{}", printable(&terms), one_line(passage.text)))?;
        }
        let stored = plan.schema.stored.iter().zip(&document.stored).map(|(key, value)| (key.into(), value.into()));
        for (key, value) in stored.chain(document.kept_values()) {
            out.line(format_args!("{docno}\t={}\t\t{}", one_line(&key), one_line(&value)))?;
        }
        Ok(())
    })?;
    out.flush()?;
    log::info!("{} document(s) would be indexed, with {} stray byte(s)", counters.documents, counters.stray_bytes);
    Ok(())
}
