//! `mapreduceindexertool`: a build and its go-live, with the flags of Solr's MapReduceIndexerTool.

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;

use super::indexing::{Threads, print_documents, report};
use super::restructure::make_live;
use super::{Common, Context, console, definition, set_flag};
use crate::cluster::build_on_spark;
use crate::config::{Home, Origin, keys};
use crate::error::{Error, Result, excerpt};
use crate::index::{Index, Location, ShardLayout};
use crate::indexer::{Duplicates, Plan, Resources};
use crate::input::spec::{self, Missing};
use crate::morphline::{Morphline, SolrLocator};
use crate::store::files;
use crate::writer::{Mode, build};
use crate::{input, terrier};

/// The settings that only Hadoop has a use for start so.
const HADOOP_PREFIXES: [&str; 8] = ["mapred.", "mapreduce.", "yarn.", "hadoop.", "dfs.", "fs.", "io.", "java."];
const MORPHLINE_VARIABLE: &str = "morphlineVariable.";

#[derive(Args)]
pub(super) struct MapReduceIndexer {
    /// Set a property, or morphlineVariable.NAME. Hadoop's own have no effect
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = definition)]
    definitions: Vec<(String, String)>,
    /// The morphline that turns the files into documents
    #[arg(long, value_name = "FILE")]
    morphline_file: PathBuf,
    /// Which morphline in that file [default: the first]
    #[arg(long, value_name = "ID", default_value = "", hide_default_value = true)]
    morphline_id: String,
    /// The folder for the shards, which go in results/part-00000/data/index and so on. Earlier results are replaced
    #[arg(long, value_name = "FOLDER", required_unless_present = "dry_run")]
    output_dir: Option<PathBuf>,
    /// Then commit the results to the collection, replacing documents with the same id
    #[arg(long)]
    go_live: bool,
    /// The server's HOST:PORT, or the folder of its index [default: the solrLocator's zkHost, or the home's index]
    #[arg(long, value_name = "ADDRESS")]
    zk_host: Option<String>,
    /// The collection, which gives the schema and the shards [default: the solrLocator's]
    #[arg(long, value_name = "NAME")]
    collection: Option<String>,
    /// A folder with conf/schema.xml or conf/managed-schema, for a build that needs no collection
    #[arg(long, value_name = "FOLDER")]
    solr_home_dir: Option<String>,
    /// How many shards to write [default: the collection's, or 1]
    #[arg(long, value_name = "N")]
    shards: Option<NonZeroUsize>,
    /// A file that lists the input, or - for standard input
    #[arg(long, value_name = "FILE")]
    input_list: Vec<PathBuf>,
    /// Which document to keep if several have the same id [default: the one from the newest file]
    #[arg(long, value_name = "CLASS")]
    update_conflict_resolver: Option<String>,
    /// Print the documents, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// A log4j.properties file. Its level for org.kitesdk.morphline sets how much the morphline logs
    #[arg(long, value_name = "FILE")]
    log4j: Option<PathBuf>,
    /// Also list the input files, and the shards that are written
    #[arg(short, long)]
    verbose: bool,
    /// They size Hadoop's job, and change no result.
    #[arg(long = "mappers", aliases = ["reducers", "fanout", "max-segments", "go-live-threads", "fair-scheduler-pool", "libjars", "files"], hide = true, allow_hyphen_values = true)]
    sizing: Vec<String>,
    #[command(flatten)]
    threads: Threads,
    /// Files or folders, which may be hdfs:// or s3:// URLs
    inputs: Vec<PathBuf>,
}

/// The level that a log4j.properties gives the morphline's commands.
fn morphline_level(path: &Path) -> Result<log::LevelFilter> {
    let text = input::read_text(path, encoding_rs::UTF_8)?;
    let properties = java_properties::read(text.as_bytes()).map_err(|cause| Error::in_file(path, cause.to_string()))?;
    let loggers = [
        "logger.org.kitesdk.morphline",
        "logger.com.cloudera.cdk.morphline",
        "logger.org.kitesdk",
        "rootLogger",
        "rootCategory",
    ];
    let Some(setting) = loggers.iter().find_map(|logger| properties.get(&format!("log4j.{logger}"))) else {
        return Ok(log::LevelFilter::Info);
    };
    match &*setting.split(',').next().unwrap_or_default().trim().to_uppercase() {
        "ALL" => Ok(log::LevelFilter::Trace),
        "FATAL" => Ok(log::LevelFilter::Off),
        level => level.parse().map_err(|_| {
            Error::in_file(path, format!("'{}' is no level; use TRACE, DEBUG, INFO, WARN or ERROR", excerpt(level)))
        }),
    }
}

impl MapReduceIndexer {
    fn files(&self, home: &Home) -> Result<Vec<PathBuf>> {
        let missing = if home.properties.get(&keys::SKIP_BAD) { Missing::Keep } else { Missing::Refuse };
        let mut found = Vec::new();
        for entry in &self.inputs {
            found.extend(spec::expand(entry, missing)?);
        }
        for list in &self.input_list {
            for (_, entry) in
                input::lines(&input::read_text(list, encoding_rs::UTF_8)?).filter(|(_, line)| !line.starts_with('#'))
            {
                found.extend(spec::expand(&crate::store::path_from(entry.as_ref()), missing)?);
            }
        }
        Ok(found)
    }

    /// Of documents with the same id, the one from the newest file stays, so those files are read first.
    fn resolve_conflicts(&self, files: &mut [PathBuf]) -> Result<Duplicates> {
        match self.update_conflict_resolver.as_deref().and_then(|class| class.rsplit('.').next()) {
            None | Some("RetainMostRecentUpdateConflictResolver" | "SortingUpdateConflictResolver") => {
                files.sort_by_cached_key(|path| Reverse(files::size_and_time(path).map_or(0, |(_, time)| time)));
                Ok(Duplicates::KeepFirst)
            }
            Some("NoChangeUpdateConflictResolver") => Ok(Duplicates::KeepLast),
            Some("RejectingUpdateConflictResolver") => Ok(Duplicates::Refuse),
            Some(other) => Err(Error::invalid(format!(
                "the resolver {} is not supported; use RetainMostRecent, NoChange or Rejecting, each with UpdateConflictResolver after it",
                excerpt(other)
            ))),
        }
    }

    /// The collection that the documents are for, unless a Solr home or nothing at all says what they are to be.
    fn collection(
        &self,
        context: &Context,
        common: &Common,
        locator: &SolrLocator,
        has_solr_home: bool,
    ) -> Result<Option<Location>> {
        let is_needed = self.go_live || self.zk_host.is_some();
        let name = self.collection.as_deref().or(locator.collection.as_deref());
        if !is_needed && (has_solr_home || name.is_none()) {
            return Ok(None);
        }
        let address = self.zk_host.as_deref().or(locator.zk_host.as_deref()).or(locator.solr_url.as_deref());
        let (_, collections) = context.collections(common, address)?;
        let own = collections.location(name.unwrap_or(&collections.main.prefix))?;
        // An index's own address needs no collection.
        let is_the_index = address.is_some_and(|address| Path::new(address).is_dir())
            && collections.names()? == [collections.main.prefix.clone()];
        match name {
            _ if own.has_index()? => Ok(Some(own)),
            _ if is_the_index => Ok(Some(collections.main)),
            _ if !is_needed && address.is_none() => Ok(None),
            Some(name) => collections.find(name).map(Some),
            None => Err(Error::invalid("name the collection with --collection, or in the morphline's solrLocator")),
        }
    }

    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let started = Instant::now();
        let mut common = Common::default();
        let mut variables = Vec::new();
        for (name, value) in self.definitions.iter().cloned() {
            match name.strip_prefix(MORPHLINE_VARIABLE) {
                Some(variable) => variables.push((variable.to_owned(), value)),
                None if HADOOP_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) => {}
                None => common.definitions.push((name, value)),
            }
        }
        if let Some(path) = &self.log4j {
            console::show_morphline_from(morphline_level(path)?);
        }
        let (mut home, _) = context.home(&common)?;
        home.properties.check_names()?;
        let morphline = Morphline::load_with(&self.morphline_file, &self.morphline_id, &variables)?;
        let locator = morphline.locator();
        let solr_home =
            self.solr_home_dir.as_deref().or(locator.solr_home_dir.as_deref().filter(|_| self.zk_host.is_none()));
        set_flag(&mut home, &keys::SOLR_HOME, solr_home)?;
        if let Some(shards) = self.shards {
            home.properties.set(keys::SHARDS.name, &shards.to_string(), Origin::Argument)?;
        }
        let live = self.collection(context, &common, &locator, solr_home.is_some())?;

        let mut files = self.files(&home)?;
        if files.is_empty() {
            log::warn!("there are no input files, so nothing is written");
            return Ok(());
        }
        let mut settings = match &live {
            Some(live) => terrier::indexing_for(&home, &Index::open_in_place(live, None)?)?,
            None => terrier::for_collection(&home)?,
        };
        settings.duplicates = self.resolve_conflicts(&mut files)?;
        settings.shards = settings.shards.max(1);
        settings.schema.records.keeps_fields = true;
        settings.schema.files.morphline = Some(morphline);
        for path in files.iter().filter(|_| self.verbose) {
            log::info!("reading {}", path.display());
        }
        let plan = Plan { layout: ShardLayout::Results, ..Plan::of_files(settings, files)? };
        let Some(folder) = self.output_dir.filter(|_| !self.dry_run) else {
            return print_documents(&plan, &mut context.out);
        };

        let results = Location::new(folder.join("results"), "data")?;
        let resources = Resources { show_progress: true, ..terrier::resources(&home.properties, self.threads.count()) };
        let spark = home.properties.spark();
        let counters = if spark.contains_key("spark.master") {
            build_on_spark(&plan, &resources, home.properties.get(&keys::REDUCERS), &spark, &results, Mode::Overwrite)?
        } else {
            build(&plan, &resources, &results, Mode::Overwrite)?
        };
        report(&counters, &results, started)?;
        for shard in (0..plan.shards).filter(|_| self.verbose) {
            log::info!("wrote {}", plan.layout.shard(&results, shard).folder.display());
        }
        live.filter(|_| self.go_live).map_or(Ok(()), |live| make_live(&results, &live, &resources))
    }
}
